//! Rust source for one message or parameter.

use super::names;
use super::schema::{Layout, Member, Repeat, Schema};

/// With more required members than this, a struct literal reads better than arguments.
const MOST_ARGUMENTS: usize = 3;

/// A member, as the pieces of Rust that declare, read and write it.
#[derive(Default)]
struct Piece {
    ident: String,
    rust_type: String,
    doc: String,
    read: String,
    write: String,
    required: bool,
}

pub(super) fn emit(layout: &Layout, is_message: bool) -> String {
    let Layout { name, number, .. } = layout;
    let rust = names::of_type(name);
    let (noun, kind) = if is_message { ("message", "Message") } else { ("parameter", "Parameter") };
    let (wire, origin) = match layout.vendor {
        Some(id) => {
            (format!("Vendor{kind}({id}, {number})"), format!("vendor {id}, subtype {number}"))
        }
        None => (format!("{kind}({number})"), format!("type {number}")),
    };
    let mut pieces: Vec<Piece> = layout.members.iter().map(|m| piece(m, name)).collect();
    if is_message || !is_tv(layout) {
        pieces.push(extra());
    }
    let stored = || pieces.iter().filter(|piece| !piece.ident.is_empty());
    let declare = |p: &Piece| format!("/// {}\npub {}: {},\n", p.doc, p.ident, p.rust_type);
    let read = |piece: &Piece| match piece.ident.as_str() {
        "" => format!("{};\n", piece.read),
        ident => format!("let {ident} = {};\n", piece.read),
    };
    format!(
        "/// The `{name}` {noun} ({origin}){since}.
        #[derive(Debug, Clone, Default, PartialEq, Eq)]
        pub struct {rust} {{ {declarations} }}

        {constructor}

        impl Layout for {rust} {{
            const NAME: &'static str = \"{name}\";
            const WIRE: Wire = Wire::{wire};

            fn read<S: Source>(source: &mut S) -> Result<Self, S::Error> {{
                {reads} Ok(Self {{ {idents} }})
            }}

            fn write<S: Sink>(&self, sink: &mut S) {{ {writes} }}
        }}\n\n",
        since = since(&layout.since),
        declarations = stored().map(declare).collect::<String>(),
        constructor = constructor(&rust, &pieces),
        reads = pieces.iter().map(read).collect::<String>(),
        idents = stored().map(|piece| piece.ident.as_str()).collect::<Vec<_>>().join(", "),
        writes = pieces.iter().map(|piece| format!("{};\n", piece.write)).collect::<String>(),
    )
}

/// The table of TV parameters' lengths, which the wire does not carry.
pub(super) fn tv_lengths(schema: &Schema) -> String {
    let bits = |member: &Member| match member {
        Member::Field { kind, .. } if kind == "utc" => 64,
        Member::Field { kind, .. } => kind[1..].parse().expect("TV fields are plain numbers"),
        _ => unreachable!("TV parameters have only fields"),
    };
    let arm = |layout: &Layout| {
        format!("{} => {},", layout.number, layout.members.iter().map(bits).sum::<u32>() / 8)
    };
    format!(
        "/// The length of a TV parameter's value, which the wire does not carry.
        pub(crate) fn tv_length(type_number: u8) -> Option<usize> {{
            Some(match type_number {{ {} _ => return None }})
        }}\n",
        schema.parameters.iter().filter(|layout| is_tv(layout)).map(arm).collect::<String>()
    )
}

fn is_tv(parameter: &Layout) -> bool {
    parameter.vendor.is_none() && parameter.number < 128
}

fn constructor(rust: &str, pieces: &[Piece]) -> String {
    let required: Vec<&Piece> = pieces.iter().filter(|piece| piece.required).collect();
    if !(1..=MOST_ARGUMENTS).contains(&required.len()) {
        return String::new();
    }
    let arguments: String =
        required.iter().map(|piece| format!("{}: {},", piece.ident, piece.rust_type)).collect();
    let idents: String = required.iter().map(|piece| format!("{},", piece.ident)).collect();
    let rest = if required.len() < pieces.len() { "..Self::default()" } else { "" };
    format!(
        "impl {rust} {{
            /// With the required members, and no others.
            pub fn new({arguments}) -> Self {{ Self {{ {idents} {rest} }} }}
        }}"
    )
}

fn piece(member: &Member, parent: &str) -> Piece {
    match member {
        Member::Field { name, kind, since: version } => {
            let ident = names::of_field(name);
            let (mut form, rust_type) = field_form(kind);
            if version.is_some() {
                form = format!("Later<{form}>");
            }
            Piece {
                doc: format!("`{name}`{}.", since(version)),
                read: format!("source.field::<{form}>(\"{name}\")?"),
                write: format!("sink.field::<{form}>(\"{name}\", &self.{ident})"),
                required: version.is_none(),
                ident,
                rust_type,
            }
        }
        Member::Reserved(bits) => Piece {
            read: format!("source.reserved({bits})?"),
            write: format!("sink.reserved({bits})"),
            ..Piece::default()
        },
        Member::Child { name, repeat } => child(name, *repeat, name == parent),
    }
}

fn child(name: &str, repeat: Repeat, recursive: bool) -> Piece {
    let (ident, rust) = (names::of_field(name), names::of_type(name));
    let (rust_type, doc, method) = match repeat {
        Repeat::One => (rust, "The", "one"),
        Repeat::Optional if recursive => {
            (format!("Option<Box<{rust}>>"), "At most one", "optional")
        }
        Repeat::Optional => (format!("Option<{rust}>"), "At most one", "optional"),
        Repeat::Any => (format!("Vec<{rust}>"), "Any number of", "any"),
        Repeat::AtLeastOne => (format!("Vec<{rust}>"), "At least one", "at_least_one"),
    };
    Piece {
        doc: format!("{doc} `{name}`."),
        read: format!("source.{method}()?"),
        write: format!("sink.{}(&self.{ident})", method.replace("at_least_one", "any")),
        required: matches!(repeat, Repeat::One | Repeat::AtLeastOne),
        ident,
        rust_type,
    }
}

fn extra() -> Piece {
    Piece {
        ident: "extra".into(),
        rust_type: "Extra".into(),
        doc: "Parameters that the layout has no place for.".into(),
        read: "source.extra()?".into(),
        write: "sink.extra(&self.extra)".into(),
        required: false,
    }
}

/// The codec's type for a kind of field, and the type of its value.
fn field_form(kind: &str) -> (String, String) {
    if let Some(item) = kind.strip_suffix("[]") {
        let (form, value) = field_form(item);
        return (format!("List<{form}>"), format!("Vec<{value}>"));
    }
    let (form, value) = match kind {
        "u1" => ("Flag", "bool"),
        "u2" => ("Narrow<2>", "u8"),
        "u6" => ("Narrow<6>", "u8"),
        "u8" | "u16" | "u32" | "u64" => (kind, kind),
        "s8" => ("i8", "i8"),
        "s16" => ("i16", "i16"),
        "u96" => ("Hex96", "[u8; 12]"),
        "utc" => ("Utc", "u64"),
        "text" => ("Text", "String"),
        "bytes" => ("Bytes", "Vec<u8>"),
        "words" => ("Words", "Vec<u16>"),
        "bits" => ("Bits", "Bits"),
        "rest" => ("Rest", "Vec<u8>"),
        "trailing" => ("Trailing", "Option<u16>"),
        name => {
            let rust = names::of_type(name);
            return (format!("Named<{rust}>"), rust);
        }
    };
    (form.into(), value.into())
}

fn since(version: &Option<String>) -> &'static str {
    match version.as_deref() {
        None => "",
        Some("1.1") => ", from LLRP 1.1",
        Some(_) => ", from LLRP 2.0; experimental, since its layout is unconfirmed",
    }
}
