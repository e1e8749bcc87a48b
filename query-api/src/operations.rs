//! What an operator asks: how far each subscriber has come, what is parked, what is being rebuilt.

use actix_web::HttpResponse;
use ciranda_kernel::Position;
use ciranda_runtime::operations::{FROZEN, Frozen, Rebuild};
use ciranda_runtime::{dead_letter, progress};
use ciranda_views::LIVE;
use ciranda_web::{Problem, Reply};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::paging::{Cursor, Listing, key_of};
use crate::params::{Label, Limit, NoParams, Query};
use crate::{Api, QueryApi};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ShopStatus")]
pub struct Status {
    pub head: Position,
    /// Every subscriber has handled or parked all that was acknowledged before this request and
    /// all that followed from it, and no gateway call is open.
    idle: bool,
    pub subscribers: Vec<Subscriber>,
}

#[derive(Serialize, JsonSchema)]
pub struct Subscriber {
    pub name: String,
    /// How many positions it is behind the head.
    pub lag: u64,
    pub dead_letters: usize,
    /// What it is waiting out, or why it has stopped.
    pub trouble: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct FrozenSet {
    name: String,
    position: Position,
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

pub async fn status(api: Api, _: Query<NoParams>) -> Reply {
    Ok(HttpResponse::Ok().json(api.status().await?))
}

impl QueryApi {
    /// Reads requests, then checkpoints, then the head. Whatever one of them caused was committed
    /// before it was marked done, so a later read cannot miss it.
    pub(crate) async fn status(&self) -> Result<Status, Problem> {
        let requested = !self.reader.records(dead_letter::REQUESTS, None, 1).await?.is_empty();
        let mut all = progress::all(&self.reader).await?;
        for name in &self.settings.subscribers {
            all.entry(name.clone()).or_default();
        }
        // The views may have been deleted since the projector last said where it was.
        let projector = all.entry(self.settings.projector.into()).or_default();
        if let Err(error) = self.views.refresh().await {
            projector.trouble = Some(error.to_string());
        }
        projector.position = self.views.position();
        let whole = self.views.includes(LIVE, Position::START);
        let head = self.reader.head().await?;

        let mut subscribers = Vec::new();
        for (name, progress) in all {
            let lag = head.0.saturating_sub(progress.position.0);
            let dead_letters = dead_letter::count(&self.reader, &name).await?;
            subscribers.push(Subscriber { name, lag, dead_letters, trouble: progress.trouble });
        }
        let idle = whole && !requested && subscribers.iter().all(|subscriber| subscriber.lag == 0);
        Ok(Status { head, idle, subscribers })
    }
}

pub async fn rebuild(api: Api, Query { id, .. }: Query<NoParams>) -> Reply {
    let absent = || Problem::not_found("rebuild_not_found", "there is no such rebuild");
    let record = api.reader.record(&Rebuild::key(id.parse().map_err(|_| absent())?)).await?;
    Ok(HttpResponse::Ok().json(record.ok_or_else(absent)?.parse::<Rebuild>()?))
}

pub async fn frozen_sets(api: Api, Query { params, .. }: Query<Paging>) -> Reply {
    let after = key_of(&params.after).map(|name| format!("{FROZEN}{name}"));
    let mut sets = Vec::new();
    for record in api.reader.records(FROZEN, after.as_deref(), params.limit.0 + 1).await? {
        let Frozen { position, .. } = record.parse()?;
        sets.push(FrozenSet { name: record.key[FROZEN.len()..].into(), position });
    }
    Ok(HttpResponse::Ok().json(Listing::cut(sets, params.limit.0, |set| Cursor(set.name.clone()))))
}

pub async fn dead_letters(api: Api, Query { params, .. }: Query<LetterParams>) -> Reply {
    let service = params.service.as_ref().map(|Label(name)| name.as_str());
    let letters =
        dead_letter::list(&api.reader, service, key_of(&params.after), params.limit.0 + 1).await?;
    let letters = letters.iter().map(dead_letter::DeadLetter::summary).collect();
    Ok(HttpResponse::Ok()
        .json(Listing::cut(letters, params.limit.0, |letter| Cursor(letter.id.clone()))))
}
