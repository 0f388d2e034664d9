//! The memory as it is, in binary or as `.eml` lines. A family may allow a header before it.

use tagvouch_text::hex;

use super::Dump;
use super::text::{field, lines};
use crate::{Kind, ParseError};

pub(crate) fn parse(bytes: &[u8], kinds: &[Kind], header_len: usize) -> Option<Dump> {
    let (kind, skipped) = by_size(bytes.len(), kinds, header_len)?;
    let mut dump = Dump::unknown(kind);
    dump.header = (skipped > 0).then(|| bytes[..skipped].into());
    dump.set(0, &bytes[skipped..]);
    Some(dump)
}

/// The kind of a file of this size, and the length of its header.
fn by_size(size: usize, kinds: &[Kind], header_len: usize) -> Option<(Kind, usize)> {
    let mut choices = kinds.iter().flat_map(|kind| [(*kind, 0), (*kind, header_len)]);
    choices.find(|(kind, skipped)| kind.size() + skipped == size)
}

/// `width` is the bytes in a line.
pub(crate) fn parse_eml(
    text: &str,
    width: usize,
    kinds: &[Kind],
    header_len: usize,
) -> Result<Dump, ParseError> {
    let count = lines(text).count();
    let (kind, skipped) = by_size(count * width, kinds, header_len)
        .ok_or(ParseError::LineCount { count, digits: 2 * width })?;
    let (mut dump, mut header) = (Dump::unknown(kind), Vec::new());
    for (index, (number, line)) in lines(text).enumerate() {
        match index.checked_sub(skipped / width) {
            Some(unit) => dump.set_hex(unit, line),
            None => field("the header", line, &[width]).map(|part| header.extend(part)),
        }
        .map_err(|cause| cause.at(number))?;
    }
    dump.header = (skipped > 0).then_some(header);
    Ok(dump)
}

pub(crate) fn encode_eml(bytes: &[u8], width: usize) -> String {
    bytes.chunks(width).map(|unit| hex::encode(unit) + "\n").collect()
}
