//! A file's text, decoded a few megabytes at a time.

use std::io::Read;

use encoding_rs::{Decoder, DecoderResult, Encoding};

use super::split::Splitter;
use super::{FILE_BYTES_MAX, TOO_LARGE};
use crate::row::Row;

pub const ROW_BYTES_MAX: usize = 2 << 20;

pub struct Text {
    file: Box<dyn Read>,
    decoder: Decoder,
    decoded: String,
    /// Where in `decoded` the next row starts.
    at: usize,
    bytes_read: u64,
    lines_dropped: usize,
    has_ended: bool,
}

impl Text {
    pub fn new(file: Box<dyn Read>, encoding: &'static Encoding) -> Self {
        let (decoded, at, bytes_read, lines_dropped, has_ended) = Default::default();
        let decoder = encoding.new_decoder();
        Self { file, decoder, decoded, at, bytes_read, lines_dropped, has_ended }
    }

    /// The text from the next row on: all that is left, or else more than the longest row.
    pub fn ahead(&mut self) -> Result<&str, String> {
        while !self.has_ended && self.decoded.len() - self.at <= ROW_BYTES_MAX {
            self.decode_more()?;
        }
        Ok(&self.decoded[self.at..])
    }

    /// Skips rows that are empty.
    pub fn next_row(&mut self, splitter: &mut Splitter) -> Result<Option<Row>, String> {
        loop {
            let Some((row, length)) = splitter.split(self.ahead()?)? else { return Ok(None) };
            self.at += length;
            if !row.is_blank() {
                return Ok(Some(row));
            }
        }
    }

    fn decode_more(&mut self) -> Result<(), String> {
        self.lines_dropped += line_ends(&self.decoded[..self.at]);
        self.decoded.drain(..std::mem::take(&mut self.at));
        let mut bytes = Vec::new();
        let read = (&mut self.file).take(ROW_BYTES_MAX as u64).read_to_end(&mut bytes);
        self.has_ended = read.map_err(|error| error.to_string())? < ROW_BYTES_MAX;
        // A pipe does not tell its size beforehand.
        self.bytes_read += bytes.len() as u64;
        if self.bytes_read > FILE_BYTES_MAX {
            return Err(TOO_LARGE.into());
        }
        let Self { decoder, decoded, has_ended, .. } = self;
        decoded
            .reserve(decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or(0));
        match decoder.decode_to_string_without_replacement(&bytes, decoded, *has_ended).0 {
            DecoderResult::InputEmpty => Ok(()),
            DecoderResult::Malformed(..) | DecoderResult::OutputFull => Err(format!(
                "line {} is not {} text; save the file as CSV in UTF-8, or name its encoding, \
                 as in --encoding windows-1252",
                self.lines_dropped + line_ends(decoded) + 1,
                decoder.encoding().name()
            )),
        }
    }
}

fn line_ends(text: &str) -> usize {
    text.bytes().filter(|&byte| byte == b'\n').count()
}
