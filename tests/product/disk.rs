//! What the shop does when its disk is slow or full.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use futures_util::stream::{FuturesUnordered, StreamExt};
use serde_json::json;
use tokio::process::Command;
use tokio::time::timeout;

use crate::shop::*;

/// A process whose flushes can be held up from outside. It runs no subscriber, so every flush is a
/// command's.
struct SlowDisk {
    shop: Shop,
    hold: PathBuf,
    held: PathBuf,
}

impl SlowDisk {
    async fn start(site: &Site) -> Self {
        let [library, hold, held] =
            ["hold_flush.so", "hold", "held"].map(|name| site.scratch().join(name));
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/product/hold_flush.c");
        run(Command::new("cc").args(["-shared", "-fPIC", source, "-ldl", "-o"]).arg(&library))
            .await
            .success();
        let mut serve = site.serve(&["--roles", "command-api"]);
        serve.env("LD_PRELOAD", library).env("HOLD", &hold).env("HELD", &held);
        Self { shop: site.launch(serve).await, hold, held }
    }
}

/// `kill -9` cannot show a missing flush, because the system still writes what it was given.
#[tokio::test]
async fn each_202_waits_for_its_flush() {
    let SlowDisk { shop, hold, held } = SlowDisk::start(&Site::new()).await;
    for (path, body) in [
        ("stock/A/receive", json!({"quantity": 1})),
        ("orders", external(order("1", "A", 1), false)),
        ("payments/1/confirm", json!({"amount": 1, "reference": "r"})),
        ("orders/1/cancel", json!({})),
        ("rebuilds", json!({})),
    ] {
        fs::write(&hold, "").unwrap();
        let mut answer = pin!(shop.post(path, body));
        tokio::select! {
            _ = &mut answer => panic!("{path} was answered with no flush"),
            () = eventually("a flush is held", async || held.exists().then_some(())) => {}
        }
        assert!(
            timeout(Duration::from_millis(200), &mut answer).await.is_err(),
            "{path} was answered during its flush"
        );
        fs::remove_file(&held).unwrap();
        fs::remove_file(&hold).unwrap();
        answer.await.is(202);
    }
}

#[tokio::test]
#[ignore = "needs a limit of at least 4,096 open files"]
async fn commands_that_pile_up_behind_the_disk_get_429() {
    let site = Site::new();
    let SlowDisk { shop, hold, .. } = SlowDisk::start(&site).await;
    fs::write(&hold, "").unwrap();
    let receive = |_| shop.post("stock/A/receive", json!({"quantity": 1}));
    let (mut answers, mut first) = (FuturesUnordered::new(), None);
    // In waves, or on a busy machine some connections stay silent until the server closes them.
    while first.is_none() {
        answers.extend((0..100).map(receive));
        let is_last = answers.len() >= 2_700;
        tokio::select! {
            biased;
            answer = answers.next() => first = answer,
            _ = shop.get("/healthz"), if !is_last => {}
        }
    }
    let first = first.unwrap();
    assert_eq!(first.headers["retry-after"], "1");
    first.refused(429, "overloaded");

    fs::remove_file(&hold).unwrap();
    let statuses: Vec<_> = answers.map(|answer| answer.status).collect().await;
    assert!(statuses.iter().all(|status| [202, 429].contains(status)));
    let restarted = site.start(&[]).await;
    restarted.idle().await;
    assert_eq!(
        restarted.stock("A").await.0,
        statuses.iter().filter(|status| **status == 202).count() as i64
    );
}

#[tokio::test]
#[ignore = "needs the right to mount a small file system in a namespace of its own"]
async fn a_full_disk_refuses_commands_answers_queries_and_heals_by_itself() {
    let site = Site::new();
    fs::create_dir(site.data()).unwrap();
    let mut serve = Command::new("unshare");
    let script = r#"mount -t tmpfs -o size=48m tmpfs "$1" && exec "$0" serve --data "$1" --listen 127.0.0.1:0 --gateway sandbox --sandbox-latency 300ms"#;
    serve
        .args(["--map-root-user", "--mount", "sh", "-c", script, env!("CARGO_BIN_EXE_ciranda")])
        .arg(site.data());
    serve.env_clear().env("PATH", std::env::var("PATH").unwrap()).kill_on_drop(true);
    let shop = site.launch(serve).await;
    shop.receive("A", 1_000).await;
    shop.send("orders", order("before", "A", 1)).await;
    shop.until("before", "paid").await;
    shop.send("orders", order("in-flight", "A", 1)).await;

    let ballast = format!("/proc/{}/root{}/ballast", shop.pid(), site.data().display());
    assert_eq!(
        fs::write(&ballast, vec![1; 48 << 20]).unwrap_err().kind(),
        std::io::ErrorKind::StorageFull
    );
    let mut acknowledged = 2;
    let refusal = eventually("a command is refused", async || {
        let answer = shop.post("orders", order(&format!("o{acknowledged}"), "A", 1)).await;
        acknowledged += i64::from(answer.status == 202);
        (answer.status != 202).then_some(answer)
    });
    assert!(
        refusal.await.refused(503, "log_unavailable")["detail"].as_str().unwrap().contains("full")
    );
    assert_eq!(shop.read("orders/before").await["status"], "paid");
    shop.read("status").await;

    fs::remove_file(ballast).unwrap();
    shop.send("orders", order("after", "A", 1)).await;
    shop.idle().await;
    assert_eq!(shop.all("orders?status=paid").await.len() as i64, acknowledged + 1);
    assert_eq!(shop.stock("A").await, (1_000, acknowledged + 1));
    assert!(shop.all("dead-letters").await.is_empty());
}
