//! The records that ask for rebuilds and frozen sets, and those that say how each is going.

use std::collections::BTreeSet;

use ciranda_kernel::{Position, Timestamp};
use ciranda_log::{Reader, StoreError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::operations::sortable;

/// Starts the key of each [`Rebuild`]. Its id follows.
pub const REBUILDS: &str = "rebuild/";
/// Starts the key of each [`Replay`] not yet finished. They sort in the order asked.
pub const REPLAYS: &str = "replay/";
/// Starts the key of each [`Frozen`] set. Its name follows.
pub const FROZEN: &str = "frozen/";
/// Every write to the views rewrites the list of sets, so each set costs every order a little.
pub const FROZEN_SETS_MAX: usize = 100;

/// How a rebuild is going.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Rebuild {
    pub id: Uuid,
    /// The frozen set that it builds. Null if it replaces the live views.
    pub name: Option<String>,
    /// Null if an earlier release took the request.
    pub requested_at: Option<Timestamp>,
    pub state: RebuildState,
    pub position: Position,
    pub target: Position,
    /// How many documents differed from the live views. Null unless verification was asked for.
    pub differences: Option<u64>,
    /// The first few that did.
    pub first_differences: Vec<String>,
    pub error: Option<String>,
    /// Of a frozen set's events, once it is built.
    pub digest: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RebuildState {
    #[default]
    Running,
    Done,
    Failed,
    /// Its frozen set was dropped before it was built.
    Cancelled,
}

/// A request to replace the live views.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Replay {
    pub id: Uuid,
    pub verify: bool,
}

/// A set of views that stays at one position.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Frozen {
    /// The rebuild that asked for it.
    pub id: Uuid,
    pub position: Position,
    /// The time that it was asked for by, if it was not asked for by its position.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub as_of: Option<Timestamp>,
}

impl Rebuild {
    pub fn key(id: Uuid) -> String {
        format!("{REBUILDS}{id}")
    }

    /// Sorts the running after the others, and within each the newest last.
    pub fn rank(&self) -> String {
        let is_running = u8::from(self.state == RebuildState::Running);
        format!("{is_running}{}{}", sortable(self.requested_at.unwrap_or_default()), self.id)
    }
}

pub async fn find(reader: &Reader, id: Uuid) -> Result<Option<Rebuild>, StoreError> {
    let mut found = Vec::from_iter(reader.value(&Rebuild::key(id)).await?);
    mark_cancelled(reader, &mut found).await?;
    Ok(found.pop())
}

/// Every rebuild that was asked for: the running first, and then the newest.
pub async fn all(reader: &Reader) -> Result<Vec<Rebuild>, StoreError> {
    let mut all = Vec::new();
    reader.for_each_value(REBUILDS, |rebuild| all.push(rebuild)).await?;
    mark_cancelled(reader, &mut all).await?;
    all.sort_by_cached_key(|rebuild| std::cmp::Reverse(rebuild.rank()));
    Ok(all)
}

/// The ids of the rebuilds whose request still stands.
pub async fn wanted(reader: &Reader) -> Result<BTreeSet<Uuid>, StoreError> {
    let mut ids = BTreeSet::new();
    reader.for_each_value(REPLAYS, |replay: Replay| _ = ids.insert(replay.id)).await?;
    reader.for_each_value(FROZEN, |set: Frozen| _ = ids.insert(set.id)).await?;
    Ok(ids)
}

/// Only the projector writes a rebuild's report, and it may never have seen a set that was dropped.
/// So a rebuild is cancelled if its report says that it runs, and its request has gone.
async fn mark_cancelled(reader: &Reader, rebuilds: &mut [Rebuild]) -> Result<(), StoreError> {
    let wanted = wanted(reader).await?;
    let is_running = |rebuild: &Rebuild| rebuild.state == RebuildState::Running;
    for rebuild in rebuilds.iter_mut().filter(|it| is_running(it) && !wanted.contains(&it.id)) {
        // A replay's request also goes when it ends, which it may have done just now.
        match reader.value(&Rebuild::key(rebuild.id)).await?.filter(|now| !is_running(now)) {
            Some(ended) => *rebuild = ended,
            None => rebuild.state = RebuildState::Cancelled,
        }
    }
    Ok(())
}
