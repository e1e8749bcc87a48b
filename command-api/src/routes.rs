//! Every command: its path, its handler, and who besides `admin` may send it.

use ciranda_runtime::operations::Answer;
use ciranda_web::Scope::{Storefront, Warehouse};
use ciranda_web::{Parameter, Route};

use crate::call::Accepted;
use crate::{operations, shop};

const ORDER: Parameter = Parameter { name: "id", description: "The order.", example: "536365" };
const SKU: Parameter = Parameter { name: "sku", description: "The SKU.", example: "85123A" };
const SET: Parameter = Parameter { name: "name", description: "The frozen set.", example: "2010" };
const LETTER: Parameter = Parameter {
    name: "id",
    description: "The dead letter.",
    example: "webhooks.5d41402abc4b2a76b971",
};

/// They need a [`crate::CommandApi`] among the application's data.
pub fn routes() -> Vec<Route> {
    let orders = about_orders().map(|route| route.about(ORDER));
    let stock = about_stock().map(|route| route.about(SKU).allow(&[Warehouse]));
    let shop = stock.into_iter().chain(orders);
    let shop = shop.map(Route::answers::<Accepted<ciranda_domain::Answer>>);
    shop.chain(for_operators().map(Route::answers::<Accepted<Answer>>)).collect()
}

fn about_orders() -> [Route; 12] {
    [
        Route::post("/v1/orders", shop::place)
            .allow(&[Storefront])
            .named("placeOrder", "Place a priced order"),
        Route::post("/v1/orders/{id}/cancel", shop::cancel)
            .allow(&[Storefront])
            .named("cancelOrder", "Ask for what has not left to be cancelled"),
        Route::post("/v1/orders/{id}/contact", shop::change_contact)
            .allow(&[Storefront])
            .named("changeContact", "Replace the contact, until the first dispatch"),
        Route::post("/v1/orders/{id}/contact/erase", shop::erase_contact)
            .named("eraseContact", "Erase the personal data of an order that has ended"),
        Route::post("/v1/screenings/{id}/review", shop::review)
            .named("reviewOrder", "Approve or reject a held order"),
        Route::post("/v1/payments/{id}/confirm", shop::confirm)
            .allow(&[Storefront])
            .named("confirmPayment", "Record external money that has arrived"),
        Route::post("/v1/payments/{id}/refund", shop::refund)
            .named("refundPayment", "Refund an amount, or units that have left"),
        Route::post("/v1/payments/{id}/settle", shop::settle)
            .named("settleRefund", "Record that owed money was paid back elsewhere"),
        Route::post("/v1/shipments/{id}/dispatch", shop::dispatch)
            .allow(&[Warehouse])
            .named("dispatchParcel", "Record that a parcel has left"),
        Route::post("/v1/shipments/{id}/deliver", shop::deliver)
            .allow(&[Warehouse])
            .named("deliverParcel", "Record that a parcel has arrived"),
        Route::post("/v1/shipments/{id}/fail", shop::fail)
            .allow(&[Warehouse])
            .named("failShipment", "Record that what has not left cannot be shipped"),
        Route::post("/v1/shipments/{id}/return", shop::take_back)
            .allow(&[Warehouse])
            .named("receiveReturn", "Record that units have come back"),
    ]
}

fn about_stock() -> [Route; 2] {
    [
        Route::post("/v1/stock/{sku}/receive", shop::receive)
            .named("receiveStock", "Add units to the shelf"),
        Route::post("/v1/stock/{sku}/count", shop::count)
            .named("countStock", "Record what is on the shelf"),
    ]
}

fn for_operators() -> [Route; 5] {
    [
        Route::post("/v1/rebuilds", operations::rebuild)
            .named("startRebuild", "Replay the log into the live views, or into a frozen set"),
        Route::post("/v1/views/{name}/drop", operations::drop_view)
            .about(SET)
            .named("dropFrozenSet", "Remove a frozen set"),
        Route::post("/v1/dead-letters/retry", operations::retry_all)
            .named("retryDeadLetters", "Retry every dead letter, or one service's"),
        Route::post("/v1/dead-letters/{id}/retry", operations::retry)
            .about(LETTER)
            .named("retryDeadLetter", "Retry a dead letter"),
        Route::post("/v1/dead-letters/{id}/discard", operations::discard)
            .about(LETTER)
            .named("discardDeadLetter", "Give up on a mail, a webhook or a foreign record"),
    ]
}
