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
use zeroize::Zeroizing;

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
    origin: Option<String>,
    name: Option<String>,
    logo: Option<PathBuf>,
    language: Option<String>,
    #[serde(default)]
    words: BTreeMap<String, String>,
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
    pub(super) fn read(&self, folder: &Path) -> Result<TapsConfig, String> {
        let meta_key = key("meta_key", &self.meta_key_file, folder)?;
        let derived = match (self.derive, key("master_key", &self.master_key_file, folder)?) {
            (Some(_), _) if meta_key.is_some() => {
                return Err("`derive` gives the meta key; leave out `meta_key_file`".into());
            }
            (Some(system), Some(master)) => Some((system.0, master)),
            (None, None) => None,
            _ => return Err("`derive` and `master_key_file` go together".into()),
        };
        let (listen, cert, key) = (self.listen, self.cert.clone(), self.key.clone());
        Ok(TapsConfig {
            endpoint: Endpoint { listen, cert, key, proxies: self.proxies.clone() }
                .checked(folder)?,
            max_rate: self.max_rate.unwrap_or(DEFAULT_MAX_RATE),
            origin: self.origin.as_deref().map(origin).transpose()?,
            look: Look {
                name: self.name.clone(),
                logo: self.logo.as_ref().map(|path| logo(&folder.join(path))).transpose()?,
                language: self.language.clone(),
                words: Words::with(&self.words)?,
            },
            meta_key,
            derived,
            template: self.template.clone().map(|template| template.0),
            tamper_at: self.tamper_at,
            is_simulated: false,
        })
    }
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
