//! Does the blocking work of many requests at once, so that they share one wait for the disk.

use std::fmt::Display;
use std::sync::Arc;

use tagvouch_gateway::Verification;
use tokio::sync::{mpsc, oneshot};
use tokio::task::spawn_blocking;
use tracing::warn;

use crate::handle::Shared;
use crate::log_limit::LogLimit;

/// As many as a listener has connections.
const MOST_WAITING: usize = 256;

pub(crate) struct Batcher<Q, A>(mpsc::Sender<(Q, oneshot::Sender<A>)>);

/// What a batch comes to.
pub(crate) struct Outcome<A> {
    /// In the order of the questions.
    pub(crate) answers: Vec<A>,
    pub(crate) events: Vec<Verification>,
}

impl<Q: Send + 'static, A: Send + 'static> Batcher<Q, A> {
    /// The future does the work, and ends after the batcher has been dropped. A caller that hangs up
    /// cannot keep its events from the outbox.
    pub(crate) fn new<E: Display + Send + 'static>(
        shared: Arc<Shared>,
        what: &'static str,
        work: impl Fn(Vec<Q>) -> Result<Outcome<A>, E> + Send + Sync + 'static,
    ) -> (Self, impl Future<Output = ()> + Send + 'static) {
        let ((sender, mut queue), work) = (mpsc::channel(MOST_WAITING), Arc::new(work));
        let batcher = Self(sender);
        let task = async move {
            let (mut batch, mut log): (_, LogLimit) = (Vec::new(), LogLimit::new());
            while queue.recv_many(&mut batch, MOST_WAITING).await > 0 {
                let ((questions, callers), work): ((_, Vec<_>), _) =
                    (batch.drain(..).unzip(), work.clone());
                match spawn_blocking(move || work(questions)).await {
                    Ok(Ok(Outcome { answers, events })) => {
                        shared.announce(events).await;
                        callers
                            .into_iter()
                            .zip(answers)
                            .for_each(|(caller, it)| drop(caller.send(it)));
                    }
                    Ok(Err(cause)) if log.admit().is_some() => warn!(%cause, "cannot judge {what}"),
                    _ => {}
                }
            }
        };
        (batcher, task)
    }

    /// `None` if too many are waiting, or the work has failed.
    pub(crate) async fn ask(&self, question: Q) -> Option<A> {
        let (caller, answer) = oneshot::channel();
        self.0.try_send((question, caller)).ok()?;
        answer.await.ok()
    }
}
