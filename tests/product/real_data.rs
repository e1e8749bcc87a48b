//! Four months of a real shop's orders: Daqing Chen (2015), *Online Retail*, UCI Machine Learning
//! Repository, doi:10.24432/C5BW33, CC BY 4.0. `RETAIL_DATA` names the folder that holds them, a
//! file a month, with a `stock.csv` of exactly what they need.

use std::path::Path;

use ciranda_views::{Action, Changes, Keyspace, LIVE, Scan, SledViews, SqliteViews, ViewStore};
use serde_json::Value;

use crate::shop::{Api, Shop, Site};

const MONTHS: [&str; 4] = ["2010-12", "2011-01", "2011-02", "2011-03"];

fn file(name: &str) -> String {
    let folder = std::env::var("RETAIL_DATA").expect("RETAIL_DATA must name the data's folder");
    let path = format!("{folder}/{name}.csv");
    assert!(Path::new(&path).is_file(), "{path} is missing");
    path
}

/// Imports the stock and the orders, waits for the shop to settle, and returns both reports.
pub async fn import_four_months(shop: &Api) -> [Value; 2] {
    let [a, b, c, d] = MONTHS.map(file);
    let stock = shop.cli(&["import", "stock", &file("stock"), "--json"]).await.success();
    let orders = shop.cli(&["import", "orders", &a, &b, &c, &d, "--json"]).await.success();
    shop.idle().await;
    [stock, orders].map(|report| serde_json::from_str(&report).unwrap())
}

/// Checks that every penny and unit of the four months is there, and returns the shop's answers.
pub async fn checked_answers(shop: &Api) -> [Vec<Value>; 3] {
    let [orders, stock, sales] = shop.answers().await;
    let sum = |items: &[Value], pointer| -> i64 {
        items.iter().map(|item| item.pointer(pointer).unwrap().as_i64().unwrap()).sum()
    };
    assert_eq!(orders.len(), 5_406);
    assert_eq!(orders.iter().find(|order| order["status"] != "paid"), None);
    let pence = [sum(&orders, "/total"), sum(&orders, "/payment/paid"), sum(&sales, "/paid")];
    assert_eq!(pence, [275_638_195; 3]);
    let lines = orders.iter().map(|order| order["lines"].as_array().unwrap().len());
    assert_eq!(lines.sum::<usize>(), 139_132);
    assert_eq!((stock.len(), sum(&stock, "/reserved")), (3_204, 1_431_677));
    assert_eq!(stock.iter().find(|sku| sku["available"] != 0), None);
    [orders, stock, sales]
}

/// As `assert_eq!`, but shows only the first answer that differs, out of many megabytes.
#[track_caller]
pub fn assert_same_answers(found: &[Vec<Value>; 3], expected: &[Vec<Value>; 3]) {
    for (found, expected) in found.iter().zip(expected) {
        assert_eq!(found.iter().zip(expected).find(|(found, expected)| found != expected), None);
        assert_eq!(found.len(), expected.len());
    }
}

/// Changes one SKU's view behind the stopped shop's back, and returns that SKU.
async fn plant_difference(store: &dyn ViewStore) -> String {
    let scan = Scan::prefixed(Keyspace::Documents, "stock\t", None, 1);
    let (key, document) = store.scan(LIVE, &scan).await.unwrap().remove(0);
    let mut view: Value = serde_json::from_str(&document).unwrap();
    view["available"] = 1.into();
    let changes = Changes::from_iter([(Keyspace::Documents, &*key, Some(&*view.to_string()))]);
    let (revision, manifest) = store.manifest().await.unwrap();
    store.write(revision, manifest, Action::Apply(LIVE.into(), changes)).await.unwrap();
    store.close().await.unwrap();
    view["sku"].as_str().unwrap().into()
}

async fn four_months_add_up<S: ViewStore>(views: &str, open: impl Fn(&Path) -> S) {
    let shop = Shop::start(&["--views", views]).await;
    let [stock, orders] = import_four_months(&shop).await;
    assert_eq!(
        [&stock["imported"], &orders["imported"], &orders["skipped"]],
        [3_204, 5_406, 1_471]
    );
    let (answers, head) = (checked_answers(&shop).await, shop.idle().await["head"].clone());
    let first = shop.read("orders/536365").await;
    assert_eq!([&first["customer_id"], &first["ordered_at"]], ["17850", "2010-12-01T08:26:00Z"]);

    let [stock, orders] = import_four_months(&shop).await;
    assert_eq!([&stock["already_imported"], &orders["already_imported"]], [3_204, 5_406]);
    assert_eq!(shop.idle().await["head"], head);

    let verified = shop.cli(&["replay", "--verify", "--json"]).await.success();
    assert_eq!(serde_json::from_str::<Value>(&verified).unwrap()["differences"], 0);

    let site = shop.site.clone();
    shop.stop().await;
    let sku = plant_difference(&open(&site.data())).await;
    let shop = site.start(&[]).await;
    assert_eq!(shop.read(&format!("stock/{sku}")).await["available"], 1);
    let verified = shop.cli(&["replay", "--verify", "--json"]).await;
    verified.failed_with(&format!("stock {sku} differed"));
    assert_eq!(serde_json::from_str::<Value>(&verified.out).unwrap()["differences"], 1);
    assert_same_answers(&shop.answers().await, &answers);
    assert_restores_alike(&site, &Site::new().with(&["--views", views]), &answers).await;
}

async fn assert_restores_alike(from: &Site, to: &Site, answers: &[Vec<Value>; 3]) {
    from.copy_to(to).await;
    let restored = to.start(&[]).await;
    restored.idle().await;
    assert_same_answers(&restored.answers().await, answers);
    to.run(&["audit"]).await.success();
}

#[cfg(all(feature = "kafka", feature = "postgres"))]
#[tokio::test]
#[ignore = "needs PostgreSQL, and the folder that RETAIL_DATA names"]
async fn four_months_move_from_sqlite_to_postgres() {
    let (shop, cluster) = (Shop::start(&[]).await, crate::cluster::Cluster::on_postgres().await);
    import_four_months(&shop).await;
    assert_restores_alike(&shop.site, &cluster.site, &checked_answers(&shop).await).await;
}

#[tokio::test]
#[ignore = "needs the folder that RETAIL_DATA names"]
async fn four_months_add_up_and_replay_alike_on_sqlite() {
    four_months_add_up("sqlite", |data| SqliteViews::open(data).unwrap()).await;
}

#[tokio::test]
#[ignore = "needs the folder that RETAIL_DATA names"]
async fn four_months_add_up_and_replay_alike_on_sled() {
    four_months_add_up("sled", |data| SledViews::open(data).unwrap()).await;
}
