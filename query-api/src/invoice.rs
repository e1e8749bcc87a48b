//! An order's invoice and credit notes, as JSON or as a page to print.

use actix_web::http::header::{self, CacheControl, CacheDirective, ContentType};
use actix_web::{HttpRequest, HttpResponse};
use ciranda_domain::events::invoice::{Invoice, InvoiceEvent, Number};
use ciranda_domain::events::order::{Order, OrderEvent};
use ciranda_domain::events::payment::RefundedUnits;
use ciranda_domain::events::private::Contact;
use ciranda_domain::money::{self, Amount};
use ciranda_domain::tax::{self, Uncredited};
use ciranda_domain::terms::Line;
use ciranda_kernel::{Aggregate, Position, Recorded, Timestamp};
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
    tax: Amount,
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
    tax: Amount,
    total: Amount,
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
    // An added service may have recorded something about the id before the order was placed.
    let created = events.iter().find(|event| event.stream.is_in(Order::CATEGORY));
    let created = created.ok_or_else(no_such_order)?;
    let Some(OrderEvent::OrderCreated(terms)) = created.read::<Order>().map_err(unreadable)? else {
        return Err(no_such_order());
    };
    let (mut issued, mut credit_notes, mut uncredited) = (None, Vec::new(), Uncredited::of(terms));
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
                    tax: uncredited.credit(amount, &lines),
                    lines,
                    total: amount,
                });
            }
            _ => {}
        }
    }
    let (number, issued_at) = issued
        .ok_or_else(|| Problem::not_found("invoice_not_found", "the order has no invoice yet"))?;
    let lines = terms.numbered_lines().map(|(line, ordered)| {
        let Line { sku, name, quantity, unit_price, discount, tax, .. } = ordered.clone();
        InvoiceLine { line, sku, name, quantity, unit_price, discount, tax, total: ordered.total() }
    });
    Ok(Document {
        order_id: created.stream.id().into(),
        number,
        issued_at,
        seller: seller.clone(),
        currency: terms.currency.clone(),
        lines: lines.collect(),
        shipping_fee: terms.shipping_fee,
        tax: tax::on_order(terms),
        total: terms.total,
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
