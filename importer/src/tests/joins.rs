//! Orders in one file, and their lines in another.

use super::*;
use crate::Unit;

const ORDERS: &str = "id,customer_id,order_date,shipped_date,freight,status
1,ALFA,2024-03-20,2024-03-22,3.50,
2,BETA,2024-03-21,NULL,0,cancelled";
const LINES: &str = "id;order_id;product_id;unit_price;quantity;discount
71;2;B;5,00;1;0
72;1;A;20,00;10;0,25
73;1;B;5,00;1;0";

fn join(files: &[&str], options: &Options) -> Result<Outcome, FileError> {
    Import::orders(&save(files).1, options).map(|import| Outcome::of(&import))
}

fn rates() -> Options {
    Options { discount: Some(Unit::Rate), ..Options::default() }
}

#[test]
fn they_are_joined_by_the_orders_id_whichever_comes_first() {
    let shop = join(&[ORDERS, LINES], &rates()).unwrap();
    assert_eq!(shop.summary(), [("1", "shipped", 15_850), ("2", "cancelled", 500)]);
    assert_eq!(shop.order("1")["customer_id"], "ALFA");
    assert_eq!(join(&[LINES, ORDERS], &rates()).unwrap().order("1"), shop.order("1"));
}

#[test]
fn the_orders_totals_settle_what_the_lines_discounts_are() {
    let error = join(&[ORDERS, LINES], &Options::default()).unwrap_err().to_string();
    assert!(error.contains("2.csv") && error.contains("--discount rate"), "{error}");
    let orders = "order_id,total\n2,5.00\n1,155.00";
    assert_eq!(join(&[orders, LINES], &Options::default()).unwrap().summary()[1].2, 15_500);
}

#[test]
fn an_order_that_is_in_only_one_of_them_is_refused() {
    let orders = format!("{ORDERS}\n3,ALFA,2024-03-22,,0,");
    join(&[&orders, LINES], &rates()).unwrap().assert_refuses(4, "3", "no file has any lines");
    let lines = format!("{LINES}\n74;4;A;1;1;0");
    join(&[ORDERS, &lines], &rates()).unwrap().assert_refuses(
        5,
        "4",
        "1.csv has no row for this order",
    );
    assert_unreadable(ORDERS, "no column for quantity");
}

#[test]
fn a_mapping_is_for_whichever_file_has_its_header() {
    let (orders, lines) = ("Nr,Kunde\n1,ALFA", "Auftrag,sku,quantity,price\n1,A,1,2");
    let options = mapping(&["order_id=Nr", "order_id=Auftrag", "customer_id=Kunde"]);
    assert_eq!(join(&[orders, lines], &options).unwrap().order("1")["customer_id"], "ALFA");
}

#[test]
fn rows_far_apart_in_a_file_of_several_buffers_still_meet() {
    let (orders, name) = (3_000, "n".repeat(900));
    let rows = (0..2 * orders)
        .map(|n| format!("{},\"{name}\r\né\",A,1,{}\r\n", n % orders, 1 + n / orders));
    let shop = read(format!("order_id,name,sku,quantity,price\r\n{}", String::from_iter(rows)));
    let expected = (0..orders).map(|id| (id.to_string(), 300));
    assert!(shop.summary().into_iter().map(|(id, _, total)| (id.to_owned(), total)).eq(expected));
}

#[test]
fn a_row_or_an_order_past_its_limit_is_refused() {
    let header = "order_id,sku,quantity,price";
    assert_unreadable(format!("{header}\n1,{},1,1\n", "A".repeat(3 << 20)), "row 2 has over 2 MiB");
    let shop = read(format!("{header}\n{}2,A,1,1", "1,A,1,1\n".repeat(120_000)));
    shop.assert_refuses(2, "1", "over 100000 rows");
    assert_eq!(shop.ids(), ["2"]);
}

#[test]
fn a_table_with_both_an_id_and_an_order_number_is_not_joined_by_a_guess() {
    let files = ["id,order_number\n1,2\n2,1", "order_id,sku,quantity,price\n1,A,1,10\n2,B,1,99"];
    let error = join(&files, &Options::default()).unwrap_err().to_string();
    assert!(error.contains("\"id\" or to \"order_number\""), "{error}");
    let by_id = Options { ignore: vec!["order_number".into()], ..Options::default() };
    assert_eq!(join(&files, &by_id).unwrap().summary()[0], ("1", "paid", 1000));
}
