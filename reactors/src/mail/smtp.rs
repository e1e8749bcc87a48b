//! Hands mail to the server, and classifies its failures. A reply's text often quotes the
//! recipient, so only its code is passed on.

use std::time::Duration;

use ciranda_runtime::Failure;
use lettre::Address;
use lettre::transport::smtp::Error;
use lettre::transport::smtp::client::AsyncSmtpConnection;
use lettre::transport::smtp::commands::{Data, Mail, Rcpt, Rset};
use lettre::transport::smtp::extension::{Extension, MailBodyParameter, MailParameter};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use super::server::Server;
use crate::BadSetting;

/// Providers commonly allow about ten connections at once.
pub(super) const CONNECTIONS: usize = 8;

/// For the greeting and each command, as in RFC 5321, section 4.5.3.2.
const REPLY_TIMEOUT: Duration = Duration::from_secs(5 * 60);
/// The same section's three minutes to send the text, and ten for the server to accept it. To give
/// up sooner would send the mail again, although a slow server goes on to deliver it.
const MESSAGE_TIMEOUT: Duration = Duration::from_secs((3 + 10) * 60);
/// For `NOOP` and `QUIT`, where giving up costs only the connection.
const UPKEEP_TIMEOUT: Duration = Duration::from_secs(5);
/// A connection that has been idle for longer is not used again.
const IDLE_MAX: Duration = Duration::from_secs(60);

const CLOSING: u16 = 421;
/// The server wants a login or TLS first, or does not like the login.
const ABOUT_THE_LOGIN: [u16; 3] = [530, 534, 535];

pub(super) struct Smtp {
    server: Server,
    sender: Address,
    /// Idle connections, each with its last use. There are never more than were in use at once.
    idle: Mutex<Vec<(AsyncSmtpConnection, Instant)>>,
}

impl Smtp {
    pub fn new(url: &str, sender: Address) -> Result<Self, BadSetting> {
        Ok(Self { server: Server::parse(url)?, sender, idle: Mutex::default() })
    }

    pub async fn send(&self, to: &Address, message: &[u8]) -> Result<(), Failure> {
        let mut connection = self.connection().await?;
        let outcome = self.transact(&mut connection, to, message).await;
        match outcome {
            Ok(()) => self.idle.lock().push((connection, Instant::now())),
            // After a time-out or a broken connection, the server would not get a `QUIT`.
            Err(Failure::Pending(_)) => {}
            Err(_) => quit(connection).await,
        }
        outcome
    }

    /// Connects, logs in and sends `MAIL FROM`, and then `RSET`, so that no mail is sent.
    pub async fn probe(&self) -> Result<(), Failure> {
        let mut connection = self.connection().await?;
        self.name_sender(&mut connection, &self.sender).await?;
        step(REPLY_TIMEOUT, connection.command(Rset)).await?.map_err(|e| outage(&e))?;
        quit(connection).await;
        Ok(())
    }

    async fn connection(&self) -> Result<AsyncSmtpConnection, Failure> {
        let used = {
            let mut idle = self.idle.lock();
            idle.retain(|(_, since)| since.elapsed() < IDLE_MAX);
            idle.pop()
        };
        if let Some((mut connection, _)) = used
            && timeout(UPKEEP_TIMEOUT, connection.test_connected()).await == Ok(true)
        {
            return Ok(connection);
        }
        let connected = timeout(REPLY_TIMEOUT, self.server.connect()).await;
        connected.map_err(|_| Failure::Outage(late()))?.map_err(|error| outage(&error))
    }

    async fn transact(
        &self,
        connection: &mut AsyncSmtpConnection,
        to: &Address,
        message: &[u8],
    ) -> Result<(), Failure> {
        let refused = |error| self.refusal(&error, to);
        self.name_sender(connection, to).await?;
        let recipient = Rcpt::new(to.clone(), Vec::new());
        step(REPLY_TIMEOUT, connection.command(recipient)).await?.map_err(refused)?;
        step(REPLY_TIMEOUT, connection.command(Data)).await?.map_err(refused)?;
        step(MESSAGE_TIMEOUT, connection.message(message)).await?.map_err(refused)
    }

    /// Sends `MAIL FROM`. Every mail has the same sender, so a refusal of it is an outage.
    async fn name_sender(
        &self,
        connection: &mut AsyncSmtpConnection,
        to: &Address,
    ) -> Result<(), Failure> {
        let offers = |extension| connection.server_info().supports_feature(extension);
        let offers_utf8 = offers(Extension::SmtpUtfEight) && offers(Extension::EightBitMime);
        let lacks_utf8 = |whose| format!("the mail server lacks SMTPUTF8, which {whose} needs");
        let parameters = match (self.sender.user().is_ascii(), to.user().is_ascii()) {
            (true, true) => Vec::new(),
            _ if offers_utf8 => vec![
                MailParameter::SmtpUtfEight,
                MailParameter::Body(MailBodyParameter::EightBitMime),
            ],
            (false, _) => return Err(Failure::Outage(lacks_utf8("--mail-from"))),
            (_, false) => return Err(Failure::Permanent(lacks_utf8("the contact's address"))),
        };
        let command = Mail::new(Some(self.sender.clone()), parameters);
        step(REPLY_TIMEOUT, connection.command(command)).await?.map_err(|error| {
            match error.status().map(u16::from) {
                Some(code) if code == CLOSING || ABOUT_THE_LOGIN.contains(&code) => outage(&error),
                _ => Failure::Outage(sender_refused(&error)),
            }
        })
    }

    fn refusal(&self, error: &Error, to: &Address) -> Failure {
        let words = error.to_string().to_lowercase();
        let quotes = |address: &Address| words.contains(&address.to_string().to_lowercase());
        match error.status().map(u16::from) {
            Some(CLOSING) => Failure::Pending(describe(error)),
            Some(code) if ABOUT_THE_LOGIN.contains(&code) => outage(error),
            // Some servers, such as Postfix, refuse a sender only once they have a recipient. That
            // may hold for this recipient alone, so it must not stop the others as an outage would.
            _ if quotes(&self.sender) && !quotes(to) => Failure::Transient(sender_refused(error)),
            _ if error.is_transient() => Failure::Transient(describe(error)),
            _ => Failure::Permanent(describe(error)),
        }
    }
}

/// One exchange within a mail. The outer error is that no reply came, and the inner is a refusal.
async fn step<T>(
    limit: Duration,
    exchange: impl Future<Output = Result<T, Error>>,
) -> Result<Result<(), Error>, Failure> {
    match timeout(limit, exchange).await {
        Err(_) => Err(Failure::Pending(late())),
        Ok(Err(error)) if error.status().is_none() => Err(Failure::Pending(describe(&error))),
        Ok(reply) => Ok(reply.map(drop)),
    }
}

async fn quit(mut connection: AsyncSmtpConnection) {
    let _ = timeout(UPKEEP_TIMEOUT, connection.abort()).await;
}

fn outage(error: &Error) -> Failure {
    Failure::Outage(describe(error))
}

fn late() -> String {
    "the mail server does not answer in time".into()
}

fn sender_refused(error: &Error) -> String {
    format!("{} to the sender; check --mail-from", describe(error))
}

fn describe(error: &Error) -> String {
    match error.status().map(u16::from) {
        Some(code) if ABOUT_THE_LOGIN.contains(&code) => {
            format!("the mail server answered {code}; check the login and TLS in --smtp-url")
        }
        Some(code) => format!("the mail server answered {code}"),
        None if error.is_response() => "the mail server hung up, or its answer is not SMTP".into(),
        None => format!("cannot use the mail server: {error}"),
    }
}
