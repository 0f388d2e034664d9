//! What stands inside a word or a macro.

use std::collections::HashMap;

use super::BuildError;
use super::control::Nesting;
use super::parser::{self, Meaning, Parser};
use super::source::Token;
use super::unit::{Body, Item, Label, Placement, Value};
use crate::instruction::has_operand;
use crate::{RAM_NIBBLES, ROM_BYTES, SymbolKind};

/// A label that the source names, where it first did, and whether `name:` has been seen.
type NamedLabels = HashMap<String, (Label, Token, bool)>;

impl Parser {
    /// Reads a definition up to one of `ends`, which it returns too.
    pub(super) fn body(
        &mut self,
        name: &Token,
        ends: &[&str],
    ) -> Result<(Body, Token), BuildError> {
        let (mut body, mut nesting) = (Body::default(), Nesting::default());
        let mut named = NamedLabels::new();
        let unfinished = || name.error(format!("{name} has no `{}` at its end", ends[0]));
        loop {
            let token = self.source.next()?.ok_or_else(unfinished)?;
            let key = token.key.as_str();
            if ends.contains(&key) {
                nesting.finish()?;
                let missing = named.into_values().filter(|(.., placed)| !placed);
                if let Some((_, at, _)) = missing.min_by_key(|(label, ..)| *label) {
                    return Err(at.error(format!("{name} has no label `{}:`", at.text)));
                }
                return Ok((body, token));
            }
            if parser::declares(key) || matches!(key, ";" | ";;" | "END-CODE") {
                return Err(unfinished());
            }
            let before = body.items.len();
            if !nesting.compile(&token, &mut body)? {
                self.statement(&token, &mut body, &mut named)?;
            }
            self.spend(&token, body.items.len(), body.items.len() - before)?;
        }
    }

    fn statement(
        &mut self,
        token: &Token,
        body: &mut Body,
        named: &mut NamedLabels,
    ) -> Result<(), BuildError> {
        let token = &self.detach_index(token);
        match (token.key.as_str(), self.meaning(&token.key)) {
            (_, Some(meaning)) => self.use_name(token, meaning, body)?,
            ("[", _) => self.hint(token, body)?,
            ("'" | "’", _) => {
                let section = self.named_word(token)?;
                body.push(Value::Rom { section, offset: 0 }, 3);
            }
            ("CALL" | "SCALL", _) => body.items.push(Item::Call(self.named_word(token)?)),
            ("BRA" | "SBRA", _) => {
                let target = self.source.after(token, "a label")?;
                let word = self.word_id(&target).filter(|_| !named.contains_key(&target.key));
                let item = match word {
                    Some(section) => Item::Jump(section),
                    None => Item::Branch(named_label(named, body, target).0),
                };
                body.items.push(item);
            }
            ("INDEX", _) => self.run_time_index(token, body)?,
            (key, _) if key.len() > 1 && key.ends_with(':') => {
                let name = token.respelled(&token.text[..token.text.len() - 1]);
                let (label, _, placed) = named_label(named, body, name);
                if std::mem::replace(placed, true) {
                    return Err(token.error(format!("the label {token} is used twice; rename one")));
                }
                body.items.push(Item::Label(*label));
            }
            _ if token.number().is_some() => {
                let number = self.bounded(token, "a number", ROM_BYTES - 1)?;
                body.push(Value::Number(number), number.max(1).ilog(16) as u8 + 1);
            }
            _ => {
                let advice = advice_on_undefined(&token.text);
                return Err(token.error(format!("{token} is not defined; {advice}")));
            }
        }
        Ok(())
    }

    fn use_name(
        &mut self,
        name: &Token,
        meaning: Meaning,
        body: &mut Body,
    ) -> Result<(), BuildError> {
        match meaning {
            Meaning::Opcode(opcode) if has_operand(opcode) => {
                let operand = self.source.after(name, "a RAM address")?;
                let operand = self.detach_index(&operand);
                let address = match self.meaning(&operand.key) {
                    Some(Meaning::Variable(variable)) => self.element(&operand, variable)?,
                    _ => Value::Number(self.bounded(&operand, "a RAM address", RAM_NIBBLES - 1)?),
                };
                body.items.push(Item::Direct(opcode, address));
            }
            Meaning::Opcode(opcode) => body.emit(&[opcode]),
            Meaning::Constant { value, nibbles } => body.push(Value::Number(value), nibbles),
            Meaning::Variable(variable) => body.push(self.element(name, variable)?, 2),
            Meaning::Section(section) if self.unit.sections[section].kind == SymbolKind::Table => {
                let offset = self.index(name, self.unit.sections[section].items.len() as u16)?;
                body.push(Value::Rom { section, offset }, 3);
            }
            Meaning::Section(section) => body.items.push(Item::Call(section)),
            Meaning::Macro(code) => body.expand(&code),
        }
        Ok(())
    }

    /// Reads `Name[3]` as `Name [3]`.
    fn detach_index(&mut self, token: &Token) -> Token {
        let attached = token.text.ends_with(']') && self.meaning(&token.key).is_none();
        let Some(at) = token.text.find('[').filter(|&at| attached && at > 0) else {
            return token.clone();
        };
        self.source.put_back(token.respelled(&token.text[at..]));
        token.respelled(&token.text[..at])
    }

    /// The address of a variable, or of the element that an index after it names.
    fn element(&mut self, name: &Token, variable: usize) -> Result<Value, BuildError> {
        let declared = &self.unit.variables[variable];
        let (stride, length) = (declared.stride, declared.size / declared.stride);
        Ok(Value::Ram { variable, offset: stride * self.index(name, length)? })
    }

    /// The constant index in brackets that comes next, or 0.
    fn index(&mut self, name: &Token, length: u16) -> Result<u16, BuildError> {
        let bracketed = |token: &Token| token.key.starts_with('[') && token.key.ends_with(']');
        let Some(index) = self.source.next_if(bracketed)? else { return Ok(0) };
        let inner = index.respelled(&index.text[1..index.text.len() - 1]);
        match inner.key.as_str() {
            "FIRST" => Ok(0),
            "LAST" => Ok(length - 1),
            _ => self.bounded(&inner, &format!("an index into {name}"), usize::from(length) - 1),
        }
    }

    /// `INDEX` is a different routine for each kind of array.
    fn run_time_index(&mut self, token: &Token, body: &mut Body) -> Result<(), BuildError> {
        let Some(&Item::Nibble { of: Value::Ram { variable, .. }, .. }) = body.items.last() else {
            return Err(token.error("`INDEX` needs the name of an array just before it"));
        };
        let array = &self.unit.variables[variable];
        let routine = format!("${}{}INDEX", array.stride, if array.long { "L" } else { "" });
        let meaning = self.meaning(&routine).expect("the library has all four");
        self.use_name(token, meaning, body)
    }

    /// `[ Z ]` and `[ N ]` place the word. Stack effects, `[ E 0 R 0 ]`, are read and ignored.
    fn hint(&mut self, open: &Token, body: &mut Body) -> Result<(), BuildError> {
        loop {
            let token = self.source.after(open, "`]`")?;
            match token.key.as_str() {
                "]" => return Ok(()),
                "];" => {
                    self.source.put_back(token.respelled(";"));
                    return Ok(());
                }
                "Z" => body.placement = Placement::ZeroPage,
                "N" => body.placement = Placement::NotZeroPage,
                "E" | "R" => _ = self.source.after(&token, "a number")?,
                _ => {
                    let known = "`Z`, `N`, `E` or `R`; an index has no blanks, as in `[3]`";
                    return Err(token.error(format!("{token} in brackets is not {known}")));
                }
            }
        }
    }

    fn named_word(&mut self, before: &Token) -> Result<usize, BuildError> {
        let name = self.source.after(before, "the name of a word")?;
        self.word_id(&name).ok_or_else(|| name.error(format!("{name} is not defined with a colon")))
    }

    fn word_id(&self, name: &Token) -> Option<usize> {
        let Meaning::Section(id) = self.meaning(&name.key)? else { return None };
        (self.unit.sections[id].kind == SymbolKind::Word).then_some(id)
    }
}

/// Habits from C and from other Forths get their own advice.
fn advice_on_undefined(name: &str) -> &'static str {
    match name {
        "*" | "/" | "MOD" | "mod" => "there is no multiplication or division, so shift and add",
        "." | ".\"" | "EMIT" | "emit" => "write a nibble to a port with OUT, as in `5 1 OUT`",
        "//" | "/*" => "a comment starts with a backslash, or is in brackets",
        _ if name.starts_with("0x") => "a hexadecimal number ends in h, as in 1Fh",
        _ if name.ends_with(';') => "put a space before the `;`",
        _ => "define it before its use",
    }
}

fn named_label<'a>(
    named: &'a mut NamedLabels,
    body: &mut Body,
    name: Token,
) -> &'a mut (Label, Token, bool) {
    named.entry(name.key.clone()).or_insert_with(|| (body.new_label(), name, false))
}
