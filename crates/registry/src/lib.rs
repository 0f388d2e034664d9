//! Enrolled tags and their keys, and what else a site's gateways share: [`Shipment`]s, [`Token`]s
//! and the [`AuditTrail`].
//!
//! A [`Registry`] is an SQLite file or a PostgreSQL database, opened with its [`SiteKey`].
//! Tags enter through [`Registry::enrol`] or, row by row, a [`Batch`]; a gateway looks them up
//! through a [`View`]. Every change is all or nothing, and readers never wait for one.
//!
//! ```
//! use tagvouch_registry::{Existing, NewTag, Registry, SiteKey};
//!
//! # let folder = tempfile::tempdir()?;
//! let registry = Registry::create(&folder.path().join("registry.db"), &SiteKey::generate())?;
//! let epc = "3074257BF7194E4000001A85".parse()?;
//! registry.enrol([NewTag::new(epc)], Existing::Refuse)?;
//!
//! let record = registry.get(&epc)?.expect("it is enrolled");
//! assert_eq!(record.key, registry.derived_key(&epc, record.scheme));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod acknowledgements;
mod answers;
mod audit;
mod backend;
mod enrol;
mod error;
mod key_file;
mod key_origin;
mod location;
mod mirror;
mod ranges;
mod registry;
mod sandbox;
mod search;
mod serials;
mod shipments;
mod sightings;
mod site_key;
mod state_batch;
mod store;
mod tag;
mod tag_writer;
mod tokens;
mod transfer;
mod vault;

pub use answers::Answered;
pub use audit::{Action, AuditEntry, AuditTrail, Author};
pub use enrol::{BadRow, BadRows, Batch, Column, Enrolled, Existing, Flaw, MergeOptions, Source};
pub use error::Error;
pub use key_file::KeyFile;
pub use key_origin::KeyOrigin;
pub use location::Location;
pub use mirror::Health;
pub use registry::{Registry, View};
pub use serials::Reservation;
pub use shipments::{Progress, Shipment};
pub use sightings::LastSeen;
pub use site_key::SiteKey;
pub use tag::{Listed, NewTag, Passwords};
pub use tagvouch_model::{Kind, Record};
pub use tokens::{Role, Scope, Token};
pub use transfer::{RestoreOptions, Restored};
