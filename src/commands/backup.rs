//! `ciranda export` and `ciranda restore`.

use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use ciranda_backup::{Backup, Counts};

use crate::output::{self, say};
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

pub async fn export(args: Args) -> Result<ExitCode> {
    let store = args.log.open(IfAbsent::Refuse).await?;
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
    let counts = ciranda_backup::export(&*store, BufWriter::with_capacity(1 << 20, &draft)).await?;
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
    args.report("Exported", counts)
}

pub async fn restore(args: Args) -> Result<ExitCode> {
    let backup = Backup::check(&args.file)
        .with_context(|| format!("cannot restore {}", args.file.display()))?;
    let store = args.log.open(IfAbsent::Create).await?;
    let counts = backup.restore(store.clone()).await?;
    store.close().await?;
    args.report("Restored", counts)
}

impl Args {
    fn report(&self, done: &str, counts: Counts) -> Result<ExitCode> {
        if self.json {
            output::json(&counts)?;
        } else {
            say!("{done} {} events and {} records.", counts.events, counts.records)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
