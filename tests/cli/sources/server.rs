//! A web server that answers by a function, and keeps what it was asked.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

/// A client that has run away is refused after this many requests, so that it cannot swamp the
/// machine.
pub(super) const REQUEST_LIMIT: usize = 60;

pub(super) struct Server {
    /// With the port.
    pub host: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

#[derive(Clone)]
pub(super) struct Request {
    pub method: String,
    pub path: String,
    pub query: String,
    pub body: Vec<u8>,
    headers: Vec<String>,
}

pub(super) struct Response {
    status: u16,
    headers: Vec<String>,
    body: Vec<u8>,
}

impl Server {
    /// Serves until the tests end.
    pub(super) fn start(answer: impl Fn(&Request) -> Response + Send + 'static) -> Self {
        Self::with_transport(Ok, answer)
    }

    /// `wrap` puts a layer such as TLS around each connection.
    pub(super) fn with_transport<Stream: Read + Write>(
        wrap: impl Fn(TcpStream) -> io::Result<Stream> + Send + 'static,
        answer: impl Fn(&Request) -> Response + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&requests);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten().flat_map(wrap) {
                // A client that refuses the certificate sends no request.
                let Ok(request) = Request::read(&mut stream) else {
                    continue;
                };
                log.lock().unwrap().push(request.clone());
                let response = if log.lock().unwrap().len() > REQUEST_LIMIT {
                    Response::status(403)
                } else {
                    answer(&request)
                };
                _ = response.write(&mut stream);
            }
        });
        Self { host, requests }
    }

    /// Serves each file at its path, and 404 elsewhere.
    pub(super) fn with_files(files: Vec<(&'static str, Vec<u8>)>) -> Self {
        Self::start(
            move |request| match files.iter().find(|(path, _)| *path == request.path) {
                Some((_, bytes)) => Response::ok(bytes.clone()),
                None => Response::status(404),
            },
        )
    }

    pub(super) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.host)
    }

    pub(super) fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

impl Request {
    fn read(stream: impl Read) -> io::Result<Self> {
        let mut reader = BufReader::new(stream);
        let mut lines = reader.by_ref().lines();
        let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
        let headers = lines
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty());
        let words: Vec<_> = first.split(' ').collect();
        let (path, query) = words[1].split_once('?').unwrap_or((words[1], ""));
        let mut request = Self {
            method: words[0].to_owned(),
            path: path.to_owned(),
            query: query.to_owned(),
            headers: headers.collect(),
            body: Vec::new(),
        };
        let length = request.header("content-length").unwrap_or("0");
        reader
            .take(length.parse().unwrap())
            .read_to_end(&mut request.body)?;
        Ok(request)
    }

    pub(super) fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.headers.iter().filter_map(|line| line.split_once(": "));
        let (_, value) = headers.find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        Some(value)
    }

    /// The `user:password` that it came with.
    pub(super) fn credentials(&self) -> Option<String> {
        let encoded = self.header("authorization")?.strip_prefix("Basic ")?;
        String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()
    }
}

impl Response {
    pub(super) fn ok(body: impl Into<Vec<u8>>) -> Self {
        Self {
            body: body.into(),
            ..Self::status(200)
        }
    }

    pub(super) fn status(status: u16) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: Vec::new(),
        }
    }

    pub(super) fn header(mut self, line: &str) -> Self {
        self.headers.push(line.to_owned());
        self
    }

    fn write(self, mut stream: impl Write) -> io::Result<()> {
        let mut lines = vec![
            format!("HTTP/1.1 {} -", self.status),
            format!("Content-Length: {}", self.body.len()),
            // One thread serves all, so no client may keep its connection.
            "Connection: close".to_owned(),
        ];
        lines.extend(self.headers);
        let head = lines.join("\r\n") + "\r\n\r\n";
        stream.write_all(&[head.into_bytes(), self.body].concat())?;
        stream.flush()
    }
}
