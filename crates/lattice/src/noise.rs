//! How near a decrypted reply lies to the values that encode letters.
//!
//! A reply that was made for another key decrypts to uniform noise. One that was made for this key,
//! and then damaged or altered so as to be only just right or wrong, stays close.

/// The mean square of the noise, as a share of that of uniform noise. An honest reply's is near
/// 0.06 in the ring, and at most about 0.11 for any checked LWE parameters.
const MOST_HONEST: f64 = 0.3;
/// Between the two, a reply counts as a failure. Without that gap, an attacker could probe the
/// first bound and have its misses taken for foreign tags.
const LEAST_FOREIGN: f64 = 0.5;

/// Why a reply names no tag.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rejection {
    /// It is malformed, or was made for another key. With ML-KEM, every rejection is this one.
    Foreign,
    /// It was made for this key, and then damaged or altered. Whoever learns of enough such
    /// rejections can work out the key.
    Failure,
}

/// Judges a reply by what its check bits gave, and by its noise as a share of the uniform.
pub(crate) fn judge<T>(checked: Option<T>, noise: f64) -> Result<T, Rejection> {
    match checked {
        Some(message) if noise <= MOST_HONEST => Ok(message),
        None if noise >= LEAST_FOREIGN => Err(Rejection::Foreign),
        _ => Err(Rejection::Failure),
    }
}

/// The mean of `count` squares, over that of uniform noise between points `spacing` apart.
pub(crate) fn share(squares: f64, count: usize, spacing: f64) -> f64 {
    12.0 * squares / (count as f64 * spacing * spacing)
}
