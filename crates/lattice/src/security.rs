//! What the best known lattice attacks cost, in the core-SVP model of Alkim, Ducas, Pöppelmann and
//! Schwabe, "Post-quantum key exchange - a new hope", section 6.
//!
//! The model counts one sieve in the block size that an attack needs, and nothing else. It ignores
//! hybrid attacks and any use of a key's cyclic or ring structure.

use std::f64::consts::{E, LN_2, PI, TAU};

use crate::{Params, Suite, ring};

/// The formula for what BKZ reaches does not hold for smaller blocks, which are trivial anyway.
const LEAST_BLOCK: u32 = 40;
/// Bits for each dimension of a sieve: its classical time, quantum time, and output.
const CLASSICAL: f64 = 0.292_481;
const QUANTUM: f64 = 0.265;
const VECTORS: f64 = 0.2075;

/// The cost of breaking one LWE instance.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Security {
    /// The BKZ block size of the primal attack; at least 40.
    pub block: u32,
    pub primal_bits: f64,
    pub dual_bits: f64,
}

impl Security {
    /// For a secret of `n` entries and at most `samples` equations modulo `q`, where secret and
    /// noise both have the standard deviation `sigma`.
    pub fn estimate(n: u32, samples: u32, q: u32, sigma: f64) -> Self {
        let (n, log_q) = (f64::from(n), f64::from(q).ln());
        let most = n + f64::from(samples);
        // The lattice dimension that suits a block size best, and the log of its Hermite factor.
        let shape = |block: f64| {
            let log_delta =
                ((PI * block).ln() / block + (block / (TAU * E)).ln()) / (2.0 * block - 2.0);
            ((n * log_q / log_delta).sqrt().round().max(block).min(most), log_delta)
        };
        let primal_succeeds = |block: f64| {
            let (d, log_delta) = shape(block);
            (sigma * block.sqrt()).ln()
                <= (2.0 * block - d - 1.0) * log_delta + (1.0 - n / d) * log_q
        };
        let dual_repeats = |block: f64| {
            let (d, log_delta) = shape(block);
            let tau = sigma * (d * log_delta + (n / d - 1.0) * log_q).exp();
            (4.0 * PI * PI * tau * tau / LN_2 - VECTORS * block).max(0.0)
        };
        let block = least_block(most as u32, primal_succeeds);
        let once = least_block(most as u32, |block| dual_repeats(block) == 0.0);
        let dual = |block: u32| CLASSICAL * f64::from(block) + dual_repeats(block.into());
        let dual_bits = dual(once).min(dual((once - 1).max(LEAST_BLOCK)));
        Self { block, primal_bits: CLASSICAL * f64::from(block), dual_bits }
    }

    /// Of the paper's cipher: the cheaper of recovering the key and, where m is so small that u
    /// determines them, the multipliers of a reply.
    pub fn of_params(params: &Params) -> Self {
        let Params { n, m, q, .. } = *params;
        // A uniform secret is exchanged for one like the noise, at the price of n equations.
        let spare = m.saturating_sub(n);
        let key = Self::estimate(n, spare, q, params.sigma());
        if f64::from(m) * params.draw_bits() >= f64::from(n) * f64::from(q).log2() {
            return key;
        }
        let reply = Self::estimate(spare, n, q, params.draw_variance().sqrt());
        if reply.bits() < key.bits() { reply } else { key }
    }

    pub fn of(suite: &Suite) -> Self {
        match suite {
            Suite::Lwe(lwe) => Self::of_params(lwe.params()),
            Suite::Ring => Self::estimate(ring::N as u32, ring::N as u32, ring::Q.into(), 1.0),
            Suite::MlKem512 => Self::estimate(512, 768, 3329, 1.5f64.sqrt()),
        }
    }

    /// The cheaper attack's cost.
    pub fn bits(&self) -> f64 {
        self.primal_bits.min(self.dual_bits)
    }

    /// The primal attack's cost with a quantum sieve.
    pub fn quantum_bits(&self) -> f64 {
        QUANTUM * f64::from(self.block)
    }
}

/// `suffices` must hold for every block size above one for which it holds.
fn least_block(most: u32, suffices: impl Fn(f64) -> bool) -> u32 {
    let (mut low, mut high) = (LEAST_BLOCK, most);
    while low < high {
        let middle = low.midpoint(high);
        if suffices(middle.into()) { high = middle } else { low = middle + 1 }
    }
    low
}
