//! What the log says about a charge or a refund that it has asked for.

use ciranda_domain::money::Amount;
use ciranda_domain::order::{Method, Order, OrderEvent, Private};
use ciranda_domain::payment::{Payment, PaymentEvent};
use ciranda_kernel::{Aggregate, EventRef, Position, Recorded, StreamName, Unreadable};
use ciranda_log::{Reader, StreamRead};
use ciranda_runtime::loss::Accepted;
use ciranda_runtime::{Failure, load};

use super::{Purpose, Twins};

/// A card payment has its outcome within this many events, and an open order is asked to cancel
/// within as many.
const FIRST_EVENTS: usize = 8;
/// How far a loss reaches, in positions to either side of its acceptance, beyond twice what is known
/// to be lost. Orders placed up to there may be ones that the storefront is sending again.
const LOSS_REACH: u64 = 100_000;

pub struct Intent<'a> {
    pub event: &'a Recorded,
    /// Absent for the charge.
    pub refund_id: Option<u32>,
    pub amount: Amount,
    pub currency: &'a str,
}

pub enum Standing {
    /// Its outcome is in the log.
    Ended,
    /// The order is being cancelled, and the payment service has yet to hear of that.
    Cancelling,
    Open(Purpose),
}

impl<'a> Intent<'a> {
    pub fn of(event: &'a Recorded) -> Result<Option<Self>, Unreadable> {
        Ok(match event.read::<Payment>()? {
            Some(PaymentEvent::PaymentRequested {
                method: Method::Card, amount, currency, ..
            }) => Some(Self { event, refund_id: None, amount: *amount, currency }),
            Some(PaymentEvent::RefundRequested {
                method: Method::Card,
                refund_id,
                amount,
                currency,
                ..
            }) => Some(Self { event, refund_id: Some(*refund_id), amount: *amount, currency }),
            _ => None,
        })
    }

    pub async fn standing(&self, reader: &Reader) -> Result<Standing, Failure> {
        let id = self.event.key();
        if let Some(refund_id) = self.refund_id {
            let payment = load::<Payment>(reader, id).await?;
            let charge = payment.refunding(refund_id).and(payment.charge_reference());
            let open =
                charge.map(|charge| Standing::Open(Purpose::Refund { charge: charge.into() }));
            return Ok(open.unwrap_or(Standing::Ended));
        }
        // Every card order comes here, so it is one read, which mostly finds just the token.
        let reads = [
            read::<Private>(id, 0, FIRST_EVENTS),
            read::<Order>(id, 1, FIRST_EVENTS),
            read::<Payment>(id, self.event.version, FIRST_EVENTS),
        ];
        let (mut private, mut payment, mut is_cancelling) =
            (Private::default(), Payment::default(), false);
        let found = reader.read_streams(&reads).await?;
        for event in [self.event].into_iter().chain(found.iter().flatten()) {
            event.read::<Private>()?.into_iter().for_each(|event| private.evolve(event));
            event.read::<Payment>()?.into_iter().for_each(|event| payment.evolve(event));
            is_cancelling |=
                matches!(event.read::<Order>()?, Some(OrderEvent::CancellationRequested { .. }));
        }
        Ok(match private.token {
            _ if !payment.is_charging() => Standing::Ended,
            _ if payment.has_ended() => Standing::Open(Purpose::UnwantedCharge),
            Some(token) if !is_cancelling => Standing::Open(Purpose::Charge { token }),
            // Only an order that has ended can have had its token erased.
            Some(_) | None => Standing::Cancelling,
        })
    }

    /// If a loss may have taken an earlier intent that this one repeats: a position before which
    /// that one cannot lie, and the intents that the log still has.
    pub async fn after_loss(
        &self,
        reader: &Reader,
        accepted: &[Accepted],
    ) -> Result<Option<(Position, Twins)>, Failure> {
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
            // A refund that was refused before the loss cannot have taken a lost one as its own.
            if let Some(PaymentEvent::RefundFailed { refund_id, .. }) = event.read::<Payment>()?
                && event.position <= lost_at
            {
                let failed =
                    alike.iter_mut().filter(|(twin, _)| twin.refund_id == Some(*refund_id));
                failed.for_each(|(_, takes_turn)| *takes_turn = false);
            }
            let twin = Intent::of(event)?.filter(|twin| {
                twin.amount == self.amount && twin.refund_id.is_some() == self.refund_id.is_some()
            });
            alike.extend(twin.map(|twin| (twin, event.version < self.event.version)));
        }
        let keys = |earlier| {
            let twins = alike.iter().filter(|(_, takes_turn)| *takes_turn == earlier);
            twins.map(|(twin, _)| twin.event.id.to_string()).collect()
        };
        let twins = Twins { earlier: keys(true), others: keys(false) };
        Ok(Some((since.min(self.event.position), twins)))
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
