//! Messages give the cause and the place. Advice that names a flag or a control is the front's.

mod secure;

use std::io;
use std::path::{Path, PathBuf};

pub use secure::SecureError;
use strum::VariantNames;
use tagvouch_text::hex;

use crate::pcsc::PcscError;
use crate::records::SecretKind;

/// Why something could not be done with a card or its files.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Pcsc(#[from] PcscError),
    /// The card left, or another took its place. A write that was under way may have happened.
    #[error(
        "the card was taken away before the end, so a change may or may not have been made; put it back and try again"
    )]
    Removed,
    #[error(
        "the card on the reader is {}, not {}; nothing was done",
        hex::encode(found),
        hex::encode(expected)
    )]
    OtherCard { expected: Vec<u8>, found: Vec<u8> },
    #[error("this was begun with another card")]
    PlannedForOtherCard,
    #[error("the dump is of a {dump}, not a {card}")]
    OtherKind { dump: &'static str, card: &'static str },
    #[error(transparent)]
    Unsupported(#[from] Unsupported),
    /// The reader turned down a command of its own.
    #[error("the reader answered {status:04X} to \"{command}\"")]
    Reader { command: &'static str, status: u16 },
    #[error("none of the known keys opens sector {0}")]
    NoKey(usize),
    /// Access bits, lock bits or a password forbid it.
    #[error("the card refuses to {0}")]
    Denied(String),
    #[error("{0} did not read back as it was written; the card may be worn out")]
    ReadBack(String),
    #[error(
        "the access bits for sector {0} are inconsistent, and would block it for good; nothing was written"
    )]
    InconsistentAccess(usize),
    #[error(transparent)]
    Request(#[from] RequestError),
    #[error(transparent)]
    Rekey(#[from] RekeyError),
    #[error(transparent)]
    Secure(#[from] SecureError),
    #[error(transparent)]
    Ndef(#[from] NdefError),
    #[error("the card's counter is used up")]
    CounterUsedUp,
    #[error("the card holds no sealed records")]
    NoRecords,
    /// The card holds something that is not ours to replace.
    #[error("the card holds other data in {0}")]
    OtherData(String),
    /// Text would go where the card keeps what this names, such as `sealed records`. Nothing was
    /// changed.
    #[error("the card has {0}, which this may destroy")]
    WouldDestroy(&'static str),
    #[error("what was read is not text. Check the key, the cipher, the block and the length")]
    NotText,
    #[error("{} does not open these records, or they were copied from another card", .0.phrase())]
    WrongSecret(SecretKind),
    #[error("the card's records were altered or damaged; restore a dump of it")]
    Altered,
    /// `room` is the longest value that would fit under its name.
    #[error(
        "the value has {length} bytes and there is room for {room}{}; nothing was changed",
        if *replacing { " beside the old value, which stays until the new one is safe" } else { "" }
    )]
    NoRoom { length: usize, room: usize, replacing: bool },
    #[error(transparent)]
    Read(#[from] tagvouch_text::file::ReadError),
    #[error("{}: {cause}", path.display())]
    Parse { path: PathBuf, cause: ParseError },
    #[error("{}: {cause}", path.display())]
    Save { path: PathBuf, cause: SaveError },
}

/// A card that this version cannot use, or not for this job.
#[derive(Debug, thiserror::Error)]
pub enum Unsupported {
    #[error("the card with the ATR {atr} is not a {families}")]
    Atr { atr: String, families: String },
    #[error("this card is not a {0}, or needs a password to be read")]
    Chip(String),
    #[error("this reader does not pass a chip's own commands on, which an Ultralight needs")]
    NoFrames,
    #[error("an {0} has no sector keys")]
    NoSectors(&'static str),
    #[error(
        "the card's records have version {found}, and this tagvouch reads version {known}; upgrade it"
    )]
    RecordsVersion { found: u8, known: u8 },
}

/// An argument that makes no sense, or none for this card. Nothing was changed.
#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error("{given:?} is not one of {}", names.join(", "))]
    UnknownName { given: String, names: Vec<&'static str> },
    #[error("the UID of the {kind} has {} hex digits", digits.join(" or "))]
    UidLength { kind: &'static str, digits: Vec<String> },
    #[error("{place} of the {kind} is not for data")]
    NotForData { kind: &'static str, place: String },
    #[error("{0} bytes do not fill those units")]
    PartialUnits(usize),
    #[error("the {kind} holds 1 to {room} bytes from {place} on, not {length}")]
    TextLength { kind: &'static str, place: String, room: usize, length: usize },
    #[error("a name has 1 to {0} bytes")]
    NameLength(usize),
    #[error("a key for {cipher} has 1 to {most} ASCII characters")]
    CipherKey { cipher: &'static str, most: usize },
    #[error("an AES-128 key has 32 hex digits")]
    AesKey,
    #[error("a provisioned card's key has 64 hex digits")]
    CardKey,
    #[error("a DESFire's master key has 32 or 48 hex digits")]
    MasterKey,
    #[error("this link cannot be used for taps: {0}")]
    Link(&'static str),
    #[error("with a tap's fields this link is {} too long for the tag", tagvouch_text::counted(*.0 as u64, "byte"))]
    LinkLength(usize),
    #[error("a UID has 8, 14, 16 or 20 hex digits, and its signature 64, 96 or 112")]
    Signature,
    #[error("a virtual card is a file, as in virtual:card.bin")]
    NoVirtualFile,
    #[error("only a virtual card can be pulled away")]
    PullingRealCard,
}

/// Why a message could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum NdefError {
    #[error("the card holds no NDEF message that a phone could read")]
    NoMessage,
    #[error("the card's NDEF message has no link")]
    NoLink,
    #[error("the card's NDEF message is malformed at byte {0}")]
    Malformed(usize),
    #[error("the message has {length} bytes and there is room for {room}; nothing was changed")]
    NoRoom { length: usize, room: usize },
    #[error("the card cannot be formatted for NDEF: {0}")]
    Unformattable(String),
    #[error("the tag fills in its link at each tap, which would garble any other message")]
    HasTaps,
    #[error("a link starts with a scheme such as https:, and has no spaces")]
    Url,
    #[error("a language is a tag such as en or pt-BR")]
    Language,
}

/// Why a URL is not that of a tap.
#[derive(Debug, thiserror::Error)]
pub enum UrlError {
    #[error("it is longer than the limit of 2,048 bytes")]
    TooLong,
    #[error(
        "a template has {{mac}} and either {{picc}} or {{uid}}, and may have {{ctr}}, {{enc}} and {{tamper}}"
    )]
    BadTemplate,
    #[error("it does not fit the template")]
    NotTheTemplate,
    #[error("several of its values could be the counter")]
    WhichCounter,
    #[error("it needs picc_data, or uid and ctr of 14 and 6 hex digits")]
    NoIdentity,
    #[error("it needs a cmac of 16 hex digits")]
    NoMac,
    #[error("{0} needs {1} hex digits")]
    Length(&'static str, &'static str),
    #[error("{0} appears twice")]
    Repeated(&'static str),
    #[error("{0} is cut short, or is not hex")]
    NotHex(&'static str),
}

/// Why a change of sector keys could not begin or end.
#[derive(Debug, thiserror::Error)]
pub enum RekeyError {
    #[error("it has both keys for no sector")]
    NoPair,
    #[error("it needs one key, or keys A and B, not {0}")]
    TooManyKeys(usize),
    #[error("{}: this folder holds {holds}; choose a new one", folder.display())]
    FolderTaken { folder: PathBuf, holds: &'static str },
    #[error("{}: cannot make this folder: {cause}", folder.display())]
    NoFolder { folder: PathBuf, cause: io::Error },
    #[error(
        "{}: sector {sector} opens with neither its old keys nor its new ones, so its trailer was \
         damaged; this file has its data, and the other sectors are done",
        backup.display()
    )]
    SectorLost { backup: PathBuf, sector: usize },
}

/// What is wrong with a dump or a key list. It never quotes the file, which holds keys.
#[derive(Debug, thiserror::Error)]
pub enum ParseError {
    #[error("line {number}: {cause}")]
    Line { number: usize, cause: Box<ParseError> },
    #[error("there is no dump and no key in it")]
    Empty,
    #[error(
        "line {0} starts neither a key list (12 hex digits) nor a dump (.eml, Proxmark3 JSON, \
         Flipper, MIFARE Classic Tool, NFC Tools, TagInfo or Chameleon Ultra)"
    )]
    Unrecognised(usize),
    #[error("line {0} has a control character, such as a colour code")]
    ControlCharacter(usize),
    #[error("{bytes} bytes is not the size of a {families} dump, or of a key file")]
    Size { bytes: usize, families: String },
    #[error("{count} lines of {digits} hex digits are not a whole card; is a line missing?")]
    LineCount { count: usize, digits: usize },
    #[error("this dump is not of a {0}")]
    OtherCard(String),
    #[error("this is a list of keys, not a dump")]
    KeyList,
    #[error("bad JSON: {0}")]
    Json(serde_json::Error),
    #[error("this tagvouch reads \"Version\" {0} of its card files; upgrade it")]
    CardVersion(u64),
    #[error("only Flipper files of \"Version\" 2 to 4 can be read")]
    FlipperVersion,
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("{0} appears twice")]
    Repeated(String),
    #[error("{0} needs {1} hex digits")]
    HexDigits(String, usize),
    #[error("{0} needs a number")]
    Number(String),
    #[error("the {kind} has no {place}")]
    NoSuchUnit { kind: &'static str, place: String },
    #[error("sectors are 0 to 39")]
    SectorNumber,
    #[error("sector {0} lacks blocks")]
    ShortSector(usize),
    #[error("a key has 12 hex digits")]
    KeyLength,
    #[error("this table has no keys")]
    NoKeys,
    #[error("a list may have at most {0} keys")]
    TooManyKeys(usize),
    #[error("a Flipper file may have at most 1,000 fields")]
    TooManyFields,
}

/// Why a dump or a key list was not written. `fits` names the formats that could hold it.
#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    #[error("end its name in .bin, .mfd, .eml, .json, .nfc or .mct")]
    Extension,
    #[error("this kind of export can only be read; convert it first")]
    ReadOnly,
    #[error("{count} bytes are unknown, which this format cannot say")]
    UnknownBytes { count: usize, fits: Option<&'static str> },
    #[error("this format cannot say that a page amid others is unknown")]
    UnknownPage,
    #[error("this format needs the UID, which is unknown; write .mct")]
    NoUid,
    #[error("this format has no {kind}; write {fits}")]
    NoSuchKind { kind: &'static str, fits: &'static str },
    #[error("a binary key file needs both keys of every sector; write a .keys file")]
    MissingKeys,
    #[error("it exists already; choose another name")]
    Exists,
    #[error(transparent)]
    WouldLose(Loss),
    #[error("cannot write it: {0}")]
    Io(io::ErrorKind),
}

/// What a file holds that the dump which is to replace it does not.
#[derive(Debug, thiserror::Error)]
pub enum Loss {
    #[error("it exists and is not a dump")]
    NoDump,
    #[error("it is a dump of another card")]
    OtherCard,
    #[error("it is a different dump of this card")]
    OtherState,
    #[error("it holds {0} bytes that are unknown now")]
    Bytes(usize),
}

impl RequestError {
    pub(crate) fn unknown_name<T: VariantNames>(given: &str) -> Self {
        Self::UnknownName { given: given.into(), names: T::VARIANTS.into() }
    }
}

impl ParseError {
    pub(crate) fn of(self, path: &Path) -> Error {
        Error::Parse { path: path.into(), cause: self }
    }

    pub(crate) fn at(self, line: usize) -> Self {
        Self::Line { number: line, cause: self.into() }
    }
}

impl SaveError {
    pub(crate) fn of(self, path: &Path) -> Error {
        Error::Save { path: path.into(), cause: self }
    }
}
