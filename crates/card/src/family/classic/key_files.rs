//! The files that list sector keys.

use std::path::Path;

use itertools::Itertools;
use tagvouch_text::file::extension;
use tagvouch_text::hex;
use zeroize::Zeroizing;

use super::MOST_SECTORS;
use super::keys::{KeyList, KeyType, SectorKey, slots};
use crate::dump::text::lines;
use crate::dump::{flipper, write_file};
use crate::{Contents, Error, ParseError, SaveError};

/// The dictionaries that people share have a few thousand.
const MOST_KEYS: usize = 10_000;
/// In a binary key file: those of each kind of card, and with the signature's of an EV1.
const SECTOR_COUNTS: [usize; 9] = [5, 7, 16, 17, 18, 32, 34, 40, 42];

impl KeyList {
    /// The keys in a key list or a dump.
    pub fn load(path: &Path) -> Result<Self, Error> {
        Ok(match Contents::load(path)? {
            Contents::Dump(dump, _) => Self::of(&dump),
            Contents::Keys(keys) => keys,
        })
    }

    /// Writes a list of the distinct keys or, to a `.bin` file, Proxmark3's key file.
    pub fn save(&self, path: &Path) -> Result<(), Error> {
        if extension(path) == "bin" {
            let bytes = self.to_binary().ok_or_else(|| SaveError::MissingKeys.of(path))?;
            return write_file(path, &bytes);
        }
        let lines = self.iter().map(|(_, key)| &key.0).unique().map(|key| hex::encode(key) + "\n");
        write_file(path, Zeroizing::new(String::from_iter(lines)).as_bytes())
    }

    /// Proxmark3's table, which keeps the sectors.
    pub(super) fn to_table(&self) -> Zeroizing<String> {
        let row = |sector| {
            let [a, b] =
                KeyType::BOTH.map(|key| self.get(sector, key).map(|key| hex::encode(&key.0)));
            Some(format!("|{sector:03}|  {}  | 1 |  {}  | 1 |\n", a?, b?))
        };
        let rows = String::from_iter((0..MOST_SECTORS).filter_map(row));
        format!("|sec|key A           |res|key B           |res|\n{rows}").into()
    }

    fn to_binary(&self) -> Option<Zeroizing<Vec<u8>>> {
        let sectors = SECTOR_COUNTS.into_iter().find(|count| 2 * count == self.entries.len())?;
        let mut bytes = Zeroizing::new(Vec::new());
        for (sector, key) in slots(sectors) {
            bytes.extend(self.get(sector, key)?.0);
        }
        Some(bytes)
    }

    /// Proxmark3's key file: every key A, then every key B.
    pub(crate) fn from_binary(bytes: &[u8]) -> Option<Self> {
        let sectors = SECTOR_COUNTS.into_iter().find(|count| 12 * count == bytes.len())?;
        let keys = slots(sectors).zip(bytes.as_chunks().0);
        Some(Self { entries: keys.map(|(slot, key)| (Some(slot), SectorKey(*key))).collect() })
    }

    /// The keys that a Flipper Zero has cached for one card.
    pub(crate) fn from_flipper(file: &flipper::File) -> Result<Self, ParseError> {
        let mut list = Self::default();
        for (sector, which) in slots(MOST_SECTORS) {
            let bytes = file.hex(&format!("Key {which:?} sector {sector}"), &[6])?;
            let key = bytes.and_then(|bytes| bytes.try_into().ok()).map(SectorKey);
            list.entries.extend(key.map(|key| (Some((sector, which)), key)));
        }
        if list.entries.is_empty() { Err(ParseError::NoKeys) } else { Ok(list) }
    }

    /// A key a line, or rows of Proxmark3's table. Errors never quote a line.
    pub(crate) fn from_text(text: &str) -> Result<Self, ParseError> {
        let mut list = Self::default();
        lines(text)
            .try_for_each(|(number, line)| list.add_line(line).map_err(|it| it.at(number)))?;
        list.drop_repeats();
        if list.entries.is_empty() { Err(ParseError::NoKeys) } else { Ok(list) }
    }

    fn add_line(&mut self, line: &str) -> Result<(), ParseError> {
        // Proxmark3 starts each line with a mark such as `[+]`.
        let marked = line.strip_prefix('[').and_then(|line| line.split_once(']'));
        let line = marked.map_or(line, |(_, rest)| rest.trim());
        let cells: Vec<&str> = line.trim_matches('|').splitn(7, '|').map(str::trim).collect();
        match cells[..] {
            [only] if marked.is_some() || only.starts_with("-----+") => {}
            [only] => self.entries.push((None, only.parse()?)),
            [first, ..] if first.starts_with('-') || first.eq_ignore_ascii_case("sec") => {}
            [sector, a, found_a, b, found_b] | [sector, _, a, found_a, b, found_b] => {
                let sector = sector.parse().ok().filter(|sector| *sector < MOST_SECTORS);
                let sector = sector.ok_or(ParseError::SectorNumber)?;
                for (which, text, found) in [(KeyType::A, a, found_a), (KeyType::B, b, found_b)] {
                    if found != "0" {
                        self.entries.push((Some((sector, which)), text.parse()?));
                    }
                }
            }
            _ => return Err(ParseError::Expected("five or six cells in a row of a key table")),
        }
        if self.entries.len() > MOST_KEYS {
            return Err(ParseError::TooManyKeys(MOST_KEYS));
        }
        Ok(())
    }
}
