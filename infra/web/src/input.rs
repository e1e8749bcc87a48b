//! Reading bodies and query strings, so that every fault is named by its field.

use std::fmt::Display;

use actix_web::HttpRequest;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{FieldError, Problem};

/// The path's parameter, decoded, or an empty text if the route has none.
pub fn path_id(request: &HttpRequest) -> Result<String, Problem> {
    if request.match_info().segment_count() == 0 {
        return Ok(String::new());
    }
    let id: String = request.match_info().load().map_err(Problem::unreadable)?;
    if id.contains(char::is_control) {
        return Err(Problem::invalid_field("path", "must hold only printable characters"));
    }
    Ok(id)
}

/// Parses a JSON object, taking no body as an empty one. `check` finds what else is wrong with it.
pub fn parse_json<T: DeserializeOwned + JsonSchema>(
    body: &[u8],
    check: impl FnOnce(&T) -> Vec<FieldError>,
) -> Result<T, Problem> {
    let body = if body.trim_ascii().is_empty() { b"{}" } else { body.trim_ascii() };
    let mut faults = Vec::new();
    let mut json = serde_json::Deserializer::from_slice(body);
    let parsed = serde_ignored::deserialize(&mut json, |path| faults.push(unknown(&path)));
    // serde would also take an array for a struct.
    let Some(value) = parsed.ok().filter(|_| json.end().is_ok() && body.starts_with(b"{")) else {
        return Err(diagnose::<T>(body, faults));
    };
    faults.extend(check(&value));
    if faults.is_empty() { Ok(value) } else { Err(Problem::invalid(faults)) }
}

pub fn parse_query<T: DeserializeOwned>(query: &str) -> Result<T, Problem> {
    let mut faults = Vec::new();
    let mut note = |path: serde_ignored::Path<'_>| faults.push(unknown(&path));
    let form = serde_urlencoded::Deserializer::new(form_urlencoded::parse(query.as_bytes()));
    match serde_path_to_error::deserialize(serde_ignored::Deserializer::new(form, &mut note)) {
        Ok(value) if faults.is_empty() => return Ok(value),
        Ok(_) => {}
        Err(error) => faults.push(fault(error.path(), error.inner())),
    }
    Err(Problem::invalid(faults))
}

/// Parses again, slowly, to say where the body went wrong.
fn diagnose<T: DeserializeOwned + JsonSchema>(body: &[u8], mut faults: Vec<FieldError>) -> Problem {
    let object: Map<String, Value> = match serde_json::from_slice(body) {
        Ok(Value::Object(object)) => object,
        Ok(_) => return Problem::invalid_field("body", "must be a JSON object"),
        Err(error) => return Problem::unreadable(format!("the body is not JSON: {error}")),
    };
    let schema = schemars::schema_for!(T);
    let required = schema.get("required").and_then(Value::as_array).into_iter().flatten();
    let missing = required.filter_map(Value::as_str).filter(|field| !object.contains_key(*field));
    faults.extend(
        missing.map(|field| FieldError { field: field.into(), message: "is required".into() }),
    );
    let parsed =
        serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(body));
    if let Err(error) = parsed {
        let found = fault(error.path(), error.inner());
        if !faults.iter().any(|known| known.field == found.field) {
            faults.push(found);
        }
    }
    Problem::invalid(faults)
}

fn fault(path: &serde_path_to_error::Path, error: &impl Display) -> FieldError {
    let (path, message) = (path.to_string(), error.to_string());
    // serde reports a missing or repeated field at its parent.
    let inner = ["missing field `", "duplicate field `"]
        .iter()
        .find_map(|lead| message.strip_prefix(lead)?.split('`').next());
    let field = inner.map_or_else(|| path.clone(), |inner| format!("{path}.{inner}"));
    FieldError { field: field.trim_start_matches('.').into(), message }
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
    FieldError {
        field: spell(path).trim_start_matches('.').into(),
        message: "is not a known field".into(),
    }
}
