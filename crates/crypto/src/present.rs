//! PRESENT-80 (Bogdanov et al., "PRESENT: An Ultra-Lightweight Block Cipher", CHES 2007).
//!
//! Keys and blocks are written highest bit first, as in that paper's test vectors.

use zeroize::{Zeroize, ZeroizeOnDrop};

use crate::word::{invert, look_up};

const SBOX: u64 = 0xC56B90AD3EF84712;
const INVERSE_SBOX: u64 = invert(SBOX);
/// The permutation moves bit i to 16i mod 63, which rotates the six bits of i. That is four
/// exchanges of two of those bits, each given as the lower partners and the distance.
const EXCHANGES: [(u64, u32); 4] = [
    (0x0A0A_0A0A_0A0A_0A0A, 3),
    (0x00CC_00CC_00CC_00CC, 6),
    (0x0000_F0F0_0000_F0F0, 12),
    (0x0000_0000_FF00_FF00, 24),
];

/// An expanded key.
#[derive(Clone, ZeroizeOnDrop)]
pub struct Present80 {
    round_keys: [u64; 32],
}

impl Present80 {
    pub fn new(key: &[u8; 10]) -> Self {
        let mut register = key.iter().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
        let round_keys = core::array::from_fn(|round| {
            let round_key = (register >> 16) as u64;
            let rotated = register << 61 | register >> 19;
            let top = u128::from(look_up(SBOX, (rotated >> 76) as u8));
            register = (top << 76 | rotated & ((1 << 76) - 1)) ^ ((round as u128 + 1) << 15);
            round_key
        });
        register.zeroize();
        Self { round_keys }
    }

    pub fn encrypt(&self, block: [u8; 8]) -> [u8; 8] {
        let [rounds @ .., last] = &self.round_keys;
        let state = rounds.iter().fold(u64::from_be_bytes(block), |state, key| {
            EXCHANGES.iter().fold(substitute(SBOX, state ^ key), exchange)
        });
        (state ^ last).to_be_bytes()
    }

    pub fn decrypt(&self, block: [u8; 8]) -> [u8; 8] {
        let [rounds @ .., last] = &self.round_keys;
        let state = rounds.iter().rfold(u64::from_be_bytes(block) ^ last, |state, key| {
            substitute(INVERSE_SBOX, EXCHANGES.iter().rfold(state, exchange)) ^ key
        });
        state.to_be_bytes()
    }
}

fn substitute(sbox: u64, state: u64) -> u64 {
    let shifts = (0..64).step_by(4);
    shifts.map(|shift| u64::from(look_up(sbox, (state >> shift) as u8)) << shift).sum()
}

fn exchange(state: u64, &(lower, distance): &(u64, u32)) -> u64 {
    let differing = (state ^ state >> distance) & lower;
    state ^ differing ^ differing << distance
}
