//! The shipping service sends parcels, and alone decides whether an order can still be stopped.

use std::collections::BTreeSet;

use ciranda_kernel::{Aggregate, Recorded, Service, Streams, Unreadable};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

use crate::order::{self, Order, OrderEvent, Terms, Units};
use crate::payment::{Payment, PaymentEvent};
use crate::refusal::limit::List;
use crate::tally::Tally;
use crate::{Answer, Refusal};

#[derive(
    Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames,
)]
#[non_exhaustive]
pub enum ShipmentEvent {
    #[non_exhaustive]
    ShipmentRequested {},
    #[non_exhaustive]
    ShipmentDispatched {
        parcel: u32,
        carrier: Option<String>,
        tracking: Option<String>,
        lines: Vec<Units>,
        /// Whether this leaves nothing outstanding.
        last: bool,
    },
    #[non_exhaustive]
    ShipmentDelivered {
        parcel: u32,
    },
    ShipmentCancelled(Stop),
    ShipmentFailed(Stop),
    #[non_exhaustive]
    CancellationRefused {},
    #[non_exhaustive]
    ReturnReceived {
        return_id: u32,
        lines: Vec<Returned>,
    },
}

/// The units that will never leave.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stop {
    pub reason: Option<String>,
    pub lines: Vec<Units>,
    /// Whether some of the order had already been dispatched.
    pub part_left: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Returned {
    #[schemars(range(min = 1))]
    pub line: u32,
    #[schemars(range(min = 1, max = crate::check::QUANTITY_MAX))]
    pub quantity: i64,
    /// Whether the units can be sold again.
    pub restock: bool,
}

impl Returned {
    pub fn units(&self) -> Units {
        Units { line: self.line, quantity: self.quantity }
    }
}

#[derive(Clone, Default)]
pub struct Shipment {
    stage: Stage,
    cancellation_refused: bool,
    shipped: Tally,
    returned: Tally,
    parcels: u32,
    in_transit: BTreeSet<u32>,
    returns: u32,
    lines_in_parcels: usize,
    lines_in_returns: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Unpaid,
    Outstanding,
    AllLeft,
    Cancelled,
    Failed,
}

impl Aggregate for Shipment {
    const CATEGORY: &str = "shipment";
    type Event = ShipmentEvent;

    fn evolve(&mut self, event: &ShipmentEvent) {
        match event {
            ShipmentEvent::ShipmentRequested {} => self.stage = Stage::Outstanding,
            ShipmentEvent::ShipmentDispatched { parcel, lines, last, .. } => {
                self.parcels = *parcel;
                self.lines_in_parcels += lines.len();
                self.in_transit.insert(*parcel);
                self.shipped.extend(lines.iter().copied());
                if *last {
                    self.stage = Stage::AllLeft;
                }
            }
            ShipmentEvent::ShipmentDelivered { parcel } => {
                self.in_transit.remove(parcel);
            }
            ShipmentEvent::ShipmentCancelled(_) => self.stage = Stage::Cancelled,
            ShipmentEvent::ShipmentFailed(_) => self.stage = Stage::Failed,
            ShipmentEvent::CancellationRefused {} => self.cancellation_refused = true,
            ShipmentEvent::ReturnReceived { return_id, lines } => {
                self.returns = *return_id;
                self.lines_in_returns += lines.len();
                self.returned.extend(lines.iter().map(Returned::units));
            }
        }
    }
}

impl Shipment {
    pub(crate) fn has_any_left(&self) -> bool {
        self.parcels > 0
    }

    pub(crate) fn has_all_left(&self) -> bool {
        self.stage == Stage::AllLeft
    }

    pub(crate) fn has_all_arrived(&self) -> bool {
        self.has_any_left() && self.in_transit.is_empty()
    }

    pub(crate) fn may_send_more(&self) -> bool {
        matches!(self.stage, Stage::Unpaid | Stage::Outstanding)
    }

    pub(crate) fn shipped(&self, line: u32) -> i64 {
        self.shipped.of(line)
    }

    fn outstanding(&self, terms: &Terms) -> Tally {
        let left = terms
            .numbered_lines()
            .map(|(line, ordered)| Units { line, quantity: ordered.quantity - self.shipped(line) });
        left.filter(|units| units.quantity > 0).collect()
    }

    fn require_outstanding(&self) -> Result<(), Refusal> {
        match self.stage {
            Stage::Outstanding => Ok(()),
            Stage::Unpaid => Err(Refusal::NotPaid),
            Stage::AllLeft | Stage::Cancelled | Stage::Failed => Err(Refusal::NothingOutstanding),
        }
    }
}

pub enum Command {
    Request,
    Cancel {
        reason: Option<String>,
    },
    /// With no lines, everything outstanding.
    Dispatch {
        carrier: Option<String>,
        tracking: Option<String>,
        lines: Option<Vec<Units>>,
    },
    /// With no parcel, all that have left.
    Deliver {
        parcel: Option<u32>,
    },
    Fail {
        reason: String,
    },
    Return {
        lines: Vec<Returned>,
    },
}

pub struct ShippingService;

impl Service for ShippingService {
    const NAME: &str = "shipping";
    type Command = Command;
    type Answer = Answer;
    type Refusal = Refusal;

    fn react(&self, event: &Recorded) -> Result<Option<Command>, Unreadable> {
        if let Some(OrderEvent::CancellationRequested { reason }) = event.read::<Order>()? {
            return Ok(Some(Command::Cancel { reason: reason.clone() }));
        }
        let paid = matches!(event.read::<Payment>()?, Some(PaymentEvent::PaymentSucceeded { .. }));
        Ok(paid.then_some(Command::Request))
    }

    fn decide(
        &self,
        id: &str,
        command: &Command,
        streams: &mut Streams<'_>,
    ) -> Result<Answer, Refusal> {
        let shipment = streams.load::<Shipment>(id);
        let mut answer = Answer::default();
        for event in decide(&shipment, &*order::terms(id, streams)?, command)? {
            if let ShipmentEvent::ShipmentDispatched { parcel, .. } = event {
                answer.parcel = Some(parcel);
            }
            streams.append::<Shipment>(id, event);
        }
        Ok(answer)
    }
}

fn decide(
    shipment: &Shipment,
    terms: &Terms,
    command: &Command,
) -> Result<Vec<ShipmentEvent>, Refusal> {
    use ShipmentEvent::*;
    let stop = |reason| Stop {
        reason,
        lines: shipment.outstanding(terms).units().collect(),
        part_left: shipment.has_any_left(),
    };
    Ok(match command {
        // A cancellation that came first voids the request.
        Command::Request if shipment.stage == Stage::Unpaid => vec![ShipmentRequested {}],
        Command::Cancel { reason } if shipment.may_send_more() => {
            vec![ShipmentCancelled(stop(reason.clone()))]
        }
        Command::Cancel { .. } if shipment.has_all_left() && !shipment.cancellation_refused => {
            vec![CancellationRefused {}]
        }
        Command::Request | Command::Cancel { .. } => vec![],
        Command::Dispatch { carrier, tracking, lines } => {
            shipment.require_outstanding()?;
            let outstanding = shipment.outstanding(terms);
            let leaving = match lines {
                Some(lines) => lines.iter().copied().collect(),
                None => outstanding.clone(),
            };
            leaving.within(
                terms,
                |line| outstanding.of(line),
                |line, left| Refusal::UnitsNotOutstanding { line, left },
            )?;
            let last = leaving == outstanding;
            if !last {
                List::Parcels.require_room(shipment.parcels as usize, shipment.lines_in_parcels)?;
            }
            vec![ShipmentDispatched {
                parcel: shipment.parcels + 1,
                carrier: carrier.clone(),
                tracking: tracking.clone(),
                lines: leaving.units().collect(),
                last,
            }]
        }
        Command::Deliver { parcel } => {
            if !(1..=shipment.parcels).contains(&parcel.unwrap_or(1)) {
                return Err(Refusal::ParcelNotDispatched);
            }
            let arrived =
                shipment.in_transit.iter().filter(|&&p| parcel.is_none_or(|named| named == p));
            arrived.map(|&parcel| ShipmentDelivered { parcel }).collect()
        }
        Command::Fail { .. } if shipment.stage == Stage::Failed => vec![],
        Command::Fail { reason } => {
            shipment.require_outstanding()?;
            vec![ShipmentFailed(stop(Some(reason.clone())))]
        }
        Command::Return { lines } => {
            let back: Tally = lines.iter().map(Returned::units).collect();
            let with_buyer = |line| shipment.shipped(line) - shipment.returned.of(line);
            back.within(terms, with_buyer, |line, left| Refusal::UnitsNotReturnable {
                line,
                left,
            })?;
            if shipment.shipped.units().any(|sent| back.of(sent.line) < with_buyer(sent.line)) {
                List::Returns.require_room(shipment.returns as usize, shipment.lines_in_returns)?;
            }
            vec![ReturnReceived { return_id: shipment.returns + 1, lines: lines.clone() }]
        }
    })
}
