//! Stands in front of somebody else's gateway.

use std::collections::HashSet;
use std::io::{Read, Write};
use std::net::TcpStream;

use parking_lot::Mutex;

use super::listener::{Listener, Request, Response};

pub struct Relay(Listener);

impl Relay {
    /// Passes each call on, and hangs up instead of replying the first time that it sees a key.
    pub fn losing_each_first_reply(port: u16) -> Self {
        let seen = Mutex::new(HashSet::new());
        Self(Listener::http(move |request| {
            let response = pass_on(request, port);
            let key = request.headers.get("idempotency-key");
            key.is_none_or(|key| !seen.lock().insert(key.clone())).then_some(response)
        }))
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.0.address)
    }
}

fn pass_on(Request { method, target, headers, body }: &Request, port: u16) -> Response {
    let headers: String =
        headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let mut server = TcpStream::connect(("127.0.0.1", port)).unwrap();
    let head = format!("{method} {target} HTTP/1.0\r\n{headers}\r\n");
    server.write_all(&[head.as_bytes(), body].concat()).unwrap();
    let mut reply = String::new();
    server.read_to_string(&mut reply).unwrap();
    let (head, body) = reply.split_once("\r\n\r\n").unwrap();
    Response::new(head.split(' ').nth(1).unwrap().parse().unwrap(), body)
}
