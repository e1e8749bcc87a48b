//! `ciranda export` and `ciranda restore`.

use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use ciranda_backup::{Backup, Counts, Salvage};
use ciranda_domain::events::private::{Private, PrivateEvent};
use ciranda_kernel::Recorded;

use crate::output::{self, printable, say};
use crate::stores::{IfAbsent, LogLocation};

#[derive(clap::Args)]
pub struct Args {
    /// The backup, as JSON Lines
    file: PathBuf,

    /// Print JSON instead of text
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    log: LogLocation,
}

#[derive(clap::Args)]
pub struct ExportArgs {
    /// Go on past damaged events, and name them. Exits with 1 if any is left out
    #[arg(long)]
    salvage: bool,

    /// With --salvage, take damaged events from this earlier backup
    #[arg(long, requires = "salvage", value_name = "FILE")]
    fill_from: Option<PathBuf>,

    #[command(flatten)]
    common: Args,
}

pub async fn export(
    ExportArgs { salvage, fill_from, common: args }: ExportArgs,
) -> Result<ExitCode> {
    let store = args.log.open(IfAbsent::Refuse).await?;
    ensure!(
        !salvage || !args.file.exists(),
        "{} exists, and a salvage replaces no file; choose another name",
        args.file.display()
    );
    let mut salvage = match &fill_from {
        Some(earlier) => Some(
            Salvage::filling_from(earlier, &*store, is_erasure)
                .await
                .with_context(|| format!("cannot fill from {}", earlier.display()))?,
        ),
        None => salvage.then(Salvage::default),
    };
    let cannot_write = || format!("cannot write {}", args.file.display());
    ensure!(args.file != Path::new("-"), "name a file: a backup is not written to standard output");
    ensure!(
        ciranda_backup::may_replace(&args.file).with_context(cannot_write)?,
        "{} is not a backup, so it is left as it is; choose another name",
        args.file.display()
    );
    // A temporary file, which only its owner can read, replaces an earlier backup once complete.
    let folder = args.file.parent().filter(|folder| !folder.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    let draft = tempfile::NamedTempFile::new_in(folder).with_context(cannot_write)?;
    let out = BufWriter::with_capacity(1 << 20, &draft);
    let counts = ciranda_backup::export(&*store, out, salvage.as_mut()).await?;
    draft.as_file().sync_all().with_context(cannot_write)?;
    if !ciranda_backup::is_superseded_by(&args.file, &*store).await? {
        let kept = args.file.with_added_extension(format!("kept-{}", super::time_for_a_name()));
        std::fs::rename(&args.file, &kept).with_context(cannot_write)?;
        anstream::eprintln!(
            "warning: the earlier backup has events that this log lacks, so it is kept as {}",
            kept.display()
        );
    }
    draft.persist(&args.file).with_context(cannot_write)?;
    #[cfg(unix)]
    std::fs::File::open(folder).and_then(|folder| folder.sync_all()).with_context(cannot_write)?;
    args.report("Exported", counts, salvage)
}

fn is_erasure(event: &Recorded) -> bool {
    matches!(event.read::<Private>(), Ok(Some(PrivateEvent::ContactErased { .. })))
}

pub async fn restore(args: Args) -> Result<ExitCode> {
    let backup = Backup::check(&args.file)
        .with_context(|| format!("cannot restore {}", args.file.display()))?;
    let store = args.log.open(IfAbsent::Create).await?;
    let counts = backup.restore(store.clone()).await?;
    store.close().await?;
    args.report("Restored", counts, None)
}

impl Args {
    fn report(&self, done: &str, counts: Counts, salvage: Option<Salvage>) -> Result<ExitCode> {
        #[derive(serde::Serialize)]
        struct Report<'a> {
            #[serde(flatten)]
            counts: Counts,
            #[serde(flatten)]
            salvage: Option<&'a Salvage>,
        }
        if self.json {
            output::json(&Report { counts, salvage: salvage.as_ref() })?;
        } else {
            say!("{done} {} events and {} records.", counts.events, counts.records)?;
            if let Some(Salvage { filled, missing, causes, .. }) = &salvage {
                say!(
                    "Damaged events taken from the earlier backup: {filled}. Left out: {missing}."
                )?;
                causes.iter().try_for_each(|cause| say!("  {}", printable(cause)))?;
            }
        }
        Ok(if salvage.is_some_and(|it| it.missing > 0) {
            ExitCode::FAILURE
        } else {
            ExitCode::SUCCESS
        })
    }
}
