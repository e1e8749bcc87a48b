//! What the invoice service records about an order.

pub(crate) use self::InvoiceEvent::*;
use crate::events::payment::RefundedUnits;
use crate::prelude::*;

stream!(Invoice, "invoice", InvoiceEvent);

#[derive(
    Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames,
)]
#[non_exhaustive]
pub enum InvoiceEvent {
    #[non_exhaustive]
    InvoiceIssued { invoice: Number, amount: Amount },
    #[non_exhaustive]
    CreditNoteIssued {
        credit_note: Number,
        amount: Amount,
        payout: u32,
        refund_id: u32,
        lines: Vec<RefundedUnits>,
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
}
