//! What the index holds: for a stream's key, the positions of some of its versions.

use std::hash::Hasher;

use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;
use smallvec::SmallVec;
use uuid::Uuid;

/// Stands for a stream's name. It has 96 bits and is keyed by the log's id, so two names that share
/// one can neither be found by an outsider nor be expected by chance.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    /// Of the id alone, so that all the streams of one order lie together.
    #[serde(with = "postcard::fixint::le")]
    pub of_id: u32,
    #[serde(with = "postcard::fixint::le")]
    of_name: u64,
}

impl Key {
    pub fn new(log: Uuid, (category, id): (&str, &str)) -> Self {
        let mut hasher = SipHasher13::new_with_key(log.as_bytes());
        hasher.write(id.as_bytes());
        let of_id = hasher.finish() as u32;
        // No text holds this byte, so it marks where the id ends.
        hasher.write(&[0xff]);
        hasher.write(category.as_bytes());
        Self { of_id, of_name: hasher.finish() }
    }
}

/// The positions of consecutive versions of one stream.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Run {
    pub last_version: u64,
    pub positions: SmallVec<[u64; 2]>,
}

impl Run {
    pub fn push(&mut self, version: u64, position: u64) {
        self.positions.push(position);
        self.last_version = version;
    }

    pub fn version_before(&self) -> u64 {
        self.last_version.saturating_sub(self.positions.len() as u64)
    }

    /// The positions of its versions after `version`.
    pub fn after(&self, version: u64) -> &[u64] {
        let skipped = version.saturating_sub(self.version_before());
        usize::try_from(skipped)
            .ok()
            .and_then(|skipped| self.positions.get(skipped..))
            .unwrap_or(&[])
    }

    /// The same versions in runs of up to `length`.
    pub fn split(&self, length: usize) -> impl Iterator<Item = Self> {
        self.positions.chunks(length).scan(self.version_before(), |last_version, positions| {
            *last_version += positions.len() as u64;
            Some(Self { last_version: *last_version, positions: positions.into() })
        })
    }
}
