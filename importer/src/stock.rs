//! Each SKU in a stock file is one count at each of its locations.

use ciranda_domain::limits::ON_HAND;
use ciranda_input::Checks;
use indexmap::IndexMap;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use crate::field::Field;
use crate::groups::Belongs;
use crate::record::{Cell, Fault, Record, plain};
use crate::request::{Post, Request};
use crate::row::Row;
use crate::sheet::Sheet;
use crate::source::Origin;
use crate::table::Table;
use crate::{FileError, Options, layouts, quoted};

const NOT_STOCKED: &str = "not stocked";

pub fn find_table(origin: &Origin, text: &str, options: &Options) -> Result<Table, String> {
    let table = Table::find(origin, text, layouts::OF_STOCK, options)?;
    // An order file also has SKUs and quantities, which would overwrite the stock counts.
    let is_export = layouts::OF_ORDERS
        .iter()
        .any(|it| it.is_platform() && it.fits(&table.header, &options.ignore));
    let names = |field| layouts::clearly_names(&table.header, field);
    if (is_export || names(Field::OrderId)) && !names(Field::OnHand) {
        let problem = "this looks like a file of orders: use `import orders`, or call the column \
                       of counts on_hand";
        return Err(problem.into());
    }
    Ok(table)
}

pub fn belongs<'a>(table: &Table, _: Option<&Row>, row: &'a Row) -> Belongs<'a> {
    match table.cell(row, Field::Sku) {
        "" => Belongs::Alone,
        sku => Belongs::To(plain(sku)),
    }
}

/// It is made from the cells, so that saving a file again with other line ends, separators or
/// quotes does not turn it into a new count.
pub fn add_to_fingerprint(hasher: &mut blake3::Hasher, row: &Row) {
    for cell in row.cells().filter(|cell| !cell.is_empty()) {
        hasher.update(cell.as_bytes()).update(b"\0");
    }
    hasher.update(b"\n");
}

pub fn check_locations(sheet: &Sheet, of_shop: &[String]) -> Result<(), FileError> {
    let unknown =
        sheet.locations.iter().filter(|name| resolve(sheet, name, Some(of_shop)).is_none());
    let unknown = Vec::from_iter(unknown.take(10).map(|name| quoted(name)));
    if unknown.is_empty() {
        return Ok(());
    }
    let problem = format!(
        "the shop has no location {}; start it with --locations that include these, or rename them \
         in the file. If the column is not of locations, leave it out with --ignore HEADER",
        unknown.join(", ")
    );
    Err(FileError::new(&sheet.table.origin, problem))
}

/// The shop's name for a location. It is empty for the shop's first, where a count that names none
/// goes. If the file and the shop each have only one, they are the same whatever they are called.
fn resolve<'a>(sheet: &Sheet, name: &'a str, of_shop: Option<&'a [String]>) -> Option<&'a str> {
    let Some(all) = of_shop else { return Some(name) };
    if name.is_empty() || (all.len() == 1 && sheet.locations.len() == 1) {
        return Some("");
    }
    let index = location_index(name, all)?;
    Some(if index == 0 { "" } else { &all[index] })
}

pub fn location_index(name: &str, of_shop: &[String]) -> Option<usize> {
    let is_alike = |it: &String| plain(it).to_lowercase() == name.to_lowercase();
    of_shop.iter().position(|it| it == name).or_else(|| of_shop.iter().position(is_alike))
}

/// `None` for a product that a platform lists with no SKU, or stocks nowhere.
pub fn request(
    records: &[Record],
    fingerprint: &blake3::Hash,
    of_shop: Option<&[String]>,
) -> Result<Option<Request>, Fault> {
    let sku = records[0].cell(Field::Sku);
    records.iter().try_for_each(|record| record.check_shape())?;
    if sku.text.is_empty() && sku.record.sheet.table.layout.is_platform() {
        return Ok(None);
    }
    if matches!(sku.intact()?.text, "" | "." | "..") {
        return Err(sku.fault("cannot stand in a URL"));
    }
    let (mut counts, mut notice) = (IndexMap::<String, (i64, u32)>::new(), None);
    for (name, cell) in records.iter().flat_map(|record| cells_of(*record)) {
        let (name, row) = (plain(name), cell.record.place.row);
        let location = resolve(cell.record.sheet, &name, of_shop);
        let location = location.ok_or_else(|| {
            cell.record.fault(format!("the shop has no location {}", quoted(&name)))
        })?;
        if cell.is_negative() {
            notice = Some(format!("{} is set to 0, from {}", quoted(sku.text), quoted(cell.text)));
        }
        let on_hand = if cell.is_negative() { 0 } else { cell.count()? };
        check(sku.text, on_hand).map_err(|problem| cell.record.fault(problem))?;
        let (first, first_row) = *counts.entry(location.into()).or_insert((on_hand, row));
        if first != on_hand {
            return Err(
                cell.fault(&format!("differs from {first} in row {first_row} for the same SKU"))
            );
        }
    }
    let path = format!("stock/{}/count", utf8_percent_encode(&plain(sku.text), NON_ALPHANUMERIC));
    let post = |(location, (on_hand, _)): (&String, &(i64, u32))| {
        let (mut count, mut body) =
            (format!("{path} {on_hand}"), json!({"on_hand": on_hand, "reason": "import"}));
        if !location.is_empty() {
            count = format!("{count} {location}");
            body["location"] = json!(location);
        }
        let key = blake3::keyed_hash(fingerprint.as_bytes(), count.as_bytes());
        Post {
            path: path.clone(),
            idempotency_key: Some(format!("import-{key}")),
            body: body.to_string().into(),
        }
    };
    let (posts, units) =
        (Vec::from_iter(counts.iter().map(post)), counts.values().map(|it| it.0).sum());
    Ok((!posts.is_empty()).then(|| Request { posts, units, notice, ..Request::default() }))
}

/// A row's counts, each with the name of its location.
fn cells_of(record: Record<'_>) -> impl Iterator<Item = (&str, Cell<'_>)> {
    let table = &record.sheet.table;
    let by_column =
        table.columns.of_locations.iter().map(move |&n| record.cell_at(n, Field::OnHand));
    let own = record.cell(Field::NewOnHand).filled().or_else(|| record.cells(Field::OnHand).next());
    let own = own.map(|cell| (record.cell(Field::Location).text, cell));
    let is_stocked = |(_, cell): &(&str, Cell)| {
        !table.layout.is_platform()
            || !(cell.text.is_empty() || cell.text.eq_ignore_ascii_case(NOT_STOCKED))
    };
    by_column.map(|cell| (cell.header, cell)).chain(own).filter(is_stocked)
}

fn check(sku: &str, on_hand: i64) -> Result<(), String> {
    let faults = Checks::run(|checks| {
        checks.label("sku", Some(sku));
        checks.within("on_hand", on_hand, ON_HAND);
    });
    faults.first().map_or(Ok(()), |invalid| Err(format!("{} {}", invalid.field, invalid.message)))
}
