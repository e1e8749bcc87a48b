//! The checkout's flows against any server that keeps Stripe's state. `scripts/test-providers` runs
//! them against localstripe, and `scripts/test-stripe` against Stripe in test mode.

use reqwest::Method;
use serde_json::json;

use super::*;

pub struct Account {
    pub url: String,
    pub key: String,
    /// The token of a card that is challenged.
    pub challenged: String,
}

impl Account {
    pub async fn call(&self, method: Method, path: &str, form: &[(&str, &str)]) -> Value {
        let request = Api::at(&self.url).request(method, path).bearer_auth(&self.key).form(form);
        Answer::to(request).await.unwrap().is(200)
    }

    async fn status_of(&self, intent: &str) -> Value {
        self.call(Method::GET, &format!("payment_intents/{intent}"), &[]).await["status"].take()
    }

    /// Starts a shop that uses this account.
    pub async fn shop(&self) -> Live {
        let mut live = Live::open(Site::new(), 1).await;
        live.stop().await;
        live.variables.extend([
            ("CIRANDA_STRIPE_URL", self.url.clone()),
            ("CIRANDA_STRIPE_KEY", self.key.clone()),
            ("CIRANDA_STRIPE_RATE", "20".into()),
        ]);
        live.start().await;
        live
    }

    pub async fn try_flows(&self, live: &Live) {
        let challenged = live.challenge("challenged", json!({"token": self.challenged})).await;
        assert_eq!(self.status_of(&challenged).await, "requires_action");
        live.send("payments/challenged/retry", json!({"token": "pm_card_chargeCustomerFail"}))
            .await;
        assert_eq!(live.settled("challenged").await["waiting_for"], "buyer");
        assert_eq!(self.status_of(&challenged).await, "canceled");
        live.send("payments/challenged/retry", json!({"token": APPROVED})).await;
        assert_eq!(live.until("challenged", "paid").await["payment"]["attempts"], 3);

        for (id, path, status) in [
            ("captured", "shipments/captured/dispatch", "succeeded"),
            ("voided", "orders/voided/cancel", "canceled"),
        ] {
            live.send("orders", paid_with(id, json!({"capture": "on_dispatch"}))).await;
            live.until(id, "confirmed").await;
            let held = live.all(&format!("events?order_id={id}&type=PaymentAuthorised")).await;
            let intent = held[0]["data"]["reference"].as_str().unwrap();
            assert_eq!(self.status_of(intent).await, "requires_capture");
            live.send(path, json!({})).await;
            assert_eq!(live.settled(id).await["payment"]["authorised"], 0);
            assert_eq!(self.status_of(intent).await, status);
        }

        let own = [("amount", "1000"), ("currency", "gbp"), ("payment_method", APPROVED)];
        let own = [&own[..], &[("payment_method_types[]", "card"), ("confirm", "true")]].concat();
        let intent = self.call(Method::POST, "payment_intents", &own).await["id"].take();
        live.send("orders", paid_with("adopted", json!({"token": null, "intent": intent}))).await;
        live.until("adopted", "paid").await;
        let refund = [("payment_intent", intent.as_str().unwrap()), ("amount", "400")];
        self.call(Method::POST, "refunds", &refund).await;
        // Stripe cannot reach this machine, so the test signs the webhook.
        live.webhook("refund.created", &json!({"payment_intent": intent})).await;
        assert_eq!(live.settled("adopted").await["payment"]["refunded"], 400);
        live.send("orders/adopted/cancel", json!({})).await;
        assert_eq!(live.settled("adopted").await["payment"]["refunded"], 1_000);
        live.ends_well().await;
    }
}

#[tokio::test]
#[ignore = "needs scripts/test-stripe"]
async fn a_test_account_takes_challenges_holds_intents_and_refunds() {
    let [url, key] = ["STRIPE_TEST_URL", "STRIPE_TEST_KEY"]
        .map(|name| std::env::var(name).expect("run by scripts/test-stripe"));
    let account = Account { url, key, challenged: CHALLENGED.into() };
    account.try_flows(&account.shop().await).await;
}
