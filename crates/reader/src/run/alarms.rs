//! Raises a reader's outputs on verdicts, for a light, a horn or a gate.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use tagvouch_model::{Verdict, Verification};

/// Holds one of a reader's outputs high after a verdict at that reader.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Alarm {
    pub verdicts: Vec<Verdict>,
    /// The output, from 1.
    pub port: u16,
    /// How long it stays high after the last such verdict.
    pub duration: Duration,
}

pub(super) struct Alarms {
    alarms: Vec<Alarm>,
    outputs: BTreeMap<u16, Output>,
    /// The lamp of a portal that is to be lit.
    pub(super) lit: Option<u16>,
}

#[derive(Default)]
struct Output {
    /// The level that this link's reader was last told, if it has been told one.
    told: Option<bool>,
    /// A pulse that has not begun. It counts from when the reader is told, so none is lost to a
    /// slow or broken link.
    owed: Option<Duration>,
    high_until: Option<Instant>,
}

impl Alarms {
    pub(super) fn new(alarms: &[Alarm], lamps: &[u16]) -> Self {
        let ports = alarms.iter().map(|alarm| alarm.port).chain(lamps.iter().copied());
        let outputs = ports.map(|port| (port, Output::default())).collect();
        Self { alarms: alarms.to_vec(), outputs, lit: None }
    }

    /// A new link's outputs are as an earlier one left them, or as a restart did.
    pub(super) fn handle_link(&mut self) {
        self.outputs.values_mut().for_each(|output| output.told = None);
    }

    pub(super) fn handle_verdicts(&mut self, batch: &[Verification]) {
        let is_due = |alarm: &&Alarm| batch.iter().any(|one| alarm.verdicts.contains(&one.verdict));
        let due =
            Vec::from_iter(self.alarms.iter().filter(is_due).map(|it| (it.port, it.duration)));
        due.into_iter().for_each(|(port, duration)| self.pulse(port, duration));
    }

    pub(super) fn pulse(&mut self, port: u16, duration: Duration) {
        let owed = &mut self.outputs.entry(port).or_default().owed;
        *owed = (*owed).max(Some(duration));
    }

    /// The next output to change, and its level. One at a time, so that a port which the reader
    /// lacks does not take the others with it. All that fall come first, so that a portal never has
    /// both lamps lit.
    pub(super) fn poll_change(&mut self, now: Instant) -> Option<(u16, bool)> {
        [false, true].into_iter().find_map(|level| {
            self.outputs.iter_mut().find_map(|(port, output)| {
                output.high_until = output.high_until.filter(|until| now < *until);
                let is_raised = output.owed.is_some() || output.high_until.is_some();
                if level != (is_raised || self.lit == Some(*port)) {
                    return None;
                }
                let owed = output.owed.take().map(|duration| now + duration);
                output.high_until = owed.max(output.high_until);
                (output.told.replace(level) != Some(level)).then_some((*port, level))
            })
        })
    }

    pub(super) fn poll_timeout(&self) -> Option<Instant> {
        self.outputs.values().filter_map(|output| output.high_until).min()
    }

    /// The outputs that must be lowered before the link is left.
    pub(super) fn raised(&self) -> Vec<(u16, bool)> {
        let raised = self.outputs.iter().filter(|(_, output)| output.told == Some(true));
        raised.map(|(port, _)| (*port, false)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn verdict(verdict: Verdict) -> [Verification; 1] {
        [Verification::new("dock".into(), "3000".parse().unwrap(), verdict, "")]
    }

    fn started() -> (Alarms, Instant) {
        let alarm = Alarm { verdicts: vec![Verdict::Counterfeit], port: 2, duration: 3 * SECOND };
        let mut alarms = Alarms::new(&[alarm], &[]);
        let now = Instant::now();
        assert_eq!(alarms.poll_change(now), Some((2, false)));
        (alarms, now)
    }

    #[test]
    fn an_output_stays_high_until_its_time_after_the_last_verdict() {
        let (mut alarms, now) = started();
        alarms.handle_verdicts(&verdict(Verdict::Genuine));
        assert_eq!(alarms.poll_change(now), None);
        alarms.handle_verdicts(&verdict(Verdict::Counterfeit));
        assert_eq!(alarms.poll_change(now), Some((2, true)));
        alarms.handle_verdicts(&verdict(Verdict::Counterfeit));
        assert_eq!(alarms.poll_change(now + 2 * SECOND), None);
        assert_eq!(alarms.raised(), [(2, false)]);
        assert_eq!(alarms.poll_timeout(), Some(now + 5 * SECOND));
        assert_eq!(alarms.poll_change(now + 5 * SECOND), Some((2, false)));
        assert_eq!(alarms.poll_timeout(), None);
    }

    #[test]
    fn one_lamp_goes_out_before_the_other_is_lit() {
        let (mut alarms, now) = (Alarms::new(&[], &[1, 2]), Instant::now());
        let mut changes = |lit| {
            alarms.lit = lit;
            Vec::from_iter(std::iter::from_fn(|| alarms.poll_change(now)))
        };
        assert_eq!(changes(Some(1)), [(2, false), (1, true)]);
        assert_eq!(changes(Some(2)), [(1, false), (2, true)]);
        assert_eq!(changes(Some(1)), [(2, false), (1, true)]);
    }

    #[test]
    fn a_pulse_survives_a_lost_link() {
        let (mut alarms, now) = started();
        alarms.handle_verdicts(&verdict(Verdict::Counterfeit));
        alarms.handle_link();
        assert_eq!(alarms.poll_change(now + 60 * SECOND), Some((2, true)));
        alarms.handle_link();
        assert_eq!(alarms.poll_change(now + 61 * SECOND), Some((2, true)));
    }
}
