//! Tokens, with comments, `$INCLUDE` and conditional compilation already dealt with.

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use tagvouch_text::file::{self, TEXT_LIMIT};
use tagvouch_text::safe;

use super::BuildError;
use crate::firmware;

const MAX_INCLUDE_DEPTH: usize = 16;
const MAX_INCLUDES: usize = 1000;
const MAX_TOKEN_CHARS: usize = 255;

/// A run of characters between blanks.
#[derive(Debug, Clone, derive_more::Display)]
#[display("`{text}`")]
pub(super) struct Token {
    pub(super) text: String,
    /// In upper case, since qForth ignores case.
    pub(super) key: String,
    file: Rc<str>,
    line: u32,
}

impl Token {
    pub(super) fn error(&self, message: impl Into<String>) -> BuildError {
        BuildError::at(&self.file, self.line, message.into())
    }

    pub(super) fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    /// Another text at the same place.
    pub(super) fn respelled(&self, text: &str) -> Self {
        Self { text: text.into(), key: text.to_uppercase(), file: self.file.clone(), ..*self }
    }

    /// Decimal, or hexadecimal with `h` after it, or binary with `b`. Too large is `u32::MAX`.
    pub(super) fn number(&self) -> Option<u32> {
        let (digits, radix) = match (self.key.strip_suffix('H'), self.key.strip_suffix('B')) {
            (Some(digits), _) => (digits, 16),
            (_, Some(digits)) => (digits, 2),
            _ => (self.key.as_str(), 10),
        };
        let is_number = !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix));
        is_number.then(|| u32::from_str_radix(digits, radix).unwrap_or(u32::MAX))
    }
}

/// The files being read, the innermost last.
#[derive(Default)]
pub(super) struct Source {
    files: Vec<File>,
    peeked: VecDeque<Token>,
    defined: HashSet<String>,
    /// Each open `$IFDEF`, and whether its present branch is compiled.
    conditions: Vec<(Token, bool)>,
    bytes: u64,
    includes: usize,
}

impl Source {
    pub(super) fn new(name: &str, text: &str, folder: Option<&Path>) -> Result<Self, BuildError> {
        let bytes = text.len() as u64;
        if bytes > TEXT_LIMIT {
            return Err(BuildError::whole(format!("{name} is larger than the limit of 16 MiB")));
        }
        let file = File::new(name, text.into(), folder.map(Path::to_path_buf));
        Ok(Self { files: vec![file], bytes, ..Self::default() })
    }

    pub(super) fn next(&mut self) -> Result<Option<Token>, BuildError> {
        self.peeked.pop_front().map_or_else(|| self.read(), |token| Ok(Some(token)))
    }

    /// The token that is `ahead` places after the next.
    pub(super) fn peek(&mut self, ahead: usize) -> Result<Option<&Token>, BuildError> {
        while self.peeked.len() <= ahead {
            let Some(token) = self.read()? else { break };
            self.peeked.push_back(token);
        }
        Ok(self.peeked.get(ahead))
    }

    /// Makes a token the next one.
    pub(super) fn put_back(&mut self, token: Token) {
        self.peeked.push_front(token);
    }

    fn read(&mut self) -> Result<Option<Token>, BuildError> {
        while let Some(file) = self.files.last_mut() {
            let Some(token) = file.token()? else {
                self.files.pop();
                continue;
            };
            if !self.condition(&token)? && self.compiling() && !self.directive(&token)? {
                return Ok(Some(token));
            }
        }
        match self.conditions.last() {
            Some((open, _)) => Err(open.error(format!("{open} has no `$ENDIF`"))),
            None => Ok(None),
        }
    }

    /// The token that must follow `before`.
    pub(super) fn after(&mut self, before: &Token, what: &str) -> Result<Token, BuildError> {
        self.next()?.ok_or_else(|| before.error(format!("{before} needs {what} after it")))
    }

    /// The next token, if it is as wanted.
    pub(super) fn next_if(
        &mut self,
        wanted: impl FnOnce(&Token) -> bool,
    ) -> Result<Option<Token>, BuildError> {
        Ok(if self.peek(0)?.is_some_and(wanted) { self.peeked.pop_front() } else { None })
    }

    fn compiling(&self) -> bool {
        self.conditions.last().is_none_or(|&(_, compiled)| compiled)
    }

    /// Acts on the token if it belongs to conditional compilation.
    fn condition(&mut self, token: &Token) -> Result<bool, BuildError> {
        match token.key.as_str() {
            "$IFDEF" => {
                let name = self.argument(token)?;
                if self.conditions.len() == 64 {
                    return Err(token.error("`$IFDEF` is nested past the limit of 64"));
                }
                let compiled = self.compiling() && self.defined.contains(&name.key);
                self.conditions.push((token.clone(), compiled));
            }
            "$ELSE" | "$ENDIF" => {
                let unopened = || token.error(format!("{token} has no `$IFDEF` before it"));
                let (open, was_compiled) = self.conditions.pop().ok_or_else(unopened)?;
                if token.key == "$ELSE" {
                    self.conditions.push((open, self.compiling() && !was_compiled));
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn directive(&mut self, token: &Token) -> Result<bool, BuildError> {
        match token.key.as_str() {
            "$DEFINE" => {
                let name = self.argument(token)?;
                self.defined.insert(name.key);
            }
            "$INCLUDE" => {
                let name = self.argument(token)?;
                self.include(&name)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn argument(&mut self, directive: &Token) -> Result<Token, BuildError> {
        let file = self.files.last_mut().expect("the directive came from a file");
        file.token()?.ok_or_else(|| directive.error(format!("{directive} needs a name after it")))
    }

    fn include(&mut self, name: &Token) -> Result<(), BuildError> {
        self.includes += 1;
        if self.files.len() > MAX_INCLUDE_DEPTH {
            let limit = format!("`$INCLUDE` is nested past the limit of {MAX_INCLUDE_DEPTH}");
            return Err(name.error(format!("{limit}; does {name} include itself?")));
        }
        if self.includes > MAX_INCLUDES {
            return Err(name.error(format!("`$INCLUDE` is used past the limit of {MAX_INCLUDES}")));
        }
        let bare = name.text.trim_matches('"').replace('\\', "/");
        let names = [format!("{bare}.inc"), bare];
        let folder = self.files.last().and_then(|file| file.folder.as_deref());
        let file = match folder.and_then(|it| names.iter().find_map(|name| find(&it.join(name)))) {
            Some(path) => {
                let text =
                    file::read_source(&path).map_err(|error| name.error(error.to_string()))?;
                File::new(&path.display().to_string(), text, path.parent().map(Path::to_path_buf))
            }
            None => {
                let missing = || name.error(format!("cannot find {name} beside this file"));
                let found = names.iter().find_map(|name| firmware::source(name));
                let (name, text) = found.ok_or_else(missing)?;
                File::new(name, text.into(), None)
            }
        };
        self.bytes += file.text.len() as u64;
        if self.bytes > TEXT_LIMIT {
            return Err(name.error(format!("with {name} the source is past the limit of 16 MiB")));
        }
        self.files.push(file);
        Ok(())
    }
}

/// The file at that path in any letter case, as on the systems that qForth was written for.
fn find(path: &Path) -> Option<PathBuf> {
    if path.is_file() {
        return Some(path.into());
    }
    let (folder, wanted) = (path.parent()?, path.file_name()?);
    let names = Path::new(".").join(folder).read_dir().ok()?.flatten().map(|it| it.file_name());
    let alike = names.filter(|name| name.eq_ignore_ascii_case(wanted));
    alike.map(|name| folder.join(name)).filter(|path| path.is_file()).min()
}

struct File {
    name: Rc<str>,
    text: String,
    folder: Option<PathBuf>,
    offset: usize,
    line: u32,
}

impl File {
    fn new(name: &str, text: String, folder: Option<PathBuf>) -> Self {
        Self { name: name.into(), text, folder, offset: 0, line: 1 }
    }

    fn token(&mut self) -> Result<Option<Token>, BuildError> {
        // DOS editors end a file with control-Z.
        let blank = |c: char| c.is_whitespace() || matches!(c, '\u{FEFF}' | '\x1A');
        loop {
            let rest = &self.text[self.offset..];
            let line_end = || rest.find(['\r', '\n']).unwrap_or(rest.len());
            let Some(first) = rest.chars().next() else { return Ok(None) };
            let skipped = match first {
                '\\' => line_end(),
                '(' => 1 + rest.find(')').ok_or_else(|| self.error("this comment has no `)`"))?,
                ',' => return self.take(1),
                '"' => {
                    let end = rest[1..].find(['"', '\r', '\n']);
                    let end = end.filter(|&end| rest[1 + end..].starts_with('"'));
                    return self
                        .take(2 + end.ok_or_else(|| self.error("this text has no end quote"))?);
                }
                _ if blank(first) => rest.find(|c| !blank(c)).unwrap_or(rest.len()),
                _ => return self.take(rest.find(|c| blank(c) || c == ',').unwrap_or(rest.len())),
            };
            let passed = &rest.as_bytes()[..skipped];
            let ends_line = |&(at, &byte): &(usize, &u8)| {
                byte == b'\n' || (byte == b'\r' && passed.get(at + 1) != Some(&b'\n'))
            };
            self.line += passed.iter().enumerate().filter(ends_line).count() as u32;
            self.offset += skipped;
        }
    }

    fn take(&mut self, bytes: usize) -> Result<Option<Token>, BuildError> {
        let text = &self.text[self.offset..][..bytes];
        if text.chars().nth(MAX_TOKEN_CHARS).is_some() {
            return Err(
                self.error(&format!("a word is past the limit of {MAX_TOKEN_CHARS} characters"))
            );
        }
        if safe::for_terminal(text) != text {
            return Err(self.error(
                "a control character is no part of qForth; if this is a ROM image, name it .bin",
            ));
        }
        if text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(self.error("a word is not UTF-8 text; save the file as UTF-8"));
        }
        self.offset += bytes;
        let (key, file) = (text.to_uppercase(), self.name.clone());
        Ok(Some(Token { text: text.into(), key, file, line: self.line }))
    }

    fn error(&self, message: &str) -> BuildError {
        BuildError::at(&self.name, self.line, message.into())
    }
}
