//! An NFC card. Each call is one transaction, so the card may go in between.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use pyo3::types::PyDict;
use tagvouch_card::Error::NoRecords;
use tagvouch_card::classic::KeyList;
use tagvouch_card::ndef::{self, Record};
use tagvouch_card::pcsc::{Pcsc, PcscError};
use tagvouch_card::secure::Setup;
use tagvouch_card::{Done, Dump, NdefError, RequestError, SecureError, Target};
use tagvouch_cost::Breakdown;
use tagvouch_crypto::Key;
use tagvouch_gateway::cards::{self, Cards, Listing, Mismatch};
use zeroize::Zeroizing;

use crate::error::{Error, Result};
use crate::options::{Options, parse, require};
use crate::runtime;
use crate::site;

/// A wait for a card is cut into these, so that it can be interrupted.
const WAIT_SLICE: Duration = Duration::from_millis(200);

type Outcome<T> =
    std::result::Result<Done<std::result::Result<T, cards::Error>>, tagvouch_card::Error>;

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
        if let Some(key) = options.get::<Vec<u8>>("desfire_key")?.map(Zeroizing::new) {
            require(matches!(key.len(), 16 | 24), "desfire_key", "it has 16 or 24 bytes")?;
            target.credentials.master_key = Key::new(&key).ok();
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

    /// The verdict and its cost.
    fn verify<'py>(&self, py: Python<'py>, advance: bool) -> Result<Bound<'py, PyAny>> {
        let verdict =
            self.reach(py, move |cards, target| cards.verify_at(target, |_| {}, advance))?;
        let card_time = verdict.trace.as_ref().and_then(|trace| trace.card_time);
        let cost = card_time.map(|time| Breakdown::of_card(time).to_json());
        Ok(pythonize::pythonize(py, &(verdict, cost))?)
    }

    fn provision(
        &self,
        py: Python<'_>,
        url: Option<&str>,
        label: Option<String>,
        lrp: bool,
        random_uid: bool,
    ) -> Result<String> {
        let setup = Setup { link: url.map(|url| parse("url", url)).transpose()?, lrp, random_uid };
        self.with(py, move |cards, card| {
            Ok(cards.provision(card, &setup, label.as_deref())?.id.to_string())
        })
    }

    fn reset(&self, py: Python<'_>) -> Result<()> {
        self.with(py, |cards, card| cards.reset(card))
    }

    fn signed_chip(&self, py: Python<'_>) -> Result<Option<&'static str>> {
        self.with(py, |_, card| Ok(card.originality()?.chip()))
    }

    fn tap(&self, py: Python<'_>) -> Result<String> {
        self.with(py, |_, card| Ok(ndef::tap(card)?))
    }

    fn read_ndef<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        let records = self.with(py, |_, card| match ndef::read(card) {
            Err(tagvouch_card::Error::Ndef(NdefError::NoMessage)) => Ok(Vec::new()),
            records => Ok(records?),
        })?;
        Ok(pythonize::pythonize(py, &records)?)
    }

    fn write_ndef(
        &self,
        py: Python<'_>,
        url: Option<&str>,
        text: Option<&str>,
        language: &str,
        overwrite: bool,
    ) -> Result<()> {
        let records =
            url.map(Record::url).into_iter().chain(text.map(|text| Record::text(language, text)));
        let records = records.collect::<std::result::Result<Vec<_>, _>>().map_err(Error::input)?;
        require(!records.is_empty(), "url", "give it, or a text")?;
        self.with(py, move |_, card| Ok(ndef::write(card, &records, overwrite)?))
    }
}

impl Card {
    fn with<T: Send + 'static>(
        &self,
        py: Python<'_>,
        job: impl Fn(Cards, &mut tagvouch_card::Card) -> std::result::Result<T, cards::Error>
        + Send
        + 'static,
    ) -> Result<T> {
        self.reach(py, move |cards, target| cards.run(target, |_| {}, |card| job(cards, card)))
    }

    /// A job that has reached the card is never broken off, since a key may be in the reader.
    fn reach<T: Send + 'static>(
        &self,
        py: Python<'_>,
        operate: impl Fn(Cards, &Target) -> Outcome<T> + Send + 'static,
    ) -> Result<T> {
        let settings = self.0.clone();
        let done = runtime::run(py, async move |interrupt| {
            let registry = settings.site.as_ref().map(|site| site.registry()).transpose()?;
            let passphrase = settings.passphrase.as_deref().map(String::as_str);
            let (cards, end) =
                (Cards::new(registry.as_ref(), passphrase), Instant::now() + settings.wait);
            loop {
                match operate(cards, &settings.target) {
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
        use tagvouch_card::Error::{
            NoKey, OtherData, Parse, Pcsc, Read, Reader, Request, Save, Secure,
        };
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
            Card(Secure(SecureError::NeedsMasterKey)) => "pass it as `desfire_key`",
            Card(Secure(SecureError::OtherLink)) => {
                "reset() takes the link off, and erases the tag"
            }
            UnfinishedReset => "call reset() again",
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
