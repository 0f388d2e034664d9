//! The verifier's face to its caller, and its timers.

mod findings;
mod makers;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use rand::SeedableRng;
use rand::rngs::StdRng;
use tagvouch_auth::cards::is_card;
use tagvouch_gen2::{Epc, EpcPrefix};
use tagvouch_model::{Kind, Verification};

use crate::challenges::{Challenges, Room};
use crate::dialogue::{Dialogues, Offer};
use crate::events::Events;
use crate::field::{Field, Scope};
use crate::focus::{Focus, Needs};
use crate::load::LoadMeter;
use crate::pattern::cover::Range;
use crate::routes::{Route, Routes};
use crate::wish::Wishes;
use crate::{AirLoad, Expected, Limits, OrderId, Proven, Step, Stepped, Wish};
use findings::{LEFT, LookUp, RUN_ENDED};
use makers::Makers;

/// How often finished visits are looked for.
const SWEEP_PERIOD: Duration = Duration::from_millis(250);
/// How long a wrong answer waits for a second, beyond the link's delay, if its tag has gone and
/// never gave a right one.
const CONFIRMATION_WAIT: Duration = Duration::from_secs(1);

#[derive(Debug, Clone)]
pub struct Options {
    /// A visit ends when its tag has not been seen for this long, and whole rounds have missed it.
    pub visit_gap: Duration,
    /// The least number of further tries that a tag gets before it is inconclusive.
    pub retries: u8,
    /// Each challenge lives at least this long, whatever its scheme says.
    pub least_lifetime: Duration,
    /// Whether each verdict comes with its [`trace`](Verification::trace).
    pub trace: bool,
    pub simulated: bool,
    /// What it shares with the gateway's other readers.
    pub proven: Proven,
    /// Each maker's prefixes. A tag that has no record goes to the maker with its longest prefix.
    pub makers: Vec<Vec<EpcPrefix>>,
}

/// A read of a tag that is enrolled or expected, for a portal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Seen {
    /// For a private tag, the enrolled one.
    pub epc: Epc,
    /// Whether it begins a visit, in which the tag gets a verdict anew.
    pub is_arrival: bool,
    /// Whether a wrong answer of its is still to be confirmed or dropped, or its maker to reply.
    pub is_suspected: bool,
}

/// Verifies the tags at one reader. Visits outlive a lost link; orders do not.
///
/// Tell it what happens with the `handle_` methods, then call
/// [`handle_timeout`](Self::handle_timeout), and serve the `poll_` methods until they have no
/// more. After serving a step or a look-up, call `handle_timeout` again.
pub struct Verifier {
    field: Field,
    kinds: Vec<Kind>,
    routes: Routes,
    is_linked: bool,
    /// Whether a `tid` tag has come without FastID, so that all of them have their TIDs read.
    lacks_fast_id: bool,
    challenges: Challenges,
    dialogues: Dialogues,
    makers: Makers,
    focus: Focus,
    meter: LoadMeter,
    next_sweep: Instant,
    rng: StdRng,
    wishes: Wishes,
    look_ups: VecDeque<LookUp>,
    events: Events,
    warnings: Vec<String>,
    has_warned_of_delay: bool,
    expected: Arc<Expected>,
    /// Kept only at a portal.
    seen: Option<Vec<Seen>>,
}

impl Verifier {
    /// For the reader with this name. Its challenges come from `rng`.
    pub fn new(reader: Arc<str>, options: &Options, now: Instant, mut rng: StdRng) -> Self {
        Self {
            field: Field::new(now, options.visit_gap, options.retries),
            kinds: Vec::new(),
            routes: Routes::default(),
            is_linked: false,
            lacks_fast_id: false,
            challenges: Challenges::new(now, options.least_lifetime),
            dialogues: Dialogues::new(now, options.least_lifetime),
            makers: Makers::new(&options.makers),
            focus: Focus::new(now),
            meter: LoadMeter::default(),
            next_sweep: now + SWEEP_PERIOD,
            events: Events::new(reader, options, StdRng::from_rng(&mut rng)),
            rng,
            wishes: Wishes::default(),
            look_ups: VecDeque::new(),
            warnings: Vec::new(),
            has_warned_of_delay: false,
            expected: Arc::default(),
            seen: None,
        }
    }

    /// Begins on a reader that has no orders and reads every tag.
    pub fn handle_link(&mut self, now: Instant, limits: Limits) {
        self.handle_link_loss(now);
        self.is_linked = true;
        self.has_warned_of_delay = false;
        self.challenges.handle_link(now);
        self.routes = Routes::new(limits, &self.kinds);
        self.plan_for_makers();
    }

    /// The reader is gone, and its orders with it.
    pub fn handle_link_loss(&mut self, now: Instant) {
        self.is_linked = false;
        self.dialogues.break_off(now);
        self.wishes.queue.clear();
        self.focus = Focus::new(now);
        self.field.rounds.restart(now, Scope::All);
    }

    /// The reader has turned out to be able to do less, or more.
    pub fn handle_limits(&mut self, mut limits: Limits) {
        limits.fast_id &= !self.lacks_fast_id;
        if limits != self.routes.limits {
            self.routes = Routes::new(limits, &self.kinds);
            self.plan_for_makers();
        }
    }

    /// The link's round trip.
    pub fn handle_link_delay(&mut self, delay: Duration) {
        self.field.patience.link_delay = delay;
    }

    /// The kinds of tag that are enrolled, in the order of their schemes.
    pub fn handle_kinds(&mut self, mut kinds: Vec<Kind>) {
        kinds.retain(|kind| !is_card(kind.scheme));
        if kinds != self.kinds {
            self.routes = Routes::new(self.routes.limits, &kinds);
            self.kinds = kinds;
            self.challenges.plan_again();
        }
    }

    /// Where the enrolled EPCs lie: the first and last of each range. A tag outside them is still
    /// verified, a round later.
    pub fn handle_ranges(&mut self, ranges: &[[Epc; 2]]) {
        self.challenges.handle_ranges(Range::all(ranges));
    }

    /// These tags get the air first. The others wait while any of them still has tries.
    pub fn handle_expected(&mut self, expected: Arc<Expected>) {
        self.challenges.handle_expected(Range::all(&expected.ranges));
        self.field.are_expected_waiting = false;
        self.expected = expected;
    }

    /// Keeps what is [`Seen`]. A tag that comes back after `gap` must prove itself again, so that
    /// no pass rests on an earlier one's answers.
    pub fn serve_portal(&mut self, gap: Duration) {
        self.field.return_gap = Some(gap);
        self.seen = Some(Vec::new());
    }

    /// The reads since the last call, at a portal.
    pub fn take_seen(&mut self) -> Vec<Seen> {
        self.seen.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// The reader has begun to carry out an order.
    pub fn handle_placed(&mut self, order: OrderId) {
        self.challenges.handle_placed(order);
        self.dialogues.handle_placed(order);
    }

    pub fn handle_refusal(&mut self, order: OrderId) {
        self.challenges.handle_refusal(order);
        self.dialogues.handle_refusal(order);
    }

    /// The reader has followed the last [`Wish::Focus`], or else reads every tag.
    pub fn handle_focus(&mut self, now: Instant, is_followed: bool) {
        if !is_followed {
            self.focus.prefixes.clear();
        }
        self.focus.handle_change(now, &mut self.field);
    }

    /// What came of a step, and how long it took.
    pub fn handle_step(&mut self, now: Instant, stepped: Stepped, took: Duration) {
        let ended =
            self.dialogues.handle_step(now, (stepped, took), &mut self.rng, &mut self.wishes);
        self.look_ups.extend(ended.map(LookUp::Dialogue));
    }

    /// When to call [`handle_timeout`](Self::handle_timeout), if nothing happens before.
    pub fn poll_timeout(&self) -> Instant {
        if !self.is_linked {
            return self.next_sweep;
        }
        let timers = [self.dialogues.poll_timeout(), self.focus.poll_timeout(&self.field)];
        let soonest = self.next_sweep.min(self.challenges.poll_timeout());
        timers.into_iter().flatten().fold(soonest, Ord::min)
    }

    /// Moves everything on. `time` is the same moment as `now`, for the events.
    pub fn handle_timeout(&mut self, now: Instant, time: SystemTime) {
        self.events.time = time;
        if now >= self.next_sweep {
            self.next_sweep = now + SWEEP_PERIOD;
            self.sweep(now);
        }
        if self.is_linked {
            self.schedule(now);
        } else {
            self.dialogues.break_off(now);
            self.wishes.queue.clear();
        }
    }

    /// Ends every visit, so that no tag that was seen goes without a verdict.
    pub fn finish(&mut self, time: SystemTime) {
        self.events.time = time;
        let Self { field, events, look_ups, .. } = self;
        field.close(|epc, visit, owed| {
            look_ups.extend(events.settle(epc, visit, owed, RUN_ENDED).map(LookUp::Event));
        });
    }

    pub fn poll_wish(&mut self) -> Option<Wish> {
        self.wishes.queue.pop_front()
    }

    /// The next step to take, whose result goes to [`handle_step`](Self::handle_step).
    pub fn poll_step(&mut self) -> Option<Step> {
        self.dialogues.steps.pop_front()
    }

    /// The verdicts that wait to be taken.
    pub fn backlog(&self) -> &[Verification] {
        &self.events.ready
    }

    /// The verdicts since the last call.
    pub fn take_verdicts(&mut self) -> Vec<Verification> {
        self.events.take()
    }

    /// What the operator should hear of, since the last call.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    /// The tags that have passed in their present visit, with each one's last read, if that was
    /// after `since`.
    pub fn passed(&self, since: Instant) -> impl Iterator<Item = (Epc, Instant)> {
        let visits = self.field.visits.iter();
        let passed = visits.filter(move |(_, visit)| visit.last_seen > since && visit.has_passed());
        passed.map(|(epc, visit)| (*epc, visit.last_seen))
    }

    pub fn load(&self) -> AirLoad {
        self.meter.load
    }

    pub fn kinds(&self) -> &[Kind] {
        &self.kinds
    }

    /// Whether this reader has a way to challenge such tags, or needs none.
    pub fn can_reach(&self, kind: &Kind) -> bool {
        self.routes.of(kind.scheme, kind.carriers) != Route::Unreachable
    }

    /// Whether such tags must be read more than once.
    pub fn needs_dialogue(&self, kind: &Kind) -> bool {
        matches!(self.routes.of(kind.scheme, kind.carriers), Route::Dialogue(_))
    }

    fn schedule(&mut self, now: Instant) {
        let Self { field, routes, challenges, dialogues, focus, wishes, .. } = self;
        let limits = routes.limits;
        if !self.expected.ranges.is_empty() && field.review_expected(now, limits.rereads) {
            challenges.plan_again();
        }
        if focus.is_due(now, field) {
            let needs = Needs {
                standby: &|| challenges.standby().collect(),
                dialogues: &|| dialogues.next_in_line(field, limits.orders),
                most_prefixes: limits.prefixes,
            };
            if let Some(prefixes) = focus.decide(now, field, &needs) {
                dialogues.handle_focus(&prefixes, wishes);
                wishes.queue.push_back(focus.change(now, prefixes, field));
            }
        }
        dialogues.advance(now, field.patience.link_delay, wishes);
        if now >= challenges.poll_timeout() {
            let room =
                Room { in_dialogue: &dialogues.tags(), dialogues_wait: dialogues.has_urgent() };
            challenges.advance(now, (field, routes, room), &mut self.rng, wishes);
        }
        let offer = Offer {
            orders: limits.orders.saturating_sub(challenges.wanted_count()),
            prefixes: &focus.prefixes,
            may_focus: Focus::could_pay(field, limits.prefixes),
        };
        while let Some(epc) = dialogues.begin_next(now, field, offer) {
            challenges.make_way(&epc, wishes);
        }
    }

    fn sweep(&mut self, now: Instant) {
        let Self { field, events, look_ups, makers, .. } = self;
        if look_ups.is_empty() {
            makers.forget_absent(field);
        }
        field.rounds.handle_silence(now, self.dialogues.longest_wait());
        let wait = CONFIRMATION_WAIT + 2 * field.patience.link_delay;
        for epc in field.urgent.keys() {
            let Some(at) = field.visits.get_index_of(epc) else { continue };
            let visit = &field.visits[at];
            let has_had_its_chance =
                !field.is_surely_here(visit) || !visit.has_tries_left(&field.patience);
            if has_had_its_chance && visit.unopposed_for(now).is_some_and(|waited| waited >= wait) {
                field.visits[at].uphold().into_iter().for_each(|event| events.release(event));
            }
        }
        self.meter.measure(now, field, self.routes.limits.rereads);
        field.sweep(now, |epc, visit, owed| {
            look_ups.extend(events.settle(epc, visit, owed, LEFT).map(LookUp::Event));
        });
        self.dialogues.sweep(now, field);
    }

    fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}
