//! An order's invoices and credit notes, as JSON or as a page to print.

mod document;
mod page;

use actix_web::http::header::{self, CacheControl, CacheDirective, ContentType};
use actix_web::{HttpRequest, HttpResponse};
use ciranda_domain::events::order::Order;
use ciranda_kernel::{Aggregate, Position, Recorded};
use ciranda_web::{Caller, Problem, Reply, accepts};
use schemars::JsonSchema;
use serde::Deserialize;

pub use self::document::Document;
pub(crate) use self::page::style_hash;
use crate::params::{Query, Timeout};
use crate::routes::CONTACTS;
use crate::{Api, QueryApi, no_such_order, unreadable};

#[derive(Deserialize, JsonSchema)]
pub struct Params {
    /// For the page to print: only the document of this number, such as `CN-3`.
    document: Option<String>,
    /// Waits until the log holds this position.
    min_position: Option<Position>,
    #[serde(default)]
    timeout: Timeout,
}

pub async fn show(api: Api, request: HttpRequest, Query { id, params }: Query<Params>) -> Reply {
    api.await_log(params.min_position, params.timeout).await?;
    let absent = |why: &str| Problem::not_found("invoice_not_found", why);
    let found = api.invoice(&id, &api.own_events(&id).await?)?;
    let (mut invoice, order) = found.ok_or_else(|| absent("the order has no invoice"))?;
    let (terms, lines) =
        order.terms.as_ref().zip(order.with_added_lines()).ok_or_else(no_such_order)?;

    let mut private = Default::default();
    if Caller::of(&request)?.holds_any(CONTACTS) {
        private = api.held(&id).await?.now;
    }
    let mut answer = HttpResponse::Ok();
    answer.insert_header(CacheControl(vec![CacheDirective::NoStore]));
    if !accepts(&request, "text/html") {
        invoice.billing = private.billing().cloned();
        return Ok(answer.json(invoice));
    }
    let mut sheets = page::sheets(&invoice, &lines);
    sheets.retain(|sheet| params.document.as_ref().is_none_or(|wanted| sheet.number == *wanted));
    if sheets.is_empty() {
        return Err(absent("the order has no document of this number"));
    }
    let buyer = private.buyer.as_ref().map(|buyer| buyer.party());
    let page = page::render(&id, terms, &sheets, buyer);
    Ok(answer
        .content_type(ContentType::html())
        .insert_header((
            header::CONTENT_SECURITY_POLICY,
            "default-src 'none'; style-src 'unsafe-inline'",
        ))
        .body(page.map_err(|error| Problem::broken("internal", error))?))
}

impl QueryApi {
    /// An order's documents, if it has any, and what it says that they are for.
    pub(crate) fn invoice(
        &self,
        id: &str,
        events: &[Recorded],
    ) -> Result<Option<(Document, Order)>, Problem> {
        let mut order = Order::default();
        for event in events {
            event.read::<Order>().map_err(unreadable)?.into_iter().for_each(|it| order.evolve(it));
        }
        let terms = order.terms.as_ref().ok_or_else(no_such_order)?;
        let invoice = Document::of(id, (&order, terms), events, &self.settings.seller);
        Ok(invoice.map_err(unreadable)?.map(|invoice| (invoice, order)))
    }
}
