//! Authentication schemes, each a tag half and a verifier half. Knows no radio and no database.
//!
//! - A [`Scheme`] says [`About`] itself what it proves, and what [`Evidence`] it needs.
//! - A [`Tag`] runs the tag half on an [`Engine`](tagvouch_crypto::Engine).
//! - A [`Session`] runs the verifier half over a [`Backend`]. Carriers move the bytes between them.
//! - A lattice scheme also has the site's [`KeyPair`]s, whose [`KeyLedger`] says which are in use.
//! - [`run`] joins the two in memory, and gives the [`Trace`] from which a cost is computed.
//!
//! ```
//! use tagvouch_auth::{Verdict, run, scheme};
//! use tagvouch_crypto::Native;
//!
//! let (outcome, trace) = run(scheme("molnar-wagner").unwrap(), 1000, Box::new(Native))?;
//! assert_eq!(outcome.verdict, Verdict::Genuine);
//! assert_eq!((trace.exchanges.len(), trace.backend.trials), (2, 1000));
//! # Ok::<(), tagvouch_crypto::EngineError>(())
//! ```
//!
//! To add a scheme, write one file in `src/schemes` and list it in that folder's `mod.rs`.

mod about;
mod backend;
mod bytes;
pub mod cards;
mod carrier;
mod generations;
mod key_pair;
mod keyed;
mod ledger;
pub mod mailbox;
mod population;
mod pseudonym;
mod rig;
mod scheme;
mod schemes;
mod session;
mod tag;
mod trace;
mod verdict;
mod verifier;

pub use about::{About, Class};
pub use backend::{Backend, BackendError, Enrolled};
pub use carrier::{Carriers, UnknownCarrier, Via, private_epc, private_prefix};
pub use key_pair::KeyPair;
pub use ledger::{KeyEntry, KeyLedger, KeyStatus, LedgerError};
pub use population::{Member, Population};
pub use rig::{Rig, run};
pub use scheme::{Check, Evidence, Identity, Scheme};
pub use schemes::generic::{MOST_WORDS, PRIMITIVES, generic};
pub use schemes::{AES_TAM1, TID, TID_MAC, default_scheme, scheme, scheme_hint, schemes};
pub use session::{Context, Outcome, Progress, Reply, Request, Session};
pub use tag::{Chip, Refusal, Tag, TagHalf};
pub use trace::{BackendWork, CardTime, CoreWork, Exchange, Primitive, TagWork, Trace};
pub use verdict::{UnknownVerdict, Verdict};
pub use verifier::{Step, Stop, Verifier};
