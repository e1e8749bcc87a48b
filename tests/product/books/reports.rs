use super::*;

/// One column of each row of a list, one row to a page.
async fn paged(shop: &Api, path: &str, column: &str) -> Value {
    let (mut values, mut after) = (Vec::new(), String::new());
    loop {
        let page = shop.read(&format!("{path}?limit=1{after}")).await;
        values.push(page["items"][0][column].clone());
        let Some(next) = page["next"].as_str() else { return values.into() };
        after = format!("&after={next}");
    }
}

#[tokio::test]
async fn a_late_refund_shows_on_its_own_day_and_leaves_closed_books_alone() {
    // A zone where it is about noon, so that the test does not run into midnight.
    let east = 12 - i64::from(chrono::Timelike::hour(&chrono::Utc::now()));
    let zone = format!("--time-zone=Etc/GMT{:+}", -east);
    let today = (chrono::Utc::now() + chrono::TimeDelta::hours(east)).date_naive().to_string();
    let shop = Shop::start(&[&zone, "--credit-note-series==CN"]).await;
    shop.sell(with(european("1"), json!({"ordered_at": "2020-01-15T12:00:00Z"}))).await;
    shop.sell(with(order("2", "", 1), json!({"lines": [{"quantity": 1, "unit_price": 250}]})))
        .await;
    shop.rebuild(json!({"name": "closed", "at": shop.idle().await["head"]})).await;
    shop.give_back("1", json!({"shipping": true})).await;

    let csv = async |path: &str| shop.text(path, "text/csv").await;
    let header = "currency,rate,net,tax\n";
    assert_eq!(
        csv("reports/tax").await,
        format!("{header}EUR,9,1000,90\nEUR,21,2000,420\nGBP,,250,0\n")
    );
    assert_eq!(
        csv(&format!("reports/tax?from={today}&to={today}")).await,
        csv("reports/tax").await
    );
    assert_eq!(csv("reports/tax?to=2020-12-31").await, header);
    assert_eq!(shop.all("reports/tax?view=closed").await[1]["tax"], 525);
    assert_eq!(paged(&shop, "reports/tax", "rate").await, json!(["9", "21", null]));
    assert_eq!(
        csv("reports/payments").await,
        format!(
            "day,currency,tender,received,refunded,charged_back\n\
             {today},EUR,external,4115,605,0\n{today},GBP,card,250,0,0\n"
        )
    );
    assert_eq!(shop.all("reports/sales?to=2020-12-31").await[0]["refunded"], 605);

    assert_eq!(paged(&shop, "invoices", "series").await, json!(["INV", "INV", "=CN"]));
    let note = shop.all("invoices").await.remove(2);
    let expected = json!({
        "kind": "credit_note", "series": "=CN", "number": 1, "issued_at": note["issued_at"], "issued_on": today,
        "order_id": "1", "currency": "EUR", "net": 500, "tax": 105, "total": 605, "taxes": [at("21", 500, 105)],
    });
    assert_eq!(note, expected);
    let file = csv("invoices").await;
    assert!(file.lines().count() == 4 && file.contains("\ncredit_note,'=CN,1,"), "{file}");
    assert!(
        file.contains(r#",500,105,605,"[{""rate"":""21"",""net"":500,""tax"":105}]","#),
        "{file}"
    );
    let file = csv("invoices?amounts=decimal").await;
    let figures = r#",5.00,1.05,6.05,"[{""rate"":""21"",""net"":""5.00"",""tax"":""1.05""}]","#;
    assert!(file.contains(figures), "{file}");
    assert_eq!(csv("invoices?limit=2").await.lines().count(), 3);
}

#[tokio::test]
async fn another_time_zone_rebuilds_the_days_unasked_however_long_they_are() {
    let site = Site::new();
    site.refuses_to_start(&["--time-zone=Europe/Bonn"], "no such time zone").await;
    let shop = site.start(&[]).await;
    // Around the edges of Berlin's day of 23 hours, and of its day of 25.
    for (id, time) in [
        "03-29T22:59:59",
        "03-29T23:00:00",
        "03-30T21:59:59",
        "03-30T22:00:00",
        "10-25T21:59:59",
        "10-25T22:00:00",
        "10-26T22:59:59",
        "10-26T23:00:00",
    ]
    .iter()
    .enumerate()
    {
        let ordered_at = json!({"ordered_at": format!("2025-{time}Z")});
        shop.send("orders", with(european(&id.to_string()), ordered_at)).await;
    }
    shop.rebuild(json!({"name": "all", "at": shop.idle().await["head"]})).await;
    assert_eq!(paged(&shop, "reports/sales", "orders").await, json!([2, 2, 2, 2]));
    shop.stop().await;

    let shop = site.start(&["--time-zone=Europe/Berlin"]).await;
    for view in ["", "&view=all"] {
        let sales = shop.all(&format!("reports/sales?timeout=60{view}")).await;
        assert_eq!(
            Value::from_iter(sales.iter().map(|row| row["orders"].clone())),
            json!([1, 2, 1, 1, 2, 1])
        );
    }
    for (day, ids) in [("2025-03-30", ["2", "1"]), ("2025-10-26", ["6", "5"])] {
        let found = shop.all(&format!("orders?from={day}&to={day}")).await;
        assert_eq!(Vec::from_iter(found.iter().map(|order| &order["id"])), ids);
    }
    shop.cli(&["replay", "--verify"]).await.success();

    let elsewhere = site.start(&["--roles=query-api"]).await;
    let refusal = elsewhere.get("reports/sales?timeout=0").await.refused(503, "view_behind");
    assert!(refusal["detail"].as_str().unwrap().contains("--time-zone"));
}

#[tokio::test]
async fn a_report_is_never_read_from_views_that_were_just_swapped_for_another_zones() {
    let site = Site::new();
    let shop = site.start(&[]).await;
    shop.idle().await;
    shop.stop().await;

    let queries = site.start(&["--roles=query-api"]).await;
    for (zone, status) in [("Asia/Tokyo", 503), ("UTC", 200)].repeat(5) {
        let swap = format!("json = json_set(json, '$.sets.live.time_zone', '{zone}')");
        site.sql("views.sqlite", &format!("UPDATE manifest SET revision = revision + 1, {swap}"));
        assert_eq!(queries.get("reports/sales?timeout=0").await.status, status, "{zone}");
    }
}
