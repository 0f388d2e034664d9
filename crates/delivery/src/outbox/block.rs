//! Blocks, the unit that is written and checksummed. Numbers are little-endian.
//!
//! | Bytes | Field |
//! |---|---|
//! | 4 | [`MAGIC`] |
//! | 4 | CRC-32 of the rest of the block |
//! | 8 | Sequence number of the first event |
//! | 8 | Time of the newest event, in seconds since 1970 |
//! | 4 | Number of events |
//! | 4 | Length of the lines |
//! | 9 each | For each event: its line's length (4), CRC-32 of its EPC (4), code (1) |
//! | | The events' JSON lines |
//!
//! A block with no events is a gap. It stands for events that were removed because no sink was owed
//! them, and has their number in place of the time.

use std::ops::Range;
use std::time::SystemTime;

use tagvouch_gen2::Epc;
use tagvouch_model::{Lines, Pass, Verdict, Verification};

use super::counts::VerdictCounts;
use crate::seconds;

/// No UTF-8 text holds 0xFF, so a search for the next block is not led astray by the lines.
pub(super) const MAGIC: [u8; 4] = *b"\xFFTV1";
pub(super) const HEADER_LEN: usize = 32;
const ENTRY_LEN: usize = 9;

/// A block ends once it is this long. A look-up reads, and damage spoils, whole blocks.
const TARGET_LEN: usize = 64 << 10;
pub(super) const MAX_LINE_LEN: usize = 4 << 20;
const MAX_LEN: usize = 2 * MAX_LINE_LEN;

const TIME_START: usize = r#"{"id":"00000000-0000-0000-0000-000000000000","time":""#.len();
const TIME_END: usize = TIME_START + "2026-12-25T09:30:00.123456Z".len();

/// The code of a [`Pass`]. A verdict's is its place in [`Verdict::ALL`].
pub(crate) const PASS_CODE: u8 = 6;
const _: () = assert!(Verdict::ALL.len() == PASS_CODE as usize, "a new verdict needs a new code");

/// What a block can hold.
pub(crate) trait Stored {
    /// Appends its JSON line, and returns the hash of its EPC, its code and its time.
    fn write(&self, format: &mut Lines, out: &mut Vec<u8>) -> (u32, u8, SystemTime);
}

/// A block whose checksum holds.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Block<'a> {
    pub(crate) first: u64,
    pub(crate) newest_second: u64,
    /// How many sequence numbers it covers.
    count: u64,
    entries: &'a [[u8; ENTRY_LEN]],
    lines: &'a [u8],
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Entry<'a> {
    /// The event's JSON and a line feed.
    pub(crate) line: &'a [u8],
    pub(crate) epc_hash: u32,
    pub(crate) verdict_code: u8,
}

/// A block that is still being filled, and has no sequence number yet.
#[derive(Debug, Default)]
pub(super) struct BlockBuilder {
    entries: Vec<u8>,
    lines: Vec<u8>,
    newest_second: u64,
    pub(super) counts: VerdictCounts,
}

pub(crate) fn epc_hash(epc: &Epc) -> u32 {
    crc32fast::hash(epc.as_bytes())
}

pub(crate) fn code_of(verdict: Verdict) -> u8 {
    Verdict::ALL.iter().position(|known| *known == verdict).map_or(u8::MAX, |index| index as u8)
}

impl Stored for Verification {
    #[inline]
    fn write(&self, format: &mut Lines, out: &mut Vec<u8>) -> (u32, u8, SystemTime) {
        format.add(self);
        format.flush_to(out).expect("memory takes any write");
        (epc_hash(self.tag.epc()), code_of(self.verdict), self.time)
    }
}

impl Stored for Pass {
    fn write(&self, _: &mut Lines, out: &mut Vec<u8>) -> (u32, u8, SystemTime) {
        let json = serde_json::to_string(self).expect("a pass has only text for keys");
        out.extend(tagvouch_text::safe::json_for_terminal(&json).bytes().chain(*b"\n"));
        (0, PASS_CODE, self.time)
    }
}

pub(crate) fn u32_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(std::array::from_fn(|index| bytes[at + index]))
}

pub(crate) fn u64_at(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|index| bytes[at + index]))
}

impl<'a> Block<'a> {
    /// The length of the block that `bytes` claim to begin.
    pub(super) fn claimed_len(bytes: &[u8]) -> Option<usize> {
        let header = bytes.get(..HEADER_LEN).filter(|header| header.starts_with(&MAGIC))?;
        let body = u64::from(u32_at(header, 24)) * ENTRY_LEN as u64 + u64::from(u32_at(header, 28));
        (body <= MAX_LEN as u64).then(|| HEADER_LEN + body as usize)
    }

    /// Whether `bytes`, of their claimed length, are as they were written.
    pub(super) fn is_intact(bytes: &[u8]) -> bool {
        let block = Block::view(bytes);
        let claimed = block.entries.iter().map(|entry| u64::from(u32_at(entry, 0)));
        u32_at(bytes, 4) == crc32fast::hash(&bytes[8..])
            && claimed.sum::<u64>() == block.lines.len() as u64
    }

    pub(super) fn view(bytes: &'a [u8]) -> Self {
        let (entries, lines) = bytes[HEADER_LEN..].split_at(u32_at(bytes, 24) as usize * ENTRY_LEN);
        let (count, newest_second) = match u32_at(bytes, 24) {
            0 => (u64_at(bytes, 16), 0),
            events => (events.into(), u64_at(bytes, 16)),
        };
        let entries = entries.as_chunks().0;
        Self { first: u64_at(bytes, 8), newest_second, count, entries, lines }
    }

    pub(crate) fn is_gap(&self) -> bool {
        self.entries.is_empty()
    }

    /// The sequence number after its last event.
    pub(crate) fn end(&self) -> u64 {
        self.first.saturating_add(self.count)
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = Entry<'a>> + use<'a> {
        let mut rest = self.lines;
        self.entries.iter().map(move |entry| {
            let line;
            (line, rest) = rest.split_at(u32_at(entry, 0) as usize);
            Entry { line, epc_hash: u32_at(entry, 4), verdict_code: entry[8] }
        })
    }
}

impl<'a> Entry<'a> {
    /// The event's time, in a form that sorts as times do. Every line has it in the same place.
    pub(crate) fn time(&self) -> &'a [u8] {
        self.line.get(TIME_START..TIME_END).unwrap_or_default()
    }

    /// A verdict's reader as JSON has it, up to the first quote.
    pub(crate) fn reader(&self) -> Option<&'a [u8]> {
        let rest = self.line.get(TIME_END..)?.strip_prefix(br#"","reader":""#)?;
        Some(&rest[..memchr::memchr(b'"', rest)?])
    }

    /// Within text a quote is escaped, so only the field itself looks like this.
    pub(crate) fn is_in_two_places(&self) -> bool {
        memchr::memmem::find(self.line, br#","two_places":{"#).is_some()
    }

    pub(crate) fn is_simulated(&self) -> bool {
        self.line.ends_with(b",\"simulated\":true}\n")
    }

    /// The bytes that it takes in a block.
    pub(super) fn stored_len(&self) -> usize {
        self.line.len() + ENTRY_LEN
    }
}

impl BlockBuilder {
    /// Adds an event and returns the bytes that it takes, unless it is past [`MAX_LINE_LEN`].
    pub(super) fn push(&mut self, event: &impl Stored, format: &mut Lines) -> Option<usize> {
        let start = self.lines.len();
        let (epc_hash, verdict_code, time) = event.write(format, &mut self.lines);
        let len = self.lines.len() - start;
        if len > MAX_LINE_LEN {
            self.lines.truncate(start);
            return None;
        }
        self.describe_line(len, epc_hash, verdict_code, seconds(time));
        Some(len + ENTRY_LEN)
    }

    /// Adds an event from another block, which is no newer than `second`.
    pub(super) fn push_entry(&mut self, entry: Entry<'_>, second: u64) {
        self.lines.extend_from_slice(entry.line);
        self.describe_line(entry.line.len(), entry.epc_hash, entry.verdict_code, second);
    }

    fn describe_line(&mut self, len: usize, epc_hash: u32, verdict_code: u8, second: u64) {
        self.entries.extend_from_slice(&(len as u32).to_le_bytes());
        self.entries.extend_from_slice(&epc_hash.to_le_bytes());
        self.entries.push(verdict_code);
        self.newest_second = self.newest_second.max(second);
        self.counts.count(verdict_code, len + ENTRY_LEN);
    }

    pub(super) fn count(&self) -> u64 {
        (self.entries.len() / ENTRY_LEN) as u64
    }

    /// The bytes that its events take.
    pub(super) fn len(&self) -> usize {
        self.entries.len() + self.lines.len()
    }

    pub(super) fn is_full(&self) -> bool {
        self.len() >= TARGET_LEN
    }

    pub(super) fn clear(&mut self) {
        self.entries.clear();
        self.lines.clear();
        self.lines.shrink_to(2 * TARGET_LEN);
        self.newest_second = 0;
        self.counts = VerdictCounts::default();
    }

    pub(super) fn encode(&self, first: u64, out: &mut Vec<u8>) {
        encode(first, self.newest_second, &self.entries, &self.lines, out);
    }
}

pub(super) fn encode_gap(removed: Range<u64>, out: &mut Vec<u8>) {
    encode(removed.start, removed.end - removed.start, &[], &[], out);
}

fn encode(first: u64, time_or_count: u64, entries: &[u8], lines: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    out.extend_from_slice(&MAGIC);
    out.extend_from_slice(&[0; 4]);
    out.extend_from_slice(&first.to_le_bytes());
    out.extend_from_slice(&time_or_count.to_le_bytes());
    out.extend_from_slice(&((entries.len() / ENTRY_LEN) as u32).to_le_bytes());
    out.extend_from_slice(&(lines.len() as u32).to_le_bytes());
    out.extend_from_slice(entries);
    out.extend_from_slice(lines);
    let checksum = crc32fast::hash(&out[start + 8..]);
    out[start + 4..start + 8].copy_from_slice(&checksum.to_le_bytes());
}
