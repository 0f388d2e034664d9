//! Schemes of NFC cards, which no LLRP reader carries.

use tagvouch_crypto::Key;

use crate::{About, Class, Evidence, Identity, Scheme, TagHalf};

/// Records that are sealed to a card's UID.
pub const RECORD: &dyn Scheme = &CardScheme(About {
    name: "card-record",
    summary: "An NFC card stores records that are sealed to its UID, and a counter.",
    source: "The layout is tagvouch's own",
    weakness: "A card with a writable UID is a perfect copy, until either of the two is changed.",
    ..CARD
});

/// The URL that an NTAG 424 DNA makes for each tap. The key is the one for its MAC.
pub const SUN: &dyn Scheme = &CardScheme(About {
    name: "card-sun",
    summary: "An NTAG 424 DNA gives a phone a URL with its UID, a tap counter and a MAC.",
    source: "NXP, AN12196",
    weakness: "There is no challenge, so a URL can be collected now and shown later.",
    ..CARD
});

/// A card that holds a key, and proves it. Its entry's key is the site's shared one, then its own.
pub const AUTH: &dyn Scheme = &CardScheme(About {
    name: "card-auth",
    class: Class::Rta,
    summary: "An NTAG 424 DNA, DESFire or Ultralight C or AES runs a mutual authentication.",
    source: "NXP, AN12196",
    weakness: "It can be relayed. The Ultralight C has two-key 3DES, and no MACs afterwards.",
    replayable: false,
    ..CARD
});

pub(crate) const ALL: &[&dyn Scheme] = &[RECORD, SUN, AUTH];

/// Whether this scheme is a card's, whose identity is a UID and not an EPC.
pub fn is_card(scheme: &dyn Scheme) -> bool {
    ALL.iter().any(|card| card.name() == scheme.name())
}

/// The registry diversifies by scheme, which keeps cards' keys apart from every tag's.
struct CardScheme(About);

const CARD: About =
    About { class: Class::Stored, keeps_state: true, replayable: true, ..About::SOUND };

impl Scheme for CardScheme {
    fn about(&self) -> About {
        self.0
    }

    fn key_len(&self) -> usize {
        16 + self.shared_key_len()
    }

    fn shared_key_len(&self) -> usize {
        if self.0.class == Class::Stored { 0 } else { 16 }
    }

    /// Nothing, so that enrolled cards add nothing to what an LLRP reader asks of tags.
    fn evidence(&self) -> Evidence {
        Evidence::Stored { words: 0, tid_words: 0 }
    }

    fn tag_half(&self, _: &Key, _: Identity<'_>) -> Option<Box<dyn TagHalf>> {
        None
    }
}
