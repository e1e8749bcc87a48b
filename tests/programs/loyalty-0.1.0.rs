//! Ciranda with loyalty points: one more service, and one more view. `docs/extending.md` walks
//! through it. Try `cargo run --example loyalty -- demo`, and then `GET /v1/points/C7`.

use std::process::ExitCode;

use ciranda::shop::{self, Payment, PaymentEvent, Refusal};
use ciranda::strum::{IntoStaticStr, VariantNames};
use ciranda::{Aggregate, Position, Program, Recorded, Service, Streams, Unreadable, View};
use serde::{Deserialize, Serialize};

const MINOR_UNITS_FOR_A_POINT: i64 = 100;

#[derive(Serialize, Deserialize, IntoStaticStr, VariantNames)]
#[strum(crate = "ciranda::strum")]
enum LoyaltyEvent {
    PointsAwarded { customer_id: String, points: i64 },
    PointsRevoked { customer_id: String, points: i64, payout: u32 },
}

/// What one order has earned.
#[derive(Clone, Default)]
struct Award {
    awarded: bool,
    points: i64,
    last_payout: u32,
}

impl Aggregate for Award {
    const CATEGORY: &str = "loyalty";
    type Event = LoyaltyEvent;

    fn evolve(&mut self, event: &LoyaltyEvent) {
        match *event {
            LoyaltyEvent::PointsAwarded { points, .. } => {
                (self.awarded, self.points) = (true, points)
            }
            LoyaltyEvent::PointsRevoked { points, payout, .. } => {
                (self.points, self.last_payout) = (self.points - points, payout);
            }
        }
    }
}

enum Command {
    Award { amount: i64 },
    Revoke { amount: i64, payout: u32 },
}

struct Loyalty;

impl Service for Loyalty {
    const NAME: &str = "loyalty";
    type Command = Command;
    type Answer = ();
    type Refusal = Refusal;

    fn react(&self, event: &Recorded) -> Result<Option<Command>, Unreadable> {
        Ok(match event.read::<Payment>()? {
            Some(&PaymentEvent::PaymentSucceeded { amount, .. }) => Some(Command::Award { amount }),
            Some(PaymentEvent::PaymentRefunded(refund)) if refund.invoiced => {
                Some(Command::Revoke { amount: refund.amount, payout: refund.payout })
            }
            _ => None,
        })
    }

    fn decide(&self, id: &str, command: &Command, streams: &mut Streams) -> Result<(), Refusal> {
        let Some(customer_id) = shop::terms(id, streams)?.customer_id.clone() else {
            return Ok(());
        };
        let award = streams.load::<Award>(id);
        let event = match *command {
            Command::Award { amount } if !award.awarded => LoyaltyEvent::PointsAwarded {
                customer_id,
                points: amount / MINOR_UNITS_FOR_A_POINT,
            },
            Command::Revoke { amount, payout } if payout > award.last_payout => {
                // Rounded up, so that many small refunds cannot keep the points.
                let points = (amount + MINOR_UNITS_FOR_A_POINT - 1) / MINOR_UNITS_FOR_A_POINT;
                LoyaltyEvent::PointsRevoked {
                    customer_id,
                    points: points.min(award.points),
                    payout,
                }
            }
            // An event may come twice, and then finds its work done.
            _ => return Ok(()),
        };
        streams.append::<Award>(id, event);
        Ok(())
    }
}

/// One customer's balance.
#[derive(Default, Serialize, Deserialize)]
struct Points {
    points: i64,
    position: Position,
}

impl LoyaltyEvent {
    fn change(&self) -> (&str, i64) {
        match self {
            Self::PointsAwarded { customer_id, points } => (customer_id, *points),
            Self::PointsRevoked { customer_id, points, .. } => (customer_id, -points),
        }
    }
}

impl View for Points {
    const NAME: &str = "points";
    const VERSION: u32 = 1;

    fn id(event: &Recorded) -> Result<Option<&str>, Unreadable> {
        Ok(event.read::<Award>()?.map(|event| event.change().0))
    }

    fn apply(&mut self, event: &Recorded) -> Result<(), Unreadable> {
        self.points += event.read::<Award>()?.map_or(0, |event| event.change().1);
        self.position = event.position;
        Ok(())
    }
}

fn main() -> ExitCode {
    Program::default()
        .order_aggregate::<Award>()
        .service(Loyalty)
        .view::<Points>("/v1/points/{id}")
        .run()
}
