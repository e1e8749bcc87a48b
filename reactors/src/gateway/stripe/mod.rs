//! Charges and refunds through Stripe's PaymentIntents.
//!
//! Two things keep money from moving twice. Every call about one request carries the same
//! idempotency key. And because Stripe forgets keys, the key is also in the metadata of what the
//! call makes, where a later attempt looks for it before calling again.

mod amount;
mod api;
mod charges;
mod errors;
mod intent_cache;
mod objects;
mod webhook;

use std::time::Duration;

use async_trait::async_trait;
use ciranda_domain::money::AMOUNT_MAX;
use ciranda_runtime::Failure;

use self::api::{Api, Endpoint, KEY_FIELD, ORDER_FIELD, Page};
use self::errors::Reply;
use self::intent_cache::IntentCache;
use self::objects::Object;
pub use self::webhook::{Unverified, WebhookSecret};
use super::{Action, Call, Charge, Dispute, Gateway, GatewayAnswer, Maker, Purpose, Refund, Step};
use crate::BadSetting;

/// Enough for Stripe's own rate limit to be the only one, even when a call takes a second.
const CALLS_AT_ONCE: usize = 128;

/// How long an unanswered charge may take to be listed, from when its order is seen cancelled.
const SETTLING_TIME: Duration = Duration::from_secs(20);

const INTENTS: &str = "payment_intents";
const REFUNDS: &str = "refunds";
const DISPUTES: &str = "disputes";

/// Why a refund fails when the buyer has had the money in another way.
const ALREADY_RETURNED: [&str; 4] = [
    "charge_already_refunded",
    "charge_disputed",
    "charge_for_pending_refund_disputed",
    "refund_disputed_payment",
];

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

    /// The refunds or the disputes of one charge, oldest first.
    async fn all_of(&self, kind: &str, charge: &str) -> Result<Vec<Object>, Failure> {
        if !is_intent(charge) {
            return Ok(Vec::new());
        }
        self.api.list(kind, Some(("payment_intent", charge))).oldest_first().await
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
            Purpose::Refund { charge } => {
                let refunds = self.all_of(REFUNDS, charge).await?;
                let alike = refunds.iter().filter(|refund| refund.is_for(call));
                let own = call.recognise(alike.filter_map(|refund| Some((refund.key()?, refund))));
                own.map(|refund| outcome_of_refund(refund).ok_or_else(|| pending(refund)))
                    .transpose()
            }
            Purpose::Charge { .. } | Purpose::UnwantedCharge => {
                let Some(id) = self.intent_cache.find(&self.api, call).await? else {
                    return Ok(None);
                };
                self.finish(self.api.get(&[INTENTS, &id], &[]).await?, call, purpose)
                    .await
                    .map(Some)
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
            Purpose::Charge { card, holds, has_buyer } => {
                let is_confirmation = card.token.starts_with("ctoken_");
                fields.extend([
                    ("currency", &*currency),
                    (
                        if is_confirmation { "confirmation_token" } else { "payment_method" },
                        &card.token,
                    ),
                    ("payment_method_types[]", "card"),
                    ("confirm", "true"),
                ]);
                fields.extend(holds.then_some(("capture_method", "manual")));
                fields.extend(card.customer.as_deref().map(|customer| ("customer", customer)));
                fields.extend(card.return_url.as_deref().map(|url| ("return_url", url)));
                // This lets the bank waive its challenge for a saved card.
                let is_off_session = card.customer.is_some() && !has_buyer;
                fields.extend(is_off_session.then_some(("off_session", "true")));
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
            Reply::Object(refund) if path == REFUNDS => {
                outcome_of_refund(&refund).ok_or_else(|| pending(&refund))
            }
            Reply::Object(intent) => self.finish(intent, call, purpose).await,
            Reply::Refused(code) if path == REFUNDS => Ok(refund_refused(code)),
            Reply::Refused(code) => Ok(refused(code)),
            // If the probe succeeds the URL is right, so the 404 was about the token or the charge.
            Reply::NotFound => self.probe().await.map(|()| refused("invalid_request_error")),
        }
    }

    async fn follow(
        &self,
        charge: &Charge<'_>,
        step: Step,
    ) -> Result<Option<GatewayAnswer>, Failure> {
        self.step(charge, step).await
    }

    async fn action(&self, charge: &str) -> Result<Option<Action>, Failure> {
        if is_intent(charge) { self.next_action(charge).await } else { Ok(None) }
    }

    async fn maker(&self, charge: &str) -> Result<Option<Maker>, Failure> {
        Ok(match self.api.look_up::<Object>(&[INTENTS, charge], &[]).await? {
            Reply::Object(intent) => intent.maker(),
            Reply::Refused(_) | Reply::NotFound => None,
        })
    }

    async fn refunds(&self, charge: &str, currency: &str) -> Result<Vec<Refund>, Failure> {
        let refund = |refund: Object| Refund {
            key: refund.key().map(Into::into),
            amount: amount::from_stripe(refund.amount.unwrap_or(0), currency),
            answer: outcome_of_refund(&refund),
            reference: refund.id,
        };
        Ok(self.all_of(REFUNDS, charge).await?.into_iter().map(refund).collect())
    }

    async fn disputes(&self, charge: &str, currency: &str) -> Result<Vec<Dispute>, Failure> {
        // An inquiry, whose status starts with `warning_`, takes no money.
        let took_money = |dispute: &Object| {
            matches!(&*dispute.status, "needs_response" | "under_review" | "lost" | "won")
        };
        let dispute = |dispute: Object| {
            // One in another currency is taken to be for the whole charge.
            let amount = dispute.amount.filter(|_| dispute.is_in(currency));
            let amount = amount.map_or(AMOUNT_MAX, |amount| amount::from_stripe(amount, currency));
            Dispute { is_won: dispute.status == "won", reference: dispute.id, amount }
        };
        match self.all_of(DISPUTES, charge).await {
            Ok(all) => Ok(all.into_iter().filter(took_money).map(dispute).collect()),
            Err(_) if self.api.is_denied(DISPUTES).await? => {
                Err(Failure::Permanent("CIRANDA_STRIPE_KEY may not read disputes".into()))
            }
            Err(failure) => Err(failure),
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

/// It must also be safe as a part of a path.
fn is_intent(reference: &str) -> bool {
    reference.starts_with("pi_")
        && reference.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-.".contains(&b))
}

/// `None` while it is pending.
fn outcome_of_refund(refund: &Object) -> Option<GatewayAnswer> {
    match refund.status.as_str() {
        "succeeded" => Some(GatewayAnswer::Done { reference: refund.id.clone() }),
        "failed" | "canceled" => {
            Some(refund_refused(refund.failure_reason.as_ref().unwrap_or(&refund.status).clone()))
        }
        _ => None,
    }
}

fn refund_refused(detail: String) -> GatewayAnswer {
    match ALREADY_RETURNED.contains(&&*detail) {
        true => GatewayAnswer::AlreadyReturned { detail },
        false => refused(detail),
    }
}

fn refused(detail: impl Into<String>) -> GatewayAnswer {
    GatewayAnswer::Refused { detail: detail.into() }
}

fn pending(object: &Object) -> Failure {
    Failure::Pending(format!("Stripe shows {} as {}", object.id, object.status))
}
