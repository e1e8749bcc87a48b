//! Ciranda with loyalty points: one more service, command and view. `docs/extending.md` walks
//! through it. Try `cargo run --example loyalty -- demo`, and then `GET /v1/points/C7`.

use ciranda::schemars::JsonSchema;
use ciranda::shop::{self, Payment, PaymentEvent};
use ciranda::strum::{IntoStaticStr, VariantNames};
use ciranda::*;
use serde::{Deserialize, Serialize};

const MINOR_UNITS_FOR_A_POINT: i64 = 100;

#[derive(Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames)]
#[strum(crate = "ciranda::strum")]
enum AwardEvent {
    PointsAwarded { points: i64 },
    PointsRevoked { points: i64, payout: u32 },
}

#[derive(Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames)]
#[strum(crate = "ciranda::strum")]
enum WalletEvent {
    BalanceChanged { by: i64 },
}

/// What one order has earned.
#[derive(Clone, Default)]
struct Award {
    points: Option<i64>,
    last_payout: u32,
}

impl Aggregate for Award {
    const CATEGORY: &str = "loyalty";
    type Event = AwardEvent;

    fn evolve(&mut self, event: &AwardEvent) {
        use AwardEvent::*;
        (self.points, self.last_payout) = match *event {
            PointsAwarded { points } => (Some(points), 0),
            PointsRevoked { points, payout } => (self.points.map(|had| had - points), payout),
        };
    }
}

/// One customer's balance: both the state that spending is decided on, and the view.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Wallet {
    points: i64,
}

impl Aggregate for Wallet {
    const CATEGORY: &str = "wallet";
    type Event = WalletEvent;
    json_snapshots!(1);

    fn evolve(&mut self, WalletEvent::BalanceChanged { by }: &WalletEvent) {
        self.points += by;
    }
}

impl View for Wallet {
    const NAME: &str = "points";
    const VERSION: u32 = 2;

    fn id(event: &Recorded) -> Result<Option<&str>, Unreadable> {
        Ok(event.read::<Wallet>()?.map(|_| event.stream.id()))
    }

    fn apply(&mut self, event: &Recorded) -> Result<(), Unreadable> {
        event.read::<Wallet>().map(|change| change.into_iter().for_each(|it| self.evolve(it)))
    }
}

/// `Spend` is about a customer, and the others about an order.
enum Command {
    Award { amount: i64 },
    Revoke { amount: i64, payout: u32 },
    Spend(Spend),
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Spend {
    points: u32,
}

impl Body for Spend {}

#[derive(Debug, thiserror::Error, IntoStaticStr)]
#[strum(crate = "ciranda::strum", serialize_all = "snake_case")]
enum Refusal {
    #[error("the customer has only {0} points")]
    TooFewPoints(i64),
}

struct Loyalty;

impl Service for Loyalty {
    const NAME: &str = "loyalty";
    type Command = Command;
    type Answer = Empty;
    type Refusal = Refusal;

    fn declare() -> Declaration<Self> {
        let spend = CommandRoute::post("/v1/points/{id}/spend", Command::Spend)
            .about("The customer.", "C7")
            .allow(&[Scope::Storefront])
            .named("spendPoints", "Spend a customer's points");
        Declaration::default().order_stream::<Award>().stream::<Wallet>().routes([spend])
    }

    fn react(&self, event: &Recorded) -> Result<Option<Command>, Unreadable> {
        Ok(match event.read::<Payment>()? {
            Some(&PaymentEvent::PaymentSucceeded { amount, .. }) => Some(Command::Award { amount }),
            Some(PaymentEvent::PaymentRefunded(refund)) if refund.invoiced => {
                Some(Command::Revoke { amount: refund.amount, payout: refund.payout })
            }
            // An edit has made the order cheaper. Its refund is not `invoiced`, so this counts once.
            Some(PaymentEvent::PaymentAdjusted(it)) if it.credited > it.added => {
                it.payout.map(|payout| Command::Revoke { amount: it.credited - it.added, payout })
            }
            _ => None,
        })
    }

    fn decide(&self, id: &str, command: &Command, streams: &mut Streams) -> Result<Empty, Refusal> {
        if let Command::Spend(Spend { points }) = *command {
            let balance = streams.load::<Wallet>(id).points;
            if balance < points.into() {
                return Err(Refusal::TooFewPoints(balance));
            }
            streams.append::<Wallet>(id, WalletEvent::BalanceChanged { by: -i64::from(points) });
        } else if let Some(customer) =
            shop::terms(id, streams).ok().and_then(|t| t.customer_id.clone())
            && let Some((event, by)) = award(&streams.load(id), command)
        {
            streams.append::<Award>(id, event);
            streams.append::<Wallet>(&customer, WalletEvent::BalanceChanged { by });
        }
        Ok(Empty {})
    }
}

/// The order's event, and what it adds to the customer's balance.
fn award(earned: &Award, command: &Command) -> Option<(AwardEvent, i64)> {
    match (command, earned.points) {
        (&Command::Award { amount }, None) => {
            let points = amount / MINOR_UNITS_FOR_A_POINT;
            Some((AwardEvent::PointsAwarded { points }, points))
        }
        (&Command::Revoke { amount, payout }, Some(most)) if payout > earned.last_payout => {
            // Rounded up, so that many small refunds cannot keep the points.
            let points = most.min((amount - 1) / MINOR_UNITS_FOR_A_POINT + 1);
            Some((AwardEvent::PointsRevoked { points, payout }, -points))
        }
        // An event may come twice, and then finds its work done.
        _ => None,
    }
}

fn main() -> std::process::ExitCode {
    Program::default().service(Loyalty).view::<Wallet>("/v1/points/{id}").run()
}

#[test]
fn a_customer_can_spend_only_the_points_that_they_have() {
    use testing::{event, given};
    let changed = |by| event::<Wallet>("C7", WalletEvent::BalanceChanged { by });
    let spend = |points| Command::Spend(Spend { points });
    given(Loyalty, [changed(19)]).when("C7", spend(19)).then([changed(-19)]);
    given(Loyalty, [changed(19)]).when("C7", spend(20)).then_refused(Refusal::TooFewPoints(19));
}
