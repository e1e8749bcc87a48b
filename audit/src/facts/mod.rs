//! The audit's own reading of the events: only the fields that it checks.

mod payment;
mod stock;

use ciranda_kernel::{Event, Unreadable};
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, MapDeserializer};
use serde::de::{DeserializeOwned, IgnoredAny};
use unicode_normalization::UnicodeNormalization;

pub use self::payment::{Adjustment, CardFact, IntentFact, Part, PaymentFact, RefundFact};
pub use self::stock::{Allocation, Item, MAIN, Movement, ReservationFact, StockFact};

/// Wide enough that no sum over a damaged log overflows.
pub type Sum = i128;

pub fn read<T: DeserializeOwned>(event: &Event) -> Result<T, Unreadable> {
    let tagged = MapDeserializer::new([(event.kind.as_str(), event.json()?)].into_iter());
    T::deserialize(MapAccessDeserializer::new(tagged)).map_err(|error| event.unreadable(error))
}

#[derive(Deserialize)]
pub enum OrderFact {
    OrderCreated(Terms),
    CancellationRequested {},
    OrderConfirmed {},
    OrderPaid {},
    OrderShipped {},
    OrderDelivered {},
    OrderCancelled {},
    EditRequested(Edit),
    OrderEdited { edit: u64, total: i64 },
    EditRefused { edit: u64 },
    OrderReplaced {},
    OrderContactChanged {},
    OrderContactErased {},
    OrderImported(Imported),
}

#[derive(Deserialize)]
pub struct Imported {
    pub terms: Terms,
    pub past: Past,
    #[serde(default)]
    pub credited: Vec<AtRate>,
}

#[derive(Deserialize)]
pub struct Past {
    pub status: PastStatus,
    pub paid: i64,
    #[serde(default)]
    pub refunded: i64,
    pub shipped: Option<Vec<Units>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PastStatus {
    Open,
    Shipped,
    Delivered,
    Cancelled,
}

#[derive(Deserialize)]
pub struct Edit {
    pub edit: u64,
    pub remove: Vec<Units>,
    pub add: Vec<Line>,
    pub first_line: usize,
}

#[derive(Deserialize)]
pub struct Amendment {
    pub amendment: u64,
    pub edit: Option<u64>,
    pub removed: Vec<Units>,
    pub added: Vec<Units>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Verdict {
    #[serde(rename = "FraudCleared")]
    Cleared {},
    #[serde(rename = "FraudHeld")]
    Held {},
    #[serde(rename = "FraudRejected")]
    Rejected {},
}

#[derive(Deserialize)]
pub enum ShipmentFact {
    ShipmentRequested {},
    ShipmentDispatched {
        parcel: u64,
        lines: Vec<Units>,
        #[serde(default)]
        allocations: Vec<Allocation>,
    },
    ShipmentDelivered {
        parcel: u64,
    },
    ShipmentCancelled {},
    ShipmentFailed {},
    CancellationRefused {},
    ReturnReceived {
        return_id: u64,
        lines: Vec<Units>,
        #[serde(default)]
        allocations: Vec<Allocation>,
        #[serde(default)]
        refund: bool,
    },
    ShipmentAmended(Amendment),
    ShipmentEditRefused {
        edit: u64,
    },
    LinesFulfilled {
        lines: Vec<Units>,
    },
    PickingStarted {},
    PickingAbandoned {},
    ParcelLost {
        parcel: u64,
    },
    ReturnRequested {
        lines: Vec<Units>,
    },
    ReturnRequestsClosed {},
}

#[derive(Deserialize)]
pub enum InvoiceFact {
    InvoiceIssued {
        invoice: Number,
        amount: i64,
        issued_on: Option<IgnoredAny>,
        due_on: Option<IgnoredAny>,
        #[serde(default)]
        taxes: Vec<AtRate>,
        edit: Option<u64>,
    },
    CreditNoteIssued {
        credit_note: Number,
        payout: u64,
        #[serde(flatten)]
        credit: Credit,
    },
}

/// Money that goes back, as a refund, a payout or a credit note states it.
#[derive(Deserialize)]
pub struct Credit {
    pub amount: i64,
    #[serde(default)]
    pub lines: Vec<Valued>,
    pub shipping: Option<Valued>,
    /// Empty if release 0.1.0 stored it.
    #[serde(default)]
    pub taxes: Vec<AtRate>,
}

#[derive(Deserialize)]
pub struct AtRate {
    pub rate: Option<String>,
    pub net: i64,
    pub tax: i64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Erasure {
    ContactErased {
        #[serde(rename = "kept")]
        _kept: Option<IgnoredAny>,
    },
}

#[derive(Deserialize)]
pub enum NotificationFact {
    NotificationSent(Occasion),
}

#[derive(Deserialize)]
pub enum NumberingFact {
    NumberTaken { number: u64 },
}

#[derive(Default, Deserialize)]
pub struct Terms {
    pub lines: Vec<Line>,
    pub shipping_fee: i64,
    pub total: i64,
    pub payment: Tender,
    pub notify: bool,
    #[serde(default)]
    pub prices_include_tax: bool,
    #[serde(default)]
    pub discount: i64,
    #[serde(default)]
    pub shipping_tax: i64,
    pub shipping_tax_rate: Option<String>,
    #[serde(default)]
    pub shipping_tax_sent: bool,
    payment_reference: Option<String>,
    pub replaces: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub struct Line {
    sku: Option<String>,
    ships: Option<bool>,
    pub quantity: i64,
    unit_price: i64,
    #[serde(default)]
    discount: i64,
    #[serde(default)]
    pub order_discount: i64,
    #[serde(default)]
    pub tax: i64,
    pub tax_rate: Option<String>,
    #[serde(default)]
    pub tax_sent: bool,
    #[serde(default)]
    pub includes_tax: bool,
    #[serde(default)]
    pub backorder: bool,
}

#[derive(Default, Deserialize)]
pub struct Tender {
    method: String,
    #[serde(default)]
    interactive: bool,
    capture: Option<String>,
    due_at: Option<IgnoredAny>,
}

#[derive(PartialEq, Deserialize)]
pub struct Units {
    pub line: usize,
    pub quantity: i64,
    #[serde(default)]
    pub restock: bool,
}

/// Some units of a line, or the shipping, which has no line and no quantity.
#[derive(Deserialize)]
pub struct Valued {
    #[serde(default)]
    pub line: usize,
    #[serde(default)]
    pub quantity: i64,
    pub amount: i64,
    #[serde(default)]
    pub tax: i64,
    pub at_other_rates: Option<Box<Valued>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Surplus,
    Unwanted,
    NotShipped,
    Requested,
    Removed,
}

#[derive(Deserialize)]
pub struct Number {
    pub series: String,
    pub number: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(tag = "occasion", rename_all = "snake_case")]
pub enum Occasion {
    Created,
    Paid,
    Dispatched { parcel: u64 },
    Cancelled,
    Refunded { payout: u64 },
    Confirmed,
    Lapsed,
    Backordered,
    Edited { edit: u64 },
    Unavailable { amendment: u64 },
    Returned { return_id: u64 },
}

impl Terms {
    pub fn line(&self, number: usize) -> Option<&Line> {
        self.lines.get(number.checked_sub(1)?)
    }

    /// From now on these lines take the stock of their SKU with its accents composed.
    pub fn compose(&mut self, numbers: &[usize]) {
        let named =
            (1..).zip(&mut self.lines).filter(|(number, _)| numbers.binary_search(number).is_ok());
        named.filter_map(|(_, line)| line.sku.as_mut()).for_each(|sku| *sku = sku.nfc().collect());
    }

    /// What the buyer pays for shipping.
    pub fn shipping(&self) -> Sum {
        let added = if self.prices_include_tax { 0 } else { self.shipping_tax };
        Sum::from(self.shipping_fee) + Sum::from(added)
    }

    pub fn is_card(&self) -> bool {
        self.payment.method == "card"
    }

    pub fn is_held(&self) -> bool {
        self.payment.capture.as_deref() == Some("on_dispatch")
    }

    pub fn is_on_account(&self) -> bool {
        self.payment.due_at.is_some()
    }

    /// The PaymentIntent that the storefront made for the first attempt.
    pub fn intent(&self) -> Option<&str> {
        self.payment_reference.as_deref().filter(|_| self.is_card())
    }

    pub fn has_deadline(&self) -> bool {
        !self.is_card() || self.payment.interactive || self.intent().is_some()
    }
}

impl Line {
    pub fn ships(&self) -> bool {
        self.ships != Some(false)
    }

    /// The SKU whose stock it takes.
    pub fn sku(&self) -> Option<&String> {
        self.sku.as_ref().filter(|_| self.ships())
    }

    /// After its discount, in the prices as they were sent.
    pub fn price(&self) -> Sum {
        Sum::from(self.quantity) * Sum::from(self.unit_price) - Sum::from(self.discount)
    }

    pub fn total(&self) -> Sum {
        self.price() + Sum::from(if self.includes_tax { 0 } else { self.tax })
    }

    /// The part of `whole`, the line's total or its tax, that falls to its first `units`.
    pub fn share(&self, whole: Sum, units: Sum) -> Sum {
        whole.saturating_mul(units).checked_div(self.quantity.into()).unwrap_or(0)
    }
}
