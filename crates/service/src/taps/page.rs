//! The page: one document, with no script and nothing from elsewhere.

use axum::body::Bytes;
use quick_xml::escape::escape;
use tagvouch_card::sun::Tamper;

use super::words::{Topic, Words};

/// The logo is at the page's own path, so that it is found behind any proxy.
pub(super) const LOGO_QUERY: &str = "logo";
const STYLE: &str = include_str!("page.css");

/// What the owner has chosen.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Look {
    pub(crate) name: Option<String>,
    /// Its media type and its bytes.
    pub(crate) logo: Option<(&'static str, Bytes)>,
    pub(crate) language: Option<String>,
    pub(crate) words: Words,
}

impl Look {
    pub(super) fn page(&self, topic: Topic, label: Option<&str>, tamper: Option<Tamper>) -> String {
        let (key, word) = (<&str>::from(topic), |key: &str| escape(self.words.get(key)));
        let (heading, text) = (word(key), word(&format!("{key}_text")));
        let (tone, mark) = tone_and_mark(topic);
        let language = escape(self.language.as_deref().unwrap_or("en"));
        let name = escape(self.name.as_deref().unwrap_or_default());
        let logo = self.logo.as_ref().map(|_| format!(r#"<img src="?{LOGO_QUERY}" alt="">"#));
        let label =
            label.map(|label| format!(r#"<p class="label" dir="auto">{}</p>"#, escape(label)));
        let seal = match tamper {
            Some(Tamper::Intact) => Some("seal_intact"),
            Some(Tamper::Opened) => Some("seal_opened"),
            _ => None,
        };
        let seal = seal.map(|key| format!(r#"<p class="seal">{}</p>"#, word(key)));
        let [logo, label, seal] = [logo, label, seal].map(Option::unwrap_or_default);
        format!(
            r#"<!doctype html>
<html lang="{language}" dir="auto">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{heading}</title>
<link rel="icon" href="data:,">
<style>{STYLE}</style>
<header>{logo}<span>{name}</span></header>
<main class="{tone}">
<svg viewBox="0 0 24 24" aria-hidden="true"><circle cx="12" cy="12" r="12"/><path d="{mark}"/></svg>
<h1>{heading}</h1>
{label}{seal}<p>{text}</p>
</main>
</html>
"#
        )
    }
}

/// The marks differ in shape too, for those who cannot tell the colours apart.
fn tone_and_mark(topic: Topic) -> (&'static str, &'static str) {
    match topic {
        Topic::Passed => ("good", "M7 12.5l3.5 3.5L17 9"),
        Topic::Opened => ("caution", "M12 6.5v7M12 17.5v0"),
        Topic::Counterfeit | Topic::Revoked => ("bad", "M8 8l8 8M16 8l-8 8"),
        Topic::Unknown => ("caution", "M9 9.5a3 3 0 1 1 4.5 2.6c-1 .6-1.5 1-1.5 2M12 17.5v0"),
        Topic::Used | Topic::Inconclusive | Topic::NoTap | Topic::Busy => {
            ("neutral", "M8 9.5a5 5 0 0 1 0 5M11.5 8a8 8 0 0 1 0 8M15 6.5a11 11 0 0 1 0 11")
        }
    }
}
