//! Conditions and loops, expanded to the instructions that section 4.8 of the guide gives.
//!
//! Every branch is conditional, so a jump is `SET_BCF` and a branch, and sets the carry.

use super::BuildError;
use super::source::Token;
use super::unit::{Body, Item, Label};
use crate::instruction::op;

const WORDS: &str = "IF ELSE THEN CASE OF ENDOF ENDCASE BEGIN WHILE REPEAT UNTIL AGAIN DO ?DO LOOP \
                     +LOOP #DO #LOOP ?LEAVE -?LEAVE ; ;; END-CODE AT ALLOT , [";

pub(super) fn is_reserved(key: &str) -> bool {
    WORDS.split(' ').any(|word| word == key)
}

/// The structures that are open, the innermost last.
#[derive(Default)]
pub(super) struct Nesting(Vec<Open>);

struct Open {
    token: Token,
    kind: Kind,
    /// Where a loop starts again.
    top: Label,
    /// Just past the structure, or past its present arm.
    end: Label,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    If,
    Else,
    Case,
    Of,
    Begin,
    While,
    Do,
    CountDown,
}

impl Kind {
    fn closer(self) -> &'static str {
        match self {
            Self::If | Self::Else => "`THEN`",
            Self::Case => "`ENDCASE`",
            Self::Of => "`ENDOF`",
            Self::Begin => "`UNTIL` or `AGAIN`",
            Self::While => "`REPEAT`",
            Self::Do => "`LOOP`",
            Self::CountDown => "`#LOOP`",
        }
    }

    fn is_loop(self) -> bool {
        matches!(self, Self::Begin | Self::While | Self::Do | Self::CountDown)
    }
}

impl Nesting {
    /// Compiles the token if it is a control word, and tells whether it was.
    pub(super) fn compile(&mut self, token: &Token, body: &mut Body) -> Result<bool, BuildError> {
        match token.key.as_str() {
            "IF" => {
                let end = self.open(token, Kind::If, body);
                branch(body, &[op::TOG_BF], end);
            }
            "ELSE" => {
                let first_arm = self.close(token, &[Kind::If], "`IF`")?;
                let end = self.open(&first_arm.token, Kind::Else, body);
                branch(body, &[op::SET_BCF], end);
                body.items.push(Item::Label(first_arm.end));
            }
            "THEN" => {
                let open = self.close(token, &[Kind::If, Kind::Else], "`IF`")?;
                body.items.push(Item::Label(open.end));
            }
            "CASE" => _ = self.open(token, Kind::Case, body),
            "OF" => {
                self.innermost(token, &[Kind::Case], "`CASE`")?;
                let next = self.open(token, Kind::Of, body);
                branch(body, &[op::CMP_NE], next);
                body.emit(&[op::DROP]);
            }
            "ENDOF" => {
                let arm = self.close(token, &[Kind::Of], "`OF`")?;
                branch(body, &[op::SET_BCF], self.innermost(token, &[Kind::Case], "`CASE`")?.end);
                body.items.push(Item::Label(arm.end));
            }
            "ENDCASE" => {
                let open = self.close(token, &[Kind::Case], "`CASE`")?;
                body.items.extend([Item::Byte(op::DROP), Item::Label(open.end)]);
            }
            _ => return self.compile_loop(token, body),
        }
        Ok(true)
    }

    fn compile_loop(&mut self, token: &Token, body: &mut Body) -> Result<bool, BuildError> {
        match token.key.as_str() {
            "BEGIN" => _ = self.open(token, Kind::Begin, body),
            "WHILE" => {
                let open = self.innermost(token, &[Kind::Begin, Kind::While], "`BEGIN`")?;
                open.kind = Kind::While;
                branch(body, &[op::TOG_BF], open.end);
            }
            "UNTIL" => repeat(body, &self.close(token, &[Kind::Begin], "`BEGIN`")?, &[op::TOG_BF]),
            "AGAIN" => repeat(body, &self.close(token, &[Kind::Begin], "`BEGIN`")?, &[op::SET_BCF]),
            "REPEAT" => {
                repeat(body, &self.close(token, &[Kind::While], "`WHILE`")?, &[op::SET_BCF])
            }
            "#DO" => {
                body.emit(&[op::TO_R]);
                self.open(token, Kind::CountDown, body);
            }
            "DO" => {
                body.emit(&[op::TWO_TO_R]);
                self.open(token, Kind::Do, body);
            }
            "?DO" => {
                body.emit(&[op::OVER, op::CMP_EQ, op::TWO_TO_R]);
                let end = self.open(token, Kind::Do, body);
                body.items.insert(body.items.len() - 1, Item::Branch(end));
            }
            "#LOOP" => {
                repeat(body, &self.close(token, &[Kind::CountDown], "`#DO`")?, &[op::DECR]);
                body.emit(&[op::DROPR]);
            }
            "LOOP" | "+LOOP" => {
                let open = self.close(token, &[Kind::Do], "`DO`")?;
                body.emit(&[op::TWO_R_FETCH, op::DROPR]);
                body.emit(if token.key == "LOOP" { &[op::INC] } else { &[op::ROT, op::ADD] });
                repeat(body, &open, &[op::OVER, op::CMP_LT, op::TWO_TO_R]);
                body.emit(&[op::DROPR]);
            }
            "?LEAVE" | "-?LEAVE" => {
                let open = self.0.iter().rfind(|open| open.kind.is_loop());
                let open =
                    open.ok_or_else(|| token.error(format!("{token} is outside any loop")))?;
                branch(body, if token.key == "?LEAVE" { &[] } else { &[op::TOG_BF] }, open.end);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Checks that nothing is open at the end of a definition.
    pub(super) fn finish(&self) -> Result<(), BuildError> {
        self.0.last().map_or(Ok(()), |Open { token, kind, .. }| {
            Err(token.error(format!("{token} has no {}", kind.closer())))
        })
    }

    /// Opens a structure here, and gives the label of its end.
    fn open(&mut self, token: &Token, kind: Kind, body: &mut Body) -> Label {
        let (top, end) = (body.new_label(), body.new_label());
        body.items.push(Item::Label(top));
        self.0.push(Open { token: token.clone(), kind, top, end });
        end
    }

    fn close(&mut self, token: &Token, kinds: &[Kind], opener: &str) -> Result<Open, BuildError> {
        self.innermost(token, kinds, opener)?;
        Ok(self.0.pop().expect("it was just found"))
    }

    fn innermost(
        &mut self,
        token: &Token,
        kinds: &[Kind],
        opener: &str,
    ) -> Result<&mut Open, BuildError> {
        match self.0.last_mut() {
            Some(open) if kinds.contains(&open.kind) => Ok(open),
            Some(Open { token: other, kind, .. }) => Err(token.error(format!(
                "{token} does not belong to the {other} at {}, which needs {} first",
                other.place(),
                kind.closer()
            ))),
            None => Err(token.error(format!("{token} has no {opener} before it"))),
        }
    }
}

fn branch(body: &mut Body, test: &[u8], target: Label) {
    body.emit(test);
    body.items.push(Item::Branch(target));
}

fn repeat(body: &mut Body, open: &Open, test: &[u8]) {
    branch(body, test, open.top);
    body.items.push(Item::Label(open.end));
}
