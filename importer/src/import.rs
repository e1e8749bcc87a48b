//! Files that have been read, and what to do about each order or SKU in them.

use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use crate::field::Field;
use crate::groups::{Group, Groups};
use crate::record::{self, Fault, Place, Record};
use crate::request::{Entry, Refusal, Request};
use crate::row::Row;
use crate::sheet::Sheet;
use crate::units::Units;
use crate::{FileError, Options, files, orders, stock};

/// Of one order or SKU. Both are far more than the shop takes, and bound the memory.
const GROUP_ROWS_MAX: usize = 100_000;
const GROUP_BYTES_MAX: usize = 8 << 20;

pub struct Import {
    kind: Kind,
    pub(crate) sheets: Vec<Sheet>,
    pub(crate) groups: Groups,
    options: Options,
    /// The shop's, if they are known.
    locations: Option<Vec<String>>,
}

enum Kind {
    Orders,
    Stock { fingerprint: blake3::Hash },
}

/// How one file, or one sheet of a workbook, was read.
#[derive(Serialize)]
pub struct FileReading {
    pub file: String,
    pub layout: &'static str,
    #[serde(skip)]
    pub is_platform: bool,
    /// What each column was taken for, by its header.
    pub columns: IndexMap<String, String>,
}

/// A group's rows, each with its sheet.
struct Loaded {
    rows: Vec<(u32, Row)>,
    is_whole: bool,
}

impl Import {
    pub fn orders(paths: &[PathBuf], options: &Options) -> Result<Self, FileError> {
        let mut import = Self::new(Kind::Orders, files::of_orders(paths, options)?, options);
        (0..import.sheets.len()).try_for_each(|sheet| import.settle_units(sheet))?;
        Ok(import)
    }

    /// The same content gives the same idempotency keys, unless `attempt` differs.
    pub fn stock(path: &Path, attempt: &[u8], options: &Options) -> Result<Self, FileError> {
        let mut content = blake3::Hasher::new();
        let read = files::of_stock(path, options, &mut content)?;
        Ok(Self::new(
            Kind::Stock { fingerprint: content.update(attempt).finalize() },
            read,
            options,
        ))
    }

    /// Whether it matters which locations the shop has.
    pub fn names_locations(&self) -> bool {
        self.sheets.iter().any(|sheet| !sheet.locations.is_empty())
    }

    /// Until this is called, stock is counted wherever its file says, and no order has a location.
    pub fn use_locations(&mut self, of_shop: Vec<String>) -> Result<(), FileError> {
        if let Kind::Stock { .. } = self.kind {
            self.sheets.iter().try_for_each(|sheet| stock::check_locations(sheet, &of_shop))?;
        }
        self.locations = Some(of_shop);
        Ok(())
    }

    /// How many orders or SKUs there are.
    pub fn count(&self) -> u64 {
        self.groups.count
    }

    /// Each request is made only when it is asked for.
    pub fn entries(&self) -> impl Iterator<Item = Result<Entry, FileError>> {
        self.groups.iter().map(|group| {
            let group = group.map_err(FileError::temporary)?;
            let loaded = self.load(group)?;
            Ok(match self.request(&loaded) {
                Ok(Some(request)) => Entry::Send(Request { group, ..request }),
                Ok(None) => Entry::Skip,
                Err(fault) => Entry::Refuse(self.blame(group, &loaded, fault)),
            })
        })
    }

    /// Traces a request that the server refused back to its rows.
    pub fn refuse(&self, request: &Request, problem: String) -> Result<Refusal, FileError> {
        let loaded = self.load(request.group)?;
        Ok(self.blame(request.group, &loaded, records(&self.sheets, &loaded)[0].fault(problem)))
    }

    pub fn readings(&self) -> Vec<FileReading> {
        let reading = |Sheet { table, .. }: &Sheet| {
            let counts = table.columns.of_locations.iter().map(|&column| (Field::OnHand, column));
            let mut columns = IndexMap::<String, String>::new();
            for (field, column) in table.columns.all().chain(counts) {
                let fields = columns.entry(table.header.cell(column).into()).or_default();
                *fields += &format!("{}{field}", if fields.is_empty() { "" } else { ", " });
            }
            let (layout, is_platform) = (table.layout.name, table.layout.is_platform());
            FileReading { file: table.origin.to_string(), layout, is_platform, columns }
        };
        self.sheets.iter().map(reading).collect()
    }

    /// The headers of the columns that are left unread, each once.
    pub fn unread_columns(&self) -> Vec<&str> {
        let headers =
            self.sheets.iter().flat_map(|sheet| sheet.table.unread().map(|(_, name)| name));
        IndexSet::<_>::from_iter(headers).into_iter().collect()
    }

    fn new(kind: Kind, (sheets, groups): (Vec<Sheet>, Groups), options: &Options) -> Self {
        Self { kind, sheets, groups, options: options.clone(), locations: None }
    }

    /// Discounts and taxes that may be amounts or rates are whichever give the files' own totals.
    fn settle_units(&mut self, sheet: usize) -> Result<(), FileError> {
        let has_totals =
            |sheet: &Sheet| Field::TOTALS.iter().any(|it| sheet.table.columns.has(*it));
        let (mut open, has_totals) =
            (self.sheets[sheet].possible_units.clone(), self.sheets.iter().any(has_totals));
        let mut groups = self.groups.iter();
        while has_totals
            && open.len() > 1
            && let Some(group) = groups.next()
        {
            let loaded = self.load(group.map_err(FileError::temporary)?)?;
            let mut fitting = open.clone();
            fitting.retain(|&units| {
                self.sheets[sheet].units = units;
                orders::request(&records(&self.sheets, &loaded), &self.sheets, &self.options, &[])
                    .is_ok()
            });
            open = if fitting.is_empty() { open } else { fitting };
        }
        let Sheet { table, units, .. } = &mut self.sheets[sheet];
        *units =
            Units::only(&open, table).map_err(|problem| FileError::new(&table.origin, problem))?;
        Ok(())
    }

    fn load(&self, group: Group) -> Result<Loaded, FileError> {
        let (mut rows, mut bytes) = (Vec::new(), 0);
        for run in self.groups.runs(group) {
            if rows.len() > GROUP_ROWS_MAX || bytes > GROUP_BYTES_MAX {
                return Ok(Loaded { rows, is_whole: false });
            }
            let (sheet, run, length) = run.map_err(FileError::temporary)?;
            rows.extend(run.into_iter().map(|row| (sheet, row)));
            bytes += length;
        }
        Ok(Loaded { rows, is_whole: true })
    }

    fn request(&self, loaded: &Loaded) -> Result<Option<Request>, Fault> {
        let (records, locations) = (records(&self.sheets, loaded), self.locations.as_deref());
        match &self.kind {
            _ if !loaded.is_whole => {
                let size = GROUP_BYTES_MAX >> 20;
                Err(records[0]
                    .fault(format!("it has over {GROUP_ROWS_MAX} rows, or over {size} MiB")))
            }
            Kind::Orders => orders::request(
                &records,
                &self.sheets,
                &self.options,
                locations.unwrap_or_default(),
            ),
            Kind::Stock { fingerprint } => stock::request(&records, fingerprint, locations),
        }
    }

    fn blame(&self, group: Group, loaded: &Loaded, Fault(place, problem): Fault) -> Refusal {
        let (sheet, row) = &loaded.rows[0];
        let table = &self.sheets[*sheet as usize].table;
        let id = match self.kind {
            Kind::Orders => record::order_id(table, row),
            Kind::Stock { .. } => table.cell(row, Field::Sku),
        };
        let file = self.sheets[place.sheet as usize].table.origin.to_string();
        Refusal {
            file,
            row: place.row,
            id: id[..id.floor_char_boundary(1_024)].into(),
            problem,
            place,
            group,
        }
    }
}

fn records<'a>(sheets: &'a [Sheet], loaded: &'a Loaded) -> Vec<Record<'a>> {
    let record = |&(sheet, ref row): &'a (u32, Row)| Record {
        sheet: &sheets[sheet as usize],
        row,
        place: Place { sheet, row: row.number },
    };
    loaded.rows.iter().map(record).collect()
}
