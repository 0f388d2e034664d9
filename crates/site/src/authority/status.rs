use std::collections::HashMap;
use std::time::SystemTime;

use super::Record;

/// How an issued certificate stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    Valid,
    /// In force, but due for renewal.
    Expiring,
    Expired,
    #[strum(to_string = "not yet valid")]
    NotYetValid,
    /// Its holder has a later one.
    Superseded,
    Revoked,
}

impl Status {
    /// That of each record in an authority's [list](super::Authority::list).
    pub fn of(records: &[Record], now: SystemTime) -> Vec<Self> {
        let holder = |Record { certificate, .. }: &Record| {
            (certificate.name.to_lowercase(), certificate.role.map(|role| role.to_string()))
        };
        let standing = records.iter().enumerate().filter(|(_, record)| record.revoked.is_none());
        let latest: HashMap<_, _> =
            standing.map(|(place, record)| (holder(record), place)).collect();
        let status = |(place, record): (usize, &Record)| match &record.certificate {
            _ if record.revoked.is_some() => Self::Revoked,
            _ if latest[&holder(record)] != place => Self::Superseded,
            certificate if now > certificate.not_after => Self::Expired,
            certificate if now < certificate.not_before => Self::NotYetValid,
            certificate if certificate.expiry_warning(now).is_some() => Self::Expiring,
            _ => Self::Valid,
        };
        records.iter().enumerate().map(status).collect()
    }
}
