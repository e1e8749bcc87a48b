//! Writes the sheets of an `.xlsx`, `.xls` or `.ods` workbook out as CSV in temporary files.

use std::error::Error;
use std::fs::File;
use std::io::{BufReader, BufWriter, Seek, Write};

use calamine::{Data, Ods, Reader, SheetType, SheetVisible, Sheets, Xls, Xlsx};
use chrono::SubsecRound;

use super::{FILE_BYTES_MAX, unpacked};
use crate::quoted;

pub type Outcome<T> = Result<T, Box<dyn Error>>;
type Workbook = Sheets<BufReader<File>>;

/// An `.xls` is loaded whole, and takes about ten times its size.
const XLS_BYTES_MAX: u64 = 16 << 20;

pub enum Container {
    Zip,
    CompoundFile,
}

impl Container {
    pub fn starting_with(bytes: &[u8]) -> Option<Self> {
        match bytes {
            b"PK\x03\x04" => Some(Self::Zip),
            b"\xd0\xcf\x11\xe0" => Some(Self::CompoundFile),
            _ => None,
        }
    }
}

/// The sheets that are named, or else the only one that shows anything.
pub fn sheets(file: File, container: Container, named: &[String]) -> Outcome<Vec<(String, File)>> {
    let mut workbook = open(file, container)
        .map_err(|why| format!("cannot read it as an .xlsx, .xls or .ods workbook: {why}"))?;
    let all = workbook.sheets_metadata().iter().filter(|it| it.typ == SheetType::WorkSheet);
    let is_wanted = |name: &str, visible| match named {
        [] => visible == SheetVisible::Visible,
        _ => named.iter().any(|named| is_same_name(named, name)),
    };
    let wanted = Vec::from_iter(all.filter(|it| is_wanted(&it.name, it.visible)).cloned());
    let names = Vec::from_iter(workbook.sheet_names().iter().take(20).map(|name| quoted(name)));
    let choose = |why| format!("{why}; choose among {} with --sheet NAME", names.join(", "));
    let mut filled = Vec::new();
    for sheet in wanted {
        filled.extend(write_out(&mut workbook, &sheet.name)?.map(|csv| (sheet.name, csv)));
        if named.is_empty() && filled.len() > 1 {
            return Err(choose("the workbook has several sheets").into());
        }
    }
    match (&filled[..], named) {
        ([], []) => Err("the workbook is empty".into()),
        ([], _) => Err(choose("the sheet that --sheet names is missing or empty").into()),
        _ => Ok(filled),
    }
}

pub fn is_same_name(one: &str, other: &str) -> bool {
    one.trim().to_lowercase() == other.trim().to_lowercase()
}

fn open(mut file: File, container: Container) -> Outcome<Workbook> {
    file.rewind()?;
    Ok(match container {
        Container::CompoundFile if file.metadata()?.len() > XLS_BYTES_MAX => {
            return Err(unpacked::too_large(XLS_BYTES_MAX));
        }
        Container::CompoundFile => Sheets::Xls(Xls::new(BufReader::new(file))?),
        Container::Zip => match unpacked::check(&file)? {
            unpacked::Format::Ods => Sheets::Ods(Ods::new(BufReader::new(file))?),
            unpacked::Format::Xlsx => Sheets::Xlsx(Xlsx::new(BufReader::new(file))?),
        },
    })
}

/// `None` if the sheet is empty.
fn write_out(workbook: &mut Workbook, sheet: &str) -> Outcome<Option<File>> {
    let mut csv = Csv { file: BufWriter::new(tempfile::tempfile()?), at: (0, 0), bytes: 0 };
    // Only this format can be read a cell at a time.
    if let Sheets::Xlsx(workbook) = workbook {
        let mut cells = workbook.worksheet_cells_reader(sheet)?;
        while let Some(cell) = cells.next_cell_with_formula_metadata()? {
            // A program that writes a formula may leave it to a spreadsheet to work out.
            let value = match cell.value.into() {
                Data::Empty if cell.formula.is_some() => Data::String("#NOT CALCULATED".into()),
                value => value,
            };
            csv.write(cell.pos, &value)?;
        }
    } else {
        let range = workbook.worksheet_range(sheet)?;
        let (top, left) = range.start().unwrap_or_default();
        for (row, column, value) in range.used_cells() {
            csv.write((top + row as u32, left + column as u32), value)?;
        }
    }
    let mut file = csv.file.into_inner()?;
    file.rewind()?;
    Ok((csv.bytes > 0).then_some(file))
}

/// Keeps empty rows and cells, so that a message names the row that the spreadsheet shows.
struct Csv {
    file: BufWriter<File>,
    at: (u32, u32),
    bytes: u64,
}

impl Csv {
    fn write(&mut self, (row, column): (u32, u32), value: &Data) -> Outcome<()> {
        let text = text_of(value);
        if text.is_empty() {
            return Ok(());
        }
        if self.bytes > 0 && (row, column) <= self.at {
            return Err("the workbook's cells are out of order; save it again".into());
        }
        let rows = row - self.at.0;
        let columns = if rows > 0 { column } else { column - self.at.1 };
        self.bytes += u64::from(rows) + u64::from(columns) + text.len() as u64 + 2;
        if self.bytes > FILE_BYTES_MAX {
            return Err(unpacked::too_large(FILE_BYTES_MAX));
        }
        (0..rows).try_for_each(|_| self.file.write_all(b"\n"))?;
        (0..columns).try_for_each(|_| self.file.write_all(b","))?;
        self.at = (row, column);
        Ok(write!(self.file, "\"{}\"", text.replace('"', "\"\""))?)
    }
}

fn text_of(value: &Data) -> String {
    match value {
        // A spreadsheet keeps 15 digits, so a longer id has lost some, and this form is refused.
        Data::Float(number) if number.abs() >= 1e15 => format!("{number:E}").replace('E', "E+"),
        // Beyond 15 digits lies the error of binary fractions, as in 2.5499999999999998.
        Data::Float(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        Data::DateTime(time) => match time.as_datetime().filter(|_| time.is_datetime()) {
            Some(time) => time.round_subsecs(0).to_string(),
            None => time.as_f64().to_string(),
        },
        other => other.to_string(),
    }
}
