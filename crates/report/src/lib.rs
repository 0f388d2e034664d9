//! Studies as HTML, terminal text, CSV and SVG.
//!
//! A [`Study`] is headings, prose, [`Table`]s and [`Plot`]s in order. Every column of figures and
//! every series names its [`Source`]. A [`Report`] gathers studies into one page that asks nothing
//! of the network. All text is escaped on the way out, so it may come from anybody.
//!
//! ```
//! use tagvouch_report::{Column, Plot, Report, Series, Source, Study, Table, row, stats::Sample};
//!
//! let ours = Sample::new(&[1.2, 1.4, 1.3]).estimate();
//! let mut table = Table::new("handshakes", "Handshake time", [
//!     Column::text("Suite"),
//!     Column::figure("Paper", "ms", Source::Published).decimals(1),
//!     Column::figure("Ours", "ms", Source::Measured).decimals(2),
//! ]);
//! table.push(row!["RSA", 419.8, ours]);
//! let plot = Plot::bars("times", "Handshake time", "ms", ["RSA"])
//!     .series(Series::new("Paper", Source::Published, [419.8]));
//!
//! let mut study = Study::new("tls", "What TLS costs");
//! study.heading("Handshakes").prose("Run `tagvouch bench link` to repeat this.");
//! study.table(table).plot(plot);
//! assert!(Report::new("Results", vec![study]).to_html().contains("<svg"));
//! ```

mod cell;
mod html;
mod plot;
mod report;
pub mod stats;
mod study;
mod table;

pub use cell::{Cell, Source};
pub use plot::{Plot, Series};
pub use report::{Report, WriteError};
pub use study::{Outcome, Study};
pub use table::{Column, Table, TableOf};
