//! The shipping service sends parcels, and alone decides whether an order can still be changed.

mod amendments;
mod bodies;
mod cover;
mod packing;
mod parcels;
mod returns;
mod state;

pub use self::bodies::*;
use self::state::{Known, Stage, State};
use crate::history::load_with_past;
use crate::prelude::*;

// Events. It writes `shipment`, and reads the others.

use crate::events::order::*;
use crate::events::payment::*;
use crate::events::reservation::*;
use crate::events::shipment::*;

// State is in `state.rs`, and what it knows of the order's money in `cover.rs`.

// Reactions

fn react(event: &Recorded) -> Result<Option<Command>, Unreadable> {
    if let Some(event) = event.read::<Order>()? {
        return Ok(match event {
            CancellationRequested { reason } => Some(Command::Cancel { reason: reason.clone() }),
            OrderCreated(_)
            | OrderConfirmed {}
            | OrderPaid {}
            | OrderShipped {}
            | OrderDelivered {}
            | OrderCancelled(_) => None,
            // An edit comes here only once inventory holds its lines.
            EditRequested(_) => None,
            OrderEdited { .. } | EditRefused { .. } | OrderReplaced { .. } => None,
            OrderContactChanged {} | OrderContactErased { .. } | OrderImported(_) => None,
        });
    }
    if let Some(event) = event.read::<Reservation>()? {
        return Ok(match event {
            &EditStockReserved { edit, .. } => Some(Command::Apply { edit }),
            StockReserved { imported, .. } => imported.then_some(Command::Resume),
            StockRejected { imported, short } => imported.then(|| Command::FailForStock {
                reason: format!("out of stock: {}", Shortage::describe(short)),
            }),
            StockReleased { .. } | StockDispatched { .. } | StockReturned { .. } => None,
            StockAllocated { .. } | StockBackordered { .. } | BackorderFilled { .. } => None,
            StockRerouted { .. } | RemovedStockReleased { .. } => None,
            EditStockRejected { .. } | EditStockReleased { .. } => None,
        });
    }
    Ok(event.read::<Payment>()?.and_then(|event| match event {
        PaymentSucceeded { .. } => Some(Command::Request { unpaid: false }),
        PaymentDeferred { .. } => Some(Command::Request { unpaid: true }),
        PaymentAdjusted(_) | BalanceCleared {} => Some(Command::Fulfil),
        PaymentRequested { .. }
        | PaymentReceived { .. }
        | PaymentFailed(_)
        | PaymentAbandoned {} => None,
        RefundRequested { .. } | PaymentRefunded(_) | RefundFailed { .. } => None,
        ChargeRequested { .. } | ChargeChallenged { .. } | ChargeDeclined { .. } => None,
        VoidRequested { .. } | ChargeVoided { .. } | PaymentDeadlinePassed {} => None,
        PaymentAuthorised { .. } | CaptureRequested { .. } | HoldLapsed { .. } => None,
        DebtIncurred { .. } | DebtCredited { .. } => None,
        RefundReversed { .. } | RefundWaived { .. } | RefundReinstated { .. } => None,
        PaymentChargedBack { .. } | ChargebackReversed { .. } => None,
    }))
}

// Commands. Their bodies, and the refusals, are in `bodies.rs`.

pub enum Command {
    Request {
        unpaid: bool,
    },
    /// The rest of an imported order is held, or cannot be.
    Resume,
    FailForStock {
        reason: String,
    },
    /// Fulfils the lines that need no parcel, if their money is in.
    Fulfil,
    Cancel {
        reason: Option<String>,
    },
    Apply {
        edit: u32,
    },
    Accept,
    Unaccept,
    Dispatch(Dispatch),
    Deliver(Deliver),
    Lose(Lose),
    Fail(Fail),
    RequestReturn(ReturnRequest),
    CloseReturnRequests,
    Return(Return),
}

// Decide. Each file beside this one has the steps for one subject.

fn decide(known: &Known, command: &Command) -> Result<Vec<ShipmentEvent>, Refusal> {
    let (state, is_new) = (known.state, known.state.stage == Stage::Unpaid);
    let request =
        |unpaid| [ShipmentRequested { unpaid }].into_iter().chain(known.fulfil()).collect();
    Ok(match command {
        // A cancellation that came first voids the request.
        &Command::Request { unpaid } if is_new && !known.is_imported => request(unpaid),
        // An imported order has its money or is on account, so it waits for its stock instead.
        Command::Resume if is_new => request(known.terms.payment.due_at.is_some()),
        Command::FailForStock { reason } if is_new => {
            vec![ShipmentFailed(known.stop(&known.outstanding(), Some(reason.clone())))]
        }
        Command::Resume | Command::FailForStock { .. } => vec![],
        Command::Request { .. } | Command::Fulfil if state.stage == Stage::Outstanding => {
            Vec::from_iter(known.fulfil())
        }
        Command::Request { .. } | Command::Fulfil => vec![],
        Command::Cancel { reason } => known.cancel(reason),
        Command::Apply { .. } => known.edit.iter().flat_map(|edit| known.apply(edit)).collect(),
        Command::Accept => known.accept()?,
        Command::Unaccept => Vec::from_iter(state.is_being_picked.then_some(PickingAbandoned {})),
        Command::Dispatch(dispatch) => vec![known.dispatch(dispatch)?],
        Command::Deliver(delivery) => known.deliver(delivery)?,
        Command::Lose(loss) => known.lose(loss)?,
        Command::Fail(failure) => known.fail(failure)?,
        Command::RequestReturn(request) => vec![known.request_return(request)?],
        Command::CloseReturnRequests if state.expected_back.is_empty() => vec![],
        Command::CloseReturnRequests => vec![ReturnRequestsClosed {}],
        Command::Return(goods) => vec![known.receive_return(goods)?],
    })
}

// The service

pub struct ShippingService {
    locations: Locations,
}

pub fn service(rules: &Rules) -> ShippingService {
    ShippingService { locations: rules.locations.clone() }
}

impl Service for ShippingService {
    const NAME: &str = "shipping";
    type Command = Command;
    type Answer = Answer;
    type Refusal = Refusal;

    fn declare() -> Declaration<Self> {
        let for_warehouses = [
            CommandRoute::post("/v1/shipments/{id}/accept", |Empty {}| Command::Accept)
                .named("acceptShipment", "Record that picking has begun"),
            CommandRoute::post("/v1/shipments/{id}/unaccept", |Empty {}| Command::Unaccept)
                .named("unacceptShipment", "Record that picking has been given up"),
            CommandRoute::post("/v1/shipments/{id}/dispatch", Command::Dispatch)
                .named("dispatchParcel", "Record that a parcel has been dispatched"),
            CommandRoute::post("/v1/shipments/{id}/deliver", Command::Deliver)
                .named("deliverParcel", "Record that a parcel has arrived"),
            CommandRoute::post("/v1/shipments/{id}/lose", Command::Lose)
                .named("loseParcel", "Record that a parcel will not arrive"),
            CommandRoute::post("/v1/shipments/{id}/fail", Command::Fail)
                .named("failShipment", "Record that outstanding units cannot be shipped"),
        ];
        let take_back = CommandRoute::post("/v1/shipments/{id}/return", Command::Return)
            .allow(&[Scope::Warehouse, Scope::Support])
            .named("receiveReturn", "Record that units have come back");
        let for_buyers = [
            CommandRoute::post("/v1/orders/{id}/return-requests", Command::RequestReturn)
                .named("requestReturn", "Say that the buyer is sending units back"),
            CommandRoute::post("/v1/orders/{id}/return-requests/close", |Empty {}| {
                Command::CloseReturnRequests
            })
            .named("closeReturnRequests", "Stop waiting for the units that were to come back"),
        ];
        Declaration::default()
            .order_stream::<State>()
            .routes(for_warehouses.map(|route| route.allow(&[Scope::Warehouse])))
            .routes([take_back])
            .routes(for_buyers.map(|route| route.allow(&[Scope::Storefront, Scope::Support])))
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
        let (own, imported) = (streams.load::<State>(id), import_of(id, streams));
        let with_past = imported.as_deref().map(|it| load_with_past(id, Some(it), streams));
        let state = with_past.as_ref().unwrap_or(&own);
        let terms = terms_with(id, state.edits.iter().copied(), streams);
        let terms = terms.ok_or(Refusal::OrderNotFound)?;
        // The commit names the versions of the payment and the reservation, so a lapse or a reroute
        // comes wholly before a dispatch or after.
        let packs = matches!(command, Command::Dispatch(_) | Command::Accept);
        let fulfils =
            matches!(command, Command::Request { .. } | Command::Resume | Command::Fulfil)
                && terms.lines.iter().any(|line| !line.ships);
        let may_lack_money = terms.payment.due_at.is_none()
            && (terms.payment.capture == Capture::OnDispatch || state.costly_amendment > 0);
        let requests = matches!(command, Command::Accept).then(|| *streams.load(id));
        let edit = if let Command::Apply { edit } = *command { Some(edit) } else { None };
        let known = Known {
            now: streams.now(),
            state,
            is_imported: imported.is_some(),
            sent_from_holds: &own.sent,
            terms: &terms,
            locations: &self.locations,
            holds: packs.then(|| streams.load(id)),
            cover: (may_lack_money && (packs || fulfils)).then(|| streams.load(id)),
            requests: requests.unwrap_or_default(),
            edit: edit.and_then(|edit| edit_of(id, edit, streams)),
        };
        let mut answer = Answer::default();
        for event in decide(&known, command)? {
            if let ShipmentDispatched { parcel, .. } = event {
                answer.parcel = Some(parcel);
            }
            if let ReturnRequested { return_request, .. } = event {
                answer.return_request = Some(return_request);
            }
            streams.append::<State>(id, event);
        }
        Ok(answer)
    }

    fn explain(refusal: &Refusal) -> Explanation {
        let Refusal::UnknownLocation(unknown) = refusal else { return Explanation::None };
        Explanation::Field(unknown.field)
    }
}

#[cfg(test)]
mod tests;
