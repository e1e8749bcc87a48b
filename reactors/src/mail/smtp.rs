//! Hands mail to the server, and sorts its failures. A server's words often quote the recipient,
//! so only its reply codes are passed on.

use std::net::IpAddr;
use std::time::Duration;

use ciranda_runtime::Failure;
use lettre::transport::smtp::{AsyncSmtpTransportBuilder, Error};
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use parking_lot::Mutex;
use reqwest::Url;
use tokio::time::timeout;

use crate::BadSetting;

/// Providers commonly allow about ten.
pub(super) const CONNECTIONS: usize = 8;
/// lettre's own time-out covers only connecting.
const SEND_TIMEOUT: Duration = Duration::from_secs(60);

/// The server is closing, or wants a login or TLS first. No mail would fare better.
const NOT_ABOUT_THE_MAIL: [u16; 2] = [421, 530];

pub(super) struct Smtp {
    settings: AsyncSmtpTransportBuilder,
    pool: Mutex<AsyncSmtpTransport<Tokio1Executor>>,
}

impl Smtp {
    pub fn new(url: &str) -> Result<Self, BadSetting> {
        let settings = AsyncSmtpTransport::<Tokio1Executor>::from_url(url).map_err(|_| {
            BadSetting(
                "--smtp-url must be smtps://USER:PASSWORD@HOST, smtp://USER:PASSWORD@HOST?tls=required \
                 or smtp://HOST:PORT, with any of :/?#@% in the login percent-encoded"
                    .into(),
            )
        })?;
        if Url::parse(url).is_ok_and(|url| exposes_password(&url)) {
            return Err(BadSetting(
                "--smtp-url would send its password unencrypted; use smtps:// or add ?tls=required"
                    .into(),
            ));
        }
        Ok(Self { pool: Mutex::new(settings.clone().build()), settings })
    }

    pub async fn send(&self, message: Message) -> Result<(), Failure> {
        let needs_utf8 = message.envelope().to().iter().any(|to| !to.to_string().is_ascii());
        let pool = self.pool.lock().clone();
        let send = async {
            let Err(error) = pool.send(message).await else { return Ok(()) };
            let code = error.status().map(u16::from);
            let may_be_the_mail = match code {
                Some(code) => !NOT_ABOUT_THE_MAIL.contains(&code),
                None => error.is_client() && needs_utf8,
            };
            // A refused greeting or login comes with the same codes as a refused mail.
            if !may_be_the_mail || !matches!(pool.test_connection().await, Ok(true)) {
                Err(Failure::Outage(describe(&error)))
            } else if error.is_transient() {
                Err(Failure::Transient(describe(&error)))
            } else {
                Err(Failure::Permanent(describe(&error)))
            }
        };
        timeout(SEND_TIMEOUT, send).await.unwrap_or_else(|_| {
            // The connection went back to the pool, where its late reply would pass for another's.
            *self.pool.lock() = self.settings.clone().build();
            Err(Failure::Outage("the mail server does not answer in time".into()))
        })
    }
}

fn exposes_password(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    let has_tls = url.scheme() == "smtps" || url.query_pairs().any(|(name, _)| name == "tls");
    url.password().is_some() && !has_tls && !is_local
}

fn describe(error: &Error) -> String {
    match error.status().map(u16::from) {
        Some(code @ (530 | 534 | 535)) => {
            format!("the mail server answered {code}; check the login and TLS in --smtp-url")
        }
        Some(code) => format!("the mail server answered {code}"),
        None if error.is_response() => "the mail server's answer cannot be read".into(),
        None => format!("cannot use the mail server: {error}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_does_not_cross_a_network_in_the_clear_by_default() {
        for (url, exposes) in [
            ("smtp://shop:hunter2@mail.example.com", true),
            ("smtp://shop:hunter2@mail.example.com?tls=required", false),
            ("smtps://shop:hunter2@mail.example.com", false),
            ("smtp://shop:hunter2@127.0.0.1:2525", false),
            ("smtp://shop:hunter2@[::1]:2525", false),
            ("smtp://mail.example.com", false),
        ] {
            assert_eq!(exposes_password(&url.parse().unwrap()), exposes, "{url}");
        }
    }
}
