//! Rows that share an order id are one order, wherever in the files they lie.

mod arrival;
mod lines;
mod parties;
mod progress;
mod rows;
mod tables;
mod tax;
mod totals;

use ciranda_domain::money;
use ciranda_domain::services::order::{OrderImport, Placement};
use ciranda_input::{Body, Checks};
use ciranda_kernel::EVENT_BYTES_MAX;

use self::arrival::Arrival;
use self::progress::Progress;
use self::rows::Rows;
pub use self::tables::{belongs, check_join, check_unread, find_table};
use crate::field::Field;
use crate::layouts::Holds;
use crate::record::{self, Fault, Record};
use crate::request::{OrderSummary, Post, Request};
use crate::sheet::Sheet;
use crate::{Options, stock};

const DEFAULT_CURRENCY: &str = "GBP";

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
    let Arrival { status, refunded, past, notice } = arrival::of(&mut order, &rows, progress)?;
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
        id: Some(
            options.prefix.clone()
                + &record::order_id(&first.sheet.table, first.row).replace('#', ""),
        ),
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

fn post(path: &str, body: &impl Body, rows: &Rows) -> Result<Post, Fault> {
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
