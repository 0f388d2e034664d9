//! The system's OpenSSL, for the paper's rows with RSA, DHE and ECDHE.

use std::io::Cursor;
use std::sync::Arc;

use openssl::bn::BigNum;
use openssl::dh::Dh;
use openssl::ssl::{
    Ssl, SslContext, SslMethod, SslMode, SslOptions, SslSessionCacheMode, SslStream, SslVerifyMode,
    SslVersion,
};

use super::certificates::Keys;
use super::{ANONYMOUS, Channel, End, READER, Stack};
use crate::Failure;
use crate::tls_study::rows::{Exchange, Key, Old};
use crate::tls_study::wire::Wire;

/// In the order of [`End`].
struct OpenSsl([SslContext; 2]);

pub(super) fn prepare(old: Old, keys: &mut Keys) -> Result<Arc<dyn Stack>, Failure> {
    // Naming a suite takes the place of the system's list. A system that has switched off
    // finite-field Diffie-Hellman or DSA has the last word, so it is asked first.
    let finite_field = finite_field_suite(old);
    if let Some(suite) = finite_field
        && !offered_by_default()?.contains(&suite)
    {
        return Err("the system's OpenSSL is set not to offer the suite".into());
    }
    let suite = match old.exchange {
        Exchange::RsaTransport => format!("AES{}-SHA", old.aes),
        other => format!("{}-AES{}-SHA", other.to_string().replace('_', "-"), old.aes),
    };
    let certificates = keys.certify(old)?;
    let [client, reader] = certificates.ends.map(|(certificate, key)| -> Result<_, Failure> {
        let mut builder = SslContext::builder(SslMethod::tls())?;
        // For this context alone: SHA-1, TLS 1.0 and RSA-1024 need level 0.
        builder.set_security_level(0);
        builder.set_min_proto_version(Some(SslVersion::TLS1))?;
        builder.set_max_proto_version(Some(SslVersion::TLS1))?;
        builder.set_cipher_list(&suite)?;
        if finite_field.is_some() {
            let (prime, generator) = (BigNum::get_rfc3526_prime_2048()?, BigNum::from_u32(2)?);
            builder.set_tmp_dh(&*Dh::from_pqg(prime, None, generator)?)?;
        } else {
            builder.set_groups_list(if old.key == Key::Ec(224) { "P-224" } else { "P-256" })?;
        }
        builder.set_options(SslOptions::NO_TICKET);
        builder.set_session_cache_mode(SslSessionCacheMode::OFF);
        builder.set_mode(SslMode::AUTO_RETRY | SslMode::NO_AUTO_CHAIN);
        builder.set_read_ahead(true);
        builder.cert_store_mut().add_cert(certificates.authority.clone())?;
        builder.set_verify(SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT);
        builder.set_certificate(&certificate)?;
        builder.set_private_key(&key)?;
        Ok(builder.build())
    });
    Ok(Arc::new(OpenSsl([client?, reader?])))
}

/// The suite's number in IANA's registry, if its key exchange is finite-field Diffie-Hellman.
fn finite_field_suite(old: Old) -> Option<u16> {
    match (old.exchange, old.aes) {
        (Exchange::DheDss, 128) => Some(0x32),
        (Exchange::DheRsa, 128) => Some(0x33),
        (Exchange::DheDss, _) => Some(0x38),
        (Exchange::DheRsa, _) => Some(0x39),
        _ => None,
    }
}

/// The suites in the ClientHello of a context that has the system's settings and no others.
fn offered_by_default() -> Result<Vec<u16>, Failure> {
    /// The headers of the record and the message, the version and the random bytes.
    const SESSION_ID: usize = 5 + 4 + 2 + 32;
    let context = SslContext::builder(SslMethod::tls_client())?.build();
    let mut stream = SslStream::new(Ssl::new(&context)?, Cursor::new(Vec::new()))?;
    // It writes its hello to memory, and then fails for want of an answer.
    let _ = stream.connect();
    let hello = stream.get_ref().get_ref();
    let suites = hello.get(SESSION_ID).and_then(|length| {
        let (length, rest) =
            hello.get(SESSION_ID + 1 + usize::from(*length)..)?.split_first_chunk()?;
        rest.get(..u16::from_be_bytes(*length).into())
    });
    let suites = suites.ok_or("the system's OpenSSL starts no handshake")?;
    Ok(suites.as_chunks().0.iter().map(|suite| u16::from_be_bytes(*suite)).collect())
}

impl Stack for OpenSsl {
    fn handshake(&self, end: End, wire: Wire) -> Result<Box<dyn Channel>, Failure> {
        let mut ssl = Ssl::new(&self.0[end as usize])?;
        match end {
            End::Client => {
                ssl.param_mut().set_host(READER)?;
                ssl.set_connect_state();
            }
            End::Reader => ssl.set_accept_state(),
        }
        let mut stream = SslStream::new(ssl, wire)?;
        stream.do_handshake()?;
        Ok(Box::new(stream))
    }
}

impl Channel for SslStream<Wire> {
    fn negotiated(&self) -> Result<String, Failure> {
        let ssl = self.ssl();
        ssl.peer_certificate().ok_or(ANONYMOUS)?;
        let version = ssl.version_str().replace("TLSv1.", "TLS 1.").replace("TLSv1", "TLS 1.0");
        let suite =
            ssl.current_cipher().and_then(|suite| suite.standard_name()).ok_or("no suite")?;
        Ok(format!("{version} {suite}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_systems_suites_are_those_that_its_own_program_lists() {
        let Some(mut openssl) = tagvouch_testkit::program("openssl") else { return };
        let listing = openssl.args(["ciphers", "-s", "-V"]).output().unwrap().stdout;
        let listing = String::from_utf8(listing).unwrap();
        let number = |line: &str| {
            u16::from_str_radix(&line.trim()[..9].replace("0x", "").replace(',', ""), 16).unwrap()
        };
        let mut offered = offered_by_default().unwrap();
        // TLS_EMPTY_RENEGOTIATION_INFO_SCSV is a signal, and no suite.
        offered.retain(|suite| *suite != 0xFF);
        assert_eq!(offered, listing.lines().map(number).collect::<Vec<_>>());
    }
}
