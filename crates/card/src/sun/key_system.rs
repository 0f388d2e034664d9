//! How other systems derive their tags' keys from one master key.

use strum::{EnumString, VariantNames};
use tagvouch_crypto::{Key, aes128};
use zeroize::Zeroizing;

use super::aes_key;
use crate::mac::hmac;
use crate::{Error, RequestError};

/// A Bolt Card's version rises each time that it is programmed, and no tap shows it.
const BOLT_VERSIONS: u32 = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[strum(parse_err_ty = RequestError, parse_err_fn = RequestError::unknown_name::<Self>)]
pub enum KeySystem {
    /// Its deterministic keys, from the issuer key.
    BoltCard,
    /// Its derivation since January 2023.
    SdmBackend,
}

impl KeySystem {
    pub fn meta_key(self, master: &Key) -> Result<Key, Error> {
        let master = aes_key(master)?;
        Ok(Key::from(match self {
            Self::BoltCard => aes128::cmac(master, &[&[0x2D, 0, 0x3F, 0x77]]),
            Self::SdmBackend if *master == [0; 16] => *master,
            Self::SdmBackend => *half(&hmac(master, b"PICCDataKey")),
        }))
    }

    /// The file keys that the tag with this UID may have.
    pub fn file_keys(self, master: &Key, uid: &[u8]) -> Result<Vec<Key>, Error> {
        let master = aes_key(master)?;
        let bolt_key = |version: u32| {
            let card = aes128::cmac(master, &[&[0x2D, 0, 0x3F, 0x75], uid, &version.to_le_bytes()]);
            aes128::cmac(&Zeroizing::new(card), &[&[0x2D, 0, 0x3F, 0x78]]).into()
        };
        Ok(match self {
            Self::BoltCard => (0..BOLT_VERSIONS).map(bolt_key).collect(),
            Self::SdmBackend if *master == [0; 16] => vec![Key::from(*master)],
            Self::SdmBackend => {
                let slot = hmac(master, b"SlotMasterKey\x02");
                let of_uid = hmac(&*hmac(master, b"DivBaseKey"), uid);
                vec![aes128::cmac(half(&slot), &[&[1], half(&of_uid)]).into()]
            }
        })
    }
}

fn half(digest: &[u8; 32]) -> &[u8; 16] {
    digest.first_chunk().expect("16 of 32 bytes")
}
