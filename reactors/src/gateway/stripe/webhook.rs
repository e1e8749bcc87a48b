//! Checking Stripe's webhooks, and reading from each which charge to look at.

use ciranda_kernel::Timestamp;
use hmac::{Hmac, KeyInit, Mac};
use serde::Deserialize;
use sha2::Sha256;

use super::is_intent;
use super::objects::Metadata;
use crate::BadSetting;
use crate::gateway::{Prompt, Topic};

/// How far a signature's time may be from ours, so that a recorded request is soon useless.
const TOLERANCE_SECONDS: u64 = 300;

pub struct WebhookSecret(Vec<Hmac<Sha256>>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unverified {
    #[error("Stripe-Signature does not match the body and CIRANDA_STRIPE_WEBHOOK_SECRET")]
    Signature,
    #[error("the signature's time is more than {TOLERANCE_SECONDS} seconds from this clock's")]
    Time,
    #[error("the body is not one of Stripe's events")]
    Body,
}

/// Each event is in the API version of its endpoint, so only what all versions share is read.
#[derive(Deserialize)]
struct Event {
    r#type: String,
    #[serde(default)]
    data: serde_json::Value,
}

impl WebhookSecret {
    /// `secrets` is one `whsec_…`, or several with spaces between while one replaces another.
    pub fn new(secrets: &str) -> Result<Self, BadSetting> {
        // Unlike a Standard Webhooks secret, the key is the whole text, and is not decoded.
        let keys = secrets.split_whitespace().map(|secret| Hmac::new_from_slice(secret.as_bytes()));
        let unusable = |_| BadSetting("CIRANDA_STRIPE_WEBHOOK_SECRET cannot be a key".into());
        keys.collect::<Result<_, _>>().map(Self).map_err(unusable)
    }

    /// `None` for an event that is genuine, and is about nothing that the shop follows.
    pub fn read(
        &self,
        signature: &str,
        body: &[u8],
        now: Timestamp,
    ) -> Result<Option<Prompt>, Unverified> {
        let pairs = || signature.split(',').filter_map(|pair| pair.trim().split_once('='));
        let (_, time) = pairs().find(|(name, _)| *name == "t").ok_or(Unverified::Signature)?;
        let is_signed = |key: &Hmac<Sha256>| {
            let mac = key.clone().chain_update(time).chain_update(".").chain_update(body);
            let tags = pairs().filter(|(name, _)| *name == "v1");
            tags.filter_map(|(_, tag)| const_hex::decode(tag).ok())
                .any(|tag| mac.clone().verify_slice(&tag).is_ok())
        };
        if !self.0.iter().any(is_signed) {
            return Err(Unverified::Signature);
        }
        if !time.parse().is_ok_and(|time| now.timestamp().abs_diff(time) <= TOLERANCE_SECONDS) {
            return Err(Unverified::Time);
        }
        Ok(serde_json::from_slice::<Event>(body).map_err(|_| Unverified::Body)?.prompt())
    }
}

impl Event {
    fn prompt(&self) -> Option<Prompt> {
        let (object, is) = (&self.data["object"], |start| self.r#type.starts_with(start));
        let (field, topic) = if is("payment_intent.") {
            let metadata = Metadata::deserialize(&object["metadata"]).ok();
            ("id", Topic::Charge(metadata.and_then(|metadata| metadata.maker())))
        } else if is("refund.") || is("charge.refund") {
            ("payment_intent", Topic::Refunds)
        } else if is("charge.dispute.") {
            ("payment_intent", Topic::Disputes)
        } else {
            return None;
        };
        let charge = object[field].as_str().filter(|id| is_intent(id))?.into();
        Some(Prompt { charge, topic })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BODY: &str = r#"{"type":"refund.failed","data":{"object":{"payment_intent":"pi_1"}}}"#;
    /// From `printf '1700000000.BODY' | openssl dgst -sha256 -hmac whsec_abc`.
    const TAG: &str = "55895b3bc741096fb19b4c76d10c6ce362e97d129d01f4f4707f34e4736aa384";

    fn read(
        secrets: &str,
        signature: &str,
        body: &str,
        age: i64,
    ) -> Result<Option<Prompt>, Unverified> {
        let now = Timestamp::from_timestamp(1_700_000_000 + age, 0).unwrap();
        WebhookSecret::new(secrets).unwrap().read(signature, body.as_bytes(), now)
    }

    #[test]
    fn only_a_recent_signature_of_the_very_same_bytes_is_believed() {
        let signed = format!("t=1700000000,v1={TAG}");
        let prompt = || Ok(Some(Prompt { charge: "pi_1".into(), topic: Topic::Refunds }));
        assert_eq!(read("whsec_abc", &signed, BODY, 300), prompt());
        assert_eq!(
            read("whsec_old whsec_abc", &format!("v1=00,{signed},v0=zz"), BODY, 0),
            prompt()
        );
        assert_eq!(read("whsec_abc", &signed, BODY, 301), Err(Unverified::Time));
        assert_eq!(read("whsec_abc", &signed, BODY, -301), Err(Unverified::Time));
        for (secrets, signature, body) in [
            ("whsec_abd", &*signed, BODY),
            ("", &signed, BODY),
            ("whsec_abc", &signed, &format!("{BODY}\n")),
            ("whsec_abc", &signed.replace("t=17", "t=18"), BODY),
            ("whsec_abc", &signed.replace("v1", "v0"), BODY),
            ("whsec_abc", &signed[..signed.len() - 2], BODY),
            ("whsec_abc", "t=1700000000,v1=", BODY),
            ("whsec_abc", "", BODY),
        ] {
            assert_eq!(
                read(secrets, signature, body, 0),
                Err(Unverified::Signature),
                "{signature}"
            );
        }
    }
}
