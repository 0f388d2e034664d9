//! Keeps readers taking inventory, and gathers what they see.

mod alarms;
mod job;
mod place;
mod portal;
mod pump;
mod setup;
mod sources;
mod supervisor;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use tagvouch_link::{Link, LinkError, LinkInfo, Listener, Remedy};
use tagvouch_llrp::Version;
use tagvouch_llrp::client::{Capabilities, Radio};
use tagvouch_llrp::types::Body;
use tagvouch_model::Verification;
use tagvouch_registry::Registry;
use tagvouch_verify::Expected;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use crate::foreign_specs::default_spec_folder;
use crate::{AirLoad, Error, MakerWiring, Proven, Reader, Reads, VerifyOptions};
pub use alarms::Alarm;
pub use place::Witness;
pub use portal::{Observer, PortalWiring};

/// Batches, so a few are enough to keep producer and consumer both busy.
const QUEUED_EVENTS: usize = 8;

/// An inventory or a verification on any number of readers. Dropping it stops them.
///
/// A consumer that falls behind loses nothing: the readers' links are then left unread, though
/// their keepalives are still answered.
#[derive(Debug)]
pub struct Run {
    events: mpsc::Receiver<Event>,
    stop: Stopper,
    counters: Arc<Counters>,
}

/// Where readers come from.
#[derive(Debug)]
#[non_exhaustive]
pub enum Source {
    /// One that we dial, and dial again when the link is lost.
    Dial(Reader),
    /// Any that dial in. Each link is a reader of its own, named after its certificate or else its
    /// address.
    Listen(Listener),
    /// One with this name that dials in, whose links arrive here. A new link replaces the last.
    Called(Arc<str>, mpsc::Receiver<Link>),
}

/// How to run each reader.
#[derive(Debug, Clone, PartialEq, smart_default::SmartDefault)]
pub struct RunOptions {
    pub radio: Radio,
    /// The user's own messages, with at least one `ADD_ROSPEC`, to use in place of `radio`'s spec.
    pub script: Vec<Body>,
    /// Whether an inventory also yields the reads that `radio`'s filters leave out, as a
    /// [`Presence`](crate::Presence) needs.
    pub yields_unwanted: bool,
    /// How long to take inventory, from when it first starts. `None` means until stopped.
    pub duration: Option<Duration>,
    /// How long to keep trying a reader that has never been reached.
    #[default(Duration::from_secs(10))]
    pub patience: Duration,
    /// Whether to keep trying whatever goes wrong, as a service must. It overrides `patience`.
    pub persistent: bool,
    pub alarms: Vec<Alarm>,
    /// The time between the reader's keepalives; `None` for none.
    #[default(Some(Duration::from_secs(5)))]
    pub keepalive: Option<Duration>,
    /// The highest version of LLRP to speak. `None` means the highest that the job has a use for.
    pub version: Option<Version>,
    /// Where other software's specs are kept while they are off a reader.
    #[default(default_spec_folder())]
    pub spec_folder: Option<PathBuf>,
    /// A token that stops the run, as its [`Stopper`] does.
    pub stop: Option<CancellationToken>,
}

/// What a verification shares with the rest of its gateway.
#[derive(Debug, Clone, Default)]
pub struct Beside {
    pub proven: Proven,
    pub makers: Vec<MakerWiring>,
    /// The tags to serve first.
    pub expected: Option<watch::Receiver<Arc<Expected>>>,
    pub portal: Option<PortalWiring>,
    pub witness: Option<Arc<dyn Witness>>,
    /// Raises one of the reader's outputs for a time.
    pub pulses: Option<tokio::sync::broadcast::Sender<(u16, Duration)>>,
}

#[derive(Debug)]
pub enum Event {
    /// Tag reports, from an inventory.
    Reads(Reads),
    /// Verdicts, from a verification.
    Verifications(Vec<Verification>),
    /// News of the reader with this name.
    Notice(Arc<str>, Notice),
    /// One reader's last event, with the reason if it never started or could not go on.
    Finished(Summary, Option<Error>),
}

/// News of a reader.
#[derive(Debug, derive_more::Display)]
#[non_exhaustive]
pub enum Notice {
    /// Its inventory is set up.
    #[display("reading, with LLRP {version} over {}", link.security())]
    Started {
        link: Box<LinkInfo>,
        version: Version,
        capabilities: Box<Capabilities>,
    },
    /// A link failed or was lost.
    #[display("{error}; trying again in {:.1} s", pause.as_secs_f64())]
    Retrying {
        error: Error,
        pause: Duration,
    },
    /// A link that the reader had dialled failed or was lost. Dialling again is its business.
    Lost(Error),
    Refused(LinkError),
    /// Something that an operator should know, in their words.
    Warning(String),
}

impl Notice {
    /// What would mend a failed link, for the front to word.
    pub fn remedies(&self) -> &[Remedy] {
        match self {
            Self::Retrying { error, .. } | Self::Lost(error) => error.remedies(),
            Self::Refused(error) => error.remedies(),
            _ => &[],
        }
    }
}

/// How one reader's run went.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    pub reader: Arc<str>,
    /// How many times its inventory was set up.
    pub connections: u64,
    /// Tag reports that passed the filters.
    pub reads: u64,
    /// Reports and other messages that could not be decoded, and were passed over.
    pub malformed: u64,
    /// Messages that were dropped because the reader flooded the link instead of answering.
    pub dropped: u64,
    /// Time spent on decoding and judging reports.
    pub busy: Duration,
}

/// What a [`Run`]'s readers have sent so far, together.
#[derive(Debug, Default)]
pub struct Counters {
    reads: AtomicU64,
    malformed: AtomicU64,
    dropped: AtomicU64,
    air: Mutex<AirLoad>,
}

impl Counters {
    /// As [`Summary::reads`].
    pub fn reads(&self) -> u64 {
        self.reads.load(Relaxed)
    }

    /// As [`Summary::malformed`].
    pub fn malformed(&self) -> u64 {
        self.malformed.load(Relaxed)
    }

    /// As [`Summary::dropped`].
    pub fn dropped(&self) -> u64 {
        self.dropped.load(Relaxed)
    }

    /// How busy the air is, in a verification on one reader.
    pub fn air(&self) -> AirLoad {
        *self.air.lock()
    }
}

/// Stops a [`Run`] from anywhere.
#[derive(Debug, Clone, Default)]
pub struct Stopper(CancellationToken);

impl Stopper {
    /// Asks the readers to stop. They clean up, so keep taking events until there are no more.
    pub fn stop(&self) {
        self.0.cancel();
    }
}

/// What all of a run's readers have in common.
#[derive(Clone)]
struct Shared {
    options: Arc<RunOptions>,
    verify: Option<(Option<Registry>, VerifyOptions)>,
    beside: Beside,
    events: mpsc::Sender<Event>,
    stop: CancellationToken,
    counters: Arc<Counters>,
}

impl Run {
    /// Reads tags. Call it within a tokio runtime.
    pub fn inventory(sources: Vec<Source>, options: RunOptions) -> Self {
        Self::start(sources, options, None, Beside::default())
    }

    /// Verifies tags against `registry`, and the others with the makers in `beside`. Call it within a tokio runtime.
    pub fn verify(
        sources: Vec<Source>,
        options: RunOptions,
        registry: Option<Registry>,
        verify: VerifyOptions,
        beside: Beside,
    ) -> Self {
        Self::start(sources, options, Some((registry, verify)), beside)
    }

    fn start(
        sources: Vec<Source>,
        options: RunOptions,
        verify: Option<(Option<Registry>, VerifyOptions)>,
        beside: Beside,
    ) -> Self {
        let (sender, events) = mpsc::channel(QUEUED_EVENTS);
        let stop = Stopper(options.stop.clone().unwrap_or_default());
        let counters = Arc::<Counters>::default();
        let shared = Shared {
            options: options.into(),
            verify,
            beside,
            events: sender,
            stop: stop.0.clone(),
            counters: counters.clone(),
        };
        for source in sources {
            let shared = shared.clone();
            match source {
                Source::Dial(reader) => tokio::spawn(sources::dial(reader, shared)),
                Source::Listen(listener) => tokio::spawn(sources::listen(listener, shared)),
                Source::Called(name, calls) => {
                    tokio::spawn(sources::await_calls(name, calls, shared))
                }
            };
        }
        Self { events, stop, counters }
    }

    pub fn counters(&self) -> Arc<Counters> {
        self.counters.clone()
    }

    /// The next event, or `None` when every reader has finished. It is safe to cancel.
    pub async fn next(&mut self) -> Option<Event> {
        self.events.recv().await
    }

    pub fn stopper(&self) -> Stopper {
        self.stop.clone()
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.stop.stop();
    }
}
