//! A column that bears on money is read, or the import stops and names it.

use super::*;
use crate::{Prices, Unit};

const HEADER: &str = "Order ID,SKU,Quantity,Price";

#[track_caller]
fn total(columns: &str, rows: &str, options: &Options) -> i64 {
    read_with(format!("{HEADER},{columns}\n{rows}"), options).summary()[0].2
}

#[test]
fn a_bare_discount_below_one_may_be_a_rate() {
    let file = "orderID,productID,unitPrice,quantity,discount\n1,A,20.00,10,0.25";
    assert_unreadable(file, "--discount amount (money, for the whole line) or --discount rate");
    for (unit, expected) in [(Unit::Amount, 19_975), (Unit::Rate, 15_000), (Unit::Percent, 19_950)]
    {
        let options = Options { discount: Some(unit), ..Options::default() };
        assert_eq!(read_with(file, &options).summary()[0].2, expected);
    }
}

#[test]
fn a_discount_needs_no_flag_where_the_file_shows_what_it_is() {
    for (columns, rows, expected) in [
        ("Discount", "1,A,10,20.00,0", 20_000),
        ("Discount", "1,A,10,20.00,0.25\n2,A,1,20.00,1.00", 19_975),
        ("Discount", "1,A,10,20.00,25%", 15_000),
        ("Discount Amount", "1,A,10,20.00,0.25", 19_975),
        ("Discount Rate", "1,A,10,20.00,0.25", 15_000),
        ("Discount %", "1,A,3,0.35,12.5", 92),
        ("Discount,Total", "1,A,10,20.00,0.25,150.00", 15_000),
        ("Discount,Order Total", "1,A,10,20.00,0.25,199.75", 19_975),
        ("Discount,Line Total", "1,A,10,20.00,0.25,150.00", 15_000),
    ] {
        assert_eq!(total(columns, rows, &Options::default()), expected, "{columns}: {rows}");
    }
    assert_unreadable(format!("{HEADER},Order Discount\n1,A,10,20.00,0.25"), "--discount rate");
    assert_unreadable(format!("{HEADER},Discount %\n1,A,10,20.00,0.25"), "--discount percent");
    assert_unreadable(format!("{HEADER},Discount,Line Total\n1,A,10,20.00,0.25,200"), "--discount");
}

#[test]
fn a_bare_tax_that_does_not_follow_the_price_may_be_a_rate() {
    for rows in [
        "1,A,10,20.00,0.2",
        "1,A,1,5.00,0.2\n2,A,1,9.00,0.2",
        "1,A,1,10,0.2\n2,A,1,12,0.2",
        "1,A,1,200,20\n2,A,1,50,20\n3,A,1,400,5",
    ] {
        assert_unreadable(format!("{HEADER},Tax\n{rows}"), "--tax amount");
    }
    let rate = Options { tax: Some(Unit::Rate), ..Options::default() };
    assert_eq!(total("Tax", "1,A,10,20.00,0.2", &rate), 24_000);
    assert_eq!(total("Tax", "1,A,1,2.00,0.40\n2,A,1,3.00,0.60", &Options::default()), 240);
    assert_eq!(total("VAT %", "1,A,1,100,8.875", &Options::default()), 10_888);
}

#[test]
fn an_order_is_checked_against_its_total() {
    read(format!("{HEADER},Total\n1,A,2,10.00,26.00")).assert_refuses(2, "1", "come to 20.00 GBP");
    read(format!("{HEADER},Line Total\n1,A,2,10.00,26.00")).assert_refuses(
        2,
        "1",
        "comes to 20.00 GBP",
    );
    read(format!("{HEADER},Total\n1,A,2,10,26\n1,B,1,6,25")).assert_refuses(3, "1", "differs");
    for rows in ["1,A,2,10,20\n1,B,1,6,6", "1,A,2,10,26\n1,B,1,6,26", "1,A,2,10,26\n1,B,1,6,"] {
        assert_eq!(total("Total", rows, &Options::default()), 2600, "{rows}");
    }
}

#[test]
fn the_total_or_a_flag_says_whether_prices_include_tax() {
    let with = |prices| Options { prices, ..Options::default() };
    assert_eq!(total("Tax Amount,Order Total", "1,A,1,12,2,12", &with(None)), 1200);
    assert_eq!(total("Tax Amount,Order Total", "1,A,1,12,2,14", &with(None)), 1400);
    read(format!("{HEADER},Tax Amount,Total\n1,A,1,12,2,12")).assert_refuses(
        2,
        "1",
        "--prices net",
    );
    read(format!("{HEADER},VAT Rate,Line Total\n1,A,1,12,20,12")).assert_refuses(
        2,
        "1",
        "--prices net",
    );
    assert_eq!(total("Tax Amount,Total", "1,A,1,12,2,12", &with(Some(Prices::Net))), 1400);
    assert_eq!(total("Tax Amount,Total", "1,A,1,12,2,12", &with(Some(Prices::Gross))), 1200);
}

#[test]
fn an_unknown_column_that_may_matter_stops_the_import_until_a_flag_settles_it() {
    for (header, cell) in [
        ("Handling Fee", "2.00"),
        ("couponValue", "£1"),
        ("Payment Currency", "EUR"),
        ("Booked", "2024-03-20"),
        ("Is Cancelled", "yes"),
        ("Ship Date", "2024-03-20"),
        ("Refund", "5.00"),
        ("P&P", "2.00"),
        ("Shipping Method Cost", "2.00"),
        ("State", "cancelled"),
        ("Status Code", "4"),
        ("Purchased On", "45371"),
    ] {
        let file = format!("{HEADER},{header}\n1,A,1,10.00,\n2,A,1,10.00,{cell}");
        assert_unreadable(&file, &format!("--ignore {header:?}"));
        let ignoring = Options { ignore: vec![header.into()], ..Options::default() };
        assert_eq!(read_with(&file, &ignoring).ids(), ["1", "2"]);
    }
    assert_eq!(total("Handling Fee", "1,A,1,10.00,2.00", &mapping(&["fee=Handling Fee"])), 1200);
}

#[test]
fn columns_that_change_nothing_leave_the_order_as_the_first_release_read_it() {
    let clean = read(format!("{HEADER},Date,Tax\n1,A,1,10.00,2024-03-20,2.00")).bodies;
    let columns = "Shipping,Shipping Zip,Tax ID,Tax Rate,Handling Fee,Refunded,Updated,Subtotal,Email,Status,Total";
    let cells = "Royal Mail 48,10115,99,20,0.00,no,2024-03-21,10.00,a@example.com,Paid,12.00";
    let outcome = read(format!("{HEADER},Date,Tax,{columns}\n1,A,1,10.00,2024-03-20,2.00,{cells}"));
    assert_eq!(outcome.bodies, clean);
}

#[test]
fn an_orders_amount_that_sums_its_lines_counts_once() {
    let options = Options::default();
    assert_eq!(total("Tax,Order Tax", "1,A,2,10.00,4.00,4.00", &options), 2400);
    assert_eq!(total("Tax,Shipping,Order Tax", "1,A,2,10.00,4.00,5.00,5.00", &options), 3000);
    assert_eq!(total("Discount,Order Discount", "1,A,2,10.00,4.00,4.00", &options), 1600);
    read(format!("{HEADER},Discount,Order Discount\n1,A,2,10,4,5")).assert_refuses(
        2,
        "1",
        "may include",
    );
    read(format!("{HEADER},Tax,Order Tax\n1,A,2,10,4,3")).assert_refuses(
        2,
        "1",
        "less than the tax",
    );
}

#[test]
fn shipping_may_be_free_and_a_formulas_error_is_no_amount() {
    assert_eq!(total("Shipping", "1,A,1,10.00,Free\n2,A,1,10.00,2.00", &Options::default()), 1000);
    read(format!("{HEADER},Discount\n1,A,1,10.00,#N/A")).assert_refuses(2, "1", "not a number");
}
