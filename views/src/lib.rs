//! The read models. A [`Projection`] folds events into documents and index entries, and a
//! [`ViewStore`] keeps named sets of those: the live set, one being rebuilt, and frozen ones.
//! All of it is disposable, and none of it can append to the log.

mod changes;
#[cfg(test)]
mod conformance;
mod daily;
pub mod emails;
mod folded;
mod handle;
pub mod invoices;
mod manifest;
mod memory;
pub mod orders;
pub mod payments;
#[cfg(feature = "postgres")]
mod postgres;
mod projection;
pub mod sales;
mod set;
mod sled;
mod sqlite;
pub mod stock;
mod store;
pub mod summary;

use std::sync::Arc;

pub use self::changes::Changes;
pub use self::daily::Days;
pub use self::folded::{Folded, WriteBatch};
pub use self::handle::{Signal, Views};
pub use self::manifest::{LIVE, Manifest, Needs, SetState, Shape, frozen_set};
pub use self::memory::MemoryViews;
#[cfg(feature = "postgres")]
pub use self::postgres::PostgresViews;
pub use self::projection::{FoldError, Projection, View, projection_of};
pub use self::set::Set;
pub use self::sled::SledViews;
pub use self::sqlite::SqliteViews;
pub use self::store::{Action, Keyspace, Scan, ViewError, ViewStore};

/// The kinds of document that no projection is named after. An added view must not take their keys.
pub const RESERVED: [&str; 1] = [orders::BLOCK];

/// The views that every shop has. The reports and the e-mail index read the orders' pending changes, so they come
/// after the orders.
pub fn projections() -> Vec<Arc<dyn Projection>> {
    vec![
        Arc::new(orders::Orders),
        Arc::new(emails::Emails),
        Arc::new(sales::SalesProjection),
        Arc::new(summary::SummaryProjection),
        Arc::new(invoices::InvoicesProjection),
        Arc::new(payments::PaymentsProjection),
        projection_of::<stock::StockView>(),
        Arc::new(stock::Names),
    ]
}

/// For comparing text whatever its case. It goes through upper case, so that `ß` equals `SS` and a
/// final `ς` equals `Σ`.
fn fold_case(text: &str) -> String {
    text.chars().flat_map(char::to_lowercase).flat_map(char::to_uppercase).collect()
}
