use super::*;

const HEADER: &str = "order_id,sku,quantity,price";

#[test]
fn a_bad_order_is_refused_whole_and_the_rest_go_in() {
    let long_sku = format!("{},1,1", "S".repeat(129));
    for (row, words) in [
        ("B,1,-2.55", "price \"-2.55\" is negative"),
        ("B,1,2.555", "finer than GBP's 2 decimals"),
        ("B,1,", "price is missing"),
        ("B,,1", "quantity is missing"),
        ("B,1.5,1", "not a whole number"),
        ("B,-1,1", "quantity \"-1\" is negative"),
        ("B,0,1", "quantity must be from 1 to"),
        ("B,1000000001,1", "quantity must be from 1 to"),
        ("B,1,1e30", "too large"),
        (&long_sku, "sku must be 1 to 128"),
    ] {
        let outcome = read(format!("{HEADER}\n1,A,1,0.5\n2,A,1,1\n3,A,1,1\n2,{row}"));
        outcome.assert_refuses(5, "2", words);
        assert_eq!(outcome.ids(), ["1", "3"]);
    }
}

#[test]
fn the_servers_limits_on_a_whole_order_apply() {
    let lines = |count| format!("{HEADER}\n{}", "1,A,1,1\n".repeat(count));
    assert_eq!(read(lines(5_000)).ids(), ["1"]);
    read(lines(5_001)).assert_refuses(2, "1", "5000 lines");
    read(format!("{HEADER}\n1,A,1000000000,1000000")).assert_refuses(2, "1", "total must be");
    let wordy = format!("1,A,1,1,{}\n", "n".repeat(2_000)).repeat(460);
    read(format!("{HEADER},name\n{wordy}")).assert_refuses(2, "1", "over 900 KiB");
    read(format!("{HEADER}\nno good,A,1,1")).assert_refuses(2, "no good", "id must be");
}

#[test]
fn an_invoice_whose_quantities_are_all_negative_is_skipped() {
    let outcome = read(format!("{HEADER}\nC1,A,-1,2\n2,A,1,0\nC1,B,-3,0.001"));
    assert_eq!((outcome.skipped, outcome.refusals.len(), outcome.ids()), (1, 0, vec!["2"]));
}

#[test]
fn an_order_is_dated_by_its_earliest_row() {
    let rows = "1,A,1,1,2024-03-01 10:01\n1,B,1,1,2024-03-01 10:00\n1,C,1,1,\n2,A,1,1,";
    let file = format!("{HEADER},date\n{rows}");
    let outcome = read(&file);
    assert_eq!(outcome.bodies[0]["ordered_at"], "2024-03-01T10:00:00Z");
    outcome.assert_refuses(5, "2", "ordered_at is missing");
    assert_eq!(read_with(&file, &mapping(&["ordered_at="])).ids(), ["1", "2"]);
}

#[test]
fn each_currency_has_its_own_minor_unit() {
    let outcome =
        read(format!("{HEADER},currency\n1,A,1,500,jpy\n2,A,1,1.250,KWD\n3,A,1,5,\n4,A,1,5,££"));
    let prices = outcome.bodies.iter().map(|order| {
        (order["currency"].as_str().unwrap(), order["lines"][0]["unit_price"].as_i64().unwrap())
    });
    assert_eq!(prices.collect::<Vec<_>>(), [("JPY", 500), ("KWD", 1250), ("GBP", 500)]);
    outcome.assert_refuses(5, "4", "ISO 4217");
    read(format!("{HEADER},currency\n1,A,1,0.5,JPY")).assert_refuses(2, "1", "finer than JPY");
}

#[test]
fn discounts_and_tax_belong_to_lines_and_the_shipping_fee_to_the_order() {
    let file = format!("{HEADER},discount,tax,shipping fee\n1,A,2,10,1.5,0.2,3.95\n1,,1,1,,,3.950");
    assert_eq!(read(file).summary(), [("1", "paid", 2000 - 150 + 20 + 100 + 395)]);
}

#[test]
fn an_orders_rows_may_not_disagree() {
    let outcome = read(format!("{HEADER},customer_id\n1,A,1,1,7\n1,B,1,1,\n1,C,1,1,8"));
    outcome.assert_refuses(4, "1", "customer_id \"8\" differs from \"7\" in row 2");
}

#[test]
fn a_line_with_no_id_holds_back_the_order_that_it_may_belong_to() {
    let outcome = read(format!("{HEADER},customer_id\n1,A,1,1,7\n,B,1,1,\n2,A,1,1,7"));
    outcome.assert_refuses(3, "1", "order_id is missing");
    assert_eq!(outcome.ids(), ["2"]);
    for unrelated in [",B,1,1,8", ",,2,2,"] {
        let outcome = read(format!("{HEADER},customer_id\n1,A,1,1,7\n{unrelated}"));
        outcome.assert_refuses(3, "", "order_id is missing");
        assert_eq!(outcome.ids(), ["1"]);
    }
}

#[test]
fn an_order_in_two_files_counts_once_if_they_agree() {
    let (_folder, paths) = save(&[
        format!("{HEADER}\n1,A,1,2.5\n2,A,1,1"),
        "price;quantity;sku;order_id\n2,50;1;A;1\n1;1;B;2".into(),
    ]);
    let outcome = Outcome::of(&Import::orders(&paths, &Options::default()).unwrap());
    assert_eq!(outcome.ids(), ["1"]);
    assert_eq!(outcome.bodies[0]["lines"].as_array().unwrap().len(), 1);
    outcome.assert_refuses(3, "2", "1.csv has other rows");
    assert!(outcome.refusals[0].file.ends_with("2.csv"));
}
