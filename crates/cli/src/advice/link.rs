use std::fmt::Display;

use tagvouch_link::{LinkError, LinkErrorKind, Remedy, SettingsError};

use super::Advice;

pub(super) fn advise(error: &LinkError) -> Advice {
    let bad_usage = error.kind() == LinkErrorKind::InvalidSetting;
    Advice { text: Remedy::advice(error.remedies(), flags), bad_usage }
}

pub(super) fn advise_on_settings(error: &SettingsError) -> Advice {
    let bad_usage = matches!(error, SettingsError::Invalid(_));
    Advice { text: Remedy::advice(error.remedies(), flags), bad_usage }
}

/// For a notice or a finding, which is printed while the command goes on.
pub(crate) fn with_remedies(message: impl Display, remedies: &[Remedy]) -> String {
    Remedy::append(message, remedies, flags)
}

fn flags(remedy: Remedy) -> Option<String> {
    Some(match remedy {
        Remedy::Issue => "`tagvouch cert`".into(),
        Remedy::Certificate => "--cert and --key".into(),
        Remedy::Key => "--key".into(),
        Remedy::Ca => "--ca".into(),
        Remedy::CaOrPin => "--ca or --pin".into(),
        Remedy::PinCaller(print) => format!("--pin {print}"),
        Remedy::PinDialled(print) => format!("`tagvouch cert trust` or --pin {print}"),
        Remedy::Allow => "--allow".into(),
        Remedy::DialName => return None,
        Remedy::ServerName => "--server-name".into(),
        Remedy::LegacyProfile => "--tls-profile legacy".into(),
    })
}
