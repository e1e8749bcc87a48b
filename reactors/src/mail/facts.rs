//! What a template is given. Text that is absent is empty, and no text holds a line break.

use ciranda_domain::calendar::TimeZone;
use ciranda_domain::events::order::{self, OrderEvent, Reason};
use ciranda_domain::events::payment::{Payment, PaymentEvent};
use ciranda_domain::events::reservation::{Backorder, Reservation, ReservationEvent};
use ciranda_domain::events::shipment::{Shipment, ShipmentEvent};
use ciranda_domain::money::display;
use ciranda_domain::terms::{self, Capture, Terms, Units};
use ciranda_kernel::{Event, Unreadable};
use serde::Serialize;

use super::due::Due;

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
    #[serde(skip_serializing_if = "Option::is_none")]
    edit: Option<Change>,
    /// The units that the warehouse cannot ship.
    #[serde(skip_serializing_if = "Option::is_none")]
    unavailable: Option<Vec<Line>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    returned: Option<Return>,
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
    is_free: bool,
    /// Whether any of it needs a parcel.
    ships: bool,
}

#[derive(Clone, Default, Serialize)]
struct Line {
    sku: String,
    /// Failing a name, the SKU.
    name: String,
    quantity: i64,
    /// Only in the order, in a refund, and for what an edit adds.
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

#[derive(Default, Serialize)]
struct Change {
    removed: Vec<Line>,
    added: Vec<Line>,
    /// Empty if nothing is.
    due: String,
}

#[derive(Default, Serialize)]
struct Return {
    lines: Vec<Line>,
    /// Whether the warehouse asked for them to be refunded.
    refund: bool,
}

impl Facts {
    pub fn new(shop: Option<&str>, id: &str, due: &Due, zone: &TimeZone) -> Self {
        let &Due { ref terms, ref contact, ref lines, shipping, total, .. } = due;
        let ships = lines.iter().any(|line| line.ships);
        let money = |amount| display(amount, &terms.currency);
        let lines = lines.iter().map(|it| Line::of(it, it.quantity, money(it.total())));
        let address = contact.address.iter().flat_map(|address| address.fields());
        let due_at = terms.payment.due_at;
        let order = Order {
            id: id.into(),
            date: zone.day_of(terms.ordered_at).to_string(),
            lines: lines.collect(),
            shipping_fee: if shipping > 0 { money(shipping) } else { "".into() },
            total: money(total),
            to_pay: money((total - terms.paid_in_advance()).max(0)),
            due_date: due_at.map(|time| zone.day_of(time).to_string()).unwrap_or_default(),
            pays_later: due_at.is_some() || terms.payment.capture == Capture::OnDispatch,
            is_free: total == 0,
            ships,
        };
        let buyer = Buyer {
            name: one_line(contact.name.as_deref()),
            address: address.map(|(_, text)| one_line(text)).filter(|t| !t.is_empty()).collect(),
        };
        Self { shop: one_line(shop), order, buyer, ..Self::default() }
    }

    /// Adds what the event that occasions the mail tells.
    pub fn about(mut self, event: &Event, terms: &Terms) -> Result<Self, Unreadable> {
        let money = |amount| display(amount, &terms.currency);
        match event.read::<Shipment>()? {
            Some(ShipmentEvent::ShipmentDispatched {
                parcel,
                carrier,
                tracking,
                lines,
                last,
                ..
            }) => {
                self.parcel = Some(Parcel {
                    number: *parcel,
                    carrier: one_line(carrier.as_deref()),
                    tracking: one_line(tracking.as_deref()),
                    lines: Line::list(lines.iter().copied(), terms),
                    last: *last,
                })
            }
            Some(ShipmentEvent::ShipmentAmended(amendment)) => {
                self.unavailable = Some(Line::list(amendment.removed.iter().copied(), terms))
            }
            Some(ShipmentEvent::ReturnReceived { lines, refund, .. }) => {
                let lines = Line::list(lines.iter().map(|back| back.units()), terms);
                self.returned = Some(Return { lines, refund: *refund });
            }
            _ => {}
        }
        if let Some(PaymentEvent::PaymentRefunded(payout)) = event.read::<Payment>()? {
            let lines = (payout.lines.iter()).filter_map(|it| {
                Some(Line::of(terms.line(it.line).ok()?, it.quantity, money(it.amount)))
            });
            self.refund = Some(Refund { amount: money(payout.amount), lines: lines.collect() });
        }
        if let Some(ReservationEvent::StockBackordered { lines, .. }) =
            event.read::<Reservation>()?
        {
            self.list_backordered(lines.iter(), terms);
        }
        match event.read::<order::Order>()? {
            Some(OrderEvent::OrderCancelled(cancellation)) => {
                self.reason = Some(cancellation.reason)
            }
            Some(OrderEvent::OrderEdited { edit, due, .. }) => {
                let added = edit.add.iter().map(|it| Line::of(it, it.quantity, money(it.total())));
                self.edit = Some(Change {
                    removed: Line::list(edit.remove.iter().copied(), terms),
                    added: added.collect(),
                    due: if *due > 0 { money(*due) } else { String::new() },
                });
            }
            _ => {}
        }
        Ok(self)
    }

    pub fn list_backordered<'a>(
        &mut self,
        lines: impl Iterator<Item = &'a Backorder>,
        terms: &Terms,
    ) {
        self.backordered =
            Some(Line::list(lines.map(|it| Units::new(it.line, it.quantity)), terms));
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
            let some = || if full { lines() } else { Vec::new() };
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
                backordered: matches!(occasion, "backordered" | "edited").then(lines),
                edit: (occasion == "edited").then(|| Change {
                    removed: some(),
                    added: some(),
                    due: text(),
                }),
                unavailable: (occasion == "unavailable").then(lines),
                returned: (occasion == "returned").then(|| Return { lines: lines(), refund: full }),
                reason: (occasion == "cancelled").then_some(reason),
                refund: (occasion == "refunded")
                    .then(|| Refund { amount: total.clone(), lines: some() }),
                order: Order {
                    id,
                    date: text(),
                    lines: lines(),
                    shipping_fee: text(),
                    to_pay: total.clone(),
                    total,
                    due_date: text(),
                    pays_later: full,
                    is_free: !full && reason == Requested,
                    ships: full,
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

    fn list(units: impl Iterator<Item = Units>, terms: &Terms) -> Vec<Self> {
        let line =
            |it: Units| Some(Self::of(terms.line(it.line).ok()?, it.quantity, String::new()));
        units.filter_map(line).collect()
    }
}

/// A template's first line is the subject, and a buyer's text must not end it.
fn one_line(text: Option<&str>) -> String {
    text.unwrap_or_default().replace(char::is_control, " ").trim().into()
}
