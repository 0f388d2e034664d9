use std::fmt;
use std::str::FromStr;

use crate::encoding::{CHECKED_T, ID_BITS, LEAST_CHECK_BITS};
use crate::model::letter_error;
use crate::params::within;
use crate::{Design, Error, Params, kem, ring};

/// The checked encoding must name the wrong tag less often than 2 to this power.
const MOST_MISIDENTIFICATION_LOG2: f64 = -40.0;
/// The products in making a key: about a second's work.
const MOST_KEY_PRODUCTS: u64 = 1 << 31;

/// A cipher and the way that a tag uses it. Its name is its `Display` and `FromStr`.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Suite {
    /// The paper's cipher.
    Lwe(Lwe),
    /// Ring-LWE with n = 512 and q = 1024. The parameters are our own, and unreviewed.
    Ring,
    /// ML-KEM-512 (FIPS 203), carrying the identity and a MAC under AES-256-GCM-SIV.
    MlKem512,
}

/// A use of the paper's cipher that is known to be within limits.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Lwe {
    /// With the t that the encoding uses.
    pub(crate) design: Design,
    pub(crate) protocol: Protocol,
    pub(crate) encoding: Encoding,
}

/// The paper's two protocols.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    /// The tag stores its identity, and encrypts it.
    One,
    /// The tag stores only a ciphertext, and adds a fresh encryption of zero.
    Two,
}

/// How an identity becomes letters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Encoding {
    /// Two bits a letter, and at least 24 check bits. Protocol 2's stored ciphertext is made with
    /// the secret key, so that it adds next to no noise.
    Checked,
    /// The paper's: as many bits as t allows, and no check, so that errors are silent.
    Plain,
}

impl Suite {
    /// The length of a tag's reply in bytes.
    pub fn reply_len(&self) -> usize {
        match self {
            Self::Lwe(lwe) => (lwe.words() * lwe.params().word_bits() as usize).div_ceil(8),
            Self::Ring => ring::REPLY_LEN,
            Self::MlKem512 => kem::REPLY_LEN,
        }
    }

    /// Whether a rejected reply can tell an attacker about the key, and can be counted. ML-KEM
    /// tells nothing, and the plain encoding cannot tell an error from an identity.
    pub fn counts_failures(&self) -> bool {
        matches!(self, Self::Ring | Self::Lwe(Lwe { encoding: Encoding::Checked, .. }))
    }

    /// The clock rate of the tag's hardware core, if it has one.
    pub fn khz(&self) -> Option<f64> {
        match self {
            Self::Lwe(lwe) => Some(lwe.design.khz),
            Self::Ring => Some(Design::LOW_COST.khz),
            Self::MlKem512 => None,
        }
    }
}

impl Lwe {
    /// Fails if the design is past a limit, or too noisy for the checked encoding to keep
    /// misidentification below 2^-40.
    pub fn new(mut design: Design, protocol: Protocol, encoding: Encoding) -> Result<Self, Error> {
        let Params { n, m, l, q, .. } = design.checked()?.params;
        within("n * m * l", u64::from(n) * u64::from(m) * u64::from(l), 1..=MOST_KEY_PRODUCTS)?;
        within("sigma", design.params.sigma(), 0.0..=f64::from(q / 4).min(4096.0))?;
        if encoding == Encoding::Checked {
            design.params.t = CHECKED_T;
        }
        let lwe = Self { design: design.checked()?, protocol, encoding };
        let log2 = lwe.misidentification().log2();
        if encoding == Encoding::Checked && log2 > MOST_MISIDENTIFICATION_LOG2 {
            return Err(Error::Misidentifies((-log2).round() as u32));
        }
        Ok(lwe)
    }

    /// Its design, with the t that its encoding uses.
    pub fn design(&self) -> Design {
        self.design
    }

    pub fn protocol(&self) -> Protocol {
        self.protocol
    }

    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// The ciphertexts in one reply.
    pub fn blocks(&self) -> usize {
        let check = if self.encoding == Encoding::Checked { LEAST_CHECK_BITS } else { 0 };
        (ID_BITS + check).div_ceil(self.block_bits())
    }

    /// The chance that a letter is decrypted wrongly. Unlike the paper's formula, this counts the
    /// rounding of E and the noise of Protocol 2's stored ciphertext.
    pub fn letter_error(&self) -> f64 {
        let params = self.params();
        let fresh = f64::from(params.m) * params.draw_variance();
        let stored = match (self.protocol, self.encoding) {
            (Protocol::One, _) => 0.0,
            (Protocol::Two, Encoding::Checked) => 1.0,
            (Protocol::Two, Encoding::Plain) => fresh,
        };
        letter_error(params, (fresh + stored) * (params.sigma().powi(2) + 1.0 / 12.0))
    }

    /// The chance that a reply does not give its tag's identity.
    pub fn failure(&self) -> f64 {
        let letters = match self.encoding {
            Encoding::Checked => self.blocks() * self.params().l as usize,
            Encoding::Plain => ID_BITS.div_ceil(self.letter_bits() as usize),
        };
        -(letters as f64 * (-self.letter_error()).ln_1p()).exp_m1()
    }

    /// The chance that a reply gives another identity, and nothing shows it.
    pub fn misidentification(&self) -> f64 {
        match self.encoding {
            Encoding::Checked => self.failure() / 2f64.powi(LEAST_CHECK_BITS as i32),
            Encoding::Plain => self.failure(),
        }
    }

    pub(crate) fn params(&self) -> &Params {
        &self.design.params
    }

    pub(crate) fn letter_bits(&self) -> u32 {
        self.params().t.ilog2()
    }

    pub(crate) fn block_bits(&self) -> usize {
        (self.params().l * self.letter_bits()) as usize
    }

    pub(crate) fn words(&self) -> usize {
        self.blocks() * self.params().columns()
    }
}

impl fmt::Display for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lwe = match self {
            Self::Lwe(lwe) => lwe,
            Self::Ring => return f.write_str("ring-lwe"),
            Self::MlKem512 => return f.write_str("ml-kem-512"),
        };
        let is_this = |design| Lwe::new(design, lwe.protocol, lwe.encoding).as_ref() == Ok(lwe);
        if let Some((name, _)) = Design::PAPER.iter().find(|(_, design)| is_this(*design)) {
            write!(f, "lwe-{name}")?;
        } else {
            let Design { params: Params { n, m, l, t, r, q, delta }, adders, khz } = lwe.design;
            write!(f, "lwe-n{n}-m{m}-l{l}-t{t}-r{r}-q{q}-d{delta}")?;
            if (adders, khz) != (Design::LOW_COST.adders, Design::LOW_COST.khz) {
                write!(f, "-a{adders}-k{khz}")?;
            }
        }
        f.write_str(if lwe.protocol == Protocol::Two { "-p2" } else { "" })?;
        f.write_str(if lwe.encoding == Encoding::Plain { "-plain" } else { "" })
    }
}

impl FromStr for Suite {
    type Err = Error;

    /// Takes any letter case, and `_` for `-`.
    fn from_str(name: &str) -> Result<Self, Error> {
        let name = name.trim().to_ascii_lowercase().replace('_', "-");
        let unknown = || Error::UnknownName;
        let rest = match name.as_str() {
            "ring-lwe" => return Ok(Self::Ring),
            "ml-kem-512" => return Ok(Self::MlKem512),
            other => other.strip_prefix("lwe-").ok_or_else(unknown)?,
        };
        let (rest, encoding) =
            rest.strip_suffix("-plain").map_or((rest, Encoding::Checked), |r| (r, Encoding::Plain));
        let (rest, protocol) =
            rest.strip_suffix("-p2").map_or((rest, Protocol::One), |rest| (rest, Protocol::Two));
        let named = Design::PAPER.iter().find(|(name, _)| *name == rest).map(|(_, design)| *design);
        let design = named.or_else(|| custom(rest)).ok_or_else(unknown)?;
        Lwe::new(design, protocol, encoding).map(Self::Lwe)
    }
}

fn custom(name: &str) -> Option<Design> {
    fn field<T: FromStr>(part: &str, letter: char) -> Option<T> {
        part.strip_prefix(letter)?.parse().ok()
    }
    let parts: Vec<&str> = name.split('-').collect();
    let ([n, m, l, t, r, q, delta], circuit) = parts.split_first_chunk()?;
    let params = Params {
        n: field(n, 'n')?,
        m: field(m, 'm')?,
        l: field(l, 'l')?,
        t: field(t, 't')?,
        r: field(r, 'r')?,
        q: field(q, 'q')?,
        delta: field(delta, 'd')?,
    };
    match circuit {
        [] => Some(Design { params, ..Design::LOW_COST }),
        [adders, khz] => {
            Some(Design { params, adders: field(adders, 'a')?, khz: field(khz, 'k')? })
        }
        _ => None,
    }
}
