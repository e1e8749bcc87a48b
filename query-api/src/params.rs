//! The values that query strings carry. Each type refuses what is out of its range.

use std::time::Duration;

use actix_web::{FromRequest, HttpRequest, dev};
use chrono::{DateTime, NaiveDate, TimeDelta};
use ciranda_domain::calendar::{DAYS, TimeZone};
use ciranda_kernel::Timestamp;
use ciranda_web::{Describe, Operation, Problem};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// A request's query string, and the parameter in its path.
pub struct Query<P> {
    pub id: String,
    pub params: P,
}

impl<P: DeserializeOwned> FromRequest for Query<P> {
    type Error = Problem;
    type Future = std::future::Ready<Result<Self, Problem>>;

    fn from_request(request: &HttpRequest, _: &mut dev::Payload) -> Self::Future {
        let parse = || {
            Ok(Self {
                id: ciranda_web::path_id(request)?,
                params: ciranda_input::parse_query(request.query_string())?,
            })
        };
        std::future::ready(parse())
    }
}

impl<P: JsonSchema> Describe for Query<P> {
    fn describe(operation: &mut Operation) {
        operation.query = Some(P::json_schema);
        operation.problems.extend([400, 404, 422, 500, 503]);
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct NoParams {}

/// How many items a page may hold: 100 unless said, and 1,000 at most.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "usize")]
#[schemars(extend("minimum" = 1, "maximum" = 1000))]
pub struct Limit(pub usize);

impl Limit {
    pub const MAX: usize = 1_000;
}

impl Default for Limit {
    fn default() -> Self {
        Self(100)
    }
}

impl TryFrom<usize> for Limit {
    type Error = &'static str;

    fn try_from(limit: usize) -> Result<Self, Self::Error> {
        (1..=Self::MAX).contains(&limit).then_some(Self(limit)).ok_or("must be from 1 to 1000")
    }
}

/// How many seconds a wait may last: 5 unless said, and 60 at most.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(extend("minimum" = 0, "maximum" = 60))]
pub struct Timeout(pub Duration);

impl Default for Timeout {
    fn default() -> Self {
        Self(Duration::from_secs(5))
    }
}

impl TryFrom<f64> for Timeout {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        (0.0..=60.0)
            .contains(&seconds)
            .then(|| Self(Duration::from_secs_f64(seconds)))
            .ok_or("must be from 0 to 60")
    }
}

/// An RFC 3339 time with any offset, or a date, which stands for that whole day in the shop's zone.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub enum Moment {
    Time(Timestamp),
    Day(NaiveDate),
}

impl Moment {
    pub fn start(self, zone: &TimeZone) -> Timestamp {
        match self {
            Self::Time(time) => time,
            Self::Day(day) => zone.start_of(day),
        }
    }

    pub fn end(self, zone: &TimeZone) -> Timestamp {
        match self {
            Self::Time(time) => time,
            Self::Day(day) => zone.end_of(day),
        }
    }

    pub fn day(self, zone: &TimeZone) -> NaiveDate {
        match self {
            Self::Time(time) => zone.day_of(time),
            Self::Day(day) => day,
        }
    }
}

impl TryFrom<String> for Moment {
    type Error = &'static str;

    fn try_from(mut text: String) -> Result<Self, Self::Error> {
        // An offset's `+` arrives as a space unless the client encoded it.
        if let Some(sign) =
            text.len().checked_sub("+00:00".len()).filter(|&at| text.as_bytes()[at] == b' ')
        {
            text.replace_range(sign..=sign, "+");
        }
        let (moment, day) = match (DateTime::parse_from_rfc3339(&text), text.parse()) {
            (Ok(time), _) => (Self::Time(time.to_utc()), time.to_utc().date_naive()),
            (_, Ok(day)) => (Self::Day(day), day),
            _ => {
                return Err(
                    "must be a date, or an RFC 3339 time with an offset, such as 2026-01-31T18:00:00Z",
                );
            }
        };
        DAYS.contains(&day).then_some(moment).ok_or("must be in the years 0 to 9999, in UTC")
    }
}

/// A length of time, such as `15m` or `2h`.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Age(pub TimeDelta);

impl TryFrom<String> for Age {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let age =
            humantime::parse_duration(&text).ok().and_then(|age| TimeDelta::from_std(age).ok());
        age.map(Self).ok_or("must be a length of time, such as 15m or 2h")
    }
}

/// Something that can be looked up: a SKU, a customer's id, a tracking number.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Label(pub String);

impl TryFrom<String> for Label {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let holds = ciranda_input::is_label(&text);
        holds.then_some(Self(text)).ok_or("must be 1 to 128 printable characters")
    }
}

/// An e-mail address. It has no `Debug`, because it is personal data.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("minLength" = 1, "maxLength" = 254))]
pub struct Email(pub String);

impl TryFrom<String> for Email {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        (1..=254)
            .contains(&text.chars().count())
            .then_some(Self(text))
            .ok_or("must be 1 to 254 characters")
    }
}
