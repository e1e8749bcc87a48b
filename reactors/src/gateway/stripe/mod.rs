//! Charges and refunds through Stripe's PaymentIntents.
//!
//! Two things keep money from moving twice. Every call about one intent carries the same
//! idempotency key. And because Stripe forgets keys, the key is also in the metadata of what the
//! call makes, where a later attempt looks for it before calling again.

mod amount;
mod api;
mod register;

use async_trait::async_trait;
use ciranda_runtime::Failure;

use self::api::{Api, KEY_FIELD, Object, Reply};
use self::register::Register;
use super::{Call, Gateway, GatewayAnswer};
use crate::BadSetting;

/// Enough for Stripe's own rate limit to be the only one, even when a call takes a second.
const CALLS_AT_ONCE: usize = 128;

const INTENTS: &str = "payment_intents";
const REFUNDS: &str = "refunds";

pub struct Stripe {
    api: Api,
    register: Register,
}

/// What a call makes at Stripe.
#[derive(Clone, Copy)]
enum Made<'a> {
    Intent,
    Refund { intent: &'a str },
}

impl Stripe {
    pub const ORIGIN: &str = "https://api.stripe.com";

    pub fn new(origin: &str, secret_key: &str) -> Result<Self, BadSetting> {
        Ok(Self { api: Api::new(origin, secret_key)?, register: Register::default() })
    }

    /// Returns what an earlier attempt made, or else makes it.
    async fn make_once(
        &self,
        made: Made<'_>,
        call: &Call<'_>,
        fields: &[(&str, &str)],
    ) -> Result<Reply, Failure> {
        if call.ask_first
            && let Some(found) = self.find(made, call).await?
        {
            return Ok(Reply::Object(found));
        }
        let path = if let Made::Intent = made { INTENTS } else { REFUNDS };
        let marks = [(KEY_FIELD, &*call.key), ("metadata[order_id]", call.order_id)];
        let reply = self.api.post(&[path], Some(&call.key), &[fields, &marks].concat()).await?;
        // A wrong URL is answered much as a wrong token is. A list proves that this is Stripe.
        if let (Reply::Invalid(_), false) = (&reply, call.ask_first)
            && let Some(found) = self.find(made, call).await?
        {
            return Ok(Reply::Object(found));
        }
        Ok(reply)
    }

    /// Goes by lists. A search can lag by an hour, so its "not found" would prove nothing.
    async fn find(&self, made: Made<'_>, call: &Call<'_>) -> Result<Option<Object>, Failure> {
        let Made::Refund { intent } = made else {
            let Some(id) = self.register.find(&self.api, call).await? else { return Ok(None) };
            return self.api.get(&[INTENTS, &id], &[]).await.map(Some);
        };
        let mut pages = self.api.list(REFUNDS, Some(("payment_intent", intent)));
        while let Some(page) = pages.next().await? {
            if let Some(found) = page.into_iter().find(|refund| refund.key() == Some(&call.key)) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// Takes a PaymentIntent that was left half way to its end. Neither step needs a key, since one
    /// PaymentIntent takes money at most once.
    async fn finish(&self, intent: Object) -> Result<GatewayAnswer, Failure> {
        let mut intent = intent;
        if intent.status == "requires_confirmation" {
            intent = match self.api.post(&[INTENTS, &intent.id, "confirm"], None, &[]).await? {
                Reply::Object(confirmed) => confirmed,
                Reply::Declined(code) => return Ok(refused(code)),
                Reply::Invalid(_) => intent,
            };
        }
        // Nobody is there to answer a challenge, and it must not be answered after we have given up.
        if intent.status == "requires_action"
            && let Reply::Object(cancelled) =
                self.api.post(&[INTENTS, &intent.id, "cancel"], None, &[]).await?
            && cancelled.status == "canceled"
        {
            return Ok(refused("authentication_required"));
        }
        match (intent.status.as_str(), &intent.last_payment_error) {
            ("succeeded", _) => Ok(GatewayAnswer::Done { reference: intent.id }),
            ("canceled", _) => Ok(refused("canceled")),
            ("requires_payment_method", Some(error)) => Ok(refused(error.reason())),
            _ => Err(pending(&intent)),
        }
    }
}

#[async_trait]
impl Gateway for Stripe {
    async fn charge(&self, call: &Call<'_>, token: Option<&str>) -> Result<GatewayAnswer, Failure> {
        let Some(amount) = amount::for_stripe(call.amount, call.currency) else {
            return Ok(refused(amount::TOO_PRECISE));
        };
        let Some(token) = token else {
            let unknown =
                || Failure::Pending("the token is erased, and no charge is listed".into());
            return self.finish(self.find(Made::Intent, call).await?.ok_or_else(unknown)?).await;
        };
        let fields = [
            ("amount", &*amount.to_string()),
            ("currency", &call.currency.to_lowercase()),
            ("payment_method", token),
            ("payment_method_types[]", "card"),
            ("confirm", "true"),
        ];
        match self.make_once(Made::Intent, call, &fields).await? {
            Reply::Object(intent) => self.finish(intent).await,
            Reply::Declined(code) | Reply::Invalid(code) => Ok(refused(code)),
        }
    }

    async fn refund(&self, call: &Call<'_>, intent: &str) -> Result<GatewayAnswer, Failure> {
        if !intent.starts_with("pi_") {
            return Ok(refused("charged_through_another_gateway"));
        }
        let Some(amount) = amount::for_stripe(call.amount, call.currency) else {
            return Ok(refused(amount::TOO_PRECISE));
        };
        let fields = [("payment_intent", intent), ("amount", &amount.to_string())];
        match self.make_once(Made::Refund { intent }, call, &fields).await? {
            Reply::Object(refund) => match refund.status.as_str() {
                "succeeded" => Ok(GatewayAnswer::Done { reference: refund.id }),
                "failed" | "canceled" => {
                    Ok(refused(refund.failure_reason.unwrap_or(refund.status)))
                }
                _ => Err(pending(&refund)),
            },
            Reply::Declined(code) | Reply::Invalid(code) => Ok(refused(code)),
        }
    }

    fn concurrency(&self) -> usize {
        CALLS_AT_ONCE
    }
}

fn refused(detail: impl Into<String>) -> GatewayAnswer {
    GatewayAnswer::Refused { detail: detail.into() }
}

fn pending(object: &Object) -> Failure {
    Failure::Pending(format!("Stripe shows {} as {}", object.id, object.status))
}
