//! The event log. A [`Store`] keeps it; a [`Reader`] and a [`Writer`] add what every store needs
//! alike: group commit, resolving unknown outcomes, upcasting, a cache of the newest events,
//! wake-ups, and noticing that the store has lost events.

mod batched;
mod checksum;
mod commit;
#[cfg(test)]
mod conformance;
mod digest;
mod folder;
#[cfg(feature = "kurrentdb")]
mod kurrent;
mod loss;
mod memory;
mod monitor;
mod pages;
#[cfg(feature = "postgres")]
mod postgres;
mod reader;
mod search;
mod sqlite;
mod store;
mod tail;
mod writer;

use std::sync::Arc;

use ciranda_kernel::Catalog;

pub use batched::BatchedReader;
pub use commit::{Commit, Fence, Landmark, Put, Rejection};
pub use digest::Digest;
pub use folder::{DataFolder, FolderError};
#[cfg(feature = "kurrentdb")]
pub use kurrent::KurrentStore;
pub use loss::{LOSS, Loss};
pub use memory::MemoryStore;
pub use pages::Pages;
#[cfg(feature = "postgres")]
pub use postgres::PostgresStore;
pub use reader::{Page, Reader};
pub use sqlite::SqliteStore;
pub use store::{
    Appended, CLOCK_SKEW_MAX, ERASED, Record, Stamp, Store, StoreError, StreamRead, TIME_FALLS,
};
pub use writer::{AppendError, Writer};

/// Starts reading and writing a store. Its background tasks end with the last handle.
pub async fn open(store: Arc<dyn Store>, catalog: Catalog) -> Result<(Reader, Writer), StoreError> {
    let reader = Reader::start(store, catalog).await?;
    let writer = Writer::start(reader.clone());
    Ok((reader, writer))
}
