//! The `[verifier]` table, and the `[[maker]]` tables that lead to other sites' verifiers.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tagvouch_gateway::makers::{Maker, Makers};
use tagvouch_gateway::places::Travel;
use tagvouch_gen2::EpcPrefix;
use tagvouch_text::secret;
use toml::Spanned;

use super::fault::Fault;
use super::travel::check_place;
use super::values::{Parsed, Period};
use crate::web::{Endpoint, Proxies};

const DEFAULT_MAX_RATE: NonZeroU32 = NonZeroU32::new(10_000).unwrap();
const DEFAULT_LIFETIME: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct VerifierConfig {
    pub(crate) endpoint: Endpoint,
    pub(crate) challenge_lifetime: Duration,
    /// Tags a second, for each token.
    pub(crate) max_rate: NonZeroU32,
    /// By the token's name.
    pub(crate) places: BTreeMap<String, Arc<str>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct VerifierTable {
    listen: SocketAddr,
    cert: Option<PathBuf>,
    key: Option<PathBuf>,
    challenge_lifetime: Option<Period>,
    max_rate: Option<NonZeroU32>,
    #[serde(default)]
    places: BTreeMap<String, Arc<str>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MakerTable {
    url: String,
    #[serde(default)]
    prefixes: Vec<Parsed<EpcPrefix>>,
    token_file: Option<PathBuf>,
    token_env: Option<String>,
    ca: Option<PathBuf>,
}

impl VerifierTable {
    pub(super) fn read(&self, folder: &Path, travels: &[Travel]) -> Result<VerifierConfig, String> {
        let challenge_lifetime =
            self.challenge_lifetime.map_or(DEFAULT_LIFETIME, |period| period.0);
        if !(1.0..=300.0).contains(&challenge_lifetime.as_secs_f64()) {
            return Err("challenge_lifetime is from 1s to 5m".into());
        }
        self.places.values().try_for_each(|place| check_place(place, travels))?;
        let (listen, cert, key) = (self.listen, self.cert.clone(), self.key.clone());
        Ok(VerifierConfig {
            endpoint: Endpoint { listen, cert, key, proxies: Proxies::default() }
                .checked(folder, "or listen on 127.0.0.1")?,
            challenge_lifetime,
            max_rate: self.max_rate.unwrap_or(DEFAULT_MAX_RATE),
            places: self.places.clone(),
        })
    }
}

impl MakerTable {
    pub(super) fn read_all(tables: &[Spanned<Self>], folder: &Path) -> Result<Vec<Maker>, Fault> {
        let read =
            |table: &Spanned<Self>| table.get_ref().read(folder).map_err(|it| Fault::at(table, it));
        let makers = tables.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        Makers::check(&makers).map_err(|error| Fault::at(&tables[error.index], &error))?;
        Ok(makers)
    }

    fn read(&self, folder: &Path) -> Result<Maker, String> {
        let [file, ca] = [&self.token_file, &self.ca].map(|path| Some(folder.join(path.as_ref()?)));
        let token = secret::read("token", file.as_deref(), self.token_env.as_deref());
        let token = token.map_err(|error| error.to_string())?;
        Ok(Maker {
            url: self.url.clone(),
            prefixes: self.prefixes.iter().map(|prefix| prefix.0.clone()).collect(),
            token: token.ok_or("a maker needs `token_file` or `token_env`")?,
            ca,
        })
    }
}
