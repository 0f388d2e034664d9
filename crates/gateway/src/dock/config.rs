use std::sync::Arc;
use std::time::Duration;

use tagvouch_reader::PortLevel;

/// The readers of one door, and what is wired to them.
#[derive(Debug, Clone, PartialEq)]
pub struct PortalConfig {
    /// What events call it.
    pub name: Arc<str>,
    /// Their names; at most [`MOST_READERS`](Self::MOST_READERS).
    pub readers: Vec<Arc<str>>,
    /// The one of them that has the photo eye and the lamps.
    pub wired_to: Arc<str>,
    /// The photo eye's input, and its level while the beam is broken.
    pub eye: Option<PortLevel>,
    /// The green lamp's output.
    pub green: Option<u16>,
    /// The red lamp's output.
    pub red: Option<u16>,
    /// A pass ends when the eye has been clear for this long or, without one, none of its tags
    /// has been read.
    pub gap: Duration,
    /// A pass ends after this long, whatever is still there.
    pub longest: Duration,
    /// How long a result's lamp stays lit, unless the next pass begins.
    pub lamp_time: Duration,
    /// Whether any of its readers is `virtual:`. It then changes no shipment.
    pub simulated: bool,
}

impl PortalConfig {
    /// The most readers in one portal.
    pub const MOST_READERS: usize = 32;

    /// With the usual times, and no lamps. `readers` is not empty.
    pub fn new(name: Arc<str>, readers: Vec<Arc<str>>, eye: Option<PortLevel>) -> Self {
        Self {
            name,
            wired_to: readers[0].clone(),
            readers,
            eye,
            green: None,
            red: None,
            gap: if eye.is_some() { Duration::from_millis(100) } else { Duration::from_secs(1) },
            longest: Duration::from_secs(60),
            lamp_time: Duration::from_secs(5),
            simulated: false,
        }
    }

    /// A tag that was away for longer than this has come anew.
    pub(super) fn absence(&self) -> Duration {
        self.gap.max(Duration::from_secs(1))
    }
}
