//! The life of a PaymentIntent that exists. No step needs an idempotency key: the intent is read
//! first, and it takes money at most once.

use ciranda_runtime::Failure;
use serde::Deserialize;

use super::errors::Reply;
use super::objects::Object;
use super::{INTENTS, Stripe, amount, is_intent, pending, refused};
use crate::gateway::{Action, Call, Charge, Gateway, GatewayAnswer, Purpose, Step};

const WITH_CHARGE: [(&str, &str); 1] = [("expand[]", "latest_charge")];

impl Stripe {
    /// Sees an intent that this call has made through to its first answer.
    pub(super) async fn finish(
        &self,
        mut intent: Object,
        call: &Call<'_>,
        purpose: &Purpose,
    ) -> Result<GatewayAnswer, Failure> {
        let reference = intent.id.clone();
        let (amount, currency) = (call.amount, call.currency);
        let charge = Charge { reference: &reference, amount, currency, outlives_declines: false };
        let Purpose::Charge { card, has_buyer, .. } = purpose else {
            let answer = self.take_step(intent.clone(), &charge, Step::Void).await?;
            return answer.filter(is_final).ok_or_else(|| pending(&intent));
        };
        if intent.status == "requires_confirmation" {
            let fields = Vec::from_iter(card.return_url.as_deref().map(|url| ("return_url", url)));
            intent = match self.api.update(&[INTENTS, &reference, "confirm"], &fields).await? {
                Reply::Object(confirmed) => confirmed,
                Reply::Refused(code) => return Ok(refused(code)),
                Reply::NotFound => return Err(pending(&intent)),
            };
        }
        let answer = match (intent.status.as_str(), &intent.last_payment_error) {
            // It is cancelled, or someone might complete it after we have given up.
            ("requires_action", _) if !has_buyer => {
                self.cancel(&intent, "authentication_required", &charge).await?.filter(is_final)
            }
            // Its secret has never been handed out, so nobody can try it again.
            ("requires_payment_method", Some(error)) if !has_buyer => Some(refused(error.reason())),
            ("requires_payment_method" | "requires_confirmation", None) => None,
            // Only the expanded charge says when the hold lapses.
            ("requires_capture", _) => self.step(&charge, Step::Look).await?,
            _ => self.take_step(intent.clone(), &charge, Step::Look).await?,
        };
        answer.ok_or_else(|| pending(&intent))
    }

    pub(super) async fn step(
        &self,
        charge: &Charge<'_>,
        step: Step,
    ) -> Result<Option<GatewayAnswer>, Failure> {
        let path = [INTENTS, charge.reference];
        if !is_intent(charge.reference) {
            let is_adopted = step == Step::Adopt;
            let code =
                if is_adopted { "resource_missing" } else { "charged_through_another_gateway" };
            return Ok(Some(refused(code)));
        }
        let intent = match step {
            Step::Adopt => match self.api.look_up(&path, &WITH_CHARGE).await? {
                Reply::Object(intent) => intent,
                Reply::Refused(code) => return Ok(Some(refused(code))),
                Reply::NotFound => {
                    return self.probe().await.map(|()| Some(refused("resource_missing")));
                }
            },
            Step::Look | Step::Capture(_) | Step::Void => self.api.get(&path, &WITH_CHARGE).await?,
        };
        self.take_step(intent, charge, step).await
    }

    async fn take_step(
        &self,
        intent: Object,
        charge: &Charge<'_>,
        step: Step,
    ) -> Result<Option<GatewayAnswer>, Failure> {
        let is_right = intent.is_worth(charge.amount, charge.currency);
        let error = intent.last_payment_error.as_deref().map(|error| error.reason());
        match (step, intent.status.as_str(), error) {
            (Step::Adopt, ..) if intent.key().is_some() => Ok(Some(refused("intent_already_used"))),
            (Step::Adopt, ..) if !is_right => Ok(Some(refused("intent_mismatch"))),
            (Step::Adopt, ..) if intent.has_given_money_back() => {
                Ok(Some(refused("intent_refunded")))
            }
            (Step::Void, status, _) if status.starts_with("requires_") => {
                self.cancel(&intent, error.unwrap_or("canceled"), charge).await
            }
            (Step::Look, "requires_payment_method", Some(error)) if !charge.outlives_declines => {
                self.cancel(&intent, error, charge).await
            }
            // The storefront can change its own intent for as long as that is not confirmed.
            (Step::Look, "requires_capture", _) if !is_right => {
                self.cancel(&intent, "intent_mismatch", charge).await
            }
            (Step::Capture(amount), "requires_capture", _) => {
                self.capture(&intent, amount, charge).await
            }
            _ => Ok(standing(&intent, charge)),
        }
    }

    async fn capture(
        &self,
        intent: &Object,
        amount: i64,
        charge: &Charge<'_>,
    ) -> Result<Option<GatewayAnswer>, Failure> {
        let Some(amount) = amount::for_stripe(amount, charge.currency) else {
            return self.cancel(intent, amount::TOO_PRECISE, charge).await;
        };
        let fields = [("amount_to_capture", &*amount.to_string())];
        match self.api.update(&[INTENTS, &intent.id, "capture"], &fields).await? {
            Reply::Object(captured) => Ok(standing(&captured, charge)),
            // A hold that cannot be taken must not go on tying up the buyer's money.
            Reply::Refused(code) => self.cancel(intent, &code, charge).await,
            Reply::NotFound => Err(pending(intent)),
        }
    }

    /// Believes the answer: the buyer may have completed the payment a moment before. Stripe then
    /// answers with an error, and the next attempt reads the intent again.
    async fn cancel(
        &self,
        intent: &Object,
        why: &str,
        charge: &Charge<'_>,
    ) -> Result<Option<GatewayAnswer>, Failure> {
        match self.api.update(&[INTENTS, &intent.id, "cancel"], &[]).await? {
            Reply::Object(after) if after.status == "canceled" => Ok(Some(refused(why))),
            Reply::Object(after) => Ok(standing(&after, charge)),
            Reply::Refused(_) | Reply::NotFound => Err(pending(intent)),
        }
    }

    pub(super) async fn next_action(&self, charge: &str) -> Result<Option<Action>, Failure> {
        #[derive(Deserialize)]
        struct Intent {
            status: String,
            client_secret: Option<String>,
            next_action: Option<NextAction>,
        }
        #[derive(Deserialize)]
        struct NextAction {
            redirect_to_url: Option<Redirect>,
        }
        #[derive(Deserialize)]
        struct Redirect {
            url: Option<String>,
        }
        let Intent { status, client_secret, next_action } =
            self.api.get(&[INTENTS, charge], &[]).await?;
        let redirect_url = next_action.and_then(|action| action.redirect_to_url?.url);
        let client_secret = client_secret.filter(|_| waits_for_buyer(&status));
        Ok(client_secret.map(|client_secret| Action { client_secret, redirect_url }))
    }
}

fn waits_for_buyer(status: &str) -> bool {
    matches!(status, "requires_action" | "requires_confirmation" | "requires_payment_method")
}

fn is_final(answer: &GatewayAnswer) -> bool {
    !matches!(answer, GatewayAnswer::Challenged { .. } | GatewayAnswer::Held { .. })
}

/// `None` while it is processing.
fn standing(intent: &Object, charge: &Charge<'_>) -> Option<GatewayAnswer> {
    let reference = intent.id.clone();
    let taken = intent.amount_received.filter(|taken| *taken > 0).or(intent.amount);
    let taken = taken.map_or(charge.amount, |taken| amount::from_stripe(taken, charge.currency));
    Some(match intent.status.as_str() {
        // Money in another currency cannot count towards this order, and is left to the storefront.
        "succeeded" if !intent.is_in(charge.currency) => refused("intent_mismatch"),
        "succeeded" if taken == charge.amount => GatewayAnswer::Done { reference },
        "succeeded" => GatewayAnswer::DoneFor { reference, amount: taken },
        "requires_capture" => {
            GatewayAnswer::Held { reference, capture_before: intent.capture_before() }
        }
        "canceled" => match (&intent.last_payment_error, intent.cancellation_reason.as_deref()) {
            (_, Some("automatic" | "expired")) => refused("hold_expired"),
            (Some(error), _) => refused(error.reason()),
            (None, _) => refused("canceled"),
        },
        status if waits_for_buyer(status) => GatewayAnswer::Challenged { reference },
        _ => return None,
    })
}
