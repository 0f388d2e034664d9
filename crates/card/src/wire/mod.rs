//! APDUs, counted, timed and logged, and the storage-card commands of PC/SC part 3.

mod frames;

use std::time::{Duration, Instant};

use itertools::Itertools;
use zeroize::Zeroizing;

use crate::{Dialect, Error, Kind};

pub(crate) const DONE: u16 = 0x9000;

/// A reader with a card on it, held for our use alone.
pub trait Transport {
    fn name(&self) -> &str;

    /// The card's answer to reset.
    fn atr(&self) -> Vec<u8>;

    /// Sends an APDU, and returns the reply with its status word.
    fn transmit(&mut self, apdu: &[u8]) -> Result<Vec<u8>, Error>;

    /// Selects the card again, which it needs after it has refused anything.
    fn reselect(&mut self) -> Result<(), Error>;

    /// The time that a simulated card has spent so far.
    fn modelled_time(&self) -> Option<Duration> {
        None
    }
}

/// What an operation took.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    pub apdus: u32,
    /// The time in the reader and the card.
    pub time: Duration,
    /// Whether that time is a virtual card's, which has no USB in it, and not a measurement.
    pub modelled: bool,
}

impl Usage {
    /// Where its time comes from: `modelled` or `measured`.
    pub fn source(&self) -> &'static str {
        if self.modelled { "modelled" } else { "measured" }
    }
}

/// One APDU and its reply. Keys and passwords show as `**`.
#[derive(Debug, Clone)]
pub struct Exchange {
    /// The command, as spaced hex.
    pub command: String,
    /// The reply and its status word, as spaced hex. Empty if none came.
    pub reply: String,
    /// What the command asks, in words.
    pub meaning: String,
    /// What the reply says, in words.
    pub outcome: &'static str,
    pub time: Duration,
}

/// The bytes of an APDU that went on to the card, and of its reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Traffic {
    pub sent: usize,
    pub received: usize,
}

pub(crate) struct Wire<'a> {
    pub(crate) transport: &'a mut dyn Transport,
    pub(crate) dialect: Dialect,
    pub(crate) kind: Kind,
    /// As the card gave it when it was selected, so it may be random.
    pub(crate) uid: Vec<u8>,
    pub(crate) usage: Usage,
    pub(crate) traffic: Vec<Traffic>,
    pub(crate) has_authenticated: bool,
    /// Whether the reader has opened a transparent session, and is to close it.
    is_transparent: bool,
    /// The card has refused something, and is deaf until it is selected again.
    pub(crate) halted: bool,
    log: Option<&'a mut dyn FnMut(&Exchange)>,
}

type Bytes = Zeroizing<Vec<u8>>;
/// `None` if the card refuses, or its reply has the wrong length.
type Answer = Result<Option<Bytes>, Error>;

impl<'a> Wire<'a> {
    pub(crate) fn open(
        transport: &'a mut dyn Transport,
        dialect: Option<Dialect>,
        log: Option<&'a mut dyn FnMut(&Exchange)>,
    ) -> Result<Self, Error> {
        let dialect = dialect.unwrap_or_else(|| Dialect::of_reader(transport.name()));
        let (kind, time) = (Kind::from_atr(&transport.atr())?, transport.modelled_time());
        let usage = Usage { apdus: 0, time: time.unwrap_or_default(), modelled: time.is_some() };
        let mut wire = Self {
            transport,
            dialect,
            kind,
            uid: Vec::new(),
            usage,
            traffic: Vec::new(),
            has_authenticated: false,
            is_transparent: false,
            halted: false,
            log,
        };
        wire.uid = wire.get_uid()?;
        Ok(wire)
    }

    fn get_uid(&mut self) -> Result<Vec<u8>, Error> {
        match self.send(&[0xFF, 0xCA, 0, 0, 0], "get the UID".into())? {
            (uid, DONE) if matches!(uid.len(), 4 | 7 | 10) => Ok(uid.to_vec()),
            (_, status) => Err(Error::Reader { command: "get the UID", status }),
        }
    }

    /// Selects a halted card again, and makes sure that it is the same one.
    pub(crate) fn wake(&mut self) -> Result<(), Error> {
        if self.halted {
            self.end_transparent_session()?;
            self.timed(|transport| transport.reselect()).0?;
            if self.get_uid()? != self.uid && !is_random(&self.uid) {
                return Err(Error::Removed);
            }
            self.halted = false;
        }
        Ok(())
    }

    pub(crate) fn read(&mut self, unit: usize, length: usize) -> Answer {
        self.read_if(unit, length, |given| given == length)
    }

    /// As [`read`](Self::read), but the reader may give fewer whole units.
    pub(crate) fn read_up_to(&mut self, unit: usize, length: usize) -> Answer {
        let unit_len = self.kind.unit_len();
        self.read_if(unit, length, |given| (1..=length).contains(&given) && given % unit_len == 0)
    }

    fn read_if(&mut self, unit: usize, length: usize, fits: impl Fn(usize) -> bool) -> Answer {
        let meaning = format!("read {length} bytes at {}", self.kind.place(unit));
        self.ask_card_if(&[0xFF, 0xB0, 0, unit as u8, length as u8], meaning, fits)
    }

    pub(crate) fn write(&mut self, unit: usize, data: &[u8]) -> Answer {
        let meaning = format!("write {} bytes at {}", data.len(), self.kind.place(unit));
        let apdu = Zeroizing::new([&[0xFF, 0xD6, 0, unit as u8, data.len() as u8], data].concat());
        self.ask_card(&apdu, meaning, 0)
    }

    /// Why a command was refused: readers give the same status for a card that has gone.
    pub(crate) fn denied(&mut self, act: &str, unit: usize) -> Error {
        let gone = self.wake().err();
        // Selecting it again has ended any authentication.
        self.halted = true;
        gone.unwrap_or_else(|| Error::Denied(format!("{act} {}", self.kind.place(unit))))
    }

    pub(crate) fn check_read_back(
        &self,
        run: &[usize],
        seen: &[u8],
        sent: &[u8],
    ) -> Result<(), Error> {
        match seen.iter().zip(sent).position(|(seen, sent)| seen != sent) {
            Some(at) => Err(Error::ReadBack(self.kind.place(run[at / self.kind.unit_len()]))),
            None => Ok(()),
        }
    }

    pub(crate) fn ask_card(&mut self, apdu: &[u8], meaning: String, length: usize) -> Answer {
        self.ask_card_if(apdu, meaning, |given| given == length)
    }

    /// `fits` judges the length of the reply.
    fn ask_card_if(
        &mut self,
        apdu: &[u8],
        meaning: String,
        fits: impl Fn(usize) -> bool,
    ) -> Answer {
        self.wake()?;
        let (data, status) = self.send(apdu, meaning)?;
        self.halted = status != DONE || !fits(data.len());
        Ok((!self.halted).then_some(data))
    }

    pub(crate) fn send(&mut self, apdu: &[u8], meaning: String) -> Result<(Bytes, u16), Error> {
        self.usage.apdus += 1;
        let (reply, time) = self.timed(|transport| transport.transmit(apdu));
        let reply = reply.map(Zeroizing::new);
        let bytes = reply.as_ref().map_or(&[][..], |reply| reply);
        let parts =
            bytes.split_last_chunk().map(|(data, status)| (data, u16::from_be_bytes(*status)));
        if !matches!(apdu, [0xFF, 0xCA | 0x82, ..] | [0xFF, 0xC2, 0, 0, ..]) {
            self.traffic.push(Traffic { sent: apdu.len(), received: bytes.len() });
        }
        if let Some(log) = &mut self.log {
            let (kind, data_len) = (self.kind, bytes.len().saturating_sub(2));
            let is_secret = |at: usize| {
                let unit = usize::from(apdu[3]) + at / kind.unit_len();
                unit < kind.units() && kind.family.is_secret(kind, unit, at % kind.unit_len())
            };
            log(&Exchange {
                command: masked(apdu, |at| {
                    // A new key is enciphered, but at first under the factory's key.
                    let is_key = matches!(apdu[..2], [0xFF, 0x82] | [0x90, 0xC4]);
                    at >= 5 && (is_key || apdu[1] == 0xD6 && is_secret(at - 5))
                }),
                reply: masked(bytes, |at| apdu[1] == 0xB0 && at < data_len && is_secret(at)),
                meaning,
                outcome: outcome(parts.map(|(_, status)| status)),
                time,
            });
        }
        let parts = parts.map(|(data, status)| (data.to_vec().into(), status));
        // A card that leaves during a command can show as success with no bytes.
        reply.and(parts.ok_or(Error::Removed))
    }

    fn timed<T>(&mut self, act: impl FnOnce(&mut dyn Transport) -> T) -> (T, Duration) {
        let (start, before) = (Instant::now(), self.transport.modelled_time());
        let result = act(self.transport);
        let modelled = self.transport.modelled_time().zip(before);
        let time =
            modelled.map_or_else(|| start.elapsed(), |(now, before)| now.saturating_sub(before));
        self.usage.time += time;
        (result, time)
    }
}

/// ISO/IEC 14443-3 keeps the first byte 08 for a UID that is new each time.
pub(crate) fn is_random(uid: &[u8]) -> bool {
    matches!(uid, [0x08, _, _, _])
}

fn masked(bytes: &[u8], is_secret: impl Fn(usize) -> bool) -> String {
    let show = |(at, byte)| if is_secret(at) { "**".to_owned() } else { format!("{byte:02X}") };
    bytes.iter().enumerate().map(show).join(" ")
}

pub(crate) fn outcome(status: Option<u16>) -> &'static str {
    match status {
        None => "no reply",
        Some(DONE | 0x9100 | 0x9190 | 0x910C) => "done",
        Some(0x91AF) => "more follows",
        Some(0x6300 | 0x6982 | 0x919D) => "refused",
        Some(0x91AE) => "not authenticated",
        Some(0x91AD) => "delayed",
        Some(0x911E) => "wrong MAC or CRC",
        Some(0x910E | 0x91CE) => "out of memory",
        Some(0x91DE) => "exists already",
        Some(0x6A82 | 0x91A0 | 0x91F0 | 0x9140) => "not found",
        Some(0x6700 | 0x6C00..=0x6CFF | 0x917E) => "wrong length",
        Some(0x6A81 | 0x6D00 | 0x6E00 | 0x911C) => "not supported",
        Some(_) => "failed",
    }
}
