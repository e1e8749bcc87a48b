//! A provider's webhook may be late, repeated or out of order, so it is only a prompt to look.
//! What is recorded is what the provider says when it is asked.

use ciranda_domain::events::intent::Adoption;
use ciranda_domain::events::order::Order;
use ciranda_domain::events::payment::Payment;
use ciranda_domain::services::payment::{Attempt, Card, Command, PaymentService, Phase, Report};
use ciranda_kernel::{Aggregate, Fold, Origin, StreamName};
use ciranda_runtime::{CommandHandler, Context, Failure, load};

use super::intent::{Intent, Subject};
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
        let adopter = load::<Adoption>(payments.runtime().reader(), &self.charge).await?.0.clone();
        let maker = match (&adopter, &self.topic) {
            (Some(_), _) => None,
            (None, Topic::Charge(maker)) => maker.clone(),
            (None, Topic::Refunds | Topic::Disputes) => gateway.maker(&self.charge).await?,
        };
        let (order_id, key) = maker.map(|maker| (maker.order_id, maker.key)).unzip();
        let Some(id) = adopter.or(order_id) else { return Ok(()) };
        for _ in 0..LOOKS_MAX {
            let reports = self.look(gateway, payments, &id, key.as_deref()).await?;
            let origin = Origin {
                order_id: Some(id.as_str().into()),
                actor: ACTOR.into(),
                ..Origin::default()
            };
            let context = Context { origin, ..Context::default() };
            if reports.is_empty()
                || payments.submit(&id, Command::Record(reports), context).await?.answer.repeat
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
            for intent in Intent::all_of(event)?.iter().filter(|it| Some(&*it.key()) == key) {
                keyed = if let Subject::Charge { attempt } = intent.subject {
                    Some(attempt)
                } else {
                    None
                };
            }
        }
        let named = card.attempts().iter().find(|it| it.reference.as_ref() == Some(&self.charge));
        let attempt = named.or(keyed.and_then(|number| card.attempt(number)));
        let order = load::<Order>(reader, id).await?;
        let (Some(&Attempt { number, amount, phase, .. }), Some(terms)) = (attempt, &order.terms)
        else {
            return Ok(Vec::new());
        };

        let mut reports = Vec::new();
        if phase != Phase::Taken {
            let charge = Charge::new(terms, number, &self.charge, amount);
            let answer = gateway.follow(&charge, Step::Look).await?;
            if answer.is_none() && !matches!(self.topic, Topic::Charge(_)) {
                return Err(Failure::Pending("money cannot go back before it has come".into()));
            }
            let answer = answer.filter(|answer| {
                // The call that is under way knows what to make of anything but money.
                let is_money =
                    matches!(answer, GatewayAnswer::Done { .. } | GatewayAnswer::DoneFor { .. });
                is_money || phase != Phase::Calling
            });
            reports.extend(answer.map(|answer| Report::Charge { attempt: number, answer }));
        }
        reports.extend(match self.topic {
            Topic::Charge(_) => Vec::new(),
            Topic::Refunds => {
                returns::refunds(gateway, &self.charge, &terms.currency, &events).await?
            }
            Topic::Disputes => returns::disputes(gateway, &self.charge, &terms.currency).await?,
        });
        Ok(reports)
    }
}
