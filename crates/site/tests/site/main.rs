//! Enrolment files and the CA, through the public API.

mod authority;
mod notices;
mod text;
mod xlsx;

#[allow(dead_code, reason = "the link's own tests use the rest")]
#[path = "../../../link/tests/link/support.rs"]
mod link_support;
#[allow(dead_code, unused_imports, reason = "the registry's own tests use the rest")]
#[path = "../../../registry/tests/registry/support.rs"]
mod registry_support;

use registry_support::*;
