//! Rows that share an order id are one order, wherever in the file they lie.

use std::path::Path;

use ciranda_domain::money;
use ciranda_domain::pricing::SentLine;
use ciranda_domain::services::order::{PaymentChoice, Placement};
use ciranda_domain::terms::Method;
use ciranda_input::{Checks, FieldError};
use ciranda_kernel::{EVENT_BYTES_MAX, Timestamp};
use foldhash::HashMap;

use crate::columns::{Field, Schema};
use crate::grid::Row;
use crate::import::{Entry, Fault, Place, Request};
use crate::sheet::{Sheet, plain};
use crate::table::Table;
use crate::{FileError, Options, quoted};

const SCHEMA: Schema = Schema {
    required: &[Field::OrderId, Field::Sku, Field::Quantity, Field::Price],
    optional: &[
        Field::Name,
        Field::Discount,
        Field::Tax,
        Field::ShippingFee,
        Field::OrderedAt,
        Field::CustomerId,
        Field::Currency,
    ],
};

/// How databases and spreadsheets write that there is no value.
const NOBODY: [&str; 6] = ["null", "nan", "na", "n/a", "#n/a", "\\n"];

pub fn open(path: &Path, options: &Options) -> Result<Sheet, FileError> {
    Sheet::new(Table::open(path, &SCHEMA, options)?, options)
}

pub fn id<'a>(sheet: &Sheet, row: Row<'a>) -> &'a str {
    sheet.id(row, Field::OrderId)
}

pub fn group(sheets: &[Sheet]) -> Vec<Vec<Place>> {
    let mut groups: Vec<Vec<Place>> = Vec::new();
    let mut by_id = HashMap::default();
    let mut above: Option<(Place, usize)> = None;
    for (place, sheet, row) in Place::all(sheets) {
        let group = match id(sheet, row) {
            "" => above
                .filter(|(at, _)| at.sheet == place.sheet)
                .filter(|(at, _)| may_continue(sheet, at.within(sheets).1, row))
                .map_or(groups.len(), |(_, group)| group),
            id => *by_id.entry(id).or_insert(groups.len()),
        };
        if group == groups.len() {
            groups.push(Vec::new());
        }
        groups[group].push(place);
        above = Some((place, group));
    }
    groups
}

/// A line with no order id may belong to the order above. Placing that order without it could
/// not be undone, so they are refused together.
fn may_continue(sheet: &Sheet, above: Row, row: Row) -> bool {
    let agrees = |field| ["", sheet.text(above, field)].contains(&sheet.text(row, field));
    let has = |field| !sheet.text(row, field).is_empty();
    (has(Field::Sku) || has(Field::Name) && has(Field::Quantity))
        && agrees(Field::OrderedAt)
        && agrees(Field::CustomerId)
}

/// Exports often overlap, so an order may be in several files, provided it is the same in each.
pub fn entry(
    sheets: &[Sheet],
    group: usize,
    places: &[Place],
    currency: &str,
) -> Result<Entry, Fault> {
    let mut first = None;
    for copy in places.chunk_by(|one, other| one.sheet == other.sheet) {
        let rows = Rows { sheet: copy[0].within(sheets).0, places: copy };
        let request = rows.request(group, currency)?;
        if first.as_ref().is_some_and(|first| *first != request) {
            let other = places[0].within(sheets).0.table.path.display();
            let problem =
                format!("{other} has other rows for this order; keep it whole in one file");
            return Err(Fault(copy[0], problem));
        }
        first = Some(request);
    }
    Ok(first.flatten().map_or(Entry::Skip, Entry::Send))
}

/// One order's rows in one file.
struct Rows<'a> {
    sheet: &'a Sheet,
    places: &'a [Place],
}

impl<'a> Rows<'a> {
    /// `None` for a credit note.
    fn request(&self, group: usize, currency: &str) -> Result<Option<Request>, Fault> {
        let sheet = self.sheet;
        self.each(|row| sheet.table.check_shape(row))?;
        if self.rows().all(|(_, row)| sheet.is_negative(row, Field::Quantity)) {
            return Ok(None);
        }
        let placement = self.placement(currency)?;
        if let Some(invalid) = Checks::of(&placement).first() {
            return Err(self.locate(invalid));
        }
        // The order's first event is within a few bytes of its request's size.
        let body = serde_json::to_vec(&placement).expect("a placement is plain data");
        if body.len() > EVENT_BYTES_MAX {
            let problem = format!("the order's text comes to over {} KiB", EVENT_BYTES_MAX >> 10);
            return Err(Fault(self.places[0], problem));
        }
        let total = placement.worth();
        Ok(Some(Request {
            path: "orders".into(),
            idempotency_key: None,
            body,
            units: placement.lines.iter().map(|line| line.quantity).sum(),
            value: Some((placement.currency, total)),
            group,
        }))
    }

    fn placement(&self, default_currency: &str) -> Result<Placement, Fault> {
        let sheet = self.sheet;
        let ids = self.each(|row| match id(sheet, row) {
            "" => Err(format!("{} is missing; every row needs one", Field::OrderId)),
            id => sheet.check_intact(row, Field::OrderId).map(|()| id),
        })?;
        let currency = self.agreed(Field::Currency, |row| {
            let code = sheet.text(row, Field::Currency).to_uppercase();
            let unknown = || sheet.fault(row, Field::Currency, "is not an ISO 4217 code, like GBP");
            money::decimals(&code).map(|_| code).ok_or_else(unknown)
        })?;
        let currency = currency.unwrap_or_else(|| default_currency.into());
        let customer = self.agreed(Field::CustomerId, |row| {
            sheet.check_intact(row, Field::CustomerId).map(|()| sheet.id(row, Field::CustomerId))
        })?;
        let is_nobody = |id: &str| NOBODY.iter().any(|nobody| id.eq_ignore_ascii_case(nobody));
        let fee = |row| sheet.amount(row, Field::ShippingFee, &currency);
        Ok(Placement {
            id: Some(ids[0].into()),
            customer_id: customer.filter(|id| !is_nobody(id)).map(Into::into),
            lines: self.each(|row| line(sheet, row, &currency))?,
            ordered_at: self.earliest()?,
            shipping_fee: self.agreed(Field::ShippingFee, fee)?.unwrap_or(0),
            currency,
            payment: PaymentChoice {
                method: Method::External,
                paid: Some(true),
                ..PaymentChoice::default()
            },
            notify: Some(false),
            ..Placement::default()
        })
    }

    /// In a file with dates, an order without one is refused, or it would count as sold today.
    fn earliest(&self) -> Result<Option<Timestamp>, Fault> {
        let field = Field::OrderedAt;
        let times = self.values(field, |row| self.sheet.time(row, field))?;
        let earliest = times.into_iter().map(|(_, time)| time).min();
        if earliest.is_none() && self.sheet.table.columns.of(field).is_some() {
            return Err(Fault(self.places[0], format!("{field} is missing")));
        }
        Ok(earliest)
    }

    /// A value of the whole order: any of its rows may give it, but they may not disagree.
    fn agreed<T: PartialEq>(
        &self,
        field: Field,
        read: impl Fn(Row<'a>) -> Result<T, String>,
    ) -> Result<Option<T>, Fault> {
        let mut values = self.values(field, read)?.into_iter();
        let Some((first, value)) = values.next() else { return Ok(None) };
        let Some((place, _)) = values.find(|(_, other)| *other != value) else {
            return Ok(Some(value));
        };
        let first = self.row(first);
        let text = quoted(self.sheet.text(first, field));
        let problem = format!("differs from {text} in row {} of the same order", first.number);
        Err(Fault(place, self.sheet.fault(self.row(place), field, &problem)))
    }

    /// Reads a field wherever it is filled in and does not just repeat the row above.
    fn values<T>(
        &self,
        field: Field,
        read: impl Fn(Row<'a>) -> Result<T, String>,
    ) -> Result<Vec<(Place, T)>, Fault> {
        let (mut values, mut above) = (Vec::new(), "");
        for (place, row) in self.rows() {
            let text = self.sheet.text(row, field);
            if !text.is_empty() && text != above {
                values.push((place, read(row).map_err(|problem| Fault(place, problem))?));
                above = text;
            }
        }
        Ok(values)
    }

    fn each<T>(&self, read: impl Fn(Row<'a>) -> Result<T, String>) -> Result<Vec<T>, Fault> {
        self.rows().map(|(place, row)| read(row).map_err(|problem| Fault(place, problem))).collect()
    }

    /// Turns a path from the domain's checks, such as `lines[2].quantity`, into a row of the file.
    fn locate(&self, FieldError { field, message }: &FieldError) -> Fault {
        let in_line = field.strip_prefix("lines[").and_then(|path| {
            let (index, field) = path.split_once("].")?;
            Some((*self.places.get(index.parse::<usize>().ok()?)?, field))
        });
        let (place, field) = in_line.unwrap_or((self.places[0], field));
        Fault(place, format!("{field} {message}"))
    }

    fn rows(&self) -> impl Iterator<Item = (Place, Row<'a>)> {
        self.places.iter().map(|&place| (place, self.row(place)))
    }

    fn row(&self, place: Place) -> Row<'a> {
        self.sheet.table.grid.row(place.index as usize)
    }
}

fn line(sheet: &Sheet, row: Row, currency: &str) -> Result<SentLine, String> {
    let filled = |field| Some(sheet.text(row, field)).filter(|text| !text.is_empty());
    let extra = |field| filled(field).map_or(Ok(0), |_| sheet.amount(row, field, currency));
    sheet.check_intact(row, Field::Sku)?;
    Ok(SentLine {
        sku: filled(Field::Sku).map(|sku| plain(sku).into()),
        name: filled(Field::Name).map(|name| plain(name).into()),
        quantity: sheet.count(row, Field::Quantity)?,
        unit_price: sheet.amount(row, Field::Price, currency)?,
        discount: extra(Field::Discount)?,
        tax: Some(extra(Field::Tax)?),
        ..SentLine::default()
    })
}
