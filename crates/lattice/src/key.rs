use std::sync::Arc;

use chacha20::ChaCha20Rng;
use ml_kem::KeyExport;
use ml_kem::ml_kem_512::{DecapsulationKey, EncapsulationKey};
use rand::{CryptoRng, SeedableRng};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use crate::bits::{pack, unpack};
use crate::{Encoding, Lwe, Protocol, Rejection, Suite, encoding, kem, lwe, noise, ring};

/// A tag's identity: 96 bits, as most EPCs are.
pub type Id = [u8; 12];

/// The back end's key, with the public key that goes into tags.
#[derive(derive_more::Debug)]
#[debug("SecretKey({suite})")]
pub struct SecretKey {
    suite: Suite,
    /// The root of the key and of Protocol 2's stored ciphertexts.
    root: Zeroizing<[u8; 32]>,
    keys: Keys,
}

enum Keys {
    Lwe(Lwe, lwe::SecretKey, Arc<lwe::PublicKey>),
    Ring(ring::SecretKey, Arc<ring::PublicKey>),
    Kem(Box<DecapsulationKey>, Arc<EncapsulationKey>),
}

/// All that a tag holds. None of it decrypts a reply, not even the tag's own.
pub struct TagMemory(Memory);

enum Memory {
    /// Letters for Protocol 1, and ciphertexts for Protocol 2.
    Lwe(Lwe, Arc<lwe::PublicKey>, Zeroizing<Vec<u32>>),
    Ring(Arc<ring::PublicKey>, Zeroizing<ring::Message>),
    Kem(Arc<EncapsulationKey>, Id, Zeroizing<Vec<u8>>),
}

/// What a tag sends, and what that cost it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reply {
    /// [`Suite::reply_len`] bytes: the ciphertexts' words, most significant bit first.
    pub bytes: Vec<u8>,
    /// The cycles of the hardware core, if the suite has one.
    pub cycles: Option<u64>,
    /// The entropy that it used, rounded up.
    pub random_bytes: usize,
}

/// Who a reply says that its tag is.
#[derive(Clone, derive_more::Debug)]
pub struct Claim<'a> {
    /// The identity. Anyone with the public key could have encrypted it.
    pub id: Id,
    #[debug(skip)]
    proof: Option<(kem::Proof, &'a [u8])>,
}

/// A public key as a tag's ROM holds it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rom {
    /// LWE: the first column of A, then each column of P. Ring: a, then b. ML-KEM: the bytes of
    /// the encapsulation key.
    pub words: Vec<u32>,
    pub word_bits: u32,
}

impl SecretKey {
    /// The same suite and seed give the same key, on any machine and in any version. The seed
    /// must be secret, and hold at least 128 random bits.
    pub fn from_seed(suite: Suite, seed: &[u8]) -> Self {
        let name = format!("tagvouch lattice key {suite}\0");
        let root =
            Zeroizing::new(Sha256::new_with_prefix(name).chain_update(seed).finalize().into());
        let rng = &mut stream(&root, b"");
        let keys = match suite {
            Suite::Lwe(lwe) => {
                let (secret, public) = lwe::generate(*lwe.params(), rng);
                Keys::Lwe(lwe, secret, public.into())
            }
            Suite::Ring => {
                let (secret, public) = ring::generate(rng);
                Keys::Ring(secret, public.into())
            }
            Suite::MlKem512 => {
                let secret = kem::generate(rng);
                let public = secret.encapsulation_key().clone();
                Keys::Kem(secret.into(), public.into())
            }
        };
        Self { suite, root, keys }
    }

    /// The public key.
    pub fn rom(&self) -> Rom {
        let (words, word_bits) = match &self.keys {
            Keys::Lwe(lwe, _, public) => (public.words.clone(), lwe.params().word_bits()),
            Keys::Ring(_, public) => (public.words(), ring::WORD_BITS),
            Keys::Kem(_, public) => (public.to_bytes().into_iter().map(u32::from).collect(), 8),
        };
        Rom { words, word_bits }
    }

    /// What to write into the tag with this identity. Only ML-KEM uses `tag_key`.
    pub fn personalise(&self, id: Id, tag_key: &[u8]) -> TagMemory {
        TagMemory(match &self.keys {
            Keys::Lwe(lwe, secret, public) => {
                let (letters, rng) = (encoding::letters(lwe, &id), &mut stream(&self.root, &id));
                let blocks = letters.chunks(lwe.params().l as usize);
                let stored = match (lwe.protocol, lwe.encoding) {
                    (Protocol::One, _) => letters,
                    (_, Encoding::Checked) => blocks.flat_map(|v| secret.encrypt(v, rng)).collect(),
                    (_, Encoding::Plain) => randomised(lwe, public, bare(lwe, &letters), rng).0,
                };
                Memory::Lwe(*lwe, public.clone(), stored.into())
            }
            Keys::Ring(_, public) => Memory::Ring(public.clone(), ring_message(&id).into()),
            Keys::Kem(_, public) => Memory::Kem(public.clone(), id, tag_key.to_vec().into()),
        })
    }

    /// Decrypts a reply.
    ///
    /// Except with ML-KEM, whoever can submit replies and learn which are accepted can work out
    /// the key: count each [`Rejection::Failure`], and replace the key in time. The plain encoding
    /// has no check, so any well-formed reply gives some identity.
    pub fn identify<'a>(&self, reply: &'a [u8]) -> Result<Claim<'a>, Rejection> {
        let (id, proof) = match &self.keys {
            Keys::Lwe(lwe, ..) => {
                let (letters, noise) = self.letters(reply).ok_or(Rejection::Foreign)?;
                let noise = if lwe.encoding == Encoding::Plain { 0.0 } else { noise };
                (noise::judge(encoding::identity(lwe, &letters), noise)?, None)
            }
            Keys::Ring(secret, _) => {
                let (message, noise) =
                    secret.decrypt(reply.try_into().or(Err(Rejection::Foreign))?);
                let id = message.first_chunk().filter(|id| ring_message(id).ct_eq(&message).into());
                (*noise::judge(id, noise)?, None)
            }
            Keys::Kem(secret, _) => {
                let (id, proof, ciphertext) = kem::open(secret, reply).ok_or(Rejection::Foreign)?;
                (id, Some((proof, ciphertext)))
            }
        };
        Ok(Claim { id, proof })
    }

    /// The letters in a well-formed reply of the paper's cipher, and their noise as a share of the
    /// uniform.
    pub(crate) fn letters(&self, reply: &[u8]) -> Option<(Vec<u32>, f64)> {
        let Keys::Lwe(lwe, secret, _) = &self.keys else { return None };
        let params = lwe.params();
        let words: Vec<u32> = unpack(reply, params.word_bits()).take(lwe.words()).collect();
        if reply.len() != self.suite.reply_len() || words.iter().any(|&word| word >= params.q) {
            return None;
        }
        let (letters, noises): (Vec<_>, Vec<_>) =
            words.chunks(params.columns()).flat_map(|block| secret.decrypt(block)).unzip();
        let squares = noises.iter().map(|noise| noise * noise).sum();
        Some((letters, noise::share(squares, noises.len(), 1.0)))
    }
}

impl TagMemory {
    /// A fresh reply. Only ML-KEM uses the reader's `nonce`.
    pub fn reply(&self, nonce: &[u8], rng: &mut dyn CryptoRng) -> Reply {
        let (bytes, cycles, random_bytes) = match &self.0 {
            Memory::Lwe(lwe, public, stored) => {
                let params = lwe.params();
                let first = match lwe.protocol {
                    Protocol::One => bare(lwe, stored),
                    Protocol::Two => stored.to_vec(),
                };
                let (words, cycles) = randomised(lwe, public, first, rng);
                let bits = lwe.blocks() as f64 * f64::from(params.m) * params.draw_bits();
                (pack(words, params.word_bits()), Some(cycles), (bits / 8.0).ceil() as usize)
            }
            Memory::Ring(public, message) => {
                (public.encrypt(message, rng), Some(ring::CYCLES), ring::RANDOM_LEN)
            }
            Memory::Kem(public, id, key) => {
                (kem::seal(public, (id, key), nonce, rng), None, kem::RANDOM_LEN)
            }
        };
        Reply { bytes, cycles, random_bytes }
    }

    /// What is this tag's own, beside the ROM: Protocol 1's letters, Protocol 2's ciphertext words,
    /// the ring's message bits, or the bytes of ML-KEM's identity and secret tag key.
    pub fn stored(&self) -> Vec<u32> {
        match &self.0 {
            Memory::Lwe(.., stored) => stored.to_vec(),
            Memory::Ring(_, message) => unpack(&**message, 1).take(ring::MESSAGE_BITS).collect(),
            Memory::Kem(_, id, key) => id.iter().chain(&**key).map(|&byte| byte.into()).collect(),
        }
    }
}

impl Claim<'_> {
    /// Whether the holder of `tag_key` made the reply for this nonce. Only ML-KEM can prove that.
    pub fn is_proved(&self, tag_key: &[u8], nonce: &[u8]) -> bool {
        self.proof.is_some_and(|(proof, ciphertext)| {
            kem::proof(tag_key, nonce, ciphertext).ct_eq(&proof).into()
        })
    }
}

impl Rom {
    /// One word a line in hex, as Verilog's `$readmemh` takes it.
    pub fn to_hex(&self) -> String {
        let digits = self.word_bits.div_ceil(4) as usize;
        self.words.iter().map(|word| format!("{word:0digits$X}\n")).collect()
    }

    /// The words without gaps, most significant bit first.
    pub fn to_bytes(&self) -> Vec<u8> {
        pack(self.words.iter().copied(), self.word_bits)
    }
}

fn stream(root: &[u8; 32], purpose: &[u8]) -> ChaCha20Rng {
    ChaCha20Rng::from_seed(Sha256::new_with_prefix(root).chain_update(purpose).finalize().into())
}

fn bare(lwe: &Lwe, letters: &[u32]) -> Vec<u32> {
    letters.chunks(lwe.params().l as usize).flat_map(|v| lwe::bare(lwe.params(), v)).collect()
}

fn randomised(
    lwe: &Lwe,
    public: &lwe::PublicKey,
    mut words: Vec<u32>,
    rng: &mut dyn CryptoRng,
) -> (Vec<u32>, u64) {
    let blocks = words.chunks_mut(lwe.params().columns());
    let cycles = blocks.map(|block| public.randomise(block, &lwe.design, rng)).sum();
    (words, cycles)
}

fn ring_message(id: &Id) -> ring::Message {
    *encoding::with_check(id).first_chunk().expect("the check is longer than the room for it")
}
