//! A site's folder: its settings, its CA, the site key, and the files that fill its registry.
//!
//! [`Site::init`] makes one and [`Site::open`] opens it. Its [`Authority`] issues and revokes the
//! certificates of both ends of a link, and [`LinkOptions`] are a user's TLS settings, whose gaps
//! those fill. [`import()`] enrols the tags in a CSV or xlsx file, and [`export()`] writes them out.
//! A [`ShippingList`] is read from such a file too, and its report is written in a [`ReportForm`].

mod authority;
mod export;
mod import;
mod key_origin;
mod link_options;
mod report_forms;
mod site;

pub use authority::{Authority, AuthorityError, Issued, Record, Request, SigningRequest, Status};
pub use export::{ExportError, export, export_keys};
pub use import::{BadHeading, FileError, Heading, ImportError, ImportOptions, Progress, RowError};
pub use import::{KnownTags, MAX_LIST_BYTES, ShippingList, import, import_bytes, import_stream};
pub use link_options::LinkOptions;
pub use report_forms::ReportForm;
pub use site::{Site, SiteError};
