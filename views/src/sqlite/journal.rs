//! A *journal* is a file of consecutive writes to the live set, which the tables do not have yet.
//! It is named after the revision that it follows. Once it is *sealed*, nothing more is added to it.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::Keyspace;

const FOLDER: &str = "views.journals";
const LOCK: &str = "lock";
/// Before each entry come its length and its CRC-32.
const HEADER_BYTES: usize = 8;

#[derive(Serialize, Deserialize)]
pub enum Entry<'a> {
    Write { manifest: &'a str, changes: Vec<(Keyspace, &'a str, Option<&'a str>)> },
    Seal,
}

/// The folder that holds the journals.
pub struct Journals(PathBuf);

impl Journals {
    pub fn beside_the_views(folder: &Path) -> Self {
        Self(folder.join(FOLDER))
    }

    /// Whoever writes, to a journal or to the tables, locks this file first.
    pub fn lock_file(&self) -> io::Result<File> {
        fs::create_dir_all(&self.0)?;
        File::create(self.0.join(LOCK))
    }

    pub fn open(&self, follows: u64) -> io::Result<Option<Reader>> {
        let path = self.path(follows);
        // While the shop is quiet every query asks, and this fails much sooner than opening would.
        if !path.try_exists()? {
            return Ok(None);
        }
        match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            file => Ok(Some(Reader { file: file?, length: 0, buffer: Vec::new() })),
        }
    }

    /// Adds an entry to a journal whose whole entries take `length` bytes, in place of any that a
    /// crash cut short. It is not flushed: what a power cut loses is folded again from the log.
    pub fn append(
        &self,
        follows: u64,
        length: u64,
        entry: &Entry,
        buffer: &mut Vec<u8>,
    ) -> io::Result<()> {
        buffer.clear();
        buffer.resize(HEADER_BYTES, 0);
        *buffer = postcard::to_extend(entry, std::mem::take(buffer)).map_err(io::Error::other)?;
        let (header, body) = buffer.split_at_mut(HEADER_BYTES);
        let body_bytes = u32::try_from(body.len()).map_err(io::Error::other)?;
        header.copy_from_slice(
            [body_bytes, crc32fast::hash(body)].map(u32::to_le_bytes).as_flattened(),
        );

        let mut file = OpenOptions::new().create(true).append(true).open(self.path(follows))?;
        if file.metadata()?.len() != length {
            file.set_len(length)?;
        }
        file.write_all(buffer)
    }

    /// Removes the journals that follow these revisions. One that stays only takes up space.
    pub fn remove(&self, is_spent: impl Fn(u64) -> bool) {
        for entry in fs::read_dir(&self.0).into_iter().flatten().flatten() {
            if entry.file_name().to_str().and_then(|name| name.parse().ok()).is_some_and(&is_spent)
            {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    fn path(&self, follows: u64) -> PathBuf {
        self.0.join(follows.to_string())
    }
}

pub struct Reader {
    file: File,
    /// Of the entries that have been read.
    pub length: u64,
    buffer: Vec<u8>,
}

impl Reader {
    /// Visits the entries that have been added since the last call, as far as they are whole.
    pub fn read_on(&mut self, mut visit: impl FnMut(Entry)) -> io::Result<()> {
        // Every query asks, and mostly there is nothing new, which this finds in one system call.
        if self.file.seek(SeekFrom::End(0))? <= self.length {
            return Ok(());
        }
        self.buffer.clear();
        self.file.seek(SeekFrom::Start(self.length))?;
        self.file.read_to_end(&mut self.buffer)?;
        let mut rest = &self.buffer[..];
        while let Some((entry, after)) = split_entry(rest) {
            self.length += (rest.len() - after.len()) as u64;
            rest = after;
            visit(entry);
        }
        Ok(())
    }
}

fn split_entry(bytes: &[u8]) -> Option<(Entry<'_>, &[u8])> {
    let (length, bytes) = bytes.split_first_chunk()?;
    let (checksum, bytes) = bytes.split_first_chunk()?;
    let (body, rest) = bytes.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    let is_sound = crc32fast::hash(body).to_le_bytes() == *checksum;
    Some((is_sound.then(|| postcard::from_bytes(body).ok())??, rest))
}
