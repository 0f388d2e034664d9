//! A hash chain with a challenge, after Avoine, Dysli and Oechslin.
//!
//! The reader sends r. The tag answers G(s), G(s ^ r), and moves on to s' = H(s). The back end
//! finds G(s) in a table of every tag's next links, and the reader sends G(s' ^ w), where w is all
//! ones. G and H are SHA-256 after a byte 0 or 1, cut to 128 bits. The authors' time-memory
//! trade-off is replaced by a plain table.

use tagvouch_crypto::{Algorithm, Key};
use zeroize::Zeroizing;

use crate::bytes::{Block, derive, hash, key_of_len, same, xor};
use crate::tag::{accept, sized};
use crate::verifier::require;
use crate::{About, Chip, Class, Identity, Member, Refusal, Scheme, Step, Stop, TagHalf, Verifier};

const G: &[u8] = &[0];
const H: &[u8] = &[1];
const W: Block = [0xFF; 16];
/// The links in the table, shared out among the tags.
const TABLE_LINKS: usize = 1 << 23;

pub(super) struct AvoineDysliOechslin;

impl Scheme for AvoineDysliOechslin {
    fn about(&self) -> About {
        About {
            name: "avoine-dysli-oechslin",
            class: Class::Tra,
            summary: "After Avoine et al.: the tag walks a hash chain, whose next links a table holds.",
            source: "Avoine, Dysli and Oechslin, \"Reducing time complexity in RFID systems\", 2005",
            weakness: "Anyone can query a tag past the end of the table, which loses and marks it \
                       (Juels and Weis).",
            algorithm: Some(Algorithm::Sha256),
            hides_identity: true,
            keeps_state: true,
            ..About::SOUND
        }
    }

    fn begin(&self, verifier: &mut Verifier<'_>) -> Result<Step, Stop> {
        let nonce = verifier.random::<16>();
        Step::ask(nonce, 32, move |verifier, answer| {
            let (handle, proof) = answer.split_at(16);
            let population = verifier.population()?.len();
            let shown = |link: &Block| same(&hash::<16>(&[G, link]), handle);
            let (tag, link) = verifier.look_up(handle, |tag| links(tag, population).find(shown))?;
            require(proof, &hash::<16>(&[G, &xor(link, &nonce)]))?;
            let next = Zeroizing::new(hash::<16>(&[H, &link]));
            verifier.store(&tag, &*next)?;
            let reason = "answered a fresh challenge with the next link of its chain";
            Step::tell(hash::<16>(&[G, &xor(*next, &W)]), reason)
        })
    }

    fn handles(&self, member: Member<'_>, population: usize, each: &mut dyn FnMut(&[u8])) {
        links(member, population).for_each(|link| each(&hash::<16>(&[G, &link])));
    }

    fn tag_half(&self, key: &Key, identity: Identity<'_>) -> Option<Box<dyn TagHalf>> {
        Some(Box::new(ChainTag(derive(key_of_len(key, 16)?.expose(), identity.epc).into())))
    }
}

/// The links that the tag may show next. Each answer that is lost uses one up.
fn links(tag: Member<'_>, population: usize) -> impl Iterator<Item = Block> + use<> {
    let start = tag.state.try_into().unwrap_or_else(|_| derive(tag.key, tag.epc));
    let chain = std::iter::successors(Some(start), |link: &Block| Some(hash(&[H, link])));
    chain.take((TABLE_LINKS / population.max(1)).clamp(8, 128))
}

struct ChainTag(Zeroizing<Block>);

impl TagHalf for ChainTag {
    fn hear(&mut self, step: u8, message: &[u8], chip: &mut Chip<'_>) -> Result<Vec<u8>, Refusal> {
        let message = sized::<16>(message)?;
        if step > 0 {
            return accept(&message, &chip.hash::<16>(&[G, &xor(*self.0, &W)])?);
        }
        let answer = [chip.hash::<16>(&[G, &*self.0])?, chip.hash(&[G, &xor(*self.0, &message)])?];
        *self.0 = chip.hash(&[H, &*self.0])?;
        chip.store(self.0.len());
        Ok(answer.concat())
    }

    fn resume(&mut self, state: &[u8]) {
        *self.0 = state.try_into().unwrap_or(*self.0);
    }
}
