//! What every service is written with.

pub use std::sync::Arc;

pub use ciranda_input::{Body, Checks, Empty, limits};
pub use ciranda_kernel::{
    Aggregate, CommandRoute, Deadline, Declaration, Event, EventRef, Explanation, Fold, Recorded,
    Scope, Service, StreamName, Streams, Timestamp, Unreadable, json_snapshots,
};
pub use schemars::JsonSchema;
pub use serde::{Deserialize, Serialize};
pub use strum::{IntoStaticStr, VariantNames};

pub use crate::allocations::Allocation;
pub use crate::limits::*;
pub use crate::location::{Location, Locations, UnknownLocation};
pub use crate::money::Amount;
pub use crate::rules::Rules;
pub use crate::terms::*;
