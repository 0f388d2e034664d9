//! The trait that every sink implements.

use std::pin::Pin;
use std::time::Duration;

use crate::{Batch, SinkError};

/// A place that verdicts are sent to. [`SinkConfig::custom`](crate::SinkConfig::custom) puts yours
/// beside the built-in ones.
///
/// Delivery is at least once: events stay in the outbox until [`send`](Self::send) succeeds, and may
/// come again, with the same `id`, after a failure or a crash. Each sink has a thread and a tokio
/// runtime to itself, so it may block. Its futures are dropped after a [timeout](Limits::timeout),
/// and when delivery stops.
///
/// ```
/// use tagvouch_delivery::{Batch, Sink, SinkConfig, SinkError};
///
/// struct Print;
///
/// impl Sink for Print {
///     async fn send(&mut self, batch: &Batch<'_>) -> Result<(), SinkError> {
///         for event in batch.events()? {
///             println!("{} is {}", event.tag, event.verdict);
///         }
///         Ok(())
///     }
/// }
///
/// let sinks = vec![SinkConfig::custom("print", Print), "events.jsonl".parse()?];
/// # Ok::<(), tagvouch_delivery::Error>(())
/// ```
pub trait Sink: Send + 'static {
    /// Returns once every event is safe at its destination.
    fn send(&mut self, batch: &Batch<'_>) -> impl Future<Output = Result<(), SinkError>>;

    /// Called at the start, so that a wrong address shows before the first event, and again after
    /// each [`disconnect`](Self::disconnect).
    fn connect(&mut self) -> impl Future<Output = Result<(), SinkError>> {
        async { Ok(()) }
    }

    /// Called after a timeout, and after any error but a refusal.
    fn disconnect(&mut self) {}

    /// How it is fed. Asked once.
    fn limits(&self) -> Limits {
        Limits::default()
    }

    /// Whether the server is still working on a batch that timed out. That batch is then offered
    /// again whole rather than halved, so that the sink can ask after it.
    fn is_processing(&self) -> bool {
        false
    }
}

/// How a sink is fed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// The most events to send at once. The default is 1,000.
    pub batch: usize,
    /// How long to wait for that many. The default is not to wait.
    pub linger: Option<Duration>,
    /// How long to wait for the next acknowledgement, connecting included. The default is 30 s.
    pub timeout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self { batch: 1000, linger: None, timeout: Duration::from_secs(30) }
    }
}

type Call<'a> = Pin<Box<dyn Future<Output = Result<(), SinkError>> + 'a>>;

/// [`Sink`] as a trait object, which its `async` methods rule out.
pub(crate) trait DynSink {
    fn send<'a>(&'a mut self, batch: &'a Batch<'a>) -> Call<'a>;
    fn connect(&mut self) -> Call<'_>;
    fn disconnect(&mut self);
    fn limits(&self) -> Limits;
    fn is_processing(&self) -> bool;
}

impl<S: Sink> DynSink for S {
    fn send<'a>(&'a mut self, batch: &'a Batch<'a>) -> Call<'a> {
        Box::pin(Sink::send(self, batch))
    }

    fn connect(&mut self) -> Call<'_> {
        Box::pin(Sink::connect(self))
    }

    fn disconnect(&mut self) {
        Sink::disconnect(self);
    }

    fn limits(&self) -> Limits {
        Sink::limits(self)
    }

    fn is_processing(&self) -> bool {
        Sink::is_processing(self)
    }
}
