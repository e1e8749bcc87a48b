use std::error::Error as _;

use tokio_postgres::error::{Severity, SqlState};

use crate::pooler::TRANSACTION_POOLING;

/// Sorted by what the caller does next. No message holds a password or the contents of a row.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Nothing was written. Try again later.
    #[error("{0}")]
    Unavailable(String),
    /// The statement may have taken effect, or may yet.
    #[error("{0}")]
    Unanswered(String),
    /// Trying again will not help.
    #[error("{0}")]
    Unusable(String),
    /// A table does not exist. Trying again will not help either.
    #[error("{0}")]
    NoSuchTable(String),
    /// The server has found a damaged page.
    #[error("{0}")]
    Damaged(String),
}

/// The classes of SQLSTATE that time or an operator can cure: connections, a read-only standby,
/// deadlocks, resources, locks, cancellations and shutdowns, and the disk.
const TRANSIENT_CLASSES: [&str; 7] = ["08", "25", "40", "53", "55", "57", "58"];

/// The errors that a client gets when a pooler shares its backend with other clients.
const SHARED_BACKEND: [SqlState; 2] =
    [SqlState::DUPLICATE_PSTATEMENT, SqlState::INVALID_SQL_STATEMENT_NAME];

const DAMAGE: [SqlState; 2] = [SqlState::DATA_CORRUPTED, SqlState::INDEX_CORRUPTED];

impl Error {
    /// Turns an unknown outcome into `Unavailable`, for a request that writes nothing.
    #[must_use]
    pub fn nothing_written(self) -> Self {
        match self {
            Self::Unanswered(cause) => Self::Unavailable(cause),
            other => other,
        }
    }

    pub(crate) fn connecting(error: &tokio_postgres::Error) -> Self {
        if is_transient(error) {
            Self::Unavailable(describe(error))
        } else if error.code() == Some(&SqlState::UNDEFINED_TABLE) {
            Self::NoSuchTable(describe(error))
        } else if error.code().is_some_and(|code| DAMAGE.contains(code)) {
            Self::Damaged(describe(error))
        } else {
            Self::Unusable(describe(error))
        }
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        // An ERROR means a rollback. A lost connection may have come after the commit.
        let is_lost = match error.as_db_error() {
            Some(refusal) => refusal.parsed_severity() != Some(Severity::Error),
            None => is_cut_off(&error),
        };
        if is_lost { Self::Unanswered(describe(&error)) } else { Self::connecting(&error) }
    }
}

fn is_transient(error: &tokio_postgres::Error) -> bool {
    match error.code() {
        Some(state) => TRANSIENT_CLASSES.iter().any(|class| state.code().starts_with(class)),
        None => is_cut_off(error),
    }
}

fn is_cut_off(error: &tokio_postgres::Error) -> bool {
    error.is_closed() || error.source().is_some_and(|cause| cause.is::<std::io::Error>())
}

/// Leaves out the server's DETAIL, which quotes rows.
fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) if SHARED_BACKEND.contains(refusal.code()) => {
            format!("PostgreSQL: {}; {TRANSACTION_POOLING}", refusal.message())
        }
        (Some(refusal), _) => format!("PostgreSQL: {}", refusal.message()),
        (None, Some(cause)) => format!("PostgreSQL: {error}: {cause}"),
        (None, None) => format!("PostgreSQL: {error}"),
    }
}
