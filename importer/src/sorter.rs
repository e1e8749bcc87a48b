//! Sorts more keys than memory should hold, in temporary files.

use std::borrow::Cow;
use std::convert::Infallible;
use std::fs::File;
use std::io;

use grenad::{ChunkCreator, MergeFunction, SortAlgorithm};

const MEMORY_BYTES: usize = 32 << 20;
/// Past this many the files are merged early, which costs a further pass.
const FILES_MAX: usize = 120;

/// No two of its keys may be alike.
pub struct Sorter(grenad::Sorter<Unique, Temporary>);

impl Sorter {
    pub fn new() -> Self {
        let mut sorter = grenad::Sorter::builder(Unique).chunk_creator(Temporary);
        sorter.dump_threshold(MEMORY_BYTES).allow_realloc(false).max_nb_chunks(FILES_MAX);
        sorter.sort_algorithm(SortAlgorithm::Unstable);
        Self(sorter.build())
    }

    pub fn add(&mut self, key: &[u8]) -> io::Result<()> {
        self.0.insert(key, []).map_err(io::Error::other)
    }

    pub fn for_each(self, mut visit: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        let mut sorted = self.0.into_stream_merger_iter().map_err(io::Error::other)?;
        while let Some((key, _)) = sorted.next().map_err(io::Error::other)? {
            visit(key)?;
        }
        Ok(())
    }
}

struct Unique;

impl MergeFunction for Unique {
    type Error = Infallible;

    fn merge<'a>(&self, _: &[u8], _: &[Cow<'a, [u8]>]) -> Result<Cow<'a, [u8]>, Infallible> {
        Ok(Cow::default())
    }
}

struct Temporary;

impl ChunkCreator for Temporary {
    type Chunk = File;
    type Error = io::Error;

    fn create(&self) -> io::Result<File> {
        tempfile::tempfile()
    }
}
