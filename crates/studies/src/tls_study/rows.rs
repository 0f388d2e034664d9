//! The combinations of suite and certificate, and the paper's figures for them.

use Exchange::*;
use Hash::*;
use Key::*;

/// The row without TLS.
pub(super) const PLAIN: &str = "none";
/// What tagvouch's own links negotiate.
pub(super) const MODERN: &str = "modern";
pub(super) const RESUMED: &str = "resumed";
/// What the paper's conclusion recommends.
pub(super) const RECOMMENDED: &str = "27";

/// Rows 1 to 26 follow the paper's Table 3, with its overheads on metrics i, iii and iv.
#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    row(PLAIN, Setup::Plain),
    paper("1", RsaTransport, 128, Rsa(1024), Sha512, [419.8, 895.6, 385.0]),
    paper("2", RsaTransport, 256, Rsa(1024), Sha512, [457.2, 942.2, 422.4]),
    paper("3", DheRsa, 256, Rsa(1024), Sha512, [507.5, 986.7, 473.1]),
    paper("4", EcdheRsa, 256, Rsa(1024), Sha512, [483.5, 962.0, 448.1]),
    paper("5", RsaTransport, 128, Rsa(2048), Sha512, [460.1, 947.9, 425.1]),
    paper("6", RsaTransport, 256, Rsa(2048), Sha512, [429.7, 914.6, 394.2]),
    paper("7", DheRsa, 256, Rsa(2048), Sha512, [585.8, 1073.9, 551.3]),
    paper("8", EcdheRsa, 256, Rsa(2048), Sha512, [684.2, 1175.9, 652.1]),
    paper("9", RsaTransport, 256, Rsa(3072), Sha512, [678.6, 1172.0, 642.4]),
    paper("10", DheRsa, 256, Rsa(3072), Sha512, [935.6, 1432.2, 902.4]),
    paper("11", EcdheRsa, 256, Rsa(3072), Sha512, [991.8, 1482.7, 956.1]),
    paper("12", DheRsa, 256, Rsa(1024), Sha1, [494.7, 968.0, 461.3]),
    paper("13", EcdheRsa, 256, Rsa(1024), Sha1, [472.9, 946.0, 438.6]),
    paper("14", DheDss, 256, Dsa(1024), Sha1, [561.6, 1035.2, 527.0]),
    paper("15", EcdheRsa, 256, Rsa(2048), Sha1, [703.1, 1185.4, 668.6]),
    paper("16", EcdheRsa, 256, Rsa(3072), Sha1, [1011.2, 1495.7, 976.5]),
    paper("17", EcdheEcdsa, 256, Ec(224), Sha1, [480.2, 964.6, 445.5]),
    paper("18", EcdhEcdsa, 256, Ec(224), Sha1, [427.4, 905.5, 391.9]),
    paper("19", EcdheEcdsa, 256, Ec(256), Sha1, [464.7, 951.1, 429.1]),
    paper("20", EcdhEcdsa, 256, Ec(256), Sha1, [440.4, 931.2, 405.7]),
    paper("21", EcdhEcdsa, 128, Ec(256), Sha1, [454.7, 933.7, 419.2]),
    paper("22", EcdheEcdsa, 128, Ec(256), Sha1, [488.8, 975.6, 453.9]),
    paper("23", EcdheRsa, 128, Rsa(3072), Sha1, [1026.0, 1521.3, 992.3]),
    paper("24", DheRsa, 128, Rsa(3072), Sha1, [967.5, 1456.8, 934.2]),
    paper("25", DheDss, 128, Dsa(1024), Sha1, [539.4, 1022.1, 505.5]),
    paper("26", RsaTransport, 256, Rsa(2048), Sha1, [685.3, 1168.6, 645.3]),
    row(RECOMMENDED, Setup::Old(Old { exchange: EcdhEcdsa, aes: 128, key: Ec(224), hash: Sha1 })),
    // Row 19 on the library of the static rows, which tells the library's part from the suite's.
    row("control", Setup::Control(Old { exchange: EcdheEcdsa, aes: 256, key: Ec(256), hash: Sha1 })),
    row(MODERN, Setup::Modern(Handshake::Hybrid, Ec(256))),
    row("modern-rsa", Setup::Modern(Handshake::Hybrid, Rsa(2048))),
    row("x25519", Setup::Modern(Handshake::Classical, Ec(256))),
    row("tls1.2", Setup::Modern(Handshake::Tls12, Ec(256))),
    row(RESUMED, Setup::Modern(Handshake::Resumed, Ec(256))),
];

pub(super) struct Row {
    pub(super) name: &'static str,
    pub(super) setup: Setup,
    /// The overheads in ms on the handshake, the client's time and the reader's.
    pub(super) published: Option<[f64; 3]>,
}

#[derive(Clone, Copy)]
pub(super) enum Setup {
    Plain,
    Old(Old),
    Control(Old),
    Modern(Handshake, Key),
}

/// TLS 1.0 with AES in CBC mode and HMAC-SHA-1.
#[derive(Clone, Copy)]
pub(super) struct Old {
    pub(super) exchange: Exchange,
    pub(super) aes: u16,
    pub(super) key: Key,
    /// What the certificates are signed with.
    pub(super) hash: Hash,
}

/// It prints as in the suites' IANA names.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub(super) enum Exchange {
    #[strum(to_string = "RSA")]
    RsaTransport,
    DheRsa,
    DheDss,
    EcdheRsa,
    EcdheEcdsa,
    EcdhEcdsa,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, derive_more::Display)]
pub(super) enum Key {
    #[display("RSA-{_0}")]
    Rsa(u32),
    #[display("DSA-{_0}")]
    Dsa(u32),
    #[display("P-{_0}")]
    Ec(u32),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Hash {
    Sha1,
    Sha512,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Handshake {
    Hybrid,
    Classical,
    Tls12,
    Resumed,
}

#[derive(Clone, Copy, PartialEq, derive_more::Display)]
pub(super) enum Library {
    #[display("-")]
    None,
    #[display("OpenSSL")]
    OpenSsl,
    #[display("mbedTLS")]
    MbedTls,
    #[display("rustls")]
    Rustls,
}

const fn row(name: &'static str, setup: Setup) -> Row {
    Row { name, setup, published: None }
}

const fn paper(
    name: &'static str,
    exchange: Exchange,
    aes: u16,
    key: Key,
    hash: Hash,
    published: [f64; 3],
) -> Row {
    Row { name, setup: Setup::Old(Old { exchange, aes, key, hash }), published: Some(published) }
}

impl Row {
    pub(super) fn library(&self) -> Library {
        match self.setup {
            Setup::Plain => Library::None,
            // OpenSSL dropped static ECDH in version 1.1.
            Setup::Old(Old { exchange: EcdhEcdsa, .. }) | Setup::Control(_) => Library::MbedTls,
            Setup::Old(_) => Library::OpenSsl,
            Setup::Modern(..) => Library::Rustls,
        }
    }

    /// The key exchange, cipher and certificates in a few words.
    pub(super) fn describe(&self) -> String {
        match self.setup {
            Setup::Plain => "no TLS".into(),
            Setup::Old(old) | Setup::Control(old) => {
                let hash = if old.hash == Sha1 { "SHA-1" } else { "SHA-512" };
                format!("{}, AES-{}, {}, {hash}", old.exchange, old.aes, old.key)
            }
            Setup::Modern(Handshake::Hybrid, key) => {
                format!("TLS 1.3, X25519MLKEM768, {key}")
            }
            Setup::Modern(Handshake::Classical, key) => format!("TLS 1.3, X25519, {key}"),
            Setup::Modern(Handshake::Tls12, key) => format!("TLS 1.2, X25519, {key}"),
            Setup::Modern(Handshake::Resumed, _) => "TLS 1.3, X25519MLKEM768, resumed".into(),
        }
    }

    /// What speaks against it today, the gravest first.
    pub(super) fn weaknesses(&self) -> Vec<&'static str> {
        match self.setup {
            Setup::Plain => vec!["no protection at all"],
            Setup::Old(Old { exchange, key, hash, .. })
            | Setup::Control(Old { exchange, key, hash, .. }) => {
                let faults = [
                    (matches!(key, Rsa(..2048) | Dsa(..2048)), "80-bit keys"),
                    (hash == Sha1, "SHA-1 certificates"),
                    (matches!(exchange, RsaTransport | EcdhEcdsa), "no forward secrecy"),
                    (true, "TLS 1.0 with CBC"),
                ];
                faults.into_iter().filter(|(applies, _)| *applies).map(|(_, fault)| fault).collect()
            }
            Setup::Modern(Handshake::Classical | Handshake::Tls12, _) => {
                vec!["no post-quantum key exchange"]
            }
            Setup::Modern(..) => Vec::new(),
        }
    }
}
