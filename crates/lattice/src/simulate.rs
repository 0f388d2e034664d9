//! Error rates of the paper's cipher, counted over real encryptions.

use chacha20::ChaCha20Rng;
use rand::{RngExt, SeedableRng};

use crate::{Id, Lwe, SecretKey, Suite, encoding};

/// Keys differ a little in their error rates. With this few replies each, the replies are as good
/// as independent.
const REPLIES_PER_KEY: u64 = 16;

/// What came of many replies, each from another tag.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Errors {
    /// Letters that were decrypted wrongly.
    pub letters: Rate,
    /// Replies that did not give their tag's identity.
    pub failures: Rate,
    /// Replies that gave another identity.
    pub misidentifications: Rate,
}

/// How often something happened.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Rate {
    pub count: u64,
    pub trials: u64,
}

/// The same arguments give the same counts.
pub fn simulate(lwe: &Lwe, replies: u64, seed: u64) -> Errors {
    let (mut errors, mut rng) = (Errors::default(), ChaCha20Rng::seed_from_u64(seed));
    while errors.failures.trials < replies {
        let key = SecretKey::from_seed(Suite::Lwe(*lwe), &rng.random::<[u8; 32]>());
        for _ in 0..REPLIES_PER_KEY.min(replies - errors.failures.trials) {
            let id: Id = rng.random();
            let reply = key.personalise(id, &[]).reply(&[], &mut rng);
            let (received, _) = key.letters(&reply.bytes).expect("a tag's reply is well formed");
            for (sent, received) in encoding::letters(lwe, &id).iter().zip(&received) {
                errors.letters.note(sent != received);
            }
            let found = encoding::identity(lwe, &received);
            errors.failures.note(found != Some(id));
            errors.misidentifications.note(found.is_some_and(|found| found != id));
        }
    }
    errors
}

impl Rate {
    pub fn share(&self) -> f64 {
        self.count as f64 / self.trials as f64
    }

    /// Wilson's 95% interval, which holds even when nothing happened.
    pub fn interval(&self) -> [f64; 2] {
        const Z: f64 = 1.959_964;
        let (count, trials) = (self.count as f64, self.trials as f64);
        let margin = Z * (count * (1.0 - self.share()) + Z * Z / 4.0).sqrt();
        [-margin, margin]
            .map(|side| ((count + Z * Z / 2.0 + side) / (trials + Z * Z)).clamp(0.0, 1.0))
    }

    fn note(&mut self, happened: bool) {
        self.count += u64::from(happened);
        self.trials += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two of the examples in Newcombe, "Two-sided confidence intervals for the single proportion".
    #[test]
    fn intervals_are_the_published_ones() {
        for (count, trials, ends) in [(81, 263, [0.2553, 0.3662]), (0, 20, [0.0, 0.1611])] {
            let interval = Rate { count, trials }.interval();
            assert_eq!(interval.map(|end| (end * 1e4).round() / 1e4), ends);
        }
    }
}
