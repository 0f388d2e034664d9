//! A program's own sink, shared by the clones of its configuration.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::Mutex;

use super::common::kind::{Destination, Settings, SinkBox};
use crate::files::Unflushed;
use crate::{Batch, ConfigError, Limits, Sink, SinkError};

#[derive(Clone)]
pub(crate) struct Custom {
    name: String,
    limits: Limits,
    sink: Arc<Mutex<dyn crate::sink::DynSink + Send>>,
}

impl Custom {
    pub(crate) fn new(name: &str, sink: impl Sink) -> Self {
        Self { name: name.into(), limits: sink.limits(), sink: Arc::new(Mutex::new(sink)) }
    }
}

impl PartialEq for Custom {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.sink, &other.sink)
    }
}

impl Settings for Custom {
    fn destination(&self) -> Destination<'_> {
        Destination::Remote { address: self.name.clone(), table: "" }
    }

    fn paths(&mut self) -> Vec<&mut PathBuf> {
        Vec::new()
    }

    fn check(&self) -> Result<(), ConfigError> {
        Ok(())
    }

    fn sink(&self, _: &Unflushed) -> SinkBox {
        Box::new(self.clone())
    }
}

/// The lock is taken only if two outboxes feed the sink, and the other is in a call to it.
impl Sink for Custom {
    async fn send(&mut self, batch: &Batch<'_>) -> Result<(), SinkError> {
        self.sink.lock().await.send(batch).await
    }

    async fn connect(&mut self) -> Result<(), SinkError> {
        self.sink.lock().await.connect().await
    }

    fn disconnect(&mut self) {
        if let Ok(mut sink) = self.sink.try_lock() {
            sink.disconnect();
        }
    }

    fn limits(&self) -> Limits {
        self.limits
    }

    fn is_processing(&self) -> bool {
        self.sink.try_lock().is_ok_and(|sink| sink.is_processing())
    }
}
