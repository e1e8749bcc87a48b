//! Reports as CSV. A file has no cursor, so it holds the whole period, and is sent a page at a time.

use actix_web::HttpResponse;
use actix_web::web::Bytes;
use ciranda_domain::money;
use ciranda_domain::tax::Rate;
use ciranda_views::invoices::{Entry, TaxTotal};
use ciranda_views::payments::Payments;
use ciranda_views::sales::Sales;
use ciranda_web::{Problem, Reply};
use futures_util::{StreamExt, TryStreamExt, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const PAGE_ROWS: usize = 4_096;

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Amounts {
    #[default]
    Minor,
    Decimal,
}

impl Amounts {
    fn write(self, amount: impl Into<i128>, currency: &str) -> String {
        let decimals = match self {
            Self::Minor => 0,
            Self::Decimal => money::decimals(currency).unwrap_or(0),
        };
        money::figure(amount.into(), decimals)
    }

    /// A decimal is a string, so that no reader takes it for a float.
    fn in_json(self, amount: money::Amount, currency: &str) -> Value {
        match self {
            Self::Minor => amount.into(),
            Self::Decimal => self.write(amount, currency).into(),
        }
    }
}

pub trait Row {
    const COLUMNS: &[&str];

    fn cells(&self, amounts: Amounts) -> Vec<String>;
}

macro_rules! cells {
    ($($cell:expr),*) => { vec![$($cell.to_string()),*] };
}

impl Row for Sales {
    const COLUMNS: &[&str] = &["day", "currency", "orders", "cancelled", "paid", "refunded"];

    fn cells(&self, amounts: Amounts) -> Vec<String> {
        let Self { day, currency, orders, cancelled, paid, refunded, .. } = self;
        let [paid, refunded] = [paid, refunded].map(|sum| amounts.write(*sum, currency));
        cells![day, currency, orders, cancelled, paid, refunded]
    }
}

impl Row for Payments {
    const COLUMNS: &[&str] = &["day", "currency", "tender", "received", "refunded", "charged_back"];

    fn cells(&self, amounts: Amounts) -> Vec<String> {
        let Self { day, currency, tender, received, refunded, charged_back } = self;
        let [received, refunded, charged_back] =
            [received, refunded, charged_back].map(|sum| amounts.write(*sum, currency));
        cells![day, currency, text(tender), received, refunded, charged_back]
    }
}

impl Row for TaxTotal {
    const COLUMNS: &[&str] = &["currency", "rate", "net", "tax"];

    fn cells(&self, amounts: Amounts) -> Vec<String> {
        let [net, tax] = [self.net, self.tax].map(|sum| amounts.write(sum, &self.currency));
        cells![self.currency, rate(self.rate), net, tax]
    }
}

#[derive(Serialize)]
struct AtRate {
    rate: Option<Rate>,
    net: Value,
    tax: Value,
}

impl Row for Entry {
    const COLUMNS: &[&str] = &[
        "kind",
        "series",
        "number",
        "issued_at",
        "order_id",
        "currency",
        "net",
        "tax",
        "total",
        "taxes",
        "issued_on",
    ];

    fn cells(&self, amounts: Amounts) -> Vec<String> {
        let Self {
            kind,
            series,
            number,
            issued_at,
            issued_on,
            order_id,
            currency,
            net,
            tax,
            total,
            taxes,
        } = self;
        let issued_at = issued_at.to_rfc3339_opts(chrono::SecondsFormat::AutoSi, true);
        let [net, tax, total] = [net, tax, total].map(|sum| amounts.write(*sum, currency));
        let taxes = Vec::from_iter(taxes.iter().map(|part| {
            let [net, tax] = [part.net, part.tax].map(|sum| amounts.in_json(sum, currency));
            AtRate { rate: part.rate, net, tax }
        }));
        let taxes = serde_json::to_string(&taxes).expect("totals are plain data");
        cells![
            kind,
            text(series),
            number,
            issued_at,
            text(order_id),
            currency,
            net,
            tax,
            total,
            taxes,
            issued_on
        ]
    }
}

pub fn rate(rate: Option<Rate>) -> String {
    rate.map(String::from).unwrap_or_default()
}

/// Text that the shop chose. A spreadsheet would run it as a formula if it began like one.
fn text(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    format!("{}{text}", if is_formula { "'" } else { "" })
}

/// Up to `limit` rows, after the id `after`. A failure after the first page breaks the connection,
/// so that a client cannot take part of a file for the whole.
pub async fn answer<R: Row + 'static>(
    read: impl AsyncFn(Option<&str>, usize) -> Result<Vec<(String, R)>, Problem> + 'static,
    after: Option<String>,
    limit: usize,
    amounts: Amounts,
) -> Reply {
    let start = (read, after, limit, amounts);
    let pages = stream::try_unfold(start, async |(read, after, limit, amounts)| {
        if limit == 0 {
            return Ok(None);
        }
        let rows = read(after.as_deref(), limit.min(PAGE_ROWS)).await?;
        let Some((last, _)) = rows.last() else { return Ok(None) };
        // A short page is the last. Asking for another would sum a tax report all over again.
        let wanted = if rows.len() < PAGE_ROWS { 0 } else { limit - rows.len() };
        let next = (read, Some(last.clone()), wanted, amounts);
        Ok::<_, Problem>(Some((encode(rows.iter().map(|(_, row)| row.cells(amounts)))?, next)))
    });
    let mut pages = Box::pin(pages.fuse());
    let first = pages.next().await.transpose()?;
    let start = [encode([R::COLUMNS])?].into_iter().chain(first).map(Ok);
    let body = stream::iter(start).chain(pages).map_err(|problem| problem.to_string());
    Ok(HttpResponse::Ok().content_type("text/csv; charset=utf-8").streaming(body))
}

fn encode(
    records: impl IntoIterator<Item: IntoIterator<Item: AsRef<[u8]>>>,
) -> Result<Bytes, Problem> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    let written = records.into_iter().try_for_each(|record| csv.write_record(record));
    let bytes = written.and_then(|()| csv.into_inner().map_err(|error| error.into_error().into()));
    bytes.map(Bytes::from).map_err(|error| Problem::broken("internal", error))
}
