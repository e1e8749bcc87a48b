use actix_web::HttpResponse;
use actix_web::http::header::ContentType;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ciranda_web::Problem;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// One page of a list.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}Page")]
pub struct Listing<T, C> {
    pub items: Vec<T>,
    /// Pass it as `after` for the next page. Null on the last.
    pub next: Option<C>,
}

impl<T, C> Listing<T, C> {
    /// `items` holds one more than `limit` if there is another page.
    pub fn cut(mut items: Vec<T>, limit: usize, cursor: impl FnOnce(&T) -> C) -> Self {
        let more = items.len() > limit;
        items.truncate(limit);
        Self { next: items.last().filter(|_| more).map(cursor), items }
    }
}

/// Items that are JSON already.
pub fn raw(items: Vec<String>) -> Result<Vec<Box<RawValue>>, Problem> {
    let items = items.into_iter().map(RawValue::from_string).collect::<Result<_, _>>();
    items.map_err(|error| Problem::broken("views_damaged", error))
}

pub fn verbatim(json: String) -> HttpResponse {
    HttpResponse::Ok().content_type(ContentType::json()).body(json)
}

/// Where a page ended. It can go into a URL as it is.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Cursor(pub String);

impl From<Cursor> for String {
    fn from(cursor: Cursor) -> Self {
        BASE64_URL_SAFE_NO_PAD.encode(cursor.0)
    }
}

impl TryFrom<String> for Cursor {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let key = BASE64_URL_SAFE_NO_PAD
            .decode(text)
            .ok()
            .and_then(|bytes| String::from_utf8(bytes).ok());
        key.filter(|key| !key.contains(char::is_control))
            .map(Self)
            .ok_or("must be the `next` of an earlier page")
    }
}

pub fn key_of(cursor: &Option<Cursor>) -> Option<&str> {
    cursor.as_ref().map(|cursor| cursor.0.as_str())
}
