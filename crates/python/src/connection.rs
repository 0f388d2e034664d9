//! A connection to one reader, served by a thread that answers keepalives between jobs.

use std::pin::Pin;
use std::sync::mpsc as std_mpsc;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::pythonize;
use serde_json::json;
use tagvouch_emulator::Emulator;
use tagvouch_gateway::{Opened, ReaderSpec, Simulation};
use tagvouch_link::Role;
use tagvouch_llrp::{Message, Version, text};
use tagvouch_reader::tag::Scan;
use tagvouch_reader::{Connection as Link, Gpio};
use tagvouch_text::hex;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::Object;
use crate::codecs::messages;
use crate::error::{Error, Result};
use crate::link::Links;
use crate::options::{Options, parse};
use crate::runtime::{self, Local};

#[pyclass(module = "tagvouch._native", frozen)]
pub(crate) struct Connection {
    /// Each sender waits for its answer, which bounds the queue.
    orders: Local<mpsc::UnboundedSender<Order>>,
    #[pyo3(get)]
    name: String,
    /// What was wrong with the certificates, though not enough to refuse them.
    #[pyo3(get)]
    warnings: Vec<String>,
}

enum Order {
    Job(Job),
    /// The sender is dropped when the connection has closed.
    Close(std_mpsc::Sender<()>),
}

type Job = Box<dyn for<'a> FnOnce(&'a mut Link) -> Pin<Box<dyn Future<Output = ()> + 'a>> + Send>;
type Levels = (Vec<(u16, Option<bool>)>, Vec<(u16, bool)>);

#[pymethods]
impl Connection {
    #[new]
    fn open(reader: &str, options: &Bound<'_, PyDict>) -> Result<Self> {
        let (py, options) = (options.py(), Options::new(options)?);
        let (spec, links) = (parse::<ReaderSpec>("reader", reader)?, Links::new(&options)?);
        let version = options.parsed("llrp_version")?.unwrap_or(Version::V1_1);
        options.finish()?;
        runtime::run(py, async move |_| {
            let dialer = links.dialer(Role::Client, spec.address().as_slice())?;
            let Opened { reader, simulation } = spec.open(&dialer, Some(&Emulator), None).await?;
            let link = reader.connect(version).await.map_err(|e| Error::at(&reader.name, &e))?;
            let (orders, incoming) = mpsc::unbounded_channel();
            // Jobs may block on the registry.
            tokio::task::spawn_blocking(|| {
                Handle::current().block_on(serve(link, simulation, incoming))
            });
            let warnings = dialer.monitor().news().unwrap_or_default();
            Ok(Self { orders: Local::new(orders), name: reader.name.to_string(), warnings })
        })
    }

    fn info<'py>(&self, py: Python<'py>) -> Result<Object<'py>> {
        let fields = self.perform(py, async |link| {
            let (info, tls) = (link.info().await?, link.link().tls.as_ref());
            let reader = &info.capabilities;
            let plugged = info.antennas.iter().filter(|(_, plugged)| *plugged);
            let powers = reader.power_steps.iter().map(|(_, power)| f64::from(*power) / 100.0);
            Ok(json!({
                "maker": reader.maker.to_string(), "model": reader.model,
                "firmware": reader.firmware, "id": info.id.as_deref().map(hex::encode),
                "llrp_version": link.version().to_string(),
                "tls_suite": tls.map(|tls| &tls.suite),
                "antennas": reader.antennas,
                "connected_antennas": Vec::from_iter(plugged.map(|(port, _)| port)),
                "power_steps_dbm": Vec::from_iter(powers),
                "modes": Vec::from_iter(reader.modes.iter().map(|mode| mode.mode_identifier)),
                "ro_specs": info.ro_specs, "access_specs": info.access_specs,
            }))
        })?;
        Ok(pythonize(py, &fields)?)
    }

    fn identify<'py>(&self, options: &Bound<'py, PyDict>) -> Result<Object<'py>> {
        let (py, options) = (options.py(), Options::new(options)?);
        let duration = options.duration("duration")?.unwrap_or_default();
        let radio = options.reader(&[tagvouch_gateway::Group::Radio])?.radio();
        options.finish()?;
        let tags = self.access(py, async move |link| {
            Ok(Scan::run(link, &radio, duration..=duration, |_| {}).await?.identify(link).await?)
        })?;
        Ok(pythonize(py, &tags)?)
    }

    fn gpio(&self, py: Python<'_>) -> Result<Levels> {
        let Gpio { inputs, outputs, .. } =
            self.perform(py, async |link| Ok(link.gpio().await?))?;
        Ok((inputs, outputs))
    }

    fn set_outputs(&self, py: Python<'_>, levels: Vec<(u16, bool)>) -> Result<()> {
        self.perform(py, async move |link| Ok(link.set_outputs(&levels).await?))
    }

    fn enable_inputs(&self, py: Python<'_>, ports: Vec<u16>) -> Result<()> {
        self.perform(py, async move |link| Ok(link.enable_inputs(&ports).await?))
    }

    fn reset(&self, py: Python<'_>, factory: bool) -> Result<()> {
        self.perform(py, async move |link| Ok(link.reset(factory).await?))
    }

    fn request(&self, py: Python<'_>, message: &str) -> Result<Option<String>> {
        let Ok([Message { id, body, .. }]) = <[_; 1]>::try_from(messages(message, "")?) else {
            return Err(Error::input("a request is exactly one message"));
        };
        self.perform(py, async move |link| {
            let request = body.name();
            let Some(reply) = link.exchange(body).await? else { return Ok(None) };
            if let Some(status) = reply.body.status().filter(|status| !status.is_success()) {
                let status = Box::new(status.clone());
                return Err(tagvouch_reader::Error::Refused { request, status }.into());
            }
            Ok(Some(text::to_json(&Message { id, ..reply })))
        })
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        let Some(orders) = self.orders.here() else { return Ok(()) };
        let (done, closed) = std_mpsc::channel();
        drop(orders.send(Order::Close(done)));
        runtime::wait(py, closed, &CancellationToken::new()).map(drop)
    }
}

impl Connection {
    /// Does a job on a tag. An AccessSpec left armed would strike when the tag next came by, so the
    /// reader gets its own specs back however the job ends.
    pub(crate) fn access<T: Send + 'static>(
        &self,
        py: Python<'_>,
        job: impl AsyncFnOnce(&mut Link) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.perform(py, async move |link| {
            link.set_specs_aside().await?;
            job(link).await
        })
    }

    /// Does `job` on the link, after any that other threads have ordered.
    fn perform<T: Send + 'static>(
        &self,
        py: Python<'_>,
        job: impl AsyncFnOnce(&mut Link) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let ((reply, answer), interrupt) = (std_mpsc::channel(), CancellationToken::new());
        let token = interrupt.clone();
        let order = Order::Job(Box::new(move |link| {
            Box::pin(async move {
                let done = token.run_until_cancelled(job(link)).await;
                link.put_specs_back().await;
                done.into_iter().for_each(|done| drop(reply.send((done, link.take_warnings()))));
            })
        }));
        drop(self.orders.get()?.send(order));
        let closed = || Error::reader(format!("{}: the connection is closed", self.name));
        let (done, warnings) = runtime::wait(py, answer, &interrupt)?.ok_or_else(closed)?;
        for warning in warnings {
            py.import("warnings")?.call_method1("warn", (format!("{}: {warning}", self.name),))?;
        }
        done
    }
}

async fn serve(
    mut link: Link,
    _simulated: Option<std::sync::Arc<dyn Simulation>>,
    mut orders: mpsc::UnboundedReceiver<Order>,
) {
    let mut is_up = true;
    let _waiter = loop {
        let order = tokio::select! {
            biased;
            order = orders.recv() => order,
            event = link.next_event(), if is_up => {
                // The next job meets the failure for itself.
                is_up = event.is_ok();
                continue;
            }
        };
        match order {
            Some(Order::Job(job)) => job(&mut link).await,
            Some(Order::Close(waiter)) => break Some(waiter),
            None => break None,
        }
    };
    link.close().await;
}
