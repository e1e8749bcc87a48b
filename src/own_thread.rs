//! A thread for tasks that would otherwise take turns with the saga's.

use tokio::runtime::{Builder, EnterGuard, Runtime};

/// Its tasks end when it is dropped.
pub struct OwnThread(Option<Runtime>);

impl OwnThread {
    pub fn start(name: &str) -> std::io::Result<Self> {
        let runtime =
            Builder::new_multi_thread().worker_threads(1).thread_name(name).enable_all().build()?;
        Ok(Self(Some(runtime)))
    }

    /// Tasks that are spawned while the guard lives run on this thread.
    pub fn enter(&self) -> Option<EnterGuard<'_>> {
        self.0.as_ref().map(Runtime::enter)
    }
}

impl Drop for OwnThread {
    fn drop(&mut self) {
        // Simply dropping a runtime waits for it, which is not allowed within another.
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
