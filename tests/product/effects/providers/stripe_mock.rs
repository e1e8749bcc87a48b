//! Stripe's own `stripe-mock` checks a request against Stripe's specification, but keeps no state.
//! So a proxy shows it every request, and answers from the double, whose faults bring out each kind.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::Arc;

use parking_lot::Mutex;

use super::*;
use crate::doubles::Fault::{FailBeforeActing, FailHalfWay, Refuse};
use crate::doubles::{Listener, Response};

/// stripe-mock takes only keys of three words.
const MOCK_KEY: &str = "sk_test_mock";

struct Mock {
    address: SocketAddr,
    _process: Child,
}

impl Mock {
    async fn start() -> Self {
        let program = std::env::var_os("STRIPE_MOCK").expect("run by scripts/test-providers");
        let mut command = Command::new(program);
        // Without the second address it would serve HTTPS on every interface.
        command.args(["-http-addr", "127.0.0.1:0", "-https-addr", "127.0.0.1:0"]);
        let mut process = command.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let address = loop {
            let line = timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap().unwrap();
            if let Some(address) = line.strip_prefix("Listening for HTTP at address: ") {
                break address.parse().unwrap();
            }
        };
        // It logs each request, and would stall on a full pipe.
        tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
        Self { address, _process: process }
    }
}

#[derive(Default)]
struct Findings {
    kinds: BTreeSet<String>,
    refusals: Vec<String>,
}

fn proxy(mock: SocketAddr, double: SocketAddr, findings: Arc<Mutex<Findings>>) -> Listener {
    Listener::http(move |request| {
        let (method, target) = (&request.method, &request.target);
        let headers = request.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n"));
        let (headers, body) = (headers.collect::<String>(), str::from_utf8(&request.body).unwrap());
        let text = format!("{method} {target} HTTP/1.0\r\n{headers}\r\n{body}");
        let verdict = exchange(mock, &text.replace(Gateway::KEY, MOCK_KEY));
        let verdict = verdict.unwrap_or_else(|| Response::new(0, "stripe-mock hung up"));
        let mut findings = findings.lock();
        findings.kinds.insert(kind(method, target));
        if verdict.status != 200 {
            findings.refusals.push(format!("{method} {target} {body}: {}", verdict.body));
        }
        exchange(double, &text)
    })
}

/// `None` if the server hangs up instead of answering.
fn exchange(server: SocketAddr, request: &str) -> Option<Response> {
    let (mut stream, mut reply) = (TcpStream::connect(server).ok()?, String::new());
    stream.write_all(request.as_bytes()).ok()?;
    stream.shutdown(Shutdown::Write).ok()?;
    stream.read_to_string(&mut reply).ok()?;
    let (head, body) = reply.split_once("\r\n\r\n")?;
    let response = Response::new(head.split(' ').nth(1)?.parse().ok()?, body);
    let headers = head.lines().skip(1).filter_map(|line| line.split_once(": "));
    let headers = headers.filter(|(name, _)| *name != "Content-Length");
    Some(headers.fold(response, |response, (name, value)| response.with_header(name, value)))
}

fn kind(method: &str, target: &str) -> String {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let path =
        path.split('/').skip(2).map(|part| if part.starts_with("pi_") { "ID" } else { part });
    let paging = if query.contains("starting_after=") { ", next page" } else { "" };
    format!("{method} {}{paging}", path.collect::<Vec<_>>().join("/"))
}

#[tokio::test]
#[ignore = "needs scripts/test-providers"]
async fn stripe_mock_accepts_every_kind_of_request() {
    let (mock, mut live) = tokio::join!(Mock::start(), Live::open(Site::new(), 1));
    let findings = Arc::<Mutex<Findings>>::default();
    let proxy = proxy(mock.address, live.outside.gateway.listener.address, findings.clone());
    let url = format!("http://{}", proxy.address);
    live.stop().await;
    live.start_with(&["--stripe-url", &url]).await;
    let books = || live.outside.gateway.books();
    books().forgets_keys = true;

    // A call that failed is looked for, through more than a page of what others made.
    (0..150).for_each(|_| books().add_unrelated_payment(chrono::Utc::now().timestamp()));
    books().faults.push_back(FailBeforeActing);
    live.send("orders", purchase("paged")).await;
    live.until("paged", "paid").await;
    let intent = books().intents.last().unwrap()["id"].clone();
    let failed =
        |n| json!({"id": format!("re_x{n}"), "status": "failed", "payment_intent": intent});
    books().refunds.extend((0..150).map(failed));
    books().faults.push_back(FailBeforeActing);
    live.send("payments/paged/refund", json!({"amount": 300})).await;
    assert_eq!(live.settled("paged").await["payment"]["refunded"], 300);

    books().faults.push_back(FailHalfWay);
    live.send("orders", purchase("half")).await;
    live.until("half", "paid").await;
    live.send("orders", by_card(purchase("challenged"), "pm_card_authenticationRequired")).await;
    live.until("challenged", "cancelled").await;

    // Every field that a charge can have, then a capture, and a look at disputes.
    let all = json!({"customer": "cus_1", "return_url": "https://shop.example/", "capture": "on_dispatch"});
    live.send("orders", paid_with("held", all.clone())).await;
    live.until("held", "confirmed").await;
    live.send("shipments/held/dispatch", json!({})).await;
    books().faults.push_back(FailHalfWay);
    live.idle().await;
    live.challenge("present", all).await;
    live.webhook("charge.dispute.created", &json!({"payment_intent": intent})).await;
    books().faults.push_back(Refuse("resource_missing"));
    live.send("orders", by_card(purchase("confirmation"), "ctoken_1")).await;
    live.ends_well().await;

    let Findings { kinds, refusals } = std::mem::take(&mut *findings.lock());
    assert_eq!(refusals, [] as [String; 0]);
    let expected = [
        "GET disputes",
        "GET payment_intents",
        "GET payment_intents, next page",
        "GET payment_intents/ID",
        "GET refunds",
        "GET refunds, next page",
        "POST payment_intents",
        "POST payment_intents/ID/cancel",
        "POST payment_intents/ID/capture",
        "POST payment_intents/ID/confirm",
        "POST refunds",
    ];
    assert_eq!(Vec::from_iter(kinds), expected);

    // The check can fail: the double takes all three of these, and stripe-mock only the first.
    let client = Api::at(&url);
    let cancel = format!("payment_intents/{}/cancel", books().add_intent("requires_action", 1));
    for request in [
        client.request(reqwest::Method::GET, "payment_intents?limit=1"),
        client.request(reqwest::Method::GET, "payment_intents?limit=1&colour=red"),
        client.request(reqwest::Method::POST, &cancel).form(&[("colour", "red")]),
    ] {
        Answer::to(request.bearer_auth(Gateway::KEY)).await.unwrap().is(200);
    }
    let refusals = &findings.lock().refusals;
    assert_eq!(refusals.len(), 2, "{refusals:?}");
    let is_unknown = |refusal: &String| refusal.contains("additional properties are not allowed");
    assert!(refusals.iter().all(|r| r.contains("colour=red") && is_unknown(r)), "{refusals:?}");
}
