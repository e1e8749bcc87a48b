//! `ciranda import`: sends what `ciranda-importer` makes of CSV files to a running shop.

mod args;
mod report;
mod send;

use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use ciranda_importer::{Entry, Import, Options};
use ciranda_web::printable_lines;
use futures_util::{StreamExt, stream};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use uuid::Uuid;

pub use self::args::Args;
use self::args::Files;
use self::report::{Kind, Report};
use self::send::{Answer, Sender};
use crate::output::{self, printable, say};

pub async fn run(args: Args) -> Result<ExitCode> {
    let (kind, import) = read(&args)?;
    let mut report = Report::new(kind, args.dry_run, &import);
    let sender = (!args.dry_run).then(|| args.client.connect()).transpose()?;
    let sender = sender.map(|client| Sender::new(client, args.patience));
    let sent = send_all(&import, sender.as_ref(), args.concurrency.into(), &mut report).await;

    report.refused.sort_by_key(|refusal| refusal.place());
    let written = args.refused.as_ref().map(|to| import.write_refused(&report.refused, to));
    let written =
        written.transpose().map(|paths| report.refused_files.extend(paths.into_iter().flatten()));
    let printed = print(&report, args.client.json);

    sent.with_context(|| {
        let remaining = report.items(report.unfinished);
        format!("stopped with {remaining} to go (the same command is safe to run again)")
    })?;
    written?;
    let hint = if args.refused.is_none() { "; --refused FILE saves the rows to mend" } else { "" };
    ensure!(
        report.refused.is_empty(),
        "refused {}{hint}",
        report.items(report.refused.len() as u64)
    );
    printed.map(|()| ExitCode::SUCCESS)
}

fn read(args: &Args) -> Result<(Kind, Import)> {
    let Args { encoding, decimal, .. } = *args;
    let options = Options { encoding, decimal, dates: None, map: args.map.clone() };
    Ok(match &args.files {
        Files::Orders { files, currency, dates } => {
            (Kind::Orders, Import::orders(files, currency, &Options { dates: *dates, ..options })?)
        }
        Files::Stock { file, again } => {
            let attempt = if *again { Uuid::new_v4().into() } else { Vec::new() };
            (Kind::Stock, Import::stock(file, &attempt, &options)?)
        }
    })
}

/// With no sender it is a dry run, in which every request counts as accepted.
async fn send_all(
    import: &Import,
    sender: Option<&Sender>,
    concurrency: usize,
    report: &mut Report,
) -> Result<()> {
    let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len}, {eta} left")?;
    let bar =
        ProgressBar::new(report.unfinished).with_style(style).with_finish(ProgressFinish::AndClear);
    let answered = stream::iter(import.entries()).map(async |entry| {
        let answer = match (&entry, sender) {
            (Entry::Send(request), Some(sender)) => sender.send(request).await?,
            _ => Answer::Accepted,
        };
        anyhow::Ok((entry, answer))
    });
    let mut answered = answered.buffer_unordered(concurrency);
    let tally = async {
        while let Some(next) = answered.next().await {
            match next? {
                (Entry::Send(request), Answer::Accepted) => report.count(request),
                (Entry::Send(_), Answer::Repeat) => report.already_imported += 1,
                (Entry::Send(request), Answer::Refused(problem)) => {
                    report.refused.push(import.refuse(&request, problem));
                }
                (Entry::Refuse(refusal), _) => report.refused.push(refusal),
                (Entry::Skip, _) => report.skipped += 1,
            }
            report.unfinished -= 1;
            bar.inc(1);
        }
        Ok(())
    };
    tokio::select! {
        done = tally => done,
        // A dry run never yields, so it could not notice Ctrl-C here and keeps the default handler.
        _ = tokio::signal::ctrl_c(), if sender.is_some() => bail!("interrupted"),
    }
}

fn print(report: &Report, json: bool) -> Result<()> {
    report.complaints().for_each(|complaint| eprintln!("{}", printable(&complaint)));
    if json { output::json(report) } else { Ok(say!("{}", printable_lines(&report.to_string()))?) }
}
