//! NDEF on a Classic: the application directory (MAD) says which sectors hold the message.

use std::ops::Range;

use crc::{CRC_8_MIFARE_MAD, Crc};

use super::keys::KeyType;
use super::session::ClassicSession;
use super::{ACCESS, FACTORY_ACCESS, blocks_of, is_trailer, sectors, trailer_of};
use crate::card::allowed;
use crate::family::Session;
use crate::ndef::tlv;
use crate::wire::Wire;
use crate::{BLOCK, Dump, Error, NdefError};

const CHECK: Crc<u8> = Crc::<u8>::new(&CRC_8_MIFARE_MAD);
const NDEF: [u8; 2] = [0x03, 0xE1];
const NO_SUCH_SECTOR: [u8; 2] = [0x05, 0];
/// The blocks of each directory, and the sectors that it lists.
const DIRECTORIES: [(Range<usize>, Range<usize>); 2] = [(1..3, 1..16), (64..67, 17..40)];

/// Key B stays the factory's, so that the card can be changed back.
const FACTORY_TRAILER: [u8; BLOCK] = trailer([0xFF; 6], FACTORY_ACCESS);
const DIRECTORY_TRAILER: [u8; BLOCK] =
    trailer([0xA0, 0xA1, 0xA2, 0xA3, 0xA4, 0xA5], [0x78, 0x77, 0x88, 0xC1]);
const MESSAGE_TRAILER: [u8; BLOCK] =
    trailer([0xD3, 0xF7, 0xD3, 0xF7, 0xD3, 0xF7], [0x7F, 0x07, 0x88, 0x40]);

const fn trailer([a, b, c, d, e, f]: [u8; 6], [g, h, i, j]: [u8; 4]) -> [u8; BLOCK] {
    [a, b, c, d, e, f, g, h, i, j, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF]
}

pub(super) fn read(
    session: &mut ClassicSession,
    wire: &mut Wire,
) -> Result<Option<Vec<u8>>, Error> {
    let Some(sectors) = listed_sectors(session, wire)? else { return Ok(None) };
    tlv::read(session, wire, &data_blocks(sectors))
}

pub(super) fn write(
    session: &mut ClassicSession,
    wire: &mut Wire,
    message: &[u8],
    overwrite: bool,
) -> Result<(), Error> {
    if let Some(sectors) = listed_sectors(session, wire)? {
        let blocks = data_blocks(sectors);
        return tlv::Change::plan(session, wire, &blocks, message, overwrite)?.apply(session, wire);
    }
    let (directory_blocks, listed) = DIRECTORIES[0].clone();
    let used = listed.start..listed.end.min(sectors(wire.kind).end);
    let mut directory = vec![0, 1];
    directory.extend(
        listed.flat_map(|sector| if used.contains(&sector) { NDEF } else { NO_SUCH_SECTOR }),
    );
    directory[0] = CHECK.checksum(&directory[1..]);

    let unformatted = unformatted_sectors(session, wire, 0..used.end)?;
    for (block, part) in directory_blocks.clone().zip(directory.chunks(BLOCK)) {
        let held = session.read(wire, &[block])?;
        if !overwrite && held != part && held != [0; BLOCK] {
            return Err(Error::OtherData(wire.kind.place(block)));
        }
    }
    let blocks = data_blocks(used);
    tlv::Change::plan(session, wire, &blocks, message, overwrite)?.apply(session, wire)?;
    for (block, part) in directory_blocks.zip(directory.chunks(BLOCK)) {
        session.write(wire, &[block], part)?;
    }
    // The directory's own trailer is what makes the card formatted, so it comes last.
    for sector in unformatted.into_iter().rev() {
        session.write_trailer(wire, sector, KeyType::A, formatted_trailer(sector))?;
    }
    Ok(())
}

fn formatted_trailer(sector: usize) -> &'static [u8; BLOCK] {
    if sector == 0 { &DIRECTORY_TRAILER } else { &MESSAGE_TRAILER }
}

/// Those that still have the factory's keys. Any secret keys would be lost, so they are refused.
fn unformatted_sectors(
    session: &mut ClassicSession,
    wire: &mut Wire,
    sectors: Range<usize>,
) -> Result<Vec<usize>, Error> {
    let (mut dump, mut unformatted) = (Dump::unknown(wire.kind), Vec::new());
    for sector in sectors {
        allowed(session.read_keys(wire, trailer_of(sector), &mut dump))?;
        let mut held = dump.known(trailer_of(sector)).unwrap_or_else(|| vec![0; BLOCK]);
        if held == formatted_trailer(sector) {
            continue;
        }
        // The spare byte differs between makers.
        held[ACCESS.end - 1] = FACTORY_ACCESS[3];
        if held != FACTORY_TRAILER {
            let cause = format!("sector {sector} lacks the factory's keys or access bits");
            return Err(NdefError::Unformattable(cause).into());
        }
        unformatted.push(sector);
    }
    Ok(unformatted)
}

/// The sectors that the directory gives to NDEF, or `None` if the card has no directory.
fn listed_sectors(
    session: &mut ClassicSession,
    wire: &mut Wire,
) -> Result<Option<Vec<usize>>, Error> {
    let Some(trailer) = allowed(session.read(wire, &[trailer_of(0)]))? else { return Ok(None) };
    // The spare byte says whether there is a directory, and whether a second one follows.
    let count = match trailer[ACCESS.end - 1] {
        ..0x80 => return Ok(None),
        spare => usize::from(spare & 3).min(1 + usize::from(wire.kind.units() > 64)),
    };
    let mut found = None;
    for (blocks, listed) in DIRECTORIES.into_iter().take(count) {
        let blocks = blocks.map(|block| session.read(wire, &[block]));
        let directory = blocks.collect::<Result<Vec<_>, _>>()?.concat();
        if directory[0] != CHECK.checksum(&directory[1..]) {
            break;
        }
        let ours = listed.zip(directory[2..].chunks(2)).filter(|(_, id)| *id == NDEF);
        let ours =
            ours.map(|(sector, _)| sector).filter(|sector| sectors(wire.kind).contains(sector));
        found.get_or_insert_with(Vec::new).extend(ours);
    }
    Ok(found)
}

fn data_blocks(sectors: impl IntoIterator<Item = usize>) -> Vec<usize> {
    sectors.into_iter().flat_map(blocks_of).filter(|block| !is_trailer(*block)).collect()
}
