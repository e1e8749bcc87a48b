//! Views that are read one whole document at a time: the summary, and those that a program adds.

use actix_web::HttpResponse;
use ciranda_kernel::Position;
use ciranda_views::{Set, View};
use ciranda_web::{Problem, Reply};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::paging::verbatim;
use crate::params::{Label, Query, Timeout};
use crate::{Api, views_failed};

#[derive(Deserialize, JsonSchema)]
pub struct Freshness {
    /// Reads the frozen set of this name.
    view: Option<Label>,
    /// Waits until the views include this position.
    min_position: Option<Position>,
    #[serde(default)]
    timeout: Timeout,
}

impl Freshness {
    async fn set(&self, api: &Api) -> Result<Set, Problem> {
        api.set(&self.view, self.min_position, self.timeout.deadline()).await
    }
}

pub async fn summary(api: Api, Query { params, .. }: Query<Freshness>) -> Reply {
    Ok(HttpResponse::Ok().json(params.set(&api).await?.summary().await.map_err(views_failed)?))
}

pub async fn added<V: View>(api: Api, Query { id, params }: Query<Freshness>) -> Reply {
    let document = params.set(&api).await?.get::<V>(&id).await.map_err(views_failed)?;
    let absent = || Problem::not_found("document_not_found", "no event has concerned this id");
    document.map(verbatim).ok_or_else(absent)
}
