use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// SQLite flushes with `fsync` unless a flag is set when it is compiled, and `cargo install --git`
/// cannot set one. `fsync` also flushes the file's time, which costs a shop on ext4 a fifth of its
/// speed and makes no data safer. So this program's `fsync` is `fdatasync`, as that flag would have it.
/// That goes for its other flushes too, none of which needs a time. A folder's entries are flushed by either.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "it takes the place of a function of the C library")]
mod flush {
    use std::ffi::c_int;

    unsafe extern "C" {
        safe fn fdatasync(file: c_int) -> c_int;
    }

    #[unsafe(no_mangle)]
    extern "C" fn fsync(file: c_int) -> c_int {
        fdatasync(file)
    }
}

fn main() -> ExitCode {
    ciranda::Program::default().run()
}
