//! UCS-RFID, after Alomair, Lazos and Poovendran, with N = 64.
//!
//! The state is the pseudonym A and the keys ka and kd, of 64 bits, and then kb, kc and ku modulo
//! a prime of 128.

use rand::{CryptoRng, RngExt};

use crate::bytes::{first, join};
use crate::pseudonym::{Id, Pseudonymous, Response};
use crate::tag::{accept, sized};
use crate::{About, Class, Refusal};

const STATE_LEN: usize = 3 * 8 + 3 * 16;
/// The largest prime below 2^128.
const P: u128 = u128::MAX - 158;

pub(super) const UCS_RFID: Pseudonymous<STATE_LEN> = Pseudonymous {
    about: About {
        name: "ucs-rfid",
        class: Class::Rta,
        summary: "After Alomair et al.: a nonce is masked by addition and checked by \
                  multiplication, modulo a prime.",
        source: "Alomair, Lazos and Poovendran, \"Towards securing low-cost RFID systems: an \
                 unconditionally secure approach\", 2010",
        weakness: "Overheard runs reveal a nonce, and one nonce gives every key (Abyaneh).",
        proof_bits: 64,
        hides_identity: true,
        keeps_state: true,
        broken: true,
        ..About::SOUND
    },
    pseudonym_len: 8,
    message,
    respond,
};

/// B and C.
fn message(state: &[u8; STATE_LEN], rng: &mut dyn CryptoRng) -> Vec<u8> {
    let ([kb, kc, _], nonce) = (residues(&state[24..]), rng.random_range(1..P));
    [add(nonce, kb), multiply(nonce, kc)].map(u128::to_be_bytes).concat()
}

/// D.
fn respond(state: &[u8; STATE_LEN], _: Id, message: &[u8]) -> Result<Response<STATE_LEN>, Refusal> {
    let [ka, kd] = [8, 16].map(|at| u64::from_be_bytes(first(&state[at..])));
    let ([kb, kc, ku], [b, c]) = (residues(&state[24..]), residues(&sized::<32>(message)?));
    let nonce = add(b, (P - kb) % P);
    accept(&c.to_be_bytes(), &multiply(nonce, kc).to_be_bytes())?;
    let (left, right) = ((nonce >> 64) as u64, nonce as u64);
    let short = [left.wrapping_add(ka), right ^ ka, right ^ kd].map(u64::to_be_bytes);
    let long = [add(ku, (nonce ^ kb) % P), multiply(ku, (nonce ^ kc) % P), multiply(ku, nonce)];
    let next = join(&[short.as_flattened(), long.map(u128::to_be_bytes).as_flattened()]);
    Ok(Response { answer: (left ^ kd).to_be_bytes().into(), next: next.into() })
}

fn residues<const N: usize>(bytes: &[u8]) -> [u128; N] {
    std::array::from_fn(|at| u128::from_be_bytes(first(&bytes[16 * at..])) % P)
}

fn add(one: u128, other: u128) -> u128 {
    let (sum, carried) = one.overflowing_add(other);
    if carried || sum >= P { sum.wrapping_sub(P) } else { sum }
}

fn multiply(one: u128, other: u128) -> u128 {
    (0..128).rev().fold(0, |product, bit| add(add(product, product), one * (other >> bit & 1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Holds only if the modulus is prime and the arithmetic is right.
    #[test]
    fn fermats_little_theorem_holds() {
        for base in [2, 0x0123_4567_89AB_CDEF_0123_4567_89AB_CDEF, P - 2] {
            let step = |power, bit: u32| {
                multiply(multiply(power, power), if (P - 1) >> bit & 1 == 1 { base } else { 1 })
            };
            assert_eq!((0..128).rev().fold(1, step), 1);
        }
    }
}
