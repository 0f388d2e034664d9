//! What Flipper Zero's `.nfc` files have for every family. Versions 2 to 4 are read, and version 4
//! is written.

use std::collections::HashMap;

use itertools::Itertools;

use super::text::{field, lines};
use super::{Dump, Selection};
use crate::{Kind, ParseError};

/// No file of a card that we know has half as many.
const MOST_FIELDS: usize = 1000;
/// One more than any card has, so that a file which is too long is noticed.
const MOST_UNITS: usize = 257;

/// Each value and its line, by its name in lower case.
pub(crate) struct File<'a>(HashMap<String, (usize, &'a str)>);

impl<'a> File<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self, ParseError> {
        let mut fields = HashMap::new();
        for (number, line) in lines(text) {
            let malformed = || ParseError::Expected("\"Name: value\"").at(number);
            let (name, value) = line.split_once(':').ok_or_else(malformed)?;
            let name = name.split_whitespace().join(" ").to_ascii_lowercase();
            if fields.insert(name, (number, value.trim())).is_some() {
                return Err(ParseError::Repeated("this field".into()).at(number));
            }
            if fields.len() > MOST_FIELDS {
                return Err(ParseError::TooManyFields.at(number));
            }
        }
        Ok(Self(fields))
    }

    fn get<T>(
        &self,
        name: &str,
        parse: impl FnOnce(&'a str) -> Result<T, ParseError>,
    ) -> Result<Option<T>, ParseError> {
        let field = self.0.get(&name.to_ascii_lowercase());
        field.map(|(number, value)| parse(value).map_err(|cause| cause.at(*number))).transpose()
    }

    fn says(&self, name: &str, value: &str) -> bool {
        self.0.get(&name.to_ascii_lowercase()).is_some_and(|(_, it)| it.eq_ignore_ascii_case(value))
    }

    pub(crate) fn hex(&self, name: &str, lengths: &[usize]) -> Result<Option<Vec<u8>>, ParseError> {
        self.get(name, |value| field(name, value, lengths))
    }

    pub(crate) fn number(&self, name: &str) -> Result<Option<u32>, ParseError> {
        self.get(name, |value| value.parse().map_err(|_| ParseError::Number(name.into())))
    }

    /// The memory, if the field `type_field` or the device type names one of these kinds.
    pub(crate) fn dump(
        &self,
        type_field: &str,
        names: &[(Kind, &str)],
    ) -> Result<Option<Dump>, ParseError> {
        let named_in = |field| names.iter().find(|(_, name)| self.says(field, name));
        let named = named_in(type_field).or_else(|| named_in("Device type"));
        let Some(&(kind, _)) = named.filter(|_| self.says("Filetype", "Flipper NFC device")) else {
            return Ok(None);
        };
        let version = self.number("Version")?.filter(|version| (2..=4).contains(version));
        let version = version.ok_or(ParseError::FlipperVersion)?;
        let mut dump = Dump::unknown(kind);
        dump.uid = self.hex("UID", &[4, 7, 10])?;
        dump.sak = self.hex("SAK", &[1])?.map(|sak| sak[0]);
        let order = if version == 2 { u16::from_le_bytes } else { u16::from_be_bytes };
        dump.atqa = self.hex("ATQA", &[2])?.map(|atqa| order([atqa[0], atqa[1]]));
        let read = self.number("Pages read")?.map_or(usize::MAX, |pages| pages as usize);
        for unit in 0..MOST_UNITS.min(read) {
            self.get(&kind.place(unit), |value| dump.set_hex(unit, value))?;
        }
        Ok(Some(dump))
    }
}

/// The lines that come before the family's own.
pub(crate) fn start(device_type: &str, Selection { uid, atqa, sak }: &Selection) -> String {
    let (uid, atqa) = (spaced(uid), spaced(&atqa.to_be_bytes()));
    format!(
        "Filetype: Flipper NFC device\nVersion: 4\nDevice type: {device_type}\n\
         UID: {uid}\nATQA: {atqa}\nSAK: {sak:02X}\n"
    )
}

pub(crate) fn spaced(bytes: &[u8]) -> String {
    format!("{:02X}", bytes.iter().format(" "))
}
