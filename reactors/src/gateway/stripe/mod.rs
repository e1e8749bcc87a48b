//! Charges and refunds through Stripe's PaymentIntents.
//!
//! Two things keep money from moving twice. Every call about one intent carries the same
//! idempotency key. And because Stripe forgets keys, the key is also in the metadata of what the
//! call makes, where a later attempt looks for it before calling again.

mod amount;
mod api;
mod errors;
mod intent_cache;

use std::time::Duration;

use async_trait::async_trait;
use ciranda_runtime::Failure;

use self::api::{Api, Endpoint, KEY_FIELD, ORDER_FIELD, Object, Page};
use self::errors::Reply;
use self::intent_cache::IntentCache;
use super::{Call, Gateway, GatewayAnswer, Purpose};
use crate::BadSetting;

/// Enough for Stripe's own rate limit to be the only one, even when a call takes a second.
const CALLS_AT_ONCE: usize = 128;

/// How long an unanswered charge may take to be listed, from when its order is seen cancelled.
const SETTLING_TIME: Duration = Duration::from_secs(20);

const INTENTS: &str = "payment_intents";
const REFUNDS: &str = "refunds";

pub struct Stripe {
    api: Api,
    intent_cache: IntentCache,
}

impl Stripe {
    pub const ORIGIN: &str = "https://api.stripe.com";
    /// The requests a second that Stripe allows each endpoint.
    pub const RATE: u32 = 25;

    pub fn new(origin: &str, secret_key: &str, rate: u32) -> Result<Self, BadSetting> {
        Ok(Self { api: Api::new(origin, secret_key, rate)?, intent_cache: IntentCache::default() })
    }

    /// Confirms or cancels an unfinished PaymentIntent. Neither needs an idempotency key, since one
    /// PaymentIntent takes money at most once.
    async fn finish(
        &self,
        mut intent: Object,
        purpose: &Purpose,
    ) -> Result<GatewayAnswer, Failure> {
        let is_wanted = matches!(purpose, Purpose::Charge { .. });
        if intent.status == "requires_confirmation" && is_wanted {
            intent = match self.api.update(&[INTENTS, &intent.id, "confirm"]).await? {
                Reply::Object(confirmed) => confirmed,
                Reply::Refused(code) => return Ok(refused(code)),
                Reply::NotFound => intent,
            };
        }
        // No buyer is present for 3-D Secure, so cancel, or it might be completed after we give up.
        let is_challenged = intent.status == "requires_action";
        if (is_challenged || intent.status == "requires_confirmation" && !is_wanted)
            && let Reply::Object(cancelled) =
                self.api.update(&[INTENTS, &intent.id, "cancel"]).await?
            && cancelled.status == "canceled"
        {
            return Ok(refused(if is_challenged { "authentication_required" } else { "canceled" }));
        }
        match (intent.status.as_str(), &intent.last_payment_error) {
            ("succeeded", _) => Ok(GatewayAnswer::Done { reference: intent.id }),
            ("canceled", _) => Ok(refused("canceled")),
            ("requires_payment_method", Some(error)) => Ok(refused(error.reason())),
            _ => Err(pending(&intent)),
        }
    }

    async fn find_refund(&self, call: &Call<'_>, intent: &str) -> Result<Option<Object>, Failure> {
        let (mut pages, mut refunds) =
            (self.api.list(REFUNDS, Some(("payment_intent", intent))), Vec::new());
        while let Some(page) = pages.next().await? {
            refunds.extend(page.into_iter().filter(|refund| refund.is_for(call)));
        }
        let oldest_first = refunds.iter().rev();
        Ok(call.recognise(oldest_first.filter_map(|refund| Some((refund.key()?, refund)))).cloned())
    }
}

#[async_trait]
impl Gateway for Stripe {
    /// Uses Stripe's lists. Its search can lag by an hour, so "not found" there proves nothing.
    async fn find(
        &self,
        call: &Call<'_>,
        purpose: &Purpose,
    ) -> Result<Option<GatewayAnswer>, Failure> {
        match purpose {
            Purpose::Refund { charge } if !is_intent(charge) => Ok(None),
            Purpose::Refund { charge } => {
                self.find_refund(call, charge).await?.map(outcome_of_refund).transpose()
            }
            Purpose::Charge { .. } | Purpose::UnwantedCharge => {
                let Some(id) = self.intent_cache.find(&self.api, call).await? else {
                    return Ok(None);
                };
                self.finish(self.api.get(&[INTENTS, &id], &[]).await?, purpose).await.map(Some)
            }
        }
    }

    async fn wait_for_turn(&self, call: &Call<'_>) {
        self.api
            .wait_for_turn(if call.is_refund { Endpoint::Refund } else { Endpoint::Charge })
            .await;
    }

    async fn make(&self, call: &Call<'_>, purpose: &Purpose) -> Result<GatewayAnswer, Failure> {
        let Some(amount) = amount::for_stripe(call.amount, call.currency) else {
            return Ok(refused(amount::TOO_PRECISE));
        };
        let (amount, currency) = (amount.to_string(), call.currency.to_lowercase());
        let mut fields =
            vec![("amount", &*amount), (KEY_FIELD, &call.key), (ORDER_FIELD, call.order_id)];
        let path = match purpose {
            Purpose::Charge { token } => {
                fields.extend([
                    ("currency", &*currency),
                    ("payment_method", token),
                    ("payment_method_types[]", "card"),
                    ("confirm", "true"),
                ]);
                INTENTS
            }
            Purpose::Refund { charge } if is_intent(charge) => {
                fields.push(("payment_intent", charge));
                REFUNDS
            }
            Purpose::Refund { .. } => return Ok(refused("charged_through_another_gateway")),
            Purpose::UnwantedCharge => return Ok(refused("canceled")),
        };
        match self.api.create(path, &call.key, &fields).await? {
            Reply::Object(refund) if path == REFUNDS => outcome_of_refund(refund),
            Reply::Object(intent) => self.finish(intent, purpose).await,
            Reply::Refused(code) => Ok(refused(code)),
            // If the probe succeeds the URL is right, so the 404 was about the token or the charge.
            Reply::NotFound => self.probe().await.map(|()| refused("invalid_request_error")),
        }
    }

    fn settling_time(&self) -> Duration {
        SETTLING_TIME
    }

    async fn probe(&self) -> Result<(), Failure> {
        self.api.get::<Page>(&[INTENTS], &[("limit", "1")]).await.map(drop)
    }

    fn concurrency(&self) -> usize {
        CALLS_AT_ONCE
    }
}

fn is_intent(reference: &str) -> bool {
    reference.starts_with("pi_")
}

fn outcome_of_refund(refund: Object) -> Result<GatewayAnswer, Failure> {
    match refund.status.as_str() {
        "succeeded" => Ok(GatewayAnswer::Done { reference: refund.id }),
        "failed" | "canceled" => Ok(refused(refund.failure_reason.unwrap_or(refund.status))),
        _ => Err(pending(&refund)),
    }
}

fn refused(detail: impl Into<String>) -> GatewayAnswer {
    GatewayAnswer::Refused { detail: detail.into() }
}

fn pending(object: &Object) -> Failure {
    Failure::Pending(format!("Stripe shows {} as {}", object.id, object.status))
}
