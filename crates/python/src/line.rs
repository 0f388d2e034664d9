//! An encoding line.

use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::pythonize;
use tagvouch_gen2::gs1::Product;
use tagvouch_reader::tag::{self, Encoding, LineNews};

use crate::Object;
use crate::connection::Connection;
use crate::error::{Error, Result};
use crate::options::{Options, invalid, require};
use crate::runtime::lock;
use crate::site::Site;
use crate::tag::provisioning;

#[pyclass(module = "tagvouch._native", frozen)]
pub(crate) struct Line {
    connection: Py<Connection>,
    line: Arc<tokio::sync::Mutex<tag::Line>>,
    /// Apart from the line, so that it outlives a step that fails.
    news: Arc<Mutex<Vec<LineNews>>>,
}

#[pymethods]
impl Line {
    #[new]
    fn start(connection: Py<Connection>, site: &Site, options: &Bound<'_, PyDict>) -> Result<Self> {
        let (py, site) = (options.py(), site.0.clone());
        let encoding = encoding(Options::new(options)?)?;
        let line = connection.get().access(py, async move |link| {
            Ok(tag::Line::start(link, site.registry()?, encoding).await?)
        })?;
        Ok(Self { connection, line: Arc::new(line.into()), news: Arc::default() })
    }

    fn step(&self, py: Python<'_>, is_last: bool) -> Result<()> {
        let (line, news) = (self.line.clone(), self.news.clone());
        self.connection.get().access(py, async move |link| {
            let mut line = line.try_lock().map_err(|_| Error::input("the line is in use"))?;
            let mut stepped = Ok(());
            if is_last {
                line.finish(link).await;
            } else {
                stepped = line.step(link).await;
            }
            lock(&news).extend(line.take_news());
            Ok(stepped?)
        })
    }

    /// The tags that have their last word, and what else there is to tell.
    fn take_news<'py>(&self, py: Python<'py>) -> Result<(Object<'py>, Vec<String>)> {
        let (mut tags, mut remarks) = (Vec::new(), Vec::new());
        for news in std::mem::take(&mut *lock(&self.news)) {
            match news {
                LineNews::Tag(tag) => tags.push(tag),
                LineNews::Left(tag) => {
                    remarks.push(format!("{}: {}", tag.epc, tag.reason.unwrap_or_default()));
                }
                LineNews::NoBlank(epc) => {
                    remarks.push(format!("{epc} is left alone, as it is not a blank"))
                }
            }
        }
        Ok((pythonize(py, &tags)?, remarks))
    }
}

fn encoding(options: Options<'_>) -> Result<Encoding> {
    let gtin: String = options.get("gtin")?.unwrap_or_default();
    let [prefix_length, filter] = [options.get("prefix_length")?, options.get("filter")?];
    let product = Product::new(&gtin, prefix_length.unwrap_or(0), filter.unwrap_or(0));
    let usual =
        Encoding::new(product.map_err(|error| invalid("gtin", error))?, provisioning(&options)?);
    let encoding = Encoding {
        first_serial: options.get("first_serial")?.unwrap_or(usual.first_serial),
        blanks: options.many_parsed("blank")?,
        radio: options.reader(&[tagvouch_gateway::Group::Radio])?.radio(),
        timeout: options.duration("timeout")?.unwrap_or(usual.timeout),
        wait: options.duration("wait")?.unwrap_or(usual.wait),
        pass_output: options.get("pass_gpo")?,
        reject_output: options.get("reject_gpo")?,
        pulse: options.duration("pulse")?.unwrap_or(usual.pulse),
        ..usual
    };
    let has_two = encoding.pass_output.is_none() || encoding.pass_output != encoding.reject_output;
    require(has_two, "reject_gpo", "it must be another output than pass_gpo")?;
    options.finish().map(|()| encoding)
}
