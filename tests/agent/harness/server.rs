//! An HTTP server on bare sockets, so that it can misbehave in ways that a library would not.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use flate2::write::GzEncoder;
use jiff::fmt::rfc2822::DateTimePrinter;
use jiff::{SignedDuration, Timestamp};

/// In every faulty reply that has room for it. Servers do echo credentials in their errors.
pub const ERROR_BODY: &str = "planted-in-an-error-body";

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    pub query: BTreeMap<String, String>,
    pub authorization: Option<String>,
    pub body: String,
    pub arrived: Instant,
}

pub enum Reply {
    Json(String),
    Fault(Fault),
    /// Asked again and again for more to send. None cuts the connection.
    Stream(Box<dyn FnMut() -> Option<String>>),
}

#[derive(Clone, Debug)]
pub enum Fault {
    Status(u16),
    /// A status, and the seconds to wait.
    RetryAfter(u16, u32),
    Redirect(String),
    Disconnect,
    Hang,
    Trickle,
    Endless,
    GzipBomb,
    Html,
    DeepNesting,
    CutShort,
    /// Valid JSON from some other service.
    Foreign,
}

pub struct Server {
    pub url: String,
    address: SocketAddr,
    shared: Arc<Shared>,
}

type Interceptor = Box<dyn FnMut(&Request) -> Option<Reply> + Send>;

struct Shared {
    answer: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    /// Each applies to the paths that end so.
    faults: Mutex<Vec<(&'static str, Fault)>>,
    interceptor: Mutex<Interceptor>,
    /// How far ahead the `Date` header is. Without it, there is no such header.
    skew: Mutex<Option<SignedDuration>>,
    requests: Mutex<Vec<Request>>,
    stopped: AtomicBool,
}

impl Server {
    pub fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let shared = Arc::new(Shared {
            answer: Box::new(answer),
            faults: Mutex::default(),
            interceptor: Mutex::new(Box::new(|_| None)),
            skew: Mutex::default(),
            requests: Mutex::default(),
            stopped: AtomicBool::new(false),
        });
        let serving = shared.clone();
        thread::spawn(move || {
            for stream in listener.incoming().take_while(|_| !serving.stopped.load(Ordering::SeqCst)) {
                let serving = serving.clone();
                // An error is the client hanging up.
                thread::spawn(move || serving.serve(stream?));
            }
        });
        Self { url: format!("http://{address}"), address, shared }
    }

    pub fn accepting_anything() -> Self {
        Self::start(|_| Reply::Json("{}".into()))
    }

    /// Also cuts open streams.
    pub fn fail(&self, fault: Fault) {
        self.fail_at("", fault);
    }

    pub fn fail_at(&self, path_end: &'static str, fault: Fault) {
        self.shared.faults.lock().unwrap().insert(0, (path_end, fault));
    }

    /// Sees each request first, as a proxy would, and may answer it.
    pub fn intercept(&self, answer: impl FnMut(&Request) -> Option<Reply> + Send + 'static) {
        *self.shared.interceptor.lock().unwrap() = Box::new(answer);
    }

    pub fn set_clock_ahead(&self, skew: SignedDuration) {
        *self.shared.skew.lock().unwrap() = Some(skew);
    }

    pub fn recover(&self) {
        self.shared.faults.lock().unwrap().clear();
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }

    pub fn requests_to(&self, path_end: &str) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.path.ends_with(path_end)).collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::SeqCst);
        TcpStream::connect(self.address).ok();
    }
}

impl Shared {
    fn fault(&self, request: &Request) -> Option<Fault> {
        let faults = self.faults.lock().unwrap();
        faults.iter().find(|(end, _)| request.path.ends_with(end)).map(|entry| entry.1.clone())
    }

    fn date_header(&self) -> String {
        let Some(skew) = *self.skew.lock().unwrap() else { return String::new() };
        let date = DateTimePrinter::new().timestamp_to_rfc9110_string(&(Timestamp::now() + skew)).unwrap();
        format!("Date: {date}\r\n")
    }

    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let request = read_request(&stream)?;
        let intercepted = self.interceptor.lock().unwrap()(&request);
        let reply = intercepted.or_else(|| self.fault(&request).map(Reply::Fault));
        let reply = reply.unwrap_or_else(|| (self.answer)(&request));
        self.requests.lock().unwrap().push(request.clone());
        match reply {
            Reply::Json(body) => whole(&mut stream, 200, &self.date_header(), body.as_bytes()),
            Reply::Fault(fault) => misbehave(&mut stream, fault),
            Reply::Stream(mut more) => {
                chunks(&mut stream, &self.date_header(), Duration::from_millis(20), || {
                    let open = self.fault(&request).is_none() && !self.stopped.load(Ordering::SeqCst);
                    open.then(&mut more).flatten()
                })
            }
        }
    }
}

fn read_request(stream: &TcpStream) -> io::Result<Request> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let target = head.first().and_then(|line| line.split(' ').nth(1)).ok_or(io::ErrorKind::UnexpectedEof)?;
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let header = |wanted: &str| {
        let mut headers = head.iter().filter_map(|line| line.split_once(": "));
        headers.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value.to_owned())
    };
    let mut body = String::new();
    reader
        .take(header("content-length").map_or(0, |length| length.parse().unwrap()))
        .read_to_string(&mut body)?;
    let query = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
    Ok(Request {
        path: path.into(),
        query,
        authorization: header("authorization"),
        body,
        arrived: Instant::now(),
    })
}

fn misbehave(stream: &mut TcpStream, fault: Fault) -> io::Result<()> {
    let mut ok = |body: String| whole(stream, 200, "", body.as_bytes());
    match fault {
        Fault::Html => ok(format!("<!DOCTYPE html><title>Sign in</title>{ERROR_BODY}\n")),
        Fault::CutShort => ok(format!(r#"{{"{ERROR_BODY}"#)),
        Fault::Foreign => ok(format!("{{\"metadata\": {{}}, \"message\": \"{ERROR_BODY}\"}}\n")),
        Fault::DeepNesting => {
            let opening =
                r#"{"scheduler":{"schedulerInfo":"#.to_owned() + &r#"{"queues":{"queue":"#.repeat(20_000);
            ok(format!("{opening}null{}\n", "}}".repeat(20_001)))
        }
        Fault::Status(status) => {
            whole(stream, status, "", format!(r#"{{"message": "{ERROR_BODY}"}}"#).as_bytes())
        }
        Fault::RetryAfter(status, seconds) => {
            whole(stream, status, &format!("Retry-After: {seconds}\r\n"), b"{}")
        }
        Fault::Redirect(to) => whole(stream, 307, &format!("Location: {to}/?ticket={ERROR_BODY}\r\n"), b""),
        Fault::Disconnect => Ok(()),
        Fault::Hang => io::copy(stream, &mut io::sink()).map(drop),
        Fault::Trickle => chunks(stream, "", Duration::from_millis(20), || Some(" ".into())),
        Fault::Endless => chunks(stream, "", Duration::ZERO, || Some(" ".repeat(1 << 16))),
        Fault::GzipBomb => {
            let mut bomb = GzEncoder::new(Vec::new(), flate2::Compression::fast());
            bomb.write_all(&vec![b' '; 2 << 20])?;
            whole(stream, 200, "Content-Encoding: gzip\r\n", &bomb.finish()?)
        }
    }
}

fn whole(stream: &mut TcpStream, status: u16, headers: &str, body: &[u8]) -> io::Result<()> {
    let head =
        format!("HTTP/1.1 {status} \r\nConnection: close\r\n{headers}Content-Length: {}\r\n\r\n", body.len());
    stream.write_all(&[head.as_bytes(), body].concat())
}

/// Never sends the chunk that ends a body properly.
fn chunks(
    stream: &mut TcpStream,
    headers: &str,
    pause: Duration,
    mut more: impl FnMut() -> Option<String>,
) -> io::Result<()> {
    let head = format!("HTTP/1.1 200 OK\r\nConnection: close\r\n{headers}Transfer-Encoding: chunked\r\n\r\n");
    stream.write_all(head.as_bytes())?;
    while let Some(chunk) = more() {
        if !chunk.is_empty() {
            stream.write_all(format!("{:x}\r\n{chunk}\r\n", chunk.len()).as_bytes())?;
        }
        thread::sleep(pause);
    }
    Ok(())
}
