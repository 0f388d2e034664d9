use std::time::Duration;

use anyhow::bail;
use tagvouch_llrp::Message;
use tagvouch_llrp::client::Event;
use tagvouch_llrp::types::{Body, ReaderEventNotification};
use tagvouch_reader::Connection;
use tokio::time::{Instant, timeout_at};

use crate::cmd::llrp::{Format, Printer};
use crate::interrupt;
use crate::terminal::warn;

/// How long to listen after a message that has no reply of its own, such as `GET_REPORT`.
const UNANSWERED_WAIT: Duration = Duration::from_millis(300);

pub(super) async fn run(
    link: &mut Connection,
    messages: Vec<Message>,
    format: Format,
    linger: Duration,
) -> anyhow::Result<()> {
    let (mut printer, signalled) = (Printer::new(format), interrupt::signalled()?);
    let sent = tokio::select! {
        sent = converse(link, messages, linger, &mut printer) => sent,
        _ = signalled => Ok(()),
    };
    printer.finish()?;
    sent
}

/// Stops at the first refusal, since later messages usually build on earlier ones.
async fn converse(
    link: &mut Connection,
    messages: Vec<Message>,
    linger: Duration,
    printer: &mut Printer,
) -> anyhow::Result<()> {
    for (number, Message { id, body, .. }) in (1..).zip(messages) {
        let (name, closes) = (body.name(), matches!(body, Body::CloseConnection(_)));
        let Some(reply) = link.exchange(body).await? else {
            listen(link, UNANSWERED_WAIT, printer).await?;
            continue;
        };
        // On the wire the IDs are ours, since files often repeat theirs or leave them out.
        let reply = Message { id, ..reply };
        printer.print(&reply, None)?;
        if let Some(status) = reply.body.status().filter(|status| !status.is_success()) {
            bail!("the reader refused message {number}, {name}: {status}");
        }
        if closes {
            return Ok(());
        }
        listen(link, Duration::ZERO, printer).await?;
    }
    listen(link, linger, printer).await
}

async fn listen(
    link: &mut Connection,
    time: Duration,
    printer: &mut Printer,
) -> anyhow::Result<()> {
    let deadline = Instant::now() + time;
    // Events that have arrived are shown even when the time is up, but a flood of them is not.
    while Instant::now() < deadline + UNANSWERED_WAIT
        && let Ok(event) = timeout_at(deadline, link.next_event()).await
    {
        let unasked = |body: Body| Message::new(link.version(), 0, body);
        let message = match event? {
            Event::Report(report) => report.decode().map(unasked),
            Event::Notification(data) => Ok(unasked(ReaderEventNotification::new(*data).into())),
            Event::Unexpected(message) => Ok(*message),
            Event::Malformed(error) => Err(error),
            _ => continue,
        };
        match message {
            Ok(message) => printer.print(&message, None)?,
            Err(error) => warn(error),
        }
        printer.flush()?;
    }
    Ok(printer.flush()?)
}
