//! The order service takes orders, and records the milestones that a buyer cares about.

mod payment_choice;
mod placement;
mod state;

pub use self::payment_choice::PaymentChoice;
pub use self::placement::Placement;
use self::state::{Known, Personal, Stage, State};
use crate::prelude::*;

const SHORTAGES_DESCRIBED_MAX: usize = 5;

// Events. It writes `order` and `private`, and reads the others.

use crate::events::order::*;
use crate::events::payment::*;
use crate::events::private::*;
use crate::events::reservation::*;
use crate::events::shipment::*;

// State is in `state.rs`.

// Reactions

fn react(event: &Recorded) -> Result<Option<Command>, Unreadable> {
    if let Some(event) = event.read::<Shipment>()? {
        return Ok(match event {
            ShipmentRequested { unpaid: false } => Some(Command::MarkPaid),
            ShipmentRequested { unpaid: true } => Some(Command::FollowPayment),
            ShipmentDispatched { last, .. } => last.then_some(Command::MarkShipped),
            ShipmentDelivered { .. } => Some(Command::MarkDelivered),
            // The order ends only once inventory has released its stock.
            ShipmentCancelled(_) | ShipmentFailed(_) => None,
            CancellationRefused {} | ReturnReceived { .. } => None,
        });
    }
    if let Some(PaymentSucceeded { deferred: true, .. }) = event.read::<Payment>()? {
        return Ok(Some(Command::FollowPayment));
    }
    Ok(event.read::<Reservation>()?.and_then(|event| match event {
        StockRejected { short } => {
            let detail = describe(short);
            Some(Command::MarkCancelled(Reason::OutOfStock.because(Some(detail))))
        }
        StockReleased { part_left: true, .. } => Some(Command::MarkShipped),
        StockReleased { cause, .. } => Some(Command::MarkCancelled(cause.clone())),
        StockReserved { .. } | StockDispatched { .. } | StockReturned { .. } => None,
        StockAllocated { .. } | StockBackordered { .. } => None,
        BackorderFilled { .. } | StockRerouted { .. } => None,
    }))
}

fn describe(short: &[Shortage]) -> String {
    let mut parts: Vec<_> = (short.iter().take(SHORTAGES_DESCRIBED_MAX))
        .map(|s| format!("{}: {} wanted, {} available", s.sku, s.wanted, s.available))
        .collect();
    if short.len() > parts.len() {
        parts.push("and more".into());
    }
    parts.join("; ")
}

// Commands

pub enum Command {
    /// The placement must be within its limits.
    Place(Box<Placement>),
    Cancel(Cancel),
    ChangeContact(Box<Contact>),
    EraseContact(Erase),
    MarkPaid,
    /// For an order that may be shipped unpaid: marks it confirmed, and paid once it is.
    FollowPayment,
    /// Something has been dispatched, and nothing more will be.
    MarkShipped,
    MarkDelivered,
    MarkCancelled(Cancellation),
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{"reason": "ordered by mistake"}]))]
pub struct Cancel {
    pub reason: Option<String>,
}

impl Body for Cancel {
    fn check(&self, checks: &mut Checks) {
        checks.text("reason", self.reason.as_deref());
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Erase {
    /// Keeps the buyer as the invoice names them, until an erasure without this.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keep_billing: bool,
}

impl Body for Erase {}

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "OrderAnswer")]
pub struct Answer {
    /// The order that was placed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

// Refusals

#[derive(Debug, PartialEq, thiserror::Error, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Refusal {
    #[error("there is no such order")]
    OrderNotFound,
    #[error("another order already has this id")]
    OrderIdTaken,
    #[error("everything has already left the warehouse")]
    TooLateToCancel,
    #[error("the contact cannot change once a parcel has left")]
    AlreadyDispatched,
    #[error("the order's personal data has been erased")]
    ContactErased,
    #[error("personal data is kept until the order is shipped, delivered or cancelled")]
    OrderStillOpen,
    #[error("the gateway has not yet said whether it took the payment")]
    ChargeOutcomeUnknown,
    #[error(transparent)]
    UnknownLocation(#[from] UnknownLocation),
    #[error(transparent)]
    OrderLimitReached(#[from] ListFull),
}

const CONTACT_CHANGES: List =
    List { entries: "changes of contact", instead: "cancel it and place another" };

// Decide

/// An event, and the stream that it is for.
#[expect(clippy::large_enum_variant, reason = "a change lives only until it is appended")]
enum Change {
    Order(OrderEvent),
    Private(PrivateEvent),
}

fn decide(known: &Known, command: &Command) -> Result<Vec<Change>, Refusal> {
    let Known { order, personal, parcels, charge, invoiced, .. } = known;
    let is_open = matches!(order.stage, Stage::Pending | Stage::Accepted);
    let delivered = parcels.have_all_arrived().then_some(Change::Order(OrderDelivered {}));
    Ok(match command {
        Command::Place(placement) => place(known, placement)?,
        _ if order.terms.is_none() => return Err(Refusal::OrderNotFound),

        Command::Cancel(_) if order.cancellation_requested || order.stage == Stage::Cancelled => {
            vec![]
        }
        Command::Cancel(_) if !is_open || parcels.all_dispatched => {
            return Err(Refusal::TooLateToCancel);
        }
        // This only asks. Shipping decides, because a parcel may be dispatched at this very moment.
        Command::Cancel(Cancel { reason }) => {
            vec![Change::Order(CancellationRequested { reason: reason.clone() })]
        }

        Command::ChangeContact(_) if personal.now.erased => return Err(Refusal::ContactErased),
        Command::ChangeContact(_) if parcels.dispatched > 0 => {
            return Err(Refusal::AlreadyDispatched);
        }
        Command::ChangeContact(contact) if personal.now.contact.as_ref() == Some(contact) => vec![],
        Command::ChangeContact(contact) => {
            CONTACT_CHANGES.require_room(personal.changes, 0)?;
            let contact = Some(Contact::clone(contact));
            vec![Change::Private(ContactChanged { contact, after_invoice: invoiced.0 })]
        }

        Command::EraseContact(Erase { keep_billing })
            if personal.now.erased && (*keep_billing || personal.now.buyer.is_none()) =>
        {
            vec![]
        }
        Command::EraseContact(_) if is_open => return Err(Refusal::OrderStillOpen),
        // The card's token is needed to ask the gateway about the charge again.
        Command::EraseContact(_) if charge.is_unanswered() => {
            return Err(Refusal::ChargeOutcomeUnknown);
        }
        Command::EraseContact(Erase { keep_billing }) => {
            let is_needed = *keep_billing && !charge.came_to_nothing();
            vec![Change::Private(ContactErased {
                kept: personal.now.buyer.clone().filter(|_| is_needed),
            })]
        }

        Command::MarkPaid if order.stage == Stage::Pending => vec![Change::Order(OrderPaid {})],
        // The money may come before shipping has taken the order on, and then waits for that.
        Command::FollowPayment if parcels.are_requested && order.stage != Stage::Cancelled => {
            let confirmed = (order.stage == Stage::Pending).then_some(OrderConfirmed {});
            let paid = (charge.has_succeeded && !order.is_paid).then_some(OrderPaid {});
            confirmed.into_iter().chain(paid).map(Change::Order).collect()
        }
        Command::MarkShipped if is_open => {
            [Change::Order(OrderShipped {})].into_iter().chain(delivered).collect()
        }
        Command::MarkDelivered if order.stage == Stage::Shipped => Vec::from_iter(delivered),
        Command::MarkCancelled(cause) if is_open => {
            vec![Change::Order(OrderCancelled(cause.clone()))]
        }
        Command::MarkPaid
        | Command::FollowPayment
        | Command::MarkShipped
        | Command::MarkDelivered
        | Command::MarkCancelled(_) => vec![],
    })
}

fn place(known: &Known, placement: &Placement) -> Result<Vec<Change>, Refusal> {
    let contact = placement.contact.clone();
    let PaymentChoice { token, customer, return_url, .. } = placement.payment.clone();
    let billing = placement.billing.as_ref().filter(|billing| !billing.is_blank());
    if let Some(first) = &known.order.terms {
        let held = &known.personal.now;
        let card = token.map(|token| GivenCard { attempt: 1, token, customer, return_url });
        let is_same_payer = held.erased || (held.first_card == card && held.billing() == billing);
        let is_repeat = is_same_payer && placement.terms(first.ordered_at) == **first;
        return if is_repeat { Ok(vec![]) } else { Err(Refusal::OrderIdTaken) };
    }
    known.locations.require("locations", placement.locations.iter().flatten())?;
    let is_personal = contact.is_some() || token.is_some() || billing.is_some();
    let billing = billing.cloned().map(Box::new);
    let recorded = is_personal.then_some(Change::Private(ContactRecorded {
        contact,
        token,
        billing,
        customer,
        return_url,
    }));
    let created = Change::Order(OrderCreated(Arc::new(placement.terms(known.now))));
    Ok(recorded.into_iter().chain([created]).collect())
}

// The service

pub struct OrderService {
    locations: Locations,
}

pub fn service(rules: &Rules) -> OrderService {
    OrderService { locations: rules.locations.clone() }
}

impl Service for OrderService {
    const NAME: &str = "order";
    type Command = Command;
    type Answer = Answer;
    type Refusal = Refusal;

    fn declare() -> Declaration<Self> {
        // `POST /v1/orders` is in the command API, because it passes admission control first.
        Declaration::default().order_stream::<State>().stream::<Personal>().routes([
            CommandRoute::post("/v1/orders/{id}/cancel", Command::Cancel)
                .allow(&[Scope::Storefront])
                .named("cancelOrder", "Ask for what has not been dispatched to be cancelled"),
            CommandRoute::post("/v1/orders/{id}/contact", |new| {
                Command::ChangeContact(Box::new(new))
            })
            .allow(&[Scope::Storefront])
            .named("changeContact", "Replace the contact, until the first dispatch"),
            CommandRoute::post("/v1/orders/{id}/contact/erase", Command::EraseContact)
                .named("eraseContact", "Erase the personal data of an order that has ended"),
        ])
    }

    fn react(&self, event: &Recorded) -> Result<Option<Command>, Unreadable> {
        react(event)
    }

    fn decide(
        &self,
        id: &str,
        command: &Command,
        streams: &mut Streams,
    ) -> Result<Answer, Refusal> {
        let (personal, parcels, charge, invoiced) = Default::default();
        let (now, locations, order) = (streams.now(), &self.locations, streams.load(id));
        let mut known = Known { now, locations, order, personal, parcels, charge, invoiced };
        // Each stream that is loaded costs a read, so a command loads only those that it depends on.
        match command {
            _ if known.order.terms.is_none() => {}
            Command::Place(_) => {
                known.personal = streams.load(id);
                streams.point_to::<State>(id, 1);
            }
            Command::Cancel(_) | Command::MarkShipped | Command::MarkDelivered => {
                known.parcels = streams.load(id)
            }
            Command::ChangeContact(_) => {
                (known.personal, known.parcels) = (streams.load(id), streams.load(id));
                known.invoiced = streams.load(id);
            }
            Command::EraseContact(_) => {
                (known.personal, known.charge) = (streams.load(id), streams.load(id))
            }
            Command::FollowPayment => {
                (known.parcels, known.charge) = (streams.load(id), streams.load(id))
            }
            Command::MarkPaid | Command::MarkCancelled(_) => {}
        }
        for change in decide(&known, command)? {
            if let Change::Private(ContactErased { .. }) = change {
                streams.erase_private(id);
            }
            match change {
                Change::Order(event) => drop(streams.append::<State>(id, event)),
                Change::Private(event) => drop(streams.append::<Personal>(id, event)),
            }
        }
        Ok(Answer { id: matches!(command, Command::Place(_)).then(|| id.into()) })
    }

    fn explain(refusal: &Refusal) -> Explanation {
        let Refusal::UnknownLocation(unknown) = refusal else { return Explanation::None };
        Explanation::Field(unknown.field)
    }
}

#[cfg(test)]
mod tests;
