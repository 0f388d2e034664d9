//! The task that takes a gateway's events, and prepares them for Python.

use std::sync::Arc;

use tagvouch_cost::{Pricer, Work};
use tagvouch_emulator::VirtualReader;
use tagvouch_gateway::{Change, Event, Gateway, Notice, Summary, Verification};
use tagvouch_text::safe::for_terminal;

use super::queue::Queue;
use crate::advice::with_remedies;
use crate::error::Error;
use crate::tag_read::TagRead;

pub(super) enum Item {
    Reads(Vec<TagRead>),
    Changes(Vec<Change>),
    /// Each with its cost, if it has one.
    Verifications(Vec<(Verification, Option<serde_json::Value>)>),
    Log(Level, String),
    Failure(Error),
}

/// The levels of Python's `logging`.
pub(super) enum Level {
    Info = 20,
    Warning = 30,
    Error = 40,
}

/// Even a panic must not leave Python waiting.
struct EndOnDrop(Arc<Queue<Item>>);

impl Drop for EndOnDrop {
    fn drop(&mut self) {
        self.0.end();
    }
}

pub(super) async fn relay(mut gateway: Gateway, pricer: Option<Pricer>, queue: Arc<Queue<Item>>) {
    let (queue, logs) = (EndOnDrop(queue), VirtualReader::work_logs(&gateway));
    let with_cost = |verification: Verification| {
        let price = |pricer| Work::of(&verification, &logs)?.price(pricer).ok()?;
        let cost = pricer.as_ref().and_then(price).map(|cost| cost.to_json());
        (verification, cost)
    };
    while let Some(next) = gateway.next().await.transpose() {
        let item = match next {
            Ok(Event::Reads(reads)) => Item::Reads(TagRead::batch(&reads)),
            Ok(Event::Changes(changes)) => Item::Changes(changes),
            Ok(Event::Verifications(batch)) => {
                Item::Verifications(batch.into_iter().map(with_cost).collect())
            }
            Ok(news) => match log_line(news) {
                Some((level, text)) => Item::Log(level, text),
                None => continue,
            },
            Err(error) => Item::Failure(error.into()),
        };
        queue.0.push(item).await;
    }
}

fn log_line(news: Event) -> Option<(Level, String)> {
    Some(match news {
        Event::Reader(reader, notice) => {
            let is_good = matches!(notice, Notice::Started { .. });
            let level = if is_good { Level::Info } else { Level::Warning };
            let text = with_remedies(&notice, notice.remedies());
            (level, format!("{}: {text}", for_terminal(&reader)))
        }
        Event::Finished(Summary { reader, malformed, dropped, .. }) if malformed + dropped > 0 => {
            let name = for_terminal(&reader);
            (Level::Warning, format!("{name}: {malformed} malformed and {dropped} dropped in all"))
        }
        Event::Failed(failure) => (Level::Error, with_remedies(&failure, failure.cause.remedies())),
        Event::Sink(notice) => {
            let is_good = notice.level == tagvouch_delivery::Level::Info;
            (if is_good { Level::Info } else { Level::Warning }, notice.to_string())
        }
        Event::Certificate(warning) => (Level::Warning, warning),
        Event::NothingEnrolled => {
            (Level::Warning, "no tag is enrolled, so all will be unknown".into())
        }
        _ => return None,
    })
}
