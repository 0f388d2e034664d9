use std::fmt::Write;
use std::path::Path;

use itertools::Itertools;
use tagvouch_text::{file, safe};

use crate::{BuildError, Instruction, ROM_BYTES, compiler};

/// What unused ROM holds: a short call to the reset routine.
pub(crate) const FILLER: u8 = 0xC1;

/// A ROM image, with the names of its parts if it was compiled from source.
#[derive(Debug, Clone)]
pub struct Program {
    /// `None` where the program has nothing.
    pub(crate) rom: Box<[Option<u8>; ROM_BYTES]>,
    /// Words and tables by address, then variables by address.
    pub(crate) symbols: Vec<Symbol>,
}

/// A named part of ROM or RAM.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Symbol {
    /// As the source spells it. It holds no control characters.
    pub name: String,
    pub kind: SymbolKind,
    pub address: u16,
    /// Bytes of ROM, or nibbles of RAM for a variable.
    pub size: u16,
    /// The same, with every word and table that it uses, directly or not.
    pub total_size: u16,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SymbolKind {
    /// Code in ROM.
    Word,
    /// Constants in ROM.
    Table,
    /// A variable, an array or a stack in RAM.
    Variable,
}

/// One line of a listing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line<'a> {
    pub address: u16,
    pub bytes: Vec<u8>,
    /// The word or table that starts here.
    pub label: Option<&'a str>,
    /// What the bytes mean, unless they are data.
    pub instruction: Option<Instruction>,
}

impl Program {
    /// Compiles qForth source. `name` stands for it in errors. `$INCLUDE` finds only the files of
    /// the built-in [`Firmware`](crate::Firmware).
    pub fn compile(name: &str, source: &str) -> Result<Self, BuildError> {
        compiler::compile(name, source, None)
    }

    /// Loads a file: a ROM image if its name ends in `.bin` or `.rom`, else qForth source.
    /// `$INCLUDE` looks beside the including file, then among the built-in ones.
    pub fn load(path: &Path) -> Result<Self, BuildError> {
        let name = path.display().to_string();
        let unreadable = |error: file::ReadError| BuildError::whole(error.to_string());
        if matches!(&*file::extension(path), "bin" | "rom") {
            let image = file::read(path, file::TEXT_LIMIT).map_err(unreadable)?;
            return Self::from_rom(&image)
                .map_err(|error| BuildError::whole(format!("{name}: {error}")));
        }
        compiler::compile(&name, &file::read_source(path).map_err(unreadable)?, path.parent())
    }

    /// Takes the bytes of a ROM from address 0 on. Filler (C1h) at its end counts as unused.
    pub fn from_rom(image: &[u8]) -> Result<Self, BuildError> {
        if !(1..=ROM_BYTES).contains(&image.len()) {
            let size = image.len();
            let message = format!("a MARC4 ROM image has 1 to {ROM_BYTES} bytes, not {size}");
            return Err(BuildError::whole(message));
        }
        // The first filler byte may be the operand of the last instruction.
        let last = image.iter().rposition(|&byte| byte != FILLER).unwrap_or(0);
        let end = last + usize::from(crate::instruction::has_operand(image[last]));
        let byte = |address| image.get(address).copied().filter(|_| address <= end);
        Ok(Self { rom: Box::new(std::array::from_fn(byte)), symbols: Vec::new() })
    }

    /// The whole ROM, with C1h in unused bytes. No checksum is added.
    pub fn rom(&self) -> Vec<u8> {
        self.rom.iter().map(|byte| byte.unwrap_or(FILLER)).collect()
    }

    /// The bytes of ROM in use.
    pub fn rom_bytes(&self) -> usize {
        self.rom.iter().flatten().count()
    }

    /// The nibbles of RAM that variables and stacks are given; 0 for a bare image.
    pub fn ram_nibbles(&self) -> usize {
        let variables = self.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Variable);
        variables.flat_map(|symbol| symbol.address..symbol.address + symbol.size).unique().count()
    }

    /// Words and tables in the order of their addresses, then variables in theirs.
    pub fn symbols(&self) -> &[Symbol] {
        &self.symbols
    }

    /// The symbol of that name, in any letter case.
    pub fn symbol(&self, name: &str) -> Option<&Symbol> {
        fn upper(text: &str) -> impl Iterator<Item = char> {
            text.chars().flat_map(char::to_uppercase)
        }
        self.symbols.iter().find(|symbol| upper(&symbol.name).eq(upper(name)))
    }

    /// The word or table that holds a ROM address.
    pub fn symbol_at(&self, address: u16) -> Option<&Symbol> {
        let before =
            |symbol: &Symbol| symbol.kind != SymbolKind::Variable && symbol.address <= address;
        let last = self.symbols[..self.symbols.partition_point(before)].last();
        last.filter(|symbol| address - symbol.address < symbol.size)
    }

    /// The instruction that starts at an address, unless part of it lies in unused ROM.
    #[inline]
    pub fn instruction(&self, address: u16) -> Option<Instruction> {
        let byte = |address: u16| self.rom.get(usize::from(address)).copied().flatten();
        let opcode = byte(address)?;
        let next = byte(address + 1);
        let instruction = Instruction::decode(address, opcode, next.unwrap_or_default());
        (instruction.operand.is_none() || next.is_some()).then_some(instruction)
    }

    /// The used ROM in order: each instruction, and each table in rows of up to 16 bytes.
    pub fn lines(&self) -> Vec<Line<'_>> {
        let mut lines = Vec::new();
        let mut address = 0;
        while usize::from(address) < ROM_BYTES {
            let symbol = self.symbol_at(address);
            let label = symbol.filter(|it| it.address == address).map(|it| it.name.as_str());
            let table = symbol.filter(|symbol| symbol.kind == SymbolKind::Table);
            let instruction = self.instruction(address).filter(|_| table.is_none());
            let size = match table {
                Some(table) => (table.address + table.size - address).min(16),
                None => instruction.map_or(1, Instruction::size),
            };
            let cells = &self.rom[usize::from(address)..][..usize::from(size)];
            let bytes: Vec<u8> = cells.iter().flatten().copied().collect();
            if !bytes.is_empty() {
                lines.push(Line { address, bytes, label, instruction });
            }
            address += size;
        }
        lines
    }

    /// A listing: each instruction with its address, bytes and cycles, and each table's bytes.
    pub fn disassemble(&self) -> String {
        let mut listing = String::new();
        for Line { address, bytes, label, instruction } in self.lines() {
            if let Some(label) = label {
                let gap = if listing.is_empty() { "" } else { "\n" };
                let _ = writeln!(listing, "{gap}{}:", safe::for_terminal(label));
            }
            let bytes = format!("{:02X}", bytes.iter().format(" "));
            let line = match instruction {
                Some(it) => format!("{bytes:<5}  {}  {it:<12}  {}", it.cycles(), self.remark(it)),
                None => bytes,
            };
            let _ = writeln!(listing, "{address:03X}  {}", line.trim_end());
        }
        listing
    }

    /// The name of what an instruction's operand points at.
    fn remark(&self, instruction: Instruction) -> String {
        let found = match (instruction.target(), instruction.operand.map(u16::from)) {
            (Some(target), _) => self.symbol_at(target).map(|symbol| (symbol, target)),
            (None, Some(address)) => {
                let holds = |symbol: &&Symbol| {
                    symbol.kind == SymbolKind::Variable
                        && (symbol.address..symbol.address + symbol.size).contains(&address)
                };
                self.symbols.iter().rfind(holds).map(|symbol| (symbol, address))
            }
            (None, None) => None,
        };
        found.map_or_else(String::new, |(symbol, address)| format!("\\ {}", symbol.at(address)))
    }
}

impl Symbol {
    /// An address inside it, as its name and an offset.
    pub(crate) fn at(&self, address: u16) -> String {
        match address - self.address {
            0 => self.name.clone(),
            offset => format!("{}+{offset}", self.name),
        }
    }
}
