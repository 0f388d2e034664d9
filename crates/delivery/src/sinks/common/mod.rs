//! What the built-in sinks are made from.

pub(crate) mod http;
pub(crate) mod kind;
pub(crate) mod net;
pub(super) mod template;
pub(crate) mod url;
