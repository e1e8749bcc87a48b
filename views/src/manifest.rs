use std::collections::BTreeMap;

use ciranda_kernel::Position;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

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
    /// The last event folded. A log that was put back from a copy may have another in its place.
    pub landmark: Option<(Position, Uuid)>,
    /// Short of here the set is partial, and is not shown.
    pub target: Position,
    pub shape: Shape,
    /// The rebuild that made it.
    pub rebuild: Option<Uuid>,
}

impl SetState {
    pub fn is_ready(&self) -> bool {
        self.position >= self.target
    }
}
