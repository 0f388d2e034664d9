//! What `virtual:` leads to.

use std::any::Any;
use std::path::Path;
use std::sync::Arc;

use tagvouch_gateway::{Gateway, Simulation, Simulator, Starting};
use tagvouch_link::Address;
use tagvouch_registry::Registry;
use tagvouch_sim::{Scenario, WorkLog};

use crate::{Endpoint, Error, VirtualReader};

/// Opens a gateway's `virtual:[SCENARIO]` readers, each as a [`VirtualReader`] on loopback.
#[derive(Debug, Clone, Copy)]
pub struct Emulator;

impl Simulator for Emulator {
    fn locate(&self, scenario: &str, folder: &Path) -> Result<String, tagvouch_gateway::Error> {
        let path = folder.join(scenario);
        let is_built_in = scenario.is_empty() || Scenario::builtin(scenario).is_some();
        let name =
            if is_built_in && !path.is_file() { scenario.into() } else { path.to_string_lossy() };
        load_scenario(&name).map_err(in_gateway)?;
        Ok(name.into())
    }

    fn start<'a>(&self, scenario: &'a str, registry: Option<&'a Registry>) -> Starting<'a> {
        Box::pin(async move {
            let scenario = load_scenario(scenario).map_err(in_gateway)?;
            let reader =
                VirtualReader::start(&scenario, registry, Endpoint::loopback(None).await?)?;
            Ok(Arc::new(reader) as _)
        })
    }
}

impl Simulation for VirtualReader {
    fn address(&self) -> &Address {
        self.address()
    }
}

impl VirtualReader {
    /// The reader behind a simulation that the [`Emulator`] started.
    pub fn behind(simulation: &Arc<dyn Simulation>) -> Option<Arc<Self>> {
        (simulation.clone() as Arc<dyn Any + Send + Sync>).downcast().ok()
    }

    /// The [work logs](Self::work_log) of a gateway's virtual readers.
    pub fn work_logs(gateway: &Gateway) -> Vec<WorkLog> {
        let readers = gateway.simulations().iter().filter_map(Self::behind);
        readers.map(|reader| reader.work_log().clone()).collect()
    }
}

fn in_gateway(error: Error) -> tagvouch_gateway::Error {
    tagvouch_gateway::Error::Scenario(error.into())
}

/// A scenario file, or else a built-in scenario. No name means the demo's.
pub fn load_scenario(name: &str) -> Result<Scenario, Error> {
    let (name, path) = (if name.is_empty() { "demo" } else { name }, Path::new(name));
    if let Some(scenario) = Scenario::builtin(name).filter(|_| !path.is_file()) {
        return Ok(scenario);
    }
    if !path.exists() {
        return Err(Error::NoScenario(name.into()));
    }
    Ok(Scenario::load(path)?)
}
