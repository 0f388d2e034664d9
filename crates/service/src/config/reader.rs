//! A `[[reader]]` table. Its keys are the flags of `verify`.

use std::net::IpAddr;
use std::num::{NonZeroU16, NonZeroU32};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use tagvouch_emulator::ReaderSpec;
use tagvouch_gateway::{Carrier, RunOptions, VerifyOptions};
use tagvouch_link::{Address, Fingerprint, Profile};
use tagvouch_llrp::Version;
use tagvouch_llrp::client::{EpcFilter, GpiTrigger};
use tagvouch_site::LinkOptions;

use super::values::{Keepalive, Parsed, Period, PortLevel, Power, Session, Several};

/// Several times what a Gen2 reader can singulate.
const DEFAULT_MAX_RATE: NonZeroU32 = NonZeroU32::new(10_000).unwrap();
const NAME_LIMIT: usize = 255;

/// Everything about one reader. A reload leaves it alone if this is unchanged.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ReaderConfig {
    pub(crate) name: Arc<str>,
    pub(crate) place: Place,
    pub(crate) link: LinkOptions,
    pub(crate) run: RunOptions,
    pub(crate) verify: VerifyOptions,
    /// Verdicts a second.
    pub(crate) max_rate: NonZeroU32,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Place {
    Dialled(ReaderSpec),
    /// It dials `listen`. `peer` is the name in its certificate in lower case or, over plain TCP,
    /// its IP address.
    Calling {
        listen: Address,
        peer: String,
    },
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ReaderTable {
    name: Option<String>,
    address: Option<Parsed<ReaderSpec>>,
    listen: Option<Parsed<Address>>,
    peer: Option<String>,

    carrier: Option<Parsed<Carrier>>,
    retries: Option<u8>,
    visit_gap: Option<Period>,
    challenge_lifetime: Option<Period>,
    keepalive: Option<Keepalive>,
    llrp_version: Option<Parsed<Version>>,
    max_rate: Option<NonZeroU32>,

    antennas: Option<Several<u16>>,
    power: Option<Power>,
    channel: Option<u16>,
    mode: Option<u32>,
    session: Option<Session>,
    population: Option<u16>,
    filter: Option<Several<Parsed<EpcFilter>>>,
    gpi: Option<PortLevel>,
    gpi_length: Option<Period>,
    report_every: Option<NonZeroU16>,

    ca: Option<PathBuf>,
    cert: Option<PathBuf>,
    key: Option<PathBuf>,
    crl: Option<PathBuf>,
    allow: Option<Several<String>>,
    pin: Option<Several<Parsed<Fingerprint>>>,
    server_name: Option<String>,
    tls_profile: Option<Parsed<Profile>>,
}

impl Place {
    /// The address that we dial or that it dials, unless it is virtual.
    pub(crate) fn address(&self) -> Option<&Address> {
        match self {
            Self::Dialled(spec) => spec.address(),
            Self::Calling { listen, .. } => Some(listen),
        }
    }
}

impl ReaderConfig {
    pub(super) fn new(
        name: Arc<str>,
        place: Place,
        link: LinkOptions,
        mut run: RunOptions,
        verify: VerifyOptions,
    ) -> Self {
        (run.persistent, run.duration) = (true, None);
        Self { name, place, link, run, verify, max_rate: DEFAULT_MAX_RATE }
    }

    /// Why the two cannot both run.
    pub(super) fn clash_with(&self, other: &Self) -> Option<String> {
        let name = &other.name;
        match (&self.place, &other.place) {
            (Place::Dialled(ours), Place::Dialled(theirs)) => {
                let address = ours.address().filter(|ours| Some(*ours) == theirs.address())?;
                Some(format!("{name:?} is at {address} too, and a reader takes one client"))
            }
            (
                Place::Calling { listen, peer },
                Place::Calling { listen: theirs, peer: their_peer },
            ) if listen == theirs => {
                if peer == their_peer {
                    return Some(format!("{name:?} also calls {listen} as {peer:?}"));
                }
                let problem =
                    format!("{name:?} also calls {listen}, so it needs the same TLS keys");
                (self.link != other.link).then_some(problem)
            }
            _ => None,
        }
    }
}

impl ReaderTable {
    pub(super) fn names_a_reader(&self) -> bool {
        self.name.is_some()
            || self.address.is_some()
            || self.listen.is_some()
            || self.peer.is_some()
    }

    /// Fills the gaps from `defaults`, and checks the whole.
    pub(super) fn settle(mut self, defaults: &Self, folder: &Path) -> Result<ReaderConfig, String> {
        let (name, place) = self.identity(folder)?;
        if name.trim().is_empty() || name.len() > NAME_LIMIT || name.contains(char::is_control) {
            return Err(format!("a name has 1 to {NAME_LIMIT} bytes, and no control characters"));
        }
        macro_rules! inherit {
            ($($key:ident)*) => {{ $(self.$key = self.$key.or_else(|| defaults.$key.clone());)* }};
        }
        inherit!(carrier retries visit_gap keepalive llrp_version max_rate antennas power channel);
        inherit!(mode session population filter gpi gpi_length report_every challenge_lifetime);
        let address = place.address();
        if address.is_some_and(Address::is_secure) {
            if self.cert.is_none() {
                inherit!(cert key);
            }
            inherit!(ca crl allow pin server_name tls_profile);
        }
        let link = self.link(folder)?;
        if !address.is_some_and(Address::is_secure) && link != LinkOptions::default() {
            return Err("certificates play no part in this reader's link; use llrps://".into());
        }
        let mut config = ReaderConfig::new(name, place, link, self.run()?, self.verify()?);
        config.max_rate = self.max_rate.unwrap_or(config.max_rate);
        Ok(config)
    }

    fn identity(&self, folder: &Path) -> Result<(Arc<str>, Place), String> {
        let name = self.name.as_deref();
        match (self.address.clone(), self.listen.clone()) {
            (Some(_), None) if self.peer.is_some() => {
                Err("peer goes with listen; allow or pin says whom a dialled address must be"
                    .into())
            }
            (Some(Parsed(mut spec)), None) => {
                spec.resolve(folder);
                spec.scenario().map_err(|error| error.to_string())?;
                Ok((name.map_or_else(|| spec.name(), Arc::from), Place::Dialled(spec)))
            }
            (None, Some(Parsed(listen))) => {
                let name =
                    name.or(self.peer.as_deref()).ok_or("a reader that dials in needs a name")?;
                let peer = self.peer.as_deref().unwrap_or(name);
                let peer = match (listen.is_secure(), peer.parse::<IpAddr>()) {
                    (true, _) => peer.to_lowercase(),
                    (false, Ok(address)) => address.to_canonical().to_string(),
                    (false, Err(_)) => {
                        return Err("over plain TCP, peer must be the reader's IP address".into());
                    }
                };
                Ok((name.into(), Place::Calling { listen, peer }))
            }
            _ => {
                Err("give a reader either address, which we dial, or listen, which it dials".into())
            }
        }
    }

    fn link(&self, folder: &Path) -> Result<LinkOptions, &'static str> {
        if self.key.is_some() && self.cert.is_none() {
            return Err("key goes with cert");
        }
        let mut link = LinkOptions::default();
        [link.ca, link.cert, link.key, link.crl] = [&self.ca, &self.cert, &self.key, &self.crl]
            .map(|path| path.as_ref().map(|path| folder.join(path)));
        link.allow = self.allow.clone().map(|names| names.0).unwrap_or_default();
        link.pins = self.pin.clone().map(Several::values).unwrap_or_default();
        link.server_name = self.server_name.clone();
        link.profile = self.tls_profile.map(|profile| profile.0).unwrap_or_default();
        Ok(link)
    }

    fn run(&self) -> Result<RunOptions, &'static str> {
        let faults = [
            (self.channel.is_some() && self.power.is_none(), "channel goes with power"),
            (self.gpi_length.is_some() && self.gpi.is_none(), "gpi_length goes with gpi"),
        ];
        if let Some((_, fault)) = faults.into_iter().find(|(applies, _)| *applies) {
            return Err(fault);
        }
        let mut run = RunOptions::default();
        run.keepalive = self.keepalive.map_or(run.keepalive, |period| period.0);
        run.version = self.llrp_version.map(|version| version.0);
        let radio = &mut run.radio;
        radio.antennas = self.antennas.clone().map(|ports| ports.0).unwrap_or_default();
        radio.power_dbm = self.power.map(|dbm| dbm.0);
        (radio.channel, radio.mode) = (self.channel, self.mode);
        radio.session = self.session.map_or(radio.session, |session| session.0);
        radio.population = self.population.unwrap_or(radio.population);
        radio.filters = self.filter.clone().map(Several::values).unwrap_or_default();
        radio.report_every = self.report_every.unwrap_or(radio.report_every);
        let length = self.gpi_length.map(|length| length.0);
        radio.trigger = self.gpi.map(|PortLevel((port, high))| GpiTrigger { port, high, length });
        Ok(run)
    }

    fn verify(&self) -> Result<VerifyOptions, &'static str> {
        let mut verify = VerifyOptions::default();
        verify.carrier = self.carrier.map_or(verify.carrier, |carrier| carrier.0);
        verify.retries = self.retries.unwrap_or(verify.retries);
        verify.visit_gap = self.visit_gap.map_or(verify.visit_gap, |gap| gap.0);
        if let Some(Period(lifetime)) = self.challenge_lifetime {
            verify.set_challenge_lifetime(lifetime)?;
        }
        Ok(verify)
    }
}
