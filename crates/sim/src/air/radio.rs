use std::time::Duration;

use tagvouch_gen2::air::{
    Bits, Command, DivideRatio, Flag, LinkTiming, Query, Reply, Sel, Select, Session, Step, crc16,
};
use tagvouch_gen2::chips::ChipModel;
use tagvouch_gen2::{Epc, Pc};

use super::field::{Field, Heard};
use super::memory::to_words;
use super::{Carrier, KeySource, Signal};
use crate::Scenario;

/// The constant C of Gen2's sample Q algorithm, which may lie between 0.1 and 0.5.
const Q_STEP: f32 = 0.3;

/// The reader's side of Gen2: runs inventory rounds, one slot at a time.
pub(crate) struct Radio {
    /// How far the air has been simulated.
    pub(crate) clock: Duration,
    /// Whether commands and replies move the clock.
    pub(crate) timed: bool,
    pub(crate) field: Field,
    pub(super) time_percent: u32,
    round: Option<Round>,
    frame: Bits,
}

/// One visit to one antenna: power up, Select, then a round for each target.
#[derive(Debug, Clone)]
pub(crate) struct Search {
    pub(crate) carrier: Carrier,
    pub(crate) link: LinkTiming,
    pub(crate) selects: Vec<Select>,
    pub(crate) sel: Sel,
    pub(crate) session: Session,
    pub(crate) targets: &'static [Flag],
    /// How many tags to expect.
    pub(crate) population: u16,
}

/// What one slot brought.
pub(crate) enum Slot {
    /// A tag gave its EPC, and can be accessed until the next slot.
    Read(Singulated),
    Empty,
    /// A collision, or a lost EPC.
    Spoiled,
    /// The search is over and the carrier is off.
    Finished,
}

/// The tag that has the reader's attention.
pub(crate) struct Singulated {
    pub(crate) pc: Pc,
    pub(crate) epc: Epc,
    pub(crate) signal: Signal,
    pub(super) rn: u16,
    pub(super) handle: Option<u16>,
    /// The access password that the tag has accepted, or 0.
    pub(super) password: u32,
}

struct Round {
    link: LinkTiming,
    query: Query,
    later_targets: &'static [Flag],
    q: u8,
    /// The Q algorithm's estimate, which `q` follows.
    q_estimate: f32,
    /// `None` before the Query.
    slots_left: Option<u32>,
    /// Whether a tag is known to have missed its slot since slots were last drawn.
    spoiled: bool,
}

impl Singulated {
    pub(crate) fn crc(&self) -> u16 {
        crc16(&[&self.pc.0.to_be_bytes(), self.epc.as_bytes()].concat())
    }
}

impl Radio {
    pub(crate) fn new(scenario: &Scenario, keys: &mut KeySource<'_>) -> Self {
        Self {
            clock: Duration::ZERO,
            timed: true,
            field: Field::new(scenario, keys),
            time_percent: LinkTiming::READER_TIME_PERCENT,
            round: None,
            frame: Bits::default(),
        }
    }

    pub(crate) fn is_searching(&self) -> bool {
        self.round.is_some()
    }

    pub(crate) fn begin(&mut self, search: &Search) {
        self.field.power_up(search.carrier, self.clock);
        let Some((&target, later_targets)) = search.targets.split_first() else { return };
        let query = Query {
            divide_ratio: DivideRatio::SixtyFourThirds,
            encoding: search.link.encoding(),
            pilot_tone: true,
            sel: search.sel,
            session: search.session,
            target,
            q: u32::from(search.population).next_power_of_two().ilog2().clamp(1, 15) as u8,
        };
        self.round = Some(Round::new(search.link, query, later_targets));
        for select in &search.selects {
            self.send(&Command::Select(select.clone()));
        }
    }

    /// Switches the carrier off.
    pub(crate) fn stop(&mut self) {
        self.field.power_down(self.clock);
        self.round = None;
    }

    pub(crate) fn next_slot(&mut self) -> Slot {
        let Some(command) = self.round.as_mut().and_then(Round::open_slot) else {
            self.stop();
            return Slot::Finished;
        };
        let (slot, q_change) = match self.send(&command) {
            Heard::Silence => (Slot::Empty, -Q_STEP),
            Heard::One(Reply::Rn16(rn)) => (self.acknowledge(rn), 0.0),
            _ => (Slot::Spoiled, Q_STEP),
        };
        if let Some(round) = &mut self.round {
            round.q_estimate = (round.q_estimate + q_change).clamp(0.0, 15.0);
            round.spoiled |= matches!(slot, Slot::Spoiled);
        }
        slot
    }

    fn acknowledge(&mut self, rn: u16) -> Slot {
        let Heard::One(Reply::Epc(pc, epc)) = self.send(&Command::Ack { rn }) else {
            self.send(&Command::Nak);
            return Slot::Spoiled;
        };
        let signal = self.field.signal(self.clock);
        Slot::Read(Singulated { pc, epc, signal, rn, handle: None, password: 0 })
    }

    /// The first 96 bits of the TID of the tag just read, as Impinj's FastID appends them to the EPC.
    /// Other makers' chips send nothing.
    pub(crate) fn fast_id(&mut self) -> Vec<u16> {
        if !ChipModel::of(self.field.speaker_tid()).is_some_and(|model| model.fast_id) {
            return Vec::new();
        }
        let mut words = to_words(self.field.speaker_tid());
        words.truncate(6);
        if let Some(link) = self.link() {
            self.wait(link.reply_time(16 * words.len()) - link.reply_time(0));
        }
        words
    }

    fn link(&self) -> Option<LinkTiming> {
        self.round.as_ref().filter(|_| self.timed).map(|round| round.link)
    }

    /// Sends a command, waits for what follows, and charges the time.
    pub(super) fn send(&mut self, command: &Command) -> Heard {
        let heard = self.field.transmit(command, self.clock);
        if let Some(link) = self.link() {
            command.encode_into(&mut self.frame);
            let after = match &heard {
                Heard::Silence => link.silence_time(),
                Heard::One(reply) => link.reply_time(reply.bit_len()),
                Heard::Collision => link.reply_time(16),
            };
            self.wait((link.command_time(&self.frame) + after) * self.time_percent / 100);
        }
        heard
    }

    pub(super) fn wait(&mut self, time: Duration) {
        if self.timed {
            self.clock += time;
        }
    }
}

impl Round {
    fn new(link: LinkTiming, query: Query, later_targets: &'static [Flag]) -> Self {
        let (q, q_estimate) = (query.q, query.q.into());
        Self { link, query, later_targets, q, q_estimate, slots_left: None, spoiled: false }
    }

    /// The command that opens the next slot, or `None` when every target has had a whole frame of
    /// slots with no tag left over.
    fn open_slot(&mut self) -> Option<Command> {
        let session = self.query.session;
        let wanted = self.q_estimate.round() as u8;
        let adjust = |step| Command::QueryAdjust(session, step);
        let (command, q) = match self.slots_left {
            None => (Command::Query(self.query), self.q),
            Some(0) if !self.spoiled => {
                let (&target, later_targets) = self.later_targets.split_first()?;
                *self = Self::new(self.link, Query { target, ..self.query }, later_targets);
                return self.open_slot();
            }
            Some(_) if wanted > self.q => (adjust(Step::Up), self.q + 1),
            Some(_) if wanted < self.q => (adjust(Step::Down), self.q - 1),
            Some(0) => (adjust(Step::Keep), self.q),
            Some(left) => {
                self.slots_left = Some(left - 1);
                return Some(Command::QueryRep(session));
            }
        };
        self.q = q;
        self.slots_left = Some((1 << q) - 1);
        self.spoiled = false;
        Some(command)
    }
}
