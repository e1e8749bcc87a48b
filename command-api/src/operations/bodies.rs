//! The bodies of an operator's commands.

use ciranda_input::{Body, Checks, limits};
use ciranda_kernel::{Position, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// With a name and a moment, builds a frozen set. Otherwise replaces the live views.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, rename = "RebuildRequest")]
#[schemars(extend("examples" = [{"verify": true}, {"name": "2010", "as_of": "2010-12-31T23:59:59Z"}]))]
pub struct Rebuild {
    /// Whether to count the differences from the live views first.
    #[serde(default)]
    pub verify: bool,
    pub name: Option<String>,
    pub at: Option<Position>,
    pub as_of: Option<Timestamp>,
}

impl Body for Rebuild {
    fn check(&self, checks: &mut Checks) {
        let moments = usize::from(self.at.is_some()) + usize::from(self.as_of.is_some());
        checks.id("name", self.name.as_deref());
        if self.name.is_none() {
            return checks.require(moments == 0, "name", "a frozen set needs a name");
        }
        checks.require(moments == 1, "at", "send either `at` or `as_of`");
        checks.require(!self.verify, "verify", "is only for the live views");
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Discard {
    /// The `event.id` that the caller saw. The discard is refused if another event is now first.
    // Left out when absent, so that a request's fingerprint is what it was without this field.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event_id: Option<Uuid>,
}

impl Body for Discard {}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{"service": "payment"}]))]
pub struct RetryAll {
    /// Every service's, if absent.
    pub service: Option<String>,
}

impl Body for RetryAll {
    fn check(&self, checks: &mut Checks) {
        checks.label("service", self.service.as_deref());
    }
}
