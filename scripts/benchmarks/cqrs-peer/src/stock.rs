//! A SKU's stock as a cqrs-es aggregate.

use std::convert::Infallible;

use cqrs_es::event_sink::EventSink;
use cqrs_es::{Aggregate, DomainEvent};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct StockReceived {
    quantity: u64,
    on_hand: u64,
}

impl DomainEvent for StockReceived {
    fn event_type(&self) -> String {
        "StockReceived".into()
    }

    fn event_version(&self) -> String {
        "1".into()
    }
}

#[derive(Default, Deserialize, Serialize)]
pub struct Stock {
    on_hand: u64,
}

pub struct Receive {
    pub quantity: u64,
}

impl Aggregate for Stock {
    const TYPE: &'static str = "stock";
    type Command = Receive;
    type Event = StockReceived;
    type Error = Infallible;
    type Services = ();

    async fn handle(
        &mut self,
        Receive { quantity }: Receive,
        (): &(),
        sink: &EventSink<Self>,
    ) -> Result<(), Infallible> {
        sink.write(StockReceived { quantity, on_hand: self.on_hand + quantity }, self).await;
        Ok(())
    }

    fn apply(&mut self, event: StockReceived) {
        self.on_hand = event.on_hand;
    }
}
