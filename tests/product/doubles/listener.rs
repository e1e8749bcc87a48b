//! A server with a thread for each connection, and just enough HTTP.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Weak};
use std::thread;

use parking_lot::Mutex;

pub type Connection<'a> = BufReader<&'a TcpStream>;

pub struct Listener {
    pub address: SocketAddr,
    /// The open connections, or `None` while it is down.
    open: Arc<Mutex<Option<Vec<Weak<TcpStream>>>>>,
}

impl Listener {
    pub fn start(talk: impl Fn(Connection<'_>) -> io::Result<()> + Send + Sync + 'static) -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        let listener =
            Self { address: socket.local_addr().unwrap(), open: Arc::new(Some(Vec::new()).into()) };
        let (open, talk) = (Arc::downgrade(&listener.open), Arc::new(talk));
        thread::spawn(move || {
            for stream in socket.incoming().flatten().map(Arc::new) {
                let Some(open) = open.upgrade() else { return };
                if let Some(open) = &mut *open.lock() {
                    open.push(Arc::downgrade(&stream));
                    let talk = talk.clone();
                    thread::spawn(move || talk(BufReader::new(&stream)));
                }
            }
        });
        listener
    }

    /// `answer` returns `None` to hang up instead.
    pub fn http(answer: impl Fn(&Request) -> Option<Response> + Send + Sync + 'static) -> Self {
        Self::start(move |mut connection| {
            while let Some(response) = answer(&Request::read(&mut connection)?) {
                let Response { status, headers, body } = response;
                let length = body.len();
                let head = format!("HTTP/1.1 {status} \r\n{headers}Content-Length: {length}");
                say(&connection, &format!("{head}\r\n\r\n{body}"))?;
            }
            Ok(())
        })
    }

    /// While down it cuts every connection. It keeps its port, which another test might take.
    pub fn set_up(&self, is_up: bool) {
        let mut open = self.open.lock();
        if is_up {
            open.get_or_insert_default();
        } else {
            for stream in open.take().iter().flatten().filter_map(Weak::upgrade) {
                let _ = stream.shutdown(Shutdown::Both);
            }
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.set_up(false);
        // The accepting thread ends when it next wakes and finds the old list gone.
        self.open = Arc::default();
        let _ = TcpStream::connect(self.address);
    }
}

pub fn hear(connection: &mut Connection<'_>) -> io::Result<String> {
    let mut line = String::new();
    connection.read_line(&mut line)?;
    line.strip_suffix("\r\n").map(String::from).ok_or(io::ErrorKind::UnexpectedEof.into())
}

pub fn say(connection: &Connection<'_>, text: &str) -> io::Result<()> {
    let mut stream = *connection.get_ref();
    stream.write_all(text.as_bytes())
}

pub struct Request {
    pub method: String,
    pub target: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    fn read(connection: &mut Connection<'_>) -> io::Result<Self> {
        let start = hear(connection)?;
        let mut words = start.split(' ').map(String::from);
        let mut headers = HashMap::new();
        while let Some((name, value)) = hear(connection)?.split_once(": ") {
            headers.insert(name.to_lowercase(), value.to_owned());
        }
        let mut body = vec![0; headers.get("content-length").map_or(0, |n| n.parse().unwrap())];
        connection.read_exact(&mut body)?;
        Ok(Self { method: words.next().unwrap(), target: words.next().unwrap(), headers, body })
    }
}

#[derive(Clone)]
pub struct Response {
    pub status: u16,
    /// Whole lines.
    headers: String,
    pub body: String,
}

impl Response {
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self { status, headers: String::new(), body: body.to_string() }
    }

    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }
}
