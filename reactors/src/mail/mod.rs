//! Mail to buyers. The event is the intent, and `NotificationSent` the outcome.

mod due;
mod facts;
mod server;
mod smtp;
mod templates;
#[cfg(test)]
mod tests;

use std::path::Path;

use ciranda_domain::calendar::TimeZone;
use ciranda_domain::events::notification::Occasion;
use ciranda_domain::events::reservation::{Backorder, Reservation, ReservationEvent};
use ciranda_domain::services::notification::{Command, NotificationService, occasion};
use ciranda_kernel::{Fold, Recorded, Service, Unreadable};
use ciranda_runtime::{Effect, EffectContext, Failure};
use lettre::message::header::{HeaderName, HeaderValue};
use lettre::message::{Mailbox, MultiPart};
use lettre::{Address, Message};

pub use self::due::Due;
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
    time_zone: TimeZone,
}

impl Mailer {
    /// `overrides` is a folder of templates that replace the built-in ones of the same names.
    pub fn new(
        smtp_url: &str,
        from: &str,
        overrides: Option<&Path>,
        time_zone: TimeZone,
    ) -> Result<Self, BadSetting> {
        let from = from.parse().ok().and_then(|Mailbox { name, email }| {
            Some(Mailbox { name, email: with_ascii_domain(email)? })
        });
        let from = from.ok_or_else(|| {
            BadSetting("--mail-from must be shop@example.com or \"Shop <shop@example.com>\"".into())
        })?;
        let templates = Templates::load(overrides)?;
        Ok(Self { smtp: Smtp::new(smtp_url, from.email.clone())?, from, templates, time_zone })
    }

    /// Checks that the server takes the login and the sender. It sends no mail.
    pub async fn probe(&self) -> Result<(), String> {
        probe::bounded("the mail server", self.smtp.probe()).await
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

/// The units that the order's edits have backordered.
#[derive(Clone, Default)]
struct Promised(Vec<Backorder>);

impl Fold for Promised {
    type Of = Reservation;

    fn fold(&mut self, event: &ReservationEvent) {
        if let ReservationEvent::EditStockReserved { backordered, .. } = event {
            self.0.extend_from_slice(backordered);
        }
    }
}

impl Effect for Mailer {
    const NAME: &str = SUBSCRIBER;
    const IS_MESSAGE: bool = true;
    type Service = NotificationService;

    fn wants(&self, event: &Recorded) -> Result<bool, Unreadable> {
        Ok(occasion(event)?.is_some())
    }

    fn concurrency(&self) -> usize {
        smtp::CONNECTIONS
    }

    async fn call(
        &self,
        event: &Recorded,
        context: &EffectContext<'_>,
    ) -> Result<Option<Command>, Failure> {
        let Some(due) = Due::of(event, context).await? else { return Ok(None) };
        let (&Due { occasion, ref to, ref terms, .. }, id) = (&due, event.key());
        let mut facts = Facts::new(self.from.name.as_deref(), id, &due, &self.time_zone);
        if let Occasion::Edited { edit } = occasion {
            let promised = context.load::<Promised>(id).await?;
            facts.list_backordered(promised.0.iter().filter(|it| it.edit == Some(edit)), terms);
        }
        let content = self.templates.render(occasion.into(), &facts.about(event, terms)?)?;
        self.send(event, to, content).await?;
        Ok(Some(Command::MarkSent(occasion)))
    }
}
