//! Private mutual authentication, by Molnar and Wagner. f is AES-128, and ID the EPC's last 96 bits.
//!
//! Basic: the reader sends r1; the tag answers r2, ID ^ f(0, r2, r1); the back end tries every
//! key; the reader sends ID ^ f(1, r2, r1).
//!
//! Tree: that exchange runs for each key on the path from a root to the tag, with ID 0 above the
//! leaf, and the back end tries only the children of the node that it has found. Each proof
//! travels with the next r1. The enrolled key is the root's and then the leaf's; the tag holds
//! the keys on its path, never the root's.

use std::collections::BTreeSet;

use tagvouch_crypto::diversify::MasterKey;
use tagvouch_crypto::{Algorithm, Key, aes128, search};
use zeroize::Zeroizing;

use crate::bytes::{Block, first, hash, join, key_of_len, last, same, xor};
use crate::tag::accept;
use crate::verifier::NO_MATCH;
use crate::{
    About, Chip, Class, Enrolled, Identity, Member, Population, Refusal, Scheme, Step, Stop,
    TagHalf, Verifier,
};

const NONCE_LEN: usize = 8;
const ANSWER_LEN: usize = NONCE_LEN + 16;
/// With two shared levels, a million tags leave 64 under each lowest node.
const BRANCHES: u8 = 128;
const SHARED_LEVELS: usize = 2;
const PASSED: &str = "answered a fresh AES challenge with an enrolled key";

const ABOUT: About = About {
    class: Class::Tra,
    summary: "Each side masks the tag's ID with a function of both nonces; the back end tries \
              every key.",
    source: "Molnar and Wagner, \"Privacy and security in library RFID\", 2004",
    weakness: "The search is linear, and a stolen key links the tag's past runs.",
    algorithm: Some(Algorithm::Aes128),
    proof_bits: 8 * NONCE_LEN,
    hides_identity: true,
    ..About::SOUND
};

pub(super) struct Basic;

impl Scheme for Basic {
    fn about(&self) -> About {
        About { name: "molnar-wagner", ..ABOUT }
    }

    fn begin(&self, verifier: &mut Verifier<'_>) -> Result<Step, Stop> {
        ask(verifier, &[], |verifier, answer| {
            let population = &*verifier.population()?;
            let (keys, _) = population.keys().as_chunks();
            let candidates = population.in_parallel(|part| {
                answer.candidates(&keys[part.clone()]).iter().map(|at| part.start + at).collect()
            });
            verifier.work.trials += keys.len() as u64;
            let (tag, ()) = verifier.choose(candidates, |tag| answer.is_from(tag))?;
            answer.conclude(&tag)
        })
    }

    fn tag_half(&self, key: &Key, identity: Identity<'_>) -> Option<Box<dyn TagHalf>> {
        Some(PathTag::new(vec![(key_of_len(key, 16)?, id(identity.epc))]))
    }
}

pub(super) struct Tree;

impl Scheme for Tree {
    fn about(&self) -> About {
        About {
            name: "molnar-wagner-tree",
            summary: "After Molnar and Wagner: their exchange at each of three levels of a key tree.",
            weakness: "Tags share upper keys, so opening a few helps to tell the others apart \
                       (Avoine, Dysli and Oechslin).",
            ..ABOUT
        }
    }

    fn key_len(&self) -> usize {
        32
    }

    fn shared_key_len(&self) -> usize {
        16
    }

    fn begin(&self, verifier: &mut Verifier<'_>) -> Result<Step, Stop> {
        let top = verifier.population()?.table(0, top_keys);
        descend(verifier, &[], (*top).clone(), 1)
    }

    fn handles(&self, member: Member<'_>, _: usize, each: &mut dyn FnMut(&[u8])) {
        let [.., lowest] = shared_keys(member.key, member.epc);
        each(lowest.expose());
    }

    fn tag_half(&self, key: &Key, identity: Identity<'_>) -> Option<Box<dyn TagHalf>> {
        let key = key_of_len(key, self.key_len())?;
        let shared = shared_keys(key.expose(), identity.epc).map(|key| (key, Block::default()));
        let leaf = (last(key.expose()).into(), id(identity.epc));
        Some(PathTag::new(shared.into_iter().chain([leaf]).collect()))
    }
}

/// Finds which of `nodes` the tag lies under, and goes on below it.
fn descend(
    verifier: &mut Verifier<'_>,
    proof: &[u8],
    nodes: Zeroizing<Vec<Block>>,
    level: usize,
) -> Result<Step, Stop> {
    ask(verifier, proof, move |verifier, answer| {
        verifier.work.trials += nodes.len() as u64;
        let mut candidates = answer.candidates(&nodes).into_iter().map(|at| nodes[at]);
        let node = candidates.find(|node| answer.fits(node, Block::default())).ok_or(NO_MATCH)?;
        let proof = answer.proof(&node, Block::default());
        if level < SHARED_LEVELS {
            let parent = MasterKey::new(&node);
            let children = (0..BRANCHES).map(|branch| first(parent.key_for(&[branch]).expose()));
            return descend(verifier, &proof, children.collect::<Vec<_>>().into(), level + 1);
        }
        ask(verifier, &proof, move |verifier, answer| {
            answer.conclude(&verifier.look_up(&node, |tag| answer.is_from(tag))?.0)
        })
    })
}

/// The first-level keys in use. Tags that were enrolled with their own keys may have other roots.
fn top_keys(population: &Population) -> Zeroizing<Vec<Block>> {
    let members = (0..population.len()).map(|at| population.member(at));
    let mut nodes = BTreeSet::new();
    let distinct = members.filter(|tag| nodes.insert((&tag.key[..16], path(tag.epc)[0])));
    distinct.map(|tag| first(shared_keys(tag.key, tag.epc)[0].expose())).collect::<Vec<_>>().into()
}

fn shared_keys(key: &[u8], epc: &[u8]) -> [Key; SHARED_LEVELS] {
    let mut node = Key::from(first::<16>(key));
    path(epc).map(|branch| {
        node = MasterKey::new(&first(node.expose())).key_for(&[branch]);
        node.clone()
    })
}

fn path(epc: &[u8]) -> [u8; SHARED_LEVELS] {
    hash(&[epc]).map(|byte: u8| byte % BRANCHES)
}

/// The zeros in front leave the first word of f bare, for the search to look for.
fn id(epc: &[u8]) -> Block {
    last(&last::<12>(epc))
}

/// The input of f. Its first bit says who speaks.
fn input(is_reader: bool, mut nonces: Block) -> Block {
    nonces[0] = nonces[0] & 0x7F | u8::from(is_reader) << 7;
    nonces
}

/// Sends the proof for the level above, if any, and a new r1.
fn ask(
    verifier: &mut Verifier<'_>,
    proof: &[u8],
    then: impl FnOnce(&mut Verifier<'_>, Answer) -> Result<Step, Stop> + Send + 'static,
) -> Result<Step, Stop> {
    let ours = verifier.random::<NONCE_LEN>();
    Step::ask([proof, &ours].concat(), ANSWER_LEN, move |verifier, answer| {
        let nonces = join(&[&answer[..NONCE_LEN], &ours]);
        then(verifier, Answer { nonces, masked: last(answer) })
    })
}

struct Answer {
    nonces: Block,
    masked: Block,
}

impl Answer {
    fn candidates(&self, keys: &[Block]) -> Vec<usize> {
        search::aes128(keys, input(false, self.nonces), first(&self.masked))
    }

    fn fits(&self, key: &Block, id: Block) -> bool {
        same(&xor(id, &aes128::encrypt(key, input(false, self.nonces))), &self.masked)
    }

    fn is_from(&self, tag: Member<'_>) -> Option<()> {
        self.fits(&last(tag.key), id(tag.epc)).then_some(())
    }

    fn proof(&self, key: &Block, id: Block) -> Block {
        xor(id, &aes128::encrypt(key, input(true, self.nonces)))
    }

    fn conclude(&self, tag: &Enrolled) -> Result<Step, Stop> {
        Step::tell(self.proof(&last(tag.key.expose()), id(&tag.epc)), PASSED)
    }
}

struct PathTag {
    /// The key and the ID for each level.
    levels: Vec<(Key, Block)>,
    nonces: Block,
}

impl PathTag {
    fn new(levels: Vec<(Key, Block)>) -> Box<Self> {
        Box::new(Self { levels, nonces: Block::default() })
    }
}

impl TagHalf for PathTag {
    fn hear(&mut self, step: u8, message: &[u8], chip: &mut Chip<'_>) -> Result<Vec<u8>, Refusal> {
        let above = usize::from(step).checked_sub(1).and_then(|level| self.levels.get(level));
        let here = self.levels.get(usize::from(step));
        let (proof_len, nonce_len) = (above.map_or(0, |_| 16), here.map_or(0, |_| NONCE_LEN));
        if message.is_empty() || message.len() != proof_len + nonce_len {
            return Err(Refusal::Unexpected);
        }
        let (proof, theirs) = message.split_at(proof_len);
        if let Some((key, id)) = above {
            accept(proof, &xor(*id, &chip.aes128(key, input(true, self.nonces))?))?;
        }
        let Some((key, id)) = here else { return Ok(Vec::new()) };
        let ours = chip.random::<NONCE_LEN>();
        self.nonces = join(&[&ours, theirs]);
        Ok([&ours[..], &xor(*id, &chip.aes128(key, input(false, self.nonces))?)].concat())
    }
}
