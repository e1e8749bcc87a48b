use std::path::Path;

use ciranda_log::{Store, StreamRead};

use crate::BackupError;
use crate::file::{LineReader, last_event};

/// Whether an export of the store has every event of the earlier backup at `path`. If not, the
/// store has lost events or is another shop's, and that backup may be their only copy.
pub async fn is_superseded_by(path: &Path, store: &dyn Store) -> Result<bool, BackupError> {
    if !path.exists() {
        return Ok(true);
    }
    if let Err(BackupError::Newer(_)) = LineReader::open(path) {
        return Ok(false);
    }
    let Some(last) = last_event(path)? else { return Ok(true) };
    let read = StreamRead::one(&last.stream, last.version);
    Ok(store.read_streams(&[read]).await?.iter().flatten().any(|event| event.id == last.id))
}
