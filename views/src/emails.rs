//! Finds orders by the buyer's e-mail address, without holding any address.
//!
//! Only the live set has entries, so an erasure has one set to reach. Orders have the same numbers in
//! every set, so a search of a frozen set uses the live set's list too.

use async_trait::async_trait;
use ciranda_domain::events::private::{Private, PrivateEvent};
use ciranda_kernel::Recorded;
use uuid::Uuid;

use crate::orders::{List, number_of};
use crate::projection::Grouped;
use crate::set::key;
use crate::{Folded, Projection, Set, ViewError, fold_case};

/// An added view's name is one word, so it cannot be this.
pub const KIND: &str = "order-email";

/// Turns addresses into digests. Without the key, nobody who has the views can test a guess.
#[derive(Clone, Copy)]
pub struct DigestKey([u8; 32]);

impl DigestKey {
    /// The id of the log's first event is random, never changes, and is not in the views.
    pub fn new(first_event: Uuid) -> Self {
        Self(blake3::derive_key("ciranda e-mail index", first_event.as_bytes()))
    }

    /// The same for every spelling of an address that differs only in case.
    pub fn digest(&self, email: &str) -> String {
        blake3::keyed_hash(&self.0, fold_case(email.trim()).as_bytes()).to_hex()[..20].into()
    }
}

/// Takes the addresses from private events, which no projection is shown. An erasure is one of
/// them, so a replay cannot bring an address back.
pub fn fold<'a>(key: &DigestKey, events: impl Iterator<Item = &'a Recorded>, out: &mut Folded) {
    use PrivateEvent::*;
    for event in events {
        let contact = match event.read::<Private>() {
            Ok(Some(ContactRecorded { contact, .. } | ContactChanged { contact, .. })) => {
                contact.as_ref()
            }
            // No other view needs the contact, so one that is unreadable must not stop them all.
            Ok(Some(ContactErased { .. })) | Err(_) => None,
            Ok(_) => continue,
        };
        let digest = contact.and_then(|it| it.email.as_deref()).map(|email| key.digest(email));
        out.scratch::<PendingDigests>().0.insert(event.stream.id().into(), digest);
    }
}

/// Whether a key of either keyspace belongs to this index. A later erasure hides an address from
/// a replay, so two sets at one position may differ in these.
pub fn owns(key: &str) -> bool {
    key.strip_prefix(KIND).is_some_and(|rest| rest.starts_with('\t'))
}

#[derive(Default)]
struct PendingDigests(Grouped<String, Option<String>>);

pub(crate) struct Emails;

#[async_trait]
impl Projection for Emails {
    fn name(&self) -> &'static str {
        KIND
    }

    fn version(&self) -> u32 {
        1
    }

    /// Each order's digest is also a document, by which its entry is found again.
    async fn before_flush(&self, set: &Set, out: &mut Folded) -> Result<(), ViewError> {
        for (id, digest) in std::mem::take(&mut out.scratch::<PendingDigests>().0) {
            let (number, is_new) = number_of(&id, set, out).await?;
            let (key, mut stored) = (key(KIND, &format!("{number:010}")), None);
            if !is_new {
                let keys = std::slice::from_ref(&key);
                stored = out.take::<Option<String>>(set, keys).await?.pop().flatten();
            }
            if stored.is_none() && digest.is_none() {
                continue;
            }
            let before = stored.and_then(|digest| *digest);
            if before != digest {
                before.iter().for_each(|old| out.index(&List::Email(old).entry(number), None));
                digest.iter().for_each(|new| out.index(&List::Email(new).entry(number), Some(&id)));
            }
            out.put(key, Box::new(digest));
        }
        Ok(())
    }
}
