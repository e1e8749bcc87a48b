//! Rows that share an order id are one order, wherever in the files they lie.

mod lines;
mod parties;
mod progress;
mod rows;
mod tax;
mod totals;

use ciranda_domain::money;
use ciranda_domain::services::order::{OrderImport, Placement};
use ciranda_input::{Body, Checks};
use ciranda_kernel::EVENT_BYTES_MAX;
use serde::Serialize;

use self::progress::{Arrival, Progress};
use self::rows::Rows;
use crate::field::Field;
use crate::groups::Belongs;
use crate::layouts::{self, Holds};
use crate::record::{self, Fault, Record};
use crate::request::{OrderSummary, Post, Request};
use crate::row::Row;
use crate::sheet::Sheet;
use crate::source::Origin;
use crate::table::Table;
use crate::{FileError, Options, stock};

const DEFAULT_CURRENCY: &str = "GBP";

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

/// `None` for a credit note. Exports often overlap, so an order may be in several files, provided
/// that it is the same in each.
pub fn request(
    records: &[Record],
    sheets: &[Sheet],
    options: &Options,
    locations: &[String],
) -> Result<Option<Request>, Fault> {
    records.iter().try_for_each(|record| record.check_shape())?;
    let holds_orders = |sheet: &Sheet| sheet.table.layout.holds == Holds::Orders;
    let (own, lines): (Vec<Record>, Vec<Record>) =
        records.iter().partition(|it| holds_orders(it.sheet));
    if lines.is_empty() {
        return Err(records[0].fault("no file has any lines of this order"));
    }
    // A platform's export is whole by itself.
    let is_joined = !lines[0].sheet.table.layout.is_platform();
    if let Some(of_orders) =
        sheets.iter().find(|it| holds_orders(it) && own.is_empty() && is_joined)
    {
        return Err(lines[0].fault(format!("{} has no row for this order", of_orders.table.origin)));
    }
    let mut first = None;
    for copy in lines.chunk_by(|one, other| one.place.sheet == other.place.sheet) {
        let request = request_of(Rows::new(own.clone(), copy.into()), options, locations)?;
        if first.as_ref().is_some_and(|first| *first != request) {
            let other = &lines[0].sheet.table.origin;
            return Err(copy[0].fault(format!(
                "{other} has other rows for this order; keep it whole in one file"
            )));
        }
        first = Some(request);
    }
    Ok(first.flatten())
}

fn request_of(
    mut rows: Rows,
    options: &Options,
    locations: &[String],
) -> Result<Option<Request>, Fault> {
    if rows.lines.iter().all(|line| line.cell(Field::Quantity).is_negative()) {
        return Ok(None);
    }
    let mut order = heading(&rows, options, locations)?;
    let progress = Progress::read(&mut rows, options)?;
    lines::price(&mut order, &rows, progress.is_cancelled)?;
    totals::add_tax_and_check(&mut order, &rows, options)?;
    parties::read(&mut order, &rows);

    let (total, units) =
        (order.worth(), order.lines.iter().map(|it| it.quantity).fold(0, i64::saturating_add));
    let (id, currency) = (order.id.clone().unwrap_or_default(), order.currency.clone());
    let Arrival { status, refunded, past, notice } = progress.arrival(&mut order, &rows)?;
    let post = match past {
        Some(past) => post("history/orders", &OrderImport { order, past }, &rows)?,
        None => post("orders", &order, &rows)?,
    };
    let notice = notice.map(|notice| format!("order {id} {notice}"));
    let order = Some(OrderSummary { id, status, currency, total, refunded });
    Ok(Some(Request { posts: vec![post], units, order, notice, ..Request::default() }))
}

/// All but the order's lines, money and people.
fn heading(rows: &Rows, options: &Options, locations: &[String]) -> Result<Placement, Fault> {
    for record in rows.all() {
        if record::order_id(&record.sheet.table, record.row).is_empty() {
            return Err(record.fault(format!("{} is missing; every row needs one", Field::OrderId)));
        }
        record.cell(Field::OrderId).intact()?;
    }
    let first = rows.lines[0];
    let currency = currency(rows, options)?;
    let customer = rows.agreed(Field::CustomerId, |cell| Ok(record::id(cell.intact()?.text)))?;
    // In a file with dates, an order without one is refused, or it would count as sold today.
    let ordered_at = rows.times(Field::OrderedAt)?.into_iter().min();
    if ordered_at.is_none() && rows.has(Field::OrderedAt) {
        return Err(first.fault(format!("{} is missing", Field::OrderedAt)));
    }
    let location =
        rows.text(Field::Location).and_then(|name| stock::location_index(&name, locations));
    Ok(Placement {
        id: Some(record::order_id(&first.sheet.table, first.row).into()),
        customer_id: customer.map(Into::into),
        currency,
        ordered_at,
        notify: Some(false),
        locations: location.map(|index| vec![locations[index].as_str().into()]),
        ..Placement::default()
    })
}

fn currency(rows: &Rows, options: &Options) -> Result<String, Fault> {
    let own = rows.agreed(Field::Currency, |cell| {
        let code = cell.text.to_uppercase();
        money::decimals(&code)
            .map(|_| code)
            .ok_or_else(|| cell.fault("is not an ISO 4217 code, like GBP"))
    })?;
    let (price, named) = (rows.lines[0].cell(Field::Price), options.currency.as_deref());
    let table = &price.record.sheet.table;
    let by_sign = || table.layout.has_currency_signs.then(|| price.currency(named)).flatten();
    match own.or_else(by_sign).or(named.map(Into::into)) {
        Some(code) => Ok(code),
        // A workbook shows the sign, and stores only the number.
        None if table.layout.has_currency_signs && table.origin.sheet.is_some() => {
            Err(price.fault("has no sign; name the currency with --currency"))
        }
        None => Ok(DEFAULT_CURRENCY.into()),
    }
}

fn post(path: &str, body: &(impl Body + Serialize), rows: &Rows) -> Result<Post, Fault> {
    if let Some(invalid) = Checks::of(body).first() {
        return Err(rows.locate(invalid));
    }
    // The order's first event is within a few bytes of its request's size.
    let body = serde_json::to_vec(body).expect("a request is plain data");
    if body.len() > EVENT_BYTES_MAX {
        return Err(
            rows.fault(format!("the order's text comes to over {} KiB", EVENT_BYTES_MAX >> 10))
        );
    }
    Ok(Post { path: path.into(), idempotency_key: None, body })
}
