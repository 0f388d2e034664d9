//! From reads and finished runs to events.

use std::time::{Duration, Instant, SystemTime};

use tagvouch_auth::TID;
use tagvouch_auth::cards::is_card;
use tagvouch_gen2::Epc;
use tagvouch_model::{REVOKED, Record, Sighting, Verdict, Verification};

use super::makers::Makers;
use super::{Seen, Verifier};
use crate::challenges::Challenges;
use crate::dialogue::Ended;
use crate::events::Name;
use crate::field::{Access, Attempt, Decision, Standing, Visit};
use crate::judge::{
    Finding, Judgement, NOT_ENROLLED, Problem, cannot_challenge, judge, judge_fast_id,
};
use crate::plan::Plan;
use crate::routes::Route;
use crate::{OrderId, Results};

pub(super) const LEFT: &str = "left the field before it gave a usable answer";
pub(super) const RUN_ENDED: &str = "the run ended before it gave a usable answer";

/// What waits for a record.
pub(super) enum LookUp {
    /// An event that lacks only its label and scheme.
    Event(Verification),
    Dialogue(Ended),
}

impl Verifier {
    /// The EPC whose record [`handle_sighting`](Self::handle_sighting) needs for a tag that shows
    /// this one. They differ for a private tag that has been identified.
    #[inline]
    pub fn identity<'a>(&'a self, shown: &'a Epc) -> &'a Epc {
        self.field.aliases.get(shown).unwrap_or(shown)
    }

    /// Takes a read of a tag that the user's filters leave out. It gets no verdict, but costs air.
    pub fn handle_ignored(
        &mut self,
        now: Instant,
        sighting: &Sighting,
        results: Option<&Results<'_>>,
    ) {
        let access = if results.is_some() { Access::Shared } else { Access::None };
        let at = self.field.see(now, sighting, access, |_, _| {});
        let visit = &mut self.field.visits[at];
        visit.set_standing(Standing::Ignored);
        let order = results.map(|results| results.order);
        self.challenges.handle_read((&sighting.epc, visit), false, order, &self.routes);
    }

    /// Takes a read that was reported at `now`, with what came of any order, and with the record of
    /// its [`identity`](Self::identity).
    #[inline]
    pub fn handle_sighting(
        &mut self,
        (now, time): (Instant, SystemTime),
        sighting: &Sighting,
        results: Option<&Results<'_>>,
        record: Option<Record>,
    ) {
        self.events.time = time;
        // A tag that shows a card's UID as its EPC is not that card.
        let mut record = record.filter(|record| !is_card(record.scheme));
        let epc = sighting.epc;
        if record.is_none()
            && let Some(maker) = self.maker_of(&epc)
        {
            return self.handle_makers_tag(now, sighting, results, maker);
        }
        let at = self.enter(now, sighting, results, |_| record.clone().into());
        if self.field.aliases.contains_key(&epc) {
            self.follow_alias(now, at, record.take());
            if let Some((seen, &epc)) = self.seen.as_mut().zip(self.field.aliases.get(&epc)) {
                seen.push(Seen { epc, is_arrival: false, is_suspected: false });
            }
        }
        let (standing, route) = self.classify(&epc, record.as_ref());
        let enrolled_tid = record.as_ref().and_then(|it| it.tid.as_deref()).unwrap_or_default();
        let tid_tag = record.as_ref().filter(|it| it.scheme == TID && !it.revoked);
        let by_fast_id = tid_tag.and_then(|it| judge_fast_id(it, sighting.fast_id.as_ref()?));
        if tid_tag.is_some() && by_fast_id.is_none() && self.routes.limits.fast_id {
            self.lacks_fast_id = true;
            self.handle_limits(self.routes.limits);
        }
        let visit = &mut self.field.visits[at];
        visit.set_standing(standing);
        visit.by_dialogue = matches!(route, Route::Dialogue(_));
        visit.plan = match &record {
            Some(record) if !record.revoked && !self.routes.relies_on_fast_id(record.scheme) => {
                Plan::for_tag(record.scheme, enrolled_tid.len(), route == Route::Shared)
            }
            _ => Plan::default(),
        };
        let was_urgent = visit.is_urgent();
        if results.is_some() && visit.has_tries_left(&self.field.patience) {
            self.focus.handle_progress(now);
        }

        let Judgement { finding, tid, needs_own_plan } =
            by_fast_id.unwrap_or_else(|| self.examine(now, (at, route), record.as_ref(), results));
        let tid_matched = tid.is_some() && !matches!(finding, Finding::WrongTid(_));
        let order = results.map(|results| results.order);
        let attempt = Attempt { now, order: order.unwrap_or(0), tid_matched };
        let shared_order = order.filter(|&order| self.challenges.find(order).is_some());
        self.field.visits[at].handle_read(shared_order.is_some());
        let name = || {
            record.as_mut().map_or_else(Name::default, |record| Name {
                scheme: Some(record.scheme),
                label: record.label.take(),
            })
        };
        self.conclude(at, (finding, attempt), tid, name);
        self.field.visits[at].needs_own_plan |= needs_own_plan;
        self.plan_after_read(now, at, was_urgent, shared_order);
        if let Route::Dialogue(claim) = route {
            let enrolled_tid = record.as_ref().and_then(|it| it.tid.as_deref()).unwrap_or_default();
            self.dialogues.see(now, (epc, &self.field.visits[at]), claim, enrolled_tid);
        }
        self.tell_portal(at, self.field.visits[at].reads == 1);
        self.list_if_urgent(now, at);
    }

    /// Gives any verdict that this finding on an answer to a shared order leads to.
    #[inline]
    pub(super) fn conclude(
        &mut self,
        at: usize,
        (finding, attempt): (Finding, Attempt),
        tid: Option<&[u8]>,
        name: impl FnOnce() -> Name,
    ) {
        let (&epc, visit) = self.field.visits.get_index_mut(at).expect("it is in the field");
        let is_answer = matches!(finding, Finding::Verdict(..));
        let decision = visit.conclude(finding, attempt, &mut self.field.patience);
        let Some(Decision { conclusion, is_held }) = decision else { return };
        let mut event = self.events.make(epc, name(), visit, conclusion, tid);
        if is_answer {
            self.events.trace_shared(&mut event);
        }
        if is_held { visit.hold(event) } else { self.events.give(attempt.now, event) }
    }

    /// `order` is the shared one that ran on the tag.
    #[inline]
    pub(super) fn plan_after_read(
        &mut self,
        now: Instant,
        at: usize,
        was_urgent: bool,
        order: Option<OrderId>,
    ) {
        let (epc, visit) = self.field.visits.get_index(at).expect("it has just been seen");
        let is_arrival =
            visit.reads == 1 && visit.standing == Standing::Enrolled && !visit.by_dialogue;
        if is_arrival && order.is_some() {
            self.focus.handle_arrival(now);
        }
        self.challenges.handle_read((epc, visit), was_urgent, order, &self.routes);
    }

    #[inline]
    pub(super) fn tell_portal(&mut self, at: usize, is_arrival: bool) {
        let Some(seen) = &mut self.seen else { return };
        let (&epc, visit) = self.field.visits.get_index(at).expect("it is in the field");
        if visit.is_expected || matches!(visit.standing, Standing::Enrolled | Standing::Revoked) {
            let is_suspected = visit.is_suspected() || visit.awaited > 0 && visit.is_undecided();
            seen.push(Seen { epc, is_arrival, is_suspected });
        }
    }

    #[inline]
    pub(super) fn list_if_urgent(&mut self, now: Instant, at: usize) {
        let (&epc, visit) = self.field.visits.get_index_mut(at).expect("it is in the field");
        if visit.is_urgent() {
            if !self.routes.limits.rereads {
                visit.expect_no_read();
            }
            self.field.list_as_urgent(epc, now);
        }
    }

    /// The next EPC whose record [`handle_record`](Self::handle_record) needs.
    pub fn poll_look_up(&self) -> Option<Epc> {
        self.look_ups.front().map(|look_up| match look_up {
            LookUp::Event(event) => *event.tag.epc(),
            LookUp::Dialogue(run) => identity_after(run),
        })
    }

    /// The answer to [`poll_look_up`](Self::poll_look_up).
    pub fn handle_record(&mut self, now: Instant, record: Option<Record>) {
        match self.look_ups.pop_front() {
            Some(LookUp::Event(event)) => {
                let of_maker = || self.makers.name_of(event.tag.epc());
                let name = record.map_or_else(of_maker, |record| Some(record).into());
                self.events.give_with(event, name);
            }
            Some(LookUp::Dialogue(run)) => {
                let shown = run.about.shown;
                self.conclude_run(now, run, record);
                self.dialogues.release(now, &shown, self.field.visits.get(&shown));
            }
            None => {}
        }
    }

    /// Notes the read in the field, and gives the place of its visit.
    #[inline]
    pub(super) fn enter(
        &mut self,
        now: Instant,
        sighting: &Sighting,
        results: Option<&Results<'_>>,
        name: impl Fn(&Makers) -> Name,
    ) -> usize {
        let access = match results.map(|results| self.challenges.find(results.order)) {
            None => Access::None,
            Some(Some(_)) => Access::Shared,
            Some(None) => Access::Dialogue,
        };
        let Self { events, makers, field, .. } = self;
        let at = field.see(now, sighting, access, |visit, owed| {
            if let Some(event) = events.settle(sighting.epc, visit, owed, LEFT) {
                events.give_with(event, name(makers));
            }
        });
        let visit = &mut field.visits[at];
        visit.afi = sighting.afi;
        visit.is_expected = self.expected.contains(&sighting.epc);
        if visit.is_expected && visit.reads == 1 {
            field.last_expected_arrival = Some(now);
        }
        at
    }

    #[inline]
    fn classify(&self, epc: &Epc, record: Option<&Record>) -> (Standing, Route) {
        match record {
            Some(record) if record.revoked => (Standing::Revoked, Route::Unreachable),
            Some(record) => (Standing::Enrolled, self.routes.of(record.scheme, record.carriers)),
            None => match self.routes.of_private(epc) {
                Some(route) => (Standing::Private, route),
                None => (Standing::Foreign, Route::Unreachable),
            },
        }
    }

    /// What this read says of the tag whose visit is `at` that place.
    #[inline]
    fn examine<'a>(
        &mut self,
        now: Instant,
        (at, route): (usize, Route),
        record: Option<&Record>,
        results: Option<&Results<'a>>,
    ) -> Judgement<'a> {
        let link_delay = self.field.patience.link_delay;
        let (epc, visit) = self.field.visits.get_index_mut(at).expect("it has just been seen");
        let shared = results.and_then(|it| Some((self.challenges.find(it.order)?, it)));
        let mut judgement = match (record, shared) {
            (Some(record), Some(shared)) => {
                judge(now, (record, route, visit.plan), shared, link_delay, self.routes.limits)
            }
            _ => Judgement { finding: Finding::NotAsked, tid: None, needs_own_plan: false },
        };
        let finding = match visit.standing {
            Standing::Foreign => Some(Finding::Verdict(Verdict::Unknown, NOT_ENROLLED.into())),
            Standing::Revoked => Some(Finding::Verdict(Verdict::Revoked, REVOKED.into())),
            _ if route == Route::Unreachable && visit.plan == Plan::default() => {
                Some(cannot_challenge(record, self.routes.limits))
            }
            _ if visit.plan.parts().count() > self.routes.limits.operations => {
                Some(cannot_challenge(record, self.routes.limits))
            }
            _ if shared.is_some() => None,
            _ if visit.by_dialogue
                && (results.is_some() || !visit.is_urgent() || visit.needs_dialogue()) =>
            {
                let late =
                    self.dialogues.handle_read(now, (*epc, results), link_delay, &mut self.wishes);
                late.map(Finding::NoAnswer)
            }
            _ if results.is_some() => None,
            _ => why_unasked(&self.challenges, epc, visit),
        };
        judgement.finding = finding.unwrap_or(judgement.finding);
        if let Finding::NoAnswer(problem) = judgement.finding
            && problem.is_slow_link()
            && !std::mem::replace(&mut self.has_warned_of_delay, true)
        {
            let enough = (link_delay + Duration::from_millis(1500)).as_secs();
            self.warn(format!("{problem}; set challenge-lifetime to {enough}s or more"));
        }
        judgement
    }

    /// Keeps a private tag's enrolled identity in the field, and follows its revocation.
    fn follow_alias(&mut self, now: Instant, at: usize, record: Option<Record>) {
        let (&shown, visit) = self.field.visits.get_index(at).expect("it has just been seen");
        let (antenna, rssi, is_new_visit) = (visit.antenna, visit.rssi, visit.reads == 1);
        if let Some(record) = record.filter(|_| !is_new_visit) {
            let identity = self.field.keep(record.epc, now);
            if record.revoked {
                identity.set_standing(Standing::Revoked);
                identity.antenna = antenna;
                identity.rssi = rssi;
                if identity.give(Verdict::Revoked) {
                    let conclusion = (Verdict::Revoked, REVOKED.into());
                    let event = self.events.make(
                        record.epc,
                        Some(record).into(),
                        identity,
                        conclusion,
                        None,
                    );
                    self.events.ready.push(event);
                }
                return;
            }
            if identity.standing != Standing::Revoked {
                return;
            }
        }
        self.field.aliases.remove(&shown);
        self.field.visits[at].reopen();
    }

    /// Gives the verdict of a dialogue, under the enrolled EPC if that has been found.
    fn conclude_run(&mut self, now: Instant, run: Ended, record: Option<Record>) {
        let epc = identity_after(&run);
        let Ended { about, mut finding, trace, warning, .. } = run;
        warning.into_iter().for_each(|warning| self.warn(warning));
        let is_revoked = record.as_ref().is_some_and(|record| record.revoked);
        if is_revoked {
            finding = Finding::Verdict(Verdict::Revoked, REVOKED.into());
        } else if let Some(record) = &record {
            finding = finding.under_key_of(record);
        }
        let Some(visit) = self.field.visits.get_mut(&about.shown) else { return };
        if is_revoked && epc == about.shown {
            visit.set_standing(Standing::Revoked);
        }
        let tid = about.tid.as_deref();
        let tid_matched = tid.is_some() && !matches!(finding, Finding::WrongTid(_));
        let attempt = Attempt { now, order: about.order, tid_matched };
        visit.twin_checks = visit.twin_checks.saturating_sub(1);
        let decision = visit.conclude(finding, attempt, &mut self.field.patience);
        visit.checks_tid = about.was_passed_over && visit.is_undecided();
        let Some(Decision { conclusion, is_held }) = decision else { return };
        let verdict = conclusion.0;
        let mut event = self.events.make(epc, record.into(), visit, conclusion, tid);
        self.events.trace_dialogue(&mut event, about.scheme, trace);
        if is_held {
            return visit.hold(event);
        }
        if epc != about.shown {
            self.field.aliases.insert(about.shown, epc);
            let identity = self.field.keep(epc, now);
            identity.set_standing(if is_revoked { Standing::Revoked } else { Standing::Enrolled });
            if !identity.give(verdict) {
                return;
            }
            let arrival = Seen { epc, is_arrival: true, is_suspected: false };
            self.seen.iter_mut().for_each(|seen| seen.push(arrival));
        }
        self.events.give(now, event);
    }
}

/// The finding on a tag that was read with no order's results, if that counts as a try.
pub(super) fn why_unasked(
    challenges: &Challenges,
    epc: &Epc,
    visit: &mut Visit,
) -> Option<Finding> {
    if !visit.is_urgent() {
        return None;
    }
    if challenges.is_placed_for(epc) {
        visit.count_pass();
        return Some(Finding::NoAnswer(Problem::NotRun));
    }
    challenges.is_refused.then_some(Finding::NoAnswer(Problem::Refused))
}

fn identity_after(run: &Ended) -> Epc {
    run.enrolled.filter(|_| matches!(run.finding, Finding::Verdict(..))).unwrap_or(run.about.shown)
}
