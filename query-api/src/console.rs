//! The console's files. They tell nothing of the shop, and ask the public API for all they show.

use std::sync::LazyLock;

use actix_web::HttpResponse;
use actix_web::http::header;
use actix_web::web::Path;
use ciranda_web::{Problem, Reply};
use include_dir::{Dir, include_dir};

use crate::Api;

/// The console shows an invoice in a frame, from a blob, and such a frame inherits this policy.
static POLICY: LazyLock<String> = LazyLock::new(|| {
    format!(
        "default-src 'none'; script-src 'self'; style-src 'self' {}; img-src 'self'; \
         connect-src 'self'; frame-src blob:; base-uri 'none'; form-action 'none'; \
         frame-ancestors 'none'; require-trusted-types-for 'script'",
        crate::invoice::style_hash()
    )
});

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/console");

pub async fn page() -> Reply {
    answer("index.html")
}

pub async fn file(name: Path<String>) -> Reply {
    answer(&name)
}

/// The category of each stream in an order's history, with the service that has declared it.
pub async fn lanes(api: Api) -> Reply {
    let per_order = api.reader.catalog().streams.iter().filter(|stream| stream.is_per_order);
    let lanes = per_order.map(|stream| (stream.category, stream.owner.map(|(name, _)| name)));
    Ok(HttpResponse::Ok().json(lanes.collect::<Vec<_>>()))
}

fn answer(name: &str) -> Reply {
    let absent = || Problem::not_found("file_not_found", "the console has no such file");
    let file = FILES.get_file(name).ok_or_else(absent)?;
    let media_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Ok(HttpResponse::Ok()
        .content_type(media_type)
        .insert_header((header::CONTENT_SECURITY_POLICY, POLICY.as_str()))
        .insert_header((header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        // So that an upgrade never mixes old files with new.
        .insert_header((header::CACHE_CONTROL, "no-cache"))
        .body(file.contents()))
}
