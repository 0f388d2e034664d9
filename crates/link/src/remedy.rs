//! What would mend a failure, where that takes a setting or a tool that each front names its own way.

use std::fmt;

use crate::Fingerprint;

/// One way to mend a failure. It displays as advice that names no flag, key or command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Remedy {
    /// The peer gets a certificate from this end's CA.
    Issue,
    /// Set [`cert`](crate::TlsSettings::cert).
    Certificate,
    /// Set [`key`](crate::TlsSettings::key).
    Key,
    /// Set [`ca`](crate::TlsSettings::ca).
    Ca,
    /// Set that, or [`pins`](crate::TlsSettings::pins).
    CaOrPin,
    /// Pin a caller's certificate.
    PinCaller(Fingerprint),
    /// Pin a dialled peer's certificate, which can also be done among the known readers.
    PinDialled(Fingerprint),
    /// Add to [`allow`](crate::TlsSettings::allow).
    Allow,
    /// Dial another address.
    DialName,
    /// Set [`server_name`](crate::TlsSettings::server_name).
    ServerName,
    /// Use [`Profile::Legacy`](crate::Profile::Legacy).
    LegacyProfile,
}

impl Remedy {
    /// These alternatives as one piece of advice, each with what `control` calls the means to it.
    pub fn advice(remedies: &[Self], control: impl Fn(Self) -> Option<String>) -> Option<String> {
        let worded = remedies.iter().map(|&remedy| match control(remedy) {
            Some(control) => format!("{remedy} with {control}"),
            None => remedy.to_string(),
        });
        worded.reduce(|advice, other| format!("{advice}, or {other}"))
    }

    /// A message, followed by any such advice.
    pub fn append(
        message: impl fmt::Display,
        remedies: &[Self],
        control: impl Fn(Self) -> Option<String>,
    ) -> String {
        Self::advice(remedies, control)
            .map_or_else(|| message.to_string(), |advice| format!("{message}; {advice}"))
    }
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Issue => "issue it a new certificate from your CA",
            Self::Certificate => "give this end's certificate",
            Self::Key => "name the key's file",
            Self::Ca => "name its CA",
            Self::CaOrPin => "say whom to trust",
            Self::PinCaller(_) | Self::PinDialled(_) => "check its fingerprint and accept it",
            Self::Allow => "if it should be, add it",
            Self::DialName => "dial a name that it carries",
            Self::ServerName => "give that name",
            Self::LegacyProfile => "if its firmware is old, accept weaker TLS",
        })
    }
}
