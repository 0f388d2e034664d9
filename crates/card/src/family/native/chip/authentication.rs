//! The chip's end of a handshake, and its count of wrong keys.

use super::{Outcome, Run, Status, Step, status};
use crate::channel::{Algorithm, Channel, Ev1, Ev2, Handshake, Suite, rotated};

/// An NTAG 424 DNA's limits as it is delivered.
const FAILURES_BEFORE_DELAY: u16 = 50;
const FAILURES_BEFORE_DISABLING: u16 = 1000;
const FORGIVEN_BY_A_SUCCESS: u16 = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Greeting {
    /// For the EV1 channel, with a key that is AES or is not.
    Ev1 {
        is_aes: bool,
    },
    First,
    Again,
}

/// A handshake whose first message has gone out.
pub(crate) struct Challenge {
    greeting: Greeting,
    slot: u8,
    b: Vec<u8>,
    handshake: Handshake,
    /// The host's capabilities, which the card repeats after its own.
    capabilities: [u8; 6],
    earlier: Option<Ev2>,
}

impl Run<'_> {
    pub(crate) fn greet(&mut self, greeting: Greeting, body: &[u8]) -> Outcome {
        let earlier = match self.live.session.take() {
            Some((_, Channel::Ev2(earlier))) if greeting == Greeting::Again => Some(earlier),
            _ if greeting == Greeting::Again => return Err(status::DENIED),
            _ => None,
        };
        let (&slot, rest) = body.split_first().ok_or(status::LENGTH)?;
        let capabilities: [u8; 6] =
            std::array::from_fn(|at| rest.get(1 + at).copied().unwrap_or(0));
        let is_lrp = self.state.lrp;
        if greeting == Greeting::First && is_lrp && capabilities[0] & 2 == 0 {
            return Err(status::DENIED);
        }
        let stored = self.application().keys.get_mut(usize::from(slot)).ok_or(status::NO_KEY)?;
        if (stored.algorithm == Algorithm::Aes) == (greeting == Greeting::Ev1 { is_aes: false }) {
            return Err(status::NOT_AUTHENTICATED);
        }
        // The refusal stands in for the wait, after which one more key may be tried.
        if stored.failures_in_a_row >= FAILURES_BEFORE_DELAY {
            stored.failures_in_a_row = FAILURES_BEFORE_DELAY - 1;
            return Err(status::DELAY);
        }
        let mut handshake = match greeting {
            Greeting::Ev1 { .. } => Handshake::chained(stored.key()),
            _ => Handshake::unchained(stored.key()),
        };
        let b = self.card.random(handshake.nonce_len());
        let message = if is_lrp { [&[1], &b[..]].concat() } else { handshake.seal(&b) };
        Ok(Step::Challenge(
            message,
            Challenge { greeting, slot, b, handshake, capabilities, earlier }.into(),
        ))
    }

    pub(super) fn finish_handshake(&mut self, challenge: Challenge, answer: &[u8]) -> Outcome {
        let slot = challenge.slot;
        let finished = match challenge.greeting {
            Greeting::Ev1 { .. } => finish_ev1(challenge, answer),
            _ => self.finish_ev2(challenge, answer),
        };
        let (channel, proof) = self.count(slot, finished)?;
        self.live.session = Some((slot, channel));
        Ok(Step::Done(status::OK, proof))
    }

    fn finish_ev2(&mut self, challenge: Challenge, answer: &[u8]) -> Option<(Channel, Vec<u8>)> {
        let Challenge { b, mut handshake, capabilities, earlier, .. } = challenge;
        let (transaction, counter) = match &earlier {
            Some(earlier) => (earlier.transaction, earlier.counter),
            None => (self.card.random(4).try_into().ok()?, 0),
        };
        let own_capabilities = [2 * u8::from(self.state.lrp), 0, 0, 0, 0, 0];
        let introduction = |proof: &[u8]| match earlier {
            Some(_) => proof.to_vec(),
            None => [&transaction, proof, &own_capabilities, &capabilities].concat(),
        };
        let (suite, proof) = if self.state.lrp {
            let (a, mac) = answer.split_first_chunk::<16>().filter(|_| b.len() == 16)?;
            let mut suite =
                Some(Suite::lrp(&handshake.key, a, &b)).filter(|it| it.mac(&[a, &b]) == mac)?;
            let sealed = suite.encrypt([0; 16], &introduction(&[]));
            let proof = [&sealed[..], &suite.mac(&[&b, a, &sealed])].concat();
            (suite, proof)
        } else {
            let a = handshake.check_answer(answer, &b)?;
            (Suite::aes(&handshake.key, &a, &b), handshake.seal(&introduction(&rotated(&a))))
        };
        Some((Channel::Ev2(Ev2 { suite, transaction, counter }), proof))
    }

    fn count<T>(&mut self, slot: u8, finished: Option<T>) -> Result<T, Status> {
        let counts_failures = self.model.counts_failures();
        let key = &mut self.application().keys[usize::from(slot)];
        let finished = finished.filter(|_| key.failures < FAILURES_BEFORE_DISABLING);
        if finished.is_some() {
            key.failures = key.failures.saturating_sub(FORGIVEN_BY_A_SUCCESS);
            key.failures_in_a_row = 0;
        } else if counts_failures {
            key.failures = key.failures.saturating_add(1);
            key.failures_in_a_row += 1;
        }
        finished.ok_or(status::NOT_AUTHENTICATED)
    }
}

fn finish_ev1(challenge: Challenge, answer: &[u8]) -> Option<(Channel, Vec<u8>)> {
    let Challenge { b, mut handshake, .. } = challenge;
    let a = handshake.check_answer(answer, &b)?;
    Some((Channel::Ev1(Ev1::new(&handshake.key, &a, &b)), handshake.seal(&rotated(&a))))
}
