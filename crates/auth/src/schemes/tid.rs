//! The serial that a chip's maker fixes in its TID, for tags with no cipher and no user memory.

use tagvouch_crypto::Key;

use crate::{About, Check, Class, Evidence, Identity, Scheme, TagHalf};

/// The scheme that needs nothing of a tag but its TID.
pub const TID: &dyn Scheme = &Tid;

struct Tid;

impl Scheme for Tid {
    fn about(&self) -> About {
        About {
            name: "tid",
            class: Class::Stored,
            summary: "An ordinary tag shows the serial number that its chip was made with.",
            source: "GS1's Tag Data Standard, the serialised TID",
            weakness: "An emulator, or a chip with a writable TID, is a perfect copy.",
            proof_bits: 48,
            replayable: true,
            ..About::SOUND
        }
    }

    fn evidence(&self) -> Evidence {
        Evidence::Stored { words: 0, tid_words: 6 }
    }

    /// Under every scheme, the caller has compared the TID with the enrolled one first.
    fn check(&self, _: &Key, identity: Identity<'_>, _: &[u8], _: &[u8]) -> Check {
        if identity.tid.is_empty() {
            return Check::Unusable("the TID was not read whole");
        }
        Check::Valid("its TID is the enrolled one; a perfect copy's would be too")
    }

    fn tag_half(&self, _: &Key, _: Identity<'_>) -> Option<Box<dyn TagHalf>> {
        Some(Box::new(Tid))
    }
}

impl TagHalf for Tid {}
