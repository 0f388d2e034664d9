//! Keyword arguments, checked one at a time so that each error names its argument.

use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use pyo3::conversion::FromPyObjectOwned;
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use tagvouch_gateway::{Group, Kind, OPTIONS, ReaderOptions};
use tagvouch_text::duration;

use crate::error::{Error, Result};

/// The arguments that have not been taken yet. `None` stands for the default.
pub(crate) struct Options<'py>(Bound<'py, PyDict>);

impl<'py> Options<'py> {
    pub(crate) fn new(arguments: &Bound<'py, PyDict>) -> PyResult<Self> {
        arguments.copy().map(Self)
    }

    pub(crate) fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> Result<Option<T>> {
        self.take(name)?.map(|value| extract(name, &value)).transpose()
    }

    pub(crate) fn flag(&self, name: &str) -> Result<bool> {
        Ok(self.get(name)?.unwrap_or(false))
    }

    pub(crate) fn parsed<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        self.get::<String>(name)?.map(|text| parse(name, &text)).transpose()
    }

    /// One value, or any iterable of them. To the libraries no values means any, which is not what
    /// the caller of `allow=[]` meant.
    pub(crate) fn many<T: FromPyObjectOwned<'py>>(&self, name: &str) -> Result<Vec<T>> {
        let Some(value) = self.take(name)? else { return Ok(Vec::new()) };
        let values = match value.try_iter() {
            Ok(items) if !value.is_instance_of::<PyString>() => {
                items.map(|item| extract(name, &item?)).collect::<Result<_>>()?
            }
            _ => vec![extract(name, &value)?],
        };
        require(!values.is_empty(), name, "it is empty; for the default, give None")
            .map(|()| values)
    }

    pub(crate) fn many_parsed<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Vec<T>> {
        self.many::<String>(name)?.iter().map(|text| parse(name, text)).collect()
    }

    /// Seconds, a `timedelta`, or text such as `500ms`.
    pub(crate) fn duration(&self, name: &str) -> Result<Option<Duration>> {
        let Some(value) = self.take(name)? else { return Ok(None) };
        let time = if let Ok(text) = value.extract::<String>() {
            Some(duration::parse(&text).map_err(|error| invalid(name, error))?)
        } else if value.hasattr("total_seconds")? {
            value.extract().ok()
        } else {
            Duration::try_from_secs_f64(extract(name, &value)?).ok()
        };
        let time = time.filter(|time| *time <= duration::LIMIT);
        time.map(Some).ok_or_else(|| invalid(name, "a time is from zero to ten years"))
    }

    /// The reader options of these groups, checked.
    pub(crate) fn reader(&self, groups: &[Group]) -> Result<ReaderOptions> {
        let mut options = ReaderOptions::default();
        for option in OPTIONS.iter().filter(|option| groups.contains(&option.group)) {
            let texts = self.texts(option.name, option.kind)?;
            if !texts.is_empty() {
                options.set(option.name, texts).map_err(Error::input)?;
            }
        }
        options.check().map_err(Error::input)?;
        Ok(options)
    }

    /// An argument's values as the command line would have them.
    fn texts(&self, name: &str, kind: Kind) -> Result<Vec<OsString>> {
        fn written(values: impl IntoIterator<Item = impl ToString>) -> Vec<OsString> {
            values.into_iter().map(|value| value.to_string().into()).collect()
        }
        Ok(match kind {
            Kind::Whole => written(self.many::<i64>(name)?),
            Kind::Number => written(self.many::<f64>(name)?),
            Kind::Time => written(self.duration(name)?.map(|time| time.as_secs_f64())),
            Kind::Port | Kind::Text => written(self.many::<String>(name)?),
            Kind::Path => Vec::from_iter(self.get::<PathBuf>(name)?.map(OsString::from)),
        })
    }

    pub(crate) fn has(&self, name: &str) -> Result<bool> {
        Ok(self.0.get_item(name)?.is_some_and(|value| !value.is_none()))
    }

    /// Refuses whatever is left, so that a misspelt option is never ignored.
    pub(crate) fn finish(self) -> Result<()> {
        let Some((name, _)) = self.0.iter().next() else { return Ok(()) };
        Err(PyTypeError::new_err(format!("unexpected keyword argument {}", name.repr()?)).into())
    }

    fn take(&self, name: &str) -> Result<Option<Bound<'py, PyAny>>> {
        let Some(value) = self.0.get_item(name)? else { return Ok(None) };
        self.0.del_item(name)?;
        Ok(Some(value).filter(|value| !value.is_none()))
    }
}

fn extract<'py, T: FromPyObjectOwned<'py>>(name: &str, value: &Bound<'py, PyAny>) -> Result<T> {
    value.extract::<T>().map_err(|error| {
        let (error, py): (PyErr, _) = (error.into(), value.py());
        if error.is_instance_of::<PyTypeError>(py) {
            PyTypeError::new_err(format!("{name}: {}", error.value(py))).into()
        } else if error.is_instance_of::<PyOverflowError>(py) {
            invalid(name, "the number is out of range")
        } else {
            invalid(name, error.value(py))
        }
    })
}

pub(crate) fn parse<T: FromStr<Err: Display>>(name: &str, text: &str) -> Result<T> {
    text.parse().map_err(|error| invalid(name, error))
}

pub(crate) fn require(holds: bool, name: &str, problem: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(invalid(name, problem)) }
}

pub(crate) fn invalid(name: &str, problem: impl Display) -> Error {
    Error::input(format!("{name}: {problem}"))
}
