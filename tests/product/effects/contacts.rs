use std::collections::BTreeSet;
use std::path::Path;

use reqwest::Method;
use serde_json::{Value, json};

use super::*;

on_sqlite![
    no_change_of_contact_is_accepted_after_a_dispatch_that_it_races,
    a_contact_is_read_changed_and_erased_and_the_rest_goes_on,
    erased_contacts_are_in_no_file_and_no_later_export,
];

async fn invoice_page(shop: &Api, id: &str) -> String {
    let request = shop.request(Method::GET, &format!("orders/{id}/invoice"));
    let page = Answer::to(request.header("Accept", "text/html")).await.unwrap().is(200);
    page.as_str().unwrap().into()
}

pub async fn a_contact_is_read_changed_and_erased_and_the_rest_goes_on(live: &mut Live) {
    let (path, erase) = ("orders/known/contact", "orders/known/contact/erase");
    live.send("orders", purchase("known")).await;
    assert_eq!(live.read(path).await, purchase("known")["contact"]);
    let moved = json!({"name": "B. <Buyer>", "address": {"line1": "2 Low St", "country": "GB"}});
    live.send(path, moved.clone()).await;
    assert_eq!(live.replica(1).read(path).await, moved);
    live.until("known", "paid").await;
    live.post(erase, json!({})).await.refused(409, "order_still_open");
    live.send("shipments/known/dispatch", json!({})).await;
    live.post(path, json!({"name": "Too late"})).await.refused(409, "already_dispatched");
    live.idle().await;
    let page = invoice_page(live, "known").await;
    assert!(page.contains("B. &lt;Buyer&gt;") && page.contains("2 Low St"), "{page}");

    let (invoice, history) = (live.read("orders/known/invoice").await, live.kinds("known").await);
    live.send(erase, json!({})).await;
    live.send(erase, json!({})).await;
    live.replica(1).get(path).await.is(410);
    assert_eq!(live.read("orders/known/invoice").await, invoice);
    assert_eq!(live.kinds("known").await, [history, vec!["OrderContactErased".into()]].concat());
    let page = invoice_page(live, "known").await;
    assert!(page.contains("10.00 GBP") && !page.contains("Low St"), "{page}");

    // Neither a storefront's repeat nor a change brings the data back.
    live.send("orders", purchase("known")).await;
    live.post(path, moved).await.is(409);
    live.get(path).await.is(410);
    live.send("payments/known/refund", units(1, 1)).await;
    assert_eq!(live.settled("known").await["payment"]["refunded"], 250);
    live.cli(&["replay", "--verify"]).await.success();
    live.ends_well().await;
}

const MARK: &str = "qzx";

/// From a few bytes to several pages of the database. Every part of it carries the order's number.
fn marked_contact(number: usize, version: usize) -> Value {
    let repeats = [1, 3, 20, 60, 120][(number + version) % 5];
    let (mark, text) =
        (format!("{MARK}{number:04}"), format!("{MARK}{number:04} ").repeat(repeats));
    let address = json!({"line1": text, "line2": text, "city": text, "region": text});
    json!({"name": text, "email": email(&mark), "phone": text, "address": address})
}

/// The orders whose marker strings are in a file, or anywhere under a folder.
fn markers_in(path: &Path) -> BTreeSet<usize> {
    if path.is_dir() {
        return path
            .read_dir()
            .unwrap()
            .flat_map(|entry| markers_in(&entry.unwrap().path()))
            .collect();
    }
    let bytes = std::fs::read(path).unwrap();
    let text = String::from_utf8_lossy(&bytes);
    text.split(MARK).skip(1).filter_map(|rest| rest.get(..4)?.parse().ok()).collect()
}

async fn erased_contacts_are_in_no_file_and_no_later_export(live: &mut Live) {
    let (all, is_kept) = (0..300, |number: &usize| number % 7 == 3);
    live.stop().await;
    live.start_with(&["--log-level", "info,ciranda=trace"]).await;
    for number in all.clone() {
        let order =
            with(purchase(&format!("o{number}")), json!({"contact": marked_contact(number, 0)}));
        // Half are declined, with a token that is marked too.
        let token =
            if number % 2 == 0 { APPROVED.into() } else { format!("pm_card_{MARK}{number:04}") };
        let request = live.request(Method::POST, "orders").header("Idempotency-Key", number);
        Answer::to(request.json(&by_card(order, &token))).await.unwrap().is(202);
    }
    let change = |number| (format!("orders/o{number}/contact"), marked_contact(number, 1));
    live.send_all(all.clone().step_by(3).map(change)).await;
    live.idle().await;
    let dispatch = |number| (format!("shipments/o{number}/dispatch"), json!({}));
    live.send_all(all.clone().step_by(2).map(dispatch)).await;
    live.idle().await;
    let erase = |number| (format!("orders/o{number}/contact/erase"), json!({}));
    live.send_all(all.clone().filter(|number| !is_kept(number)).map(erase)).await;
    live.ends_well().await;
    assert!(!live.stop().await.contains(MARK));

    let kept: BTreeSet<_> = all.filter(is_kept).collect();
    assert_eq!(markers_in(&live.site.data()), kept);
    assert!(!live.site.views_text().await.contains(MARK));
    let export = live.site.scratch().join("export");
    live.site.run(&["export", export.to_str().unwrap()]).await.success();
    assert_eq!(markers_in(&export), kept);
}

async fn no_change_of_contact_is_accepted_after_a_dispatch_that_it_races(live: &mut Live) {
    let ids = live.place("raced", 100).await;
    live.idle().await;
    for id in ids {
        let (dispatch, contact) =
            (format!("shipments/{id}/dispatch"), format!("orders/{id}/contact"));
        let (dispatched, changed) = tokio::join!(
            live.send(&dispatch, json!({})),
            live.post(&contact, json!({"name": "Moved"}))
        );
        if changed.status == 202 {
            assert!(changed.body["position"].as_u64() < dispatched["position"].as_u64(), "{id}");
        } else {
            changed.refused(409, "already_dispatched");
        }
    }
}
