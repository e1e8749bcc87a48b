//! The documents that describe the API to other programs.

use ciranda_web::Route;
use serde_json::json;

pub fn openapi<'a>(routes: impl IntoIterator<Item = &'a Route>) -> serde_json::Result<Vec<u8>> {
    let info = json!({
        "title": "Ciranda",
        "version": env!("CARGO_PKG_VERSION"),
        "description": "Takes priced orders through stock, fraud screening, payment and shipping. \
            Every command is a POST, answered once it is durable, and every query is a GET. \
            Money is an integer in the currency's minor unit.",
        "license": {"name": "MIT", "identifier": "MIT"},
    });
    serde_json::to_vec(&ciranda_web::openapi(info, routes))
}
