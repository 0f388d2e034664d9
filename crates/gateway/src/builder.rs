use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tagvouch_delivery::{Delivery, Sink, SinkConfig};
use tagvouch_gen2::Epc;
use tagvouch_link::{Address, Role};
use tagvouch_llrp::Message;
use tagvouch_llrp::types::{
    AccessSpec, AccessSpecState, AddAccessSpec, AddRoSpec, Body, RoSpec, RoSpecState,
};
use tagvouch_reader::{Alarm, Beside, Expected, Presence, Run, RunOptions, Source};
use tagvouch_registry::Registry;
use tagvouch_site::Site;
use tagvouch_text::duration;
use tagvouch_text::file::data_folder;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::makers::Makers;
use crate::outboxes::SinkEntry;
use crate::sinks::Sinks;
use crate::stream::Parts;
use crate::{Error, Event, Gateway, Opened, ReaderOptions, ReaderSpec, Simulator};

/// Says what a [`Gateway`] is to do. It ends with [`verify`](Self::verify),
/// [`inventory`](Self::inventory) or [`visits`](Self::visits), within a tokio runtime.
#[derive(Debug, Default)]
#[must_use]
pub struct Builder {
    readers: Vec<ReaderSpec>,
    listen: Option<Address>,
    options: ReaderOptions,
    site: Option<Site>,
    simulator: Option<&'static dyn Simulator>,
    duration: Option<Duration>,
    wait: Option<Duration>,
    measurements: bool,
    script: Option<Vec<Message>>,
    trace: bool,
    expected: Option<Arc<Expected>>,
    alarms: Vec<Alarm>,
    sinks: Vec<SinkEntry>,
    makers: Option<Arc<Makers>>,
    member: Option<Member>,
}

/// What a service gives the gateway of one of its readers. The service opens and watches the rest,
/// so that a reload can replace one reader and leave the others running.
#[derive(Debug)]
pub struct Member {
    /// The reader, ready to dial or to be called.
    pub source: Source,
    /// Stops it.
    pub stop: CancellationToken,
    /// What its tags are verified against.
    pub registry: Registry,
    /// What it shares with the service's other readers.
    pub beside: Beside,
    /// The service's outbox.
    pub delivery: Arc<Delivery>,
    /// Where other software's specs are kept while they are off the reader.
    pub spec_folder: PathBuf,
}

impl Builder {
    /// The options that a [script](Self::script)'s own ROSpec decides.
    pub const ROSPEC_DECIDES: [&str; 9] = [
        "antennas",
        "power",
        "channel",
        "mode",
        "session",
        "population",
        "gpi",
        "report_every",
        "measurements",
    ];

    /// Adds a reader, which is dialled again whenever its link is lost.
    pub fn reader(self, reader: ReaderSpec) -> Self {
        self.readers([reader])
    }

    /// Adds several.
    pub fn readers(mut self, readers: impl IntoIterator<Item = ReaderSpec>) -> Self {
        self.readers.extend(readers);
        self
    }

    /// Also takes readers that dial in. Each is named after its certificate, or else its address.
    pub fn listen(self, address: Address) -> Self {
        Self { listen: Some(address), ..self }
    }

    /// How to run every reader.
    pub fn options(self, options: ReaderOptions) -> Self {
        Self { options, ..self }
    }

    /// The site with the registry, the certificates and the outbox.
    pub fn site(self, site: impl Into<Option<Site>>) -> Self {
        Self { site: site.into(), ..self }
    }

    /// Whether an inventory would use a site's certificates, given the readers and options so far.
    pub fn uses_site_certificates(&self) -> bool {
        self.options.tls().needs_site(&self.addresses())
    }

    /// What opens `virtual:` readers.
    pub fn simulator(self, simulator: &'static dyn Simulator) -> Self {
        Self { simulator: Some(simulator), ..self }
    }

    /// Stops each reader this long after it first starts. By default it goes on until it is stopped.
    pub fn duration(self, duration: impl Into<Option<Duration>>) -> Self {
        Self { duration: duration.into(), ..self }
    }

    /// Gives up on a reader that was never reached after this long: by default the duration, or 10 s.
    pub fn wait(self, wait: impl Into<Option<Duration>>) -> Self {
        Self { wait: wait.into(), ..self }
    }

    /// Asks Impinj and Zebra readers for TID, phase, fine RSSI and Doppler.
    pub fn measurements(self, measurements: bool) -> Self {
        Self { measurements, ..self }
    }

    /// Sends the user's own ROSpec, and any configuration and AccessSpecs, in place of ours.
    pub fn script(self, messages: impl Into<Option<Vec<Message>>>) -> Self {
        Self { script: messages.into(), ..self }
    }

    /// Gives each verdict its [`trace`](crate::Verification::trace).
    pub fn trace(self, trace: bool) -> Self {
        Self { trace, ..self }
    }

    /// Challenges these tags before any other.
    pub fn expect(self, epcs: impl IntoIterator<Item = Epc>) -> Self {
        Self { expected: Some(Arc::new(epcs.into_iter().collect())), ..self }
    }

    /// The outputs that each reader raises on its verdicts.
    pub fn alarms(self, alarms: Vec<Alarm>) -> Self {
        Self { alarms, ..self }
    }

    /// Also delivers the verdicts to a file or a server, named as `verify --sink` names it.
    pub fn sink(mut self, url: &str) -> Self {
        self.sinks.push(SinkEntry::Url(url.into()));
        self
    }

    /// Also delivers the verdicts to the program's own sink. What it has not taken when the gateway
    /// ends goes to the next gateway that has sinks of the same names.
    pub fn custom_sink(mut self, name: &str, sink: impl Sink) -> Self {
        self.sinks.push(SinkEntry::Custom(SinkConfig::custom(name, sink)));
        self
    }

    /// Lets these makers judge every tag. A site is then needed only for its certificates.
    pub fn makers(self, makers: impl Into<Option<Makers>>) -> Self {
        Self { makers: makers.into().map(Arc::new), ..self }
    }

    /// Makes it one reader of a service, which is tried again whatever goes wrong.
    pub fn member(self, member: Member) -> Self {
        Self { member: Some(member), ..self }
    }

    /// Starts to challenge the tags that the readers see. It yields [`Event::Verifications`].
    pub async fn verify(mut self) -> Result<Gateway, Error> {
        let (mut running, verifying) = (self.check()?, self.options.verifying(self.trace));
        let mut parts = Parts::default();
        if let Some(Member { source, stop, registry, beside, delivery, spec_folder }) = self.member
        {
            running.persistent = true;
            running.spec_folder = Some(spec_folder);
            running.stop = Some(stop);
            parts.delivery = Some(delivery);
            let run = Run::verify(vec![source], running, Some(registry), verifying, beside);
            return Ok(Gateway::new(run, parts));
        }
        let sinks = std::mem::take(&mut self.sinks);
        let registry = match (&self.site, &self.makers) {
            (Some(site), None) => Some(site.registry()?.for_verifying()?),
            (None, None) => return Err(Error::NoSite),
            (_, Some(_)) => None,
        };
        if registry.as_ref().map(Registry::count).transpose()? == Some(0) {
            parts.ready.push_back(Event::NothingEnrolled);
        }
        // Virtual tags get their keys from the site, whoever judges them.
        let has_virtual = self.readers.iter().any(|reader| reader.address().is_none());
        let unopened = self.site.as_ref().filter(|_| has_virtual && registry.is_none());
        let keys = unopened.map(Site::registry).transpose()?;
        let sources = self.open(registry.as_ref().or(keys.as_ref()), &mut parts).await?;
        if !sinks.is_empty() {
            let home = self.site.as_ref().map(|site| site.folder().into()).or_else(data_folder);
            let sinks = Sinks::open(&home.ok_or(Error::NoOutbox)?, sinks).await?;
            parts.delivery = Some(sinks.delivery());
            parts.sinks = Some(sinks);
        }
        let beside = Beside {
            expected: self.expected.map(|it| watch::channel(it).1),
            makers: self.makers.as_deref().map(Makers::wirings).unwrap_or_default(),
            ..Beside::default()
        };
        parts.makers = self.makers;
        let run = Run::verify(sources, running, registry, verifying, beside);
        Ok(Gateway::new(run, parts))
    }

    /// Starts to read tags, without verifying them. It yields [`Event::Reads`].
    pub async fn inventory(self) -> Result<Gateway, Error> {
        self.read(Parts::default()).await
    }

    /// As [`inventory`](Self::inventory), but it yields arrivals and departures: [`Event::Changes`].
    pub async fn visits(self) -> Result<Gateway, Error> {
        let presence = Some(Presence::new(self.options.visit_gap, self.options.running().radio));
        self.read(Parts { presence, ..Parts::default() }).await
    }

    async fn read(self, mut parts: Parts) -> Result<Gateway, Error> {
        let running = RunOptions { yields_unwanted: parts.presence.is_some(), ..self.check()? };
        if !self.sinks.is_empty() {
            return Err(Error::NothingToDeliver);
        }
        let sources = self.open(None, &mut parts).await?;
        Ok(Gateway::new(Run::inventory(sources, running), parts))
    }

    fn check(&self) -> Result<RunOptions, Error> {
        if self.readers.is_empty() && self.listen.is_none() && self.member.is_none() {
            return Err(Error::NoReader);
        }
        // A service has checked its options, and must outlive a key file that is being replaced.
        if self.member.is_none() {
            self.options.check()?;
        }
        let mut running = self.options.running();
        running.radio.measurements = self.measurements;
        running.duration = self.duration.map(|duration| duration.min(duration::LIMIT));
        running.patience =
            self.wait.or(self.duration).unwrap_or(running.patience).min(duration::LIMIT);
        running.alarms = self.alarms.clone();
        if let Some(messages) = &self.script {
            running.script = messages.iter().flat_map(|message| requests(&message.body)).collect();
            if !running.script.iter().any(|body| matches!(body, Body::AddRoSpec(_))) {
                return Err(Error::NoRoSpec);
            }
        }
        Ok(running)
    }

    fn addresses(&self) -> Vec<&Address> {
        self.readers.iter().filter_map(ReaderSpec::address).chain(&self.listen).collect()
    }

    async fn open(
        &self,
        registry: Option<&Registry>,
        parts: &mut Parts,
    ) -> Result<Vec<Source>, Error> {
        let (tls, site) = (self.options.tls(), self.site.as_ref());
        let dialer = tls.dialer(site, Role::Client, &self.addresses())?;
        parts.certificates.push(dialer.monitor());
        let mut sources = Vec::new();
        for (spec, name) in self.readers.iter().zip(ReaderSpec::names(&self.readers)) {
            let Opened { mut reader, simulation } =
                spec.open(&dialer, self.simulator, registry).await?;
            reader.name = name;
            sources.push(Source::Dial(reader));
            parts.simulations.extend(simulation);
        }
        if let Some(address) = &self.listen {
            let listener = tls.listener(site, Role::Client, address).await?;
            parts.certificates.push(listener.monitor());
            parts.listening = Some(listener.local_address());
            sources.push(Source::Listen(listener));
        }
        Ok(sources)
    }
}

/// The message itself or, for specs that were saved from a reader, the requests that add them.
fn requests(message: &Body) -> Vec<Body> {
    match message.clone() {
        Body::GetRoSpecsResponse(saved) => Vec::from_iter(saved.ro_spec.into_iter().map(|spec| {
            AddRoSpec::new(RoSpec { current_state: RoSpecState::DISABLED, ..spec }).into()
        })),
        Body::GetAccessSpecsResponse(saved) => {
            let disabled = |spec| AccessSpec { current_state: AccessSpecState::DISABLED, ..spec };
            saved
                .access_spec
                .into_iter()
                .map(|it| AddAccessSpec::new(disabled(it)).into())
                .collect()
        }
        other => vec![other],
    }
}

impl Gateway {
    /// The way to start one.
    pub fn builder() -> Builder {
        Builder::default()
    }
}
