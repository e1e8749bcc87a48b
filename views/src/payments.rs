//! The money that moved on each day, by currency and tender.

// The events' enums are open to later types. This lint fails until a new one is named here.
#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

use std::ops::AddAssign;

use async_trait::async_trait;
use chrono::NaiveDate;
use ciranda_domain::events::payment::{Payment, PaymentEvent};
use ciranda_kernel::{Recorded, SmolStr};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::daily::{add_to_rows, take_gathered};
use crate::orders::PendingOrders;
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
    /// The payment's method.
    pub tender: SmolStr,
    pub received: i128,
    pub refunded: i128,
    /// Taken back by a bank. No event records that, so it is zero.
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
        1
    }

    async fn fold(&self, events: &[&Recorded], _: &Set, out: &mut Folded) -> Result<(), FoldError> {
        for event in events {
            let Some((received, refunded)) = event.read::<Payment>()?.and_then(movement) else {
                continue;
            };
            let day = out.time_zone.day_of(event.recorded_at);
            let order = out.scratch::<PendingOrders>().changed_by(event)?;
            let currency = SmolStr::from(&order.currency);
            let tender = SmolStr::new_static(order.payment.method.into());
            let key = (day, currency.clone(), tender.clone());
            let none =
                Payments { day, currency, tender, received: 0, refunded: 0, charged_back: 0 };
            let row = out.scratch::<Grouped<Key, Payments>>().entry(key).or_insert(none);
            (row.received, row.refunded) = (row.received + received, row.refunded + refunded);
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

/// What came in, and what went back.
fn movement(event: &PaymentEvent) -> Option<(i128, i128)> {
    match event {
        &PaymentEvent::PaymentReceived { amount, .. } => Some((amount.into(), 0)),
        PaymentEvent::PaymentRefunded(payout) => Some((0, payout.amount.into())),
        PaymentEvent::PaymentRequested { .. }
        | PaymentEvent::PaymentSucceeded { .. }
        | PaymentEvent::PaymentFailed(_)
        | PaymentEvent::PaymentAbandoned { .. }
        | PaymentEvent::RefundRequested { .. }
        | PaymentEvent::RefundFailed { .. } => None,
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
