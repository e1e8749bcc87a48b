//! Against programs that others wrote. `scripts/test-providers` installs them and runs these.

mod stripe_mock;

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};
use tokio::time::timeout;

use super::test_key::Account;
use super::*;
use crate::doubles::Relay;

struct Provider {
    port: u16,
    reports: Lines<BufReader<ChildStdout>>,
    _process: Child,
}

impl Provider {
    async fn start(arguments: &[&str]) -> Self {
        let python = std::env::var_os("PROVIDERS_PYTHON").expect("run by scripts/test-providers");
        let mut command = Command::new(python);
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/providers/serve.py"));
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        let mut process = command.spawn().unwrap();
        let reports = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut provider = Self { port: 0, reports, _process: process };
        provider.port = serde_json::from_value(provider.next_report().await).unwrap();
        provider
    }

    fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    async fn next_report(&mut self) -> Value {
        let line = timeout(PATIENCE, self.reports.next_line()).await.unwrap().unwrap().unwrap();
        serde_json::from_str(&line).unwrap()
    }
}

async fn localstripe() -> (Provider, Account) {
    let stripe = Provider::start(&["stripe"]).await;
    let mut account =
        Account { url: stripe.url(), key: Gateway::KEY.into(), challenged: "".into() };
    let card = [("type", "card"), ("card[number]", "4000002760003184"), ("card[cvc]", "123")];
    let card = [&card[..], &[("card[exp_month]", "1"), ("card[exp_year]", "2040")]].concat();
    let challenged = account.call(reqwest::Method::POST, "payment_methods", &card).await;
    account.challenged = challenged["id"].as_str().unwrap().into();
    (stripe, account)
}

#[tokio::test]
#[ignore = "needs scripts/test-providers"]
async fn localstripe_challenges_captures_voids_and_signs_webhooks() {
    let (_stripe, account) = localstripe().await;
    let mut live = account.shop().await;
    account.try_flows(&live).await;

    // With the payment role stopped nothing polls, so only localstripe's own webhook can tell.
    let intent = live.challenge("answered", json!({"token": account.challenged})).await;
    let secret = live.read("payments/answered/action").await["client_secret"].take();
    live.stop().await;
    live.start_with(&["--roles", "command-api,query-api,projector,order,shipping"]).await;
    let endpoint = format!("{}/v1/gateway/stripe", live.url);
    let register = Api::at(&account.url).request(reqwest::Method::POST, "/_config/webhooks/shop");
    let register = register.form(&[("url", &*endpoint), ("secret", Gateway::WEBHOOK_SECRET)]);
    Answer::to(register).await.unwrap().is(200);
    let answer = [("client_secret", secret.as_str().unwrap()), ("success", "true")];
    account
        .call(reqwest::Method::POST, &format!("payment_intents/{intent}/_authenticate"), &answer)
        .await;
    live.until("answered", "paid").await;
    assert_eq!(
        live.all("events?order_id=answered&type=PaymentReceived").await[0]["actor"],
        "gateway"
    );
}

#[tokio::test]
#[ignore = "needs scripts/test-providers"]
async fn localstripe_charges_declines_and_refunds() {
    let (stripe, account) = localstripe().await;
    // localstripe ignores idempotency keys, so only asking first keeps these from moving twice.
    let relay = Relay::losing_each_first_reply(stripe.port);
    let mut live = Live::open(Site::new(), 1).await;
    live.stop().await;
    live.start_with(&["--stripe-url", &relay.url()]).await;
    let ids = live.place("paid", 110).await;
    for (id, token) in [
        ("declined", "pm_card_chargeCustomerFail"),
        ("challenged", &account.challenged),
        ("unknown", "pm_of_nobody"),
    ] {
        live.send("orders", by_card(purchase(id), token)).await;
        assert_eq!(live.until(id, "cancelled").await["cancellation"]["reason"], "payment_declined");
    }
    live.idle().await;
    live.send(&format!("payments/{}/refund", ids[0]), json!({"amount": 300})).await;
    live.send(&format!("orders/{}/cancel", ids[0]), json!({})).await;
    assert_eq!(live.settled(&ids[0]).await["payment"]["refunded"], 1_000);
    live.ends_well().await;

    let amounts = async |path| {
        let list = account.call(reqwest::Method::GET, path, &[]).await;
        let moved = list["data"].as_array().unwrap().iter().filter(|o| o["status"] == "succeeded");
        moved.map(|object| object["amount"].as_i64().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(amounts("payment_intents?limit=1000").await, [1_000; 110]);
    let mut refunds = amounts("refunds").await;
    refunds.sort_unstable();
    assert_eq!(refunds, [300, 700]);
}

#[tokio::test]
#[ignore = "needs scripts/test-providers"]
async fn aiosmtpd_takes_mail_in_the_clear_and_over_tls_with_a_login() {
    let folder = tempfile::tempdir().unwrap();
    let [certificate, key] =
        ["certificate", "key"].map(|f| folder.path().join(f).display().to_string());
    let request =
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
    let mut openssl = Command::new("openssl");
    run(openssl.args(request.split(' ')).args(["-out", &certificate, "-keyout", &key]))
        .await
        .success();

    for (mode, url) in [
        ("plain", "smtp://127.0.0.1:PORT"),
        ("starttls", "smtp://shop:pass%40word@127.0.0.1:PORT?tls=required"),
        ("tls", "smtps://shop:pass%40word@127.0.0.1:PORT"),
    ] {
        let mut server =
            Provider::start(&["smtp", mode, &certificate, &key, "shop", "pass@word"]).await;
        let (site, url) = (Site::new(), url.replace("PORT", &server.port.to_string()));
        let start = async |url: &str, is_trusted: bool| {
            let mut command = site.serve(&["--smtp-url", url, "--mail-from", MAIL_FROM]);
            command.envs(is_trusted.then_some(("SSL_CERT_FILE", &certificate)));
            site.launch(command).await
        };
        let contact = json!({"contact": {"name": "Zoë <Buyer>", "email": email(mode)}});
        let order = with(order(mode, SKU, 1), contact);
        if mode != "plain" {
            let wrong_password = url.replace("pass%40", "wrong");
            for (url, is_trusted, words) in
                [(&url, false, "certificate"), (&wrong_password, true, "535")]
            {
                let shop = start(url, is_trusted).await;
                shop.send("orders", order.clone()).await;
                trouble(&shop, "notification", words).await;
                assert!(!shop.stop().await.contains("word"));
            }
        }
        let shop = start(&url, true).await;
        shop.send("orders", order).await;
        let mail = server.next_report().await;
        assert_eq!(mail["to"], json!([email(mode)]));
        assert_eq!(mail["subject"], format!("We have your order {mode}"));
        assert!(mail["plain"].as_str().unwrap().contains("Zoë <Buyer>"), "{mail}");
        assert!(mail["html"].as_str().unwrap().contains("Zoë &lt;Buyer&gt;"), "{mail}");
        assert_eq!(server.next_report().await["subject"], format!("Order {mode} is cancelled"));
    }
}

#[tokio::test]
#[ignore = "needs scripts/test-providers"]
async fn aiosmtpd_takes_a_recipient_in_utf8() {
    let mut server = Provider::start(&["smtputf8"]).await;
    let url = format!("smtp://127.0.0.1:{}", server.port);
    let shop = Shop::start(&["--smtp-url", &url, "--mail-from", MAIL_FROM]).await;
    let contact = json!({"contact": {"email": "zoë@bücher.example"}});
    shop.send("orders", with(order("utf8", SKU, 1), contact)).await;
    assert_eq!(server.next_report().await["to"], json!(["zoë@xn--bcher-kva.example"]));
}

#[tokio::test]
#[ignore = "needs scripts/test-providers"]
async fn standardwebhooks_accepts_the_right_secret_alone() {
    let mut receiver = Provider::start(&["webhooks", WEBHOOK_SECRET]).await;
    let site = Site::new().with(&["--webhook-url", &receiver.url(), "--retry-attempts", "1"]);
    let other = "whsec_YSBzZWNyZXQgdGhhdCBpcyBub3QgdGhlIG9uZQ==";
    let shop = site.start(&["--webhook-secret", other]).await;
    shop.send("orders", order("signed", "pão", 1)).await;
    shop.idle().await;
    assert!(shop.all("dead-letters").await[0]["error"].as_str().unwrap().contains("401"));
    shop.stop().await;

    let shop = site.start(&["--webhook-secret", &format!("{other} {WEBHOOK_SECRET}")]).await;
    shop.send("dead-letters/retry", json!({})).await;
    for event in shop.all("events").await {
        assert_eq!(receiver.next_report().await, json!({"id": event["id"], "type": event["type"]}));
    }
}
