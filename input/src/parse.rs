//! Reading bodies and query strings, so that every fault is named by its field.

use std::fmt::Display;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::checks::{Body, Checks, FieldError};

#[derive(Debug)]
pub enum BadInput {
    NotJson(serde_json::Error),
    Invalid(Vec<FieldError>),
}

/// Parses a JSON object, taking no body as an empty one, and holds it to its limits.
///
/// `copy` is given the object as it was understood, whatever its spacing and its order of fields.
pub fn parse_json<T: Body>(body: &[u8], copy: Option<&mut Vec<u8>>) -> Result<T, BadInput> {
    let body = if body.trim_ascii().is_empty() { b"{}" } else { body.trim_ascii() };
    let mut faults = Vec::new();
    let mut json = serde_json::Deserializer::from_slice(body);
    let parsed = serde_ignored::deserialize(&mut json, |path| faults.push(unknown(&path)));
    // serde would also take an array for a struct.
    let Some(value) = parsed.ok().filter(|_| json.end().is_ok() && body.starts_with(b"{")) else {
        return Err(diagnose::<T>(body, faults));
    };
    faults.extend(Checks::of(&value));
    copy.map(|copy| serde_json::to_writer(copy, &value)).transpose().map_err(BadInput::NotJson)?;
    if faults.is_empty() { Ok(value) } else { Err(BadInput::Invalid(faults)) }
}

pub fn parse_query<T: DeserializeOwned>(query: &str) -> Result<T, BadInput> {
    let mut faults = Vec::new();
    let mut note = |path: serde_ignored::Path<'_>| faults.push(unknown(&path));
    let form = serde_urlencoded::Deserializer::new(form_urlencoded::parse(query.as_bytes()));
    match serde_path_to_error::deserialize(serde_ignored::Deserializer::new(form, &mut note)) {
        Ok(value) if faults.is_empty() => return Ok(value),
        Ok(_) => {}
        Err(error) => faults.push(fault(error.path(), error.inner())),
    }
    Err(BadInput::Invalid(faults))
}

/// Parses again, slowly, to say where the body went wrong.
fn diagnose<T: Body>(body: &[u8], mut faults: Vec<FieldError>) -> BadInput {
    let object: Map<String, Value> = match serde_json::from_slice(body) {
        Ok(Value::Object(object)) => object,
        Ok(_) => return BadInput::Invalid(vec![field_error("body", "must be a JSON object")]),
        Err(error) => return BadInput::NotJson(error),
    };
    let schema = schemars::schema_for!(T);
    let required = schema.get("required").and_then(Value::as_array).into_iter().flatten();
    let missing = required.filter_map(Value::as_str).filter(|field| !object.contains_key(*field));
    faults.extend(missing.map(|field| field_error(field, "is required")));
    let parsed =
        serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(body));
    if let Err(error) = parsed {
        let found = fault(error.path(), error.inner());
        if !faults.iter().any(|known| known.field == found.field) {
            faults.push(found);
        }
    }
    BadInput::Invalid(faults)
}

fn fault(path: &serde_path_to_error::Path, error: &impl Display) -> FieldError {
    let (path, message) = (path.to_string(), error.to_string());
    // serde reports a missing or repeated field at its parent.
    let inner = ["missing field `", "duplicate field `"]
        .iter()
        .find_map(|lead| message.strip_prefix(lead)?.split('`').next());
    let field = inner.map_or_else(|| path.clone(), |inner| format!("{path}.{inner}"));
    field_error(&field, &message)
}

fn unknown(path: &serde_ignored::Path<'_>) -> FieldError {
    fn spell(path: &serde_ignored::Path<'_>) -> String {
        use serde_ignored::Path::*;
        match path {
            Root => String::new(),
            Seq { parent, index } => format!("{}[{index}]", spell(parent)),
            Map { parent, key } => format!("{}.{key}", spell(parent)),
            Some { parent } | NewtypeStruct { parent } | NewtypeVariant { parent } => spell(parent),
        }
    }
    field_error(&spell(path), "is not a known field")
}

fn field_error(path: &str, message: &str) -> FieldError {
    FieldError { field: path.trim_start_matches('.').into(), message: message.into() }
}
