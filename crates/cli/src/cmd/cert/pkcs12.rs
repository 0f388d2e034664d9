use std::path::PathBuf;

use anyhow::ensure;
use tagvouch_link::Profile;
use tagvouch_site::Issued;
use zeroize::Zeroizing;

use super::context::{Context, refuse_existing};
use crate::secret;

const VARIABLE: &str = "TAGVOUCH_PKCS12_PASSWORD";

/// Pack a certificate and its key as PKCS#12, for a reader to import
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tagvouch cert export reader --out reader.pfx")]
pub(super) struct Export {
    /// A name in the CA's folder, or a certificate's file
    #[arg(value_name = "NAME|FILE")]
    certificate: String,
    /// Its key [default: beside it, ending in .key; or else in the same file]
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// The file to write [default: beside it, ending in .p12]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    protection: Protection,
}

impl Export {
    pub(super) fn run(self, context: &Context) -> anyhow::Result<()> {
        secret::check_file("--key", self.key.as_deref())?;
        let cert = context.find(&self.certificate)?;
        let beside = Some(cert.with_extension("key")).filter(|key| key.exists());
        let issued =
            context.authority()?.load(&cert, self.key.or(beside).as_ref().unwrap_or(&cert))?;
        ensure!(!issued.info().is_ca, "that is the CA itself, whose key no reader may have");
        let bundle = self.out.unwrap_or_else(|| cert.with_extension("p12"));
        refuse_existing(&bundle)?;
        issued.save_pkcs12(&bundle, &self.protection.password()?, self.protection.profile())?;
        context.print_certificate(issued.info(), &[&bundle])
    }
}

// A password is never an argument, which other users can see.
#[derive(clap::Args)]
pub(super) struct Protection {
    /// The PKCS#12 password's file, or - for standard input [default: $TAGVOUCH_PKCS12_PASSWORD, or a prompt]
    #[arg(long, value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// Protect the PKCS#12 file with 3DES and SHA-1, which are weak, for old firmware
    #[arg(long)]
    legacy_pkcs12: bool,
}

impl Protection {
    pub(super) fn is_asked_for(&self) -> bool {
        self.password_file.is_some() || self.legacy_pkcs12
    }

    pub(super) fn profile(&self) -> Profile {
        if self.legacy_pkcs12 { Profile::Legacy } else { Profile::Modern }
    }

    pub(super) fn password(&self) -> anyhow::Result<Zeroizing<String>> {
        let otherwise =
            format!("give the PKCS#12 file's password with --password-file or {VARIABLE}");
        let ask = || secret::ask_for_new("Password for the PKCS#12 file", &otherwise);
        let password = secret::given("--password-file", self.password_file.as_deref(), VARIABLE)?
            .map_or_else(ask, Ok)?;
        Issued::check_password(&password)?;
        Ok(password)
    }
}
