//! A provider's webhook may be late, repeated or out of order, so it is only a prompt to look.
//! What is recorded is what the provider says when it is asked.

use ciranda_domain::events::intent::Adoption;
use ciranda_domain::events::order::Order;
use ciranda_domain::events::payment::Payment;
use ciranda_domain::services::payment::{Attempt, Card, Command, PaymentService, Phase, Report};
use ciranda_kernel::{Aggregate, Fold, Origin, StreamName};
use ciranda_runtime::{CommandHandler, Context, Failure, load};

use super::request::{Request, Subject};
use super::{Charge, Gateway, GatewayAnswer, Step, returns};

/// The `actor` of what a prompt leads to.
const ACTOR: &str = "gateway";
/// A look that has recorded something is followed by another, since what it saw may have changed
/// before it was recorded.
const LOOKS_MAX: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prompt {
    pub charge: String,
    pub topic: Topic,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Topic {
    /// With the call that made the charge, if the webhook names one.
    Charge(Option<Maker>),
    Refunds,
    Disputes,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Maker {
    pub order_id: String,
    pub key: String,
}

impl Prompt {
    /// Returns once all that the gateway has to say on the topic is durable. A charge that is not
    /// this shop's is ignored.
    pub async fn follow(
        &self,
        gateway: &dyn Gateway,
        payments: &CommandHandler<PaymentService>,
    ) -> Result<(), Failure> {
        let adoption = load::<Adoption>(payments.runtime().reader(), &self.charge).await?;
        let maker = match &self.topic {
            _ if adoption.adopter.is_some() => None,
            Topic::Charge(maker) => maker.clone(),
            Topic::Refunds | Topic::Disputes => gateway.maker(&self.charge).await?,
        };
        if let Some(Maker { order_id, key }) = maker {
            return self.follow_for(gateway, payments, &order_id, Some(&key)).await;
        }
        for order_id in adoption.candidates() {
            self.follow_for(gateway, payments, order_id, None).await?;
        }
        Ok(())
    }

    async fn follow_for(
        &self,
        gateway: &dyn Gateway,
        payments: &CommandHandler<PaymentService>,
        id: &str,
        key: Option<&str>,
    ) -> Result<(), Failure> {
        for _ in 0..LOOKS_MAX {
            let reports = self.look(gateway, payments, id, key).await?;
            let origin =
                Origin { order_id: Some(id.into()), actor: ACTOR.into(), ..Origin::default() };
            let context = Context { origin, ..Context::default() };
            if reports.is_empty()
                || payments.submit(id, Command::Record(reports), context).await?.answer.repeat
            {
                return Ok(());
            }
        }
        Err(Failure::Pending("the payment keeps changing at the gateway".into()))
    }

    async fn look(
        &self,
        gateway: &dyn Gateway,
        payments: &CommandHandler<PaymentService>,
        id: &str,
        key: Option<&str>,
    ) -> Result<Vec<Report>, Failure> {
        let reader = payments.runtime().reader();
        let events = reader.read_merged(&[StreamName::new(Payment::CATEGORY, id)]).await?;
        // Another shop on the same account may use the same order ids, but not the same keys.
        let (mut card, mut keyed) = (Card::default(), None);
        for event in &events {
            event.read::<Payment>()?.into_iter().for_each(|event| card.fold(event));
            for request in Request::all_of(event)?.iter().filter(|it| Some(&*it.key()) == key) {
                keyed = if let Subject::Charge { attempt } = request.subject {
                    Some(attempt)
                } else {
                    None
                };
            }
        }
        let named = card.attempts().iter().find(|it| it.reference.as_ref() == Some(&self.charge));
        // With no key, the order has named the charge as its intent, which is its first attempt.
        let number = if key.is_some() { keyed } else { Some(1) };
        let attempt = named.or(number.and_then(|number| card.attempt(number)));
        let order = load::<Order>(reader, id).await?;
        let (Some(&Attempt { number, amount, phase, .. }), Some(terms)) = (attempt, &order.terms)
        else {
            return Ok(Vec::new());
        };

        let mut reports = Vec::new();
        if phase != Phase::Taken {
            let charge = Charge::new(terms, number, &self.charge, amount);
            let step = if key.is_none() && named.is_none() { Step::Adopt } else { Step::Look };
            let answer = gateway.follow(&charge, step).await?.filter(|answer| {
                // The call that is under way knows what to make of anything but money.
                let is_money =
                    matches!(answer, GatewayAnswer::Done { .. } | GatewayAnswer::DoneFor { .. });
                is_money || phase != Phase::Calling
            });
            // Nothing else is sure to tell of a refund or a dispute, so its webhook must come again.
            if answer.is_none() && !matches!(self.topic, Topic::Charge(_)) {
                return Err(Failure::Pending("the payment has not been recorded yet".into()));
            }
            reports.extend(answer.map(|answer| Report::Charge { attempt: number, answer }));
        }
        reports.extend(match self.topic {
            Topic::Charge(_) => Vec::new(),
            Topic::Refunds => {
                let listed = gateway.refunds(&self.charge, &terms.currency).await?;
                returns::refunds(listed, &self.charge, &events)?
            }
            Topic::Disputes => returns::disputes(gateway, &self.charge, &terms.currency).await?,
        });
        Ok(reports)
    }
}
