//! Setting up mail and webhooks.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use ciranda_kernel::Catalog;
use ciranda_reactors::mail::{self, Mailer};
use ciranda_reactors::webhooks::{self, Receiver};
use ciranda_runtime::{CommandHandlers, Runtime, Subscription, progress};
use clap::Args;

use crate::endpoints;
use crate::settings::{Settings, given};

#[derive(Args)]
#[command(next_help_heading = "Mail and webhooks")]
pub struct MessengerSettings {
    /// The mail server: smtps://USER:PASSWORD@HOST, or smtp://…?tls=required for STARTTLS
    #[arg(long, env = "CIRANDA_SMTP_URL", hide_env_values = true, value_name = "URL")]
    smtp_url: Option<String>,

    /// Who mail is from: "The Shop <orders@example.com>"
    #[arg(long, env = "CIRANDA_MAIL_FROM", value_name = "ADDRESS")]
    mail_from: Option<String>,

    /// A folder of templates that replace the built-in ones
    #[arg(long, env = "CIRANDA_MAIL_TEMPLATES", value_name = "DIR")]
    mail_templates: Option<PathBuf>,

    /// Where every event is posted
    #[arg(long, env = "CIRANDA_WEBHOOK_URL", hide_env_values = true, value_name = "URL")]
    webhook_url: Option<String>,

    /// What signs webhooks: whsec_ and then base64. Prefer the variable, which `ps` does not show
    #[arg(long, env = "CIRANDA_WEBHOOK_SECRET", hide_env_values = true, value_name = "SECRET")]
    webhook_secret: Option<String>,

    /// The settings file's tables of this name
    #[arg(long, hide = true)]
    webhooks: Vec<String>,
}

/// The messengers that this process runs.
#[derive(Default)]
pub struct Messengers {
    pub mailer: Option<Mailer>,
    pub receivers: Vec<Receiver>,
    /// Whether this process has each role, set up or not.
    runs_mail: bool,
    runs_webhooks: bool,
}

impl Messengers {
    pub fn check(settings: &Settings, catalog: &Catalog) -> Result<Self> {
        let (runs_mail, runs_webhooks) =
            (settings.runs(mail::SUBSCRIBER), settings.runs(webhooks::SUBSCRIBER));
        let (own, mut messengers) =
            (&settings.messengers, Self { runs_mail, runs_webhooks, ..Self::default() });
        if let Some(url) = given(&own.smtp_url).filter(|_| runs_mail) {
            let from = given(&own.mail_from).context("--smtp-url needs --mail-from")?;
            let (templates, zone) =
                (own.mail_templates.as_deref(), settings.shop.time_zone.clone());
            messengers.mailer = Some(Mailer::new(url, from, templates, zone)?);
        }
        if runs_webhooks {
            messengers.receivers = endpoints::receivers(&own.webhooks, catalog)?;
        }
        if let Some(url) = given(&own.webhook_url).filter(|_| runs_webhooks) {
            let receiver = Receiver::new(url, own.webhook_secret.as_deref().unwrap_or_default());
            messengers.receivers.push(receiver.context("--webhook-url or CIRANDA_WEBHOOK_SECRET")?);
        }
        for (role, is_set_up, setting) in [
            (mail::SUBSCRIBER, messengers.mailer.is_some(), "--smtp-url"),
            (
                webhooks::SUBSCRIBER,
                !messengers.receivers.is_empty(),
                "--webhook-url, or [[webhooks]] in --config",
            ),
        ] {
            ensure!(is_set_up || !settings.names(role), "the role `{role}` needs {setting}");
        }
        Ok(messengers)
    }

    /// Retires those that are off, so that nothing waits for them. Returns the others, to be fed.
    pub async fn start(
        self,
        runtime: &Runtime,
        handlers: &CommandHandlers,
    ) -> Result<Vec<Subscription>> {
        if self.runs_mail && self.mailer.is_none() {
            runtime.retire(mail::SUBSCRIBER).await?;
        }
        for name in progress::all(runtime.reader()).await?.into_keys() {
            let is_set_up = self.receivers.iter().any(|receiver| receiver.subscriber == name);
            if self.runs_webhooks && webhooks::is_endpoint(&name) && !is_set_up {
                runtime.retire(&name).await?;
            }
        }
        let mail = self.mailer.map(|mailer| handlers.of().effect(Arc::new(mailer)));
        let webhooks = self.receivers.into_iter().map(|receiver| receiver.subscription(runtime));
        Ok(mail.into_iter().chain(webhooks).collect())
    }
}
