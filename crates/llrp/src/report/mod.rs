//! Tag reports, read in place.
//!
//! Nearly all of a reader's traffic is `RO_ACCESS_REPORT`, so it has a decoder of its own that
//! borrows from the message and allocates nothing. It also outlives damage that
//! [`Message::decode`](crate::Message::decode) refuses: a broken entry costs only that entry.

mod extensions;
mod results;

pub use extensions::Measurements;
pub use results::OperationResult;
pub use tagvouch_gen2::Failure;

use crate::binary::{DecodeError, Problem, Strictness, decode_body, split_parameter};
use crate::frame::HEADER_LEN;
use crate::types::Body;

pub(crate) const RO_ACCESS_REPORT: u16 = 61;
const TAG_REPORT_DATA: u16 = 240;
const EPC_DATA: u16 = 241;

/// The body of one `RO_ACCESS_REPORT`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Report(Vec<u8>);

/// What a reader says about one tag. A field is `None` unless the reader sent it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct TagReport<'a> {
    /// The EPC, padded to whole bytes.
    pub epc: &'a [u8],
    /// The ROSpec that found the tag.
    pub ro_spec_id: Option<u32>,
    /// The place of the AISpec in that ROSpec.
    pub spec_index: Option<u16>,
    /// The InventoryParameterSpec that found the tag.
    pub inventory_spec_id: Option<u16>,
    /// The antenna, from 1.
    pub antenna: Option<u16>,
    /// The strongest signal, in dBm.
    pub rssi_dbm: Option<i8>,
    /// The channel's place in the frequency table.
    pub channel: Option<u16>,
    /// The first sighting, in microseconds since 1970 by the reader's clock.
    pub first_seen_utc: Option<u64>,
    /// The first sighting, in microseconds since the reader started.
    pub first_seen_uptime: Option<u64>,
    /// The last sighting, as `first_seen_utc`.
    pub last_seen_utc: Option<u64>,
    /// The last sighting, as `first_seen_uptime`.
    pub last_seen_uptime: Option<u64>,
    /// How many sightings this report merges.
    pub seen_count: Option<u16>,
    pub pc: Option<u16>,
    /// The tag's CRC over PC and EPC.
    pub crc: Option<u16>,
    /// The AccessSpec that ran on the tag. Some readers send 0 for none.
    pub access_spec_id: Option<u32>,
    /// The parameters from the first operation result or extension on. Their framing is sound.
    tail: &'a [u8],
}

impl Report {
    /// Takes the bytes after the message's header.
    pub fn new(body: &[u8]) -> Self {
        Self(body.into())
    }

    /// The bytes after the message's header.
    pub fn body(&self) -> &[u8] {
        &self.0
    }

    /// The whole message, typed. Unlike [`tags`](Self::tags), it fails if any part is broken.
    pub fn decode(&self) -> Result<Body, DecodeError> {
        decode_body(RO_ACCESS_REPORT, &self.0, Strictness::Lenient)
    }

    /// Each tag's entry, in order.
    #[inline]
    pub fn tags(&self) -> Tags<'_> {
        Tags { rest: &self.0, end: HEADER_LEN + self.0.len() }
    }
}

/// The entries of a [`Report`].
#[derive(Debug)]
pub struct Tags<'a> {
    rest: &'a [u8],
    /// The offset of the message's end.
    end: usize,
}

impl<'a> Iterator for Tags<'a> {
    type Item = Result<TagReport<'a>, Box<DecodeError>>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        while !self.rest.is_empty() {
            let here = self.end - self.rest.len();
            let (type_number, value, rest) = match split_parameter(std::mem::take(&mut self.rest)) {
                Ok(split) => split,
                Err(problem) => return Some(Err(fault(&[], here, problem))),
            };
            self.rest = rest;
            if type_number == TAG_REPORT_DATA {
                let end = self.end - rest.len();
                let place = |(left, problem)| fault(&["TagReportData"], end - left, problem);
                return Some(TagReport::read(value).map_err(place));
            }
        }
        None
    }
}

#[cold]
fn fault(within: &[&'static str], offset: usize, problem: Problem) -> Box<DecodeError> {
    let path = [&["RO_ACCESS_REPORT"], within].concat();
    Box::new(DecodeError { path, ..DecodeError::new(offset, problem) })
}

impl<'a> TagReport<'a> {
    /// An error holds how many bytes were left where the fault is.
    #[inline(always)]
    fn read(value: &'a [u8]) -> Result<Self, (usize, Problem)> {
        let (mut tag, mut epc, mut rest) = (Self::default(), None, value);
        macro_rules! take {
            ($($type_number:literal => $field:ident: $integer:ty),*) => {$(
                if let Some(bytes) = take_tv($type_number, &mut rest) {
                    tag.$field = Some(<$integer>::from_be_bytes(*bytes));
                }
            )*};
        }
        // In the standard's order one pass does it, with branches that predict well. Any other
        // order takes more passes.
        while !rest.is_empty() {
            let left = rest.len();
            if let Some(bytes) = take_tv::<12>(13, &mut rest) {
                epc = Some(&bytes[..]);
            }
            take!(9 => ro_spec_id: u32, 14 => spec_index: u16, 10 => inventory_spec_id: u16);
            take!(1 => antenna: u16, 6 => rssi_dbm: i8, 7 => channel: u16);
            take!(2 => first_seen_utc: u64, 3 => first_seen_uptime: u64);
            take!(4 => last_seen_utc: u64, 5 => last_seen_uptime: u64);
            take!(8 => seen_count: u16, 12 => pc: u16, 11 => crc: u16, 16 => access_spec_id: u32);
            if rest.len() < left {
                continue;
            }
            let (type_number, value, after) =
                split_parameter(rest).map_err(|fault| (left, fault))?;
            if type_number == EPC_DATA {
                epc = Some(counted_bits(value).ok_or((left, Problem::Truncated))?.1);
            } else if tag.tail.is_empty() {
                tag.tail = rest;
            }
            rest = after;
        }
        tag.epc = epc.ok_or((value.len(), Problem::Missing("EPCData or EPC_96")))?;
        Ok(tag)
    }

    /// The type and value of each parameter in the tail.
    #[inline]
    fn tail(&self) -> impl Iterator<Item = (u16, &'a [u8])> + use<'a> {
        let mut rest = self.tail;
        std::iter::from_fn(move || {
            let (type_number, value, after) = split_parameter(rest).ok()?;
            rest = after;
            Some((type_number, value))
        })
    }
}

#[inline(always)]
fn take_tv<'a, const N: usize>(type_number: u8, rest: &mut &'a [u8]) -> Option<&'a [u8; N]> {
    let (value, after) = rest.strip_prefix(&[0x80 | type_number])?.split_first_chunk()?;
    *rest = after;
    Some(value)
}

/// A bit array's length in bits, and its bytes.
#[inline]
fn counted_bits(field: &[u8]) -> Option<(usize, &[u8])> {
    let (count, bytes) = field.split_first_chunk()?;
    let count = usize::from(u16::from_be_bytes(*count));
    Some((count, bytes.get(..count.div_ceil(8))?))
}

/// A word array's bytes.
#[inline]
fn counted_words(field: &[u8]) -> Option<&[u8]> {
    let (count, bytes) = field.split_first_chunk()?;
    bytes.get(..2 * usize::from(u16::from_be_bytes(*count)))
}

/// A `Custom` parameter's vendor, subtype and data.
#[inline]
fn custom(value: &[u8]) -> Option<(u32, u32, &[u8])> {
    let (vendor, rest) = value.split_first_chunk()?;
    let (subtype, data) = rest.split_first_chunk()?;
    Some((u32::from_be_bytes(*vendor), u32::from_be_bytes(*subtype), data))
}
