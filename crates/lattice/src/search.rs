//! The sweep of the paper's section 6.4, under the user's limits.

use smart_default::SmartDefault;

use crate::model::Metrics;
use crate::security::Security;
use crate::{Design, Error, Params};

const LETTERS: [u32; 7] = [4, 8, 12, 16, 24, 32, 48];
const ALPHABETS: [u32; 5] = [2, 4, 8, 16, 32];
const MULTIPLIERS: [u32; 4] = [1, 2, 3, 4];
const DELTAS: [f64; 6] = [1.003, 1.005, 1.007, 1.009, 1.011, 1.013];

/// What a design must meet. The default limits only the error rate, as the paper does.
#[derive(Debug, Clone, Copy, PartialEq, SmartDefault)]
pub struct Limits {
    /// The least core-SVP cost.
    pub min_bits: f64,
    /// The least of the paper's "security level".
    pub min_dimension: f64,
    /// The highest chance of a wrong letter.
    #[default(0.009)]
    pub max_letter_error: f64,
    /// The longest time to encrypt 96 bits.
    #[default(f64::INFINITY)]
    pub max_id_time_ms: f64,
    #[default(f64::INFINITY)]
    pub max_rom_ge: f64,
    /// The most ciphertext bits for each message bit.
    #[default(f64::INFINITY)]
    pub max_blowup: f64,
}

/// A design that meets the limits.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Candidate {
    pub design: Design,
    pub metrics: Metrics,
    pub security: Security,
}

/// What a sweep found.
#[derive(Debug, Clone, PartialEq)]
pub struct Found {
    pub tried: usize,
    /// How many met the limits.
    pub feasible: usize,
    /// Those that no other beats in whole bits of security, ROM and time at once; the weakest first.
    pub front: Vec<Candidate>,
}

/// Tries about a million parameter sets on a circuit with these adders and this clock. Each has a
/// prime q, and the paper's choice of m.
pub fn search(limits: &Limits, adders: u32, khz: f64) -> Result<Found, Error> {
    let circuit = Design { adders, khz, ..Design::LOW_COST }.checked()?;
    let (mut tried, mut feasible) = (0, Vec::new());
    sweep(|params| {
        tried += 1;
        feasible.extend(limits.admit(Design { params, ..circuit }));
    });
    let count = feasible.len();
    let costs =
        |c: &Candidate| [-c.security.bits().floor(), c.metrics.rom_ge, c.metrics.id_time_ms];
    feasible.sort_by(|left, right| {
        let order = |c| (costs(c), c.metrics.letter_error);
        order(left).partial_cmp(&order(right)).expect("no metric is NaN")
    });
    // In this order, whatever beats a design comes before it.
    let mut front: Vec<Candidate> = Vec::new();
    for candidate in feasible {
        let beats =
            |kept| costs(kept).iter().zip(costs(&candidate)).all(|(kept, new)| *kept <= new);
        if !front.iter().rev().any(beats) {
            front.push(candidate);
        }
    }
    front.sort_by_key(|candidate| candidate.security.bits() as u32);
    Ok(Found { tried, feasible: count, front })
}

impl Limits {
    fn admit(&self, design: Design) -> Option<Candidate> {
        let metrics = Metrics::of(&design);
        let affordable = metrics.letter_error <= self.max_letter_error
            && metrics.dimension >= self.min_dimension
            && metrics.id_time_ms <= self.max_id_time_ms
            && metrics.rom_ge <= self.max_rom_ge
            && metrics.blowup <= self.max_blowup;
        let security = affordable.then(|| Security::of_params(&design.params))?;
        (security.bits() >= self.min_bits).then_some(Candidate { design, metrics, security })
    }
}

fn sweep(mut each: impl FnMut(Params)) {
    let lengths =
        (64..256).step_by(8).chain((256..512).step_by(16)).chain((512..=1024).step_by(32));
    // The primes just below each power of two, which waste no bit, and halfway between.
    let moduli: Vec<u32> = (20..=40)
        .map(|half_bits| prime_below(2f64.powf(f64::from(half_bits) / 2.0) as u32))
        .collect();
    for (n, &q) in lengths.flat_map(|n| moduli.iter().map(move |q| (n, q))) {
        for (l, r) in LETTERS.into_iter().flat_map(|l| MULTIPLIERS.map(|r| (l, r))) {
            let params = Params { n, q, l, r, ..Params::LOW_COST }.with_hiding_m();
            for (t, delta) in ALPHABETS.into_iter().flat_map(|t| DELTAS.map(|delta| (t, delta))) {
                each(Params { t, delta, ..params });
            }
        }
    }
}

fn prime_below(limit: u32) -> u32 {
    (2..limit).rev().find(|&q| (2..=q.isqrt()).all(|factor| q % factor != 0)).unwrap_or(2)
}
