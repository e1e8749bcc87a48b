//! Measures a zipped workbook before it is loaded, since a small file can unpack to any size.

use std::error::Error;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};

use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use super::workbook::Outcome;

/// Of an `.xlsx`'s worksheets, which are read a cell at a time.
const STREAMED_BYTES_MAX: u64 = 512 << 20;
/// Of all else, which is held in memory: an `.xlsx`'s shared text, and the whole of an `.ods`.
const LOADED_BYTES_MAX: u64 = 64 << 20;
/// What loading an `.ods` costs for each cell, besides its text, and may cost in all.
const CELL_BYTES: u64 = 112;
const CELLS_BYTES_MAX: u64 = 160 << 20;
const ODS_CONTENT: &str = "content.xml";

pub enum Format {
    Xlsx,
    Ods,
}

pub fn too_large(limit: u64) -> Box<dyn Error> {
    format!("it unpacks to more than {} MiB; save the sheet as CSV", limit >> 20).into()
}

pub fn check(mut file: &File) -> Outcome<Format> {
    let mut archive = ZipArchive::new(BufReader::new(file))?;
    // The stated sizes refuse most at once, but only unpacking shows that they are true.
    check_sizes(&mut archive, |_, stated, _| Ok(stated))?;
    check_sizes(&mut archive, |part, _, limit| {
        io::copy(&mut part.take(limit + 1), &mut io::sink())
    })?;
    let format = match archive.by_name(ODS_CONTENT) {
        Ok(content) => check_cells(content).map(|()| Format::Ods)?,
        Err(_) => Format::Xlsx,
    };
    file.rewind()?;
    Ok(format)
}

fn check_sizes(
    archive: &mut ZipArchive<BufReader<&File>>,
    measure: impl Fn(&mut dyn Read, u64, u64) -> io::Result<u64>,
) -> Outcome<()> {
    let mut sums = [(0_u64, LOADED_BYTES_MAX), (0, STREAMED_BYTES_MAX)];
    for index in 0..archive.len() {
        let mut part = archive.by_index(index)?;
        let is_streamed = part.name_raw().starts_with(b"xl/worksheets/");
        let ((sum, limit), stated) = (&mut sums[usize::from(is_streamed)], part.size());
        *sum = sum.saturating_add(measure(&mut part, stated, *limit - *sum)?);
        if sum > limit {
            return Err(too_large(*limit));
        }
    }
    Ok(())
}

/// An `.ods` can say that a row or a cell is there a million times, and each sheet is loaded as a
/// full rectangle from its first cell to its last.
fn check_cells(content: impl Read) -> Outcome<()> {
    let (mut xml, mut buffer) =
        (quick_xml::Reader::from_reader(BufReader::new(content)), Vec::new());
    let (mut rows, mut columns, mut row_repeats, mut cell_repeats) = (0, 0, 0, 0);
    let (mut height, mut width, mut earlier_cells, mut text) = (0, 0, 0, 0);
    loop {
        buffer.clear();
        let filled_bytes = match xml.read_event_into(&mut buffer)? {
            Event::Eof => return Ok(()),
            Event::Start(tag) | Event::Empty(tag) => match tag.name().into_inner() {
                "table:table" => {
                    earlier_cells += height * width;
                    (rows, height, width) = (0, 0, 0);
                    continue;
                }
                "table:table-row" => {
                    row_repeats = repeats(&tag, "table:number-rows-repeated")?;
                    (rows, columns) = (rows + row_repeats, 0);
                    continue;
                }
                "table:table-cell" | "table:covered-table-cell" => {
                    cell_repeats = repeats(&tag, "table:number-columns-repeated")?;
                    columns += cell_repeats;
                    let holds = |name: &str| name.ends_with("value") || name.ends_with("formula");
                    let values = tag.attributes().flatten().filter(|it| holds(it.key.into_inner()));
                    values.map(|it| it.value.len() + 1).sum()
                }
                "text:s" => repeats(&tag, "text:c")? as usize,
                _ => 0,
            },
            Event::Text(content) => content.trim().len(),
            _ => 0,
        };
        if filled_bytes > 0 && columns > 0 {
            (height, width) = (rows, columns.max(width));
            text += filled_bytes as u128 * row_repeats * cell_repeats;
        }
        if (earlier_cells + height * width) * u128::from(CELL_BYTES) + text > CELLS_BYTES_MAX.into()
        {
            return Err(too_large(CELLS_BYTES_MAX));
        }
    }
}

fn repeats(tag: &BytesStart, attribute: &str) -> Outcome<u128> {
    let Some(found) = tag.try_get_attribute(attribute)? else { return Ok(1) };
    Ok(found.value.parse::<u32>()?.into())
}
