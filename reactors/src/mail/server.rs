//! The mail server that `--smtp-url` names, and how to log in to it. lettre's transport reads such
//! a URL too, but does not tell which step of a mail failed.

use std::net::IpAddr;
use std::time::Duration;

use lettre::transport::smtp::authentication::{Credentials, DEFAULT_MECHANISMS};
use lettre::transport::smtp::client::{AsyncSmtpConnection, Tls, TlsParameters};
use lettre::transport::smtp::extension::ClientId;
use lettre::transport::smtp::{Error, SMTP_PORT, SUBMISSION_PORT, SUBMISSIONS_PORT};
use percent_encoding::percent_decode_str;
use reqwest::Url;

use crate::BadSetting;

/// For each address that the host has.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Server {
    host: String,
    port: u16,
    tls: Tls,
    /// What `EHLO` calls this machine.
    hello_name: ClientId,
    login: Option<Credentials>,
}

impl Server {
    pub fn parse(url: &str) -> Result<Self, BadSetting> {
        let server = Url::parse(url).ok().and_then(|url| Self::of(&url)).ok_or_else(|| {
            BadSetting(
                "--smtp-url must be smtps://USER:PASSWORD@HOST, smtp://USER:PASSWORD@HOST?tls=required \
                 or smtp://HOST:PORT, with any of :/?#@% in the login percent-encoded"
                    .into(),
            )
        })?;
        if server.exposes_password() {
            return Err(BadSetting(
                "--smtp-url could send its password unencrypted; use smtps:// or ?tls=required"
                    .into(),
            ));
        }
        Ok(server)
    }

    fn of(url: &Url) -> Option<Self> {
        let host = url.host_str()?.trim_matches(['[', ']']).to_owned();
        let parameters = || TlsParameters::new(host.clone()).ok();
        let modes = url.query_pairs().filter(|(name, _)| name.eq_ignore_ascii_case("tls"));
        let mut modes: Vec<_> = modes.map(|(_, mode)| mode.to_lowercase()).collect();
        modes.dedup();
        let (tls, port) = match (url.scheme(), &modes[..]) {
            ("smtps", _) => (Tls::Wrapper(parameters()?), SUBMISSIONS_PORT),
            ("smtp", []) => (Tls::None, SMTP_PORT),
            ("smtp", [mode]) if mode == "required" => {
                (Tls::Required(parameters()?), SUBMISSION_PORT)
            }
            ("smtp", [mode]) if mode == "opportunistic" => {
                (Tls::Opportunistic(parameters()?), SUBMISSION_PORT)
            }
            _ => return None,
        };
        let decode = |text| percent_decode_str(text).decode_utf8().ok().map(String::from);
        let login = match url.password() {
            Some(password) => Some(Credentials::new(decode(url.username())?, decode(password)?)),
            None => None,
        };
        let hello_name = match url.path().trim_matches('/') {
            "" => ClientId::default(),
            name => ClientId::Domain(name.into()),
        };
        Some(Self { host, port: url.port().unwrap_or(port), tls, hello_name, login })
    }

    fn exposes_password(&self) -> bool {
        let is_local =
            self.host == "localhost" || self.host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        self.login.is_some()
            && match self.tls {
                Tls::None => !is_local,
                // Anyone on the path can hide the server's offer of TLS.
                Tls::Opportunistic(_) => true,
                Tls::Required(_) | Tls::Wrapper(_) => false,
            }
    }

    /// Connects and logs in. The caller bounds the wait for the server's replies.
    pub async fn connect(&self) -> Result<AsyncSmtpConnection, Error> {
        let wrapper = if let Tls::Wrapper(tls) = &self.tls { Some(tls.clone()) } else { None };
        let (address, name) = ((self.host.as_str(), self.port), &self.hello_name);
        let mut connection = AsyncSmtpConnection::connect_tokio1(
            address,
            Some(CONNECT_TIMEOUT),
            name,
            wrapper,
            None,
        )
        .await?;
        match &self.tls {
            Tls::Required(tls) => connection.starttls(tls.clone(), name).await?,
            Tls::Opportunistic(tls) if connection.can_starttls() => {
                connection.starttls(tls.clone(), name).await?;
            }
            _ => {}
        }
        if let Some(login) = &self.login {
            connection.auth(DEFAULT_MECHANISMS, login).await?;
        }
        Ok(connection)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_never_crosses_a_network_in_the_clear() {
        for (url, is_refused) in [
            ("smtp://shop:hunter2@mail.invalid", true),
            ("smtp://shop:hunter2@mail.invalid?tls=opportunistic", true),
            ("SMTP://shop:hunter2@mail.invalid?TLS=Opportunistic", true),
            ("smtp://shop:hunter2@mail.invalid?%74ls=%6Fpportunistic", true),
            ("smtp://shop:hunter2@mail.invalid?tls=opportunistic&tls=required", true),
            ("smtp://shop:hunter2@mail.invalid?tls=", true),
            ("smtp://shop:hunter2@mail.invalid#?tls=required", true),
            ("smtp://shop:hunter2@mail.invalid?tls=required", false),
            ("smtps://shop:hunter2@mail.invalid", false),
            ("smtp://shop:hunter2@127.0.0.1:2525", false),
            ("smtp://shop:hunter2@[::1]:2525", false),
            ("smtp://mail.invalid", false),
            ("smtp://mail.invalid?tls=opportunistic", false),
        ] {
            assert_eq!(Server::parse(url).is_err(), is_refused, "{url}");
        }
    }

    #[test]
    fn the_port_follows_the_kind_of_tls_and_the_path_names_this_machine() {
        let port = |url| Server::parse(url).unwrap().port;
        let urls = ["smtp://a", "smtp://a?tls=required", "smtps://a", "smtps://a:2465"];
        assert_eq!(urls.map(port), [25, 587, 465, 2465]);
        let named = Server::parse("smtp://a/shop.example").unwrap();
        assert_eq!(named.hello_name.to_string(), "shop.example");
    }
}
