//! A list in an import's report. It can be as long as the files, so it is kept on disk.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, Write};

use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::Value;

const SHOWN_MAX: usize = 20;

#[derive(Default)]
pub struct Listing {
    pub count: u64,
    shown: Vec<String>,
    /// A line of JSON for each item, once there is one.
    all: Option<File>,
}

impl Listing {
    pub fn add(&mut self, item: &(impl Display + Serialize)) -> io::Result<()> {
        self.count += 1;
        if self.shown.len() < SHOWN_MAX {
            self.shown.push(item.to_string());
        }
        let file = match &mut self.all {
            Some(file) => file,
            None => self.all.insert(tempfile::tempfile()?),
        };
        file.write_all((serde_json::to_string(item)? + "\n").as_bytes())
    }

    /// The first items, a line each.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        let hidden = self.count - self.shown.len() as u64;
        let more = (hidden > 0).then(|| format!("… and {hidden} more, which --json lists"));
        self.shown.iter().cloned().chain(more)
    }
}

impl Serialize for Listing {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(usize::try_from(self.count).ok())?;
        if let Some(mut file) = self.all.as_ref() {
            file.rewind().map_err(Error::custom)?;
            for line in BufReader::new(file).lines() {
                let item = serde_json::from_str::<Value>(&line.map_err(Error::custom)?);
                list.serialize_element(&item.map_err(Error::custom)?)?;
            }
        }
        list.end()
    }
}
