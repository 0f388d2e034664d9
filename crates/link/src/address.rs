//! Where a reader or a listener is, and whether it speaks TLS.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::str::FromStr;

use rustls::pki_types::DnsName;
use tagvouch_text::safe;

/// IANA's ports for `llrp` and `encrypted-llrp`.
const PLAIN_PORT: u16 = 5084;
const SECURE_PORT: u16 = 5085;

/// `llrps://host[:5085]` or `llrp://host[:5084]`. A bare `host[:port]` means `llrps://`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address {
    host: String,
    port: u16,
    secure: bool,
}

impl Address {
    /// Whether the link uses TLS.
    pub fn is_secure(&self) -> bool {
        self.secure
    }

    /// The host name in lower case, or the IP address without brackets.
    pub fn host(&self) -> &str {
        &self.host
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Whether only this machine can reach it: a loopback address, or `localhost`.
    pub fn is_loopback(&self) -> bool {
        let address = self.host.parse::<IpAddr>();
        address.map_or(self.host == "localhost", |address| address.to_canonical().is_loopback())
    }

    pub(crate) fn with_port(&self, port: u16) -> Self {
        Self { port, ..self.clone() }
    }

    /// The host without an IPv6 zone, which no certificate carries.
    pub(crate) fn name(&self) -> &str {
        self.host.split('%').next().unwrap_or_default()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.secure { "llrps" } else { "llrp" };
        let (open, close) = if self.host.contains(':') { ("[", "]") } else { ("", "") };
        f.pad(&format!("{scheme}://{open}{}{close}:{}", self.host, self.port))
    }
}

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        parse(text.trim()).map_err(|problem| AddressError { text: safe::address(text), problem })
    }
}

/// Why text is not an [`Address`]. It leaves out any part of the text that may be a secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("\"{text}\" is not an address: {problem}; write llrps://HOST[:PORT] or llrp://HOST[:PORT]")]
pub struct AddressError {
    text: String,
    problem: Malformed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, derive_more::Display)]
struct Malformed(&'static str);

fn parse(text: &str) -> Result<Address, Malformed> {
    let (scheme, rest) = text.split_once("://").unwrap_or(("llrps", text));
    let (secure, default_port) = match scheme.to_ascii_lowercase().as_str() {
        "llrps" => (true, SECURE_PORT),
        "llrp" => (false, PLAIN_PORT),
        _ => return Err(Malformed("the scheme is neither llrps nor llrp")),
    };
    let rest = rest.strip_suffix('/').unwrap_or(rest);
    if rest.contains(['/', '@', '?', '#']) {
        return Err(Malformed("it takes no user, path or query"));
    }
    let (host, tail) = match rest.strip_prefix('[') {
        Some(inner) => {
            let (host, tail) =
                inner.split_once(']').ok_or(Malformed("the closing bracket is missing"))?;
            (ipv6(host).ok_or(Malformed("the brackets do not hold an IPv6 address"))?, tail)
        }
        None if rest.matches(':').count() > 1 => {
            return Err(Malformed("an IPv6 address goes in brackets"));
        }
        None => {
            let (host, tail) = rest.split_at(rest.find(':').unwrap_or(rest.len()));
            if host.is_empty() {
                return Err(Malformed("the host is missing"));
            }
            if host.parse::<IpAddr>().is_err() && DnsName::try_from(host).is_err() {
                return Err(Malformed("the host is neither a name nor an IP address"));
            }
            (host.to_ascii_lowercase(), tail)
        }
    };
    let port = match tail {
        "" => Some(default_port),
        _ => tail.strip_prefix(':').and_then(|port| port.parse().ok()),
    };
    let port = port.ok_or(Malformed("the port is not a number from 0 to 65535"))?;
    Ok(Address { host, port, secure })
}

/// The canonical form, keeping the zone of a link-local address (`fe80::1%eth0`).
fn ipv6(text: &str) -> Option<String> {
    let (address, zone) = text.split_at(text.find('%').unwrap_or(text.len()));
    let plain = zone.chars().skip(1).all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    let address = address.parse::<Ipv6Addr>().ok().filter(|_| plain && zone != "%")?;
    Some(format!("{address}{zone}"))
}

/// An IPv4 peer of a dual-stack listener, shown as IPv4.
pub(crate) fn canonical(mut peer: SocketAddr) -> SocketAddr {
    peer.set_ip(peer.ip().to_canonical());
    peer
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn every_form_is_understood() {
        for (text, full) in [
            ("dock-1", "llrps://dock-1:5085"),
            ("Dock-1:99", "llrps://dock-1:99"),
            (" LLRP://10.0.0.7/ ", "llrp://10.0.0.7:5084"),
            ("llrps://[0:0::1]", "llrps://[::1]:5085"),
            ("[fe80::1%eth0]:7", "llrps://[fe80::1%eth0]:7"),
        ] {
            assert_eq!(text.parse::<Address>().unwrap().to_string(), full);
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (text, problem) in [
            ("", "host is missing"),
            ("http://a", "scheme"),
            ("::1", "brackets"),
            ("[::1", "closing bracket"),
            ("[::1]5", "port"),
            ("a:65536", "port"),
            ("a b", "neither a name"),
            ("10.0.0.256", "neither a name"),
            ("llrp://me@a", "no user"),
        ] {
            let error = text.parse::<Address>().unwrap_err().to_string();
            assert!(error.contains(problem), "{error}");
        }
    }

    proptest! {
        #![proptest_config(tagvouch_testkit::seeded(2000))]
        #[test]
        fn what_parses_survives_a_round_trip(text in r"(llrps?://)?\[?[aF1:.%é]{0,6}\]?(:[0-9]{0,6})?") {
            if let Ok(address) = text.parse::<Address>() {
                prop_assert_eq!(address.to_string().parse(), Ok(address));
            }
        }
    }
}
