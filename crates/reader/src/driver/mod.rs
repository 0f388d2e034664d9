//! Joins a verifier to one reader's messages and to the registry.

mod abilities;
mod carrier;
mod enrolled;
mod makers;
mod specs;
mod timing;
mod translate;
mod worker;

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tagvouch_gen2::Epc;
use tagvouch_llrp::Version;
use tagvouch_llrp::client::{Capabilities, Client, Radio};
use tagvouch_llrp::report::TagReport;
use tagvouch_llrp::types::Body;
use tagvouch_model::{Record, Verification};
use tagvouch_registry::{Error as RegistryError, Registry, View};
use tagvouch_verify::{AirLoad, Expected, Options, Proven, Seen, Stepped, Verifier};

use crate::Error;
use abilities::Abilities;
pub use carrier::{Carrier, UnknownCarrier};
use enrolled::Enrolled;
use makers::Makers;
pub use makers::{Enquiry, MakerWiring};
use specs::Specs;
use worker::Worker;

/// How long a link that is going waits for its last steps.
const CLOSING_PATIENCE: Duration = Duration::from_millis(250);

/// How to verify.
#[derive(Debug, Clone, PartialEq, Eq, smart_default::SmartDefault)]
pub struct VerifyOptions {
    /// How challenges reach the tags.
    #[default(Carrier::Auto)]
    pub carrier: Carrier,
    /// A visit ends when its tag has not been seen for this long, and whole rounds have missed it.
    #[default(Duration::from_secs(10))]
    pub visit_gap: Duration,
    /// The least number of further tries that a tag gets before it is inconclusive.
    #[default(3)]
    pub retries: u8,
    /// Each challenge lives at least this long, whatever its scheme says.
    #[default(Duration::from_secs(1))]
    pub challenge_lifetime: Duration,
    /// Whether each verdict comes with its [`trace`](Verification::trace).
    pub trace: bool,
}

/// What a [`Driver`] works with.
#[derive(Debug)]
pub struct Setup<'a> {
    /// What events call the reader.
    pub name: Arc<str>,
    /// Whether it is a simulation, whose tags must change nothing in the registry.
    pub simulated: bool,
    /// The tags that are enrolled here, if any are.
    pub registry: Option<&'a Registry>,
    /// Who judges the others.
    pub makers: Vec<MakerWiring>,
    /// How to verify.
    pub options: &'a VerifyOptions,
    /// How the reader takes inventory.
    pub radio: &'a Radio,
    /// What it shares with the gateway's other readers.
    pub proven: Proven,
}

/// Verifies the tags at one reader, with no socket and under the caller's clock.
///
/// A [`Run`](crate::Run) has one for each reader. Give it the link's reports and replies in their
/// order, then call [`advance`](Self::advance), and again at [`poll_timeout`](Self::poll_timeout).
pub struct Driver {
    /// How long to wait for work on other threads. Only a simulated clock needs any.
    pub patience: Duration,
    verifier: Verifier,
    registry: Option<Registry>,
    enrolled: Enrolled,
    worker: Option<Worker>,
    makers: Makers,
    carrier: Carrier,
    radio: Radio,
    specs: Option<Specs>,
    rng: StdRng,
    warnings: Vec<String>,
}

impl Driver {
    /// Its challenges come from `rng`.
    pub fn new(setup: Setup<'_>, now: Instant, mut rng: StdRng) -> Self {
        let Setup { name, simulated, registry, makers, options, radio, proven } = setup;
        let registry = registry.map(|it| if simulated { it.sandbox() } else { it.clone() });
        let &VerifyOptions { carrier, visit_gap, retries, challenge_lifetime, trace } = options;
        let options = Options {
            visit_gap,
            retries,
            least_lifetime: challenge_lifetime,
            trace,
            simulated,
            proven,
            makers: makers.iter().map(|maker| maker.prefixes.clone()).collect(),
        };
        Self {
            patience: Duration::ZERO,
            verifier: Verifier::new(name, &options, now, StdRng::from_rng(&mut rng)),
            enrolled: Enrolled::new(now),
            worker: registry.clone().map(|it| Worker::new(it, StdRng::from_rng(&mut rng), now)),
            makers: Makers::new(makers, simulated, now),
            registry,
            carrier,
            radio: radio.clone(),
            specs: None,
            rng,
            warnings: Vec::new(),
        }
    }

    /// Begins on a link whose reader has no AccessSpecs.
    pub fn handle_link(
        &mut self,
        now: Instant,
        reader: &Capabilities,
        version: Version,
    ) -> Result<(), Error> {
        let mut abilities =
            Abilities::new(reader, self.carrier, self.carrier.form(reader, version)?);
        let limits = abilities.limits(now, Duration::ZERO, self.radio.session == 0);
        self.enrolled.look_again(now);
        self.follow_registry(now)?;
        self.verifier.handle_link(now, limits);
        self.warnings.extend(carrier::warning(&self.verifier, abilities.form, limits));
        let in_dialogue = self.verifier.kinds().iter().find(|it| self.verifier.needs_dialogue(it));
        if let Some(kind) = in_dialogue.filter(|_| self.radio.session >= 2) {
            self.warnings.push(format!(
                "{} tags need several reads, and in session {} may get only one; use session 0",
                kind.scheme.name(),
                self.radio.session
            ));
        }
        self.specs = Some(Specs::new(now, reader.clone(), abilities, self.rng.random()));
        self.remind_of_key_pairs()
    }

    /// Whether FastID would save air on the present link, where the reader has it.
    pub fn wants_fast_id(&self) -> bool {
        self.verifier.kinds().iter().any(|kind| kind.scheme == tagvouch_auth::TID)
    }

    /// Says that the ROSpec with the ID [`RO_SPEC_ID`](crate::RO_SPEC_ID) is running with these
    /// settings, so that it may be replaced by ones with filters.
    pub fn handle_start(&mut self, radio: &Radio) {
        self.specs.iter_mut().for_each(|specs| specs.abilities.fast_id = radio.fast_id);
        // A new ROSpec would miss the input's edge, leave out the tags that have been read in
        // another session, or hide its rounds in merged reports.
        let may_focus =
            radio.trigger.is_none() && radio.session == 0 && radio.report_every.get() == 1;
        if let Some(specs) = self.specs.as_mut().filter(|_| may_focus) {
            specs.allow_focus(radio.clone());
        }
    }

    /// Tags that have passed still get their verdicts, unless a long search is in the way.
    pub fn handle_link_loss(&mut self, now: Instant, time: SystemTime) -> Result<(), Error> {
        self.specs = None;
        self.verifier.handle_link_loss(now);
        let end = Instant::now() + self.patience.max(CLOSING_PATIENCE);
        self.serve(now, time, || end.saturating_duration_since(Instant::now()))
    }

    /// Takes tags that were reported at `now`.
    pub fn handle_tags<'a>(
        &mut self,
        now: Instant,
        time: SystemTime,
        tags: impl Iterator<Item = (Epc, TagReport<'a>)>,
    ) -> Result<(), Error> {
        let view = self.registry.as_ref().map(Registry::view).transpose()?;
        for (epc, tag) in tags {
            let mut results = None;
            if let Some((specs, id)) = self.specs.as_mut().zip(tag.access_spec_id)
                && let Some(order) = specs.order(id)
            {
                let outcomes = results.insert(translate::results(order, &tag)).outcomes;
                if outcomes[0].is_some() && outcomes.iter().flatten().all(Result::is_ok) {
                    specs.handle_success(order);
                }
            }
            let sighting = translate::sighting(epc, &tag);
            if self.radio.wants(tag.epc) {
                let record = record_in(&view, self.verifier.identity(&epc))?;
                self.verifier.handle_sighting((now, time), &sighting, results.as_ref(), record);
            } else {
                self.verifier.handle_ignored(now, &sighting, results.as_ref());
            }
        }
        Ok(())
    }

    /// Takes the reply to the message with this ID, whoever sent that.
    pub fn handle_reply(
        &mut self,
        now: Instant,
        id: u32,
        reply: Result<Body, Error>,
    ) -> Result<(), Error> {
        let Some(specs) = &mut self.specs else { return Ok(()) };
        let handled = specs.handle_reply(now, (id, reply), &mut self.verifier);
        self.warnings.append(&mut specs.warnings);
        handled
    }

    /// Moves everything on, and has `client` send the requests that are due. `time` is the same
    /// moment as `now`.
    pub fn advance(
        &mut self,
        now: Instant,
        time: SystemTime,
        client: Option<&mut Client>,
    ) -> Result<(), Error> {
        if self.specs.is_some() {
            self.follow_registry(now)?;
        }
        if let Some(specs) = &mut self.specs {
            let rereads = self.radio.session == 0;
            self.verifier.handle_limits(specs.abilities.limits(
                now,
                specs.timing.per_request,
                rereads,
            ));
        }
        let patience = self.patience;
        self.serve(now, time, || patience)?;
        let Some((specs, client)) = self.specs.as_mut().zip(client) else { return Ok(()) };
        while let Some(wish) = self.verifier.poll_wish() {
            specs.handle_wish(wish);
        }
        specs.send(now, client)
    }

    /// When to call [`advance`](Self::advance), if nothing happens before.
    pub fn poll_timeout(&self) -> Instant {
        let timers =
            [self.worker.as_ref().and_then(Worker::poll_timeout), self.makers.poll_timeout()];
        timers.into_iter().flatten().fold(self.verifier.poll_timeout(), Ord::min)
    }

    /// Whether a maker still owes a reply. Each comes, or fails, within seconds.
    pub fn awaits_makers(&self) -> bool {
        self.makers.poll_timeout().is_some()
    }

    /// Whether a request of its own is still unanswered.
    pub fn awaits_replies(&self) -> bool {
        self.specs.as_ref().is_some_and(Specs::awaits_replies)
    }

    /// Ends every visit, so that no tag that was seen goes without a verdict.
    pub fn finish(&mut self, now: Instant, time: SystemTime) -> Result<(), Error> {
        let closed = self.handle_link_loss(now, time);
        self.verifier.finish(time);
        closed.and(self.look_up(now).map(drop))
    }

    /// The verdicts since the last call.
    pub fn take_verdicts(&mut self) -> Vec<Verification> {
        self.verifier.take_verdicts()
    }

    /// What the operator should hear of, since the last call.
    pub fn take_warnings(&mut self) -> Vec<String> {
        self.warnings.extend(self.verifier.take_warnings());
        std::mem::take(&mut self.warnings)
    }

    /// How busy the air is.
    pub fn load(&self) -> AirLoad {
        self.verifier.load()
    }

    /// Gives these tags the air first.
    pub fn expect(&mut self, expected: Arc<Expected>) {
        self.verifier.handle_expected(expected);
    }

    /// Keeps the reads of enrolled tags, and has one that was away for `gap` prove itself again.
    pub fn serve_portal(&mut self, gap: Duration) {
        self.verifier.serve_portal(gap);
    }

    /// Those reads, since the last call.
    pub fn take_seen(&mut self) -> Vec<Seen> {
        self.verifier.take_seen()
    }

    pub(crate) fn passed(&self, since: Instant) -> impl Iterator<Item = (Epc, Instant)> {
        self.verifier.passed(since)
    }

    pub(crate) fn backlog(&self) -> &[Verification] {
        self.verifier.backlog()
    }

    fn follow_registry(&mut self, now: Instant) -> Result<(), Error> {
        let Some(registry) = &self.registry else { return Ok(()) };
        Ok(self.enrolled.update(now, registry, &mut self.verifier, !self.patience.is_zero())?)
    }

    /// Takes the verifier's steps and makes its look-ups, until it has no more.
    fn serve(
        &mut self,
        now: Instant,
        time: SystemTime,
        patience: impl Fn() -> Duration,
    ) -> Result<(), Error> {
        self.makers.exchange((now, time), &mut self.verifier);
        loop {
            self.verifier.handle_timeout(now, time);
            let mut has_news = false;
            while let Some(step) = self.verifier.poll_step() {
                if let Some(stepped) =
                    self.worker.as_mut().and_then(|it| it.submit(now, time, step))
                {
                    self.hand_back(now, stepped, Duration::ZERO)?;
                    has_news = true;
                }
            }
            while let Some((stepped, took)) =
                self.worker.as_mut().and_then(|it| it.poll(now, patience()))
            {
                self.hand_back(now, stepped, took)?;
                has_news = true;
            }
            if !(self.look_up(now)? || has_news) {
                return Ok(());
            }
        }
    }

    /// A registry that is only busy costs the tag one try. Any other trouble with it is an error.
    fn hand_back(
        &mut self,
        now: Instant,
        mut stepped: Stepped,
        took: Duration,
    ) -> Result<(), Error> {
        let mut outcome = Ok(());
        if let Err(error) = &mut stepped.progress
            && let Ok(error) = std::mem::replace(error, "".into()).downcast::<RegistryError>()
            && !error.is_transient()
        {
            outcome = Err(Error::Registry(*error));
        }
        self.verifier.handle_step(now, stepped, took);
        outcome
    }

    /// Says whether there was any to make.
    fn look_up(&mut self, now: Instant) -> Result<bool, Error> {
        if self.verifier.poll_look_up().is_none() {
            return Ok(false);
        }
        let view = self.registry.as_ref().map(Registry::view).transpose()?;
        while let Some(epc) = self.verifier.poll_look_up() {
            self.verifier.handle_record(now, record_in(&view, &epc)?);
        }
        Ok(true)
    }

    fn remind_of_key_pairs(&mut self) -> Result<(), Error> {
        let Some(registry) = &self.registry else { return Ok(()) };
        let is_reachable = registry.health().is_none_or(|health| health.error.is_none());
        let mut schemes = Vec::from_iter(self.verifier.kinds().iter().map(|kind| kind.scheme));
        schemes.dedup();
        for scheme in
            schemes.into_iter().filter(|scheme| is_reachable && scheme.lattice().is_some())
        {
            match registry.key_ledger(scheme) {
                // A reminder is not worth the link.
                Err(error) if error.is_transient() => break,
                ledger => self.warnings.extend(ledger?.alarms()),
            }
        }
        Ok(())
    }
}

#[inline]
fn record_in(view: &Option<View<'_>>, epc: &Epc) -> Result<Option<Record>, RegistryError> {
    view.as_ref().map_or(Ok(None), |view| view.get(epc))
}
