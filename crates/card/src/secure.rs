//! Cards that prove that they hold a key: the NTAG 424 DNA, DESFire, and Ultralight C and AES.
//!
//! [`provision`] takes one from the factory's keys to its own [`CardKeys`], and [`reset`] back. Both
//! find out from the card how far they have come, so after a pull they can just be run again.

use tagvouch_crypto::diversify::MasterKey;
use tagvouch_crypto::{Key, aes128};

use crate::channel::CipherKey;
use crate::sun::{Link, Tamper};
use crate::wire::Wire;
use crate::{Card, Error, Kind, RequestError, SecureError};

/// The slot whose key changes the others.
pub(crate) const ADMIN_SLOT: u8 = 0;
/// The slot of the key that all a site's cards have, since it is needed before the UID is known.
pub(crate) const SHARED_SLOT: u8 = 1;
/// The slot of the key for the MAC of an NTAG 424 DNA's taps.
pub(crate) const TAP_SLOT: u8 = 2;

/// All the keys of one card.
#[derive(Clone)]
pub struct CardKeys {
    shared: Key,
    own: MasterKey,
}

/// What [`provision`] sets up beside the keys, on an NTAG 424 DNA.
#[derive(Debug, Clone, Default)]
pub struct Setup {
    /// The link for taps. On a TagTamper it also switches the seal on, for good.
    pub link: Option<Link>,
    /// Switches the tag from AES to LRP, for good.
    pub lrp: bool,
    /// Makes the tag show a new random UID each time, for good.
    pub random_uid: bool,
}

/// What a card showed while it proved its key.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Proof {
    /// The state of a TagTamper's seal.
    pub tamper: Option<Tamper>,
}

/// What a site knows before a card is opened.
pub trait Issuer: std::fmt::Debug + Send + Sync {
    /// The kind that it provisioned with this UID, which spares asking the card.
    fn kind_of(&self, uid: &[u8]) -> Option<Kind>;

    /// The key for which its cards with random UIDs give their real ones.
    fn shared_key(&self) -> Key;
}

/// The host's end of a family that has keys.
pub(crate) trait SecureSession {
    /// Uses these from now on, in place of the factory's.
    fn use_keys(&mut self, keys: &CardKeys);

    fn prove(&mut self, wire: &mut Wire, keys: &CardKeys) -> Result<Proof, Error>;

    /// `keeps_taps` refuses to replace the link of a tag that has one.
    fn provision(
        &mut self,
        wire: &mut Wire,
        keys: &CardKeys,
        setup: &Setup,
        keeps_taps: bool,
    ) -> Result<(), Error>;

    fn reset(&mut self, wire: &mut Wire, keys: &CardKeys) -> Result<(), Error>;
}

impl CardKeys {
    /// From 32 bytes: the site's shared key, and then the card's own.
    pub fn new(key: &Key) -> Result<Self, Error> {
        let ([shared, own], []) = key.expose().as_chunks() else {
            return Err(RequestError::CardKey.into());
        };
        Ok(Self { shared: Key::from(*shared), own: MasterKey::new(own) })
    }

    /// The key of a tap's MAC.
    pub fn tap_key(&self) -> Key {
        self.own.key_for(&[TAP_SLOT])
    }

    pub(crate) fn slot(&self, slot: u8) -> CipherKey {
        let key = if slot == SHARED_SLOT { self.shared.clone() } else { self.own.key_for(&[slot]) };
        CipherKey::aes(key.expose().first_chunk().expect("both have 16 bytes"))
    }

    pub(crate) fn version(&self) -> u8 {
        key_version(&self.slot(SHARED_SLOT))
    }
}

/// The version that marks a key as a site's, so that no wrong key need be tried. The factory's keys
/// have 0, and most tools write 1.
pub(crate) fn key_version(shared: &CipherKey) -> u8 {
    aes128::cmac(shared.block(), &[b"version"])[0].max(2)
}

impl Setup {
    /// Fails if it asks for anything, which only an NTAG 424 DNA could give.
    pub(crate) fn check_empty(&self, kind: Kind) -> Result<(), Error> {
        let is_empty = self.link.is_none() && !self.lrp && !self.random_uid;
        is_empty.then_some(()).ok_or(SecureError::NoTaps(kind.title).into())
    }
}

/// Runs a mutual authentication. A card that lacks the key gives an error that
/// [refutes](SecureError::refutes) it.
pub fn prove(card: &mut Card, keys: &CardKeys) -> Result<Proof, Error> {
    let (session, wire) = session_of(card)?;
    session.prove(wire, keys)
}

/// Gives the card these keys, and has it prove them. Its records and its message stay, unless
/// `setup` has a link. With `keeps_taps` a tag's present link is not replaced, since that could
/// restart its counter and so make earlier taps new again.
pub fn provision(
    card: &mut Card,
    keys: &CardKeys,
    setup: &Setup,
    keeps_taps: bool,
) -> Result<(), Error> {
    let (session, wire) = session_with_uid(card)?;
    session.provision(wire, keys, setup, keeps_taps)?;
    session.use_keys(keys);
    session.prove(wire, keys).map(drop)
}

/// Erases what the card holds for us, and gives it the factory's keys.
pub fn reset(card: &mut Card, keys: &CardKeys) -> Result<(), Error> {
    let (session, wire) = session_with_uid(card)?;
    session.reset(wire, keys)
}

fn session_of<'c, 'a>(
    card: &'c mut Card<'a>,
) -> Result<(&'c mut dyn SecureSession, &'c mut Wire<'a>), Error> {
    let (session, wire) = card.parts();
    Ok((session.secure().ok_or(SecureError::NoKeys(wire.kind.title))?, wire))
}

/// Keys that were derived from a random UID could never be found again.
fn session_with_uid<'c, 'a>(
    card: &'c mut Card<'a>,
) -> Result<(&'c mut dyn SecureSession, &'c mut Wire<'a>), Error> {
    let is_hidden = card.hides_its_uid();
    let parts = session_of(card)?;
    if is_hidden { Err(SecureError::HiddenUid.into()) } else { Ok(parts) }
}
