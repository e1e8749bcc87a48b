//! Brings the rows of each order or SKU together, on disk, so that memory does not grow with a file.
//!
//! The rows are copied to a temporary file as they come. Only the places of their runs are sorted:
//! first by id, which finds each group, and then by where each group first appeared.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};

use crate::row::Row;
use crate::sorter::Sorter;

const RUN_BYTES_MAX: usize = 64 << 10;
/// No id or SKU that the shop takes is as long.
const ID_BYTES_MAX: usize = 1_024;
/// Neither occurs in UTF-8. The first ends an id, and the second starts one that is made up.
const ID_END: u8 = 0xff;
const NO_ID: u8 = 0xfe;

/// Rows that follow each other in one sheet and belong to one group: their offset in the file of
/// rows, their length there, and the sheet. It is big-endian, so runs sort by their offset.
type Run = [u8; 16];
/// The offset of a group's first run, and one of its runs.
const INDEX_ENTRY_BYTES: usize = 8 + size_of::<Run>();

pub enum Belongs<'a> {
    To(Cow<'a, str>),
    WithRowAbove,
    Alone,
}

pub struct Grouper {
    rows: BufWriter<File>,
    offset: u64,
    by_id: Sorter,
    /// Those of the run that is being gathered.
    id: Vec<u8>,
    sheet: u32,
    run: Vec<u8>,
}

pub struct Groups {
    rows: File,
    index: File,
    entries: u64,
    pub count: u64,
}

/// A span of the index.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Group {
    start: u64,
    end: u64,
}

impl Grouper {
    pub fn new() -> io::Result<Self> {
        let (offset, id, sheet, run) = Default::default();
        let (rows, by_id) = (BufWriter::new(tempfile::tempfile()?), Sorter::new());
        Ok(Self { rows, offset, by_id, id, sheet, run })
    }

    pub fn add(&mut self, sheet: u32, row: &Row, belongs: Belongs) -> io::Result<()> {
        let new_id = match belongs {
            Belongs::To(id) => Some(&id.as_bytes()[..id.len().min(ID_BYTES_MAX)])
                .filter(|id| *id != self.id)
                .map(Vec::from),
            Belongs::WithRowAbove => None,
            Belongs::Alone => {
                Some([&[NO_ID][..], &sheet.to_be_bytes(), &row.number.to_be_bytes()].concat())
            }
        };
        if new_id.is_some() || sheet != self.sheet || self.run.len() > RUN_BYTES_MAX {
            self.end_run()?;
        }
        if let Some(id) = new_id {
            self.id = id;
        }
        self.sheet = sheet;
        row.encode(&mut self.run);
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<Groups> {
        self.end_run()?;
        let (mut by_appearance, mut count) = (Sorter::new(), 0);
        let (mut group_id, mut first) = (Vec::new(), [0; 8]);
        self.by_id.for_each(|key| {
            let (id, run) = key.split_at(key.len() - size_of::<Run>());
            if id != group_id {
                (group_id, count) = (id.into(), count + 1);
                first.copy_from_slice(&run[..8]);
            }
            by_appearance.add(&[&first, run].concat())
        })?;
        let (mut index, mut entries) = (BufWriter::new(tempfile::tempfile()?), 0);
        by_appearance.for_each(|entry| {
            entries += 1;
            index.write_all(entry)
        })?;
        Ok(Groups { rows: self.rows.into_inner()?, index: index.into_inner()?, entries, count })
    }

    fn end_run(&mut self) -> io::Result<()> {
        if self.run.is_empty() {
            return Ok(());
        }
        let (offset, length) = (self.offset.to_be_bytes(), (self.run.len() as u32).to_be_bytes());
        self.by_id.add(
            &[&self.id[..], &[ID_END], &offset, &length, &self.sheet.to_be_bytes()].concat(),
        )?;
        self.rows.write_all(&self.run)?;
        self.offset += self.run.len() as u64;
        self.run.clear();
        Ok(())
    }
}

impl Groups {
    /// In the order of their first rows.
    pub fn iter(&self) -> impl Iterator<Item = io::Result<Group>> {
        let mut entries = (0..).zip(self.entries(Group { start: 0, end: self.entries })).peekable();
        std::iter::from_fn(move || {
            let (start, first) = entries.next()?;
            Some(first.map(|(group, _)| {
                let mut end = start + 1;
                while entries
                    .next_if(|(_, next)| next.as_ref().is_ok_and(|it| it.0 == group))
                    .is_some()
                {
                    end += 1;
                }
                Group { start, end }
            }))
        })
    }

    /// A group's rows in the order of the files, each with its sheet, a run at a time.
    pub fn runs(&self, group: Group) -> impl Iterator<Item = io::Result<(u32, Vec<Row>, usize)>> {
        self.entries(group).map(|entry| {
            let run = u128::from_be_bytes(entry?.1);
            let (offset, length, sheet) = ((run >> 64) as u64, (run >> 32) as u32, run as u32);
            let bytes = read_at(&self.rows, offset, length as usize)?;
            let mut rest = &bytes[..];
            let rows = Vec::from_iter(std::iter::from_fn(|| Row::decode(&mut rest)));
            if rest.is_empty() {
                Ok((sheet, rows, bytes.len()))
            } else {
                Err(io::Error::other("they are damaged"))
            }
        })
    }

    fn entries(&self, Group { start, end }: Group) -> impl Iterator<Item = io::Result<(u64, Run)>> {
        const PAGE: u64 = 1_024;
        (start..end).step_by(PAGE as usize).flat_map(move |from| {
            let length = PAGE.min(end - from) as usize * INDEX_ENTRY_BYTES;
            let parse = |entry: &[u8]| {
                let parts = entry.first_chunk().zip(entry.last_chunk());
                parts.map(|(group, run)| Ok((u64::from_be_bytes(*group), *run)))
            };
            match read_at(&self.index, from * INDEX_ENTRY_BYTES as u64, length) {
                Ok(page) => page.chunks(INDEX_ENTRY_BYTES).filter_map(parse).collect(),
                Err(error) => vec![Err(error)],
            }
        })
    }
}

fn read_at(mut file: &File, offset: u64, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}
