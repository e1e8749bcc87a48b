//! What the log says about a charge or a refund that it has asked for.

use std::sync::Arc;

use ciranda_domain::events::order::{Order, OrderEvent};
use ciranda_domain::events::payment::{Payment, PaymentEvent, RefundPart};
use ciranda_domain::events::private::Private;
use ciranda_domain::money::Amount;
use ciranda_domain::services::payment::{Card, GatewayAnswer, Phase, Report};
use ciranda_domain::terms::{Capture, Method, Terms};
use ciranda_kernel::{Aggregate, EventRef, Fold, Position, Recorded, StreamName, Unreadable};
use ciranda_log::{Reader, StreamRead};
use ciranda_runtime::loss::Accepted;
use ciranda_runtime::{Failure, Runtime, load};

use super::{Purpose, SimilarRequests};

/// How much of a stream is read at first. Few orders have more by the time of their charge.
const FIRST_EVENTS: usize = 8;
/// An order placed soon after a loss may be a lost one that the storefront is sending again. "Soon"
/// is this many positions, plus twice the number known to be lost.
const LOSS_REACH: u64 = 100_000;

pub struct Request<'a> {
    pub event: &'a Recorded,
    pub subject: Subject,
    pub amount: Amount,
    pub currency: &'a str,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Subject {
    Charge {
        attempt: u32,
    },
    /// With the charge that it returns, unless that is the order's first.
    Refund {
        refund_id: u32,
        part: u32,
        charge: Option<String>,
    },
}

/// What is to be done about a request at this moment.
pub enum Need {
    /// Its outcome is in the log already.
    Nothing,
    Call(Purpose),
    /// The storefront has made the charge that these terms name.
    Adoption(Arc<Terms>),
}

/// What the log has heard from the gateway about one order's refunds.
#[derive(Clone, Default)]
struct Answers {
    card: Card,
    /// The parts that were paid or refused.
    refunds: Vec<(u32, u32)>,
}

impl Fold for Answers {
    type Of = Payment;

    fn fold(&mut self, event: &PaymentEvent) {
        self.card.fold(event);
        if let PaymentEvent::PaymentRefunded(payout) = event {
            self.refunds.push((payout.refund_id, payout.part));
        }
        if let PaymentEvent::RefundFailed { refund_id, part, .. } = event {
            self.refunds.push((*refund_id, *part));
        }
    }
}

impl<'a> Request<'a> {
    /// The new charge that an event asks for, or the refund of each charge that it names.
    pub fn all_of(event: &'a Recorded) -> Result<Vec<Self>, Unreadable> {
        use PaymentEvent::*;
        let charge = |attempt, amount, currency| {
            vec![Self { event, subject: Subject::Charge { attempt }, amount, currency }]
        };
        Ok(match event.read::<Payment>()? {
            Some(PaymentRequested { method: Method::Card, amount, currency, .. }) => {
                charge(1, *amount, currency)
            }
            Some(ChargeRequested { attempt, amount, currency, .. }) => {
                charge(*attempt, *amount, currency)
            }
            Some(&RefundRequested {
                refund_id, method, amount, ref currency, ref parts, ..
            }) => {
                let parts = (0..).zip(RefundPart::of(method, amount, parts));
                let by_gateway = parts.filter(|(_, part)| part.method == Method::Card);
                let request = |(part, RefundPart { amount, charge, .. })| {
                    let subject = Subject::Refund { refund_id, part, charge };
                    Self { event, subject, amount, currency }
                };
                by_gateway.map(request).collect()
            }
            _ => Vec::new(),
        })
    }

    /// The same for every call about this request, in any process and after any restore.
    pub fn key(&self) -> String {
        match self.subject {
            Subject::Refund { part: part @ 1.., .. } => format!("{}-{part}", self.event.id),
            Subject::Refund { .. } | Subject::Charge { .. } => self.event.id.to_string(),
        }
    }

    pub fn is_refund(&self) -> bool {
        matches!(self.subject, Subject::Refund { .. })
    }

    fn refunded_charge<'c>(&'c self, card: &'c Card) -> Option<&'c str> {
        let Subject::Refund { charge, .. } = &self.subject else { return None };
        charge.as_deref().or_else(|| card.first_charge())
    }

    /// Whether the gateway's record of one could be taken for the other's. It lists the refunds of
    /// each charge apart, so those of two charges never can.
    fn is_like(&self, other: &Request<'_>, card: &Card) -> bool {
        self.amount == other.amount
            && self.is_refund() == other.is_refund()
            && self.refunded_charge(card) == other.refunded_charge(card)
    }

    pub fn report(&self, answer: GatewayAnswer) -> Report {
        match self.subject {
            Subject::Charge { attempt } => Report::Charge { attempt, answer },
            Subject::Refund { refund_id, part, .. } => Report::Refund { refund_id, part, answer },
        }
    }

    pub async fn need(&self, runtime: &Runtime) -> Result<Need, Failure> {
        match self.subject {
            Subject::Charge { attempt } => self.need_of_charge(attempt, runtime).await,
            Subject::Refund { refund_id, part, .. } => {
                let answers = load::<Answers>(runtime.reader(), self.event.key()).await?;
                let charge = self.refunded_charge(&answers.card).map(String::from);
                let open = charge.filter(|_| !answers.refunds.contains(&(refund_id, part)));
                Ok(open.map_or(Need::Nothing, |charge| Need::Call(Purpose::Refund { charge })))
            }
        }
    }

    async fn need_of_charge(&self, attempt: u32, runtime: &Runtime) -> Result<Need, Failure> {
        // This runs for every card order, so the three streams are fetched in one read. A plain charge
        // does not depend on the order's terms, and so skips the first event of two of them.
        let (id, own) = (self.event.key(), self.event.read::<Payment>()?);
        let is_plain = self.event.version == 1
            && matches!(
                own,
                Some(PaymentEvent::PaymentRequested {
                    expires_at: None,
                    capture: Capture::Immediate,
                    ..
                })
            );
        let skipped = u64::from(is_plain);
        let reads = |limit| {
            let read = |(category, after)| StreamRead {
                stream: StreamName::new(category, id),
                after,
                limit,
            };
            [(Private::CATEGORY, 0), (Order::CATEGORY, skipped), (Payment::CATEGORY, skipped)]
                .map(read)
        };
        let mut found = runtime.batched_reader().read_streams(reads(FIRST_EVENTS).into()).await?;
        if found.iter().any(|events| events.len() == FIRST_EVENTS) {
            found = vec![runtime.reader().read_merged(&reads(0).map(|read| read.stream)).await?];
            found[0].retain(|event| !is_plain || event.id != self.event.id);
        }
        let (mut private, mut order, mut card) =
            (Private::default(), Order::default(), Card::default());
        let mut is_cancelling = false;
        own.filter(|_| is_plain).into_iter().for_each(|event| card.fold(event));
        for event in found.iter().flatten() {
            event.read::<Private>()?.into_iter().for_each(|event| private.evolve(event));
            event.read::<Payment>()?.into_iter().for_each(|event| card.fold(event));
            if let Some(event) = event.read::<Order>()? {
                order.evolve(event);
                is_cancelling |= matches!(event, OrderEvent::CancellationRequested { .. });
            }
        }
        if card.attempt(attempt).is_none_or(|it| it.phase != Phase::Calling) {
            return Ok(Need::Nothing);
        }
        if let Some(terms) = order.terms.take_if(|terms| attempt == 1 && terms.intent().is_some()) {
            return Ok(Need::Adoption(terms));
        }
        let payment = order.terms.map(|terms| terms.payment);
        match private.card_for(attempt) {
            _ if card.is_unwanted => Ok(Need::Call(Purpose::UnwantedCharge)),
            // An order that has been shipped unpaid owes its money, whatever its buyer asks for.
            Some(given) if !is_cancelling || card.was_deferred => Ok(Need::Call(Purpose::Charge {
                card: given.clone(),
                holds: payment.is_some_and(|it| it.capture == Capture::OnDispatch)
                    && !card.is_accepted(),
                has_buyer: payment.is_some_and(|it| it.interactive)
                    || attempt > 1
                    || card.is_accepted(),
            })),
            // The payment service has yet to hear of the cancellation. No token is erased while its
            // attempt is open, unless the order was cancelled before that began.
            Some(_) | None => Err(Failure::Pending("the order is being cancelled".into())),
        }
    }

    /// `None` unless this request may repeat one that the log has lost. Otherwise gives the earliest
    /// position that the lost one could have had, and the order's similar requests that remain.
    pub async fn after_loss(
        &self,
        reader: &Reader,
        accepted: &[Accepted],
    ) -> Result<Option<(Position, SimilarRequests)>, Failure> {
        let Some((lost_at, reach)) = first_loss(reader, self.event.key(), accepted).await? else {
            return Ok(None);
        };
        let since = Position(lost_at.0.saturating_sub(reach));

        let events = reader.read_merged(std::slice::from_ref(&self.event.stream)).await?;
        let mut card = Card::default();
        for event in &events {
            event.read::<Payment>()?.into_iter().for_each(|event| card.fold(event));
        }
        let mut alike: Vec<(Request, bool)> = Vec::new();
        for event in &events {
            // A refund that was refused before the loss cannot be the repeat of a lost one.
            if let Some(&PaymentEvent::RefundFailed { refund_id: id, part: number, .. }) =
                event.read::<Payment>()?
                && event.position <= lost_at
            {
                let failed = alike.iter_mut().filter(|(other, _)| {
                    matches!(other.subject, Subject::Refund { refund_id, part, .. } if (refund_id, part) == (id, number))
                });
                failed.for_each(|(_, is_earlier)| *is_earlier = false);
            }
            // Nor can an earlier attempt to charge, which has ended without the money.
            let is_earlier = self.is_refund() && event.version < self.event.version;
            let others = Request::all_of(event)?.into_iter().filter(|it| self.is_like(it, &card));
            alike.extend(others.map(|other| (other, is_earlier)));
        }
        let keys = |earlier| {
            let similar = alike.iter().filter(|(_, is_earlier)| *is_earlier == earlier);
            similar.map(|(other, _)| other.key()).collect()
        };
        let similar = SimilarRequests { earlier: keys(true), others: keys(false) };
        Ok(Some((since.min(self.event.position), similar)))
    }
}

/// The position and the reach of the first loss that may have taken some of this order's events.
async fn first_loss(
    reader: &Reader,
    order_id: &str,
    accepted: &[Accepted],
) -> Result<Option<(Position, u64)>, Failure> {
    if accepted.is_empty() {
        return Ok(None);
    }
    let placed = reader.read_event(&EventRef::new::<Order>(order_id, 1)).await?;
    let placed = placed.map_or(0, |placed| placed.position.0);
    Ok(accepted.iter().find_map(|Accepted { position, losses }| {
        let lost = losses.iter().map(|loss| loss.reached.0.saturating_sub(loss.ends_at.0));
        let reach = LOSS_REACH + 2 * lost.max().unwrap_or(0);
        (placed <= position.0 + reach).then_some((*position, reach))
    }))
}

/// Whether a payout is surely the answer to the call for this refund's part. It is not if no call was
/// asked for, or if that had its answer before. After a loss, a lost call's refund may have answered.
pub async fn answers_own_call(
    reader: &Reader,
    payout: &Recorded,
    paid: (u32, u32),
    losses: &[Accepted],
) -> Result<bool, Failure> {
    if first_loss(reader, payout.key(), losses).await?.is_some() {
        return Ok(false);
    }
    let asks_for_it = |request: &Request| matches!(request.subject, Subject::Refund { refund_id, part, .. } if (refund_id, part) == paid);
    let (mut is_asked, mut answers) = (false, Answers::default());
    let events = reader.read_merged(std::slice::from_ref(&payout.stream)).await?;
    for event in events.iter().take_while(|event| event.version < payout.version) {
        is_asked |= Request::all_of(event)?.iter().any(asks_for_it);
        event.read::<Payment>()?.into_iter().for_each(|event| answers.fold(event));
    }
    Ok(is_asked && !answers.refunds.contains(&paid))
}

/// The references of the order's charges that took money, oldest first.
pub fn charges_taken(card: &Card) -> impl Iterator<Item = &str> {
    let taken = card.attempts().iter().filter(|attempt| attempt.phase == Phase::Taken);
    taken.filter_map(|attempt| attempt.reference.as_deref())
}

/// Where the log recorded that the attempt with this key had taken its money.
pub async fn position_of_charge(
    reader: &Reader,
    order_id: &str,
    key: &str,
) -> Result<Option<Position>, Failure> {
    let stream = StreamName::new(Payment::CATEGORY, order_id);
    let (mut card, mut number) = (Card::default(), None);
    for event in reader.read_stream(&stream, 0, FIRST_EVENTS).await? {
        event.read::<Payment>()?.into_iter().for_each(|event| card.fold(event));
        if event.id.to_string() == key {
            number = card.open().map(|open| open.number);
        }
        if number.and_then(|n| card.attempt(n)).is_some_and(|it| it.phase == Phase::Taken) {
            return Ok(Some(event.position));
        }
    }
    Ok(None)
}
