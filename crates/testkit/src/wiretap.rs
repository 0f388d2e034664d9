//! A relay in front of a plain LLRP reader, which notes its lamps and its photo eye as an electrician
//! would see them.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::SystemTime;

const SET_READER_CONFIG: u8 = 3;
const READER_EVENT_NOTIFICATION: u8 = 63;
/// The headers of the parameters GPOWriteData and GPIEvent, which a port and a level follow.
const OUTPUT: [u8; 4] = [0, 219, 0, 7];
const INPUT: [u8; 4] = [0, 248, 0, 7];

/// A port that went high or low.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Edge {
    pub time: SystemTime,
    pub is_output: bool,
    pub port: u8,
    pub high: bool,
}

pub struct Wiretap {
    /// For the gateway to dial.
    pub address: String,
    edges: Arc<Mutex<Vec<Edge>>>,
    links: Arc<Mutex<Vec<TcpStream>>>,
}

impl Wiretap {
    /// `reader` is an `llrp://` address.
    pub fn start(reader: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("llrp://{}", listener.local_addr().unwrap());
        let tap = Self { address, edges: Arc::default(), links: Arc::default() };
        let (edges, links) = (tap.edges.clone(), tap.links.clone());
        let reader = reader.trim_start_matches("llrp://").to_owned();
        thread::spawn(move || {
            for gateway in listener.incoming().flatten() {
                let Ok(reader) = TcpStream::connect(&reader) else { continue };
                for (from, to) in [(&gateway, &reader), (&reader, &gateway)] {
                    let (from, to, edges) =
                        (from.try_clone().unwrap(), to.try_clone().unwrap(), edges.clone());
                    thread::spawn(move || {
                        relay(&from, &to, &edges).or_else(|_| to.shutdown(Shutdown::Both))
                    });
                }
                links.lock().unwrap().push(gateway);
            }
        });
        tap
    }

    /// Every change so far. All ports begin low.
    pub fn edges(&self) -> Vec<Edge> {
        self.edges.lock().unwrap().clone()
    }

    /// The outputs' changes, such as `+1 -1 +2`.
    pub fn lamps(&self) -> String {
        let outputs = self.edges().into_iter().filter(|edge| edge.is_output);
        Vec::from_iter(outputs.map(|it| format!("{}{}", if it.high { '+' } else { '-' }, it.port)))
            .join(" ")
    }

    /// Breaks the link. The gateway may dial again.
    pub fn cut(&self) {
        self.links.lock().unwrap().drain(..).for_each(|link| drop(link.shutdown(Shutdown::Both)));
    }
}

fn relay(mut from: &TcpStream, mut to: &TcpStream, edges: &Mutex<Vec<Edge>>) -> io::Result<()> {
    to.set_nodelay(true)?;
    loop {
        let mut message = vec![0; 10];
        from.read_exact(&mut message)?;
        message.resize(
            u32::from_be_bytes([message[2], message[3], message[4], message[5]]) as usize,
            0,
        );
        from.read_exact(&mut message[10..])?;
        let is_output = message[1] == SET_READER_CONFIG;
        let header = if is_output { OUTPUT } else { INPUT };
        let parameters = message[10..].windows(7).filter(|bytes| bytes.starts_with(&header));
        for bytes in parameters.filter(|_| is_output || message[1] == READER_EVENT_NOTIFICATION) {
            let (port, high, mut edges) = (bytes[5], bytes[6] & 0x80 != 0, edges.lock().unwrap());
            let last = edges.iter().rfind(|edge| (edge.is_output, edge.port) == (is_output, port));
            if last.is_some_and(|edge| edge.high) != high {
                edges.push(Edge { time: SystemTime::now(), is_output, port, high });
            }
        }
        to.write_all(&message)?;
    }
}
