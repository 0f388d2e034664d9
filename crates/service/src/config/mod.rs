//! What a service runs: one TOML file, read and checked whole.

mod fault;
mod portal;
mod reader;
mod rule;
mod taps;
mod travel;
mod values;
mod verifier;

use std::collections::HashSet;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;
use serde::Deserialize;
use tagvouch_delivery::{HistoryConfig, OutboxConfig, SinkConfig};
use tagvouch_gateway::dock::PortalConfig;
use tagvouch_gateway::makers::Maker;
use tagvouch_gateway::places::Travel;
use tagvouch_gateway::{ReaderOptions, ReaderSpec, Simulator, virtual_scenario};
use tagvouch_text::safe::for_terminal;
use tagvouch_text::secret;
use toml::Spanned;

use crate::Error;
use fault::Fault;
use portal::PortalTable;
use reader::Table;
pub(crate) use reader::{Direction, ReaderConfig, Relay};
use rule::Rule;
pub(crate) use taps::TapsConfig;
use taps::TapsTable;
use travel::{TravelTable, check_place};
use values::Period;
pub(crate) use verifier::VerifierConfig;
use verifier::{MakerTable, VerifierTable};

const VERSION: u32 = 1;
const READER_LIMIT: usize = 4096;

/// A service's readers, sinks and settings.
#[derive(Debug, Clone, PartialEq)]
pub struct Config {
    pub(crate) readers: Vec<ReaderConfig>,
    pub(crate) portals: Vec<PortalConfig>,
    pub(crate) travels: Vec<Travel>,
    pub(crate) sinks: Vec<SinkConfig>,
    pub(crate) outbox: OutboxConfig,
    pub(crate) history: HistoryConfig,
    pub(crate) registry_max_age: Duration,
    pub(crate) drain: Duration,
    pub(crate) monitoring: Option<SocketAddr>,
    pub(crate) console: Option<ConsoleConfig>,
    pub(crate) verifier: Option<VerifierConfig>,
    pub(crate) taps: Option<TapsConfig>,
    pub(crate) makers: Vec<Maker>,
    /// Whether it came from a file. One that did not keeps clear of the site's real outbox.
    pub(crate) is_configured: bool,
}

/// The `[console]` table.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, smart_default::SmartDefault)]
#[serde(deny_unknown_fields, default)]
pub struct ConsoleConfig {
    #[default(SocketAddr::from(([127, 0, 0, 1], 8420)))]
    pub listen: SocketAddr,
    pub token_file: Option<PathBuf>,
    /// Its TLS certificate, which it needs off loopback.
    pub cert: Option<PathBuf>,
    /// The private key of `cert`, if it is in another file.
    pub key: Option<PathBuf>,
    /// The host names under which browsers reach it.
    pub hosts: Vec<String>,
    /// The card readers that it offers, by name or as `virtual:FILE`.
    pub card_readers: Vec<String>,
    /// The cost profiles that it offers beside the built-in ones.
    pub profiles: Vec<PathBuf>,
}

impl ConsoleConfig {
    fn resolve(&mut self, folder: &Path) {
        let files = [&mut self.token_file, &mut self.cert, &mut self.key].into_iter().flatten();
        files.chain(&mut self.profiles).for_each(|path| *path = folder.join(&path));
        for reader in &mut self.card_readers {
            *reader = card_reader_in(folder, reader);
        }
    }
}

/// A card reader's name, with the path of a virtual card taken from `folder`.
fn card_reader_in(folder: &Path, name: &str) -> String {
    virtual_scenario(name)
        .map_or(name.into(), |file| format!("virtual:{}", folder.join(file).display()))
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Option<u32>,
    drain: Option<Period>,
    registry_max_age: Option<Spanned<Period>>,
    defaults: Option<Table>,
    #[serde(default)]
    reader: Vec<Table>,
    #[serde(default)]
    portal: Vec<Spanned<PortalTable>>,
    #[serde(default)]
    travel: Vec<Spanned<TravelTable>>,
    #[serde(default)]
    sink: Vec<Spanned<SinkConfig>>,
    #[serde(default)]
    rule: Vec<Spanned<Rule>>,
    #[serde(default)]
    outbox: OutboxConfig,
    #[serde(default)]
    history: HistoryConfig,
    monitoring: Option<Monitoring>,
    console: Option<Spanned<ConsoleConfig>>,
    verifier: Option<Spanned<VerifierTable>>,
    taps: Option<Spanned<TapsTable>>,
    #[serde(default)]
    maker: Vec<Spanned<MakerTable>>,
}

/// Read first, so that a later version's new keys are not mistaken for typos.
#[derive(Deserialize)]
struct Versioned {
    version: Option<Spanned<u32>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Monitoring {
    listen: Option<SocketAddr>,
}

impl Config {
    /// Reads a file, and the secrets and certificates that its sinks name. Paths in it are relative
    /// to its folder.
    pub fn load(path: &Path, simulator: &dyn Simulator) -> Result<Self, Error> {
        read(path, |text, folder| Self::parse(text, folder, simulator))
    }

    /// These readers, without sinks. Its history is kept apart from a configured service's, so the
    /// two can run on one site.
    pub fn for_readers(readers: &[ReaderSpec], options: &ReaderOptions) -> Self {
        let reader = |(spec, name): (&ReaderSpec, _)| {
            ReaderConfig::new(name, Direction::Outbound(spec.clone()), options.clone())
        };
        let readers = readers.iter().zip(ReaderSpec::names(readers)).map(reader).collect();
        Self { readers, is_configured: false, ..Self::settings(&File::default()) }
    }

    /// Adds a portal, of readers that it has.
    #[must_use]
    pub fn with_portal(mut self, portal: PortalConfig) -> Self {
        self.portals.push(portal);
        self
    }

    /// Adds a tap page with this name, for virtual stickers.
    #[must_use]
    pub fn with_simulated_taps(self, listen: SocketAddr, name: &str) -> Self {
        Self { taps: Some(TapsConfig::simulated(listen, name)), ..self }
    }

    /// Only the makers in a file, so that the secrets of its other tables need not be at hand.
    pub fn makers_in(path: &Path) -> Result<Vec<Maker>, Error> {
        #[derive(Deserialize)]
        struct Makers {
            #[serde(default)]
            maker: Vec<Spanned<MakerTable>>,
        }
        read(path, |text, folder| {
            MakerTable::read_all(&toml::from_str::<Makers>(text)?.maker, folder)
        })
    }

    pub fn console(&self) -> Option<&ConsoleConfig> {
        self.console.as_ref()
    }

    /// How many readers and how many sinks it lists.
    pub fn counts(&self) -> (usize, usize) {
        (self.readers.len(), self.sinks.len())
    }

    /// What it has beside readers and sinks, for an operator.
    pub fn extras(&self) -> impl Iterator<Item = String> {
        let makers = self.makers.len() as u64;
        let verifier = self.verifier.as_ref().map(|_| "the verifier API".into());
        let taps = self.taps.as_ref().map(|_| "the tap page".into());
        let makers = (makers > 0).then(|| tagvouch_text::counted(makers, "maker"));
        [makers, verifier, taps].into_iter().flatten()
    }

    fn settings(file: &File) -> Self {
        let max_age = file.registry_max_age.as_ref().map(|age| age.get_ref().0);
        let listen = |table: &Monitoring| table.listen.unwrap_or(([127, 0, 0, 1], 9420).into());
        Self {
            readers: Vec::new(),
            portals: Vec::new(),
            travels: Vec::new(),
            sinks: Vec::new(),
            outbox: file.outbox.clone(),
            history: file.history.clone(),
            registry_max_age: max_age.unwrap_or(Duration::from_secs(300)),
            drain: file.drain.map_or(Duration::from_secs(20), |drain| drain.0),
            monitoring: file.monitoring.as_ref().map(listen),
            console: file.console.clone().map(Spanned::into_inner),
            verifier: None,
            taps: None,
            makers: Vec::new(),
            is_configured: true,
        }
    }

    fn parse(text: &str, folder: &Path, simulator: &dyn Simulator) -> Result<Self, Fault> {
        if let Versioned { version: Some(version) } = toml::from_str(text)?
            && *version.get_ref() != VERSION
        {
            let problem = format!("this tagvouch reads version {VERSION} of the configuration");
            return Err(Fault::at(&version, problem));
        }
        let file: File = toml::from_str(text)?;
        // A reload of a file that a failed copy left empty would stop every reader.
        let listens = file.console.is_some() || file.verifier.is_some() || file.taps.is_some();
        if file.reader.is_empty() && file.sink.is_empty() && !listens {
            return Err(Fault(
                0,
                "it has no [[reader]], [verifier] or [taps], and so nothing to do".into(),
            ));
        }
        let mut config = Self::settings(&file);
        if let Some(age) =
            file.registry_max_age.as_ref().filter(|age| age.get_ref().0.as_secs() < 2)
        {
            return Err(Fault::at(age, "registry_max_age is at least 2s"));
        }
        if let (Some(console), Some(table)) = (&mut config.console, &file.console) {
            console.resolve(folder);
            check_secret_file(table, "token_file", &console.token_file)?;
            check_secret_file(table, "key", &console.key)?;
        }
        for table in &file.travel {
            let travel = table.get_ref().read(&config.travels);
            config.travels.push(travel.map_err(|problem| Fault::at(table, problem))?);
        }
        if let Some(table) = &file.verifier {
            let verifier = table.get_ref().read(folder, &config.travels);
            config.verifier = Some(verifier.map_err(|problem| Fault::at(table, problem))?);
        }
        if let Some(table) = &file.taps {
            config.taps = Some(TapsTable::read(table, folder)?);
        }
        config.check_ports(&file)?;
        config.makers = MakerTable::read_all(&file.maker, folder)?;
        config.add_readers(file.defaults, &file.reader, folder, simulator)?;
        for table in &file.rule {
            table
                .get_ref()
                .add_to(&mut config.readers)
                .map_err(|problem| Fault::at(table, problem))?;
        }
        for table in &file.portal {
            let portal = table.get_ref().read(&config.readers, &config.portals);
            config.portals.push(portal.map_err(|problem| Fault::at(table, problem))?);
        }
        config.add_sinks(&file.sink, folder)?;
        Ok(config)
    }

    fn check_ports(&self, file: &File) -> Result<(), Fault> {
        let console = self.console.as_ref().map(|console| console.listen);
        let verifier = self.verifier.as_ref().map(|verifier| verifier.endpoint.listen);
        let taps = self.taps.as_ref().map(|taps| taps.endpoint.listen);
        let tables = [
            ("monitoring", self.monitoring, None),
            ("console", console, file.console.as_ref().map(Spanned::span)),
            ("verifier", verifier, file.verifier.as_ref().map(Spanned::span)),
            ("taps", taps, file.taps.as_ref().map(Spanned::span)),
        ];
        for ((earlier, one, _), (_, other, span)) in tables.into_iter().tuple_combinations() {
            let Some(((one, other), span)) = one.zip(other).zip(span) else { continue };
            let is_any = one.ip().is_unspecified() || other.ip().is_unspecified();
            if one.port() != 0 && one.port() == other.port() && (is_any || one.ip() == other.ip()) {
                let problem = format!("[{earlier}] has port {} too; give each its own", one.port());
                return Err(Fault(span.start, problem));
            }
        }
        Ok(())
    }

    fn add_readers(
        &mut self,
        defaults: Option<Table>,
        tables: &[Table],
        folder: &Path,
        simulator: &dyn Simulator,
    ) -> Result<(), Fault> {
        if let Some(table) = tables.get(READER_LIMIT) {
            return Err(Fault::at(table, format!("a gateway has at most {READER_LIMIT} readers")));
        }
        let defaults = defaults.unwrap_or_else(|| Table::new(0..0, Default::default()));
        ReaderConfig::check_defaults(&defaults)?;
        let mut names = HashSet::new();
        for table in tables {
            let reader = ReaderConfig::read(table, &defaults, folder, simulator)?;
            if !names.insert(reader.name.clone()) {
                let problem = format!("two readers are called {:?}; give each a name", reader.name);
                return Err(Fault::at(table, problem));
            }
            if let Some(clash) = self.readers.iter().find_map(|other| reader.clash_with(other)) {
                return Err(Fault::at(table, clash));
            }
            if let Some(place) = &reader.place {
                check_place(place, &self.travels).map_err(|problem| Fault::at(table, problem))?;
            }
            self.readers.push(reader);
        }
        Ok(())
    }

    fn add_sinks(&mut self, tables: &[Spanned<SinkConfig>], folder: &Path) -> Result<(), Fault> {
        for table in tables {
            let mut sink = table.get_ref().clone();
            sink.resolve(folder);
            if self.sinks.iter().any(|other| other.name() == sink.name()) {
                let problem = format!("two sinks are called {:?}; give each a name", sink.name());
                return Err(Fault::at(table, problem));
            }
            self.sinks.push(sink);
        }
        SinkConfig::check_all(&self.sinks).map_err(|error| {
            let is_blamed = |sink: &SinkConfig| matches!(&error, tagvouch_delivery::Error::Sink { name, .. } if name == sink.name());
            Fault::at(&tables[self.sinks.iter().position(is_blamed).unwrap_or(0)], &error)
        })
    }
}

/// Gives `parse` the file's text and folder, and finds the line of its fault.
fn read<T>(path: &Path, parse: impl FnOnce(&str, &Path) -> Result<T, Fault>) -> Result<T, Error> {
    let text = tagvouch_text::file::read_text(path)?;
    parse(&text, path.parent().unwrap_or(Path::new(""))).map_err(|Fault(offset, problem)| {
        Error::Config {
            path: path.into(),
            line: 1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count(),
            problem: for_terminal(&problem).into(),
        }
    })
}

/// The code that opens the file later would quote a secret that was pasted in place of its path.
fn check_secret_file<T>(
    table: &Spanned<T>,
    key: &str,
    path: &Option<PathBuf>,
) -> Result<(), Fault> {
    let checked = path.as_ref().map_or(Ok(()), |path| secret::check_file(key, path));
    checked.map_err(|problem| Fault::at(table, problem))
}

#[cfg(test)]
mod tests;
