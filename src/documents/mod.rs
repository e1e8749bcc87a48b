//! The documents that describe the API to other programs.

mod asyncapi;

use ciranda_web::{Keys, Route};
use serde_json::{Value, json};

pub use self::asyncapi::asyncapi;

pub fn openapi<'a>(
    keys: &Keys,
    routes: impl IntoIterator<Item = &'a Route>,
) -> serde_json::Result<Vec<u8>> {
    let info = info(
        "Takes priced orders through stock, fraud screening, payment and shipping. \
         Every command is a POST, answered once it is durable, and every query is a GET.",
    );
    serde_json::to_vec(&ciranda_web::openapi(info, keys, routes))
}

fn info(description: &str) -> Value {
    json!({
        "title": "Ciranda",
        "version": env!("CARGO_PKG_VERSION"),
        "description": format!("{description} Money is an integer in the currency's minor unit."),
        "license": {"name": env!("CARGO_PKG_LICENSE")},
    })
}
