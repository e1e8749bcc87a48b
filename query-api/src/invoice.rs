//! An order's invoice and credit notes, as JSON or as a page to print.

use actix_web::http::header::{self, CacheControl, CacheDirective, ContentType};
use actix_web::{HttpRequest, HttpResponse};
use ciranda_domain::invoice::{Invoice, InvoiceEvent, Number};
use ciranda_domain::money::{self, Amount};
use ciranda_domain::order::Contact;
use ciranda_domain::payment::RefundedUnits;
use ciranda_kernel::{Position, Recorded, Timestamp};
use ciranda_views::orders::OrderView;
use ciranda_web::{Caller, Problem, Reply, accepts, printable_lines};
use minijinja::value::Serde;
use minijinja::{Environment, context};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::params::{Query, Timeout};
use crate::routes::CONTACTS;
use crate::{Api, no_such_order, unreadable};

/// Who issues the invoices.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Seller {
    pub name: Option<String>,
    pub address: Option<String>,
    pub tax_id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Invoice")]
pub struct Document {
    order_id: String,
    #[serde(flatten)]
    number: Number,
    issued_at: Timestamp,
    seller: Seller,
    currency: String,
    lines: Vec<InvoiceLine>,
    shipping_fee: Amount,
    /// The part of the total that is tax.
    tax: i128,
    total: Amount,
    credit_notes: Vec<CreditNote>,
}

#[derive(Serialize, JsonSchema)]
struct InvoiceLine {
    line: u32,
    sku: Option<String>,
    name: Option<String>,
    quantity: i64,
    unit_price: Amount,
    discount: Amount,
    tax: Amount,
    total: Amount,
}

#[derive(Serialize, JsonSchema)]
struct CreditNote {
    #[serde(flatten)]
    number: Number,
    issued_at: Timestamp,
    refund_id: u32,
    /// Empty for a refund by amount.
    lines: Vec<RefundedUnits>,
    /// The part of the total that is tax.
    tax: i128,
    total: Amount,
}

/// A line gives back its own tax, and any other money its share of the tax that is left. So an
/// invoice that is credited in full has all its tax credited.
fn apportion_tax(notes: &mut [CreditNote], mut tax_left: i128, invoiced: Amount) {
    let mut money_left = i128::from(invoiced);
    for note in notes {
        let sum = |part: fn(&RefundedUnits) -> Amount| {
            note.lines.iter().map(part).map(i128::from).sum::<i128>()
        };
        let (itemised, own_tax, total) =
            (sum(|line| line.amount), sum(|line| line.tax), i128::from(note.total));
        let share = ((tax_left - own_tax) * (total - itemised)).checked_div(money_left - itemised);
        let tax = if total >= money_left { tax_left } else { own_tax + share.unwrap_or(0) };
        note.tax = tax.min(tax_left).max(0);
        (tax_left, money_left) = (tax_left - note.tax, money_left - total);
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Params {
    /// Waits until the log holds this position.
    min_position: Option<Position>,
    #[serde(default)]
    timeout: Timeout,
}

pub async fn show(api: Api, request: HttpRequest, Query { id, params }: Query<Params>) -> Reply {
    api.await_log(params.min_position, params.timeout).await?;
    let document = assemble(&api.own_events(&id).await?, &api.settings.seller)?;
    if !accepts(&request, "text/html") {
        return Ok(HttpResponse::Ok().json(document));
    }
    let mut buyer = None;
    if Caller::of(&request)?.holds_any(CONTACTS) {
        buyer = api.private(&id).await?.contact.clone();
    }
    let page = render(&document, buyer).map_err(|error| Problem::broken("internal", error))?;
    Ok(HttpResponse::Ok()
        .content_type(ContentType::html())
        .insert_header((
            header::CONTENT_SECURITY_POLICY,
            "default-src 'none'; style-src 'unsafe-inline'",
        ))
        .insert_header(CacheControl(vec![CacheDirective::NoStore]))
        .body(printable_lines(&page)))
}

fn assemble(events: &[Recorded], seller: &Seller) -> Result<Document, Problem> {
    let order = OrderView::fold(None, events).map_err(unreadable)?.ok_or_else(no_such_order)?;
    let (mut issued, mut credit_notes) = (None, Vec::new());
    for event in events {
        let issued_at = event.recorded_at;
        let Some(event) = event.read::<Invoice>().map_err(unreadable)?.cloned() else { continue };
        #[deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]
        match event {
            InvoiceEvent::InvoiceIssued { invoice, .. } => issued = Some((invoice, issued_at)),
            InvoiceEvent::CreditNoteIssued { credit_note, amount, refund_id, lines, .. } => {
                credit_notes.push(CreditNote {
                    number: credit_note,
                    issued_at,
                    refund_id,
                    lines,
                    tax: 0,
                    total: amount,
                });
            }
            _ => {}
        }
    }
    let (number, issued_at) = issued
        .ok_or_else(|| Problem::not_found("invoice_not_found", "the order has no invoice yet"))?;
    let tax = order.lines.iter().map(|line| i128::from(line.tax)).sum();
    apportion_tax(&mut credit_notes, tax, order.total);
    let lines = order.lines.into_iter().map(|l| InvoiceLine {
        line: l.line,
        sku: l.sku,
        name: l.name,
        quantity: l.quantity,
        unit_price: l.unit_price,
        discount: l.discount,
        tax: l.tax,
        total: l.total,
    });
    Ok(Document {
        order_id: order.id,
        number,
        issued_at,
        seller: seller.clone(),
        currency: order.currency,
        lines: lines.collect(),
        shipping_fee: order.shipping_fee,
        tax,
        total: order.total,
        credit_notes,
    })
}

fn render(invoice: &Document, buyer: Option<Contact>) -> Result<String, minijinja::Error> {
    let (mut templates, currency) = (Environment::new(), invoice.currency.clone());
    templates.add_filter("money", move |amount: Amount| money::display(amount, &currency));
    // The name's ending is what turns escaping on.
    templates.render_named_str(
        "invoice.html",
        include_str!("invoice.html"),
        context! { invoice => Serde(invoice), buyer => Serde(buyer) },
    )
}
