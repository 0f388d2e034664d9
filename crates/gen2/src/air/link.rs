use std::time::Duration;

use super::command::QUERY;
use super::{Bits, Encoding};

const DELIMITER_NS: u64 = 12_500;
/// T2 may last 3 to 20 subcarrier cycles.
const T2_CYCLES: u64 = 10;

/// The timing of one reader mode.
///
/// The divide ratio is 64/3, replies have a pilot tone, T1 is nominal and T2 is ten cycles.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LinkTiming {
    zero_ns: u64,
    one_ns: u64,
    /// Tpri, in picoseconds so that long replies gather no rounding error.
    cycle_ps: u64,
    encoding: Encoding,
}

impl LinkTiming {
    /// The time that a real reader takes, as a percentage of the air time of its frames and gaps.
    ///
    /// Fitted, through the virtual reader's simulation, to the published peak rates of five modes
    /// of the CSL CS710S, and tested on its other six.
    pub const READER_TIME_PERCENT: u32 = 123;

    /// A link whose data-1 lasts two Tari, or `None` outside Gen2's ranges: a Tari of 6.25 to
    /// 25 µs and a backscatter link frequency of 40 to 640 kHz.
    pub fn new(tari_ns: u32, blf_hz: u32, encoding: Encoding) -> Option<Self> {
        let allowed = (6_250..=25_000).contains(&tari_ns) && (40_000..=640_000).contains(&blf_hz);
        allowed.then(|| Self {
            zero_ns: tari_ns.into(),
            one_ns: 2 * u64::from(tari_ns),
            cycle_ps: 1_000_000_000_000 / u64::from(blf_hz),
            encoding,
        })
    }

    /// The same link with a data-1 of this many thousandths of a Tari, or `None` outside 1500 to 2000.
    pub fn with_data_one(self, thousandths: u32) -> Option<Self> {
        let one_ns = self.zero_ns * u64::from(thousandths) / 1000;
        (1500..=2000).contains(&thousandths).then_some(Self { one_ns, ..self })
    }

    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// The time to send a command's frame, with its preamble.
    pub fn command_time(&self, frame: &Bits) -> Duration {
        let ones: u64 = frame.as_bytes().iter().map(|byte| u64::from(byte.count_ones())).sum();
        let data = ones * self.one_ns + (frame.len() as u64 - ones) * self.zero_ns;
        let is_query = frame.as_bytes().first().is_some_and(|byte| u16::from(byte >> 4) == QUERY);
        let trcal = if is_query { self.cycles_ns(64) / 3 } else { 0 };
        Duration::from_nanos(DELIMITER_NS + self.zero_ns + self.rtcal_ns() + trcal + data)
    }

    /// The time from the end of a command to the start of the next, if a reply of `bits` comes
    /// between them: T1, the reply with its preamble and closing bit, and T2.
    pub fn reply_time(&self, bits: usize) -> Duration {
        let preamble = if self.encoding == Encoding::Fm0 { 18 } else { 22 };
        let cycles = (preamble + bits as u64 + 1) * u64::from(self.encoding.cycles());
        Duration::from_nanos(self.t1_ns() + self.cycles_ns(cycles + T2_CYCLES))
    }

    /// The time from the end of a command to the start of the next, if no tag answers: T1 or T4.
    pub fn silence_time(&self) -> Duration {
        Duration::from_nanos(self.t1_ns().max(2 * self.rtcal_ns()))
    }

    fn rtcal_ns(&self) -> u64 {
        self.zero_ns + self.one_ns
    }

    fn t1_ns(&self) -> u64 {
        self.rtcal_ns().max(self.cycles_ns(10))
    }

    fn cycles_ns(&self, cycles: u64) -> u64 {
        cycles.saturating_mul(self.cycle_ps) / 1000
    }
}
