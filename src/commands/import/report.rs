//! What an import did, for people and for programs.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::io;
use std::path::PathBuf;

use ciranda_domain::money::{self, Amount};
use ciranda_importer::{FileReading, Import, OrderSummary, Request};
use ciranda_web::printable_lines;
use indicatif::HumanCount;
use serde::Serialize;

use super::listing::Listing;
use super::preview::{self, FirstOrder};
use crate::output::{self, say};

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
    files: Vec<FileReading>,
    /// Orders or SKUs that were new to the shop; in a dry run, that would be sent.
    imported: u64,
    /// Units in the orders or SKUs that were imported. `totals` and `statuses` cover the same ones.
    units: i64,
    totals: BTreeMap<String, Amount>,
    /// By currency, and then by the status in the file.
    statuses: BTreeMap<String, BTreeMap<&'static str, Sums>>,
    /// Only in a dry run.
    first_orders: Vec<FirstOrder>,
    pub already_imported: u64,
    pub skipped: u64,
    pub refused: Listing,
    /// How many of those were refused because the shop has another order with their id.
    pub differing: u64,
    pub refused_files: Vec<PathBuf>,
    pub notices: Listing,
    unread_columns: Vec<String>,
    /// Not sent or not answered, because the import stopped early.
    pub unfinished: u64,
}

#[derive(Default, Serialize)]
struct Sums {
    orders: u64,
    total: Amount,
    refunded: Amount,
}

impl Report {
    pub fn new(kind: Kind, dry_run: bool, import: &Import) -> Self {
        let unread_columns = import.unread_columns().into_iter().map(Into::into).collect();
        let (files, unfinished) = (import.readings(), import.count());
        Self { kind, dry_run, files, unread_columns, unfinished, ..Self::default() }
    }

    pub fn count(&mut self, request: Request) -> io::Result<()> {
        self.imported += 1;
        self.units = self.units.saturating_add(request.units);
        if self.dry_run && self.first_orders.len() < preview::ORDERS_MAX {
            self.first_orders.extend(FirstOrder::of(&request));
        }
        if let Some(OrderSummary { status, currency, total, refunded, .. }) = request.order {
            let sums =
                self.statuses.entry(currency.clone()).or_default().entry(status).or_default();
            sums.orders += 1;
            sums.total = sums.total.saturating_add(total);
            sums.refunded = sums.refunded.saturating_add(refunded);
            let all = self.totals.entry(currency).or_default();
            *all = all.saturating_add(total);
        }
        request.notice.map_or(Ok(()), |notice| self.notices.add(&notice))
    }

    /// Such as `1 order` or `3,204 SKUs`.
    pub fn items(&self, count: u64) -> String {
        counted(count, if self.kind == Kind::Orders { "order" } else { "SKU" })
    }

    pub fn print(&self) -> io::Result<()> {
        if self.dry_run {
            self.files.iter().try_for_each(preview::print_reading)?;
            self.first_orders.iter().try_for_each(FirstOrder::print)?;
        }
        let rows = self.statuses.iter().flat_map(|(currency, by_status)| {
            by_status.iter().map(move |(status, &Sums { orders, total, refunded })| {
                let [total, refunded] = [total, refunded].map(|it| money::display(it, currency));
                [(*status).to_owned(), HumanCount(orders).to_string(), total, refunded]
            })
        });
        let rows = Vec::from_iter(rows);
        // When every order is paid, the table says no more than the line under it.
        if rows.iter().any(|[status, ..]| self.dry_run || status != "paid") {
            output::table(["STATUS", "ORDERS", "TOTAL", "REFUNDED"], rows)?;
            say!("")?;
        }
        say!("{}", printable_lines(&self.to_string()))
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
        for FileReading { file, layout, .. } in
            self.files.iter().filter(|it| it.is_platform && !self.dry_run)
        {
            write!(f, "\nRead {file} as {layout}.")?;
        }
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
        if self.differing > 0 {
            write!(
                f,
                "\nThe shop has other orders with their ids, and keeps those: {}.",
                self.items(self.differing)
            )?;
        }
        match (self.skipped, self.kind) {
            (0, _) => {}
            (count, Kind::Orders) => write!(
                f,
                "\nSkipped {} whose quantities are all negative.",
                counted(count, "invoice")
            )?,
            (count, Kind::Stock) => {
                write!(f, "\nSkipped {} with no SKU or no count.", counted(count, "product"))?
            }
        }
        self.notices.lines().try_for_each(|notice| write!(f, "\nNote: {notice}"))?;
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
