//! One clean file, and the ways in which people save it.

use serde_json::json;

use super::*;
use crate::{DateOrder, DecimalMark, Encoding};

const HEADER: &str = "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID";
const CLEAN: &str = "\
InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID
1001,MUG,Café mug,6,2024-01-31 14:05:00,2.55,77
1001,SOFA,\"Sofa, 80\"\" wide\",1,2024-01-31 14:05:00,1234.5,77
1002,PIN,Pin,1200,2024-02-01 09:00:00,0.1,
";

#[track_caller]
fn same_with(content: impl AsRef<[u8]>, options: &Options) {
    let outcome = read_with(content, options);
    assert!(outcome.refusals.is_empty(), "{:?}", outcome.refusals);
    assert_eq!(outcome.bodies, read(CLEAN).bodies);
}

#[track_caller]
fn same(content: impl AsRef<[u8]>) {
    same_with(content, &Options::default());
}

fn separated_by(separator: &str) -> String {
    CLEAN.replace(',', separator).replace(&format!("Sofa{separator}"), "Sofa,")
}

fn dated(first: &str, second: &str) -> String {
    CLEAN.replace("2024-01-31 14:05:00", first).replace("2024-02-01 09:00:00", second)
}

#[test]
fn the_clean_file_makes_paid_external_orders_that_send_no_mail() {
    let payment = json!({"method": "external", "paid": true});
    let expected = [
        json!({"id": "1001", "customer_id": "77", "currency": "GBP", "ordered_at": "2024-01-31T14:05:00Z",
               "lines": [{"sku": "MUG", "name": "Café mug", "quantity": 6, "unit_price": 255},
                         {"sku": "SOFA", "name": "Sofa, 80\" wide", "quantity": 1, "unit_price": 123_450}],
               "shipping_fee": 0, "payment": payment, "notify": false}),
        json!({"id": "1002", "currency": "GBP", "ordered_at": "2024-02-01T09:00:00Z",
               "lines": [{"sku": "PIN", "name": "Pin", "quantity": 1200, "unit_price": 10}],
               "shipping_fee": 0, "payment": payment, "notify": false}),
    ];
    assert_eq!(read(CLEAN).bodies, expected);
}

#[test]
fn other_separators() {
    for separator in [";", "\t", "|", ", ", " ; "] {
        same(separated_by(separator));
    }
    same(format!("sep=;\n{}", separated_by(";")));
}

#[test]
fn a_separator_ending_each_row() {
    same(CLEAN.replace('\n', ",\n"));
    same(CLEAN.replace('\n', ",\n").replace("CustomerID,", "CustomerID"));
}

#[test]
fn decimal_commas_and_thousands() {
    same(separated_by(";").replace('.', ","));
    same(separated_by(";").replace('.', ",").replace("1234", "1.234").replace("1200", "1.200"));
    same(CLEAN.replace("1234.5", "\"1,234.50\"").replace("1200", "\"1,200\""));
}

#[test]
fn the_currency_beside_a_price() {
    same(CLEAN.replace("2.55", "£2.55").replace("1234.5", "1234.50 GBP"));
    read(CLEAN.replace("2.55", "€2.55")).assert_refuses(2, "1001", "--currency");
}

#[test]
fn whole_numbers_saved_as_floats() {
    same(CLEAN.replace(",77", ",77.0").replace("1001", "1001.0").replace(",6,", ",6.0,"));
    same(CLEAN.replace("0.1,", "0.1,NaN"));
}

#[test]
fn byte_order_marks() {
    let marked = format!("\u{feff}{CLEAN}");
    same(&marked);
    same(marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    same(marked.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
}

#[test]
fn any_line_ends() {
    same(CLEAN.replace('\n', "\r\n"));
    same(CLEAN.replace('\n', "\r"));
    same(CLEAN.replacen('\n', "\r\n", 2));
    same(CLEAN.trim_end());
}

#[test]
fn title_rows() {
    same(format!("Orders; January, 2024\n\nExported by,the till\n,Product,,Quantity\n{CLEAN}"));
}

#[test]
fn empty_rows() {
    same(format!("\n{}  ", CLEAN.replace('\n', "\n\n  \n,,,,,,\n")));
}

#[test]
fn rows_are_numbered_as_a_spreadsheet_shows_them() {
    let file = format!("Title\n\n{}", CLEAN.replace("Café mug", "\"Two\nlines\""));
    let file = file.replace("1002", "\n,,\n1002").replace("0.1", "free");
    for line_end in ["\n", "\r\n", "\r"] {
        let outcome = read(file.replace('\n', line_end));
        outcome.assert_refuses(8, "1002", "price \"free\" is not a number");
        assert_eq!(outcome.bodies[0]["lines"][0]["name"], "Two\nlines");
    }
}

#[test]
fn headers_in_another_case_or_by_other_names() {
    same(CLEAN.replace(HEADER, &HEADER.to_uppercase()));
    same(CLEAN.replace(HEADER, "order_id,sku,name,quantity,date,price,customer_id"));
    same(
        CLEAN.replace(HEADER, "Order #, SKU ,Product Name,Qty.,Order date,Unit price,Customer no"),
    );
}

#[test]
fn columns_in_another_order_and_unknown_ones() {
    let reversed = |row: &str| row.rsplit(';').chain(["Notes\n"]).collect::<Vec<_>>().join(";");
    let file: String = separated_by(";").lines().map(reversed).collect();
    assert_eq!(open(&file, &Options::default()).unwrap().unread_columns(), ["Notes"]);
    same(file);
}

#[test]
fn an_orders_rows_apart_and_joined_files() {
    let rows: Vec<&str> = CLEAN.lines().collect();
    same([rows[0], rows[1], rows[3], rows[2]].join("\n"));
    same([rows[0], rows[1], &format!("\u{feff}{HEADER}"), rows[2], rows[3]].join("\n"));
}

#[test]
fn names_from_a_mac_or_a_web_page() {
    same(CLEAN.replace("Café mug", "Cafe\u{301}\u{a0}mug"));
}

#[test]
fn one_date_shows_the_order_of_all_the_rest() {
    same(dated("31/01/2024 14:05", "01/02/2024 09:00"));
    same(dated("1/31/24 2:05 PM", "2/1/24 9:00 AM"));
    same(dated("Jan-31-24 14:05", "45323.375"));
    same(dated("31 Jan 2024 14:05", "2024-02-01T10:00:00+01:00"));
}

#[test]
fn dates_that_could_be_either_way_need_a_flag() {
    let file = dated("2024-01-31 14:05", "01/02/2024 09:00");
    assert_unreadable(&file, "row 4: the date \"01/02/2024 09:00\" is ambiguous");
    assert_unreadable(&file, "--dates day-first");
    same_with(&file, &Options { dates: Some(DateOrder::DayFirst), ..Options::default() });
    let contradictory = dated("31/01/2024", "01/02/2024") + "1003,PIN,Pin,1,01/31/2024,1,";
    assert_unreadable(contradictory, "--dates");
}

#[test]
fn a_number_that_could_be_thousands_or_decimals_needs_a_flag() {
    let file = "order_id;sku;quantity;price\n1;A;1;1,230";
    read(file).assert_refuses(2, "1", "--decimal");
    for (mark, pence) in [(DecimalMark::Point, 123_000), (DecimalMark::Comma, 123)] {
        let outcome = read_with(file, &Options { decimal: Some(mark), ..Options::default() });
        assert_eq!(outcome.bodies[0]["lines"][0]["unit_price"], pence);
    }
    let mixed = read(format!("{file}\n2;A;1;2.55\n3;A;1;2,55"));
    mixed.assert_refuses(2, "1", "--decimal");
    assert_eq!(mixed.ids(), ["2", "3"]);
}

#[test]
fn another_encoding_needs_a_flag() {
    let encoding = Encoding::for_label(b"windows-1252").unwrap();
    let bytes = encoding.encode(CLEAN).0;
    assert_unreadable(&bytes, "line 2 is not UTF-8");
    assert_unreadable(&bytes, "--encoding");
    same_with(&bytes, &Options { encoding, ..Options::default() });
}

#[test]
fn unusual_headers_need_a_map() {
    let file = CLEAN.replace("StockCode", "Artikel").replace("UnitPrice", "Preis (£)");
    assert_unreadable(&file, "--map sku=HEADER");
    assert_unreadable(&file, "\"Artikel\"");
    same_with(&file, &mapping(&["sku=artikel", "price=Preis (£)"]));
    let misspelt = open(CLEAN, &mapping(&["name=Titel"])).err().unwrap();
    assert!(misspelt.to_string().contains("no column is called \"Titel\""), "{misspelt}");
}

#[test]
fn two_columns_for_one_field_need_a_map() {
    let file = "order_id,invoice_no,sku,quantity,price\n1,900,A,1,2";
    assert_unreadable(file, "--map order_id=HEADER");
    assert_eq!(read_with(file, &mapping(&["order_id=invoice_no"])).ids(), ["900"]);
    assert_eq!(read(file.replace("invoice_no", "id")).ids(), ["1"]);
}

#[test]
fn a_stray_quote_does_not_hide_rows() {
    assert_unreadable(CLEAN.replace("Café", "\"Café"), "row 2 opens a quote");
    assert_unreadable(CLEAN.replace("Pin", "\"Pin") + "1003,A,B,1,2024-02-01,1,\n", "row 4 opens");
}

#[test]
fn cells_out_of_place_are_not_read_as_other_columns() {
    read(CLEAN.replace("0.1,", "0,1,")).assert_refuses(4, "1002", "8 cells and the header 7");
    read(CLEAN.replace(".1,\n", "")).assert_refuses(4, "1002", "only 6 of the header's 7");
}

#[test]
fn the_sum_under_a_table_is_not_an_order() {
    read("order_id,sku,quantity,price\n1,A,2,3\nTotal,,2,3").assert_refuses(3, "Total", "a sum");
}

#[test]
fn what_a_spreadsheet_has_mangled_is_refused() {
    read(CLEAN.replace("PIN", "5.06E+12")).assert_refuses(4, "1002", "save that column as text");
    read(CLEAN.replace(",77", ",\"17,850\"")).assert_refuses(2, "1001", "save that column as text");
    read(dated("2024-01-31", "1706778000")).assert_refuses(
        4,
        "1002",
        "format that column as dates",
    );
}

#[test]
fn an_empty_file_is_an_error_and_a_bare_header_is_not() {
    assert_unreadable("", "the file is empty");
    assert_eq!(open(HEADER, &Options::default()).unwrap().count(), 0);
}

#[test]
fn an_oversized_file_is_refused_unread() {
    let (_folder, paths) = save(&[HEADER]);
    std::fs::File::create(&paths[0]).unwrap().set_len((1 << 30) + 1).unwrap();
    let error = Import::orders(&paths, &Options::default()).err().unwrap();
    assert!(error.to_string().contains("larger than 1 GiB"), "{error}");
}

#[test]
fn no_jumble_of_bytes_panics() {
    let pieces = [",", ";", "\"", "\n", "\r", " ", "1", ".", "-", "é", "'", "E+", "\u{feff}", "/"];
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..300 {
        let mut file = CLEAN.to_owned();
        for _ in 0..random.usize(1..6) {
            let at = file.floor_char_boundary(random.usize(..=file.len()));
            file.insert_str(at, pieces[random.usize(..pieces.len())]);
        }
        match open(&file, &Options::default()) {
            Ok(import) => assert!(import.entries().count() > 0, "{file:?}"),
            Err(error) => assert!(error.to_string().contains("1.csv"), "{file:?}"),
        }
    }
}
