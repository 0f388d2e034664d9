//! What a design costs by the paper's formulae, with their misprints mended. Every figure here is
//! modelled, not measured.

use std::f64::consts::TAU;

use crate::encoding::ID_BITS;
use crate::lwe::ZERO_ROW_CYCLES;
use crate::{Design, Params, Suite, ring};

/// Section 6.3. The text also says 1/30, but the tables use this.
const ROM_GE_PER_BIT: f64 = 0.033;
/// Table 4: 620 GE for the low-cost design's 2,296 bits.
const RAM_GE_PER_BIT: f64 = 0.27;
/// Table 4.
pub const RANDOM_SOURCE_GE: f64 = 800.0;
/// The supply of the paper's figures.
pub const PAPER_VOLTS: f64 = 0.5;

/// The metrics of the paper's Table 2, for one ciphertext.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Metrics {
    /// The paper's "security level": the dimension of an attacker's lattice, and not bits.
    pub dimension: f64,
    /// Ciphertext bits for each message bit.
    pub blowup: f64,
    /// The chance that a letter is wrong, as the paper's tables have it.
    pub letter_error: f64,
    /// The same if log q is not rounded up in the noise rate, as Table 1 prints it.
    pub letter_error_unrounded: f64,
    /// Table 2's formula for the time.
    pub time_ms: f64,
    /// Twice that, which is what Table 3 prints.
    pub paper_time_ms: f64,
    /// The mean cycles of our core, with its loading and its waits.
    pub cycles: f64,
    /// The time of our core for enough ciphertexts to carry 96 bits.
    pub id_time_ms: f64,
    pub rom_ge: f64,
    /// By how much the tag's randomness exceeds a ciphertext. The paper keeps 200 bits.
    pub hiding_bits: f64,
}

impl Metrics {
    /// For a design that has been [`checked`](Design::checked).
    pub fn of(design: &Design) -> Self {
        let params = &design.params;
        let [n, m, l, t, r, q] =
            [params.n, params.m, params.l, params.t, params.r, params.q].map(f64::from);
        let passes = m * r * (r + 1.0) / (2.0 * r + 1.0);
        let time_ms = passes * (n + l) / (design.khz * f64::from(design.adders));
        let waits = m / (2.0 * r + 1.0) * ZERO_ROW_CYCLES as f64;
        let cycles = (passes + 1.0) * design.steps() as f64 + waits;
        let error = |alpha: f64| {
            letter_error(params, m * params.draw_variance() * (alpha * q).powi(2) / TAU)
        };
        let blocks = (ID_BITS as f64 / (l * t.log2().floor())).ceil();
        Self {
            dimension: (n * q.log2() / params.delta.log2()).sqrt(),
            blowup: (n + l) * f64::from(params.word_bits()) / (l * t.log2()),
            letter_error: error(params.alpha()),
            letter_error_unrounded: error(params.alpha_for(q.log2())),
            time_ms,
            paper_time_ms: 2.0 * time_ms,
            cycles,
            id_time_ms: blocks * cycles / design.khz,
            rom_ge: Memories::of_params(params).rom_ge(),
            hiding_bits: m * params.draw_bits() - params.ciphertext_entropy(),
        }
    }
}

/// The chance that Gaussian noise of this variance moves a letter.
pub(crate) fn letter_error(params: &Params, variance: f64) -> f64 {
    libm::erfc(f64::from(params.q) / (2.0 * f64::from(params.t)) / (2.0 * variance).sqrt())
}

/// A core's memories.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Memories {
    /// The public key.
    pub rom_bits: u64,
    /// The accumulators.
    pub ram_bits: u64,
}

impl Memories {
    /// Of the paper's core.
    pub fn of_params(params: &Params) -> Self {
        let width = u64::from(params.word_bits());
        let rom_bits = u64::from(params.m) * (u64::from(params.l) + 1) * width;
        Self { rom_bits, ram_bits: params.columns() as u64 * width }
    }

    /// The ROM's area as a mask-programmed array.
    pub fn rom_ge(&self) -> f64 {
        self.rom_bits as f64 * ROM_GE_PER_BIT
    }

    /// The RAM's area at the paper's density, which only a custom macro could approach.
    pub fn ram_ge(&self) -> f64 {
        self.ram_bits as f64 * RAM_GE_PER_BIT
    }
}

/// A suite's hardware core, for one reply.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Core {
    pub memories: Memories,
    /// The mean cycles.
    pub cycles: f64,
    pub khz: f64,
    /// The bits of all its adders.
    adder_bits: f64,
    /// What the random source must deliver, in kbit/s.
    random_rate: f64,
}

/// A core's power, in microwatts.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Power {
    /// The controller and the adders.
    pub logic_uw: f64,
    pub rom_uw: f64,
    /// The accumulators.
    pub ram_uw: f64,
    pub random_uw: f64,
}

impl Core {
    /// `None` for ML-KEM, which needs a processor.
    pub fn of(suite: &Suite) -> Option<Self> {
        let (memories, cycles, adder_bits) = match suite {
            Suite::Lwe(lwe) => (
                Memories::of_params(lwe.params()),
                lwe.blocks() as f64 * Metrics::of(&lwe.design).cycles,
                lwe.design.adders * lwe.params().word_bits(),
            ),
            Suite::Ring => {
                let bits = |words: usize| words as u64 * u64::from(ring::WORD_BITS);
                let (rom_bits, ram_bits) = (bits(2 * ring::N), bits(ring::ACCUMULATORS));
                (Memories { rom_bits, ram_bits }, ring::CYCLES as f64, ring::WORD_BITS)
            }
            Suite::MlKem512 => return None,
        };
        let khz = suite.khz()?;
        let random_rate = khz / ZERO_ROW_CYCLES as f64;
        Some(Self { memories, cycles, khz, adder_bits: adder_bits.into(), random_rate })
    }

    /// The mean time.
    pub fn time_ms(&self) -> f64 {
        self.cycles / self.khz
    }

    /// The power at a supply of `volts`, by the scaling rules of the paper's sections 7.4 and 7.5.
    ///
    /// The paper does not print its reference ROM's figures, so the leakage and dynamic power of
    /// each memory and of the adders come from Table 4's cells at 800 and 200 kHz. Ours is the rule that dynamic power goes
    /// with the square of the supply, and leakage with the supply.
    pub fn power(&self, volts: f64) -> Power {
        let reference = Memories::of_params(&Params::LOW_COST);
        let supply = volts / PAPER_VOLTS;
        let activity = self.khz / Design::LOW_COST.khz * supply * supply;
        let split = |at_800: f64, at_200: f64| {
            let dynamic = (at_800 - at_200) / 0.75;
            (dynamic * activity, (at_800 - dynamic) * supply)
        };
        // A tenth of the dynamic power is in a fixed timing block. A fifth of the leakage is in the
        // word lines' drivers, of which a square array has the root of its size.
        let memory = |(dynamic, leakage): (f64, f64), size: f64| {
            dynamic * (0.1 + 0.9 * size) + leakage * (0.2 * size.sqrt() + 0.8 * size)
        };
        let Memories { rom_bits, ram_bits } = self.memories;
        // The cells are for four adders of 14 bits. The rest of the logic goes with the clock alone.
        let (dynamic, leakage) = split(1.36, 0.63);
        Power {
            logic_uw: 0.27 * activity + (dynamic + leakage) * self.adder_bits / 56.0,
            rom_uw: memory(split(8.1, 7.4), rom_bits as f64 / reference.rom_bits as f64),
            ram_uw: memory(split(1.5, 1.0), ram_bits as f64 / reference.ram_bits as f64),
            // The generator of Bucci et al. takes 2.3 mW for 10 Mbit/s at 1.8 V.
            random_uw: 2300.0 * self.random_rate / 10_000.0 * (volts / 1.8).powi(2),
        }
    }
}

impl Power {
    pub fn total_uw(&self) -> f64 {
        self.logic_uw + self.rom_uw + self.ram_uw + self.random_uw
    }
}

/// A bound on the chance that a ring-LWE reply has a wrong bit, from the exact distribution of its
/// noise over all keys. Our keys are the shorter half, and do better.
pub fn ring_failure() -> f64 {
    const Q: usize = ring::Q as usize;
    let binomial = [(-2, 1.0), (-1, 4.0), (0, 6.0), (1, 4.0), (2, 1.0)].map(|(x, n)| (x, n / 16.0));
    let law = |points: &mut dyn Iterator<Item = (i32, f64)>| {
        let mut law = vec![0.0; Q];
        points.for_each(|(value, chance)| law[value.rem_euclid(Q as i32) as usize] += chance);
        law
    };
    let add = |left: &[f64], right: &[f64]| -> Vec<f64> {
        (0..Q).map(|sum| (0..Q).map(|at| left[at] * right[(Q + sum - at) % Q]).sum()).collect()
    };
    // e r - s e1 is a sum of 2n products.
    let product =
        law(&mut binomial.iter().flat_map(|(x, p)| binomial.map(|(y, q)| (x * y, p * q))));
    let products = (0..(2 * ring::N).ilog2()).fold(product, |law, _| add(&law, &law));
    let half = 1 << (ring::DROPPED_BITS - 1);
    let rounding = law(&mut (-half..half).map(|error| (error, 0.5 / f64::from(half))));
    let noise = add(&add(&products, &rounding), &law(&mut binomial.into_iter()));
    ring::MESSAGE_BITS as f64 * noise[Q / 4..3 * Q / 4].iter().sum::<f64>()
}
