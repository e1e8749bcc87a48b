//! An order's documents, read from the events that issued them.

use std::sync::Arc;

use chrono::NaiveDate;
use ciranda_domain::credit;
use ciranda_domain::events::invoice::{Invoice, InvoiceEvent, Number};
use ciranda_domain::events::order::Order;
use ciranda_domain::events::payment::{RefundedShipping, RefundedUnits};
use ciranda_domain::events::private::Billing;
use ciranda_domain::money::Amount;
use ciranda_domain::rules::Seller;
use ciranda_domain::tax::{Rate, Taxes};
use ciranda_domain::terms::{Line, Terms};
use ciranda_kernel::{Recorded, Timestamp, Unreadable};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Invoice")]
pub struct Document {
    order_id: String,
    #[serde(flatten)]
    pub(super) first: Bill,
    /// Only for a key that may read contacts, and only if the order has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) billing: Option<Billing>,
    currency: String,
    /// Whether `shipping_fee`, and each line's price and discount, include their tax.
    prices_include_tax: bool,
    /// Off the whole order. Each line's `discount` includes its share of this.
    discount: Amount,
    shipping_fee: Amount,
    shipping_tax: Amount,
    shipping_tax_rate: Option<Rate>,
    invoice_note: Option<String>,
    /// For the lines that edits added after the first invoice.
    pub(super) further_invoices: Vec<Bill>,
    pub(super) credit_notes: Vec<CreditNote>,
}

/// What the first invoice and a further one both have.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "FurtherInvoice")]
pub(super) struct Bill {
    #[serde(flatten)]
    pub issued: Issued,
    /// The day by which it is to be paid, if it was issued unpaid.
    pub due_on: Option<NaiveDate>,
    /// Present if it is only for the lines that this edit added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edit: Option<u32>,
    pub lines: Vec<InvoiceLine>,
    #[serde(skip)]
    pub has_shipping: bool,
}

/// What an invoice and a credit note both have.
#[derive(Serialize, JsonSchema)]
pub(super) struct Issued {
    #[serde(flatten)]
    pub number: Number,
    issued_at: Timestamp,
    /// The date on the document, in the time zone that the shop had then.
    pub issued_on: NaiveDate,
    pub seller: Arc<Seller>,
    pub net: Amount,
    /// The part of the total that is tax.
    pub tax: Amount,
    pub total: Amount,
    pub taxes: Taxes,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct InvoiceLine {
    /// As it was invoiced, which is without any units that had been removed by then.
    #[serde(skip)]
    pub invoiced: Line,
    pub line: u32,
    sku: Option<String>,
    name: Option<String>,
    quantity: i64,
    unit_price: Amount,
    discount: Amount,
    net: Amount,
    tax: Amount,
    tax_rate: Option<Rate>,
    total: Amount,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct CreditNote {
    #[serde(flatten)]
    pub issued: Issued,
    /// Zero if it is for units that were removed.
    refund_id: u32,
    /// The edit that removed them.
    #[serde(skip_serializing_if = "Option::is_none")]
    edit: Option<u32>,
    /// Empty for a refund by amount, and for an instalment.
    pub lines: Vec<RefundedUnits>,
    pub shipping: Option<RefundedShipping>,
    #[serde(skip)]
    pub invoices_before: usize,
}

impl Document {
    /// `None` if the order has no invoice. Release 0.1.0 stored no seller and no taxes, so its
    /// documents take `present_seller`, and the tax that it gave them.
    pub(super) fn of(
        id: &str,
        (order, terms): (&Order, &Terms),
        events: &[Recorded],
        present_seller: &Arc<Seller>,
    ) -> Result<Option<Self>, Unreadable> {
        let (mut bills, mut credit_notes, mut left) = (Vec::new(), Vec::new(), terms.taxes());
        for recorded in events {
            let Some(event) = recorded.read::<Invoice>()? else { continue };
            let issued = |total, seller: Option<_>, taxes: Taxes| Issued {
                number: event.number().clone(),
                issued_at: recorded.recorded_at,
                issued_on: event.date(recorded.recorded_at),
                seller: seller.unwrap_or_else(|| present_seller.clone()),
                net: taxes.net(),
                tax: taxes.tax(),
                total,
                taxes,
            };
            #[deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]
            match event.clone() {
                InvoiceEvent::InvoiceIssued {
                    amount,
                    issued_on,
                    seller,
                    taxes,
                    due_on,
                    edit,
                    with_edits,
                    without,
                    without_shipping,
                    ..
                } => {
                    let taxes = if issued_on.is_none() { terms.taxes() } else { taxes };
                    let lines = match edit.and_then(|edit| order.edit(edit)) {
                        Some(edit) => edit
                            .added_lines()
                            .map(|(n, it)| InvoiceLine::of((n, it.clone())))
                            .collect(),
                        None => {
                            let added = with_edits.iter().filter_map(|&edit| order.edit(edit));
                            let all = terms.lines.iter().chain(added.flat_map(|edit| &edit.add));
                            credit::remaining(all, without).map(InvoiceLine::of).collect()
                        }
                    };
                    let (issued, has_shipping) =
                        (issued(amount, seller, taxes), edit.is_none() && !without_shipping);
                    bills.push(Bill { issued, due_on, edit, lines, has_shipping });
                }
                InvoiceEvent::CreditNoteIssued {
                    amount,
                    refund_id,
                    lines,
                    seller,
                    shipping,
                    mut taxes,
                    edit,
                    ..
                } => {
                    if taxes.is_empty() {
                        taxes = credit::of_first_release(&mut left, amount, &lines);
                    }
                    let issued = issued(amount, seller, taxes);
                    credit_notes.push(CreditNote {
                        issued,
                        refund_id,
                        edit,
                        lines,
                        shipping,
                        invoices_before: bills.len(),
                    });
                }
                _ => {}
            }
        }
        let mut bills = bills.into_iter();
        let Some(first) = bills.next() else { return Ok(None) };
        Ok(Some(Self {
            order_id: id.into(),
            billing: None,
            currency: terms.currency.clone(),
            prices_include_tax: terms.prices_include_tax,
            discount: first.lines.iter().map(|line| line.invoiced.order_discount).sum(),
            shipping_fee: if first.has_shipping { terms.shipping_fee } else { 0 },
            shipping_tax: if first.has_shipping { terms.shipping_tax } else { 0 },
            shipping_tax_rate: terms.shipping_tax_rate,
            invoice_note: terms.invoice_note.clone(),
            first,
            further_invoices: bills.collect(),
            credit_notes,
        }))
    }
}

impl InvoiceLine {
    fn of((line, invoiced): (u32, Line)) -> Self {
        let Line { sku, name, quantity, unit_price, discount, tax, tax_rate, .. } =
            invoiced.clone();
        let (total, net) = (invoiced.total(), invoiced.total() - tax);
        Self {
            invoiced,
            line,
            sku,
            name,
            quantity,
            unit_price,
            discount,
            net,
            tax,
            tax_rate,
            total,
        }
    }
}
