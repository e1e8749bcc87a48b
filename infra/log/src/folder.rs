use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use uuid::Uuid;

const MARKER: &str = "FORMAT";
const MARKER_PREFIX: &str = "ciranda ";
const FORMAT: u32 = 2;

/// A folder that is known to hold a shop, in a format that this release understands.
#[derive(Clone, Debug)]
pub struct DataFolder {
    path: PathBuf,
    format: u32,
}

#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error("{0} holds files that are not Ciranda's; choose an empty folder with --data")]
    Foreign(PathBuf),
    #[error("{path} has format {found}, and this release reads up to {FORMAT}; upgrade Ciranda")]
    Newer { path: PathBuf, found: u32 },
    #[error("there is no shop in {0}; name its folder with --data")]
    Missing(PathBuf),
    #[error("cannot use {path}: {cause}")]
    Io { path: PathBuf, cause: io::Error },
}

impl DataFolder {
    /// Opens a shop's folder, making one if the path is absent or empty.
    /// A folder that is refused is left untouched.
    pub fn create(path: &Path) -> Result<Self, FolderError> {
        match Self::open(path) {
            Err(FolderError::Missing(_)) => {
                write_marker(path).map_err(|cause| FolderError::Io { path: path.into(), cause })?;
                Ok(Self { path: path.into(), format: FORMAT })
            }
            opened => opened,
        }
    }

    /// Opens a folder that must already hold a shop.
    pub fn open(path: &Path) -> Result<Self, FolderError> {
        let failed = |cause| FolderError::Io { path: path.into(), cause };
        // List before reading the marker: another process writes the marker before any other file.
        if is_vacant(path).map_err(failed)? {
            return Err(FolderError::Missing(path.into()));
        }
        let marker = match fs::read(path.join(MARKER)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read.map_err(failed)?,
        };
        let marker = String::from_utf8_lossy(&marker);
        match marker.trim().strip_prefix(MARKER_PREFIX).and_then(|format| format.parse().ok()) {
            Some(format @ 1..=FORMAT) => Ok(Self { path: path.into(), format }),
            Some(found) if found > FORMAT => Err(FolderError::Newer { path: path.into(), found }),
            _ => Err(FolderError::Foreign(path.into())),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Has earlier releases refuse the folder.
    pub(crate) fn raise_format(&self) -> io::Result<()> {
        if self.format < FORMAT { write_marker(&self.path) } else { Ok(()) }
    }
}

/// Hidden files do not count, nor what a freshly mounted volume holds.
fn is_vacant(path: &Path) -> io::Result<bool> {
    if !path.try_exists()? {
        return Ok(true);
    }
    for entry in fs::read_dir(path)? {
        let name = entry?.file_name();
        if !name.as_encoded_bytes().starts_with(b".") && name != "lost+found" {
            return Ok(false);
        }
    }
    Ok(true)
}

fn write_marker(path: &Path) -> io::Result<()> {
    // Only its owner may open the folder, since it will hold buyers' contacts and card tokens.
    let mut folder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    folder.recursive(true).create(path)?;
    let draft = path.join(format!(".{}", Uuid::new_v4()));
    let mut file = File::create(&draft)?;
    writeln!(file, "{MARKER_PREFIX}{FORMAT}")?;
    file.sync_all()?;
    fs::rename(draft, path.join(MARKER))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(file: &str, content: &str) -> FolderError {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(file), content).unwrap();
        let error = DataFolder::create(folder.path()).unwrap_err();
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
        assert_eq!(fs::read_to_string(folder.path().join(file)).unwrap(), content);
        error
    }

    #[test]
    fn a_newer_or_foreign_folder_is_refused_untouched() {
        assert!(matches!(refusal("FORMAT", "ciranda 3\n"), FolderError::Newer { found: 3, .. }));
        assert!(matches!(refusal("FORMAT", "other 1\n"), FolderError::Foreign(_)));
        assert!(matches!(refusal("thesis.txt", "Chapter one"), FolderError::Foreign(_)));
    }

    #[test]
    fn only_create_makes_a_shop() {
        let parent = tempfile::tempdir().unwrap();
        let path = parent.path().join("shop");
        assert!(matches!(DataFolder::open(&path), Err(FolderError::Missing(_))));
        DataFolder::create(&path).unwrap();
        assert_eq!(DataFolder::open(&path).unwrap().path(), path);
    }
}
