//! The values that inventory commands carry. Each enum's discriminant is its code on the air.

use super::Bits;
use crate::Bank;

/// Opens an inventory round.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Query {
    /// With TRcal, sets the frequency of the tags' replies.
    pub divide_ratio: DivideRatio,
    pub encoding: Encoding,
    /// Whether replies begin with a pilot tone (TRext).
    pub pilot_tone: bool,
    /// Which tags take part, by their SL flag.
    pub sel: Sel,
    pub session: Session,
    /// Which tags take part, by their flag in that session.
    pub target: Flag,
    /// The round has 2^Q slots; 0 to 15.
    pub q: u8,
}

/// Sets a flag in every tag by whether part of its memory matches a mask.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Select {
    pub target: SelectTarget,
    pub action: SelectAction,
    pub bank: Bank,
    /// The address of the first bit to compare.
    pub pointer: u32,
    /// The bits to compare; at most 255.
    pub mask: Bits,
    /// Whether tags should leave the matched bits out of their EPC.
    pub truncate: bool,
}

/// One of the four inventories that a tag keeps apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Session {
    /// The flag is lost with power.
    S0,
    /// The flag returns to A after 0.5 to 5 s, with or without power.
    S1,
    /// The flag outlasts power by at least 2 s.
    S2,
    /// Like S2.
    S3,
}

impl Session {
    pub const ALL: [Self; 4] = [Self::S0, Self::S1, Self::S2, Self::S3];
}

/// A session's inventoried flag, which flips when the tag is read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flag {
    /// The value that a flag decays to.
    A,
    B,
}

/// Which tags answer a Query, by their SL flag.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sel {
    /// Every tag. Code 1 means the same.
    All = 0,
    /// Tags with SL clear.
    NotSelected = 2,
    /// Tags with SL set.
    Selected = 3,
}

/// The ratio of the backscatter frequency to 1 / TRcal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DivideRatio {
    Eight,
    SixtyFourThirds,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Fm0,
    Miller2,
    Miller4,
    Miller8,
}

impl Encoding {
    pub const ALL: [Self; 4] = [Self::Fm0, Self::Miller2, Self::Miller4, Self::Miller8];

    /// Subcarrier cycles in a bit: Gen2's M.
    pub fn cycles(self) -> u32 {
        1 << self as u32
    }
}

/// How QueryAdjust changes Q.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// Q stays, and tags draw new slots.
    Keep = 0b000,
    Down = 0b011,
    Up = 0b110,
}

/// The flag that a Select changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SelectTarget {
    Inventoried(Session),
    Selected,
}

impl SelectTarget {
    pub const ALL: [Self; 5] = [
        Self::Inventoried(Session::S0),
        Self::Inventoried(Session::S1),
        Self::Inventoried(Session::S2),
        Self::Inventoried(Session::S3),
        Self::Selected,
    ];

    /// The code on the air.
    pub fn code(self) -> u8 {
        match self {
            Self::Inventoried(session) => session as u8,
            Self::Selected => 4,
        }
    }
}

/// What a Select does to tags that match, and to those that do not.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SelectAction(pub(super) u8);

/// What a Select does to one tag's flag.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FlagChange {
    /// SL on, or the inventoried flag to A.
    Set,
    /// SL off, or the inventoried flag to B.
    Clear,
    Invert,
    Keep,
}

impl SelectAction {
    pub const ALL: [Self; 8] =
        [Self(0), Self(1), Self(2), Self(3), Self(4), Self(5), Self(6), Self(7)];

    /// The change in a tag that does or does not match.
    pub fn change(self, matches: bool) -> FlagChange {
        match (self.0, matches) {
            (0 | 1, true) | (4 | 6, false) => FlagChange::Set,
            (4 | 5, true) | (0 | 2, false) => FlagChange::Clear,
            (3, true) | (7, false) => FlagChange::Invert,
            _ => FlagChange::Keep,
        }
    }
}
