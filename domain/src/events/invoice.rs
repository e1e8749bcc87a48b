//! What the invoice service records about an order.

use chrono::NaiveDate;

pub(crate) use self::InvoiceEvent::*;
use crate::events::payment::{RefundedShipping, RefundedUnits};
use crate::prelude::*;
use crate::rules::Seller;
use crate::tax::Taxes;

stream!(Invoice, "invoice", InvoiceEvent);

#[derive(
    Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames,
)]
#[non_exhaustive]
pub enum InvoiceEvent {
    #[non_exhaustive]
    InvoiceIssued {
        invoice: Number,
        amount: Amount,
        /// Absent if release 0.1.0 issued it, as are `seller` and `taxes`.
        #[serde(skip_serializing_if = "Option::is_none")]
        issued_on: Option<NaiveDate>,
        #[serde(skip_serializing_if = "Option::is_none")]
        seller: Option<Arc<Seller>>,
        #[serde(default, skip_serializing_if = "Taxes::is_empty")]
        taxes: Taxes,
        /// The day by which it is to be paid, if it was issued unpaid.
        #[serde(skip_serializing_if = "Option::is_none")]
        due_on: Option<NaiveDate>,
        /// Present on a further invoice, which is for the lines that this edit added.
        #[serde(skip_serializing_if = "Option::is_none")]
        edit: Option<u32>,
        /// On the first invoice, the edits that came before it. It has their lines too.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        with_edits: Vec<u32>,
        /// On the first invoice, the units that were removed before it, and are not on it.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        without: Vec<Units>,
        /// Likewise the shipping fee, if all that needed a parcel was removed.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        without_shipping: bool,
    },
    #[non_exhaustive]
    CreditNoteIssued {
        credit_note: Number,
        amount: Amount,
        payout: u32,
        /// Zero if it is for units that were removed, which may be netted against added ones.
        refund_id: u32,
        lines: Vec<RefundedUnits>,
        /// Absent if release 0.1.0 issued it, as are `seller` and `taxes`.
        #[serde(skip_serializing_if = "Option::is_none")]
        issued_on: Option<NaiveDate>,
        #[serde(skip_serializing_if = "Option::is_none")]
        seller: Option<Arc<Seller>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        shipping: Option<RefundedShipping>,
        #[serde(default, skip_serializing_if = "Taxes::is_empty")]
        taxes: Taxes,
        /// The edit that removed its units.
        #[serde(skip_serializing_if = "Option::is_none")]
        edit: Option<u32>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Number {
    pub series: String,
    /// From 1.
    pub number: u64,
}

impl InvoiceEvent {
    pub fn number(&self) -> &Number {
        let (Self::InvoiceIssued { invoice: number, .. }
        | Self::CreditNoteIssued { credit_note: number, .. }) = self;
        number
    }

    /// The date on the document. Release 0.1.0 stored none, and printed the event's day in UTC.
    pub fn date(&self, recorded_at: Timestamp) -> NaiveDate {
        let (Self::InvoiceIssued { issued_on, .. } | Self::CreditNoteIssued { issued_on, .. }) =
            self;
        issued_on.unwrap_or(recorded_at.date_naive())
    }
}
