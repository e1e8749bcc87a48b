//! The system's limit on open files, and how much of it clients may use. Each connection is a file.

use std::io;

/// For the stores, Kafka and calls to the outside. Under a low limit they get half of it instead.
const RESERVED_MAX: u64 = 1_024;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The limit in force.
    pub soft: u64,
    /// What a process may raise it to.
    pub hard: u64,
}

/// This process's limits. It changes nothing.
#[cfg(unix)]
pub fn limits() -> io::Result<Limits> {
    let (soft, hard) = rlimit::Resource::NOFILE.get()?;
    Ok(Limits { soft, hard })
}

/// Only Unix has such a limit.
#[cfg(not(unix))]
pub fn limits() -> io::Result<Limits> {
    Ok(Limits { soft: u64::MAX, hard: u64::MAX })
}

/// Raises the soft limit as far as the system allows, and returns it.
pub fn raise() -> io::Result<u64> {
    let Limits { soft, hard } = limits()?;
    Ok(rlimit::increase_nofile_limit(hard).unwrap_or_else(|error| {
        tracing::warn!(%error, soft, hard, "cannot raise the limit of open files");
        soft
    }))
}

/// How many connections fit under a limit of open files, beside the reserve.
pub fn for_connections(limit: u64) -> usize {
    usize::try_from(limit - RESERVED_MAX.min(limit / 2)).unwrap_or(usize::MAX)
}
