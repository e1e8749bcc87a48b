//! An order's personal data: its contact and its notes. Both are read from the log, never from a view.

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::http::header::{CacheControl, CacheDirective};
use ciranda_domain::events::private::{Billing, Contact, Private, PrivateEvent};
use ciranda_domain::services::order::Refusal;
use ciranda_kernel::{Aggregate, SmolStr, StreamName, Timestamp};
use ciranda_web::{Problem, Reply};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::paging::Listing;
use crate::params::{Limit, NoParams, Query};
use crate::{Api, QueryApi, unreadable};

/// An order's personal data.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Contact")]
pub struct Personal {
    #[serde(flatten)]
    contact: Contact,
    #[serde(skip_serializing_if = "Option::is_none")]
    billing: Option<Billing>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "OrderNote", extend("examples" = [{"note": 1, "text": "Rang to ask for delivery after five", "actor": "desk", "recorded_at": "2010-12-01T09:14:02Z"}]))]
pub struct Note {
    /// Counts the order's notes from 1.
    note: u64,
    text: String,
    /// The name of the key that added it.
    actor: SmolStr,
    recorded_at: Timestamp,
}

#[derive(Deserialize, JsonSchema)]
pub struct NoteParams {
    /// The previous page's `next`.
    #[serde(default)]
    after: u64,
    #[serde(default)]
    limit: Limit,
}

/// All that an order's private stream says, its cards aside.
#[derive(Default)]
pub(crate) struct Held {
    pub now: Private,
    /// Those that a change has replaced, the oldest first.
    pub earlier_contacts: Vec<Contact>,
    pub notes: Vec<Note>,
}

pub async fn contact(api: Api, Query { id, .. }: Query<NoParams>) -> Reply {
    api.require_order(&id).await?;
    let private = api.held(&id).await?.now;
    if private.erased {
        let refusal = Refusal::ContactErased;
        return Err(Problem::new(StatusCode::GONE, (&refusal).into(), refusal));
    }
    let (contact, billing) = (private.contact.clone(), private.billing().cloned());
    if contact.is_none() && billing.is_none() {
        return Err(Problem::not_found("contact_not_found", "the order has no contact"));
    }
    Ok(uncached(Personal { contact: contact.unwrap_or_default(), billing }))
}

/// An erased order has none.
pub async fn notes(api: Api, Query { id, params }: Query<NoteParams>) -> Reply {
    api.require_order(&id).await?;
    let mut notes = api.held(&id).await?.notes;
    notes.retain(|note| note.note > params.after);
    Ok(uncached(Listing::cut(notes, params.limit.0, |note| note.note)))
}

pub(crate) fn uncached(answer: impl Serialize) -> HttpResponse {
    HttpResponse::Ok().insert_header(CacheControl(vec![CacheDirective::NoStore])).json(answer)
}

impl QueryApi {
    pub(crate) async fn held(&self, id: &str) -> Result<Held, Problem> {
        let mut held = Held::default();
        for recorded in self.reader.read_merged(&[StreamName::new(Private::CATEGORY, id)]).await? {
            let Some(event) = recorded.read::<Private>().map_err(unreadable)? else { continue };
            match event {
                PrivateEvent::NoteAdded { text: Some(text) } => held.notes.push(Note {
                    note: held.notes.len() as u64 + 1,
                    text: text.clone(),
                    actor: recorded.origin.actor.clone(),
                    recorded_at: recorded.recorded_at,
                }),
                PrivateEvent::ContactChanged { .. } => {
                    held.earlier_contacts.extend(held.now.contact.clone())
                }
                _ => {}
            }
            held.now.evolve(event);
        }
        Ok(held)
    }
}
