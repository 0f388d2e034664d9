//! The client's side of LLRP, without I/O.
//!
//! [`Client`] keeps one link alive. [`Capabilities`] digests what the reader can do, [`Radio`]
//! turns a user's settings into a ROSpec that it will accept, and [`Access`] makes AccessSpecs.

mod access;
mod capabilities;
mod link;
mod radio;

pub use access::{Access, AuthenticateForm, Operation, Target};
pub use capabilities::{Capabilities, Maker};
pub use link::{Client, ClientError, Event};
pub use radio::{GpiTrigger, Radio, RadioError};
