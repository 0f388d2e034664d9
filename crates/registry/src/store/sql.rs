//! What goes into a statement and comes out of it, on either database.

use std::time::SystemTime;

use rusqlite::types::FromSql;
use tagvouch_gen2::Epc;
use tokio_postgres::types::FromSqlOwned;

/// A parameter. Even a null has a type, which PostgreSQL needs.
#[derive(Clone, Copy, derive_more::From)]
pub(crate) enum Value<'a> {
    #[from]
    Int(i64),
    Bool(bool),
    #[from(&'a str)]
    Text(Option<&'a str>),
    #[from(&'a [u8])]
    Bytes(Option<&'a [u8]>),
}

impl From<SystemTime> for Value<'_> {
    fn from(time: SystemTime) -> Self {
        Self::Int(tagvouch_model::micros(time).try_into().unwrap_or(i64::MAX))
    }
}

pub(crate) enum Row<'a> {
    Sqlite(&'a rusqlite::Row<'a>),
    Postgres(&'a tokio_postgres::Row),
}

/// An error before it is known whose it is.
#[derive(Debug)]
pub(crate) enum Fault {
    Busy,
    Exists,
    NotARegistry,
    /// The server is out of reach, for now.
    Unavailable(String),
    Other(String),
}

pub(crate) type Visit<'a> = &'a mut dyn FnMut(Row) -> Result<(), Fault>;

impl<'a> Row<'a> {
    pub(crate) fn get<T: FromSql + FromSqlOwned>(&self, column: usize) -> Result<T, Fault> {
        Ok(match self {
            Self::Sqlite(row) => row.get(column)?,
            Self::Postgres(row) => row.try_get(column)?,
        })
    }

    pub(crate) fn bytes(&self, column: usize) -> Result<&'a [u8], Fault> {
        match *self {
            Self::Sqlite(row) => row.get_ref(column)?.as_blob().map_err(Fault::other),
            Self::Postgres(row) => Ok(row.try_get(column)?),
        }
    }

    pub(crate) fn epc(&self, column: usize) -> Result<Epc, Fault> {
        Epc::new(self.bytes(column)?).map_err(Fault::other)
    }

    pub(crate) fn time(&self, column: usize) -> Result<SystemTime, Fault> {
        Ok(tagvouch_model::from_micros(self.get::<i64>(column)?.try_into().map_err(Fault::other)?))
    }

    pub(crate) fn text(&self, column: usize) -> Result<Option<&'a str>, Fault> {
        match *self {
            Self::Sqlite(row) => row.get_ref(column)?.as_str_or_null().map_err(Fault::other),
            Self::Postgres(row) => Ok(row.try_get(column)?),
        }
    }
}

impl Fault {
    pub(crate) fn other(cause: impl ToString) -> Self {
        Self::Other(cause.to_string())
    }
}
