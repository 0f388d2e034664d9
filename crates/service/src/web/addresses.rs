//! Whose request it is, also behind a proxy, and how often each address may ask.

use std::hash::{BuildHasher, RandomState};
use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroU32;

use axum::http::HeaderMap;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use ipnet::IpNet;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

pub(crate) const FORWARDED_FOR: &str = "x-forwarded-for";

/// The reverse proxies whose headers are believed.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Proxies(Vec<IpNet>);

/// Addresses share 65,536 allowances by a secret hash, so a flood from many takes no more memory,
/// and nobody can choose whose allowance they share.
pub(crate) struct AddressLimit {
    limiter: DefaultKeyedRateLimiter<u16>,
    hasher: RandomState,
}

impl Proxies {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn has(&self, address: IpAddr) -> bool {
        self.0.iter().any(|network| network.contains(&address))
    }

    /// Each proxy appends its own peer, so the last address that is no proxy's is the last that
    /// can be believed.
    pub(crate) fn client(&self, peer: IpAddr, headers: &HeaderMap) -> IpAddr {
        let lines = headers.get_all(FORWARDED_FOR).into_iter().rev();
        let hops = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b','));
        let mut hops = hops.map_while(|hop| {
            let hop = str::from_utf8(hop).ok()?.trim();
            hop.parse().or_else(|_| hop.parse().map(|with_port: SocketAddr| with_port.ip())).ok()
        });
        let mut client = peer;
        while self.has(client)
            && let Some(hop) = hops.next()
        {
            client = hop.to_canonical();
        }
        client
    }
}

impl<'de> Deserialize<'de> for Proxies {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let network = |text: String| {
            let parsed = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
            parsed.map_err(|_| {
                D::Error::custom("a proxy is an IP address, or a network like \"10.0.0.0/8\"")
            })
        };
        Vec::deserialize(input)?.into_iter().map(network).collect::<Result<_, _>>().map(Self)
    }
}

impl AddressLimit {
    /// An address that has rested may use the allowance of this many `seconds` at once.
    pub(crate) fn new(per_second: NonZeroU32, seconds: NonZeroU32) -> Self {
        let quota = Quota::per_second(per_second).allow_burst(per_second.saturating_mul(seconds));
        Self { limiter: RateLimiter::keyed(quota), hasher: RandomState::new() }
    }

    pub(crate) fn allows(&self, address: IpAddr) -> bool {
        self.limiter.check_key(&(self.hasher.hash_one(subscriber(address)) as u16)).is_ok()
    }
}

/// One customer has a whole /64 of IPv6.
pub(super) fn subscriber(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(address) => IpAddr::V6((address.to_bits() >> 64 << 64).into()),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_proxy_can_name_the_client() {
        let proxies: Proxies = serde_json::from_str(r#"["127.0.0.1", "10.0.0.0/8"]"#).unwrap();
        for (peer, lines, client) in [
            ("192.0.2.9", &["192.0.2.1"][..], "192.0.2.9"),
            ("127.0.0.1", &[], "127.0.0.1"),
            ("127.0.0.1", &["192.0.2.1, 192.0.2.2"], "192.0.2.2"),
            ("127.0.0.1", &["192.0.2.1", "192.0.2.2:4711, 10.1.2.3"], "192.0.2.2"),
            ("127.0.0.1", &["junk, ::ffff:192.0.2.2"], "192.0.2.2"),
            ("127.0.0.1", &["192.0.2.1, unknown"], "127.0.0.1"),
        ] {
            let mut headers = HeaderMap::new();
            lines.iter().for_each(|line| _ = headers.append(FORWARDED_FOR, line.parse().unwrap()));
            assert_eq!(proxies.client(peer.parse().unwrap(), &headers).to_string(), client);
        }
    }

    #[test]
    fn a_subscribers_addresses_share_one_allowance() {
        let limit = AddressLimit::new(NonZeroU32::MIN, NonZeroU32::new(5).unwrap());
        let allowed =
            (0..99).filter(|host| limit.allows([0x2001, 0xDB8, 0, 0, 0, 0, 0, *host].into()));
        assert!((5..10).contains(&allowed.count()));
    }
}
