use std::collections::BTreeMap;

use ciranda_domain::calendar::TimeZone;
use ciranda_kernel::Position;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{ViewError, ViewStore};

/// The set that queries read unless they name another.
pub const LIVE: &str = "live";

/// The name in the store of the frozen set that this rebuild asked for.
pub fn frozen_set(rebuild: Uuid) -> String {
    format!("frozen_{}", rebuild.simple())
}

/// Each projection's name and version.
pub type Shape = BTreeMap<String, u32>;

/// What the store holds. It is written along with every change, so it is the checkpoint too.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    #[serde(skip)]
    pub revision: u64,
    /// The log that the sets were folded from.
    pub log: Uuid,
    pub sets: BTreeMap<String, SetState>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SetState {
    /// Every commit up to here is in the set.
    pub position: Position,
    /// The last event folded. A log restored from a backup may hold a different event there.
    pub landmark: Option<(Position, Uuid)>,
    /// Until the set reaches this position it is incomplete, and queries cannot read it.
    pub target: Position,
    pub shape: Shape,
    /// The zone that its days go by.
    #[serde(default)]
    pub time_zone: TimeZone,
    /// The rebuild that made it.
    pub rebuild: Option<Uuid>,
}

/// What a query asks of a set, beyond that it is whole.
#[derive(Clone, Copy, Default)]
pub struct Needs<'a> {
    pub position: Position,
    /// For a report: its projection, which a set from an earlier release may lack, and the zone of
    /// its days. Until it is rebuilt, a set without them would answer wrongly.
    pub report: Option<(&'a str, &'a TimeZone)>,
    /// For a filter that a set from an earlier release lacks: the projection that has it, and since
    /// which version.
    pub index: Option<(&'a str, u32)>,
}

impl Manifest {
    pub async fn read(store: &dyn ViewStore) -> Result<Self, ViewError> {
        let (revision, text) = store.manifest().await?;
        // An unreadable manifest counts as empty, so the projector rebuilds the views.
        let mut manifest = Self { revision, ..serde_json::from_str(&text).unwrap_or_default() };
        // Release 0.1.0 kept sales and the summary without listing them in a set's shape.
        for set in manifest.sets.values_mut().filter(|set| set.shape.get("order") == Some(&1)) {
            for name in ["sales", "summary"] {
                set.shape.entry(name.into()).or_insert(1);
            }
        }
        Ok(manifest)
    }

    /// Whether a projector has claimed the store for any log but this one.
    pub fn is_foreign_to(&self, log: Uuid) -> bool {
        !self.log.is_nil() && self.log != log
    }
}

impl SetState {
    pub fn is_ready(&self) -> bool {
        self.position >= self.target
    }

    pub fn meets(&self, Needs { position, report, index }: Needs) -> bool {
        let has =
            |(name, zone): (&str, _)| self.shape.contains_key(name) && &self.time_zone == zone;
        let is_indexed = |(name, since): (&str, _)| self.shape.get(name) >= Some(&since);
        self.is_ready()
            && self.position >= position
            && report.is_none_or(has)
            && index.is_none_or(is_indexed)
    }
}
