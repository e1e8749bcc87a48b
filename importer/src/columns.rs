//! Works out which column holds what, from the names in a header.

use std::str::FromStr;

use strum::{EnumCount, VariantArray, VariantNames};

use crate::Options;
use crate::field::Field;
use crate::layouts::{Holds, Layout};
use crate::row::Row;

/// `FIELD=HEADER`: the column that holds a field. With no header, no column does.
#[derive(Clone, Debug)]
pub struct Mapping {
    pub(crate) field: Field,
    pub(crate) header: String,
}

impl FromStr for Mapping {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (field, header) = text.split_once('=').ok_or("write FIELD=HEADER, like sku=Artikel")?;
        let field = field.trim().parse().map_err(|_| {
            let fields = <Field as VariantNames>::VARIANTS.join(", ");
            format!("there is no field {field:?}; the fields are {fields}")
        })?;
        Ok(Self { field, header: header.trim().into() })
    }
}

pub struct Columns {
    by_field: [Vec<usize>; Field::COUNT],
    /// Those that the user or the layout says to leave unread.
    ignored: Vec<usize>,
    /// In a file of stock with a column for each location.
    pub of_locations: Vec<usize>,
}

/// Why a row will not do as the header.
pub struct Mismatch {
    /// How many fields it did name: the row that names most is the one to complain about.
    pub named: usize,
    pub problem: String,
}

impl Columns {
    pub fn find(header: &Row, layout: &Layout, options: &Options) -> Result<Self, Mismatch> {
        let names: Vec<String> = header.cells().map(fold).collect();
        let called = |wanted: Vec<String>| -> Vec<usize> {
            (0..names.len())
                .filter(|&n| !names[n].is_empty() && wanted.contains(&names[n]))
                .collect()
        };
        let map = Vec::from_iter(options.map.iter().filter(|it| layout.has_field(it.field)));
        let mapped = called(map.iter().map(|it| fold(&it.header)).collect());
        let mut ignored = called(options.ignore.iter().map(|it| fold(it)).collect());
        let (mut by_field, mut problems) = ([const { Vec::new() }; Field::COUNT], Vec::new());
        for &field in <Field as VariantArray>::VARIANTS.iter().filter(|it| layout.has_field(**it)) {
            let tiers = layout.headers(field).split(';').map(|tier| {
                let mut found = called(tier.split(',').map(fold).collect());
                found.retain(|column| !mapped.contains(column) && !ignored.contains(column));
                found
            });
            let usual = Vec::from_iter(tiers.filter(|found| !found.is_empty()));
            // A mapping is for whichever of the files has its header.
            let mut mappings = map.iter().filter(|it| it.field == field).rev();
            let chosen = mappings.find_map(|it| {
                let found = called(vec![fold(&it.header)]);
                (it.header.is_empty() || !found.is_empty()).then_some(found)
            });
            if chosen.is_some() {
                ignored.extend(usual.iter().flatten());
            }
            let found = chosen.or(usual.into_iter().next()).unwrap_or_default();
            if let ([one, other, ..], false) = (&found[..], field.repeats()) {
                problems.push(format!(
                    "both {:?} and {:?} could be {field}: rename one, or choose with --map {field}=HEADER",
                    header.cell(*one),
                    header.cell(*other),
                ));
            }
            by_field[field as usize] = found;
        }
        ignored.extend(called(layout.unread.split(',').map(fold).collect()));
        let mut columns = Self { by_field, ignored, of_locations: Vec::new() };
        columns.prefer_amounts(&mapped);
        if layout.holds == Holds::Stock
            && layout.is_platform()
            && !columns.has(Field::Location)
            && !columns.has(Field::OnHand)
        {
            let is_location = |n: &usize| {
                columns.is_unknown(*n)
                    && !names[*n].is_empty()
                    && header.cell(*n) != crate::refused::PROBLEM
            };
            columns.of_locations = (0..names.len()).filter(is_location).collect();
        }
        problems.extend(columns.missing(layout, &map));
        if problems.is_empty() {
            return Ok(columns);
        }
        Err(Mismatch { named: columns.all().count(), problem: problems.join("; ") })
    }

    pub fn of(&self, field: Field) -> &[usize] {
        &self.by_field[field as usize]
    }

    pub fn has(&self, field: Field) -> bool {
        !self.of(field).is_empty()
    }

    pub fn all(&self) -> impl Iterator<Item = (Field, usize)> {
        let fields = <Field as VariantArray>::VARIANTS.iter();
        fields.flat_map(|&field| self.of(field).iter().map(move |&column| (field, column)))
    }

    pub fn reads(&self, column: usize) -> bool {
        self.all().any(|(_, read)| read == column)
            || self.of_locations.binary_search(&column).is_ok()
    }

    /// Whether nobody has said what it is, or that it does not matter.
    pub fn is_unknown(&self, column: usize) -> bool {
        !self.reads(column) && !self.ignored.contains(&column)
    }

    pub fn ignore(&mut self, field: Field) {
        self.ignored.append(&mut self.by_field[field as usize]);
    }

    /// Beside an amount a rate adds no money, so it is read only if `--map` names it.
    fn prefer_amounts(&mut self, mapped: &[usize]) {
        for (amount, rate) in [(Field::Discount, Field::DiscountRate), (Field::Tax, Field::TaxRate)]
        {
            if self.has(amount) && !self.of(rate).iter().any(|column| mapped.contains(column)) {
                self.ignore(rate);
            }
        }
    }

    fn missing(&self, layout: &Layout, map: &[&Mapping]) -> impl Iterator<Item = String> {
        use Field::*;
        let required: &[Field] = match layout.holds {
            Holds::Lines => &[OrderId, Sku, Quantity, Price],
            Holds::Orders => &[OrderId],
            Holds::Stock => &[Sku, OnHand],
        };
        let mapping = move |field| map.iter().rfind(|it| it.field == field).map(|it| &*it.header);
        let is_met = move |field| match field {
            _ if self.has(field) => true,
            Sku => {
                layout.holds == Holds::Lines && (layout.is_platform() || mapping(Sku) == Some(""))
            }
            Price => self.has(LinePrice),
            OnHand => !self.of_locations.is_empty(),
            _ => false,
        };
        required.iter().filter(move |field| !is_met(**field)).map(move |&field| {
            match mapping(field) {
                None | Some("") => {
                    format!("no column for {field}: name it with --map {field}=HEADER")
                }
                Some(header) => not_found(header),
            }
        })
    }
}

impl Layout {
    pub fn has_field(&self, field: Field) -> bool {
        if self.holds == Holds::Stock {
            Field::OF_STOCK.contains(&field)
        } else {
            field.is_of_orders()
        }
    }
}

pub fn not_found(header: &str) -> String {
    format!("no column is called {header:?}, as --map says")
}

/// Makes `Unit Price`, `unit_price` and `UnitPrice` equal. Other signs stay, since `Discount %`
/// is not an amount and `Price (€)` is not in pounds.
pub fn fold(header: &str) -> String {
    let is_filler = |c: &char| c.is_whitespace() || "_-.:#".contains(*c);
    header.chars().filter(|c| !is_filler(c)).flat_map(char::to_lowercase).collect()
}
