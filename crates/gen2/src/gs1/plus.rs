//! The "+" schemes of Tag Data Standard 2.0: a whole GS1 key, a nibble for each digit. Release
//! 2.3's "++" schemes add a host name.

use super::bits::{Reader, Writer};
use super::characters::{self, Form, Set, push_padded, push_wide, value};
use super::classic::write_filter;
use super::error::{Fault, FieldError, Problem, require};
use super::host;
use super::key::{Elements, GS1_HOST, Key, Lead, MAX_TEXT, MIN_PREFIX, Serial, Shape, check_digit};
use crate::Epc;

/// The application identifiers of the dates that DSGTIN+ can hold, by type indicator.
pub(super) const DATE_AIS: [&str; 7] = ["11", "13", "15", "16", "17", "7006", "7007"];

/// The nibbles that end the leading digits of a text key.
const TEXT_FOLLOWS: u8 = 0xE;
const NOTHING_FOLLOWS: u8 = 0xF;

pub(super) struct Plus {
    pub(super) name: &'static str,
    pub(super) header: u8,
    pub(super) key: &'static Key,
    pub(super) dated: bool,
    pub(super) has_host: bool,
}

/// A date of the kind that `DATE_AIS[kind]` stands for.
pub(super) struct Date {
    kind: u8,
    year: u8,
    month: u8,
    day: u8,
}

impl Plus {
    /// Appends the Digital Link, and returns the filter value.
    #[inline(never)]
    pub(super) fn decode(&self, bits: &mut Reader, out: &mut Vec<u8>) -> Result<u8, Fault> {
        let flags = bits.read(4).map_err(|problem| problem.at("filter"))? as u8;
        let date = self.dated.then(|| Date::read(bits)).transpose();
        let date = date.map_err(|problem| problem.at("date"))?;
        let host_start = out.len() + "https://".len();
        self.key.begin_link(out);
        read_key(self.key.shape, bits, out).map_err(|problem| problem.at(self.key.name))?;
        if let Some(serial) = self.key.serial {
            self.key.begin_serial(out);
            read_serial(serial, bits, out).map_err(|problem| problem.at("serial"))?;
            self.key.end_serial(out);
        }
        if let Some(date) = date {
            date.push(out).map_err(|problem| problem.at("date"))?;
        }
        if self.has_host {
            let host = host::read(bits).map_err(|problem| problem.at("host name"))?;
            out.splice(host_start..host_start + GS1_HOST.len(), host);
        }
        // The top flag announces more data after the identifier, which is no part of it.
        if flags < 8 {
            bits.finish().map_err(|problem| problem.at("padding"))?;
        }
        Ok(flags % 8)
    }

    /// Encodes elements that have passed [`Key::check`].
    pub(super) fn encode(
        &self,
        filter: u8,
        elements: &Elements,
        date: Option<&Date>,
        host: &str,
    ) -> Result<Epc, FieldError> {
        let mut bits = Writer::with_header(self.header);
        bits.write(0_u8, 1);
        write_filter(filter, 3, &mut bits)?;
        if self.dated {
            date.ok_or(FieldError::NoDate)?.write(&mut bits);
        }
        let digits = elements.key.bytes().take_while(u8::is_ascii_digit).count();
        let (digits, text) = elements.key.split_at(digits);
        digits.bytes().for_each(|digit| bits.write(digit, 4));
        if !text.is_empty() {
            bits.write(TEXT_FOLLOWS, 4);
            write_text(text, &mut bits);
        } else if let Shape::Text(_) = self.key.shape {
            bits.write(NOTHING_FOLLOWS, 4);
        }
        let serial = &elements.serial;
        match self.key.serial.map(|serial| serial.set) {
            Some(Set::Digits | Set::Number) => {
                bits.write(serial.len() as u8, 4);
                Packing::Integer.write(serial, &mut bits);
            }
            Some(_) => write_text(serial, &mut bits),
            None => {}
        }
        if self.has_host {
            host::write(host, &mut bits)?;
        }
        Ok(bits.finish())
    }
}

fn read_key(shape: Shape, bits: &mut Reader, out: &mut Vec<u8>) -> Result<(), Problem> {
    let start = out.len();
    match shape {
        Shape::Digits { checked, lead, extra } => {
            for index in 0..checked + extra {
                Set::Digits.push(b'0' + bits.read(4)? as u8, index, Form::Link, out)?;
            }
            let (body, rest) = out[start..].split_at(checked - 1);
            require(lead != Lead::Zero || body[0] == b'0', Problem::OutOfRange)?;
            require(rest[0] == check_digit(body), Problem::CheckDigit)
        }
        Shape::Text(set) => {
            for digits in 0..=MAX_TEXT {
                match bits.read(4)? as u8 {
                    TEXT_FOLLOWS | NOTHING_FOLLOWS if digits < MIN_PREFIX => break,
                    TEXT_FOLLOWS => return read_text(set, MAX_TEXT - digits, bits, out),
                    NOTHING_FOLLOWS => return Ok(()),
                    nibble => Set::Digits.push(b'0' + nibble, digits, Form::Link, out)?,
                }
            }
            Err(Problem::Length)
        }
    }
}

fn read_serial(serial: Serial, bits: &mut Reader, out: &mut Vec<u8>) -> Result<(), Problem> {
    if !matches!(serial.set, Set::Digits | Set::Number) {
        return read_text(serial.set, serial.max, bits, out);
    }
    let len = bits.read(4)? as usize;
    require((1..=serial.max).contains(&len), Problem::Length)?;
    Packing::Integer.read(serial.set, len, bits, out)?;
    let zero_first = len > 1 && out[out.len() - len] == b'0';
    require(serial.set == Set::Digits || !zero_first, Problem::Character)
}

fn read_text(set: Set, max: usize, bits: &mut Reader, out: &mut Vec<u8>) -> Result<(), Problem> {
    let packing = PACKINGS.get(bits.read(3)? as usize).ok_or(Problem::OutOfRange)?;
    let len = bits.read(5)? as usize;
    require((1..=max).contains(&len), Problem::Length)?;
    packing.read(set, len, bits, out)
}

/// Takes the shortest packing and, of equal ones, the first, as GS1's own translator does.
fn write_text(text: &str, bits: &mut Writer) {
    let (indicator, packing) = (0_u8..)
        .zip(PACKINGS)
        .filter(|(_, packing)| text.bytes().all(|byte| packing.code(byte).is_some()))
        .min_by_key(|(_, packing)| packing.bits(text.len()))
        .expect("seven bits hold any checked character");
    bits.write(indicator, 3);
    bits.write(text.len() as u8, 5);
    packing.write(text, bits);
}

#[derive(Clone, Copy)]
pub(super) enum Packing {
    Integer,
    /// Each character is its place in an alphabet of 16 or 64.
    Alphabet(&'static [u8]),
    Ascii,
    /// URN Code 40: three characters in 16 bits.
    Code40,
}

/// By encoding indicator.
const PACKINGS: [Packing; 6] = [
    Packing::Integer,
    Packing::Alphabet(b"0123456789ABCDEF"),
    Packing::Alphabet(b"0123456789abcdef"),
    Packing::Alphabet(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"),
    Packing::Ascii,
    Packing::Code40,
];

/// The space only fills up the last group.
const CODE_40: &[u8; 40] = b" ABCDEFGHIJKLMNOPQRSTUVWXYZ-.:0123456789";

impl Packing {
    fn code(self, byte: u8) -> Option<u16> {
        let alphabet = match self {
            Self::Integer => b"0123456789".as_slice(),
            Self::Alphabet(alphabet) => alphabet,
            Self::Ascii => return Some(byte.into()),
            Self::Code40 => CODE_40,
        };
        alphabet.iter().position(|&letter| letter == byte).map(|place| place as u16)
    }

    fn bits(self, len: usize) -> u32 {
        let len = len as u32;
        match self {
            Self::Integer => 10_u128.pow(len).ilog2() + 1,
            Self::Alphabet(alphabet) => len * alphabet.len().ilog2(),
            Self::Ascii => len * 7,
            Self::Code40 => len.div_ceil(3) * 16,
        }
    }

    pub(super) fn read(
        self,
        set: Set,
        len: usize,
        bits: &mut Reader,
        out: &mut Vec<u8>,
    ) -> Result<(), Problem> {
        match self {
            Self::Integer => push_wide(bits.read_wide(self.bits(len))?, len, out),
            Self::Alphabet(alphabet) => (0..len).try_for_each(|index| {
                set.push(alphabet[bits.read(self.bits(1))? as usize], index, Form::Link, out)
            }),
            Self::Ascii => {
                (0..len).try_for_each(|index| set.push(bits.read(7)? as u8, index, Form::Link, out))
            }
            Self::Code40 => (0..len).step_by(3).try_for_each(|start| {
                let group = bits.read(16)? as usize;
                require((1..=40 * 40 * 40).contains(&group), Problem::Character)?;
                (start..).zip([1600, 40, 1]).try_for_each(|(index, weight)| {
                    let byte = CODE_40[(group - 1) / weight % 40];
                    if index < len {
                        set.push(byte, index, Form::Link, out)
                    } else {
                        require(byte == b' ', Problem::Length)
                    }
                })
            }),
        }
    }

    fn write(self, text: &str, bits: &mut Writer) {
        let codes: Vec<_> = text.bytes().filter_map(|byte| self.code(byte)).collect();
        match self {
            Self::Integer => bits.write(value(text), self.bits(text.len())),
            Self::Code40 => codes.chunks(3).for_each(|group| {
                let weighted = group.iter().zip([1600, 40, 1]).map(|(code, weight)| code * weight);
                bits.write(1 + weighted.sum::<u16>(), 16);
            }),
            _ => codes.into_iter().for_each(|code| bits.write(code, self.bits(1))),
        }
    }
}

impl Date {
    pub(super) fn parse(kind: usize, text: &str) -> Result<Self, FieldError> {
        characters::check_digits("date", text, 6)?;
        let [year, month, day] = [0, 2, 4].map(|at| value(&text[at..at + 2]) as u8);
        let date = Self { kind: kind as u8, year, month, day };
        if date.exists() { Ok(date) } else { Err(FieldError::Date(text.into())) }
    }

    fn ai(&self) -> &'static str {
        DATE_AIS[usize::from(self.kind)]
    }

    fn read(bits: &mut Reader) -> Result<Self, Problem> {
        let mut next = |count| bits.read(count).map(|value| value as u8);
        let date = Self { kind: next(4)?, year: next(7)?, month: next(4)?, day: next(5)? };
        require(date.exists(), Problem::OutOfRange)?;
        Ok(date)
    }

    fn write(&self, bits: &mut Writer) {
        for (part, count) in [(self.kind, 4), (self.year, 7), (self.month, 4), (self.day, 5)] {
            bits.write(part, count);
        }
    }

    fn push(&self, out: &mut Vec<u8>) -> Result<(), Problem> {
        out.push(b'?');
        out.extend_from_slice(self.ai().as_bytes());
        out.push(b'=');
        let parts = [self.year, self.month, self.day];
        parts.into_iter().try_for_each(|part| push_padded(part.into(), 2, out))
    }

    /// Day 0 is GS1's way to give only a month.
    fn exists(&self) -> bool {
        let days = match self.month {
            2 => 28 + u8::from(self.year.is_multiple_of(4)),
            4 | 6 | 9 | 11 => 30,
            1..=12 => 31,
            _ => return false,
        };
        usize::from(self.kind) < DATE_AIS.len() && self.year < 100 && self.day <= days
    }
}
