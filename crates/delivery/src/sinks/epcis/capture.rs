//! A repository's capture endpoint.

use std::path::PathBuf;
use std::time::Duration;

use hyper::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use hyper::{Request, StatusCode};
use serde::Deserialize;
use serde_json::Value;

use super::document::{DocumentKeys, Format};
use crate::files::Unflushed;
use crate::sinks::common::http::{self, Client, HttpKeys, WebServer};
use crate::sinks::common::kind::{Destination, KeyGroup, Kind, Settings, SinkBox};
use crate::sinks::common::net::{CLOSED, ServerKeys};
use crate::{Batch, ConfigError, Limits, Sink, SinkError};

pub(crate) const KIND: Kind = Kind {
    name: "epcis",
    schemes: &["epcis+http", "epcis+https"],
    form: "epcis+https://HOST/capture",
    keys: &[
        KeyGroup::of::<ServerKeys>(),
        KeyGroup::of::<HttpKeys>(),
        KeyGroup::of::<DocumentKeys>(),
    ],
    parse: |url, keys| {
        Ok(Box::new(CaptureSettings { web: WebServer::new(url, keys)?, document: keys.get()? }))
    },
};

const DEFAULT_BATCH: usize = 100;
const VERSION: (&str, &str) = ("GS1-EPCIS-Version", "2.0.0");
const FIRST_POLL: Duration = Duration::from_millis(20);
const LONGEST_POLL: Duration = Duration::from_secs(1);
/// After this many attempts that learn nothing of a job's end, the repository is taken to have lost
/// it, and the document is sent again.
const ATTEMPTS_TO_A_JOB: u32 = 8;

#[derive(Clone, PartialEq)]
struct CaptureSettings {
    web: WebServer,
    document: DocumentKeys,
}

struct CaptureSink {
    settings: CaptureSettings,
    client: Option<Client>,
    /// Lasts from one attempt to the next, so that a batch is asked after and not sent again.
    job: Option<OpenJob>,
}

/// A job whose end is not known yet.
struct OpenJob {
    uri: String,
    /// The batch that it stores.
    lines: Vec<u8>,
    attempts: u32,
}

#[derive(Deserialize)]
struct Job {
    running: bool,
    success: bool,
    #[serde(default)]
    errors: Value,
}

impl Settings for CaptureSettings {
    fn destination(&self) -> Destination<'_> {
        self.web.server.destination()
    }

    fn paths(&mut self) -> Vec<&mut PathBuf> {
        self.web.paths().collect()
    }

    fn check(&self) -> Result<(), ConfigError> {
        self.web.check()?;
        Format::new(&self.document).map(drop)
    }

    fn sink(&self, _: &Unflushed) -> SinkBox {
        Box::new(CaptureSink { settings: self.clone(), client: None, job: None })
    }
}

impl Sink for CaptureSink {
    async fn connect(&mut self) -> Result<(), SinkError> {
        self.client = Some(self.settings.web.connect().await?);
        Ok(())
    }

    fn disconnect(&mut self) {
        self.client = None;
    }

    async fn send(&mut self, batch: &Batch<'_>) -> Result<(), SinkError> {
        self.job
            .take_if(|job| job.attempts >= ATTEMPTS_TO_A_JOB || job.lines != batch.json_lines());
        if self.job.is_none() {
            self.post(batch).await?;
        }
        let Some(open) = &mut self.job else { return Ok(()) };
        let job = open.await_end(self.client.as_ref().ok_or(CLOSED)?).await.map_err(|error| {
            let cause = format!("cannot follow the capture job: {error}").into();
            SinkError::Unavailable { cause, retry_after: error.retry_after() }
        })?;
        self.job = None;
        if job.success {
            return Ok(());
        }
        let errors = job.errors.to_string();
        let problem = format!("the capture job failed {}", http::quote(errors.as_bytes()));
        let blames_itself = errors.contains("ImplementationException");
        Err(if blames_itself {
            SinkError::unavailable(problem)
        } else {
            SinkError::refused(problem)
        })
    }

    fn limits(&self) -> Limits {
        self.settings.web.limits(DEFAULT_BATCH)
    }

    fn is_processing(&self) -> bool {
        self.job.is_some()
    }
}

impl CaptureSink {
    /// A 202 says only that the document arrived. Its job says whether the events were stored.
    async fn post(&mut self, batch: &Batch<'_>) -> Result<(), SinkError> {
        let (uri, events) = (self.settings.web.uri(), batch.envelopes()?);
        let request = Request::post(&uri)
            .header(CONTENT_TYPE, "application/ld+json")
            .header(VERSION.0, VERSION.1)
            .header("GS1-Capture-Error-Behaviour", "rollback");
        let document = Format::new(&self.settings.document)?.document(batch)?;
        let response = self.client.as_ref().ok_or(CLOSED)?.send(request, document).await?;
        let location = response.headers().get(LOCATION).and_then(|location| location.to_str().ok());
        if let Some(location) = location.filter(|_| response.status() == StatusCode::ACCEPTED) {
            let lines = batch.json_lines().into();
            self.job = Some(OpenJob { uri: job_uri(&uri, location), lines, attempts: 0 });
        } else if response.status().is_success() {
            batch.acknowledge(0..events.len());
        }
        http::finish(response).await.map(drop)
    }
}

impl OpenJob {
    async fn await_end(&mut self, client: &Client) -> Result<Job, SinkError> {
        self.attempts += 1;
        let mut pause = FIRST_POLL;
        loop {
            tokio::time::sleep(pause).await;
            pause = LONGEST_POLL.min(2 * pause);
            let request = Request::get(&self.uri).header(ACCEPT, "application/json, */*");
            let response = client.send(request.header(VERSION.0, VERSION.1), String::new()).await?;
            // A repository that is only busy has not lost the job.
            if let StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE =
                response.status()
            {
                self.attempts = 0;
            }
            let job: Job = serde_json::from_slice(&http::finish(response).await?)?;
            if !job.running {
                return Ok(job);
            }
        }
    }
}

/// A job is at `/capture/ID`. Only the id is taken from `location`: a repository behind a proxy may
/// not know its own address, and credentials must go nowhere else.
fn job_uri(capture: &str, location: &str) -> String {
    let id = location.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let (path, query) = capture.split_at(capture.find('?').unwrap_or(capture.len()));
    format!("{}/{}{query}", path.trim_end_matches('/'), id.split('?').next().unwrap_or_default())
}
