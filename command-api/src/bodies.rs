//! What each command's body holds, and the limits on it.

use ciranda_domain::check::{Checks, LINES_MAX, QUANTITY_MAX, is_order_id};
use ciranda_domain::money::{AMOUNT_MAX, Amount};
use ciranda_domain::order::{Contact, Placement, Units};
use ciranda_domain::shipping::Returned;
use ciranda_kernel::{Position, Timestamp};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub trait Body: Serialize + DeserializeOwned + JsonSchema + 'static {
    fn check(&self, _checks: &mut Checks) {}
}

impl Body for Placement {
    fn check(&self, checks: &mut Checks) {
        self.check(checks);
    }
}

impl Body for Contact {
    fn check(&self, checks: &mut Checks) {
        self.check(checks, "");
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Empty {}

impl Body for Empty {}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(extend("examples" = [{"reason": "ordered by mistake"}]))]
pub struct Cancel {
    pub reason: Option<String>,
}

impl Body for Cancel {
    fn check(&self, checks: &mut Checks) {
        checks.text("reason", self.reason.as_deref());
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(extend("examples" = [{"quantity": 100}]))]
pub struct Receive {
    #[schemars(range(min = 1, max = QUANTITY_MAX))]
    pub quantity: i64,
}

impl Body for Receive {
    fn check(&self, checks: &mut Checks) {
        checks.quantity("quantity", self.quantity);
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(extend("examples" = [{"on_hand": 98, "reason": "two were broken"}]))]
pub struct Count {
    /// What is on the shelf, reserved or not.
    #[schemars(range(min = 0, max = QUANTITY_MAX))]
    pub on_hand: i64,
    pub reason: Option<String>,
}

impl Body for Count {
    fn check(&self, checks: &mut Checks) {
        checks.within("on_hand", self.on_hand, 0..=QUANTITY_MAX);
        checks.text("reason", self.reason.as_deref());
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(extend("examples" = [{"decision": "approve", "note": "a known customer"}]))]
pub struct Review {
    pub decision: Decision,
    pub note: Option<String>,
}

#[derive(PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Approve,
    Reject,
}

impl Body for Review {
    fn check(&self, checks: &mut Checks) {
        checks.text("note", self.note.as_deref());
    }
}

/// Money that moved outside the gateway.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(extend("examples" = [{"amount": 1925, "reference": "transfer 8841"}]))]
pub struct Transfer {
    #[schemars(range(min = 1, max = AMOUNT_MAX))]
    pub amount: Amount,
    /// The same reference counts once.
    #[schemars(length(min = 1, max = 128))]
    pub reference: String,
}

impl Body for Transfer {
    fn check(&self, checks: &mut Checks) {
        checks.within("amount", self.amount, 1..=AMOUNT_MAX);
        checks.label("reference", Some(&self.reference));
    }
}

/// Either an amount or lines.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(extend("examples" = [{"amount": 500, "reason": "late"}, {"lines": [{"line": 1, "quantity": 2}]}]))]
pub struct Refund {
    #[schemars(range(min = 1, max = AMOUNT_MAX))]
    pub amount: Option<Amount>,
    pub lines: Option<Vec<Units>>,
    pub reason: Option<String>,
}

impl Body for Refund {
    fn check(&self, checks: &mut Checks) {
        match (self.amount, &self.lines) {
            (Some(amount), None) => checks.within("amount", amount, 1..=AMOUNT_MAX),
            (None, Some(lines)) => check_units(checks, lines.iter().copied()),
            _ => checks.require(false, "amount", "send either `amount` or `lines`"),
        }
        checks.text("reason", self.reason.as_deref());
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(extend("examples" = [{"carrier": "Post", "tracking": "LT536365", "lines": [{"line": 1, "quantity": 4}]}]))]
pub struct Dispatch {
    pub carrier: Option<String>,
    pub tracking: Option<String>,
    /// Everything outstanding, if absent.
    pub lines: Option<Vec<Units>>,
}

impl Body for Dispatch {
    fn check(&self, checks: &mut Checks) {
        checks.label("carrier", self.carrier.as_deref());
        checks.label("tracking", self.tracking.as_deref());
        if let Some(lines) = &self.lines {
            check_units(checks, lines.iter().copied());
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(extend("examples" = [{"parcel": 1}]))]
pub struct Deliver {
    /// Every parcel that has left, if absent.
    pub parcel: Option<u32>,
}

impl Body for Deliver {}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(extend("examples" = [{"reason": "the last one was broken"}]))]
pub struct Fail {
    pub reason: String,
}

impl Body for Fail {
    fn check(&self, checks: &mut Checks) {
        checks.text("reason", Some(&self.reason));
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(extend("examples" = [{"lines": [{"line": 1, "quantity": 2, "restock": true}]}]))]
pub struct Return {
    pub lines: Vec<Returned>,
}

impl Body for Return {
    fn check(&self, checks: &mut Checks) {
        check_units(checks, self.lines.iter().map(Returned::units));
    }
}

/// With a name and a moment, builds a frozen set. Otherwise replaces the live views.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "RebuildRequest")]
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
        let Some(name) = &self.name else {
            return checks.require(moments == 0, "name", "a frozen set needs a name");
        };
        checks.require(
            is_order_id(name),
            "name",
            "must be 1 to 64 of A-Z a-z 0-9 . _ -, starting with a letter or digit",
        );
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

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(extend("examples" = [{"service": "payment"}]))]
pub struct RetryAll {
    /// Every service's, if absent.
    pub service: Option<String>,
}

impl Body for RetryAll {
    fn check(&self, checks: &mut Checks) {
        checks.label("service", self.service.as_deref());
    }
}

fn check_units(checks: &mut Checks, lines: impl ExactSizeIterator<Item = Units>) {
    checks.lines(lines.len());
    for (index, units) in lines.enumerate().take(LINES_MAX) {
        checks.quantity(format_args!("lines[{index}].quantity"), units.quantity);
    }
}
