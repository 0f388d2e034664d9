//! `site.toml`.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tagvouch_postgres::Server;
use tagvouch_registry::Location;
use toml::Spanned;
use toml_edit::{DocumentMut, Table, value};

use super::{CONFIGURATION, REGISTRY, SiteError};

pub(super) const VERSION: u32 = 1;

pub(super) const NEW: &str = "\
# A tagvouch site.
version = 1

# The key that protects the registry. Move it to another disk, and say here where it went.
site_key = \"site.key\"
";

/// What the file says, with its paths taken from the site's folder.
#[derive(Debug, Clone)]
pub(super) struct Configuration {
    pub(super) site_key: PathBuf,
    pub(super) passphrase_file: Option<PathBuf>,
    pub(super) registry: Location,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(rename = "version")]
    _version: u32,
    site_key: PathBuf,
    passphrase_file: Option<PathBuf>,
    registry: Option<Spanned<WrittenRegistry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRegistry {
    file: Option<PathBuf>,
    url: Option<Spanned<String>>,
    password_file: Option<PathBuf>,
    password_env: Option<String>,
    ca: Option<PathBuf>,
}

/// Read first, so that a later version's new keys are not mistaken for typos.
#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

impl Configuration {
    pub(super) fn parse(text: &str, folder: &Path) -> Result<Self, SiteError> {
        let invalid = |span, problem: &str| invalid(text, folder, span, problem);
        let unparsed =
            |error: toml::de::Error| invalid(error.span().unwrap_or(0..0), error.message());
        let Versioned { version } = toml::from_str(text).map_err(unparsed)?;
        if version != VERSION {
            return Err(SiteError::Version(folder.join(CONFIGURATION), version));
        }
        let written: Written = toml::from_str(text).map_err(unparsed)?;
        let registry = match written.registry {
            None => Location::File(folder.join(REGISTRY)),
            Some(table) => {
                let span = table.span();
                let WrittenRegistry { file, url, password_file, password_env, ca } =
                    table.into_inner();
                let has_server_keys =
                    password_file.is_some() || password_env.is_some() || ca.is_some();
                match (file, url) {
                    (Some(file), None) if !has_server_keys => Location::File(folder.join(file)),
                    (None, Some(url)) => {
                        let server = Server::parse(url.get_ref());
                        let mut server =
                            server.map_err(|it| invalid(url.span(), &it.to_string()))?;
                        server.password_file = password_file;
                        server.password_env = password_env;
                        server.ca = ca.or(server.ca);
                        server.resolve(folder);
                        server.into()
                    }
                    _ => return Err(invalid(span, "[registry] has a url, or else only a file")),
                }
            }
        };
        let passphrase_file = written.passphrase_file.map(|file| folder.join(file));
        Ok(Self { site_key: folder.join(written.site_key), passphrase_file, registry })
    }
}

fn invalid(text: &str, folder: &Path, span: Range<usize>, problem: &str) -> SiteError {
    let line = text.get(..span.start).unwrap_or_default().matches('\n').count() + 1;
    SiteError::Invalid(folder.join(CONFIGURATION), line, problem.into())
}

/// The text with another `[registry]`, and all else as the user left it.
pub(super) fn with_registry(
    text: &str,
    folder: &Path,
    registry: &Location,
) -> Result<String, SiteError> {
    // A path within the site is kept relative, so that the site can be copied.
    let written = |path: &Path| {
        let [path, folder] =
            [path, folder].map(|path| std::path::absolute(path).unwrap_or(path.into()));
        let text = path.strip_prefix(folder).unwrap_or(&path).to_str().map(value);
        text.ok_or_else(|| SiteError::Unnamable(path.display().to_string()))
    };
    let mut table = Table::new();
    match registry {
        Location::File(path) => table["file"] = written(path)?,
        Location::Postgres(server) => {
            table["url"] = value(server.to_string());
            for (key, path) in [("password_file", &server.password_file), ("ca", &server.ca)] {
                if let Some(path) = path {
                    table[key] = written(path)?;
                }
            }
            if let Some(name) = &server.password_env {
                table["password_env"] = value(name);
            }
        }
    }
    let document = text.parse::<DocumentMut>();
    let mut document = document
        .map_err(|error| invalid(text, folder, error.span().unwrap_or(0..0), error.message()))?;
    if let Some(old) = document.get("registry").and_then(|old| old.as_table()) {
        *table.decor_mut() = old.decor().clone();
    }
    document.insert("registry", table.into());
    Ok(document.to_string())
}
