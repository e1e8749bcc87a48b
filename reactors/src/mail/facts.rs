//! What a template is given. Text that is absent is empty, and no text holds a line break.

use ciranda_domain::calendar::TimeZone;
use ciranda_domain::events::order::{self, OrderEvent, Reason};
use ciranda_domain::events::payment::{Payment, PaymentEvent};
use ciranda_domain::events::private::Contact;
use ciranda_domain::events::reservation::{Reservation, ReservationEvent};
use ciranda_domain::events::shipment::{Shipment, ShipmentEvent};
use ciranda_domain::money::display;
use ciranda_domain::terms::{self, Capture, Terms, Units};
use ciranda_kernel::{Event, Unreadable};
use serde::Serialize;

#[derive(Default, Serialize)]
pub(super) struct Facts {
    shop: String,
    order: Order,
    buyer: Buyer,
    #[serde(skip_serializing_if = "Option::is_none")]
    parcel: Option<Parcel>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refund: Option<Refund>,
    /// The units that are not in stock yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    backordered: Option<Vec<Line>>,
}

#[derive(Default, Serialize)]
struct Order {
    id: String,
    date: String,
    lines: Vec<Line>,
    /// With its tax, as each line is. Empty if there is none.
    shipping_fee: String,
    total: String,
    /// The total, less gift cards and the like.
    to_pay: String,
    /// Empty unless the order is on account.
    due_date: String,
    /// Whether it may be shipped before it is paid: on account, or by a card that is only held.
    pays_later: bool,
}

#[derive(Clone, Default, Serialize)]
struct Line {
    sku: String,
    /// Failing a name, the SKU.
    name: String,
    quantity: i64,
    /// Empty in a parcel or a backorder.
    amount: String,
}

#[derive(Default, Serialize)]
struct Buyer {
    name: String,
    address: Vec<String>,
}

#[derive(Default, Serialize)]
struct Parcel {
    number: u32,
    carrier: String,
    tracking: String,
    lines: Vec<Line>,
    last: bool,
}

#[derive(Default, Serialize)]
struct Refund {
    amount: String,
    lines: Vec<Line>,
}

impl Facts {
    pub fn new(
        shop: Option<&str>,
        id: &str,
        terms: &Terms,
        contact: &Contact,
        zone: &TimeZone,
    ) -> Self {
        let money = |amount| display(amount, &terms.currency);
        let line = |line: &terms::Line| Line::of(line, line.quantity, money(line.total()));
        let address = contact.address.iter().flat_map(|address| address.fields());
        let (shipping, due_at) = (terms.shipping().amount, terms.payment.due_at);
        let order = Order {
            id: id.into(),
            date: zone.day_of(terms.ordered_at).to_string(),
            lines: terms.lines.iter().map(line).collect(),
            shipping_fee: if shipping > 0 { money(shipping) } else { "".into() },
            total: money(terms.total),
            to_pay: money(terms.total - terms.paid_in_advance()),
            due_date: due_at.map(|time| zone.day_of(time).to_string()).unwrap_or_default(),
            pays_later: due_at.is_some() || terms.payment.capture == Capture::OnDispatch,
        };
        let buyer = Buyer {
            name: one_line(contact.name.as_deref()),
            address: address.map(|(_, text)| one_line(text)).filter(|t| !t.is_empty()).collect(),
        };
        Self { shop: one_line(shop), order, buyer, ..Self::default() }
    }

    /// Adds what the event that occasions the mail tells.
    pub fn about(mut self, event: &Event, terms: &Terms) -> Result<Self, Unreadable> {
        let line =
            |line, quantity, amount| Some(Line::of(terms.line(line).ok()?, quantity, amount));
        if let Some(ShipmentEvent::ShipmentDispatched {
            parcel,
            carrier,
            tracking,
            lines,
            last,
            ..
        }) = event.read::<Shipment>()?
        {
            let packed = |units: &Units| line(units.line, units.quantity, String::new());
            self.parcel = Some(Parcel {
                number: *parcel,
                carrier: one_line(carrier.as_deref()),
                tracking: one_line(tracking.as_deref()),
                lines: lines.iter().filter_map(packed).collect(),
                last: *last,
            });
        }
        if let Some(PaymentEvent::PaymentRefunded(payout)) = event.read::<Payment>()? {
            let money = |amount| display(amount, &terms.currency);
            let lines =
                payout.lines.iter().filter_map(|l| line(l.line, l.quantity, money(l.amount)));
            self.refund = Some(Refund { amount: money(payout.amount), lines: lines.collect() });
        }
        if let Some(ReservationEvent::StockBackordered { lines, .. }) =
            event.read::<Reservation>()?
        {
            let lines =
                lines.iter().filter_map(|owed| line(owed.line, owed.quantity, String::new()));
            self.backordered = Some(lines.collect());
        }
        if let Some(OrderEvent::OrderCancelled(cancellation)) = event.read::<order::Order>()? {
            self.reason = Some(cancellation.reason);
        }
        Ok(self)
    }

    /// Orders to try an occasion's templates on: with every fact and with none, for each reason.
    pub fn samples(occasion: &str) -> impl Iterator<Item = Self> {
        use Reason::*;
        let reasons =
            [OutOfStock, Fraud, PaymentDeclined, PaymentExpired, ShipmentFailed, Requested];
        let cases = reasons.into_iter().flat_map(|reason| [(reason, "Sample"), (reason, "")]);
        cases.map(move |(reason, sample)| {
            let (text, full) = (|| sample.to_owned(), !sample.is_empty());
            let lines = || vec![Line { sku: text(), name: text(), quantity: 1, amount: text() }];
            let (id, total) = ("1".to_owned(), display(100, "GBP"));
            Self {
                shop: text(),
                buyer: Buyer { name: text(), address: full.then(text).into_iter().collect() },
                parcel: (occasion == "dispatched").then(|| Parcel {
                    number: 1,
                    carrier: text(),
                    tracking: text(),
                    lines: lines(),
                    last: full,
                }),
                backordered: (occasion == "backordered").then(lines),
                reason: (occasion == "cancelled").then_some(reason),
                refund: (occasion == "refunded").then(|| Refund {
                    amount: total.clone(),
                    lines: if full { lines() } else { Vec::new() },
                }),
                order: Order {
                    id,
                    date: text(),
                    lines: lines(),
                    shipping_fee: text(),
                    to_pay: total.clone(),
                    total,
                    due_date: text(),
                    pays_later: full,
                },
            }
        })
    }
}

impl Line {
    fn of(line: &terms::Line, quantity: i64, amount: String) -> Self {
        let name = one_line(line.name.as_deref().or(line.sku.as_deref()));
        Self { sku: one_line(line.sku.as_deref()), name, quantity, amount }
    }
}

/// A template's first line is the subject, and a buyer's text must not end it.
fn one_line(text: Option<&str>) -> String {
    text.unwrap_or_default().replace(char::is_control, " ").trim().into()
}
