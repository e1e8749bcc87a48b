//! Setting up mail and webhooks.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use ciranda_reactors::mail::{self, Mailer};
use ciranda_reactors::webhooks::{self, Receiver};
use ciranda_runtime::{CommandHandlers, Runtime, Subscription};
use clap::Args;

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
}

/// The messengers that this process runs, and those that it finds switched off.
#[derive(Default)]
pub struct Messengers {
    pub mailer: Option<Mailer>,
    pub receiver: Option<Receiver>,
    switched_off: Vec<&'static str>,
}

impl Messengers {
    pub fn check(settings: &Settings) -> Result<Self> {
        let (own, mut messengers) = (&settings.messengers, Self::default());
        let mut url_for = |role, flag, url| {
            let url = given(url).filter(|_| settings.runs(role));
            ensure!(url.is_some() || !settings.names(role), "the role `{role}` needs {flag}");
            if url.is_none() && settings.runs(role) {
                messengers.switched_off.push(role);
            }
            Ok(url)
        };
        let mail_url = url_for(mail::SUBSCRIBER, "--smtp-url", &own.smtp_url)?;
        let webhook_url = url_for(webhooks::SUBSCRIBER, "--webhook-url", &own.webhook_url)?;
        if let Some(url) = mail_url {
            let from = given(&own.mail_from).context("--smtp-url needs --mail-from")?;
            let (templates, zone) =
                (own.mail_templates.as_deref(), settings.shop.time_zone.clone());
            messengers.mailer = Some(Mailer::new(url, from, templates, zone)?);
        }
        if let Some(url) = webhook_url {
            let secret = own.webhook_secret.as_deref().unwrap_or_default();
            messengers.receiver = Some(Receiver::new(url, secret)?);
        }
        Ok(messengers)
    }

    /// Retires those that are off, so that nothing waits for them. Returns the others, to be fed.
    pub async fn start(
        self,
        runtime: &Runtime,
        handlers: &CommandHandlers,
    ) -> Result<Vec<Subscription>> {
        for subscriber in self.switched_off {
            runtime.retire(subscriber).await?;
        }
        let mail = self.mailer.map(|mailer| handlers.of().effect(Arc::new(mailer)));
        let webhooks = self.receiver.map(|receiver| receiver.subscription(runtime));
        Ok(mail.into_iter().chain(webhooks).collect())
    }
}
