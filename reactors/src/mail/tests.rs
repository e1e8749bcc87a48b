//! Against a server that misbehaves at one step. Its waits pass on tokio's paused clock.

use std::sync::Arc;
use std::time::Duration;

use ciranda_runtime::Failure::{self, Outage, Pending, Permanent, Transient};
use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::time::{pause, resume, sleep};

use super::Mailer;

const GREETING: &str = "greeting";
const END_OF_TEXT: &str = ".";

#[derive(Clone, Copy, Debug)]
enum Act {
    Say(&'static str),
    AcceptAfterMinutes(u64),
    HangUp,
}
use Act::*;

/// A mailer whose server takes one connection, and the first word of each line that it hears.
async fn mailer(at: &'static str, act: Act) -> (Mailer, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("smtp://shop:hunter2@{}", listener.local_addr().unwrap());
    let heard = Arc::<Mutex<Vec<String>>>::default();
    let words = heard.clone();
    tokio::spawn(async move {
        let (input, mut output) = listener.accept().await.unwrap().0.into_split();
        let (mut lines, mut word) = (BufReader::new(input).lines(), GREETING.to_owned());
        loop {
            let mut reply = match &*word {
                GREETING => "220 ready",
                "EHLO" => "250-hello\r\n250 AUTH PLAIN",
                "AUTH" => "235 welcome",
                "DATA" => "354 go on",
                "text" => "",
                _ => "250 ok",
            };
            match act {
                _ if word != at => {}
                Say(other) => reply = other,
                HangUp => return,
                AcceptAfterMinutes(minutes) => {
                    // Only now, because a paused clock also skips ahead while a socket is awaited.
                    pause();
                    sleep(Duration::from_secs(60 * minutes)).await;
                    resume();
                }
            }
            if !reply.is_empty() {
                output.write_all(format!("{reply}\r\n").as_bytes()).await.unwrap();
            }
            let Ok(Some(line)) = lines.next_line().await else { return };
            word = line.split(' ').next().unwrap().to_owned();
            words.lock().push(word.clone());
        }
    });
    (Mailer::new(&url, "orders@shop.example", None, Default::default()).unwrap(), heard)
}

async fn send(mailer: &Mailer) -> Result<(), Failure> {
    mailer.smtp.send(&"ana@buyer.example".parse().unwrap(), b"text").await
}

#[tokio::test]
async fn a_server_may_take_ten_minutes_to_accept_a_mail() {
    let (mailer, _) = mailer(END_OF_TEXT, AcceptAfterMinutes(10)).await;
    assert_eq!(send(&mailer).await, Ok(()));
}

#[tokio::test]
async fn a_server_that_never_accepts_a_mail_leaves_it_pending() {
    let (mailer, _) = mailer(END_OF_TEXT, AcceptAfterMinutes(1_000)).await;
    assert!(matches!(send(&mailer).await, Err(Pending(_))));
}

#[tokio::test]
async fn a_server_that_never_greets_is_an_outage() {
    let (mailer, _) = mailer(GREETING, AcceptAfterMinutes(1_000)).await;
    assert!(matches!(send(&mailer).await, Err(Outage(_))));
}

#[tokio::test]
async fn a_failure_is_sorted_by_the_step_that_met_it() {
    type Kind = fn(String) -> Failure;
    let cases: [(_, _, Kind, _); 13] = [
        (GREETING, HangUp, Outage, "hung up"),
        (GREETING, Say("554 not you"), Outage, "554"),
        ("AUTH", Say("535 no"), Outage, "--smtp-url"),
        ("MAIL", Say("550 no"), Outage, "--mail-from"),
        ("MAIL", Say("451 later"), Outage, "--mail-from"),
        ("MAIL", Say("530 log in"), Outage, "--smtp-url"),
        ("RCPT", Say("553 <orders@shop.example>: not yours"), Transient, "--mail-from"),
        ("RCPT", Say("550 ana@buyer.example blocks orders@shop.example"), Permanent, "550"),
        ("RCPT", Say("450 <ana@buyer.example> is full"), Transient, "450"),
        ("RCPT", Say("421 closing"), Pending, "421"),
        ("RCPT", HangUp, Pending, "hung up"),
        (END_OF_TEXT, HangUp, Pending, "hung up"),
        (END_OF_TEXT, Say("554 spam"), Permanent, "554"),
    ];
    for (at, act, kind, words) in cases {
        let failure = send(&mailer(at, act).await.0).await.unwrap_err();
        let cause = failure.to_string();
        assert!(cause.contains(words) && !cause.contains('@'), "{at} {act:?}: {cause}");
        assert_eq!(failure, kind(cause), "{at} {act:?}");
    }
}

#[tokio::test]
async fn a_connection_serves_the_next_mail_too() {
    let (mailer, heard) = mailer("nothing", HangUp).await;
    assert_eq!([send(&mailer).await, send(&mailer).await], [Ok(()), Ok(())]);
    assert_eq!(heard.lock().iter().filter(|word| *word == END_OF_TEXT).count(), 2);
}

#[tokio::test]
async fn a_probe_logs_in_and_names_the_sender_but_no_recipient() {
    let (mailer, heard) = mailer("nothing", HangUp).await;
    assert_eq!(mailer.probe().await, Ok(()));
    assert_eq!(*heard.lock(), ["EHLO", "AUTH", "MAIL", "RSET", "QUIT"]);
}

#[tokio::test]
async fn a_probe_names_the_cause_and_not_the_password() {
    for (at, act, words) in [
        ("AUTH", Say("535 hunter2 is wrong"), "check the login"),
        ("MAIL", Say("550 no"), "check --mail-from"),
        (GREETING, AcceptAfterMinutes(1), "did not answer within 10 s"),
    ] {
        let cause = mailer(at, act).await.0.probe().await.unwrap_err();
        assert!(cause.contains(words) && !cause.contains("hunter2"), "{cause}");
    }
}
