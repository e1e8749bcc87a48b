//! The shop's events for a test to give, since no other crate can build them directly.

use ciranda_kernel::Aggregate;
use ciranda_kernel::testing::{TestEvent, event};
use serde_json::{Value, json};

/// One event of each type of the first release, as it is stored. A test holds the types to it.
pub const EXAMPLES: &str = include_str!("golden.json");
/// Likewise, of each type that has come since.
pub const LATER_EXAMPLES: &str = include_str!("golden-later.json");

/// The event of this type as `/asyncapi.json` shows it, with the fields in the JSON object `changes`
/// in place of the example's.
///
/// # Panics
/// If the stream has no such type of event, or the changes do not fit it.
#[track_caller]
pub fn example<A: Aggregate>(id: &str, kind: &str, changes: &str) -> TestEvent {
    let files = [EXAMPLES, LATER_EXAMPLES].into_iter();
    let mut files = files.map(|json| serde_json::from_str(json).expect("the examples are JSON"));
    let mut examples = files.find(|all: &Value| all.get(kind).is_some()).unwrap_or_default();
    let data = examples[kind]["data"].as_object_mut().expect("the shop has this type of event");
    data.append(&mut serde_json::from_str(changes).expect("the changes are a JSON object"));
    event::<A>(id, serde_json::from_value(json!({kind: data})).expect("the event fits its stream"))
}
