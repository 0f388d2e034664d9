//! A load's client, small enough to leave the processor to the server, and a slow line.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

pub(crate) struct Client {
    stream: BufReader<TcpStream>,
    token: String,
}

impl Client {
    /// Waits until the server listens.
    pub(crate) fn new(port: u16, token: &str) -> Self {
        for _ in 0..1200 {
            if let Ok(stream) = TcpStream::connect(("127.0.0.1", port)) {
                stream.set_nodelay(true).unwrap();
                return Self { stream: BufReader::new(stream), token: token.into() };
            }
            thread::sleep(Duration::from_millis(50));
        }
        panic!("nothing listens on port {port}");
    }

    /// Posts `body`, or gets the path if it is empty. The status must be 200.
    pub(crate) fn call(&mut self, path: &str, body: &str) -> String {
        let head = match body {
            "" => format!("GET {path} HTTP/1.1\r\nAccept: application/json"),
            _ => format!(
                "POST {path} HTTP/1.1\r\nAuthorization: Bearer {}\r\nContent-Length: {}",
                self.token,
                body.len()
            ),
        };
        self.stream
            .get_mut()
            .write_all(format!("{head}\r\nHost: localhost\r\n\r\n{body}").as_bytes())
            .unwrap();
        let mut head = String::new();
        while self.stream.read_line(&mut head).unwrap() > 2 {}
        let head = head.to_lowercase();
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let mut reply = String::new();
        self.stream.by_ref().take(length.parse().unwrap()).read_to_string(&mut reply).unwrap();
        assert!(head.starts_with("http/1.1 200"), "{head}{reply}");
        reply
    }
}

pub(crate) fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// A port that leads to `port`, and holds each byte back for `delay` in either direction.
pub(crate) fn delayed(port: u16, delay: Duration) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let own = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for near in listener.incoming().flatten() {
            let far = TcpStream::connect(("127.0.0.1", port)).unwrap();
            relay(near.try_clone().unwrap(), far.try_clone().unwrap(), delay);
            relay(far, near, delay);
        }
    });
    own
}

fn relay(mut from: TcpStream, mut to: TcpStream, delay: Duration) {
    let (line, arrivals) = mpsc::channel();
    to.set_nodelay(true).unwrap();
    thread::spawn(move || {
        let mut buffer = [0; 1 << 16];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            let _ = line.send((Instant::now() + delay, buffer[..count].to_vec()));
        }
    });
    thread::spawn(move || {
        for (due, bytes) in arrivals {
            thread::sleep(due - Instant::now());
            let _ = to.write_all(&bytes);
        }
        to.shutdown(std::net::Shutdown::Both)
    });
}
