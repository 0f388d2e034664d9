//! Answers "why no connection?" and "why no tags?".
//!
//! It leaves the reader's configuration and other clients' specs alone.

use std::collections::HashMap;
use std::time::{Duration, Instant, SystemTime};

use tagvouch_link::{Address, LinkErrorKind, Remedy};
use tagvouch_llrp::Version;
use tagvouch_llrp::client::{Capabilities, ClientError, Event, Radio};
use tagvouch_text::safe::for_terminal;

use crate::connection::until;
use crate::own_specs::{ACCESS_SPEC_IDS, RO_SPEC_ID};
use crate::{Connection, Error, Reader, ReaderInfo};

const LISTENING_TIME: Duration = Duration::from_millis(800);
/// Enough to break a certificate's validity or the order of a day's events.
const CLOCK_TOLERANCE: Duration = Duration::from_secs(300);
/// What a reader's clock shows soon after starting, if nothing has set it: a date before 2005.
const UNSET_CLOCK: Duration = Duration::from_secs(35 * 365 * 86_400);

const SWITCHED_OFF: &str = "LLRP may be switched off: an Impinj R700 has none while its REST interface \
    is selected, nor a Zebra while IoT Connector is connected. Change that in the reader's web pages";

/// The outcome of one check.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What was checked: `connection`, `clock`, `antennas`, `specs`, `tags` or `session`.
    pub check: &'static str,
    pub level: Level,
    /// What was found and, unless all is well, what to do.
    pub text: String,
    /// What would mend a failed link, for the front to word.
    pub remedies: Vec<Remedy>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    Ok,
    /// Tags can be read, but something will surprise.
    Warning,
    /// This keeps tags from being read.
    Problem,
}

fn finding(check: &'static str, level: Level, text: impl Into<String>) -> Finding {
    Finding { check, level, text: text.into(), remedies: Vec::new() }
}

/// Runs the checks in turn, as far as each one's outcome allows, and reports each as it ends.
pub async fn examine(
    reader: &Reader,
    radio: &Radio,
    highest: Version,
    mut report: impl FnMut(Finding),
) {
    let mut connection = match reader.connect(highest).await {
        Ok(connection) => connection,
        Err(error) => {
            let found = finding("connection", Level::Problem, explain(reader, &error).await);
            return report(Finding { remedies: error.remedies().into(), ..found });
        }
    };
    if let Err(error) = examine_reader(&mut connection, radio, &mut report).await {
        report(finding("connection", Level::Problem, error.to_string()));
    }
    connection.close().await;
}

async fn explain(reader: &Reader, error: &Error) -> String {
    let silent = matches!(
        error,
        Error::NoPlainGreeting | Error::Protocol(ClientError::Closed | ClientError::Framing(_))
    );
    if silent
        && !reader.address.is_secure()
        && let Ok(secure) =
            reader.address.to_string().replacen("llrp:", "llrps:", 1).parse::<Address>()
        && reader.dialer.fetch_certificate(&secure).await.is_ok()
    {
        return format!("this port speaks TLS, not plain LLRP; use {secure}");
    }
    match error {
        Error::NoPlainGreeting => {
            format!(
                "the port is open, but speaks neither LLRP nor a TLS that we offer. {SWITCHED_OFF}"
            )
        }
        Error::Protocol(ClientError::Busy) => {
            format!(
                "{error}, and it takes one at a time; close that one. A crashed client's link lingers until it times out or the reader restarts"
            )
        }
        Error::Link(link) if link.kind() == LinkErrorKind::ConnectionRefused => {
            format!(
                "{error}. Readers listen on 5084 (llrp://) or 5085 (llrps://), and not at all while set to dial out. {SWITCHED_OFF}"
            )
        }
        Error::Protocol(ClientError::Closed) => format!("{error}. {SWITCHED_OFF}"),
        _ => error.to_string(),
    }
}

async fn examine_reader(
    connection: &mut Connection,
    radio: &Radio,
    report: &mut impl FnMut(Finding),
) -> Result<(), Error> {
    let info = connection.info().await?;
    let Capabilities { maker, model, firmware, .. } = &info.capabilities;
    let security = connection.link().tls.as_ref().map_or("plain TCP", |tls| &tls.version);
    let (firmware, version) = (for_terminal(firmware), connection.version());
    let found =
        format!("{maker} model {model}, firmware {firmware}, LLRP {version} over {security}");
    report(finding("connection", Level::Ok, found));
    report(clock(&info));
    let obstacles = [antennas(&info, radio), specs(&info)];
    let blocked = obstacles.iter().any(|found| found.level == Level::Problem);
    obstacles.into_iter().for_each(&mut *report);
    if blocked {
        return Ok(());
    }
    connection.release_reports(&info.capabilities).await?;
    let persistent = listen(connection, &info.capabilities, radio, 2).await?;
    let all = listen(connection, &info.capabilities, radio, 0).await?;
    if all.is_empty() {
        let text = "no tag answered; check that tags are near a connected antenna, the power, and any filter";
        report(finding("tags", Level::Problem, text));
        return Ok(());
    }
    report(finding("tags", Level::Ok, format!("{} in the field", all.len())));
    report(session(&all, &persistent));
    Ok(())
}

fn clock(info: &ReaderInfo) -> Finding {
    let Some(clock) = info.clock else {
        return finding("clock", Level::Ok, "the reader counts its uptime and has no UTC clock");
    };
    let error = SystemTime::now().duration_since(clock).unwrap_or_else(|ahead| ahead.duration());
    if error < CLOCK_TOLERANCE {
        return finding("clock", Level::Ok, "agrees with this host's");
    }
    let state = if clock < SystemTime::UNIX_EPOCH + UNSET_CLOCK { "unset" } else { "wrong" };
    let text = format!(
        "the reader's clock is {state}: it says {}. Its timestamps are then wrong and it may refuse certificates; give it a time server",
        jiff::Timestamp::try_from(clock).unwrap_or(jiff::Timestamp::MAX)
    );
    finding("clock", Level::Warning, text)
}

fn antennas(info: &ReaderInfo, radio: &Radio) -> Finding {
    let chosen = |port: &u16| radio.antennas.is_empty() || radio.antennas.contains(port);
    let connected = info.antennas.iter().filter(|(port, plugged)| *plugged && chosen(port));
    let ports: Vec<String> = connected.map(|(port, _)| port.to_string()).collect();
    match (info.antennas.is_empty(), ports.is_empty()) {
        (true, _) => finding("antennas", Level::Ok, "the reader does not say which are connected"),
        (_, true) => finding(
            "antennas",
            Level::Problem,
            "no antenna is connected to the chosen ports; check the cables",
        ),
        _ => finding("antennas", Level::Ok, format!("connected: {}", ports.join(", "))),
    }
}

/// No inventory is tried beside leftovers: an AccessSpec among them might write to tags or kill them.
fn specs(info: &ReaderInfo) -> Finding {
    let ReaderInfo { ro_specs, access_specs, .. } = info;
    if ro_specs.is_empty() && access_specs.is_empty() {
        return finding("specs", Level::Ok, "none left over");
    }
    let are_ours = ro_specs.iter().all(|&id| id == RO_SPEC_ID)
        && access_specs.iter().all(|id| ACCESS_SPEC_IDS.contains(id));
    let advice = if are_ours {
        "an interrupted tagvouch left them, and running it again deletes them and puts other software's back"
    } else {
        "tagvouch sets them aside while it runs; if no other software needs them, `tagvouch reader reset` deletes them"
    };
    let text = format!(
        "leftover specs can block a client's own (ROSpecs {ro_specs:?}, AccessSpecs {access_specs:?}); {advice}"
    );
    finding("specs", Level::Problem, text)
}

/// How often each tag was read.
type Counts = HashMap<Vec<u8>, u64>;

fn session(all: &Counts, persistent: &Counts) -> Finding {
    let is_quiet = |(epc, reads): &(&Vec<u8>, &u64)| match persistent.get(*epc) {
        None => true,
        Some(few) => **reads > 3 * few,
    };
    match all.iter().filter(is_quiet).count() {
        0 => finding("session", Level::Ok, "tags keep answering in session 2"),
        quiet => {
            let text = format!(
                "{quiet} of {} tags fall quiet in Gen2 session 2, which many clients use: once read, they stay silent while powered. Session 0 or 1 reads them again",
                all.len()
            );
            finding("session", Level::Warning, text)
        }
    }
}

async fn listen(
    connection: &mut Connection,
    reader: &Capabilities,
    radio: &Radio,
    session: u8,
) -> Result<Counts, Error> {
    let mut radio = radio.clone();
    radio.session = session;
    let mut counts = Counts::new();
    let mut count = |event| {
        let Event::Report(report) = event else { return };
        for tag in report.tags().flatten().filter(|tag| radio.wants(tag.epc)) {
            *counts.entry(tag.epc.into()).or_default() += u64::from(tag.seen_count.unwrap_or(1));
        }
    };
    connection.start(radio.ro_spec(RO_SPEC_ID, reader)?).await?;
    let deadline = Instant::now() + LISTENING_TIME;
    while Instant::now() < deadline {
        tokio::select! {
            event = connection.next_event() => count(event?),
            () = until(Some(deadline)) => {}
        }
    }
    connection.stop(RO_SPEC_ID).await?;
    std::iter::from_fn(|| connection.take_held()).for_each(count);
    Ok(counts)
}
