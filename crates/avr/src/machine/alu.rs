//! Arithmetic, and what it does to the status register.

use super::Machine;

pub(super) const CARRY: u8 = 1 << 0;
const ZERO: u8 = 1 << 1;
const NEGATIVE: u8 = 1 << 2;
const OVERFLOW: u8 = 1 << 3;
const SIGN: u8 = 1 << 4;
const HALF_CARRY: u8 = 1 << 5;
pub(super) const TRANSFER: u8 = 1 << 6;
pub(super) const INTERRUPTS: u8 = 1 << 7;

const RESULT_FLAGS: u8 = ZERO | NEGATIVE | OVERFLOW | SIGN;

/// Z, N, and the S that goes with no overflow, for each result.
static FLAGS_OF: [u8; 256] = {
    let mut flags = [NEGATIVE | SIGN; 256];
    let mut result = 1;
    flags[0] = ZERO;
    while result < 0x80 {
        flags[result] = 0;
        result += 1;
    }
    flags
};

#[inline(always)]
fn result_flags(result: u8, overflow: bool) -> u8 {
    FLAGS_OF[result as usize] ^ (overflow as u8 * (OVERFLOW | SIGN))
}

impl Machine {
    #[inline(always)]
    pub(super) fn set_flags(&mut self, which: u8, flags: u8) {
        self.sreg = self.sreg & !which | flags;
    }

    #[inline(always)]
    pub(super) fn carry(&self) -> u8 {
        self.sreg & CARRY
    }

    #[inline(always)]
    pub(super) fn add(&mut self, a: u8, b: u8, carry: u8) -> u8 {
        self.finish_sum(a, b, a as u32 + b as u32 + carry as u32)
    }

    #[inline(always)]
    pub(super) fn subtract(&mut self, a: u8, b: u8) -> u8 {
        self.finish_sum(a, b, (a as u32).wrapping_sub(b as u32))
    }

    /// Z can only be cleared, so that it ends up describing all the bytes of a wider difference.
    #[inline(always)]
    pub(super) fn subtract_with_carry(&mut self, a: u8, b: u8) -> u8 {
        let kept = self.sreg | !ZERO;
        let result = self.finish_sum(a, b, (a as u32).wrapping_sub(b as u32 + self.carry() as u32));
        self.sreg &= kept;
        result
    }

    /// For sums and differences alike, XOR with the operands shows the carry into each bit.
    #[inline(always)]
    fn finish_sum(&mut self, a: u8, b: u8, result: u32) -> u8 {
        let carries = result ^ (a ^ b) as u32;
        let overflow = (carries ^ carries >> 1) & 0x80 != 0;
        let flags = (carries >> 8) as u8 & CARRY | (carries << 1) as u8 & HALF_CARRY;
        let flags = flags | result_flags(result as u8, overflow);
        self.set_flags(RESULT_FLAGS | CARRY | HALF_CARRY, flags);
        result as u8
    }

    #[inline(always)]
    pub(super) fn logic(&mut self, result: u8) -> u8 {
        self.set_flags(RESULT_FLAGS, FLAGS_OF[result as usize]);
        result
    }

    /// INC and DEC, which leave the carry alone.
    #[inline(always)]
    pub(super) fn count(&mut self, result: u8, overflows_at: u8) -> u8 {
        self.set_flags(RESULT_FLAGS, result_flags(result, result == overflows_at));
        result
    }

    #[inline(always)]
    pub(super) fn shift_right(&mut self, value: u8, top_bit: u8) -> u8 {
        let (result, carry) = (top_bit << 7 | value >> 1, value & 1);
        self.set_flags(RESULT_FLAGS | CARRY, carry | result_flags(result, top_bit != carry));
        result
    }

    /// ADIW and SBIW.
    #[inline(always)]
    pub(super) fn add_to_pair(&mut self, pair: u8, amount: i16) {
        let before = self.pair(pair);
        let (result, carry) = before.overflowing_add_signed(amount);
        let overflow = (before as i16).overflowing_add(amount).1;
        let [low, high] = result.to_le_bytes();
        let flags = result_flags(high | u8::from(low != 0), overflow);
        self.set_flags(RESULT_FLAGS | CARRY, flags | u8::from(carry));
        self.set_pair(pair, result);
    }

    /// Puts a product in r1:r0, shifted left by one for the fractional multiplications.
    #[inline(always)]
    pub(super) fn multiply(&mut self, a: i16, b: i16, shift: u32) {
        let product = a.wrapping_mul(b) as u16;
        let result = product << shift;
        self.set_flags(ZERO | CARRY, (product >> 15) as u8 | (u8::from(result == 0) * ZERO));
        self.set_pair(0, result);
        self.cycles += 1;
    }
}
