use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::shop::*;

#[tokio::test]
async fn a_flag_beats_a_variable_which_beats_the_file() {
    let site = Site::new();
    let file = site.scratch().join("shop.toml");
    let settings = "seller_name = 'file'\nseller-address = 'file'\nseller_tax_id = 'file'\nreview_over = ['EUR:1', 'GBP:300']\nretry_attempts = 3";
    fs::write(&file, format!("\u{feff}{}", settings.replace('\n', "\r\n"))).unwrap();
    let mut serve = site.serve(&["--config", file.to_str().unwrap(), "--seller-name", "flag"]);
    serve.env("CIRANDA_SELLER_NAME", "variable").env("CIRANDA_SELLER_ADDRESS", "variable");
    let shop = site.launch(serve).await;
    shop.receive("A", 3).await;
    shop.send("orders", order("1", "A", 1)).await;
    shop.send("orders", order("2", "A", 2)).await;
    assert_eq!(shop.settled("2").await["waiting_for"], "review");
    let seller = json!({"name": "flag", "address": "variable", "tax_id": "file"});
    assert_eq!(shop.read("orders/1/invoice").await["seller"], seller);

    fs::write(&file, "paymnet_deadline = '1m'").unwrap();
    run(site.serve(&[]).env("CIRANDA_CONFIG", &file))
        .await
        .failed_with("`paymnet-deadline`; did you mean `payment-deadline`");
    fs::write(&file, "payment_deadline = 'soon'").unwrap();
    run(site.serve(&[]).env("CIRANDA_CONFIG", &file)).await.failed_with("--payment-deadline");
}

#[tokio::test]
async fn history_status_and_replay_ask_the_running_shop() {
    let shop = Shop::start(&[]).await;
    shop.receive("A%20B", 1).await;
    shop.send("orders", by_card(order("1", "A B", 1), DECLINED)).await;
    shop.idle().await;

    let history = shop.cli(&["history", "1"]).await.success();
    assert!(
        history.lines().any(|row| row.contains("StockReleased") && row.contains("PaymentFailed")),
        "{history}"
    );
    let stream: Value = serde_json::from_str(
        &shop.cli(&["history", "--stream", "stock-A B", "--json"]).await.success(),
    )
    .unwrap();
    assert_eq!(stream["items"][2]["type"], "UnitsReleased");
    shop.cli(&["history", "2"]).await.failed_with("no such order");
    assert!(shop.cli(&["status"]).await.success().contains("idle"));
    assert!(shop.cli(&["replay", "--verify"]).await.success().contains("0 differences"));
    let said = shop.cli(&["replay", "--name", "first", "--at", "1"]).await.success();
    let (digest, frozen_at) = (
        said.rsplit(' ').next().unwrap().trim_end_matches(".\n"),
        &shop.all("events").await[0]["recorded_at"],
    );
    assert_eq!(
        shop.all("views").await,
        [json!({"name": "first", "position": 1, "frozen_at": frozen_at, "digest": digest})]
    );

    let gone = shop.api.clone();
    shop.stop().await;
    gone.cli(&["status"]).await.failed_with("ciranda serve");
}

#[tokio::test]
async fn the_demo_tells_its_stories_and_ignores_inherited_settings() {
    let site = Site::new();
    let mut demo = ciranda(&["demo", "--listen", "127.0.0.1:0"]);
    demo.env("CIRANDA_DATA", site.data())
        .env("CIRANDA_CONFIG", "absent.toml")
        .env("CIRANDA_ROLES", "order");
    let mut demo = demo.env("TMPDIR", site.scratch()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut lines, mut told) =
        (BufReader::new(demo.stdout.take().unwrap()).lines(), String::new());
    while !told.contains("/v1/reports/sales") {
        told += &(lines.next_line().await.unwrap().expect("the demo ended early") + "\n");
    }
    for words in
        ["OrderDelivered", "PaymentFailed", "StockReleased", "StockRejected", " 0 differences"]
    {
        assert!(told.contains(words), "{words} is not in {told}");
    }
    let origin = told.split_whitespace().find(|word| word.starts_with("http://")).unwrap();
    assert_eq!(
        Api::at(origin.trim_end_matches([',', '/'])).read("orders/1001").await["status"],
        "delivered"
    );

    let summary = Api::at(origin.trim_end_matches([',', '/'])).read("reports/summary").await;
    assert_eq!(summary["waiting"]["review"], 2, "{summary}");
    let shop = Api::at(origin.trim_end_matches([',', '/']));
    for (query, id) in [
        ("backordered=true", "962"),
        ("waiting_for=buyer", "963"),
        ("disputed=true", "964"),
        ("overdue=true", "965"),
    ] {
        assert_eq!(ids(&shop, query).await, serde_json::json!([id]), "{query}");
    }
    assert_eq!(shop.read("orders/961").await["edits"][0]["state"], "applied");
    assert!(!shop.all("orders?location=Bristol").await.is_empty());
    assert_eq!(shop.all("reports/tax").await.last().unwrap()["rate"], "20");

    let interrupt = format!("kill -INT {}", demo.id().unwrap());
    run(tokio::process::Command::new("sh").args(["-c", &interrupt])).await.success();
    assert!(demo.wait().await.unwrap().success());
    assert_eq!(fs::read_dir(site.scratch()).unwrap().count(), 0, "the demo left files behind");
}

#[tokio::test]
async fn a_misspelt_variable_is_an_error_and_those_of_kubernetes_are_not() {
    let site = Site::new();
    run(site.serve(&[]).env("CIRANDA_GATEWYA", "stripe"))
        .await
        .failed_with("mean `CIRANDA_GATEWAY`");
    run(ciranda(&["status"]).env("CIRANDA_COLOUR_OF_MONEY", "1")).await.failed_with("no setting");
    run(&mut site.serve(&["--roles", "inventroy"])).await.failed_with("'inventory'");
    let mut serve = site.serve(&[]);
    serve.env("CIRANDA_SERVICE_HOST", "10.0.0.1").env("CIRANDA_API_PORT", "tcp://10.0.0.1:80");
    site.launch(serve).await.stop().await;
}

#[tokio::test]
async fn help_has_examples_completions_know_the_flags_and_a_pipe_gets_no_colour() {
    let help = run(&mut ciranda(&["--help"])).await.success();
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands =
        listed.map_while(|line| line.split_whitespace().next()).take_while(|name| *name != "help");
    for command in commands.chain(["completions"]) {
        let help = run(&mut ciranda(&[command, "--help"])).await.success();
        assert!(help.contains(&format!("Examples:\n  ciranda {command}")), "{help}");
    }
    for shell in ["bash", "zsh", "fish"] {
        assert!(run(&mut ciranda(&["completions", shell])).await.success().contains("review-over"));
    }
    let shop = Shop::start(&[]).await;
    let mut status = ciranda(&["status", "--server", &shop.url]);
    status.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE");
    assert!(!run(&mut status).await.success().contains('\x1b'));
    assert!(run(status.env("CLICOLOR_FORCE", "1")).await.success().contains('\x1b'));
}

#[tokio::test]
async fn a_slip_neither_silences_the_logs_nor_reaches_the_wrong_store_nor_destroys_one() {
    let site = Site::new();
    run(&mut site.serve(&["--log-level", "warning"])).await.failed_with("--log-level");
    let mut serve = site.serve(&[]);
    serve.env("CIRANDA_ROLES", "").env("CIRANDA_REVIEW_OVER", "").env("CIRANDA_CONFIG", "");
    let shop = site.launch(serve).await;
    shop.receive("A", 1).await;
    shop.cli(&["dead-letters", "retry", "--service", "paymnet"])
        .await
        .failed_with("not a subscriber");
    shop.cli(&["replay", "--name", "n", "--as-of", "2999-01-01T00:00:00Z"])
        .await
        .failed_with("not come");
    shop.stop().await;

    let (data, log) = (site.data(), site.data().join("log.sqlite"));
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&data.metadata().unwrap()) & 0o777, 0o700);
    site.run(&["export", log.to_str().unwrap()]).await.failed_with("not a backup");
    let mut audit = ciranda(&["audit", "--data", data.to_str().unwrap()]);
    run(audit.env("CIRANDA_LOG", "elsewhere")).await.success();
    fs::remove_file(log).unwrap();
    run(&mut site.serve(&[])).await.failed_with("log.sqlite is missing");
}

#[tokio::test]
async fn control_characters_do_not_reach_the_terminal() {
    const CONTROLS: [char; 4] = ['\u{7f}', '\u{9b}', '\u{202e}', '\u{2066}'];
    let text = format!("שלום{}", String::from_iter(CONTROLS));
    let shop = Shop::start(&[]).await;
    shop.send(
        "orders",
        external(
            with(order("1", "A", 1), json!({"lines": [{"quantity": 1, "unit_price": 1}]})),
            false,
        ),
    )
    .await;
    shop.send("orders/1/cancel", json!({"reason": text})).await;

    let table = shop.cli(&["history", "1"]).await.success();
    let as_json = shop.cli(&["history", "1", "--json"]).await.success();
    let error = shop.cli(&["import", "stock", &text]).await.err;
    for said in [&table, &as_json, &error] {
        assert!(said.contains("שלום") && !said.contains(CONTROLS), "{said:?}");
    }
    let events: Value = serde_json::from_str(&as_json).unwrap();
    assert!(
        events["items"].as_array().unwrap().iter().any(|event| event["data"]["reason"] == text)
    );
}
