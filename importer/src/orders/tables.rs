//! What is settled about files of orders before any order is read: their kind, and how they join.

use crate::columns::fold;
use crate::field::Field;
use crate::groups::Belongs;
use crate::layouts::{self, Holds};
use crate::row::Row;
use crate::sheet::Sheet;
use crate::source::Origin;
use crate::table::Table;
use crate::{FileError, Options, quoted, record};

/// A file with no lines may hold the orders for another that has them. With such a table comes why
/// it has no lines, which is the error if no file has any.
pub fn find_table(
    origin: &Origin,
    text: &str,
    options: &Options,
) -> Result<(Table, Option<String>), String> {
    let why_no_lines = match Table::find(origin, text, layouts::OF_ORDERS, options) {
        Ok(table) => return Ok((table, None)),
        Err(problem) => problem,
    };
    let has_no_lines = |table: &Table| {
        let is_of_line = |&field: &Field| {
            table.columns.has(field) || layouts::clearly_names(&table.header, field)
        };
        !([Field::Quantity, Field::Price].iter().any(is_of_line) || table.header.width() < 2)
    };
    match Table::find(origin, text, layouts::OF_ORDERS_WITHOUT_LINES, options) {
        Ok(table) if has_no_lines(&table) => Ok((table, Some(why_no_lines))),
        _ => Err(why_no_lines),
    }
}

/// A line with no order id may belong to the order above. Placing that order without it could
/// not be undone, so they are refused together.
pub fn belongs<'a>(table: &Table, above: Option<&Row>, row: &'a Row) -> Belongs<'a> {
    let has = |field| !table.cell(row, field).is_empty();
    let may_continue = |above| {
        let agrees = |field| ["", table.cell(above, field)].contains(&table.cell(row, field));
        (has(Field::Sku) || has(Field::Name) && has(Field::Quantity))
            && agrees(Field::OrderedAt)
            && agrees(Field::CustomerId)
    };
    match record::order_id(table, row) {
        "" if above.is_some_and(may_continue) => Belongs::WithRowAbove,
        "" => Belongs::Alone,
        id => Belongs::To(id.into()),
    }
}

/// Lines that refer to a table's `id` must not be joined to its order numbers, or the other way round.
pub fn check_join(sheets: &[Sheet], options: &Options) -> Result<(), FileError> {
    let key = |sheet: &Sheet| fold(sheet.table.header_of(Field::OrderId));
    let (of_orders, of_lines): (Vec<_>, Vec<_>) =
        sheets.iter().partition(|it| it.table.layout.holds == Holds::Orders);
    let is_chosen = |sheet| {
        options.map.iter().any(|it| it.field == Field::OrderId && fold(&it.header) == key(sheet))
    };
    for sheet in of_orders
        .into_iter()
        .filter(|it| !is_chosen(it) && of_lines.iter().any(|lines| key(lines) != key(it)))
    {
        if let Some((_, id)) = sheet
            .table
            .unread()
            .find(|(n, name)| fold(name) == "id" && sheet.table.columns.is_unknown(*n))
        {
            let (id, other) = (quoted(id), quoted(sheet.table.header_of(Field::OrderId)));
            let problem = format!(
                "the lines may refer to {id} or to {other}; leave the other out with --ignore HEADER"
            );
            return Err(FileError::new(&sheet.table.origin, problem));
        }
    }
    Ok(())
}

pub fn check_unread(sheets: &[Sheet], options: &Options) -> Result<(), FileError> {
    for sheet in sheets {
        let is_joined = |other: &&Sheet| other.table.layout.holds != sheet.table.layout.holds;
        let is_settled = |field| {
            let is_waived = field != Field::OrderTotal
                && options.map.iter().any(|it| it.field == field && it.header.is_empty());
            is_waived
                || sheets
                    .iter()
                    .filter(is_joined)
                    .chain([sheet])
                    .any(|it| it.table.columns.has(field))
        };
        let checked = sheet.unread.check(&sheet.table, is_settled);
        checked.map_err(|problem| FileError::new(&sheet.table.origin, problem))?;
    }
    Ok(())
}
