//! Who the caller is, and the little that any client needs to know of the shop.

use actix_web::HttpResponse;
use ciranda_domain::location::Location;
use ciranda_web::{Caller, Reply};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Api;
use crate::params::{NoParams, Query};

#[derive(Serialize, JsonSchema)]
#[schemars(extend("examples" = [{
    "name": "checks", "scopes": ["fraud"], "operations": ["getOrder", "reviewOrder"],
    "locations": ["main"], "time_zone": "UTC"
}]))]
pub struct Me<'a> {
    /// The key's name, which is the `actor` of its events. `api` in a shop without keys.
    name: &'a str,
    scopes: Vec<&'static str>,
    /// The `operationId` of each route that it may call.
    operations: Vec<&'static str>,
    /// The shop's, in order of preference.
    locations: Vec<&'a Location>,
    /// The zone of the shop's days.
    time_zone: String,
}

pub async fn show(api: Api, caller: Caller, _: Query<NoParams>) -> Reply {
    let allowed = api.settings.permissions.iter().filter(|(_, scopes)| caller.holds_any(scopes));
    Ok(HttpResponse::Ok().json(Me {
        name: caller.name(),
        scopes: caller.scopes().map(<&str>::from).collect(),
        operations: allowed.map(|(name, _)| *name).collect(),
        locations: api.settings.locations.iter().collect(),
        time_zone: api.settings.time_zone.to_string(),
    }))
}
