use super::*;
use crate::Request;

fn stock(content: &str, attempt: &[u8]) -> Result<Import, FileError> {
    Import::stock(&save(&[content]).1[0], attempt, &Options::default())
}

fn requests(content: &str, attempt: &[u8]) -> Vec<Request> {
    let sent = |entry| match entry {
        Entry::Send(request) => request,
        other => panic!("{other:?}"),
    };
    stock(content, attempt).unwrap().entries().map(sent).collect()
}

#[test]
fn each_sku_is_counted_once_under_its_exact_name() {
    let requests = requests("sku,on_hand\nA/b c,5\na/B c,0\n007,1 200\nA/b c,5.0", b"");
    let counts: Vec<_> = requests.iter().map(|sent| (sent.path.as_str(), sent.units)).collect();
    let expected =
        [("stock/A%2Fb%20c/count", 5), ("stock/a%2FB%20c/count", 0), ("stock/007/count", 1200)];
    assert_eq!(counts, expected);
    assert_eq!(requests[0].body, br#"{"on_hand":5,"reason":"import"}"#);
}

#[test]
fn a_sku_is_the_same_from_a_mac_or_a_web_page() {
    let requests = requests("sku,on_hand\ne\u{301}\u{a0}1,5\né 1,5", b"");
    assert_eq!((requests.len(), requests[0].path.as_str()), (1, "stock/%C3%A9%201/count"));
}

#[test]
fn keys_follow_the_content_and_not_how_it_was_saved() {
    let key = |content, attempt| requests(content, attempt).remove(0).idempotency_key.unwrap();
    let clean = "sku,on_hand\nA,5\nB,5\n";
    // A shop's log holds these keys, so a release that changed them would count old files again.
    let pinned = "import-f0c7bc641562ab34f48f51ab7a34b676759b96e3048c0f9e44404e6a0d85099e";
    assert_eq!(key(clean, b""), pinned);
    assert_eq!(key(clean, b""), key("\u{feff}sku;on_hand\r\n\"A\";5\r\n\r\nB;5", b""));
    assert_ne!(key(clean, b""), key("sku,on_hand\nA,5\nB,6\n", b""));
    assert_ne!(key(clean, b""), key(clean, b"again"));
    assert_ne!(Some(key(clean, b"")), requests(clean, b"")[1].idempotency_key);
}

#[test]
fn a_bad_count_is_refused_and_the_rest_go_in() {
    for (rows, row, sku, words) in [
        ("B,-1", 3, "B", "is negative"),
        ("B,", 3, "B", "on_hand is missing"),
        ("B,1.5", 3, "B", "not a whole number"),
        ("B,1000000001", 3, "B", "must be from 0 to"),
        ("B,\"1,234\"", 3, "B", "--decimal"),
        ("B,1,234", 3, "B", "3 cells"),
        ("B,1\nB,2", 4, "B", "differs from 1 in row 3"),
        (",1", 3, "", "sku is missing"),
        ("Total:,1", 3, "Total:", "looks like a sum"),
        ("..,1", 3, "..", "URL"),
    ] {
        let outcome = Outcome::of(&stock(&format!("Stock code,Qty\nA,1\n{rows}"), b"").unwrap());
        outcome.assert_refuses(row, sku, words);
        assert_eq!(outcome.bodies.len(), 1);
    }
}

#[test]
fn a_file_of_orders_is_not_taken_for_stock() {
    let error = stock("order_id,sku,quantity,price\n1,A,2,3", b"").err().unwrap();
    assert!(error.to_string().contains("import orders"), "{error}");
}
