//! The dumps of MIFARE Classic Tool for Android.

use zeroize::Zeroizing;

use super::{MOST_SECTORS, blocks_of, sector_of};
use crate::dump::text::{lines, show, strip_label};
use crate::{BLOCK, Dump, Kind, ParseError};

/// The file as a 4K, and how many blocks a card needs to hold it.
pub(super) fn parse(text: &str) -> Result<(Dump, usize), ParseError> {
    let mut dump = Dump::unknown(Kind::CLASSIC_4K);
    let (mut seen, mut sector, mut blocks) = (Vec::new(), 0, 0..0);
    for (number, line) in lines(text) {
        if let Some(rest) = strip_label(line, "+Sector") {
            if !blocks.is_empty() {
                return Err(ParseError::ShortSector(sector).at(number));
            }
            let named = rest.trim_start_matches(':').trim().parse().ok();
            let named = named.filter(|sector| *sector < MOST_SECTORS);
            sector = named.ok_or_else(|| ParseError::SectorNumber.at(number))?;
            if seen.contains(&sector) {
                return Err(ParseError::Repeated(format!("sector {sector}")).at(number));
            }
            seen.push(sector);
            blocks = blocks_of(sector);
        } else if line.starts_with('*') {
            blocks = 0..0;
        } else {
            let block = blocks.next().ok_or(ParseError::Expected("\"+Sector:\" and a number"));
            block.and_then(|block| dump.set_hex(block, line)).map_err(|it| it.at(number))?;
        }
    }
    if !blocks.is_empty() {
        return Err(ParseError::ShortSector(sector));
    }
    Ok((dump, blocks_of(seen.into_iter().max().unwrap_or(0)).end))
}

pub(super) fn encode(dump: &Dump) -> String {
    let signature = dump.header.iter().flatten().copied().map(Some);
    let bytes = Zeroizing::new(Vec::from_iter(dump.bytes.iter().copied().chain(signature)));
    let sector = |sector| {
        let blocks =
            blocks_of(sector).map(|it| show(&bytes[BLOCK * it..][..BLOCK], "--", "") + "\n");
        format!("+Sector: {sector}\n{}", String::from_iter(blocks))
    };
    (0..sector_of(bytes.len() / BLOCK)).map(sector).collect()
}
