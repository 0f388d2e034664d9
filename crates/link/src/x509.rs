//! The parts of X.509 structures, which a CA reads too.

use std::net::IpAddr;

use tagvouch_text::safe::for_terminal;
use x509_parser::prelude::{FromDer, GeneralName, X509Certificate, X509Name};

/// The certificate that is the whole of `der`.
pub fn parse(der: &[u8]) -> Option<X509Certificate<'_>> {
    X509Certificate::from_der(der).ok().filter(|(rest, _)| rest.is_empty()).map(|parsed| parsed.1)
}

/// A subject or an issuer, safe to print.
pub(crate) fn distinguished(name: &X509Name<'_>) -> String {
    for_terminal(&name.to_string()).into_owned()
}

/// The last common name in a subject, safe to print.
pub fn common_name(name: &X509Name<'_>) -> Option<String> {
    Some(for_terminal(name.iter_common_name().last()?.as_str().ok()?).into_owned())
}

/// An alternative name, if it is a DNS name or an IP address.
pub fn host(name: &GeneralName<'_>) -> Option<String> {
    match *name {
        GeneralName::DNSName(name) => Some(for_terminal(name).into_owned()),
        GeneralName::IPAddress(bytes) => {
            let four = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
            let address = four.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from));
            Some(address.ok()?.to_string())
        }
        _ => None,
    }
}

/// Whether two host names or addresses mean the same.
pub fn same_name(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|name| name.trim().trim_end_matches('.'));
    match (one.parse::<IpAddr>(), other.parse::<IpAddr>()) {
        (Ok(one), Ok(other)) => one == other,
        _ => one.eq_ignore_ascii_case(other),
    }
}
