//! Moving a shop in from another platform.

use serde_json::json;

use super::{import, report};
use crate::shop::Shop;

const SHOPIFY: &str = include_str!("../../../importer/samples/shopify-orders.csv");
const INVENTORY: &str = include_str!("../../../importer/samples/shopify-inventory.csv");
const OTHERS: [&str; 3] = [
    include_str!("../../../importer/samples/etsy-sold-items.csv"),
    include_str!("../../../importer/samples/amazon-orders.txt"),
    include_str!("../../../importer/samples/ebay-orders.csv"),
];

#[tokio::test]
async fn every_export_goes_into_a_shop_with_no_stock_and_its_history_is_no_work() {
    let shop = Shop::start(&[]).await;
    let said = import(&shop, "orders", SHOPIFY, &[]).await.success();
    assert!(said.contains("as Shopify orders"), "{said}");
    for file in OTHERS {
        import(&shop, "orders", file, &[]).await.success();
    }
    shop.idle().await;
    let orders = shop.all("orders").await;
    let has_ended = |order: &&serde_json::Value| {
        order["imported"]["status"].as_str().is_some_and(|it| it != "open")
    };
    let history = Vec::from_iter(orders.iter().filter(has_ended));
    assert_eq!((orders.len(), history.len()), (22, 15));
    for order in history {
        assert_eq!(order["status"], order["imported"]["status"]);
        assert_eq!([&order["waiting_for"], &order["invoice"]], [&json!(null); 2], "{order}");
        assert_eq!(order["payment"]["refund_due"], 0);
        let events = shop.all(&format!("orders/{}/history", order["id"].as_str().unwrap())).await;
        assert_eq!(Vec::from_iter(events.iter().map(|it| &it["type"])), ["OrderImported"]);
    }
    let sales = shop.all("reports/sales?from=2024-03-14&to=2024-03-14").await;
    assert_eq!((&sales[0]["paid"], &sales[0]["refunded"]), (&json!(4250), &json!(1250)));
    for search in ["email=buyer2@example.com", "tracking=TRACK101", "sku=SOFA&status=cancelled"] {
        assert_eq!(shop.all(&format!("orders?{search}")).await.len(), 1, "{search}");
    }
    let gross = shop.get("orders/EU-1008").await.body;
    let taxes =
        json!([{"rate": "9", "net": 1000, "tax": 90}, {"rate": "21", "net": 2500, "tax": 525}]);
    assert_eq!(
        (&gross["taxes"], &gross["parcels"][0]["dispatched_at"]),
        (&taxes, &json!("2024-03-21T20:30:00Z"))
    );
    shop.site.run(&["audit"]).await.success();
}

#[tokio::test]
async fn open_orders_go_on_from_where_they_stood_and_history_can_still_come_back() {
    let shop = Shop::start(&["--locations", "North,South"]).await;
    let said = import(&shop, "stock", INVENTORY, &[]).await.success();
    assert!(
        said.contains("Imported 3 SKUs: 1,430 units") && said.contains("\"SOFA\" is set to 0"),
        "{said}"
    );
    import(&shop, "orders", SHOPIFY, &[]).await.success();
    shop.idle().await;
    for (id, status, wait) in [
        ("1009", "partially_shipped", "warehouse"),
        ("1010", "paid", "warehouse"),
        ("1011", "pending", "payment"),
    ] {
        let order = shop.get(&format!("orders/{id}")).await.body;
        assert_eq!([&order["status"], &order["waiting_for"]], [status, wait]);
    }
    assert_eq!((shop.stock("MUG").await, shop.stock("BOOK").await), ((1_424, 1), (6, 2)));

    shop.send("shipments/1009/dispatch", json!({})).await;
    shop.until("1009", "shipped").await;
    let back = json!({"lines": [{"line": 1, "quantity": 1, "restock": true}], "refund": true});
    shop.send("shipments/1002/return", back).await;
    shop.idle().await;
    assert_eq!(shop.get("orders/1002").await.body["waiting_for"], "refund");
    shop.send("payments/1002/settle", json!({"amount": 1250, "reference": "bank"})).await;
    shop.idle().await;
    let order = shop.get("orders/1002").await.body;
    assert_eq!(
        (&order["payment"]["refunded"], &order["waiting_for"]),
        (&json!(2500), &json!(null))
    );
    assert_eq!((shop.stock("MUG").await, shop.stock("BOOK").await), ((1_425, 1), (5, 1)));
    let documents = shop.all("invoices").await;
    assert_eq!(Vec::from_iter(documents.iter().map(|it| &it["order_id"])), ["1010"]);
    shop.site.run(&["audit"]).await.success();
}

#[tokio::test]
async fn a_later_export_adds_the_new_orders_and_lists_those_that_differ() {
    let shop = Shop::start(&[]).await;
    let header = "order_id,sku,quantity,price,status";
    import(&shop, "orders", &format!("{header}\n1,,1,5,shipped\n2,,1,5,paid\n3,,1,5,shipped"), &[])
        .await
        .success();
    let later =
        format!("{header}\n1,,1,5,shipped\n2,,1,5,shipped\n3,,2,5,shipped\n4,,1,5,cancelled");
    let ran = import(&shop, "orders", &later, &["--json"]).await;
    ran.failed_with("row 3, \"2\": another order already has this id, and differs in status");
    ran.failed_with("row 4, \"3\": another order already has this id, and differs in total, lines");
    let said = report(&ran);
    assert_eq!([&said["imported"], &said["already_imported"], &said["differing"]], [1, 1, 2]);
    assert_eq!(said["refused"][1]["id"], "3");
    assert_eq!(shop.until("2", "paid").await["status"], "paid");
}

#[tokio::test]
async fn a_count_at_an_unknown_location_stops_the_import_and_a_skus_accents_do_not_matter() {
    let shop = Shop::start(&[]).await;
    import(&shop, "stock", "SKU,Location,On hand\nA,main,5\nB,South,5", &[])
        .await
        .failed_with("--locations");
    import(&shop, "stock", "sku,on_hand\ncafe\u{301},5", &[]).await.success();
    let lines = json!([{"sku": "cafe\u{301}", "quantity": 1, "unit_price": 1}]);
    shop.send("orders", json!({"id": "1", "currency": "GBP", "lines": lines, "payment": {"method": "external", "paid": true}})).await;
    assert_eq!(shop.until("1", "paid").await["status"], "paid");
    shop.idle().await;
    assert_eq!(shop.all("stock").await.len(), 1);
    shop.site.run(&["audit"]).await.success();
}
