//! What a Python program can do about the errors of a link or a site.

use std::fmt::Display;

use tagvouch_link::{LinkError, Remedy, SettingsError};
use tagvouch_registry::Flaw;
use tagvouch_site::{FileError, ImportError, SiteError};

use crate::error::Error;

pub(crate) fn with_remedies(message: impl Display, remedies: &[Remedy]) -> String {
    Remedy::append(message, remedies, |remedy| {
        Some(match remedy {
            Remedy::Issue | Remedy::DialName => return None,
            Remedy::Certificate => "cert= and key=".into(),
            Remedy::Key => "key=".into(),
            Remedy::Ca => "ca=".into(),
            Remedy::CaOrPin => "ca= or pin=".into(),
            Remedy::PinCaller(print) | Remedy::PinDialled(print) => format!("pin='{print}'"),
            Remedy::Allow => "allow=".into(),
            Remedy::ServerName => "server_name=".into(),
            Remedy::LegacyProfile => "tls_profile='legacy'".into(),
        })
    })
}

impl From<LinkError> for Error {
    fn from(error: LinkError) -> Self {
        Self::reader(with_remedies(&error, error.remedies()))
    }
}

impl From<SettingsError> for Error {
    fn from(error: SettingsError) -> Self {
        Self::input(with_remedies(&error, error.remedies()))
    }
}

impl From<SiteError> for Error {
    fn from(error: SiteError) -> Self {
        match error {
            SiteError::Missing(_) => {
                Self::site(format!("{error}; make one with Site.init(), or name one with site="))
            }
            _ => Self::site(error),
        }
    }
}

impl From<ImportError> for Error {
    fn from(error: ImportError) -> Self {
        let advice = match error {
            ImportError::Registry(error) => return error.into(),
            ImportError::Read(..) => return Self::site(error),
            ImportError::File(_, FileError::NotText(..)) => ", as in encoding='windows-1252'",
            ImportError::File(_, FileError::NoSheets) => "; leave out sheet=",
            ImportError::File(_, FileError::SeveralSheets(_)) => "; choose one with sheet=",
            _ => "",
        };
        Self::input(format!("{error}{advice}"))
    }
}

impl From<tagvouch_registry::Error> for Error {
    fn from(error: tagvouch_registry::Error) -> Self {
        use tagvouch_registry::Error::{AlteredKey, BadRows, NotEnrolled};
        match &error {
            BadRows(bad) if bad.rows().iter().any(|row| matches!(row.flaw, Flaw::Conflict(_))) => {
                Self::input(format!(
                    "{error}; replace=True overwrites tags that are enrolled already"
                ))
            }
            BadRows(_) | NotEnrolled(_) => Self::input(error),
            AlteredKey(..) => Self::site(format!("{error}; enrol it again with replace=True")),
            _ => Self::site(error),
        }
    }
}
