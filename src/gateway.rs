//! Choosing the payment gateway.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use ciranda_reactors::gateway::{Gateway, NoGateway, Sandbox, Stripe};
use clap::{Args, ValueEnum};

use crate::settings::{duration, given};

#[derive(Args)]
#[command(next_help_heading = "Payments")]
pub struct GatewaySettings {
    /// What charges cards. Without one, only external payments are taken
    #[arg(long, env = "CIRANDA_GATEWAY")]
    gateway: Option<Provider>,

    /// Stripe's secret key. Prefer the variable, which `ps` does not show
    #[arg(long, env = "CIRANDA_STRIPE_KEY", hide_env_values = true, value_name = "SECRET")]
    stripe_key: Option<String>,

    /// Where Stripe's API is, without /v1
    #[arg(long, env = "CIRANDA_STRIPE_URL", hide_env_values = true, default_value = Stripe::ORIGIN, value_name = "URL")]
    stripe_url: String,

    /// The requests a second that this process may send to each of Stripe's endpoints
    #[arg(long, env = "CIRANDA_STRIPE_RATE", default_value_t = Stripe::RATE, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    stripe_rate: u32,

    /// How long each call to the sandbox takes
    #[arg(long, env = "CIRANDA_SANDBOX_LATENCY", default_value = "0s", value_name = "TIME", value_parser = duration)]
    sandbox_latency: Duration,
}

#[derive(Clone, Copy, ValueEnum)]
enum Provider {
    /// Moves no money: approves pm_card_visa, and declines any other token
    Sandbox,
    /// Charges and refunds through Stripe's PaymentIntents
    Stripe,
}

impl GatewaySettings {
    pub fn takes_cards(&self) -> bool {
        self.gateway.is_some()
    }

    /// A process that does not run the payment service makes no calls, and needs no key.
    pub fn open(&self, makes_calls: bool) -> Result<Arc<dyn Gateway>> {
        Ok(match self.gateway.filter(|_| makes_calls) {
            None => Arc::new(NoGateway),
            Some(Provider::Sandbox) => Arc::new(Sandbox { latency: self.sandbox_latency }),
            Some(Provider::Stripe) => {
                let key =
                    given(&self.stripe_key).context("--gateway stripe needs CIRANDA_STRIPE_KEY")?;
                Arc::new(Stripe::new(&self.stripe_url, key, self.stripe_rate)?)
            }
        })
    }
}
