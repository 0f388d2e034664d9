//! A virtual chip that speaks the native commands: framing, sessions, and what a pull leaves. A
//! [`Model`] says which commands it has.

mod authentication;
mod files;
mod iso;
mod keys;

use std::collections::{BTreeMap, VecDeque};

pub(crate) use authentication::Greeting;
pub(super) use iso::data_of;

use super::codes::{self, status};
use super::{Application, State};
use crate::channel::{Answering, Channel, Command, MAC_LEN, Mode};
use crate::family::Chip;
use crate::virtual_card::{Reply, Simulation, UNSUPPORTED};
use crate::{Dump, Kind, Tear};

/// What one family's chips do.
pub(crate) trait Model: Sync {
    fn factory_state(&self, kind: Kind, uid: &[u8]) -> State;

    fn command(&self, run: &mut Run, code: u8, body: &[u8]) -> Outcome;

    /// The application whose files hold a dump's units, and each of those with the offset of its part.
    fn data_files(&self) -> ([u8; 3], &'static [(u8, usize)]);

    /// The most bytes in a frame after its code or status.
    fn frame_len(&self) -> usize;

    fn takes_bare_frames(&self) -> bool {
        false
    }

    fn counts_failures(&self) -> bool {
        false
    }

    /// A file as a reader sees it that has not authenticated, if that is not as it is stored.
    fn mirrored(&self, _: &mut Run, _file: u8) -> Result<Option<Vec<u8>>, Status> {
        Ok(None)
    }
}

pub(crate) type Status = u8;
pub(crate) type Outcome = Result<Step, Status>;

pub(crate) enum Step {
    Done(Status, Vec<u8>),
    /// The first message of a handshake, and what its second needs.
    Challenge(Vec<u8>, Box<authentication::Challenge>),
    /// The rest of the command is still to come.
    Incomplete,
}

#[derive(derive_more::Debug)]
#[debug("NativeChip")]
pub(crate) struct NativeChip {
    model: &'static dyn Model,
    pub(super) live: Live,
}

/// What a chip forgets when it leaves the field.
#[derive(Default)]
pub(crate) struct Live {
    /// The place of the selected one in the state's list.
    pub(crate) application: usize,
    file: Option<u8>,
    pub(crate) session: Option<(u8, Channel)>,
    pending: Option<Pending>,
    /// What the backup files will hold after a commit.
    pub(crate) drafts: BTreeMap<u8, Vec<u8>>,
    /// A file as it was just read. Reads that follow each other are one tap.
    shown: Option<(u8, Vec<u8>)>,
    random_uid: Option<[u8; 4]>,
    /// Whether a pull has left a write half done.
    is_torn: bool,
}

enum Pending {
    Answer(Status, VecDeque<Vec<u8>>),
    Command(u8, Vec<u8>),
    Handshake(Box<authentication::Challenge>),
}

/// A chip during one command.
pub(crate) struct Run<'a> {
    model: &'static dyn Model,
    pub(crate) state: &'a mut State,
    pub(crate) live: &'a mut Live,
    pub(crate) card: &'a mut Simulation,
}

impl NativeChip {
    pub(crate) fn new(model: &'static dyn Model) -> Self {
        Self { model, live: Live::default() }
    }

    /// The chip's state, with the dump's units in it. A dump that was read from a card has none, so
    /// it becomes what any copy is: a new card with that UID and that data.
    fn take_state(&self, dump: &mut Dump) -> State {
        let factory =
            |dump: &Dump| self.model.factory_state(dump.kind(), &dump.uid().unwrap_or_default());
        let mut state = dump.chip.take().map_or_else(|| factory(dump), |state| *state);
        let mut cells = dump.bytes.iter();
        self.visit_data(&mut state, |byte| {
            *byte = cells.next().map_or(*byte, |cell| cell.unwrap_or(0))
        });
        if let Some(seal) = &mut state.seal {
            seal.was_opened |= seal.is_enabled && seal.is_open;
        }
        state
    }

    /// What the chip has no place for, and what the dump does not know, stays as it is.
    fn put_state(&self, dump: &mut Dump, mut state: State) {
        let mut cells = dump.bytes.iter_mut();
        self.visit_data(&mut state, |byte| {
            if let Some(cell) = cells.next().filter(|cell| cell.unwrap_or(0) != *byte) {
                *cell = Some(*byte);
            }
        });
        dump.chip = Some(state.into());
    }

    fn has_data(&self, state: &State) -> bool {
        state.position(&self.model.data_files().0).is_some()
    }

    fn visit_data(&self, state: &mut State, mut visit: impl FnMut(&mut u8)) {
        let (id, files) = self.model.data_files();
        let Some(application) = state.position(&id) else { return };
        for &(number, offset) in files {
            if let Some(file) = state.applications[application].file(number) {
                file.data.iter_mut().skip(offset).for_each(&mut visit);
            }
        }
    }
}

impl Chip for NativeChip {
    fn answer(&mut self, _: &mut Simulation, _: &[u8]) -> Reply {
        Err(UNSUPPORTED)
    }

    fn answer_unwrapped(&mut self, card: &mut Simulation, apdu: &[u8]) -> Option<Vec<u8>> {
        let is_copy = card.dump.chip.is_none();
        let mut state = self.take_state(&mut card.dump);
        let (had_data, untouched) = (self.has_data(&state), is_copy.then(|| state.clone()));
        // Keys, settings and commits change all at once or not at all.
        let before = matches!(card.tear, Some(Tear::Old | Tear::Damaged)).then(|| state.clone());
        let reply =
            Run { model: self.model, state: &mut state, live: &mut self.live, card }.apdu(apdu);
        card.carry(apdu.len() + reply.len());
        let state = before.filter(|_| !self.live.is_torn).unwrap_or(state);
        if had_data && !self.has_data(&state) {
            card.dump.bytes.fill(Some(0));
        }
        // A dump is somebody's backup too, and reading it must not change its file.
        if untouched.as_ref() != Some(&state) {
            self.put_state(&mut card.dump, state);
        }
        Some(reply)
    }

    fn shown_uid(&mut self, dump: &Dump) -> Option<Vec<u8>> {
        if !dump.chip.as_ref().is_some_and(|state| state.random_uid) {
            return dump.uid();
        }
        let random = || [0x08, rand::random(), rand::random(), rand::random()];
        Some(self.live.random_uid.get_or_insert_with(random).to_vec())
    }

    fn reset(&mut self) {
        self.live = Live::default();
    }
}

impl Run<'_> {
    pub(crate) fn application(&mut self) -> &mut Application {
        &mut self.state.applications[self.live.application]
    }

    /// The slot whose key opened the session.
    pub(crate) fn slot(&self) -> Option<u8> {
        self.live.session.as_ref().map(|(slot, _)| *slot)
    }

    /// Fails unless this slot's key opened the session.
    pub(crate) fn require(&self, slot: u8) -> Result<(), Status> {
        (self.slot() == Some(slot)).then_some(()).ok_or(status::NOT_AUTHENTICATED)
    }

    pub(crate) fn select(&mut self, application: usize) {
        *self.live = Live { application, random_uid: self.live.random_uid, ..Live::default() };
    }

    /// Runs a command that is all header. `act` gets that, and gives the answer.
    pub(crate) fn simply(
        &mut self,
        code: u8,
        body: &[u8],
        act: impl FnOnce(&mut Self, &[u8]) -> Result<Vec<u8>, Status>,
    ) -> Outcome {
        let mac_len =
            if matches!(self.live.session, Some((_, Channel::Ev2(_)))) { MAC_LEN } else { 0 };
        let (header, data) = body.split_at(body.len().checked_sub(mac_len).ok_or(status::LENGTH)?);
        let sent = Command { data, ..Command::new(code, header) };
        self.securely(&sent, 0, |run, _| act(run, header))
    }

    /// Runs a command with at least `length` bytes of data, which `act` gets in clear.
    pub(crate) fn securely(
        &mut self,
        sent: &Command,
        length: usize,
        act: impl FnOnce(&mut Self, &[u8]) -> Result<Vec<u8>, Status>,
    ) -> Outcome {
        let data = match &mut self.live.session {
            Some((_, channel)) => channel.open_command(sent, length).ok_or(status::INTEGRITY)?,
            None if sent.data.len() < length => return Err(status::LENGTH),
            None => sent.data.to_vec().into(),
        };
        let answer = act(self, &data)?;
        let is_signature = sent.code == codes::READ_SIGNATURE;
        let status = if is_signature { status::SIGNATURE_FOLLOWS } else { status::OK };
        let how = Answering { mode: sent.mode, had_data: length > 0 };
        Ok(Step::Done(
            status,
            match &mut self.live.session {
                Some((_, channel)) => channel.seal_answer(status, &answer, how),
                None => answer,
            },
        ))
    }

    /// The commands that every model has.
    pub(crate) fn common_command(&mut self, code: u8, body: &[u8]) -> Outcome {
        match code {
            codes::GET_VERSION => self.simply(code, body, |run, _| {
                let mut version = run.state.version.to_vec();
                if run.state.random_uid {
                    version[14..21].fill(0);
                }
                Ok(version)
            }),
            codes::GET_CARD_UID => {
                self.slot().ok_or(status::NOT_AUTHENTICATED)?;
                let uid = self.card.dump.uid().unwrap_or_default();
                self.securely(&sent(code, body, 0, Mode::Full)?, 0, |_, _| Ok(uid))
            }
            codes::READ_SIGNATURE if self.state.random_uid && self.slot().is_none() => {
                Err(status::NOT_AUTHENTICATED)
            }
            codes::READ_SIGNATURE => {
                let sent = sent(code, body, 1, Mode::Full)?;
                self.securely(&sent, 0, |run, _| Ok(run.state.signature.to_vec()))
            }
            codes::AUTHENTICATE_FIRST => self.greet(Greeting::First, body),
            codes::AUTHENTICATE_AGAIN => self.greet(Greeting::Again, body),
            codes::GET_KEY_VERSION => self.simply(code, body, Self::key_version),
            codes::CHANGE_KEY => self.change_key(body),
            codes::GET_FILE_SETTINGS => self.simply(code, body, Self::file_settings),
            codes::READ_ISO => self.read_file(code, body),
            codes::WRITE_ISO => self.write_file(code, body),
            _ => Err(status::UNKNOWN_COMMAND),
        }
    }

    fn apdu(&mut self, apdu: &[u8]) -> Vec<u8> {
        match (apdu, data_of(apdu)) {
            (&[0x90, code, 0, 0, ..], Some(body)) => {
                let (status, data) = self.frame(code, body);
                [&data[..], &[0x91, status]].concat()
            }
            ([0x90, ..], _) => vec![0x91, status::LENGTH],
            ([0x00, ..], _) => self.iso_command(apdu),
            ([code, body @ ..], _) if self.model.takes_bare_frames() => {
                let (status, data) = self.frame(*code, body);
                [&[status], &data[..]].concat()
            }
            _ => vec![0x6E, 0],
        }
    }

    fn frame(&mut self, code: u8, body: &[u8]) -> (Status, Vec<u8>) {
        if !matches!(code, codes::READ | codes::READ_ISO) {
            self.live.shown = None;
        }
        let (code, body) = match (self.live.pending.take(), code) {
            _ if body.len() > self.model.frame_len() => {
                return self.conclude(code, &[], Err(status::LENGTH));
            }
            (None, _) => (code, body.to_vec()),
            (Some(Pending::Command(code, start)), codes::MORE) => (code, [&start, body].concat()),
            (Some(Pending::Answer(status, frames)), codes::MORE) => {
                return self.next_frame(status, frames);
            }
            (Some(Pending::Handshake(challenge)), codes::MORE) => {
                let outcome = self.finish_handshake(*challenge, body);
                return self.conclude(code, body, outcome);
            }
            (Some(_), _) => return self.conclude(code, &[], Err(status::ABORTED)),
        };
        let outcome = self.model.command(self, code, &body);
        self.conclude(code, &body, outcome)
    }

    fn conclude(&mut self, code: u8, body: &[u8], outcome: Outcome) -> (Status, Vec<u8>) {
        let (pending, data) = match outcome {
            Ok(Step::Done(status, data)) if code == codes::GET_VERSION => {
                return self.next_frame(
                    status,
                    [&data[..7], &data[7..14], &data[14..]].map(Vec::from).into(),
                );
            }
            Ok(Step::Done(status, data)) => {
                return self.next_frame(
                    status,
                    data.chunks(self.model.frame_len()).map(Vec::from).collect(),
                );
            }
            Ok(Step::Challenge(message, challenge)) => (Pending::Handshake(challenge), message),
            Ok(Step::Incomplete) => (Pending::Command(code, body.into()), Vec::new()),
            Err(status) => {
                self.live.session = None;
                self.live.drafts.clear();
                return (status, Vec::new());
            }
        };
        self.live.pending = Some(pending);
        (status::MORE, data)
    }

    fn next_frame(&mut self, status: Status, mut frames: VecDeque<Vec<u8>>) -> (Status, Vec<u8>) {
        let frame = frames.pop_front().unwrap_or_default();
        if frames.is_empty() {
            return (status, frame);
        }
        self.live.pending = Some(Pending::Answer(status, frames));
        (status::MORE, frame)
    }
}

/// A command as it was sent, with its data still sealed.
pub(crate) fn sent(
    code: u8,
    body: &[u8],
    header_len: usize,
    mode: Mode,
) -> Result<Command<'_>, Status> {
    let (header, data) = body.split_at_checked(header_len).ok_or(status::LENGTH)?;
    Ok(Command { data, mode, ..Command::new(code, header) })
}
