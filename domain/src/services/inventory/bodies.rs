//! The requests that the inventory service takes, and why it may refuse one.

use std::borrow::Cow;

use schemars::{Schema, SchemaGenerator};
use serde_json::json;

use crate::events::stock::Level;
use crate::levels::Levels;
use crate::prelude::*;

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{"quantity": 100}]))]
pub struct Receive {
    pub quantity: i64,
    /// The shop's first, if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
}

impl Body for Receive {
    fn check(&self, checks: &mut Checks) {
        checks.within("quantity", self.quantity, QUANTITY);
        checks.label("location", self.location.as_ref().map(Location::as_str));
    }
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{"on_hand": 98, "reason": "two were broken"}]))]
pub struct Count {
    /// What is on the shelf, reserved or not.
    pub on_hand: i64,
    pub reason: Option<String>,
    /// The shop's first, if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// The count is refused unless the location's `on_hand` is still this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_on_hand: Option<i64>,
    /// When the shelf was counted. What has come and gone since is applied on top.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub as_of: Option<Timestamp>,
}

impl Body for Count {
    fn check(&self, checks: &mut Checks) {
        checks.within("on_hand", self.on_hand, ON_HAND);
        checks.text("reason", self.reason.as_deref());
        checks.label("location", self.location.as_ref().map(Location::as_str));
        checks.time("as_of", self.as_of);
        let has_both = self.as_of.is_some() && self.expected_on_hand.is_some();
        checks.require(!has_both, "as_of", "send only one of `as_of` and `expected_on_hand`");
    }
}

/// What a SKU's ledger says of one location since the time of a late count.
#[derive(Clone, Copy)]
pub struct Since {
    /// The last movement that was read.
    pub version: u64,
    /// The location's balance after that one.
    pub on_hand: i64,
    /// The units that came after the count, less those that went. Corrections are not among them.
    pub flow: i64,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{"from": "main", "to": "berlin", "quantity": 10}]))]
pub struct Move {
    pub from: Location,
    pub to: Location,
    pub quantity: i64,
}

impl Body for Move {
    fn check(&self, checks: &mut Checks) {
        check_ends(&self.from, &self.to, checks);
        checks.within("quantity", self.quantity, QUANTITY);
    }
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{"quantity": 200}]))]
pub struct Expect {
    /// How many are on their way, in all.
    pub quantity: i64,
}

impl Body for Expect {
    fn check(&self, checks: &mut Checks) {
        checks.within("quantity", self.quantity, ON_HAND);
    }
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{"from": "main", "to": "berlin"}]))]
pub struct Reroute {
    pub from: Location,
    pub to: Location,
}

impl Body for Reroute {
    fn check(&self, checks: &mut Checks) {
        check_ends(&self.from, &self.to, checks);
    }
}

fn check_ends(from: &Location, to: &Location, checks: &mut Checks) {
    checks.label("from", Some(from.as_str()));
    checks.label("to", Some(to.as_str()));
    checks.require(from != to, "to", "must differ from `from`");
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    /// The version of a count that found less than is reserved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub short_in: Option<u64>,
}

/// No client sees a field of it, because a count's route answers with the orders instead.
impl JsonSchema for Answer {
    fn schema_name() -> Cow<'static, str> {
        Empty::schema_name()
    }

    fn schema_id() -> Cow<'static, str> {
        Empty::schema_id()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Empty::json_schema(generator)
    }
}

#[derive(Debug, PartialEq, thiserror::Error, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Refusal {
    #[error("there is no such order")]
    OrderNotFound,
    #[error(transparent)]
    UnknownLocation(#[from] UnknownLocation),
    #[error("must not be in the future")]
    CountInTheFuture,
    #[error("{why}; {shelf}")]
    StaleCount { why: Stale, shelf: Shelf },
    #[error("{wanted} are needed; {shelf}")]
    NotAvailable { wanted: i64, shelf: Shelf },
    #[error("the order holds nothing at `{0}`")]
    NothingHeld(Location),
    #[error(transparent)]
    OrderLimitReached(#[from] ListFull),
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Stale {
    #[error("the stock has changed")]
    Changed,
    #[error("the shelf has been counted since")]
    CountedSince,
    #[error("more has left the shelf since than was counted")]
    MoreHasLeft,
    #[error("too much has moved since, so count it again")]
    TooOld,
}

/// A SKU at one location, as `GET stock/{sku}` shows it.
#[derive(Debug, PartialEq, Serialize, thiserror::Error)]
#[error(
    "`{location}` has {on_hand} of {sku} on hand, {reserved} reserved and {available} available"
)]
pub struct Shelf {
    pub sku: String,
    pub location: Location,
    pub on_hand: i64,
    pub reserved: i64,
    pub available: i64,
}

impl Shelf {
    pub(super) fn of(sku: &str, levels: &Levels, location: &Location) -> Self {
        let Level { location, on_hand, reserved } = levels.at(location);
        let share = levels.shares().find(|(level, _)| level.location == location);
        let reserved = reserved + share.map_or(0, |(_, set_aside)| set_aside);
        Self { sku: sku.into(), location, on_hand, reserved, available: on_hand - reserved }
    }

    pub(super) fn require(self, wanted: i64) -> Result<(), Refusal> {
        if wanted > self.available {
            Err(Refusal::NotAvailable { wanted, shelf: self })
        } else {
            Ok(())
        }
    }
}

impl Refusal {
    pub(super) fn explanation(&self) -> Explanation {
        match self {
            Self::UnknownLocation(unknown) => Explanation::Field(unknown.field),
            Self::CountInTheFuture => Explanation::Field("as_of"),
            Self::StaleCount { shelf, .. } | Self::NotAvailable { shelf, .. } => {
                Explanation::Figures(json!(shelf))
            }
            Self::OrderNotFound | Self::NothingHeld(_) | Self::OrderLimitReached(_) => {
                Explanation::None
            }
        }
    }
}
