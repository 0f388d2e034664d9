//! The instruction set: encodings, names and timing, from section 2 of the guide.

use std::fmt;

/// One decoded instruction. It prints as qForth's assembler writes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Instruction {
    pub address: u16,
    pub opcode: u8,
    /// Its second byte, if it has one.
    pub operand: Option<u8>,
}

impl Instruction {
    /// The instruction at `address`, whose bytes start with `opcode` and `next`.
    pub(crate) fn decode(address: u16, opcode: u8, next: u8) -> Self {
        Self { address, opcode, operand: has_operand(opcode).then_some(next) }
    }

    /// Its size in bytes.
    pub fn size(self) -> u16 {
        1 + u16::from(self.operand.is_some())
    }

    /// The machine cycles that it takes. A branch takes as long whether taken or not.
    pub fn cycles(self) -> u8 {
        match self.opcode {
            op::THREE_TO_R | op::THREE_R_FETCH => 4,
            op::TABLE | op::TABLE_ALIAS | op::TWO_TO_R | op::ROT | op::CALL..op::BRA => 3,
            op::DECR | op::RTI | op::EXIT | op::EXIT_ALIAS | op::TWO_R_FETCH => 2,
            op::SP_FETCH..=op::Y_STORE | op::SBRA.. => 2,
            _ => self.size() as u8,
        }
    }

    /// Where it leads, if it is a call or a branch.
    pub fn target(self) -> Option<u16> {
        let opcode = u16::from(self.opcode);
        match self.opcode {
            op::CALL..op::LIT => Some((opcode & 0xF) << 8 | u16::from(self.operand?)),
            op::SBRA..op::SCALL => Some(self.address & !0x3F | opcode & 0x3F),
            op::SCALL.. => Some((opcode & 0x3F) << 3),
            _ => None,
        }
    }

    pub(crate) fn is_call(self) -> bool {
        matches!(self.opcode, op::CALL..op::BRA | op::SCALL..)
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = mnemonic(self.opcode);
        f.pad(&match (self.target(), self.operand) {
            (Some(target), _) => format!("{name} {target:03X}h"),
            (None, Some(operand)) => format!("{name} {operand:02X}h"),
            (None, None) => name.into(),
        })
    }
}

pub(crate) fn has_operand(opcode: u8) -> bool {
    matches!(opcode, 0x33 | 0x37 | 0x3B | 0x3F | op::CALL..op::LIT | op::TO_SP..=op::TO_Y)
}

pub(crate) fn mnemonic(opcode: u8) -> &'static str {
    let index = usize::from(opcode);
    match opcode {
        ..op::CALL => FROM_00[index],
        op::CALL..op::BRA => "CALL",
        op::BRA..op::LIT => "BRA",
        op::LIT..=op::NOP => FROM_60[index - 0x60],
        0x7D..op::SBRA => "undefined",
        op::SBRA..op::SCALL => "SBRA",
        op::SCALL.. => "SCALL",
    }
}

#[rustfmt::skip]
const FROM_00: [&str; 64] = [
    "ADD", "ADDC", "SUB", "SUBB", "XOR", "AND", "CMP_EQ", "CMP_NE",
    "CMP_LT", "CMP_LE", "CMP_GT", "CMP_GE", "OR", "CCR@", "CCR!", "SLEEP",
    "SHL", "ROL", "SHR", "ROR", "INC", "DEC", "DAA", "NOT",
    "TOG_BF", "SET_BCF", "DI", "IN", "DECR", "RTI", "SWI", "OUT",
    "TABLE", "TABLE", ">R", "R@", "EXIT", "EXIT", "SWAP", "OVER",
    "2>R", "3>R", "2R@", "3R@", "ROT", "DUP", "DROP", "DROPR",
    "[X]@", "[+X]@", "[X-]@", "[>X]@", "[Y]@", "[+Y]@", "[Y-]@", "[>Y]@",
    "[X]!", "[+X]!", "[X-]!", "[>X]!", "[Y]!", "[+Y]!", "[Y-]!", "[>Y]!",
];

#[rustfmt::skip]
const FROM_60: [&str; 29] = [
    "LIT_0", "LIT_1", "LIT_2", "LIT_3", "LIT_4", "LIT_5", "LIT_6", "LIT_7",
    "LIT_8", "LIT_9", "LIT_A", "LIT_B", "LIT_C", "LIT_D", "LIT_E", "LIT_F",
    "SP@", "RP@", "X@", "Y@", "SP!", "RP!", "X!", "Y!", ">SP", ">RP", ">X", ">Y", "NOP",
];

/// The fields of an opcode that reads or writes RAM.
#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub(crate) stores: bool,
    /// 0 for X, 1 for Y.
    pub(crate) register: usize,
    pub(crate) mode: Mode,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Plain,
    RaiseBefore,
    LowerAfter,
    /// The register is first loaded from the second byte.
    Direct,
}

impl Access {
    pub(crate) fn of(opcode: u8) -> Option<Self> {
        let modes = [Mode::Plain, Mode::RaiseBefore, Mode::LowerAfter, Mode::Direct];
        matches!(opcode, op::FIRST_ACCESS..=op::LAST_ACCESS).then_some(Self {
            stores: opcode & 8 != 0,
            register: usize::from(opcode >> 2 & 1),
            mode: modes[usize::from(opcode & 3)],
        })
    }

    /// The opcode of the same access in another mode.
    pub(crate) fn with(self, mode: Mode) -> u8 {
        op::FIRST_ACCESS | u8::from(self.stores) << 3 | (self.register as u8) << 2 | mode as u8
    }
}

/// The index register that an instruction reads or changes: 0 for X, 1 for Y.
pub(crate) fn index_register(opcode: u8) -> Option<usize> {
    match opcode {
        op::X_FETCH | op::X_STORE | op::TO_X => Some(0),
        op::Y_FETCH | op::Y_STORE | op::TO_Y => Some(1),
        _ => Access::of(opcode).map(|access| access.register),
    }
}

/// Opcodes, or the first of a range that holds an operand in its low bits.
pub(crate) mod op {
    pub(crate) const ADD: u8 = 0x00;
    pub(crate) const ADDC: u8 = 0x01;
    pub(crate) const SUB: u8 = 0x02;
    pub(crate) const SUBB: u8 = 0x03;
    pub(crate) const XOR: u8 = 0x04;
    pub(crate) const AND: u8 = 0x05;
    pub(crate) const CMP_EQ: u8 = 0x06;
    pub(crate) const CMP_NE: u8 = 0x07;
    pub(crate) const CMP_LT: u8 = 0x08;
    pub(crate) const CMP_LE: u8 = 0x09;
    pub(crate) const CMP_GT: u8 = 0x0A;
    pub(crate) const CMP_GE: u8 = 0x0B;
    pub(crate) const OR: u8 = 0x0C;
    pub(crate) const CCR_FETCH: u8 = 0x0D;
    pub(crate) const CCR_STORE: u8 = 0x0E;
    pub(crate) const SLEEP: u8 = 0x0F;
    pub(crate) const SHL: u8 = 0x10;
    pub(crate) const ROL: u8 = 0x11;
    pub(crate) const SHR: u8 = 0x12;
    pub(crate) const ROR: u8 = 0x13;
    pub(crate) const INC: u8 = 0x14;
    pub(crate) const DEC: u8 = 0x15;
    pub(crate) const DAA: u8 = 0x16;
    pub(crate) const NOT: u8 = 0x17;
    pub(crate) const TOG_BF: u8 = 0x18;
    pub(crate) const SET_BCF: u8 = 0x19;
    pub(crate) const DI: u8 = 0x1A;
    pub(crate) const IN: u8 = 0x1B;
    pub(crate) const DECR: u8 = 0x1C;
    pub(crate) const RTI: u8 = 0x1D;
    pub(crate) const SWI: u8 = 0x1E;
    pub(crate) const OUT: u8 = 0x1F;
    pub(crate) const TABLE: u8 = 0x20;
    pub(crate) const TABLE_ALIAS: u8 = 0x21;
    pub(crate) const TO_R: u8 = 0x22;
    pub(crate) const R_FETCH: u8 = 0x23;
    pub(crate) const EXIT_ALIAS: u8 = 0x24;
    pub(crate) const EXIT: u8 = 0x25;
    pub(crate) const SWAP: u8 = 0x26;
    pub(crate) const OVER: u8 = 0x27;
    pub(crate) const TWO_TO_R: u8 = 0x28;
    pub(crate) const THREE_TO_R: u8 = 0x29;
    pub(crate) const TWO_R_FETCH: u8 = 0x2A;
    pub(crate) const THREE_R_FETCH: u8 = 0x2B;
    pub(crate) const ROT: u8 = 0x2C;
    pub(crate) const DUP: u8 = 0x2D;
    pub(crate) const DROP: u8 = 0x2E;
    pub(crate) const DROPR: u8 = 0x2F;
    /// The first and last of the RAM accesses; [`Access`](super::Access) takes them apart.
    pub(crate) const FIRST_ACCESS: u8 = 0x30;
    pub(crate) const LAST_ACCESS: u8 = 0x3F;
    pub(crate) const CALL: u8 = 0x40;
    pub(crate) const BRA: u8 = 0x50;
    pub(crate) const LIT: u8 = 0x60;
    pub(crate) const SP_FETCH: u8 = 0x70;
    pub(crate) const RP_FETCH: u8 = 0x71;
    pub(crate) const X_FETCH: u8 = 0x72;
    pub(crate) const Y_FETCH: u8 = 0x73;
    pub(crate) const SP_STORE: u8 = 0x74;
    pub(crate) const X_STORE: u8 = 0x76;
    pub(crate) const Y_STORE: u8 = 0x77;
    pub(crate) const TO_SP: u8 = 0x78;
    pub(crate) const TO_X: u8 = 0x7A;
    pub(crate) const TO_Y: u8 = 0x7B;
    pub(crate) const NOP: u8 = 0x7C;
    pub(crate) const SBRA: u8 = 0x80;
    pub(crate) const SCALL: u8 = 0xC0;
}
