use crate::Keyspace;

/// Small enough that the allocator reuses freed blocks, instead of asking the system for more.
const BLOCK_BYTES: usize = 32 << 10;

/// Keys to write or delete. A rebuild hands them to another thread by the hundred thousand, so
/// they are packed into blocks.
#[derive(Debug, Default)]
pub struct Changes(Vec<Block>);

#[derive(Debug)]
struct Block {
    text: String,
    spans: Vec<Span>,
}

/// Where a key and its value end in the block's text. The key starts where the previous span ends.
#[derive(Debug)]
struct Span {
    keyspace: Keyspace,
    deletes: bool,
    key_end: usize,
    end: usize,
}

impl Changes {
    /// `None` deletes. A key may be given again, but only with the same value.
    pub fn push(&mut self, keyspace: Keyspace, key: &str, value: Option<&str>) {
        let bytes = key.len() + value.map_or(0, str::len);
        let Block { text, spans } = match self.0.last_mut() {
            Some(block) if block.text.len() + bytes <= BLOCK_BYTES => block,
            _ => {
                let text = String::with_capacity(bytes.max(BLOCK_BYTES));
                self.0.push_mut(Block { text, spans: Vec::new() })
            }
        };
        text.push_str(key);
        let key_end = text.len();
        text.push_str(value.unwrap_or_default());
        spans.push(Span { keyspace, deletes: value.is_none(), key_end, end: text.len() });
    }

    /// How much text the keys and values are.
    pub fn bytes(&self) -> usize {
        self.0.iter().map(|block| block.text.len()).sum()
    }

    /// In the order that they were given.
    pub fn iter(&self) -> impl Iterator<Item = (Keyspace, &str, Option<&str>)> {
        self.0.iter().flat_map(|Block { text, spans }| {
            let starts = [0].into_iter().chain(spans.iter().map(|span| span.end));
            starts.zip(spans).map(|(start, span)| {
                let value = (!span.deletes).then(|| &text[span.key_end..span.end]);
                (span.keyspace, &text[start..span.key_end], value)
            })
        })
    }

    /// Each key of a keyspace once, and in order, so that a store visits each of its pages once.
    pub fn sorted(&self, keyspace: Keyspace) -> Vec<(&str, Option<&str>)> {
        let of_keyspace = self.iter().filter(|(found, ..)| *found == keyspace);
        let mut changes = Vec::from_iter(of_keyspace.map(|(_, key, value)| (key, value)));
        changes.sort_unstable_by_key(|(key, _)| *key);
        changes.dedup();
        changes
    }
}

impl<'a> FromIterator<(Keyspace, &'a str, Option<&'a str>)> for Changes {
    fn from_iter<I: IntoIterator<Item = (Keyspace, &'a str, Option<&'a str>)>>(all: I) -> Self {
        let mut changes = Self::default();
        all.into_iter().for_each(|(keyspace, key, value)| changes.push(keyspace, key, value));
        changes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_come_back_sorted_and_once_whatever_blocks_they_fall_in() {
        let long = "é".repeat(BLOCK_BYTES);
        let half = &long[..BLOCK_BYTES / 2];
        let index = [
            ("d", Some(half)),
            ("b", None),
            ("e", Some(&*long)),
            ("a", Some("")),
            ("c", Some(half)),
        ];
        let all = index.iter().chain(&index).map(|&(key, value)| (Keyspace::Index, key, value));
        let changes = Changes::from_iter(all.chain([(Keyspace::Documents, "b", Some("kept"))]));
        assert!(changes.sorted(Keyspace::Index) == [3, 1, 4, 0, 2].map(|n| index[n]));
        assert_eq!(changes.sorted(Keyspace::Documents), [("b", Some("kept"))]);
    }
}
