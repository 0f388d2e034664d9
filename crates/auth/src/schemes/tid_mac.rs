//! A MAC over TID and EPC, kept in the user memory of any ordinary tag.
//!
//! The value is the first 64 bits of AES-CMAC over the TID's length in bytes, the TID (its first
//! 96 bits at most) and the EPC. A copy on another chip fails, because the maker fixes each chip's
//! TID. An emulator, or a chip with a writable TID, passes: hence `identified`, never `genuine`.

use subtle::ConstantTimeEq;
use tagvouch_crypto::{Key, aes128};

use crate::{About, Check, Class, Evidence, Identity, Scheme, TagHalf};

const MAC_LEN: usize = 8;
const TID_LEN: usize = 12;

pub(super) struct TidMac;

impl Scheme for TidMac {
    fn about(&self) -> About {
        About {
            name: "tid-mac",
            class: Class::Stored,
            summary: "An ordinary tag stores a MAC over its TID and EPC.",
            source: "AES-CMAC (RFC 4493); the layout is tagvouch's own",
            weakness: "An emulator, or a chip with a writable TID, is a perfect copy.",
            proof_bits: 8 * MAC_LEN,
            replayable: true,
            ..About::SOUND
        }
    }

    fn evidence(&self) -> Evidence {
        Evidence::Stored { words: MAC_LEN as u16 / 2, tid_words: TID_LEN as u16 / 2 }
    }

    fn check(&self, key: &Key, identity: Identity<'_>, _: &[u8], answer: &[u8]) -> Check {
        if identity.tid.is_empty() || answer.len() != MAC_LEN {
            return Check::Unusable("the TID or the MAC was not read whole");
        }
        let Some(expected) = mac(key, identity) else {
            return Check::Unusable("the key does not fit AES-128");
        };
        if expected.ct_eq(answer).into() {
            return Check::Valid("its MAC matches its TID and EPC; a perfect copy would too");
        }
        if answer.iter().all(|&byte| byte == 0) {
            Check::Wrong("its user memory is blank where the MAC should be")
        } else {
            Check::Wrong("its MAC does not match its TID and EPC")
        }
    }

    fn tag_half(&self, key: &Key, identity: Identity<'_>) -> Option<Box<dyn TagHalf>> {
        Some(Box::new(StoredMac(mac(key, identity)?)))
    }
}

struct StoredMac([u8; MAC_LEN]);

impl TagHalf for StoredMac {
    fn stored(&self) -> &[u8] {
        &self.0
    }
}

fn mac(key: &Key, identity: Identity<'_>) -> Option<[u8; MAC_LEN]> {
    let tid = &identity.tid[..identity.tid.len().min(TID_LEN)];
    let full =
        aes128::cmac(key.expose().try_into().ok()?, &[&[tid.len() as u8], tid, identity.epc]);
    full.first_chunk().copied()
}
