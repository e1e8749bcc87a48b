use std::fmt;

use ciranda_kernel::Position;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// The key of the [`Loss`] that a process has found and nobody has accepted. It stops every other
/// process too, and outlasts a restart.
pub const LOSS: &str = "loss";

/// Evidence that the log once held events which it holds no longer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loss {
    /// Who saw them, such as "the views".
    pub witness: String,
    /// How far the witness saw the log reach.
    pub reached: Position,
    /// The event that it saw there, if it kept the id.
    pub event: Option<Uuid>,
    /// Where the log ended when the loss was found.
    pub ends_at: Position,
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { witness, reached, ends_at, .. } = self;
        write!(f, "the log has lost events: {witness} saw it reach position {reached}, and ")?;
        if ends_at < reached {
            write!(f, "it ends at {ends_at}, so at least {} are missing", reached.0 - ends_at.0)
        } else {
            f.write_str("another event stands there now")
        }
    }
}
