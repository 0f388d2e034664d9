//! Reading a segment's blocks, stepping over whatever is not one.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use super::block::{Block, HEADER_LEN, MAGIC};

/// A little more than a full block, since a search reads single ones.
const READ_AHEAD: usize = 68 << 10;

#[derive(Debug)]
pub(crate) struct Scan {
    file: File,
    /// The file's bytes from `buffer_at`.
    buffer: Vec<u8>,
    buffer_at: u64,
    /// Where the next block should be.
    at: u64,
    /// Bytes stepped over so far.
    pub(crate) skipped: u64,
}

impl Scan {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { file: File::open(path)?, buffer: Vec::new(), buffer_at: 0, at: 0, skipped: 0 })
    }

    pub(crate) fn len(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    pub(crate) fn position(&self) -> u64 {
        self.at
    }

    pub(crate) fn seek(&mut self, offset: u64) {
        self.at = offset;
    }

    /// The next intact block that ends by `limit`, and its offset. Nothing past `limit` is read,
    /// since a write that fails there is taken back.
    pub(crate) fn next(&mut self, limit: u64) -> io::Result<Option<(u64, Block<'_>)>> {
        while self.at < limit {
            if let Some(len) = Block::claimed_len(self.peek(HEADER_LEN, limit)?)
                && self.peek(len, limit)?.get(..len).is_some_and(Block::is_intact)
            {
                let offset = self.at;
                self.at += len as u64;
                let bytes = &self.buffer[(offset - self.buffer_at) as usize..][..len];
                return Ok(Some((offset, Block::view(bytes))));
            }
            let step = match self.peek(1, limit)? {
                [_, rest @ ..] => 1 + memchr::memchr(MAGIC[0], rest).unwrap_or(rest.len()) as u64,
                [] => limit - self.at,
            };
            self.at += step;
            self.skipped += step;
        }
        Ok(None)
    }

    /// At least `wanted` bytes from the position, or all that there are.
    fn peek(&mut self, wanted: usize, limit: u64) -> io::Result<&[u8]> {
        let buffered = self.buffer_at + self.buffer.len() as u64;
        if self.at < self.buffer_at || buffered < limit.min(self.at + wanted as u64) {
            let len = (limit - self.at).min(wanted.max(READ_AHEAD) as u64);
            self.buffer.clear();
            self.buffer.reserve(len as usize);
            self.buffer_at = self.at;
            self.file.seek(SeekFrom::Start(self.at))?;
            (&self.file).take(len).read_to_end(&mut self.buffer)?;
        }
        Ok(&self.buffer[(self.at - self.buffer_at) as usize..])
    }
}
