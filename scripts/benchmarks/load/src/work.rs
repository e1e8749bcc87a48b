//! What a client does with one turn.

use std::fmt::Write;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::{Args, ValueEnum};
use fastrand::Rng;

use crate::http::{Answer, Connection};

/// Short enough that a filling shop never runs out of work.
const RETRY_PAUSE: Duration = Duration::from_millis(100);
const RETRIES_MAX: u32 = 1200;

const CARD: &str = r#"{"method":"card","token":"pm_card_visa"}"#;
const HELD_CARD: &str = r#"{"method":"card","token":"pm_card_visa","capture":"on_dispatch"}"#;
const UNPAID: &str = r#"{"method":"external","paid":false}"#;
const NAME_AND_ADDRESS: &str = concat!(
    r#""name":"A. Buyer","phone":"+44 20 7946 0000","#,
    r#""address":{"line1":"1 High St","city":"Leeds","postal_code":"LS1 1AA","country":"GB"}"#
);
const LOCATIONS: [&str; 2] = ["main", "depot"];
const CUSTOMERS: u32 = 100_000;

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// Give each SKU in turn more stock than any run can sell
    Stock,
    /// Receive some units of a random SKU
    Receive,
    /// Place an order and wait until its view shows `paid`
    Buy,
    /// As `stock`, with the even SKUs at `main` and the odd ones at `depot`
    StockApart,
    /// Place an order of three lines with VAT and a held card, send a parcel from each of those
    /// locations, deliver them, and wait until its view shows `delivered`
    Fulfil,
    /// Place an order without waiting
    Place,
    /// Place an order without waiting, and send it again after a 429
    Fill,
    /// Read a random order among those placed with the same seed
    Read,
    /// As `stock`, on Restate
    RestateStock,
    /// As `buy`, on Restate's service, with an idempotency key
    RestateService,
    /// As `buy`, on Restate's workflow, keyed by the order
    RestateWorkflow,
}

#[derive(Args)]
pub struct Work {
    kind: Kind,
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u64).range(1..))]
    skus: u64,
    /// The number of the first of those SKUs
    #[arg(long, default_value_t = 0)]
    first_sku: u64,
    /// How many units each receipt is of
    #[arg(long, default_value_t = 1)]
    units: u64,
    /// Decides the orders' ids, so runs that add to one shop each need their own
    #[arg(long, default_value_t = 0)]
    seed: u16,
    /// How many orders there are to read
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    among: u64,
    /// Place orders that wait for an outside payment, instead of card orders
    #[arg(long)]
    unpaid: bool,
    /// Place orders that may be backordered
    #[arg(long)]
    backorder: bool,
}

impl Work {
    pub async fn perform(&self, server: &mut Connection, turn: u64) -> Result<()> {
        const PLENTY: &str = r#"{"quantity":1000000000}"#;
        match self.kind {
            Kind::Stock => {
                let path = format_args!("/v1/stock/SKU-{turn}/receive");
                expect(202, &server.post(path, None, PLENTY).await?)
            }
            Kind::StockApart => {
                let path = format_args!("/v1/stock/SKU-{turn}/receive");
                let location = LOCATIONS[(turn % 2) as usize];
                let body = format!(r#"{{"quantity":1000000000,"location":"{location}"}}"#);
                expect(202, &server.post(path, None, &body).await?)
            }
            Kind::Fulfil => self.fulfil(server, turn).await,
            Kind::Receive => {
                let sku = self.first_sku + fastrand::u64(..self.skus);
                let path = format_args!("/v1/stock/SKU-{sku}/receive");
                let body = format!(r#"{{"quantity":{}}}"#, self.units);
                expect(202, &server.post(path, None, &body).await?)
            }
            Kind::Buy => {
                let (id, order) = self.order(turn)?;
                expect(202, &server.post(format_args!("/v1/orders"), Some(&id), &order).await?)?;
                expect_paid(
                    &server.get(format_args!("/v1/orders/{id}?until=paid&timeout=60")).await?,
                )
            }
            Kind::Place => {
                let (id, order) = self.order(turn)?;
                expect(202, &server.post(format_args!("/v1/orders"), Some(&id), &order).await?)
            }
            Kind::Fill => {
                let (id, order) = self.order(turn)?;
                for _ in 0..RETRIES_MAX {
                    match server.post(format_args!("/v1/orders"), Some(&id), &order).await? {
                        Answer { status: 429, .. } => tokio::time::sleep(RETRY_PAUSE).await,
                        answer => return expect(202, &answer),
                    }
                }
                bail!("429")
            }
            Kind::Read => {
                let id = self.dice(fastrand::u64(..self.among)).u128(..);
                expect_paid(&server.get(format_args!("/v1/orders/{id:032x}")).await?)
            }
            Kind::RestateStock => {
                let path = format_args!("/stock/SKU-{turn}/receive");
                expect(200, &server.post(path, None, PLENTY).await?)
            }
            Kind::RestateService => {
                let (id, order) = self.order(turn)?;
                expect_paid(&server.post(format_args!("/checkout/place"), Some(&id), &order).await?)
            }
            Kind::RestateWorkflow => {
                let (id, order) = self.order(turn)?;
                expect_paid(&server.post(format_args!("/order/{id}/run"), None, &order).await?)
            }
        }
    }

    async fn fulfil(&self, server: &mut Connection, turn: u64) -> Result<()> {
        let mut dice = self.dice(turn);
        let (id, customer) = (format!("{:032x}", dice.u128(..)), dice.u32(..CUSTOMERS));
        let first = dice.u64(..self.skus);
        let lines = [(0, 20), (1, 20), (2, 5)].map(|(next, rate)| {
            let sku = (first + next) % self.skus;
            format!(r#"{{"sku":"SKU-{sku}","name":"Lantern","quantity":1,"unit_price":1000,"tax_rate":"{rate}"}}"#)
        });
        let mut order =
            format!(r#"{{"id":"{id}","customer_id":"customer-{customer}","currency":"GBP","#);
        write!(
            order,
            r#""prices_include_tax":true,"lines":[{}],"payment":{HELD_CARD},"#,
            lines.join(",")
        )?;
        write!(
            order,
            r#""contact":{{"email":"customer-{customer}@example.com",{NAME_AND_ADDRESS}}}}}"#
        )?;
        expect(202, &server.post(format_args!("/v1/orders"), Some(&id), &order).await?)?;
        await_status(server, &id, "confirmed").await?;
        for location in LOCATIONS {
            let key = format!("{id}-{location}");
            let parcel =
                format!(r#"{{"location":"{location}","carrier":"Post","tracking":"{key}"}}"#);
            let path = format_args!("/v1/shipments/{id}/dispatch");
            expect(202, &server.post(path, Some(&key), &parcel).await?)?;
        }
        let (path, key) = (format_args!("/v1/shipments/{id}/deliver"), format!("{id}-delivered"));
        expect(202, &server.post(path, Some(&key), "{}").await?)?;
        await_status(server, &id, "delivered").await
    }

    /// An order's id is the first throw of its dice, so a reader finds it without a list of ids.
    fn dice(&self, turn: u64) -> Rng {
        Rng::with_seed(u64::from(self.seed) << 48 | turn)
    }

    fn order(&self, turn: u64) -> Result<(String, String)> {
        let mut dice = self.dice(turn);
        let id = format!("{:032x}", dice.u128(..));
        let (customer, sku) = (dice.u32(..CUSTOMERS), self.first_sku + dice.u64(..self.skus));
        let payment = if self.unpaid { UNPAID } else { CARD };
        let mut json = String::with_capacity(512);
        write!(json, r#"{{"id":"{id}","customer_id":"customer-{customer}","currency":"GBP","#)?;
        write!(json, r#""lines":[{{"sku":"SKU-{sku}","name":"Lantern","quantity":1,"#)?;
        if self.backorder {
            json.push_str(r#""backorder":true,"#);
        }
        write!(json, r#""unit_price":1000}}],"payment":{payment},"contact":{{"#)?;
        write!(json, r#""email":"customer-{customer}@example.com",{NAME_AND_ADDRESS}}}}}"#)?;
        Ok((id, json))
    }
}

async fn await_status(server: &mut Connection, id: &str, status: &str) -> Result<()> {
    let answer = server.get(format_args!("/v1/orders/{id}?until={status}&timeout=60")).await?;
    expect(200, &answer)?;
    let field = format!(r#""status":"{status}""#);
    ensure!(memchr::memmem::find(answer.body, field.as_bytes()).is_some(), "not {status}");
    Ok(())
}

fn expect(status: u16, answer: &Answer) -> Result<()> {
    ensure!(answer.status == status, "{}", answer.status);
    ensure!(!answer.replayed, "a repeat, which is no work");
    Ok(())
}

fn expect_paid(answer: &Answer) -> Result<()> {
    expect(200, answer)?;
    ensure!(memchr::memmem::find(answer.body, br#""status":"paid""#).is_some(), "not paid");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_fresh_paid_order_counts() {
        let counts = |status, replayed, body: &str| {
            expect_paid(&Answer { status, replayed, body: body.as_bytes() }).is_ok()
        };
        assert!(counts(200, false, r#"{"status":"paid"}"#));
        assert!(!counts(200, false, r#"{"status":"cancelled","payment":{"paid":1000}}"#));
        assert!(!counts(200, true, r#"{"status":"paid"}"#));
        assert!(!counts(503, false, r#"{"status":"paid"}"#));
    }
}
