//! Virtual readers and cards on sockets, and the demo.
//!
//! A [`VirtualReader`] runs a scenario behind a real socket, and the [`Emulator`] opens one where a
//! user has written `virtual:`. [`vpcd`] puts a virtual card before a PC/SC daemon.

pub mod demo;
mod emulation;
mod enrolment;
mod error;
mod opener;
mod virtual_reader;
pub mod vpcd;

pub use emulation::Emulation;
pub use enrolment::{enrol, enrol_from};
pub use error::Error;
pub use opener::{Emulator, load_scenario};
pub use virtual_reader::{Endpoint, VirtualReader, Visitor};
