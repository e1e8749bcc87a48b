//! Each platform's export, from `samples/`, as it comes and as a spreadsheet saves it again.

use serde_json::json;

use super::workbooks::xlsx;
use super::*;
use crate::{DateOrder, Prices};

const SHOPIFY: &str = include_str!("../../samples/shopify-orders.csv");
const ETSY: &str = include_str!("../../samples/etsy-sold-items.csv");
const AMAZON: &str = include_str!("../../samples/amazon-orders.txt");
const EBAY: &str = include_str!("../../samples/ebay-orders.csv");

fn layout(content: &str) -> &'static str {
    open(content, &Options::default()).unwrap().readings()[0].layout
}

fn of_lines(order: &Value, field: &str) -> Value {
    order["lines"].as_array().unwrap().iter().map(|line| line[field].clone()).collect()
}

#[test]
fn each_is_known_by_its_headers() {
    let names = ["Shopify orders", "Etsy sold items", "Amazon order report", "eBay orders"];
    assert_eq!([SHOPIFY, ETSY, AMAZON, EBAY].map(layout), names);
}

#[test]
fn shopify_orders_come_to_their_totals_and_keep_their_state() {
    let shop = read(SHOPIFY);
    let expected = [
        ("1001", "shipped", 5599),
        ("1002", "shipped", 4250),
        ("1003", "cancelled", 125_000),
        ("1004", "cancelled", 1750),
        ("1005", "shipped", 0),
        ("1006", "cancelled", 1250),
        ("1007", "shipped", 1250),
        ("EU-1008", "shipped", 4115),
        ("1009", "partially_shipped", 4000),
        ("1010", "paid", 1750),
        ("1011", "unpaid", 1000),
    ];
    assert_eq!(shop.summary(), expected);
    let refunded = json!({"status": "shipped", "paid": 4250, "refunded": 1250, "shipped_at": "2024-03-15T20:30:00Z"});
    assert_eq!(*shop.past("1002"), refunded);
    let paid = ["1003", "1004", "1006", "1007"].map(|id| shop.past(id)["paid"].clone());
    assert_eq!(paid, [125_000, 1750, 0, 0]);
    assert_eq!(shop.past("1004")["shipped"], json!([{"line": 1, "quantity": 1}]));
    assert_eq!(shop.past("1009")["shipped"], json!([{"line": 1, "quantity": 2}]));
    let order = shop.order("1001");
    assert_eq!(
        (&order["discount"], of_lines(order, "discount")),
        (&json!(500), json!([null, null, null]))
    );
    assert_eq!(order["contact"]["address"]["postal_code"], "02108");
    assert_eq!(
        (&order["contact"]["email"], &order["billing"]["name"]),
        (&json!("buyer1@example.com"), &json!("Buyer 1"))
    );
}

#[test]
fn an_orders_tax_goes_to_the_lines_whose_rates_explain_it() {
    let shop = read(SHOPIFY);
    let (stacked, gross) = (shop.order("1001"), shop.order("EU-1008"));
    assert_eq!(of_lines(stacked, "tax_rate"), json!(["8.875", "8.875", null]));
    assert_eq!(of_lines(stacked, "tax"), json!([199, 200, null]));
    assert_eq!(
        [of_lines(gross, "tax_rate"), of_lines(gross, "tax")],
        [json!(["21", "9"]), json!([420, 90])]
    );
    assert_eq!([&gross["prices_include_tax"], &gross["shipping_tax"]], [&json!(true), &json!(105)]);

    let unexplained = read(SHOPIFY.replace("State Tax 4%", "State Tax 7%"));
    assert_eq!(of_lines(unexplained.order("1001"), "tax_rate"), json!([null, null, null]));
    assert_eq!(unexplained.summary(), shop.summary());
}

#[test]
fn a_shopify_order_has_its_own_columns_on_its_first_row_only() {
    let file = "Name,Financial Status,Currency,Shipping,Taxes,Total,Discount Amount,Created at,Lineitem quantity,Lineitem price,Lineitem sku,Id
#1001,paid,USD,4.00,1.50,20.50,0.00,2024-03-20 10:00:00 -0400,1,10.00,A,901
#1001,,,,,,,2024-03-20 10:00:00 -0400,1,5.00,B,";
    assert_eq!(read(file).summary(), [("1001", "paid", 2050)]);
    let first_line_removed = file.replace("20.50", "10.50").replace("1,10.00", "0,10.00");
    assert_eq!(read(first_line_removed).summary(), [("1001", "paid", 1050)]);
    read(file.replace("20.50", "20.51")).assert_refuses(2, "1001", "come to 20.50 USD");
}

#[test]
fn a_partly_shipped_order_is_refused_if_the_file_does_not_say_which_units() {
    let file = SHOPIFY.replace("BOOK,true,true,pending,,", "BOOK,true,true,partial,,");
    read(file).assert_refuses(14, "1009", "--map quantity_shipped=");
}

#[test]
fn an_orders_location_is_used_only_if_the_shop_has_it() {
    let mut import = open(SHOPIFY, &Options::default()).unwrap();
    import.use_locations(vec!["main".into(), "north".into()]).unwrap();
    let shop = Outcome::of(&import);
    assert_eq!(
        ["1010", "1011"].map(|id| shop.order(id)["locations"].clone()),
        [json!(["north"]), json!(null)]
    );
}

#[test]
fn etsy_gives_an_orders_amounts_once_and_its_dates_month_first() {
    let expected = [
        ("3200000001", "shipped", 3739),
        ("3200000002", "shipped", 0),
        ("3200000003", "paid", 1200),
    ];
    assert_eq!(read(ETSY).summary(), expected);
    let file = "Sale Date,Order ID,SKU,Quantity,Price,Order Shipping,Currency
03/20/24,1,A,1,10.00,2.00,USD
03/20/24,1,B,1,5.00,0,USD";
    assert_eq!(read(file).summary(), [("1", "paid", 1700)]);
    let ordered_at =
        |file: &str, options: &Options| read_with(file, options).order("1")["ordered_at"].clone();
    assert_eq!(ordered_at(file, &Options::default()), "2024-03-20T00:00:00Z");
    let early = file.replace("/20/", "/04/");
    assert_eq!(ordered_at(&early, &Options::default()), "2024-03-04T00:00:00Z");
    let day_first = Options { dates: Some(DateOrder::DayFirst), ..Options::default() };
    assert_eq!(ordered_at(&early, &day_first), "2024-04-03T00:00:00Z");
    assert_unreadable(file.replace("03/20/24", "04/03/2024"), "--dates");
}

#[test]
fn amazons_price_is_the_whole_lines_and_no_other_files_is() {
    let file = "order-id\tpurchase-date\tsku\tquantity\titem-price\tcurrency\n1\t2024-03-20T10:00:00Z\tA\t3\t30.00\tUSD";
    assert_eq!(read(file).summary(), [("1", "paid", 3000)]);
    let plain = "Order ID,Purchase Date,SKU,Quantity,Item Price\n1,2024-03-20,A,3,30.00";
    assert_eq!(read(plain).summary(), [("1", "paid", 9000)]);

    let shop = read(AMAZON);
    let totals =
        Vec::from_iter(shop.summary().into_iter().map(|(_, status, total)| (status, total)));
    assert_eq!(totals, [("shipped", 5445), ("cancelled", 0), ("shipped", 2760), ("paid", 2000)]);
    assert_eq!(
        of_lines(shop.order("111-0000000-0000001"), "name"),
        json!(["Mug", "Book", "gift-wrap-price"])
    );
    read(AMAZON.replace("Unshipped\tMerchant", "Unshipped\tAmazon")).assert_refuses(
        7,
        "111-0000000-0000004",
        "its own stock",
    );
}

#[test]
fn amazons_third_address_line_is_kept_and_a_request_to_cancel_needs_no_flag() {
    let shop = read(
        "order-id,purchase-date,sku,quantity,item-price,currency,order-status,\
         is-buyer-requested-cancellation,ship-address-2,ship-address-3\n\
         1,2024-03-20,A,1,30.00,USD,Cancelled,true,Block B,Flat 4\n\
         2,2024-03-20,A,1,30.00,USD,Unshipped,false,,Flat 5",
    );
    assert_eq!(shop.summary(), [("1", "cancelled", 3000), ("2", "paid", 3000)]);
    let line2 = |id| shop.order(id)["contact"]["address"]["line2"].clone();
    assert_eq!([line2("1"), line2("2")], ["Block B, Flat 4", "Flat 5"]);
}

#[test]
fn amazons_prices_include_vat_unless_only_adding_it_fits() {
    let total = |tax: &str, prices| {
        let file = format!(
            "order-id,purchase-date,sku,quantity,item-price,item-tax,currency\n1,2024-03-20,A,1,30.00,{tax},GBP"
        );
        read_with(file, &Options { prices, ..Options::default() }).summary()[0].2
    };
    assert_eq!(
        [total("5.00", None), total("6.00", None), total("5.00", Some(Prices::Net))],
        [3000, 3600, 3500]
    );
}

#[test]
fn ebay_has_rows_of_sums_notes_at_the_foot_and_no_column_of_currencies() {
    let expected = [
        ("101", "shipped", 4250),
        ("102", "shipped", 125_000),
        ("103", "paid", 1200),
        ("104", "unpaid", 1250),
    ];
    for (sign, currency) in [("$", "USD"), ("AU $", "AUD"), ("£", "GBP"), ("EUR ", "EUR")] {
        let shop = read(EBAY.replace('$', sign));
        assert_eq!((shop.summary(), &*shop.orders[0].currency), (expected.into(), currency));
        assert_eq!(of_lines(shop.order("101"), "quantity"), json!([2, 1]));
        assert_eq!(shop.past("101")["tracking"], "TRACK101");
    }
    let canadian = Options { currency: Some("CAD".into()), ..Options::default() };
    assert_eq!(read_with(EBAY, &canadian).orders[0].currency, "CAD");
}

#[test]
fn a_platforms_unknown_column_of_money_stops_the_import_unless_totals_check_it() {
    assert_unreadable(ETSY.replacen(",,0,MUG", ",1.00,0,MUG", 1), "--ignore \"InPerson Discount\"");
    assert_eq!(read(SHOPIFY.replace("Subtotal", "Service Fee")).bodies, read(SHOPIFY).bodies);
}

#[test]
fn columns_of_state_that_a_shop_adds_to_an_export_are_read_or_named() {
    let file = "Sale Date,Order ID,SKU,Quantity,Price,Order Shipping,Order Status,Customer ID\n03/20/24,1,A,1,10,2,Cancelled,7";
    assert_eq!(
        (read(file).summary()[0].1, &read(file).order("1")["customer_id"]),
        ("cancelled", &json!("7"))
    );
    assert_unreadable(file.replace("Order Status", "Is Cancelled"), "--ignore \"Is Cancelled\"");
}

#[test]
fn a_file_of_ones_own_is_not_taken_for_an_export_by_a_column_or_two() {
    for header in ["Amazon Order ID,Order Date,Item Price", "Listing ID,Sale Date,Unit Price"] {
        let file = format!("Order ID,SKU,Quantity,{header}\n1,A,2,9,2024-03-20,10.00");
        assert_eq!(read(file).summary(), [("1", "paid", 2000)], "{header}");
    }
}

#[test]
fn free_delivery_leaves_no_tax_on_the_shipping_and_an_inch_sign_joins_no_rows() {
    let header = "order-id\tpurchase-date\tproduct-name\tquantity\titem-price\tshipping-price\tshipping-tax\tship-promotion-discount";
    let row = |id, name| format!("\n{id}\t2024-03-20\t{name}\t1\t12.00\t4.49\t0.75\t4.49");
    assert_eq!(read(format!("{header}{}", row(1, "Mug"))).summary(), [("1", "paid", 1200)]);
    assert_unreadable(
        format!("{header}{}{}", row(1, "\"Big mug"), row(2, "Ruler 12\"")),
        "row 2 opens a quote",
    );
}

#[test]
fn a_prefix_keeps_two_platforms_numbers_apart() {
    let options = Options { prefix: "ebay-".into(), ..Options::default() };
    assert_eq!(read_with(EBAY, &options).ids()[0], "ebay-101");
    assert_eq!(read(SHOPIFY.replace("#1001", "AB#1001")).ids()[0], "AB1001");
}

fn cells(content: &str) -> Vec<Vec<String>> {
    let separator = if content.contains('\t') { b'\t' } else { b',' };
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .from_reader(content.as_bytes());
    reader.into_records().map(|row| row.unwrap().iter().map(Into::into).collect()).collect()
}

fn saved(rows: &[Vec<String>], separator: u8, change: impl Fn(&str) -> String) -> Vec<u8> {
    let mut csv =
        csv::WriterBuilder::new().delimiter(separator).flexible(true).from_writer(Vec::new());
    rows.iter().for_each(|row| csv.write_record(row.iter().map(|cell| change(cell))).unwrap());
    csv.into_inner().unwrap()
}

fn with_decimal_comma(cell: &str) -> String {
    let is_amount =
        cell.trim_start_matches('$').chars().all(|c| c.is_ascii_digit() || ".,".contains(c));
    if is_amount { cell.replace(',', "").replace('.', ",") } else { cell.into() }
}

#[test]
fn saved_again_each_gives_the_same_orders() {
    for content in [SHOPIFY, ETSY, AMAZON, EBAY] {
        let (rows, expected) = (cells(content), read(content).bodies);
        let titled =
            [vec![vec!["Orders, March 2024".into()], vec![String::new()]], rows.clone()].concat();
        let respelled = |format: &'static str| {
            let dates = |cell: &str| match crate::date::reading(cell) {
                _ if !cell.contains(['/', '-']) => None,
                crate::reading::Reading::Plain(time) => Some(time),
                _ => crate::date::read(cell, DateOrder::MonthFirst),
            };
            saved(&rows, b',', move |cell| {
                dates(cell).map_or(cell.into(), |it| it.format(format).to_string())
            })
        };
        for (form, file) in [
            ("semicolons", saved(&rows, b';', str::to_owned)),
            ("tabs", saved(&rows, b'\t', str::to_owned)),
            ("decimal commas", saved(&rows, b';', with_decimal_comma)),
            ("a title", saved(&titled, b',', str::to_owned)),
            ("day first", respelled("%d.%m.%Y %H:%M")),
            ("month first", respelled("%-m/%-d/%y %-I:%M %p")),
            ("a workbook", xlsx(&[("Orders", titled.clone())])),
        ] {
            let outcome = read(file);
            assert_eq!((outcome.refusals.len(), outcome.bodies), (0, expected.clone()), "{form}");
        }
    }
}
