//! What an operator asks: what is parked or being retried, and what is being rebuilt.

use actix_web::HttpResponse;
use ciranda_kernel::{Position, Timestamp};
use ciranda_runtime::dead_letter::{self, Action, LETTERS};
use ciranda_runtime::rebuilds::{self, FROZEN, Frozen, Rebuild};
use ciranda_runtime::retry::RETRIES;
use ciranda_web::{Problem, Reply};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Api;
use crate::paging::{Cursor, Listing, key_of};
use crate::params::{Label, Limit, NoParams, Query};

#[derive(Serialize, JsonSchema)]
pub struct FrozenSet {
    name: String,
    position: Position,
    /// The moment that it shows: its `as_of`, or else when its last event was recorded.
    frozen_at: Option<Timestamp>,
    /// SHA-256 of every public event up to its position, in hexadecimal. Null until it is built.
    digest: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Paging {
    after: Option<Cursor>,
    #[serde(default)]
    limit: Limit,
}

#[derive(Deserialize, JsonSchema)]
pub struct LetterParams {
    /// Only this subscriber's.
    service: Option<Label>,
    after: Option<Cursor>,
    #[serde(default)]
    limit: Limit,
}

pub async fn rebuild(api: Api, Query { id, .. }: Query<NoParams>) -> Reply {
    let absent = || Problem::not_found("rebuild_not_found", "there is no such rebuild");
    let found = rebuilds::find(&api.reader, id.parse().map_err(|_| absent())?).await?;
    Ok(HttpResponse::Ok().json(found.ok_or_else(absent)?))
}

pub async fn rebuilds(api: Api, Query { params, .. }: Query<Paging>) -> Reply {
    let mut all = rebuilds::all(&api.reader).await?;
    all.retain(|rebuild| key_of(&params.after).is_none_or(|after| *rebuild.rank() < *after));
    Ok(HttpResponse::Ok().json(Listing::cut(all, params.limit.0, |last| Cursor(last.rank()))))
}

pub async fn frozen_sets(api: Api, Query { params, .. }: Query<Paging>) -> Reply {
    let after = key_of(&params.after).map(|name| format!("{FROZEN}{name}"));
    let mut sets = Vec::new();
    for record in api.reader.records(FROZEN, after.as_deref(), params.limit.0 + 1).await? {
        let frozen @ Frozen { id, position, .. } = record.parse()?;
        let frozen_at = api.frozen_at(&frozen).await?;
        let digest = api.reader.value(&Rebuild::key(id)).await?.and_then(|r: Rebuild| r.digest);
        sets.push(FrozenSet {
            name: record.key[FROZEN.len()..].into(),
            position,
            frozen_at,
            digest,
        });
    }
    Ok(HttpResponse::Ok().json(Listing::cut(sets, params.limit.0, |set| Cursor(set.name.clone()))))
}

pub async fn dead_letters(api: Api, Query { params, .. }: Query<LetterParams>) -> Reply {
    letters(&api, LETTERS, params).await
}

pub async fn retries(api: Api, Query { params, .. }: Query<LetterParams>) -> Reply {
    letters(&api, RETRIES, params).await
}

async fn letters(api: &Api, key_prefix: &str, params: LetterParams) -> Reply {
    let (service, after) =
        (params.service.as_ref().map(|Label(name)| &**name), key_of(&params.after));
    let mut summaries = Vec::new();
    for letter in
        dead_letter::list(&api.reader, key_prefix, service, after, params.limit.0 + 1).await?
    {
        let mut summary = letter.summary();
        let asked = api.reader.record(&Action::Retry.request_key(&summary.id)).await?;
        summary.retrying |= asked.is_some();
        summaries.push(summary);
    }
    Ok(HttpResponse::Ok()
        .json(Listing::cut(summaries, params.limit.0, |letter| Cursor(letter.id.clone()))))
}
