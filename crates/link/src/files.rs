//! Certificate and key files as people save them, and writing files in one step.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tagvouch_text::draft::{Draft, Readers};
use tagvouch_text::{encoding, file};
use zeroize::Zeroizing;

use crate::SettingsError;
use crate::x509;

/// The DER of 1.2.840.113549.1, under which the PKCS standards number themselves.
const PKCS: &[u8] = b"\x2A\x86\x48\x86\xF7\x0D\x01";

/// A file's bytes; and its text, tidied, if it is PEM.
struct Saved {
    bytes: Zeroizing<Vec<u8>>,
    pem: Option<Zeroizing<String>>,
}

impl Saved {
    fn read(path: &Path) -> Result<Self, SettingsError> {
        let bytes = Zeroizing::new(file::read(path, file::TEXT_LIMIT)?);
        let text = Zeroizing::new(encoding::decode(&bytes).into_owned());
        let pem = text.contains("-----BEGIN ").then(|| tidy(&text));
        let saved = Self { bytes, pem };
        if saved.opens_with_pkcs(7) {
            let problem = "is a PKCS#12 or PKCS#7 file; convert it to PEM with `openssl pkcs12 \
                           -nodes` or `openssl pkcs7 -print_certs`";
            return Err(SettingsError::content(path, problem));
        }
        Ok(saved)
    }

    /// Whether binary content starts with an identifier from PKCS #`number`.
    fn opens_with_pkcs(&self, number: u8) -> bool {
        let wanted = [PKCS, &[number]].concat();
        self.pem.is_none() && self.bytes.windows(wanted.len()).take(16).any(|at| at == wanted)
    }
}

/// Undoes what pasting and `cat` do: indentation, inner byte-order marks, joined marker lines.
fn tidy(text: &str) -> Zeroizing<String> {
    let mut tidied = Zeroizing::new(String::with_capacity(text.len() + 64));
    for line in text.split(['\r', '\n', '\u{FEFF}']).map(str::trim) {
        let (first, second) = line.split_at(line.find("----------BEGIN").map_or(0, |at| at + 5));
        for part in [first, second].into_iter().filter(|part| !part.is_empty()) {
            tidied.extend([part, "\n"]);
        }
    }
    tidied
}

/// Every PEM block of one kind in a file, or the whole of a DER file. There is at least one.
pub fn blocks<T>(path: &Path, what: &str) -> Result<Vec<T>, SettingsError>
where
    T: PemObject + From<Vec<u8>>,
{
    let saved = Saved::read(path)?;
    let found = match &saved.pem {
        Some(text) => {
            // Java and Windows label a request differently from RFC 7468.
            let text = Zeroizing::new(text.replace(" NEW CERTIFICATE ", " CERTIFICATE "));
            let found: Result<_, _> = T::pem_slice_iter(text.as_bytes()).collect();
            found.map_err(|error| damaged(path, &error))?
        }
        None if saved.bytes.first() == Some(&0x30) => vec![saved.bytes.to_vec().into()],
        None => Vec::new(),
    };
    if found.is_empty() {
        Err(SettingsError::content(path, format!("holds no {what} in PEM or DER form")))
    } else {
        Ok(found)
    }
}

/// The certificates in a file. There is at least one, and each parses.
pub fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, SettingsError> {
    let found: Vec<CertificateDer<'_>> = blocks(path, "certificate")?;
    match found.iter().position(|der| x509::parse(der).is_none()) {
        Some(index) => {
            let problem = format!("is damaged: entry {} is not an X.509 certificate", index + 1);
            Err(SettingsError::content(path, problem))
        }
        None => Ok(found),
    }
}

type Key = Zeroizing<PrivateKeyDer<'static>>;

pub(crate) fn private_key(path: &Path) -> Result<Key, SettingsError> {
    optional_private_key(path)?.ok_or_else(|| SettingsError::NoKey(path.into()))
}

pub fn optional_private_key(path: &Path) -> Result<Option<Key>, SettingsError> {
    let saved = Saved::read(path)?;
    let marked = |text: &str| text.contains("BEGIN ENCRYPTED") || text.contains("4,ENCRYPTED");
    if saved.pem.as_ref().is_some_and(|text| marked(text))
        || saved.opens_with_pkcs(5)
        || saved.opens_with_pkcs(12)
    {
        return Err(SettingsError::EncryptedKey { path: path.into() });
    }
    let key = match saved.pem.as_ref().map(|text| PrivateKeyDer::from_pem_slice(text.as_bytes())) {
        Some(Ok(key)) => Some(key),
        Some(Err(pem::Error::NoItemsFound)) => None,
        Some(Err(error)) => return Err(damaged(path, &error)),
        None => PrivateKeyDer::try_from(&saved.bytes[..]).ok().map(|key| key.clone_key()),
    };
    Ok(key.map(Zeroizing::new))
}

/// The parser's own message is left out, since it may quote a line of a key.
fn damaged(path: &Path, error: &pem::Error) -> SettingsError {
    let cause = match error {
        pem::Error::MissingSectionEnd { .. } => "a PEM block has no END line",
        pem::Error::Base64Decode(_) => "a PEM block is not base64",
        _ => "a PEM block is malformed",
    };
    SettingsError::content(path, format!("is damaged: {cause}; copy the whole file again"))
}

pub fn to_pem(label: &str, der: &[u8]) -> String {
    let block = ::pem::Pem::new(label, der);
    let config = ::pem::EncodeConfig::new().set_line_ending(::pem::LineEnding::LF);
    let text = ::pem::encode_config(&block, config);
    drop(Zeroizing::new(block.into_contents()));
    text
}

/// Reads one of our TOML files of format `version`, or `None` if it does not exist.
pub fn versioned<T: DeserializeOwned>(
    path: &Path,
    version: u32,
) -> Result<Option<T>, SettingsError> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
    }
    if matches!(path.try_exists(), Ok(false)) {
        return Ok(None);
    }
    let text = file::read_text(path)?;
    let malformed = |error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        SettingsError::content(path, format!("is damaged at line {line}: {}", error.message()))
    };
    let found = toml::from_str::<Header>(&text).map_err(malformed)?.version;
    if found != version {
        let problem = format!("has format version {found}, not {version}; use a newer tagvouch");
        return Err(SettingsError::content(path, problem));
    }
    toml::from_str(&text).map(Some).map_err(malformed)
}

/// A file written in full beside its destination, so that no reader ever sees half of it.
pub struct Staged<'a> {
    path: &'a Path,
    draft: Draft,
}

impl<'a> Staged<'a> {
    /// Writes it, making folders as needed.
    pub fn new(path: &'a Path, bytes: &[u8], readers: Readers) -> Result<Self, SettingsError> {
        let stage = || {
            if bytes.len() as u64 > file::TEXT_LIMIT {
                return Err(io::Error::other("it would pass the limit of 16 MiB"));
            }
            fs::create_dir_all(file::folder_of(path))?;
            let mut draft = Draft::new(path, readers)?;
            draft.write_all(bytes)?;
            // Now, so that a full disk shows before the first of several files is replaced.
            draft.file().sync_all()?;
            Ok(draft)
        };
        Ok(Self { path, draft: stage().map_err(|cause| unwritable(path, cause))? })
    }

    /// Puts the file in place, unless one is there.
    pub fn create(self) -> Result<(), SettingsError> {
        self.draft.create().map_err(|cause| unwritable(self.path, cause))
    }

    /// Puts the file in the place of any other.
    pub fn replace(self) -> Result<(), SettingsError> {
        self.draft.replace().map_err(|cause| unwritable(self.path, cause))
    }
}

pub fn unwritable(path: &Path, cause: io::Error) -> SettingsError {
    SettingsError::Write { path: path.into(), cause }
}
