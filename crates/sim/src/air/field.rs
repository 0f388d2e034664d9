use std::sync::Arc;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use smart_default::SmartDefault;
use tagvouch_gen2::air::{Command, Query, Reply, Step};
use tagvouch_gen2::{Bank, Epc};

use super::tag::{State, Tag};
use super::{KeySource, Moment, PairSource, Random, StateSource, personalise};
use crate::scenario::{PORTS, Placement};
use crate::{Scenario, WorkLog};

/// The most tags in one round: as many as a Query can open slots. In a larger crowd nearly every
/// slot would collide, so the rest wait for the next round, as if shaded by their neighbours.
const CROWD: usize = 1 << 15;

/// The transmit power at which a scenario gives a tag's RSSI.
const REFERENCE_DBM: f32 = 30.0;
/// What a tag loses in reflecting the carrier. An assumption.
const BACKSCATTER_LOSS_DB: f32 = 10.0;
/// NXP's figures for UCODE DNA Track.
const READ_SENSITIVITY_DBM: f32 = -19.0;
const WRITE_SENSITIVITY_DBM: f32 = -11.0;

/// The tags, and the air between them and the antennas.
///
/// No tag keeps a slot counter. Each slot instead takes every waiting tag with a chance of one in
/// the slots that are left. That is the same lottery, but QueryAdjust need not visit every tag.
#[derive(SmartDefault)]
pub(crate) struct Field {
    tags: Vec<Tag>,
    #[default(Random::seed_from_u64(0))]
    random: Random,
    persistence: Duration,
    carrier: Carrier,
    /// These four hold indices into `tags`.
    powered: Vec<usize>,
    /// In the round, with their slot still to come.
    waiting: Vec<usize>,
    /// Their slot passed without success; they draw again at QueryAdjust.
    missed: Vec<usize>,
    /// In the current slot.
    engaged: Vec<usize>,
    q: u8,
    slots_left: u32,
    /// For each antenna and target, where in `powered` the next crowd begins.
    turns: [[usize; 2]; PORTS as usize + 1],
    /// The tag whose reply was heard last.
    speaker: usize,
    real_time: bool,
    /// How long the last command kept a simulated processor busy.
    pub(super) busy: Duration,
    pub(crate) log: WorkLog,
}

/// What an antenna transmits, and how well it listens.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Carrier {
    pub(crate) antenna: u16,
    pub(crate) power_dbm: f32,
    /// Weaker replies go unheard.
    pub(crate) sensitivity_dbm: f32,
}

/// How a reply arrived.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Signal {
    pub(crate) rssi_dbm: f32,
    /// The distance at which free space has this path's loss, less the way travelled.
    pub(crate) distance_m: f64,
    pub(crate) speed_mps: f32,
}

#[derive(Debug, PartialEq)]
pub(super) enum Heard {
    Silence,
    One(Reply),
    Collision,
}

impl Carrier {
    fn rssi_dbm(&self, placement: &Placement) -> f32 {
        placement.rssi_dbm + self.power_dbm - REFERENCE_DBM
    }

    fn power_at_tag_dbm(&self, placement: &Placement) -> f32 {
        self.power_dbm - path_loss_db(placement)
    }

    fn reaches(&self, placement: &Placement, now: Duration) -> bool {
        placement.antennas >> self.antenna & 1 == 1
            && self.power_at_tag_dbm(placement) >= READ_SENSITIVITY_DBM
            && placement.is_present(now)
    }
}

/// One way.
fn path_loss_db(placement: &Placement) -> f32 {
    (REFERENCE_DBM - BACKSCATTER_LOSS_DB - placement.rssi_dbm) / 2.0
}

impl Field {
    pub(super) fn new(scenario: &Scenario, keys: &mut KeySource<'_>) -> Self {
        let log = WorkLog::default();
        let tag = |plan| Tag::new(plan, personalise::processor(plan, scenario.seed, keys, &log));
        Self {
            tags: scenario.tags().map(tag).collect(),
            random: Random::seed_from_u64(scenario.seed),
            persistence: scenario.persistence,
            real_time: scenario.real_time,
            log,
            ..Self::default()
        }
    }

    pub(crate) fn resume(&mut self, states: &mut StateSource<'_>) {
        let processors = self.tags.iter_mut().filter_map(|tag| tag.processor.as_mut());
        processors.for_each(|processor| processor.resume(states));
    }

    pub(crate) fn issue(&mut self, pairs: &mut PairSource<'_>) {
        let processors = self.tags.iter_mut().filter_map(|tag| tag.processor.as_mut());
        // Making a pair takes far longer than making a tag.
        let mut made = std::collections::HashMap::new();
        let pairs: &mut PairSource<'_> = &mut |scheme, number| {
            made.entry((scheme.name(), number)).or_insert_with(|| pairs(scheme, number)).clone()
        };
        processors.for_each(|processor| processor.issue(pairs, &mut self.random));
    }

    /// Takes in the tags of another field, whose times then count from `now`.
    pub(crate) fn absorb(&mut self, other: Self, now: Duration) {
        for mut tag in other.tags {
            let placement = Arc::make_mut(&mut tag.placement);
            placement.arrive = placement.arrive.saturating_add(now);
            if let Some(log) = tag.processor.as_mut().and_then(|processor| processor.log.as_mut()) {
                *log = self.log.clone();
            }
            self.tags.push(tag);
        }
    }

    /// A tag keeps its place in `tags`, since a round may be under way, but is never present again.
    pub(crate) fn withdraw(&mut self, epc: &Epc) {
        for tag in &mut self.tags {
            if tag.memory.epc() == *epc || tag.processor.as_ref().is_some_and(|it| it.epc == *epc) {
                Arc::make_mut(&mut tag.placement).arrive = Duration::MAX;
            }
        }
    }

    pub(crate) fn tag_count(&self) -> usize {
        self.tags.len()
    }

    pub(super) fn power_up(&mut self, carrier: Carrier, now: Duration) {
        self.power_down(now);
        self.carrier = carrier;
        for (index, tag) in self.tags.iter_mut().enumerate() {
            if carrier.reaches(&tag.placement, now) && tag.state != State::Killed {
                tag.power_up(now, self.persistence, &mut self.random);
                self.powered.push(index);
            }
        }
    }

    pub(super) fn power_down(&mut self, now: Duration) {
        self.end_round(now);
        for index in self.powered.drain(..) {
            self.tags[index].power_down(now);
        }
    }

    /// Gives a command to the tags that it concerns, and returns what the reader hears.
    pub(super) fn transmit(&mut self, command: &Command, now: Duration) -> Heard {
        match command {
            Command::Select(select) => {
                self.end_round(now);
                self.powered.iter().for_each(|&index| self.tags[index].select(select, now));
                return Heard::Silence;
            }
            Command::Query(query) => self.begin_round(query, now),
            Command::QueryRep(_) => self.end_slot(now),
            Command::QueryAdjust(_, step) => {
                self.end_slot(now);
                self.waiting.append(&mut self.missed);
                self.open_frame(match step {
                    Step::Up => self.q + 1,
                    Step::Keep => self.q,
                    Step::Down => self.q.saturating_sub(1),
                });
            }
            _ => return self.converse(command, now),
        }
        self.draw();
        let bid = |tag: &mut Tag, moment: Moment<'_>| Some(tag.bid(moment.random));
        self.listen(now, |placement| placement.lost_replies, bid)
    }

    fn begin_round(&mut self, query: &Query, now: Duration) {
        self.end_round(now);
        let turn = &mut self.turns[usize::from(self.carrier.antenna)][query.target as usize];
        let first = (*turn).min(self.powered.len());
        for place in (first..self.powered.len()).chain(0..first) {
            if self.waiting.len() == CROWD {
                *turn = place;
                break;
            }
            if self.tags[self.powered[place]].join(query) {
                self.waiting.push(self.powered[place]);
            }
        }
        self.open_frame(query.q);
    }

    fn open_frame(&mut self, q: u8) {
        self.q = q.min(15);
        self.slots_left = 1 << self.q;
    }

    fn end_round(&mut self, now: Duration) {
        self.end_slot(now);
        self.waiting.clear();
        self.missed.clear();
    }

    fn end_slot(&mut self, now: Duration) {
        for index in self.engaged.drain(..) {
            self.tags[index].end_slot(now);
            if self.tags[index].state == State::Arbitrate {
                self.missed.push(index);
            }
        }
    }

    /// Moves the tags whose slot this is from `waiting` to `engaged`, skipping the others in
    /// geometrically distributed strides.
    fn draw(&mut self) {
        if self.slots_left <= 1 {
            self.slots_left = 0;
            return self.engaged.append(&mut self.waiting);
        }
        let log_of_miss = (-1.0 / f64::from(self.slots_left)).ln_1p();
        self.slots_left -= 1;
        let mut place = self.waiting.len();
        while place > 0 {
            let skipped = ((1.0 - self.random.random::<f64>()).ln() / log_of_miss) as usize;
            let Some(next) = (place - 1).checked_sub(skipped) else { break };
            place = next;
            self.engaged.push(self.waiting.swap_remove(place));
        }
    }

    fn converse(&mut self, command: &Command, now: Duration) -> Heard {
        let loss: fn(&Placement) -> f64 = match command {
            Command::Ack { .. } => |placement| placement.lost_replies,
            Command::ReqRn { .. } | Command::Access { .. } => |_| 0.0,
            _ => |placement| placement.lost_answers,
        };
        let heard = self.listen(now, loss, |tag, moment| tag.hear(command, moment));
        if command.handle().is_some() {
            // A tag that refused a password sits out the round, which could otherwise never end.
            self.engaged.retain(|&index| self.tags[index].state != State::Arbitrate);
        }
        heard
    }

    /// Lets every tag in the slot speak.
    fn listen(
        &mut self,
        now: Duration,
        loss: fn(&Placement) -> f64,
        speak: impl Fn(&mut Tag, Moment<'_>) -> Option<Reply>,
    ) -> Heard {
        let mut heard = Heard::Silence;
        self.engaged.retain(|&index| self.tags[index].placement.is_present(now));
        for &index in &self.engaged {
            let tag = &mut self.tags[index];
            let can_write = self.carrier.power_at_tag_dbm(&tag.placement) >= WRITE_SENSITIVITY_DBM;
            let moment = Moment {
                random: &mut self.random,
                can_write,
                now,
                timed: self.real_time,
                busy: &mut self.busy,
            };
            let Some(reply) = speak(tag, moment) else { continue };
            let loss = loss(&tag.placement);
            let faint = self.carrier.rssi_dbm(&tag.placement) < self.carrier.sensitivity_dbm;
            if faint || loss > 0.0 && self.random.random_bool(loss) {
                continue;
            }
            self.speaker = index;
            heard =
                if matches!(heard, Heard::Silence) { Heard::One(reply) } else { Heard::Collision };
        }
        heard
    }

    /// How the last reply arrived.
    pub(super) fn signal(&self, now: Duration) -> Signal {
        let placement = &self.tags[self.speaker].placement;
        // Free space loses 31.7 dB in the first metre at 915 MHz.
        let start_m = 10_f32.powf((path_loss_db(placement) - 31.7) / 20.0);
        Signal {
            rssi_dbm: self.carrier.rssi_dbm(placement),
            distance_m: f64::from(start_m) - f64::from(placement.speed_mps) * now.as_secs_f64(),
            speed_mps: placement.speed_mps,
        }
    }

    /// The TID of the tag that replied last.
    pub(super) fn speaker_tid(&self) -> &[u8] {
        self.tags[self.speaker].memory.bank(Bank::Tid)
    }
}
