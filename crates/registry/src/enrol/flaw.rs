//! What can be wrong with a tag that is to be enrolled.

use std::sync::Arc;

use strum::{EnumCount, EnumIter, IntoStaticStr};
use tagvouch_text::safe;

/// A value of a tag, as enrolment files head it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumCount, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Column {
    Epc,
    Scheme,
    Key,
    Tid,
    Label,
    Status,
    Carrier,
    KeyOrigin,
}

/// Why a tag cannot be enrolled. Messages are safe for a terminal, and show nothing that could be
/// a key.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Flaw {
    /// The source could not make a tag of the row, or of this column in it.
    #[error("{}", safe::for_terminal(&.1.to_string()))]
    Unreadable(Option<Column>, Arc<dyn std::error::Error + Send + Sync>),
    #[error("{1}")]
    Invalid(Column, String),
    /// An earlier row, in this unit and with this number, has the same EPC and another value.
    #[error("the same EPC as {} {}, with another {}", .0, .1, .2.name())]
    Duplicate(&'static str, u64, Column),
    /// The tag is enrolled with another value, which only [`Replace`](crate::Existing) changes.
    #[error("enrolled already with another {}", .0.name())]
    Conflict(Column),
    /// The row gives no key, and the enrolled one is damaged or for another scheme.
    #[error("the tag's own key cannot carry over to this row; add a key column")]
    OwnKeyLost,
    /// The tag would get a derived key, and does not hold that.
    #[error("{0}; empty this cell if the tag is to get a new key")]
    NeedsKey(&'static str),
    /// The tag needs more than its key, which only a backup of its site has.
    #[error("{0}, which no export carries; empty this cell if the tag is to be personalised anew")]
    NeedsBackup(&'static str),
}

impl Flaw {
    /// The column, unless the row as a whole is at fault.
    pub fn column(&self) -> Option<Column> {
        match *self {
            Self::Unreadable(column, _) => column,
            Self::Invalid(column, _) | Self::Conflict(column) => Some(column),
            Self::Duplicate(..) => Some(Column::Epc),
            Self::OwnKeyLost => Some(Column::Key),
            Self::NeedsKey(_) | Self::NeedsBackup(_) => Some(Column::KeyOrigin),
        }
    }
}

impl Column {
    /// Its heading.
    pub fn name(self) -> &'static str {
        self.into()
    }
}
