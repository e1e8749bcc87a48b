//! Just enough HTTP/1.1: one request at a time on a kept-alive connection, with reused buffers.

use std::fmt::Arguments;
use std::io::Write;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

/// Servers close idle connections, and a request must not race with that.
const IDLE_MAX: Duration = Duration::from_secs(3);

pub struct Connection {
    address: SocketAddr,
    stream: Option<TcpStream>,
    last_used: Instant,
    request: Vec<u8>,
    response: Vec<u8>,
}

pub struct Answer<'a> {
    pub status: u16,
    pub replayed: bool,
    pub body: &'a [u8],
}

struct Head {
    status: u16,
    replayed: bool,
    body_start: usize,
    body_end: usize,
}

impl Connection {
    pub fn new(address: SocketAddr) -> Self {
        let response = Vec::with_capacity(4096);
        Self { address, stream: None, last_used: Instant::now(), request: Vec::new(), response }
    }

    pub async fn get(&mut self, path: Arguments<'_>) -> Result<Answer<'_>> {
        self.request.clear();
        write!(self.request, "GET {path} HTTP/1.1\r\nhost: {}\r\n\r\n", self.address)?;
        self.exchange().await
    }

    pub async fn post(
        &mut self,
        path: Arguments<'_>,
        key: Option<&str>,
        json: &str,
    ) -> Result<Answer<'_>> {
        self.request.clear();
        write!(self.request, "POST {path} HTTP/1.1\r\nhost: {}\r\n", self.address)?;
        if let Some(key) = key {
            write!(self.request, "idempotency-key: {key}\r\n")?;
        }
        write!(self.request, "content-type: application/json\r\n")?;
        write!(self.request, "content-length: {}\r\n\r\n{json}", json.len())?;
        self.exchange().await
    }

    async fn exchange(&mut self) -> Result<Answer<'_>> {
        // Taken, so that a failed exchange leaves no half-read connection behind.
        let mut stream = match self.stream.take() {
            Some(stream) if self.last_used.elapsed() < IDLE_MAX => stream,
            _ => TcpStream::connect(self.address).await?,
        };
        stream.write_all(&self.request).await?;
        self.response.clear();
        let head = loop {
            ensure!(stream.read_buf(&mut self.response).await? > 0, "connection closed");
            if let Some(head) = parse_whole(&self.response)? {
                break head;
            }
        };
        self.stream = Some(stream);
        self.last_used = Instant::now();
        let body = &self.response[head.body_start..head.body_end];
        Ok(Answer { status: head.status, replayed: head.replayed, body })
    }
}

/// Gives nothing until the body has arrived too.
fn parse_whole(bytes: &[u8]) -> Result<Option<Head>> {
    let mut headers = [httparse::EMPTY_HEADER; 24];
    let mut response = httparse::Response::new(&mut headers);
    let httparse::Status::Complete(body_start) = response.parse(bytes)? else {
        return Ok(None);
    };
    let header =
        |name| response.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
    let length = header("content-length").context("an answer without content-length")?;
    let head = Head {
        status: response.code.context("an answer without a status")?,
        replayed: header("idempotent-replayed").is_some(),
        body_start,
        body_end: body_start + str::from_utf8(length.value)?.parse::<usize>()?,
    };
    Ok((bytes.len() >= head.body_end).then_some(head))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_whole_only_with_its_last_byte() {
        let bytes =
            b"HTTP/1.1 202 Accepted\r\nContent-Length: 2\r\nIdempotent-Replayed: true\r\n\r\n{}";
        assert!((0..bytes.len()).all(|cut| parse_whole(&bytes[..cut]).unwrap().is_none()));

        let head = parse_whole(bytes).unwrap().unwrap();
        assert_eq!((head.status, head.replayed), (202, true));
        assert_eq!(&bytes[head.body_start..head.body_end], b"{}");
    }
}
