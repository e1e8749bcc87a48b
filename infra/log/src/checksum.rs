//! Telling that a stored event is no longer what was written.

use ciranda_kernel::{Position, StreamName};

/// What a store says of an event that fails its checksum.
pub fn mismatch(position: Position, kind: &str, stream: &StreamName, version: u64) -> String {
    format!(
        "the event at {position} ({kind}, version {version} of {stream}) does not match its checksum"
    )
}

/// The checksums of a store that keeps each event apart. They are stored, so they must never change.
#[cfg(any(feature = "postgres", feature = "kurrentdb"))]
pub mod of_event {
    use ciranda_kernel::{Event, Recorded};
    use uuid::Uuid;

    use crate::StoreError;

    pub fn data(json: &str) -> u32 {
        crc32fast::hash(json.as_bytes())
    }

    /// Of all that is known of an event before it is stored, except its data.
    pub fn unplaced(event: &Event, commit: Uuid, ends_commit: bool) -> u32 {
        let Event { id, stream, version, kind, schema_version, origin, data: _ } = event;
        let origin = (&origin.order_id, origin.caused_by, &origin.actor, &origin.traceparent);
        let fields = (id, stream, version, kind, schema_version, origin, commit, ends_commit);
        let bytes = postcard::to_extend(&fields, Vec::with_capacity(256));
        crc32fast::hash(&bytes.expect("text and numbers can be encoded"))
    }

    /// The same, with the position and the time mixed in by a sum that a server can work out.
    pub fn envelope(event: &Recorded) -> i64 {
        let unplaced = i64::from(unplaced(event, event.commit, event.ends_commit));
        unplaced ^ event.position.0.cast_signed() ^ event.recorded_at.timestamp_micros()
    }

    /// An event from release 0.1.0 has no checksums, unless an erasure has given its data one.
    pub fn verify(
        event: Recorded,
        stored: (Option<i64>, Option<u32>),
    ) -> Result<Recorded, StoreError> {
        let of_data = || Some(data(event.data.as_str()));
        let is_sound = match stored {
            (None, None) => true,
            (None, stored) => stored == of_data(),
            _ => stored == (Some(envelope(&event)), of_data()),
        };
        if is_sound {
            return Ok(event);
        }
        Err(StoreError::Damaged(super::mismatch(
            event.position,
            &event.kind,
            &event.stream,
            event.version,
        )))
    }
}
