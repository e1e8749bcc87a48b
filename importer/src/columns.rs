//! Works out which column holds what, from the names in a header.

use std::str::FromStr;

use strum::{EnumCount, VariantNames};

use crate::grid::Row;

/// What a column can hold.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumCount,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case")]
pub enum Field {
    OrderId,
    Sku,
    Quantity,
    Price,
    Name,
    Discount,
    Tax,
    ShippingFee,
    OrderedAt,
    CustomerId,
    Currency,
    OnHand,
}

impl Field {
    /// Usual headers, as [`fold`] writes them: first the unambiguous ones, then those that count
    /// only when a file has none of the first.
    fn headers(self) -> [&'static str; 2] {
        match self {
            Self::OrderId => [
                "orderid orderno ordernumber orderref invoiceno invoicenumber invoiceid",
                "order invoice id",
            ],
            Self::Sku => ["sku", "stockcode productcode itemcode productid itemid itemsku"],
            Self::Quantity => ["quantity qty", "units quantityordered"],
            Self::Price => ["unitprice", "price priceeach itemprice"],
            Self::Name => ["productname itemname description", "name product item title"],
            Self::Discount => ["discountamount", "discount"],
            Self::Tax => ["taxamount", "tax"],
            Self::ShippingFee => ["shippingfee", "shippingcost shippingamount"],
            Self::OrderedAt => ["orderedat orderdate", "invoicedate date datetime createdat"],
            Self::CustomerId => ["customerid customerno customernumber", ""],
            Self::Currency => ["currency currencycode", ""],
            Self::OnHand => ["onhand quantityonhand qtyonhand", "quantity qty stock instock count"],
        }
    }

    /// Whether the header row has one of this field's unambiguous names.
    pub(crate) fn is_named_in(self, header: Row) -> bool {
        header.cells().any(|cell| is_among(&fold(cell), self.headers()[0]))
    }
}

/// `FIELD=HEADER`: the column that holds a field. With no header, no column does.
#[derive(Clone, Debug)]
pub struct Mapping {
    field: Field,
    header: String,
}

impl FromStr for Mapping {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (field, header) = text.split_once('=').ok_or("write FIELD=HEADER, like sku=Artikel")?;
        let field = field.trim().parse().map_err(|_| {
            format!("there is no field {field:?}; the fields are {}", Field::VARIANTS.join(", "))
        })?;
        Ok(Self { field, header: header.trim().into() })
    }
}

/// The fields of one kind of file.
pub struct Schema {
    pub required: &'static [Field],
    pub optional: &'static [Field],
}

pub struct Columns([Option<usize>; Field::COUNT]);

/// Why a row will not do as the header.
pub struct Mismatch {
    /// How many fields it did name: the row that names most is the one to complain about.
    pub named: usize,
    pub problem: String,
}

impl Columns {
    pub fn find(header: Row, schema: &Schema, map: &[Mapping]) -> Result<Self, Mismatch> {
        let names: Vec<String> = header.cells().map(fold).collect();
        let called = |wanted: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..names.len()).filter(|&n| !names[n].is_empty() && wanted(&names[n])).collect()
        };
        let is_mapped = |name: &str| map.iter().any(|mapping| fold(&mapping.header) == name);
        let (mut columns, mut problems) = ([None; Field::COUNT], Vec::new());
        for &field in schema.required.iter().chain(schema.optional) {
            let mapping = map.iter().rfind(|mapping| mapping.field == field);
            let found = match mapping {
                Some(mapping) => called(&|name| name == fold(&mapping.header)),
                None => (field.headers().iter())
                    .map(|usual| called(&|name| is_among(name, usual) && !is_mapped(name)))
                    .find(|found| !found.is_empty())
                    .unwrap_or_default(),
            };
            columns[field as usize] = found.first().copied();
            match (&found[..], mapping) {
                ([one, other, ..], _) => problems.push(format!(
                    "both {:?} and {:?} could be {field}: rename one, or choose with --map {field}=HEADER",
                    header.cell(*one),
                    header.cell(*other),
                )),
                ([], Some(Mapping { header, .. })) if !header.is_empty() => {
                    problems.push(format!("no column is called {header:?}, as --map says"));
                }
                ([], _) if schema.required.contains(&field) => {
                    problems.push(format!("no column for {field}: name it with --map {field}=HEADER"));
                }
                _ => {}
            }
        }
        if problems.is_empty() {
            return Ok(Self(columns));
        }
        Err(Mismatch { named: columns.iter().flatten().count(), problem: problems.join("; ") })
    }

    pub fn of(&self, field: Field) -> Option<usize> {
        self.0[field as usize]
    }

    pub fn reads(&self, column: usize) -> bool {
        self.0.contains(&Some(column))
    }
}

/// Makes `Unit Price`, `unit_price` and `UnitPrice` equal. Other signs stay, since `Discount %`
/// is not an amount and `Price (€)` is not in pounds.
fn fold(header: &str) -> String {
    let is_filler = |c: &char| c.is_whitespace() || "_-.:#".contains(*c);
    header.chars().filter(|c| !is_filler(c)).flat_map(char::to_lowercase).collect()
}

fn is_among(name: &str, usual: &str) -> bool {
    usual.split_whitespace().any(|usual| usual == name)
}
