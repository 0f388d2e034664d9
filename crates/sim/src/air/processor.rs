//! The part of a tag that computes, behind either carrier.

use std::sync::Arc;
use std::time::Duration;

use rand::Rng;
use tagvouch_auth::{Enrolled, KeyPair, Progress, Reply, Rig, Scheme, Verdict, Via, private_epc};
use tagvouch_gen2::Epc;

use super::Random;
use crate::WorkLog;
use crate::scenario::{Behaviour, Chip};

pub(super) struct Processor {
    pub(super) scheme: &'static dyn Scheme,
    /// The enrolled EPC, which a private tag never shows.
    pub(super) epc: Epc,
    pub(super) chip: Arc<Chip>,
    pub(super) program: Program,
    /// `None` on the host's engine, which counts no cycles, unless the tag has a core.
    pub(super) log: Option<WorkLog>,
}

pub(super) enum Program {
    Scheme(tagvouch_auth::Tag),
    /// The answer at each step of a run that the real tag once had with another reader. A lattice
    /// tag's rig is kept, to overhear it again once it has been issued.
    Recording(Vec<Vec<u8>>, Option<Box<Rig>>),
}

/// An answer, or `None` for a refusal, and the time that it took.
pub(super) type Computation = (Option<Vec<u8>>, Duration);

impl Processor {
    pub(super) fn has(&self, via: Via) -> bool {
        self.chip.carriers(self.scheme).has(via)
    }

    pub(super) fn hear(&mut self, step: u8, message: &[u8], random: &mut Random) -> Computation {
        let (mut answer, work) = match &mut self.program {
            Program::Scheme(tag) => tag.hear(step, message, random),
            Program::Recording(answers, _) => {
                return (answers.get(usize::from(step)).cloned(), Duration::ZERO);
            }
        };
        if let (Ok(answer), Behaviour::Tamper) = (&mut answer, self.chip.behaviour) {
            answer.iter_mut().rev().take(4).for_each(|byte| *byte ^= 0x88);
        }
        let time = self.chip.engine.time(&work, self.chip.clock_khz);
        if let Some(log) = self.log.as_ref().filter(|_| answer.is_ok()) {
            let engine_hz = self.chip.engine.cycle_hz(self.chip.clock_khz);
            let hz = work.core.map_or(engine_hz, |core| core.hz as f64);
            log.record(self.epc, step, work, hz);
        }
        (answer.ok(), time)
    }

    pub(super) fn authenticate(
        &mut self,
        suite: u8,
        framed: &[u8],
        random: &mut Random,
    ) -> Computation {
        let evidence = self.scheme.evidence();
        match evidence.unframe(framed).filter(|_| evidence.suite() == Some(suite)) {
            Some((step, message)) => self.hear(step, message, random),
            None => (None, Duration::ZERO),
        }
    }

    /// Starts after a loss of power. Returns the new EPC of a private tag.
    pub(super) fn boot(&mut self, random: &mut Random) -> Option<[u8; 12]> {
        if let Program::Scheme(tag) = &mut self.program {
            tag.lose_power();
        }
        self.scheme.about().hides_identity.then(|| private_epc(self.scheme, random))
    }

    pub(super) fn resume(&mut self, states: &mut StateSource<'_>) {
        if let Program::Scheme(tag) = &mut self.program
            && self.chip.is_honest()
            && self.scheme.about().keeps_state
            && let Some(enrolled) = states(&self.epc)
        {
            tag.resume(enrolled.state());
        }
    }

    /// Gives a lattice tag the site's public key. Where that is a tag's only key, a tag with the
    /// wrong key goes without.
    pub(super) fn issue(&mut self, pairs: &mut PairSource<'_>, random: &mut Random) {
        let has_own_key = self.scheme.proves() == Verdict::Genuine;
        let is_ours = has_own_key || self.chip.behaviour != Behaviour::WrongKey;
        let is_due = is_ours && self.scheme.lattice().is_some();
        let Some(pair) = is_due.then(|| pairs(self.scheme, self.chip.key_pair)).flatten() else {
            return;
        };
        match &mut self.program {
            Program::Scheme(tag) => tag.issue(&pair),
            Program::Recording(answers, rig) => {
                let Some(rig) = rig else { return };
                rig.tag.issue(&pair);
                *answers = overhear(rig, random);
            }
        }
    }
}

/// The tag's answers in one run.
pub(super) fn overhear(rig: &mut Rig, random: &mut dyn Rng) -> Vec<Vec<u8>> {
    let (mut progress, mut answers) = (rig.begin(), Vec::new());
    while let Progress::Send(session, request) = progress
        && let (Ok(answer), _) = rig.tag.hear(request.step, &request.message, random)
    {
        progress = rig.reply(session, Reply::Answer(&answer));
        answers.push(answer);
    }
    answers
}

/// Looks up what a back end has stored about a tag.
pub(crate) type StateSource<'a> = dyn FnMut(&Epc) -> Option<Enrolled> + 'a;

/// Looks up a site's key pair for a scheme: the one with this number, or else the current one.
pub(crate) type PairSource<'a> =
    dyn FnMut(&'static dyn Scheme, Option<u32>) -> Option<KeyPair> + 'a;
