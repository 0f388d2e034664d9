//! A PC/SC reader, whose every card gets one verdict. Its calls block, so it has a thread.

use std::time::Duration;

use tagvouch_card::{Error, Target, Watch};
use tagvouch_gateway::cards::{self, Cards, on_nameless_card};
use tagvouch_gateway::{Verdict, Verification};
use tagvouch_registry::Registry;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

const RETRY_PAUSE: Duration = Duration::from_millis(500);

#[derive(Clone, PartialEq)]
pub(crate) enum News {
    Ready,
    Down(String),
    Verdict(Box<Verification>),
}

/// Tells each change of the reader's state once. It ends within a second of `stop`.
pub(crate) fn watch(
    name: String,
    registry: Registry,
    stop: CancellationToken,
) -> mpsc::Receiver<News> {
    let (sender, receiver) = mpsc::channel(16);
    let target = Target { reader: Some(name).filter(|name| !name.is_empty()), ..Target::default() };
    std::thread::spawn(move || {
        let (mut watch, mut told) = (None, None);
        while !stop.is_cancelled() && !sender.is_closed() {
            let card = next_card(&mut watch, &target);
            let state =
                card.as_ref().map_or_else(|error| News::Down(error.to_string()), |_| News::Ready);
            if told.replace(state.clone()).as_ref() != Some(&state) {
                let _ = sender.blocking_send(state);
            }
            match card {
                Ok(Some(card)) => {
                    drop(sender.blocking_send(News::Verdict(judge(&card, &registry).into())))
                }
                Ok(None) => {}
                Err(_) => std::thread::sleep(RETRY_PAUSE),
            }
        }
    });
    receiver
}

/// After a failure the service is reached anew, since it may have been restarted.
fn next_card(watch: &mut Option<Watch>, target: &Target) -> Result<Option<Target>, Error> {
    let mut current = watch.take().map_or_else(|| Watch::new(target), Ok)?;
    let card = current.next_card()?;
    *watch = Some(current);
    Ok(card)
}

/// Somebody is waiting at the reader, so whatever goes wrong is a verdict too.
fn judge(card: &Target, registry: &Registry) -> Verification {
    let done = Cards::new(Some(registry), None).verify_at(card, |_| {}, false);
    done.map_err(cards::Error::from).and_then(|done| done.value).unwrap_or_else(|error| {
        let is_foreign = matches!(error, cards::Error::Card(Error::Unsupported(_)));
        let verdict = if is_foreign { Verdict::Unknown } else { Verdict::Inconclusive };
        on_nameless_card(card, (verdict, error.to_string()))
    })
}
