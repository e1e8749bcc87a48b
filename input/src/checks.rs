//! The limits on what comes in. Each is stated once, in [`Body::check`], which both refuses a
//! request and tells the request's schema.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::mem;
use std::ops::RangeInclusive;

use chrono::{DateTime, Datelike, Utc};
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const ID_CHARS_MAX: usize = 64;
pub const LABEL_CHARS_MAX: usize = 128;
const TEXT_CHARS_MAX: usize = 2_000;

/// The JSON object of a request, or a part of one.
///
/// ```
/// # use ciranda_input::{Body, Checks, limits};
/// #[derive(Default, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
/// #[schemars(transform = limits::<Self>)]
/// struct Spend {
///     points: i64,
/// }
///
/// impl Body for Spend {
///     fn check(&self, checks: &mut Checks) {
///         checks.within("points", self.points, 1..=500);
///     }
/// }
///
/// assert_eq!(Checks::of(&Spend { points: 0 })[0].message, "must be from 1 to 500");
/// assert_eq!(schemars::schema_for!(Spend).as_value()["properties"]["points"]["maximum"], 500);
/// ```
pub trait Body: Serialize + DeserializeOwned + JsonSchema + 'static {
    /// States the limits on each field.
    fn check(&self, _checks: &mut Checks) {}
}

// It has braces so that its JSON is `{}`.
/// A request or an answer with no fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Empty {}

impl Body for Empty {}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct FieldError {
    /// The path in the request, such as `lines[2].quantity`.
    pub field: String,
    pub message: String,
}

/// Collects what is wrong with a request. A field that is absent is within every limit.
#[derive(Debug, Default)]
pub struct Checks {
    faults: Vec<FieldError>,
    /// Present while [`limits`] is collecting them.
    schema: Option<Schema>,
}

/// Copies the limits that [`Body::check`] states for a default value into the type's schema.
pub fn limits<B: Body + Default>(schema: &mut Schema) {
    let mut checks = Checks { faults: Vec::new(), schema: Some(mem::take(schema)) };
    B::default().check(&mut checks);
    *schema = checks.schema.unwrap_or_default();
}

pub fn is_label(label: &str) -> bool {
    (1..=LABEL_CHARS_MAX).contains(&label.chars().count()) && !label.contains(char::is_control)
}

impl Checks {
    /// All that is wrong with a body.
    pub fn of(body: &impl Body) -> Vec<FieldError> {
        Self::run(|checks| body.check(checks))
    }

    /// All that these checks find wrong.
    pub fn run(check: impl FnOnce(&mut Self)) -> Vec<FieldError> {
        let mut checks = Self::default();
        check(&mut checks);
        checks.faults
    }

    /// A rule that no schema can state.
    pub fn require(&mut self, holds: bool, field: &str, message: impl Display) {
        if !holds {
            self.faults.push(FieldError { field: field.into(), message: message.to_string() });
        }
    }

    pub fn within(
        &mut self,
        field: &str,
        value: impl Into<Option<i64>>,
        range: RangeInclusive<i64>,
    ) {
        let (low, high) = (range.start(), range.end());
        let holds = value.into().is_none_or(|value| range.contains(&value));
        self.require(holds, field, format_args!("must be from {low} to {high}"));
        self.describe(field, || json!({"minimum": low, "maximum": high}));
    }

    /// For what becomes part of a URL, such as an order's id.
    pub fn id(&mut self, field: &str, id: Option<&str>) {
        let holds = id.is_none_or(|id| {
            id.len() <= ID_CHARS_MAX
                && id.starts_with(|first: char| first.is_ascii_alphanumeric())
                && id.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-'))
        });
        let rule = "of A-Z a-z 0-9 . _ -, starting with a letter or digit";
        self.require(holds, field, format_args!("must be 1 to {ID_CHARS_MAX} {rule}"));
        let pattern = || format!("^[A-Za-z0-9][A-Za-z0-9._-]{{0,{}}}$", ID_CHARS_MAX - 1);
        self.describe(field, || json!({"pattern": pattern()}));
    }

    /// For what is looked up or used as a key: SKUs, customer ids, references, tracking numbers.
    pub fn label(&mut self, field: &str, label: Option<&str>) {
        let message = format_args!("must be 1 to {LABEL_CHARS_MAX} printable characters");
        self.require(label.is_none_or(is_label), field, message);
        self.describe(field, || json!({"minLength": 1, "maxLength": LABEL_CHARS_MAX}));
    }

    /// For what people only read: names, reasons, notes.
    pub fn text(&mut self, field: &str, text: Option<&str>) {
        let holds = text.is_none_or(|text| text.chars().count() <= TEXT_CHARS_MAX);
        self.require(holds, field, format_args!("must be at most {TEXT_CHARS_MAX} characters"));
        self.describe(field, || json!({"maxLength": TEXT_CHARS_MAX}));
    }

    pub fn time(&mut self, field: &str, time: Option<DateTime<Utc>>) {
        let holds = time.is_none_or(|time| (0..=9999).contains(&time.year()));
        self.require(holds, field, "must be in the years 0 to 9999, in UTC");
    }

    /// A list of 1 to `most` items, each with limits of its own.
    pub fn list(&mut self, field: &str, items: Option<&[impl Body]>, most: usize) {
        let holds = items.is_none_or(|items| (1..=most).contains(&items.len()));
        self.require(holds, field, format_args!("must hold from 1 to {most} {field}"));
        self.describe(field, || json!({"minItems": 1, "maxItems": most}));
        for (index, item) in items.into_iter().flatten().enumerate().take(most) {
            self.part(format_args!("{field}[{index}]"), Some(item));
        }
    }

    /// Up to `most` pairs, each of a [label](Self::label) and a [text](Self::text).
    pub fn pairs(&mut self, field: &str, pairs: &BTreeMap<String, String>, most: usize) {
        self.require(pairs.len() <= most, field, format_args!("must hold at most {most} pairs"));
        let rule = format_args!("each key must be 1 to {LABEL_CHARS_MAX} printable characters");
        self.require(pairs.keys().all(|key| is_label(key)), field, rule);
        for (key, text) in pairs.iter().filter(|(key, _)| is_label(key)).take(most) {
            self.text(&format!("{field}.{key}"), Some(text));
        }
        let text = || json!({"type": "string", "maxLength": TEXT_CHARS_MAX});
        self.describe(field, || json!({"maxProperties": most, "additionalProperties": text()}));
    }

    /// A field that has fields of its own.
    pub fn part(&mut self, path: impl Display, part: Option<&impl Body>) {
        for fault in part.into_iter().flat_map(Self::of) {
            self.faults.push(FieldError { field: format!("{path}.{}", fault.field), ..fault });
        }
    }

    fn describe(&mut self, field: &str, keywords: impl FnOnce() -> Value) {
        if let Some(schema) = &mut self.schema
            && let Some(Value::Object(property)) =
                schema.pointer_mut(&format!("/properties/{field}"))
            && let Value::Object(keywords) = keywords()
        {
            property.extend(keywords);
        }
    }
}
