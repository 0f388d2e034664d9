//! What the built-in sinks are made from.

pub(super) mod http;
pub(crate) mod kind;
pub(super) mod net;
pub(super) mod template;
pub(crate) mod url;
