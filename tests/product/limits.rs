//! Clients that send too much, too slowly or to the wrong place, or that stop reading.

use std::net::SocketAddr;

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
