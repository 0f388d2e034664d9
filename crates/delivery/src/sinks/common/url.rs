//! Sink URLs. No error repeats one, since it may hold a secret.
//!
//! The `url` crate refuses Kafka's list of hosts, and rewrites paths, whose hashes cursors store.

use std::path::PathBuf;

use hyper::http::uri::Authority;
use percent_encoding::percent_decode_str;

use crate::ConfigError::{self, Invalid};

const NO_HOST: ConfigError =
    Invalid("the URL needs a host, like example.com, 10.0.0.5:8883 or [::1]");

pub(crate) struct Url<'a> {
    pub(crate) text: &'a str,
    /// In lower case.
    pub(crate) scheme: String,
    /// All that follows the scheme's colon.
    rest: &'a str,
}

/// A name or an address, and a port.
pub(crate) type Host = (String, u16);

#[derive(Clone, PartialEq)]
pub(crate) struct Endpoint {
    pub(crate) tls: bool,
    /// At least one.
    pub(crate) hosts: Vec<Host>,
    /// The hosts and ports as they were written.
    pub(crate) authority: String,
    /// All that follows, from the `/`.
    pub(crate) path: String,
}

impl<'a> Url<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        let text = text.trim();
        let (scheme, rest) = text.split_once(':').unwrap_or(("", text));
        Self { text, scheme: scheme.to_ascii_lowercase(), rest }
    }

    /// A scheme of one letter is a Windows drive.
    pub(crate) fn is_bare_path(&self) -> bool {
        self.scheme.len() <= 1
    }

    pub(crate) fn path(&self) -> Result<PathBuf, ConfigError> {
        match self.rest.strip_prefix("//").unwrap_or(self.rest) {
            _ if self.is_bare_path() => Ok(self.text.into()),
            "" => Err(ConfigError::NoPath { scheme: self.scheme.clone() }),
            path => Ok(path.into()),
        }
    }

    /// One server. A scheme that ends in `s` means TLS.
    pub(crate) fn server(&self, plain_port: u16, tls_port: u16) -> Result<Endpoint, ConfigError> {
        let endpoint = self.cluster(plain_port, tls_port)?;
        if endpoint.hosts.len() == 1 { Ok(endpoint) } else { Err(NO_HOST) }
    }

    /// One server or several, with commas between them.
    pub(crate) fn cluster(&self, plain_port: u16, tls_port: u16) -> Result<Endpoint, ConfigError> {
        let rest =
            self.rest.strip_prefix("//").ok_or(Invalid("the URL needs // before its host"))?;
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        if authority.contains('@') {
            let rule = "a URL holds no user or password; set `username`, and `password_file` or \
                        `password_env`";
            return Err(Invalid(rule));
        }
        let tls = self.scheme.ends_with('s');
        let default_port = if tls { tls_port } else { plain_port };
        let hosts = authority.split(',').map(|text| host(text, default_port).ok_or(NO_HOST));
        let path = format!("/{}", path.strip_prefix('/').unwrap_or(path));
        let hosts = hosts.collect::<Result<_, _>>()?;
        Ok(Endpoint { tls, hosts, authority: authority.into(), path })
    }
}

fn host(text: &str, default_port: u16) -> Option<Host> {
    let authority: Authority = text.parse().ok()?;
    let port = if authority.host() == text { default_port } else { authority.port_u16()? };
    let name = authority.host().trim_matches(['[', ']']);
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-_:".contains(&byte);
    (port != 0 && !name.is_empty() && name.bytes().all(plain)).then(|| (name.into(), port))
}

impl Endpoint {
    /// The path as the name of a topic.
    pub(crate) fn topic(&self) -> Result<String, ConfigError> {
        if self.path.contains('?') {
            return Err(ConfigError::QueryInUrl);
        }
        let topic = percent_decode_str(&self.path[1..]).decode_utf8();
        Ok(topic.or(Err(Invalid("the topic is not UTF-8")))?.into())
    }
}
