//! Hummingbird-2 (Engels, Saarinen, Schweitzer and Smith, ePrint 2011/126), with the S-boxes of
//! May 2011 and without the optional tag.
//!
//! **Broken** under related keys (Saarinen, FSE 2013): for study only.

use zeroize::ZeroizeOnDrop;

use crate::word::{Boxes, four_words};

const BOXES: Boxes =
    Boxes([0x7CE9215FB6D048A3, 0x4A168F7C30ED59B2, 0x2FC156ADE8340B97, 0xF4589721A30E6CDB]);
const INVERSE: Boxes = BOXES.inverse();

/// The cipher part-way through a message.
#[derive(Clone, ZeroizeOnDrop)]
pub struct Hummingbird2 {
    keys: [[u16; 4]; 2],
    /// R1 to R4.
    registers: [u16; 4],
    /// R5 to R8.
    accumulator: [u16; 4],
}

impl Hummingbird2 {
    /// Initialises the state for one message. Key and nonce are words, high byte first; the
    /// designers print the low byte first.
    pub fn new(key: &[u8; 16], nonce: &[u8; 8]) -> Self {
        let nonce = four_words(nonce, 0);
        let keys = [0, 4].map(|first| four_words(key, first));
        let mut cipher = Self { keys, registers: nonce, accumulator: nonce };
        for round in 0..4 {
            let [t1, t2, t3, t4] = cipher.forwards(round, |stage| cipher.keys[stage % 2]);
            let steps = [(t4, 3), (t1, 15), (t2, 8), (t3, 1)];
            for (register, (value, bits)) in cipher.registers.iter_mut().zip(steps) {
                *register = register.wrapping_add(value).rotate_left(bits);
            }
            cipher.accumulator = xor(cipher.accumulator, cipher.registers);
        }
        cipher
    }

    pub fn encrypt(&mut self, word: u16) -> u16 {
        let [t1, t2, t3, t4] = self.forwards(word, |stage| self.subkeys(stage));
        let output = t4.wrapping_add(self.registers[0]);
        self.advance(t1, t2, t3);
        output
    }

    pub fn decrypt(&mut self, word: u16) -> u16 {
        let mut word = word.wrapping_sub(self.registers[0]);
        let [t3, t2, t1, output] = [3, 2, 1, 0].map(|stage| {
            let sum = INVERSE.undo_rounds(word, &self.subkeys(stage));
            word = sum.wrapping_sub(self.registers[stage]);
            word
        });
        self.advance(t1, t2, t3);
        output
    }

    /// The two middle stages mix the accumulator into their halves of the key.
    fn subkeys(&self, stage: usize) -> [u16; 4] {
        match stage {
            1 | 2 => xor(self.keys[stage % 2], self.accumulator),
            _ => self.keys[stage % 2],
        }
    }

    fn forwards(&self, mut word: u16, subkeys: impl Fn(usize) -> [u16; 4]) -> [u16; 4] {
        core::array::from_fn(|stage| {
            word = BOXES.rounds(word.wrapping_add(self.registers[stage]), &subkeys(stage));
            word
        })
    }

    fn advance(&mut self, t1: u16, t2: u16, t3: u16) {
        let [r1, r2, r3, r4] = &mut self.registers;
        *r1 = r1.wrapping_add(t3);
        *r2 = r2.wrapping_add(t1);
        *r3 = r3.wrapping_add(t2);
        *r4 = r4.wrapping_add(*r1).wrapping_add(t1);
        self.accumulator = xor(self.accumulator, self.registers);
    }
}

fn xor(left: [u16; 4], right: [u16; 4]) -> [u16; 4] {
    core::array::from_fn(|index| left[index] ^ right[index])
}
