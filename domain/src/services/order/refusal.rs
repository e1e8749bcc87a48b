//! Why the order service may refuse a command.

use serde_json::json;

use crate::prelude::*;

#[derive(Debug, PartialEq, thiserror::Error, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Refusal {
    #[error("there is no such order")]
    OrderNotFound,
    /// With the main things in which the two differ, if it is in any of those.
    #[error("another order already has this id")]
    OrderIdTaken(Vec<&'static str>),
    #[error("everything has already left the warehouse")]
    TooLateToCancel,
    #[error("the contact cannot change once a parcel has left")]
    AlreadyDispatched,
    #[error("the order's personal data has been erased")]
    ContactErased,
    #[error("personal data is kept until the order is shipped, delivered or cancelled")]
    OrderStillOpen,
    #[error("the gateway has not yet said whether it took the payment")]
    ChargeOutcomeUnknown,
    #[error("the warehouse is picking the order")]
    BeingPicked,
    #[error("an order can be edited once it is confirmed or paid")]
    TooEarlyToEdit,
    #[error("everything has left the warehouse, or the order is cancelled")]
    TooLateToEdit,
    #[error("an earlier edit has no outcome yet; try again in a moment")]
    EditInProgress,
    #[error("the order has no line {0}")]
    NoSuchLine(u32),
    #[error("only {remaining} units of line {line} are outstanding")]
    UnitsNotOutstanding { line: u32, remaining: i64 },
    #[error("{0}")]
    BadAddition(String),
    #[error("there is no such order")]
    NothingToReplace,
    #[error(transparent)]
    UnknownLocation(#[from] UnknownLocation),
    #[error(transparent)]
    OrderLimitReached(#[from] ListFull),
}

impl Refusal {
    pub(super) fn explanation(&self) -> Explanation {
        match self {
            Self::UnknownLocation(unknown) => Explanation::Field(unknown.field),
            Self::NoSuchLine(_) => Explanation::Field("remove"),
            Self::BadAddition(_) => Explanation::Field("add"),
            Self::NothingToReplace => Explanation::Field("replaces"),
            Self::OrderIdTaken(differs) => Explanation::Figures(json!({"differs": differs})),
            Self::OrderNotFound | Self::OrderLimitReached(_) => Explanation::None,
            Self::TooLateToCancel | Self::AlreadyDispatched | Self::BeingPicked => {
                Explanation::None
            }
            Self::ContactErased | Self::OrderStillOpen | Self::ChargeOutcomeUnknown => {
                Explanation::None
            }
            Self::TooEarlyToEdit | Self::TooLateToEdit | Self::EditInProgress => Explanation::None,
            Self::UnitsNotOutstanding { .. } => Explanation::None,
        }
    }
}
