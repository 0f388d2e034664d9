//! Keeps fresh challenges on the reader, for the tags that can share one.

mod allot;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use tagvouch_gen2::Epc;

use crate::field::{Field, Visit};
use crate::pattern::cover::Range;
use crate::plan::Plan;
use crate::routes::Routes;
use crate::wish::Wishes;
use crate::{Issued, MakerId, OrderId, Pattern, Tags};
use allot::{Allotment, Allotter, is_bystander};

/// A challenge is replaced this soon, so that even its last answers have most of its lifetime in
/// which to arrive. Over a slow link it is replaced sooner.
const TURN: Duration = Duration::from_millis(250);
const SHORTEST_TURN: Duration = Duration::from_millis(50);
/// Expired challenges are remembered for this long, to tell a late answer from none.
const REMEMBERED: Duration = Duration::from_secs(10);
/// When answers that nobody needed outnumber the others by this many, the reader has come round
/// to the tags that have their verdicts.
const MOST_WASTED: u8 = 4;

/// One shared order as it was issued.
pub(crate) struct Challenge {
    pub(crate) id: OrderId,
    pub(crate) plan: Plan,
    pub(crate) message: Vec<u8>,
    /// What the maker that issued the message calls it.
    pub(crate) makers_id: Option<Arc<str>>,
    /// When it was made: the earliest that anyone else can have known it.
    pub(crate) issued: Instant,
    pub(crate) lifetime: Duration,
}

struct InForce {
    id: OrderId,
    allotment: Allotment,
    /// Whether the reader has confirmed it.
    is_placed: bool,
}

pub(crate) struct Challenges {
    /// Whether the reader refused the last order.
    pub(crate) is_refused: bool,
    allotter: Allotter,
    /// What should be on the reader. Dialogues may leave no room for all of it.
    wanted: Vec<Allotment>,
    in_force: Vec<InForce>,
    /// Oldest first.
    issued: VecDeque<Challenge>,
    /// The makers' freshest.
    offered: Vec<(MakerId, Issued)>,
    least_lifetime: Duration,
    next_turn: Instant,
    next_survey: Instant,
    /// Whether the field has changed: enough to plan again at the next turn, or at once.
    is_stale: bool,
    is_pressing: bool,
    wasted: u8,
}

/// What dialogues leave of the reader.
#[derive(Clone, Copy)]
pub(crate) struct Room<'a> {
    /// The tags that have orders of their own.
    pub(crate) in_dialogue: &'a [Epc],
    pub(crate) dialogues_wait: bool,
}

impl Challenges {
    pub(crate) fn new(now: Instant, least_lifetime: Duration) -> Self {
        Self {
            is_refused: false,
            allotter: Allotter::default(),
            wanted: Vec::new(),
            in_force: Vec::new(),
            issued: VecDeque::new(),
            offered: Vec::new(),
            least_lifetime,
            next_turn: now,
            next_survey: now,
            is_stale: true,
            is_pressing: false,
            wasted: 0,
        }
    }

    /// Begins on a reader that has no orders.
    pub(crate) fn handle_link(&mut self, now: Instant) {
        let allotter = std::mem::take(&mut self.allotter);
        let offered = std::mem::take(&mut self.offered);
        *self = Self { allotter, offered, ..Self::new(now, self.least_lifetime) };
    }

    pub(crate) fn handle_ranges(&mut self, ranges: Vec<Range>) {
        self.allotter.ranges = Some(ranges);
        self.plan_again();
    }

    pub(crate) fn handle_expected(&mut self, ranges: Vec<Range>) {
        self.allotter.expected = ranges;
        self.plan_again();
    }

    /// For each maker, what to ask of a tag before it is known which it is, and where its tags lie.
    pub(crate) fn handle_makers(&mut self, makers: Vec<(Plan, Vec<Range>)>) {
        self.allotter.makers = makers;
        self.plan_again();
    }

    pub(crate) fn handle_offer(&mut self, maker: MakerId, challenges: &[Issued]) {
        let before = self.offered.len();
        self.offered.retain(|(other, _)| *other != maker);
        self.offered.extend(challenges.iter().map(|issued| (maker, issued.clone())));
        self.is_pressing |= self.offered.len() > before;
    }

    pub(crate) fn plan_again(&mut self) {
        self.is_pressing = true;
    }

    pub(crate) fn handle_placed(&mut self, id: OrderId) {
        if let Some(order) = self.in_force.iter_mut().find(|order| order.id == id) {
            order.is_placed = true;
            self.is_refused = false;
        }
    }

    /// The order is tried again at the next turn.
    pub(crate) fn handle_refusal(&mut self, id: OrderId) {
        self.is_refused |= self.find(id).is_some();
        self.in_force.retain(|order| order.id != id);
    }

    #[inline]
    pub(crate) fn find(&self, id: OrderId) -> Option<&Challenge> {
        // Nearly every answer is to one of the newest.
        let found = self.issued.iter().rfind(|challenge| challenge.id <= id);
        found.filter(|challenge| challenge.id == id)
    }

    /// How many of the reader's orders should be shared ones.
    pub(crate) fn wanted_count(&self) -> usize {
        self.wanted.len()
    }

    /// The prefixes under which enrolled tags are challenged as soon as they arrive.
    pub(crate) fn standby(&self) -> impl Iterator<Item = Pattern> {
        self.wanted.iter().filter(|it| it.is_standby).map(|it| it.pattern)
    }

    /// Whether an order that the reader has confirmed should have run on this tag.
    pub(crate) fn is_placed_for(&self, epc: &Epc) -> bool {
        let tag = Pattern::of(epc);
        self.in_force.iter().any(|order| order.is_placed && order.allotment.pattern.contains(&tag))
    }

    /// Takes a read after it has been judged. `order` is the shared one that ran on the tag.
    #[inline]
    pub(crate) fn handle_read(
        &mut self,
        (epc, visit): (&Epc, &Visit),
        was_urgent: bool,
        order: Option<OrderId>,
        routes: &Routes,
    ) {
        self.is_stale |= visit.reads > 1 || order.is_none();
        if is_bystander(visit) {
            let is_hit = self.in_force.iter().any(|in_force| Some(in_force.id) == order);
            self.is_pressing |= is_hit && (routes.limits.rereads || visit.reads > 1);
        } else if visit.is_urgent() {
            let tag = Pattern::of(epc);
            self.is_pressing |= !self.wanted.iter().any(|it| it.serves(&tag, visit));
        } else if order.is_some() && was_urgent {
            self.wasted = self.wasted.saturating_sub(1);
        } else if order.is_some() && !visit.is_resting {
            self.wasted = self.wasted.saturating_add(1);
            self.is_pressing |= self.wasted >= MOST_WASTED;
        }
    }

    /// Withdraws the orders that would run on this tag in place of its own.
    pub(crate) fn make_way(&mut self, epc: &Epc, wishes: &mut Wishes) {
        let tag = Pattern::of(epc);
        self.wanted.retain(|it| !it.pattern.contains(&tag));
        for order in self.in_force.extract_if(.., |order| order.allotment.pattern.contains(&tag)) {
            wishes.withdraw(order.id);
            self.is_pressing = true;
        }
    }

    pub(crate) fn poll_timeout(&self) -> Instant {
        if self.is_pressing { self.next_turn.min(self.next_survey) } else { self.next_turn }
    }

    pub(crate) fn advance(
        &mut self,
        now: Instant,
        (field, routes, room): (&mut Field, &Routes, Room<'_>),
        rng: &mut StdRng,
        wishes: &mut Wishes,
    ) {
        if now < self.poll_timeout() {
            return;
        }
        let is_turn = now >= self.next_turn;
        // Tags that were left out may have gone, which no read shows.
        self.is_stale |= self.allotter.is_field_busy;
        if now >= self.next_survey && (self.is_pressing || self.is_stale) {
            if self.wasted >= MOST_WASTED {
                self.wasted = 0;
                field.visits.values_mut().for_each(|visit| visit.is_resting = !visit.is_urgent());
            }
            let kept = if is_turn { &[][..] } else { &self.wanted };
            self.wanted = self.allotter.allot(now, field, routes, room, kept);
            self.next_survey = now + field.survey_gap();
            self.is_pressing = false;
            self.is_stale &= !is_turn;
        }
        let free = routes.limits.orders.saturating_sub(room.in_dialogue.len());
        self.renew(now, is_turn, free, rng, wishes);
        if is_turn {
            self.next_turn = now + self.turn(field.patience.link_delay);
            while self.issued.front().is_some_and(|it| now > it.issued + it.lifetime + REMEMBERED) {
                self.issued.pop_front();
            }
        }
    }

    fn turn(&self, link_delay: Duration) -> Duration {
        let lifetimes = self.wanted.iter().filter_map(|it| it.plan.lifetime());
        let Some(lifetime) = lifetimes.min() else { return TURN };
        let usable = lifetime.max(self.least_lifetime).saturating_sub(link_delay);
        if usable.is_zero() { TURN } else { (usable * 3 / 4).clamp(SHORTEST_TURN, TURN) }
    }

    /// With its maker's id for it. `None` while that maker gives no challenge.
    fn message_for(&self, plan: Plan, rng: &mut StdRng) -> Option<(Vec<u8>, Option<Arc<str>>)> {
        let Some(maker) = plan.maker else {
            return Some((plan.challenge.map(|it| it.challenge(rng)).unwrap_or_default(), None));
        };
        let fits = |it: &&(_, Issued)| it.0 == maker && Some(it.1.scheme) == plan.challenge;
        let (_, issued) = self.offered.iter().find(fits)?;
        Some((issued.message.clone(), Some(issued.id.clone())))
    }

    /// Each old order serves until a new one is ready.
    fn renew(
        &mut self,
        now: Instant,
        all: bool,
        free: usize,
        rng: &mut StdRng,
        wishes: &mut Wishes,
    ) {
        let wanted = &self.wanted[..free.min(self.wanted.len())];
        let is_outdated = |order: &mut InForce| all || !wanted.contains(&order.allotment);
        let mut outdated = Vec::from_iter(self.in_force.extract_if(.., is_outdated)).into_iter();
        for &allotment in wanted {
            if self.in_force.iter().any(|order| order.allotment == allotment) {
                continue;
            }
            let Allotment { pattern, plan, .. } = allotment;
            let Some((message, makers_id)) = self.message_for(plan, rng) else { continue };
            let id = wishes.place(Tags::Matching(pattern), plan.operations(&message), false);
            let lifetime = plan.lifetime().unwrap_or_default().max(self.least_lifetime);
            self.issued.push_back(Challenge {
                id,
                plan,
                message,
                makers_id,
                issued: now,
                lifetime,
            });
            self.in_force.push(InForce { id, allotment, is_placed: false });
            outdated.next().into_iter().for_each(|order| wishes.withdraw(order.id));
        }
        outdated.for_each(|order| wishes.withdraw(order.id));
    }
}
