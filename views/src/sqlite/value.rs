//! A value as a table holds it. Most of an order's JSON is the same in every order, so a long value
//! is compressed, and stored as a blob. A short one is stored as text, as is any of release 0.1.0's.

use ciranda_sqlite::damage;
use lz4_flex::block::{compress_prepend_size_with_dict, decompress_with_dict, uncompressed_size};
use rusqlite::types::ValueRef;
use rusqlite::{Result, Row};

/// Text that documents tend to have. Stored values refer to it, so it must never be changed.
const DICTIONARY: &[u8] = include_bytes!("dictionary.txt");
/// A shorter value gains less than compressing it costs.
const COMPRESSED_FROM_BYTES: usize = 512;
/// No LZ4 block grows by more than this.
const RATIO_MAX: usize = 255;

/// `None` if it is to be stored as text.
pub fn compress(value: &str) -> Option<Vec<u8>> {
    (value.len() >= COMPRESSED_FROM_BYTES)
        .then(|| compress_prepend_size_with_dict(value.as_bytes(), DICTIONARY))
}

pub fn read(row: &Row, column: usize) -> Result<String> {
    match row.get_ref(column)? {
        ValueRef::Blob(blob) => decompress(blob).ok_or_else(|| damage("a value is cut or garbled")),
        _ => row.get(column),
    }
}

fn decompress(blob: &[u8]) -> Option<String> {
    let (bytes, block) = uncompressed_size(blob).ok()?;
    let text = decompress_with_dict(block, bytes.min(block.len() * RATIO_MAX), DICTIONARY).ok()?;
    String::from_utf8(text).ok().filter(|text| text.len() == bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_value_reads_as_it_was_and_a_cut_one_as_damage() {
        assert_eq!(crc32fast::hash(DICTIONARY), 0x2a2ea390, "stored values need it as it was");
        let db = rusqlite::Connection::open_in_memory().unwrap();
        let stored = |blob: &[u8]| db.query_row("SELECT ?", [blob], |row| read(row, 0));
        let long = r#"{"line":1,"sku":"é","quantity":2}"#.repeat(20);
        let blob = compress(&long).unwrap();
        assert!(blob.len() < long.len() / 4);
        assert_eq!(stored(&blob).unwrap(), long);
        for end in 0..blob.len() {
            assert!(ciranda_sqlite::is_damage(&stored(&blob[..end]).unwrap_err()), "{end}");
        }
    }
}
