//! What a dry run shows before its totals: how each file was read, and the first orders.

use std::io;

use ciranda_domain::money;
use ciranda_importer::{FileReading, OrderSummary, Request};
use serde::Serialize;
use serde_json::Value;

use crate::output::{self, cell, printable, say};

pub const ORDERS_MAX: usize = 3;
const LINES_MAX: usize = 10;

/// An order as it would be sent.
#[derive(Serialize)]
pub struct FirstOrder {
    path: String,
    body: Value,
    #[serde(skip)]
    heading: String,
}

impl FirstOrder {
    pub fn of(request: &Request) -> Option<Self> {
        let (OrderSummary { id, status, currency, total, refunded }, post) =
            (request.order.as_ref()?, request.posts.first()?);
        let mut heading = format!("Order {id}: {status}, {}", money::display(*total, currency));
        if *refunded > 0 {
            heading += &format!(", of which {} refunded", money::display(*refunded, currency));
        }
        let body = serde_json::from_slice(&post.body).ok()?;
        Some(Self { path: format!("/v1/{}", post.path), body, heading })
    }

    pub fn print(&self) -> io::Result<()> {
        let order = self.body.get("order").unwrap_or(&self.body);
        let currency = cell(&order["currency"]);
        let money = |amount: &Value| {
            let places = money::decimals(&currency).unwrap_or(0);
            amount.as_i64().filter(|it| *it != 0).map(|it| money::figure(it.into(), places))
        };
        let ordered_at = order["ordered_at"].as_str().unwrap_or("now, since the file has no date");
        say!("{}, ordered {ordered_at}", self.heading)?;
        let lines = order["lines"].as_array().map_or(&[][..], Vec::as_slice);
        let rows = lines.iter().take(LINES_MAX).map(|line| {
            let [price, discount, tax] =
                ["unit_price", "discount", "tax"].map(|it| money(&line[it]).unwrap_or_default());
            let [sku, name, quantity, rate] =
                ["sku", "name", "quantity", "tax_rate"].map(|it| cell(&line[it]));
            [sku, name, quantity, price, discount, tax, rate]
        });
        output::table(["SKU", "NAME", "QUANTITY", "PRICE", "DISCOUNT", "TAX", "RATE"], rows)?;
        let amounts = [
            ("shipping", "shipping_fee"),
            ("its tax", "shipping_tax"),
            ("order discount", "discount"),
        ];
        let mut rest = Vec::from_iter(
            amounts
                .iter()
                .filter_map(|(name, field)| Some(format!("{name} {}", money(&order[field])?))),
        );
        rest.extend((lines.len() > LINES_MAX).then(|| format!("{} lines in all", lines.len())));
        rest.extend((order["prices_include_tax"] == true).then(|| "prices include tax".into()));
        say!("{}{}", rest.join("; "), if rest.is_empty() { "" } else { "\n" })
    }
}

pub fn print_reading(FileReading { file, layout, columns, .. }: &FileReading) -> io::Result<()> {
    say!("{}: {layout}", printable(file))?;
    let rows = columns.iter().map(|(header, fields)| [header.clone(), fields.clone()]);
    output::table(["COLUMN", "TAKEN FOR"], rows)?;
    say!("")
}
