//! From cells to a tag. Any cell may hold a misplaced key, so no message repeats one unchecked.

use tagvouch_auth::{Carriers, Scheme, cards};
use tagvouch_crypto::Key;
use tagvouch_gen2::{Epc, EpcError, gs1};
use tagvouch_model::TagId;
use tagvouch_registry::{Column, Flaw, KeyOrigin, NewTag};
use tagvouch_text::hex::{self, HexError};
use tagvouch_text::padding::trim;
use tagvouch_text::safe;
use zeroize::Zeroizing;

use super::RowError;
use super::row::{Cell, Kind};
use crate::key_origin;

pub(super) fn tag<'a>(
    cell_in: impl Fn(Column) -> Option<Cell<'a>>,
    usual_scheme: Option<&'static dyn Scheme>,
) -> Result<NewTag, Flaw> {
    let epc_cell = cell_in(Column::Epc);
    let scheme =
        read(Column::Scheme, cell_in(Column::Scheme), scheme).map(|it| it.or(usual_scheme));
    let is_card = matches!(scheme, Ok(Some(scheme)) if cards::is_card(scheme));
    let epc = read(Column::Epc, epc_cell, if is_card { uid } else { epc })?;
    let mut tag =
        NewTag::new(epc.ok_or_else(|| RowError::malformed("the EPC is empty").at(Column::Epc))?);
    tag.scheme = scheme?.unwrap_or(tag.scheme);
    tag.carriers = read(Column::Carrier, cell_in(Column::Carrier), carriers)?;
    tag.key = read(Column::Key, cell_in(Column::Key), key)?;
    tag.tid = read(Column::Tid, cell_in(Column::Tid), |cell| bytes(cell, "TID"))?;
    tag.revoked = read(Column::Status, cell_in(Column::Status), is_revoked)?.unwrap_or(false);
    let all_marked = epc_cell.is_some_and(|cell| cell.text.starts_with('\''));
    let label = cell_in(Column::Label).map(|cell| label(cell, all_marked));
    tag.label = label.transpose().map_err(|cause| cause.at(Column::Label))?;
    Ok(tag)
}

pub(super) fn key_origin(cell: Option<Cell>, site_name: &str) -> Result<KeyOrigin, Flaw> {
    let origin = read(Column::KeyOrigin, cell, |cell| {
        key_origin::parse(cell.text, site_name)
            .ok_or_else(|| RowError::malformed("only an export fills this column; leave it empty"))
    })?;
    Ok(origin.unwrap_or(KeyOrigin::Here))
}

/// Parses a cell without its text markers. `None` if nothing else is in it.
fn read<T>(
    column: Column,
    cell: Option<Cell>,
    parse: impl Fn(Cell) -> Result<T, RowError>,
) -> Result<Option<T>, Flaw> {
    match cell.map(|cell| Cell { text: unmarked(cell.text), ..cell }) {
        Some(cell) if is_spreadsheet_error(cell) => Err(RowError::NoValue.at(column)),
        Some(cell) if !cell.text.is_empty() => {
            parse(cell).map(Some).map_err(|cause| cause.at(column))
        }
        _ => Ok(None),
    }
}

/// Removes what people add to keep digits as text: `="0123"`, `'0123` and `'0123'`.
pub(super) fn unmarked(text: &str) -> &str {
    trim(in_formula(text).unwrap_or(text).trim_matches(['\'', '\u{2018}', '\u{2019}']))
}

fn in_formula(text: &str) -> Option<&str> {
    text.strip_prefix("=\"")?.strip_suffix('"')
}

fn epc(cell: Cell) -> Result<Epc, RowError> {
    let starts = |prefix: &str| {
        cell.text.get(..prefix.len()).is_some_and(|s| s.eq_ignore_ascii_case(prefix))
    };
    if starts("urn:epc:tag:") {
        return gs1::encode(cell.text, &Default::default()).map_err(RowError::malformed);
    }
    if starts("urn:epc:id:") || starts("http") {
        let form = if starts("http") { "a Digital Link" } else { "a pure identity URN" };
        return Err(RowError::NotEncoded(form));
    }
    Epc::new(&digits(cell, "EPC", |digits| EpcError::PartialWord(digits).to_string())?)
        .map_err(|error| with_zeros_hint(error.to_string(), cell))
}

fn uid(cell: Cell) -> Result<Epc, RowError> {
    let bytes = bytes(cell, "UID")?;
    // An export has the name under which the card is stored.
    let card = TagId::of_card(&bytes).map(|card| *card.epc()).or_else(|| Epc::new(&bytes).ok());
    card.ok_or_else(|| RowError::malformed("a card's UID has 8, 14 or 20 hex digits"))
}

fn key(cell: Cell) -> Result<Key, RowError> {
    let secret = Zeroizing::new(bytes(cell, "key")?);
    Key::new(&secret).map_err(|_| {
        RowError::Malformed(format!("no scheme has a key of {} hex digits", 2 * secret.len()))
    })
}

fn bytes(cell: Cell, what: &'static str) -> Result<Vec<u8>, RowError> {
    digits(cell, what, |digits| HexError::OddLength { digits }.to_string())
}

fn digits(
    cell: Cell,
    what: &'static str,
    odd: impl Fn(usize) -> String,
) -> Result<Vec<u8>, RowError> {
    if cell.kind != Kind::Text {
        return Err(RowError::LostDigits(what));
    }
    match hex::decode(cell.text) {
        Ok(bytes) if cell.text.len() > 2 * bytes.len() && holds_several(cell.text) => Err(
            RowError::malformed("the cell holds several values; give each its own row or column"),
        ),
        Ok(bytes) => Ok(bytes),
        Err(HexError::OddLength { digits }) => Err(with_zeros_hint(odd(digits), cell)),
        Err(_) if is_written_as_number(cell.text) => Err(RowError::LostDigits(what)),
        Err(error) => Err(RowError::malformed(error)),
    }
}

/// Spaces may group digits, but two long values side by side must not merge into one.
fn holds_several(text: &str) -> bool {
    text.contains(char::is_whitespace) && text.split_whitespace().any(|group| group.len() > 16)
}

fn with_zeros_hint(cause: String, cell: Cell) -> RowError {
    if cell.text.bytes().all(|byte| byte.is_ascii_digit()) && !cell.text.starts_with('0') {
        return RowError::Malformed(cause + "; a spreadsheet may have dropped its leading zeros");
    }
    RowError::Malformed(cause)
}

/// For text that is not hex: `3.03E+23`, `3,03E23`, `3E+23`, `3030.0` or `303,000,000`.
pub(super) fn is_written_as_number(text: &str) -> bool {
    let (mantissa, exponent) = text.split_once(['E', 'e']).unwrap_or((text, "0"));
    let exponent = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
    let all_digits =
        |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let mut parts = mantissa.split(['.', ',']);
    parts.next().is_some_and(all_digits)
        && parts.all(|part| all_digits(part) && part.len() <= 20)
        && all_digits(exponent)
        && exponent.len() <= 3
}

fn scheme(cell: Cell) -> Result<&'static dyn Scheme, RowError> {
    tagvouch_auth::scheme(cell.text).ok_or_else(|| {
        let shown = quoted(cell.text).unwrap_or_else(|| "this".into());
        let hint = tagvouch_auth::scheme_hint(cell.text);
        RowError::Malformed(format!("{shown} is not a scheme; {hint}"))
    })
}

fn carriers(cell: Cell) -> Result<Carriers, RowError> {
    cell.text.parse().map_err(|choices| {
        RowError::Malformed(format!("{choices}; rename the column if it names a shipper"))
    })
}

fn is_revoked(cell: Cell) -> Result<bool, RowError> {
    let index = ["active", "revoked"].iter().position(|name| cell.text.eq_ignore_ascii_case(name));
    index.map(|index| index == 1).ok_or_else(|| {
        let shown = quoted(cell.text).unwrap_or_else(|| "this".into());
        RowError::Malformed(format!("{shown} is neither `active` nor `revoked`"))
    })
}

/// A label may really start with an apostrophe, so one is dropped only before a formula or where
/// the row's EPC has one too.
pub(super) fn label(cell: Cell, all_marked: bool) -> Result<String, RowError> {
    match cell.kind {
        Kind::NoValue => Err(RowError::NoValue),
        Kind::FormattedNumber => Err(RowError::FormattedNumber),
        Kind::Number => Ok(cell.text.into()),
        Kind::Text => Ok(match (in_formula(cell.text), cell.text.strip_prefix('\'')) {
            (Some(text), _) => text.replace("\"\"", "\""),
            (_, Some(text)) if all_marked => text.into(),
            _ => safe::from_spreadsheet(cell.text).into(),
        }),
    }
}

pub(super) fn is_spreadsheet_error(cell: Cell) -> bool {
    const ERRORS: [&str; 8] =
        ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#DIV/0!", "#SPILL!"];
    cell.kind == Kind::NoValue || ERRORS.contains(&cell.text)
}

/// Whether a cell is an EPC, or what is left of one after a slip or a spreadsheet.
pub(super) fn could_be_epc(cell: Cell) -> bool {
    let text = unmarked(cell.text);
    let hex_from_a_digit = text.contains(|c: char| c.is_ascii_digit()) && hex::decode(text).is_ok();
    hex_from_a_digit
        || (text.len() >= 16 && text.bytes().all(|byte| byte.is_ascii_hexdigit()))
        || (text.len() >= 5 && is_written_as_number(text))
        || text.get(..8).is_some_and(|start| start.eq_ignore_ascii_case("urn:epc:"))
        || text.starts_with("https://id.gs1.org/")
}

/// Whether text is an EPC too long to be a date or an order number.
pub(super) fn is_surely_epc(text: &str) -> bool {
    let cell = Cell { column: 0, text: unmarked(trim(text)), kind: Kind::Text };
    epc(cell).is_ok_and(|epc| epc.as_bytes().len() >= 8)
}

/// Text in quotes for a message, unless it is long or could be part of a key in any notation.
pub(super) fn quoted(text: &str) -> Option<String> {
    let digits = text.chars().filter(char::is_ascii_digit).count();
    let hex_runs = text.split(|c: char| c.is_alphabetic() && !c.is_ascii_hexdigit() && c != 'x');
    let longest_hex = hex_runs.map(|run| run.bytes().filter(u8::is_ascii_hexdigit).count()).max();
    let longest_word = text.split([' ', '_']).map(|word| word.chars().count()).max();
    let plain = digits <= 6 && longest_hex < Some(8) && longest_word < Some(16) && text.len() <= 60;
    plain.then(|| format!("{text:?}"))
}
