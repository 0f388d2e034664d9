//! The `key_origin` column, which exports write and imports read.

use tagvouch_registry::{KeyOrigin, Registry};
use tagvouch_text::hex;

const OWN: &str = "own";
const CHANGED: &str = "changed";
const SITE: &str = "site-";

/// What exports call a registry's site.
pub(crate) fn site_name(registry: &Registry) -> String {
    format!("{SITE}{}", hex::encode(&registry.fingerprint()))
}

pub(crate) fn cell(origin: KeyOrigin, site_name: &str) -> &str {
    match origin {
        KeyOrigin::Own => OWN,
        KeyOrigin::Changed => CHANGED,
        KeyOrigin::Here | KeyOrigin::OtherSite => site_name,
    }
}

pub(crate) fn parse(text: &str, site_name: &str) -> Option<KeyOrigin> {
    let is_site = text.get(..SITE.len()).is_some_and(|start| start.eq_ignore_ascii_case(SITE));
    [KeyOrigin::Here, KeyOrigin::Own, KeyOrigin::Changed]
        .into_iter()
        .find(|&origin| text.eq_ignore_ascii_case(cell(origin, site_name)))
        .or(is_site.then_some(KeyOrigin::OtherSite))
}
