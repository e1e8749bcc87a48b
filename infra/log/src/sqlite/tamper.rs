//! For tests that need a log which no release would write.

use ciranda_kernel::Recorded;

use super::{INDEX_FOLDER, SqliteStore};

impl SqliteStore {
    /// Changes stored events, and gives them checksums to match. Says how many were changed.
    ///
    /// # Panics
    /// If the log cannot be read and written.
    pub async fn tamper(&self, change: impl Fn(&mut Recorded) + Send + 'static) -> usize {
        let changed = self.file.write(move |log| {
            let before = log.after(0, usize::MAX)?;
            assert_eq!(before.len() as u64, log.head()?, "the log is too long for one read");
            let mut after = before.clone();
            after.iter_mut().for_each(change);
            log.db.execute("DELETE FROM blocks", [])?;
            log.insert(after.iter().map(Into::into))?;
            Ok(before.iter().zip(&after).filter(|(before, after)| before != after).count())
        });
        let _ = std::fs::remove_dir_all(self.folder.path().join(INDEX_FOLDER));
        changed.await.expect("the log is sound")
    }
}
