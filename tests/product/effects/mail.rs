use std::time::Duration;

use serde_json::json;

use super::*;

on_sqlite![
    a_buyer_hears_of_each_parcel_and_of_the_refund_for_the_rest,
    a_buyers_text_stays_text,
    a_backorder_is_mailed_and_its_events_are_posted,
    a_shops_template_replaces_the_built_in_one,
    a_refused_mail_is_a_dead_letter_to_discard_or_retry,
    waiting_mail_follows_a_changed_address_and_is_dropped_by_an_erasure,
    a_refused_sender_is_an_outage,
    a_domain_beyond_ascii_goes_in_punycode,
];

on_kafka![
    a_backorder_is_mailed_and_its_events_are_posted,
    a_refused_mail_is_a_dead_letter_to_discard_or_retry,
];

pub async fn a_buyer_hears_of_each_parcel_and_of_the_refund_for_the_rest(live: &mut Live) {
    let mailbox = &live.outside.mailbox;
    live.send("orders", with(purchase("part"), json!({"shipping_fee": 395}))).await;
    live.send("orders", by_card(purchase("poor"), DECLINED)).await;
    live.send("orders", with(purchase("quiet"), json!({"notify": false}))).await;
    live.send("orders", order("nameless", SKU, 1)).await;
    live.until("part", "paid").await;
    let parcel = with(units(1, 1), json!({"carrier": "Post", "tracking": "T-17"}));
    live.send("shipments/part/dispatch", parcel).await;
    live.send("shipments/part/dispatch", units(1, 1)).await;
    live.send("orders/part/cancel", json!({})).await;
    assert_eq!(live.settled("part").await["status"], "shipped");

    assert_eq!(
        mailbox.subjects_to(&email("part")),
        [
            "We have your order part",
            "Order part is paid",
            "Order part is on its way",
            "Order part is on its way",
            "Your refund for order part",
        ]
    );
    assert_eq!(
        mailbox.subjects_to(&email("poor")),
        ["We have your order poor", "Order poor is cancelled"]
    );
    let mails = mailbox.mails();
    assert_eq!(mails.len(), 7);
    for words in ["13.95 GBP", "T-17", "5.00 GBP", "Your card was declined."] {
        assert!(mails.iter().any(|m| m.text.contains(words) && m.html.contains(words)), "{words}");
    }
    let history = live.all("orders/part/history").await;
    for sent in history.iter().filter(|event| event["type"] == "NotificationSent") {
        let id = format!("<{}@shop.example>", sent["caused_by"].as_str().unwrap());
        assert!(mails.iter().any(|mail| mail.id == id), "{id}");
    }
    assert_eq!(history.iter().filter(|event| event["type"] == "NotificationSent").count(), 5);
}

async fn a_backorder_is_mailed_and_its_events_are_posted(live: &mut Live) {
    live.send("stock/kite/expect", json!({"quantity": 5})).await;
    let kites = json!([{"sku": "kite", "name": "Kite", "quantity": 2, "unit_price": 100, "backorder": true}]);
    live.send("orders", with(purchase("early"), json!({"lines": kites}))).await;
    assert_eq!(live.settled("early").await["waiting_for"], "restock");
    live.receive("kite", 5).await;
    live.ends_well().await;

    let mails = live.outside.mailbox.mails();
    assert_eq!(
        live.outside.mailbox.subjects_to(&email("early")),
        ["We have your order early", "Order early is waiting for stock", "Order early is paid"]
    );
    assert!(mails[1].text.contains("2 x Kite") && mails[1].html.contains("2 × Kite"));
    let posted: Vec<_> = live.outside.receiver.hooks().into_iter().map(|hook| hook.event).collect();
    let has = |kind: &str| posted.iter().any(|it| it["type"] == kind && it["order_id"] == "early");
    assert!(
        ["UnitsBackordered", "StockBackordered", "UnitsHeld", "BackorderFilled"].map(has)
            == [true; 4]
    );
    assert!(!has("OrderQueued"));
}

async fn a_buyers_text_stays_text(live: &mut Live) {
    let templates = live.site.scratch().to_owned();
    std::fs::write(templates.join("paid.txt"), "Thanks, {{ buyer.name }}\n\nIt is paid.").unwrap();
    live.stop().await;
    live.start_with(&["--mail-templates", templates.to_str().unwrap()]).await;
    let contact = json!({"name": "Zoë <b>{{ 7 }}\r\nBcc: x@buyer.example", "email": email("odd")});
    let lines = json!([{"name": "<i>Mug</i>\n.\nQUIT", "quantity": 1, "unit_price": 100}]);
    live.send("orders", with(purchase("odd"), json!({"contact": contact, "lines": lines}))).await;
    live.ends_well().await;

    let [created, paid] = &live.outside.mailbox.mails()[..] else { panic!("two mails are due") };
    assert!(created.text.contains("Hello Zoë <b>{{ 7 }}  Bcc:"), "{}", created.text);
    assert!(created.text.contains("1 x <i>Mug</i> . QUIT: 1.00 GBP"), "{}", created.text);
    assert!(created.html.contains("Zoë &lt;b&gt;{{ 7 }}") && !created.html.contains("<i>"));
    assert_eq!(paid.subject, "Thanks, Zoë <b>{{ 7 }}  Bcc: x@buyer.example");
    assert_eq!(paid.recipients, [email("odd")]);
    assert!(!paid.header_names.contains(&"Bcc".into()));
}

async fn a_shops_template_replaces_the_built_in_one(live: &mut Live) {
    let templates = live.site.scratch().to_owned();
    let layout = "<h1>{{ shop }}</h1>{% block body %}{% endblock %}";
    std::fs::write(templates.join("_layout.html"), layout).unwrap();
    live.stop().await;
    live.start_with(&["--mail-templates", templates.to_str().unwrap()]).await;
    live.send("orders", purchase("styled")).await;
    live.idle().await;
    let mails = live.outside.mailbox.mails();
    assert_eq!(mails.iter().filter(|mail| mail.html.starts_with("<h1>The Shop</h1>")).count(), 2);
}

pub async fn a_refused_mail_is_a_dead_letter_to_discard_or_retry(live: &mut Live) {
    let mailbox = &live.outside.mailbox;
    mailbox.refuse(&email("gone"), 550);
    mailbox.refuse(&email("full"), 452);
    let mistyped = json!({"contact": {"email": "two words@buyer.example"}});
    live.send("orders", with(purchase("typo"), mistyped)).await;
    for id in ["gone", "full", "fine"] {
        live.send("orders", purchase(id)).await;
    }
    let status = live.idle().await;
    assert_eq!(live.all("orders?status=paid").await.len(), 4);
    assert_eq!(mailbox.mails().len(), 2);
    let letters = live.all("dead-letters").await;
    let letter = |id| letters.iter().find(|letter| letter["order_id"] == id).unwrap();
    for (id, attempts, error) in [("gone", 1, "550"), ("full", 3, "452"), ("typo", 1, "address")] {
        assert_eq!(
            (&letter(id)["attempts"], &letter(id)["waiting"]),
            (&json!(attempts), &json!(1))
        );
        assert!(letter(id)["error"].as_str().unwrap().contains(error), "{}", letter(id));
    }

    mailbox.accept_all();
    live.send("orders/typo/contact", json!({"email": email("typo")})).await;
    for (id, action) in [("gone", "discard"), ("full", "retry"), ("typo", "retry")] {
        let path = format!("dead-letters/{}/{action}", letter(id)["id"].as_str().unwrap());
        live.send(&path, json!({})).await;
    }
    live.ends_well().await;
    assert_eq!(mailbox.subjects_to(&email("gone")), ["Order gone is paid"]);
    assert_eq!(mailbox.mails().len(), 7);
    let shown = json!([status, letters, live.stop().await]).to_string();
    assert!(shown.contains("dead letter") && !shown.contains("buyer.example"), "{shown}");
}

pub async fn waiting_mail_follows_a_changed_address_and_is_dropped_by_an_erasure(live: &mut Live) {
    let mailbox = &live.outside.mailbox;
    mailbox.listener.set_up(false);
    live.send("orders", purchase("moved")).await;
    live.send("orders", by_card(purchase("forgotten"), DECLINED)).await;
    live.until("forgotten", "cancelled").await;
    trouble(live, "notification", "mail server").await;
    live.send("orders/moved/contact", json!({"email": email("new")})).await;
    live.send("orders/forgotten/contact/erase", json!({})).await;
    mailbox.listener.set_up(true);
    live.ends_well().await;
    assert_eq!((mailbox.subjects_to(&email("new")).len(), mailbox.mails().len()), (2, 2));
}

async fn a_refused_sender_is_an_outage(live: &mut Live) {
    let mailbox = &live.outside.mailbox;
    for code in [550, 451] {
        mailbox.refuse("orders@shop.example", code);
        let id = format!("refused{code}");
        live.send("orders", purchase(&id)).await;
        let trouble = trouble(live, "notification", &code.to_string()).await;
        assert!(trouble.contains("--mail-from"), "{trouble}");
        mailbox.accept_all();
        live.ends_well().await;
        assert_eq!(mailbox.subjects_to(&email(&id)).len(), 2);
    }
}

async fn a_domain_beyond_ascii_goes_in_punycode(live: &mut Live) {
    live.stop().await;
    live.start_with(&["--mail-from", "Loja <pedidos@pão.example>"]).await;
    for (id, email) in [("domain", "buyer@Bücher.example"), ("user", "zoë@buyer.example")] {
        live.send("orders", with(purchase(id), json!({"contact": {"email": email}}))).await;
    }
    live.idle().await;
    let mailbox = &live.outside.mailbox;
    assert_eq!(mailbox.subjects_to("buyer@xn--bcher-kva.example").len(), 2);
    assert!(mailbox.mails().iter().all(|mail| mail.id.ends_with("@xn--po-sia.example>")));
    // What comes before the @ has no other form.
    let [letter] = &live.all("dead-letters").await[..] else { panic!("one dead letter is due") };
    assert_eq!(letter["order_id"], "user");
    assert!(letter["error"].as_str().unwrap().contains("SMTPUTF8"), "{letter}");
}

/// The tests in `reactors/src/mail` show the same on a paused clock.
#[tokio::test]
#[ignore = "takes over a minute"]
async fn a_server_that_takes_65_seconds_to_accept_gets_the_mail_once() {
    let live = Live::open(Site::new(), 1).await;
    live.outside.mailbox.accept_after(Duration::from_secs(65));
    live.send("orders", external(purchase("slow"), false)).await;
    eventually("the mail is recorded as sent", async || {
        assert!(live.outside.mailbox.mails().len() <= 1, "it was sent again");
        let history = live.get("orders/slow/history").await.body;
        history.to_string().contains("NotificationSent").then_some(())
    })
    .await;
    live.ends_well().await;
    assert_eq!(live.outside.mailbox.mails().len(), 1);
}
