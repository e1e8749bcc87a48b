//! The requests that the shipping service takes, and why it may refuse one.

use crate::events::shipment::Returned;
use crate::prelude::*;

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{"carrier": "Post", "tracking": "LT536365", "lines": [{"line": 1, "quantity": 4}]}]))]
pub struct Dispatch {
    pub carrier: Option<String>,
    pub tracking: Option<String>,
    /// Everything that is held, if absent.
    pub lines: Option<Vec<Units>>,
    /// Takes only units that are held there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
}

impl Body for Dispatch {
    fn check(&self, checks: &mut Checks) {
        checks.label("carrier", self.carrier.as_deref());
        checks.label("tracking", self.tracking.as_deref());
        checks.list("lines", self.lines.as_deref(), LINES_MAX);
        checks.label("location", self.location.as_ref().map(Location::as_str));
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("examples" = [{"parcel": 1}]))]
pub struct Deliver {
    /// Every parcel that has been dispatched, if absent.
    pub parcel: Option<u32>,
}

impl Body for Deliver {}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{"reason": "the last one was broken"}]))]
pub struct Fail {
    pub reason: String,
    /// Only these units are missing, and the rest still ships. All that is outstanding, if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<Vec<Units>>,
}

impl Body for Fail {
    fn check(&self, checks: &mut Checks) {
        checks.text("reason", Some(&self.reason));
        checks.list("lines", self.lines.as_deref(), LINES_MAX);
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{"parcel": 1, "reason": "no scan for three weeks"}]))]
pub struct Lose {
    /// Every parcel that is on its way, if absent.
    pub parcel: Option<u32>,
    pub reason: Option<String>,
}

impl Body for Lose {
    fn check(&self, checks: &mut Checks) {
        checks.text("reason", self.reason.as_deref());
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{"lines": [{"line": 1, "quantity": 2}], "reason": "too small"}]))]
pub struct ReturnRequest {
    pub lines: Vec<Units>,
    pub reason: Option<String>,
}

impl Body for ReturnRequest {
    fn check(&self, checks: &mut Checks) {
        checks.list("lines", Some(&self.lines), LINES_MAX);
        checks.text("reason", self.reason.as_deref());
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{"lines": [{"line": 1, "quantity": 2, "restock": true}]}]))]
pub struct Return {
    pub lines: Vec<Returned>,
    /// Where the units are restocked. Where they left from, if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Refunds these units, as far as they have not been refunded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub refund: bool,
}

impl Body for Return {
    fn check(&self, checks: &mut Checks) {
        checks.text("reason", self.reason.as_deref());
        checks.list("lines", Some(&self.lines), LINES_MAX);
        checks.label("location", self.location.as_ref().map(Location::as_str));
    }
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ShippingAnswer")]
pub struct Answer {
    /// The parcel that was dispatched, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parcel: Option<u32>,
    /// The return that was requested, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub return_request: Option<u32>,
}

#[derive(Debug, PartialEq, thiserror::Error, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Refusal {
    #[error("there is no such order")]
    OrderNotFound,
    #[error("the order has no line {0}")]
    NoSuchLine(u32),
    #[error("the order has not been paid in full")]
    NotPaid,
    #[error("nothing is outstanding, because {0}")]
    NothingOutstanding(&'static str),
    #[error("only {remaining} units of line {line} are outstanding")]
    UnitsNotOutstanding { line: u32, remaining: i64 },
    #[error("the order holds nothing at `{0}`")]
    NothingHeld(Location),
    #[error("all that is outstanding is backordered")]
    Backordered,
    #[error("only {held} units of line {line} are held; the rest are backordered, or elsewhere")]
    UnitsNotHeld { line: u32, held: i64 },
    #[error(transparent)]
    UnknownLocation(#[from] UnknownLocation),
    #[error("no such parcel has left")]
    ParcelNotDispatched,
    #[error("the parcel has been delivered")]
    ParcelDelivered,
    #[error("the order is being edited; try again in a moment")]
    EditInProgress,
    #[error("the order is being cancelled")]
    BeingCancelled,
    #[error("only {remaining} units of line {line} are not in a return request already")]
    ReturnAlreadyRequested { line: u32, remaining: i64 },
    #[error("only {remaining} units of line {line} have left in a parcel and not come back")]
    UnitsNotReturnable { line: u32, remaining: i64 },
    #[error(transparent)]
    OrderLimitReached(#[from] ListFull),
}
