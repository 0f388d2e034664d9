//! What stands outside words: constants, variables, tables, and the start and end of definitions.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use itertools::Itertools;

use super::control;
use super::source::{Source, Token};
use super::unit::{Body, Item, Placement, Section, Unit, Variable};
use super::{BuildError, LIBRARY};
use crate::instruction::{index_register, mnemonic, op};
use crate::machine::{INTERRUPT_VECTORS, RESET_VECTOR};
use crate::{RAM_NIBBLES, ROM_BYTES, SymbolKind};

/// Far more than the chip has room to use; it bounds the memory that a source can ask for.
const MAX_NAMES: usize = 65_536;
/// Words that start a declaration.
const DEFINING: [&str; 5] = [":", "CODE", "VARIABLE", "2VARIABLE", "ROMCONST"];
/// Words that make a declaration of the number before them.
const COUNTED: [&str; 6] = ["CONSTANT", "2CONSTANT", "ARRAY", "2ARRAY", "LARRAY", "2LARRAY"];

pub(super) struct Parser {
    pub(super) source: Source,
    pub(super) unit: Unit,
    /// By upper-case name. The token is where the user defined it; built-in names have none.
    dictionary: HashMap<String, (Meaning, Option<Token>)>,
    /// Instructions so far, which macros within macros could otherwise multiply without end.
    expanded: usize,
    in_library: bool,
    optimise: bool,
}

#[derive(Clone)]
pub(super) enum Meaning {
    Opcode(u8),
    Constant { value: u16, nibbles: u8 },
    Variable(usize),
    Section(usize),
    Macro(Rc<Body>),
}

impl Parser {
    pub(super) fn parse(name: &str, text: &str, folder: Option<&Path>) -> Result<Unit, BuildError> {
        let opcodes = (0..op::CALL).chain(op::LIT..=op::NOP).filter(|&it| it != op::TABLE_ALIAS);
        let entry = |opcode| (mnemonic(opcode).into(), (Meaning::Opcode(opcode), None));
        let mut parser = Self {
            source: Source::new("library.inc", LIBRARY, None)?,
            unit: Unit::default(),
            dictionary: opcodes.map(entry).collect(),
            expanded: 0,
            in_library: true,
            optimise: true,
        };
        parser.declarations()?;
        parser.source = Source::new(name, text, folder)?;
        parser.in_library = false;
        if parser.source.peek(0)?.is_none() {
            return Err(BuildError::whole(format!("{name} holds no qForth definitions")));
        }
        parser.declarations()?;
        for vector in ["$AUTOSLEEP", "$RESET"] {
            if let Some((Meaning::Section(id), _)) = parser.dictionary.get(vector) {
                parser.unit.sections[*id].wanted = true;
            }
        }
        Ok(parser.unit)
    }

    pub(super) fn meaning(&self, key: &str) -> Option<Meaning> {
        self.dictionary.get(key).map(|(meaning, _)| meaning.clone())
    }

    /// The value of a number or constant, if the token is one.
    pub(super) fn constant(&self, token: &Token) -> Option<u32> {
        match self.meaning(&token.key) {
            Some(Meaning::Constant { value, .. }) => Some(value.into()),
            Some(_) => None,
            None => token.number(),
        }
    }

    /// The value of a number or constant that may be at most `most`.
    pub(super) fn bounded(
        &self,
        token: &Token,
        what: &str,
        most: usize,
    ) -> Result<u16, BuildError> {
        let value = self.constant(token).filter(|&value| value as usize <= most);
        let wrong =
            || token.error(format!("{what} must be from 0 to {most} ({most:X}h), not {token}"));
        value.map(|value| value as u16).ok_or_else(wrong)
    }

    fn declarations(&mut self) -> Result<(), BuildError> {
        while let Some(token) = self.source.next()? {
            match token.key.as_str() {
                ":" => self.word(&token)?,
                "CODE" => {
                    let name = self.name(&token)?;
                    let (body, _) = self.body(&name, &["END-CODE"])?;
                    self.define(&name, Meaning::Macro(Rc::new(body)));
                }
                "VARIABLE" | "2VARIABLE" => self.variable(&token, 1)?,
                "ROMCONST" => self.table(&token)?,
                "$OPTIMIZE" | "$NOOPTIMIZE" => self.optimise = token.key == "$OPTIMIZE",
                _ if self.constant(&token).is_some() => self.counted(&token)?,
                key if COUNTED.contains(&key) => {
                    return Err(token.error(format!("{token} needs a number before it")));
                }
                _ => {
                    let fix = "start a definition with `:`, `CODE`, `VARIABLE` or `ROMCONST`";
                    return Err(token.error(format!("{token} is outside any word; {fix}")));
                }
            }
        }
        Ok(())
    }

    /// A declaration that starts with a number.
    fn counted(&mut self, number: &Token) -> Result<(), BuildError> {
        let wanted = "`CONSTANT`, `2CONSTANT` or a kind of `ARRAY`";
        let keyword = self.source.after(number, wanted)?;
        match keyword.key.as_str() {
            "CONSTANT" | "2CONSTANT" => {
                let nibbles = if keyword.key == "CONSTANT" { 1 } else { 2 };
                let value =
                    self.bounded(number, &format!("a {keyword}"), (1 << (4 * nibbles)) - 1)?;
                let name = self.name(&keyword)?;
                self.define(&name, Meaning::Constant { value, nibbles });
                Ok(())
            }
            "ARRAY" | "2ARRAY" | "LARRAY" | "2LARRAY" => {
                let most = if keyword.key.ends_with("LARRAY") { 255 } else { 16 };
                let length =
                    self.bounded(number, &format!("the length of this {keyword}"), most)?;
                self.variable(&keyword, length)
            }
            _ => Err(number.error(format!("{number} needs {wanted} after it, not {keyword}"))),
        }
    }

    fn variable(&mut self, keyword: &Token, length: u16) -> Result<(), BuildError> {
        let name = self.name(keyword)?;
        let stride = if keyword.key.starts_with('2') { 2 } else { 1 };
        let long = keyword.key.ends_with("LARRAY");
        let mut variable = Variable { name, size: stride * length, stride, long, at: None };
        variable.at = self.address(RAM_NIBBLES)?.map(|address| address as u8);
        if self.source.peek(1)?.is_some_and(|token| token.key == "ALLOT") {
            let count = self.source.after(keyword, "a count")?;
            self.source.next()?;
            variable.size += self.bounded(&count, "the nibbles to `ALLOT`", RAM_NIBBLES - 1)?;
        }
        variable.at = self.address(RAM_NIBBLES)?.map(|address| address as u8).or(variable.at);
        let name = variable.name.clone();
        if variable.size == 0 {
            return Err(name.error(format!("{name} needs at least one element")));
        }
        match self.meaning(&name.key) {
            // Only the two stacks are built in, and the library's code points at them.
            Some(Meaning::Variable(id)) => {
                self.unit.variables[id] = variable;
                self.define(&name, Meaning::Variable(id));
            }
            _ if self.unit.variables.len() == RAM_NIBBLES => {
                return Err(
                    name.error(format!("{name} does not fit in {RAM_NIBBLES} nibbles of RAM"))
                );
            }
            _ => {
                self.define(&name, Meaning::Variable(self.unit.variables.len()));
                self.unit.variables.push(variable);
            }
        }
        Ok(())
    }

    fn table(&mut self, keyword: &Token) -> Result<(), BuildError> {
        let name = self.name(keyword)?;
        let id = self.section(&name, SymbolKind::Table)?;
        let mut bytes = Vec::new();
        while let Some(entry) = self.table_entry()? {
            match entry.text.strip_prefix('"').and_then(|text| text.strip_suffix('"')) {
                // As in any Forth, the blank after the opening quote only ends that word.
                Some(text) if text.is_ascii() => {
                    bytes.extend(text.strip_prefix(' ').unwrap_or(text).bytes());
                }
                Some(_) => return Err(entry.error("text in a table must be ASCII")),
                None => bytes.push(self.bounded(&entry, "a table's entry", 0xFF)? as u8),
            }
            self.spend(&entry, bytes.len(), 1)?;
            if self.source.next_if(|token| token.key == ",")?.is_none() {
                break;
            }
        }
        let placement = self.address(ROM_BYTES)?.map_or(Placement::Anywhere, Placement::At);
        self.finish(id, bytes.into_iter().map(Item::Byte).collect(), placement)
    }

    /// The last entry has a comma too, so only what follows tells that a table has ended.
    fn table_entry(&mut self) -> Result<Option<Token>, BuildError> {
        if self.source.peek(1)?.is_some_and(|token| COUNTED.contains(&token.key.as_str())) {
            return Ok(None);
        }
        let ends = |key: &str| key == "AT" || key.ends_with("OPTIMIZE") || declares(key);
        self.source.next_if(|token| !ends(&token.key))
    }

    fn word(&mut self, colon: &Token) -> Result<(), BuildError> {
        let name = self.name(colon)?;
        let id = self.section(&name, SymbolKind::Word)?;
        let (Body { mut items, mut placement, .. }, end) = self.body(&name, &[";", ";;"])?;
        let interrupt = (0..8).find(|level| name.key == format!("INT{level}"));
        if end.key == ";" {
            match interrupt {
                Some(_) => items = self.with_context_saved(&items),
                None if name.key == "$RESET" => items.push(Item::Byte(op::RTI)),
                None => items.push(Item::Byte(op::EXIT)),
            }
        }
        let vector = match name.key.as_str() {
            "$AUTOSLEEP" => Some(0),
            "$RESET" => Some(RESET_VECTOR),
            _ => interrupt.map(|level| INTERRUPT_VECTORS[level]),
        };
        match (vector, self.address(ROM_BYTES)?) {
            (Some(vector), Some(at)) if vector != at => {
                return Err(name.error(format!("{name} must be at {vector:03X}h; leave out `AT`")));
            }
            (Some(address), _) | (_, Some(address)) => placement = Placement::At(address),
            (None, None) => {}
        }
        self.finish(id, items, placement)
    }

    /// An interrupt routine that restores the flags, and X and Y if it may change them.
    fn with_context_saved(&self, items: &[Item]) -> Vec<Item> {
        let called = self.unit.reachable(items.iter().filter_map(|item| item.section()));
        let words = called.iter().map(|&id| &self.unit.sections[id]);
        let words = words.filter(|section| section.kind == SymbolKind::Word);
        let unknown = words.clone().any(|word| word.name.key == "EXECUTE");
        let all = words.flat_map(|word| &word.items).chain(items);
        let registers = all.filter_map(|item| index_register(item.opcode()?));
        let changed = [0, 1].map(|register| unknown || registers.clone().any(|it| it == register));
        let saved = [
            (true, op::CCR_FETCH, op::CCR_STORE),
            (changed[1], op::Y_FETCH, op::Y_STORE),
            (changed[0], op::X_FETCH, op::X_STORE),
        ];
        let saved = saved.iter().filter(|(needed, ..)| *needed);
        let mut routine: Vec<_> = saved.clone().map(|&(_, save, _)| Item::Byte(save)).collect();
        for &item in items.iter().chain([&Item::Byte(op::EXIT)]) {
            if let Item::Byte(op::EXIT | op::RTI) = item {
                routine.extend(saved.clone().rev().map(|&(.., restore)| Item::Byte(restore)));
                routine.push(Item::Byte(op::RTI));
            } else {
                routine.push(item);
            }
        }
        routine
    }

    /// Starts a section, whose name is known from here on so that a word may call itself.
    fn section(&mut self, name: &Token, kind: SymbolKind) -> Result<usize, BuildError> {
        let id = self.unit.sections.len();
        if id == ROM_BYTES {
            return Err(name.error(format!("{name} does not fit in {ROM_BYTES} bytes of ROM")));
        }
        self.unit.sections.push(Section {
            name: name.clone(),
            kind,
            items: Vec::new(),
            placement: Placement::Anywhere,
            uses: Vec::new(),
            wanted: !self.in_library,
            optimise: self.optimise && kind == SymbolKind::Word,
        });
        self.define(name, Meaning::Section(id));
        Ok(id)
    }

    fn finish(
        &mut self,
        id: usize,
        items: Vec<Item>,
        placement: Placement,
    ) -> Result<(), BuildError> {
        let section = &mut self.unit.sections[id];
        if items.iter().all(|item| matches!(item, Item::Label(_))) {
            return Err(section.name.error(format!("{} is empty", section.name)));
        }
        section.uses = items.iter().filter_map(|item| item.section()).sorted().dedup().collect();
        section.items = items;
        section.placement = placement;
        Ok(())
    }

    /// The address after an `AT`, if one comes next.
    fn address(&mut self, size: usize) -> Result<Option<u16>, BuildError> {
        let Some(at) = self.source.next_if(|token| token.key == "AT")? else { return Ok(None) };
        let address = self.source.after(&at, "an address")?;
        self.bounded(&address, "this address", size - 1).map(Some)
    }

    /// The name that a definition gives. It may replace a built-in one, but not the user's own.
    /// The stacks may be declared again, so that a program can enlarge those of a file it includes.
    fn name(&mut self, keyword: &Token) -> Result<Token, BuildError> {
        let name = self.source.after(keyword, "a name")?;
        let key = name.key.as_str();
        let is_stack = matches!(key, "S0" | "R0");
        if let Some((_, Some(first))) = self.dictionary.get(key).filter(|_| !is_stack) {
            let place = first.place();
            return Err(name.error(format!("{name} is already defined at {place}; rename one")));
        }
        if is_stack && keyword.key != "VARIABLE" {
            return Err(name.error(format!("{name} names a stack; declare it with `VARIABLE`")));
        }
        if self.dictionary.len() >= MAX_NAMES {
            return Err(name.error(format!("{name} is past the limit of {MAX_NAMES} names")));
        }
        let is_number = name.number().is_some() && key.starts_with(|c: char| c.is_ascii_digit());
        if is_number || declares(key) || control::is_reserved(key) {
            return Err(name.error(format!("{name} cannot be a name; choose another")));
        }
        Ok(name)
    }

    fn define(&mut self, name: &Token, meaning: Meaning) {
        let place = (!self.in_library).then(|| name.clone());
        self.dictionary.insert(name.key.clone(), (meaning, place));
    }

    /// Keeps a definition, now `length` items long after `added` more, and their sum, in bounds.
    pub(super) fn spend(
        &mut self,
        at: &Token,
        length: usize,
        added: usize,
    ) -> Result<(), BuildError> {
        self.expanded += added;
        if length > 4 * ROM_BYTES || self.expanded > 64 * ROM_BYTES {
            return Err(at.error(format!("by here the code is far past {ROM_BYTES} bytes of ROM")));
        }
        Ok(())
    }
}

/// Whether a word belongs outside definitions.
pub(super) fn declares(key: &str) -> bool {
    DEFINING.contains(&key) || COUNTED.contains(&key)
}
