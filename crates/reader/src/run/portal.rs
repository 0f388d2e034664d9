//! A reader's part in a portal: what it tells the portal at once, and the lamps that it sets.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use tagvouch_model::Verification;
use tagvouch_verify::Seen;
use tokio::sync::watch;

/// Hears of one reader on that reader's task, ahead of the queue of events. It must not block.
pub trait Observer: Debug + Send + Sync {
    /// Whether the reader's reports are being taken.
    fn handle_link(&self, is_up: bool);

    /// The level of the input that it asked for: when a link opens, and at each change.
    fn handle_input(&self, is_high: bool);

    /// Reads, and then the verdicts that came with or after them.
    fn handle_tags(&self, seen: &[Seen], verdicts: &[Verification]);
}

#[derive(Debug, Clone)]
pub struct PortalWiring {
    pub observer: Arc<dyn Observer>,
    /// A tag that was away for this long must prove itself again.
    pub gap: Duration,
    /// The input of the photo eye, if it is on this reader.
    pub input: Option<u16>,
    /// The outputs of the lamps that are on this reader.
    pub lamps: Vec<u16>,
    /// The output that is to be high, if any.
    pub lit: watch::Receiver<Option<u16>>,
}
