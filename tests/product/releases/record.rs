//! Records this release. Raise the version, start `scripts/stack`, and run:
//! `cargo test --test product -- --ignored record_this_release`.

use super::*;
use crate::doubles::Fault;

/// What the outside world does, when recording and when replaying, just before a command.
pub fn set_the_scene(live: &Live, path: &str) {
    match path {
        "stock/A/receive" => live.outside.receiver.refuse("short", 500),
        "shipments/parcels/fail" => live.outside.gateway.books().faults.push_back(Fault::Refuse),
        _ => {}
    }
}

#[cfg(all(feature = "kafka", feature = "postgres"))]
#[tokio::test]
#[ignore = "writes a new release's fixtures"]
async fn record_this_release() {
    let release = Path::new(FOLDER).join(env!("CARGO_PKG_VERSION"));
    fs::create_dir(&release).expect("this release has been recorded");
    let write =
        |name, lines: Vec<String>| fs::write(release.join(name), lines.join("\n") + "\n").unwrap();
    let site = Site::new().with(&RULES);
    let mut live = Live::open(site.clone(), 1).await;

    let mut lines = Vec::new();
    for (number, row) in
        include_str!("story.txt").lines().filter(|row| row.starts_with("POST")).enumerate()
    {
        let (path, body) = row["POST ".len()..].split_once(' ').unwrap();
        set_the_scene(&live, path);
        let command = (format!("key-{number}"), serde_json::from_str(body).unwrap());
        lines.push(serde_json::to_string(&exchange(&live, path, Some(command)).await).unwrap());
        live.idle().await;
    }
    write("commands.jsonl", lines);

    // Shipping refuses a cancellation only if the parcel leaves before it hears of it.
    live.stop().await;
    live.start_with(&["--roles", "command-api"]).await;
    live.send("orders/approved/cancel", serde_json::json!({})).await;
    live.send("shipments/approved/dispatch", serde_json::json!({})).await;
    live.stop().await;
    live.start_with(&[]).await;
    live.idle().await;

    let mut lines = Vec::new();
    for path in include_str!("story.txt").lines().filter_map(|row| row.strip_prefix("GET ")) {
        lines.push(serde_json::to_string(&exchange(&live, path, None).await).unwrap());
    }
    write("queries.jsonl", lines);

    live.stop().await;
    copy_files(&site.data(), &release.join("data"));
    site.run(&["export", release.join("export.jsonl").to_str().unwrap()]).await.success();
    write("kafka.tsv", on_kafka::published(&release).await);
}
