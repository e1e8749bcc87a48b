//! A Bloom filter, by which a new order's streams are known to be absent without reading a file.
//! It is stored, and a change in how it hashes would hide streams, so it is not left to a library.

use serde::{Deserialize, Serialize};

/// Sixteen bits for each hash. About one absent hash in two hundred is then taken for present.
const HASHES_IN_A_WORD: u64 = 4;

/// All of a hash's bits are in one word, so a look costs one access to memory.
#[derive(Serialize, Deserialize)]
pub struct Filter(Vec<Word>);

#[derive(Clone, Serialize, Deserialize)]
struct Word(#[serde(with = "postcard::fixint::le")] u64);

impl Filter {
    pub fn with_room_for(hashes: u64) -> Self {
        Self(vec![Word(0); (hashes / HASHES_IN_A_WORD + 1) as usize])
    }

    pub fn add(&mut self, hash: u32) {
        let (word, bits) = self.place(hash);
        self.0[word].0 |= bits;
    }

    pub fn may_have(&self, hash: u32) -> bool {
        let (word, bits) = self.place(hash);
        self.0.get(word).is_none_or(|word| word.0 & bits == bits)
    }

    fn place(&self, hash: u32) -> (usize, u64) {
        // Multiplying by a large odd number spreads the hash's low bits, which the choice of word ignores.
        let spread = u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let bits = (0..5).fold(0, |bits, n| bits | 1 << ((spread >> (34 + 6 * n)) & 63));
        (((u64::from(hash) * self.0.len() as u64) >> 32) as usize, bits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_has_all_that_was_added_and_few_others() {
        let (mut filter, mut rng) = (Filter::with_room_for(10_000), fastrand::Rng::with_seed(1));
        let hashes: Vec<_> = (0..20_000).map(|_| rng.u32(..)).collect();
        let (added, others) = hashes.split_at(10_000);
        added.iter().for_each(|hash| filter.add(*hash));
        assert!(added.iter().all(|hash| filter.may_have(*hash)));
        assert!(others.iter().filter(|hash| filter.may_have(**hash)).count() < 100);
    }
}
