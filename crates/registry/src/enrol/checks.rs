//! The rules that one tag must keep.

use tagvouch_auth::{Scheme, TID, cards};
use tagvouch_crypto::Key;
use tagvouch_gen2::chips;
use tagvouch_text::padding;

use super::{Column, Flaw};
use crate::{KeyOrigin, Listed, NewTag};

const MAX_LABEL_CHARS: usize = 256;

impl NewTag {
    /// Says why the tag could not be enrolled, as far as that needs no look at a registry.
    pub fn flaw(&self) -> Option<String> {
        let flaw = checked(self.clone()).err()?;
        Some(format!("{}: {flaw}", flaw.column().map_or("tag", Column::name)))
    }
}

/// The checks that need no look at the registry.
pub(super) fn checked(tag: NewTag) -> Result<(Listed, Option<Key>), Flaw> {
    let NewTag { epc, scheme, carriers, key, tid, label, revoked } = tag;
    if epc.as_bytes().is_empty() {
        return Err(Flaw::Invalid(Column::Epc, "the EPC is empty".into()));
    }
    if tagvouch_auth::scheme(scheme.name()).is_none() {
        let rule = format!("{} is not a built-in scheme", scheme.name());
        return Err(Flaw::Invalid(Column::Scheme, rule));
    }
    if let Some(tid) = &tid
        && !((4..=64).contains(&tid.len()) && tid.len().is_multiple_of(2))
    {
        let digits = 2 * tid.len();
        let cause =
            format!("a TID has 8 to 128 hex digits, a multiple of 4, and this has {digits}");
        return Err(Flaw::Invalid(Column::Tid, cause));
    }
    let label = label.map(tidy).filter(|label| !label.is_empty());
    if label.as_ref().is_some_and(|label| label.chars().count() > MAX_LABEL_CHARS) {
        let rule = format!("longer than the limit of {MAX_LABEL_CHARS} characters");
        return Err(Flaw::Invalid(Column::Label, rule));
    }
    if label.as_ref().is_some_and(|label| label.contains('\0')) {
        return Err(Flaw::Invalid(Column::Label, "it holds a zero byte".into()));
    }
    Ok((Listed { epc, scheme, carriers, tid, label, revoked }, key))
}

/// The label as it would come back from a file.
fn tidy(label: String) -> String {
    let trimmed = padding::trim(&label);
    if trimmed.len() == label.len() && !label.contains('\r') {
        return label;
    }
    trimmed.replace("\r\n", "\n").replace('\r', "\n")
}

pub(super) fn check_suits_scheme(tag: &Listed, key: &Key) -> Result<(), Flaw> {
    let (name, needed, found) = (tag.scheme.name(), tag.scheme.key_len(), key.expose().len());
    if tag.carriers.is_some() && tag.scheme.evidence().suite().is_none() {
        let rule = format!("a {name} tag is only read; leave this empty");
        return Err(Flaw::Invalid(Column::Carrier, rule));
    }
    if tag.tid.is_some() && tag.scheme.about().hides_identity {
        let rule = format!("a {name} tag hides its TID; leave this empty");
        return Err(Flaw::Invalid(Column::Tid, rule));
    }
    if tag.scheme == TID && !tag.tid.as_deref().is_some_and(chips::has_serial) {
        let rule = match tag.tid.as_deref().map(|tid| (tid.len(), chips::serial_place(tid))) {
            None => "the scheme tid needs the tag's TID".into(),
            Some((len, Some(place))) if len < place.end => {
                format!(
                    "the serial in this chip's TID ends only after {} hex digits",
                    2 * place.end
                )
            }
            Some(_) => "this TID has no serial, so other chips have it too".into(),
        };
        return Err(Flaw::Invalid(Column::Tid, rule));
    }
    if let Some(len) = tag.scheme.epc_len().filter(|&len| len != tag.epc.as_bytes().len()) {
        let rule = format!("a {name} tag's EPC has {} hex digits", 2 * len);
        return Err(Flaw::Invalid(Column::Epc, rule));
    }
    if cards::is_card(tag.scheme) {
        if tag.tid.is_some() {
            return Err(Flaw::Invalid(Column::Tid, "a card has no TID; leave this empty".into()));
        }
        if !matches!((tag.epc.as_bytes(), tag.epc.as_bytes().len()), (_, 4 | 10) | ([0, ..], 8)) {
            let rule = "a card's UID has 8, 14 or 20 hex digits".into();
            return Err(Flaw::Invalid(Column::Epc, rule));
        }
    }
    if found == needed {
        return Ok(());
    }
    let (needed, found) = (2 * needed, 2 * found);
    let rule = format!("a key for {name} has {needed} hex digits, and this has {found}");
    Err(Flaw::Invalid(Column::Key, rule))
}

/// Refuses a tag that would fail here even with its enrolled key.
pub(super) fn check_is_portable(origin: KeyOrigin, scheme: &dyn Scheme) -> Result<(), Flaw> {
    Err(Flaw::NeedsBackup(match origin {
        KeyOrigin::Changed => "the tag's keys have changed since it was enrolled",
        KeyOrigin::OtherSite if scheme.lattice().is_some() => {
            "the tag encrypts to a key pair of another site"
        }
        _ => return Ok(()),
    }))
}

/// Refuses to give a tag a derived key that it does not hold. `keeps_key` says that it is enrolled
/// already with that key.
pub(super) fn check_holds_derived_key(origin: KeyOrigin, keeps_key: bool) -> Result<(), Flaw> {
    Err(Flaw::NeedsKey(match origin {
        KeyOrigin::Here => return Ok(()),
        KeyOrigin::Own | KeyOrigin::Changed if keeps_key => return Ok(()),
        KeyOrigin::Own | KeyOrigin::Changed => {
            "the tag has a key of its own, which this export leaves out"
        }
        KeyOrigin::OtherSite => "the tag's key comes from another site, and cannot be derived here",
    }))
}
