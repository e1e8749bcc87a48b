//! A payment provider with its own ledger. It moves money for every call that it does not
//! recognise, so an unsafe retry shows up as a second entry.

use std::time::Duration;

use async_trait::async_trait;
use ciranda_kernel::Timestamp;
use ciranda_reactors::gateway::{
    self, Action, Call, Dispute, Gateway, GatewayAnswer, Maker, Purpose, Step,
};
use ciranda_runtime::Failure;

use crate::cluster::FAR_OFF;
use crate::counts::Fault;
use crate::ledger::{Charge, Ledger, Refund, Status};
use crate::process::Process;
use crate::shop::Shop;

pub const GOOD_CARD: &str = "secret-good-card";
pub const BAD_CARD: &str = "secret-bad-card";
pub const CHALLENGED_CARD: &str = "secret-challenged-card";
pub const WEEKS: Duration = Duration::from_secs(21 * DAY.as_secs());
const DAY: Duration = Duration::from_secs(24 * 3_600);
/// Longer than a process can be frozen between deciding to call and calling.
const SETTLING_TIME: Duration = Duration::from_secs(6);

/// An answer, and the time until which it is not known.
type Pending = (GatewayAnswer, Timestamp);

/// Some holds are due for capture while the order is being worked on, and a blackout outlasts them.
pub fn hold_expiry(shop: &Shop) -> Timestamp {
    shop.now() + shop.dice.pick(&[DAY + shop.dice.millis(0..=800), 7 * DAY, FAR_OFF, FAR_OFF])
}

impl Process {
    async fn reach_gateway(&self) -> Result<(), Failure> {
        self.shop.dice.pause(0..=60).await;
        self.step().await;
        if self.shop.dice.strikes(Fault::GatewayDown) {
            return Err(Failure::Outage("the gateway is down".into()));
        }
        self.shop.ledger.lock().let_holds_lapse(self.shop.now());
        Ok(())
    }

    async fn reply<T>(&self, reply: T) -> Result<T, Failure> {
        self.shop.dice.pause(0..=60).await;
        self.step().await;
        if self.shop.dice.strikes(Fault::GatewayReplyLost) {
            return Err(Failure::Pending("the gateway's reply was lost".into()));
        }
        Ok(reply)
    }

    async fn answer(&self, (answer, pending_until): Pending) -> Result<GatewayAnswer, Failure> {
        let known = (pending_until <= self.shop.now()).then_some(answer);
        self.reply(known).await?.ok_or(Failure::Pending("the gateway has not decided".into()))
    }

    fn pending_until(&self) -> Timestamp {
        let dice = &self.shop.dice;
        let longest = if dice.strikes(Fault::GatewayPending) { 600 } else { 0 };
        let is_slow = dice.strikes(Fault::GatewayPendingForWeeks);
        self.shop.now() + if is_slow { WEEKS } else { dice.millis(0..=longest) }
    }

    fn enter_charge(
        &self,
        call: &Call<'_>,
        token: &str,
        holds: bool,
        ledger: &mut Ledger,
    ) -> usize {
        // After a loss of events, the log may not know of an attempt that is open.
        let is_alone = !ledger.charges.iter().any(|it| it.is_of(call.order_id) && it.is_open());
        self.shop.require(is_alone || self.shop.state.lock().has_lost_events, || {
            format!("a card was tried for order {} while another could take money", call.order_id)
        });
        let mut charge = Charge {
            reference: format!("pi_{}", ledger.charges.len()),
            maker: Some(Maker { order_id: call.order_id.into(), key: call.key.clone() }),
            amount: call.amount,
            captured: None,
            status: if token == CHALLENGED_CARD { Status::Challenged } else { Status::Closed },
            holds_until: holds.then(|| hold_expiry(&self.shop)),
            outlives_declines: false,
            pending_until: self.pending_until(),
            dispute: None,
        };
        if token == GOOD_CARD {
            charge.approve();
        }
        ledger.charges.push(charge);
        ledger.charges.len() - 1
    }

    /// It grants more than is left unless the dashboard has been used, so that a repeat shows.
    fn enter_refund(&self, call: &Call<'_>, charge: &str, ledger: &mut Ledger) -> usize {
        let (left, detail) = (ledger.unrefunded(charge), "refused".to_owned());
        let is_short = call.amount > left && ledger.refunds_of(charge).any(|it| it.key.is_none());
        let failure = if ledger.charge(charge).charged_back() > 0 || (is_short && left == 0) {
            Some(GatewayAnswer::AlreadyReturned { detail })
        } else {
            let is_refused = is_short || self.shop.dice.strikes(Fault::RefundRefused);
            is_refused.then_some(GatewayAnswer::Refused { detail })
        };
        ledger.refunds.push(Refund {
            reference: format!("re_{}", ledger.refunds.len()),
            key: Some(call.key.clone()),
            charge: charge.into(),
            amount: call.amount,
            failure,
            pending_until: self.pending_until(),
        });
        ledger.refunds.len() - 1
    }

    /// As with Stripe, a charge that nobody is to complete is cancelled.
    fn finish(&self, index: usize, purpose: &Purpose) -> Pending {
        let mut ledger = self.shop.ledger.lock();
        if let Purpose::Refund { .. } = purpose {
            return (ledger.refunds[index].answer(), ledger.refunds[index].pending_until);
        }
        let charge = &mut ledger.charges[index];
        let is_wanted = match purpose {
            Purpose::Charge { has_buyer, .. } => *has_buyer || charge.status == Status::Held,
            Purpose::UnwantedCharge | Purpose::Refund { .. } => false,
        };
        if !is_wanted {
            charge.close();
        }
        (charge.answer(), charge.pending_until)
    }
}

#[async_trait]
impl Gateway for Process {
    /// As with Stripe, it reads charges newest first, back to one recorded before this request.
    async fn find(
        &self,
        call: &Call<'_>,
        purpose: &Purpose,
    ) -> Result<Option<GatewayAnswer>, Failure> {
        self.reach_gateway().await?;
        let (ledger, mut alike) = (self.shop.ledger.lock().clone(), Vec::new());
        if let Purpose::Refund { charge } = purpose {
            let refunds = ledger.refunds.iter().enumerate();
            let refunds =
                refunds.filter(|(_, it)| it.charge == *charge && it.amount == call.amount);
            alike.extend(refunds.filter_map(|(index, it)| Some((it.key.as_deref()?, index))));
        } else {
            for (index, charge) in ledger.charges.iter().enumerate().rev() {
                let Some(Maker { order_id, key }) = &charge.maker else { continue };
                let counts =
                    *key == call.key || !matches!(charge.status, Status::Closed | Status::Failed);
                if (&**order_id, charge.amount) == (call.order_id, call.amount) && counts {
                    alike.insert(0, (&**key, index));
                }
                if call.position_of_charge(order_id, key).await?.is_some_and(|at| at <= call.since)
                {
                    break;
                }
            }
        }
        match call.recognise(alike) {
            Some(index) => self.answer(self.finish(index, purpose)).await.map(Some),
            None => Ok(None),
        }
    }

    async fn wait_for_turn(&self, call: &Call<'_>) {
        self.shop.dice.pause(0..=30).await;
        let has = |kind| self.shop.has_seen(call.order_id, kind);
        let ships_unpaid = has("PaymentDeferred")
            || self.shop.state.lock().orders_on_account.contains(call.order_id);
        if !call.is_refund && has("CancellationRequested") && !ships_unpaid {
            self.unwanted.lock().insert(call.key.clone());
        }
    }

    async fn make(&self, call: &Call<'_>, purpose: &Purpose) -> Result<GatewayAnswer, Failure> {
        self.shop.require(!self.unwanted.lock().contains(&call.key), || {
            format!("order {} was charged after it was asked to be cancelled", call.order_id)
        });
        self.reach_gateway().await?;
        let index = {
            let mut ledger = self.shop.ledger.lock();
            let index = match (ledger.keys.get(&call.key), purpose) {
                (Some(&known), _) => known,
                (None, Purpose::Charge { card, holds, .. }) => {
                    self.enter_charge(call, &card.token, *holds, &mut ledger)
                }
                (None, Purpose::Refund { charge }) => self.enter_refund(call, charge, &mut ledger),
                (None, Purpose::UnwantedCharge) => panic!("an unwanted charge was made"),
            };
            ledger.keys.insert(call.key.clone(), index);
            index
        };
        self.answer(self.finish(index, purpose)).await
    }

    async fn follow(
        &self,
        asked: &gateway::Charge<'_>,
        step: Step,
    ) -> Result<Option<GatewayAnswer>, Failure> {
        self.reach_gateway().await?;
        let is_processing = self.shop.dice.strikes(Fault::GatewayPending);
        let answer = {
            let mut ledger = self.shop.ledger.lock();
            let is_refunded = ledger.refunds_of(asked.reference).next().is_some();
            let charge = ledger.charge(asked.reference);
            match (step, charge.status) {
                (Step::Look, Status::Failed) if !asked.outlives_declines => charge.close(),
                (Step::Capture(amount), Status::Held) => {
                    self.shop.require((1..=charge.amount).contains(&amount), || {
                        format!("{amount} was captured of a hold of {}", charge.amount)
                    });
                    (charge.status, charge.captured) = (Status::Taken, Some(amount));
                }
                (Step::Void, _) => charge.close(),
                (Step::Adopt | Step::Look | Step::Capture(_), _) => {}
            }
            let is_unfit = charge.amount != asked.amount || is_refunded || charge.dispute.is_some();
            match step {
                Step::Adopt if is_unfit => Some(GatewayAnswer::Refused { detail: "unfit".into() }),
                _ if is_processing || charge.pending_until > self.shop.now() => None,
                _ => Some(charge.answer()),
            }
        };
        self.reply(answer).await
    }

    /// The simulated buyer goes to the ledger directly.
    async fn action(&self, _: &str) -> Result<Option<Action>, Failure> {
        Ok(None)
    }

    async fn maker(&self, charge: &str) -> Result<Option<Maker>, Failure> {
        self.reach_gateway().await?;
        let maker = self.shop.ledger.lock().charge(charge).maker.clone();
        self.reply(maker).await
    }

    async fn refunds(&self, charge: &str, _: &str) -> Result<Vec<gateway::Refund>, Failure> {
        self.reach_gateway().await?;
        let (now, all) = (self.shop.now(), self.shop.ledger.lock().refunds.clone());
        let listed = all.into_iter().filter(|refund| refund.charge == charge).map(|refund| {
            let answer = (refund.pending_until <= now).then(|| refund.answer());
            let Refund { reference, key, amount, .. } = refund;
            gateway::Refund { reference, key, amount, answer }
        });
        self.reply(listed.collect()).await
    }

    async fn disputes(&self, charge: &str, _: &str) -> Result<Vec<Dispute>, Failure> {
        self.reach_gateway().await?;
        let (reference, dispute) =
            (format!("du_{charge}"), self.shop.ledger.lock().charge(charge).dispute);
        let listed = dispute.map(|(amount, is_won)| Dispute { reference, amount, is_won });
        self.reply(Vec::from_iter(listed)).await
    }

    fn settling_time(&self) -> Duration {
        SETTLING_TIME
    }

    fn concurrency(&self) -> usize {
        4
    }
}
