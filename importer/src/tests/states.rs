//! How far each order of a plain file had come.

use serde_json::json;

use super::*;

const HEADER: &str = "Order ID,SKU,Quantity,Price";

#[test]
fn a_status_is_read() {
    let file =
        format!("{HEADER},Status\n1,A,1,10.00,Cancelled\n2,A,1,10.00,Pending\n3,A,1,10.00,Shipped");
    let shop = read(file);
    assert_eq!(
        shop.summary(),
        [("1", "cancelled", 1000), ("2", "unpaid", 1000), ("3", "shipped", 1000)]
    );
    assert_eq!(*shop.past("1"), json!({"status": "cancelled", "paid": 0}));
    assert_eq!(shop.order("2")["payment"], json!({"method": "external", "paid": false}));
    assert_eq!(*shop.past("3"), json!({"status": "shipped", "paid": 1000}));
}

#[test]
fn statuses_dates_and_refunds_together_give_one_state() {
    let columns =
        "Payment Status,Fulfilment Status,Shipped At,Cancelled At,Refunded Amount,Quantity Shipped";
    for (cells, status, paid_and_refunded) in [
        ("completed,pending,,,,", "paid", None),
        ("pending,,NULL,,,", "unpaid", None),
        (",,2024-03-20,,,", "shipped", Some([2000, 0])),
        ("failed,delivered,,,,", "delivered", Some([0, 0])),
        ("failed,,,,,", "cancelled", Some([0, 0])),
        ("paid,,,2024-03-20,,", "cancelled", Some([2000, 0])),
        ("refunded,,,,,", "cancelled", Some([2000, 2000])),
        (",,,,-20.00,", "cancelled", Some([2000, 2000])),
        ("refunded,shipped,,,,", "shipped", Some([2000, 2000])),
        ("refunded,,,,,1", "shipped", Some([2000, 2000])),
        ("paid,,,,,1", "partially_shipped", Some([2000, 0])),
        ("paid,,,,10.00,1", "shipped", Some([2000, 1000])),
        ("paid,,,,5.00,", "paid", Some([2000, 500])),
    ] {
        let shop = read(format!("{HEADER},{columns}\n1,A,2,10.00,{cells}"));
        let money = shop.bodies[0]
            .get("past")
            .map(|it| ["paid", "refunded"].map(|field| it[field].as_i64().unwrap_or(0)));
        assert_eq!((shop.summary()[0].1, money), (status, paid_and_refunded), "{cells}");
        assert_eq!(
            shop.notices.len(),
            usize::from(cells.starts_with("paid,,,,") && cells.contains(".00")),
            "{cells}"
        );
    }
}

#[test]
fn an_unknown_status_needs_a_flag() {
    let file = format!("{HEADER},Status\n1,A,1,10.00,Versendet\n2,A,1,10.00,wc-completed");
    read(&file).assert_refuses(2, "1", "--status \"Versendet\"=STATE");
    let options =
        Options { statuses: vec!["versendet=shipped".parse().unwrap()], ..Options::default() };
    assert_eq!(
        read_with(&file, &options).summary(),
        [("1", "shipped", 1000), ("2", "shipped", 1000)]
    );
}

#[test]
fn what_the_file_leaves_open_is_not_guessed() {
    for (columns, rows, row, words) in [
        ("Status", "1,A,1,1,partially refunded", 2, "--map refunded="),
        ("Status", "1,A,1,1,partially paid", 2, "--map outstanding="),
        ("Status", "1,A,2,1,partially shipped", 2, "--map quantity_shipped="),
        ("Status", "1,A,1,1,shipped\n1,B,1,1,cancelled", 3, "differs"),
        ("Shipped At", "1,A,1,1,2024-03-20\n1,B,1,1,", 3, "shipped_at is missing"),
        ("Status,Quantity Shipped", "1,A,3,1,Shipped,1", 2, "disagrees"),
        ("Status", "1,A,1,1,Paid - Refunded", 2, "--status"),
        ("Refunded Amount", "1,A,1,1,2", 2, "more than was paid"),
        ("Quantity Shipped", "1,A,1,1,2", 2, "more than was ordered"),
    ] {
        read(format!("{HEADER},{columns}\n{rows}")).assert_refuses(row, "1", words);
    }
}

#[test]
fn a_date_or_a_count_says_more_than_a_general_status() {
    let rows = "1,A,3,1,Processing,2024-03-20,,2\n2,A,1,1,Confirmed,,2024-03-20,\n3,A,1,1,Pending,2024-03-20,,";
    let shop = read(format!("{HEADER},Status,Paid Date,Shipped Date,Quantity Shipped\n{rows}"));
    assert_eq!(
        Vec::from_iter(shop.summary().iter().map(|it| it.1)),
        ["partially_shipped", "shipped", "paid"]
    );
}
