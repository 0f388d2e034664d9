//! What the verifier wants of a reader, and what comes back.

use std::collections::VecDeque;

use tagvouch_gen2::{Bank, Epc, Failure};

use crate::Pattern;

/// The most operations in one [`Order`].
pub const MOST_OPERATIONS: usize = 3;

/// Counts up from 1, and is never used twice.
pub type OrderId = u64;

/// A change to what the reader does.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Wish {
    /// Carry this out from now on. Where orders overlap, the oldest may win.
    Place(Order),
    /// Stop carrying that out. Every order is withdrawn in the end, unless it was refused.
    Withdraw(OrderId),
    /// Begin a new round, and read only the tags with one of these prefixes. None means all tags.
    Focus(Vec<Pattern>),
}

/// Operations to run on some tags whenever they are read, up to the first failure.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Order {
    /// What its [`Results`] are to carry.
    pub id: OrderId,
    pub tags: Tags,
    pub operations: Vec<Operation>,
    /// Whether it must run no more than once.
    pub once: bool,
}

/// Whom an [`Order`] is for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Tags {
    /// Those whose EPC fits.
    Matching(Pattern),
    /// Those with this EPC, and no longer one.
    Exactly(Epc),
    /// Those with this EPC that show the mailbox's marker. `check_length` is set if a longer EPC in
    /// the field starts alike, and must be kept out.
    Mailbox { epc: Epc, check_length: bool },
}

/// One thing to do to a tag. Addresses and lengths are in words.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Operation {
    Read { bank: Bank, start: u16, words: u16 },
    Write { bank: Bank, start: u16, data: Vec<u16> },
    Authenticate { suite: u8, message: Vec<u8> },
}

/// What came of an order on one tag.
#[derive(Debug, Clone, Copy)]
pub struct Results<'a> {
    pub order: OrderId,
    /// For each of its operations that ran, the data or the failure.
    pub outcomes: [Option<Result<&'a [u8], Failure>>; MOST_OPERATIONS],
}

/// What a reader can do, and may.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Limits {
    /// The most orders at once.
    pub orders: usize,
    /// How many of them it can replace four times a second.
    pub renewed_orders: usize,
    /// The most operations in an order.
    pub operations: usize,
    /// The most prefixes in a [`Wish::Focus`]; 0 if there is to be none.
    pub prefixes: usize,
    /// Whether a pattern may have gaps, or must be a prefix.
    pub gaps: bool,
    /// Whether it can send Authenticate.
    pub authenticate: bool,
    /// Whether it reports the TID of chips that can send it with their EPC.
    pub fast_id: bool,
    /// Whether mailboxes may be written to.
    pub mailbox: bool,
    /// Whether a tag that stays is sure to be read again.
    pub rereads: bool,
}

/// The wishes that have not been collected yet.
#[derive(Default)]
pub(crate) struct Wishes {
    pub(crate) queue: VecDeque<Wish>,
    latest_id: OrderId,
}

impl Wishes {
    pub(crate) fn place(&mut self, tags: Tags, operations: Vec<Operation>, once: bool) -> OrderId {
        self.latest_id += 1;
        self.queue.push_back(Wish::Place(Order { id: self.latest_id, tags, operations, once }));
        self.latest_id
    }

    pub(crate) fn withdraw(&mut self, id: OrderId) {
        self.queue.push_back(Wish::Withdraw(id));
    }
}
