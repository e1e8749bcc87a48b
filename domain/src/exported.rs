//! What the `ciranda` crate exports for other programs' services. The shop's own do not use it.

use std::sync::Arc;

use ciranda_input::{Body, Checks};
use ciranda_kernel::Streams;
use strum::IntoStaticStr;

use crate::events::order::terms_of;
use crate::limits::ListFull;
use crate::money::Amount;
use crate::pricing::SentLine;
use crate::terms::{Line, Terms};

/// What was first ordered. An edit does not change it.
pub fn terms(id: &str, streams: &mut Streams<'_>) -> Result<Arc<Terms>, Refusal> {
    terms_of(id, streams).ok_or(Refusal::OrderNotFound)
}

impl Terms {
    pub fn line(&self, number: u32) -> Result<&Line, Refusal> {
        self.find_line(number).ok_or(Refusal::NoSuchLine(number))
    }
}

/// So that an added route can take a line, under the limits of an order's.
impl Body for Line {
    fn check(&self, checks: &mut Checks) {
        let Self { sku, name, quantity, unit_price, discount, tax, tax_rate, metadata, .. } =
            self.clone();
        let (tax, rest) = (Some(tax), SentLine::default());
        SentLine { sku, name, quantity, unit_price, discount, tax, tax_rate, metadata, ..rest }
            .check(checks);
    }
}

/// Refusals for an added service to use. A variant's name is its stable code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Refusal {
    #[error("there is no such order")]
    OrderNotFound,
    #[error("another order already has this id")]
    OrderIdTaken,
    #[error("the order has no line {0}")]
    NoSuchLine(u32),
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
    #[error("the order is not waiting for a review")]
    NotUnderReview,
    #[error("only an order paid externally can be confirmed")]
    NotExternal,
    #[error("this reference was already recorded, with an amount of {0} minor units")]
    ReferenceReused(Amount),
    #[error("that would take the sum past what can be recorded")]
    TooLarge,
    #[error("the order has not been paid")]
    NotPaid,
    #[error("only {0} minor units can still be refunded")]
    RefundExceedsPaid(Amount),
    #[error("only {left} units of line {line} have left and not been refunded")]
    UnitsNotRefundable { line: u32, left: i64 },
    #[error("nothing would stay paid while goods are outstanding; cancel the order instead")]
    CancelInstead,
    #[error("only {0} minor units are owed outside the gateway")]
    SettlementExceedsOwed(Amount),
    #[error("nothing is outstanding")]
    NothingOutstanding,
    #[error("only {left} units of line {line} are outstanding")]
    UnitsNotOutstanding { line: u32, left: i64 },
    #[error("no such parcel has left")]
    ParcelNotDispatched,
    #[error("only {left} units of line {line} have left and not come back")]
    UnitsNotReturnable { line: u32, left: i64 },
    #[error(transparent)]
    OrderLimitReached(ListFull),
}

impl Refusal {
    pub fn code(&self) -> &'static str {
        self.into()
    }
}
