//! The libraries' errors as Python exceptions, in the words of the command.

use std::fmt::Display;

use pyo3::prelude::*;
use tagvouch_reader::tag::{Refusal, TagError};

use crate::advice::with_remedies;

/// The classes in `tagvouch/_errors.py`.
mod class {
    #![allow(unreachable_pub)]
    pyo3::import_exception!(tagvouch._errors, CardError);
    pyo3::import_exception!(tagvouch._errors, Error);
    pyo3::import_exception!(tagvouch._errors, InputError);
    pyo3::import_exception!(tagvouch._errors, ReaderError);
    pyo3::import_exception!(tagvouch._errors, SiteError);
    pyo3::import_exception!(tagvouch._errors, TagError);
    pyo3::import_exception!(tagvouch._errors, TagNotFoundError);
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// An exception to raise. Making one does not touch the interpreter.
#[derive(derive_more::From)]
pub(crate) struct Error(PyErr);

impl Error {
    pub(crate) fn other(message: impl Display) -> Self {
        Self(class::Error::new_err(message.to_string()))
    }

    pub(crate) fn input(message: impl Display) -> Self {
        Self(class::InputError::new_err(message.to_string()))
    }

    pub(crate) fn reader(message: impl Display) -> Self {
        Self(class::ReaderError::new_err(message.to_string()))
    }

    pub(crate) fn site(message: impl Display) -> Self {
        Self(class::SiteError::new_err(message.to_string()))
    }

    pub(crate) fn card(message: impl Display) -> Self {
        Self(class::CardError::new_err(message.to_string()))
    }

    /// An error that names the reader which had it.
    pub(crate) fn at(reader: &str, error: &tagvouch_reader::Error) -> Self {
        let message = format!("{}: {error}", tagvouch_text::safe::for_terminal(reader));
        let message = with_remedies(message, error.remedies());
        match error {
            tagvouch_reader::Error::Registry(_) => Self::site(message),
            _ => Self::reader(message),
        }
    }
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        error.0
    }
}

impl From<pythonize::PythonizeError> for Error {
    fn from(error: pythonize::PythonizeError) -> Self {
        Self(error.into())
    }
}

impl From<tagvouch_reader::Error> for Error {
    fn from(error: tagvouch_reader::Error) -> Self {
        match error {
            tagvouch_reader::Error::Registry(error) => error.into(),
            _ => Self::reader(with_remedies(&error, error.remedies())),
        }
    }
}

impl From<tagvouch_cost::Error> for Error {
    fn from(error: tagvouch_cost::Error) -> Self {
        match error {
            tagvouch_cost::Error::ClockWithoutEngine => {
                Self::input(format!(r#"{error}; with khz, add engine="avr" or engine="marc4""#))
            }
            _ => Self::input(error),
        }
    }
}

impl From<tagvouch_gateway::Error> for Error {
    fn from(error: tagvouch_gateway::Error) -> Self {
        use tagvouch_gateway::Error::*;
        match error {
            Reader(failure) => Self::at(&failure.reader, &failure.cause),
            Registry(error) => error.into(),
            Site(error) => error.into(),
            Tls(error) => error.into(),
            Listen(error) => error.into(),
            NoRoSpec => Self::input(format!("rospec: {error}")),
            NoReader
            | Option(_)
            | Scenario(_)
            | Delivery(tagvouch_delivery::Error::Sink { .. }) => Self::input(error),
            _ => Self::other(error),
        }
    }
}

impl From<TagError> for Error {
    fn from(error: TagError) -> Self {
        let advice = match error {
            TagError::Reader(error) => return error.into(),
            TagError::NotFound(_) => {
                return Self(class::TagNotFoundError::new_err(error.to_string()));
            }
            TagError::Ambiguous(_) => "; choose one with tid=",
            TagError::NoBlank(_) => {
                return Self(class::TagNotFoundError::new_err(error.to_string()));
            }
            TagError::Refused(Refusal::PlainLink) => {
                "; on a network that you trust, pass plain_keys=True"
            }
            TagError::Refused(Refusal::NoAuthenticate(_)) => {
                ", or connect with llrp_version=\"2.0\""
            }
            TagError::Refused(Refusal::WritesEpc) => "; use set_epc",
            TagError::Refused(Refusal::Enrolled(_)) => "; replace=True takes its place",
            _ => "",
        };
        Self(class::TagError::new_err(format!("{error}{advice}")))
    }
}

impl From<tagvouch_emulator::Error> for Error {
    fn from(error: tagvouch_emulator::Error) -> Self {
        use tagvouch_emulator::Error::*;
        match error {
            Gateway(error) => error.into(),
            Registry(error) => error.into(),
            Import(error) => error.into(),
            NoScenario(_) | NotATable(_) | Scenario(_) => Self::input(error),
            Settings(error) => error.into(),
            Link(error) => error.into(),
            Site(error) => error.into(),
            _ => Self::other(error),
        }
    }
}
