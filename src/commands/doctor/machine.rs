//! What this machine allows the shop.

use std::path::Path;

use ciranda_runtime::health::Finding;

use crate::http::open_files;

const MIB: u64 = 1 << 20;
/// SQLite's write-ahead log alone can grow to about this.
const FREE_BYTES_MIN: u64 = 100 * MIB;
/// Room for about a quarter of a million orders.
const FREE_BYTES_AMPLE: u64 = 1_024 * MIB;
/// With less, the stores and the calls to the outside may run out of files too.
const OPEN_FILES_MIN: u64 = 512;
const OPEN_FILES_AMPLE: u64 = 4_096;

pub fn disk(folder: &Path) -> Option<Finding> {
    let cure = "Free some space. On a full disk commands get 503.";
    let cause = |free| format!("only {} MiB are free for {}", free / MIB, folder.display());
    match fs4::available_space(folder) {
        Ok(FREE_BYTES_AMPLE..) => None,
        Ok(free @ FREE_BYTES_MIN..) => Some(Finding::warning("disk_low", cause(free), cure)),
        Ok(free) => Some(Finding::fault("disk_low", cause(free), cure)),
        Err(error) => Some(Finding::warning("disk_unchecked", error, "Look with `df`.")),
    }
}

/// `serve` raises the soft limit by itself, so only the hard one matters.
pub fn open_files() -> Option<Finding> {
    let cure = "Raise the hard limit: LimitNOFILE in systemd, --ulimit in Docker, or `ulimit -Hn`.";
    let cause = |hard| {
        let connections = open_files::for_connections(hard);
        format!("the hard limit of {hard} open files leaves {connections} for clients")
    };
    match open_files::limits().map(|limits| limits.hard) {
        Ok(OPEN_FILES_AMPLE..) => None,
        Ok(hard @ OPEN_FILES_MIN..) => Some(Finding::warning("open_files_low", cause(hard), cure)),
        Ok(hard) => Some(Finding::fault("open_files_low", cause(hard), cure)),
        Err(error) => {
            Some(Finding::warning("open_files_unchecked", error, "Look with `ulimit -Hn`."))
        }
    }
}
