//! A whole site as a service: many readers, one outbox, and the routes that an operator watches.
//!
//! - A [`Config`] lists readers, portals, sinks and rules.
//! - A [`Service`] runs them until it is shut down, and takes a new configuration on the way. Each
//!   reader has a task and queues of its own, so that none can hold up another.
//! - `verifier` judges for partners, and `taps` for customers' phones, each on a port of its own.
//! - A [`Handle`] lets a front end watch.
//!
//! It logs through `tracing`.

mod advice;
mod card_reader;
mod config;
mod dock;
mod error;
mod events_log;
mod handle;
mod inbound;
mod log_limit;
mod monitoring;
mod places;
mod reader;
mod service;
mod status;
mod taps;
mod verifier;
pub mod web;

pub use config::{Config, ConsoleConfig};
pub use error::Error;
pub use handle::Handle;
pub use service::Service;
pub use status::{ReaderState, ReaderStatus};
