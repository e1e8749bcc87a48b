//! The gifts service keeps which paper an order is to be wrapped in.
//!
//! It is not part of the shop. `CONTRIBUTING.md` starts a new service from a copy of this file.

use crate::prelude::*;

// Events. It writes its own, and reads these.

use crate::events::order::*;
use crate::events::shipment::*;

// Move these to `events/` once another service needs them.
#[derive(Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames)]
enum GiftEvent {
    GiftWrapChosen { paper: String },
    GiftWrapDropped {},
}

const EXAMPLES: &str = r#"{
    "GiftWrapChosen": {"data": {"paper": "red"}},
    "GiftWrapDropped": {"data": {}}
}"#;

// State

#[derive(Clone, Default)]
struct State {
    paper: Option<String>,
}

impl Aggregate for State {
    const CATEGORY: &str = "gift";
    type Event = GiftEvent;

    fn evolve(&mut self, event: &GiftEvent) {
        self.paper = match event {
            GiftEvent::GiftWrapChosen { paper } => Some(paper.clone()),
            GiftEvent::GiftWrapDropped {} => None,
        };
    }
}

/// Whether the warehouse has begun to send the order, or never will.
#[derive(Clone, Default)]
struct TooLate(bool);

impl Fold for TooLate {
    type Of = Shipment;

    fn fold(&mut self, event: &ShipmentEvent) {
        match event {
            ShipmentDispatched { .. } | ShipmentCancelled(_) | ShipmentFailed(_) => self.0 = true,
            PickingStarted {} | PickingAbandoned {} | LinesFulfilled { .. } => {}
            ShipmentRequested { .. } | ShipmentDelivered { .. } | ParcelLost { .. } => {}
            CancellationRefused {} | ShipmentAmended(_) | ShipmentEditRefused { .. } => {}
            ReturnReceived { .. } | ReturnRequested { .. } | ReturnRequestsClosed {} => {}
        }
    }
}

// Reactions

fn react(event: &Recorded) -> Result<Option<Command>, Unreadable> {
    Ok(event.read::<Order>()?.and_then(|event| match event {
        OrderCancelled(_) => Some(Command::Drop),
        OrderCreated(_) | CancellationRequested { .. } => None,
        OrderConfirmed {} | OrderPaid {} | OrderShipped {} | OrderDelivered {} => None,
        EditRequested(_) | OrderEdited { .. } | EditRefused { .. } | OrderReplaced { .. } => None,
        OrderContactChanged {} | OrderContactErased { .. } | OrderImported(_) => None,
    }))
}

// Commands

pub enum Command {
    Wrap(GiftWrap),
    Drop,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{"paper": "red"}]))]
pub struct GiftWrap {
    pub paper: String,
}

impl Body for GiftWrap {
    fn check(&self, checks: &mut Checks) {
        checks.label("paper", Some(&self.paper));
    }
}

// Refusals

#[derive(Debug, thiserror::Error, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Refusal {
    #[error("there is no such order")]
    OrderNotFound,
    #[error("the order can no longer be wrapped")]
    TooLateToWrap,
}

// Decide

fn decide(state: &State, too_late: bool, command: &Command) -> Result<Vec<GiftEvent>, Refusal> {
    Ok(match command {
        Command::Wrap(new) if state.paper.as_ref() == Some(&new.paper) => vec![],
        Command::Wrap(_) if too_late => return Err(Refusal::TooLateToWrap),
        Command::Wrap(new) => vec![GiftEvent::GiftWrapChosen { paper: new.paper.clone() }],
        Command::Drop if state.paper.is_some() => vec![GiftEvent::GiftWrapDropped {}],
        Command::Drop => vec![],
    })
}

// The service

pub struct GiftService;

pub fn service(_: &Rules) -> GiftService {
    GiftService
}

impl Service for GiftService {
    const NAME: &str = "gifts";
    type Command = Command;
    type Answer = Empty;
    type Refusal = Refusal;

    fn declare() -> Declaration<Self> {
        let wrap = CommandRoute::post("/v1/gifts/{id}/wrap", Command::Wrap)
            .allow(&[Scope::Storefront])
            .named("wrapOrder", "Choose the paper to wrap an order in");
        let client = |event: &Recorded, chance: u64| {
            let wrap = Command::Wrap(GiftWrap { paper: format!("paper {}", chance % 3) });
            Ok(event.read::<Order>()?.map(|_| (event.key().into(), wrap)))
        };
        Declaration::default()
            .order_stream::<State>()
            .examples(EXAMPLES)
            .routes([wrap])
            .simulated_client(client)
    }

    fn react(&self, event: &Recorded) -> Result<Option<Command>, Unreadable> {
        react(event)
    }

    fn decide(&self, id: &str, command: &Command, streams: &mut Streams) -> Result<Empty, Refusal> {
        let state = streams.load::<State>(id);
        terms_of(id, streams).ok_or(Refusal::OrderNotFound)?;
        for event in decide(&state, streams.load::<TooLate>(id).0, command)? {
            streams.append::<State>(id, event);
        }
        Ok(Empty {})
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::events::*;

    fn wrap() -> Command {
        Command::Wrap(GiftWrap { paper: "red".into() })
    }

    fn chosen() -> TestEvent {
        event::<State>(ID, GiftEvent::GiftWrapChosen { paper: "red".into() })
    }

    #[test]
    fn paper_can_be_chosen_until_a_parcel_is_dispatched() {
        given(service(&rules()), [placed()]).when(ID, wrap()).then([chosen()]);
        given(service(&rules()), [placed(), dispatched(1, EVERYTHING, true)])
            .when(ID, wrap())
            .then_refused(Refusal::TooLateToWrap);
    }

    #[test]
    fn a_cancelled_order_is_not_wrapped() {
        given(service(&rules()), [placed(), chosen()])
            .when_told(order(OrderCancelled(Reason::Requested.because(None))))
            .then([event::<State>(ID, GiftEvent::GiftWrapDropped {})]);
    }
}
