//! What the page says, unless its owner says otherwise.

use std::collections::BTreeMap;

use itertools::Itertools;

/// What a page is about. Its name is the key of its heading, and with `_text` of its sentence.
#[derive(Debug, Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Topic {
    Passed,
    Opened,
    Used,
    Counterfeit,
    Revoked,
    Unknown,
    Inconclusive,
    NoTap,
    Busy,
}

#[rustfmt::skip]
const DEFAULTS: [(&str, &str); 20] = [
    ("passed", "This product checks out"),
    ("passed_text", "Its tag is one of ours. Each tap is checked only once."),
    ("opened", "Checks out, but has been opened"),
    ("opened_text", "Its tag is one of ours. If you did not open it, ask the seller."),
    ("used", "Please tap again"),
    ("used_text", "This link has been used before, as happens when a page is reloaded or shared. Hold your phone to the tag for a new check."),
    ("counterfeit", "This product does not check out"),
    ("counterfeit_text", "The tag's code is wrong, so it may be a fake. Ask the seller."),
    ("revoked", "This product has been withdrawn"),
    ("revoked_text", "We no longer vouch for it. Ask the seller."),
    ("unknown", "We do not know this tag"),
    ("unknown_text", "It is not in our records, so we cannot vouch for the product."),
    ("inconclusive", "We could not tell"),
    ("inconclusive_text", "This tap proves nothing either way. Hold your phone to the tag again."),
    ("no_tap", "Tap the tag to check it"),
    ("no_tap_text", "This link holds no complete code. Hold your phone to the tag on the product."),
    ("busy", "Please try again"),
    ("busy_text", "We cannot check your tap just now. Reload this page in a moment."),
    ("seal_intact", "Seal intact"),
    ("seal_opened", "Seal opened"),
];

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Words(BTreeMap<&'static str, String>);

impl Default for Words {
    fn default() -> Self {
        Self(DEFAULTS.iter().map(|(key, text)| (*key, text.to_string())).collect())
    }
}

impl Words {
    pub(crate) fn set(&mut self, key: &str, text: &str) -> Result<(), String> {
        let keys = || DEFAULTS.iter().map(|(key, _)| key).join(", ");
        let unknown = || format!("[taps.words] has no key {key:?}; its keys are {}", keys());
        *self.0.get_mut(key).ok_or_else(unknown)? = text.into();
        Ok(())
    }

    pub(super) fn get(&self, key: &str) -> &str {
        &self.0[key]
    }
}
