//! Follows a run from start to end, for `inventory` and `verify`.

use std::io;
use std::time::Duration;

use anyhow::bail;
use tagvouch_gateway::{Event, Notice, Run, Summary};
use tagvouch_text::safe::for_terminal;
use tokio::time::{Instant, sleep_until};

use crate::advice::with_remedies;
use crate::interrupt;
use crate::terminal::{self, counted, note, warn};

const TICK: Duration = Duration::from_millis(200);

/// Puts a run's results on standard output.
pub(crate) trait View {
    fn show(&mut self, event: &Event) -> io::Result<()>;

    /// Called before `show`, and also once the output has failed.
    async fn keep(&mut self, _event: &Event) {}

    /// Called a few times a second. `idle` says that every event so far has been shown.
    fn tick(&mut self, _idle: bool) -> io::Result<()> {
        Ok(())
    }

    /// Called before a line goes to standard error, which may be the same terminal.
    fn make_way(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Returns once every reader has cleaned up. It fails if any of them never started.
pub(crate) async fn follow(mut run: Run, view: &mut impl View) -> anyhow::Result<()> {
    let stopper = run.stopper();
    interrupt::on_signal(move || stopper.stop())?;
    let (mut shown, mut failures, mut next_tick) = (Ok(()), Vec::new(), Instant::now() + TICK);
    loop {
        let event = tokio::select! {
            biased;
            event = run.next() => Some(event),
            () = sleep_until(next_tick) => None,
        };
        let idle = event.is_none();
        match event {
            Some(None) => break,
            Some(Some(Event::Notice(reader, notice))) => {
                shown = shown.and_then(|()| view.make_way());
                tell(&for_terminal(&reader), &notice);
            }
            Some(Some(Event::Finished(summary))) => {
                shown = shown.and_then(|()| view.make_way());
                failures.extend(sum_up(summary));
            }
            Some(Some(results)) => {
                view.keep(&results).await;
                shown = shown.and_then(|()| view.show(&results));
            }
            None => {}
        }
        if next_tick <= Instant::now() {
            shown = shown.and_then(|()| view.tick(idle));
            next_tick = Instant::now() + TICK;
        }
        if shown.is_err() {
            run.stopper().stop();
        }
    }
    shown?;
    let Some(last) = failures.pop() else { return Ok(()) };
    failures.iter().for_each(terminal::error);
    bail!(last)
}

fn tell(reader: &str, notice: &Notice) {
    match notice {
        Notice::Started { .. } => note(format_args!("{reader}: {notice}")),
        _ => warn(with_remedies(format_args!("{reader}: {notice}"), notice.remedies())),
    }
}

/// Returns the reader's error, if it has one.
fn sum_up(summary: Summary) -> Option<String> {
    let Summary { reader, connections, reads, malformed, dropped, error, .. } = summary;
    let reader = for_terminal(&reader);
    if connections > 0 {
        let mut parts = vec![counted(reads, "tag report")];
        parts.extend((malformed > 0).then(|| format!("{malformed} malformed")));
        parts.extend((dropped > 0).then(|| format!("{} dropped", counted(dropped, "message"))));
        parts.extend((connections > 1).then(|| counted(connections - 1, "reconnection")));
        let advice =
            if reads == 0 { "; `tagvouch reader doctor` looks for the reason" } else { "" };
        note(format_args!("{reader}: {}{advice}", parts.join(", ")));
    }
    error.map(|error| with_remedies(format_args!("{reader}: {error}"), error.remedies()))
}
