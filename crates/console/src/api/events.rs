//! The event stream: verdicts in batches, what a slow client missed, the status once a second, and
//! the portals when they change.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderName, header};
use axum::response::{IntoResponse, Response};
use futures_util::stream::unfold;
use serde::Deserialize;
use serde_json::json;
use tagvouch_gateway::Verification;
use tagvouch_model::Lines;
use tokio::sync::OwnedSemaphorePermit;
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;
use tokio::time::{Instant, sleep};

use super::input::Params;
use super::{App, Shared, readers};
use crate::callers::Caller;
use crate::feed::Portion;
use crate::problem::Problem;

pub(super) const MOST_STREAMS: usize = 32;
/// A browser parses this many well within one frame.
const MOST_IN_AN_EVENT: usize = 500;
const BATCH_PERIOD: Duration = Duration::from_millis(100);
const STATUS_PERIOD: Duration = Duration::from_secs(1);

/// Fills the feed.
pub(crate) async fn follow(app: Arc<App>, mut verdicts: Receiver<Arc<[Verification]>>) {
    loop {
        match verdicts.recv().await {
            Ok(batch) => app.feed.lock().push(batch),
            // Only the number of batches is known, and each had at least one verdict.
            Err(RecvError::Lagged(batches)) => app.feed.lock().skip(batches),
            Err(RecvError::Closed) => return,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Start {
    #[serde(default)]
    recent: bool,
    #[serde(default)]
    dock: bool,
}

pub(super) async fn stream(
    State(app): Shared,
    Extension(caller): Extension<Caller>,
    Params(Start { recent, dock }): Params<Start>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let full = |_| Problem::busy(format_args!("{MOST_STREAMS} event streams are open already"));
    let _place = app.streams.clone().try_acquire_owned().map_err(full)?;
    let kept = app.feed.lock().kept();
    let last = headers.get("last-event-id").and_then(|id| id.to_str().ok()?.split_once('-'));
    let cursor = match last {
        Some((instance, number)) if instance.parse() == Ok(app.instance) => {
            number.parse().map_or(kept.end, |number: u64| number.min(kept.end))
        }
        // It last heard from an earlier process, so it has seen nothing of this one.
        Some(_) => 0,
        None if recent => kept.start,
        None => kept.end,
    };
    let (status_due, lines) = (Instant::now(), Lines::json());
    let dock = dock.then(Arc::default);
    let client = Client { app, caller, dock, cursor, status_due, caught_up: false, lines, _place };
    let events = unfold(client, async |mut client| {
        let event = client.app.stop.clone().run_until_cancelled(client.next()).await??;
        Some((Ok::<_, Infallible>(event), client))
    });
    // The second keeps nginx from holding events back.
    let headers = [
        (header::CONTENT_TYPE, "text/event-stream"),
        (HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    Ok((headers, Body::from_stream(events)).into_response())
}

/// It is asked for an event only when its socket has room, so nothing queues up for a slow one.
struct Client {
    app: Arc<App>,
    caller: Caller,
    /// What it was last told of the portals, if it asked for them.
    dock: Option<Arc<str>>,
    cursor: u64,
    status_due: Instant,
    caught_up: bool,
    lines: Lines,
    _place: OwnedSemaphorePermit,
}

impl Client {
    /// `None` once its token has been revoked.
    async fn next(&mut self) -> Option<Vec<u8>> {
        loop {
            if self.caught_up {
                sleep(BATCH_PERIOD).await;
            }
            if !self.caller.is_still_admitted(&self.app.named) {
                return None;
            }
            if Instant::now() >= self.status_due {
                self.status_due = Instant::now() + STATUS_PERIOD;
                self.caught_up = false;
                return Some(
                    self.event("status", readers::to_json(&self.app).to_string().as_bytes()),
                );
            }
            let dock = self.app.dock.lock().clone();
            if let Some(told) = self.dock.as_mut().filter(|told| **told != dock) {
                *told = dock.clone();
                self.caught_up = false;
                return Some(self.event("dock", dock.as_bytes()));
            }
            let portion = {
                let feed = self.app.feed.lock();
                let portion = feed.take(&mut self.cursor, MOST_IN_AN_EVENT);
                self.caught_up = self.cursor == feed.kept().end;
                portion
            };
            match portion {
                None => {}
                Some(Portion::Missed(count)) => {
                    return Some(
                        self.event("missed", json!({"count": count}).to_string().as_bytes()),
                    );
                }
                Some(Portion::Verdicts(parts)) => {
                    let all = parts.iter().flat_map(|(batch, part)| &batch[part.clone()]);
                    let array = self.array(all);
                    return Some(self.event("verifications", &array));
                }
            }
        }
    }

    /// A JSON array on one line.
    fn array<'a>(&mut self, verdicts: impl Iterator<Item = &'a Verification>) -> Vec<u8> {
        let mut array = Vec::new();
        for verdict in verdicts {
            array.push(if array.is_empty() { b'[' } else { b',' });
            self.lines.add(verdict);
            self.lines.flush_to(&mut array).expect("memory takes every write");
            array.pop_if(|end| *end == b'\n');
        }
        array.push(b']');
        array
    }

    fn event(&self, name: &str, data: &[u8]) -> Vec<u8> {
        let head = format!("event: {name}\nid: {}-{}\ndata: ", self.app.instance, self.cursor);
        [head.as_bytes(), data, b"\n\n"].concat()
    }
}
