use super::*;

async fn page(shop: &Api, path: &str) -> String {
    shop.text(&format!("orders/{path}"), "text/html").await
}

/// Each row of a page's tables, with its cells joined by bars.
fn rows(page: &str) -> Vec<String> {
    let text =
        |cell: &str| cell.split('<').filter_map(|tag| Some(tag.split_once('>')?.1)).collect();
    let cells = |row: &str| Vec::<String>::from_iter(row.split("</td>").map(text)).join("|");
    let rows = page.split("</tr>").filter(|row| row.contains("<td>"));
    rows.map(|row| cells(&row[row.find("<td>").unwrap()..]).replace("\n        ", "")).collect()
}

#[tokio::test]
async fn an_order_shows_its_tax_by_rate_and_passes_its_extras_on() {
    let shop = Shop::start(&[]).await;
    let extras = json!({
        "metadata": {"channel": "app"}, "delivery": {"method": "locker", "pickup_point": "NL-42"},
        "invoice_note": "Thank you",
    });
    let mut order = with(european("1"), extras.clone());
    order["lines"][1]["metadata"] = json!({"wrap": "yes"});
    let wrong = shop.post("orders", with(order.clone(), json!({"total": 4730}))).await.is(422);
    assert_eq!(
        wrong["errors"],
        json!([{"field": "total", "message": "the lines and the fee come to 4115"}])
    );
    assert_eq!(shop.idle().await["head"], 0);

    shop.sell(order).await;
    let (view, invoice) = (shop.read("orders/1").await, shop.read("orders/1/invoice").await);
    let taxes = json!([at("9", 1000, 90), at("21", 2500, 525)]);
    assert!(view["taxes"] == taxes && invoice["taxes"] == taxes, "{view}\n{invoice}");
    let created = shop.all("events?type=OrderCreated").await.remove(0);
    for shown in [view, created["data"].clone()] {
        assert_eq!(with(shown.clone(), extras.clone()), shown);
        assert_eq!(shown["lines"][1]["metadata"]["wrap"], "yes");
    }
}

#[tokio::test]
async fn the_printed_documents_have_net_prices_and_rows_that_add_up_by_rate() {
    let shop = Shop::start(&["--seller-name=The Shop", "--seller-tax-id=DE999999999"]).await;
    let changes = json!({"discount": 351, "total": 3764, "invoice_note": "<Reverse charge>"});
    shop.sell(with(billed("1"), changes)).await;
    shop.give_back("1", json!({"amount": 1000})).await;
    shop.give_back("1", json!({"lines": [{"line": 2, "quantity": 1}], "shipping": true})).await;

    let invoice = page(&shop, "1/invoice?document=INV-1").await;
    let expected = [
        "Lamp|2|10.00|2.00|18.00|21%|3.78|21.78|",
        "Book|1|10.00|1.00|9.00|9%|0.81|9.81|",
        "Shipping||||5.00|21%|1.05|6.05|",
        "9%|9.00|0.81|9.81|",
        "21%|23.00|4.83|27.83|",
        "Total|32.00 EUR|5.64 EUR|37.64 EUR|",
    ];
    assert_eq!(rows(&invoice), expected);
    let note = page(&shop, "1/invoice?document=CN-2").await;
    let expected = [
        "Book, after earlier refunds|1|10.00|1.00|6.60|9%|0.60|7.20|",
        "Shipping||||5.00|21%|1.05|6.05|",
        "Balance, after earlier refunds||||2.16|21%|0.45|2.61|",
        "9%|6.60|0.60|7.20|",
        "21%|7.16|1.50|8.66|",
        "Total credited|13.76 EUR|2.10 EUR|15.86 EUR|",
    ];
    assert_eq!(rows(&note), expected);
    assert!(note.contains("Credits invoice <bdi>INV-1</bdi>"));
    for text in
        ["The Shop", "DE999999999", "Buyer B.V.", "NL000099998B57", "Utrecht", "&lt;Reverse"]
    {
        assert!(invoice.contains(text) && note.contains(text), "{text}");
    }
    assert_eq!(page(&shop, "1/invoice").await.matches("<section>").count(), 3);
}

#[tokio::test]
async fn an_issued_document_outlives_a_new_contact_seller_and_time_zone() {
    let site = Site::new();
    // These two zones are 25 hours apart, so they never share a date.
    let shop = site.start(&["--time-zone=Pacific/Kiritimati"]).await;
    shop.send("orders", european("1")).await;
    shop.idle().await;
    let documents = async |shop: &Api| {
        let json = shop.read("orders/1/invoice").await;
        (page(shop, "1/invoice").await, json, shop.all("invoices").await)
    };
    let issued = documents(&shop).await;
    assert!(issued.0.contains("First Recipient"));
    shop.send("orders/1/contact", json!({"name": "Second Recipient"})).await;
    shop.stop().await;

    let shop = site.start(&["--time-zone=Pacific/Pago_Pago", "--seller-name=New Name"]).await;
    shop.idle().await;
    assert_eq!(documents(&shop).await, issued);
    shop.give_back("1", json!({"shipping": true})).await;
    let note = shop.read("orders/1/invoice").await["credit_notes"][0].clone();
    assert!(note["seller"]["name"] == "New Name" && note["issued_on"] != issued.1["issued_on"]);
    assert!(!page(&shop, "1/invoice").await.contains("Second Recipient"));
}

#[tokio::test]
async fn the_billing_party_is_personal_data_that_one_erasure_may_spare() {
    let keys = "--api-keys=o:admin:secret-of-the-owner-0123,r:read:secret-of-a-reader-0123";
    let running = Shop::start(&[keys]).await;
    let shop = running.with_key("secret-of-the-owner-0123");
    let reader = running.with_key("secret-of-a-reader-0123");
    shop.sell(billed("1")).await;
    shop.sell(european("2")).await;
    assert_eq!(shop.read("orders/1/contact").await["billing"], billed("1")["billing"]);
    for path in ["orders", "orders/1/invoice", "invoices", "events"] {
        assert!(!reader.read(path).await.to_string().contains("Buyer B.V."), "{path}");
    }
    assert!(!page(&reader, "1/invoice").await.contains("Buyer B.V."));

    let documents = async || {
        let json = [shop.read("orders/1/invoice").await, shop.read("orders/2/invoice").await];
        json!([json, page(&shop, "1/invoice").await, page(&shop, "2/invoice").await]).to_string()
    };
    let erase = async |body: Value| {
        for id in ["1", "2"] {
            shop.send(&format!("orders/{id}/contact/erase"), body.clone()).await;
            shop.get(&format!("orders/{id}/contact")).await.is(410);
        }
        let export = running.site.scratch().join("erased.jsonl");
        running.site.run(&["export", export.to_str().unwrap()]).await.success();
        running.site.run(&["audit"]).await.success();
        let export = std::fs::read_to_string(export).unwrap();
        ["first@example.com", "First Recipient", "Buyer B.V."].map(|it| export.matches(it).count())
    };
    let issued = documents().await;
    assert_eq!(erase(json!({"keep_billing": true})).await, [0, 1, 1]);
    assert_eq!(documents().await, issued);
    assert_eq!(erase(json!({})).await, [0, 0, 0]);
    assert!(!documents().await.contains("Utrecht"));
}

#[tokio::test]
async fn the_first_releases_documents_are_in_the_books_and_can_be_credited_in_full() {
    let site = Site::new();
    let release = crate::releases::oldest().join("data");
    crate::releases::copy_files(&release, &site.data());
    let shop = site.start(&["--seller-name=Today"]).await;
    let register = async || {
        let all = shop
            .all("invoices?timeout=60")
            .await
            .into_iter()
            .filter(|it| it["order_id"] == "parcels");
        Value::from_iter(all.map(|it| json!([it["total"], it["tax"]])))
    };
    assert_eq!(register().await, json!([[1995, 150], [933, 50], [333, 50], [10, 0]]));
    assert_eq!(
        shop.read("orders/parcels/invoice").await["credit_notes"][0]["seller"]["name"],
        "Today"
    );

    shop.send("payments/parcels/refund", json!({"amount": 719})).await;
    shop.idle().await;
    assert_eq!(register().await[4], json!([719, 50]));
    assert_eq!(shop.all("reports/tax").await[0]["tax"], 0);
    let digest = eventually("the old set has a digest", async || {
        shop.all("views").await[0]["digest"].as_str().map(String::from)
    });
    assert_eq!(format!("early {}\n", digest.await), recomputed(&site).await);
    site.run(&["audit"]).await.success();
}
