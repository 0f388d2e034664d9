use std::fmt;

use crate::Image;
use crate::instruction::{Encoding, Form, Instruction, Op, Y};

/// One instruction, or one word of data. It displays as a line of a listing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line<'a> {
    /// The byte address in flash.
    pub address: u32,
    pub bytes: &'a [u8],
    /// The name of the symbol that starts here.
    pub label: Option<&'a str>,
    /// The text, as `avr-as` takes it.
    pub text: String,
    /// The byte address to which a jump, call or branch goes.
    pub target: Option<u32>,
    /// The name of the symbol that starts at the target.
    pub target_label: Option<&'a str>,
}

/// Lists an image's flash in order. Tables that the image marks as data, and words that are no
/// instruction, come out as `.word`.
pub fn disassemble(image: &Image) -> impl Iterator<Item = Line<'_>> {
    let label = |address| image.symbol_from(address).map(|symbol| symbol.name.as_str());
    let mut at = 0;
    std::iter::from_fn(move || {
        let instruction = *image.code.get(at)?;
        let address = 2 * at as u32;
        let word = image.word(at);
        let mut words = usize::from(instruction.words());
        let is_code = at + words <= image.code.len()
            && !image.symbol_at(address).is_some_and(|symbol| symbol.is_data);
        let (text, target) = match Encoding::of(word).filter(|_| is_code) {
            Some(encoding) => (text(encoding, instruction), target(encoding.form, instruction, at)),
            None => {
                words = 1;
                (format!(".word 0x{word:04X}"), None)
            }
        };
        let bytes = &image.flash()[2 * at..][..2 * words];
        at += words;
        let target_label = target.and_then(label);
        Some(Line { address, bytes, label: label(address), text, target, target_label })
    })
}

fn text(encoding: &Encoding, instruction: Instruction) -> String {
    let Instruction { op, d, k } = instruction;
    let mut template = encoding.template.to_owned();
    let operand = match encoding.form {
        Form::Immediate | Form::PairImmediate | Form::Port | Form::PortBit => format!("0x{k:02X}"),
        Form::Direct => format!("0x{k:04X}"),
        Form::Absolute => format!("0x{:X}", (u32::from(d) << 16 | u32::from(k)) * 2),
        Form::Branch | Form::Relative => format!(".{:+}", 2 * k as i16),
        Form::Displaced => {
            let [pointer, displacement] = k.to_le_bytes();
            let pointer = if pointer == Y { "Y" } else { "Z" };
            if displacement == 0 {
                template.remove(2); // `ldd` becomes `ld`
                pointer.into()
            } else {
                format!("{pointer}+{displacement}")
            }
        }
        _ => k.to_string(),
    };
    let flags = match op {
        Op::Brbs => ["cs", "eq", "mi", "vs", "lt", "hs", "ts", "ie"],
        Op::Brbc => ["cc", "ne", "pl", "vc", "ge", "hc", "tc", "id"],
        _ => ["c", "z", "n", "v", "s", "h", "t", "i"],
    };
    let template = template.replace("{flag}", flags[usize::from(d % 8)]);
    template.replace("{d}", &d.to_string()).replace("{k}", &operand)
}

fn target(form: Form, instruction: Instruction, at: usize) -> Option<u32> {
    let word = match form {
        Form::Absolute => instruction.k,
        Form::Branch | Form::Relative => (at as u16).wrapping_add(1).wrapping_add(instruction.k),
        _ => return None,
    };
    Some(2 * u32::from(word))
}

impl fmt::Display for Line<'_> {
    /// A label gets a line of its own, ahead of the instruction's.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(label) = self.label {
            writeln!(f, "{label}:")?;
        }
        let bytes = tagvouch_text::hex::encode(self.bytes);
        write!(f, "  {:05X}  {bytes:8}  ", self.address)?;
        match (self.target, self.target_label) {
            (_, Some(label)) => write!(f, "{:16}; {label}", self.text),
            (Some(target), None) => write!(f, "{:16}; {target:05X}", self.text),
            (None, None) => f.write_str(&self.text),
        }
    }
}
