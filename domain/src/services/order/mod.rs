//! The order service takes orders, and records the milestones that a buyer cares about.

mod bodies;
mod edits;
mod erasure;
mod import;
mod payment_choice;
mod placement;
mod refusal;
mod repeats;
mod state;

pub use self::bodies::{Answer, Cancel, Erase, NewNote};
pub use self::edits::EditRequest;
pub use self::import::OrderImport;
pub use self::payment_choice::PaymentChoice;
pub use self::placement::Placement;
pub use self::refusal::Refusal;
use self::state::{Known, Personal, Stage, State};
use crate::history::load_with_past;
use crate::prelude::*;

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
            ShipmentDispatched { last, .. } | LinesFulfilled { last, .. } => {
                last.then_some(Command::MarkShipped)
            }
            ShipmentDelivered { .. } => Some(Command::MarkDelivered),
            // The order ends only once inventory has released its stock.
            ShipmentCancelled(_) | ShipmentFailed(_) => None,
            // An edit ends only once the payment is adjusted, or inventory has released its lines.
            ShipmentAmended(_) | ShipmentEditRefused { .. } => None,
            CancellationRefused {} | PickingStarted {} | PickingAbandoned {} => None,
            ParcelLost { .. } | ReturnReceived { .. } => None,
            ReturnRequested { .. } | ReturnRequestsClosed {} => None,
        });
    }
    if let Some(PaymentSucceeded { deferred: true, .. }) = event.read::<Payment>()? {
        return Ok(Some(Command::FollowPayment));
    }
    if let Some(PaymentAdjusted(adjustment)) = event.read::<Payment>()? {
        return Ok(adjustment.edit.map(|_| Command::MarkEdited(adjustment.clone())));
    }
    Ok(event.read::<Reservation>()?.and_then(|event| match event {
        // Part of it may have left, so shipping stops the rest first.
        StockRejected { imported: true, .. } => None,
        StockRejected { short, .. } => {
            let detail = Shortage::describe(short);
            Some(Command::MarkCancelled(Reason::OutOfStock.because(Some(detail))))
        }
        StockReleased { part_left: true, .. } => Some(Command::MarkShipped),
        StockReleased { cause, .. } => Some(Command::MarkCancelled(cause.clone())),
        &EditStockRejected { edit, ref short } => {
            let (reason, detail) = (Obstacle::OutOfStock, Some(Shortage::describe(short)));
            Some(Command::RefuseEdit { edit, reason, detail })
        }
        &EditStockReleased { edit, cause, .. } => {
            Some(Command::RefuseEdit { edit, reason: cause, detail: None })
        }
        EditStockReserved { .. } | RemovedStockReleased { .. } => None,
        StockReserved { .. } | StockDispatched { .. } | StockReturned { .. } => None,
        StockAllocated { .. } | StockBackordered { .. } => None,
        BackorderFilled { .. } | StockRerouted { .. } => None,
    }))
}

// Commands. Their smaller bodies are in `bodies.rs`.

pub enum Command {
    /// The placement must be within its limits.
    Place(Box<Placement>),
    /// So must this be.
    Import(Box<OrderImport>),
    Cancel(Cancel),
    ChangeContact(Box<Contact>),
    EraseContact(Erase),
    AddNote(NewNote),
    /// The request must be within its limits.
    Edit(EditRequest),
    MarkEdited(Arc<Adjustment>),
    RefuseEdit {
        edit: u32,
        reason: Obstacle,
        detail: Option<String>,
    },
    MarkPaid,
    /// For an order that may be shipped unpaid: marks it confirmed, and paid once it is.
    FollowPayment,
    /// Something has been dispatched, and nothing more will be.
    MarkShipped,
    MarkDelivered,
    MarkCancelled(Cancellation),
}

// Refusals are in `refusal.rs`.

// Decide. An edit is in `edits.rs`, an erasure in `erasure.rs`, and a repeat in `repeats.rs`.

const CONTACT_CHANGES: List =
    List { entries: "changes of contact", instead: "cancel it and place another" };
const NOTES: List = List { entries: "notes", instead: "the earlier ones stay" };
const REPLACEMENTS: List = List { entries: "replacements", instead: "leave `replaces` out" };

/// An event, and the stream that it is for.
#[expect(clippy::large_enum_variant, reason = "a change lives only until it is appended")]
enum Change {
    Order(OrderEvent),
    Private(PrivateEvent),
    /// For the order with this id, which the new one replaces.
    Replaced(String, OrderEvent),
}

fn decide(known: &Known, command: &Command) -> Result<Vec<Change>, Refusal> {
    let Known { order, personal, parcels, charge, invoiced, .. } = known;
    let terms = match (&order.terms, command) {
        (Some(terms), _) => terms,
        (None, Command::Place(placement)) => return place(known, placement),
        (None, Command::Import(import)) => return Ok(record_import(known, import)),
        (None, _) => return Err(Refusal::OrderNotFound),
    };
    let is_open = order.is_open();
    let delivered = parcels.have_all_arrived().then_some(Change::Order(OrderDelivered {}));
    Ok(match command {
        Command::Place(placement) => {
            let sent = placement.terms(terms.ordered_at);
            repeats::require_same(known, terms, (placement, &sent, None))?;
            vec![]
        }
        Command::Import(import) => {
            let sent = import.imported(terms.ordered_at, known.locations);
            repeats::require_same(known, terms, (&import.order, &sent.terms, Some(&sent.past)))?;
            vec![]
        }

        Command::Cancel(_) if order.cancellation_requested || order.stage == Stage::Cancelled => {
            vec![]
        }
        Command::Cancel(_) if !is_open || parcels.all_dispatched => {
            return Err(Refusal::TooLateToCancel);
        }
        Command::Cancel(_) if parcels.is_being_picked => return Err(Refusal::BeingPicked),
        // This only asks. Shipping decides, because a parcel may be dispatched at this very moment.
        Command::Cancel(Cancel { reason }) => {
            vec![Change::Order(CancellationRequested { reason: reason.clone() })]
        }

        Command::ChangeContact(_) if personal.now.erased => return Err(Refusal::ContactErased),
        Command::ChangeContact(_) if parcels.dispatched > 0 => {
            return Err(Refusal::AlreadyDispatched);
        }
        Command::ChangeContact(contact) if personal.now.contact.as_ref() == Some(contact) => vec![],
        Command::ChangeContact(_) if parcels.is_being_picked => return Err(Refusal::BeingPicked),
        Command::ChangeContact(contact) => {
            CONTACT_CHANGES.require_room(personal.changes, 0)?;
            let contact = Some(Contact::clone(contact));
            let changed = ContactChanged { contact, after_invoice: invoiced.0 };
            vec![Change::Private(changed), Change::Order(OrderContactChanged {})]
        }

        Command::AddNote(_) if personal.now.erased => return Err(Refusal::ContactErased),
        Command::AddNote(NewNote { text }) => {
            NOTES.require_room(personal.notes, 0)?;
            vec![Change::Private(NoteAdded { text: Some(text.clone()) })]
        }

        // It may reach other orders too, so `erasure.rs` decides it.
        Command::EraseContact(_) => vec![],

        Command::Edit(sent) => {
            vec![Change::Order(EditRequested(Arc::new(edits::request(known, terms, sent)?)))]
        }
        Command::MarkEdited(adjustment) => {
            Vec::from_iter(edits::applied(order, adjustment).map(Change::Order))
        }
        &Command::RefuseEdit { edit, reason, ref detail } => {
            let is_open = order.open_edit.as_ref().is_some_and(|open| open.number == edit);
            let refused = || Change::Order(EditRefused { edit, reason, detail: detail.clone() });
            Vec::from_iter(is_open.then(refused))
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
    known.locations.require("locations", placement.locations.iter().flatten())?;
    let (mut contact, mut changes) = (placement.contact.clone(), Vec::new());
    if let Some((id, (earlier, personal))) = placement.replaces.clone().zip(known.replaced.as_ref())
    {
        earlier.terms.as_ref().ok_or(Refusal::NothingToReplace)?;
        REPLACEMENTS.require_room(earlier.replacements, 0)?;
        let took_contact = contact.is_none() && personal.now.contact.is_some();
        contact = contact.or_else(|| personal.now.contact.clone());
        changes.push(Change::Replaced(id, OrderReplaced { by: known.id.into(), took_contact }));
    }
    changes.extend(personal_data(placement, contact));
    changes.push(Change::Order(OrderCreated(Arc::new(placement.terms(known.now)))));
    Ok(changes)
}

fn record_import(known: &Known, import: &OrderImport) -> Vec<Change> {
    let imported = OrderImported(Arc::new(import.imported(known.now, known.locations)));
    let personal = personal_data(&import.order, import.order.contact.clone());
    personal.into_iter().chain([Change::Order(imported)]).collect()
}

fn personal_data(placement: &Placement, contact: Option<Contact>) -> Option<Change> {
    let PaymentChoice { token, customer, return_url, .. } = placement.payment.clone();
    let billing = placement.given_billing().cloned().map(Box::new);
    let has_any = contact.is_some() || token.is_some() || billing.is_some();
    let recorded = ContactRecorded { contact, token, billing, customer, return_url };
    has_any.then_some(Change::Private(recorded))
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
        // The routes that make an order are in the command API, because they pass admission control.
        Declaration::default().order_stream::<State>().stream::<Personal>().routes([
            CommandRoute::post("/v1/orders/{id}/cancel", Command::Cancel)
                .allow(&[Scope::Storefront, Scope::Support])
                .named("cancelOrder", "Ask for what has not been dispatched to be cancelled"),
            CommandRoute::post("/v1/orders/{id}/edit", Command::Edit)
                .allow(&[Scope::Support])
                .named("editOrder", "Ask for units to be removed, and lines to be added"),
            CommandRoute::post("/v1/orders/{id}/contact", |new| {
                Command::ChangeContact(Box::new(new))
            })
            .allow(&[Scope::Storefront, Scope::Support])
            .named("changeContact", "Replace the contact, until the first dispatch"),
            CommandRoute::post("/v1/orders/{id}/contact/erase", Command::EraseContact)
                .named("eraseContact", "Erase the personal data of an order that has ended"),
            CommandRoute::post("/v1/orders/{id}/notes", Command::AddNote)
                .allow(&[Scope::Support])
                .named("addNote", "Add a note, which is personal data"),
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
        let (personal, parcels, charge, invoiced, replaced) = Default::default();
        let (now, locations, order) = (streams.now(), &self.locations, streams.load(id));
        let mut known =
            Known { id, now, locations, order, personal, parcels, charge, invoiced, replaced };
        let (mut answer, imported) = (Answer::default(), known.order.imported.clone());
        let parcels = |streams: &mut Streams| load_with_past(id, imported.as_deref(), streams);
        // Each stream that is loaded costs a read, so a command loads only those that it depends on.
        match command {
            Command::Place(placement) if known.order.terms.is_none() => {
                known.replaced =
                    placement.replaces.as_ref().map(|it| (streams.load(it), streams.load(it)))
            }
            _ if known.order.terms.is_none() => {}
            Command::Place(_) | Command::Import(_) => {
                known.personal = streams.load(id);
                streams.point_to::<State>(id, 1);
            }
            Command::Cancel(_)
            | Command::Edit(_)
            | Command::MarkShipped
            | Command::MarkDelivered => known.parcels = parcels(streams),
            Command::ChangeContact(_) => {
                (known.personal, known.parcels) = (streams.load(id), parcels(streams));
                known.invoiced = streams.load(id);
            }
            Command::AddNote(_) => {
                known.personal = streams.load(id);
                answer.note = Some(known.personal.notes + 1);
            }
            Command::EraseContact(Erase { keep_billing }) => {
                answer.still_open = erasure::erase(id, *keep_billing, streams)?
            }
            Command::FollowPayment => {
                (known.parcels, known.charge) = (parcels(streams), streams.load(id))
            }
            Command::MarkPaid | Command::MarkCancelled(_) => {}
            Command::MarkEdited(_) | Command::RefuseEdit { .. } => {}
        }
        for change in decide(&known, command)? {
            if let Change::Order(EditRequested(edit)) = &change {
                answer.edit = Some(edit.number);
            }
            match change {
                Change::Order(event) => drop(streams.append::<State>(id, event)),
                Change::Private(event) => drop(streams.append::<Personal>(id, event)),
                Change::Replaced(earlier, event) => {
                    streams.for_order(&earlier, |streams| streams.append::<State>(&earlier, event));
                }
            }
        }
        let makes_order = matches!(command, Command::Place(_) | Command::Import(_));
        Ok(Answer { id: makes_order.then(|| id.into()), ..answer })
    }

    fn explain(refusal: &Refusal) -> Explanation {
        refusal.explanation()
    }
}

#[cfg(test)]
mod tests;
