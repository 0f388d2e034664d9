//! MIFARE and NTAG cards, through any PC/SC reader.
//!
//! A [`Transport`] carries APDUs to a card: a real reader's, from [`pcsc`], or a [`VirtualCard`].
//! A [`Target`] finds either by name. A [`Card`] is one operation over it, which finds its keys,
//! keeps data out of trailers and lock pages, and reads back what it writes. On top of that sit
//! sealed [`records`], the unauthenticated [`plain`] form and [`Restore`]. A [`Dump`] is a card's
//! memory in a file, [`classic`] has sector keys, and [`secure`] the cards that prove a key. [`ndef`]
//! has the links that phones read, and [`sun`] checks those of an NTAG 424 DNA.
//!
//! ```
//! use tagvouch_card::records::{Records, Secret};
//! use tagvouch_card::{Card, Dump, Kind, Options, VirtualCard};
//!
//! let mut reader = VirtualCard::new(Dump::blank(Kind::CLASSIC_1K, None)?);
//! let mut card = Card::open(&mut reader, Options::default())?;
//! let secret = Secret::passphrase("correct horse battery staple");
//! Records::create(&mut card, &secret)?.put("locker", b"4711")?;
//! assert_eq!(Records::open(&mut card, &secret)?.get("locker"), Some(&b"4711"[..]));
//! # Ok::<(), tagvouch_card::Error>(())
//! ```

mod card;
mod channel;
mod dialect;
mod dump;
mod error;
mod family;
mod lrp;
mod mac;
pub mod ndef;
pub mod originality;
pub mod pcsc;
pub mod plain;
#[cfg(test)]
mod recording;
pub mod records;
mod restore;
pub mod secure;
pub mod sun;
mod target;
mod virtual_card;
mod watch;
mod wire;

pub use card::{Card, Options};
pub use dialect::Dialect;
pub use dump::{Contents, Dump, Format, MapRow};
pub use error::{
    Error, Loss, NdefError, ParseError, RekeyError, RequestError, SaveError, SecureError,
    Unsupported, UrlError,
};
pub use family::{Credentials, Kind, classic};
pub use restore::Restore;
pub use target::{Done, Target};
pub use virtual_card::{Tear, VirtualCard};
pub use watch::Watch;
pub use wire::{Exchange, Traffic, Transport, Usage};

/// The bytes in a cipher's block and in a Classic's. Records and text are laid out in these.
const BLOCK: usize = 16;
