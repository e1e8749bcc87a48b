//! Everything that is held on one customer.

use actix_web::http::StatusCode;
use ciranda_domain::events::private::{Billing, Contact};
use ciranda_kernel::Published;
use ciranda_views::orders::{Filter, OrderView, Sort};
use ciranda_web::{Problem, Reply};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::invoice::Document;
use crate::params::{Limit, Query, Timeout};
use crate::personal::{Held, Note, uncached};
use crate::{Api, QueryApi, unreadable, views_failed};

/// An export that holds this much ends early, with a cursor.
const BYTES_MAX: usize = 32 << 20;

#[derive(Deserialize, JsonSchema)]
pub struct Params {
    /// The previous part's `next`.
    after: Option<u64>,
    /// 1,000 orders unless said.
    limit: Option<Limit>,
    #[serde(default)]
    timeout: Timeout,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "CustomerExport")]
pub struct Export {
    customer_id: String,
    /// The first placed first. Each is followed by its replacements that name no customer.
    #[schemars(with = "Vec<Exported<'static>>")]
    orders: Vec<Box<RawValue>>,
    /// Pass it as `after` for the rest. Null if there is no more.
    next: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "CustomerOrder")]
struct Exported<'a> {
    order: &'a OrderView,
    erased: bool,
    contact: Option<Contact>,
    /// Those that a change has replaced, the oldest first.
    earlier_contacts: Vec<Contact>,
    /// Whom its documents name. After an erasure, this is what `keep_billing` spared.
    buyer: Option<Billing>,
    notes: Vec<Note>,
    invoice: Option<Document>,
    history: Vec<Published<'a>>,
}

pub async fn export(api: Api, Query { id, params }: Query<Params>) -> Reply {
    // So that no order is missing, however recently it was placed.
    let head = api.reader.head().await?;
    let set = api.set(&None, Some(head), params.timeout.deadline()).await?;
    let filter = Filter { customer_id: Some(id.clone()), sort: Sort::Oldest, ..Filter::default() };
    let (mut orders, mut next, mut bytes) = (Vec::new(), params.after, 0);
    let limit = params.limit.map_or(Limit::MAX, |limit| limit.0);
    loop {
        let found = set.orders(&filter, next, 1).await.map_err(views_failed)?;
        for json in &found.orders {
            let group = set.with_unnamed_replacements(json, Limit::MAX + 1).await;
            let group = group.map_err(views_failed)?;
            if group.len() > Limit::MAX {
                let detail = format!("order {} has too many replacements to export", group[0].id);
                return Err(Problem::new(StatusCode::CONFLICT, "too_many_orders", detail));
            }
            for order in &group {
                bytes += orders.push_mut(api.exported(order).await?).get().len();
            }
        }
        next = found.next;
        if next.is_none() || orders.len() >= limit || bytes > BYTES_MAX {
            return Ok(uncached(Export { customer_id: id, orders, next }));
        }
    }
}

impl QueryApi {
    async fn exported(&self, order: &OrderView) -> Result<Box<RawValue>, Problem> {
        let Held { now, earlier_contacts, notes } = self.held(&order.id).await?;
        let events = self.history(&order.id).await?;
        let own = Vec::from_iter(events.iter().map(|event| (**event).clone()));
        let history = events.iter().map(|event| event.published());
        let exported = Exported {
            order,
            erased: now.erased,
            buyer: now.buyer.as_ref().map(|buyer| buyer.party().clone()),
            contact: now.contact,
            earlier_contacts,
            notes,
            invoice: self.invoice(&order.id, &own)?.map(|(invoice, _)| invoice),
            history: history.collect::<Result<_, _>>().map_err(unreadable)?,
        };
        serde_json::value::to_raw_value(&exported)
            .map_err(|error| Problem::broken("internal", error))
    }
}
