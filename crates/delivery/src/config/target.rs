//! Sink URLs. No error repeats one, since it may hold a secret.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use tagvouch_postgres::Server;

const FORMS: &str = "jsonl:FILE, csv:FILE, epcis:FOLDER, mqtts://HOST/TOPIC, https://HOST/PATH, \
    kafkas://HOST/TOPIC, postgres://USER@HOST/DATABASE or epcis+https://HOST/capture";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Jsonl,
    Csv,
    EpcisFiles,
    EpcisCapture,
    Webhook,
    Mqtt,
    Kafka,
    Postgres,
}

/// Where a sink's events go.
#[derive(Clone, PartialEq)]
pub(crate) enum Target {
    Path(PathBuf),
    Server(Endpoint),
    Database(Server),
}

#[derive(Clone, PartialEq)]
pub(crate) struct Endpoint {
    pub(crate) tls: bool,
    /// One, or for Kafka at least one.
    pub(crate) hosts: Vec<(String, u16)>,
    /// The hosts and ports as they were written.
    pub(crate) authority: String,
    /// All that follows, from the `/`.
    pub(crate) path: String,
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Jsonl => "jsonl",
            Self::Csv => "csv",
            Self::EpcisFiles | Self::EpcisCapture => "epcis",
            Self::Webhook => "webhook",
            Self::Mqtt => "mqtt",
            Self::Kafka => "kafka",
            Self::Postgres => "postgres",
        }
    }
}

impl Target {
    pub(super) fn parse(url: &str) -> Result<(Kind, Self), String> {
        let (scheme, rest) = url.split_once(':').unwrap_or(("", url));
        let server =
            |kind, tls, port| Ok((kind, Self::Server(Endpoint::parse(rest, kind, tls, port)?)));
        let path = |kind| match rest.strip_prefix("//").unwrap_or(rest) {
            "" => Err(format!("{scheme}: needs a path after it")),
            path => Ok((kind, Self::Path(path.into()))),
        };
        match scheme.to_ascii_lowercase().as_str() {
            "jsonl" => path(Kind::Jsonl),
            "csv" => path(Kind::Csv),
            "epcis" => path(Kind::EpcisFiles),
            "file" => path(kind_of_file(rest)?),
            "http" => server(Kind::Webhook, false, 80),
            "https" => server(Kind::Webhook, true, 443),
            "epcis+http" => server(Kind::EpcisCapture, false, 80),
            "epcis+https" => server(Kind::EpcisCapture, true, 443),
            "mqtt" => server(Kind::Mqtt, false, 1883),
            "mqtts" => server(Kind::Mqtt, true, 8883),
            "kafka" => server(Kind::Kafka, false, 9092),
            "kafkas" => server(Kind::Kafka, true, 9093),
            "postgres" | "postgresql" => {
                let server = Server::parse(url).map_err(|error| error.to_string())?;
                Ok((Kind::Postgres, Self::Database(server)))
            }
            // One letter is a Windows drive.
            other if other.len() <= 1 => Ok((kind_of_file(url)?, Self::Path(url.into()))),
            _ => Err(format!("no such kind of sink; write {FORMS}")),
        }
    }

    /// Tells this destination from others, whatever its sink is called.
    pub(super) fn identity(&self) -> String {
        match self {
            Self::Path(path) => {
                std::path::absolute(path).as_ref().unwrap_or(path).display().to_string()
            }
            Self::Server(endpoint) => format!("{}{}", endpoint.authority, endpoint.path),
            Self::Database(server) => server.to_string(),
        }
    }
}

fn kind_of_file(path: &str) -> Result<Kind, String> {
    match tagvouch_text::file::extension(Path::new(path)).as_str() {
        "jsonl" | "ndjson" => Ok(Kind::Jsonl),
        "csv" => Ok(Kind::Csv),
        _ => Err(format!("a sink is a file that ends in .jsonl or .csv, or {FORMS}")),
    }
}

impl Endpoint {
    fn parse(rest: &str, kind: Kind, tls: bool, default_port: u16) -> Result<Self, String> {
        let rest = rest.strip_prefix("//").ok_or("the URL needs // before its host")?;
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        if authority.contains('@') {
            return Err("a URL holds no user or password; set `username`, and `password_file` or \
                `password_env`"
                .into());
        }
        let hosts = authority.split(',').map(|host| host_and_port(host, default_port));
        let hosts = hosts.collect::<Option<Vec<_>>>();
        let hosts = hosts.filter(|hosts| hosts.len() == 1 || kind == Kind::Kafka);
        let hosts =
            hosts.ok_or("the URL needs a host, like example.com, 10.0.0.5:8883 or [::1]")?;
        let path = format!("/{}", path.strip_prefix('/').unwrap_or(path));
        Ok(Self { tls, hosts, authority: authority.into(), path })
    }

    /// The path as the name of a topic.
    pub(crate) fn topic(&self) -> Result<String, String> {
        if self.path.contains('?') {
            return Err("this URL takes no query; on a command line, keys follow a #".into());
        }
        let topic = percent_decode_str(&self.path[1..]).decode_utf8();
        Ok(topic.map_err(|_| "the topic is not UTF-8")?.into())
    }
}

fn host_and_port(text: &str, default_port: u16) -> Option<(String, u16)> {
    let (host, port) = match text.strip_prefix('[') {
        Some(bracketed) => bracketed.split_once(']')?,
        None => text.split_at(text.find(':').unwrap_or(text.len())),
    };
    let port = match port {
        "" => default_port,
        _ => port.strip_prefix(':')?.parse().ok().filter(|port| *port != 0)?,
    };
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-_:".contains(&byte);
    (!host.is_empty() && host.bytes().all(plain)).then(|| (host.into(), port))
}
