use std::time::Duration;

use async_trait::async_trait;
use ciranda_runtime::Failure;

use super::{Call, Gateway, GatewayAnswer, Purpose};

const APPROVED_TOKEN: &str = "pm_card_visa";

/// Moves no money. It approves one token, declines every other, and grants every refund.
#[derive(Default)]
pub struct Sandbox {
    /// How long each call takes, to try a shop against a slow provider.
    pub latency: Duration,
}

#[async_trait]
impl Gateway for Sandbox {
    /// The sandbox stores no calls. That is safe, since a repeated call gets the same answer.
    async fn find(&self, _: &Call<'_>, _: &Purpose) -> Result<Option<GatewayAnswer>, Failure> {
        Ok(None)
    }

    async fn make(&self, call: &Call<'_>, purpose: &Purpose) -> Result<GatewayAnswer, Failure> {
        if !self.latency.is_zero() {
            tokio::time::sleep(self.latency).await;
        }
        Ok(match purpose {
            Purpose::Charge { token } if token != APPROVED_TOKEN => {
                GatewayAnswer::Refused { detail: "card_declined".into() }
            }
            _ => GatewayAnswer::Done { reference: format!("sandbox_{}", call.key) },
        })
    }

    fn concurrency(&self) -> usize {
        1_024
    }
}
