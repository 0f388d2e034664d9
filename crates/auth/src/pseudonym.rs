//! The flow that the schemes without a primitive share.
//!
//! The tag answers a query with its pseudonym. The reader sends nonces, masked with that tag's
//! keys. The tag checks them and answers, and both sides move on to new keys and a new pseudonym.

use rand::CryptoRng;
use tagvouch_crypto::Key;
use zeroize::Zeroizing;

use crate::bytes::{derive, key_of_len, last, same};
use crate::generations::{Generations, settle};
use crate::tag::sized;
use crate::verifier::require;
use crate::{About, Chip, Identity, Member, Refusal, Scheme, Step, Stop, TagHalf, Verifier};

/// The last 96 bits of the EPC.
pub(crate) type Id = [u8; 12];

/// A scheme of this kind, whose state has `N` bytes and begins with the pseudonym.
#[derive(Clone, Copy)]
pub(crate) struct Pseudonymous<const N: usize> {
    pub(crate) about: About,
    pub(crate) pseudonym_len: usize,
    /// Draws the nonces and masks them.
    pub(crate) message: fn(&[u8; N], &mut dyn CryptoRng) -> Vec<u8>,
    /// What a tag makes of a message. The verifier runs it too, to know what to expect.
    pub(crate) respond: Respond<N>,
}

type Respond<const N: usize> = fn(&[u8; N], Id, &[u8]) -> Result<Response<N>, Refusal>;

pub(crate) struct Response<const N: usize> {
    pub(crate) answer: Vec<u8>,
    pub(crate) next: Zeroizing<[u8; N]>,
}

impl<const N: usize> Scheme for Pseudonymous<N> {
    fn about(&self) -> About {
        self.about
    }

    fn begin(&self, _: &mut Verifier<'_>) -> Result<Step, Stop> {
        let scheme = *self;
        Step::ask([], self.pseudonym_len, move |verifier, pseudonym| {
            let shown = |state: &[u8; N]| same(&state[..pseudonym.len()], pseudonym);
            let (tag, mut seen) =
                verifier.look_up(pseudonym, |tag| Generations::of(tag, derive).find(shown))?;
            let message = (scheme.message)(seen.state(), verifier.context.rng);
            let expected = (scheme.respond)(seen.state(), last(&tag.epc), &message)
                .or(Err(Stop::Unusable("its keys admit no message")))?;
            seen.offer(verifier, &tag, *expected.next)?;
            Step::ask(message, expected.answer.len(), move |verifier, answer| {
                require(answer, &expected.answer)?;
                settle(verifier, &expected.next)?;
                Step::pass("it unmasked fresh nonces with its present keys")
            })
        })
    }

    fn handles(&self, member: Member<'_>, _: usize, each: &mut dyn FnMut(&[u8])) {
        Generations::<N>::of(member, derive).iter().for_each(|state| each(state));
    }

    fn tag_half(&self, key: &Key, identity: Identity<'_>) -> Option<Box<dyn TagHalf>> {
        let state = derive(key_of_len(key, 16)?.expose(), identity.epc).into();
        Some(Box::new(PseudonymTag { scheme: *self, id: last(identity.epc), state }))
    }
}

struct PseudonymTag<const N: usize> {
    scheme: Pseudonymous<N>,
    id: Id,
    state: Zeroizing<[u8; N]>,
}

impl<const N: usize> TagHalf for PseudonymTag<N> {
    fn hear(&mut self, step: u8, message: &[u8], chip: &mut Chip<'_>) -> Result<Vec<u8>, Refusal> {
        match step {
            0 => sized::<0>(message).map(|_| self.state[..self.scheme.pseudonym_len].into()),
            1 => {
                let Response { answer, next } =
                    (self.scheme.respond)(&self.state, self.id, message)?;
                self.state = next;
                chip.store(N);
                Ok(answer)
            }
            _ => Err(Refusal::Unexpected),
        }
    }

    fn resume(&mut self, state: &[u8]) {
        *self.state = Generations::newest(state).unwrap_or(*self.state);
    }
}
