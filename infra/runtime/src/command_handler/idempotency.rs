//! An idempotency record is a stream of one event, appended in the command's own commit. Two
//! requests with one key therefore conflict like any two writers, in whichever process they are.

use ciranda_kernel::{Aggregate, EventRef, Streams};
use ciranda_log::{Reader, StoreError};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{IntoStaticStr, VariantNames};

use super::CommandError;
use super::batch::Accepted;
use crate::aggregates::IDEMPOTENCY;

/// A client's key and request, kept only as hashes.
#[derive(Clone, Debug)]
pub struct Idempotency {
    key: String,
    request: String,
}

#[derive(Clone, Serialize, Deserialize, IntoStaticStr, VariantNames)]
enum ReceiptEvent {
    RequestAnswered { request: String, answer: Value, evidence: Option<EventRef> },
}

#[derive(Clone, Default)]
struct Receipt(Option<ReceiptEvent>);

impl Aggregate for Receipt {
    const CATEGORY: &str = IDEMPOTENCY;
    type Event = ReceiptEvent;

    fn evolve(&mut self, event: &ReceiptEvent) {
        self.0 = Some(event.clone());
    }
}

impl Idempotency {
    /// Each caller has keys of its own.
    pub fn new(caller: &str, key: &[u8], request: &[&[u8]]) -> Self {
        Self { key: hash(&[caller.as_bytes(), key]), request: hash(request) }
    }

    /// For a request that does its work in several commands, and carries the key only on the last.
    pub async fn is_used(&self, reader: &Reader) -> Result<bool, StoreError> {
        Ok(reader.read_event(&EventRef::new::<Receipt>(&self.key, 1)).await?.is_some())
    }

    pub(super) fn decide_once<A: Serialize + DeserializeOwned, R>(
        &self,
        streams: &mut Streams<'_>,
        decide: impl FnOnce(&mut Streams<'_>) -> Result<Accepted<A>, CommandError<R>>,
    ) -> Result<Accepted<A>, CommandError<R>> {
        let broken = |error: serde_json::Error| CommandError::Broken(error.to_string());
        let or_receipt =
            |evidence: Option<_>| evidence.or_else(|| Some(EventRef::new::<Receipt>(&self.key, 1)));
        match &streams.load::<Receipt>(&self.key).0 {
            Some(ReceiptEvent::RequestAnswered { request, answer, evidence })
                if *request == self.request =>
            {
                let answer = A::deserialize(answer).map_err(broken)?;
                Ok(Accepted { answer, evidence: or_receipt(evidence.clone()), repeat: true })
            }
            Some(_) => Err(CommandError::KeyReused),
            None => {
                let accepted = decide(streams)?;
                let receipt = ReceiptEvent::RequestAnswered {
                    request: self.request.clone(),
                    answer: serde_json::to_value(&accepted.answer).map_err(broken)?,
                    evidence: accepted.evidence.clone(),
                };
                streams.append::<Receipt>(&self.key, receipt);
                Ok(Accepted { evidence: or_receipt(accepted.evidence), ..accepted })
            }
        }
    }
}

fn hash(parts: &[&[u8]]) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
    }
    hasher.finalize().to_hex()[..32].into()
}
