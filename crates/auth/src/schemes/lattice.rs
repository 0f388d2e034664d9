//! Identification by lattice encryption, after Yao et al.: one scheme for each [`Suite`].
//!
//! The reader sends a query, which under ML-KEM is a nonce. The tag answers its EPC, encrypted under
//! one of the site's public keys. The back end decrypts that with each key pair in use, and looks
//! the EPC up. A long answer is fetched in parts, each further one by an empty message.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use rand::SeedableRng;
use rand::rngs::StdRng;
use tagvouch_crypto::Key;
use tagvouch_lattice::model::{Core, PAPER_VOLTS};
use tagvouch_lattice::security::Security;
use tagvouch_lattice::{Design, Encoding, Id, Protocol, Rejection, Suite, TagMemory};

use crate::bytes::key_of_len;
use crate::carrier::DIALOGUE_SUITE;
use crate::verifier::WRONG_ANSWER;
use crate::{
    About, Chip, CoreWork, Evidence, Identity, KeyPair, Refusal, Scheme, Step, Stop, TagHalf,
    Verifier,
};

const NONCE_LEN: usize = 16;
/// The bytes in one part of an answer. Gen2v2's length field counts at most 32,767 bits.
const PART_LEN: usize = 2048;
/// The mailbox numbers its steps in six bits.
const MOST_PARTS: usize = 64;
/// Parameters with fewer core-SVP bits count as broken.
const FEWEST_SECURE_BITS: f64 = 100.0;

const PAPER: &str = "Yao et al., \"A Sub-0.5V Lattice-Based Public-Key Encryption Scheme for RFID \
                     Platforms in 130nm CMOS\"";
const FORGEABLE: &str =
    "Anyone with the public key can encrypt any EPC, and rejections leak the key.";
const SPENT: &str =
    "its answer fits no key pair in use, and may be for one that has spent its failure budget";

#[derive(Clone, Copy)]
struct Lattice {
    suite: Suite,
    about: About,
    core: Option<Core>,
}

/// ML-KEM, the ring, and the paper's four designs under both protocols.
pub(super) fn listed() -> &'static [&'static dyn Scheme] {
    static LISTED: LazyLock<Vec<&'static dyn Scheme>> = LazyLock::new(|| {
        let designs =
            Design::PAPER.map(|(name, _)| ["", "-p2"].map(|end| format!("lwe-{name}{end}")));
        let names =
            ["ml-kem-512", "ring-lwe"].map(String::from).into_iter().chain(designs.concat());
        names.map(|name| named(&name).expect("these suites are valid")).collect()
    });
    &LISTED
}

/// Why a name gives no lattice scheme.
#[derive(Debug, thiserror::Error)]
pub(super) enum NameError {
    #[error(transparent)]
    Suite(#[from] tagvouch_lattice::Error),
    #[error("its reply has {0} bytes, and the carriers' limit is {most}", most = MOST_PARTS * PART_LEN)]
    ReplyTooLong(usize),
}

/// The scheme of any suite.
pub(super) fn named(name: &str) -> Result<&'static dyn Scheme, NameError> {
    static MADE: LazyLock<Mutex<HashMap<&str, &Lattice>>> = LazyLock::new(Mutex::default);
    let mut made = MADE.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(&scheme) = made.get(name) {
        return Ok(scheme);
    }
    let suite = name.parse::<Suite>()?;
    let (name, len) = (suite.to_string(), suite.reply_len());
    if len > MOST_PARTS * PART_LEN {
        return Err(NameError::ReplyTooLong(len));
    }
    let scheme = made.get(&*name).copied().unwrap_or_else(|| {
        let about = About { name: name.leak(), ..about(&suite) };
        Box::leak(Box::new(Lattice { suite, about, core: Core::of(&suite) }))
    });
    made.insert(scheme.about.name, scheme);
    Ok(scheme)
}

fn about(suite: &Suite) -> About {
    let private = About { hides_identity: true, ..About::SOUND };
    let forgeable = About { source: PAPER, replayable: true, proof_bits: 0, ..private };
    let lwe = match suite {
        Suite::Lwe(lwe) => lwe,
        Suite::Ring => {
            return About {
                summary: "The tag encrypts its EPC by ring-LWE, with additions alone.",
                weakness: format!("The parameters are our own, and unreviewed. {FORGEABLE}").leak(),
                source: "tagvouch's own successor to the scheme of Yao et al.",
                ..forgeable
            };
        }
        _ => {
            return About {
                summary: "The tag seals its EPC, and its MAC of a nonce, under an ML-KEM-512 secret.",
                weakness: "It needs a processor on the tag, and the answer has 812 bytes.",
                source: "FIPS 203; the message around it is tagvouch's own",
                ..private
            };
        }
    };
    let bits = Security::of(suite).bits();
    let broken = bits < FEWEST_SECURE_BITS;
    let strength = if broken {
        format!("The key has only {bits:.0} bits of security.")
    } else {
        "The parameters are unreviewed.".into()
    };
    let errors = match lwe.encoding() {
        Encoding::Plain => {
            format!(" About {:.0}% of replies give a wrong EPC.", 100.0 * lwe.failure())
        }
        _ => String::new(),
    };
    let summary = match lwe.protocol() {
        Protocol::One => "Protocol 1 of Yao et al.: the tag encrypts its EPC by LWE.",
        Protocol::Two => {
            "Protocol 2 of Yao et al.: the tag re-randomises an LWE ciphertext of its EPC."
        }
    };
    About {
        summary,
        weakness: format!("{strength}{errors} {FORGEABLE}").leak(),
        broken,
        ..forgeable
    }
}

impl Scheme for Lattice {
    fn about(&self) -> About {
        self.about
    }

    fn epc_len(&self) -> Option<usize> {
        Some(size_of::<Id>())
    }

    fn lattice(&self) -> Option<Suite> {
        Some(self.suite)
    }

    fn evidence(&self) -> Evidence {
        // The reader may have to wait for another such tag first.
        let lifetime = Duration::from_secs(3) + 3 * self.core_time();
        Evidence::Dialogue { suite: DIALOGUE_SUITE, lifetime }
    }

    fn core_time(&self) -> Duration {
        Duration::from_secs_f64(self.core.map_or(0.0, |core| core.time_ms() / 1e3))
    }

    fn begin(&self, verifier: &mut Verifier<'_>) -> Result<Step, Stop> {
        let proves = self.suite == Suite::MlKem512;
        gather(self.suite.reply_len(), proves.then(|| verifier.random()), Vec::new())
    }

    fn tag_half(&self, key: &Key, identity: Identity<'_>) -> Option<Box<dyn TagHalf>> {
        let (id, key) = (identity.epc.try_into().ok()?, key_of_len(key, self.key_len())?);
        Some(Box::new(LatticeTag { scheme: *self, id, key, memory: None, reply: Vec::new() }))
    }
}

/// Asks for the next part of a reply of `len` bytes.
fn gather(len: usize, nonce: Option<[u8; NONCE_LEN]>, mut reply: Vec<u8>) -> Result<Step, Stop> {
    let message = nonce.filter(|_| reply.is_empty()).map_or(Vec::new(), Vec::from);
    Step::ask(message, PART_LEN.min(len - reply.len()), move |verifier, part| {
        reply.extend(part);
        if reply.len() < len {
            gather(len, nonce, reply)
        } else {
            identify(verifier, nonce, &reply)
        }
    })
}

/// A reply that names no tag is `unknown`, and so is not asked for again: that would tell an
/// attacker of the rejection.
fn identify(
    verifier: &mut Verifier<'_>,
    nonce: Option<[u8; NONCE_LEN]>,
    reply: &[u8],
) -> Result<Step, Stop> {
    let (scheme, backend) = (verifier.scheme, &mut *verifier.context.backend);
    let (mut failed, mut is_unenrolled) = (None, false);
    for pair in backend.key_pairs(scheme)?.iter() {
        verifier.work.trials += 1;
        let claim = match pair.secret.identify(reply) {
            Ok(claim) => claim,
            Err(rejection) => {
                failed = failed.or((rejection == Rejection::Failure).then(|| pair.number()));
                continue;
            }
        };
        verifier.work.look_ups += 1;
        let Some(tag) = backend.get_in(scheme, &claim.id)? else {
            is_unenrolled = true;
            continue;
        };
        *verifier.epc = Some(claim.id.into());
        return match nonce {
            Some(nonce) if claim.is_proved(tag.key.expose(), &nonce) => {
                Step::pass("sealed its EPC, and its MAC of a fresh nonce, under ML-KEM")
            }
            Some(_) => Err(Stop::Wrong(WRONG_ANSWER)),
            None if scheme.about().broken => {
                Step::pass("its answer decrypts to this EPC under parameters that can be broken")
            }
            None => Step::pass("its answer decrypts to this EPC"),
        };
    }
    let Some(number) = failed else {
        return Err(if is_unenrolled {
            Stop::Unknown("its answer decrypts to an EPC that is not enrolled for this scheme")
        } else if backend.has_spent_key_pair(scheme)? {
            // Trying the spent pair, even just to tell its tags from foreign ones, would go on
            // leaking its key.
            Stop::Unusable(SPENT)
        } else {
            Stop::Unknown("its answer fits none of the key pairs in use")
        });
    };
    verifier.work.stores += 1;
    *verifier.warning = backend.count_failure(scheme, number)?;
    Err(Stop::Unknown("its answer was made for the site's key, and then damaged or altered"))
}

struct LatticeTag {
    scheme: Lattice,
    id: Id,
    key: Key,
    /// A tag that no site has issued makes a pair of its own from its key, when it is first asked.
    memory: Option<TagMemory>,
    reply: Vec<u8>,
}

impl LatticeTag {
    fn encrypt(&mut self, nonce: &[u8], chip: &mut Chip<'_>) -> Result<(), Refusal> {
        let Lattice { suite, core, .. } = self.scheme;
        if nonce.len() != if suite == Suite::MlKem512 { NONCE_LEN } else { 0 } {
            return Err(Refusal::Unexpected);
        }
        if self.memory.is_none() {
            self.issue(&KeyPair::derive(&self.scheme, 1, &self.key).expect("it has a suite"));
        }
        let memory = self.memory.as_ref().expect("it has been issued");
        let reply = memory.reply(nonce, &mut StdRng::from_seed(chip.random()));
        chip.work.random_bytes = reply.random_bytes;
        chip.work.encapsulations = usize::from(core.is_none());
        chip.work.core = core.zip(reply.cycles).map(|(core, cycles)| CoreWork {
            cycles,
            hz: (1e3 * core.khz).round() as u64,
            nanowatts: (1e3 * core.power(PAPER_VOLTS).total_uw()).round() as u64,
        });
        self.reply = reply.bytes;
        Ok(())
    }
}

impl TagHalf for LatticeTag {
    fn hear(&mut self, step: u8, message: &[u8], chip: &mut Chip<'_>) -> Result<Vec<u8>, Refusal> {
        match step {
            0 => self.encrypt(message, chip)?,
            _ if !message.is_empty() => return Err(Refusal::Unexpected),
            _ => {}
        }
        self.reply.chunks(PART_LEN).nth(step.into()).map(Vec::from).ok_or(Refusal::Unexpected)
    }

    fn issue(&mut self, pair: &KeyPair) {
        self.memory = Some(pair.secret.personalise(self.id, self.key.expose()));
    }
}
