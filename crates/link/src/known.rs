//! The certificates that an operator has chosen to trust, by reader.

use std::collections::BTreeMap;
use std::path::Path;

use derive_more::{Deref, DerefMut};
use serde::Deserialize;
use tagvouch_text::draft::Readers;

use crate::files::{self, Staged};
use crate::{Address, Fingerprint, SettingsError};

const VERSION: u32 = 1;

/// A TOML file that pins each address to a fingerprint:
///
/// ```toml
/// version = 1
///
/// [readers]
/// "llrps://dock-1:5085" = "BA:78:16:…"
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq, Deref, DerefMut)]
pub struct KnownReaders(BTreeMap<Address, Fingerprint>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    #[serde(rename = "version")]
    _version: u32,
    #[serde(default)]
    readers: BTreeMap<String, String>,
}

impl KnownReaders {
    /// Reads the file. One that does not exist is an empty list.
    pub fn load(path: &Path) -> Result<Self, SettingsError> {
        let mut known = Self::default();
        let stored = files::versioned::<Stored>(path, VERSION)?;
        for (address, print) in stored.into_iter().flat_map(|stored| stored.readers) {
            let shown = tagvouch_text::safe::address(&address);
            let bad = |cause: &dyn std::fmt::Display| {
                SettingsError::content(path, format!("has a bad entry for {shown}: {cause}"))
            };
            let reader = address.parse().map_err(|error| bad(&error))?;
            let print = print.parse().map_err(|error| bad(&error))?;
            if known.insert(reader, print).is_some_and(|earlier| earlier != print) {
                return Err(bad(&"that reader is listed twice; remove one line"));
            }
        }
        Ok(known)
    }

    /// Writes the file in one step.
    pub fn store(&self, path: &Path) -> Result<(), SettingsError> {
        // Neither an address nor a fingerprint can hold a character that TOML would escape.
        let lines = self.iter().map(|(address, print)| format!("\"{address}\" = \"{print}\"\n"));
        let text = format!("version = {VERSION}\n\n[readers]\n{}", lines.collect::<String>());
        Staged::new(path, text.as_bytes(), Readers::Everyone)?.replace()
    }
}
