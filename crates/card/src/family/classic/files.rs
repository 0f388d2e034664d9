//! A Classic in each dump format.

use serde_json::json;
use tagvouch_text::hex;

use super::access::AccessBits;
use super::keys::KeyType;
use super::{ACCESS, KINDS, atqa, is_trailer, mct, sak, sectors, trailer_of};
use crate::dump::{Source, flipper, proxmark, raw, text};
use crate::{BLOCK, Dump, Format, Kind, ParseError, SaveError};

const FLIPPER_NAMES: [(Kind, &str); 3] =
    [(Kind::CLASSIC_MINI, "MINI"), (Kind::CLASSIC_1K, "1K"), (Kind::CLASSIC_4K, "4K")];

/// A 1K of the EV1 generation has two more sectors, for its maker's signature.
const EV1_BLOCKS: usize = 72;

pub(super) fn parse(source: &Source) -> Result<Option<Dump>, ParseError> {
    let dump = match source {
        Source::Raw(bytes) => {
            let dump = raw::parse(bytes, KINDS, 0).or_else(|| cut_short(bytes));
            return Ok(dump.map(|dump| believe_sak(dump, bytes.len() / BLOCK)));
        }
        Source::Eml { text, width: BLOCK } if text::lines(text).count() == EV1_BLOCKS => {
            let mut dump = Dump::unknown(Kind::CLASSIC_2K);
            for (block, (number, line)) in text::lines(text).enumerate() {
                dump.set_hex(block, line).map_err(|cause| cause.at(number))?;
            }
            believe_sak(dump, EV1_BLOCKS)
        }
        Source::Eml { text, width: BLOCK } => {
            let dump = raw::parse_eml(text, BLOCK, KINDS, 0)?;
            let blocks = dump.kind().units();
            believe_sak(dump, blocks)
        }
        Source::Proxmark(file) if file.is_one_of(&["mfcard", "mfc v2", "mfc v3"]) => {
            let mut dump = file.dump(Kind::CLASSIC_4K)?;
            dump.atqa = file.card("ATQA", &[2])?.map(|atqa| u16::from_le_bytes([atqa[0], atqa[1]]));
            dump.sak = file.card("SAK", &[1])?.map(|sak| sak[0]);
            believe_sak(shrink(dump, file.units()), file.units())
        }
        Source::Flipper(file) => return parse_flipper(file),
        Source::Mct(text) => {
            mct::parse(text).map(|(dump, blocks)| believe_sak(shrink(dump, blocks), blocks))?
        }
        _ => return Ok(None),
    };
    Ok(Some(dump))
}

/// A raw dump that stops after some sector is known by its trailers.
fn cut_short(bytes: &[u8]) -> Option<Dump> {
    let kind =
        [Kind::CLASSIC_1K, Kind::CLASSIC_4K].into_iter().find(|kind| bytes.len() < kind.size())?;
    let (blocks @ [_, ..], []) = bytes.as_chunks::<BLOCK>() else { return None };
    let is_sound = |(index, block): (usize, &[u8; BLOCK])| {
        !is_trailer(index) || AccessBits::of_trailer(block).is_some()
    };
    let mut dump = Dump::unknown(kind);
    dump.set(0, bytes);
    (is_trailer(blocks.len() - 1) && blocks.iter().enumerate().all(is_sound)).then_some(dump)
}

/// For files that leave sectors out and do not name the card: the smallest Classic that has this
/// many blocks and agrees with the SAK.
fn shrink(mut dump: Dump, blocks: usize) -> Dump {
    let is_mini = blocks == Kind::CLASSIC_MINI.units();
    let least =
        kind_by_sak(&dump).unwrap_or(if is_mini { Kind::CLASSIC_MINI } else { Kind::CLASSIC_1K });
    let holds = |kind: &Kind| kind.units() >= blocks.max(least.units());
    dump.resize_to(KINDS.iter().copied().find(holds).unwrap_or(Kind::CLASSIC_4K));
    dump
}

fn kind_by_sak(dump: &Dump) -> Option<Kind> {
    let stored = dump.uid().and_then(|uid| dump.bytes[if uid.len() == 4 { 5 } else { 7 }]);
    match dump.sak.or(stored)? & 0x1F {
        0x18 => Some(Kind::CLASSIC_4K),
        0x08 => Some(Kind::CLASSIC_1K),
        0x09 => Some(Kind::CLASSIC_MINI),
        _ => None,
    }
}

/// A file's length misleads if it is padded with zeros, has an EV1's signature, or stops after five
/// sectors. The signature becomes the dump's header.
fn believe_sak(mut dump: Dump, blocks: usize) -> Dump {
    let Some(named) = kind_by_sak(&dump) else { return dump };
    let more = dump.bytes.get(named.size()..BLOCK * blocks).unwrap_or_default();
    let signature_len =
        if named == Kind::CLASSIC_1K { BLOCK * EV1_BLOCKS - named.size() } else { 0 };
    if named == Kind::CLASSIC_1K && dump.kind() == Kind::CLASSIC_MINI {
        dump.resize_to(named);
    } else if let Some((signature, padding)) = more.split_at_checked(signature_len)
        && let Some(signature) = signature.iter().copied().collect::<Option<Vec<u8>>>()
        && padding.iter().all(|byte| *byte == Some(0))
        && !more.is_empty()
    {
        dump.header = signature.iter().any(|byte| *byte != 0).then_some(signature);
        dump.resize_to(named);
    }
    dump
}

fn parse_flipper(file: &flipper::File) -> Result<Option<Dump>, ParseError> {
    let Some(mut dump) = file.dump("Mifare Classic type", &FLIPPER_NAMES)? else { return Ok(None) };
    for which in KeyType::BOTH {
        let Some(map) = file.hex(&format!("Key {which:?} map"), &[8])? else { continue };
        let is_unknown = |sector: &usize| map[7 - sector / 8] >> (sector % 8) & 1 == 0;
        for sector in sectors(dump.kind()).filter(is_unknown) {
            dump.unit_mut(trailer_of(sector))[which.range()].fill(None);
        }
    }
    Ok(Some(dump))
}

pub(super) fn encode(dump: &Dump, format: Format) -> Result<Vec<u8>, SaveError> {
    let kind = dump.kind();
    let signature = dump.header.as_deref().unwrap_or_default();
    let whole = || Ok([&dump.whole(Some(".nfc or .mct"))?, signature].concat());
    let selection = || dump.selection(|uid| atqa(kind, uid), sak(kind));
    let text = match format {
        Format::Raw => return whole(),
        Format::Eml => raw::encode_eml(&whole()?, BLOCK),
        Format::Proxmark => {
            let (bytes, selection) = (whole()?, selection()?);
            let mut file = proxmark::start("mfcard", &selection.uid, &bytes, BLOCK);
            file["Card"]["ATQA"] = hex::encode(&selection.atqa.to_le_bytes()).into();
            file["Card"]["SAK"] = hex::encode(&[selection.sak]).into();
            for sector in sectors(kind) {
                let part = |range| hex::encode(&bytes[BLOCK * trailer_of(sector)..][range]);
                let [a, b, access] = [KeyType::A.range(), KeyType::B.range(), ACCESS].map(part);
                file["SectorKeys"][sector.to_string()] =
                    json!({ "KeyA": a, "KeyB": b, "AccessConditions": access });
            }
            format!("{file:#}\n")
        }
        Format::Flipper => {
            let mut file = flipper::start("Mifare Classic", &selection()?);
            let name = FLIPPER_NAMES.iter().find(|(named, _)| *named == kind);
            let (_, name) = name.ok_or(SaveError::NoSuchKind { kind: kind.title, fits: ".mct" })?;
            file += &format!("Mifare Classic type: {name}\nData format version: 2\n");
            for block in 0..kind.units() {
                file += &format!("Block {block}: {}\n", text::show(dump.unit(block), "??", " "));
            }
            file
        }
        Format::Mct => mct::encode(dump),
        Format::Export => return Err(SaveError::ReadOnly),
    };
    Ok(text.into())
}
