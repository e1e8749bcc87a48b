//! Finding lost events, by comparing the log with its *witnesses*: checkpoints, views and the like.

use anyhow::Result;
use ciranda_kernel::Position;
use ciranda_log::{Loss, Reader, SqliteStore, StoreError};
use ciranda_runtime::health::Finding;
use ciranda_runtime::loss::{self, RESTORED};
use ciranda_views::{LIVE, Manifest};

use crate::stores::LogLocation;

#[derive(Default)]
pub struct LossEvidence {
    /// From witnesses of this very log.
    pub losses: Vec<Loss>,
    /// From witnesses of another log: one that this one has replaced, or else another shop's.
    pub foreign: Vec<(Finding, Vec<Loss>)>,
}

impl LossEvidence {
    /// `views` must have been read before this call, so that the log can only have grown since.
    pub async fn gather(reader: &Reader, views: &Manifest) -> Result<Self, StoreError> {
        let mut evidence = Self { losses: loss::find(reader).await?, foreign: Vec::new() };
        let loss = ciranda_projector::witness(reader, views).await?;
        if !views.is_foreign_to(reader.log_id()) {
            evidence.losses.extend(loss);
        } else if loss.is_some() || reader.record(RESTORED).await?.is_none() {
            let (reached, ends_at) = (position_of(views), reader.head().await?);
            let witness = "the views of another log".into();
            let loss = Loss { witness, reached, event: None, ends_at };
            evidence.foreign.push((foreign_views(&loss), vec![loss]));
        }
        Ok(evidence)
    }

    /// Of several losses it gives the one that reaches furthest.
    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        let furthest = self.losses.iter().max_by_key(|loss| loss.reached).cloned();
        let foreign = self.foreign.iter().map(|(finding, _)| finding.clone());
        furthest.map(|loss| StoreError::Lost(loss).into()).into_iter().chain(foreign)
    }

    pub fn into_losses(self) -> Vec<Loss> {
        self.losses.into_iter().chain(self.foreign.into_iter().flat_map(|(_, all)| all)).collect()
    }
}

fn foreign_views(Loss { reached, ends_at, .. }: &Loss) -> Finding {
    Finding::fault(
        "views_foreign",
        format_args!(
            "the views were built from another log, which reached position {reached}, while this \
             one ends at {ends_at}: either they are another shop's, or this shop's events have been \
             lost"
        ),
        "Give each shop its own --views. If this shop's log was replaced, put it back or name it \
         with --log, or run `ciranda accept-loss` with the same settings to go on without those \
         events.",
    )
}

/// Refuses a folder whose log has gone, before a new one is made in its place.
pub fn require_log_file(log: &LogLocation, views: &Manifest) -> Result<()> {
    let folder = if log.is_on_a_server() { None } else { log.existing_folder()? };
    let Some(folder) = folder else { return Ok(()) };
    let witness = if SqliteStore::is_in(&folder)? {
        return Ok(());
    } else if !views.log.is_nil() {
        format!("the views saw a log reach position {}", position_of(views))
    } else if SqliteStore::has_orphaned_wal_in(&folder)? {
        "its -wal file holds data".into()
    } else {
        return Ok(());
    };
    Err(Finding::fault(
        "log_lost",
        format_args!(
            "the log has been lost: {} is missing or empty, though {witness}",
            folder.path().join("log.sqlite").display()
        ),
        "Put it back, `ciranda restore` an export, or name the shop's log with --log. To start \
         afresh without it, run `ciranda accept-loss` with the same settings.",
    )
    .into())
}

fn position_of(views: &Manifest) -> Position {
    views.sets.get(LIVE).map_or(Position::START, |live| live.position)
}
