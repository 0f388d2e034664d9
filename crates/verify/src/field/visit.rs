//! One EPC's stay in the field, and which of its findings become verdicts.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use tagvouch_model::{Verdict, Verification};

use super::patience::Patience;
use super::rounds::{Mark, antenna_bit};
use crate::OrderId;
use crate::judge::{Finding, Problem, is_pass};
use crate::plan::Plan;

/// How many right answers drop a lone wrong one. It doubles each time, so that a faint clone
/// cannot hide behind its original for long.
const RIGHT_ANSWERS: u8 = 8;
const MOST_DOUBLINGS: u8 = 3;
/// An order that lets a tag pass this often does not fit it as it should.
const MOST_PASSES: u8 = 2;

/// How many answers are wanted of an EPC that two chips may share: two of each.
const TWIN_CHECKS: u8 = 4;
/// Enough for two rounds of four antennas.
const UNHEARD_PATIENCE: u8 = 8;

/// A verdict and its reason.
pub(crate) type Conclusion = (Verdict, Cow<'static, str>);

/// Several chips may share the EPC.
pub(crate) struct Visit {
    pub(crate) afi: Option<u8>,
    pub(crate) antenna: Option<u16>,
    /// In hundredths of a dBm.
    pub(crate) rssi: Option<i16>,
    pub(crate) last_seen: Instant,
    pub(super) mark: Mark,
    pub(crate) standing: Standing,
    /// Whether a shipment lists it.
    pub(crate) is_expected: bool,
    /// What it needs of a shared order.
    pub(crate) plan: Plan,
    /// Whether it needs a dialogue besides.
    pub(crate) by_dialogue: bool,
    /// How often it has been read, up to 255. Never, for the enrolled EPC of a private tag.
    pub(crate) reads: u8,
    /// Whether it fails at a step that only other kinds of tag need.
    pub(crate) needs_own_plan: bool,
    /// Whether it has its verdict and is being read again, so that orders should leave it out.
    pub(crate) is_resting: bool,
    /// How many more answers are wanted because two chips may share the EPC.
    pub(crate) twin_checks: u8,
    /// A bit for each antenna that has read it, and for each of those where it is yet to be asked.
    antennas: u32,
    pub(crate) unheard_at: u32,
    /// How many more answers from elsewhere end the wait for one from there.
    unheard_patience: u8,
    /// Whether its TID is to be read before the next dialogue.
    pub(crate) checks_tid: bool,
    /// How many of its maker's replies it waits for. Meanwhile it needs no air, and does not end.
    pub(crate) awaited: u8,
    /// A bit for each verdict that has been let through.
    given: u8,
    /// Whether a verdict has been given on a chip that may be the enrolled one.
    is_decided: bool,
    /// Whether a chip with another TID has shown itself, and whether the enrolled one has.
    has_impostor: bool,
    has_original: bool,
    /// The order under which it last proved itself, or 0.
    proven_under: OrderId,
    trouble: Option<Box<Trouble>>,
}

/// What the registry says of an EPC.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    /// The user's filters leave it out, but it is on the air.
    Ignored,
    Foreign,
    Revoked,
    Enrolled,
    /// Not enrolled, but it has the prefix of a private scheme that is.
    Private,
}

/// What most visits never need.
#[derive(Default)]
struct Trouble {
    first_failure: Option<Instant>,
    failures: u16,
    /// The failures that were not the link's delay.
    lost: u16,
    passes: u8,
    problem: Option<Problem>,
    suspicion: Option<Suspicion>,
    dropped_suspicions: u8,
}

/// A wrong answer that waits for a second.
struct Suspicion {
    is_of_tid: bool,
    since: Instant,
    right_answers: u8,
    /// The event to give if it is neither confirmed nor dropped.
    event: Option<Verification>,
}

/// What a finding leads to.
pub(crate) struct Decision {
    pub(crate) conclusion: Conclusion,
    /// Whether its event is for the visit to [`hold`](Visit::hold), and not yet to be given.
    pub(crate) is_held: bool,
}

/// The try that a finding came from.
#[derive(Clone, Copy)]
pub(crate) struct Attempt {
    pub(crate) now: Instant,
    pub(crate) order: OrderId,
    pub(crate) tid_matched: bool,
}

/// What a visit still owed when it ended.
pub(crate) enum Owed {
    Alarm(Box<Verification>),
    Verdict { had_its_tries: bool },
}

impl Visit {
    pub(super) fn new(now: Instant, mark: Mark) -> Self {
        Self {
            afi: None,
            antenna: None,
            rssi: None,
            last_seen: now,
            mark,
            standing: Standing::Enrolled,
            is_expected: false,
            plan: Plan::default(),
            by_dialogue: false,
            reads: 0,
            needs_own_plan: false,
            is_resting: false,
            twin_checks: 0,
            antennas: 0,
            unheard_at: 0,
            unheard_patience: 0,
            checks_tid: false,
            awaited: 0,
            given: 0,
            is_decided: false,
            has_impostor: false,
            has_original: false,
            proven_under: 0,
            trouble: None,
        }
    }

    /// Begins the next visit, and returns this one.
    pub(super) fn renew(&mut self, now: Instant) -> Self {
        let next = Self { proven_under: self.proven_under, ..Self::new(now, self.mark) };
        std::mem::replace(self, next)
    }

    /// A change of standing makes every verdict news again.
    #[inline]
    pub(crate) fn set_standing(&mut self, standing: Standing) {
        if std::mem::replace(&mut self.standing, standing) != standing {
            self.reopen();
        }
    }

    pub(crate) fn reopen(&mut self) {
        let Self { afi, antenna, rssi, standing, is_expected, reads, awaited, .. } = *self;
        let new = Self::new(self.last_seen, self.mark);
        *self = Self { afi, antenna, rssi, standing, is_expected, reads, awaited, ..new };
    }

    /// Takes up again a tag that was given up, without repeating any verdict.
    pub(crate) fn resume(&mut self) {
        self.is_decided = false;
    }

    /// Notes a sign that two chips share the EPC.
    pub(super) fn suspect_twin(&mut self) {
        if !self.has_given(Verdict::Counterfeit) {
            self.twin_checks = TWIN_CHECKS;
        }
    }

    /// Takes its latest read before that is judged, and whether a shared order ran on it then.
    #[inline]
    pub(crate) fn handle_read(&mut self, was_asked: bool) {
        let antenna = antenna_bit(self.antenna);
        let is_new_antenna = self.antennas & antenna == 0 && self.is_decided;
        self.antennas |= antenna;
        if self.by_dialogue {
            // A dialogue cannot choose its antenna.
            if is_new_antenna {
                self.suspect_twin();
            }
        } else if was_asked {
            self.twin_checks = self.twin_checks.saturating_sub(1);
            self.unheard_patience = self.unheard_patience.saturating_sub(1);
            self.unheard_at &= if self.unheard_patience == 0 { 0 } else { !antenna };
        } else if is_new_antenna {
            self.unheard_at |= antenna;
            self.unheard_patience = UNHEARD_PATIENCE;
        }
    }

    /// Notes that a tag which needs another read may get none.
    pub(crate) fn expect_no_read(&mut self) {
        self.trouble.get_or_insert_default().problem.get_or_insert(Problem::NotReadAgain);
    }

    /// Whether a verdict is still owed. Beside an impostor, only if the enrolled chip showed itself.
    pub(crate) fn is_undecided(&self) -> bool {
        let is_owed = self.standing != Standing::Ignored && self.reads > 0;
        is_owed && !self.is_decided && (!self.has_impostor || self.has_original)
    }

    /// Whether it comes before the tags that are only asked again.
    #[inline]
    pub(crate) fn is_urgent(&self) -> bool {
        (self.is_undecided() || self.is_suspected()) && self.awaited == 0
    }

    #[inline]
    pub(crate) fn is_suspected(&self) -> bool {
        self.suspicion().is_some()
    }

    /// Whether what it urgently needs is a dialogue, and not a shared order.
    pub(crate) fn needs_dialogue(&self) -> bool {
        let doubts_tid = self.checks_tid || self.suspicion().is_some_and(|it| it.is_of_tid);
        self.by_dialogue && self.is_urgent() && !(doubts_tid && self.plan != Plan::default())
    }

    /// Whether it is urgent, and not merely waiting for its time to run out.
    pub(crate) fn has_tries_left(&self, patience: &Patience) -> bool {
        self.is_urgent() && !patience.are_enough(self.failures())
    }

    pub(crate) fn has_given(&self, verdict: Verdict) -> bool {
        self.given & 1 << verdict as u8 != 0
    }

    pub(crate) fn has_passed(&self) -> bool {
        self.has_given(Verdict::Genuine) || self.has_given(Verdict::Identified)
    }

    /// How many tries went without a usable answer.
    pub(crate) fn failures(&self) -> u16 {
        self.trouble.as_ref().map_or(0, |trouble| trouble.failures)
    }

    /// Notes that an order which should have run on it did not.
    pub(crate) fn count_pass(&mut self) {
        let trouble = self.trouble.get_or_insert_default();
        trouble.passes = trouble.passes.saturating_add(1);
    }

    /// Whether it needs a pattern to itself, as this reader may mistake any other.
    pub(crate) fn is_passed_over(&self) -> bool {
        self.trouble.as_ref().is_some_and(|trouble| trouble.passes >= MOST_PASSES)
    }

    #[inline]
    pub(crate) fn conclude(
        &mut self,
        finding: Finding,
        attempt: Attempt,
        patience: &mut Patience,
    ) -> Option<Decision> {
        let is_right = matches!(finding, Finding::Verdict(verdict, _) if is_pass(verdict));
        self.has_original |= attempt.tid_matched || is_right;
        self.checks_tid &= !attempt.tid_matched;
        self.count_right_answer(is_right, attempt.tid_matched);
        match finding {
            Finding::Verdict(Verdict::Counterfeit, reason) => {
                self.accuse(false, reason, attempt.now)
            }
            Finding::WrongTid(reason) => self.accuse(true, reason, attempt.now),
            Finding::Verdict(verdict, reason) => {
                if is_right && !self.is_decided {
                    patience.handle_answer(self.trouble.as_ref().map_or(0, |trouble| trouble.lost));
                }
                self.is_decided = true;
                // One challenge proves a tag once, however short the visits.
                let is_stale = verdict == Verdict::Genuine
                    && std::mem::replace(&mut self.proven_under, attempt.order) == attempt.order;
                (!is_stale && self.give(verdict)).then_some(give_now((verdict, reason)))
            }
            Finding::NoAnswer(problem) => self.fail(problem, attempt, patience),
            Finding::NotAsked => None,
        }
    }

    /// Whether `verdict` is news in this visit.
    pub(crate) fn give(&mut self, verdict: Verdict) -> bool {
        let is_news = !self.has_given(verdict);
        self.given |= 1 << verdict as u8;
        is_news
    }

    pub(crate) fn hold(&mut self, event: Verification) {
        if let Some(suspicion) = self.trouble.as_mut().and_then(|it| it.suspicion.as_mut()) {
            suspicion.event = Some(event);
        }
    }

    /// For how long a wrong answer has waited, if nothing speaks for the tag.
    pub(crate) fn unopposed_for(&self, now: Instant) -> Option<Duration> {
        self.suspicion().filter(|_| !self.has_original_answer()).map(|it| now - it.since)
    }

    /// Lets the wrong answer that waits stand, and gives its event.
    pub(crate) fn uphold(&mut self) -> Option<Verification> {
        let suspicion = self.trouble.as_mut()?.suspicion.take()?;
        self.convict(suspicion.is_of_tid);
        suspicion.event
    }

    pub(super) fn close(&mut self, patience: &Patience) -> impl Iterator<Item = Owed> + use<> {
        let alarm = self.uphold().map(|event| Owed::Alarm(event.into()));
        let verdict = self
            .is_undecided()
            .then(|| Owed::Verdict { had_its_tries: !self.has_tries_left(patience) });
        self.is_decided = true;
        alarm.into_iter().chain(verdict)
    }

    /// `headline`, with the last problem if there was one.
    pub(crate) fn explain(&self, headline: &'static str) -> Cow<'static, str> {
        let problem = self.trouble.as_ref().and_then(|trouble| trouble.problem);
        problem.map_or(headline.into(), |problem| format!("{headline}: {problem}").into())
    }

    fn suspicion(&self) -> Option<&Suspicion> {
        self.trouble.as_ref()?.suspicion.as_ref()
    }

    fn has_original_answer(&self) -> bool {
        let doubts_tid = self.suspicion().is_some_and(|suspicion| suspicion.is_of_tid);
        self.has_passed() || doubts_tid && self.has_original
    }

    #[inline]
    fn count_right_answer(&mut self, is_right: bool, tid_matched: bool) {
        let Some(trouble) = &mut self.trouble else { return };
        let Some(suspicion) = &mut trouble.suspicion else { return };
        suspicion.right_answers += u8::from(is_right || suspicion.is_of_tid && tid_matched);
        if suspicion.right_answers >= RIGHT_ANSWERS << trouble.dropped_suspicions {
            trouble.suspicion = None;
            trouble.dropped_suspicions = MOST_DOUBLINGS.min(trouble.dropped_suspicions + 1);
        }
    }

    fn accuse(
        &mut self,
        is_of_tid: bool,
        reason: Cow<'static, str>,
        now: Instant,
    ) -> Option<Decision> {
        if self.has_given(Verdict::Counterfeit) {
            self.convict(is_of_tid);
            return None;
        }
        let trouble = self.trouble.get_or_insert_default();
        if trouble.suspicion.take().is_none() {
            // It has answered, and gets all its tries to do so again.
            trouble.failures = 0;
            trouble.suspicion =
                Some(Suspicion { is_of_tid, since: now, right_answers: 0, event: None });
            return Some(Decision { conclusion: (Verdict::Counterfeit, reason), is_held: true });
        }
        self.convict(is_of_tid);
        Some(give_now((Verdict::Counterfeit, reason)))
    }

    fn convict(&mut self, is_of_tid: bool) {
        self.give(Verdict::Counterfeit);
        self.is_decided |= !is_of_tid;
        self.twin_checks = 0;
        if is_of_tid && !std::mem::replace(&mut self.has_impostor, true) {
            // The failures so far may have been the impostor's.
            self.trouble = None;
        }
    }

    fn fail(
        &mut self,
        problem: Problem,
        attempt: Attempt,
        patience: &Patience,
    ) -> Option<Decision> {
        // Only the enrolled chip's failures count, but an impostor cannot show a mailbox either.
        let may_be_impostor = self.has_impostor && !attempt.tid_matched && !self.by_dialogue;
        if !self.is_urgent() || may_be_impostor {
            return None;
        }
        let trouble = self.trouble.get_or_insert_default();
        let since = *trouble.first_failure.get_or_insert(attempt.now);
        trouble.problem = Some(problem);
        trouble.failures = trouble.failures.saturating_add(1);
        trouble.lost = trouble.lost.saturating_add(problem.is_loss().into());
        let is_spent = patience.are_enough(trouble.failures)
            && attempt.now - since >= patience.least_time()
            && trouble.suspicion.is_none()
            && !self.is_decided;
        if !is_spent {
            return None;
        }
        self.is_decided = true;
        let conclusion = (Verdict::Inconclusive, self.explain(problem.headline()));
        self.give(Verdict::Inconclusive).then_some(give_now(conclusion))
    }
}

fn give_now(conclusion: Conclusion) -> Decision {
    Decision { conclusion, is_held: false }
}
