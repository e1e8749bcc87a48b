//! Reports as CSV. A file has no cursor, so it holds the whole period, and is sent a page at a time.

use actix_web::HttpResponse;
use actix_web::web::Bytes;
use ciranda_domain::tax::Rate;
use ciranda_views::invoices::{Entry, TaxTotal};
use ciranda_views::payments::Payments;
use ciranda_views::sales::Sales;
use ciranda_web::{Problem, Reply};
use futures_util::{StreamExt, TryStreamExt, stream};

const PAGE_ROWS: usize = 4_096;

pub trait Row {
    const COLUMNS: &[&str];

    fn cells(&self) -> Vec<String>;
}

macro_rules! cells {
    ($($cell:expr),*) => { vec![$($cell.to_string()),*] };
}

impl Row for Sales {
    const COLUMNS: &[&str] = &["day", "currency", "orders", "cancelled", "paid", "refunded"];

    fn cells(&self) -> Vec<String> {
        let Self { day, currency, orders, cancelled, paid, refunded, .. } = self;
        cells![day, currency, orders, cancelled, paid, refunded]
    }
}

impl Row for Payments {
    const COLUMNS: &[&str] = &["day", "currency", "tender", "received", "refunded", "charged_back"];

    fn cells(&self) -> Vec<String> {
        let Self { day, currency, tender, received, refunded, charged_back } = self;
        cells![day, currency, text(tender), received, refunded, charged_back]
    }
}

impl Row for TaxTotal {
    const COLUMNS: &[&str] = &["currency", "rate", "net", "tax"];

    fn cells(&self) -> Vec<String> {
        cells![self.currency, rate(self.rate), self.net, self.tax]
    }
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

    fn cells(&self) -> Vec<String> {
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
        let taxes = serde_json::to_string(taxes).expect("totals are plain data");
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
) -> Reply {
    let pages = stream::try_unfold((read, after, limit), async |(read, after, limit)| {
        if limit == 0 {
            return Ok(None);
        }
        let rows = read(after.as_deref(), limit.min(PAGE_ROWS)).await?;
        let Some((last, _)) = rows.last() else { return Ok(None) };
        // A short page is the last. Asking for another would sum a tax report all over again.
        let wanted = if rows.len() < PAGE_ROWS { 0 } else { limit - rows.len() };
        let next = (read, Some(last.clone()), wanted);
        Ok::<_, Problem>(Some((encode(rows.iter().map(|(_, row)| row.cells()))?, next)))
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
