//! What would mend a failure, where that takes a setting or a tool that each front names its own way.

use std::fmt;

use crate::Fingerprint;

/// One way to mend a failure. It displays as advice that names no flag, key or command.
#[derive(Debug, Clone, Copy, PartialEq, Eq, derive_more::Display)]
pub enum Remedy {
    /// The peer gets a certificate from this end's CA.
    #[display("issue it a new certificate from your CA")]
    Issue,
    /// Set [`cert`](crate::TlsSettings::cert).
    #[display("give this end's certificate")]
    Certificate,
    /// Set [`key`](crate::TlsSettings::key).
    #[display("name the key's file")]
    Key,
    /// Set [`ca`](crate::TlsSettings::ca).
    #[display("name its CA")]
    Ca,
    /// Set that, or [`pins`](crate::TlsSettings::pins).
    #[display("say whom to trust")]
    CaOrPin,
    /// Pin a caller's certificate.
    #[display("check its fingerprint and accept it")]
    PinCaller(Fingerprint),
    /// Pin a dialled peer's certificate, which can also be done among the known readers.
    #[display("check its fingerprint and accept it")]
    PinDialled(Fingerprint),
    /// Add to [`allow`](crate::TlsSettings::allow).
    #[display("if it should be, add it")]
    Allow,
    /// Dial another address.
    #[display("dial a name that it carries")]
    DialName,
    /// Set [`server_name`](crate::TlsSettings::server_name).
    #[display("give that name")]
    ServerName,
    /// Use [`Profile::Legacy`](crate::Profile::Legacy).
    #[display("if its firmware is old, accept weaker TLS")]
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
