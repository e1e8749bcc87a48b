use super::*;
use crate::Request;

fn stock(content: &str, attempt: &[u8]) -> Result<Import, FileError> {
    Import::stock(&save(&[content]).1[0], attempt, &Options::default())
}

fn requests(content: &str, attempt: &[u8]) -> Vec<Request> {
    let sent = |entry: Result<_, _>| match entry.unwrap() {
        Entry::Send(request) => request,
        other => panic!("{other:?}"),
    };
    stock(content, attempt).unwrap().entries().map(sent).collect()
}

#[test]
fn each_sku_is_counted_once_under_its_exact_name() {
    let requests = requests("sku,on_hand\nA/b c,5\na/B c,0\n007,1 200\nA/b c,5.0", b"");
    let counts: Vec<_> =
        requests.iter().map(|sent| (sent.posts[0].path.as_str(), sent.units)).collect();
    let expected =
        [("stock/A%2Fb%20c/count", 5), ("stock/a%2FB%20c/count", 0), ("stock/007/count", 1200)];
    assert_eq!(counts, expected);
    assert_eq!(requests[0].posts[0].body, br#"{"on_hand":5,"reason":"import"}"#);
}

#[test]
fn a_sku_is_the_same_from_a_mac_or_a_web_page() {
    let requests = requests("sku,on_hand\ne\u{301}\u{a0}1,5\né 1,5", b"");
    assert_eq!((requests.len(), requests[0].posts[0].path.as_str()), (1, "stock/%C3%A9%201/count"));
}

#[test]
fn keys_follow_the_content_and_not_how_it_was_saved() {
    let key = |content, attempt| {
        requests(content, attempt).remove(0).posts.remove(0).idempotency_key.unwrap()
    };
    let clean = "sku,on_hand\nA,5\nB,5\n";
    // A shop's log holds these keys, so a release that changed them would count old files again.
    let pinned = "import-f0c7bc641562ab34f48f51ab7a34b676759b96e3048c0f9e44404e6a0d85099e";
    assert_eq!(key(clean, b""), pinned);
    assert_eq!(key(clean, b""), key("\u{feff}sku;on_hand\r\n\"A\";5\r\n\r\nB;5", b""));
    assert_ne!(key(clean, b""), key("sku,on_hand\nA,5\nB,6\n", b""));
    assert_ne!(key(clean, b""), key(clean, b"again"));
    assert_ne!(Some(key(clean, b"")), requests(clean, b"")[1].posts[0].idempotency_key);
}

#[test]
fn a_bad_count_is_refused_and_the_rest_go_in() {
    for (rows, row, sku, words) in [
        ("B,", 3, "B", "on_hand is missing"),
        ("B,1.5", 3, "B", "not a whole number"),
        ("B,1000000001", 3, "B", "must be from 0 to"),
        ("B,1.234", 3, "B", "--decimal"),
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

/// Each count's SKU, location and number, in a shop with these locations.
fn counts(content: &str, locations: &[&str]) -> Result<Vec<String>, FileError> {
    let mut import = stock(content, b"")?;
    import.use_locations(locations.iter().map(|name| (*name).into()).collect())?;
    let posts = import.entries().flat_map(|entry| match entry.unwrap() {
        Entry::Send(request) => request.posts,
        Entry::Skip => Vec::new(),
        Entry::Refuse(refusal) => panic!("{refusal}"),
    });
    let describe = |post: crate::Post| {
        let body: Value = serde_json::from_slice(&post.body).unwrap();
        let (sku, location) = (post.path.split('/').nth(1).unwrap(), body["location"].as_str());
        format!("{sku} {} {}", location.unwrap_or("first"), body["on_hand"])
    };
    Ok(posts.map(describe).collect())
}

#[test]
fn each_location_has_its_own_count_and_an_unknown_one_stops_the_import() {
    let file = "SKU,Location,On hand\nA,North,5\nA,South,5";
    assert_eq!(counts(file, &["North", "South"]).unwrap(), ["A first 5", "A South 5"]);
    let error = counts(file, &["main", "north"]).unwrap_err().to_string();
    assert!(error.contains("no location \"South\"") && error.contains("--locations"), "{error}");
    assert!(counts(file, &["main"]).is_err());
    assert_eq!(counts("SKU,Location,On hand\nA,Shop,5", &["main"]).unwrap(), ["A first 5"]);
}

#[test]
fn shopifys_inventory_has_a_row_or_a_column_for_each_location() {
    let (by_row, shop) = (include_str!("../../samples/shopify-inventory.csv"), ["North", "South"]);
    let expected = ["MUG first 10", "MUG South 1414", "BOOK first 6", "SOFA first 0"];
    assert_eq!(counts(by_row, &shop).unwrap(), expected);
    assert_eq!(Outcome::of(&stock(by_row, b"").unwrap()).skipped, 1);
    let by_column = "Handle,Title,SKU,HS Code,COO,North,South\nm,M,MUG,,,10,1414\nb,B,BOOK,,,6,not stocked\ns,S,SOFA,,,-2,\np,P,,,,5,5";
    assert_eq!(counts(by_column, &shop).unwrap(), expected);
}

#[test]
fn thousands_are_read_and_a_negative_count_is_zero_and_reported() {
    let outcome =
        Outcome::of(&stock("sku,on_hand\nA,\"1,414\"\nB,(24)\nC,-3\nD,\"2,000\"", b"").unwrap());
    assert_eq!(
        Vec::from_iter(outcome.bodies.iter().map(|it| it["on_hand"].clone())),
        [1414, 0, 0, 2000]
    );
    assert_eq!(
        outcome.notices,
        ["\"B\" is set to 0, from \"(24)\"", "\"C\" is set to 0, from \"-3\""]
    );
    assert_eq!(requests("sku;on_hand\nA;1.414", b"")[0].units, 1414);
}
