//! One reader's task: it keeps a run going, and passes the verdicts on.

use std::sync::Arc;
use std::time::{Duration, Instant};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use parking_lot::Mutex;
use tagvouch_gateway::dock::Portal;
use tagvouch_gateway::makers::Makers;
use tagvouch_gateway::places::Post;
use tagvouch_gateway::{
    Beside, Builder, Counters, Event, Gateway, Member, Notice, Reader, Simulation, Source, Verdict,
    Verification,
};
use tagvouch_link::Link;
use tagvouch_registry::Registry;
use tokio::sync::{broadcast, mpsc};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tracing::{error, info, warn};

use crate::ReaderStatus;
use crate::card_reader::{self, News};
use crate::config::{Direction, ReaderConfig, Relay};
use crate::handle::Shared;
use crate::log_limit::LogLimit;

/// The rest after a run has ended by itself, which only a bug makes it do.
const RESTART_PAUSE: Duration = Duration::from_secs(1);
const QUEUED_PULSES: usize = 64;

/// A configured reader, as its task and its watchers share it.
pub(crate) struct ManagedReader {
    pub(crate) config: ReaderConfig,
    pub(crate) simulation: Option<Arc<dyn Simulation>>,
    /// What its tags are verified against: a sandbox, if it is simulated.
    pub(crate) registry: Registry,
    pub(crate) portal: Option<Arc<Portal>>,
    pub(crate) makers: Arc<Makers>,
    /// `None` if it has no place.
    post: Option<Arc<Post>>,
    pulses: broadcast::Sender<(u16, Duration)>,
    /// `None` if it dials in.
    dialled: Option<Reader>,
    live: Mutex<Live>,
}

struct Live {
    status: ReaderStatus,
    counters: Arc<Counters>,
    calls: Option<mpsc::Sender<Link>>,
}

impl ManagedReader {
    pub(crate) fn new(
        config: ReaderConfig,
        dialled: Option<Reader>,
        simulation: Option<Arc<dyn Simulation>>,
        shared: &Shared,
        (portal, makers): (Option<Arc<Portal>>, Arc<Makers>),
    ) -> Self {
        let Shared { registry, places, .. } = shared;
        let post = |place| places.post(place, config.name.clone(), config.direction.is_virtual());
        let post = config.place.clone().map(post);
        let pulses = broadcast::Sender::new(QUEUED_PULSES);
        let registry = if simulation.is_some() { registry.sandbox() } else { registry.clone() };
        let live =
            Live { status: ReaderStatus::new(&config), counters: Arc::default(), calls: None };
        Self {
            config,
            simulation,
            registry,
            portal,
            makers,
            post,
            pulses,
            dialled,
            live: live.into(),
        }
    }

    /// It has seen a tag that is elsewhere too.
    pub(crate) fn handle_two_places(&self, shared: &Shared) {
        *self.live.lock().status.verdicts.entry(Verdict::Inconclusive).or_default() += 1;
        self.config
            .relays
            .iter()
            .filter(|relay| relay.two_places)
            .for_each(|relay| raise(relay, shared));
    }

    pub(crate) fn status(&self) -> ReaderStatus {
        let Live { status, counters, .. } = &*self.live.lock();
        ReaderStatus {
            reads: counters.reads(),
            malformed: counters.malformed(),
            dropped: counters.dropped(),
            air: counters.air(),
            ..status.clone()
        }
    }

    /// Hands over a link that this reader dialled, unless its last one is still being taken up.
    pub(crate) fn take_call(&self, link: Link) -> bool {
        self.live.lock().calls.as_ref().is_some_and(|calls| calls.try_send(link).is_ok())
    }

    fn builder(&self, shared: &Shared, stop: &CancellationToken) -> Builder {
        let ReaderConfig { name, options, alarms, .. } = self.config.clone();
        let beside = Beside {
            proven: shared.proven.clone(),
            expected: Some(shared.shipments.expected()),
            portal: self.portal.as_ref().and_then(|portal| portal.wiring(&name)),
            witness: self.post.clone().map(|post| post as _),
            pulses: Some(self.pulses.clone()),
            makers: self.makers.wirings(),
        };
        let source = self.dialled.clone().map(Source::Dial).unwrap_or_else(|| {
            let (sender, calls) = mpsc::channel(1);
            self.live.lock().calls = Some(sender);
            Source::Called(name, calls)
        });
        let member = Member {
            source,
            stop: stop.child_token(),
            registry: self.registry.clone(),
            beside,
            delivery: shared.delivery.clone(),
            // A service's user may have no home folder.
            spec_folder: shared.site.folder().join("readers"),
        };
        Gateway::builder().member(member).options(options).alarms(alarms).trace(shared.is_watched)
    }
}

fn raise(Relay { alarm, output, .. }: &Relay, shared: &Shared) {
    if let Some(wired) = shared.managed.lock().iter().find(|reader| reader.config.name == *output) {
        // It fails only while that reader's link is down.
        let _ = wired.pulses.send((alarm.port, alarm.duration));
    }
}

pub(crate) struct ReaderTask {
    reader: Arc<ManagedReader>,
    shared: Arc<Shared>,
    stop: CancellationToken,
    rate: DefaultDirectRateLimiter,
    /// Apart, so that a stream of warnings cannot hide a lost link.
    link_log: LogLimit,
    warning_log: LogLimit,
    throttle_warned: Option<Instant>,
}

impl ReaderTask {
    /// Starts the reader's run. The future ends once it has cleaned up after `stop`, and its last
    /// verdicts are in the outbox.
    pub(crate) fn start(
        reader: Arc<ManagedReader>,
        shared: Arc<Shared>,
        stop: CancellationToken,
    ) -> impl Future<Output = ()> {
        let quota = Quota::per_second(reader.config.max_rate);
        let mut builder = reader.builder(&shared, &stop);
        let mut task = Self {
            reader,
            shared,
            stop,
            rate: RateLimiter::direct(quota),
            link_log: LogLimit::new(),
            warning_log: LogLimit::new(),
            throttle_warned: None,
        };
        async move {
            if let Direction::Card(name) = task.reader.config.direction.clone() {
                return task.follow_cards(name).await;
            }
            loop {
                let ended = task.follow(builder).await;
                let cause =
                    ended.map_or_else(|error| error.to_string(), |()| "its run ended".into());
                if timeout(RESTART_PAUSE, task.stop.cancelled()).await.is_ok() {
                    return;
                }
                error!(reader = &*task.reader.config.name, "{cause}; starting it again");
                task.reader.live.lock().status.fail(cause);
                builder = task.reader.builder(&task.shared, &task.stop);
            }
        }
    }

    async fn follow(&mut self, builder: Builder) -> Result<(), tagvouch_gateway::Error> {
        let mut gateway = builder.verify().await?;
        self.reader.live.lock().counters = gateway.counters();
        while let Some(event) = gateway.next().await? {
            match event {
                Event::Verifications(batch) => self.pass_on(batch.into()).await,
                Event::Reader(_, notice) => self.tell(&notice),
                _ => {}
            }
        }
        Ok(())
    }

    async fn follow_cards(&mut self, name: String) {
        let mut news = card_reader::watch(name, self.reader.registry.clone(), self.stop.clone());
        let reader = self.reader.config.name.clone();
        while let Some(news) = news.recv().await {
            match news {
                News::Ready => {
                    self.reader.live.lock().status.start_reading();
                    info!(reader = &*reader, "waiting for cards");
                }
                News::Down(cause) => {
                    warn!(reader = &*reader, "{cause}");
                    self.reader.live.lock().status.fail(cause);
                }
                News::Verdict(verification) => {
                    let batch = [Verification { reader: reader.clone(), ..*verification }];
                    self.shared.delivery.submit(&batch).await;
                    self.pass_on(batch.into()).await;
                }
            }
        }
    }

    async fn pass_on(&mut self, batch: Arc<[Verification]>) {
        let count = batch.len();
        {
            let verdicts = &mut self.reader.live.lock().status.verdicts;
            batch.iter().for_each(|one| *verdicts.entry(one.verdict).or_default() += 1);
        }
        self.reader.post.iter().for_each(|post| post.handle_verdicts(batch.iter()));
        for relay in &self.reader.config.relays {
            if batch.iter().any(|one| relay.alarm.verdicts.contains(&one.verdict)) {
                raise(relay, &self.shared);
            }
        }
        // Where there are portals, an item counts only if it goes through one. A badge is no item.
        if !self.reader.config.direction.is_card() && self.shared.portals.lock().is_empty() {
            self.shared.shipments.handle_verdicts(&batch);
        }
        // It fails only if nobody is watching.
        let _ = self.shared.watchers.send(batch);
        let within_rate = (0..count).take_while(|_| self.rate.check().is_ok()).count();
        if within_rate < count {
            self.hold_back(count - within_rate).await;
        }
    }

    /// While its events are not taken, the run leaves the reader's link unread.
    async fn hold_back(&mut self, excess: usize) {
        let now = Instant::now();
        if self.throttle_warned.is_none_or(|warned| now - warned > Duration::from_secs(60)) {
            self.throttle_warned = Some(now);
            let ReaderConfig { name, max_rate, .. } = &self.reader.config;
            warn!(
                reader = &**name,
                max_rate = max_rate.get(),
                "it gives more verdicts than its max_rate, and is held back"
            );
        }
        let wait = async {
            for _ in 0..excess {
                while let Err(too_early) = self.rate.check() {
                    tokio::time::sleep(too_early.wait_time_from(Instant::now())).await;
                }
            }
        };
        self.stop.run_until_cancelled(wait).await;
        self.reader.live.lock().status.throttled_seconds += now.elapsed().as_secs_f64();
    }

    fn tell(&mut self, notice: &Notice) {
        self.reader.live.lock().status.handle_notice(notice);
        let is_warning = matches!(notice, Notice::Warning(_));
        let log = if is_warning { &mut self.warning_log } else { &mut self.link_log };
        let reader = &*self.reader.config.name;
        let text = crate::advice::with_remedies(notice, notice.remedies());
        match (notice, log.admit()) {
            (Notice::Started { link, .. }, _) => info!(reader, peer = %link.peer, "{notice}"),
            (_, Some(0)) => warn!(reader, "{text}"),
            (_, Some(left_out)) => warn!(reader, left_out, "{text}"),
            (_, None) => {}
        }
    }
}
