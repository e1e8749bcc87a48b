//! Gives the e-mail index what it cannot get from public events.

use ciranda_domain::events::private::Private;
use ciranda_kernel::{Position, Recorded};
use ciranda_log::{Reader, StoreError};
use ciranda_runtime::load_each;
use ciranda_views::emails::{self, DigestKey};
use ciranda_views::{FoldError, Folded};

use crate::Halt;

/// `None` while the log is empty.
pub(crate) async fn digest_key(reader: &Reader) -> Result<Option<DigestKey>, StoreError> {
    Ok(reader.event_after(Position::START).await?.map(|first| DigestKey::new(first.id)))
}

/// Reads the present contact of each order whose address these events may have changed.
pub(crate) async fn index(
    reader: &Reader,
    key: &DigestKey,
    events: &[&Recorded],
    out: &mut Folded,
) -> Result<(), Halt> {
    let mut ids = Vec::new();
    for event in events {
        if emails::is_changed_by(event).map_err(FoldError::from)? {
            ids.push(event.stream.id());
        }
    }
    for (id, private) in ids.iter().zip(load_each::<Private>(reader, &ids).await?) {
        // No other view needs the contact, so one that is unreadable must not stop them all.
        let private =
            private.inspect_err(|error| tracing::warn!(%error, "a contact is not indexed"));
        emails::note(id, private.ok().and_then(|it| Some(key.digest(it.email()?))), out);
    }
    Ok(())
}
