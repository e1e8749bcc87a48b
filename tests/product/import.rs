//! `ciranda import` as a command. The forms that a file can take are tested in `importer/`.

mod history;

use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use actix_web::http::StatusCode;
use actix_web::{App, HttpResponse, HttpServer, web};
use serde_json::{Value, json};
use tokio::process::{Child, Command};

use crate::shop::{Api, Ran, Shop, Site, ciranda, eventually, run};

const STOCK: &str = "sku,on_hand\nMUG,10\nA/B ç%,4\n";
const ORDERS: &str = "\
order_id,sku,quantity,price,date
1,MUG,2,2.55,2024-01-31 10:01
C9,MUG,-1,2.55,2024-01-31 10:30
2,MUG,3,2.55,2024-01-31 11:00
1,A/B ç%,1,10,2024-01-31 10:00
";

fn save(site: &Site, name: &str, content: &str) -> String {
    let path = site.scratch().join(name);
    std::fs::write(&path, content).unwrap();
    path.to_str().unwrap().into()
}

async fn import(shop: &Shop, kind: &str, content: &str, flags: &[&str]) -> Ran {
    let file = save(&shop.site, &format!("{kind}.csv"), content);
    shop.cli(&[&["import", kind, &file], flags].concat()).await
}

fn report(ran: &Ran) -> Value {
    serde_json::from_str(&ran.out).unwrap()
}

#[tokio::test]
async fn imported_orders_are_paid_and_a_second_import_changes_nothing() {
    let shop = Shop::start(&[]).await;
    assert_eq!(import(&shop, "stock", STOCK, &[]).await.success(), "Imported 2 SKUs: 14 units.\n");
    assert_eq!(
        import(&shop, "orders", ORDERS, &["--currency", "eur"]).await.success(),
        "Imported 2 orders: 6 units, 22.75 EUR.\nSkipped 1 invoice whose quantities are all negative.\n"
    );
    let order = shop.until("1", "paid").await;
    assert_eq!(
        (&order["total"], &order["ordered_at"]),
        (&json!(1510), &json!("2024-01-31T10:00:00Z"))
    );
    let head = shop.idle().await["head"].clone();
    assert_eq!((shop.stock("MUG").await, shop.stock("A%2FB%20%C3%A7%25").await), ((10, 5), (4, 1)));

    let again = report(&import(&shop, "orders", ORDERS, &["--currency", "EUR", "--json"]).await);
    assert_eq!((&again["imported"], &again["already_imported"]), (&json!(0), &json!(2)));
    assert_eq!(shop.idle().await["head"], head);
}

#[tokio::test]
async fn a_stock_file_counts_once_even_after_dispatches_unless_forced() {
    let shop = Shop::start(&[]).await;
    import(&shop, "stock", STOCK, &[]).await.success();
    import(&shop, "orders", ORDERS, &[]).await.success();
    shop.until("2", "paid").await;
    shop.send("shipments/2/dispatch", json!({})).await;
    shop.idle().await;

    let said = import(&shop, "stock", &STOCK.replace('\n', "\r\n"), &[]).await.success();
    assert!(said.contains("left unchanged: 2 SKUs") && said.contains("--again"), "{said}");
    shop.idle().await;
    assert_eq!(shop.stock("MUG").await, (7, 2));

    import(&shop, "stock", STOCK, &["--again"]).await.success();
    shop.idle().await;
    assert_eq!(shop.stock("MUG").await, (10, 2));
}

#[tokio::test]
async fn refused_orders_fail_the_command_and_go_in_once_mended() {
    let shop = Shop::start(&[]).await;
    import(&shop, "orders", "order_id,sku,quantity,price\ntaken,,1,1", &[]).await.success();
    let refused = save(&shop.site, "refused.csv", "");
    let file = "order_id,sku,quantity,price\ntaken,,1,9\nbad,,1,1\ngood,,1,1\nbad,,1,0.001";
    let ran = import(&shop, "orders", file, &["--refused", &refused]).await;
    ran.failed_with("orders.csv, row 2, \"taken\": another order already has this id");
    ran.failed_with("orders.csv, row 5, \"bad\": price \"0.001\" is finer");
    ran.failed_with("error: refused 2 orders");
    shop.until("good", "paid").await;
    shop.get("orders/bad").await.is(404);

    let rows = std::fs::read_to_string(refused).unwrap();
    let mended = rows.replace("0.001", "0.01").replace("taken", "free");
    import(&shop, "orders", &mended, &[]).await.success();
    assert_eq!(shop.until("bad", "paid").await["total"], 101);
    assert_eq!(shop.until("free", "paid").await["total"], 900);
}

#[tokio::test]
async fn nothing_is_sent_in_a_dry_run_or_while_any_file_is_ambiguous() {
    let (site, shop) = (Site::new(), Double::answering(&[]));
    let clear = save(&site, "clear.csv", ORDERS);
    let vague =
        save(&site, "vague.csv", "Auftrag;sku;quantity;price;date\n7;MUG;1;1,230;01/02/2024");
    let dry = shop.api.cli(&["import", "orders", &clear, "--dry-run", "--json"]).await;
    let expected = json!({
        "kind": "orders", "dry_run": true, "imported": 2, "units": 6, "totals": {"GBP": 2275},
        "already_imported": 0, "skipped": 1, "refused": [], "refused_files": [],
        "unread_columns": [], "unfinished": 0, "differing": 0, "notices": [],
        "statuses": {"GBP": {"paid": {"orders": 2, "total": 2275, "refunded": 0}}},
        "files": [{"file": clear, "layout": "order lines", "columns": {
            "order_id": "order_id", "sku": "sku", "quantity": "quantity", "price": "price", "date": "ordered_at",
        }}],
    });
    let mut said = report(&dry);
    let first_orders = said.as_object_mut().unwrap().remove("first_orders").unwrap();
    assert_eq!((dry.ok, said, &first_orders[1]["body"]["id"]), (true, expected, &json!("2")));
    shop.api.cli(&["import", "orders", &clear, &vague]).await.failed_with("--map order_id=");
    shop.api.cli(&["import", "orders", &clear, "absent.csv"]).await.failed_with("absent.csv: ");

    let mut flags = vec!["import", "orders", &vague, "--dry-run", "--map", "order_id=Auftrag"];
    shop.api.cli(&flags).await.failed_with("--dates day-first");
    flags.extend(["--dates", "day-first"]);
    shop.api.cli(&flags).await.failed_with("--decimal comma");
    flags.extend(["--decimal", "comma", "--encoding", "latin1"]);
    let said = shop.api.cli(&flags).await.success();
    let parts = [
        "vague.csv: order lines",
        "Auftrag   order_id",
        "Order 7: paid, 1.23 GBP, ordered 2024-02-01",
    ];
    assert!(parts.iter().all(|part| said.contains(part)), "{said}");
    assert!(said.ends_with("\nWould import 1 order: 1 unit, 1.23 GBP.\n"), "{said}");
    assert_eq!(shop.arrivals().len(), 0);
}

/// Starts a long import, and freezes the shop once part of it is in.
async fn import_part_way(shop: &Shop, file: &str, id: &str) -> Child {
    let mut command = ciranda(&["import", "orders", file, "--concurrency", "1", "--json"]);
    command.env("CIRANDA_SERVER", &shop.url).stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = command.spawn().unwrap();
    let path = format!("streams/order-{id}");
    let is_in = async || shop.get(&path).await.body["items"].get(0).map(drop);
    eventually("the import is under way", is_in).await;
    shop.signal("STOP").await;
    child
}

#[tokio::test]
async fn an_interrupted_import_finishes_when_run_again_and_counts_nothing_twice() {
    let shop = Shop::start(&[]).await;
    import(&shop, "stock", "sku,on_hand\nMUG,5000", &[]).await.success();
    let rows: String = (0..1_000).map(|id| format!("{id},MUG,1,1\n")).collect();
    let file = save(&shop.site, "many.csv", &format!("order_id,sku,quantity,price\n{rows}"));

    let importer = import_part_way(&shop, &file, "3").await;
    let interrupt = format!("kill -INT {}", importer.id().unwrap());
    run(Command::new("sh").args(["-c", &interrupt])).await.success();
    let ended = importer.wait_with_output().await.unwrap();
    let said = String::from_utf8(ended.stderr).unwrap();
    assert!(!ended.status.success() && said.contains("safe to run again"), "{said}");
    let first: Value = serde_json::from_slice(&ended.stdout).unwrap();
    let imported = first["imported"].as_u64().unwrap();
    assert_eq!(first["unfinished"], 1_000 - imported);
    shop.signal("CONT").await;

    let mut importer = import_part_way(&shop, &file, &(imported + 3).to_string()).await;
    importer.kill().await.unwrap();
    let shop = shop.kill().await.start(&[]).await;

    let last = report(&shop.cli(&["import", "orders", &file, "--json"]).await);
    assert_eq!(last["imported"], 1_000 - last["already_imported"].as_u64().unwrap());
    shop.idle().await;
    assert_eq!(shop.all("orders?status=paid").await.len(), 1_000);
    assert_eq!(shop.stock("MUG").await, (5_000, 1_000));
}

/// Stands in for a shop that is busy or will not have us. It gives each status with its
/// `Retry-After` in turn, and then accepts.
struct Double {
    api: Api,
    arrivals: Arc<Mutex<Vec<Instant>>>,
}

impl Double {
    fn answering(script: &'static [(u16, u64)]) -> Self {
        let arrivals = Arc::<Mutex<Vec<Instant>>>::default();
        let seen = arrivals.clone();
        let answer = move |_: web::Bytes| {
            let mut seen = seen.lock().unwrap();
            let &(status, seconds) = script.get(seen.len()).unwrap_or(&(202, 0));
            seen.push(Instant::now());
            let mut response = HttpResponse::build(StatusCode::from_u16(status).unwrap());
            response.insert_header(("retry-after", seconds));
            std::future::ready(response.json(json!({"detail": "not now"})))
        };
        let app = move || App::new().default_service(web::to(answer.clone()));
        let server = HttpServer::new(app).workers(1).disable_signals().bind("127.0.0.1:0").unwrap();
        let api = Api::at(&format!("http://{}", server.addrs()[0]));
        tokio::spawn(server.run());
        Self { api, arrivals }
    }

    async fn import(&self) -> Ran {
        let site = Site::new();
        let file = save(&site, "stock.csv", STOCK);
        self.api.cli(&["import", "stock", &file, "--concurrency", "1"]).await
    }

    fn arrivals(&self) -> Vec<Instant> {
        self.arrivals.lock().unwrap().clone()
    }
}

#[tokio::test]
async fn a_busy_shop_is_tried_again_no_sooner_than_it_asks() {
    let shop = Double::answering(&[(429, 1), (503, 0)]);
    assert_eq!(shop.import().await.success(), "Imported 2 SKUs: 14 units.\n");
    let arrivals = shop.arrivals();
    assert_eq!(arrivals.len(), 4);
    assert!(arrivals[1] - arrivals[0] >= Duration::from_secs(1));
}

#[tokio::test]
async fn an_answer_that_waiting_will_not_mend_stops_the_import() {
    for (script, words) in [(&[(503, u64::MAX)], "--patience"), (&[(401, 0)], "CIRANDA_API_KEY")] {
        let shop = Double::answering(script);
        let ran = shop.import().await;
        ran.failed_with("stopped with 2 SKUs to go");
        ran.failed_with(words);
        assert_eq!(shop.arrivals().len(), 1);
    }
}

#[tokio::test]
async fn an_address_where_no_shop_answers_is_an_error_at_once() {
    // Bound but not listening: connections are refused, and nothing else can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let (site, api) = (Site::new(), Api::at(&format!("http://{}", socket.local_addr().unwrap())));
    let file = save(&site, "stock.csv", STOCK);
    api.cli(&["import", "stock", &file, "--patience", "1h"]).await.failed_with("ciranda serve");
}
