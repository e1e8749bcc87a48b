//! The fraud rules' settings, which `serve` applies and `backtest` tries out.

use ciranda_domain::money::{self, Amount};
use ciranda_domain::rules::{Rules, Velocity};
use ciranda_domain::services::fraud::ORDERS_REMEMBERED_MAX;
use clap::Args;

use crate::settings::duration;

#[derive(Args)]
pub struct FraudSettings {
    /// Hold orders whose total is over this, in minor units: GBP:50000 is £500
    #[arg(long, env = "CIRANDA_REVIEW_OVER", value_delimiter = ',', value_name = "CURRENCY:AMOUNT,…", value_parser = threshold)]
    review_over: Vec<(String, Amount)>,

    /// Hold an order that makes more than this many from one customer in this time: 5/1h
    #[arg(long, env = "CIRANDA_REVIEW_VELOCITY", value_name = "ORDERS/TIME", value_parser = velocity)]
    review_velocity: Option<Velocity>,

    /// Hold every order, for a check that is made outside
    #[arg(long, env = "CIRANDA_REVIEW_ALL")]
    review_all: bool,

    /// Reject these customers' orders
    #[arg(long, env = "CIRANDA_BLOCKED_CUSTOMERS", value_delimiter = ',', value_name = "ID,…")]
    blocked_customers: Vec<String>,
}

impl FraudSettings {
    /// With every other rule at its default.
    pub fn rules(&self) -> Rules {
        Rules {
            review_over: self.review_over.iter().cloned().collect(),
            velocity: self.review_velocity,
            review_all: self.review_all,
            blocked_customers: self.blocked_customers.iter().map(|id| id.trim().into()).collect(),
            ..Rules::default()
        }
    }
}

fn threshold(text: &str) -> Result<(String, Amount), String> {
    let parsed = text.trim().split_once(':').and_then(|(currency, amount)| {
        let (currency, amount) =
            (currency.to_uppercase(), amount.parse().ok().filter(|amount| *amount >= 0)?);
        money::decimals(&currency).map(|_| (currency, amount))
    });
    parsed.ok_or_else(|| {
        "write a currency and a whole number of its minor unit: GBP:50000 is £500".into()
    })
}

fn velocity(text: &str) -> Result<Velocity, String> {
    let (orders, window) =
        text.split_once('/').ok_or("write a number of orders and a time, such as 5/1h")?;
    let orders = orders.parse().ok().filter(|orders| (1..=ORDERS_REMEMBERED_MAX).contains(orders));
    let orders =
        orders.ok_or(format!("the number of orders must be from 1 to {ORDERS_REMEMBERED_MAX}"))?;
    Ok(Velocity { orders, window: duration(window)? })
}
