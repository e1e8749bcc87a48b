//! Choosing the payment gateway.

pub mod routes;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use ciranda_domain::rules::GatewayKind;
use ciranda_reactors::gateway::{Gateway, NoGateway, Sandbox, Stripe, WebhookSecret};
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

    /// What Stripe signs its webhooks with. Without it, challenges are polled, and nothing tells of
    /// disputes. Prefer the variable, which `ps` does not show
    #[arg(
        long,
        env = "CIRANDA_STRIPE_WEBHOOK_SECRET",
        hide_env_values = true,
        value_name = "SECRET"
    )]
    stripe_webhook_secret: Option<String>,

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
    /// Moves no money: approves pm_card_visa, challenges pm_card_authenticationRequired, and declines others
    Sandbox,
    /// Charges and refunds through Stripe's PaymentIntents
    Stripe,
}

impl GatewaySettings {
    pub fn kind(&self) -> Option<GatewayKind> {
        self.gateway.map(|provider| match provider {
            Provider::Sandbox => GatewayKind::Sandbox,
            Provider::Stripe => GatewayKind::Real,
        })
    }

    /// A process that does not run the payment service can do without Stripe's key. It then cannot
    /// fetch a challenge for a storefront.
    pub fn open(&self, makes_calls: bool) -> Result<Arc<dyn Gateway>> {
        Ok(match (self.gateway, given(&self.stripe_key)) {
            (Some(Provider::Sandbox), _) => Arc::new(Sandbox { latency: self.sandbox_latency }),
            (Some(Provider::Stripe), Some(key)) => {
                Arc::new(Stripe::new(&self.stripe_url, key, self.stripe_rate)?)
            }
            (Some(Provider::Stripe), None) if makes_calls => {
                bail!("--gateway stripe needs CIRANDA_STRIPE_KEY")
            }
            (Some(Provider::Stripe), None) | (None, _) => Arc::new(NoGateway),
        })
    }

    /// For a process that takes commands. Each webhook is checked with Stripe, which needs the key.
    pub fn webhook_secret(&self) -> Result<Option<WebhookSecret>> {
        let is_stripe = matches!(self.gateway, Some(Provider::Stripe));
        let Some(secret) = given(&self.stripe_webhook_secret).filter(|_| is_stripe) else {
            return Ok(None);
        };
        let has_key = given(&self.stripe_key).is_some();
        ensure!(
            has_key,
            "CIRANDA_STRIPE_WEBHOOK_SECRET needs CIRANDA_STRIPE_KEY in the same process"
        );
        Ok(Some(WebhookSecret::new(secret)?))
    }
}
