//! Varying identifiers, after Henrici and Müller. h is SHA-256 cut to 128 bits.
//!
//! At a query the tag counts c up and answers h(ID), h(c ^ ID), c - cl, where cl is the count of
//! its last success. The reader sends r, h(r ^ c ^ ID), and both set ID ^= r and cl = c.

use tagvouch_crypto::{Algorithm, Key};
use zeroize::Zeroizing;

use crate::bytes::{Block, derive, first, hash, join, key_of_len, last, same, xor};
use crate::generations::Generations;
use crate::tag::{accept, sized};
use crate::verifier::require;
use crate::{About, Chip, Class, Identity, Member, Refusal, Scheme, Step, Stop, TagHalf, Verifier};

/// ID, cl, and the highest c so far.
type State = [u8; 16 + 4 + 4];

pub(super) struct HenriciMueller;

impl Scheme for HenriciMueller {
    fn about(&self) -> About {
        About {
            name: "henrici-mueller",
            class: Class::Tra,
            summary: "After Henrici and Müller: the tag shows hashes of a changing ID and a counter.",
            source: "Henrici and Müller, \"Hash-based enhancement of location privacy for \
                     radio-frequency identification devices using varying identifiers\", 2004",
            weakness: "Answers can be collected in advance, the counter marks a tag, and r = 0 \
                       passes for the reader (Avoine).",
            algorithm: Some(Algorithm::Sha256),
            hides_identity: true,
            keeps_state: true,
            replayable: true,
            broken: true,
            ..About::SOUND
        }
    }

    fn begin(&self, _: &mut Verifier<'_>) -> Result<Step, Stop> {
        Step::ask([], 16 + 16 + 4, |verifier, answer| {
            let (handle, proof) = (&answer[..16], &answer[16..32]);
            let shown = |state: &State| same(&hash::<16>(&[&state[..16]]), handle);
            let (tag, mut seen) =
                verifier.look_up(handle, |tag| Generations::of(tag, personalised).find(shown))?;
            let state = seen.state();
            let count = last_success(state).wrapping_add(u32::from_be_bytes(last(answer)));
            require(proof, &hash::<16>(&[&counted(state, count)]))?;
            if count <= highest(state) {
                return Err(Stop::Wrong("its counter has gone back: a replay or a copy"));
            }
            set_highest(state, count);
            let nonce = verifier.random::<16>();
            let message = [nonce, hash(&[&xor(counted(state, count), &nonce)])].concat();
            let next = updated(state, &nonce);
            seen.offer(verifier, &tag, next)?;
            Step::tell(message, "it showed its present ID with a new count")
        })
    }

    fn handles(&self, member: Member<'_>, _: usize, each: &mut dyn FnMut(&[u8])) {
        let generations = Generations::of(member, personalised);
        generations.iter().for_each(|state| each(&hash::<16>(&[&state[..16]])));
    }

    fn tag_half(&self, key: &Key, identity: Identity<'_>) -> Option<Box<dyn TagHalf>> {
        let state = personalised(key_of_len(key, 16)?.expose(), identity.epc);
        Some(Box::new(CountingTag(state.into())))
    }
}

fn personalised(key: &[u8], epc: &[u8]) -> State {
    first(&derive::<16>(key, epc))
}

fn last_success(state: &State) -> u32 {
    u32::from_be_bytes(first(&state[16..]))
}

fn highest(state: &State) -> u32 {
    u32::from_be_bytes(last(state))
}

fn set_highest(state: &mut State, count: u32) {
    state[20..].copy_from_slice(&count.to_be_bytes());
}

/// c ^ ID.
fn counted(state: &State, count: u32) -> Block {
    xor(last(&count.to_be_bytes()), state)
}

fn updated(state: &State, nonce: &[u8]) -> State {
    let count = highest(state).to_be_bytes();
    join(&[&xor(first::<16>(state), nonce), &count, &count])
}

struct CountingTag(Zeroizing<State>);

impl TagHalf for CountingTag {
    fn hear(&mut self, step: u8, message: &[u8], chip: &mut Chip<'_>) -> Result<Vec<u8>, Refusal> {
        let state = &mut *self.0;
        if step > 0 {
            let message = sized::<32>(message)?;
            let (nonce, proof) = message.split_at(16);
            let expected = chip.hash::<16>(&[&xor(counted(state, highest(state)), nonce)])?;
            let accepted = accept(proof, &expected)?;
            *state = updated(state, nonce);
            chip.store(16 + 4);
            return Ok(accepted);
        }
        sized::<0>(message)?;
        let count = highest(state).checked_add(1).ok_or(Refusal::Unexpected)?;
        set_highest(state, count);
        chip.store(4);
        let hashes = [chip.hash::<16>(&[&state[..16]])?, chip.hash(&[&counted(state, count)])?];
        Ok([hashes.as_flattened(), &count.wrapping_sub(last_success(state)).to_be_bytes()].concat())
    }

    fn resume(&mut self, state: &[u8]) {
        *self.0 = Generations::newest(state).unwrap_or(*self.0);
    }
}
