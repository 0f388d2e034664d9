//! Readers as users name them, and the way to a `virtual:` one.

use std::any::Any;
use std::collections::HashSet;
use std::fmt::Debug;
use std::path::Path;
use std::pin::Pin;
use std::str::FromStr;
use std::sync::Arc;

use tagvouch_link::{Address, AddressError, Dialer};
use tagvouch_reader::Reader;
use tagvouch_registry::Registry;

use crate::Error;

/// `[NAME=]READER`, where a READER is an address or `virtual:[SCENARIO]`.
#[derive(Debug, Clone, PartialEq)]
pub struct ReaderSpec {
    name: Option<String>,
    target: Target,
}

#[derive(Debug, Clone, PartialEq)]
enum Target {
    Address(Address),
    Scenario(String),
}

/// Opens `virtual:` readers. The gateway has no simulator of its own; `tagvouch_emulator` has one.
pub trait Simulator: Debug + Sync {
    /// Checks a scenario that a file in `folder` names, and gives the name that finds it from anywhere.
    fn locate(&self, scenario: &str, folder: &Path) -> Result<String, Error>;

    /// Starts a reader whose tags `registry`'s site has personalised.
    fn start<'a>(&self, scenario: &'a str, registry: Option<&'a Registry>) -> Starting<'a>;
}

/// A [`Simulation`] that is being started.
pub type Starting<'a> =
    Pin<Box<dyn Future<Output = Result<Arc<dyn Simulation>, Error>> + Send + 'a>>;

/// A virtual reader that is running. Dropping it stops it.
pub trait Simulation: Any + Debug + Send + Sync {
    /// Where it listens, on plain TCP.
    fn address(&self) -> &Address;
}

/// A reader, and the simulation behind it, which must live as long.
#[derive(Debug)]
pub struct Opened {
    /// The way to it.
    pub reader: Reader,
    /// What answers there, if it is virtual.
    pub simulation: Option<Arc<dyn Simulation>>,
}

impl FromStr for ReaderSpec {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let named =
            text.split_once('=').filter(|(name, _)| !name.is_empty() && !name.contains([':', '?']));
        let (name, text) = named.map_or((None, text), |(name, rest)| (Some(name.into()), rest));
        let target = match virtual_scenario(text) {
            Some(scenario) => Target::Scenario(scenario.into()),
            None => Target::Address(text.parse()?),
        };
        Ok(Self { name, target })
    }
}

impl ReaderSpec {
    /// Where it is, unless it is virtual.
    pub fn address(&self) -> Option<&Address> {
        match &self.target {
            Target::Address(address) => Some(address),
            Target::Scenario(_) => None,
        }
    }

    /// Starts the reader if it is virtual, with tags that `registry`'s site has personalised.
    pub async fn open(
        &self,
        dialer: &Dialer,
        simulator: Option<&dyn Simulator>,
        registry: Option<&Registry>,
    ) -> Result<Opened, Error> {
        let (mut reader, simulation) = match &self.target {
            Target::Address(address) => (Reader::new(address.clone(), dialer.clone()), None),
            Target::Scenario(name) => {
                let simulation = simulator.ok_or(Error::NoSimulator)?.start(name, registry).await?;
                (Reader::new(simulation.address().clone(), Dialer::plain()), Some(simulation))
            }
        };
        reader.name = self.name();
        reader.simulated = simulation.is_some();
        Ok(Opened { reader, simulation })
    }

    /// A name for each, numbered where it would repeat: events tell readers apart by name alone.
    pub fn names(specs: &[Self]) -> Vec<Arc<str>> {
        let mut taken = HashSet::new();
        let unique = |spec: &Self| {
            let name = spec.name();
            let numbered = (2..).map(|copy| format!("{name}-{copy}").into());
            std::iter::once(name.clone()).chain(numbered).find(|name| taken.insert(name.clone()))
        };
        specs.iter().filter_map(unique).collect()
    }

    /// The name that it was given, or else one after its address.
    pub fn name(&self) -> Arc<str> {
        match (&self.name, &self.target) {
            (Some(name), _) => name.as_str().into(),
            (None, Target::Address(address)) => Reader::new(address.clone(), Dialer::plain()).name,
            (None, Target::Scenario(_)) => "virtual".into(),
        }
    }

    /// Checks its scenario, if it is virtual, taking a path to be relative to `folder`.
    pub fn locate(&mut self, simulator: &dyn Simulator, folder: &Path) -> Result<(), Error> {
        if let Target::Scenario(name) = &mut self.target {
            *name = simulator.locate(name, folder)?;
        }
        Ok(())
    }
}

/// What follows `virtual:`, if the text starts so.
pub fn virtual_scenario(text: &str) -> Option<&str> {
    let (scheme, rest) = text.split_once(':')?;
    scheme.eq_ignore_ascii_case("virtual").then_some(rest)
}
