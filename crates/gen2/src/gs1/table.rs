//! The schemes, as laid out in GS1's Tag Data Translation 2.2 definition files, and in Tag Data
//! Standard 2.3 for the "++" ones.

use super::characters::Set;
use super::classic::{Classic, Coding, Field};
use super::key::{Key, Lead, Serial, Shape};
use super::plus::Plus;

/// A binary scheme of either generation.
#[derive(Clone, Copy)]
pub(super) enum Layout {
    Classic(&'static Classic),
    Plus(&'static Plus),
}

impl Layout {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        CLASSIC.iter().map(Self::Classic).chain(PLUS.iter().map(Self::Plus))
    }

    #[inline]
    pub(super) fn with_header(header: u8) -> Option<Self> {
        BY_HEADER[usize::from(header)]
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Classic(classic) => classic.name,
            Self::Plus(plus) => plus.name,
        }
    }

    pub(super) fn key(self) -> Option<&'static Key> {
        match self {
            Self::Classic(classic) => classic.key,
            Self::Plus(plus) => Some(plus.key),
        }
    }
}

/// The schemes' names, for a message that lists the choices.
pub(super) fn names() -> String {
    Layout::all().map(Layout::name).collect::<Vec<_>>().join(", ")
}

static BY_HEADER: [Option<Layout>; 256] = {
    let mut layouts = [None; 256];
    let mut index = 0;
    while index < CLASSIC.len() {
        layouts[CLASSIC[index].header as usize] = Some(Layout::Classic(&CLASSIC[index]));
        index += 1;
    }
    index = 0;
    while index < PLUS.len() {
        layouts[PLUS[index].header as usize] = Some(Layout::Plus(&PLUS[index]));
        index += 1;
    }
    layouts
};

const GTIN: Key = key("GTIN", "01", digits(14, Lead::FromReference), own_ai("21", Set::Gs1, 20));
const SSCC: Key = key("SSCC", "00", digits(18, Lead::FromReference), None);
const GLN: Key = key("GLN", "414", digits(13, Lead::None), own_ai("254", Set::Gs1, 20));
const GRAI: Key = key("GRAI", "8003", digits(14, Lead::Zero), joined(Set::Gs1, 16));
const GIAI: Key = key("GIAI", "8004", Shape::Text(Set::Gs1), None);
const GSRN: Key = key("GSRN", "8018", digits(18, Lead::None), None);
const GSRNP: Key = key("GSRN", "8017", digits(18, Lead::None), None);
const GDTI: Key = key("GDTI", "253", digits(13, Lead::None), joined(Set::Gs1, 17));
const CPI: Key = key("CPID", "8010", Shape::Text(Set::Component), own_ai("8011", Set::Number, 12));
const GCN: Key = key("GCN", "255", digits(13, Lead::None), joined(Set::Digits, 12));
const ITIP: Key = key(
    "ITIP",
    "8006",
    Shape::Digits { checked: 14, lead: Lead::FromReference, extra: 4 },
    own_ai("21", Set::Gs1, 20),
);

const PREFIX: Field = field("company prefix", Coding::Prefix, 0, 0);
const ITEM: Field = reference("item reference", Coding::Padded, 44, 13);
const SHIPMENT: Field = reference("serial reference", Coding::Padded, 58, 17);
const SERVICE: Field = reference("service reference", Coding::Padded, 58, 17);
const LOCATION: Field = reference("location reference", Coding::Padded, 41, 12);
const ASSET_TYPE: Field = reference("asset type", Coding::Padded, 44, 12);
const DOCUMENT: Field = reference("document type", Coding::Padded, 41, 12);
const PIECE: Field = field("piece number", Coding::Padded, 7, 2);
const TOTAL: Field = field("total of pieces", Coding::Padded, 7, 2);

/// Name, header, filter bits, URN scheme, GS1 key, reserved bits at the end, and fields.
macro_rules! classic {
    ($($name:literal, $header:literal, $filter:literal, $urn:literal, $key:expr, $reserved:literal,
        $fields:expr;)*) => {
        &[$(Classic {
            name: $name,
            header: $header,
            filter_bits: $filter,
            urn: concat!("urn:epc:id:", $urn, ":"),
            key: $key,
            reserved_bits: $reserved,
            fields: &$fields,
        }),*]
    };
}

/// Of two schemes for one URN, the more general comes second.
pub(super) static CLASSIC: &[Classic] = classic! {
    "SGTIN-96", 0x30, 3, "sgtin", Some(&GTIN), 0, [PREFIX, ITEM, serial(38, 12)];
    "SGTIN-198", 0x36, 3, "sgtin", Some(&GTIN), 0, [PREFIX, ITEM, text("serial", 20)];
    "SSCC-96", 0x31, 3, "sscc", Some(&SSCC), 24, [PREFIX, SHIPMENT];
    "SGLN-96", 0x32, 3, "sgln", Some(&GLN), 0,
        [PREFIX, LOCATION, field("extension", Coding::Number, 41, 13)];
    "SGLN-195", 0x39, 3, "sgln", Some(&GLN), 0, [PREFIX, LOCATION, text("extension", 20)];
    "GRAI-96", 0x33, 3, "grai", Some(&GRAI), 0, [PREFIX, ASSET_TYPE, serial(38, 12)];
    "GRAI-170", 0x37, 3, "grai", Some(&GRAI), 0, [PREFIX, ASSET_TYPE, text("serial", 16)];
    "GIAI-96", 0x34, 3, "giai", Some(&GIAI), 0,
        [PREFIX, reference("asset reference", Coding::Number, 82, 25)];
    "GIAI-202", 0x38, 3, "giai", Some(&GIAI), 0,
        [PREFIX, reference("asset reference", Coding::SevenBit, 188, 30)];
    "GSRN-96", 0x2D, 3, "gsrn", Some(&GSRN), 24, [PREFIX, SERVICE];
    "GSRNP-96", 0x2E, 3, "gsrnp", Some(&GSRNP), 24, [PREFIX, SERVICE];
    "GDTI-96", 0x2C, 3, "gdti", Some(&GDTI), 0, [PREFIX, DOCUMENT, serial(41, 13)];
    "GDTI-174", 0x3E, 3, "gdti", Some(&GDTI), 0, [PREFIX, DOCUMENT, text("serial", 17)];
    "CPI-96", 0x3C, 3, "cpi", Some(&CPI), 0,
        [PREFIX, reference("part reference", Coding::Number, 51, 15), serial(31, 10)];
    "CPI-var", 0x3D, 3, "cpi", Some(&CPI), 0,
        [PREFIX, reference("part reference", Coding::SixBit(Set::Component), 0, 30), serial(40, 12)];
    "SGCN-96", 0x3F, 3, "sgcn", Some(&GCN), 0, [
        PREFIX,
        reference("coupon reference", Coding::Padded, 41, 12),
        field("serial", Coding::BehindOne, 41, 12),
    ];
    "ITIP-110", 0x40, 3, "itip", Some(&ITIP), 0, [PREFIX, ITEM, PIECE, TOTAL, serial(38, 12)];
    "ITIP-212", 0x41, 3, "itip", Some(&ITIP), 0, [PREFIX, ITEM, PIECE, TOTAL, text("serial", 20)];
    "GID-96", 0x35, 0, "gid", None, 0, [
        field("manager number", Coding::Number, 28, 9),
        field("object class", Coding::Number, 24, 8),
        serial(36, 11),
    ];
    "USDOD-96", 0x2F, 4, "usdod", None, 0, [field("CAGE code", Coding::Cage, 48, 6), serial(36, 11)];
    "ADI-var", 0x3B, 6, "adi", None, 0, [
        field("CAGE code", Coding::Cage, 36, 6),
        field("part number", Coding::SixBit(Set::Part), 0, 32),
        field("serial", Coding::SixBit(Set::PartSerial), 0, 30),
    ];
};

static PLUS: &[Plus] = &[
    plus("SGTIN+", 0xF7, &GTIN),
    Plus { dated: true, ..plus("DSGTIN+", 0xFB, &GTIN) },
    plus("SSCC+", 0xF9, &SSCC),
    plus("SGLN+", 0xF2, &GLN),
    plus("GRAI+", 0xF1, &GRAI),
    plus("GIAI+", 0xFA, &GIAI),
    plus("GSRN+", 0xF4, &GSRN),
    plus("GSRNP+", 0xF5, &GSRNP),
    plus("GDTI+", 0xF6, &GDTI),
    plus("CPI+", 0xF0, &CPI),
    plus("SGCN+", 0xF8, &GCN),
    plus("ITIP+", 0xF3, &ITIP),
    with_host("SGTIN++", 0xFD, &GTIN),
    Plus { dated: true, ..with_host("DSGTIN++", 0xFC, &GTIN) },
    with_host("SSCC++", 0xEF, &SSCC),
    with_host("SGLN++", 0xE9, &GLN),
    with_host("GRAI++", 0xEB, &GRAI),
    with_host("GIAI++", 0xEE, &GIAI),
    with_host("GSRN++", 0xE7, &GSRN),
    with_host("GSRNP++", 0xE8, &GSRNP),
    with_host("GDTI++", 0xEA, &GDTI),
    with_host("CPI++", 0xE6, &CPI),
    with_host("SGCN++", 0xEC, &GCN),
    with_host("ITIP++", 0xED, &ITIP),
];

const fn key(name: &'static str, ai: &'static str, shape: Shape, serial: Option<Serial>) -> Key {
    Key { name, ai, shape, serial }
}

const fn digits(checked: usize, lead: Lead) -> Shape {
    Shape::Digits { checked, lead, extra: 0 }
}

const fn own_ai(ai: &'static str, set: Set, max: usize) -> Option<Serial> {
    Some(Serial { ai: Some(ai), set, max })
}

const fn joined(set: Set, max: usize) -> Option<Serial> {
    Some(Serial { ai: None, set, max })
}

const fn field(name: &'static str, coding: Coding, bits: u32, max: usize) -> Field {
    Field { name, coding, bits, max, shares_with_prefix: false }
}

const fn reference(name: &'static str, coding: Coding, bits: u32, max: usize) -> Field {
    Field { shares_with_prefix: true, ..field(name, coding, bits, max) }
}

const fn serial(bits: u32, digits: usize) -> Field {
    field("serial", Coding::Number, bits, digits)
}

const fn text(name: &'static str, characters: usize) -> Field {
    field(name, Coding::SevenBit, 7 * characters as u32, characters)
}

const fn plus(name: &'static str, header: u8, key: &'static Key) -> Plus {
    Plus { name, header, key, dated: false, has_host: false }
}

const fn with_host(name: &'static str, header: u8, key: &'static Key) -> Plus {
    Plus { has_host: true, ..plus(name, header, key) }
}
