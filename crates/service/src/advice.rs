//! What an operator can change in `serve.toml` about a failed link.

use std::fmt::Display;

use tagvouch_link::Remedy;

pub(crate) fn with_remedies(message: impl Display, remedies: &[Remedy]) -> String {
    Remedy::append(message, remedies, |remedy| {
        Some(match remedy {
            Remedy::Issue | Remedy::DialName => return None,
            Remedy::Certificate => "`cert` and `key`".into(),
            Remedy::Key => "`key`".into(),
            Remedy::Ca => "`ca`".into(),
            Remedy::CaOrPin => "`ca` or `pin`".into(),
            Remedy::PinCaller(print) | Remedy::PinDialled(print) => format!("`pin = '{print}'`"),
            Remedy::Allow => "`allow`".into(),
            Remedy::ServerName => "`server_name`".into(),
            Remedy::LegacyProfile => "`tls_profile = 'legacy'`".into(),
        })
    })
}
