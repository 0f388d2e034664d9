//! The system's PC/SC service. Its library is loaded at run time, so that a program starts
//! without it; `TAGVOUCH_PCSC_LIBRARY` names another copy.

#[allow(unsafe_code, reason = "calls the PC/SC library")]
mod ffi;

use std::ffi::OsStr;
use std::path::Path;
use std::time::{Duration, Instant};

use itertools::Itertools;
use tagvouch_text::safe::for_terminal;

use crate::{Error, Transport};

// The return codes of the PC/SC workgroup's API.
const INVALID_HANDLE: u32 = 0x8010_0003;
const UNKNOWN_READER: u32 = 0x8010_0009;
const TIMEOUT: u32 = 0x8010_000A;
const SHARING_VIOLATION: u32 = 0x8010_000B;
const NO_CARD: u32 = 0x8010_000C;
const NOT_TRANSACTED: u32 = 0x8010_0016;
const READER_UNAVAILABLE: u32 = 0x8010_0017;
const NO_SERVICE: u32 = 0x8010_001D;
const SERVICE_STOPPED: u32 = 0x8010_001E;
const NO_READERS: u32 = 0x8010_002E;
const UNRESPONSIVE: u32 = 0x8010_0066;
const RESET: u32 = 0x8010_0068;
const REMOVED: u32 = 0x8010_0069;
const SECURITY_VIOLATION: u32 = 0x8010_006A;

/// How long a new reader can go unnoticed.
const RELIST: Duration = Duration::from_millis(500);

/// A connection to the service.
pub struct Pcsc {
    context: ffi::Context,
    /// Windows stops its service when the last reader is unplugged, and starts it for the next.
    stops_without_readers: bool,
}

/// A reader, and what lies on it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reader {
    /// Its name. Untrusted text.
    pub name: String,
    /// The ATR of its card, if it has one.
    pub atr: Option<Vec<u8>>,
    /// The service's flags, and its count of cards that came and went.
    state: u32,
}

/// A card, held in a transaction. Dropping this resets the card, which ends any authentication.
pub struct Connection<'a> {
    handle: ffi::Handle<'a>,
    name: String,
    atr: Vec<u8>,
}

/// Why PC/SC could not be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PcscError {
    #[error("the PC/SC library {0} cannot be loaded; install it (Debian: libpcsclite1 and pcscd)")]
    NoLibrary(String),
    #[error(
        "the PC/SC service is not running; install pcscd and run `systemctl start pcscd.socket`"
    )]
    NoService,
    #[error(
        "polkit refuses this user the PC/SC service, as it does over SSH; add a rule that allows \
         org.debian.pcsc-lite.access_pcsc and org.debian.pcsc-lite.access_card"
    )]
    Refused,
    #[error("there is no card reader")]
    NoReader,
    #[error("no reader has that name; there are {}", quoted(.0))]
    NoSuchReader(Vec<String>),
    #[error("{} have cards", quoted(.0))]
    SeveralCards(Vec<String>),
    #[error("there is no card on the reader")]
    NoCard,
    #[error("another program has the card to itself; close that program")]
    Busy,
    #[error("PC/SC failed with the code {0:08X}")]
    Other(u32),
}

impl Pcsc {
    /// Loads the library and reaches the service.
    pub fn new() -> Result<Self, PcscError> {
        let path = std::env::var_os("TAGVOUCH_PCSC_LIBRARY").unwrap_or_else(|| ffi::LIBRARY.into());
        Self::load(&path, cfg!(windows))
    }

    fn load(library: &OsStr, stops_without_readers: bool) -> Result<Self, PcscError> {
        let pcsc = Self { context: ffi::Context::load(library)?, stops_without_readers };
        match pcsc.context.established() {
            Err(code) if !pcsc.has_stopped_for_want_of_readers(code) => Err(code.into()),
            _ => Ok(pcsc),
        }
    }

    fn has_stopped_for_want_of_readers(&self, code: u32) -> bool {
        self.stops_without_readers && matches!(code, NO_SERVICE | SERVICE_STOPPED | INVALID_HANDLE)
    }

    pub fn readers(&self) -> Result<Vec<Reader>, PcscError> {
        let mut names = self.context.reader_names();
        if matches!(names, Err(code) if self.has_stopped_for_want_of_readers(code)) {
            // A context dies with the service, which a new reader may have started again by now.
            self.context.release();
            names = self.context.reader_names();
        }
        let names = match names {
            Err(NO_READERS) => Vec::new(),
            Err(code) if self.has_stopped_for_want_of_readers(code) => Vec::new(),
            names => names?,
        };
        let mut readers: Vec<_> =
            names.into_iter().map(|name| Reader { name, atr: None, state: 0 }).collect();
        self.watch(&mut readers, Duration::ZERO).map(|()| readers)
    }

    /// The readers once they differ from `known`, or after at most half a second.
    pub fn next_change(&self, known: &[Reader]) -> Result<Vec<Reader>, PcscError> {
        self.watch(&mut known.to_vec(), RELIST)?;
        self.readers()
    }

    fn watch(&self, readers: &mut [Reader], timeout: Duration) -> Result<(), PcscError> {
        if readers.is_empty() {
            std::thread::sleep(timeout);
            return Ok(());
        }
        match self.context.status_change(readers, timeout) {
            Err(TIMEOUT | UNKNOWN_READER) => Ok(()),
            Err(code) if self.has_stopped_for_want_of_readers(code) => Ok(()),
            outcome => Ok(outcome?),
        }
    }

    /// Takes hold of the card on the reader whose name is or contains `name`, waiting up to `wait`
    /// for one. Without a name there must be just one reader with a card, SAM slots aside.
    pub fn connect(&self, name: Option<&str>, wait: Duration) -> Result<Connection<'_>, Error> {
        let (start, mut readers) = (Instant::now(), self.readers()?);
        let reader = loop {
            match choose(&readers, name) {
                Err(PcscError::NoCard | PcscError::NoReader) if start.elapsed() < wait => {
                    readers = self.next_change(&readers)?;
                }
                chosen => break chosen?,
            }
        };
        let mut handle = self.context.connect(&reader.name).map_err(PcscError::from)?;
        match handle.begin() {
            // Another program finished with the card just now.
            Err(RESET) => handle.reconnect(false).and_then(|()| handle.begin()),
            outcome => outcome,
        }
        .map_err(card_error)?;
        // Nobody else can use the card now, but another may have been laid there meanwhile.
        let mut now = [Reader { state: 0, ..reader.clone() }];
        self.watch(&mut now, Duration::ZERO)?;
        let [Reader { name, atr, .. }] = now;
        Ok(Connection { handle, name, atr: atr.ok_or(Error::Removed)? })
    }
}

fn quoted(names: &[String]) -> String {
    names.iter().map(|name| format!("\"{}\"", for_terminal(name))).join(", ")
}

/// The readers that a name stands for. A SAM slot counts only if it is the only one.
pub(crate) fn with_name<'a>(
    readers: &'a [Reader],
    name: Option<&str>,
) -> Result<Vec<&'a Reader>, PcscError> {
    let mut fitting: Vec<&Reader> = readers.iter().collect();
    match name {
        _ if readers.is_empty() => return Err(PcscError::NoReader),
        Some(name) if readers.iter().any(|r| r.name == name) => fitting.retain(|r| r.name == name),
        Some(name) => fitting.retain(|r| r.name.to_lowercase().contains(&name.to_lowercase())),
        None => {}
    }
    if fitting.is_empty() {
        return Err(PcscError::NoSuchReader(readers.iter().map(|r| r.name.clone()).collect()));
    }
    let is_named = fitting.len() == 1;
    fitting.retain(|reader| is_named || !reader.name.contains(" SAM"));
    Ok(fitting)
}

fn choose<'a>(readers: &'a [Reader], name: Option<&str>) -> Result<&'a Reader, PcscError> {
    let mut fitting = with_name(readers, name)?;
    fitting.retain(|reader| reader.atr.is_some());
    match fitting[..] {
        [] => Err(PcscError::NoCard),
        [only] => Ok(only),
        _ => Err(PcscError::SeveralCards(fitting.iter().map(|r| r.name.clone()).collect())),
    }
}

/// Whether Linux's own NFC driver holds a USB reader, which PC/SC then cannot open. `sysfs` is
/// `/sys`.
pub fn pn533_holds_a_reader(sysfs: &Path) -> bool {
    // A bound interface has a name like 1-2:1.0.
    let Ok(entries) = sysfs.join("bus/usb/drivers/pn533_usb").read_dir() else { return false };
    entries.flatten().any(|entry| entry.file_name().to_string_lossy().contains(':'))
}

impl Transport for Connection<'_> {
    fn name(&self) -> &str {
        &self.name
    }

    fn atr(&self) -> Vec<u8> {
        self.atr.clone()
    }

    fn transmit(&mut self, apdu: &[u8]) -> Result<Vec<u8>, Error> {
        self.handle.transmit(apdu).map_err(card_error)
    }

    fn reselect(&mut self) -> Result<(), Error> {
        self.handle.reconnect(true).map_err(card_error)
    }
}

fn card_error(code: u32) -> Error {
    match code {
        NO_CARD | NOT_TRANSACTED | UNRESPONSIVE | RESET | REMOVED => Error::Removed,
        _ => Error::Pcsc(code.into()),
    }
}

#[doc(hidden)]
impl From<u32> for PcscError {
    fn from(code: u32) -> Self {
        match code {
            NO_SERVICE | SERVICE_STOPPED if cfg!(windows) => Self::NoReader,
            NO_SERVICE | SERVICE_STOPPED => Self::NoService,
            SECURITY_VIOLATION => Self::Refused,
            NO_READERS | UNKNOWN_READER | READER_UNAVAILABLE => Self::NoReader,
            NO_CARD | REMOVED | UNRESPONSIVE => Self::NoCard,
            SHARING_VIOLATION => Self::Busy,
            _ => Self::Other(code),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_contactless_slot_is_chosen_and_doubt_is_an_error() {
        let reader = |name: &str| Reader { name: name.into(), atr: Some(vec![0x3B]), state: 0 };
        let readers =
            ["ACS ACR1252 1S CL Reader SAM 0", "ACS ACR1252 1S CL Reader PICC 0", "Other"]
                .map(reader);
        assert_eq!(choose(&readers[..2], None), Ok(&readers[1]));
        assert_eq!(choose(&readers, Some("acr1252")), Ok(&readers[1]));
        assert!(
            matches!(choose(&readers, None), Err(PcscError::SeveralCards(it)) if it.len() == 2)
        );
        assert!(choose(&readers, Some("x")).unwrap_err().to_string().contains("\"Other\""));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_service_that_stops_with_its_last_reader_means_no_reader() {
        let Some(mut compiler) = tagvouch_testkit::program("cc") else { return };
        let folder = tempfile::tempdir().unwrap();
        let [library, plug] = ["winscard.so", "plug"].map(|name| folder.path().join(name));
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/windows_service.c");
        compiler.args(["-shared", "-fPIC", source, "-o"]).arg(&library);
        assert!(compiler.arg(format!("-DPLUG={plug:?}")).status().unwrap().success());
        let names = |readers: &[Reader]| Vec::from_iter(readers.iter().map(|r| r.name.clone()));

        assert_eq!(Pcsc::load(library.as_os_str(), false).err(), Some(PcscError::NoService));
        let pcsc = Pcsc::load(library.as_os_str(), true).unwrap();
        assert!(matches!(
            pcsc.connect(None, Duration::ZERO),
            Err(Error::Pcsc(PcscError::NoReader))
        ));
        std::fs::write(&plug, "1").unwrap();
        let first = pcsc.next_change(&[]).unwrap();
        assert_eq!(names(&first), ["Reader 1"]);
        // It was unplugged and another plugged in, both since the last look.
        std::fs::write(&plug, "2").unwrap();
        let second = pcsc.next_change(&first).unwrap();
        assert_eq!(names(&second), ["Reader 2"]);
        std::fs::remove_file(&plug).unwrap();
        assert_eq!(pcsc.next_change(&second), Ok(Vec::new()));
    }

    #[test]
    fn polkit_and_the_kernel_driver_are_recognised() {
        assert!(PcscError::from(0x8010_006A).to_string().starts_with("polkit"));
        let sysfs = tempfile::tempdir().unwrap();
        let driver = sysfs.path().join("bus/usb/drivers/pn533_usb");
        std::fs::create_dir_all(driver.join("module")).unwrap();
        assert!(!pn533_holds_a_reader(sysfs.path()));
        if cfg!(unix) {
            std::fs::create_dir(driver.join("1-2:1.0")).unwrap();
            assert!(pn533_holds_a_reader(sysfs.path()));
        }
    }
}
