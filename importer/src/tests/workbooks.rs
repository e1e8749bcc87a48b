use std::io::{Cursor, Write};

use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::*;

const CLEAN: &str = "order_id,sku,quantity,price,date\n1001,MUG,6,2.55,2024-01-31 14:05:00\n1002,Café,1200,0.1,2024-02-01 09:00:00";

fn rows(csv: &str) -> Vec<Vec<String>> {
    csv.lines().map(|row| row.split(',').map(Into::into).collect()).collect()
}

/// As a spreadsheet takes them in: numbers become numbers, and dates become dates.
pub fn xlsx(sheets: &[(&str, Vec<Vec<String>>)]) -> Vec<u8> {
    let (mut workbook, as_date) = (Workbook::new(), Format::new().set_num_format("d/m/yy h:mm"));
    for (name, rows) in sheets {
        let sheet = workbook.add_worksheet().set_name(*name).unwrap();
        for (row, cells) in (0..).zip(rows) {
            for (column, cell) in (0..).zip(cells).filter(|(_, cell)| !cell.is_empty()) {
                let keeps_its_zero = cell.starts_with('0') && !cell.contains('.') && cell != "0";
                let date = ExcelDateTime::parse_from_str(cell)
                    .ok()
                    .filter(|_| cell.len() == 19 && cell.starts_with("20"));
                match (cell.parse::<f64>(), date) {
                    (Ok(number), _) if !keeps_its_zero => sheet.write(row, column, number),
                    (_, Some(date)) => sheet.write_with_format(row, column, &date, &as_date),
                    _ => sheet.write(row, column, cell),
                }
                .unwrap();
            }
        }
    }
    workbook.save_to_buffer().unwrap()
}

fn zipped(parts: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        zip.start_file(*name, SimpleFileOptions::default().compression_level(Some(1))).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn sheets(names: &[&str]) -> Options {
    Options { sheets: names.iter().map(|name| (*name).into()).collect(), ..Options::default() }
}

#[test]
fn each_format_gives_the_orders_of_the_same_file_as_text() {
    let (xls, ods) =
        (include_bytes!("../../samples/plain.xls"), include_bytes!("../../samples/plain.ods"));
    for workbook in [&xlsx(&[("Orders", rows(CLEAN)), ("Empty", vec![])])[..], xls, ods] {
        assert_eq!(read(workbook).bodies, read(CLEAN).bodies);
    }
}

#[test]
fn a_number_is_read_as_the_spreadsheet_shows_it() {
    let with = |old, new| read(xlsx(&[("Orders", rows(&CLEAN.replace(old, new)))]));
    assert_eq!(with("2.55", "2.5500000000000003").bodies, read(CLEAN).bodies);
    let comma = Options { decimal: Some(crate::DecimalMark::Comma), ..Options::default() };
    read_with(xlsx(&[("Orders", rows(&CLEAN.replace("2.55", "1.234")))]), &comma).assert_refuses(
        2,
        "1001",
        "finer than",
    );
    with("2.55", "2.555").assert_refuses(2, "1001", "finer than");
    with("MUG", "12345678901234567").assert_refuses(2, "1001", "save that column as text");
}

#[test]
fn dates_that_a_spreadsheet_may_have_turned_round_stop_the_import() {
    let half_converted = CLEAN.replace("2024-01-31 14:05:00", "01/31/24");
    assert_unreadable(
        xlsx(&[("Orders", rows(&half_converted))]),
        "turned the others' days and months",
    );
}

#[test]
fn several_sheets_need_a_flag_and_a_refusal_names_the_sheet_and_its_row() {
    let other = rows(&format!("Title\n\n{}", CLEAN.replace("100", "200").replace("0.1", "")));
    let workbook = xlsx(&[("January", rows(CLEAN)), ("February", other)]);
    assert_unreadable(&workbook, "\"January\", \"February\" with --sheet");
    assert_eq!(read_with(&workbook, &sheets(&["january"])).ids(), ["1001", "1002"]);
    let both = read_with(&workbook, &sheets(&["January", "February"]));
    both.assert_refuses(5, "2002", "price is missing");
    assert!(both.refusals[0].file.ends_with("sheet \"February\"") && both.ids().len() == 3);
    for names in [&["March"][..], &["January", "March"]] {
        let error = open(&workbook, &sheets(names)).err().unwrap().to_string();
        assert!(error.contains("--sheet"), "{error}");
    }
}

#[test]
fn one_that_unpacks_past_the_limit_is_refused_whatever_it_says_of_its_size() {
    let mut large = zipped(&[("xl/sharedStrings.xml", &vec![b' '; (64 << 20) + 1])]);
    assert_unreadable(&large, "unpacks to more than 64 MiB");
    let stated = ((64_u32 << 20) + 1).to_le_bytes();
    while let Some(at) = large.windows(4).position(|bytes| bytes == stated) {
        large[at..at + 4].copy_from_slice(&9_u32.to_le_bytes());
    }
    assert_unreadable(&large, "cannot read it as");

    let repeated = r#"<table:table><table:table-row table:number-rows-repeated="1000000">
        <table:table-cell table:number-columns-repeated="90" office:value="1"/></table:table-row></table:table>"#;
    assert_unreadable(zipped(&[("content.xml", repeated.as_bytes())]), "unpacks to more than");
}

#[test]
fn a_damaged_workbook_or_another_archive_is_named_as_such() {
    let workbook = xlsx(&[("Orders", rows(CLEAN))]);
    for content in [&workbook[..workbook.len() / 2], &zipped(&[("orders.csv", CLEAN.as_bytes())])] {
        assert_unreadable(content, "cannot read it as an .xlsx, .xls or .ods workbook");
    }
}
