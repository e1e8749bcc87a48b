//! Refused rows, written as they came, to be mended in a spreadsheet and imported again.

use std::borrow::Cow;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::number::Number;
use crate::reading::Reading;
use crate::record::Place;
use crate::row::Row;
use crate::sheet::Sheet;
use crate::{FileError, Import, Refusal};

/// The column that is added. It comes first, because a bad row may have any number of cells.
pub const PROBLEM: &str = "import_problem";

/// A spreadsheet runs a cell that starts with one of these.
const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];

/// One file for each way in which the refused rows are laid out: `NAME.csv`, `NAME-2.csv` and so on.
pub struct RefusedFiles<'a> {
    import: &'a Import,
    to: &'a Path,
    files: Vec<Output<'a>>,
}

struct Output<'a> {
    model: &'a Sheet,
    path: PathBuf,
    csv: csv::Writer<File>,
}

impl<'a> RefusedFiles<'a> {
    /// Nothing is written until something is refused.
    pub fn new(import: &'a Import, to: &'a Path) -> Self {
        Self { import, to, files: Vec::new() }
    }

    /// Writes every row of the order or SKU.
    pub fn add(&mut self, refusal: &Refusal) -> Result<(), FileError> {
        for run in self.import.groups.runs(refusal.group) {
            let (sheet, rows, _) = run.map_err(FileError::temporary)?;
            let output = self.output_for(&self.import.sheets[sheet as usize])?;
            for row in rows {
                let is_to_blame = refusal.place == Place { sheet, row: row.number };
                output.write(if is_to_blame { &refusal.problem } else { "" }, &row)?;
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Vec<PathBuf>, FileError> {
        let flush = |Output { path, mut csv, .. }| match csv.flush() {
            Ok(()) => Ok(path),
            Err(error) => Err(FileError::new(path.display(), error)),
        };
        self.files.into_iter().map(flush).collect()
    }

    fn output_for(&mut self, sheet: &'a Sheet) -> Result<&mut Output<'a>, FileError> {
        if let Some(index) = self.files.iter().position(|it| are_alike(it.model, sheet)) {
            return Ok(&mut self.files[index]);
        }
        let path = numbered(self.to, self.files.len() + 1);
        let is_input =
            |it: &Sheet| same_file::is_same_file(&it.table.origin.path, &path).unwrap_or(false);
        if self.import.sheets.iter().any(is_input) {
            let problem = "this file is being imported; write the refused rows to another";
            return Err(FileError::new(path.display(), problem));
        }
        // Without a byte-order mark, Excel does not read UTF-8.
        let file =
            File::create(&path).and_then(|mut it| it.write_all("\u{feff}".as_bytes()).map(|()| it));
        let file = file.map_err(|error| FileError::new(path.display(), error))?;
        let csv = csv::WriterBuilder::new()
            .delimiter(sheet.table.separator)
            .flexible(true)
            .from_writer(file);
        let output = self.files.push_mut(Output { model: sheet, path, csv });
        output.write(PROBLEM, &sheet.table.header)?;
        Ok(output)
    }
}

impl Output<'_> {
    fn write(&mut self, problem: &str, row: &Row) -> Result<(), FileError> {
        let table = &self.model.table;
        // A workbook's row ends at its last filled cell.
        let width =
            row.width().max(table.origin.sheet.as_ref().map_or(0, |_| table.header.width()));
        let old_problems = usize::from(table.header.cell(0) == PROBLEM);
        let cells =
            [problem].into_iter().chain((old_problems..width).map(|column| row.cell(column)));
        let written = self.csv.write_record(cells.map(|cell| guard(cell).into_owned()));
        written.map_err(|error| FileError::new(self.path.display(), error))
    }
}

/// Whether two sheets' rows mean the same under one header.
fn are_alike(one: &Sheet, other: &Sheet) -> bool {
    let form =
        |it: &Sheet| (it.table.separator, it.table.origin.sheet.is_some(), it.decimal, it.dates);
    form(one) == form(other) && one.table.header.has_cells_of(&other.table.header)
}

fn numbered(path: &Path, number: usize) -> PathBuf {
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
