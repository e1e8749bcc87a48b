//! Reads every file through once, before anything is sent, so that an unreadable one stops them all.

use std::path::{Path, PathBuf};

use crate::columns::{self, fold};
use crate::groups::{Belongs, Grouper, Groups};
use crate::layouts::Holds;
use crate::row::Row;
use crate::sheet::Sheet;
use crate::source::{self, Splitter, Text};
use crate::survey::Survey;
use crate::table::Table;
use crate::{FileError, Options, orders, quoted, stock};

/// Says which group a row of data is in, given the one above it.
type Grouping = for<'a> fn(&Table, Option<&Row>, &'a Row) -> Belongs<'a>;

struct Files<'a> {
    options: &'a Options,
    grouping: Grouping,
    grouper: Grouper,
    sheets: Vec<Sheet>,
}

pub fn of_orders(paths: &[PathBuf], options: &Options) -> Result<(Vec<Sheet>, Groups), FileError> {
    let (mut files, mut lacks_lines) = (Files::new(options, orders::belongs)?, None);
    for path in paths {
        for (origin, mut text) in source::open(path, options)? {
            let failed = |problem| FileError::new(&origin, problem);
            let found = text.ahead().and_then(|top| orders::find_table(&origin, top, options));
            let (table, why_no_lines) = found.map_err(failed)?;
            lacks_lines = lacks_lines.or(why_no_lines.map(failed));
            files.read(table, text, |_| ())?;
        }
    }
    let has_lines = files.sheets.iter().any(|sheet| sheet.table.layout.holds == Holds::Lines);
    if let Some(error) = lacks_lines.filter(|_| !has_lines) {
        return Err(error);
    }
    let (sheets, groups) = files.finish()?;
    orders::check_join(&sheets, options)?;
    orders::check_unread(&sheets, options).map(|()| (sheets, groups))
}

pub fn of_stock(
    path: &Path,
    options: &Options,
    content: &mut blake3::Hasher,
) -> Result<(Vec<Sheet>, Groups), FileError> {
    let mut files = Files::new(options, stock::belongs)?;
    for (origin, mut text) in source::open(path, options)? {
        let found = text.ahead().and_then(|top| stock::find_table(&origin, top, options));
        let table = found.map_err(|problem| FileError::new(&origin, problem))?;
        files.read(table, text, |row| stock::add_to_fingerprint(content, row))?;
    }
    files.finish()
}

impl<'a> Files<'a> {
    fn new(options: &'a Options, grouping: Grouping) -> Result<Self, FileError> {
        let grouper = Grouper::new().map_err(FileError::temporary)?;
        Ok(Self { options, grouping, grouper, sheets: Vec::new() })
    }

    /// `see` is shown every row, titles and headers too.
    fn read(
        &mut self,
        table: Table,
        mut text: Text,
        mut see: impl FnMut(&Row),
    ) -> Result<(), FileError> {
        let (mut splitter, mut survey) = (Splitter::new(table.separator), Survey::new(&table));
        let (failed, mut above) = (|problem| FileError::new(&table.origin, problem), None);
        while let Some(row) = text.next_row(&mut splitter).map_err(failed)? {
            see(&row);
            if table.is_data(&row) {
                survey.take(&table, &row);
                let belongs = (self.grouping)(&table, above.as_ref(), &row);
                self.grouper
                    .add(self.sheets.len() as u32, &row, belongs)
                    .map_err(FileError::temporary)?;
                above = Some(row);
            }
        }
        self.sheets.push(Sheet::new(table, survey, self.options)?);
        Ok(())
    }

    /// A header or a sheet that a flag names need not be in every file, but must be in one.
    fn finish(self) -> Result<(Vec<Sheet>, Groups), FileError> {
        let tables = || self.sheets.iter().map(|sheet| &sheet.table);
        let is_absent = |header: &&String| {
            !header.is_empty()
                && !tables().any(|it| it.header.cells().any(|cell| fold(cell) == fold(header)))
        };
        let mappings = self
            .options
            .map
            .iter()
            .filter(|it| tables().any(|table| table.layout.has_field(it.field)));
        let header = mappings.map(|it| &it.header).find(is_absent).map(|it| columns::not_found(it));
        let sheet =
            self.options.sheets.iter().find(|name| !tables().any(|it| it.origin.is_sheet(name)));
        let sheet = sheet.map(|name| {
            format!("no sheet that has rows is called {}, as --sheet says", quoted(name))
        });
        if let Some((problem, first)) = header.or(sheet).zip(tables().next()) {
            return Err(FileError::new(first.origin.path.display(), problem));
        }
        Ok((self.sheets, self.grouper.finish().map_err(FileError::temporary)?))
    }
}
