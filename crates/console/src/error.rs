use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use crate::access::TOKEN_LENGTHS;

/// Why the console could not start.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the console needs TLS on {0}, which other machines can reach; listen on 127.0.0.1, or give \
         it a certificate with --web-cert, or with `cert` under [console]"
    )]
    NeedsTls(SocketAddr),
    #[error("the console was given a key without its certificate; give both")]
    KeyWithoutCertificate,
    #[error(transparent)]
    Tls(#[from] tagvouch_link::SettingsError),
    #[error("the console cannot listen on {0}: {1}; choose another address or port")]
    Listen(SocketAddr, io::Error),
    #[error("{0:?} is not a host; write a name such as dock.example.com, with no scheme or port")]
    Host(String),
    #[error(transparent)]
    Read(#[from] tagvouch_text::file::ReadError),
    #[error(
        "{0} must hold one token of {shortest} to {longest} ASCII characters, without spaces; \
         `openssl rand -hex 32` makes one",
        shortest = TOKEN_LENGTHS.start(),
        longest = TOKEN_LENGTHS.end()
    )]
    Token(PathBuf),
    #[error("cannot write {0}: {1}")]
    Write(PathBuf, io::Error),
    #[error(transparent)]
    Profile(#[from] tagvouch_cost::ProfileError),
    #[error("the console would offer two things named {0:?}; rename one")]
    SameName(String),
    #[error(transparent)]
    Card(#[from] tagvouch_card::Error),
    #[error(transparent)]
    Sticker(#[from] tagvouch_gateway::cards::Error),
}
