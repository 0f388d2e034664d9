//! Shows a gateway's events, for `inventory` and `verify`.

use std::io;

use tagvouch_delivery::Level;
use tagvouch_gateway::{Event, Gateway, Notice, Summary};
use tagvouch_text::safe::for_terminal;
use tokio::time::{Duration, MissedTickBehavior, interval};

use crate::terminal::{self, counted, note, warn};
use crate::{advice, interrupt};

const REDRAW_EVERY: Duration = Duration::from_millis(200);

/// Puts a gateway's results on standard output.
pub(crate) trait View {
    fn show(&mut self, results: &Event) -> io::Result<()>;

    /// Called before `show`, and also once the output has failed.
    fn count(&mut self, _results: &Event) {}

    /// Called a few times a second.
    fn redraw(&mut self, _gateway: &Gateway) -> io::Result<()> {
        Ok(())
    }

    /// Called before a line goes to standard error, which may be the same terminal.
    fn make_way(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Returns once every reader has cleaned up. It fails as the gateway does, or else if the output did.
pub(crate) async fn follow(gateway: &mut Gateway, view: &mut impl View) -> anyhow::Result<()> {
    let stopper = gateway.stopper();
    interrupt::on_signal(move || stopper.stop())?;
    gateway.listening().inspect(|address| note(format_args!("listening on {address}")));
    let (mut shown, mut redraws) = (Ok(()), interval(REDRAW_EVERY));
    redraws.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        if shown.is_err() {
            gateway.stopper().stop();
        }
        let next = tokio::select! {
            biased;
            _ = redraws.tick() => {
                shown = shown.and_then(|()| view.redraw(gateway));
                continue;
            }
            next = gateway.next() => next,
        };
        match next {
            Ok(Some(results @ (Event::Verifications(_) | Event::Reads(_) | Event::Changes(_)))) => {
                view.count(&results);
                shown = shown.and_then(|()| view.show(&results));
            }
            Ok(Some(news)) => {
                shown = shown.and_then(|()| view.make_way());
                tell(news);
            }
            // A reader that was stopped because the output failed is not to blame.
            Ok(None) | Err(tagvouch_gateway::Error::Reader(_)) if shown.is_err() => {
                return Ok(shown?);
            }
            ended => return Ok(ended.map(drop)?),
        }
    }
}

fn tell(news: Event) {
    match news {
        Event::Reader(reader, notice @ Notice::Started { .. }) => {
            note(format_args!("{}: {notice}", for_terminal(&reader)));
        }
        Event::Reader(reader, notice) => {
            let text = advice::with_remedies(&notice, notice.remedies());
            warn(format_args!("{}: {text}", for_terminal(&reader)));
        }
        Event::Finished(summary) if summary.connections > 0 => sum_up(summary),
        Event::Failed(failure) => terminal::error(advice::explain(&failure)),
        Event::Sink(notice) if notice.level == Level::Info => note(notice),
        Event::Sink(notice) => warn(notice),
        Event::Certificate(warning) | Event::Maker(warning) => warn(warning),
        Event::NothingEnrolled => {
            warn("no tag is enrolled, so all will be unknown; see `tagvouch enroll --help`");
        }
        _ => {}
    }
}

fn sum_up(Summary { reader, connections, reads, malformed, dropped, .. }: Summary) {
    let mut parts = vec![counted(reads, "tag report")];
    parts.extend((malformed > 0).then(|| format!("{malformed} malformed")));
    parts.extend((dropped > 0).then(|| format!("{} dropped", counted(dropped, "message"))));
    parts.extend((connections > 1).then(|| counted(connections - 1, "reconnection")));
    let advice = if reads == 0 { "; `tagvouch reader doctor` looks for the reason" } else { "" };
    note(format_args!("{}: {}{advice}", for_terminal(&reader), parts.join(", ")));
}
