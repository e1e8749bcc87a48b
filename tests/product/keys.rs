//! Who may call what, with API keys and without.

use std::collections::BTreeSet;

use reqwest::Method;
use serde_json::{Value, json};

use crate::shop::*;

const SCOPES: [&str; 7] =
    ["storefront", "warehouse", "read", "admin", "support", "payments", "fraud"];

/// Every route that the manual says needs a key, with the scopes besides `admin` that may call it.
fn guarded_routes() -> Vec<(Method, String, Vec<&'static str>)> {
    let mut routes = Vec::new();
    for table in include_str!("../../docs/api.md").split("\n\n") {
        let mut rows = table.lines().map(|row| row.split('|').map(str::trim).collect::<Vec<_>>());
        let header = rows.next().unwrap_or_default();
        let ["", method, "Scopes", ..] = header[..] else { continue };
        let method: Method = method.trim_matches('`').parse().unwrap();
        for row in rows.skip(1).filter(|row| row[2] != "no key") {
            let marks: Vec<_> = row[2].split(' ').collect();
            let is_listed = |scope: &&str| row[2] == "any" || marks.contains(&&*mark(scope));
            let allowed: Vec<_> = SCOPES.into_iter().filter(is_listed).collect();
            for path in row[1].split(", ").map(|path| path.trim_matches('`')) {
                let prefix = if path.starts_with('/') { "" } else { "/v1/" };
                routes.push((method.clone(), format!("{prefix}{path}"), allowed.clone()));
            }
        }
    }
    routes
}

/// How the manual's tables abbreviate a scope.
fn mark(scope: &str) -> String {
    if scope == "support" { "Su".into() } else { scope[..1].to_uppercase() }
}

const PUBLIC: [&str; 4] = ["/healthz", "/readyz", "/openapi.json", "/asyncapi.json"];

fn secret(scope: &str) -> String {
    format!("secret:of-{scope}-0123456789")
}

/// A shop with a key for each scope, named `SCOPE-key`.
async fn guarded_shop(flags: &[&str]) -> Shop {
    let keys = SCOPES.map(|scope| format!("{scope}-key:{scope}:{}", secret(scope))).join(", ");
    let site = Site::new();
    let mut serve = site.serve(flags);
    serve.env("CIRANDA_API_KEYS", keys);
    site.launch(serve).await
}

async fn ask(shop: &Api, method: Method, path: &str, headers: &[(&str, &str)]) -> Answer {
    let request = shop.request(method, path);
    Answer::to(headers.iter().fold(request, |r, (name, value)| r.header(*name, *value)))
        .await
        .unwrap()
}

#[tokio::test]
async fn every_route_admits_exactly_the_scopes_that_the_manual_gives_it() {
    let shop = guarded_shop(&["--log-level", "trace"]).await;
    let (mut walked, document) = (BTreeSet::new(), shop.read("/openapi.json").await);
    for (method, route, allowed) in guarded_routes() {
        let (row, mut path) = (format!("{method} {route}"), route.replace(['{', '}'], ""));
        if row == "GET /v1/orders" {
            path += "?customer_id=1";
        }
        walked.insert(row.clone());

        let refused = ask(&shop, method.clone(), &path, &[]).await;
        assert_eq!(refused.headers["www-authenticate"], "Bearer", "{row}");
        refused.refused(401, "unauthorized");
        let operation = &document["paths"][&route][method.as_str().to_lowercase()]["operationId"];
        for scope in SCOPES {
            let me = shop.with_key(&secret(scope)).read("me").await;
            let is_told = me["operations"].as_array().unwrap().contains(operation);
            assert_eq!(is_told, scope == "admin" || allowed.contains(&scope), "{scope}: {row}");
            let answer = ask(&shop.with_key(&secret(scope)), method.clone(), &path, &[]).await;
            if scope == "admin" || allowed.contains(&scope) {
                assert!([200, 202, 404, 422].contains(&answer.status), "{scope}: {row} {answer:?}");
                assert_ne!(answer.body["code"], "route_not_found", "{row}");
            } else {
                assert_eq!(answer.status, 403, "{scope}: {row}");
                answer.refused(403, "forbidden");
            }
        }
    }
    for path in PUBLIC {
        shop.read(path).await;
        ask(&shop, Method::HEAD, path, &[]).await.is(200);
        walked.insert(format!("GET {path}"));
    }

    // It is signed in place of a key, and no key stands in for its signature.
    let as_admin = shop.with_key(&secret("admin"));
    for caller in [&*shop, &as_admin] {
        caller.post("gateway/stripe", json!({})).await.refused(400, "bad_signature");
    }
    walked.insert("POST /v1/gateway/stripe".into());

    for path in ["/", "/console/index.html"] {
        let policy = &shop.get(path).await.headers["content-security-policy"];
        assert!(policy.to_str().unwrap().starts_with("default-src 'none'; script-src 'self';"));
    }
    shop.get("/console/..%2FCargo.toml").await.refused(404, "file_not_found");

    let documented = document["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
        methods.as_object().unwrap().keys().map(move |m| format!("{} {path}", m.to_uppercase()))
    });
    assert_eq!(walked, documented.collect(), "docs/api.md must list exactly the routes served");
    assert!(!shop.stop().await.contains("0123456789"), "a secret was logged");
}

#[tokio::test]
async fn some_uses_of_a_route_need_more_than_the_route_does() {
    let shop = guarded_shop(&["--locations=north,east"]).await;
    let [storefront, warehouse, read, admin, support, payments, fraud] =
        SCOPES.map(|scope| shop.with_key(&secret(scope)));
    let me = support.read("me").await;
    assert_eq!(
        pick(&me, ["name", "scopes", "locations"]),
        json!(["support-key", ["support"], ["north", "east"]])
    );
    admin.receive("A", 5).await;
    storefront
        .send(
            "orders",
            with(
                order("1", "A", 1),
                json!({"customer_id": "c", "contact": {"email": "a@example.com"}}),
            ),
        )
        .await;
    admin.idle().await;

    assert_eq!(ids(&storefront, "customer_id=c").await, json!(["1"]));
    storefront.get("orders?status=paid").await.refused(403, "forbidden");
    for (caller, status) in [
        (&support, 200),
        (&warehouse, 200),
        (&storefront, 403),
        (&read, 403),
        (&payments, 403),
        (&fraud, 403),
    ] {
        caller.get("orders?customer_id=c&email=a@example.com").await.is(status);
    }
    support.post("orders", order("2", "A", 1)).await.refused(403, "forbidden");
    let replacement = with(order("2", "A", 1), json!({"replaces": "1"}));
    let paid = external(replacement.clone(), true);
    let preview = json!({"action": "replace", "body": paid});
    support.post("orders/1/preview", preview).await.refused(403, "forbidden");
    support.post("orders", paid).await.refused(403, "forbidden");
    support.send("orders", replacement).await;
    warehouse.post("orders/1/preview", json!({"action": "cancel"})).await.refused(403, "forbidden");

    let offered = async |caller: &Api| json!(crate::actions::offered(caller, "1").await);
    assert_eq!(
        offered(&support).await,
        json!(["edit", "contact", "cancel", "refund", "replace", "note"])
    );
    assert_eq!(offered(&warehouse).await, json!(["accept", "dispatch", "fail"]));
    assert_eq!(offered(&payments).await, json!(["chargeback"]));
    assert_eq!((offered(&fraud).await, offered(&read).await), (json!([]), json!([])));
}

#[tokio::test]
async fn only_the_whole_secret_as_a_bearer_token_is_a_key() {
    let (shop, right) = (guarded_shop(&[]).await, secret("read"));
    let status = async |value: &str| {
        ask(&shop, Method::GET, "status", &[("authorization", value)]).await.status
    };
    assert_eq!(status(&format!("bearer  {right}")).await, 200);
    let (shorter, longer) = (format!("Bearer {}", &right[1..]), format!("Bearer {right}0"));
    for wrong in ["Bearer", "Bearer read-key", &right, &format!("Basic {right}"), &shorter, &longer]
    {
        assert_eq!(status(wrong).await, 401, "{wrong}");
    }
    let mut client = ciranda(&["status", "--server", &shop.url]);
    run(&mut client).await.failed_with("CIRANDA_API_KEY");
    run(client.env("CIRANDA_API_KEY", &right)).await.success();
}

#[tokio::test]
async fn a_key_is_the_actor_and_has_its_own_idempotency_keys() {
    let shop = guarded_shop(&[]).await;
    let [storefront, warehouse, read, admin, ..] =
        SCOPES.map(|scope| shop.with_key(&secret(scope)));
    for caller in [&warehouse, &admin, &warehouse] {
        let request = caller.request(Method::POST, "stock/A/receive").json(&json!({"quantity": 5}));
        Answer::to(request.header("idempotency-key", "same")).await.unwrap().is(202);
    }
    let actors = |events: Vec<Value>| events.iter().map(|e| e["actor"].clone()).collect::<Vec<_>>();
    assert_eq!(actors(read.all("streams/stock-A").await), ["warehouse-key", "admin-key"]);

    storefront.send("orders", order("1", "A", 1)).await;
    storefront.until("1", "paid").await;
    assert_eq!(actors(read.all("orders/1/history").await)[..2], ["storefront-key", "inventory"]);
}

#[tokio::test]
async fn the_invoice_page_names_the_buyer_only_to_those_who_may_read_contacts() {
    let shop = guarded_shop(&[]).await;
    let admin = shop.with_key(&secret("admin"));
    admin.receive("A", 1).await;
    admin.send("orders", with(order("1", "A", 1), json!({"contact": {"name": "A. Buyer"}}))).await;
    admin.idle().await;
    for (scope, named) in [("admin", true), ("warehouse", true), ("read", false)] {
        let (caller, html) = (shop.with_key(&secret(scope)), [("accept", "text/html")]);
        let page = ask(&caller, Method::GET, "orders/1/invoice", &html).await.is(200).to_string();
        assert!(page.contains("Invoice INV-1"), "{page}");
        assert_eq!(page.contains("A. Buyer"), named, "{scope}");
    }
}

#[tokio::test]
async fn keys_come_from_a_file_too_and_may_have_several_scopes() {
    let site = Site::new();
    let file = site.scratch().join("shop.toml");
    std::fs::write(&file, r#"api-keys = ["a:read+warehouse:old", "a:read:new"]"#).unwrap();
    let shop = site.start(&["--config", file.to_str().unwrap()]).await;
    shop.with_key("old").receive("A", 1).await;
    shop.with_key("old").read("status").await;
    shop.with_key("new").read("status").await;
    shop.get("status").await.refused(401, "unauthorized");
}

#[tokio::test]
async fn a_mistyped_key_is_refused_without_being_quoted() {
    for (keys, cause) in [
        ("hunter2", "key 1 must be written name:scope+scope:secret"),
        ("a:admin:x,b:hunter2:admin", "key 2 has a scope that is not"),
        ("a b:admin:hunter2", "needs a name"),
        ("a:admin:", "needs a secret"),
        ("a:admin:hunter2 b:read:x", "commas part the keys"),
        ("a:admin:hunter2,b:read:hunter2", "the same secret"),
    ] {
        let ran = run(&mut Site::new().serve(&["--api-keys", keys])).await;
        ran.failed_with(cause);
        assert!(!ran.err.contains("hunter2"), "{}", ran.err);
    }
    let help = run(ciranda(&["serve", "--help"]).env("CIRANDA_API_KEYS", "a:admin:hunter2")).await;
    assert!(!help.success().contains("hunter2"));
}

#[tokio::test]
async fn without_keys_only_loopback_is_listened_on() {
    let site = Site::new();
    // An address for documentation, which nothing could bind even if the check failed.
    let mut serve = ciranda(&["serve", "--listen", "192.0.2.1:0"]);
    serve.env("CIRANDA_DATA", site.data());
    run(&mut serve).await.failed_with("loopback only");
    run(serve.env("CIRANDA_API_KEYS", " ")).await.failed_with("loopback only");
    assert!(!site.data().exists());
}

#[tokio::test]
async fn without_keys_other_sites_can_neither_send_nor_read() {
    let shop = Shop::start(&[]).await;
    let bad_headers = [
        (("origin", "https://elsewhere.example"), "cross_site"),
        (("origin", "http://127.0.0.1:1"), "cross_site"),
        (("origin", "null"), "cross_site"),
        (("sec-fetch-site", "cross-site"), "cross_site"),
        (("sec-fetch-site", "same-site"), "cross_site"),
        (("host", "rebound.example:8080"), "host_not_allowed"),
        (("host", "127.0.0.1.rebound.example"), "host_not_allowed"),
        (("host", "localhost.rebound.example"), "host_not_allowed"),
    ];
    for (header, code) in bad_headers {
        ask(&shop, Method::GET, "orders", &[header]).await.refused(403, code);
        ask(&shop, Method::POST, "rebuilds", &[header]).await.refused(403, code);
    }
    let own = [
        ("origin", shop.url.as_str()),
        ("sec-fetch-site", "same-origin"),
        ("sec-fetch-site", "none"),
        ("host", "LOCALHOST:8080"),
        ("host", "[::1]:8080"),
    ];
    for header in own {
        ask(&shop, Method::GET, "orders", &[header]).await.is(200);
    }
    // As `curl -d` and `curl --data-binary` with its header removed would send it.
    let receive = || shop.request(Method::POST, "stock/A/receive").body(r#"{"quantity": 1}"#);
    let as_form = receive().header("content-type", "application/x-www-form-urlencoded");
    for request in [receive(), as_form] {
        Answer::to(request).await.unwrap().is(202);
    }
    assert_eq!(shop.all("streams/stock-A").await[0]["actor"], "api");
}
