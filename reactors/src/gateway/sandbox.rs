//! A gateway that moves no money and stores nothing. A token, or an intent's id, decides each answer,
//! so a repeated call gets the same one.

use std::time::Duration;

use async_trait::async_trait;
use ciranda_runtime::Failure;

use super::{Action, Call, Charge, Gateway, GatewayAnswer, Purpose, Step};

const APPROVED_TOKEN: &str = "pm_card_visa";
const CHALLENGED_TOKEN: &str = "pm_card_authenticationRequired";
/// Holds the money, and has let it go by the time of the capture.
const LAPSING_TOKEN: &str = "pm_card_holdLapses";
const LAPSING_REFERENCE: &str = "sandbox_lapsing_";

#[derive(Default)]
pub struct Sandbox {
    /// How long each call takes, to try a shop against a slow provider.
    pub latency: Duration,
}

impl Sandbox {
    async fn take_time(&self) {
        if !self.latency.is_zero() {
            tokio::time::sleep(self.latency).await;
        }
    }
}

#[async_trait]
impl Gateway for Sandbox {
    async fn find(&self, _: &Call<'_>, _: &Purpose) -> Result<Option<GatewayAnswer>, Failure> {
        Ok(None)
    }

    async fn make(&self, call: &Call<'_>, purpose: &Purpose) -> Result<GatewayAnswer, Failure> {
        self.take_time().await;
        let reference = format!("sandbox_{}", call.key);
        let Purpose::Charge { card, holds, has_buyer } = purpose else {
            return Ok(GatewayAnswer::Done { reference });
        };
        Ok(match (card.token.as_str(), holds) {
            (APPROVED_TOKEN, false) => GatewayAnswer::Done { reference },
            (APPROVED_TOKEN, true) => held(reference),
            (LAPSING_TOKEN, true) => held(format!("{LAPSING_REFERENCE}{}", call.key)),
            (CHALLENGED_TOKEN, _) if *has_buyer => GatewayAnswer::Challenged { reference },
            _ => refused("card_declined"),
        })
    }

    async fn follow(
        &self,
        charge: &Charge<'_>,
        step: Step,
    ) -> Result<Option<GatewayAnswer>, Failure> {
        self.take_time().await;
        let (reference, is) =
            (charge.reference.into(), |start| charge.reference.starts_with(start));
        Ok(Some(match step {
            Step::Adopt if is("pi_mismatch") => refused("intent_mismatch"),
            Step::Adopt if is("pi_requires_capture") => held(reference),
            Step::Adopt if is("pi_requires_action") => GatewayAnswer::Challenged { reference },
            Step::Capture(_) if is(LAPSING_REFERENCE) => refused("hold_expired"),
            Step::Capture(amount) if amount != charge.amount => {
                GatewayAnswer::DoneFor { reference, amount }
            }
            Step::Adopt | Step::Capture(_) => GatewayAnswer::Done { reference },
            Step::Look => GatewayAnswer::Challenged { reference },
            Step::Void => refused("canceled"),
        }))
    }

    /// Its challenges are answered by a command to the shop.
    fn is_polled(&self) -> bool {
        false
    }

    async fn action(&self, charge: &str) -> Result<Option<Action>, Failure> {
        Ok(Some(Action { client_secret: format!("{charge}_secret_sandbox"), redirect_url: None }))
    }

    fn concurrency(&self) -> usize {
        1_024
    }
}

fn held(reference: String) -> GatewayAnswer {
    GatewayAnswer::Held { reference, capture_before: None }
}

fn refused(detail: &str) -> GatewayAnswer {
    GatewayAnswer::Refused { detail: detail.into() }
}
