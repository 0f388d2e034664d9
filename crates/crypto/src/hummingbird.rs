//! The first Hummingbird, after Fan, Hu, Gong, Smith and Engels, "Lightweight Implementation of
//! Hummingbird Cryptographic Algorithm on 4-Bit Microcontrollers" (ICITST 2009).
//!
//! **Broken** (Saarinen, FSE 2011): for study only. No official test vector was found, and the
//! updates of RS1, RS2 and RS4 after a word are unconfirmed, so words after the first may differ
//! from another implementation's.

use zeroize::ZeroizeOnDrop;

use crate::word::{Boxes, four_words};

const FULL: Boxes =
    Boxes([0x865F1CA9EB2470D3, 0x07E15B823AD6FC49, 0x2EF5C19AB468073D, 0x0734C1AFDE6B2895]);
const COMPACT: Boxes = Boxes([FULL.0[0]; 4]);
/// x^16 + x^15 + x^12 + x^10 + x^7 + x^3 + 1, for a Galois register that shifts right.
const LFSR_TAPS: u16 = 0xCA44;

/// The cipher part-way through a message.
#[derive(Clone, ZeroizeOnDrop)]
pub struct Hummingbird {
    #[zeroize(skip)]
    boxes: &'static [Boxes; 2],
    keys: [[u16; 4]; 4],
    /// RS1 to RS4.
    registers: [u16; 4],
    lfsr: u16,
}

/// Which S-boxes the cipher has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Variant {
    /// Four different ones.
    Full,
    /// The first of them, four times.
    Compact,
}

impl Hummingbird {
    /// Initialises the state for one message. Key and nonce are words, high byte first.
    pub fn new(variant: Variant, key: &[u8; 32], nonce: &[u8; 8]) -> Self {
        let boxes = match variant {
            Variant::Full => const { &[FULL, FULL.inverse()] },
            Variant::Compact => const { &[COMPACT, COMPACT.inverse()] },
        };
        let keys = [0, 4, 8, 12].map(|first| four_words(key, first));
        let mut cipher = Self { boxes, keys, registers: four_words(nonce, 0), lfsr: 0 };
        for _ in 0..4 {
            let [rs1, _, rs3, _] = cipher.registers;
            let [v12, v23, v34, output] = cipher.forwards(rs1.wrapping_add(rs3));
            for (register, value) in cipher.registers.iter_mut().zip([output, v12, v23, v34]) {
                *register = register.wrapping_add(value);
            }
            cipher.lfsr = output | 0x1000;
        }
        cipher
    }

    pub fn encrypt(&mut self, word: u16) -> u16 {
        let [v12, v23, v34, output] = self.forwards(word);
        self.advance(v12, v23, v34);
        output
    }

    pub fn decrypt(&mut self, mut word: u16) -> u16 {
        let inverse = &self.boxes[1];
        let [v34, v23, v12, output] = [3, 2, 1, 0].map(|stage| {
            let key @ [k1, k2, k3, k4] = &self.keys[stage];
            let mixed = inverse.substitute(word ^ k2 ^ k4) ^ k1 ^ k3;
            word = inverse.undo_rounds(mixed, key).wrapping_sub(self.registers[stage]);
            word
        });
        self.advance(v12, v23, v34);
        output
    }

    /// What comes out of each of the four inner block ciphers.
    fn forwards(&self, mut word: u16) -> [u16; 4] {
        let boxes = &self.boxes[0];
        core::array::from_fn(|stage| {
            let key @ [k1, k2, k3, k4] = &self.keys[stage];
            let mixed = boxes.rounds(word.wrapping_add(self.registers[stage]), key);
            word = boxes.substitute(mixed ^ k1 ^ k3) ^ k2 ^ k4;
            word
        })
    }

    fn advance(&mut self, v12: u16, v23: u16, v34: u16) {
        self.lfsr = (self.lfsr >> 1) ^ ((self.lfsr & 1) * LFSR_TAPS);
        let [rs1, rs2, rs3, rs4] = &mut self.registers;
        *rs1 = rs1.wrapping_add(v34);
        *rs3 = rs3.wrapping_add(v23).wrapping_add(self.lfsr);
        *rs4 = rs4.wrapping_add(v12).wrapping_add(*rs1);
        *rs2 = rs2.wrapping_add(v12).wrapping_add(*rs4);
    }
}
