//! Checks the register and the tax report against the orders as their clients sent them.

use std::collections::BTreeMap;

use ciranda_domain::calendar::DAYS;
use ciranda_domain::events::private::Private;
use ciranda_kernel::{Aggregate, Recorded};
use ciranda_views::Set;
use ciranda_views::invoices::{Entry, Kind};

use crate::action::Action;
use crate::checks::ALL;
use crate::client::Sent;
use crate::edits::Expected;
use crate::placement::ByRate;
use crate::scenario::Outcome;
use crate::shop::Shop;

pub async fn check(
    shop: &Shop,
    live: &Set,
    sent: &[Sent],
    histories: &BTreeMap<&str, Vec<&Recorded>>,
) -> Outcome {
    let register = live.register(&DAYS, None, ALL).await?;
    let mut expected_report = BTreeMap::<_, (i128, i128)>::new();
    for Sent { id, action, .. } in sent {
        let Action::Place(placement) = action else { continue };
        let documents = register.iter().map(|(_, entry)| entry).filter(|it| it.order_id == *id);
        let history = histories.get(id.as_str()).map_or(&[][..], Vec::as_slice);
        let expected = Expected::of(shop, placement, history)?.invoices;
        for (rate, (net, tax)) in uncredited(shop, id, expected, documents) {
            let sum = expected_report.entry((placement.currency.clone(), rate)).or_default();
            *sum = (sum.0 + i128::from(net), sum.1 + i128::from(tax));
        }
        buyer(shop, id, history)?;
    }
    let report = live.tax(&DAYS).await?.into_iter();
    let report = report.map(|row| ((row.currency.into(), row.rate), (row.net, row.tax))).collect();
    shop.require(expected_report == report, || {
        format!("the tax report is {report:?}, and the documents make {expected_report:?}")
    });
    Ok(())
}

/// Checks one order's documents, and returns its invoices less its credit notes.
fn uncredited<'a>(
    shop: &Shop,
    order: &str,
    mut expected: Vec<ByRate>,
    documents: impl Iterator<Item = &'a Entry>,
) -> ByRate {
    let mut left = ByRate::new();
    for Entry { kind, total, taxes, .. } in documents {
        let stated: ByRate = taxes.iter().map(|at| (at.rate, (at.net, at.tax))).collect();
        let adds_up = stated.values().map(|(net, tax)| net + tax).sum::<i64>() == *total;
        // The register goes by date, and the clock may have been wrong, so any order will do.
        let mut is_expected =
            || expected.iter().position(|it| *it == stated).map(|at| expected.remove(at));
        let is_right = adds_up && (*kind == Kind::CreditNote || is_expected().is_some());
        shop.require(is_right, || {
            format!("the {kind} of order {order} is {total} with {stated:?}; it bore {expected:?}")
        });
        let sign = if *kind == Kind::Invoice { 1 } else { -1 };
        for (rate, (net, tax)) in stated {
            let sum = left.entry(rate).or_default();
            *sum = (sum.0 + sign * net, sum.1 + sign * tax);
        }
    }
    shop.require(expected.is_empty(), || format!("order {order} has no invoice for {expected:?}"));
    // With none below zero, an order whose money has all gone back is at zero at every rate.
    shop.require(left.values().all(|(net, tax)| *net >= 0 && *tax >= 0), || {
        format!("order {order} is credited more than it was invoiced, which leaves {left:?}")
    });
    left
}

/// The invoice names the buyer that it named when it was issued, erasure aside.
fn buyer(shop: &Shop, id: &str, history: &[&Recorded]) -> Outcome {
    let (mut private, mut invoiced) = (Private::default(), None);
    let name = |private: &Private| private.buyer.as_ref().map(|buyer| buyer.party().clone());
    for event in history {
        event.read::<Private>()?.into_iter().for_each(|event| private.evolve(event));
        if event.kind == "InvoiceIssued" {
            invoiced.get_or_insert_with(|| name(&private));
        }
    }
    let is_unchanged = private.erased || invoiced.is_none_or(|first| first == name(&private));
    shop.require(is_unchanged, || format!("the buyer on the invoice of order {id} has changed"));
    Ok(())
}
