//! Carries one message to one tag and its answer back, as a series of orders.

use tagvouch_auth::mailbox::{
    ANSWERED, FRAMING_WORDS, Kind, PIECE_LEN, Piece, WORDS, next_piece, next_sequence,
};
use tagvouch_auth::{Evidence, Request};
use tagvouch_gen2::{Bank, Epc};

use crate::judge::Problem;
use crate::plan::Part;
use crate::wish::Wishes;
use crate::{Operation, OrderId, Results, Tags};

pub(super) struct Exchange {
    /// How much of the TID to read before anything else, so that one chip does both.
    tid_words: u16,
    state: State,
}

enum State {
    Authenticate(Operation),
    Mailbox(Mailbox),
}

struct Mailbox {
    request: Request,
    /// How much of the message the tag has taken.
    taken: usize,
    /// The answer so far, once it has begun to come.
    answer: Option<Vec<u8>>,
    sequence: u16,
    /// Whether the present piece has been written, so that only reading remains.
    written: bool,
}

/// What a report on the present order means.
pub(super) enum Turn {
    /// The next piece needs an order.
    NextPiece,
    /// The tag is still computing.
    NotReady,
    /// The mailbox holds neither our piece nor its answer.
    Overwritten,
    Answer(Vec<u8>),
    Refused,
    Failed(Problem),
}

impl Exchange {
    pub(super) fn authenticate(request: &Request, evidence: Evidence, tid_words: u16) -> Self {
        let (suite, message) = (evidence.suite().unwrap_or_default(), evidence.frame(request));
        Self { tid_words, state: State::Authenticate(Operation::Authenticate { suite, message }) }
    }

    /// `sequence` should be random, so that no other reader's answer is taken for ours.
    pub(super) fn mailbox(request: Request, sequence: u16, tid_words: u16) -> Self {
        let sequence = next_sequence(sequence);
        let mailbox = Mailbox { request, taken: 0, answer: None, sequence, written: false };
        Self { tid_words, state: State::Mailbox(mailbox) }
    }

    /// Whether the present order only reads, and so may run again and again.
    pub(super) fn is_polling(&self) -> bool {
        matches!(self.state, State::Mailbox(Mailbox { written: true, .. }))
    }

    pub(super) fn place(&self, epc: Epc, check_length: bool, wishes: &mut Wishes) -> OrderId {
        let tid = Operation::Read { bank: Bank::Tid, start: 0, words: self.tid_words };
        let mut operations = Vec::from_iter((self.tid_words > 0).then_some(tid));
        let tags = match &self.state {
            State::Authenticate(operation) => {
                operations.push(operation.clone());
                Tags::Exactly(epc)
            }
            State::Mailbox(mailbox) => {
                operations.extend(mailbox.operations());
                // The reader itself checks the marker, on the very chip that it is about to write to.
                Tags::Mailbox { epc, check_length }
            }
        };
        wishes.place(tags, operations, !self.is_polling())
    }

    /// Takes a report on the present order. Also gives the TID, if that was read.
    pub(super) fn handle<'a>(&mut self, results: &Results<'a>) -> (Option<&'a [u8]>, Turn) {
        let mut outcomes = results.outcomes.into_iter();
        let mut next = |part| {
            let outcome = outcomes.next().flatten().ok_or(Problem::NotRun)?;
            outcome.map_err(|failure| Problem::Failed(part, failure))
        };
        let tid_len = 2 * usize::from(self.tid_words);
        let whole =
            |tid: &'a [u8]| tid.get(..tid_len).ok_or(Problem::Unusable("its TID was cut short"));
        let tid = match (tid_len > 0).then(|| next(Part::Tid).and_then(whole)).transpose() {
            Ok(tid) => tid,
            Err(_) if self.is_polling() => return (None, Turn::NotReady),
            Err(problem) => return (None, Turn::Failed(problem)),
        };
        let turn = match &mut self.state {
            State::Authenticate(_) => {
                next(Part::Challenge).map(|answer| Turn::Answer(answer.into()))
            }
            State::Mailbox(mailbox) => mailbox.handle(|| next(Part::Challenge)),
        };
        (tid, turn.unwrap_or_else(Turn::Failed))
    }
}

impl Mailbox {
    fn piece(&self) -> Piece<'_> {
        let (data, kind) = match self.answer {
            None => next_piece(&self.request.message[self.taken..]),
            Some(_) => (&[][..], Kind::Next),
        };
        Piece { data, kind, step: self.request.step, sequence: self.sequence }
    }

    /// How many bytes of data the reply to the present piece should have.
    fn expected(&self) -> usize {
        let left = self.request.answer_len - self.answer.as_ref().map_or(0, Vec::len);
        if self.piece().kind == Kind::More { 0 } else { left.min(PIECE_LEN) }
    }

    fn operations(&self) -> impl Iterator<Item = Operation> {
        let (bank, start) = (Bank::User, |words: usize| (WORDS - words) as u16);
        let (data, words) = (self.piece().words(), self.expected().div_ceil(2) + FRAMING_WORDS);
        let write = Operation::Write { bank, start: start(data.len()), data };
        let read = Operation::Read { bank, start: start(words), words: words as u16 };
        (!self.written).then_some(write).into_iter().chain([read])
    }

    fn handle<'a>(
        &mut self,
        mut next: impl FnMut() -> Result<&'a [u8], Problem>,
    ) -> Result<Turn, Problem> {
        if !self.written {
            next()?;
            self.written = true;
        }
        // A lost Read costs nothing: the answer waits in the mailbox.
        let Ok(read @ &[.., high, low]) = next() else { return Ok(Turn::NotReady) };
        match u16::from_be_bytes([high, low]) ^ self.sequence {
            ANSWERED => {}
            0 => return Ok(Turn::NotReady),
            _ => return Ok(Turn::Overwritten),
        }
        let malformed = Problem::Unusable("its mailbox holds a malformed answer");
        let (reply, sent) = (Piece::read(read).ok_or(malformed)?, self.piece());
        match (sent.kind, reply.kind) {
            (_, Kind::Refused) => return Ok(Turn::Refused),
            (Kind::More, Kind::Next) => self.taken += sent.data.len(),
            (Kind::Last | Kind::Next, Kind::Last | Kind::More)
                if reply.data.len() == self.expected() =>
            {
                let answer = self.answer.get_or_insert_default();
                answer.extend(reply.data);
                if answer.len() == self.request.answer_len {
                    return Ok(Turn::Answer(std::mem::take(answer)));
                }
            }
            _ => return Err(malformed),
        }
        self.sequence = next_sequence(self.sequence);
        self.written = false;
        Ok(Turn::NextPiece)
    }
}
