//! The effect that turns each request for a charge or a refund into at most one
//! movement of money. If the gateway may have been called before, it asks what became of that call
//! first. Just before it calls, it checks that the call is still wanted. It also captures, voids
//! and polls the charges that it has made.

use std::collections::HashMap;
use std::sync::Arc;

use ciranda_domain::events::order::Order;
use ciranda_domain::events::payment::{Payment, PaymentEvent, Payout};
use ciranda_domain::services::payment::{Attempt, Card, Command, PaymentService, Phase, Report};
use ciranda_domain::terms::Terms;
use ciranda_kernel::{Recorded, Unreadable};
use ciranda_log::Reader;
use ciranda_runtime::loss::{self, Accepted};
use ciranda_runtime::{Effect, EffectContext, Failure};
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::request::{Need, Request, Subject, answers_own_call};
use super::{Call, Charge, Gateway, GatewayAnswer, Purpose, Step, lost_refunds, returns};

/// How long the provider is trusted to remember an idempotency key. Providers promise a day.
const KEY_TRUSTED_SECONDS: i64 = 600;
const SETTLING_MAX: usize = 100_000;

pub struct Calls {
    gateway: Arc<dyn Gateway>,
    /// Read once, since a loss is accepted only while the shop is stopped.
    losses: OnceCell<Vec<Accepted>>,
    /// When each charge was first seen to be unwanted, by key. Forgetting one only restarts its wait.
    unwanted_since: Mutex<HashMap<String, Instant>>,
}

enum Work<'a> {
    /// A new charge or refund.
    Requests,
    /// A step with an attempt's charge, wanted for as long as the attempt is in this phase.
    Step(u32, Phase, Step),
    /// A look at what has gone back. A webhook may have told of it just before this event, in vain.
    Returns,
    /// A look at the refund that paid it, unless its own call surely made that. Any other may have
    /// failed since it was seen, and a webhook that told of it before this event was in vain.
    Payout(&'a Payout),
}

#[deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]
fn work_of(event: &Recorded) -> Result<Option<Work<'_>>, Unreadable> {
    use PaymentEvent::*;
    use ciranda_domain::terms::Method::Card;
    Ok(event.read::<Payment>()?.and_then(|event| match *event {
        PaymentRequested { method, .. } | RefundRequested { method, .. } => {
            (method == Card).then_some(Work::Requests)
        }
        ChargeRequested { .. } => Some(Work::Requests),
        ChargeChallenged { attempt, .. } => {
            Some(Work::Step(attempt, Phase::Challenged, Step::Look))
        }
        CaptureRequested { attempt, amount, .. } => {
            Some(Work::Step(attempt, Phase::Capturing, Step::Capture(amount)))
        }
        VoidRequested { attempt, cause, .. } => {
            Some(Work::Step(attempt, Phase::Voiding(cause), Step::Void))
        }
        PaymentReceived { .. } | PaymentSucceeded { .. } | PaymentFailed(_) => None,
        PaymentAbandoned { .. } | PaymentDeadlinePassed { .. } | PaymentAuthorised { .. } => None,
        ChargeDeclined { .. } | ChargeVoided { .. } | HoldLapsed { .. } => None,
        PaymentDeferred { .. } | DebtIncurred { .. } | DebtCredited { .. } => None,
        PaymentAdjusted(_) | BalanceCleared { .. } => None,
        RefundFailed { .. } => Some(Work::Returns),
        PaymentRefunded(ref it) => Some(Work::Payout(it)),
        RefundReversed { .. } => None,
        RefundWaived { .. } | RefundReinstated { .. } => None,
        PaymentChargedBack { .. } | ChargebackReversed { .. } => None,
        _ => None,
    }))
}

impl Effect for Calls {
    const NAME: &str = "payment-gateway";
    const KEEPS_ORDER: bool = false;
    type Service = PaymentService;

    fn wants(&self, event: &Recorded) -> Result<bool, Unreadable> {
        Ok(work_of(event)?.is_some())
    }

    fn concurrency(&self) -> usize {
        self.gateway.concurrency()
    }

    async fn call(
        &self,
        event: &Recorded,
        context: &EffectContext<'_>,
    ) -> Result<Option<Command>, Failure> {
        let (id, reader, mut reports) = (event.key(), context.runtime.reader(), Vec::new());
        // The rare paths are boxed, to keep the future that every charge pays for small.
        let (work, mut is_refused) = (work_of(event)?, false);
        if let Some(Work::Step(attempt, phase, step)) = work {
            reports.extend(Box::pin(self.step(id, attempt, phase, step, context)).await?);
        }
        for request in &Request::all_of(event)? {
            let Some(report) = self.carry_out(request, &reports, context).await? else { continue };
            let is_paid =
                matches!(report, Report::Refund { answer: GatewayAnswer::Done { .. }, .. });
            reports.push(report);
            is_refused |= request.is_refund() && !is_paid;
        }
        if let Some(Work::Payout(&Payout { refund_id, part, ref reference, .. })) = work {
            let (paid, losses) = ((refund_id, part), self.losses(reader).await?);
            if !Box::pin(answers_own_call(reader, event, paid, losses)).await? {
                let failure = returns::failure(&*self.gateway, reader, id, reference);
                reports.extend(Box::pin(failure).await?);
            }
        }
        // Recorded with a refusal, it keeps money that the buyer has already from showing as owed.
        if is_refused || matches!(work, Some(Work::Returns)) {
            reports.extend(Box::pin(returns::all(&*self.gateway, reader, id)).await?);
        }
        Ok((!reports.is_empty()).then_some(Command::Record(reports)))
    }
}

impl Calls {
    pub fn new(gateway: Arc<dyn Gateway>) -> Self {
        Self { gateway, losses: OnceCell::new(), unwanted_since: Mutex::default() }
    }

    async fn losses(&self, reader: &Reader) -> Result<&[Accepted], Failure> {
        Ok(self.losses.get_or_try_init(|| loss::accepted(reader)).await?)
    }

    async fn carry_out(
        &self,
        request: &Request<'_>,
        earlier: &[Report],
        &EffectContext { runtime, attempt }: &EffectContext<'_>,
    ) -> Result<Option<Report>, Failure> {
        let (event, reader) = (request.event, runtime.reader());
        let losses = self.losses(reader).await?;
        let (since, similar) = request.after_loss(reader, losses).await?.unzip();
        // A Kafka consumer has no lease, so after a long pause it cannot tell whether another made
        // the call meanwhile. It therefore asks the gateway first about any event that is old.
        let age = (runtime.world().now() - event.recorded_at).num_seconds().abs();
        let is_stale = attempt.fence.is_none() && age > KEY_TRUSTED_SECONDS;
        let looks_first = attempt.may_repeat || similar.is_some() || is_stale;
        let call = Call {
            key: request.key(),
            order_id: event.key(),
            amount: request.amount,
            currency: request.currency,
            is_refund: request.is_refund(),
            since: since.unwrap_or(event.position),
            similar,
            reader,
        };
        let withdrawn = match request.subject {
            Subject::Charge { attempt } => Some(Report::Withdrawn { attempt }),
            Subject::Refund { .. } => None,
        };

        if looks_first && let Need::Call(purpose) = request.need(runtime).await? {
            let is_unwanted = matches!(purpose, Purpose::UnwantedCharge);
            let has_settled = is_unwanted.then(|| self.has_settled(&call));
            let mut found = self.gateway.find(&call, &purpose).await?;
            // A similar request that was recorded and carried out meanwhile would pass for a lost one.
            if request.after_loss(reader, losses).await?.unzip().1 != call.similar {
                return Err(Failure::Pending("the order has a new request of this amount".into()));
            }
            if call.is_refund && call.similar.is_some() {
                found =
                    Box::pin(lost_refunds::answer(&*self.gateway, &call, found, earlier)).await?;
            }
            match (found, has_settled) {
                (Some(answer), _) => return Ok(Some(request.report(answer))),
                (None, Some(true)) => return Ok(withdrawn),
                (None, Some(false)) => return Err(still_settling()),
                (None, None) => {}
            }
        }
        self.gateway.wait_for_turn(&call).await;
        let (need, ()) =
            tokio::try_join!(biased; request.need(runtime), attempt.require_lease(runtime))?;
        let answer = match need {
            Need::Nothing => return Ok(None),
            // Only the holder of a lease knows that no other process has called.
            Need::Call(Purpose::UnwantedCharge) if looks_first || attempt.fence.is_none() => {
                return Err(still_settling());
            }
            Need::Call(Purpose::UnwantedCharge) => return Ok(withdrawn),
            Need::Call(purpose) => self.gateway.make(&call, &purpose).await?,
            Need::Adoption(terms) => {
                let charge =
                    Charge::new(&terms, 1, terms.intent().unwrap_or_default(), call.amount);
                self.follow(&charge, Step::Adopt).await?
            }
        };
        Ok(Some(request.report(answer)))
    }

    async fn step(
        &self,
        id: &str,
        attempt: u32,
        phase: Phase,
        step: Step,
        context: &EffectContext<'_>,
    ) -> Result<Option<Report>, Failure> {
        let (card, order) = (context.load::<Card>(id).await?, context.load::<Order>(id).await?);
        let wanted = card.attempt(attempt).filter(|it| it.phase == phase);
        let wanted = wanted.filter(|_| step != Step::Look || self.gateway.is_polled());
        let (Some(Attempt { reference: Some(reference), amount, .. }), Some(terms)) =
            (wanted, &order.terms)
        else {
            return Ok(None);
        };
        match (step, self.follow(&Charge::new(terms, attempt, reference, *amount), step).await?) {
            (Step::Look, GatewayAnswer::Challenged { .. }) => {
                Err(Failure::Waiting("the buyer has not answered the challenge".into()))
            }
            (
                Step::Capture(_) | Step::Void,
                GatewayAnswer::Challenged { .. } | GatewayAnswer::Held { .. },
            ) => Err(Failure::Pending(format!("the gateway still shows {reference} as open"))),
            (_, answer) => Ok(Some(Report::Charge { attempt, answer })),
        }
    }

    async fn follow(&self, charge: &Charge<'_>, step: Step) -> Result<GatewayAnswer, Failure> {
        let processing = || format!("the gateway shows {} as processing", charge.reference);
        self.gateway.follow(charge, step).await?.ok_or_else(|| Failure::Pending(processing()))
    }

    /// Whether a charge has been unwanted for so long that the gateway would list it, had it been made.
    fn has_settled(&self, call: &Call<'_>) -> bool {
        let mut all = self.unwanted_since.lock();
        if all.len() >= SETTLING_MAX {
            all.clear();
        }
        let since = all.entry(call.key.clone()).or_insert_with(Instant::now);
        since.elapsed() >= self.gateway.settling_time()
    }
}

impl<'a> Charge<'a> {
    pub(super) fn new(terms: &'a Terms, attempt: u32, reference: &'a str, amount: i64) -> Self {
        let outlives_declines =
            attempt == 1 && terms.intent().is_some() && terms.payment.interactive;
        Self { reference, amount, currency: &terms.currency, outlives_declines }
    }
}

fn still_settling() -> Failure {
    Failure::Pending("making sure that a cancelled order's card was not charged".into())
}
