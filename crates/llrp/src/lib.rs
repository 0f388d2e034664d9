//! LLRP, the protocol of fixed RFID readers: versions 1.0.1 and 1.1, and the Gen2v2 part of 2.0.
//!
//! Nothing here opens a file or a socket, or reads a clock. From the bottom up:
//!
//! - A [`Deframer`] cuts a stream into [`Frame`]s.
//! - [`Message`] decodes and encodes them as the [`types`], generated from `schema/`. What the
//!   schema does not know survives a round trip.
//! - [`text`] gives the same messages as XML and JSON, and [`capture`] finds them in files.
//! - [`report`] reads tag reports in place, which is what the client does with them.
//! - [`client`] is the client's protocol logic.
//!
//! ```
//! use tagvouch_llrp::types::DeleteRoSpec;
//! use tagvouch_llrp::{Frame, Message, Version};
//!
//! let message = Message::new(Version::V1_0_1, 7, DeleteRoSpec::new(0));
//! let bytes = message.encode()?;
//! let (frame, _rest) = Frame::split(&bytes)?.expect("a whole message");
//! assert_eq!(Message::decode(frame)?, message);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod binary;
mod bits;
pub mod capture;
pub mod client;
mod extension;
mod field;
mod frame;
mod generated;
mod layout;
mod message;
mod raw;
pub mod report;
pub mod text;

pub use binary::{DecodeError, EncodeError, Problem};
pub use extension::{IMPINJ, ZEBRA};
pub use frame::{Deframer, Frame, FrameError};
pub use message::{Message, Request, UnknownVersion, Version};

/// Every message, parameter and enumeration, under the standard's names.
///
/// Later versions of LLRP add members, so end a struct literal with `..Default::default()`.
pub mod types {
    pub use crate::generated::*;
}

/// The longest message in bytes: 16 MiB.
pub const MESSAGE_LIMIT: usize = 16 << 20;

/// How deep parameters may nest.
pub const NESTING_LIMIT: usize = 32;
