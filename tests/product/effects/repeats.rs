//! Nothing that an operator does, and no outage, loses an effect or repeats one.

use std::collections::HashSet;

use serde_json::json;

use super::*;

on_sqlite![
    orders_are_taken_while_every_provider_is_down_and_finish_when_they_return,
    a_rebuild_killed_midway_repeats_nothing,
    an_export_and_a_restore_repeat_nothing_and_lose_nothing,
    switching_messages_on_sends_nothing_old,
];

on_kafka![
    orders_are_taken_while_every_provider_is_down_and_finish_when_they_return,
    a_rebuild_killed_midway_repeats_nothing,
    an_export_and_a_restore_repeat_nothing_and_lose_nothing,
    switching_messages_on_sends_nothing_old,
];

impl Live {
    /// Checks that each order was charged once and had its two mails, and that each event was
    /// posted once.
    pub async fn each_effect_happened_once(&self, orders: usize) {
        self.ends_well().await;
        assert_eq!(self.all("orders?status=paid").await.len(), orders);
        let expected = [orders, 2 * orders, self.all("events").await.len()];
        let mails: HashSet<_> = self.outside.mailbox.mails().into_iter().map(|m| m.id).collect();
        let hooks: HashSet<_> = self.outside.receiver.hooks().into_iter().map(|h| h.id).collect();
        assert_eq!([self.outside.counts()[0], mails.len(), hooks.len()], expected);
        assert_eq!(self.outside.counts(), expected);
        assert_eq!(self.outside.gateway.books().totals(), (1_000 * orders as i64, 0));
    }
}

pub async fn orders_are_taken_while_every_provider_is_down_and_finish_when_they_return(
    live: &mut Live,
) {
    live.idle().await;
    live.outside.set_up(false);
    live.place("patient", 150).await;
    trouble(live, "payment-gateway", "Stripe").await;
    trouble(live, "notification", "mail server").await;
    trouble(live, "webhooks", "receiver").await;
    live.outside.set_up(true);
    live.each_effect_happened_once(150).await;
}

pub async fn a_rebuild_killed_midway_repeats_nothing(live: &mut Live) {
    // Large baskets make a log that takes long enough to replay. They need no webhooks.
    live.stop().await;
    live.sends_messages = false;
    live.start().await;
    live.send_all((0..500).map(|n| (format!("stock/{n}/receive"), json!({"quantity": 99})))).await;
    let lines: Value =
        (0..500).map(|n| json!({"sku": n.to_string(), "quantity": 1, "unit_price": 2})).collect();
    let basket =
        |n| ("orders".into(), with(order(&format!("basket-{n}"), SKU, 1), json!({"lines": lines})));
    live.send_all((0..60).map(basket)).await;
    live.idle().await;
    live.stop().await;
    live.sends_messages = true;
    live.start().await;
    live.place("before", 20).await;
    live.idle().await;
    // A clean stop saves every checkpoint, so whatever repeats after it is the rebuild's doing.
    live.stop().await;
    live.start().await;
    let (answers, counts) = (live.answers().await, live.outside.counts());
    assert_eq!(counts[..2], [80, 40]);
    let rebuild = eventually("a rebuild is caught midway", async || {
        let id = live.send("rebuilds", json!({"verify": true})).await["id"].clone();
        let path = format!("rebuilds/{}", id.as_str().unwrap());
        let begun = async || Some(live.read(&path).await).filter(|state| state["position"] != 0);
        let state = eventually("the rebuild has begun", begun).await;
        (state["state"] == "running").then_some(path)
    })
    .await;
    live.kill().await;
    live.start().await;
    let is_done = async || (live.read(&rebuild).await["state"] == "done").then_some(());
    eventually("the rebuild is done", is_done).await;
    assert_eq!(live.answers().await, answers);
    live.ends_well().await;
    assert_eq!(live.outside.counts(), counts);
}

pub async fn an_export_and_a_restore_repeat_nothing_and_lose_nothing(live: &mut Live) {
    live.place("done", 20).await;
    live.idle().await;
    live.outside.set_up(false);
    live.place("waiting", 5).await;
    trouble(live, "payment-gateway", "Stripe").await;
    live.stop().await;

    let restored = Site::new();
    let export = restored.scratch().join("export");
    live.site.run(&["export", export.to_str().unwrap()]).await.success();
    restored.run(&["restore", export.to_str().unwrap()]).await.success();
    live.site = restored;
    live.outside.gateway.books().forgets_keys = true;
    live.outside.set_up(true);
    live.start().await;
    live.place("after", 5).await;
    live.each_effect_happened_once(30).await;
}

pub async fn switching_messages_on_sends_nothing_old(live: &mut Live) {
    // The first time with a backlog left behind, which switching off forgets.
    live.idle().await;
    live.outside.mailbox.listener.set_up(false);
    live.outside.receiver.listener.set_up(false);
    live.place("unsent", 3).await;
    live.stop().await;
    live.sends_messages = false;
    live.start().await;
    live.place("old", 10).await;
    let status = live.idle().await.to_string();
    assert!(!status.contains("notification") && !status.contains("webhooks"), "{status}");
    let (history, [.., hooks]) = (live.all("events").await.len(), live.outside.counts());
    live.stop().await;

    live.outside.set_up(true);
    live.sends_messages = true;
    live.start().await;
    live.send("shipments/old-0/dispatch", json!({})).await;
    live.place("new", 1).await;
    live.ends_well().await;
    assert_eq!(live.outside.mailbox.subjects_to(&email("old-0")), ["Order old-0 is on its way"]);
    assert_eq!(live.outside.counts(), [14, 3, hooks + live.all("events").await.len() - history]);
}
