//! The register of invoices and credit notes, and their sums for each day, currency and rate.
//! Both go by the date on the document, which no later time zone changes.

// The events' enums are open to later types. This lint fails until a new one is named here.
#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

use std::collections::BTreeMap;
use std::ops::AddAssign;

use async_trait::async_trait;
use chrono::NaiveDate;
use ciranda_domain::credit;
use ciranda_domain::events::invoice::{Invoice, InvoiceEvent, Number};
use ciranda_domain::events::payment::RefundedUnits;
use ciranda_domain::money::Amount;
use ciranda_domain::tax::{Rate, RateTotal, Taxes};
use ciranda_kernel::{Recorded, SmolStr, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::daily::{add_to_rows, take_gathered};
use crate::orders::PendingOrders;
use crate::projection::Grouped;
use crate::set::key;
use crate::{Days, FoldError, Folded, Projection, Set, ViewError};

// An added view's name is one word, so it cannot be any of these.
pub const KIND: &str = "invoice-register";
const TAX: &str = "daily-tax";
/// What is left of an invoice that has credit notes from release 0.1.0.
const UNCREDITED: &str = "invoice-uncredited";

const SUMMED_AT_ONCE: usize = 4_096;

/// One invoice or credit note. A credit note's amounts are positive.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "RegisterEntry", extend("examples" = [{
    "kind": "invoice", "series": "INV", "number": 1, "issued_at": "2026-01-31T23:30:00Z", "issued_on": "2026-02-01",
    "order_id": "1001", "currency": "EUR", "net": 3500, "tax": 615, "total": 4115,
    "taxes": [{"rate": "9", "net": 1000, "tax": 90}, {"rate": "21", "net": 2500, "tax": 525}]
}]))]
pub struct Entry {
    pub kind: Kind,
    pub series: String,
    pub number: u64,
    pub issued_at: Timestamp,
    /// The date on the document.
    pub issued_on: NaiveDate,
    pub order_id: SmolStr,
    pub currency: SmolStr,
    pub net: Amount,
    pub tax: Amount,
    pub total: Amount,
    pub taxes: Taxes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schemars(rename = "DocumentKind")]
pub enum Kind {
    Invoice,
    CreditNote,
}

/// Invoices less credit notes, at one rate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("examples" = [{"currency": "EUR", "rate": "21", "net": 2500, "tax": 525}]))]
pub struct TaxTotal {
    pub currency: SmolStr,
    /// Null for what was sent with no rate.
    pub rate: Option<Rate>,
    pub net: i128,
    pub tax: i128,
}

impl AddAssign for TaxTotal {
    fn add_assign(&mut self, other: Self) {
        self.net += other.net;
        self.tax += other.tax;
    }
}

type Key = (NaiveDate, SmolStr, Option<Rate>);

pub(crate) struct InvoicesProjection;

#[async_trait]
impl Projection for InvoicesProjection {
    fn name(&self) -> &'static str {
        KIND
    }

    fn version(&self) -> u32 {
        1
    }

    async fn fold(
        &self,
        events: &[&Recorded],
        set: &Set,
        out: &mut Folded,
    ) -> Result<(), FoldError> {
        for recorded in events {
            let Some(event) = recorded.read::<Invoice>()? else { continue };
            let order = out.scratch::<PendingOrders>().changed_by(recorded)?;
            let (order_id, currency) = (SmolStr::from(&order.id), SmolStr::from(&order.currency));
            // Release 0.1.0 stored no taxes with a document.
            let (kind, total, taxes) = match event {
                InvoiceEvent::InvoiceIssued { amount, taxes, issued_on, .. } => {
                    let taxes = if issued_on.is_none() { &order.taxes } else { taxes };
                    (Kind::Invoice, *amount, taxes.clone())
                }
                InvoiceEvent::CreditNoteIssued { amount, lines, taxes, .. } if taxes.is_empty() => {
                    let invoiced = order.taxes.clone();
                    let taxes = of_first_release(&order_id, invoiced, *amount, lines, set, out);
                    (Kind::CreditNote, *amount, taxes.await?)
                }
                InvoiceEvent::CreditNoteIssued { amount, taxes, .. } => {
                    (Kind::CreditNote, *amount, taxes.clone())
                }
                _ => continue,
            };
            let Number { series, number } = event.number().clone();
            let (issued_at, issued_on) = (recorded.recorded_at, event.date(recorded.recorded_at));
            let (net, tax) = (taxes.net(), taxes.tax());
            let entry = Entry {
                kind,
                series,
                number,
                issued_at,
                issued_on,
                order_id,
                currency,
                net,
                tax,
                total,
                taxes,
            };
            add_to_sums(&entry, out.scratch());
            out.add(key(KIND, &format!("{issued_on}.{:020}", recorded.position.0)), &entry)?;
        }
        Ok(())
    }

    async fn before_flush(&self, set: &Set, out: &mut Folded) -> Result<(), ViewError> {
        let rows =
            take_gathered::<Key, TaxTotal>(out).into_iter().map(|((day, code, rate), row)| {
                (format!("{day}.{code}.{}", rate.map(String::from).unwrap_or_default()), row)
            });
        add_to_rows(TAX, rows, set, out).await
    }
}

fn add_to_sums(entry: &Entry, sums: &mut Grouped<Key, TaxTotal>) {
    let sign = if entry.kind == Kind::Invoice { 1 } else { -1 };
    for &RateTotal { rate, net, tax, .. } in entry.taxes.iter() {
        let currency = entry.currency.clone();
        let sum = sums.entry((entry.issued_on, currency.clone(), rate));
        let sum = sum.or_insert(TaxTotal { currency, rate, net: 0, tax: 0 });
        (sum.net, sum.tax) = (sum.net + i128::from(sign * net), sum.tax + i128::from(sign * tax));
    }
}

async fn of_first_release(
    order_id: &str,
    invoiced: Taxes,
    amount: Amount,
    lines: &[RefundedUnits],
    set: &Set,
    out: &mut Folded,
) -> Result<Taxes, ViewError> {
    let key = key(UNCREDITED, order_id);
    let stored = out.take::<Taxes>(set, std::slice::from_ref(&key)).await?.pop().flatten();
    let mut left = stored.unwrap_or(Box::new(invoiced));
    let taxes = credit::of_first_release(&mut left, amount, lines);
    out.put(key, left);
    Ok(taxes)
}

impl Set {
    /// Up to `limit` documents with their ids, after the id `after`, in the order of their issue.
    pub async fn register(
        &self,
        days: &Days,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<(String, Entry)>, ViewError> {
        self.of_days(KIND, days, after, limit).await
    }

    /// The sums over these days, by currency and then by rising rate.
    pub async fn tax(&self, days: &Days) -> Result<Vec<TaxTotal>, ViewError> {
        let (mut sums, mut after) = (BTreeMap::new(), None);
        loop {
            let page =
                self.of_days::<TaxTotal>(TAX, days, after.as_deref(), SUMMED_AT_ONCE).await?;
            after = page.get(SUMMED_AT_ONCE - 1).map(|(id, _)| id.clone());
            for (_, row) in page {
                let none = TaxTotal { net: 0, tax: 0, ..row.clone() };
                *sums.entry((row.currency.clone(), row.rate)).or_insert(none) += row;
            }
            if after.is_none() {
                return Ok(sums.into_values().collect());
            }
        }
    }
}
