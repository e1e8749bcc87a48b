//! Checks that an address finds exactly the orders that have it now, and that no view holds one.

use std::collections::{BTreeMap, BTreeSet};

use ciranda_domain::events::private::Private;
use ciranda_kernel::{Aggregate, Recorded};
use ciranda_views::emails::{self, DigestKey};
use ciranda_views::orders::{Address, Filter, OrderView};
use ciranda_views::{Keyspace, LIVE, Manifest, Scan, Set, ViewStore};

use crate::checks::ALL;
use crate::placement::SECRET;
use crate::scenario::Outcome;
use crate::shop::Shop;

pub async fn check(shop: &Shop, live: &Set, events: &[Recorded]) -> Outcome {
    let mut contacts = BTreeMap::<_, Private>::new();
    for recorded in events {
        if let Some(event) = recorded.read::<Private>()? {
            contacts.entry(recorded.stream.id()).or_default().evolve(event);
        }
    }
    let mut by_address = BTreeMap::<_, BTreeSet<String>>::new();
    for (id, private) in &contacts {
        private
            .email()
            .into_iter()
            .for_each(|it| _ = by_address.entry(it).or_default().insert((*id).into()));
    }
    let key = DigestKey::new(events.first().map(|first| first.id).unwrap_or_default());
    for (address, wanted) in &by_address {
        let email =
            Some(Address { digest: key.digest(&address.to_uppercase()), live: live.clone() });
        let mut found = BTreeSet::new();
        for json in live.orders(&Filter { email, ..Filter::default() }, None, ALL).await?.orders {
            found.insert(serde_json::from_str::<OrderView>(&json)?.id);
        }
        shop.require(found == *wanted, || {
            format!("an address finds {found:?}, and not {wanted:?}")
        });
    }

    let with_address = by_address.values().map(BTreeSet::len).sum();
    for name in Manifest::read(&*shop.views).await?.sets.keys() {
        for keyspace in Keyspace::BOTH {
            let entries = shop.views.scan(name, &Scan::prefixed(keyspace, "", None, ALL)).await?;
            let leaks =
                entries.iter().any(|(key, value)| key.contains(SECRET) || value.contains(SECRET));
            shop.require(!leaks, || format!("the set {name} holds personal data"));
            let digests =
                entries.iter().filter(|(key, value)| emails::owns(key) && value != "null").count();
            let wanted = if name == LIVE { with_address } else { 0 };
            shop.require(digests == wanted, || {
                format!("the set {name} has {digests} digests, not {wanted}")
            });
        }
    }
    Ok(())
}
