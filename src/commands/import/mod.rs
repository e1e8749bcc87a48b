//! `ciranda import`: sends what `ciranda-importer` makes of files to a running shop.

mod args;
mod listing;
mod preview;
mod report;
mod send;

use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use ciranda_importer::{Entry, FileError, Import, Options, Refusal, RefusedFiles};
use futures_util::{StreamExt, stream};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use uuid::Uuid;

pub use self::args::Args;
use self::args::Files;
use self::report::{Kind, Report};
use self::send::{Answer, Sender};
use crate::output::{self, printable};

pub async fn run(args: Args) -> Result<ExitCode> {
    let (kind, mut import) = read(&args)?;
    let client = (!args.dry_run).then(|| args.client.connect()).transpose()?;
    match &client {
        Some(shop) if import.names_locations() => {
            let me = shop.get("me").await?;
            let locations = serde_json::from_value(me["locations"].clone());
            import.use_locations(locations.context("the shop did not list its locations")?)?;
        }
        None if !args.locations.is_empty() => import.use_locations(args.locations.clone())?,
        _ => {}
    }
    let sender = client.map(|client| Sender::new(client, args.patience));
    let mut report = Report::new(kind, args.dry_run, &import);
    // A file of refused rows that cannot be written is reported at the end, and stops no order.
    let mut rows = Ok(args.refused.as_ref().map(|to| RefusedFiles::new(&import, to)));
    let keep_rows = |refusal: &Refusal| {
        if let Ok(Some(files)) = &mut rows
            && let Err(error) = files.add(refusal)
        {
            rows = Err(error);
        }
    };
    let sent =
        send_all(&import, sender.as_ref(), args.concurrency.into(), &mut report, keep_rows).await;

    let written = rows.and_then(|files| files.map_or(Ok(Vec::new()), RefusedFiles::finish));
    let written: Result<_, FileError> = written.map(|paths| report.refused_files = paths);
    report.refused.lines().for_each(|complaint| eprintln!("{}", printable(&complaint)));
    let printed =
        if args.client.json { output::json(&report) } else { report.print().map_err(Into::into) };

    sent.with_context(|| {
        let remaining = report.items(report.unfinished);
        format!("stopped with {remaining} to go (the same command is safe to run again)")
    })?;
    written?;
    let hint = if args.refused.is_none() { "; --refused FILE saves the rows to mend" } else { "" };
    ensure!(report.refused.count == 0, "refused {}{hint}", report.items(report.refused.count));
    printed.map(|()| ExitCode::SUCCESS)
}

fn read(args: &Args) -> Result<(Kind, Import)> {
    let options = Options {
        encoding: args.encoding,
        sheets: args.sheet.clone(),
        decimal: args.decimal,
        map: args.map.clone(),
        ignore: args.ignore.clone(),
        ..Options::default()
    };
    Ok(match &args.files {
        &Files::Orders {
            ref files,
            ref currency,
            ref prefix,
            dates,
            discount,
            tax,
            prices,
            ref status,
        } => {
            let (currency, statuses) = (currency.clone(), status.clone());
            let prefix = prefix.clone().unwrap_or_default();
            let options =
                Options { currency, prefix, dates, discount, tax, prices, statuses, ..options };
            (Kind::Orders, Import::orders(files, &options)?)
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
    mut keep_rows: impl FnMut(&Refusal),
) -> Result<()> {
    let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len}, {eta} left")?;
    let bar =
        ProgressBar::new(report.unfinished).with_style(style).with_finish(ProgressFinish::AndClear);
    let answered = stream::iter(import.entries()).map(async |entry| {
        let entry = entry?;
        let answer = match (&entry, sender) {
            (Entry::Send(request), Some(sender)) => sender.send(request).await?,
            _ => Answer::Accepted,
        };
        anyhow::Ok((entry, answer))
    });
    // Answers are taken in the files' order, so the report's lists need no sorting.
    let mut answered = answered.buffered(concurrency);
    let tally = async {
        while let Some(next) = answered.next().await {
            let mut refusal = None;
            match next? {
                (Entry::Send(request), Answer::Accepted) => report.count(request)?,
                (Entry::Send(_), Answer::Repeat) => report.already_imported += 1,
                (Entry::Send(request), Answer::Refused { problem, differs }) => {
                    report.differing += u64::from(differs);
                    refusal = Some(import.refuse(&request, problem)?);
                }
                (Entry::Refuse(refused), _) => refusal = Some(refused),
                (Entry::Skip, _) => report.skipped += 1,
            }
            if let Some(refusal) = refusal {
                keep_rows(&refusal);
                report.refused.add(&refusal)?;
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
