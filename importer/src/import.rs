//! Files that have been read, and what to do about each order or SKU in them.

use std::fmt;
use std::path::{Path, PathBuf};

use ciranda_domain::money::Amount;
use serde::Serialize;

use crate::grid::Row;
use crate::sheet::Sheet;
use crate::{FileError, Options, orders, quoted, refused, stock};

pub struct Import {
    kind: Kind,
    sheets: Vec<Sheet>,
    /// The rows of each order or SKU, in the order of their first appearance.
    groups: Vec<Vec<Place>>,
}

enum Kind {
    Orders { currency: String },
    Stock { fingerprint: blake3::Hash },
}

/// Where a row is: which sheet, and which row of its grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub sheet: u32,
    pub index: u32,
}

#[derive(Debug)]
pub enum Entry {
    Send(Request),
    /// A credit note or a write-off, which is not an order.
    Skip,
    Refuse(Refusal),
}

/// A `POST` that is safe to repeat.
#[derive(Debug, PartialEq)]
pub struct Request {
    /// What follows `/v1/`.
    pub path: String,
    pub idempotency_key: Option<String>,
    /// JSON.
    pub body: Vec<u8>,
    pub units: i64,
    /// An order's currency and total.
    pub value: Option<(String, Amount)>,
    pub(crate) group: usize,
}

/// Why an order or a SKU was left out whole.
#[derive(Debug, Serialize)]
pub struct Refusal {
    pub file: String,
    pub row: u32,
    /// The order id or SKU; empty if the row has none.
    pub id: String,
    pub problem: String,
    #[serde(skip)]
    pub(crate) place: Place,
    #[serde(skip)]
    pub(crate) group: usize,
}

/// What is wrong with a group of rows, and the row to blame.
pub(crate) struct Fault(pub Place, pub String);

impl Place {
    pub fn within(self, sheets: &[Sheet]) -> (&Sheet, Row<'_>) {
        let sheet = &sheets[self.sheet as usize];
        (sheet, sheet.table.grid.row(self.index as usize))
    }

    pub fn all(sheets: &[Sheet]) -> impl Iterator<Item = (Self, &Sheet, Row<'_>)> {
        (0..).zip(sheets).flat_map(|(number, sheet)| {
            let place = move |index| Self { sheet: number, index: index as u32 };
            sheet.table.rows().map(move |(index, row)| (place(index), sheet, row))
        })
    }
}

impl Import {
    /// `currency` is for orders that do not name their own.
    pub fn orders(paths: &[PathBuf], currency: &str, options: &Options) -> Result<Self, FileError> {
        let sheets: Vec<_> =
            paths.iter().map(|path| orders::open(path, options)).collect::<Result<_, _>>()?;
        let kind = Kind::Orders { currency: currency.into() };
        Ok(Self { kind, groups: orders::group(&sheets), sheets })
    }

    /// The same content gives the same idempotency keys, unless `attempt` differs.
    pub fn stock(path: &Path, attempt: &[u8], options: &Options) -> Result<Self, FileError> {
        let sheets = vec![stock::open(path, options)?];
        let kind = Kind::Stock { fingerprint: stock::fingerprint(&sheets[0], attempt) };
        Ok(Self { kind, groups: stock::group(&sheets), sheets })
    }

    /// Each request is made only when it is asked for.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = Entry> {
        self.groups.iter().enumerate().map(|(group, places)| {
            let entry = match &self.kind {
                Kind::Orders { currency } => orders::entry(&self.sheets, group, places, currency),
                Kind::Stock { fingerprint } => {
                    stock::entry(&self.sheets, group, places, fingerprint)
                }
            };
            entry.unwrap_or_else(|fault| Entry::Refuse(self.blame(group, fault)))
        })
    }

    /// Traces a request that the server refused back to its rows.
    pub fn refuse(&self, request: &Request, problem: String) -> Refusal {
        self.blame(request.group, Fault(self.groups[request.group][0], problem))
    }

    /// The headers of the columns that are left unread, each once.
    pub fn unread_columns(&self) -> Vec<&str> {
        let headers = self.sheets.iter().flat_map(|sheet| sheet.table.unread());
        headers.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// Writes every row of what was refused, to be mended and imported again, and says where.
    /// Rows from files laid out differently go to `NAME-2.csv` and so on.
    pub fn write_refused(
        &self,
        refusals: &[Refusal],
        to: &Path,
    ) -> Result<Vec<PathBuf>, FileError> {
        let rows = refusals.iter().flat_map(|refusal| {
            self.groups[refusal.group].iter().map(move |&place| {
                (place, if place == refusal.place { refusal.problem.as_str() } else { "" })
            })
        });
        refused::write(&self.sheets, rows, to)
    }

    fn blame(&self, group: usize, Fault(place, problem): Fault) -> Refusal {
        let (sheet, row) = self.groups[group][0].within(&self.sheets);
        let id = match self.kind {
            Kind::Orders { .. } => orders::id(sheet, row),
            Kind::Stock { .. } => stock::id(sheet, row),
        };
        let (sheet, row) = place.within(&self.sheets);
        let file = sheet.table.path.display().to_string();
        Refusal { file, row: row.number, id: id.into(), problem, place, group }
    }
}

impl Refusal {
    /// A key that sorts refusals in the order of their rows in the files.
    pub fn place(&self) -> impl Ord + use<> {
        self.place
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, row {}", self.file, self.row)?;
        if !self.id.is_empty() {
            write!(f, ", {}", quoted(&self.id))?;
        }
        write!(f, ": {}", self.problem)
    }
}
