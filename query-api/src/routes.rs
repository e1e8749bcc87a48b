//! Every query: its path, its handler, who besides `admin` may ask, and what it answers.

use ciranda_kernel::Published;
use ciranda_runtime::dead_letter::Summary;
use ciranda_runtime::rebuilds::Rebuild;
use ciranda_views::View;
use ciranda_views::invoices::{Entry, TaxTotal};
use ciranda_views::orders::OrderView;
use ciranda_views::payments::Payments;
use ciranda_views::sales::Sales;
use ciranda_views::stock::StockView;
use ciranda_views::summary::Summary as ShopSummary;
use ciranda_web::Scope::{self, Fraud, Read, Storefront, Support, Warehouse};
use ciranda_web::{Parameter, Route};
use strum::VariantArray;

use crate::paging::{Cursor, Listing};
use crate::{
    console, customers, documents, events, invoice, me, movements, operations, orders, personal,
    reports, search, status, stock,
};

/// Who may see personal data.
pub const CONTACTS: &[Scope] = &[Warehouse, Support];
/// Who may search all the orders, and read their histories.
pub const ORDERS: &[Scope] = &[Warehouse, Support, Scope::Payments, Fraud, Read];

const ORDER: Parameter = Parameter { name: "id", description: "The order.", example: "536365" };
const CUSTOMER: Parameter =
    Parameter { name: "id", description: "The customer.", example: "17850" };
const SKU: Parameter = Parameter { name: "sku", description: "The SKU.", example: "85123A" };
const STREAM: Parameter =
    Parameter { name: "stream", description: "The stream.", example: "payment-536365" };
const REBUILD: Parameter = Parameter {
    name: "id",
    description: "The rebuild.",
    example: "0b9c6c1e-5f0a-4f43-9d6b-2a7c1e8d4f10",
};

type Events = Listing<Published<'static>, u64>;

/// They need a [`crate::QueryApi`] among the application's data.
pub fn routes() -> Vec<Route> {
    let orders = about_orders().map(|route| route.about(ORDER));
    let rest = about_the_shop().into_iter().map(|route| route.allow(&[Read]));
    let console = [
        Route::get("/", console::page),
        Route::get("/console/lanes.json", console::lanes),
        Route::get("/console/{name:.+}", console::file),
    ];
    orders
        .into_iter()
        .chain(about_people())
        .chain(about_stock())
        .chain(rest)
        .chain(console.map(Route::public))
        .collect()
}

/// Serves the documents of a view that a program has added. The path has one parameter, their id.
pub fn view_route<V: View>(path: &'static str) -> Route {
    Route::get(path, documents::added::<V>)
        .allow(&[Read])
        .named(V::NAME, "Read a document of an added view")
        .answers::<serde_json::Value>()
}

fn about_orders() -> [Route; 6] {
    [
        Route::get("/v1/orders/{id}", orders::one)
            .allow(Scope::VARIANTS)
            .named("getOrder", "Read an order, wait for its status, or see it as it once was")
            .answers::<OrderView>(),
        Route::get("/v1/orders", search::list)
            .allow(Scope::VARIANTS)
            .named("listOrders", "Search the orders")
            .answers::<search::Page>(),
        Route::get("/v1/orders/{id}/history", events::history)
            .allow(ORDERS)
            .named("getHistory", "Read or follow an order's events from every service")
            .answers::<Events>()
            .answers_text("text/event-stream"),
        Route::get("/v1/orders/{id}/contact", personal::contact)
            .allow(CONTACTS)
            .named("getContact", "Read an order's personal data")
            .answers::<personal::Personal>()
            .may_refuse(410),
        Route::get("/v1/orders/{id}/notes", personal::notes)
            .allow(&[Support])
            .named("listNotes", "Read an order's notes, the oldest first")
            .answers::<Listing<personal::Note, u64>>(),
        Route::get("/v1/orders/{id}/invoice", invoice::show)
            .allow(&[Storefront, Warehouse, Support, Read])
            .named("getInvoice", "Read an order's invoice and credit notes")
            .answers::<invoice::Document>()
            .answers_text("text/html"),
    ]
}

fn about_people() -> [Route; 2] {
    [
        Route::get("/v1/me", me::show)
            .allow(Scope::VARIANTS)
            .named("getMe", "See the key's name, and what it may call")
            .answers::<me::Me<'static>>(),
        Route::get("/v1/customers/{id}/export", customers::export)
            .about(CUSTOMER)
            .allow(&[Support])
            .named("exportCustomer", "Read everything that is held on a customer")
            .answers::<customers::Export>()
            .may_refuse(409),
    ]
}

fn about_stock() -> [Route; 3] {
    [
        Route::get("/v1/stock", stock::list)
            .allow(&[Storefront, Warehouse, Support, Read])
            .named("listStock", "List or search the SKUs' stock")
            .answers::<Listing<StockView, Cursor>>(),
        Route::get("/v1/stock/{sku}", stock::one)
            .about(SKU)
            .allow(&[Storefront, Warehouse, Support, Read])
            .named("getStock", "Read a SKU's stock, now or as it once was")
            .answers::<StockView>(),
        Route::get("/v1/stock/{sku}/movements", movements::list)
            .about(SKU)
            .allow(&[Warehouse, Read])
            .named("listMovements", "Read a SKU's ledger, the newest movement first")
            .answers::<Listing<movements::Entry, u64>>(),
    ]
}

fn about_the_shop() -> Vec<Route> {
    vec![
        Route::get("/v1/streams/{stream}", events::stream)
            .about(STREAM)
            .named("getStream", "Read one aggregate's events")
            .answers::<Events>(),
        Route::get("/v1/events", events::log)
            .named("listEvents", "Read or follow the log")
            .answers::<Events>()
            .answers_text("text/event-stream"),
        Route::get("/v1/reports/sales", reports::sales)
            .named("getSales", "Sales for each day and currency")
            .answers::<Listing<Sales, Cursor>>()
            .answers_text("text/csv"),
        Route::get("/v1/invoices", reports::register)
            .named("listInvoices", "List the invoices and credit notes, the first issued first")
            .answers::<Listing<Entry, Cursor>>()
            .answers_text("text/csv"),
        Route::get("/v1/reports/tax", reports::tax)
            .named("getTax", "Invoices less credit notes, for each currency and rate")
            .answers::<Listing<TaxTotal, Cursor>>()
            .answers_text("text/csv"),
        Route::get("/v1/reports/payments", reports::payments)
            .named("getPayments", "The money that moved, for each day, currency and tender")
            .answers::<Listing<Payments, Cursor>>()
            .answers_text("text/csv"),
        Route::get("/v1/reports/summary", documents::summary)
            .named("getSummary", "Count the orders at each stage, and the money owed")
            .answers::<ShopSummary>(),
        Route::get("/v1/rebuilds", operations::rebuilds)
            .named("listRebuilds", "List the rebuilds: the running first, and then the newest")
            .answers::<Listing<Rebuild, Cursor>>(),
        Route::get("/v1/rebuilds/{id}", operations::rebuild)
            .about(REBUILD)
            .named("getRebuild", "See how a rebuild is going")
            .answers::<Rebuild>(),
        Route::get("/v1/views", operations::frozen_sets)
            .named("listFrozenSets", "List the frozen sets")
            .answers::<Listing<operations::FrozenSet, Cursor>>(),
        Route::get("/v1/dead-letters", operations::dead_letters)
            .named("listDeadLetters", "List the events that a service could not handle")
            .answers::<Listing<Summary, Cursor>>(),
        Route::get("/v1/retries", operations::retries)
            .named("listRetries", "List the events that wait to be tried again")
            .answers::<Listing<Summary, Cursor>>(),
        Route::get("/v1/status", status::status)
            .named("getStatus", "See how far each subscriber has come")
            .answers::<status::Status>(),
    ]
}
