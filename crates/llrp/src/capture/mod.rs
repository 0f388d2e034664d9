//! Finds the messages in a file of any kind: binary, hex, pcap, pcapng, XML or JSON.

mod error;
mod hex_dump;
mod packets;
mod resync;
mod tcp;

use std::io::{self, Read};
use std::net::SocketAddr;
use std::ops::ControlFlow;
use std::time::SystemTime;

use tagvouch_text::encoding;

use crate::{Deframer, Message, text};
pub use error::CaptureError;

/// A message, and what a packet capture knows about it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Captured {
    pub message: Message,
    /// The packet that completed it, if the file is a packet capture.
    pub packet: Option<Packet>,
}

/// When and between whom a packet travelled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Packet {
    /// Its place in the capture, from 1, as Wireshark counts.
    pub number: u64,
    pub time: SystemTime,
    pub from: SocketAddr,
    pub to: SocketAddr,
}

/// Receives each message or fault in turn, and says whether to go on.
type Receiver<'a> = dyn FnMut(Result<Captured, CaptureError>) -> ControlFlow<()> + 'a;

/// Reads a file, recognised by its content, and gives `receive` each message or fault.
///
/// It carries on after a fault wherever the next message can still be found. Binary files and
/// packet captures are streamed, and may have any size; text is limited to 128 MiB.
pub fn read(
    mut input: impl Read + Send,
    mut receive: impl FnMut(Result<Captured, CaptureError>) -> ControlFlow<()>,
) -> io::Result<()> {
    let mut start = Vec::new();
    input.by_ref().take(4096).read_to_end(&mut start)?;
    let whole = start.as_slice().chain(input);
    if packets::is_capture(&start) {
        let _ = packets::read(whole, &mut receive);
        Ok(())
    } else if is_text(&start) {
        read_text(whole, &mut receive)
    } else {
        read_binary(whole, &mut receive)
    }
}

/// A header's length field always has a zero byte or a 1, which text has only as UTF-16. And a
/// header starts with a control character, which text has only as white space.
fn is_text(start: &[u8]) -> bool {
    let text = encoding::decode(&start[..start.len().min(32)]);
    text.chars().all(|character| !character.is_ascii_control() || character.is_whitespace())
}

fn read_text(input: impl Read, receive: &mut Receiver<'_>) -> io::Result<()> {
    let mut bytes = Vec::new();
    input.take(text::LIMIT + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > text::LIMIT {
        return end_with(CaptureError::TooLarge, receive);
    }
    let text = encoding::decode(&bytes);
    if !text.trim_start().starts_with(['<', '{', '[']) {
        return match hex_dump::parse(&text) {
            Ok(bytes) => read_binary(bytes.as_slice(), receive),
            Err(problem) => end_with(problem, receive),
        };
    }
    // Unlike a hex dump, these forms hold strings.
    if let Err(error) = encoding::decode_strictly(&bytes) {
        return end_with(error.into(), receive);
    }
    let captured = |message| Ok(Captured { message, packet: None });
    let _ = match text::parse(&text) {
        Ok(messages) => messages.into_iter().map(captured).try_for_each(receive),
        Err(errors) => errors.into_iter().try_for_each(|error| receive(Err(error.into()))),
    };
    Ok(())
}

/// For a fault after which nothing more can be read.
fn end_with(fault: CaptureError, receive: &mut Receiver<'_>) -> io::Result<()> {
    let _ = receive(Err(fault));
    Ok(())
}

fn read_binary(mut input: impl Read, receive: &mut Receiver<'_>) -> io::Result<()> {
    let (mut deframer, mut chunk) = (Deframer::default(), vec![0; 1 << 16]);
    let (mut total, mut number) = (0, 1);
    loop {
        let place = format!("message {number}, from byte {}", total - deframer.pending());
        let found = match deframer.next_frame() {
            Ok(Some(frame)) => Message::decode(frame),
            Ok(None) => match input.read(&mut chunk)? {
                0 if deframer.pending() == 0 => return Ok(()),
                0 => return end_with(CaptureError::CutShort("file").at(place), receive),
                count => {
                    deframer.push(&chunk[..count]);
                    total += count;
                    continue;
                }
            },
            Err(error) if number == 1 => {
                return end_with(CaptureError::FirstFrame(error).at(place), receive);
            }
            Err(error) => return end_with(CaptureError::Frame(error).at(place), receive),
        };
        number += 1;
        let found = found.map(|message| Captured { message, packet: None });
        if receive(found.map_err(|error| CaptureError::Decode(error).at(place))).is_break() {
            return Ok(());
        }
    }
}
