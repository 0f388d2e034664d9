//! One tag's memory: reading, writing, locking, killing and provisioning. A [`Scan`] finds the chips
//! in a field, and a [`Line`] provisions blanks as they arrive.
//!
//! Every operation names the tag by its whole EPC, length included, and every write is read back.

mod access;
mod detached;
mod error;
mod found;
mod intake;
mod inventory;
mod line;
mod personalise;
mod provision;
mod scan;
mod timing;

use std::time::Duration;

use tagvouch_gen2::chips::PasswordLayout;
use tagvouch_gen2::{Bank, Epc, LockField, LockState, Pc};
use tagvouch_llrp::client::{Capabilities, Operation, Radio, Target};
use tagvouch_llrp::report::Failure;
use tagvouch_llrp::types::{C1G2LockPayload, C1G2LockPrivilege};
use tagvouch_text::hex;

pub use detached::Detached;
pub use error::{Refusal, TagError};
pub use found::Found;
pub use intake::Intake;
pub use line::{Encoded, Encoding, Line, LineNews};
pub use provision::{Provisioned, Provisioning};
pub use scan::{Identified, Scan};
pub use timing::Timing;

use crate::Connection;

/// Readers limit the length of one read or write, and none is known to allow less than this.
const WORDS_PER_OPERATION: usize = 16;
const PC_WORD: u16 = 1;
const EPC_WORD: u16 = 2;
/// The access password's two words in the reserved bank.
const PASSWORD_WORDS: std::ops::Range<u16> = 2..4;

/// Which tag, and how to reach it.
#[derive(Clone)]
#[non_exhaustive]
pub struct Selection {
    pub epc: Epc,
    /// Its TID, or the start of it, to choose among tags that share the EPC.
    pub tid: Option<Vec<u8>>,
    /// Its access password; 0 for none.
    pub password: u32,
    /// Antennas and power.
    pub radio: Radio,
    /// How long to look for it before each operation.
    pub timeout: Duration,
}

/// A tag that has been found, alone under its name, in a reader's field.
pub struct Tag<'a> {
    connection: &'a mut Connection,
    reader: Capabilities,
    selection: Selection,
    chip: Found,
    /// While its EPC is being written, only the TID names it.
    is_epc_changing: bool,
    timing: Timing,
}

impl Selection {
    /// A TID, or the start of one, from hex.
    pub fn parse_tid(text: &str) -> Result<Box<[u8]>, Refusal> {
        match tagvouch_text::hex::decode(text).map_err(Refusal::TidNotHex)? {
            bytes if (1..=64).contains(&bytes.len()) => Ok(bytes.into()),
            _ => Err(Refusal::TidLength),
        }
    }

    fn of(chip: &Found, radio: &Radio, timeout: Duration) -> Self {
        Self { tid: Some(chip.tid.clone()), radio: radio.clone(), timeout, ..Self::new(chip.epc) }
    }

    /// The tag with this EPC, without a password, on any antenna.
    pub fn new(epc: Epc) -> Self {
        Self {
            epc,
            tid: None,
            password: 0,
            radio: Radio::default(),
            timeout: Duration::from_secs(3),
        }
    }
}

impl<'a> Tag<'a> {
    /// Looks for the tag. Other software's specs are [set aside](Connection::set_specs_aside) first.
    pub async fn find(
        connection: &'a mut Connection,
        selection: Selection,
    ) -> Result<Self, TagError> {
        let reader = connection.set_specs_aside().await?;
        let sought = Found { epc: selection.epc, tid: Vec::new(), tid_is_whole: false };
        let mut tag = Self::new(connection, reader, selection, sought);
        let mut chips = tag.survey(tag.target()).await?;
        if chips.len() > 1 {
            return Err(TagError::Ambiguous(
                chips.iter().map(|chip| hex::encode(&chip.tid)).collect(),
            ));
        }
        tag.chip = chips.pop().ok_or(TagError::NotFound(tag.selection.epc))?;
        // A chip ignores a reader that gives it a password which it cannot hold.
        if !PasswordLayout::of(&tag.chip.tid).has_access() {
            tag.selection.password = 0;
        }
        Ok(tag)
    }

    fn new(
        connection: &'a mut Connection,
        reader: Capabilities,
        selection: Selection,
        chip: Found,
    ) -> Self {
        let timing = Timing::default();
        Self { connection, reader, selection, chip, is_epc_changing: false, timing }
    }

    pub fn epc(&self) -> Epc {
        self.chip.epc
    }

    /// The first 96 bits of its TID, or as many as it gave.
    pub fn tid(&self) -> &[u8] {
        &self.chip.tid
    }

    pub fn has_password(&self) -> bool {
        self.selection.password != 0
    }

    fn target(&self) -> Target {
        match &self.selection.tid {
            Some(tid) if self.is_epc_changing => Target::Tid(tid.clone()),
            Some(tid) => Target::EpcAnd(self.chip.epc, Bank::Tid, tid.clone()),
            None => Target::Epc(self.chip.epc),
        }
    }

    /// Reads `words` words from word `start` on, or to the end of the bank if `words` is 0.
    pub async fn read(&mut self, bank: Bank, start: u16, words: u16) -> Result<Vec<u8>, TagError> {
        let end = end_of(start, words.into())?;
        let mut data = Vec::new();
        for first in (start..end.max(start + 1)).step_by(WORDS_PER_OPERATION) {
            let words = (end - first).min(WORDS_PER_OPERATION as u16);
            let action = format!("read the {bank} bank from word {first}");
            let read =
                self.perform(&action, vec![Operation::Read { bank, start: first, words }]).await?;
            if read.len() < 2 * usize::from(words) {
                return Err(TagError::Failed { action, failure: Failure::Incomplete });
            }
            data.extend(read);
        }
        Ok(data)
    }

    /// Writes whole words from word `start` on, and reads them back.
    pub async fn write(&mut self, bank: Bank, start: u16, data: &[u8]) -> Result<(), TagError> {
        let words = words_of(data)?;
        let end = end_of(start, words.len())?;
        if bank == Bank::Epc && start < EPC_WORD + self.chip.epc.as_bytes().len() as u16 / 2 {
            return Err(Refusal::WritesEpc.into());
        }
        // A bank that is too short would otherwise be found out only when half written.
        self.read(bank, end - 1, 1).await.map_err(|error| match error {
            TagError::Failed { failure, .. } => TagError::Failed {
                action: format!("write the {bank} bank up to word {}", end - 1),
                failure,
            },
            other => other,
        })?;
        let size = if bank == Bank::Reserved { 1 } else { WORDS_PER_OPERATION };
        for (first, part) in (start..end).step_by(size).zip(words.chunks(size)) {
            self.write_part(bank, first, part).await?;
        }
        if self.read(bank, start, end - start).await? != data {
            let problem =
                format!("the tag accepted the write, but its {bank} bank reads back otherwise");
            return Err(TagError::Unconfirmed(problem));
        }
        Ok(())
    }

    async fn write_part(&mut self, bank: Bank, start: u16, data: &[u16]) -> Result<(), TagError> {
        let action = format!("write the {bank} bank from word {start}");
        let write = vec![Operation::Write { bank, start, data: data.into() }];
        let mut outcome = self.perform(&action, write.clone()).await;
        if bank == Bank::Reserved && PASSWORD_WORDS.contains(&start) {
            let shift = 16 * (PASSWORD_WORDS.end - 1 - start);
            let kept = self.selection.password & !(0xFFFF << shift);
            self.selection.password = kept | (u32::from(data[0]) << shift);
            // If only the reply was lost, the tag now listens to the changed password alone.
            if outcome.is_err() && self.perform(&action, write).await.is_ok() {
                outcome = Ok(Vec::new());
            }
        }
        outcome.map(drop)
    }

    /// Gives the tag another EPC, of any length that its memory holds, and confirms it.
    pub async fn set_epc(&mut self, new: Epc) -> Result<(), TagError> {
        let (old, words) = (self.chip.epc, words_of(new.as_bytes())?);
        let too_long = |error| match error {
            TagError::Failed { failure: Failure::Overrun | Failure::Tag, .. } => {
                Refusal::EpcTooLong(16 * words.len()).into()
            }
            other => other,
        };
        self.read(Bank::Epc, PC_WORD + words.len() as u16, 1).await.map_err(too_long)?;
        let pc = Pc(words_of(&self.read(Bank::Epc, PC_WORD, 1).await?)?[0]);
        let writes = epc_writes(pc, new)?;
        // A write that breaks off leaves an EPC that is neither, and perhaps a neighbour's. Only
        // the TID still names this chip then.
        if self.chip.may_have_serial() {
            self.selection.tid = Some(self.chip.tid.clone());
        }
        let mut failure = Failure::NoReply;
        for _ in 0..access::ATTEMPTS {
            let outcomes = self.attempt(&writes).await?.into_iter().flatten();
            failure = outcomes.filter_map(Result::err).next().unwrap_or(failure);
            self.chip.epc = self.relocate(new).await?.ok_or_else(|| {
                TagError::Unconfirmed(format!("the tag was lost while its EPC was changing from {old} to {new}; take inventory to see which it has"))
            })?;
            if self.chip.epc == new {
                return Ok(());
            }
            if !found::may_pass(failure) {
                break;
            }
        }
        Err(TagError::Failed {
            action: format!("change the EPC, which is now {}", self.chip.epc),
            failure,
        })
    }

    /// The tag's EPC after a write that may or may not have made it `hoped`.
    async fn relocate(&mut self, hoped: Epc) -> Result<Option<Epc>, TagError> {
        let places = if self.chip.may_have_serial() {
            vec![Target::Tid(self.chip.tid.clone())]
        } else {
            vec![Target::Epc(self.chip.epc), Target::Epc(hoped)]
        };
        for place in places {
            match &self.survey(place).await?[..] {
                [] => {}
                [only] => return Ok(Some(only.epc)),
                several => {
                    return Ok(several.iter().map(|chip| chip.epc).find(|epc| *epc == hoped));
                }
            }
        }
        Ok(None)
    }

    /// Locks or unlocks. Gen2 has no way to read locks back, so the tag's reply is the confirmation.
    pub async fn lock(&mut self, changes: &[(LockField, LockState)]) -> Result<(), TagError> {
        let payload = |&(field, state): &(LockField, LockState)| {
            let privilege = match state {
                LockState::Unlocked => C1G2LockPrivilege::UNLOCK,
                LockState::PermanentlyUnlocked => C1G2LockPrivilege::PERMA_UNLOCK,
                LockState::Locked => C1G2LockPrivilege::READ_WRITE,
                LockState::PermanentlyLocked => C1G2LockPrivilege::PERMA_LOCK,
            };
            C1G2LockPayload::new(privilege, (field as u16).into())
        };
        let lock = Operation::Lock(changes.iter().map(payload).collect());
        self.perform("change the locks", vec![lock]).await.map(drop)
    }

    /// Silences the tag for ever.
    pub async fn kill(mut self, kill_password: u32) -> Result<(), TagError> {
        if kill_password == 0 {
            return Err(Refusal::ZeroKillPassword.into());
        }
        match self.perform("kill the tag", vec![Operation::Kill(kill_password)]).await {
            Err(TagError::NotFound(_)) => Err(TagError::Unconfirmed(
                "the tag fell silent without confirming: it is dead, or it has left the field"
                    .into(),
            )),
            outcome => outcome.map(drop),
        }
    }
}

/// Writes `epc` to a tag with this PC word. The header goes last, so that a write which breaks off
/// does not leave the start of a product's EPC before an old serial, which may be another item's.
fn epc_writes(pc: Pc, epc: Epc) -> Result<Vec<Operation>, TagError> {
    let write = |start, data| Operation::Write { bank: Bank::Epc, start, data };
    let length = Some(pc.with_length_of(&epc)).filter(|new| *new != pc);
    let mut header = words_of(epc.as_bytes())?;
    let rest = header.split_off(1);
    let rest = (!rest.is_empty()).then(|| write(EPC_WORD + 1, rest));
    let length = length.map(|pc| write(PC_WORD, vec![pc.0]));
    Ok([rest, Some(write(EPC_WORD, header)), length].into_iter().flatten().collect())
}

fn words_of(bytes: &[u8]) -> Result<Vec<u16>, TagError> {
    match bytes.as_chunks() {
        (words @ [_, ..], []) => Ok(words.iter().copied().map(u16::from_be_bytes).collect()),
        _ => Err(Refusal::PartialWord.into()),
    }
}

fn end_of(start: u16, words: usize) -> Result<u16, TagError> {
    let end = u16::try_from(usize::from(start) + words).ok().filter(|_| start < u16::MAX);
    end.ok_or_else(|| Refusal::Address.into())
}
