//! The TLS libraries behind one interface, with fresh certificates for each row.

#[cfg(feature = "legacy-tls")]
mod certificates;
#[cfg(feature = "tls-study")]
mod mbed;
mod modern;
#[cfg(feature = "legacy-tls")]
mod system;

use std::io::{Read, Write};
use std::sync::Arc;

use super::rows::{Library, Row, Setup};
use super::wire::Wire;
use crate::Failure;

/// The name in the reader's certificate, which the client checks.
const READER: &str = "reader";
const CLIENT: &str = "client";
const ANONYMOUS: &str = "the peer presented no certificate";

/// Both ends' settings for one row.
pub(super) trait Stack: Send + Sync {
    /// Runs one end's handshake, in which it verifies the other's certificate.
    fn handshake(&self, end: End, wire: Wire) -> Result<Box<dyn Channel>, Failure>;
}

/// A link whose handshake is done.
pub(super) trait Channel: Read + Write {
    /// The version and suite as the library reports them. It fails if TLS was not mutual.
    fn negotiated(&self) -> Result<String, Failure>;
}

#[derive(Clone, Copy)]
pub(super) enum End {
    Client,
    Reader,
}

/// Why a row has no figures.
#[derive(Clone, PartialEq, derive_more::Display)]
pub(super) enum Unavailable {
    #[display("needs the {_0} feature")]
    Feature(&'static str),
    /// The library would not do it, for this reason.
    #[display("unavailable on this system")]
    Refused(String),
}

#[derive(Default)]
pub(super) struct Stacks {
    #[cfg(feature = "legacy-tls")]
    keys: certificates::Keys,
}

impl Stacks {
    pub(super) fn prepare(&mut self, row: &Row) -> Result<Arc<dyn Stack>, Unavailable> {
        let prepared = match (row.setup, row.library()) {
            (Setup::Plain, _) => return Ok(Arc::new(Plain)),
            (Setup::Modern(handshake, key), _) => modern::prepare(handshake, key),
            #[cfg(feature = "legacy-tls")]
            (Setup::Old(old), Library::OpenSsl) => system::prepare(old, &mut self.keys),
            #[cfg(feature = "tls-study")]
            (Setup::Old(old) | Setup::Control(old), Library::MbedTls) => {
                mbed::prepare(old, &mut self.keys)
            }
            (_, Library::OpenSsl) => return Err(Unavailable::Feature("legacy-tls")),
            _ => return Err(Unavailable::Feature("tls-study")),
        };
        prepared.map_err(|cause| Unavailable::Refused(cause.to_string()))
    }
}

struct Plain;

impl Stack for Plain {
    fn handshake(&self, _: End, wire: Wire) -> Result<Box<dyn Channel>, Failure> {
        Ok(Box::new(wire))
    }
}

impl Channel for Wire {
    fn negotiated(&self) -> Result<String, Failure> {
        Ok("plain TCP".into())
    }
}
