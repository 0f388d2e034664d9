//! Tags whose keys are with their makers.
//!
//! Such a tag is taken to be enrolled until its maker has said otherwise, so that it is challenged at
//! its first read. Its answers are held until then, and go to the maker after. Visits, retries and
//! the confirming of alarms are as for our own tags.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use foldhash::HashMap;
use tagvouch_gen2::{Epc, EpcPrefix, Failure};
use tagvouch_model::{Kind, REVOKED, Sighting, Verdict};

use super::Verifier;
use super::findings::why_unasked;
use crate::events::Name;
use crate::field::{Attempt, Field, Standing};
use crate::judge::{Finding, NOT_ENROLLED, Problem, Reading, read};
use crate::pattern::cover::Range;
use crate::plan::Plan;
use crate::routes::{Route, Routes};
use crate::{
    Cause, Fault, Listing, MOST_OPERATIONS, MakerId, MakerNews, OrderId, Question, Reply, Results,
    Ruling, Shown,
};

/// After a question has failed, the tag rests for this long.
const REST: Duration = Duration::from_secs(2);
/// Of one EPC's answers at a time: two each of a tag and its clone.
const MOST_PENDING: usize = 4;

pub(super) struct Makers {
    all: Vec<Maker>,
    cases: HashMap<Epc, Case>,
    questions: VecDeque<Question>,
}

struct Maker {
    prefixes: Vec<EpcPrefix>,
    news: Arc<MakerNews>,
    /// What to ask of a tag before it is known which it is.
    first_plan: Plan,
}

/// What is known of one EPC in the field.
#[derive(Default)]
struct Case {
    /// `None` until the maker has said. `Some(None)` if it is not the maker's.
    listing: Option<Option<Listing>>,
    /// The maker's revision at the last look-up.
    revision: Option<Arc<str>>,
    is_looking_up: bool,
    held: Vec<Held>,
    /// Why its last question failed, and until when it rests.
    fault: Option<(Fault, Instant)>,
    /// Whether it has been given up for lack of its maker.
    is_stranded: bool,
}

/// Results that wait for their tag's listing.
struct Held {
    reported: Instant,
    order: OrderId,
    outcomes: [Option<Result<Vec<u8>, Failure>>; MOST_OPERATIONS],
}

impl Makers {
    pub(super) fn new(prefixes: &[Vec<EpcPrefix>]) -> Self {
        let maker = |prefixes: &Vec<_>| Maker {
            prefixes: prefixes.clone(),
            news: Arc::default(),
            first_plan: Plan::default(),
        };
        let all = prefixes.iter().map(maker).collect();
        Self { all, cases: HashMap::default(), questions: VecDeque::new() }
    }

    pub(super) fn name_of(&self, epc: &Epc) -> Name {
        self.listing(epc).map_or_else(Name::default, |listing| Name {
            scheme: Some(listing.kind.scheme),
            label: listing.label.clone(),
        })
    }

    pub(super) fn forget_absent(&mut self, field: &Field) {
        self.cases.retain(|epc, _| field.visits.contains_key(epc));
    }

    fn listing(&self, epc: &Epc) -> Option<&Listing> {
        self.cases.get(epc)?.listing.as_ref()?.as_ref()
    }
}

impl Verifier {
    pub fn handle_maker_news(&mut self, maker: MakerId, news: Arc<MakerNews>) {
        self.challenges.handle_offer(maker, &news.challenges);
        let old = std::mem::replace(&mut self.makers.all[usize::from(maker)].news, news.clone());
        if old.catalogue != news.catalogue {
            self.plan_for_makers();
        }
    }

    /// The next question for a maker, whose reply goes to [`handle_reply`](Self::handle_reply).
    pub fn poll_question(&mut self) -> Option<Question> {
        self.makers.questions.pop_front()
    }

    pub fn handle_reply(
        &mut self,
        (now, time): (Instant, SystemTime),
        question: Question,
        reply: Result<Reply, Fault>,
    ) {
        self.events.time = time;
        let (epc, maker) = (question.epc, question.maker);
        let (Some(at), Some(case)) =
            (self.field.visits.get_index_of(&epc), self.makers.cases.get_mut(&epc))
        else {
            return;
        };
        let visit = &mut self.field.visits[at];
        visit.awaited = visit.awaited.saturating_sub(question.is_awaited.into());
        let is_first_news = case.listing.is_none();
        case.is_looking_up &= question.shown.is_some();
        match reply {
            Err(fault) => {
                case.fault = Some((fault, now + REST));
                case.revision = None;
            }
            Ok(Reply::Listing(listing)) => case.listing = Some(listing),
            Ok(Reply::Ruling(Ruling { verdict: Verdict::Unknown, .. })) => {
                case.listing = Some(None)
            }
            Ok(Reply::Ruling(Ruling { verdict: Verdict::Revoked, .. })) => {
                case.listing.iter_mut().flatten().for_each(|listing| listing.revoked = true);
            }
            Ok(Reply::Ruling(ruling)) => self.take_ruling(now, at, question, ruling),
        }
        self.classify_makers_tag(now, at, maker);
        let held = self.makers.cases.get_mut(&epc).map(|case| std::mem::take(&mut case.held));
        for Held { reported, order, outcomes } in held.into_iter().flatten() {
            let outcomes =
                outcomes.each_ref().map(|it| Some(it.as_ref()?.as_deref().map_err(|it| *it)));
            self.submit(reported, at, maker, &Results { order, outcomes });
        }
        self.tell_portal_if_known(at, is_first_news && !self.field.visits[at].is_expected);
        self.list_if_urgent(now, at);
        let visit = &self.field.visits[at];
        if visit.is_urgent() || is_first_news && visit.standing != Standing::Enrolled {
            self.challenges.plan_again();
        }
    }

    /// Who judges a tag that has no record here.
    #[inline]
    pub(super) fn maker_of(&self, epc: &Epc) -> Option<MakerId> {
        let fits = (0..).zip(&self.makers.all).flat_map(|(id, maker)| {
            let prefixes = maker.prefixes.iter().filter(|prefix| prefix.matches(epc.as_bytes()));
            prefixes.map(move |prefix| (prefix.bits(), id))
        });
        fits.max().map(|(_, id)| id).filter(|_| self.routes.of_private(epc).is_none())
    }

    pub(super) fn plan_for_makers(&mut self) {
        let mut standby = Vec::new();
        for (id, maker) in (0..).zip(&mut self.makers.all) {
            let Some(catalogue) = &maker.news.catalogue else { continue };
            let plans = catalogue.kinds.iter().map(|kind| way_to(&self.routes, kind, id).1);
            maker.first_plan = Plan::for_all(plans, self.routes.limits.operations);
            let products = catalogue.products.iter();
            let ours = products.flat_map(|it| maker.prefixes.iter().filter_map(|own| own.and(it)));
            standby.push((maker.first_plan, Range::under(&Vec::from_iter(ours))));
        }
        self.challenges.handle_makers(standby);
    }

    pub(super) fn handle_makers_tag(
        &mut self,
        now: Instant,
        sighting: &Sighting,
        results: Option<&Results<'_>>,
        maker: MakerId,
    ) {
        let epc = sighting.epc;
        let at = self.enter(now, sighting, results, |makers| makers.name_of(&epc));
        let was_urgent = self.field.visits[at].is_urgent();
        if results.is_some() && self.field.visits[at].has_tries_left(&self.field.patience) {
            self.focus.handle_progress(now);
        }
        self.look_up_if_due(now, at, maker);
        self.classify_makers_tag(now, at, maker);
        let shared = results.filter(|results| self.challenges.find(results.order).is_some());
        let visit = &mut self.field.visits[at];
        visit.handle_read(shared.is_some());
        if let Some(results) = shared {
            self.submit(now, at, maker, results);
        } else if let Some(finding) = why_unasked(&self.challenges, &epc, visit) {
            self.conclude_makers_tag(
                at,
                finding,
                Attempt { now, order: 0, tid_matched: false },
                None,
            );
        }
        self.plan_after_read(now, at, was_urgent, shared.map(|results| results.order));
        self.tell_portal_if_known(at, self.field.visits[at].reads == 1);
        self.list_if_urgent(now, at);
    }

    /// An EPC outside the maker's products is never sent to it: it may be a competitor's.
    fn look_up_if_due(&mut self, now: Instant, at: usize, maker: MakerId) {
        let (&epc, visit) = self.field.visits.get_index_mut(at).expect("it has just been seen");
        let (news, case) =
            (&self.makers.all[usize::from(maker)].news, self.makers.cases.entry(epc).or_default());
        case.fault.take_if(|(_, until)| now >= *until);
        let Some(catalogue) = &news.catalogue else { return };
        if case.is_looking_up || case.revision.as_ref() == Some(&catalogue.revision) {
            return;
        }
        if !catalogue.products.iter().any(|product| product.matches(epc.as_bytes())) {
            case.listing = Some(None);
        } else if news.fault.is_none() && case.fault.is_none() {
            let is_awaited = case.listing.is_none();
            visit.awaited += u8::from(is_awaited);
            case.is_looking_up = true;
            self.makers
                .questions
                .push_back(Question { is_awaited, ..Question::new(maker, epc, None) });
        } else {
            return;
        }
        case.revision = Some(catalogue.revision.clone());
    }

    /// Brings the visit into line with what is known, and gives any verdict that needs no answer.
    fn classify_makers_tag(&mut self, now: Instant, at: usize, id: MakerId) {
        let (&epc, visit) = self.field.visits.get_index_mut(at).expect("it is in the field");
        let (maker, case) =
            (&self.makers.all[usize::from(id)], self.makers.cases.entry(epc).or_default());
        let verdict =
            |verdict, reason: &'static str| Some(Finding::Verdict(verdict, reason.into()));
        let (standing, mut plan, mut finding) = match &case.listing {
            None => (Standing::Enrolled, maker.first_plan, None),
            Some(None) => {
                (Standing::Foreign, Plan::default(), verdict(Verdict::Unknown, NOT_ENROLLED))
            }
            Some(Some(Listing { revoked: true, .. })) => {
                (Standing::Revoked, Plan::default(), verdict(Verdict::Revoked, REVOKED))
            }
            Some(Some(listing)) => {
                let (_, plan) = way_to(&self.routes, &listing.kind, id);
                let fits = (1..=self.routes.limits.operations).contains(&plan.parts().count());
                (Standing::Enrolled, plan, (!fits).then(|| out_of_reach(&listing.kind)))
            }
        };
        visit.set_standing(standing);
        if standing == Standing::Revoked && !visit.has_given(Verdict::Revoked) {
            // So that the maker learns where it has turned up.
            let question = Question::new(id, epc, Some(Shown::default()));
            self.makers.questions.push_back(Question { is_awaited: false, ..question });
        }
        let fault = maker.news.fault.as_ref().or(case.fault.as_ref().map(|(fault, _)| fault));
        if let Some(fault) = fault.filter(|_| finding.is_none()) {
            plan = Plan::default();
            if visit.is_undecided() && visit.awaited == 0 && !visit.is_suspected() {
                let reason = format!("its maker cannot be reached: {fault}");
                finding = Some(Finding::Verdict(Verdict::Inconclusive, reason.into()));
                case.is_stranded = true;
            }
        } else if std::mem::take(&mut case.is_stranded) {
            visit.resume();
        }
        visit.plan = plan;
        if let Some(finding) =
            finding.filter(|_| visit.awaited == 0 || standing != Standing::Enrolled)
        {
            self.conclude_makers_tag(
                at,
                finding,
                Attempt { now, order: 0, tid_matched: false },
                None,
            );
        }
    }

    /// Sends the maker what the tag showed under a shared order, or holds that for its listing.
    fn submit(&mut self, now: Instant, at: usize, maker: MakerId, results: &Results<'_>) {
        let (&epc, visit) = self.field.visits.get_index_mut(at).expect("it is in the field");
        let (order, case) = (results.order, self.makers.cases.entry(epc).or_default());
        let Some(listing) = &case.listing else {
            if case.is_looking_up && case.held.len() < MOST_PENDING {
                let outcomes = results.outcomes.map(|it| Some(it?.map(Vec::from)));
                case.held.push(Held { reported: now, order, outcomes });
            }
            return;
        };
        // Each further answer of a convicted tag would be another alarm at its maker.
        let is_convicted = visit.has_given(Verdict::Counterfeit) && !visit.is_undecided();
        let is_wanted = !is_convicted && usize::from(visit.awaited) < MOST_PENDING;
        let (Some(Listing { kind, .. }), Some(challenge), true) =
            (listing, self.challenges.find(order), is_wanted && visit.plan != Plan::default())
        else {
            return;
        };
        let (route, _) = way_to(&self.routes, kind, maker);
        let link_delay = self.field.patience.link_delay;
        let Reading { shown_tid, answer, needs_own_plan, .. } =
            read(now, (kind.scheme, route, visit.plan), (challenge, results), link_delay, || {
                out_of_reach(kind)
            });
        visit.needs_own_plan |= needs_own_plan;
        let has_tid_to_check = shown_tid.is_some() && kind.tid_len > 0;
        let (response, otherwise, finding) = match answer {
            Ok(answer) => (Some(answer.into()), None, None),
            Err(verdict @ Finding::Verdict(..)) if has_tid_to_check => (None, Some(verdict), None),
            // A lost answer is asked for again at once, while the maker looks at the TID.
            Err(finding) => (None, has_tid_to_check.then_some(Finding::NotAsked), Some(finding)),
        };
        if response.is_some() || otherwise.is_some() {
            let shown = Shown {
                challenge: challenge.makers_id.clone().filter(|_| visit.plan.maker.is_some()),
                tid: shown_tid.map(Vec::from),
                only_alarms: response.is_none() || visit.has_passed(),
                response,
            };
            let is_awaited = finding.is_none();
            visit.awaited += u8::from(is_awaited);
            let question =
                Question { maker, epc, shown: Some(shown), order, is_awaited, otherwise };
            self.makers.questions.push_back(question);
        }
        if let Some(finding) = finding {
            self.conclude_makers_tag(
                at,
                finding,
                Attempt { now, order, tid_matched: false },
                shown_tid,
            );
        }
    }

    fn take_ruling(&mut self, now: Instant, at: usize, question: Question, ruling: Ruling) {
        let Question { shown, order, otherwise, .. } = question;
        if self.field.visits[at].standing != Standing::Enrolled {
            return;
        }
        let finding = match (ruling.cause, otherwise) {
            (Some(Cause::WrongTid), _) => Finding::WrongTid(ruling.reason),
            (_, Some(finding)) => finding,
            (Some(Cause::Expired), _) => {
                Finding::NoAnswer(Problem::Unusable("its answer reached its maker too late"))
            }
            (Some(Cause::Unusable), _) => {
                Finding::NoAnswer(Problem::Unusable("its maker could not use its answer"))
            }
            (None, _) => Finding::Verdict(ruling.verdict, ruling.reason),
        };
        let tid = shown.and_then(|shown| shown.tid);
        let tid_matched = tid.is_some() && !matches!(finding, Finding::WrongTid(_));
        self.conclude_makers_tag(at, finding, Attempt { now, order, tid_matched }, tid.as_deref());
    }

    fn conclude_makers_tag(
        &mut self,
        at: usize,
        finding: Finding,
        attempt: Attempt,
        tid: Option<&[u8]>,
    ) {
        let (epc, _) = self.field.visits.get_index(at).expect("it is in the field");
        let name = self.makers.name_of(epc);
        self.conclude(at, (finding, attempt), tid, || name);
    }

    /// A foreign tag must not begin a pass, so an unlisted one waits for its maker's word.
    fn tell_portal_if_known(&mut self, at: usize, is_arrival: bool) {
        let (epc, visit) = self.field.visits.get_index(at).expect("it is in the field");
        if visit.is_expected || self.makers.listing(epc).is_some() {
            self.tell_portal(at, is_arrival);
        }
    }
}

/// A maker holds no dialogues, so a tag that would need one has only its TID checked.
fn way_to(routes: &Routes, kind: &Kind, maker: MakerId) -> (Route, Plan) {
    let is_shared = routes.of(kind.scheme, kind.carriers) == Route::Shared;
    let plan = Plan::for_tag(kind.scheme, kind.tid_len, is_shared).of_maker(maker);
    (if is_shared { Route::Shared } else { Route::Unreachable }, plan)
}

fn out_of_reach(kind: &Kind) -> Finding {
    let reason = if crate::is_one_step(kind.scheme) {
        "its maker's challenge cannot reach it: that needs Gen2v2's Authenticate, in the reader and \
         in the tag"
    } else {
        "its scheme has several steps, and needs a gateway with its key"
    };
    Finding::Verdict(Verdict::Inconclusive, reason.into())
}
