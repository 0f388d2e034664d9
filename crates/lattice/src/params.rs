use std::f64::consts::TAU;
use std::fmt::Display;
use std::ops::RangeInclusive;

/// The bits by which the tag's randomness exceeds a ciphertext, in the paper's choice of m.
const HIDING_BITS: f64 = 200.0;

/// The parameters of the LWE cipher, named as in the paper's Table 1.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Params {
    /// The columns of A, which is the length of a secret.
    pub n: u32,
    /// The rows of the public key.
    pub m: u32,
    /// The letters in one ciphertext.
    pub l: u32,
    /// The values that a letter can take.
    pub t: u32,
    /// The most times that a row is added or subtracted.
    pub r: u32,
    /// The modulus.
    pub q: u32,
    /// The root Hermite factor that an attacker is assumed to reach, which sets the noise.
    pub delta: f64,
}

/// Parameters, and the circuit that computes with them.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Design {
    pub params: Params,
    /// The modular adders that work side by side.
    pub adders: u32,
    pub khz: f64,
}

const NAMES: &str = "ml-kem-512, ring-lwe, lwe-low-cost, lwe-fast, lwe-low-power, lwe-strong or \
                     one like lwe-n152-m1005-l12-t16-r2-q8219-d1.013; an lwe name may end in -p2, \
                     -plain or -p2-plain";

/// Why parameters or a suite's name cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A parameter, its value, and the range that it is outside.
    #[error("{0} is {1}, but must be from {low} to {high}", low = .2.start(), high = .2.end())]
    OutOfRange(&'static str, String, RangeInclusive<String>),
    /// Replies would name the wrong tag once in two to this power.
    #[error(
        "these parameters would name the wrong tag once in 2^{0} replies, and the limit is \
         2^40; raise q, or lower m or r"
    )]
    Misidentifies(u32),
    #[error("a lattice scheme is {NAMES}")]
    UnknownName,
}

impl Params {
    /// The paper's low-cost set, which its fast and low-power designs share.
    pub const LOW_COST: Self = Self { n: 152, m: 1005, l: 12, t: 16, r: 2, q: 8219, delta: 1.013 };
    /// The paper's "strong security" set.
    pub const STRONG: Self = Self { n: 198, m: 1238, q: 6803, delta: 1.011, ..Self::LOW_COST };

    /// Checks that each parameter is within its limits. Change fields first, then call this.
    pub fn checked(self) -> Result<Self, Error> {
        within("n", self.n, 1..=8192)?;
        within("l", self.l, 1..=256)?;
        within("r", self.r, 1..=1024)?;
        within("q", self.q, 5..=1 << 30)?;
        within("t", self.t, 2..=(self.q / 2).min(1 << 16))?;
        // With m = n, A is a square circulant, and sums of u give the tag away.
        within("m", self.m, self.n + 1..=1 << 18)?;
        within("delta", self.delta, 1.0001..=1.1)?;
        Ok(self)
    }

    /// The same with the m that the paper would choose: the least with which the tag's randomness
    /// is 200 bits longer than a ciphertext.
    #[must_use]
    pub fn with_hiding_m(self) -> Self {
        let bits = self.ciphertext_entropy() + HIDING_BITS;
        let m = (bits / self.draw_bits()).ceil() as u32;
        Self { m: m.max(self.n.saturating_add(1)), ..self }
    }

    /// The width of a residue.
    pub fn word_bits(&self) -> u32 {
        u32::BITS - self.q.saturating_sub(1).leading_zeros()
    }

    /// The noise rate. The paper's error rates follow only if log q is rounded up here.
    pub fn alpha(&self) -> f64 {
        self.alpha_for(self.word_bits().into())
    }

    /// The standard deviation of an entry of E, before rounding.
    pub fn sigma(&self) -> f64 {
        self.alpha() * f64::from(self.q) / TAU.sqrt()
    }

    pub(crate) fn alpha_for(&self, log_q: f64) -> f64 {
        let exponent = -2.0 * (f64::from(self.n) * log_q * libm::log2(self.delta)).sqrt();
        4.0 * libm::exp2(exponent).max(1.0 / f64::from(self.q))
    }

    pub(crate) fn columns(&self) -> usize {
        self.n as usize + self.l as usize
    }

    /// The entropy of one row's multiplier.
    pub(crate) fn draw_bits(&self) -> f64 {
        (2.0 * f64::from(self.r) + 1.0).log2()
    }

    pub(crate) fn draw_variance(&self) -> f64 {
        f64::from(self.r) * (f64::from(self.r) + 1.0) / 3.0
    }

    pub(crate) fn ciphertext_entropy(&self) -> f64 {
        self.columns() as f64 * f64::from(self.q).log2()
    }
}

impl Design {
    /// The paper's smallest design.
    pub const LOW_COST: Self = Self { params: Params::LOW_COST, adders: 1, khz: 800.0 };
    /// The four designs of the paper's Table 3, by name.
    pub const PAPER: [(&str, Self); 4] = [
        ("low-cost", Self::LOW_COST),
        ("fast", Self { adders: 4, ..Self::LOW_COST }),
        ("low-power", Self { adders: 4, khz: 200.0, ..Self::LOW_COST }),
        ("strong", Self { params: Params::STRONG, ..Self::LOW_COST }),
    ];

    /// As [`Params::checked`], for the circuit too.
    pub fn checked(self) -> Result<Self, Error> {
        self.params.checked()?;
        within("adders", self.adders, 1..=64)?;
        within("khz", self.khz, 1.0..=1e6)?;
        Ok(self)
    }

    /// The cycles in one pass over the accumulators.
    pub(crate) fn steps(&self) -> u64 {
        (self.params.columns() as u64).div_ceil(self.adders.into())
    }
}

pub(crate) fn within<T: PartialOrd + Display>(
    name: &'static str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), Error> {
    if range.contains(&value) {
        return Ok(());
    }
    let range = range.start().to_string()..=range.end().to_string();
    Err(Error::OutOfRange(name, value.to_string(), range))
}
