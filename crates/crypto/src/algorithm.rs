use alloc::string::String;
use alloc::vec::Vec;
use core::str::FromStr;

use strum::{Display, IntoStaticStr, VariantArray};

/// A primitive that a tag may compute. Sizes are in bytes.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Display, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Algorithm {
    /// AES with a 128-bit key (FIPS 197).
    Aes128,
    Aes192,
    Aes256,
    /// PRESENT with an 80-bit key (ISO/IEC 29192-2).
    Present80,
    /// The first Hummingbird, with four S-boxes. Its bytes are 16-bit words, high byte first.
    Hummingbird,
    /// The first Hummingbird, with one S-box used four times.
    HummingbirdCompact,
    /// Hummingbird-2, without its optional tag. Its bytes are 16-bit words, high byte first.
    Hummingbird2,
    /// MD5 (RFC 1321).
    Md5,
    /// SHA-1 (FIPS 180-4).
    Sha1,
    Sha256,
    Sha512,
    /// Ascon-AEAD128 (NIST SP 800-232) without associated data. The tag follows the ciphertext.
    AsconAead128,
    /// Ascon-Hash256 (NIST SP 800-232).
    AsconHash256,
}

impl Algorithm {
    pub const ALL: &'static [Self] = Self::VARIANTS;

    /// The name on the command line and in files.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The size of the key; 0 for a hash.
    pub const fn key_len(self) -> usize {
        match self {
            Self::Present80 => 10,
            Self::Aes128 | Self::Hummingbird2 | Self::AsconAead128 => 16,
            Self::Aes192 => 24,
            Self::Aes256 | Self::Hummingbird | Self::HummingbirdCompact => 32,
            Self::Md5 | Self::Sha1 | Self::Sha256 | Self::Sha512 | Self::AsconHash256 => 0,
        }
    }

    /// The size of the nonce; 0 if it takes none.
    pub const fn nonce_len(self) -> usize {
        match self {
            Self::Hummingbird | Self::HummingbirdCompact | Self::Hummingbird2 => 8,
            Self::AsconAead128 => 16,
            _ => 0,
        }
    }

    /// How much input one step takes in: a cipher's block, a hash's block or a sponge's rate.
    pub const fn block_len(self) -> usize {
        match self {
            Self::Hummingbird | Self::HummingbirdCompact | Self::Hummingbird2 => 2,
            Self::Present80 | Self::AsconHash256 => 8,
            Self::Aes128 | Self::Aes192 | Self::Aes256 | Self::AsconAead128 => 16,
            Self::Md5 | Self::Sha1 | Self::Sha256 => 64,
            Self::Sha512 => 128,
        }
    }

    /// The size of a hash's output; `None` for a cipher.
    pub const fn digest_len(self) -> Option<usize> {
        match self {
            Self::Md5 => Some(16),
            Self::Sha1 => Some(20),
            Self::Sha256 | Self::AsconHash256 => Some(32),
            Self::Sha512 => Some(64),
            _ => None,
        }
    }

    /// The size of the authentication tag that follows the ciphertext; 0 if there is none.
    pub const fn tag_len(self) -> usize {
        match self {
            Self::AsconAead128 => 16,
            _ => 0,
        }
    }

    /// Whether it is a hash, and so takes no key and cannot decrypt.
    pub const fn is_hash(self) -> bool {
        self.digest_len().is_some()
    }

    /// How it is broken, if it is.
    pub const fn weakness(self) -> Option<&'static str> {
        match self {
            Self::Hummingbird | Self::HummingbirdCompact => Some(
                "chosen nonces and messages give away the whole key in at most 2^64 steps \
                 (Saarinen, FSE 2011)",
            ),
            Self::Hummingbird2 => {
                Some("two related keys give away the whole key in 2^64 steps (Saarinen, FSE 2013)")
            }
            Self::Md5 => Some("collisions take seconds to find (RFC 6151)"),
            Self::Sha1 => Some("collisions have been found (Stevens et al., CRYPTO 2017)"),
            _ => None,
        }
    }
}

impl FromStr for Algorithm {
    type Err = UnknownAlgorithm;

    /// Letter case and punctuation do not matter: `SHA-256` is `sha256`.
    fn from_str(text: &str) -> Result<Self, UnknownAlgorithm> {
        fn letters(name: &str) -> impl Iterator<Item = u8> {
            name.bytes().filter(|byte| !b"-_ ".contains(byte)).map(|byte| byte.to_ascii_lowercase())
        }
        let found = Self::ALL.iter().find(|known| letters(known.name()).eq(letters(text)));
        found.copied().ok_or_else(|| UnknownAlgorithm(text.chars().take(40).collect()))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not an algorithm; choose from {names}", names = names())]
pub struct UnknownAlgorithm(String);

fn names() -> String {
    Vec::from_iter(Algorithm::ALL.iter().map(|known| known.name())).join(", ")
}
