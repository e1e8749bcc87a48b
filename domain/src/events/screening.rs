//! What the fraud service records about an order.

pub(crate) use self::ScreeningEvent::*;
use crate::prelude::*;

stream!(Screening, "screening", ScreeningEvent);

#[derive(
    Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames,
)]
#[non_exhaustive]
pub enum ScreeningEvent {
    FraudCleared(Verdict),
    FraudHeld(Verdict),
    FraudRejected(Verdict),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    pub rule: Rule,
    /// The reviewer's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// When a held order is rejected unless someone has reviewed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review_by: Option<Timestamp>,
    /// Where the order was counted among its customer's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counted_in: Option<EventRef>,
}

/// What made a decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Rule {
    /// No rule objected.
    None,
    BlockList,
    Amount,
    Velocity,
    Review,
    ReviewDeadline,
    /// The shop holds every order.
    All,
}

impl ScreeningEvent {
    pub fn verdict(&self) -> &Verdict {
        let (Self::FraudCleared(verdict) | Self::FraudHeld(verdict) | Self::FraudRejected(verdict)) =
            self;
        verdict
    }
}
