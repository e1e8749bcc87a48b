//! Counts a process's `fsync` and `fdatasync` calls at the price of one atomic addition each.
//!
//! Load it with `LD_PRELOAD`, and let `FLUSH_COUNT_FILE` name a file of eight zero bytes. The file
//! then holds the count as a native-endian integer, which anyone may read at any time.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, ptr};

use libc::{c_int, c_long};

static COUNT: LazyLock<Option<&AtomicU64>> = LazyLock::new(|| {
    let file =
        File::options().read(true).write(true).open(env::var_os("FLUSH_COUNT_FILE")?).ok()?;
    let (size, access) = (size_of::<AtomicU64>(), libc::PROT_READ | libc::PROT_WRITE);
    // SAFETY: the mapping is page-aligned, is never unmapped, and is only written atomically.
    unsafe {
        let page = libc::mmap(ptr::null_mut(), size, access, libc::MAP_SHARED, file.as_raw_fd(), 0);
        (page != libc::MAP_FAILED).then(|| AtomicU64::from_ptr(page.cast()))
    }
});

#[unsafe(no_mangle)]
pub extern "C" fn fsync(descriptor: c_int) -> c_int {
    count_and_call(libc::SYS_fsync, descriptor)
}

#[unsafe(no_mangle)]
pub extern "C" fn fdatasync(descriptor: c_int) -> c_int {
    count_and_call(libc::SYS_fdatasync, descriptor)
}

fn count_and_call(system_call: c_long, descriptor: c_int) -> c_int {
    if let Some(count) = *COUNT {
        count.fetch_add(1, Ordering::Relaxed);
    }
    // SAFETY: both calls take a descriptor and touch no memory.
    unsafe { libc::syscall(system_call, descriptor) as c_int }
}
