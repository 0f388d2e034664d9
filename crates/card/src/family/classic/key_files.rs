//! The files that list sector keys.

use std::path::Path;

use tagvouch_text::file::extension;
use tagvouch_text::hex;
use zeroize::Zeroizing;

use super::keys::{KeyList, KeyType, SectorKey, slots};
use super::{KINDS, MOST_SECTORS};
use crate::dump::text::lines;
use crate::dump::write_file;
use crate::{Contents, Error, ParseError, SaveError};

/// A list is for keys that its user has, not for searching.
const MOST_KEYS: usize = 256;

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
        let mut distinct = Self::default();
        self.iter().for_each(|(_, key)| distinct.push(None, key.clone()));
        let lines = distinct.iter().map(|(_, key)| hex::encode(&key.0) + "\n");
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
        let kind = KINDS.iter().find(|kind| slots(**kind).count() == self.entries.len())?;
        let mut bytes = Zeroizing::new(Vec::new());
        for (sector, key) in slots(*kind) {
            bytes.extend(self.get(sector, key)?.0);
        }
        Some(bytes)
    }

    /// Proxmark3's key file: every key A, then every key B.
    pub(crate) fn from_binary(bytes: &[u8]) -> Option<Self> {
        let kind = KINDS.iter().find(|kind| 6 * slots(**kind).count() == bytes.len())?;
        let keys = slots(*kind).zip(bytes.as_chunks().0);
        Some(Self { entries: keys.map(|(slot, key)| (Some(slot), SectorKey(*key))).collect() })
    }

    /// A key a line, or rows of Proxmark3's table. Errors never quote a line.
    pub(crate) fn from_text(text: &str) -> Result<Self, ParseError> {
        let mut list = Self::default();
        lines(text)
            .try_for_each(|(number, line)| list.add_line(line).map_err(|it| it.at(number)))?;
        if list.entries.is_empty() { Err(ParseError::NoKeys) } else { Ok(list) }
    }

    fn add_line(&mut self, line: &str) -> Result<(), ParseError> {
        let cells: Vec<&str> = line.trim_matches('|').splitn(6, '|').map(str::trim).collect();
        match cells[..] {
            [only] => self.push(None, only.parse()?),
            [first, ..] if first.starts_with('-') || first.eq_ignore_ascii_case("sec") => {}
            [sector, a, found_a, b, found_b] => {
                let sector = sector.parse().ok().filter(|sector| *sector < MOST_SECTORS);
                let sector = sector.ok_or(ParseError::SectorNumber)?;
                for (which, text, found) in [(KeyType::A, a, found_a), (KeyType::B, b, found_b)] {
                    if found != "0" {
                        self.push(Some((sector, which)), text.parse()?);
                    }
                }
            }
            _ => return Err(ParseError::Expected("five cells in a row of a key table")),
        }
        if self.entries.len() > MOST_KEYS {
            return Err(ParseError::TooManyKeys(MOST_KEYS));
        }
        Ok(())
    }
}
