//! The built-in sinks. To add one, write its file and list its [`Kind`] in [`KINDS`].

pub(crate) mod common;
mod custom;
mod epcis;
mod file;
mod kafka;
mod mqtt;
mod postgres;
mod webhook;

use std::path::Path;

use crate::ConfigError;
use common::kind::Kind;
use common::url::Url;
pub(crate) use custom::Custom;

pub(crate) const KINDS: &[&Kind] = &[
    &file::JSONL,
    &file::CSV,
    &epcis::folder::KIND,
    &mqtt::KIND,
    &webhook::KIND,
    &kafka::KIND,
    &postgres::KIND,
    &epcis::capture::KIND,
];

pub(crate) fn kind_of(url: &Url<'_>) -> Result<&'static Kind, ConfigError> {
    let forms = || {
        let forms = Vec::from_iter(KINDS.iter().map(|kind| kind.form));
        let (others, last) = forms.split_at(forms.len() - 1);
        format!("{} or {}", others.join(", "), last.concat())
    };
    if url.is_bare_path() || url.scheme == "file" {
        return match tagvouch_text::file::extension(Path::new(url.text)).as_str() {
            "jsonl" | "ndjson" => Ok(&file::JSONL),
            "csv" => Ok(&file::CSV),
            _ => Err(ConfigError::UnknownExtension { forms: forms() }),
        };
    }
    let found = KINDS.iter().find(|kind| kind.schemes.contains(&url.scheme.as_str()));
    found.copied().ok_or_else(|| ConfigError::UnknownScheme { forms: forms() })
}
