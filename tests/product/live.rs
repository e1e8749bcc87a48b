//! Server-sent events.

use fastrand::Rng;
use reqwest::Method;
use serde_json::{Value, json};

use crate::shop::*;
use crate::traffic;

struct Feed {
    response: reqwest::Response,
    unread: Vec<u8>,
}

impl Feed {
    async fn open(shop: &Api, path: &str, last_event_id: Option<&Value>) -> Self {
        let mut request = shop.request(Method::GET, path).header("accept", "text/event-stream");
        if let Some(id) = last_event_id {
            request = request.header("last-event-id", id.to_string());
        }
        let response = request.send().await.unwrap();
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Self { response, unread: Vec::new() }
    }

    /// `None` once the server has closed the feed.
    async fn next(&mut self) -> Option<Value> {
        loop {
            let Some(end) = self.unread.windows(2).position(|pair| pair == b"\n\n") else {
                self.unread.extend(self.response.chunk().await.ok()??);
                continue;
            };
            let message = String::from_utf8(self.unread.drain(..end + 2).collect()).unwrap();
            if let Some((id, data)) = message.split_once("\ndata: ") {
                let event: Value = serde_json::from_str(data).unwrap();
                assert_eq!(id, format!("id: {}", event["position"]));
                return Some(event);
            }
        }
    }
}

#[tokio::test]
async fn a_reader_that_keeps_reconnecting_sees_every_event_once() {
    let shop = Shop::start(&[]).await;
    let load = async {
        traffic::send(&shop, &mut Rng::with_seed(6), "o", 120).await;
        shop.idle().await;
        shop.receive("last", 1).await;
    };
    let follow = async {
        let mut seen: Vec<Value> = Vec::new();
        loop {
            let mut feed =
                Feed::open(&shop, "events", seen.last().map(|event| &event["position"])).await;
            for _ in 0..7 {
                seen.push(feed.next().await.unwrap());
                if seen.last().unwrap()["stream"] == "stock-last" {
                    return seen;
                }
            }
        }
    };
    let ((), seen) = tokio::join!(load, follow);
    assert_eq!(seen, shop.all("events").await);
}

#[tokio::test]
async fn one_orders_feed_is_its_history_past_and_to_come_and_ends_when_the_shop_stops() {
    let shop = Shop::start(&[]).await;
    shop.receive("A", 9).await;
    let early = Feed::open(&shop, "events?order_id=1", None).await;
    for id in ["1", "2"] {
        shop.send("orders", order(id, "A", 1)).await;
    }
    shop.until("1", "paid").await;
    let late = Feed::open(&shop, "orders/1/history", None).await;
    shop.send("orders/1/cancel", json!({})).await;
    shop.idle().await;
    let history = shop.all("orders/1/history").await;
    let mut feeds = [early, late];
    for feed in &mut feeds {
        for event in &history {
            assert_eq!(feed.next().await.as_ref(), Some(event));
        }
    }
    shop.stop().await;
    assert_eq!(feeds[0].next().await, None);
}

#[tokio::test]
async fn one_follower_too_many_is_told_to_connect_again_and_then_misses_nothing() {
    let shop = Shop::start(&[]).await;
    let seen = shop.send("stock/A/receive", json!({"quantity": 1})).await["position"].clone();
    let mut followers = Vec::new();
    for _ in 0..256 {
        followers.push(Feed::open(&shop, "events", None).await);
    }
    let refused = Feed::open(&shop, "events", Some(&seen)).await.response;
    assert_eq!(refused.status(), 200);
    assert!(refused.text().await.unwrap().starts_with("retry: 1000\n: the shop is busy"));

    shop.receive("missed", 1).await;
    drop(followers);
    let reconnect = async || Feed::open(&shop, "events", Some(&seen)).await.next().await;
    assert_eq!(eventually("there is room", reconnect).await["stream"], "stock-missed");
}
