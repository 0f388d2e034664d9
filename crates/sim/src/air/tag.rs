use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use rand::RngExt;
use tagvouch_auth::{Via, mailbox};
use tagvouch_gen2::air::{
    Command, Flag, FlagChange, Query, Reply, Sel, Select, SelectTarget, Session, TagError,
};
use tagvouch_gen2::chips::ChipModel;
use tagvouch_gen2::{Bank, Epc};

use super::key_memory::KeyMemory;
use super::mailbox::Mailbox;
use super::memory::{Memory, Password};
use super::processor::{Processor, Program};
use super::{Moment, Random};
use crate::TagPlan;
use crate::scenario::Placement;

/// Gen2 allows 0.5 to 5 s.
const S1_PERSISTENCE: Duration = Duration::from_secs(1);
/// How long a tag that computes lives on its stored charge, as it must while the reader turns to
/// its other antennas. An assumption.
const RESERVE: Duration = Duration::from_secs(1);

/// A Gen2 tag's state machine. Its slot counter is kept by the field.
pub(super) struct Tag {
    pub(super) state: State,
    pub(super) memory: Memory,
    pub(super) placement: Arc<Placement>,
    /// By [`SelectTarget::code`]: whether each session's flag is A, then SL.
    flags: [bool; 5],
    session: Session,
    s1_changed: Duration,
    /// `None` until it has been in a field.
    last_powered: Option<Duration>,
    /// The last random number sent, which covers the next word that the reader sends.
    rn: u16,
    handle: u16,
    upper_half: Option<(Password, u16)>,
    pub(super) processor: Option<Box<Processor>>,
    mailbox: Option<Box<Mailbox>>,
    model: Option<&'static ChipModel>,
    key_memory: Option<Box<KeyMemory>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Ready,
    Arbitrate,
    Reply,
    Acknowledged,
    Open,
    Secured,
    Killed,
}

const S1: usize = Session::S1 as usize;
const SL: usize = 4;

impl Tag {
    pub(super) fn new(plan: &TagPlan, processor: Option<Processor>) -> Self {
        let has_mailbox = processor.as_ref().is_some_and(|processor| processor.has(Via::Mailbox));
        let stored = match processor.as_ref().map(|processor| &processor.program) {
            _ if has_mailbox => &mailbox::MARKER,
            Some(Program::Scheme(tag)) => tag.stored(),
            _ => &[],
        };
        Self {
            state: State::Ready,
            memory: Memory::new(plan, stored),
            placement: plan.placement.clone(),
            flags: [true, true, true, true, false],
            session: Session::S0,
            s1_changed: Duration::ZERO,
            last_powered: None,
            rn: 0,
            handle: 0,
            upper_half: None,
            processor: processor.filter(|_| plan.computes()).map(Box::new),
            mailbox: has_mailbox.then(Box::default),
            model: plan.chip.model,
            key_memory: KeyMemory::of(plan),
        }
    }

    /// Wakes the tag, with the flags that have outlasted the dark.
    pub(super) fn power_up(&mut self, now: Duration, persistence: Duration, random: &mut Random) {
        self.state = State::Ready;
        self.flags[Session::S0 as usize] = true;
        self.flags[S1] |= now > self.s1_changed + S1_PERSISTENCE;
        let dark_for = |time| self.last_powered.is_none_or(|last| now > last + time);
        if dark_for(persistence) {
            self.flags = [true, self.flags[S1], true, true, false];
        }
        if dark_for(RESERVE)
            && let Some(processor) = &mut self.processor
        {
            if let Some(epc) = processor.boot(random) {
                self.memory.show(&Epc::new(&epc).expect("six whole words"));
            }
            // An answer left there would link a private tag's new EPC to its last.
            if let Some(mailbox) = &mut self.mailbox {
                **mailbox = Mailbox::default();
                self.memory.user_mut()[mailbox::MARKER.len()..2 * mailbox::WORDS].fill(0);
            }
        }
    }

    pub(super) fn power_down(&mut self, now: Duration) {
        self.last_powered = Some(now);
    }

    pub(super) fn select(&mut self, select: &Select, now: Duration) {
        let index = usize::from(select.target.code());
        let matches = self.memory.matches(select.bank, select.pointer, &select.mask);
        let value = match select.action.change(matches) {
            FlagChange::Set => true,
            FlagChange::Clear => false,
            FlagChange::Invert => !self.flags[index],
            FlagChange::Keep => return,
        };
        self.set_flag(select.target, value, now);
    }

    fn set_flag(&mut self, target: SelectTarget, value: bool, now: Duration) {
        self.flags[usize::from(target.code())] = value;
        if target == SelectTarget::Inventoried(Session::S1) {
            self.s1_changed = now;
        }
    }

    /// Whether the tag takes part in the round that `query` opens.
    pub(super) fn join(&mut self, query: &Query) -> bool {
        let selected = query.sel == Sel::All || self.flags[SL] == (query.sel == Sel::Selected);
        let targeted = self.flags[query.session as usize] == (query.target == Flag::A);
        let joins = selected && targeted && self.state != State::Killed;
        if joins {
            self.state = State::Arbitrate;
            self.session = query.session;
        }
        joins
    }

    /// The slot counter has reached zero.
    pub(super) fn bid(&mut self, random: &mut Random) -> Reply {
        self.state = State::Reply;
        self.rn = random.random();
        Reply::Rn16(self.rn)
    }

    /// The reader has moved on to another slot.
    pub(super) fn end_slot(&mut self, now: Duration) {
        match self.state {
            State::Reply => self.state = State::Arbitrate,
            State::Acknowledged | State::Open | State::Secured => {
                let flipped = !self.flags[self.session as usize];
                self.set_flag(SelectTarget::Inventoried(self.session), flipped, now);
                self.state = State::Ready;
            }
            State::Ready | State::Arbitrate | State::Killed => {}
        }
    }

    /// A command within the tag's slot.
    pub(super) fn hear(&mut self, command: &Command, moment: Moment<'_>) -> Option<Reply> {
        match (self.state, command) {
            (State::Ready | State::Arbitrate | State::Killed, _) => None,
            (State::Reply | State::Acknowledged, &Command::Ack { rn }) if rn == self.rn => {
                self.state = State::Acknowledged;
                Some(Reply::Epc(self.memory.pc(), self.memory.epc()))
            }
            (State::Acknowledged, &Command::ReqRn { rn }) => (rn == self.rn).then(|| {
                let open = self.memory.password(Password::Access) != 0;
                self.state = if open { State::Open } else { State::Secured };
                self.handle = moment.random.random();
                self.upper_half = None;
                self.rn = self.handle;
                Reply::Number(self.handle)
            }),
            (State::Open | State::Secured, &Command::Ack { rn }) if rn == self.handle => {
                Some(Reply::Epc(self.memory.pc(), self.memory.epc()))
            }
            (State::Open | State::Secured, _) if command.handle().is_some() => {
                let now = moment.now;
                let reply = (command.handle() == Some(self.handle))
                    .then(|| self.access(command, moment))?;
                reply.filter(|it| matches!(it, Reply::Number(_)) || !self.placement.is_cut(now))
            }
            _ => {
                self.state = State::Arbitrate;
                None
            }
        }
    }

    fn access(&mut self, command: &Command, mut moment: Moment<'_>) -> Option<Reply> {
        if let Some(mailbox) = &mut self.mailbox {
            mailbox.deliver(self.memory.user_mut(), moment.now);
        }
        let (handle, rn, secured) = (self.handle, self.rn, self.state == State::Secured);
        let power = if moment.can_write { Ok(()) } else { Err(TagError::LOW_POWER) };
        let block_words = self.model.and_then(|model| model.block_write_words);
        let mut write = |bank, word, data: &[u16]| {
            power.and_then(|()| self.write(bank, word, data, &mut moment)).map(|()| Vec::new())
        };
        let result = match *command {
            Command::ReqRn { .. } => {
                self.rn = moment.random.random();
                return Some(Reply::Number(self.rn));
            }
            Command::Read { bank, word, count, .. } => match &mut self.key_memory {
                Some(key) if bank == Bank::User && key.holds(word) => key.read(word, count),
                _ => self.memory.read(bank, word, count, secured),
            },
            Command::Write { bank, word, covered, .. } => write(bank, word, &[covered ^ rn]),
            Command::BlockWrite { word, ref data, .. }
                if block_words.is_some_and(|most| data.len() > most - word as usize % most) =>
            {
                Err(TagError::UNSUPPORTED)
            }
            Command::BlockWrite { bank, word, ref data, .. } => write(bank, word, data),
            Command::BlockErase { bank, word, count, .. } => {
                write(bank, word, &vec![0; count.into()])
            }
            Command::Lock { payload, .. } if secured => {
                power.and_then(|()| self.memory.lock(payload)).map(|()| Vec::new())
            }
            Command::Access { covered, .. } => {
                if self.take_half(Password::Access, covered)? {
                    self.state = State::Secured;
                }
                return Some(Reply::Number(handle));
            }
            Command::Kill { .. }
                if self.upper_half.is_some() && self.memory.password(Password::Kill) == 0 =>
            {
                self.upper_half = None;
                Err(TagError::NON_SPECIFIC)
            }
            Command::Kill { covered, .. } => {
                if !self.take_half(Password::Kill, covered)? {
                    return Some(Reply::Number(handle));
                }
                power.map(|()| self.state = State::Killed).map(|()| Vec::new())
            }
            Command::Authenticate { send_reply, include_length, suite, ref message, .. } => {
                // A chip without a crypto suite does not know the command.
                let processor = self.processor.as_mut().filter(|it| it.has(Via::Authenticate))?;
                let (answer, time) =
                    processor.authenticate(suite, message.as_bytes(), moment.random);
                *moment.busy = time;
                let answer = answer.filter(|_| message.len().is_multiple_of(8));
                let sent = answer.map(|answer| if send_reply { answer } else { Vec::new() }.into());
                let response = sent.ok_or(TagError::CRYPTO_SUITE);
                return Some(Reply::Computed { response, include_length, handle });
            }
            _ => return None,
        };
        Some(match result {
            Ok(words) => Reply::Done { words, handle },
            Err(error) => Reply::Failed { error, handle },
        })
    }

    fn write(
        &mut self,
        bank: Bank,
        word: u32,
        data: &[u16],
        moment: &mut Moment<'_>,
    ) -> Result<(), TagError> {
        let secured = self.state == State::Secured;
        if let Some(key) =
            self.key_memory.as_mut().filter(|it| bank == Bank::User && it.holds(word))
        {
            self.memory.check_user_lock(secured)?;
            if let Some(processor) = key.write(word, data, self.memory.epc())? {
                self.processor = Some(processor.into());
                self.key_memory = None;
            }
            return Ok(());
        }
        self.memory.write(bank, word, data, secured)?;
        if bank == Bank::User {
            self.notice_write(word as usize..word as usize + data.len(), moment);
        }
        Ok(())
    }

    fn notice_write(&mut self, words: Range<usize>, moment: &mut Moment<'_>) {
        let (Some(mailbox), Some(processor)) = (&mut self.mailbox, &mut self.processor) else {
            return;
        };
        if words.start < mailbox::WORDS {
            mailbox.abandon_reply();
        }
        if words.contains(&(mailbox::WORDS - 1)) {
            mailbox.take(self.memory.bank(Bank::User), processor, moment);
        }
    }

    /// Takes half of a password: whether it is now complete, or `None` if it is wrong.
    fn take_half(&mut self, which: Password, covered: u16) -> Option<bool> {
        let half = covered ^ self.rn;
        let Some((begun, upper)) = self.upper_half.take() else {
            self.upper_half = Some((which, half));
            return Some(false);
        };
        if begun != which || u32::from(upper) << 16 | u32::from(half) != self.memory.password(which)
        {
            self.state = State::Arbitrate;
            return None;
        }
        Some(true)
    }
}
