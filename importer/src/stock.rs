//! Each SKU in a stock file is one count.

use std::path::Path;

use ciranda_domain::limits::ON_HAND;
use ciranda_input::Checks;
use indexmap::IndexMap;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::columns::{Field, Schema};
use crate::grid::Row;
use crate::import::{Entry, Fault, Place, Request};
use crate::sheet::{Sheet, plain};
use crate::table::Table;
use crate::{FileError, Options};

const SCHEMA: Schema = Schema { required: &[Field::Sku, Field::OnHand], optional: &[] };

pub fn open(path: &Path, options: &Options) -> Result<Sheet, FileError> {
    let table = Table::open(path, &SCHEMA, options)?;
    // An order file also has SKUs and quantities, which would overwrite the stock counts.
    if Field::OrderId.is_named_in(table.header()) && !Field::OnHand.is_named_in(table.header()) {
        let problem = "this looks like a file of orders: use `import orders`, or call the column \
                       of counts on_hand";
        return Err(FileError { path: path.into(), problem: problem.into() });
    }
    Sheet::new(table, options)
}

pub fn id<'a>(sheet: &Sheet, row: Row<'a>) -> &'a str {
    sheet.text(row, Field::Sku)
}

pub fn group(sheets: &[Sheet]) -> Vec<Vec<Place>> {
    let mut groups = IndexMap::<_, Vec<Place>>::new();
    for (place, sheet, row) in Place::all(sheets) {
        let sku = id(sheet, row);
        // Each row with no SKU is a group of its own.
        groups.entry((plain(sku), sku.is_empty().then_some(place.index))).or_default().push(place);
    }
    groups.into_values().collect()
}

/// Made from the cells, so that saving a file again with other line ends, separators or quotes
/// does not turn it into a new count.
pub fn fingerprint(sheet: &Sheet, attempt: &[u8]) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new();
    for row in sheet.table.grid.rows() {
        for cell in row.cells().filter(|cell| !cell.is_empty()) {
            hasher.update(cell.as_bytes()).update(b"\0");
        }
        hasher.update(b"\n");
    }
    hasher.update(attempt).finalize()
}

pub fn entry(
    sheets: &[Sheet],
    group: usize,
    places: &[Place],
    fingerprint: &blake3::Hash,
) -> Result<Entry, Fault> {
    let (sheet, first) = places[0].within(sheets);
    let on_hand = count(sheet, first).map_err(|problem| Fault(places[0], problem))?;
    for &place in &places[1..] {
        let row = place.within(sheets).1;
        if count(sheet, row).map_err(|problem| Fault(place, problem))? != on_hand {
            let problem =
                format!("differs from {on_hand} in row {} for the same SKU", first.number);
            return Err(Fault(place, sheet.fault(row, Field::OnHand, &problem)));
        }
    }
    let path =
        format!("stock/{}/count", utf8_percent_encode(&plain(id(sheet, first)), NON_ALPHANUMERIC));
    let key = blake3::keyed_hash(fingerprint.as_bytes(), format!("{path} {on_hand}").as_bytes());
    Ok(Entry::Send(Request {
        path,
        idempotency_key: Some(format!("import-{key}")),
        body: serde_json::json!({"on_hand": on_hand, "reason": "import"}).to_string().into(),
        units: on_hand,
        value: None,
        group,
    }))
}

fn count(sheet: &Sheet, row: Row) -> Result<i64, String> {
    sheet.table.check_shape(row)?;
    sheet.check_intact(row, Field::Sku)?;
    let sku = id(sheet, row);
    if matches!(sku, "" | "." | "..") {
        return Err(sheet.fault(row, Field::Sku, "cannot stand in a URL"));
    }
    let on_hand = sheet.count(row, Field::OnHand)?;
    let faults = Checks::run(|checks| {
        checks.label("sku", Some(sku));
        checks.within("on_hand", on_hand, ON_HAND);
    });
    faults
        .first()
        .map_or(Ok(on_hand), |invalid| Err(format!("{} {}", invalid.field, invalid.message)))
}
