use serde_json::Value;
use strum::VariantNames;

use crate::{Aggregate, Data, Event};

/// Lifts one type of event from schema version `from` to the next.
pub struct Upcaster {
    pub kind: &'static str,
    pub from: u32,
    pub lift: fn(Value) -> Result<Value, String>,
}

/// The schema version in which events of this kind are written today.
pub(crate) fn current_version(upcasters: &[Upcaster], kind: &str) -> u32 {
    upcasters.iter().filter(|step| step.kind == kind).map(|step| step.from + 1).max().unwrap_or(1)
}

/// The events that this release knows. The log's reader passes every event through it.
#[derive(Clone, Default)]
pub struct Catalog {
    entries: Vec<Entry>,
}

#[derive(Clone)]
struct Entry {
    category: &'static str,
    kinds: &'static [&'static str],
    upcasters: &'static [Upcaster],
}

impl Catalog {
    #[must_use]
    pub fn with<A: Aggregate>(mut self) -> Self {
        let kinds = A::Event::VARIANTS;
        self.entries.push(Entry { category: A::CATEGORY, kinds, upcasters: A::UPCASTERS });
        self
    }

    /// Every type of event, with its category.
    pub fn kinds(&self) -> impl Iterator<Item = (&'static str, &'static str)> + '_ {
        self.entries.iter().flat_map(|entry| entry.kinds.iter().map(|kind| (entry.category, *kind)))
    }

    /// Brings an event to today's form, or marks it so that any attempt to read it fails.
    /// Events of a category that another program added pass untouched.
    pub fn upcast(&self, event: &mut Event) {
        let category = event.stream.category();
        if let Some(entry) = self.entries.iter().find(|entry| entry.category == category)
            && let Err(fault) = entry.upcast(event)
        {
            event.data.fault = Some(fault.into());
        }
    }
}

impl Entry {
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
