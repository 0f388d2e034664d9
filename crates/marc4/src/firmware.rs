use std::sync::OnceLock;

use tagvouch_crypto::Algorithm;

use crate::Program;

macro_rules! embed {
    ($($name:literal,)*) => {
        &[$(($name, include_str!(concat!("../../../firmware/marc4/", $name))),)*]
    };
}

const SOURCES: &[(&str, &str)] = embed![
    "hummingbird.scr",
    "hummingbird-compact.scr",
    "hummingbird-compact-tables.inc",
    "hummingbird-core.inc",
    "hummingbird-plain.scr",
    "hummingbird-tables.inc",
    "present80.scr",
    "present80-tables.inc",
];

/// A built-in cipher in qForth. It is embedded as source, and compiled on first use.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Firmware {
    /// Compact Hummingbird, tuned. Constant time.
    HummingbirdCompact,
    /// Hummingbird with four S-boxes, tuned. Constant time.
    Hummingbird,
    /// Compact Hummingbird as Fan et al. structure it, as a baseline. Its key is in ROM, and its
    /// time depends on the data.
    HummingbirdPlain,
    /// PRESENT-80, tuned. Constant time.
    Present80,
}

/// An entry point of a [`Firmware`]. `Encrypt` and `Decrypt` take one block.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::IntoStaticStr)]
pub enum Routine {
    /// Derives subkeys, once for each key.
    ExpandKey,
    /// Derives the further subkeys that only decryption needs, once for each key.
    PrepareDecrypt,
    /// Mixes in the nonce, once for each message.
    Initialise,
    Encrypt,
    Decrypt,
}

impl Firmware {
    pub const ALL: &'static [Self] =
        &[Self::HummingbirdCompact, Self::Hummingbird, Self::HummingbirdPlain, Self::Present80];

    /// The tuned firmware for an algorithm, if there is one.
    pub(crate) fn for_algorithm(algorithm: Algorithm) -> Option<Self> {
        Self::ALL.iter().copied().find(|firmware| firmware.algorithm() == algorithm)
    }

    /// Its name, which with `.scr` after it is the name of its source for `$INCLUDE`.
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn algorithm(self) -> Algorithm {
        match self {
            Self::HummingbirdCompact | Self::HummingbirdPlain => Algorithm::HummingbirdCompact,
            Self::Hummingbird => Algorithm::Hummingbird,
            Self::Present80 => Algorithm::Present80,
        }
    }

    /// Its entry points, in the order in which they are needed.
    pub fn routines(self) -> &'static [Routine] {
        use Routine::{Decrypt, Encrypt, ExpandKey, Initialise, PrepareDecrypt};
        match self {
            Self::HummingbirdCompact | Self::Hummingbird => {
                &[ExpandKey, PrepareDecrypt, Initialise, Encrypt, Decrypt]
            }
            Self::HummingbirdPlain => &[Initialise, Encrypt, Decrypt],
            Self::Present80 => &[PrepareDecrypt, Encrypt, Decrypt],
        }
    }

    /// Its compiled form.
    pub fn program(self) -> &'static Program {
        static PROGRAMS: [OnceLock<Program>; Firmware::ALL.len()] = [const { OnceLock::new() }; _];
        PROGRAMS[self as usize].get_or_init(|| {
            let (name, text) = source(&format!("{}.scr", self.name())).expect("it is embedded");
            Program::compile(name, text).expect("the tests compile every firmware")
        })
    }
}

impl Routine {
    /// The qForth word to call.
    pub fn word(self) -> &'static str {
        self.into()
    }
}

/// The name and text of an embedded file.
pub(crate) fn source(name: &str) -> Option<(&'static str, &'static str)> {
    SOURCES.iter().copied().find(|(known, _)| known.eq_ignore_ascii_case(name))
}
