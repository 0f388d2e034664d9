//! The registry through its public API.

mod file;
mod gateways;
mod keys;
mod postgres;
mod records;
mod sandbox;
mod states;
mod store;
mod support;
mod upkeep;

use support::*;
