//! A table that has been read through, with the conventions that the user named or its cells prove.

use indexmap::IndexSet;

use crate::date::DateOrder;
use crate::field::Field;
use crate::number::DecimalMark;
use crate::shape::Shape;
use crate::survey::Survey;
use crate::table::Table;
use crate::units::Units;
use crate::unread::Unread;
use crate::{FileError, Options, columns, quoted};

pub struct Sheet {
    pub table: Table,
    pub shape: Shape,
    pub decimal: Option<DecimalMark>,
    pub dates: Option<DateOrder>,
    /// What its figures allow. The import narrows that down, and sets `units` to the one that is left.
    pub possible_units: Vec<Units>,
    pub units: Units,
    pub locations: IndexSet<String>,
    pub unread: Unread,
}

impl Sheet {
    pub fn new(mut table: Table, survey: Survey, options: &Options) -> Result<Self, FileError> {
        let dates =
            options.dates.map_or_else(|| date_order(&table, &survey), |named| Ok(Some(named)));
        let dates = dates.map_err(|problem| FileError::new(&table.origin, problem))?;
        // Some files have the way of shipping under that header, and an empty total checks nothing.
        let is_vague = columns::fold(table.header_of(Field::ShippingFee)) == "shipping";
        for field in [Field::OrderTotal].into_iter().chain(is_vague.then_some(Field::ShippingFee)) {
            if !survey.with_figures.contains(&field) {
                table.columns.ignore(field);
            }
        }
        let decimal = options.decimal.or(survey.decimal.convention());
        let (possible_units, units) = (survey.figures.ways(&table, options), Units::default());
        let Survey { shape, locations, unread, .. } = survey;
        Ok(Self { table, shape, decimal, dates, possible_units, units, locations, unread })
    }
}

/// `None` if no date depends on it.
fn date_order(table: &Table, survey: &Survey) -> Result<Option<DateOrder>, String> {
    // A spreadsheet converts the dates that it can read in its own order, and leaves the rest as text.
    if table.origin.sheet.is_some()
        && !survey.dates.is_none()
        && survey.plain_dates_can_turn == Some(true)
    {
        return Err("some dates are text, and the spreadsheet may have turned the others' days and months \
                    round; import the file as it was exported, or if they are right, say how to read the \
                    text with --dates day-first or --dates month-first"
            .into());
    }
    let (None, Some((row, cell))) = (survey.dates.convention(), &survey.ambiguous_date) else {
        return Ok(survey.dates.convention());
    };
    // A spreadsheet that had turned the dates round would hardly have kept this very form.
    let is_as_exported = cell.len() == "03/04/24".len() && cell.matches('/').count() == 2;
    let usual = table.layout.dates.filter(|_| is_as_exported && survey.dates.is_none());
    usual.map(Some).ok_or_else(|| {
        let cell = quoted(cell);
        format!(
            "row {row}: the date {cell} is ambiguous; say which comes first with \
             --dates day-first or --dates month-first"
        )
    })
}
