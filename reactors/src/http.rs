//! Calls to one outside HTTP server, at the pace that it asks for.

use std::error::Error;
use std::time::{Duration, SystemTime};

use ciranda_runtime::Failure;
use parking_lot::Mutex;
use reqwest::header::{DATE, HeaderMap, RETRY_AFTER};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, Url};
use tokio::time::{Instant, sleep_until};

use crate::BadSetting;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const CALL_TIMEOUT: Duration = Duration::from_secs(30);
/// For a 429 that names no time.
const PAUSE_DEFAULT: Duration = Duration::from_secs(1);
const PAUSE_MAX: Duration = Duration::from_secs(300);

pub(crate) struct Peer {
    /// The server's name in messages. Its URL is not shown, since that may hold a secret.
    name: &'static str,
    client: Client,
    paused_until: Mutex<Instant>,
}

pub(crate) fn web_url(url: &str) -> Option<Url> {
    Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

impl Peer {
    pub fn new(name: &'static str) -> Result<Self, BadSetting> {
        let client = Client::builder()
            .user_agent(concat!("Ciranda/", env!("CARGO_PKG_VERSION")))
            .redirect(Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(CALL_TIMEOUT)
            .build()
            .map_err(|error| BadSetting(format!("cannot set up calls to {name}: {error}")))?;
        Ok(Self { name, client, paused_until: Mutex::new(Instant::now()) })
    }

    /// Builds a request, after waiting out any pause that the server asked of an earlier call.
    pub async fn request(&self, method: Method, url: Url) -> RequestBuilder {
        let until = *self.paused_until.lock();
        if until > Instant::now() {
            sleep_until(until).await;
        }
        self.client.request(method, url)
    }

    /// A 429 is an outage, and 502 to 504 leave this one call without a final answer. Any other
    /// status is the caller's to judge.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let response = request.send().await.map_err(|error| self.unreachable(error))?;
        let status = response.status();
        match status.as_u16() {
            429 => self.pause(retry_after(response.headers()).unwrap_or(PAUSE_DEFAULT)),
            500.. => self.pause(retry_after(response.headers()).unwrap_or_default()),
            _ => {}
        }
        match status.as_u16() {
            429 => Err(Failure::Outage(self.answered(status))),
            502..=504 => Err(Failure::Pending(self.answered(status))),
            _ => Ok(response),
        }
    }

    fn pause(&self, asked: Duration) {
        let mut until = self.paused_until.lock();
        *until = (Instant::now() + asked.min(PAUSE_MAX)).max(*until);
    }

    pub fn answered(&self, status: StatusCode) -> String {
        format!("{} answered {status}", self.name)
    }

    /// Only a failure to connect is an outage. A stall or a break after that may be the fault of
    /// this one call, which must not hold up the others.
    pub fn unreachable(&self, error: reqwest::Error) -> Failure {
        let error = error.without_url();
        let mut cause: &dyn Error = &error;
        while let Some(deeper) = cause.source() {
            cause = deeper;
        }
        if error.is_connect() {
            Failure::Outage(format!("cannot connect to {}: {cause}", self.name))
        } else {
            Failure::Pending(format!("no answer from {}: {cause}", self.name))
        }
    }
}

/// A date is measured from the answer's own `Date`, so that the two clocks need not agree.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let date = |name| httpdate::parse_http_date(text(name)?).ok();
    if let Ok(seconds) = text(RETRY_AFTER)?.parse() {
        return Some(Duration::from_secs(seconds));
    }
    date(RETRY_AFTER)?.duration_since(date(DATE).unwrap_or_else(SystemTime::now)).ok()
}

#[cfg(test)]
pub(crate) mod tests {
    use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
    use tokio::net::{TcpListener, TcpSocket};
    use tokio::task::JoinHandle;

    use super::*;

    /// A server that says this to one request, and hangs up. Its task gives the request's head.
    pub async fn answering(answer: String) -> (Url, JoinHandle<String>) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/hunter2", listener.local_addr().unwrap());
        let serve = async move {
            let mut stream = BufReader::new(listener.accept().await.unwrap().0);
            let mut head = String::new();
            while stream.read_line(&mut head).await.unwrap() > "\r\n".len() {}
            stream.write_all(answer.as_bytes()).await.unwrap();
            head
        };
        (url.parse().unwrap(), tokio::spawn(serve))
    }

    async fn verdict(url: Url) -> &'static str {
        let peer = Peer::new("the server").unwrap();
        let call = async {
            let response = peer.send(peer.request(Method::GET, url).await).await?;
            response.bytes().await.map_err(|error| peer.unreachable(error))
        };
        match call.await {
            Ok(_) => "answered",
            Err(failure) if failure.to_string().contains("hunter2") => panic!("{failure}"),
            Err(Failure::Outage(_)) => "outage",
            Err(Failure::Pending(_)) => "pending",
            Err(other) => panic!("{other:?} would end as a dead letter"),
        }
    }

    #[tokio::test]
    async fn only_no_connection_and_429_are_outages() {
        for (answer, expected) in [
            ("HTTP/1.1 429 \r\n\r\n", "outage"),
            ("HTTP/1.1 500 \r\n\r\n", "answered"),
            ("HTTP/1.1 502 \r\n\r\n", "pending"),
            ("HTTP/1.1 503 \r\n\r\n", "pending"),
            ("HTTP/1.1 504 \r\n\r\n", "pending"),
            ("", "pending"),
            ("HTTP/1.1 200 \r\nContent-Length: 9\r\n\r\nhalf", "pending"),
        ] {
            assert_eq!(verdict(answering(answer.into()).await.0).await, expected, "{answer}");
        }
        // Bound, so that no other test takes the port, but not listening.
        let closed = TcpSocket::new_v4().unwrap();
        closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let url = format!("http://{}/hunter2", closed.local_addr().unwrap());
        assert_eq!(verdict(url.parse().unwrap()).await, "outage");
    }

    #[tokio::test]
    async fn a_call_that_times_out_is_pending() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let stall = async {
            let mut stream = BufReader::new(listener.accept().await.unwrap().0);
            stream.fill_buf().await.unwrap();
            tokio::time::pause();
            stream
        };
        assert_eq!(tokio::join!(verdict(url.parse().unwrap()), stall).0, "pending");
    }

    #[test]
    fn retry_after_is_seconds_or_a_date_by_the_servers_clock() {
        let wait = |after: &str, date: Option<&str>| {
            let mut headers = HeaderMap::from_iter([(RETRY_AFTER, after.parse().unwrap())]);
            headers.extend(date.map(|date| (DATE, date.parse().unwrap())));
            retry_after(&headers).map(|wait| wait.as_secs())
        };
        let long_ago = Some("Sun, 06 Nov 1994 08:49:00 GMT");
        assert_eq!(wait("7", long_ago), Some(7));
        assert_eq!(wait("Sun, 06 Nov 1994 08:49:37 GMT", long_ago), Some(37));
        assert_eq!(wait("Sunday, 06-Nov-94 08:49:37 GMT", long_ago), Some(37));
        assert_eq!(wait("Sun, 06 Nov 1994 08:48:00 GMT", long_ago), None);
        assert_eq!(wait("soon", long_ago), None);
        let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3_600));
        assert!(matches!(wait(&in_an_hour, None), Some(3_000..=3_600)));
    }
}
