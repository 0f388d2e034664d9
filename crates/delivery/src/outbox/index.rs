//! A finished segment's index: for a key, the blocks that may hold its events. A key is the hash of
//! an EPC, or stands for a verdict or a reader.
//!
//! Numbers are little-endian. An index can be made again from its segment, so it is never flushed,
//! and one that fails a check is ignored.
//!
//! | Bytes | Field |
//! |---|---|
//! | 4 | [`MAGIC`] |
//! | 4 | CRC-32 of the rest of this header |
//! | 8 | The segment's length |
//! | 8 | Time of its newest event, in seconds since 1970 |
//! | 8 | Time of its oldest event |
//! | 4 | Number of buckets |
//! | 4 | Whether the segment is damaged |
//! | 12 each | For each bucket: its offset, its length, and a CRC-32 of those and its entries |
//! | 8 each | Entries by bucket: a key, a block's offset |

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use itertools::Itertools;
use jiff::Timestamp;

use super::block::{Entry, u32_at, u64_at};
use super::scan::Scan;

const MAGIC: [u8; 4] = *b"\xFFTI2";
const HEADER_LEN: usize = 40;
const SLOT_LEN: usize = 12;
const ENTRY_LEN: usize = 8;
const ENTRIES_TO_A_BUCKET: usize = 64;

pub(crate) struct Index {
    file: File,
    buckets: u32,
    pub(crate) newest_second: u64,
    pub(crate) oldest_second: u64,
    pub(crate) is_damaged: bool,
}

/// Keeps the order of hashes, so that sorted entries fall into their buckets.
fn bucket_of(hash: u32, buckets: u32) -> u32 {
    ((u64::from(hash) * u64::from(buckets)) >> 32) as u32
}

/// The key of the events that have this verdict, or are passes.
pub(crate) fn key_of_code(code: u8) -> u32 {
    crc32fast::hash(&[code])
}

/// The key of a reader's events, from its name as JSON has it.
pub(crate) fn key_of_reader(quoted: &[u8]) -> u32 {
    crc32fast::hash(quoted)
}

/// Indexes a segment, and returns the index's size.
pub(super) fn build(segment: &Path, index: &Path) -> io::Result<u64> {
    let mut scan = Scan::open(segment)?;
    let (len, mut newest_second, mut entries) = (scan.len()?, 0, Vec::new());
    let mut oldest_second = u64::MAX;
    while let Some((offset, block)) = scan.next(len)? {
        let offset = u32::try_from(offset).map_err(io::Error::other)?;
        let codes = block.entries().map(|it| it.verdict_code).dedup().map(key_of_code);
        let readers = block.entries().filter_map(|it| it.reader()).dedup().map(key_of_reader);
        let keys = block.entries().map(|it| it.epc_hash).chain(codes).chain(readers);
        entries.extend(keys.map(|key| u64::from(key) << 32 | u64::from(offset)));
        newest_second = newest_second.max(block.newest_second);
        let oldest = block.entries().min_by_key(Entry::time).map(|entry| second_of(&entry));
        oldest_second = oldest.into_iter().fold(oldest_second, u64::min);
    }
    entries.sort_unstable();
    entries.dedup();
    let buckets = (entries.len() / ENTRIES_TO_A_BUCKET + 1) as u32;

    let mut fields = [len, newest_second, oldest_second].map(u64::to_le_bytes).concat();
    fields.extend([buckets, u32::from(scan.skipped > 0)].map(u32::to_le_bytes).as_flattened());
    let mut out = [&MAGIC, &crc32fast::hash(&fields).to_le_bytes(), &fields[..]].concat();
    out.resize(HEADER_LEN + buckets as usize * SLOT_LEN, 0);
    let mut entries = entries.iter().map(|&both| [(both >> 32) as u32, both as u32]).peekable();
    for bucket in 0..buckets {
        let start = out.len();
        while let Some(entry) = entries.next_if(|[hash, _]| bucket_of(*hash, buckets) == bucket) {
            out.extend_from_slice(entry.map(u32::to_le_bytes).as_flattened());
        }
        let place = [start as u32, (out.len() - start) as u32].map(u32::to_le_bytes);
        let checksum = checksum(place.as_flattened(), &out[start..]).to_le_bytes();
        out[HEADER_LEN + bucket as usize * SLOT_LEN..][..SLOT_LEN]
            .copy_from_slice([place[0], place[1], checksum].as_flattened());
    }
    fs::write(index, &out).inspect_err(|_| drop(fs::remove_file(index)))?;
    Ok(out.len() as u64)
}

fn second_of(entry: &Entry) -> u64 {
    let time = str::from_utf8(entry.time()).ok().and_then(|text| text.parse::<Timestamp>().ok());
    time.and_then(|time| time.as_second().try_into().ok()).unwrap_or(0)
}

fn checksum(place: &[u8], entries: &[u8]) -> u32 {
    crc32fast::hash(&[place, entries].concat())
}

/// The size of a segment's index, if it has one that was written to its end.
pub(super) fn size(path: &Path, segment_len: u64) -> Option<u64> {
    let mut index = Index::open(path, segment_len)?;
    index.blocks(u32::MAX)?;
    Some(index.file.metadata().ok()?.len())
}

impl Index {
    pub(crate) fn open(path: &Path, segment_len: u64) -> Option<Self> {
        let (mut file, mut header) = (File::open(path).ok()?, [0; HEADER_LEN]);
        file.read_exact(&mut header).ok()?;
        let sound = header.starts_with(&MAGIC)
            && u32_at(&header, 4) == crc32fast::hash(&header[8..])
            && u64_at(&header, 8) == segment_len;
        sound.then(|| Self {
            file,
            newest_second: u64_at(&header, 16),
            oldest_second: u64_at(&header, 24),
            buckets: u32_at(&header, 32),
            is_damaged: u32_at(&header, 36) != 0,
        })
    }

    /// The offsets, in order, of the blocks with this key. `None` if the index is damaged.
    pub(crate) fn blocks(&mut self, hash: u32) -> Option<Vec<u64>> {
        let bucket = u64::from(bucket_of(hash, self.buckets));
        let slot = self.read(HEADER_LEN as u64 + bucket * SLOT_LEN as u64, SLOT_LEN as u64)?;
        let entries = self.read(u32_at(&slot, 0).into(), u32_at(&slot, 4).into())?;
        (u32_at(&slot, 8) == checksum(&slot[..8], &entries)).then(|| {
            let matching = entries.chunks_exact(ENTRY_LEN).filter(|entry| u32_at(entry, 0) == hash);
            matching.map(|entry| u32_at(entry, 4).into()).collect()
        })
    }

    fn read(&mut self, offset: u64, len: u64) -> Option<Vec<u8>> {
        let mut bytes = Vec::with_capacity(len.min(4096) as usize);
        self.file.seek(SeekFrom::Start(offset)).ok()?;
        (&self.file).take(len).read_to_end(&mut bytes).ok()?;
        (bytes.len() as u64 == len).then_some(bytes)
    }
}
