//! LLRP's operations and their result codes.

use tagvouch_gen2::air::{Bits, TagError};
use tagvouch_gen2::{LockField, LockPayload, LockState};
use tagvouch_llrp::Version;
use tagvouch_llrp::types::{
    self, AccessCommandOpSpec as Spec, AccessCommandOpSpecResult as Wire,
    C1G2AuthenticateOpSpecResult, C1G2BlockEraseOpSpecResult, C1G2BlockWriteOpSpecResult,
    C1G2KillOpSpecResult, C1G2LockOpSpecResult, C1G2LockPayload, C1G2ReadOpSpecResult,
    C1G2WriteOpSpecResult, MotoC1G2Authenticate, MotoC1G2AuthenticateOpSpecResult,
};

use super::antenna::bank;
use super::dialect::Dialect;
use super::refusal::{Refusal, require, supported};
use crate::air::{Failure, Operation, Outcome, Radio, Singulated};

/// By LLRP's lock privilege.
const PRIVILEGES: [LockState; 4] = [
    LockState::Locked,
    LockState::PermanentlyLocked,
    LockState::PermanentlyUnlocked,
    LockState::Unlocked,
];

/// A valid operation.
pub(super) struct OpSpec {
    id: u16,
    password: u32,
    kind: Kind,
    operation: Operation,
}

/// The parameter that carries an operation's result.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Read,
    Write,
    BlockWrite,
    BlockErase,
    Lock,
    Kill,
    Authenticate,
    ZebraAuthenticate,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct OpResult {
    pub(super) outcome: Outcome,
    id: u16,
    kind: Kind,
}

/// One kind of operation's codes for overrun, locked, low power, another tag error, no reply and
/// a wrong password, under LLRP 1.0.1 and under 1.1.
type Codes = [[u8; 6]; 2];
const READ_CODES: Codes = [[1, 1, 1, 1, 2, 2], [4, 5, 1, 1, 2, 6]];
const WRITE_CODES: Codes = [[1, 2, 3, 4, 5, 5], [1, 2, 3, 4, 5, 7]];
const LOCK_CODES: Codes = [[2, 2, 1, 2, 3, 3], [6, 7, 1, 2, 3, 5]];
const KILL_CODES: Codes = [[3, 3, 2, 3, 4, 4], [3, 3, 2, 3, 4, 6]];
/// No public source gives Authenticate's codes, so these are Read's oldest.
const AUTHENTICATE_CODES: Codes = [READ_CODES[0]; 2];
const ZERO_KILL_PASSWORD: u8 = 1;

impl OpSpec {
    pub(super) fn new(spec: &Spec, dialect: Dialect) -> Result<Self, Refusal> {
        let (id, password, kind, operation) = match spec {
            Spec::C1G2Read(op) => {
                let (word, count) = (op.word_pointer, op.word_count);
                let read = Operation::Read { bank: bank(op.mb), word, count };
                (op.op_spec_id, op.access_password, Kind::Read, read)
            }
            Spec::C1G2Write(op) => {
                let data = some_words(&op.write_data, 342)?;
                let write = Operation::Write { bank: bank(op.mb), word: op.word_pointer, data };
                (op.op_spec_id, op.access_password, Kind::Write, write)
            }
            Spec::C1G2BlockWrite(op) => {
                let data = some_words(&op.write_data, 347)?;
                let write =
                    Operation::BlockWrite { bank: bank(op.mb), word: op.word_pointer, data };
                (op.op_spec_id, op.access_password, Kind::BlockWrite, write)
            }
            Spec::C1G2BlockErase(op) => {
                supported(dialect.model.block_erase, 346, "C1G2BlockErase")?;
                let (word, count) = (op.word_pointer, op.word_count);
                let erase = Operation::BlockErase { bank: bank(op.mb), word, count };
                (op.op_spec_id, op.access_password, Kind::BlockErase, erase)
            }
            Spec::C1G2Lock(op) => {
                let payload = op.c1g2_lock_payload.iter().try_fold(LockPayload::default(), lock)?;
                (op.op_spec_id, op.access_password, Kind::Lock, Operation::Lock(payload))
            }
            Spec::C1G2Kill(op) => {
                (op.op_spec_id, 0, Kind::Kill, Operation::Kill { password: op.kill_password })
            }
            Spec::C1G2Authenticate(op) => {
                supported(
                    dialect.version >= Version::V2_0,
                    367,
                    "C1G2Authenticate before LLRP 2.0",
                )?;
                let agrees = usize::from(op.msg_len) == op.message.len();
                require(agrees, (367, 5), "MsgLen is not the length of the message")?;
                let operation = authenticate(op.s, op.l, op.csi, &op.message, 367)?;
                (op.op_spec_id, op.access_password, Kind::Authenticate, operation)
            }
            Spec::Custom(custom) => {
                let op = dialect.only(custom, MotoC1G2Authenticate::from_custom)?;
                let operation =
                    authenticate(op.sen_resp, op.inc_resp_len, op.csi, &op.message, 1023)?;
                (op.op_spec_id, op.access_password, Kind::ZebraAuthenticate, operation)
            }
            _ => return Err(Refusal::unsupported(209, "one of those operations")),
        };
        Ok(Self { id, password, kind, operation })
    }

    pub(super) fn run(&self, radio: &mut Radio, tag: &mut Singulated) -> OpResult {
        let outcome = radio.execute(tag, self.password, &self.operation);
        OpResult { outcome, id: self.id, kind: self.kind }
    }
}

fn some_words(words: &[u16], parameter: u16) -> Result<Vec<u16>, Refusal> {
    require(!words.is_empty(), (parameter, 4), "a write needs at least one word")
        .map(|()| words.into())
}

fn lock(payload: LockPayload, change: &C1G2LockPayload) -> Result<LockPayload, Refusal> {
    let state = PRIVILEGES.get(usize::from(change.privilege.0));
    let field = LockField::ALL.get(usize::from(change.data_field.0));
    Ok(payload.with(
        *field.ok_or_else(|| Refusal::field((345, 1), "a lock's DataField must be 0 to 4"))?,
        *state.ok_or_else(|| Refusal::field((345, 0), "a lock's Privilege must be 0 to 3"))?,
    ))
}

fn authenticate(
    send_reply: bool,
    include_length: bool,
    suite: u8,
    message: &types::Bits,
    parameter: u16,
) -> Result<Operation, Refusal> {
    let message =
        Bits::new(message.as_bytes(), message.len()).filter(|message| message.len() < 1 << 12);
    let message =
        message.ok_or_else(|| Refusal::field((parameter, 6), "a message has at most 4095 bits"))?;
    Ok(Operation::Authenticate { send_reply, include_length, suite, message })
}

impl OpResult {
    fn code(&self, codes: Codes, dialect: Dialect) -> u8 {
        let column = match self.outcome.failure {
            None => return 0,
            Some(Failure::ZeroKillPassword) => return ZERO_KILL_PASSWORD,
            Some(Failure::Tag(TagError::MEMORY_OVERRUN)) => 0,
            Some(Failure::Tag(TagError::MEMORY_LOCKED)) => 1,
            Some(Failure::Tag(TagError::LOW_POWER)) => 2,
            Some(Failure::Tag(_)) => 3,
            Some(Failure::NoReply) => 4,
            Some(Failure::WrongPassword) => 5,
        };
        codes[usize::from(dialect.is_1_1())][column]
    }

    pub(super) fn into_wire(self, dialect: Dialect) -> Wire {
        let code = |codes| u16::from(self.code(codes, dialect));
        let (id, written) = (self.id, self.outcome.words_written);
        let response =
            || types::Bits::new(self.outcome.response.as_bytes(), self.outcome.response.len());
        match self.kind {
            Kind::Read => {
                C1G2ReadOpSpecResult::new(code(READ_CODES).into(), id, self.outcome.words_read)
                    .into()
            }
            Kind::Write => C1G2WriteOpSpecResult::new(code(WRITE_CODES).into(), id, written).into(),
            Kind::BlockWrite => {
                C1G2BlockWriteOpSpecResult::new(code(WRITE_CODES).into(), id, written).into()
            }
            Kind::BlockErase => {
                C1G2BlockEraseOpSpecResult::new(code(WRITE_CODES).into(), id).into()
            }
            Kind::Lock => C1G2LockOpSpecResult::new(code(LOCK_CODES).into(), id).into(),
            Kind::Kill => C1G2KillOpSpecResult::new(code(KILL_CODES).into(), id).into(),
            Kind::Authenticate => Wire::from(C1G2AuthenticateOpSpecResult {
                result: self.code(AUTHENTICATE_CODES, dialect),
                op_spec_id: id,
                resp_bit_len: self.outcome.response.len() as u16,
                response: response(),
                ..Default::default()
            }),
            Kind::ZebraAuthenticate => {
                let result = self.code(AUTHENTICATE_CODES, dialect);
                MotoC1G2AuthenticateOpSpecResult::new(result, id, response()).to_custom().into()
            }
        }
    }
}
