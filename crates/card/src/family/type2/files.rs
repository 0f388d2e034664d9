//! An NTAG in each dump format. Its version, signature and counters are kept as the header that
//! Proxmark3 puts before the memory.

use std::ops::Range;

use tagvouch_text::hex;

use super::{KINDS, PAGE, size_codes};
use crate::dump::flipper::spaced;
use crate::dump::{Selection, Source, flipper, proxmark, raw, text};
use crate::{Dump, Format, Kind, ParseError, SaveError};

const HEADER_LEN: usize = 56;
pub(super) const VERSION: Range<usize> = 0..8;
const LAST_PAGE: usize = 11;
pub(super) const SIGNATURE: Range<usize> = 12..44;
/// Each counter's tearing flag follows it.
const COUNTERS: [Range<usize>; 3] = [44..47, 48..51, 52..55];

/// A header that has only what the kind implies.
fn plain_header(kind: Kind) -> Vec<u8> {
    let mut header = vec![0; HEADER_LEN];
    header[VERSION].copy_from_slice(&[0, 4, 4, 2, 1, 0, size_codes(kind).version, 3]);
    header[LAST_PAGE] = (kind.units() - 1) as u8;
    header
}

pub(super) fn header(dump: &Dump) -> Vec<u8> {
    dump.header.clone().unwrap_or_else(|| plain_header(dump.kind()))
}

/// The fields of `Card` in Proxmark3's JSON, and their places in the header.
fn proxmark_fields() -> impl Iterator<Item = (String, Range<usize>)> {
    let fixed =
        [("Version", VERSION), ("TBO_0", 8..10), ("TBO_1", 10..11), ("Signature", SIGNATURE)];
    let counters = COUNTERS.into_iter().enumerate().flat_map(|(index, Range { start, end })| {
        [(format!("Counter{index}"), start..end), (format!("Tearing{index}"), end..end + 1)]
    });
    fixed.into_iter().map(|(name, place)| (name.into(), place)).chain(counters)
}

pub(super) fn parse(source: &Source) -> Result<Option<Dump>, ParseError> {
    match source {
        Source::Raw(bytes) => {
            Ok(raw::parse(bytes, KINDS, HEADER_LEN).or_else(|| parse_resized(bytes)))
        }
        Source::Eml { text, width: PAGE } => {
            raw::parse_eml(text, PAGE, KINDS, HEADER_LEN).map(Some)
        }
        Source::Proxmark(file) if file.is_one_of(&["mfu"]) => parse_proxmark(file),
        Source::Flipper(file) => parse_flipper(file),
        _ => Ok(None),
    }
}

/// Some tools leave out the two pages of the password, and some add the signature at the end.
fn parse_resized(bytes: &[u8]) -> Option<Dump> {
    let sizes = |kind: &Kind| [kind.size() - 2 * PAGE, kind.size() + SIGNATURE.len()];
    let kind = *KINDS.iter().find(|kind| sizes(kind).contains(&bytes.len()))?;
    let (mut dump, mut header) = (Dump::unknown(kind), plain_header(kind));
    dump.set(0, bytes);
    if let Some(signature) = bytes.get(kind.size()..) {
        header[SIGNATURE].copy_from_slice(signature);
    }
    Some(with_header(dump, header))
}

fn parse_proxmark(file: &proxmark::File) -> Result<Option<Dump>, ParseError> {
    // Other makers' chips have an NTAG's pages and a version of their own.
    let size = file.card("Version", &[8])?.map(|version| version[6]);
    let is_named =
        |it: &&Kind| size == Some(size_codes(**it).version) && file.units() <= it.units();
    let by_pages = || KINDS.iter().find(|kind| kind.units() == file.units());
    let Some(&kind) = KINDS.iter().find(is_named).or_else(by_pages) else { return Ok(None) };
    let (dump, mut header) = (file.dump(kind)?, plain_header(kind));
    for (name, place) in proxmark_fields() {
        if let Some(bytes) = file.card(&name, &[place.len()])? {
            header[place].copy_from_slice(&bytes);
        }
    }
    Ok(Some(with_header(dump, header)))
}

fn parse_flipper(file: &flipper::File) -> Result<Option<Dump>, ParseError> {
    let names = Vec::from_iter(KINDS.iter().map(|kind| (*kind, kind.title)));
    let Some(dump) = file.dump("NTAG/Ultralight type", &names)? else { return Ok(None) };
    let mut header = plain_header(dump.kind());
    for (name, place) in [("Mifare version", VERSION), ("Signature", SIGNATURE)] {
        if let Some(bytes) = file.hex(name, &[place.len()])? {
            header[place].copy_from_slice(&bytes);
        }
    }
    for (index, place) in COUNTERS.into_iter().enumerate() {
        header[place.end] = file.hex(&format!("Tearing {index}"), &[1])?.map_or(0, |flag| flag[0]);
        let count = file.number(&format!("Counter {index}"))?.unwrap_or(0);
        header[place].copy_from_slice(&count.to_le_bytes()[..3]);
    }
    Ok(Some(with_header(dump, header)))
}

fn with_header(mut dump: Dump, header: Vec<u8>) -> Dump {
    dump.header = Some(header).filter(|header| *header != plain_header(dump.kind()));
    dump
}

pub(super) fn encode(dump: &Dump, format: Format) -> Result<Vec<u8>, SaveError> {
    let kind = dump.kind();
    let header = header(dump);
    let raw = || Ok([dump.header.clone().unwrap_or_default(), dump.whole(None)?].concat());
    let selection = || dump.selection(|uid| if uid.len() == 7 { 0x44 } else { 0x04 }, 0);
    let text = match format {
        Format::Raw => return raw(),
        Format::Eml => raw::encode_eml(&raw()?, PAGE),
        Format::Proxmark => {
            let bytes = dump.whole(None)?;
            let mut file = proxmark::start("mfu", &selection()?.uid, &bytes, PAGE);
            let known_fields = if dump.header.is_some() { usize::MAX } else { 1 };
            for (name, place) in proxmark_fields().take(known_fields) {
                file["Card"][name] = hex::encode(&header[place]).into();
            }
            format!("{file:#}\n")
        }
        Format::Flipper => encode_flipper(dump, &selection()?, &header)?,
        Format::Export => return Err(SaveError::ReadOnly),
        Format::Mct => return Err(SaveError::NoSuchKind { kind: kind.title, fits: ".nfc" }),
    };
    Ok(text.into())
}

fn encode_flipper(dump: &Dump, selection: &Selection, header: &[u8]) -> Result<String, SaveError> {
    let (kind, mut file) = (dump.kind(), flipper::start("NTAG/Ultralight", selection));
    let (signature, version) = (spaced(&header[SIGNATURE]), spaced(&header[VERSION]));
    file += &format!(
        "Data format version: 2\nNTAG/Ultralight type: {kind}\n\
         Signature: {signature}\nMifare version: {version}\n"
    );
    for (index, Range { start, end }) in COUNTERS.into_iter().enumerate() {
        let count = header[start..end].iter().rfold(0, |count, byte| count << 8 | u32::from(*byte));
        file += &format!("Counter {index}: {count}\nTearing {index}: {:02X}\n", header[end]);
    }
    // The only unknown pages that the format can express are those after the last one read.
    let read = (0..kind.units()).take_while(|page| dump.known(*page).is_some()).count();
    if dump.bytes[PAGE * read..].iter().any(Option::is_some) {
        return Err(SaveError::UnknownPage);
    }
    file += &format!("Pages total: {}\nPages read: {read}\n", kind.units());
    for page in 0..kind.units() {
        file += &format!("Page {page}: {}\n", text::show(dump.unit(page), "00", " "));
    }
    Ok(file + "Failed authentication attempts: 0\n")
}
