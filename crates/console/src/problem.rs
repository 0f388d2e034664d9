//! Refusals and failures, as JSON.

use std::fmt::Display;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tagvouch_registry::{BadRow, BadRows, Column};
use tagvouch_service::web;
use tagvouch_site::{FileError, ImportError};

#[derive(Debug)]
pub(crate) struct Problem {
    status: StatusCode,
    body: Value,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, message: impl Display) -> Self {
        Self { status, body: json!({"error": message.to_string()}) }
    }

    /// The request is malformed.
    pub(crate) fn bad(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub(crate) fn not_found(message: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    /// The request is well formed, but cannot be done.
    pub(crate) fn cannot(message: impl Display) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, message)
    }

    /// It may work later.
    pub(crate) fn busy(message: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
    }

    pub(crate) fn internal(message: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, message)
    }

    pub(crate) fn with(mut self, field: &str, value: Value) -> Self {
        self.body[field] = value;
        self
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        web::refusal(self.status, self.body)
    }
}

impl From<ImportError> for Problem {
    fn from(error: ImportError) -> Self {
        match error {
            ImportError::Registry(error) => error.into(),
            ImportError::BadItems(bad) => (&bad).into(),
            ImportError::File(_, FileError::SeveralSheets(_)) => {
                Self::cannot(format_args!("{error}; name one as the sheet"))
            }
            _ => Self::cannot(error),
        }
    }
}

impl From<tagvouch_registry::Error> for Problem {
    fn from(error: tagvouch_registry::Error) -> Self {
        use tagvouch_registry::Error;
        match &error {
            Error::BadRows(bad) => bad.into(),
            Error::BadText(_) => Self::bad(error),
            Error::NameTaken(..) | Error::Closed(_) => Self::new(StatusCode::CONFLICT, error),
            Error::NotEnrolled(_) | Error::NoSuch(..) => Self::not_found(error),
            _ if error.is_transient() => Self::busy(error),
            _ => Self::internal(error),
        }
    }
}

impl From<&BadRows> for Problem {
    fn from(bad: &BadRows) -> Self {
        let row = |BadRow { row, flaw, .. }: &BadRow| {
            let column = flaw.column().map(Column::name);
            json!({"row": row, "column": column, "cause": flaw.to_string()})
        };
        let text = bad.to_string();
        Self::cannot(text.lines().next().unwrap_or_default().trim_end_matches(':'))
            .with("rows", bad.rows().iter().map(row).collect())
            .with("bad_rows", bad.total().into())
    }
}
