//! Importing an order with its past. Like a new order it names its own id, and can be turned away.

use ciranda_domain::services::order::{Answer, Command, OrderImport};
use ciranda_kernel::{Accepted, Scope};
use ciranda_web::{Reply, Route};

use crate::Api;
use crate::call::Call;
use crate::place;

pub fn route() -> Route {
    Route::post("/v1/history/orders", import)
        .allow(&[Scope::Storefront])
        .named("importOrder", "Record an order from another system, as far as it had come")
        .answers::<Accepted<Answer>>()
}

async fn import(api: Api, Call { body, to }: Call<OrderImport>) -> Reply {
    let id = body.order.id.clone();
    place::submit(&api, to, id, Command::Import(Box::new(body))).await
}
