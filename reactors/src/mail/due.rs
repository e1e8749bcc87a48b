//! Whether a mail is to be sent. The real mailer and the simulated one both ask here.

use std::sync::Arc;

use ciranda_domain::credit;
use ciranda_domain::events::notification::{Notification, NotificationEvent, Occasion};
use ciranda_domain::events::order::{Order, OrderEvent};
use ciranda_domain::events::private::{Contact, Private};
use ciranda_domain::money::Amount;
use ciranda_domain::services::notification::occasion;
use ciranda_domain::terms::{Line, Terms};
use ciranda_kernel::{Aggregate, Fold, Recorded, StreamName};
use ciranda_runtime::{EffectContext, Failure};

pub struct Due {
    pub occasion: Occasion,
    pub to: String,
    pub contact: Contact,
    /// With the lines that edits have added, and the total as it was placed.
    pub terms: Arc<Terms>,
    /// The order as edits had left it when the event happened.
    pub lines: Vec<Line>,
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
        let (mut order, mut edits, mut edited_total) = (Order::default(), Vec::new(), None);
        let stream = [StreamName::new(Order::CATEGORY, id)];
        for recorded in context.runtime.reader().read_merged(&stream).await? {
            let Some(change) = recorded.read::<Order>()? else { continue };
            order.evolve(change);
            if let OrderEvent::OrderEdited { edit, total, .. } = change
                && recorded.position <= event.position
            {
                edits.push(edit.clone());
                edited_total = Some(*total);
            }
        }
        let Some(placed) = order.terms.as_ref().filter(|it| it.notify) else { return Ok(None) };
        let Some(terms) = order.with_added_lines() else { return Ok(None) };
        let removed = edits.iter().flat_map(|edit| &edit.remove).copied();
        let lines = placed.lines.iter().chain(edits.iter().flat_map(|edit| &edit.add));
        let lines = credit::remaining(lines, removed).map(|(_, line)| line).collect();
        let total = edited_total.unwrap_or(placed.total);
        let is_sent = context.load::<Sent>(id).await?.0.contains(&occasion);
        Ok((!is_sent).then_some(Self { occasion, to, contact, terms, lines, total }))
    }
}
