use strum::{EnumString, IntoStaticStr, VariantNames};

use crate::RequestError;

/// How a make of reader takes keys, and how much it moves at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = RequestError, parse_err_fn = RequestError::unknown_name::<Self>)]
pub enum Dialect {
    /// ACS ACR1252U: a sector's data blocks in one transfer.
    Acr1252,
    /// ACS ACR122U.
    Acr122,
    /// HID OMNIKEY, whose key slots outlast a power cut.
    Omnikey,
    /// Identiv and SCM, which have a slot for each key type.
    Identiv,
    /// Any other reader: PC/SC part 3, a block at a time.
    Generic,
}

impl Dialect {
    /// The name on the command line.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The dialect of the reader with this PC/SC name.
    pub fn of_reader(name: &str) -> Self {
        let name = name.to_ascii_lowercase();
        let marks = [
            ("acr1252", Self::Acr1252),
            ("acm1252", Self::Acr1252),
            ("acr122", Self::Acr122),
            ("omnikey", Self::Omnikey),
            ("identiv", Self::Identiv),
            ("utrust", Self::Identiv),
            ("scl011", Self::Identiv),
            ("scl3711", Self::Identiv),
        ];
        marks.iter().find(|(mark, _)| name.contains(mark)).map_or(Self::Generic, |found| found.1)
    }

    /// P1 and P2 of Load Key, for the key with this authentication command.
    pub(crate) fn key_slot(self, key_code: u8) -> [u8; 2] {
        match self {
            Self::Omnikey => [0x20, 0],
            Self::Identiv => [0, key_code],
            _ => [0, 0],
        }
    }

    /// The last byte of General Authenticate.
    pub(crate) fn key_number(self) -> u8 {
        (self == Self::Identiv).into()
    }

    /// The most Classic blocks in one transfer.
    pub(crate) fn most_blocks(self) -> usize {
        if self == Self::Acr1252 { 15 } else { 1 }
    }
}
