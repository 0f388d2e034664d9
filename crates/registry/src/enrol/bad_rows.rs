use std::fmt;

use tagvouch_text::{counted, safe};

use super::Flaw;

/// How many bad rows are named.
const KEPT: usize = 1000;

/// The rows that stopped an import. Displays as a heading and a line for each.
#[derive(Debug, Clone)]
pub struct BadRows {
    source: Source,
    undone: &'static str,
    rows: Vec<BadRow>,
    total: u64,
}

/// One row, and the first thing that is wrong with it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct BadRow {
    /// The line of a text file, the row of a sheet or the place in a list, from 1.
    pub row: u64,
    pub flaw: Flaw,
}

/// Where the rows come from, with the name to show for it.
#[derive(Debug, Clone)]
pub enum Source {
    /// A program's list.
    Caller,
    Text(String),
    Sheet(String),
}

impl BadRows {
    /// `undone` is what they keep from happening, such as "enrolled".
    pub fn new(source: Source, undone: &'static str) -> Self {
        Self { source, undone, rows: Vec::new(), total: 0 }
    }

    /// The first 1,000 bad rows, in order.
    pub fn rows(&self) -> &[BadRow] {
        &self.rows
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    /// Rows arrive in any order, since the merge finds its own by EPC.
    pub fn push(&mut self, row: u64, flaw: Flaw) {
        self.total += 1;
        let place = self.rows.partition_point(|kept| kept.row <= row);
        if place < KEPT {
            self.rows.truncate(KEPT - 1);
            self.rows.insert(place, BadRow { row, flaw });
        }
    }

    pub(super) fn source(&self) -> Option<&str> {
        match &self.source {
            Source::Caller => None,
            Source::Text(name) | Source::Sheet(name) => Some(name),
        }
    }

    pub(super) fn unit(&self) -> &'static str {
        self.source.unit()
    }
}

impl fmt::Display for BadRows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "nothing was {}, because ", self.undone)?;
        match &self.source {
            Source::Caller => write!(f, "of {}:", counted(self.total, "bad tag"))?,
            Source::Text(name) | Source::Sheet(name) => {
                write!(f, "{} has {}:", safe::for_terminal(name), counted(self.total, "bad row"))?;
            }
        }
        for BadRow { row, flaw } in &self.rows {
            let column = flaw.column().map(|column| format!(", column {}", column.name()));
            write!(f, "\n  {} {row}{}: {flaw}", self.unit(), column.unwrap_or_default())?;
        }
        match self.total - self.rows.len() as u64 {
            0 => Ok(()),
            more => write!(f, "\n  and {more} more"),
        }
    }
}

impl Source {
    /// What its rows are called.
    pub fn unit(&self) -> &'static str {
        match self {
            Self::Caller => "tag",
            Self::Text(_) => "line",
            Self::Sheet(_) => "row",
        }
    }
}
