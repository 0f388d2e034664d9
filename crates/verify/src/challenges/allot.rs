//! Which tags get the shared orders.
//!
//! Standby orders hold as much of the registry as they can without a tag that is here and needs
//! nothing, so that an arrival is challenged at its first read. Tags that these leave out are
//! put into groups: first the urgent ones, and if there are none, a few to be asked again.

use std::time::Instant;

use super::Room;
use crate::Pattern;
use crate::field::{Field, Standing, Visit};
use crate::pattern::cover::{Range, clear_ranges, group};
use crate::plan::Plan;
use crate::routes::Routes;

const MOST_STANDBY_ORDERS: usize = 8;
/// All of the registry, but for rounding.
const WHOLE: f32 = 0.9999;
const MOST_RECHECK_ORDERS: usize = 4;
/// In each round, one settled tag is asked again for this many in the field, and never fewer than
/// the least.
const TAGS_PER_RECHECK: usize = 16;
const LEAST_RECHECKS: usize = 8;
/// As many as one Gen2 round can hold.
const MOST_TAGS: usize = 32_768;
/// More urgent tags than this wait for a later plan.
const MOST_GROUPED: usize = 512;

/// What one order asks, and of whom.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Allotment {
    pub(super) pattern: Pattern,
    pub(super) plan: Plan,
    pub(super) is_standby: bool,
}

#[derive(Default)]
pub(super) struct Allotter {
    /// `None` until the registry's are known.
    pub(super) ranges: Option<Vec<Range>>,
    /// For each maker, what to ask of a tag before it is known which it is, and where its tags lie.
    pub(super) makers: Vec<(Plan, Vec<Range>)>,
    /// Where the expected tags lie, if there are any.
    pub(super) expected: Vec<Range>,
    /// Whether the last plan had a tag to leave out or to put into a group.
    pub(super) is_field_busy: bool,
    /// Where among the settled tags the rechecks begin, how many there are, and in which round.
    first_recheck: usize,
    recheck_count: usize,
    recheck_round: u32,
}

struct Tag<'a> {
    pattern: Pattern,
    visit: &'a Visit,
    role: Role,
}

/// Most pressing first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Urgent,
    /// Two chips may share its EPC.
    Twin,
    /// An antenna has read it that has had no answer from it, and may be reading another chip.
    Unheard,
    Recheck,
    /// It has just had its verdict, so an order costs nothing until the reader comes round again.
    JustSettled,
    Resting,
    /// It is urgent, but waits for the expected tags.
    Deferred,
    Bystander,
}

/// Whether no shared order should run on the tag.
#[inline]
pub(super) fn is_bystander(visit: &Visit) -> bool {
    visit.standing != Standing::Enrolled || visit.plan == Plan::default() || visit.needs_dialogue()
}

impl Allotment {
    pub(super) fn serves(&self, tag: &Pattern, visit: &Visit) -> bool {
        let is_near_enough = !visit.is_passed_over() || self.pattern == *tag;
        self.pattern.contains(tag) && suits(self.plan, visit) && is_near_enough
    }
}

/// A tag ignores another scheme's challenge, and the reader waits for it in vain.
fn suits(plan: Plan, visit: &Visit) -> bool {
    let only_reads_more = plan.covers(visit.plan) && plan.challenge == visit.plan.challenge;
    plan == visit.plan || only_reads_more && !visit.needs_own_plan
}

impl Allotter {
    /// What should be on the reader. Groups among `kept` stay while they are of use.
    pub(super) fn allot(
        &mut self,
        now: Instant,
        field: &Field,
        routes: &Routes,
        room: Room<'_>,
        kept: &[Allotment],
    ) -> Vec<Allotment> {
        let mut tags = survey(now, field, routes, room);
        let is_air_spare = !room.dialogues_wait && tags.iter().all(|tag| tag.role != Role::Urgent);
        for tag in &mut tags {
            if is_air_spare && tag.is_settled() && tag.visit.unheard_at != 0 {
                tag.role = Role::Unheard;
            }
        }
        self.choose_rechecks(&mut tags, field.rounds.whole_rounds);
        let limits = routes.limits;
        let share = if room.dialogues_wait { limits.orders.div_ceil(2) } else { limits.orders };
        let most = share.min(limits.renewed_orders);
        let mut orders = self.standby(now, (field, &tags), routes, most);
        if tags.iter().any(|tag| tag.role == Role::Urgent && !tag.is_served(&orders)) {
            orders.truncate(most / 2);
        }
        self.is_field_busy = tags.iter().any(|tag| tag.role != Role::JustSettled);

        let last_role = if is_air_spare { Role::Recheck } else { Role::Twin };
        let mut wanted = Vec::from_iter(tags.iter().filter(|tag| tag.role <= last_role));
        // The tag that was read longest ago is the likeliest to come next, unless it has left.
        let is_missing = |tag: &Tag<'_>| !field.is_surely_here(tag.visit);
        wanted.sort_by_key(|tag| {
            let last_seen = (tag.role == Role::Urgent).then_some(tag.visit.last_seen);
            (tag.role, is_missing(tag), !tag.visit.is_expected, last_seen)
        });
        let most = if is_air_spare { most.min(orders.len() + MOST_RECHECK_ORDERS) } else { most };
        for order in kept.iter().filter(|order| !order.is_standby) {
            let is_of_use =
                wanted.iter().any(|tag| tag.is_served(&[*order]) && !tag.is_served(&orders));
            let is_clear = avoided(&tags, order.plan).all(|tag| !order.pattern.contains(&tag));
            if is_of_use && is_clear && orders.len() < most {
                orders.push(*order);
            }
        }
        add_groups(&mut orders, wanted, &tags, most, limits.gaps);
        orders.retain(|order| order.plan.parts().count() <= limits.operations);
        let rechecks =
            tags.iter().filter(|tag| tag.role == Role::Recheck && tag.is_served(&orders));
        self.recheck_count = rechecks.count();
        orders
    }

    /// Neighbours are asked together, since few patterns hold them, and for a whole round, so that
    /// a clone is asked as well as its original.
    fn choose_rechecks(&mut self, tags: &mut [Tag<'_>], round: u32) {
        let count = LEAST_RECHECKS.max(tags.len() / TAGS_PER_RECHECK);
        tags.sort_unstable_by_key(|tag| (!tag.is_settled(), tag.pattern));
        let end = tags.partition_point(Tag::is_settled);
        let settled = &mut tags[..end];
        if std::mem::replace(&mut self.recheck_round, round) != round {
            self.first_recheck += self.recheck_count;
        }
        self.first_recheck %= settled.len().max(1);
        settled.rotate_left(self.first_recheck);
        let read_again = settled.iter_mut().filter(|tag| tag.visit.reads > 1);
        read_again.take(count).for_each(|tag| tag.role = Role::Recheck);
    }

    /// The registry and the makers get equal shares of the orders.
    fn standby(
        &self,
        now: Instant,
        (field, tags): (&Field, &[Tag<'_>]),
        routes: &Routes,
        most: usize,
    ) -> Vec<Allotment> {
        let own = (routes.first_plan, self.ranges.as_deref().unwrap_or(&[Range::ANY]));
        let makers = self.makers.iter().map(|(plan, ranges)| (*plan, &ranges[..]));
        let mut owners = Vec::from_iter([own].into_iter().chain(makers));
        owners.retain(|(plan, _)| *plan != Plan::default());
        let mut orders = Vec::new();
        for &(plan, ranges) in &owners {
            let ranges = match (field.are_expected_waiting, owners.len()) {
                (false, _) => ranges,
                (true, 1) => &self.expected,
                (true, _) => &Range::meeting(&self.expected, ranges),
            };
            let share = most.div_ceil(owners.len());
            let prefixes = clear_prefixes(now, (field, tags), routes, (plan, ranges), share);
            let standby = |pattern| Allotment { pattern, plan, is_standby: true };
            orders.extend(prefixes.into_iter().map(standby));
        }
        orders.truncate(most);
        orders
    }
}

/// Prefixes that hold much of `ranges`, and no tag that an order with `plan` must leave out.
fn clear_prefixes(
    now: Instant,
    (field, tags): (&Field, &[Tag<'_>]),
    routes: &Routes,
    (plan, ranges): (Plan, &[Range]),
    most: usize,
) -> Vec<Pattern> {
    let counts = ((most / 2).min(MOST_STANDBY_ORDERS), most.min(MOST_STANDBY_ORDERS));
    let mut avoided = Vec::from_iter(avoided(tags, plan));
    let (prefixes, _) = clear_ranges(ranges, &avoided, counts);
    if routes.limits.rereads {
        return prefixes;
    }
    // A foreign tag that is read only once may still have others behind it. They are left out too,
    // unless that would cost an enrolled tag its only read.
    let is_foreign =
        |visit: &Visit| visit.standing == Standing::Foreign && field.may_be_here(visit, now);
    let foreign = field.visits.iter().filter(|(_, visit)| is_foreign(visit));
    avoided.extend(foreign.take(MOST_TAGS).map(|(epc, _)| Pattern::of(epc)));
    let (narrower, share) = clear_ranges(ranges, &avoided, (counts.0, most / 2));
    if share > WHOLE { narrower } else { prefixes }
}

impl Tag<'_> {
    fn is_settled(&self) -> bool {
        matches!(self.role, Role::JustSettled | Role::Resting)
    }

    fn is_served(&self, orders: &[Allotment]) -> bool {
        orders.iter().any(|order| order.serves(&self.pattern, self.visit))
    }
}

/// The tags that the reader may read again.
fn survey<'a>(now: Instant, field: &'a Field, routes: &Routes, room: Room<'_>) -> Vec<Tag<'a>> {
    let mut tags = Vec::new();
    for (epc, visit) in &field.visits {
        let role = if is_bystander(visit) || visit.by_dialogue && room.in_dialogue.contains(epc) {
            Role::Bystander
        } else if visit.is_urgent() && field.is_deferred(visit) {
            Role::Deferred
        } else if visit.is_urgent() {
            Role::Urgent
        } else if visit.twin_checks > 0 {
            Role::Twin
        } else if visit.is_resting {
            Role::Resting
        } else {
            Role::JustSettled
        };
        let may_come_again = routes.limits.rereads || visit.reads > 1 || role == Role::Urgent;
        let has_room = tags.len() < MOST_TAGS || role == Role::Urgent && tags.len() < 2 * MOST_TAGS;
        if may_come_again && has_room && field.may_be_here(visit, now) {
            tags.push(Tag { pattern: Pattern::of(epc), visit, role });
        }
    }
    tags
}

/// The tags that an order with this plan must leave out.
fn avoided(tags: &[Tag<'_>], plan: Plan) -> impl Iterator<Item = Pattern> {
    let is_avoided = move |tag: &&Tag<'_>| tag.role >= Role::Resting || !suits(plan, tag.visit);
    tags.iter().filter(is_avoided).map(|tag| tag.pattern)
}

fn add_groups(
    orders: &mut Vec<Allotment>,
    mut wanted: Vec<&Tag<'_>>,
    tags: &[Tag<'_>],
    most: usize,
    gaps: bool,
) {
    wanted.retain(|tag| !tag.is_served(orders));
    wanted.truncate(MOST_GROUPED);
    while let Some(seed) = wanted.first().filter(|_| orders.len() < most) {
        let plan = seed.visit.plan;
        let may_join = |tag: &&&Tag<'_>| {
            tag.visit.plan == plan && !tag.visit.is_passed_over() && !seed.visit.is_passed_over()
        };
        let members = Vec::from_iter(wanted.iter().filter(may_join).map(|tag| tag.pattern));
        let pattern = group(seed.pattern, &members, &Vec::from_iter(avoided(tags, plan)), gaps);
        let order = Allotment { pattern, plan, is_standby: false };
        wanted.retain(|tag| !tag.is_served(&[order]));
        orders.push(order);
    }
}
