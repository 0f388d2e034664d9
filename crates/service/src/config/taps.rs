//! The `[taps]` table.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use axum::body::Bytes;
use axum::http::Uri;
use serde::Deserialize;
use tagvouch_card::sun::{KeySystem, Template};
use tagvouch_crypto::Key;
use tagvouch_text::{file, hex, secret};
use toml::Spanned;
use zeroize::Zeroizing;

use super::fault::Fault;
use super::values::Parsed;
use crate::taps::{Look, Words};
use crate::web::{Endpoint, Proxies};

/// Enough for a shop's customers behind one address.
const DEFAULT_MAX_RATE: NonZeroU32 = NonZeroU32::new(10).unwrap();
const MOST_LOGO_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct TapsConfig {
    pub(crate) endpoint: Endpoint,
    /// Requests a second, for each address.
    pub(crate) max_rate: NonZeroU32,
    /// The scheme and host in the tags' links.
    pub(crate) origin: Option<String>,
    pub(crate) look: Look,
    pub(crate) meta_key: Option<Key>,
    pub(crate) derived: Option<(KeySystem, Key)>,
    pub(crate) template: Option<Template>,
    pub(crate) tamper_at: Option<usize>,
    pub(crate) is_simulated: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TapsTable {
    listen: SocketAddr,
    cert: Option<PathBuf>,
    key: Option<PathBuf>,
    #[serde(default)]
    proxies: Proxies,
    max_rate: Option<NonZeroU32>,
    origin: Option<Spanned<String>>,
    name: Option<String>,
    logo: Option<Spanned<PathBuf>>,
    language: Option<Spanned<String>>,
    #[serde(default)]
    words: BTreeMap<String, Spanned<String>>,
    meta_key_file: Option<PathBuf>,
    derive: Option<Parsed<KeySystem>>,
    master_key_file: Option<PathBuf>,
    template: Option<Parsed<Template>>,
    tamper_at: Option<usize>,
}

impl TapsConfig {
    /// For virtual stickers.
    pub(super) fn simulated(listen: SocketAddr, name: &str) -> Self {
        Self {
            endpoint: Endpoint { listen, cert: None, key: None, proxies: Proxies::default() },
            max_rate: DEFAULT_MAX_RATE,
            origin: None,
            look: Look { name: Some(name.into()), ..Look::default() },
            meta_key: None,
            derived: None,
            template: None,
            tamper_at: None,
            is_simulated: true,
        }
    }
}

impl TapsTable {
    pub(super) fn read(table: &Spanned<Self>, folder: &Path) -> Result<TapsConfig, Fault> {
        let (this, in_table) = (table.get_ref(), |problem: String| Fault::at(table, problem));
        let meta_key = key("meta_key", &this.meta_key_file, folder).map_err(in_table)?;
        let master_key = key("master_key", &this.master_key_file, folder).map_err(in_table)?;
        let derived = match (this.derive, master_key) {
            (Some(_), _) if meta_key.is_some() => {
                return Err(Fault::at(
                    table,
                    "`derive` gives the meta key; leave out `meta_key_file`",
                ));
            }
            (Some(system), Some(master)) => Some((system.0, master)),
            (None, None) => None,
            _ => return Err(Fault::at(table, "`derive` and `master_key_file` go together")),
        };
        let (listen, cert, key) = (this.listen, this.cert.clone(), this.key.clone());
        let endpoint = Endpoint { listen, cert, key, proxies: this.proxies.clone() };
        Ok(TapsConfig {
            endpoint: endpoint
                .checked(folder, "name the `proxies` that have it, or listen on 127.0.0.1")
                .map_err(in_table)?,
            max_rate: this.max_rate.unwrap_or(DEFAULT_MAX_RATE),
            origin: read_value(&this.origin, |text| origin(text))?,
            look: this.look(folder)?,
            meta_key,
            derived,
            template: this.template.clone().map(|template| template.0),
            tamper_at: this.tamper_at,
            is_simulated: false,
        })
    }

    fn look(&self, folder: &Path) -> Result<Look, Fault> {
        let mut words = Words::default();
        for (key, text) in &self.words {
            words.set(key, text.get_ref()).map_err(|problem| Fault::at(text, problem))?;
        }
        Ok(Look {
            name: self.name.clone(),
            logo: read_value(&self.logo, |path| logo(&folder.join(path)))?,
            language: read_value(&self.language, |text| language(text))?,
            words,
        })
    }
}

fn read_value<T, U, E: ToString>(
    value: &Option<Spanned<T>>,
    read: impl Fn(&T) -> Result<U, E>,
) -> Result<Option<U>, Fault> {
    value
        .as_ref()
        .map(|it| read(it.get_ref()).map_err(|problem| Fault::at(it, problem)))
        .transpose()
}

/// It has the form of BCP 47, whether or not the language exists.
fn language(text: &str) -> Result<String, &'static str> {
    let is_part = |(place, part): (usize, &str)| {
        let lengths = if place == 0 { 2..=3 } else { 1..=8 };
        lengths.contains(&part.len()) && part.bytes().all(|it| it.is_ascii_alphanumeric())
    };
    let code = text.split('-').enumerate().all(is_part).then(|| text.into());
    code.ok_or("language is a code, like \"de\" or \"pt-BR\"; the page's text is in `words`")
}

fn key(name: &str, file: &Option<PathBuf>, folder: &Path) -> Result<Option<Key>, String> {
    let path = file.as_ref().map(|file| folder.join(file));
    let Some(text) = secret::read(name, path.as_deref(), None).map_err(|it| it.to_string())? else {
        return Ok(None);
    };
    let bytes = hex::decode(&text).ok().map(Zeroizing::new).filter(|bytes| bytes.len() == 16);
    let key = bytes.and_then(|bytes| Key::new(&bytes).ok());
    key.map(Some)
        .ok_or_else(|| format!("the file that `{name}_file` names must hold 32 hex digits"))
}

fn origin(text: &str) -> Result<String, &'static str> {
    let is_bare = |uri: Uri| uri.scheme().is_some() && uri.path() == "/" && uri.query().is_none();
    let origin = text.parse().is_ok_and(is_bare).then(|| text.trim_end_matches('/').into());
    origin.ok_or(
        "origin is the start of the tags' links, like \"https://tap.example.com\", with no path",
    )
}

fn logo(path: &Path) -> Result<(&'static str, Bytes), String> {
    let kind = match &*file::extension(path) {
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "webp" => "image/webp",
        "svg" => "image/svg+xml",
        _ => return Err("the logo is a .png, .jpg, .webp or .svg file".into()),
    };
    Ok((kind, file::read(path, MOST_LOGO_BYTES).map_err(|it| it.to_string())?.into()))
}
