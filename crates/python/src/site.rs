//! A site and its registry, which is opened for each call and so is never held across a fork.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use tagvouch_crypto::Key;
use tagvouch_delivery::history::Query;
use tagvouch_emulator::enrol_from;
use tagvouch_gateway::{TagId, outboxes};
use tagvouch_gen2::Epc;
use tagvouch_model::Period;
use tagvouch_registry::{Author, Enrolled, Existing, Listed, NewTag, Registry};
use tagvouch_site::ImportOptions;
use tagvouch_text::hex;
use tokio_util::sync::CancellationToken;
use zeroize::Zeroizing;

use crate::error::{Error, Result};
use crate::options::{Options, invalid, parse};
use crate::{cost, runtime};

#[pyclass(module = "tagvouch._native", frozen)]
pub(crate) struct Site(pub(crate) tagvouch_site::Site);

/// Added, replaced, unchanged, and the notes.
type Counts = (u64, u64, u64, Vec<String>);
/// EPC, scheme, carrier, TID, label, and whether it is revoked.
type Row = (String, &'static str, Option<&'static str>, Option<String>, Option<String>, bool);

/// The site that `TAGVOUCH_SITE` names, as it does for the command.
fn named_by_environment() -> Option<PathBuf> {
    std::env::var_os("TAGVOUCH_SITE").filter(|name| !name.is_empty()).map(PathBuf::from)
}

/// The folder that is named, or else the user's own. It is absolute, since programs change folder.
fn folder(named: Option<PathBuf>) -> Result<PathBuf> {
    let folder = named.or_else(named_by_environment).or_else(tagvouch_site::Site::default_folder);
    let folder = folder.ok_or_else(|| Error::site("this user has no home folder; name a site"))?;
    std::path::absolute(folder).map_err(|error| invalid("site", error))
}

pub(crate) fn open(named: Option<PathBuf>) -> Result<tagvouch_site::Site> {
    Ok(tagvouch_site::Site::open(&folder(named)?)?)
}

/// For a job that can do without a site. One that is named must exist all the same.
pub(crate) fn open_if_any(named: Option<PathBuf>) -> Result<Option<tagvouch_site::Site>> {
    let named = named.or_else(named_by_environment).map(|name| folder(Some(name))).transpose()?;
    Ok(tagvouch_site::Site::open_if_any(named.as_deref())?)
}

#[pymethods]
impl Site {
    #[new]
    fn open(named: Option<PathBuf>) -> Result<Self> {
        open(named).map(Self)
    }

    #[staticmethod]
    fn init(py: Python<'_>, named: Option<PathBuf>, reader_hosts: Vec<String>) -> Result<Self> {
        let folder = folder(named)?;
        runtime::run(py, async move |_| {
            Ok(Self(tagvouch_site::Site::init(&folder, &reader_hosts)?))
        })
    }

    #[getter]
    fn folder(&self) -> PathBuf {
        self.0.folder().into()
    }

    fn enroll_file(&self, path: PathBuf, arguments: &Bound<'_, PyDict>) -> Result<Counts> {
        let (py, given) = (arguments.py(), Options::new(arguments)?);
        let mut options = ImportOptions::default();
        options.existing = existing(given.flag("replace")?);
        options.sheet = given.get("sheet")?;
        options.dry_run = given.flag("dry_run")?;
        options.encoding = given.parsed("encoding")?.unwrap_or_default();
        options.headings = given.many_parsed("columns")?;
        let scheme = |name: String| {
            tagvouch_auth::scheme(&name)
                .ok_or_else(|| invalid("scheme", tagvouch_auth::scheme_hint(&name)))
        };
        options.scheme = given.get("scheme")?.map(scheme).transpose()?;
        self.with_registry(py, move |registry, interrupt| {
            Ok(enrol_from(&path, registry, &options, &mut |_| {
                if interrupt.is_cancelled() {
                    // The only way out of an import. Unwinding rolls its transaction back.
                    std::panic::resume_unwind(Box::new(()));
                }
            })?)
        })
        .map(counts)
    }

    fn enroll_rows(&self, rows: &Bound<'_, PyAny>, replace: bool) -> Result<Counts> {
        let (py, mut tags) = (rows.py(), Vec::new());
        for (number, row) in (1_u64..).zip(rows.try_iter()?) {
            let tag = new_tag(row?.cast::<PyDict>().map_err(PyErr::from)?).map_err(|error| {
                Error::input(format!("row {number}, {}", PyErr::from(error).value(py)))
            });
            tags.push(tag?);
            py.check_signals()?;
        }
        self.with_registry(py, move |registry, _| Ok(registry.enrol(tags, existing(replace))?))
            .map(counts)
    }

    fn tags(&self, py: Python<'_>) -> Result<Vec<Row>> {
        self.with_registry(py, |registry, interrupt| {
            let mut rows = Vec::new();
            registry.for_each(|tag| {
                let Listed { epc, scheme, carriers, tid, label, revoked, .. } = tag;
                let carrier = carriers.map(|it| it.name());
                let tid = tid.as_deref().map(hex::encode);
                rows.push((epc.to_string(), scheme.name(), carrier, tid, label, revoked));
                runtime::go_on_unless(interrupt.is_cancelled())
            })?;
            Ok(rows)
        })
    }

    fn set_revoked(
        &self,
        py: Python<'_>,
        epcs: Vec<String>,
        revoked: bool,
        reason: Option<&str>,
    ) -> Result<u64> {
        let author = Author::default().because(reason).map_err(Error::input)?;
        let epcs = epcs.iter().map(|epc| parse("epc", epc).map(|tag: TagId| *tag.epc()));
        let epcs: Vec<Epc> = epcs.collect::<Result<_>>()?;
        self.with_registry(py, move |registry, _| {
            let registry = registry.by(author);
            Ok(if revoked { registry.revoke(&epcs)? } else { registry.reinstate(&epcs)? })
        })
    }

    /// The verdicts' fields, and the damaged files that may have hidden others.
    fn history<'py>(
        &self,
        filter: &Bound<'py, PyDict>,
    ) -> Result<(Bound<'py, PyAny>, Vec<PathBuf>)> {
        let (py, filter) = (filter.py(), Options::new(filter)?);
        let (since, until) = (filter.get::<String>("since")?, filter.get::<String>("until")?);
        let query = Query {
            epc: filter.parsed::<TagId>("epc")?.map(|tag| *tag.epc()),
            verdicts: filter.many_parsed("verdict")?,
            reader: filter.get("reader")?,
            period: Period::parse(since.as_deref(), until.as_deref()).map_err(Error::input)?,
        };
        let (limit, site) = (filter.get("limit")?.unwrap_or(usize::MAX), self.0.clone());
        filter.finish()?;
        let found = runtime::run(py, async move |_| Ok(outboxes::history(&site, &query, limit)?))?;
        Ok((pythonize::pythonize(py, &found.events).map_err(PyErr::from)?, found.damaged))
    }
}

impl Site {
    fn with_registry<T: Send + 'static>(
        &self,
        py: Python<'_>,
        job: impl FnOnce(&Registry, &CancellationToken) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let site = self.0.clone();
        runtime::run(py, async move |interrupt| job(&site.registry()?, interrupt))
    }
}

fn existing(replace: bool) -> Existing {
    if replace { Existing::Replace } else { Existing::Refuse }
}

fn counts(Enrolled { added, replaced, unchanged, notes, .. }: Enrolled) -> Counts {
    (added, replaced, unchanged, notes)
}

fn new_tag(row: &Bound<'_, PyDict>) -> Result<NewTag> {
    let row = Options::new(row)?;
    let mut tag = NewTag::new(row.parsed("epc")?.ok_or_else(|| invalid("epc", "it is missing"))?);
    if let Some(name) = row.get::<String>("scheme")? {
        tag.scheme = cost::scheme(&name)?;
    }
    if let Some(text) = row.get::<String>("key")?.map(Zeroizing::new) {
        // The decoder's own message would quote a part of the key.
        let key = hex::decode(&text).ok().map(Zeroizing::new).and_then(|key| Key::new(&key).ok());
        tag.key = Some(key.ok_or_else(|| invalid("key", "it is not hex of a key's length"))?);
    }
    let tid = row.get::<String>("tid")?.map(|tid| hex::decode(&tid));
    tag.tid = tid.transpose().map_err(|error| invalid("tid", error))?;
    tag.carriers = row.parsed("carrier")?;
    tag.label = row.get("label")?;
    tag.revoked = row.flag("revoked")?;
    row.finish().map(|()| tag)
}
