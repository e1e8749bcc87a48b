//! Which of Stripe's answers are final. Only an error that is known to be about this one payment
//! refuses it. Only codes are passed on, since Stripe's messages quote tokens and keys.

use ciranda_runtime::Failure;
use reqwest::StatusCode;
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// Codes that are about the card, the amount, or the charge that is to be refunded.
const ABOUT_THE_PAYMENT: [&str; 19] = [
    "amount_too_large",
    "amount_too_small",
    "authentication_required",
    "card_declined",
    "charge_already_refunded",
    "charge_disputed",
    "charge_not_refundable",
    "expired_card",
    "invalid_charge_amount",
    "payment_intent_authentication_failure",
    "payment_intent_incompatible_payment_method",
    "payment_intent_payment_attempt_failed",
    "payment_method_customer_decline",
    "payment_method_currency_mismatch",
    "payment_method_provider_decline",
    "payment_method_unexpected_state",
    "refund_disputed_payment",
    "resource_missing",
    "url_invalid",
];

/// The parameters that differ from one payment to the next. Some errors name one, and have no code.
const OWN_PARAMETERS: [&str; 7] = [
    "amount",
    "amount_to_capture",
    "confirmation_token",
    "currency",
    "customer",
    "payment_method",
    "return_url",
];

/// A `card_error` is the bank's verdict whatever its code, except for these.
const ABOUT_THE_ACCOUNT: [&str; 6] = [
    "account_invalid",
    "api_key_expired",
    "livemode_mismatch",
    "lock_timeout",
    "rate_limit",
    "testmode_charges_only",
];

#[derive(Clone, Default, Deserialize)]
pub(super) struct Error {
    r#type: Option<String>,
    code: Option<String>,
    decline_code: Option<String>,
    param: Option<String>,
}

pub(super) enum Reply<T> {
    Object(T),
    /// The bank declined, or Stripe refused an unknown token or an amount out of range.
    Refused(String),
    /// A 404 that does not say whether the path is unknown, or something that the request names.
    NotFound,
}

impl Error {
    pub fn reason(&self) -> &str {
        let codes = [&self.decline_code, &self.code, &self.r#type];
        codes.into_iter().flatten().next().map_or("no reason given", String::as_str)
    }

    fn is_about_the_payment(&self) -> bool {
        match (self.r#type.as_deref(), self.code.as_deref(), self.param.as_deref()) {
            (Some("card_error"), code, _) => code.is_none_or(|c| !ABOUT_THE_ACCOUNT.contains(&c)),
            (Some("invalid_request_error"), Some(code), _) => ABOUT_THE_PAYMENT.contains(&code),
            (Some("invalid_request_error"), None, Some(param)) => OWN_PARAMETERS.contains(&param),
            _ => false,
        }
    }
}

pub(super) fn classify<T: DeserializeOwned>(
    status: StatusCode,
    told_to_retry: bool,
    body: &[u8],
) -> Result<Reply<T>, Failure> {
    #[derive(Deserialize)]
    struct Wrapped {
        error: Error,
    }
    if status.is_success() {
        let unreadable =
            |_| Failure::Pending("Stripe's answer cannot be read; check --stripe-url".into());
        return serde_json::from_slice(body).map(Reply::Object).map_err(unreadable);
    }
    let error = serde_json::from_slice(body).map(|Wrapped { error }| error).unwrap_or_default();
    match status.as_u16() {
        400 | 402 | 404 if !told_to_retry && error.is_about_the_payment() => {
            Ok(Reply::Refused(error.reason().into()))
        }
        404 if error.r#type.as_deref() == Some("invalid_request_error") && error.code.is_none() => {
            Ok(Reply::NotFound)
        }
        401 | 403 => Err(Failure::Outage(format!("Stripe refuses CIRANDA_STRIPE_KEY ({status})"))),
        // Stripe repeats a 500 for as long as it remembers the key. That is one payment's trouble,
        // and must not hold up the others as an outage would.
        _ => Err(Failure::Pending(format!("Stripe answered {status}: {}", error.reason()))),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::gateway::stripe::objects::Object;

    fn verdict(status: u16, told_to_retry: bool, body: &str) -> String {
        match classify::<Object>(status.try_into().unwrap(), told_to_retry, body.as_bytes()) {
            Ok(Reply::Object(object)) => object.status,
            Ok(Reply::Refused(code)) => format!("refused: {code}"),
            Ok(Reply::NotFound) => "not found".into(),
            Err(Failure::Outage(_)) => "outage".into(),
            Err(Failure::Pending(_)) => "unknown".into(),
            Err(other) => panic!("{other:?} would end as a dead letter"),
        }
    }

    fn error(kind: &str, code: Value) -> String {
        json!({"error": {"type": kind, "code": code, "message": "about pm_secret"}}).to_string()
    }

    #[test]
    fn only_an_answer_about_the_payment_is_final() {
        let invalid = |code| error("invalid_request_error", code);
        let about =
            |param| json!({"error": {"type": "invalid_request_error", "param": param}}).to_string();
        for (status, body, expected) in [
            (402, error("card_error", json!("expired_card")), "refused: expired_card"),
            (400, invalid(json!("amount_too_small")), "refused: amount_too_small"),
            (400, about("currency"), "refused: invalid_request_error"),
            (400, about("payment_method_types"), "unknown"),
            (404, invalid(Value::Null), "not found"),
            (400, invalid(Value::Null), "unknown"),
            (400, invalid(json!("platform_api_key_expired")), "unknown"),
            (400, invalid(json!("a_code_that_is_new")), "unknown"),
            (402, error("card_error", json!("account_invalid")), "unknown"),
            (400, invalid(json!("testmode_charges_only")), "unknown"),
            (400, error("idempotency_error", Value::Null), "unknown"),
            (409, invalid(json!("idempotency_key_in_use")), "unknown"),
            (500, error("api_error", Value::Null), "unknown"),
            (401, invalid(Value::Null), "outage"),
            (403, invalid(Value::Null), "outage"),
            (402, "<h1>Payment required</h1>".into(), "unknown"),
            (404, "<h1>Not found</h1>".into(), "unknown"),
            (200, "<h1>Welcome</h1>".into(), "unknown"),
        ] {
            assert_eq!(verdict(status, false, &body), expected, "{status} {body}");
        }
    }

    #[test]
    fn a_decline_that_stripe_says_to_retry_is_not_final() {
        assert_eq!(verdict(402, true, &error("card_error", json!("processing_error"))), "unknown");
    }
}
