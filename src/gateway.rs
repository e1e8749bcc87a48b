//! Choosing the payment gateway.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use ciranda_reactors::gateway::{Gateway, NoGateway, Sandbox};
use clap::{Args, ValueEnum};

use crate::settings::duration;

#[derive(Args)]
#[command(next_help_heading = "Payments")]
pub struct GatewaySettings {
    /// What charges cards. Without one, only external payments are taken
    #[arg(long, env = "CIRANDA_GATEWAY")]
    gateway: Option<Provider>,

    /// How long each call to the sandbox takes
    #[arg(long, env = "CIRANDA_SANDBOX_LATENCY", default_value = "0s", value_name = "TIME", value_parser = duration)]
    sandbox_latency: Duration,
}

#[derive(Clone, Copy, ValueEnum)]
enum Provider {
    /// Moves no money: approves pm_card_visa, and declines any other token
    Sandbox,
}

impl GatewaySettings {
    pub fn takes_cards(&self) -> bool {
        self.gateway.is_some()
    }

    pub fn open(&self) -> Result<Arc<dyn Gateway>> {
        Ok(match self.gateway {
            None => Arc::new(NoGateway),
            Some(Provider::Sandbox) => Arc::new(Sandbox { latency: self.sandbox_latency }),
        })
    }
}
