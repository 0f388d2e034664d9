mod configuration;
mod upkeep;

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use tagvouch_link::{Role, TlsSettings};
use tagvouch_registry::{Error, KeyFile, Location, Registry, SiteKey};
use tagvouch_text::draft::{self, Readers};
use tagvouch_text::file::{ReadError, read_text};
use tagvouch_text::{safe, secret};
use zeroize::Zeroizing;

use crate::{Authority, AuthorityError, Request};
use configuration::{Configuration, VERSION};

const CONFIGURATION: &str = "site.toml";
const SITE_KEY: &str = "site.key";
const REGISTRY: &str = "registry.db";
const CERTIFICATES: &str = "certs";
const KNOWN_READERS: &str = "known-readers.toml";
const KNOWN_REVOCATIONS: &str = "known-revocations.pem";

const PASSPHRASE_VARIABLE: &str = "TAGVOUCH_SITE_PASSPHRASE";

/// Asks someone for the passphrase of a key file. `None` if nobody is there.
type Prompt = fn(&Path) -> Option<Zeroizing<String>>;

/// The folder that holds one installation's configuration, certificates, site key and registry.
#[derive(Debug, Clone)]
pub struct Site {
    folder: PathBuf,
    configuration: Configuration,
    prompt: Prompt,
}

/// Why a site could not be made or opened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SiteError {
    #[error("there is no site in {0}")]
    Missing(PathBuf),
    #[error("{0} exists already, and a site's keys are never replaced; choose another folder")]
    Exists(PathBuf),
    #[error(
        "{0} holds a site's registry already; to join that site, copy site.toml, site.key and certs \
         from one of its gateways"
    )]
    Taken(String),
    #[error("cannot write {0}: {1}")]
    Write(PathBuf, io::Error),
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The configuration names a secret's file that is not there.
    #[error(transparent)]
    Secret(#[from] secret::SecretError),
    /// The configuration is wrong at this line.
    #[error("{}, line {}: {}", .0.display(), .1, safe::for_terminal(.2))]
    Invalid(PathBuf, usize, String),
    #[error("{0} has version {1}, and this tagvouch reads version {VERSION}; upgrade it")]
    Version(PathBuf, u32),
    #[error("{CONFIGURATION} cannot name {}, which is not UTF-8", safe::for_terminal(.0))]
    Unnamable(String),
    #[error("the registry is in {0} already")]
    SamePlace(String),
    #[error(transparent)]
    Authority(#[from] AuthorityError),
    #[error(transparent)]
    Registry(#[from] Error),
}

impl Site {
    /// Where this user's site is unless one is named, if they have a home folder.
    pub fn default_folder() -> Option<PathBuf> {
        Some(tagvouch_text::file::data_folder()?.join("site"))
    }

    /// Makes a site: a CA, a certificate for each end, a site key and an empty registry.
    ///
    /// The reader's certificate is valid for loopback and for `reader_hosts`.
    pub fn init(folder: &Path, reader_hosts: &[String]) -> Result<Self, SiteError> {
        Self::init_with(folder, reader_hosts, Location::File(folder.join(REGISTRY)))
    }

    /// As [`init`](Self::init), with the registry somewhere else.
    pub fn init_with(
        folder: &Path,
        reader_hosts: &[String],
        registry: Location,
    ) -> Result<Self, SiteError> {
        let text = configuration::with_registry(configuration::NEW, folder, &registry)?;
        let site = Self::from_text(folder, &text)?;
        let mut parts =
            [CONFIGURATION, REGISTRY, CERTIFICATES].map(|part| folder.join(part)).to_vec();
        parts.push(site.configuration.site_key.clone());
        if let Some(part) = parts.iter().find(|part| part.exists()) {
            return Err(SiteError::Exists(part.clone()));
        }
        // None of these existed a moment ago, and half a site would block the next attempt.
        draft::together(|| {
            site.populate(reader_hosts, &text).inspect_err(|_| {
                let _ = fs::remove_dir_all(site.certificates());
                parts.iter().for_each(|part| drop(fs::remove_file(part)));
            })
        })?;
        Ok(site)
    }

    fn populate(&self, reader_hosts: &[String], configuration: &str) -> Result<(), SiteError> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let created = builder.recursive(true).create(self.certificates());
        created.map_err(|cause| SiteError::Write(self.folder.clone(), cause))?;

        let authority = Authority::create(&self.certificates())?;
        for (role, name, hosts) in
            [(Role::Client, "client", &[][..]), (Role::Reader, "reader", reader_hosts)]
        {
            // The client's needs host names too, for readers that dial in.
            let mut request = Request::new(role, name);
            request.hosts = [&["localhost", "127.0.0.1", "::1"].map(String::from), hosts].concat();
            let (cert, key) = self.identity(role);
            authority.issue(&request)?.save(&cert, &key)?;
        }
        let site_key = SiteKey::generate();
        site_key.save(&self.configuration.site_key)?;
        let path = self.folder.join(CONFIGURATION);
        draft::create(&path, Readers::Everyone, configuration)
            .map_err(|cause| SiteError::Write(path, cause))?;
        // Last, since a registry on a server is not taken back.
        match Registry::create(self.registry_location(), &site_key) {
            Err(Error::Occupied(place)) => Err(SiteError::Taken(place)),
            created => Ok(created.map(drop)?),
        }
    }

    /// Opens a site. Its keys are not read until they are needed.
    pub fn open(folder: &Path) -> Result<Self, SiteError> {
        if matches!(folder.join(CONFIGURATION).try_exists(), Ok(false)) {
            return Err(SiteError::Missing(folder.into()));
        }
        Self::from_text(folder, &read_text(&folder.join(CONFIGURATION))?)
    }

    /// Opens the site that is named, which must exist, or else this user's, if there is one.
    pub fn open_if_any(named: Option<&Path>) -> Result<Option<Self>, SiteError> {
        let Some(folder) = named.map(PathBuf::from).or_else(Self::default_folder) else {
            return Ok(None);
        };
        match Self::open(&folder) {
            Err(SiteError::Missing(_)) if named.is_none() => Ok(None),
            opened => opened.map(Some),
        }
    }

    fn from_text(folder: &Path, text: &str) -> Result<Self, SiteError> {
        let configuration = Configuration::parse(text, folder)?;
        Ok(Self { folder: folder.into(), configuration, prompt: |_| None })
    }

    /// Says how to ask for the site key's passphrase, if it has one that neither
    /// `passphrase_file` nor `TAGVOUCH_SITE_PASSPHRASE` gives.
    #[must_use]
    pub fn with_prompt(self, prompt: fn(&Path) -> Option<Zeroizing<String>>) -> Self {
        Self { prompt, ..self }
    }

    /// The site's folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Unlocks the registry with the site key.
    pub fn registry(&self) -> Result<Registry, SiteError> {
        Ok(self.key_file()?.open(self.registry_location())?)
    }

    /// Where the registry is kept.
    pub fn registry_location(&self) -> &Location {
        &self.configuration.registry
    }

    /// The site key's file, with its passphrase if it has one.
    pub fn key_file(&self) -> Result<KeyFile, SiteError> {
        let path = &self.configuration.site_key;
        if *path != self.folder.join(SITE_KEY) {
            secret::check_file("site_key", path)?;
        }
        self.key_file_at(path)
    }

    /// Another key file, such as an earlier one, with a passphrase from the same sources.
    pub fn key_file_at(&self, path: &Path) -> Result<KeyFile, SiteError> {
        let file = KeyFile::new(path);
        if !file.is_locked() {
            return Ok(file);
        }
        let passphrase = match (env::var(PASSPHRASE_VARIABLE), &self.configuration.passphrase_file)
        {
            (Ok(passphrase), _) => passphrase.into(),
            (_, Some(source)) => {
                secret::check_file("passphrase_file", source)?;
                read_text(source)?.into()
            }
            _ => (self.prompt)(path).ok_or_else(|| Error::Locked(path.into()))?,
        };
        Ok(file.with_passphrase(passphrase.trim_end_matches(['\r', '\n'])))
    }

    /// The folder of the site's [`Authority`] and of the certificates that it has issued.
    pub fn certificates(&self) -> PathBuf {
        self.folder.join(CERTIFICATES)
    }

    /// The settings for one end of a link: its own certificate, trust in the site's CA, and the
    /// demand that the peer be the other kind of end.
    pub fn tls(&self, role: Role) -> TlsSettings {
        let (cert, key) = self.identity(role);
        let mut settings = TlsSettings::default();
        settings.ca = Some(self.certificates().join("ca.pem"));
        settings.crl = Some(self.certificates().join("crl.pem"));
        // Outside the certificates' folder, which is copied from machine to machine.
        settings.known_revocations = Some(self.folder.join(KNOWN_REVOCATIONS));
        settings.cert = Some(cert);
        settings.key = Some(key);
        settings.expect = Some(role.peer());
        settings.known_readers = (role == Role::Client).then(|| self.folder.join(KNOWN_READERS));
        settings
    }

    fn identity(&self, role: Role) -> (PathBuf, PathBuf) {
        let stem = self.certificates().join(if role == Role::Client { "client" } else { "reader" });
        (stem.with_extension("pem"), stem.with_extension("key"))
    }
}
