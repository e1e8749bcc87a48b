use std::time::Duration;

use async_trait::async_trait;
use ciranda_runtime::Failure;

use super::{Call, Gateway, GatewayAnswer};

const APPROVED_TOKEN: &str = "pm_card_visa";

/// Moves no money. It approves one token, declines every other, and grants every refund.
pub struct Sandbox {
    /// How long each call takes, to try a shop against a slow provider.
    pub latency: Duration,
}

impl Sandbox {
    async fn answer(&self, call: &Call<'_>, approve: bool) -> Result<GatewayAnswer, Failure> {
        if !self.latency.is_zero() {
            tokio::time::sleep(self.latency).await;
        }
        Ok(if approve {
            GatewayAnswer::Done { reference: format!("sandbox_{}", call.key) }
        } else {
            GatewayAnswer::Refused { detail: "card_declined".into() }
        })
    }
}

#[async_trait]
impl Gateway for Sandbox {
    async fn charge(&self, call: &Call<'_>, token: Option<&str>) -> Result<GatewayAnswer, Failure> {
        self.answer(call, token == Some(APPROVED_TOKEN)).await
    }

    async fn refund(&self, call: &Call<'_>, _: &str) -> Result<GatewayAnswer, Failure> {
        self.answer(call, true).await
    }

    fn concurrency(&self) -> usize {
        1_024
    }
}
