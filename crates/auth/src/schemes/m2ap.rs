//! M2AP, after Peris-Lopez, Hernandez-Castro, Estevez-Tapiador and Ribagorda.
//!
//! Values have 96 bits, and sums wrap. The state is the pseudonym IDS and the keys K1 to K4.

use std::num::Wrapping;

use rand::CryptoRng;

use crate::bytes::{first, last};
use crate::pseudonym::{Id, Pseudonymous, Response};
use crate::tag::{accept, sized};
use crate::{About, Class, Refusal};

const LEN: usize = 12;
const STATE_LEN: usize = 5 * LEN;

/// Carries never move down, so the bits above the 96th can be left to writing to drop.
type Value = Wrapping<u128>;

pub(super) const M2AP: Pseudonymous<STATE_LEN> = Pseudonymous {
    about: About {
        name: "m2ap",
        class: Class::Rta,
        summary: "After Peris-Lopez et al.: nonces and keys are mixed by XOR, AND, OR and addition.",
        source: "Peris-Lopez, Hernandez-Castro, Estevez-Tapiador and Ribagorda, \"M2AP: a \
                 minimalist mutual-authentication protocol for low-cost RFID tags\", 2006",
        weakness: "One tampered run desynchronises it, and repeated queries disclose every secret \
                   (Li and Wang).",
        proof_bits: 8 * LEN,
        hides_identity: true,
        keeps_state: true,
        broken: true,
        ..About::SOUND
    },
    pseudonym_len: LEN,
    message,
    respond,
};

/// A, B and C.
fn message(state: &[u8; STATE_LEN], rng: &mut dyn CryptoRng) -> Vec<u8> {
    let mut nonces = [0; 2 * LEN];
    rng.fill_bytes(&mut nonces);
    let ([ids, k1, k2, k3, _], [n1, n2]) = (read(state), read(&nonces));
    write(&[ids ^ k1 ^ n1, (ids & k2) | n1, ids + k3 + n2])
}

/// D and E.
fn respond(
    state: &[u8; STATE_LEN],
    id: Id,
    message: &[u8],
) -> Result<Response<STATE_LEN>, Refusal> {
    let ([ids, k1, k2, k3, k4], [id]) = (read(state), read(&id));
    let [a, b, c] = read(&sized::<{ 3 * LEN }>(message)?);
    let (n1, n2) = (a ^ ids ^ k1, c - ids - k3);
    accept(&write(&[b]), &write(&[(ids & k2) | n1]))?;
    let next = write(&[
        (ids + (n2 ^ n1)) ^ id,
        k1 ^ n2 ^ (k3 + id),
        k2 ^ n2 ^ (k4 + id),
        (k3 ^ n1) + (k1 ^ id),
        (k4 ^ n1) + (k2 ^ id),
    ]);
    Ok(Response { answer: write(&[(ids | k4) & n2, (ids + id) ^ n1]), next: first(&next).into() })
}

fn read<const N: usize>(bytes: &[u8]) -> [Value; N] {
    std::array::from_fn(|at| Wrapping(u128::from_be_bytes(last(&bytes[at * LEN..][..LEN]))))
}

fn write(values: &[Value]) -> Vec<u8> {
    values.iter().flat_map(|value| last::<LEN>(&value.0.to_be_bytes())).collect()
}
