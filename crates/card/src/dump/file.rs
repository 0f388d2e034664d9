//! Loading and saving dumps, and telling their formats apart.

use std::path::Path;

use tagvouch_text::draft::{self, Readers};
use tagvouch_text::encoding;
use tagvouch_text::file::{self, TEXT_LIMIT};
use zeroize::Zeroizing;

use super::text::{cells, lines, strip_label};
use super::{Dump, exports, flipper, proxmark};
use crate::classic::KeyList;
use crate::family::{self, FAMILIES};
use crate::{Error, Loss, ParseError, SaveError};

/// A file format for dumps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// The memory itself: `.bin`, `.mfd`, `.dump`, `.dmp` or `.raw`.
    Raw,
    /// A line of hex for each block: `.eml`.
    Eml,
    /// Proxmark3's `.json`, and our own form of it for the cards that prove a key.
    Proxmark,
    /// Flipper Zero's `.nfc`.
    Flipper,
    /// MIFARE Classic Tool's `.mct` or `.txt`.
    Mct,
    /// An export of NFC Tools, TagInfo or the Chameleon Ultra, which can only be read.
    Export,
}

/// What a file turned out to hold.
#[derive(Debug, Clone)]
pub enum Contents {
    Dump(Dump, Format),
    Keys(KeyList),
}

/// A file whose format is known, but not yet its family.
pub(crate) enum Source<'a> {
    Raw(&'a [u8]),
    Eml { text: &'a str, width: usize },
    Proxmark(proxmark::File),
    Flipper(flipper::File<'a>),
    Mct(&'a str),
}

impl Source<'_> {
    fn dump(&self) -> Result<Option<Dump>, ParseError> {
        FAMILIES.iter().find_map(|family| family.parse(self).transpose()).transpose()
    }

    fn known_dump(&self) -> Result<Dump, ParseError> {
        self.dump()?.ok_or_else(|| ParseError::OtherCard(family::names_with_raw_dumps()))
    }
}

impl Format {
    /// Those that can be written.
    pub const ALL: &[Self] = &[Self::Raw, Self::Eml, Self::Proxmark, Self::Flipper, Self::Mct];

    /// The format that a file's extension asks for.
    pub fn for_path(path: &Path) -> Result<Self, Error> {
        match file::extension(path).as_str() {
            "bin" | "mfd" | "dump" | "dmp" | "raw" => Ok(Self::Raw),
            "eml" => Ok(Self::Eml),
            "json" => Ok(Self::Proxmark),
            "nfc" => Ok(Self::Flipper),
            "mct" | "txt" => Ok(Self::Mct),
            _ => Err(SaveError::Extension.of(path)),
        }
    }
}

impl Contents {
    /// Reads a file of at most 16 MiB.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let bytes = Zeroizing::new(file::read(path, TEXT_LIMIT)?);
        Self::parse(&bytes).map_err(|cause| cause.of(path))
    }

    /// Recognises a dump or a key list by its content.
    pub fn parse(bytes: &[u8]) -> Result<Self, ParseError> {
        let text = encoding::decode(bytes);
        let text = text.trim_end_matches('\x1A');
        let is_binary = text.contains(is_stray)
            || 2 * text.chars().filter(char::is_ascii).count() < text.chars().count();
        if is_binary {
            return Self::from_binary(bytes, text);
        }
        let (number, first) = lines(text).next().ok_or(ParseError::Empty)?;
        let starts = |start| strip_label(first, start).is_some();
        if let Some((eml, width)) = exports::listing(text)? {
            return Ok(Self::Dump(Source::Eml { text: &eml, width }.known_dump()?, Format::Export));
        }
        let (source, format) = match cells(first).map(|cells| cells.len()) {
            _ if starts("{") => return Self::from_json(text),
            _ if starts("Filetype") && first.to_ascii_lowercase().ends_with("nfc keys") => {
                return KeyList::from_flipper(&flipper::File::parse(text)?).map(Self::Keys);
            }
            _ if starts("Filetype") => {
                (Source::Flipper(flipper::File::parse(text)?), Format::Flipper)
            }
            _ if starts("+") => (Source::Mct(text), Format::Mct),
            Some(width @ (4 | 16)) => (Source::Eml { text, width }, Format::Eml),
            width if width == Some(6) || first.contains('|') || starts("---") || starts("[") => {
                return KeyList::from_text(text).map(Self::Keys);
            }
            _ => return Err(ParseError::Unrecognised(number)),
        };
        Ok(Self::Dump(source.known_dump()?, format))
    }

    fn from_json(text: &str) -> Result<Self, ParseError> {
        let json = serde_json::from_str(text).map_err(ParseError::Json)?;
        let Some((memory, uid)) = exports::chameleon(&json) else {
            let source = Source::Proxmark(proxmark::File::parse(json)?);
            return Ok(Self::Dump(source.known_dump()?, Format::Proxmark));
        };
        let mut dump = Source::Raw(&memory).known_dump()?;
        dump.uid = matches!(uid.len(), 4 | 7 | 10).then_some(uid);
        Ok(Self::Dump(dump, Format::Export))
    }

    /// Text with a stray control character comes here too, and may happen to have a card's size.
    fn from_binary(bytes: &[u8], text: &str) -> Result<Self, ParseError> {
        let is_labelled = ["Filetype:", "+Sector:"].iter().any(|label| text.starts_with(label));
        let dump = Source::Raw(bytes).dump()?.map(|dump| Self::Dump(dump, Format::Raw));
        let contents = dump.or_else(|| KeyList::from_binary(bytes).map(Self::Keys));
        let is_text = text.contains('\n') && 20 * text.matches(is_stray).count() < text.len();
        match (contents.filter(|_| !is_labelled), text.split_once(is_stray)) {
            (Some(contents), _) => Ok(contents),
            (None, Some((before, _))) if is_labelled || is_text => {
                Err(ParseError::ControlCharacter(before.split('\n').count()))
            }
            (None, _) => Err(ParseError::Size {
                bytes: bytes.len(),
                families: family::names_with_raw_dumps(),
            }),
        }
    }
}

fn is_stray(character: char) -> bool {
    character.is_control() && !character.is_whitespace()
}

impl Dump {
    /// Reads a dump in any [`Format`], whatever the file's name.
    pub fn load(path: &Path) -> Result<(Self, Format), Error> {
        match Contents::load(path)? {
            Contents::Dump(dump, format) => Ok((dump, format)),
            Contents::Keys(_) => Err(ParseError::KeyList.of(path)),
        }
    }

    /// The bytes of a file in this format, unless the format cannot say what is unknown.
    pub fn encode(&self, format: Format) -> Result<Vec<u8>, SaveError> {
        self.kind.family.encode(self, format)
    }

    /// Writes the file all at once, with mode 0600, in place of any that is there.
    pub fn save(&self, path: &Path, format: Format) -> Result<(), Error> {
        write_file(path, &Zeroizing::new(self.encode(format).map_err(|cause| cause.of(path))?))
    }

    /// Writes a new file, in the format that its name calls for or else raw. A file that has
    /// anything in it is never replaced.
    pub fn save_new(&self, path: &Path) -> Result<(), Error> {
        if has_content(path) {
            return Err(SaveError::Exists.of(path));
        }
        self.save(path, Format::for_path(path).unwrap_or(Format::Raw))
    }

    /// Refuses if there is a file at `path` that is not a dump of this card, or that knows
    /// anything which this dump lacks or has otherwise.
    pub fn check_replaces(&self, path: &Path) -> Result<(), Error> {
        if !has_content(path) {
            return Ok(());
        }
        let loss = Self::load(path).map_or(Some(Loss::NoDump), |(old, _)| self.loss_of(&old));
        loss.map_or(Ok(()), |loss| Err(SaveError::WouldLose(loss).of(path)))
    }

    fn loss_of(&self, old: &Self) -> Option<Loss> {
        if old.kind != self.kind || old.uid() != self.uid() {
            return Some(Loss::OtherCard);
        }
        let (was, is) = (old.exported(), self.exported());
        let is_lost =
            |&at: &usize| was[at].is_some() && self.bytes[at].is_none() && was[at] != is[at];
        let is_changed = |at: usize| old.bytes[at].zip(self.bytes[at]).is_some_and(|(a, b)| a != b);
        let differs = (0..is.len()).any(is_changed)
            || (old.header.is_some() && old.header != self.header)
            || (old.message.is_some() && old.message != self.message)
            || (old.chip.is_some() && old.chip != self.chip);
        match (0..is.len()).filter(is_lost).count() {
            0 => differs.then_some(Loss::OtherState),
            lost => Some(Loss::Bytes(lost)),
        }
    }
}

fn has_content(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.len() > 0)
}

/// Replaces a file all at once, durably, with mode 0600: dumps hold keys.
pub(crate) fn write_file(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    draft::replace(path, Readers::Owner, bytes)
        .map_err(|cause| SaveError::Io(cause.kind()).of(path))
}
