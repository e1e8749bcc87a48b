//! What an edit moves at the gateway, and what the buyer and the shop's other systems hear of it.

use serde_json::json;

use super::*;

on_sqlite![
    an_edits_money_goes_back_over_both_charges_and_its_buyer_is_told,
    a_hold_is_captured_for_what_an_edit_and_the_warehouse_have_left,
];

on_kafka![an_edits_money_goes_back_over_both_charges_and_its_buyer_is_told];

async fn an_edits_money_goes_back_over_both_charges_and_its_buyer_is_told(live: &mut Live) {
    live.send("stock/kite/expect", json!({"quantity": 1})).await;
    live.send("orders", purchase("swap")).await;
    live.until("swap", "paid").await;
    let kite = json!({"sku": "kite", "name": "<Kite>", "quantity": 1, "unit_price": 900, "backorder": true});
    let back = json!({"lines": [{"line": 1, "quantity": 2, "restock": true}], "refund": true});
    for (path, body) in [
        ("orders/swap/edit", json!({"remove": units(1, 1)["lines"], "add": [kite]})),
        ("payments/swap/retry", json!({"token": APPROVED})),
        ("shipments/swap/fail", with(units(1, 1), json!({"reason": "broken"}))),
        ("shipments/swap/dispatch", json!({})),
        ("shipments/swap/return", back),
        ("orders/swap/cancel", json!({})),
    ] {
        live.send(path, body).await;
        live.idle().await;
    }
    live.ends_well().await;
    let Outside { gateway, mailbox, receiver } = &live.outside;
    assert_eq!(gateway.books().charges("swap"), [1000, 650]);
    assert_eq!(gateway.books().refunded("swap"), [250, 500, 250, 650]);

    let mails = mailbox.mails();
    for (subject, words) in [
        ("Order swap has been changed", &["16.50 GBP", "6.50 GBP", "On backorder", "mug"][..]),
        ("We cannot send part of order swap", &["mug"]),
        ("We have your return for order swap", &["mug", "will be refunded"]),
    ] {
        let [mail] = &Vec::from_iter(mails.iter().filter(|it| it.subject == subject))[..] else {
            panic!("{subject}: {:?}", mailbox.subjects_to(&email("swap")))
        };
        assert!(
            words.iter().all(|it| mail.text.contains(it) && mail.html.contains(it)),
            "{}",
            mail.text
        );
        assert!(!mail.html.contains("<Kite>"));
    }
    let edited = receiver.hooks().into_iter().find(|hook| hook.event["type"] == "OrderEdited");
    assert_eq!(
        pick(&edited.unwrap().event["data"], ["edit", "total", "due"]),
        json!([1, 1650, 650])
    );
}

async fn a_hold_is_captured_for_what_an_edit_and_the_warehouse_have_left(live: &mut Live) {
    live.send("orders", paid_with("less", json!({"capture": "on_dispatch"}))).await;
    live.until("less", "confirmed").await;
    live.send("orders/less/edit", json!({"remove": units(1, 1)["lines"]})).await;
    live.idle().await;
    live.send("shipments/less/fail", with(units(1, 1), json!({"reason": "broken"}))).await;
    live.idle().await;
    live.send("shipments/less/dispatch", json!({})).await;
    assert_eq!(
        pick(&live.settled("less").await["payment"], ["paid", "refunded", "due"]),
        json!([500, 0, 0])
    );
    assert_eq!(live.outside.gateway.books().charges("less"), [500]);
    let mails = live.outside.mailbox.mails();
    assert!(mails.iter().any(|mail| mail.text.contains("of 5.00 GBP, is now paid in full")));
    live.ends_well().await;
}
