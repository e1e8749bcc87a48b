use std::sync::Arc;

use schemars::{Schema, SchemaGenerator};
use serde_json::Value;
use strum::VariantNames;

use crate::{Aggregate, Data, Event, EventRef, Registry, Service, StreamName, Unreadable};

/// Lifts one type of event from schema version `from` to the next.
///
/// ```
/// # use ciranda_kernel::Upcaster;
/// # use serde_json::json;
/// // `PointsAwarded` gained a `tier`, which was `basic` for all that were stored before.
/// let upcaster = Upcaster {
///     kind: "PointsAwarded",
///     from: 1,
///     lift: |mut data| {
///         data["tier"] = "basic".into();
///         Ok(data)
///     },
/// };
/// assert_eq!((upcaster.lift)(json!({"points": 5})), Ok(json!({"points": 5, "tier": "basic"})));
/// ```
pub struct Upcaster {
    pub kind: &'static str,
    pub from: u32,
    pub lift: fn(Value) -> Result<Value, String>,
}

/// The schema version in which events of this kind are written today.
pub(crate) fn current_version(upcasters: &[Upcaster], kind: &str) -> u32 {
    upcasters.iter().filter(|step| step.kind == kind).map(|step| step.from + 1).max().unwrap_or(1)
}

/// The services and streams that this program knows. The log's reader passes every event through it.
#[derive(Clone, Default)]
pub struct Catalog {
    /// By name, in the order that they were declared.
    pub services: Vec<&'static str>,
    pub streams: Vec<StreamType>,
    /// See [`Declaration::examples`](crate::Declaration::examples).
    pub examples: Vec<&'static str>,
    /// See [`Declaration::companion`](crate::Declaration::companion).
    pub companions: Vec<Companion>,
}

pub(crate) type Companion = fn(&Event) -> Result<Option<EventRef>, Unreadable>;

type SchemaOf = fn(&mut SchemaGenerator) -> Schema;

/// One category of streams.
#[derive(Clone)]
pub struct StreamType {
    pub category: &'static str,
    pub kinds: &'static [&'static str],
    /// Whether a stream's id is an order's, so that it belongs to that order's history.
    pub is_per_order: bool,
    /// The service that declared it, with the schema of its events.
    pub owner: Option<(&'static str, SchemaOf)>,
    upcasters: &'static [Upcaster],
}

impl Registry for Catalog {
    fn add<S: Service>(&mut self, _: Arc<S>) {
        let declared = S::declare().catalog;
        self.services.push(S::NAME);
        // An order's private stream has two writers, and is listed under the first.
        for stream in declared.streams {
            if self.streams.iter().all(|known| known.category != stream.category) {
                self.streams.push(stream);
            }
        }
        self.examples.extend(declared.examples);
        self.companions.extend(declared.companions);
    }
}

impl Catalog {
    /// The streams that make up an order's history, one or more from each service.
    pub fn streams_of_order(&self, id: &str) -> Vec<StreamName> {
        let per_order = self.streams.iter().filter(|stream| stream.is_per_order);
        per_order.map(|stream| StreamName::new(stream.category, id)).collect()
    }

    /// Every type of event, with its category.
    pub fn kinds(&self) -> impl Iterator<Item = (&'static str, &'static str)> + '_ {
        self.streams
            .iter()
            .flat_map(|stream| stream.kinds.iter().map(|kind| (stream.category, *kind)))
    }

    /// Brings an event to today's form, or marks it so that any attempt to read it fails.
    /// Events of a category that another program added pass untouched.
    pub fn upcast(&self, event: &mut Event) {
        let category = event.stream.category();
        if let Some(entry) = self.streams.iter().find(|entry| entry.category == category)
            && let Err(fault) = entry.upcast(event)
        {
            event.data.fault = Some(fault.into());
        }
    }
}

impl StreamType {
    pub fn of<A: Aggregate>(is_per_order: bool) -> Self {
        let (category, kinds, upcasters) = (A::CATEGORY, A::Event::VARIANTS, A::UPCASTERS);
        Self { category, kinds, is_per_order, owner: None, upcasters }
    }

    fn upcast(&self, event: &mut Event) -> Result<(), String> {
        let current = current_version(self.upcasters, &event.kind);
        if event.schema_version > current || !self.kinds.contains(&event.kind.as_str()) {
            return Err(format!(
                "a newer release wrote it (schema version {}); upgrade Ciranda",
                event.schema_version
            ));
        }
        if event.schema_version == current {
            return Ok(());
        }
        let mut data = serde_json::from_str(event.data.as_str()).map_err(|e| e.to_string())?;
        for from in event.schema_version..current {
            let step = self.upcasters.iter().find(|s| s.kind == event.kind && s.from == from);
            let step = step.ok_or_else(|| format!("nothing upcasts schema version {from}"))?;
            data = (step.lift)(data)?;
        }
        event.data = Data::new(data.to_string());
        event.schema_version = current;
        Ok(())
    }
}
