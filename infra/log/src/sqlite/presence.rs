use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use uuid::Uuid;

/// A locked file for each process that has the log open. The system drops the lock when the
/// process dies, so a restart need not wait for the old leases to run out.
pub(super) struct Presence {
    pub instance: Uuid,
    folder: PathBuf,
    _lock: File,
}

impl Presence {
    pub fn announce(data: &Path) -> io::Result<Self> {
        let (instance, folder) = (Uuid::new_v4(), data.join("running"));
        fs::create_dir_all(&folder)?;
        // This lock keeps one process from deleting a file that another has yet to lock.
        let turn = File::create(data.join(".announcing"))?;
        turn.lock()?;
        for entry in fs::read_dir(&folder)? {
            let path = entry?.path();
            if is_abandoned(&path) {
                // Its owner may be removing it at the same moment.
                let _ = fs::remove_file(path);
            }
        }
        let lock = File::create(folder.join(instance.to_string()))?;
        lock.lock()?;
        Ok(Self { instance, folder, _lock: lock })
    }

    pub fn has_ended(&self, instance: Uuid) -> bool {
        is_abandoned(&self.folder.join(instance.to_string()))
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        // If this fails, the next process to start deletes the file.
        let _ = fs::remove_file(self.folder.join(self.instance.to_string()));
    }
}

fn is_abandoned(path: &Path) -> bool {
    match File::open(path) {
        Ok(file) => file.try_lock_shared().is_ok(),
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    }
}
