//! A hash of the log's public events, which proves later that none has changed. Its form is
//! released: `docs/invoices.md` describes it, and auditors work it out from an export.

use std::fmt::{Display, Write};

use chrono::SecondsFormat;
use ciranda_kernel::{Position, Recorded};
use sha2::{Digest as _, Sha256};

use crate::{Reader, StoreError};

const STEP_EVENTS: usize = 4_096;

/// The digest of the log from its start, up to where it has been stepped.
#[derive(Default)]
pub struct Digest {
    through: Position,
    hasher: Sha256,
    /// Reused for each field's text and length.
    buffers: [String; 2],
}

impl Digest {
    /// Takes in some more events, and none past `bound`. Says whether there were any left to take.
    pub async fn step(&mut self, reader: &Reader, bound: Position) -> Result<bool, StoreError> {
        if self.through >= bound {
            return Ok(false);
        }
        // As stored, because a later release may upcast them differently.
        let events = reader.monitor().read_all(self.through, STEP_EVENTS).await?;
        let ends_early = || StoreError::Unusable(format!("it ends before position {bound}"));
        self.through = events.last().ok_or_else(ends_early)?.position.min(bound);
        let within = events.iter().take_while(|event| event.position <= bound);
        within.filter(|event| event.stream.is_public()).for_each(|event| self.add(event));
        Ok(true)
    }

    pub fn hex(&self) -> String {
        self.hasher.clone().finalize().iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// Each field is its length in bytes, a colon, its text and a comma. What is absent is empty.
    fn add(&mut self, event: &Recorded) {
        let origin = &event.origin;
        let fields: [&dyn Display; 10] = [
            &event.id,
            &event.stream,
            &event.version,
            &event.kind,
            &event.schema_version,
            &event.recorded_at.to_rfc3339_opts(SecondsFormat::Micros, true),
            &origin.order_id.as_deref().unwrap_or_default(),
            &origin.caused_by.map(|id| id.to_string()).unwrap_or_default(),
            &origin.actor,
            &event.data.as_str(),
        ];
        let [text, framed] = &mut self.buffers;
        framed.clear();
        for field in fields {
            text.clear();
            // Writing to a string cannot fail.
            let _ = write!(text, "{field}").and_then(|()| write!(framed, "{}:{text},", text.len()));
        }
        self.hasher.update(framed.as_bytes());
    }
}
