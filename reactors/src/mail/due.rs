//! Whether a mail is to be sent. The real mailer and the simulated one both ask here.

use std::sync::Arc;

use ciranda_domain::events::notification::{Notification, NotificationEvent, Occasion};
use ciranda_domain::events::order::Order;
use ciranda_domain::events::private::{Contact, Private};
use ciranda_domain::services::notification::occasion;
use ciranda_domain::terms::Terms;
use ciranda_kernel::{Fold, Recorded};
use ciranda_runtime::{EffectContext, Failure};

pub struct Due {
    pub occasion: Occasion,
    pub to: String,
    pub contact: Contact,
    pub terms: Arc<Terms>,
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
        let terms = context.load::<Order>(id).await?.terms.clone();
        let Some(terms) = terms.filter(|terms| terms.notify) else { return Ok(None) };
        let is_sent = context.load::<Sent>(id).await?.0.contains(&occasion);
        Ok((!is_sent).then_some(Self { occasion, to, contact, terms }))
    }
}
