//! TCP and TLS endpoints, and their certificates.
//!
//! A [`Dialer`] or a [`Listener`] turns an [`Address`] and [`TlsSettings`] into a [`Link`], a byte
//! stream that knows who is at its other end. Every failure is a [`LinkError`] written for an
//! operator, with any [`Remedy`] for the caller to word. The site's CA issues the certificates.
//!
//! Both ends watch their files: a renewed certificate serves the next handshake, and a revocation
//! closes the links that are already open.
//!
//! ```
//! use tagvouch_link::{Dialer, Listener, Role, TlsSettings};
//! use tagvouch_site::{Authority, Request};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let folder = folder.path();
//! let authority = Authority::create(folder)?;
//! let end = |role, name: &str| {
//!     let file = folder.join(format!("{name}.pem"));
//!     authority.issue(&Request::new(role, name))?.save(&file, &file)?;
//!     let mut settings = TlsSettings::default();
//!     settings.ca = Some(authority.ca_path());
//!     settings.cert = Some(file);
//!     Ok::<_, tagvouch_site::AuthorityError>(settings)
//! };
//! let reader = end(Role::Reader, "127.0.0.1")?;
//! let mut listener = Listener::bind(&"llrps://127.0.0.1:0".parse()?, &reader).await?;
//! let dialer = Dialer::new(&end(Role::Client, "gateway")?)?;
//! let _link = dialer.dial(&listener.local_address()).await?;
//! let accepted = listener.accept().await?;
//! assert_eq!(accepted.info().tls.as_ref().unwrap().peer_name, "gateway");
//! # Ok(())
//! # }
//! ```

mod address;
mod certificate;
mod credentials;
mod dialer;
mod error;
mod explain;
pub mod files;
mod fingerprint;
mod handshake;
mod https;
mod known;
#[cfg(feature = "legacy-tls")]
mod legacy;
mod link;
mod listener;
mod modern;
mod monitor;
mod policy;
mod provider;
mod remedy;
mod revocation;
mod route;
mod service;
mod settings;
mod socket;
mod watch;
pub mod x509;

pub use address::{Address, AddressError};
pub use certificate::{CertificateInfo, KeyType, Role};
pub use credentials::Identity;
pub use dialer::Dialer;
pub use error::{LinkError, LinkErrorKind};
pub use fingerprint::Fingerprint;
pub use https::Https;
pub use known::KnownReaders;
pub use link::{Link, LinkInfo, TlsInfo};
pub use listener::Listener;
pub use monitor::Monitor;
pub use remedy::Remedy;
pub use revocation::Revocations;
pub use service::ServiceTls;
pub use settings::{InvalidSetting, Profile, SettingsError, TlsSettings};
