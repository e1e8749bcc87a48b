//! Mail to buyers. The event is the intent, and `NotificationSent` the outcome.

mod facts;
mod server;
mod smtp;
mod templates;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use ciranda_domain::notification::{Notification, NotificationService, Occasion};
use ciranda_domain::order::{Order, Private};
use ciranda_kernel::{Recorded, Service, Unreadable};
use ciranda_runtime::{
    Attempt, Backoff, Context, Desk, Failure, Handler, Runtime, Subscription, load,
};
use lettre::message::header::{HeaderName, HeaderValue};
use lettre::message::{Mailbox, MultiPart};
use lettre::{Address, Message};

use self::facts::Facts;
use self::smtp::Smtp;
use self::templates::{Rendered, Templates};
use crate::{BadSetting, probe};

pub const SUBSCRIBER: &str = NotificationService::NAME;

/// What mail says, who it is from, and the server that takes it.
pub struct Mailer {
    from: Mailbox,
    templates: Templates,
    smtp: Smtp,
}

impl Mailer {
    /// `overrides` is a folder of templates that replace the built-in ones of the same names.
    pub fn new(smtp_url: &str, from: &str, overrides: Option<&Path>) -> Result<Self, BadSetting> {
        let from = from.parse().ok().and_then(|Mailbox { name, email }| {
            Some(Mailbox { name, email: with_ascii_domain(email)? })
        });
        let from = from.ok_or_else(|| {
            BadSetting("--mail-from must be shop@example.com or \"Shop <shop@example.com>\"".into())
        })?;
        let templates = Templates::load(overrides)?;
        Ok(Self { smtp: Smtp::new(smtp_url, from.email.clone())?, from, templates })
    }

    /// Checks that the server takes the login and the sender. It sends no mail.
    pub async fn probe(&self) -> Result<(), String> {
        probe::bounded("the mail server", self.smtp.probe()).await
    }

    pub fn subscription(self, runtime: &Runtime) -> Subscription {
        let desk = runtime.desk(NotificationService);
        let mail = Mail { runtime: runtime.clone(), desk, mailer: self };
        Subscription::new(SUBSCRIBER, Arc::new(mail)).at_once(smtp::CONNECTIONS).as_messenger()
    }

    /// The buyer's name stays out of `To`, so no header holds text that a buyer chose but the
    /// address, which is parsed.
    async fn send(&self, event: &Recorded, to: &str, content: Rendered) -> Result<(), Failure> {
        let unusable = || Failure::Permanent("mail cannot be sent to the contact's address".into());
        let to = to.trim().parse().ok().and_then(with_ascii_domain).ok_or_else(unusable)?;
        let automatic = HeaderName::new_from_ascii_str("Auto-Submitted");
        let message = Message::builder()
            .message_id(Some(format!("<{}@{}>", event.id, self.from.email.domain())))
            .from(self.from.clone())
            .to(to.clone().into())
            .subject(content.subject)
            .raw_header(HeaderValue::new(automatic, "auto-generated".into()))
            .multipart(MultiPart::alternative_plain_html(content.text, content.html))
            .map_err(|_| unusable())?;
        self.smtp.send(&to, &message.formatted()).await
    }
}

/// Every server takes a domain in Punycode, while few take UTF-8.
fn with_ascii_domain(address: Address) -> Option<Address> {
    if address.domain().is_ascii() {
        return Some(address);
    }
    Address::new(address.user(), idna::domain_to_ascii(address.domain()).ok()?).ok()
}

struct Mail {
    runtime: Runtime,
    desk: Desk<NotificationService>,
    mailer: Mailer,
}

impl Mail {
    /// Waits out an outage of the log here, because another attempt would send the mail again.
    async fn record(&self, event: &Recorded, occasion: Occasion) -> Result<(), Failure> {
        let mut backoff = Backoff::OUTAGE;
        loop {
            let context = Context::caused_by(event, SUBSCRIBER);
            match self.desk.submit(event.key(), occasion, context).await.map_err(Failure::from) {
                Err(Failure::Outage(_)) => backoff.pause(self.runtime.world()).await,
                recorded => return recorded.map(drop),
            }
        }
    }
}

#[async_trait]
impl Handler for Mail {
    fn wants(&self, event: &Recorded) -> Result<bool, Unreadable> {
        Ok(Occasion::of(event)?.is_some())
    }

    async fn handle(&self, event: &Recorded, _: &Attempt<'_>) -> Result<(), Failure> {
        let Some(occasion) = Occasion::of(event)? else { return Ok(()) };
        let (reader, id, mailer) = (self.runtime.reader(), event.key(), &self.mailer);
        // Read at each attempt, so a changed address is used, and an erased one drops the mail.
        let private = load::<Private>(reader, id).await?;
        let Some(contact) = &private.contact else { return Ok(()) };
        let Some(to) = &contact.email else { return Ok(()) };
        let order = load::<Order>(reader, id).await?;
        let Some(terms) = order.terms.as_ref().filter(|terms| terms.notify) else { return Ok(()) };
        if load::<Notification>(reader, id).await?.sent.contains(&occasion) {
            return Ok(());
        }
        let facts =
            Facts::new(mailer.from.name.as_deref(), id, terms, contact).about(event, terms)?;
        let content = mailer.templates.render(occasion.into(), &facts)?;
        mailer.send(event, to, content).await?;
        self.record(event, occasion).await
    }
}
