//! Finds orders by the buyer's e-mail address, without holding any address.
//!
//! Only the live set has entries, so an erasure has one set to reach. Orders have the same numbers in
//! every set, so a search of a frozen set uses the live set's list too.

use async_trait::async_trait;
use ciranda_domain::events::order::{Order, OrderEvent};
use ciranda_kernel::{Recorded, Unreadable};
use uuid::Uuid;

use crate::orders::{List, PendingOrders};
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

/// Whether the event's order may have another address from now on. The address is in no event that
/// a projection sees, so the projector reads it from the log and passes it to [`note`].
pub fn is_changed_by(event: &Recorded) -> Result<bool, Unreadable> {
    use OrderEvent::*;
    Ok(matches!(
        event.read::<Order>()?,
        Some(OrderCreated(_) | OrderContactChanged { .. } | OrderContactErased { .. })
    ))
}

/// Gives an order that has just been folded the digest of its address, or none.
pub fn note(id: &str, digest: Option<String>, out: &mut Folded) {
    out.scratch::<PendingDigests>().0.insert(id.into(), digest);
}

/// Whether a key of either keyspace belongs to this index. Its entries follow the contacts as they
/// are now, and not as of the set's position, so two sets at one position may differ in them.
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
            let place = out.scratch::<PendingOrders>().number_of(&id);
            let (number, is_new) = place.ok_or_else(|| ViewError::Damaged(id.clone()))?;
            if is_new && digest.is_none() {
                continue;
            }
            let key = key(KIND, &format!("{number:010}"));
            let mut before = None;
            if !is_new {
                let stored = out.take::<Option<String>>(set, std::slice::from_ref(&key)).await?;
                before = stored.into_iter().flatten().find_map(|digest| *digest);
            }
            if before != digest {
                before.iter().for_each(|old| out.index(&List::Email(old).entry(number), None));
                digest.iter().for_each(|new| out.index(&List::Email(new).entry(number), Some(&id)));
            }
            out.put(key, Box::new(digest));
        }
        Ok(())
    }
}
