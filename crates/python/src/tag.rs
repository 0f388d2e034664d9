//! One tag's memory.

use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use pyo3::types::PyDict;
use tagvouch_gen2::{Bank, LockField, LockState};
use tagvouch_reader::tag::{self, Detached, Provisioning, Selection};
use tagvouch_text::hex;

use crate::connection::Connection;
use crate::error::{Error, Result};
use crate::options::{Options, invalid, parse, require};
use crate::runtime::{self, lock};
use crate::site::Site;

#[pyclass(module = "tagvouch._native", frozen)]
pub(crate) struct Tag {
    connection: Py<Connection>,
    state: Arc<Mutex<Detached>>,
}

#[pymethods]
impl Tag {
    #[new]
    fn find(connection: Py<Connection>, epc: &str, options: &Bound<'_, PyDict>) -> Result<Self> {
        let (py, options) = (options.py(), Options::new(options)?);
        let mut selection = Selection::new(parse("epc", epc)?);
        let tid = options.get::<String>("tid")?.map(|tid| Selection::parse_tid(&tid));
        selection.tid = tid.transpose().map_err(|error| invalid("tid", error))?.map(Vec::from);
        selection.timeout = options.duration("timeout")?.unwrap_or(selection.timeout);
        selection.radio = options.reader(&[tagvouch_gateway::Group::Radio])?.radio();
        selection.password = options.get("password")?.unwrap_or(0);
        options.finish()?;
        let found = connection
            .get()
            .access(py, async |link| Ok(tag::Tag::find(link, selection).await?.detached()))?;
        Ok(Self { connection, state: Arc::new(Mutex::new(found)) })
    }

    /// The access and kill passwords that a site gives the tag with this EPC and TID.
    #[staticmethod]
    fn site_passwords(site: &Bound<'_, Site>, epc: &str, tid: &str) -> Result<(u32, u32)> {
        let tid = hex::decode(tid).map_err(|error| invalid("tid", error))?;
        let (py, site, epc) = (site.py(), site.get().0.clone(), parse("epc", epc)?);
        runtime::run(py, async move |_| {
            let passwords = site.registry()?.derived_passwords(&epc).on_chip(&tid);
            Ok((passwords.access, passwords.kill))
        })
    }

    #[getter]
    fn epc(&self) -> String {
        lock(&self.state).epc().to_string()
    }

    #[getter]
    fn tid(&self) -> String {
        hex::encode(lock(&self.state).tid())
    }

    fn read(&self, options: &Bound<'_, PyDict>) -> Result<Vec<u8>> {
        let (py, options) = (options.py(), Options::new(options)?);
        let ((bank, start), words) = (place(&options)?, options.get("words")?.unwrap_or(0));
        self.perform(py, async move |tag| Ok(tag.read(bank, start, words).await?))
    }

    fn write(&self, data: &str, options: &Bound<'_, PyDict>) -> Result<()> {
        let (bank, start) = place(&Options::new(options)?)?;
        let data = hex::decode(data).map_err(|error| invalid("data", error))?;
        self.perform(options.py(), async move |tag| Ok(tag.write(bank, start, &data).await?))
    }

    fn set_epc(&self, py: Python<'_>, epc: &str) -> Result<()> {
        let epc = parse("epc", epc)?;
        self.perform(py, async move |tag| Ok(tag.set_epc(epc).await?))
    }

    /// Returns whether the tag has an access password.
    fn lock(
        &self,
        py: Python<'_>,
        fields: Vec<String>,
        locked: bool,
        permanent: bool,
    ) -> Result<bool> {
        let change = |name: &String| {
            let names = LockField::ALL.map(LockField::name).join(", ");
            let unknown = || invalid("fields", format!("choose from {names}"));
            Ok((LockField::named(name).ok_or_else(unknown)?, LockState::new(locked, permanent)))
        };
        require(!fields.is_empty(), "fields", "name at least one")?;
        let changes: Vec<_> = fields.iter().map(change).collect::<Result<_>>()?;
        self.perform(py, async move |tag| {
            Ok(tag.lock(&changes).await.map(|()| tag.has_password())?)
        })
    }

    fn kill(&self, py: Python<'_>, password: u32) -> Result<()> {
        let tag = lock(&self.state).clone();
        let connection = self.connection.get();
        connection.access(py, async move |link| Ok(tag.attach(link).kill(password).await?))
    }

    fn provision(&self, site: &Site, options: &Bound<'_, PyDict>) -> Result<()> {
        let (py, options) = (options.py(), Options::new(options)?);
        let (site, mut wanted) = (site.0.clone(), provisioning(&options)?);
        wanted.epc = options.parsed("epc")?;
        wanted.replace = options.flag("replace")?;
        self.perform(py, async move |tag| {
            Ok(tag.provision(&site.registry()?, &wanted).await.map(drop)?)
        })
    }
}

impl Tag {
    fn perform<T: Send + 'static>(
        &self,
        py: Python<'_>,
        job: impl AsyncFnOnce(&mut tag::Tag<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let state = self.state.clone();
        self.connection.get().access(py, async move |link| {
            let mut tag = lock(&state).clone().attach(link);
            let done = job(&mut tag).await;
            *lock(&state) = tag.detached();
            done
        })
    }
}

fn place(options: &Options<'_>) -> Result<(Bank, u16)> {
    Ok((options.parsed("bank")?.unwrap_or(Bank::User), options.get("start")?.unwrap_or(0)))
}

/// The options that one tag and a line have in common. What cannot be undone needs `confirm`.
pub(crate) fn provisioning(options: &Options<'_>) -> Result<Provisioning> {
    let mut wanted = Provisioning::default();
    let name: String = options.get("scheme")?.unwrap_or_default();
    let scheme = tagvouch_auth::scheme(&name).filter(|it| Provisioning::SCHEMES.contains(it));
    wanted.scheme = scheme.ok_or_else(|| invalid("scheme", "choose aes-tam1, tid-mac or tid"))?;
    wanted.label = options.get("label")?;
    let (locked, permanent) = (options.flag("lock")?, options.flag("permanent")?);
    require(locked || !permanent, "permanent", "it needs lock=True")?;
    wanted.lock = locked.then_some(LockState::new(true, permanent));
    wanted.plain_keys = options.flag("plain_keys")?;
    let is_confirmed = options.flag("confirm")?;
    match wanted.irreversible_act().filter(|_| !is_confirmed) {
        Some(act) => Err(Error::input(format!(
            "this would {act} of a tag, which cannot be undone; add confirm=True to go ahead"
        ))),
        None => Ok(wanted),
    }
}
