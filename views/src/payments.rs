//! The money that moved on each day, by currency and tender.

// The events' enums are open to later types. This lint fails until a new one is named here.
#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

use std::ops::AddAssign;

use async_trait::async_trait;
use chrono::NaiveDate;
use ciranda_domain::events::payment::{Payment, PaymentEvent};
use ciranda_domain::money::Amount;
use ciranda_kernel::{Recorded, SmolStr};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::daily::{add_to_rows, take_gathered};
use crate::orders::{PaymentView, PendingOrders};
use crate::projection::Grouped;
use crate::{Days, FoldError, Folded, Projection, Set, ViewError};

/// An added view's name is one word, so it cannot be this.
pub const KIND: &str = "daily-payments";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("examples" = [{"day": "2010-12-01", "currency": "GBP", "tender": "card", "received": 25025, "refunded": 1925, "charged_back": 0}]))]
pub struct Payments {
    /// The shop's day on which the money's movement was recorded, whenever its order was placed.
    pub day: NaiveDate,
    pub currency: SmolStr,
    /// The payment's method, unless the storefront named another.
    pub tender: SmolStr,
    pub received: i128,
    /// Less the refunds that failed on this day after they had succeeded.
    pub refunded: i128,
    /// Taken back by a bank, less the disputes that were won on this day.
    pub charged_back: i128,
}

impl AddAssign for Payments {
    fn add_assign(&mut self, other: Self) {
        self.received += other.received;
        self.refunded += other.refunded;
        self.charged_back += other.charged_back;
    }
}

type Key = (NaiveDate, SmolStr, SmolStr);

pub(crate) struct PaymentsProjection;

#[async_trait]
impl Projection for PaymentsProjection {
    fn name(&self) -> &'static str {
        KIND
    }

    fn version(&self) -> u32 {
        2
    }

    async fn fold(&self, events: &[&Recorded], _: &Set, out: &mut Folded) -> Result<(), FoldError> {
        for event in events {
            let Some(payload) = event.read::<Payment>()? else { continue };
            let day = out.time_zone.day_of(event.recorded_at);
            let order = out.scratch::<PendingOrders>().changed_by(event)?;
            let Some((tender, sums)) = movement(payload, &order.payment) else { continue };
            let (currency, [received, refunded, charged_back]) =
                (SmolStr::from(&order.currency), sums.map(i128::from));
            let key = (day, currency.clone(), tender.clone());
            let moved = Payments { day, currency, tender, received, refunded, charged_back };
            let rows = out.scratch::<Grouped<Key, Payments>>();
            rows.entry(key).and_modify(|row| *row += moved.clone()).or_insert(moved);
        }
        Ok(())
    }

    async fn before_flush(&self, set: &Set, out: &mut Folded) -> Result<(), ViewError> {
        let rows = take_gathered::<Key, Payments>(out).into_iter();
        let rows =
            rows.map(|((day, currency, tender), row)| (format!("{day}.{currency}.{tender}"), row));
        add_to_rows(KIND, rows, set, out).await
    }
}

/// The tender, with what came in, what was refunded and what was charged back.
fn movement(event: &PaymentEvent, payment: &PaymentView) -> Option<(SmolStr, [Amount; 3])> {
    use PaymentEvent::*;
    let refunded = |refund_id, part, amount| {
        Some((payment.part(refund_id, part)?.tender.clone(), [0, amount, 0]))
    };
    match *event {
        PaymentReceived { amount, ref tender, attempt, .. } => {
            Some((payment.tender_of(tender, attempt), [amount, 0, 0]))
        }
        PaymentRefunded(ref payout) => refunded(payout.refund_id, payout.part, payout.amount),
        RefundReversed { refund_id, part, amount, .. } => refunded(refund_id, part, -amount),
        PaymentChargedBack { amount, ref tender, .. } => Some((tender.into(), [0, 0, amount])),
        ChargebackReversed { amount, ref tender, .. } => Some((tender.into(), [0, 0, -amount])),
        PaymentRequested { .. } | PaymentSucceeded { .. } | PaymentFailed(_) => None,
        PaymentAbandoned { .. } | PaymentDeadlinePassed { .. } => None,
        ChargeRequested { .. } | ChargeChallenged { .. } | ChargeDeclined { .. } => None,
        VoidRequested { .. } | ChargeVoided { .. } => None,
        PaymentAuthorised { .. } | CaptureRequested { .. } | HoldLapsed { .. } => None,
        PaymentDeferred { .. } | DebtIncurred { .. } | DebtCredited { .. } => None,
        PaymentAdjusted(_) | BalanceCleared { .. } => None,
        RefundRequested { .. } | RefundFailed { .. } => None,
        RefundWaived { .. } | RefundReinstated { .. } => None,
        _ => None,
    }
}

impl Set {
    /// Up to `limit` rows with their ids, after the id `after`.
    pub async fn payments(
        &self,
        days: &Days,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<(String, Payments)>, ViewError> {
        self.of_days(KIND, days, after, limit).await
    }
}
