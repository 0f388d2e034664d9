//! How a tag's memory is laid out and locked.

use std::str::FromStr;

use strum::{Display, IntoStaticStr};

use crate::Epc;

/// One of a tag's four memories. The discriminant is its number in Gen2 and LLRP.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Bank {
    /// The kill password in words 0 and 1, the access password in words 2 and 3.
    Reserved,
    /// StoredCRC, the PC word, then the EPC.
    Epc,
    /// The chip's maker, model and serial number.
    Tid,
    /// Free for the application. Many tags have none.
    User,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a memory bank; the banks are reserved, epc, tid and user, or 0 to 3")]
pub struct UnknownBank(String);

impl Bank {
    pub const ALL: [Self; 4] = [Self::Reserved, Self::Epc, Self::Tid, Self::User];
}

impl FromStr for Bank {
    type Err = UnknownBank;

    fn from_str(text: &str) -> Result<Self, UnknownBank> {
        let name = text.trim().to_ascii_lowercase();
        let named = |&bank: &Self| name == bank.to_string() || name.parse() == Ok(bank as u8);
        Self::ALL.into_iter().find(named).ok_or_else(|| UnknownBank(text.into()))
    }
}

/// The protocol control word, which comes before the EPC in memory and on the air.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Pc(pub u16);

impl Pc {
    /// The UMI bit: the tag has user memory.
    pub const USER_MEMORY: u16 = 0x0400;
    /// The toggle bit: the low byte is an AFI.
    pub const ISO: u16 = 0x0100;

    /// The length of the EPC in words.
    pub fn epc_words(self) -> usize {
        usize::from(self.0 >> 11)
    }

    /// The application family of an ISO identifier. `None` means that the EPC is GS1's, if anybody's.
    #[inline]
    pub fn afi(self) -> Option<u8> {
        (self.0 & Self::ISO != 0).then_some(self.0 as u8)
    }

    /// This word with the length of `epc`, and its other bits as they are.
    pub fn with_length_of(self, epc: &Epc) -> Self {
        Self(self.0 & 0x07FF | (epc.as_bytes().len() as u16 / 2) << 11)
    }
}

/// Something that can be locked. The discriminant is its number in LLRP.
///
/// A password is guarded against reading and writing, a bank against writing only.
#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum LockField {
    KillPassword,
    AccessPassword,
    Epc,
    Tid,
    User,
}

impl LockField {
    pub const ALL: [Self; 5] =
        [Self::KillPassword, Self::AccessPassword, Self::Epc, Self::Tid, Self::User];

    /// Such as `kill-password`.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The field with this name, in any letter case and with `-` or `_`.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.replace('_', "-");
        Self::ALL.into_iter().find(|field| field.name().eq_ignore_ascii_case(&name))
    }

    fn shift(self) -> u16 {
        8 - 2 * self as u16
    }
}

/// A field's lock bit and permanent bit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LockState {
    /// Open to all.
    Unlocked,
    /// Open to all, for ever.
    PermanentlyUnlocked,
    /// Open only after the access password.
    Locked,
    /// Closed for ever.
    PermanentlyLocked,
}

impl LockState {
    pub fn new(locked: bool, permanent: bool) -> Self {
        match (locked, permanent) {
            (true, false) => Self::Locked,
            (true, true) => Self::PermanentlyLocked,
            (false, false) => Self::Unlocked,
            (false, true) => Self::PermanentlyUnlocked,
        }
    }
}

/// The changes that one Lock command asks for. The default changes nothing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LockPayload {
    pub(crate) mask: u16,
    pub(crate) action: u16,
}

impl LockPayload {
    /// Locks all five fields for ever.
    pub const EVERYTHING: Self = Self { mask: 0x3FF, action: 0x3FF };

    /// Also puts `field` in `state`.
    pub fn with(self, field: LockField, state: LockState) -> Self {
        let pair = 0b11 << field.shift();
        Self {
            mask: self.mask | pair,
            action: self.action & !pair | (state as u16) << field.shift(),
        }
    }
}

/// The lock bits of one tag. The default has every field unlocked.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Locks(u16);

impl Locks {
    pub fn state(self, field: LockField) -> LockState {
        match self.0 >> field.shift() & 0b11 {
            0b00 => LockState::Unlocked,
            0b01 => LockState::PermanentlyUnlocked,
            0b10 => LockState::Locked,
            _ => LockState::PermanentlyLocked,
        }
    }

    /// The bits after a Lock command, or `None` if it would change a field that is permanent.
    pub fn after(self, payload: LockPayload) -> Option<Self> {
        let permanent = self.0 & 0b01_0101_0101;
        let after = self.0 & !payload.mask | payload.action & payload.mask;
        ((after ^ self.0) & (permanent | permanent << 1) == 0).then_some(Self(after))
    }
}
