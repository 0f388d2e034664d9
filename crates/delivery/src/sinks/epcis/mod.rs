//! GS1 EPCIS 2.0 documents, to a folder or to a repository's capture endpoint.

pub(super) mod capture;
mod document;
pub(super) mod folder;
