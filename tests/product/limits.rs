//! Clients that send too much, too slowly or to the wrong place, or that stop reading.

use std::net::SocketAddr;

use futures_util::{StreamExt, stream};
use reqwest::Method;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::shop::*;

const MIB: usize = 1 << 20;

fn address(shop: &Api) -> SocketAddr {
    shop.url.strip_prefix("http://").unwrap().parse().unwrap()
}

/// Starts a command, with this header and the start of its body.
async fn begin(shop: &Api, header: &str, body: &str) -> TcpStream {
    let mut connection = TcpStream::connect(address(shop)).await.unwrap();
    let text = format!("POST /v1/stock/A/count HTTP/1.1\r\nhost: localhost\r\n{header}\r\n{body}");
    // The server may refuse it before all has been written.
    let _ = connection.write_all(text.as_bytes()).await;
    connection
}

/// All that the server says before it closes the connection.
async fn last_words(mut connection: TcpStream) -> String {
    let mut said = Vec::new();
    let _ = timeout(PATIENCE, connection.read_to_end(&mut said)).await.unwrap();
    String::from_utf8(said).unwrap()
}

#[tokio::test]
async fn a_wrong_method_is_405_and_a_wrong_path_404() {
    let shop = Shop::start(&[]).await;
    for (method, path, allowed) in [
        (Method::DELETE, "orders", "GET, POST"),
        (Method::POST, "orders/1", "GET"),
        (Method::GET, "orders/1/cancel", "POST"),
    ] {
        let answer = Answer::to(shop.request(method, path)).await.unwrap();
        assert_eq!(answer.headers["allow"], allowed);
        answer.refused(405, "method_not_allowed");
    }
    shop.get("order").await.refused(404, "route_not_found");
}

#[tokio::test]
async fn a_body_may_be_one_mebibyte_and_no_more() {
    let shop = Shop::start(&[]).await;
    let body = r#"{"on_hand":1}"#.to_owned();
    let full = body.clone() + &" ".repeat(MIB - body.len());
    Answer::to(shop.request(Method::POST, "stock/A/count").body(full.clone()))
        .await
        .unwrap()
        .is(202);
    let promised = begin(&shop, &format!("content-length: {}\r\n", MIB + 1), "").await;
    let chunks = format!("\r\n{MIB:x}\r\n{full}\r\n1\r\n \r\n");
    let chunked = begin(&shop, "transfer-encoding: chunked", &chunks).await;
    let mut astray = TcpStream::connect(address(&shop)).await.unwrap();
    astray
        .write_all(
            b"POST /absent HTTP/1.1\r\nhost: localhost\r\ntransfer-encoding: chunked\r\n\r\n1\r\n",
        )
        .await
        .unwrap();
    assert!(last_words(astray).await.starts_with("HTTP/1.1 404"));
    for connection in [promised, chunked] {
        let said = last_words(connection).await;
        assert!(said.starts_with("HTTP/1.1 413") && said.contains("too_large"), "{said}");
    }
}

#[tokio::test]
async fn unfinished_requests_share_bounded_memory_and_are_cut_off() {
    let shop = Shop::start(&[]).await;
    let no_end_to_its_head = begin(&shop, "accept: */*", "").await;
    let (header, nearly_all) = (format!("content-length: {MIB}\r\n"), " ".repeat(MIB - 1));
    let stalled =
        (0..40).map(|_| async { last_words(begin(&shop, &header, &nearly_all).await).await });
    let said = futures_util::future::join_all(stalled).await;
    let count = |code| said.iter().filter(|words| words.contains(code)).count();
    let (kept, turned_away) = (count("too_slow"), count("overloaded"));
    assert!((1..=32).contains(&kept) && kept + turned_away == 40, "{kept} and {turned_away}");
    assert!(last_words(no_end_to_its_head).await.starts_with("HTTP/1.1 408"));
    shop.send("stock/A/count", json!({"on_hand": 1})).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_follower_that_stops_reading_has_its_connection_closed() {
    let shop = Shop::start(&[]).await;
    for _ in 0..50 {
        shop.send("stock/A/count", json!({"on_hand": 1, "reason": "x".repeat(2_000)})).await;
    }
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(4_096).unwrap();
    let mut follower = socket.connect(address(&shop)).await.unwrap();
    let request = "GET /v1/events HTTP/1.1\r\nhost: localhost\r\naccept: text/event-stream\r\n\r\n";
    follower.write_all(request.as_bytes()).await.unwrap();
    // It cannot read to find out, but a write to a closed connection fails.
    eventually("the connection is closed", async || follower.write_all(b"\r\n").await.err()).await;
}

#[tokio::test]
async fn an_order_takes_500_refunds_and_500_parcels_and_can_still_end() {
    let shop = Shop::start(&[]).await;
    shop.receive("A", 1_000).await;
    shop.send("orders", external(order("1", "A", 1_000), true)).await;
    shop.until("1", "paid").await;
    for (path, body) in [
        ("payments/1/refund", json!({"amount": 1})),
        ("shipments/1/dispatch", json!({"lines": [{"line": 1, "quantity": 1}]})),
    ] {
        let send = async |_| drop(shop.send(path, body.clone()).await);
        stream::iter(0..500).for_each_concurrent(50, send).await;
        shop.post(path, body).await.refused(409, "order_limit_reached");
    }
    shop.send("shipments/1/dispatch", json!({})).await;
    shop.send("payments/1/settle", json!({"amount": 500, "reference": "all"})).await;
    let order = shop.settled("1").await;
    assert_eq!((&order["status"], &order["payment"]["refunded"]), (&json!("shipped"), &json!(500)));
    shop.site.run(&["audit"]).await.success();
}

#[cfg(target_os = "linux")]
mod connections {
    use std::path::Path;

    use serde_json::Value;

    use super::*;

    /// A shop with one paid order, started by a script that ends with the command that runs it.
    async fn start_under(script: &str) -> Shop {
        let files = rlimit::increase_nofile_limit(u64::MAX).unwrap();
        assert!(files >= 8_192, "these tests need a hard limit of 8,192 open files");
        let (site, script) = (Site::new(), format!(r#"{script} "$0" "$@""#));
        let mut serve = program(Path::new("sh"), &["-c", &script, env!("CARGO_BIN_EXE_ciranda")]);
        serve.args(["serve", "--listen=127.0.0.1:0", "--gateway=sandbox"]);
        serve.env("CIRANDA_DATA", site.data());
        let shop = site.launch(serve).await;
        shop.receive("A", 9).await;
        shop.send("orders", order("1", "A", 1)).await;
        shop.until("1", "paid").await;
        shop
    }

    async fn ask(shop: &Api, path: &str, headers: &str) -> TcpStream {
        let connecting = timeout(PATIENCE, TcpStream::connect(address(shop)));
        let mut connection = connecting.await.unwrap().unwrap();
        let request = format!("GET {path} HTTP/1.1\r\nhost: localhost\r\n{headers}\r\n");
        connection.write_all(request.as_bytes()).await.unwrap();
        connection
    }

    /// Opens this many requests that wait for the order to be shipped.
    async fn wait_for_dispatch(shop: &Api, count: usize, headers: &str) -> Vec<TcpStream> {
        let wait = |_| ask(shop, "/v1/orders/1?until=shipped&timeout=60", headers);
        stream::iter(0..count).then(wait).collect().await
    }

    async fn is_refused(connection: TcpStream) {
        let said = last_words(connection).await;
        let parts =
            ["HTTP/1.1 503", "retry-after: 1", "application/problem+json", "too_many_connections"];
        assert!(parts.iter().all(|part| said.contains(part)), "{said}");
    }

    #[tokio::test]
    async fn a_low_soft_limit_of_open_files_is_raised() {
        let shop = start_under("ulimit -Sn 1024 && exec").await;
        let waiting = wait_for_dispatch(&shop, 1_100, "connection: close\r\n").await;
        Api::at(&shop.url).send("shipments/1/dispatch", json!({})).await;
        for connection in waiting {
            let said = last_words(connection).await;
            assert!(said.contains(r#""status":"shipped""#), "{said}");
        }
    }

    #[tokio::test]
    async fn under_a_low_hard_limit_further_clients_are_refused_and_the_shop_works_on() {
        let shop = start_under("ulimit -n 1024 && exec").await;
        let mut waiting = wait_for_dispatch(&shop, 1_100, "").await;
        is_refused(waiting.pop().unwrap()).await;
        is_refused(ask(&shop, "/readyz", "accept: text/event-stream\r\n").await).await;
        let said =
            last_words(ask(&shop, "/v1/events", "accept: text/event-stream\r\n").await).await;
        assert!(said.starts_with("HTTP/1.1 200") && said.contains("retry: 1000\n"), "{said}");

        // This client keeps a connection that is older than the others, and the stores have their
        // reserve. It is refused only if it opens another before that one is back in its pool.
        let send = async |path, body: Value| {
            let is_accepted =
                async || (shop.post(path, body.clone()).await.status == 202).then_some(());
            eventually("a command is accepted", is_accepted).await;
        };
        send("orders", order("2", "A", 1)).await;
        // It can leave only once the saga has run.
        send("shipments/2/dispatch", json!({})).await;
        send("shipments/1/dispatch", json!({})).await;
        drop(waiting);
        let is_ready =
            async || (Api::at(&shop.url).get("/readyz").await.status == 200).then_some(());
        eventually("new clients are served", is_ready).await;
        assert!(!shop.stop().await.contains("Too many open files"));
    }

    #[tokio::test]
    async fn with_files_to_spare_clients_beyond_a_threads_own_limit_are_refused() {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let cores = status.split_once("Cpus_allowed_list:").unwrap().1.trim_start();
        let core = cores.split(['-', ',', '\n']).next().unwrap();
        let shop = start_under(&format!("exec taskset -c {core}")).await;
        let _waiting = wait_for_dispatch(&shop, 4_100, "").await;
        is_refused(ask(&shop, "/readyz", "").await).await;
    }
}
