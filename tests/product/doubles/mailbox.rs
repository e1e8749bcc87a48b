//! An SMTP server that keeps what it is given.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use mailparse::MailHeaderMap;
use parking_lot::Mutex;

use super::listener::{Connection, Listener, hear, say};

#[derive(Clone, Debug)]
pub struct Mail {
    /// From the envelope.
    pub recipients: Vec<String>,
    pub header_names: Vec<String>,
    pub id: String,
    pub subject: String,
    pub text: String,
    pub html: String,
}

#[derive(Default)]
struct State {
    mails: Vec<Mail>,
    /// The reply code for each address that it refuses, as a recipient or as the sender.
    refused: HashMap<String, u16>,
    /// How long after keeping a mail it says so.
    delay: Duration,
}

pub struct Mailbox {
    pub listener: Listener,
    state: Arc<Mutex<State>>,
}

impl Mailbox {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        Self { listener: Listener::start(move |connection| talk(connection, &shared)), state }
    }

    pub fn url(&self) -> String {
        format!("smtp://{}", self.listener.address)
    }

    pub fn mails(&self) -> Vec<Mail> {
        self.state.lock().mails.clone()
    }

    pub fn subjects_to(&self, address: &str) -> Vec<String> {
        let theirs = self.mails().into_iter().filter(|mail| mail.recipients == [address]);
        theirs.map(|mail| mail.subject).collect()
    }

    /// Its refusal quotes the address, as real servers' do.
    pub fn refuse(&self, address: &str, code: u16) {
        self.state.lock().refused.insert(address.into(), code);
    }

    pub fn accept_after(&self, delay: Duration) {
        self.state.lock().delay = delay;
    }

    pub fn accept_all(&self) {
        self.state.lock().refused.clear();
    }
}

fn talk(mut connection: Connection<'_>, state: &Mutex<State>) -> io::Result<()> {
    say(&connection, "220 ready\r\n")?;
    let mut recipients = Vec::new();
    loop {
        let command = hear(&mut connection)?;
        let mut reply = "250 ok".to_owned();
        if let Some((verb, address)) = command.trim_end_matches('>').split_once(":<") {
            match state.lock().refused.get(address) {
                Some(code) => reply = format!("{code} <{address}> is not welcome"),
                None if verb == "RCPT TO" => recipients.push(address.to_owned()),
                None => {}
            }
        } else if command == "DATA" {
            say(&connection, "354 go on\r\n")?;
            let mut data = String::new();
            while let Some(line) = Some(hear(&mut connection)?).filter(|line| line != ".") {
                data.extend([line.strip_prefix('.').unwrap_or(&line), "\r\n"]);
            }
            state.lock().mails.push(Mail::parse(std::mem::take(&mut recipients), &data));
            let delay = state.lock().delay;
            std::thread::sleep(delay);
        }
        say(&connection, &format!("{reply}\r\n"))?;
    }
}

impl Mail {
    fn parse(recipients: Vec<String>, data: &str) -> Self {
        let mail = mailparse::parse_mail(data.as_bytes()).unwrap();
        let header = |name| mail.headers.get_first_value(name).unwrap();
        let body = |kind| mail.parts().find(|part| part.ctype.mimetype == kind).unwrap().get_body();
        Self {
            recipients,
            header_names: mail.headers.iter().map(|header| header.get_key()).collect(),
            id: header("Message-ID"),
            subject: header("Subject"),
            text: body("text/plain").unwrap().replace("\r\n", "\n"),
            html: body("text/html").unwrap(),
        }
    }
}
