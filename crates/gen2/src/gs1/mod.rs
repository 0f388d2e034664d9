//! GS1 identifiers: the binary schemes of the EPC Tag Data Standard and their URIs.
//!
//! A classic scheme such as SGTIN-96 has a pure identity URN, a tag URI and, if it holds a GS1 key,
//! a Digital Link. A "+" scheme does not record where the company prefix ends, so it has only the
//! Digital Link. A "++" scheme adds that link's host name.
//!
//! ```
//! use tagvouch_gen2::gs1;
//!
//! let epc = "3074257BF7194E4000001A85".parse()?;
//! let identifier = gs1::decode(&epc)?;
//! assert_eq!(identifier.uri.unwrap(), "urn:epc:id:sgtin:0614141.812345.6789");
//! assert_eq!(gs1::encode(&identifier.tag_uri.unwrap(), &Default::default())?, epc);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bits;
mod characters;
mod classic;
mod encode;
mod error;
mod host;
mod key;
mod padding;
mod plus;
mod product;
mod table;

use crate::Epc;
use table::Layout;

pub use encode::{EncodeOptions, encode};
pub use error::{DecodeError, EncodeError, FieldError};
pub use padding::{ParseError, parse_hex};
pub use product::Product;

/// What an EPC identifies, in each form that its scheme has.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Identifier {
    /// As the standard spells it: `SGTIN-96`, `CPI-var`, `SSCC+`.
    pub scheme: &'static str,
    /// Every scheme but GID-96 has one.
    pub filter: Option<u8>,
    /// The pure identity URN (`urn:epc:id:…`) of a classic scheme.
    pub uri: Option<String>,
    /// The tag URI (`urn:epc:tag:…`) of a classic scheme, which also fixes length and filter.
    pub tag_uri: Option<String>,
    /// The Digital Link, unless the scheme holds no GS1 key. Only a "++" scheme names its own host.
    pub digital_link: Option<String>,
}

/// Reads the identifier in an EPC. Zero bits may follow it.
pub fn decode(epc: &Epc) -> Result<Identifier, DecodeError> {
    let mut text = Vec::new();
    let (layout, filter) = append(epc.as_bytes(), &mut text)?;
    let text = characters::ascii(&text);
    let scheme = layout.name();
    let Layout::Classic(classic) = layout else {
        let digital_link = Some(text);
        return Ok(Identifier { scheme, filter, uri: None, tag_uri: None, digital_link });
    };
    let body = &text[classic.urn.len()..];
    let filter_field = filter.map(|filter| format!("{filter}.")).unwrap_or_default();
    let tag_uri = format!("urn:epc:tag:{}:{filter_field}{body}", scheme.to_ascii_lowercase());
    let fields = classic.split(body).expect("decoding wrote every field");
    let digital_link = classic.key.map(|key| key.link(&key.join(&fields)));
    Ok(Identifier { scheme, filter, uri: Some(text), tag_uri: Some(tag_uri), digital_link })
}

/// Appends the pure identity URN, or the Digital Link of a "+" scheme, and returns true. If the
/// EPC is not a valid identifier, leaves `out` as it was and returns false.
///
/// Allocates nothing once `out` has room. The text never needs escaping in JSON.
pub fn append_uri(epc: &[u8], out: &mut Vec<u8>) -> bool {
    let start = out.len();
    append(epc, out).inspect_err(|_| out.truncate(start)).is_ok()
}

/// The text that [`append_uri`] writes.
pub fn uri(epc: &Epc) -> Option<String> {
    let mut text = Vec::new();
    append_uri(epc.as_bytes(), &mut text).then(|| characters::ascii(&text))
}

/// Appends the URI, and returns the scheme and the filter value.
#[inline]
fn append(epc: &[u8], out: &mut Vec<u8>) -> Result<(Layout, Option<u8>), DecodeError> {
    let &header = epc.first().ok_or(DecodeError::Empty)?;
    let layout = Layout::with_header(header).ok_or(DecodeError::UnknownHeader(header))?;
    let mut bits = bits::Reader::after_header(epc);
    let filter = match layout {
        Layout::Classic(classic) => classic.decode(&mut bits, out),
        Layout::Plus(plus) => plus.decode(&mut bits, out).map(Some),
    };
    Ok((layout, filter.map_err(|fault| fault.in_scheme(layout.name()))?))
}
