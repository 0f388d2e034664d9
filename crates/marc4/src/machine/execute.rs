//! What each instruction does.

use super::stack::SLEEP_SLOT;
use super::{Fault, Machine};
use crate::Instruction;
use crate::instruction::{Access, Mode, op};

impl Machine<'_> {
    /// The program counter already points past the instruction.
    #[inline]
    pub(super) fn execute(&mut self, instruction: Instruction) -> Result<(), Fault> {
        let opcode = instruction.opcode;
        let operand = instruction.operand.unwrap_or_default();
        let carry = u8::from(self.carry);
        match opcode {
            op::ADD..=op::OR => self.combine(opcode)?,
            op::CCR_FETCH => {
                let low = u8::from(self.branch) << 1 | u8::from(self.interrupts_enabled);
                self.push_nibble(carry << 3 | low)?;
            }
            op::CCR_STORE => {
                let flags = self.pop()?;
                self.carry = flags & 8 != 0;
                self.branch = flags & 2 != 0;
                self.interrupts_enabled = flags & 1 != 0;
            }
            op::SLEEP => {
                self.interrupts_enabled = true;
                self.asleep = self.pending | self.active == 0;
            }
            op::SHL => self.set_carrying(self.top << 1),
            op::ROL => self.set_carrying(self.top << 1 | carry),
            op::SHR => self.set_carrying(self.top >> 1 | (self.top & 1) << 4),
            op::ROR => self.set_carrying(self.top >> 1 | (self.top & 1) << 4 | carry << 3),
            op::INC => self.set_testing_zero(self.top + 1),
            op::DEC => self.set_testing_zero(self.top + 15),
            op::DAA if self.top > 9 || self.carry => self.set_carrying((self.top + 6) | 0x10),
            op::DAA => self.set_carrying(self.top),
            op::NOT => self.set_testing_zero(!self.top),
            op::TOG_BF => self.branch = !self.branch,
            op::SET_BCF => {
                self.carry = true;
                self.branch = true;
            }
            op::DI => self.interrupts_enabled = false,
            op::IN => {
                let queue = &mut self.inputs[usize::from(self.top)];
                let value =
                    if queue.len() > 1 { queue.pop_front() } else { queue.front().copied() };
                self.set_testing_zero(value.unwrap_or_default());
            }
            op::DECR => {
                let count = self.return_entry().wrapping_sub(1) & 0xF;
                self.set_return_entry(count, 1);
                self.branch = count != 0;
            }
            op::RTI => {
                self.pc = self.pop_return()?;
                let finished = self.active.checked_ilog2().map_or(0, |level| 1 << level);
                self.active &= !finished;
                self.pending &= !finished;
                self.interrupts_enabled = true;
            }
            op::SWI => self.pending |= self.pop_wide(2)? as u8,
            op::OUT => {
                let port = self.pop()?;
                self.outputs[usize::from(port)] = self.pop()?;
            }
            op::TABLE | op::TABLE_ALIAS => {
                let address = self.pop_return()?;
                let byte = self.program.rom[usize::from(address)];
                self.push_wide(byte.ok_or(Fault::NoData { address })?.into(), 2)?;
                self.pc = self.pop_return()?;
            }
            op::TO_R => self.move_to_returns(1)?,
            op::TWO_TO_R => self.move_to_returns(2)?,
            op::THREE_TO_R => self.move_to_returns(3)?,
            op::R_FETCH => self.push_wide(self.return_entry(), 1)?,
            op::TWO_R_FETCH => self.push_wide(self.return_entry(), 2)?,
            op::THREE_R_FETCH => self.push_wide(self.return_entry(), 3)?,
            op::EXIT | op::EXIT_ALIAS => self.pc = self.pop_return()?,
            op::DROPR => _ = self.pop_return()?,
            op::SWAP => self.exchange_top(0),
            op::ROT => {
                self.exchange_top(0);
                self.exchange_top(1);
            }
            op::OVER => self.push_nibble(self.ram[usize::from(self.expression.pointer)])?,
            op::DUP => self.push_nibble(self.top)?,
            op::DROP => _ = self.pop()?,
            op::FIRST_ACCESS..=op::LAST_ACCESS => self.access(opcode, operand)?,
            op::CALL..op::BRA | op::SCALL.. => {
                self.push_return(self.pc, 3)?;
                self.pc = instruction.target().expect("a call has a target");
            }
            op::BRA..op::LIT | op::SBRA..op::SCALL => {
                self.pc = instruction.target().filter(|_| self.branch).unwrap_or(self.pc);
            }
            op::LIT..op::SP_FETCH => self.push_nibble(opcode & 0xF)?,
            op::SP_FETCH => self.push_wide(u16::from(self.expression.pointer) + 1, 2)?,
            op::RP_FETCH => self.push_wide(self.returns.pointer.into(), 2)?,
            op::X_FETCH | op::Y_FETCH => {
                self.push_wide(self.index[usize::from(opcode & 1)].into(), 2)?;
            }
            op::SP_STORE..=op::Y_STORE => {
                let address = self.pop_wide(2)? as u8;
                self.load_register(opcode, address, false);
            }
            op::TO_SP..=op::TO_Y => self.load_register(opcode, operand, true),
            op::NOP => {}
            0x7D..op::SBRA => return Err(Fault::UndefinedOpcode { opcode }),
        }
        Ok(())
    }

    /// The instructions that take two nibbles and leave one.
    #[inline]
    fn combine(&mut self, opcode: u8) -> Result<(), Fault> {
        let right = self.pop()?;
        let (left, carry) = (self.top, u8::from(self.carry));
        match opcode {
            op::ADD => self.set_carrying(left + right),
            op::ADDC => self.set_carrying(left + right + carry),
            op::SUB => self.set_carrying(left.wrapping_sub(right)),
            op::SUBB => self.set_carrying(left.wrapping_sub(right + carry)),
            op::XOR => self.set_testing_zero(left ^ right),
            op::AND => self.set_testing_zero(left & right),
            op::OR => self.set_testing_zero(left | right),
            _ => {
                self.carry = left < right;
                self.branch = match opcode {
                    op::CMP_EQ => left == right,
                    op::CMP_NE => left != right,
                    op::CMP_LT => left < right,
                    op::CMP_LE => left <= right,
                    op::CMP_GT => left > right,
                    op::CMP_GE => left >= right,
                    _ => unreachable!("only comparisons are left"),
                };
            }
        }
        Ok(())
    }

    #[inline]
    fn access(&mut self, opcode: u8, operand: u8) -> Result<(), Fault> {
        let access = Access::of(opcode).expect("the caller matched the range");
        let register = &mut self.index[access.register];
        let address = match access.mode {
            Mode::Plain | Mode::LowerAfter => *register,
            Mode::RaiseBefore => register.wrapping_add(1),
            Mode::Direct => operand,
        };
        *register = address.wrapping_sub((access.mode == Mode::LowerAfter).into());
        let address = usize::from(address);
        self.touched[address] = true;
        if !access.stores {
            return self.push_nibble(self.ram[address]);
        }
        self.ram[address] = self.pop()?;
        Ok(())
    }

    /// The low two bits of the opcode choose SP, RP, X or Y.
    #[inline]
    fn load_register(&mut self, opcode: u8, address: u8, immediate: bool) {
        match opcode & 3 {
            0 => self.expression.point(address, immediate),
            1 => self.returns.point(address, immediate),
            register => self.index[usize::from(register - 2)] = address,
        }
    }

    /// Bit 4 of the result goes to both flags.
    #[inline]
    fn set_carrying(&mut self, result: u8) {
        self.top = result & 0xF;
        self.carry = result & 0x10 != 0;
        self.branch = self.carry;
    }

    #[inline]
    fn set_testing_zero(&mut self, result: u8) {
        self.top = result & 0xF;
        self.branch = self.top == 0;
    }

    #[inline]
    fn exchange_top(&mut self, below_second: u8) {
        let address = self.expression.pointer.wrapping_sub(below_second);
        std::mem::swap(&mut self.top, &mut self.ram[usize::from(address)]);
    }

    #[inline]
    pub(super) fn push_nibble(&mut self, nibble: u8) -> Result<(), Fault> {
        if !self.expression.grow() {
            return Err(Fault::ExpressionOverflow { depth: self.expression.depth() });
        }
        self.ram[usize::from(self.expression.pointer)] = std::mem::replace(&mut self.top, nibble);
        Ok(())
    }

    #[inline]
    fn pop(&mut self) -> Result<u8, Fault> {
        let second = self.ram[usize::from(self.expression.pointer)];
        if !self.expression.shrink() {
            return Err(Fault::ExpressionUnderflow);
        }
        Ok(std::mem::replace(&mut self.top, second))
    }

    /// Pushes the low `nibbles` of a value, the lowest last.
    #[inline]
    fn push_wide(&mut self, value: u16, nibbles: u8) -> Result<(), Fault> {
        (0..nibbles)
            .rev()
            .try_for_each(|place| self.push_nibble((value >> (4 * place)) as u8 & 0xF))
    }

    #[inline]
    fn pop_wide(&mut self, nibbles: u8) -> Result<u16, Fault> {
        (0..nibbles).try_fold(0, |value, place| Ok(value | u16::from(self.pop()?) << (4 * place)))
    }

    #[inline]
    fn move_to_returns(&mut self, nibbles: u8) -> Result<(), Fault> {
        let value = self.pop_wide(nibbles)?;
        self.push_return(value, nibbles)
    }

    #[inline]
    fn push_return(&mut self, value: u16, nibbles: u8) -> Result<(), Fault> {
        let slot = self.returns.pointer.wrapping_add(4);
        if (slot != SLEEP_SLOT && self.expression.starts_in(slot)) || !self.returns.grow() {
            return Err(Fault::ReturnOverflow { depth: self.returns.depth() });
        }
        self.set_return_entry(value, nibbles);
        Ok(())
    }

    #[inline]
    fn pop_return(&mut self) -> Result<u16, Fault> {
        let entry = self.return_entry();
        self.returns.shrink().then_some(entry).ok_or(Fault::ReturnUnderflow)
    }

    #[inline]
    fn return_entry(&self) -> u16 {
        let nibble = |place| u16::from(self.ram[self.return_cell(place)]) << (4 * place);
        if self.returns.pointer == SLEEP_SLOT { 0 } else { nibble(0) | nibble(1) | nibble(2) }
    }

    #[inline]
    fn set_return_entry(&mut self, value: u16, nibbles: u8) {
        if self.returns.pointer != SLEEP_SLOT {
            for place in 0..nibbles {
                self.ram[self.return_cell(place)] = (value >> (4 * place)) as u8 & 0xF;
            }
        }
    }

    /// A slot holds its high nibble first, like a variable; its fourth nibble is never written.
    #[inline]
    fn return_cell(&self, place: u8) -> usize {
        self.returns.pointer.wrapping_add(2 - place).into()
    }
}
