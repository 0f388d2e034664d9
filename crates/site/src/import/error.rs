//! Why an enrolment file, or a row in it, is refused.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use tagvouch_registry::{BadRows, Column, Flaw};
use tagvouch_text::encoding::Encoding;
use tagvouch_text::safe;

/// Why nothing was imported. Messages are safe for a terminal and show no key.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ImportError {
    #[error("cannot read {}: {}", safe::path(.0), .1)]
    Read(PathBuf, io::Error),
    #[error("cannot import {}: {}", safe::path(.0), safe::for_terminal(&.1.to_string()))]
    File(PathBuf, FileError),
    /// Some rows of a shipping notice are bad.
    #[error("{0}")]
    BadItems(BadRows),
    /// Some rows are bad, or the registry failed.
    #[error(transparent)]
    Registry(#[from] tagvouch_registry::Error),
}

/// What is wrong with a file as a whole.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// Reading failed part of the way through.
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is empty")]
    Empty,
    #[error("it is {0}; save it as plain xlsx or CSV")]
    OtherFormat(&'static str),
    #[error(
        "line {0} is not text in {1}; save the file as xlsx or as Excel's \"CSV UTF-8\", or name \
         its encoding"
    )]
    NotText(u64, Encoding),
    #[error(
        "a quote on line {0} is not closed, or its row is past the limit of 64 KiB; inside a quoted \
         cell, write a quote twice"
    )]
    OpenQuote(u64),
    #[error("the workbook is damaged; open it in a spreadsheet program and save it again")]
    Damaged,
    /// It is past the limit that the text names.
    #[error("{0}")]
    TooLarge(String),
    #[error("it is not a workbook, so it has no sheets")]
    NoSheets,
    #[error("it has no sheet {0:?}, only {1}")]
    NoSuchSheet(String, String),
    /// No sheet was named, and each of those listed could be meant.
    #[error("{0} all hold tags")]
    SeveralSheets(String),
    #[error(
        "no column is named `epc` in the first 100 rows; start with a header such as `epc,label`, \
         separated by commas, semicolons, tabs or bars"
    )]
    NoHeader,
    /// The header, in this line or row, names a column twice or nearly.
    #[error("in {0} {1}, {2}")]
    Header(&'static str, u64, String),
    /// Only the first of the merged cells, which end in this row, holds the value that all show.
    #[error("column {0} has cells merged down to row {1}; unmerge them and fill in each row")]
    Merged(&'static str, u64),
    /// A shipping notice is wrong in the way and at the place that the text gives.
    #[error("{0}")]
    BadNotice(String),
}

/// Why a row gives no tag: the cause in a [`Flaw::Unreadable`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RowError {
    #[error("the cell holds an error or a formula without a saved result; enter the value")]
    NoValue,
    #[error(
        "a spreadsheet turned this {0} into a number (such as 3.03E+23), which loses digits; format \
         the column as Text and enter the values again from their source"
    )]
    LostDigits(&'static str),
    #[error(
        "the cell is a date or a formatted number, which is not stored as it is shown; format the \
         column as Text and enter it again"
    )]
    FormattedNumber,
    /// The EPC is given in this form, which leaves its filter and length open.
    #[error("{0} does not fix the tag's bits; give hex or a tag URI (urn:epc:tag:…)")]
    NotEncoded(&'static str),
    /// The text is no value for its column.
    #[error("{0}")]
    Malformed(String),
    /// The row, or a value in it, stands in the wrong place.
    #[error("{0}")]
    Misplaced(String),
}

impl RowError {
    pub(super) fn malformed(cause: impl ToString) -> Self {
        Self::Malformed(cause.to_string())
    }

    pub(super) fn at(self, column: impl Into<Option<Column>>) -> Flaw {
        Flaw::Unreadable(column.into(), Arc::new(self))
    }
}
