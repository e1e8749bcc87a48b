use super::*;

const SECRET: &str = "hunter2";

#[tokio::test]
async fn a_setting_that_cannot_work_stops_the_start_and_shows_no_secret() {
    let site = Site::new();
    let smtp = "--smtp-url=smtp://shop:hunter2@127.0.0.1:1";
    let webhooks = "--webhook-url=http://127.0.0.1:1/hunter2";
    let (stripe, from) = ("--gateway=stripe", "--mail-from=shop@shop.example");
    let mistakes: [(&[&str], &str); 12] = [
        (&[stripe, "--stripe-url=http://127.0.0.1:1"], "CIRANDA_STRIPE_KEY"),
        (&[stripe, "--stripe-key=hunter2", "--stripe-url=http://127.0.0.1:1/v1"], "without /v1"),
        (&["--roles=notification"], "--smtp-url"),
        (&["--roles=webhooks"], "--webhook-url"),
        (&[smtp], "--mail-from"),
        (&[smtp, "--mail-from=nobody"], "--mail-from"),
        (&["--smtp-url=imap://shop:hunter2@127.0.0.1:1", from], "--smtp-url"),
        (&[&format!("{smtp}?tls=opportunistic"), from], "unencrypted"),
        (&[&format!("{smtp}?%54ls=Opportunistic"), from], "unencrypted"),
        (&[smtp, from, "--mail-templates=no-such-folder"], "no-such-folder"),
        (&[webhooks], "CIRANDA_WEBHOOK_SECRET"),
        (&[webhooks, "--webhook-secret=hunter2"], "CIRANDA_WEBHOOK_SECRET"),
    ];
    for (flags, words) in mistakes {
        let ran = run(&mut site.serve(flags)).await;
        ran.failed_with(words);
        assert!(!ran.err.contains(SECRET), "{ran:?}");
    }
    assert!(!site.data().exists());
}

#[tokio::test]
async fn help_shows_no_secret() {
    let names = ["STRIPE_KEY", "STRIPE_URL", "SMTP_URL", "WEBHOOK_URL", "WEBHOOK_SECRET"];
    let variables = names.map(|name| (format!("CIRANDA_{name}"), SECRET));
    let help = run(ciranda(&["serve", "--help"]).envs(variables)).await.success();
    assert!(names.iter().all(|name| help.contains(name)) && !help.contains(SECRET), "{help}");
}

#[tokio::test]
async fn only_the_payment_service_needs_the_gateways_key() {
    let flags = ["--gateway=stripe", "--stripe-url=http://127.0.0.1:1", "--roles=command-api"];
    Shop::start(&flags).await.send("orders", purchase("taken")).await;
}

#[cfg(feature = "kafka")]
#[tokio::test]
async fn a_kafka_option_that_cannot_work_stops_the_start_under_any_of_its_names() {
    let site = Site::new().with(&["--kafka", "127.0.0.1:1"]);
    for (option, words) in [
        ("topic.partitioner=random", "topic.partitioner is Ciranda's own"),
        ("topic.acks=1", "topic.acks is Ciranda's own"),
        ("topic.request.required.acks=1", "acks is Ciranda's own"),
        ("metadata.broker.list=127.0.0.1:2", "list is Ciranda's own"),
        ("max.poll.interval.ms=1000", "max.poll.interval.ms"),
        ("fetch.max.bytes=1000", "fetch.max.bytes"),
        ("heartbeat.interval.ms=9000", "below session.timeout.ms"),
    ] {
        run(&mut site.serve(&["--kafka-option", option])).await.failed_with(words);
    }
}
