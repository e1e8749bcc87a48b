//! What an import did, for people and for programs.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::PathBuf;

use ciranda_domain::money::{self, Amount};
use ciranda_importer::{Import, Refusal, Request};
use indicatif::HumanCount;
use serde::Serialize;

const REFUSALS_SHOWN_MAX: usize = 20;

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Orders,
    Stock,
}

#[derive(Default, Serialize)]
pub struct Report {
    pub kind: Kind,
    pub dry_run: bool,
    /// Orders or SKUs that were new to the shop; in a dry run, that would be sent.
    pub imported: u64,
    /// Units in the orders or SKUs that were imported. `totals` covers the same ones.
    pub units: i64,
    pub totals: BTreeMap<String, Amount>,
    pub already_imported: u64,
    pub skipped: u64,
    pub refused: Vec<Refusal>,
    pub refused_files: Vec<PathBuf>,
    pub unread_columns: Vec<String>,
    /// Not sent or not answered, because the import stopped early.
    pub unfinished: u64,
}

impl Report {
    pub fn new(kind: Kind, dry_run: bool, import: &Import) -> Self {
        let unread_columns = import.unread_columns().into_iter().map(Into::into).collect();
        let unfinished = import.entries().len() as u64;
        Self { kind, dry_run, unread_columns, unfinished, ..Self::default() }
    }

    pub fn count(&mut self, request: Request) {
        self.imported += 1;
        self.units = self.units.saturating_add(request.units);
        if let Some((currency, amount)) = request.value {
            let total = self.totals.entry(currency).or_default();
            *total = total.saturating_add(amount);
        }
    }

    /// Such as `1 order` or `3,204 SKUs`.
    pub fn items(&self, count: u64) -> String {
        counted(count, if self.kind == Kind::Orders { "order" } else { "SKU" })
    }

    /// The first refusals, a line each.
    pub fn complaints(&self) -> impl Iterator<Item = String> {
        let hidden = self.refused.len().saturating_sub(REFUSALS_SHOWN_MAX);
        let more = (hidden > 0).then(|| format!("… and {hidden} more, which --json lists"));
        self.refused.iter().take(REFUSALS_SHOWN_MAX).map(Refusal::to_string).chain(more)
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.dry_run { "Would import" } else { "Imported" };
        write!(f, "{verb} {}", self.items(self.imported))?;
        if self.imported > 0 {
            write!(f, ": {}", counted(self.units.unsigned_abs(), "unit"))?;
        }
        for (currency, total) in &self.totals {
            write!(f, ", {}", money::display(*total, currency))?;
        }
        write!(f, ".")?;
        if self.already_imported > 0 {
            write!(
                f,
                "\nAlready imported, so left unchanged: {}.",
                self.items(self.already_imported)
            )?;
            if self.kind == Kind::Stock {
                write!(f, " To count them from this file once more, use --again.")?;
            }
        }
        if self.skipped > 0 {
            let invoices = counted(self.skipped, "invoice");
            write!(f, "\nSkipped {invoices} whose quantities are all negative.")?;
        }
        if !self.unread_columns.is_empty() {
            write!(f, "\nColumns left unread (see --map): {:?}", self.unread_columns)?;
        }
        for path in &self.refused_files {
            write!(f, "\nWrote the refused rows to {}; mend them and import it.", path.display())?;
        }
        Ok(())
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}
