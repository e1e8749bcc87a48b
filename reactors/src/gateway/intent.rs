//! What the log says about a charge or a refund that it has asked for.

use ciranda_domain::events::order::{Order, OrderEvent};
use ciranda_domain::events::payment::{Payment, PaymentEvent};
use ciranda_domain::events::private::Private;
use ciranda_domain::money::Amount;
use ciranda_domain::terms::Method;
use ciranda_kernel::{Aggregate, EventRef, Fold, Position, Recorded, StreamName, Unreadable};
use ciranda_log::{Reader, StreamRead};
use ciranda_runtime::loss::Accepted;
use ciranda_runtime::{Failure, load};

use super::{Purpose, SimilarIntents};

/// How much of a stream is read. A charge's outcome and a request to cancel both come this early.
const FIRST_EVENTS: usize = 8;
/// An order placed soon after a loss may be a lost one that the storefront is sending again. "Soon"
/// is this many positions, plus twice the number known to be lost.
const LOSS_REACH: u64 = 100_000;

pub struct Intent<'a> {
    pub event: &'a Recorded,
    /// Absent for the charge.
    pub refund_id: Option<u32>,
    pub amount: Amount,
    pub currency: &'a str,
}

/// What the log has heard from the gateway about one card order.
#[derive(Clone, Default)]
struct Answers {
    /// The reference of the charge that was taken.
    charge: Option<String>,
    has_failed: bool,
    is_abandoned: bool,
    /// The ids of the refunds that were paid or refused.
    refunds: Vec<u32>,
}

impl Fold for Answers {
    type Of = Payment;

    #[deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]
    fn fold(&mut self, event: &PaymentEvent) {
        use PaymentEvent::*;
        match event {
            PaymentReceived { reference, .. } => {
                self.charge = self.charge.take().or(reference.clone())
            }
            PaymentFailed(_) => self.has_failed = true,
            PaymentAbandoned { .. } => self.is_abandoned = true,
            PaymentRefunded(payout) => self.refunds.push(payout.refund_id),
            RefundFailed { refund_id, .. } => self.refunds.push(*refund_id),
            PaymentRequested { .. } | PaymentSucceeded { .. } | RefundRequested { .. } => {}
            _ => {}
        }
    }
}

impl<'a> Intent<'a> {
    #[deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]
    pub fn of(event: &'a Recorded) -> Result<Option<Self>, Unreadable> {
        use PaymentEvent::*;
        Ok(event.read::<Payment>()?.and_then(|payload| match payload {
            PaymentRequested { method: Method::Card, amount, currency, .. } => {
                Some(Self { event, refund_id: None, amount: *amount, currency })
            }
            RefundRequested { method: Method::Card, refund_id, amount, currency, .. } => {
                Some(Self { event, refund_id: Some(*refund_id), amount: *amount, currency })
            }
            // These two are for money that moves outside the gateway.
            PaymentRequested { .. } | RefundRequested { .. } => None,
            PaymentReceived { .. } | PaymentSucceeded { .. } | PaymentFailed(_) => None,
            PaymentAbandoned { .. } | PaymentRefunded(_) | RefundFailed { .. } => None,
            _ => None,
        }))
    }

    /// What a call would be for at this moment, or `None` if the outcome is in the log already.
    pub async fn purpose(&self, reader: &Reader) -> Result<Option<Purpose>, Failure> {
        let id = self.event.key();
        if let Some(refund_id) = self.refund_id {
            let answers = load::<Answers>(reader, id).await?;
            let is_open = self.amount > 0 && !answers.refunds.contains(&refund_id);
            return Ok(answers
                .charge
                .clone()
                .filter(|_| is_open)
                .map(|charge| Purpose::Refund { charge }));
        }
        // This runs for every card order, so the three streams are fetched in one read.
        let reads = [
            read::<Private>(id, 0, FIRST_EVENTS),
            read::<Order>(id, 1, FIRST_EVENTS),
            read::<Payment>(id, self.event.version, FIRST_EVENTS),
        ];
        let (mut private, mut answers, mut is_cancelling) =
            (Private::default(), Answers::default(), false);
        for event in reader.read_streams(&reads).await?.iter().flatten() {
            event.read::<Private>()?.into_iter().for_each(|event| private.evolve(event));
            event.read::<Payment>()?.into_iter().for_each(|event| answers.fold(event));
            is_cancelling |=
                matches!(event.read::<Order>()?, Some(OrderEvent::CancellationRequested { .. }));
        }
        match private.token {
            _ if answers.charge.is_some() || answers.has_failed => Ok(None),
            _ if answers.is_abandoned => Ok(Some(Purpose::UnwantedCharge)),
            Some(token) if !is_cancelling => Ok(Some(Purpose::Charge { token })),
            // The payment service has yet to hear of the cancellation. Only an order that has ended
            // can have had its token erased.
            Some(_) | None => Err(Failure::Pending("the order is being cancelled".into())),
        }
    }

    /// `None` unless this intent may repeat one that the log has lost. Otherwise gives the earliest
    /// position that the lost one could have had, and the order's similar intents that remain.
    pub async fn after_loss(
        &self,
        reader: &Reader,
        accepted: &[Accepted],
    ) -> Result<Option<(Position, SimilarIntents)>, Failure> {
        if accepted.is_empty() {
            return Ok(None);
        }
        let id = self.event.key();
        let placed = reader.read_event(&EventRef::new::<Order>(id, 1)).await?;
        let placed = placed.map_or(0, |placed| placed.position.0);
        let mut reaches = accepted.iter().filter_map(|Accepted { position, losses }| {
            let lost = losses.iter().map(|loss| loss.reached.0.saturating_sub(loss.ends_at.0));
            let reach = LOSS_REACH + 2 * lost.max().unwrap_or(0);
            (placed <= position.0 + reach).then_some((*position, reach))
        });
        let Some((lost_at, reach)) = reaches.next() else { return Ok(None) };
        let since = Position(lost_at.0.saturating_sub(reach));

        let events = reader.read_merged(std::slice::from_ref(&self.event.stream)).await?;
        let mut alike: Vec<(Intent, bool)> = Vec::new();
        for event in &events {
            // A refund that was refused before the loss cannot be the repeat of a lost one.
            if let Some(PaymentEvent::RefundFailed { refund_id, .. }) = event.read::<Payment>()?
                && event.position <= lost_at
            {
                let failed =
                    alike.iter_mut().filter(|(other, _)| other.refund_id == Some(*refund_id));
                failed.for_each(|(_, is_earlier)| *is_earlier = false);
            }
            let other = Intent::of(event)?.filter(|other| {
                other.amount == self.amount && other.refund_id.is_some() == self.refund_id.is_some()
            });
            alike.extend(other.map(|other| (other, event.version < self.event.version)));
        }
        let keys = |earlier| {
            let similar = alike.iter().filter(|(_, is_earlier)| *is_earlier == earlier);
            similar.map(|(other, _)| other.event.id.to_string()).collect()
        };
        let similar = SimilarIntents { earlier: keys(true), others: keys(false) };
        Ok(Some((since.min(self.event.position), similar)))
    }
}

pub async fn position_of_charge(
    reader: &Reader,
    order_id: &str,
    key: &str,
) -> Result<Option<Position>, Failure> {
    let stream = StreamName::new(Payment::CATEGORY, order_id);
    let events = reader.read_stream(&stream, 0, FIRST_EVENTS).await?;
    for event in events.iter().skip_while(|event| event.id.to_string() != key) {
        if let Some(PaymentEvent::PaymentReceived { .. }) = event.read::<Payment>()? {
            return Ok(Some(event.position));
        }
    }
    Ok(None)
}

fn read<A: Aggregate>(id: &str, after: u64, limit: usize) -> StreamRead {
    StreamRead { stream: StreamName::new(A::CATEGORY, id), after, limit }
}
