//! Refused rows, written as they came, to be mended in a spreadsheet and imported again.

use std::borrow::Cow;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::FileError;
use crate::grid::Row;
use crate::import::Place;
use crate::number::Number;
use crate::reading::Reading;
use crate::sheet::Sheet;

/// The column that is added. It comes first, because a bad row may have any number of cells.
pub const PROBLEM: &str = "import_problem";

/// A spreadsheet runs a cell that starts with one of these.
const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];

/// Writes one file for each layout among the rows' sheets.
pub fn write<'a>(
    sheets: &[Sheet],
    rows: impl Iterator<Item = (Place, &'a str)>,
    to: &Path,
) -> Result<Vec<PathBuf>, FileError> {
    let mut files: Vec<(&Sheet, Vec<(Row, &str)>)> = Vec::new();
    for (place, problem) in rows {
        let (sheet, row) = place.within(sheets);
        match files.iter_mut().find(|(model, _)| are_alike(model, sheet)) {
            Some((_, rows)) => rows.push((row, problem)),
            None => files.push((sheet, vec![(row, problem)])),
        }
    }
    let written = (1..).zip(files).map(|(number, (sheet, rows))| {
        let path = numbered(to, number);
        let is_input =
            |sheet: &Sheet| same_file::is_same_file(&sheet.table.path, &path).unwrap_or(false);
        let problem = if sheets.iter().any(is_input) {
            Some("this file is being imported; write the refused rows to another".into())
        } else {
            write_file(&path, sheet, &rows).err().map(|error| error.to_string())
        };
        match problem {
            Some(problem) => Err(FileError { path, problem }),
            None => Ok(path),
        }
    });
    written.collect()
}

fn write_file(path: &Path, sheet: &Sheet, rows: &[(Row, &str)]) -> csv::Result<()> {
    let mut file = File::create(path)?;
    // Without a byte-order mark, Excel does not read UTF-8.
    file.write_all("\u{feff}".as_bytes())?;
    let mut csv =
        csv::WriterBuilder::new().delimiter(sheet.table.separator).flexible(true).from_writer(file);
    let header = sheet.table.header();
    let old_problems = usize::from(header.cell(0) == PROBLEM);
    for (row, problem) in [(header, PROBLEM)].iter().chain(rows) {
        for cell in [*problem].into_iter().chain(row.cells().skip(old_problems)) {
            csv.write_field(guard(cell).as_bytes())?;
        }
        csv.write_record(None::<&[u8]>)?;
    }
    Ok(csv.flush()?)
}

/// Whether two sheets' rows mean the same under one header.
fn are_alike(one: &Sheet, other: &Sheet) -> bool {
    (one.table.separator, one.decimal, one.dates)
        == (other.table.separator, other.decimal, other.dates)
        && one.table.header().cells().eq(other.table.header().cells())
}

fn numbered(path: &Path, number: u32) -> PathBuf {
    if number == 1 {
        return path.into();
    }
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{number}"));
    path.with_file_name(name).with_added_extension(path.extension().unwrap_or_default())
}

/// An apostrophe makes a spreadsheet show a cell as text. A number like `-6` needs none.
fn guard(cell: &str) -> Cow<'_, str> {
    if cell.starts_with(FORMULA_STARTS) && matches!(Number::reading(cell), Reading::Invalid) {
        format!("'{cell}").into()
    } else {
        cell.into()
    }
}

pub fn unguard(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| rest.starts_with(FORMULA_STARTS)).unwrap_or(cell)
}
