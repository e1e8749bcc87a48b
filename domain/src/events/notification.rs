//! What the notification service records.

pub(crate) use self::NotificationEvent::*;
use crate::prelude::*;

stream!(Notification, "notification", NotificationEvent);

#[derive(
    Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames,
)]
pub enum NotificationEvent {
    NotificationSent(Occasion),
}

/// Each happens at most once for an order.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    IntoStaticStr,
)]
#[serde(tag = "occasion", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Occasion {
    Created,
    Paid,
    Dispatched { parcel: u32 },
    Cancelled,
    Refunded { payout: u32 },
    Confirmed,
    Lapsed,
    Backordered,
    Edited { edit: u32 },
    Unavailable { amendment: u32 },
    Returned { return_id: u32 },
}
