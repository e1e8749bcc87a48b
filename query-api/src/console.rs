//! The console's files. They tell nothing of the shop, and ask the public API for all they show.

use actix_web::HttpResponse;
use actix_web::http::header;
use actix_web::web::Path;
use ciranda_web::{Problem, Reply};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../console/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = embed![
    "actions.js",
    "api.js",
    "arrows.js",
    "chart.js",
    "console.css",
    "details.js",
    "dialog.js",
    "dom.js",
    "health.js",
    "icon.svg",
    "index.html",
    "key.js",
    "lanes.js",
    "links.js",
    "live.js",
    "main.js",
    "money.js",
    "operations.js",
    "order.js",
    "orders.js",
    "overview.js",
    "parts.js",
    "problems.js",
    "saga.js",
    "slider.js",
    "stock.js",
    "types.js",
    "words.js",
];

pub async fn page() -> Reply {
    answer("index.html")
}

pub async fn file(name: Path<String>) -> Reply {
    answer(&name)
}

fn answer(wanted: &str) -> Reply {
    let found = FILES.iter().find(|(name, _)| *name == wanted);
    let (name, text) = found
        .ok_or_else(|| Problem::not_found("file_not_found", "the console has no such file"))?;
    let media_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Ok(HttpResponse::Ok()
        .content_type(media_type)
        .insert_header((header::CONTENT_SECURITY_POLICY, POLICY))
        .insert_header((header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        // So that an upgrade never mixes old files with new.
        .insert_header((header::CACHE_CONTROL, "no-cache"))
        .body(*text))
}
