//! Intel's "Hexadecimal Object File Format Specification".

use ihex::{ReaderError, Record};
use tagvouch_text::{encoding, hex};

use super::{Contents, ImageError};

/// Addresses below `offset` are taken as relative to it.
pub(super) fn parse(bytes: &[u8], offset: u64) -> Result<Contents, ImageError> {
    let text = encoding::decode(bytes);
    let separator = if text.contains('\n') { '\n' } else { '\r' };
    // DOS tools end a file with Ctrl-Z.
    let lines = text.split(separator).map(|line| line.trim_end_matches(['\x1A', '\0']).trim());
    let is_comment = |line: &str| line.starts_with([';', '#']) || line.starts_with("//");
    let mut lines = (1..).zip(lines).filter(|(_, line)| !line.is_empty() && !is_comment(line));
    if !lines.clone().any(|(_, line)| line.starts_with(':')) {
        return Err(ImageError::UnknownFormat);
    }

    let mut contents = Contents::default();
    let (mut base, mut last) = (0, 0);
    while let Some((line, text)) = lines.next() {
        let wrong = |problem: ImageError| ImageError::AtLine(line, problem.into());
        match record(text).map_err(wrong)? {
            Record::Data { offset: low, value } => {
                let address = base + u64::from(low);
                let address = if address < offset { address + offset } else { address };
                contents.place(address, &value).map_err(wrong)?;
            }
            Record::EndOfFile => {
                let Some((after, _)) = lines.next() else { return Ok(contents) };
                return Err(ImageError::AtLine(after, ImageError::AfterEnd(line).into()));
            }
            Record::ExtendedSegmentAddress(segment) => base = u64::from(segment) << 4,
            Record::ExtendedLinearAddress(page) => base = u64::from(page) << 16,
            // The chip always starts at 0.
            Record::StartSegmentAddress { .. } | Record::StartLinearAddress(_) => {}
        }
        last = line;
    }
    Err(ImageError::AtLine(last, ImageError::NoEnd.into()))
}

fn record(line: &str) -> Result<Record, ImageError> {
    // Our decoder lets spaces pass, and says where a wrong character stands.
    let colon = if line.starts_with(':') { ":" } else { "" };
    let line = format!("{colon}{}", hex::encode(&hex::decode(line)?));
    line.parse().map_err(|error| match error {
        // ihex's own message has the two the wrong way round.
        ReaderError::ChecksumMismatch(right, found) => ImageError::Checksum(found, right),
        other => ImageError::Record(other),
    })
}

/// A memory's bytes from address 0 on.
pub(super) fn write(memory: &[u8]) -> String {
    let mut records = Vec::new();
    for (page, bytes) in (0..).zip(memory.chunks(1 << 16)) {
        records.extend((page > 0).then_some(Record::ExtendedLinearAddress(page)));
        let rows = (0..=u16::MAX).step_by(16).zip(bytes.chunks(16));
        records.extend(rows.map(|(offset, value)| Record::Data { offset, value: value.into() }));
    }
    records.push(Record::EndOfFile);
    ihex::create_object_file_representation(&records).expect("rows are short, and one record ends")
}
