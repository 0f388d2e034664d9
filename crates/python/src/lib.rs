//! `tagvouch._native`: the private half of the Python package, whose public half is in `python/`.
//!
//! The libraries run on the threads of one [`runtime`], and those threads never call Python. So
//! waiting needs no GIL, and an interpreter may end or fork whatever they are doing.

mod advice;
mod card;
mod codecs;
mod connection;
mod cost;
mod error;
mod line;
mod link;
mod options;
mod runtime;
mod site;
mod stream;
mod tag;
mod tag_read;
mod virtual_reader;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use pyo3::prelude::*;

type Object<'py> = Bound<'py, PyAny>;

/// Runs the `tagvouch` command, and returns its exit status.
#[pyfunction]
fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    let status = py.detach(|| tagvouch::main(arguments));
    // A Rust program's own exit would have done this.
    let _ = std::io::stdout().flush();
    (0..=u8::MAX).find(|code| ExitCode::from(*code) == status).unwrap_or(1)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        card::Card,
        codecs::{epc_decode, epc_encode, llrp_decode, llrp_encode, llrp_to_xml},
        connection::Connection,
        cost::{cost_compare, cost_estimate},
        line::Line,
        main,
        site::Site,
        stream::Stream,
        tag::Tag,
        tag_read::TagRead,
        virtual_reader::VirtualReader,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
