//! Whether a mail is to be sent. The real mailer and the simulated one both ask here.

use std::sync::Arc;

use ciranda_domain::credit;
use ciranda_domain::events::notification::{Notification, NotificationEvent, Occasion};
use ciranda_domain::events::order::Order;
use ciranda_domain::events::payment::{Payment, PaymentEvent};
use ciranda_domain::events::private::{Contact, Private};
use ciranda_domain::money::Amount;
use ciranda_domain::services::notification::occasion;
use ciranda_domain::terms::{Line, Terms, Units};
use ciranda_kernel::{Aggregate, Fold, Recorded, StreamName};
use ciranda_runtime::{EffectContext, Failure};

pub struct Due {
    pub occasion: Occasion,
    pub to: String,
    pub contact: Contact,
    /// With the lines that edits have added, and the total as it was placed.
    pub terms: Arc<Terms>,
    /// What edits and the warehouse had left of the order when the event happened.
    pub lines: Vec<Line>,
    pub shipping: Amount,
    pub total: Amount,
}

#[derive(Clone, Default)]
struct Sent(Vec<Occasion>);

impl Fold for Sent {
    type Of = Notification;

    fn fold(&mut self, NotificationEvent::NotificationSent(occasion): &NotificationEvent) {
        self.0.push(*occasion);
    }
}

impl Due {
    /// Asked at each attempt, so a changed address is used, and an erased one drops the mail.
    pub async fn of(
        event: &Recorded,
        context: &EffectContext<'_>,
    ) -> Result<Option<Self>, Failure> {
        let (Some(occasion), id) = (occasion(event)?, event.key()) else { return Ok(None) };
        let Some(contact) = context.load::<Private>(id).await?.contact.clone() else {
            return Ok(None);
        };
        let Some(to) = contact.email.clone() else { return Ok(None) };
        let (mut order, mut adjustments) = (Order::default(), Vec::new());
        let streams = [Order::CATEGORY, Payment::CATEGORY].map(|it| StreamName::new(it, id));
        for recorded in context.runtime.reader().read_merged(&streams).await? {
            if let Some(change) = recorded.read::<Order>()? {
                order.evolve(change);
            }
            if let Some(PaymentEvent::PaymentAdjusted(adjustment)) = recorded.read::<Payment>()?
                && recorded.position <= event.position
            {
                adjustments.push(adjustment.clone());
            }
        }
        let Some(placed) = order.terms.as_ref().filter(|it| it.notify) else { return Ok(None) };
        let Some(terms) = order.with_added_lines() else { return Ok(None) };
        let edits = adjustments.iter().filter_map(|it| order.edit(it.edit?));
        let lines = placed.lines.iter().chain(edits.flat_map(|edit| &edit.add));
        let removed = adjustments.iter().flat_map(|it| &it.lines);
        let lines =
            credit::remaining(lines, removed.clone().map(|it| Units::new(it.line, it.quantity)))
                .map(|(_, line)| line)
                .collect();
        let has_shipping = adjustments.iter().all(|it| it.shipping.is_none());
        let shipping = if has_shipping { placed.shipping().amount } else { 0 };
        let total = placed.total - placed.shipping().amount
            + shipping
            + adjustments.iter().map(|it| it.added).sum::<Amount>()
            - removed.map(|it| it.amount).sum::<Amount>();
        let is_sent = context.load::<Sent>(id).await?.0.contains(&occasion);
        Ok((!is_sent).then_some(Self { occasion, to, contact, terms, lines, shipping, total }))
    }
}
