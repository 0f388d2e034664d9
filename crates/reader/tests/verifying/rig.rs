//! A driver and a virtual reader, with a link between them that can be slow or go wrong.

use std::collections::VecDeque;
use std::time::{Duration, Instant, SystemTime};

use rand::SeedableRng;
use rand::rngs::StdRng;
use tagvouch_gen2::Epc;
use tagvouch_llrp::client::{Capabilities, Client, Event, Radio};
use tagvouch_llrp::report::Report;
use tagvouch_llrp::types::*;
use tagvouch_llrp::{Deframer, Message};
use tagvouch_model::Verification;
use tagvouch_reader::{Driver, Error, Proven, RO_SPEC_ID, Setup, VerifyOptions};
use tagvouch_registry::{Existing, NewTag, Registry, SiteKey};
use tagvouch_sim::{Enrolment, Origin, Output, Scenario};

const EPOCH: Duration = Duration::from_secs(1_800_000_000);
const SHORTEST_STEP: Duration = Duration::from_micros(500);

/// Sees each request, and may change it, or refuse it in the reader's place.
pub(crate) type Meddler = Box<dyn FnMut(&mut Body) -> Option<StatusCode>>;
/// Sees the body of each report, and may change it.
pub(crate) type Noise = Box<dyn FnMut(&mut Vec<u8>)>;

pub(crate) struct Rig {
    pub(crate) reader: tagvouch_sim::Reader,
    pub(crate) client: Client,
    pub(crate) driver: Driver,
    pub(crate) registry: Registry,
    pub(crate) capabilities: Capabilities,
    pub(crate) options: VerifyOptions,
    pub(crate) radio: Radio,
    pub(crate) proven: Proven,
    pub(crate) elapsed: Duration,
    /// How long messages take to the reader, and from it.
    pub(crate) delays: [Duration; 2],
    /// How long the reader takes over each request.
    pub(crate) request_time: Duration,
    pub(crate) meddler: Meddler,
    pub(crate) noise: Noise,
    /// Every report so far.
    pub(crate) reports: Vec<Report>,
    pub(crate) warnings: Vec<String>,
    pub(crate) is_verifying: bool,
    pub(crate) site: (tempfile::TempDir, SiteKey),
    pub(crate) start: Instant,
    rng: StdRng,
    requests: Deframer,
    to_reader: VecDeque<(Duration, Message)>,
    from_reader: VecDeque<(Duration, Vec<u8>)>,
    /// The rig's own last request, and its reply.
    asked: Option<u32>,
    reply: Option<Body>,
}

impl Rig {
    /// With the scenario's tags enrolled, and the reader's capabilities known.
    pub(crate) fn new(scenario: &Scenario, options: VerifyOptions, seed: u64) -> Self {
        let site = (tempfile::tempdir().unwrap(), SiteKey::generate());
        let registry = Registry::create(&site.0.path().join("db"), &site.1).unwrap();
        let enrolled = scenario.tags().filter(|plan| plan.enrolment != Enrolment::No).map(|plan| {
            let mut tag = NewTag::new(plan.epc);
            tag.scheme = plan.scheme.unwrap_or(tag.scheme);
            tag.revoked = plan.enrolment == Enrolment::Revoked;
            tag.carriers = plan.carriers();
            tag.tid = plan.enroll_tid.then(|| plan.tid.clone());
            tag
        });
        registry.enrol(enrolled, Existing::Refuse).unwrap();
        let mut keys = |epc: &Epc, scheme| Some(registry.derived_key(epc, scheme));
        let mut reader = tagvouch_sim::Reader::new(scenario, SystemTime::now(), &mut keys);
        reader.issue(&mut |scheme, number| registry.key_pair(scheme, number).unwrap());
        reader.handle_connect(Duration::ZERO, Origin::ClientDialled).unwrap();
        let (start, radio, mut rng) =
            (Instant::now(), Radio::default(), StdRng::seed_from_u64(seed));
        let mut rig = Self {
            reader,
            client: Client::new(start, options.carrier.highest_version()),
            driver: patient_driver(
                &registry,
                (&options, &radio, &Proven::default()),
                start,
                &mut rng,
            ),
            registry,
            capabilities: Capabilities::default(),
            options,
            radio,
            proven: Proven::default(),
            elapsed: Duration::ZERO,
            delays: [Duration::ZERO; 2],
            request_time: Duration::ZERO,
            meddler: Box::new(|_| None),
            noise: Box::new(|_| {}),
            reports: Vec::new(),
            warnings: Vec::new(),
            is_verifying: false,
            site,
            start,
            rng,
            requests: Deframer::default(),
            to_reader: VecDeque::new(),
            from_reader: VecDeque::new(),
            asked: None,
            reply: None,
        };
        rig.converse().unwrap();
        let Body::GetReaderCapabilitiesResponse(reply) = rig.ask(GetReaderCapabilities::default())
        else {
            panic!("the reader did not give its capabilities")
        };
        rig.capabilities = (&reply).into();
        rig
    }

    /// Starts verifying, with the settings as they now are.
    pub(crate) fn start(mut self) -> Self {
        self.restart_gateway();
        self.link();
        self.start_inventory();
        self.driver.handle_start(&self.radio);
        self
    }

    pub(crate) fn start_inventory(&mut self) {
        self.ask(AddRoSpec::new(self.radio.ro_spec(RO_SPEC_ID, &self.capabilities).unwrap()));
        self.ask(EnableRoSpec::new(RO_SPEC_ID));
        self.ask(StartRoSpec::new(RO_SPEC_ID));
    }

    /// Replaces the driver with one that has no link yet.
    pub(crate) fn restart_gateway(&mut self) {
        let settings = (&self.options, &self.radio, &self.proven);
        self.driver =
            patient_driver(&self.registry, settings, self.start + self.elapsed, &mut self.rng);
    }

    /// Has the driver begin as on a new link.
    pub(crate) fn link(&mut self) {
        self.is_verifying = false;
        self.ask(DeleteAccessSpec::new(0));
        self.driver.handle_link(self.now(), &self.capabilities, self.client.version()).unwrap();
        self.is_verifying = true;
    }

    pub(crate) fn now(&self) -> Instant {
        self.start + self.elapsed
    }

    /// The time in events. It gives `elapsed` back to [`since_start`].
    pub(crate) fn time(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + EPOCH + self.elapsed
    }

    pub(crate) fn ask(&mut self, request: impl Into<Body>) -> Body {
        self.converse().unwrap();
        self.asked = self.client.send(self.now(), request).unwrap();
        loop {
            self.converse().unwrap();
            if let Some(reply) = self.reply.take() {
                return reply;
            }
            self.step(self.elapsed + SHORTEST_STEP);
        }
    }

    /// The verdicts of the next so many seconds.
    pub(crate) fn run(&mut self, seconds: f64) -> Vec<Verification> {
        self.try_run(seconds).unwrap()
    }

    pub(crate) fn try_run(&mut self, seconds: f64) -> Result<Vec<Verification>, Error> {
        let end = self.elapsed + Duration::from_secs_f64(seconds);
        while self.elapsed < end {
            let queues =
                [self.to_reader.front().map(|it| it.0), self.from_reader.front().map(|it| it.0)];
            let driver =
                self.is_verifying.then(|| self.driver.poll_timeout().duration_since(self.start));
            let timers = queues.into_iter().chain([driver, self.reader.poll_timeout()]).flatten();
            self.step(timers.fold(end, Ord::min).max(self.elapsed + SHORTEST_STEP));
            self.converse()?;
        }
        Ok(self.driver.take_verdicts())
    }

    /// Ends the run, and gives its last verdicts.
    pub(crate) fn finish(&mut self) -> Vec<Verification> {
        self.driver.finish(self.now(), self.time()).unwrap();
        self.driver.take_verdicts()
    }

    fn step(&mut self, to: Duration) {
        self.elapsed = to;
        self.reader.handle_timeout(to);
    }

    /// Moves what is due both ways, until neither end has more to say.
    fn converse(&mut self) -> Result<(), Error> {
        loop {
            while let Some(Output::Send(bytes)) = self.reader.poll_output() {
                self.from_reader.push_back((self.elapsed + self.delays[1], bytes));
            }
            self.hear()?;
            if self.is_verifying {
                self.driver.advance(self.now(), self.time(), Some(&mut self.client))?;
                self.warnings.extend(self.driver.take_warnings());
            }
            self.requests.push(self.client.unsent());
            self.client.handle_sent(usize::MAX);
            while let Some(frame) = self.requests.next_frame().unwrap() {
                let free = self.to_reader.back().map_or(Duration::ZERO, |(due, _)| *due);
                let due = free.max(self.elapsed + self.delays[0]) + self.request_time;
                self.to_reader.push_back((due, Message::decode(frame).unwrap()));
            }
            if self.to_reader.front().is_none_or(|(due, _)| *due > self.elapsed) {
                return Ok(());
            }
            while let Some((_, request)) =
                self.to_reader.pop_front_if(|(due, _)| *due <= self.elapsed)
            {
                self.deliver(request);
            }
        }
    }

    fn deliver(&mut self, mut request: Message) {
        let mut bytes = Vec::new();
        if let Some(code) = (self.meddler)(&mut request.body) {
            let refusal = ErrorMessage::new(LlrpStatus::new(code, String::new()));
            Message::new(request.version, request.id, refusal).encode_into(&mut bytes).unwrap();
            return self.from_reader.push_back((self.elapsed + self.delays[1], bytes));
        }
        request.encode_into(&mut bytes).unwrap();
        self.reader.handle_bytes(self.elapsed, &bytes);
        while let Some(Output::Send(bytes)) = self.reader.poll_output() {
            self.from_reader.push_back((self.elapsed + self.delays[1], bytes));
        }
    }

    fn hear(&mut self) -> Result<(), Error> {
        let (now, time) = (self.now(), self.time());
        while let Some((_, bytes)) = self.from_reader.pop_front_if(|(due, _)| *due <= self.elapsed)
        {
            self.client.handle_bytes(now, &bytes);
        }
        while let Some(event) = self.client.poll_event(now).unwrap() {
            match event {
                Event::Report(report) => {
                    let mut body = report.body().to_vec();
                    (self.noise)(&mut body);
                    let report = Report::new(&body);
                    let tags = report.tags().flatten().map(|tag| (Epc::new(tag.epc).unwrap(), tag));
                    if self.is_verifying {
                        self.driver.handle_tags(now, time, tags)?;
                    }
                    self.reports.push(report);
                }
                Event::Reply(id, reply) => {
                    let reply = reply.unwrap().body;
                    self.driver.handle_reply(now, id, Ok(reply.clone()))?;
                    if self.asked == Some(id) {
                        self.reply = Some(reply);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// When a verdict was given, counted from the reader's start.
pub(crate) fn since_start(verdict: &Verification) -> Duration {
    verdict.time.duration_since(SystemTime::UNIX_EPOCH + EPOCH).unwrap()
}

/// Its worker's steps take none of the simulated time.
fn patient_driver(
    registry: &Registry,
    (options, radio, proven): (&VerifyOptions, &Radio, &Proven),
    now: Instant,
    rng: &mut StdRng,
) -> Driver {
    let setup = Setup {
        name: "dock".into(),
        simulated: false,
        registry: Some(registry),
        makers: Vec::new(),
        options,
        radio,
        proven: proven.clone(),
    };
    let mut driver = Driver::new(setup, now, StdRng::from_rng(rng));
    driver.patience = Duration::from_secs(60);
    driver
}
