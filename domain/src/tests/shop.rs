//! The whole choreography in memory, with no runtime: enough to state the rules as stories.

use std::collections::HashMap;
use std::time::Duration;

use ciranda_kernel::{
    Data, Loaded, Origin, Position, Recorded, Service, StreamName, Streams, Timestamp,
};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::events::stock::Stock;
use crate::rules::{GatewayKind, Rules};
use crate::services::inventory;
use crate::services::order::{self, OrderService};
use crate::services::payment::{self, GatewayAnswer, PaymentService, Report};
use crate::services::shipping::{self, ShippingService};
use crate::services::{fraud, invoice};
use crate::terms::Units;

pub fn rules() -> Rules {
    Rules {
        review_deadline: Duration::from_secs(3600),
        payment_deadline: Duration::from_secs(1800),
        gateway: Some(GatewayKind::Sandbox),
        invoice_series: "INV".into(),
        credit_note_series: "CN".into(),
        ..Rules::default()
    }
}

pub fn payments() -> PaymentService {
    payment::service(&rules())
}

pub fn orders() -> OrderService {
    order::service(&rules())
}

pub fn shipments() -> ShippingService {
    shipping::service(&rules())
}

pub struct Shop {
    pub rules: Rules,
    pub log: Vec<Recorded>,
    states: HashMap<StreamName, Loaded>,
    reacted: usize,
}

impl Shop {
    /// Ten each of `A` and `B`.
    pub fn new() -> Self {
        let mut shop = Self { rules: rules(), log: Vec::new(), states: HashMap::new(), reacted: 0 };
        for sku in ["A", "B"] {
            shop.keep(sku, receive(10, "main")).unwrap();
        }
        shop
    }

    /// Decides one command, and lets nobody react yet.
    pub fn send<S: Service>(
        &mut self,
        service: &S,
        id: &str,
        command: S::Command,
    ) -> Result<S::Answer, S::Refusal> {
        let known = |name: &StreamName| self.states.get(name).cloned();
        let mut streams = Streams::new(Timestamp::UNIX_EPOCH, &known);
        let answer = service.decide(id, &command, &mut streams)?;
        let drafts = streams.accept().events;
        let touched = streams.into_touched();
        self.states.extend(touched.into_iter().map(|(name, stream)| (name, stream.after)));
        for draft in drafts {
            let origin = Origin { order_id: Some(id.into()), ..Origin::default() };
            let mut event = draft.into_event(Uuid::nil(), &origin);
            // Reactions must work from the stored text.
            event.data = Data::new(event.data.as_str().into());
            let (position, recorded_at) =
                (Position(self.log.len() as u64 + 1), Timestamp::UNIX_EPOCH);
            self.log.push(Recorded {
                position,
                recorded_at,
                commit: Uuid::nil(),
                ends_commit: true,
                event,
            });
        }
        Ok(answer)
    }

    /// Decides one command, and lets the saga run until it is quiet. Then it delivers the whole
    /// log again, which must change nothing.
    pub fn run<S: Service>(
        &mut self,
        service: &S,
        id: &str,
        command: S::Command,
    ) -> Result<S::Answer, S::Refusal> {
        let answer = self.send(service, id, command);
        self.react();
        let length = self.log.len();
        self.reacted = 0;
        self.react();
        assert_eq!(self.log.len(), length, "redelivery appended events");
        answer
    }

    pub fn react(&mut self) {
        let (fraud, invoice) = (fraud::service(&self.rules), invoice::service(&self.rules));
        while let Some(event) = self.log.get(self.reacted).cloned() {
            self.reacted += 1;
            self.deliver(&orders(), &event);
            self.deliver(&inventory::service(&self.rules), &event);
            self.deliver(&fraud, &event);
            self.deliver(&payments(), &event);
            self.deliver(&shipments(), &event);
            self.deliver(&invoice, &event);
        }
    }

    fn deliver<S: Service>(&mut self, service: &S, event: &Recorded) {
        if let Some(command) = service.react(event).unwrap() {
            self.send(service, event.key(), command).unwrap();
        }
    }

    /// Three of `A` for 1000 in all, one of `B` for 500, and 395 for shipping, by card, unless
    /// `changes` says otherwise.
    pub fn place(&mut self, id: &str, changes: Value) -> Result<order::Answer, order::Refusal> {
        self.run(
            &order::service(&self.rules),
            id,
            order::Command::Place(Box::new(placement(changes))),
        )
    }

    pub fn import(&mut self, id: &str, past: Value) -> Result<order::Answer, order::Refusal> {
        let command = order::Command::Import(Box::new(with_past(id, past)));
        self.run(&order::service(&self.rules), id, command)
    }

    pub fn pay(
        &mut self,
        id: &str,
        command: payment::Command,
    ) -> Result<payment::Answer, payment::Refusal> {
        self.run(&payments(), id, command)
    }

    pub fn ship(
        &mut self,
        id: &str,
        command: shipping::Command,
    ) -> Result<shipping::Answer, shipping::Refusal> {
        self.run(&shipping::service(&self.rules), id, command)
    }

    pub fn keep(
        &mut self,
        id: &str,
        command: inventory::Command,
    ) -> Result<inventory::Answer, inventory::Refusal> {
        self.run(&inventory::service(&self.rules), id, command)
    }

    pub fn cancel(&mut self, id: &str) -> Result<order::Answer, order::Refusal> {
        self.run(&orders(), id, order::Command::Cancel(order::Cancel { reason: None }))
    }

    pub fn edit(&mut self, id: &str, request: Value) -> Result<order::Answer, order::Refusal> {
        self.run(&order::service(&self.rules), id, edit(request))
    }

    pub fn place_and_charge(&mut self, id: &str) {
        self.place(id, json!({})).unwrap();
        self.pay(id, charged(done("ch"))).unwrap();
    }

    pub fn stock(&self, sku: &str) -> (i64, i64) {
        let last = self.log.iter().rfind(|event| event.stream == StreamName::new("stock", sku));
        let balances = last.unwrap().read::<Stock>().unwrap().unwrap().movement();
        (balances.on_hand, balances.reserved)
    }

    /// The types of one stream's events.
    pub fn kinds(&self, stream: &str) -> Vec<&str> {
        self.log.iter().filter(|e| e.stream.as_str() == stream).map(|e| e.kind.as_str()).collect()
    }

    /// One field of every event of a type.
    pub fn values(&self, kind: &str, pointer: &str) -> Vec<Value> {
        let events = self.log.iter().filter(|event| event.kind == kind);
        let data = events.map(|event| serde_json::from_str::<Value>(event.data.as_str()).unwrap());
        data.map(|data| data.pointer(pointer).cloned().unwrap_or_default()).collect()
    }
}

pub fn placement(changes: Value) -> order::Placement {
    let mut order = json!({
        "customer_id": "c", "currency": "GBP", "shipping_fee": 395,
        "lines": [{"sku": "A", "name": "Lantern", "quantity": 3, "unit_price": 300, "discount": 50, "tax": 150},
                  {"sku": "B", "quantity": 1, "unit_price": 500}],
        "payment": {"method": "card", "token": "tok"},
        "contact": {"email": "buyer@example.com"},
    });
    order.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    serde_json::from_value(order).unwrap()
}

pub fn with_past(id: &str, past: Value) -> order::OrderImport {
    let order = placement(json!({"id": id, "payment": {"method": "external"}}));
    order::OrderImport { order, past: serde_json::from_value(past).unwrap() }
}

pub fn edit(request: Value) -> order::Command {
    order::Command::Edit(serde_json::from_value(request).unwrap())
}

/// With no lines, everything.
pub fn fail(lines: &[(u32, i64)]) -> shipping::Command {
    let lines = (!lines.is_empty()).then(|| units(lines));
    shipping::Command::Fail(shipping::Fail { reason: "flood".into(), lines })
}

pub fn receive(quantity: i64, location: &str) -> inventory::Command {
    inventory::Command::Receive(inventory::Receive { quantity, location: Some(location.into()) })
}

pub fn report(report: Report) -> payment::Command {
    payment::Command::Record(vec![report])
}

/// The gateway's answer to the first attempt.
pub fn charged(answer: GatewayAnswer) -> payment::Command {
    report(Report::Charge { attempt: 1, answer })
}

pub fn refunded(refund_id: u32, answer: GatewayAnswer) -> payment::Command {
    report(Report::Refund { refund_id, part: 0, answer })
}

pub fn done(reference: &str) -> GatewayAnswer {
    GatewayAnswer::Done { reference: reference.into() }
}

pub fn refused() -> GatewayAnswer {
    GatewayAnswer::Refused { detail: "no".into() }
}

pub fn units(lines: &[(u32, i64)]) -> Vec<Units> {
    lines.iter().map(|&(line, quantity)| Units { line, quantity }).collect()
}

/// With no lines, everything.
pub fn dispatch(lines: &[(u32, i64)]) -> shipping::Command {
    let lines = (!lines.is_empty()).then(|| units(lines));
    shipping::Command::Dispatch(shipping::Dispatch {
        carrier: Some("Post".into()),
        tracking: Some("T1".into()),
        lines,
        location: None,
    })
}

pub fn confirm(amount: i64, reference: &str) -> payment::Command {
    payment::Command::Confirm(payment::Transfer {
        amount,
        reference: reference.into(),
        tender: None,
    })
}

pub fn unpaid() -> Value {
    json!({"payment": {"method": "external", "paid": false}})
}

pub fn settle(amount: i64, reference: impl ToString) -> payment::Command {
    payment::Command::Settle(payment::Settlement {
        amount,
        reference: reference.to_string(),
        refund_id: None,
    })
}

pub fn refund(amount: i64) -> payment::Command {
    payment::Command::Refund(payment::Refund { amount: Some(amount), ..Default::default() })
}

pub fn refund_units(lines: &[(u32, i64)]) -> payment::Command {
    payment::Command::Refund(payment::Refund { lines: Some(units(lines)), ..Default::default() })
}
