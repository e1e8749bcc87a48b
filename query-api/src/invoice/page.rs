//! The documents as they are printed. Every row is net, tax and total at one rate, so a document's
//! rows add up to its table of rates.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::NaiveDate;
use ciranda_domain::events::invoice::Number;
use ciranda_domain::events::private::Billing;
use ciranda_domain::money::{self, Amount};
use ciranda_domain::pricing::net_discount;
use ciranda_domain::tax::{RateTotal, Taxed};
use ciranda_domain::terms::{Line, Terms};
use ciranda_web::printable_lines;
use minijinja::value::Serde;
use minijinja::{Environment, context};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::document::{Bill, CreditNote, Document, InvoiceLine, Issued};

/// One document, which starts on a page of its own.
#[derive(Serialize)]
pub struct Sheet<'a> {
    /// With its series: `INV-1`.
    pub number: String,
    issued: &'a Issued,
    /// For a credit note, the number and the date of each invoice that it credits.
    credits: Vec<(String, NaiveDate)>,
    due_on: Option<NaiveDate>,
    rows: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    /// For a row that has no SKU and no name.
    label: String,
    sku: Option<&'a str>,
    name: Option<&'a str>,
    quantity: Option<i64>,
    /// Net, as is the discount.
    unit_price: Option<String>,
    discount: Amount,
    sum: RateTotal,
    /// Whether earlier refunds kept it from being credited as it was invoiced.
    is_adjusted: bool,
}

/// `terms` has every line that a credit note may name.
pub fn sheets<'a>(document: &'a Document, terms: &'a Terms) -> Vec<Sheet<'a>> {
    let bills = Vec::from_iter([&document.first].into_iter().chain(&document.further_invoices));
    let invoices = bills.iter().map(|bill| Sheet {
        number: in_full(&bill.issued.number),
        issued: &bill.issued,
        credits: Vec::new(),
        due_on: bill.due_on,
        rows: invoiced_rows(bill, terms),
    });
    let notes = document.credit_notes.iter().map(|note| Sheet {
        number: in_full(&note.issued.number),
        issued: &note.issued,
        credits: credited_invoices(note, &bills),
        due_on: None,
        rows: credited_rows(note, terms),
    });
    invoices.chain(notes).collect()
}

fn invoiced_rows<'a>(bill: &'a Bill, terms: &Terms) -> Vec<Row<'a>> {
    let lines = bill.lines.iter().map(|InvoiceLine { line, invoiced, .. }| {
        Row::of(*line, invoiced, invoiced.quantity, invoiced.taxed(), &terms.currency)
    });
    let shipping = Some(terms.shipping()).filter(|fee| fee.amount > 0 && bill.has_shipping);
    let shipping = shipping.map(|fee| Row::labelled("Shipping", fee.at(terms.shipping_tax_rate)));
    lines.chain(shipping).collect()
}

/// The invoices that have what it names. If it names nothing, it credits all that came before it.
fn credited_invoices(note: &CreditNote, bills: &[&Bill]) -> Vec<(String, NaiveDate)> {
    let has_line = |bill: &Bill, line| bill.lines.binary_search_by_key(&line, |it| it.line).is_ok();
    let is_credited = |bill: &&&Bill| {
        (note.lines.is_empty() && note.shipping.is_none())
            || (note.shipping.is_some() && bill.has_shipping)
            || note.lines.iter().any(|units| has_line(bill, units.line))
    };
    let mut credited = Vec::from_iter(bills.iter().take(note.invoices_before).filter(is_credited));
    // A line that was added for nothing is on no invoice.
    credited.extend(bills.first().filter(|_| credited.is_empty()));
    credited.iter().map(|bill| (in_full(&bill.issued.number), bill.issued.issued_on)).collect()
}

fn credited_rows<'a>(note: &CreditNote, terms: &'a Terms) -> Vec<Row<'a>> {
    let at_own_rate = |amount: Amount, tax: Amount, elsewhere: Option<Taxed>| {
        let elsewhere = elsewhere.unwrap_or_default();
        Taxed::new(amount - elsewhere.amount, tax - elsewhere.tax)
    };
    let lines = note.lines.iter().filter_map(|units| {
        let line = terms.line(units.line).ok()?;
        let sum = at_own_rate(units.amount, units.tax, units.at_other_rates).at(line.tax_rate);
        // The units' own tax is this share, or one more if earlier units' was rounded down.
        let own_tax = money::share(line.tax, units.quantity, line.quantity);
        let is_adjusted = units.at_other_rates.is_some() || !matches!(units.tax - own_tax, 0 | 1);
        Some(Row { is_adjusted, ..Row::of(units.line, line, units.quantity, sum, &terms.currency) })
    });
    let shipping = note.shipping.map(|fee| {
        let sum = at_own_rate(fee.amount, fee.tax, fee.at_other_rates).at(terms.shipping_tax_rate);
        Row::labelled("Shipping", sum)
    });
    let mut rows: Vec<_> = lines.chain(shipping).collect();
    let mut rest = note.issued.taxes.clone();
    rows.iter().for_each(|row| rest -= row.sum);
    let itemised: Amount = note.lines.iter().map(|units| units.amount).sum();
    let label = match note.shipping {
        None if rows.is_empty() => "Refund",
        // Release 0.1.0 did not name the shipping, which is whatever its lines leave over.
        None if itemised < note.issued.total => "Shipping",
        _ => "Balance, after earlier refunds",
    };
    rows.extend(rest.iter().map(|&sum| Row::labelled(label, sum)));
    rows
}

impl<'a> Row<'a> {
    fn labelled(label: impl Into<String>, sum: RateTotal) -> Self {
        let (sku, name, quantity, unit_price, discount, is_adjusted) = Default::default();
        Self { label: label.into(), sku, name, quantity, unit_price, discount, sum, is_adjusted }
    }

    /// Some of a line's units, at the price that was invoiced and with their share of its discount.
    fn of(number: u32, line: &'a Line, quantity: i64, sum: RateTotal, currency: &str) -> Self {
        let discount = net_discount(line);
        let undiscounted = line.total() - line.tax + discount;
        Self {
            sku: line.sku.as_deref(),
            name: line.name.as_deref(),
            quantity: Some(quantity),
            unit_price: Some(money::unit_figure(undiscounted, line.quantity, currency)),
            discount: money::share(discount, quantity, line.quantity),
            ..Self::labelled(format!("Line {number}"), sum)
        }
    }
}

fn in_full(Number { series, number }: &Number) -> String {
    format!("{series}-{number}")
}

pub fn render(
    order_id: &str,
    terms: &Terms,
    sheets: &[Sheet],
    buyer: Option<&Billing>,
) -> Result<String, minijinja::Error> {
    let (mut templates, currency) = (Environment::new(), terms.currency.as_str());
    let decimals = money::decimals(currency).unwrap_or(0);
    templates.add_filter("figure", move |amount: Amount| money::figure(amount.into(), decimals));
    let note = terms.invoice_note.as_deref();
    // The name's ending is what turns escaping on.
    let page = templates.render_named_str(
        "page.html",
        include_str!("page.html"),
        context! { order_id, currency, note, sheets => Serde(sheets), buyer => Serde(buyer) },
    );
    Ok(printable_lines(&page?))
}

/// The source by which a content security policy allows the page's one style sheet.
pub fn style_hash() -> String {
    let from_start = include_str!("page.html").split_once("<style>").unwrap_or_default().1;
    let style = from_start.split_once("</style>").unwrap_or_default().0;
    format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(style)))
}
