//! A tag's side of the mailbox.

use std::time::Duration;

use tagvouch_auth::mailbox::{ANSWERED, Kind, Piece, WORDS, next_piece, next_sequence};

use super::Moment;
use super::memory::to_bytes;
use super::processor::Processor;

/// The most bytes that a tag gathers for one message.
const LONGEST_MESSAGE: usize = 8 << 10;

#[derive(Default)]
pub(super) struct Mailbox {
    /// The sequence word of the reader's last piece.
    last: Option<u16>,
    /// The pieces of a message so far.
    incoming: Vec<u8>,
    /// The part of an answer that has not been asked for yet.
    outgoing: Vec<u8>,
    /// The words to leave for the reader, and when they will have been computed.
    reply: Option<(Vec<u16>, Duration)>,
}

impl Mailbox {
    /// Acts on a write of the sequence word.
    pub(super) fn take(&mut self, user: &[u8], processor: &mut Processor, moment: &mut Moment<'_>) {
        let Some(piece) = user.get(..2 * WORDS).and_then(Piece::read) else { return };
        if piece.sequence & ANSWERED != 0 {
            return;
        }
        // Any other number means another exchange, perhaps another reader's.
        if self.last.replace(piece.sequence).map(next_sequence) != Some(piece.sequence) {
            self.incoming.clear();
            self.outgoing.clear();
        }
        self.incoming.extend(piece.data);
        let (answer, time) = match piece.kind {
            _ if self.incoming.len() > LONGEST_MESSAGE => (None, Duration::ZERO),
            Kind::More => return self.leave(&[], Kind::Next, &piece, moment.now),
            Kind::Last => processor.hear(piece.step, &self.incoming, moment.random),
            Kind::Next if !self.outgoing.is_empty() => {
                (Some(self.outgoing.clone()), Duration::ZERO)
            }
            Kind::Next | Kind::Refused => (None, Duration::ZERO),
        };
        self.incoming.clear();
        let (data, kind) = answer.as_deref().map_or((&[][..], Kind::Refused), next_piece);
        self.outgoing = answer.as_ref().map_or(Vec::new(), |answer| answer[data.len()..].into());
        let ready = if moment.timed { moment.now + time } else { moment.now };
        self.leave(data, kind, &piece, ready);
    }

    /// Writes the reply into user memory, once it is ready.
    pub(super) fn deliver(&mut self, user: &mut [u8], now: Duration) {
        if let Some((words, _)) = self.reply.take_if(|(_, ready)| *ready <= now) {
            user[2 * (WORDS - words.len())..2 * WORDS].copy_from_slice(&to_bytes(&words));
        }
    }

    /// A reader that has begun to write has given up on the last reply, which would spoil its words.
    pub(super) fn abandon_reply(&mut self) {
        self.reply = None;
    }

    fn leave(&mut self, data: &[u8], kind: Kind, asked: &Piece<'_>, ready: Duration) {
        let reply = Piece { data, kind, step: asked.step, sequence: asked.sequence | ANSWERED };
        self.reply = Some((reply.words(), ready));
    }
}
