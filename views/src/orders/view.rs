//! One order, as the API shows it.

use ciranda_domain::allocations::Allocation;
use ciranda_domain::events::invoice::Number;
use ciranda_domain::events::order::Cancellation;
use ciranda_domain::location::Location;
use ciranda_domain::money::Amount;
use ciranda_domain::past::Past;
use ciranda_domain::tax::{Rate, Taxes};
use ciranda_domain::terms::{Delivery, Metadata, Units};
use ciranda_kernel::{Position, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

use super::payment::PaymentView;

// A field added since the first release has a default, because an earlier release's views go on
// answering while they are rebuilt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Order", extend("examples" = [{
    "id": "536365", "status": "paid", "waiting_for": "warehouse", "waiting_since": "2010-12-01T08:26:02Z",
    "customer_id": "17850", "currency": "GBP", "shipping_fee": 395, "total": 1925,
    "lines": [{
        "line": 1, "sku": "85123A", "name": "Heart T-light holder", "quantity": 6, "unit_price": 255,
        "discount": 0, "order_discount": 0, "tax": 0, "tax_rate": null, "total": 1530, "ships": true,
        "shipped": 0, "removed": 0, "refunded": 0, "return_requested": 0, "returned": 0, "backordered": 0, "metadata": {}
    }],
    "prices_include_tax": false, "discount": 0, "shipping_tax": 0, "shipping_tax_rate": null,
    "taxes": [{"rate": null, "net": 1925, "tax": 0}], "delivery": null, "invoice_note": null, "metadata": {},
    "payment": {
        "method": "card", "paid": 1925, "refunded": 0, "refund_due": 0,
        "due": 0, "due_at": null, "prepaid": 0, "credited": 0, "payable": null, "authorised": 0, "capture_before": null, "charged_back": 0,
        "attempts": 1, "challenged": false, "last_error": null, "refunds": [],
        "receipts": [{"amount": 1925, "tender": "card", "reference": "pi_3Q0x"}]
    },
    "allocations": [{"line": 1, "location": "main", "quantity": 6}],
    "edits": [], "picking_since": null, "return_requests": [], "replaces": null, "replaced_by": null, "replacements": [],
    "parcels": [], "invoice": {"series": "INV", "number": 1}, "cancellation": null, "position": 51,
    "ordered_at": "2010-12-01T08:26:00Z", "created_at": "2010-12-01T08:26:01Z", "updated_at": "2010-12-01T08:26:02Z"
}]))]
pub struct OrderView {
    pub id: String,
    pub status: Status,
    pub waiting_for: Option<Wait>,
    /// Since when it has waited for that.
    pub waiting_since: Option<Timestamp>,
    pub customer_id: Option<String>,
    pub currency: String,
    pub lines: Vec<LineView>,
    /// Whether `shipping_fee`, and each line's price and discount, include their tax.
    #[serde(default)]
    pub prices_include_tax: bool,
    /// Off the whole order. Each line's `discount` includes its share of this.
    #[serde(default)]
    pub discount: Amount,
    pub shipping_fee: Amount,
    #[serde(default)]
    pub shipping_tax: Amount,
    pub shipping_tax_rate: Option<Rate>,
    /// Only an applied edit changes it, and `taxes` with it.
    pub total: Amount,
    #[serde(default)]
    pub taxes: Taxes,
    pub delivery: Option<Delivery>,
    pub invoice_note: Option<String>,
    #[serde(default)]
    pub metadata: Metadata,
    pub payment: PaymentView,
    /// Where the units that have not left yet are held.
    #[serde(default)]
    pub allocations: Vec<Allocation>,
    #[serde(default)]
    pub edits: Vec<EditView>,
    /// Present while the warehouse is picking it.
    pub picking_since: Option<Timestamp>,
    pub parcels: Vec<Parcel>,
    #[serde(default)]
    pub return_requests: Vec<ReturnRequest>,
    /// The order that this one sends again, or is an exchange for.
    pub replaces: Option<String>,
    /// The last of `replacements`, which are the orders that replace this one.
    pub replaced_by: Option<String>,
    #[serde(default)]
    pub replacements: Vec<String>,
    /// The first, if edits have added more.
    pub invoice: Option<Number>,
    /// Why the order, or the part of it that had not been dispatched, will not be sent.
    pub cancellation: Option<Cancellation>,
    /// Only for an order from another system: what had happened to it there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub imported: Option<Box<Past>>,
    pub ordered_at: Timestamp,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub position: Position,
}

/// In the order that `until` uses.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Pending,
    /// It may be shipped, and its money is held or on account.
    Confirmed,
    Paid,
    PartiallyShipped,
    Shipped,
    Delivered,
    Cancelled,
}

/// In the order that an order meets them.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Wait {
    Stock,
    Screening,
    Review,
    Payment,
    Buyer,
    Restock,
    Warehouse,
    Carrier,
    Return,
    Cancellation,
    Refund,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LineView {
    pub line: u32,
    pub sku: Option<String>,
    pub name: Option<String>,
    pub quantity: i64,
    pub unit_price: Amount,
    /// It includes `order_discount`.
    pub discount: Amount,
    /// The line's share of the order's discount.
    #[serde(default)]
    pub order_discount: Amount,
    pub tax: Amount,
    pub tax_rate: Option<Rate>,
    pub total: Amount,
    /// False if it needs no parcel. It then counts as `shipped` once it is fulfilled.
    #[serde(default = "yes")]
    pub ships: bool,
    pub shipped: i64,
    /// By an edit, or because the warehouse could not ship them.
    #[serde(default)]
    pub removed: i64,
    /// The units that refunds have named. Removed units are not among them.
    #[serde(default)]
    pub refunded: i64,
    /// Asked to be returned, and not back yet.
    #[serde(default)]
    pub return_requested: i64,
    pub returned: i64,
    /// Promised, and not held yet.
    #[serde(default)]
    pub backordered: i64,
    #[serde(default)]
    pub metadata: Metadata,
}

fn yes() -> bool {
    true
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "OrderEdit")]
pub struct EditView {
    pub edit: u32,
    pub state: EditState,
    /// The one that was sent. If it is refused, why: `out_of_stock`, `already_dispatched`,
    /// `already_removed` or `order_ended`.
    pub reason: Option<String>,
    /// What was out of stock.
    pub detail: Option<String>,
    pub remove: Vec<Units>,
    /// The lines that it asks for. They move to the order's `lines` when it is applied.
    pub add: Vec<LineView>,
    /// The numbers of the lines that it has added.
    pub added: Vec<u32>,
    pub requested_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EditState {
    Requested,
    Applied,
    Refused,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "OrderReturnRequest")]
pub struct ReturnRequest {
    pub return_request: u32,
    pub lines: Vec<Units>,
    pub reason: Option<String>,
    pub requested_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Parcel {
    pub parcel: u32,
    pub carrier: Option<String>,
    pub tracking: Option<String>,
    pub lines: Vec<Units>,
    /// Where its units left from.
    #[serde(default)]
    pub locations: Vec<Location>,
    pub dispatched_at: Timestamp,
    pub delivered_at: Option<Timestamp>,
    pub lost_at: Option<Timestamp>,
}
