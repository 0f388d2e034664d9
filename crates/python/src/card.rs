//! Sealed records on an NFC card. Each call is one transaction, so the card may go in between.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use pyo3::types::PyDict;
use tagvouch_card::Error::NoRecords;
use tagvouch_card::classic::KeyList;
use tagvouch_card::pcsc::{Pcsc, PcscError};
use tagvouch_card::{Dump, RequestError, Target};
use tagvouch_gateway::cards::{self, Cards, Listing, Mismatch};
use zeroize::Zeroizing;

use crate::error::{Error, Result};
use crate::options::{Options, parse, require};
use crate::runtime;
use crate::site;

/// A wait for a card is cut into these, so that it can be interrupted.
const WAIT_SLICE: Duration = Duration::from_millis(200);

#[pyclass(module = "tagvouch._native", frozen)]
pub(crate) struct Card(Arc<Settings>);

struct Settings {
    target: Target,
    wait: Duration,
    site: Option<tagvouch_site::Site>,
    passphrase: Option<Zeroizing<String>>,
}

#[pymethods]
impl Card {
    #[new]
    fn new(options: &Bound<'_, PyDict>) -> Result<Self> {
        let (options, mut target) = (Options::new(options)?, Target::default());
        target.reader = options.get("reader")?;
        target.dialect = options.parsed("dialect")?;
        for path in options.many::<PathBuf>("keys")? {
            tagvouch_text::secret::check_file("keys", &path).map_err(Error::input)?;
            target.credentials.sector_keys.extend(KeyList::load(&path)?);
        }
        let wait = options.duration("wait")?.unwrap_or_default();
        target.wait = wait.min(WAIT_SLICE);
        let passphrase = options.get::<String>("passphrase")?.map(Zeroizing::new);
        require(passphrase.as_ref().is_none_or(|it| !it.is_empty()), "passphrase", "it is empty")?;
        let site = site::open_if_any(options.get("site")?)?;
        options.finish().map(|()| Self(Arc::new(Settings { target, wait, site, passphrase })))
    }

    #[staticmethod]
    fn readers(py: Python<'_>) -> Result<Vec<String>> {
        runtime::run(py, async |_| {
            let readers = Pcsc::new().and_then(|pcsc| pcsc.readers()).map_err(Error::card)?;
            Ok(Vec::from_iter(readers.into_iter().map(|reader| reader.name)))
        })
    }

    #[staticmethod]
    fn make_blank(py: Python<'_>, path: PathBuf, kind: &str) -> Result<()> {
        let kind = parse("kind", kind)?;
        runtime::run(py, async move |_| Ok(Dump::blank(kind, None)?.save_new(&path)?))
    }

    fn put(&self, py: Python<'_>, name: String, value: Vec<u8>, overwrite: bool) -> Result<usize> {
        let value = Zeroizing::new(value);
        self.with(py, move |cards, card| Ok(cards.put(card, &name, &value, overwrite)?.free))
    }

    fn get(&self, py: Python<'_>, name: String) -> Result<Option<Vec<u8>>> {
        self.with(py, move |cards, card| match cards.get(card, &name) {
            Err(cards::Error::NoValue(_) | cards::Error::Card(NoRecords)) => Ok(None),
            value => Ok(Some(value?.to_vec())),
        })
    }

    fn sizes(&self, py: Python<'_>) -> Result<BTreeMap<String, usize>> {
        self.with(py, |cards, card| match cards.list(card) {
            Err(cards::Error::Card(NoRecords)) => Ok(BTreeMap::new()),
            listed => listed.map(|Listing { sizes, .. }| sizes),
        })
    }

    fn remove(&self, py: Python<'_>, name: String) -> Result<usize> {
        self.with(py, move |cards, card| Ok(cards.remove(card, &name)?.free))
    }

    fn enroll(
        &self,
        py: Python<'_>,
        label: Option<String>,
        replace: bool,
        overwrite: bool,
    ) -> Result<()> {
        require(!(replace && overwrite), "replace", "it keeps the records that overwrite erases")?;
        let mismatch = Mismatch::chosen(replace, overwrite);
        self.with(py, move |cards, card| cards.enrol(card, label.as_deref(), mismatch).map(drop))
    }

    fn verify<'py>(&self, py: Python<'py>, advance: bool) -> Result<Bound<'py, PyAny>> {
        let verdict = self.with(py, move |cards, card| cards.verify(card, advance))?;
        Ok(pythonize::pythonize(py, &verdict)?)
    }
}

impl Card {
    /// A job that has reached the card is never broken off, since a key may be in the reader.
    fn with<T: Send + 'static>(
        &self,
        py: Python<'_>,
        job: impl Fn(Cards, &mut tagvouch_card::Card) -> std::result::Result<T, cards::Error>
        + Send
        + 'static,
    ) -> Result<T> {
        let settings = self.0.clone();
        let done = runtime::run(py, async move |interrupt| {
            let registry = settings.site.as_ref().map(|site| site.registry()).transpose()?;
            let passphrase = settings.passphrase.as_deref().map(String::as_str);
            let (cards, end) =
                (Cards::new(registry.as_ref(), passphrase), Instant::now() + settings.wait);
            loop {
                match cards.run(&settings.target, |_| {}, |card| job(cards, card)) {
                    Err(tagvouch_card::Error::Pcsc(PcscError::NoCard | PcscError::NoReader))
                        if Instant::now() < end && !interrupt.is_cancelled() => {}
                    done => return Ok(done?),
                }
            }
        })?;
        if done.usage.is_none() {
            let log = py.import("logging")?.call_method1("getLogger", ("tagvouch",))?;
            log.call_method1("warning", (KEY_LEFT,))?;
        }
        Ok(done.value?)
    }
}

const KEY_LEFT: &str = "a sector key may still be in the reader; sizes() on any Classic wipes it";

impl From<tagvouch_card::Error> for Error {
    fn from(error: tagvouch_card::Error) -> Self {
        cards::Error::Card(error).into()
    }
}

impl From<cards::Error> for Error {
    fn from(error: cards::Error) -> Self {
        use cards::Error::*;
        use tagvouch_card::Error::{NoKey, OtherData, Parse, Pcsc, Read, Reader, Request, Save};
        let advice = match error {
            Registry(error) => return error.into(),
            Card(Read(_) | Parse { .. } | Save { .. }) => return Self::input(error),
            Card(Pcsc(PcscError::NoReader)) => "plug one in",
            Card(Pcsc(PcscError::NoCard)) => "put one there, or pass wait=10",
            Card(Pcsc(PcscError::SeveralCards(_))) => "choose with `reader`",
            Card(Reader { .. }) => "try another `dialect`",
            Card(NoKey(_)) => "name a file with its key in `keys`",
            Card(OtherData(_)) => "pass overwrite=True if it may be lost",
            Card(Request(RequestError::NoVirtualFile)) => "Card.new_virtual() makes one",
            NeedsSite => "name it with `site`",
            NoValue(_) => "sizes() gives the names",
            RolledBack(_) => "if you restored it yourself, enroll(replace=True) accepts it",
            Erased | Counterfeit(_) | Unproven(_) => {
                "enroll(overwrite=True) starts it afresh, and outdates any other card with its UID"
            }
            Revoked(_) => "Site.reinstate() makes it active again",
            _ => return Self::card(error),
        };
        Self::card(format_args!("{error}; {advice}"))
    }
}
