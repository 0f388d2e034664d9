//! A virtual reader on a socket.

use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use pyo3::types::PyDict;
use tagvouch_emulator::{Emulation, Endpoint};
use tagvouch_link::{Address, Role};
use tagvouch_registry::Registry;
use tagvouch_sim::{Scenario, ScenarioError};

use crate::error::{Error, Result};
use crate::link::Links;
use crate::options::{Options, invalid, parse, require};
use crate::runtime::{self, Local, lock};

const ANY_PORT: &str = "llrp://127.0.0.1:0";

#[pyclass(module = "tagvouch._native", frozen)]
pub(crate) struct VirtualReader {
    running: Local<Arc<Mutex<Option<Running>>>>,
    #[pyo3(get)]
    address: String,
    #[pyo3(get)]
    host: String,
    #[pyo3(get)]
    port: u16,
    #[pyo3(get)]
    epcs: Vec<String>,
}

struct Running {
    reader: tagvouch_emulator::VirtualReader,
    registry: Option<Registry>,
}

#[pymethods]
impl VirtualReader {
    /// The scenario has a name, or is written out as JSON.
    #[new]
    fn start(
        name: Option<String>,
        json: Option<&str>,
        options: &Bound<'_, PyDict>,
    ) -> Result<Self> {
        let (py, options) = (options.py(), Options::new(options)?);
        let mut emulation = Emulation::default();
        emulation.tags = options.get("tags")?;
        emulation.seed = options.get("seed")?;
        emulation.personality = options.parsed("personality")?;
        emulation.full_speed = options.flag("full_speed")?;
        let (listen, dial) = (options.parsed("listen")?, options.parsed::<Address>("dial")?);
        require(listen.is_none() || dial.is_none(), "dial", "it is in place of listen")?;
        let listen = listen.map_or_else(|| parse("listen", ANY_PORT), Ok)?;
        let (links, written) = (Links::new(&options)?, json.map(scenario).transpose()?);
        options.finish()?;
        runtime::run(py, async move |_| {
            let scenario = match written {
                Some(scenario) => emulation.apply(scenario)?,
                None => emulation.load(name.as_deref())?,
            };
            // Unlike the command, a test must not depend on whether its user has a site.
            let registry = links.registry_if_named()?;
            let endpoint = match dial {
                Some(client) => {
                    Endpoint::Dial(client.clone(), links.dialer(Role::Reader, &[&client])?)
                }
                None => Endpoint::Listen(links.listener(Role::Reader, &listen).await?),
            };
            let reader =
                tagvouch_emulator::VirtualReader::start(&scenario, registry.as_ref(), endpoint)?;
            let address = reader.address().clone();
            Ok(Self {
                running: Local::new(Arc::new(Mutex::new(Some(Running { reader, registry })))),
                address: address.to_string(),
                host: address.host().into(),
                port: address.port(),
                epcs: epcs(&scenario),
            })
        })
    }

    /// Returns the EPCs of the scenario's tags, which are now in the field.
    fn admit(&self, py: Python<'_>, json: &str) -> Result<Vec<String>> {
        let scenario = scenario(json)?;
        self.with(py, move |Running { reader, registry }| {
            reader.admit(&scenario, registry.as_ref())?;
            Ok(epcs(&scenario))
        })
    }

    fn withdraw(&self, py: Python<'_>, epc: &str) -> Result<String> {
        let epc = parse("epc", epc)?;
        self.with(py, move |running| Ok(running.reader.withdraw(epc).map(|()| epc.to_string())?))
    }

    fn close(&self, py: Python<'_>) -> Result<()> {
        let Some(running) = self.running.here().cloned() else { return Ok(()) };
        runtime::run(py, async move |_| {
            let Some(Running { reader, .. }) = lock(&running).take() else { return Ok(()) };
            reader.shut_down().await;
            Ok(())
        })
    }
}

impl VirtualReader {
    fn with<T: Send + 'static>(
        &self,
        py: Python<'_>,
        job: impl FnOnce(&Running) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let running = self.running.get()?.clone();
        runtime::run(py, async move |_| {
            let closed = || Error::reader("the virtual reader is closed");
            job(lock(&running).as_ref().ok_or_else(closed)?)
        })
    }
}

fn epcs(scenario: &Scenario) -> Vec<String> {
    scenario.tags().map(|tag| tag.epc.to_string()).collect()
}

/// A scenario from the JSON that stands for its TOML. Python writes that, since `json.dumps` refuses
/// a dictionary that holds itself, where `depythonize` would overflow the stack.
fn scenario(json: &str) -> Result<Scenario> {
    let table: toml::Table = serde_json::from_str(json).map_err(|_| {
        invalid("scenario", "it holds a value, such as None, that TOML does not have")
    })?;
    Scenario::parse(&table.to_string()).map_err(|error| match error {
        // The user has seen no lines.
        ScenarioError::Invalid { problem, .. } => invalid("scenario", problem),
        _ => Error::input(error),
    })
}
