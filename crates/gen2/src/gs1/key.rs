//! GS1 keys as bar codes and Digital Links carry them, and their relation to a URN's fields.

use super::FieldError;
use super::characters::{self, Form, Set};

/// The application identifier (AI) of a GLN's extension, whose value 0 stands for "none".
pub(super) const EXTENSION_AI: &str = "254";

pub(super) const GS1_HOST: &str = "id.gs1.org";

/// The longest key that is text.
pub(super) const MAX_TEXT: usize = 30;

/// The shortest company prefix that GS1 issues.
pub(super) const MIN_PREFIX: usize = 4;

pub(super) struct Key {
    pub(super) name: &'static str,
    pub(super) ai: &'static str,
    pub(super) shape: Shape,
    pub(super) serial: Option<Serial>,
}

#[derive(Clone, Copy)]
pub(super) enum Shape {
    /// `checked` digits that end with the check digit, then `extra` ones.
    Digits { checked: usize, lead: Lead, extra: usize },
    /// A company prefix, then text.
    Text(Set),
}

/// What stands before the company prefix.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lead {
    None,
    Zero,
    /// The digit that a URN shows at the start of its reference field.
    FromReference,
}

#[derive(Clone, Copy)]
pub(super) struct Serial {
    /// The serial's own AI. Without one, it follows the key directly.
    pub(super) ai: Option<&'static str>,
    pub(super) set: Set,
    pub(super) max: usize,
}

/// A key's value and its serial, unescaped.
#[derive(Default)]
pub(super) struct Elements {
    pub(super) key: String,
    pub(super) serial: String,
}

impl Key {
    /// The elements for a URN's valid fields.
    pub(super) fn join(&self, fields: &[String]) -> Elements {
        let (prefix, reference) = (&fields[0], &fields[1]);
        let (extra, serial) = match fields[2..].split_last() {
            Some((serial, extra)) => (extra.concat(), serial.clone()),
            None => Default::default(),
        };
        let Shape::Digits { lead, .. } = self.shape else {
            return Elements { key: format!("{prefix}{reference}"), serial };
        };
        let body = match lead {
            Lead::None => format!("{prefix}{reference}"),
            Lead::Zero => format!("0{prefix}{reference}"),
            Lead::FromReference => format!("{}{prefix}{}", &reference[..1], &reference[1..]),
        };
        let check = char::from(check_digit(body.as_bytes()));
        Elements { key: format!("{body}{check}{extra}"), serial }
    }

    /// A URN's fields for checked elements, given a company prefix of 6 to 12 digits.
    pub(super) fn split(&self, elements: &Elements, prefix_digits: usize) -> Vec<String> {
        let key = &elements.key;
        let mut fields = match self.shape {
            Shape::Text(_) => {
                let (prefix, reference) = key.split_at(prefix_digits.min(key.len()));
                vec![prefix.into(), reference.into()]
            }
            Shape::Digits { checked, lead, extra } => {
                let (first, body) = key[..checked - 1].split_at(usize::from(lead != Lead::None));
                let (prefix, reference) = body.split_at(prefix_digits);
                let first = if lead == Lead::FromReference { first } else { "" };
                let pairs = (checked..checked + extra).step_by(2).map(|at| key[at..at + 2].into());
                [prefix.into(), format!("{first}{reference}")].into_iter().chain(pairs).collect()
            }
        };
        fields.extend(self.serial.map(|_| elements.serial.clone()));
        fields
    }

    /// Checks lengths, characters and the check digit.
    pub(super) fn check(&self, elements: &Elements) -> Result<(), FieldError> {
        let (name, key) = (self.name, &elements.key);
        match self.shape {
            Shape::Digits { checked, lead, extra } => {
                characters::check_digits(name, key, checked + extra)?;
                let expected = char::from(check_digit(&key.as_bytes()[..checked - 1]));
                if !key[..checked].ends_with(expected) {
                    return Err(FieldError::CheckDigit(name, expected));
                }
                if lead == Lead::Zero && !key.starts_with('0') {
                    return Err(FieldError::Start(name, "0"));
                }
            }
            Shape::Text(set) => {
                set.check(name, key, MAX_TEXT)?;
                if key.bytes().take_while(u8::is_ascii_digit).count() < MIN_PREFIX {
                    return Err(FieldError::Start(name, "a company prefix"));
                }
            }
        }
        match self.serial {
            Some(_) if elements.serial.is_empty() => Err(FieldError::NoSerial(name)),
            Some(serial) => serial.set.check("serial", &elements.serial, serial.max),
            None => Ok(()),
        }
    }

    pub(super) fn link(&self, elements: &Elements) -> String {
        let mut out = Vec::new();
        self.begin_link(&mut out);
        elements.key.bytes().for_each(|byte| Form::Link.push(byte, &mut out));
        self.begin_serial(&mut out);
        elements.serial.bytes().for_each(|byte| Form::Link.push(byte, &mut out));
        self.end_serial(&mut out);
        characters::ascii(&out)
    }

    pub(super) fn begin_link(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(b"https://");
        out.extend_from_slice(GS1_HOST.as_bytes());
        push_ai(self.ai, out);
    }

    pub(super) fn begin_serial(&self, out: &mut Vec<u8>) {
        if let Some(ai) = self.serial_ai() {
            push_ai(ai, out);
        }
    }

    pub(super) fn end_serial(&self, out: &mut Vec<u8>) {
        const NO_EXTENSION: &[u8] = b"/254/0";
        if self.serial_ai() == Some(EXTENSION_AI) && out.ends_with(NO_EXTENSION) {
            out.truncate(out.len() - NO_EXTENSION.len());
        }
    }

    pub(super) fn serial_ai(&self) -> Option<&'static str> {
        self.serial?.ai
    }
}

fn push_ai(ai: &str, out: &mut Vec<u8>) {
    out.push(b'/');
    out.extend_from_slice(ai.as_bytes());
    out.push(b'/');
}

/// The ASCII check digit for ASCII digits, which weigh 3, 1, 3… from the right.
pub(super) fn check_digit(digits: &[u8]) -> u8 {
    let weighted = digits.iter().rev().zip([3, 1].into_iter().cycle());
    let sum: u32 = weighted.map(|(digit, weight)| u32::from(digit - b'0') * weight).sum();
    b'0' + ((10 - sum % 10) % 10) as u8
}
