//! The PC/SC service and its readers: `readers`, `watch`, `doctor` and `emulate`.

use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, bail, ensure};
use serde_json::json;
use tagvouch_card::pcsc::{self, Pcsc, PcscError, Reader};
use tagvouch_card::{Card, Dialect, Dump, Options, VirtualCard};
use tagvouch_model::format_time;
use tagvouch_text::safe::for_terminal;
use tagvouch_text::{duration, hex};

use super::Target;
use crate::terminal::{clock, json_line, note, or_dash, out, table};
use crate::{BadUsage, advice};

/// List the PC/SC readers
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tagvouch card readers")]
pub(super) struct Readers {
    /// Print one JSON object for each reader
    #[arg(long)]
    json: bool,
}

/// Print a line whenever a card comes or goes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tagvouch card watch --json")]
pub(super) struct Watch {
    /// Stop after this long [default: at Ctrl-C]
    #[arg(long, short, value_name = "TIME", value_parser = duration::parse)]
    duration: Option<Duration>,
    /// Print one JSON object for each event
    #[arg(long)]
    json: bool,
}

/// Find out why no reader can be used
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tagvouch card doctor")]
pub(super) struct Doctor {}

const EMULATE_HELP: &str = "\
vpcd, from vsmartcard, listens on every interface without authentication: run it in a private \
network namespace.

Example:
  tagvouch card emulate card.bin";

/// Lay a virtual card on vpcd's reader, for any PC/SC program
#[derive(clap::Args)]
#[command(after_help = EMULATE_HELP)]
pub(super) struct Emulate {
    /// The dump file, which keeps what is written
    file: PathBuf,
    /// Where vpcd listens
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:35963")]
    vpcd: SocketAddr,
}

impl Readers {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let (readers, mut rows) = (Pcsc::new()?.readers()?, Vec::new());
        if readers.is_empty() {
            note(advice::explain(&PcscError::NoReader));
        }
        for Reader { name, atr, .. } in readers {
            let dialect = Dialect::of_reader(&name).name();
            let atr = atr.map(|atr| hex::encode(&atr));
            if self.json {
                out!("{}", json_line(&json!({ "reader": name, "dialect": dialect, "atr": atr })))?;
            } else {
                let card = atr.map_or("no card".into(), |atr| format!("card {atr}"));
                rows.push([for_terminal(&name).into(), dialect.into(), card]);
            }
        }
        Ok(table(&rows).iter().try_for_each(|line| out!("{line}"))?)
    }
}

impl Watch {
    pub(super) fn run(self, target: &Target) -> anyhow::Result<()> {
        let part = target.reader.as_deref().unwrap_or_default();
        if tagvouch_card::Target::new(part).virtual_file().is_some() {
            bail!(BadUsage::new("a virtual card never comes or goes; try `card info`"));
        }
        let (pcsc, start) = (Pcsc::new()?, Instant::now());
        let is_watched =
            |reader: &&Reader| reader.name.to_lowercase().contains(&part.to_lowercase());
        // Each card that is there, and its UID and type.
        let mut cards: Vec<(Reader, [Option<String>; 2])> = Vec::new();
        let mut readers = pcsc.readers()?;
        loop {
            let has_gone =
                |(known, _): &mut (Reader, _)| !readers.iter().any(|now| now.is_unchanged(known));
            for (reader, card) in cards.extract_if(.., has_gone) {
                self.show("left", &reader, &card)?;
            }
            for reader in readers.iter().filter(is_watched) {
                if reader.atr.is_some() && cards.iter().all(|(known, _)| known.name != reader.name)
                {
                    let card = identify(&pcsc, reader).map_or([None, None], |card| card.map(Some));
                    self.show("arrived", reader, &card)?;
                    cards.push((reader.clone(), card));
                }
            }
            if self.duration.is_some_and(|duration| start.elapsed() >= duration) {
                return Ok(());
            }
            readers = pcsc.next_change(&readers)?;
        }
    }

    fn show(
        &self,
        event: &str,
        reader: &Reader,
        [uid, kind]: &[Option<String>; 2],
    ) -> std::io::Result<()> {
        let (time, name) = (SystemTime::now(), &reader.name);
        if self.json {
            let line = json!({ "time": format_time(time), "reader": name, "event": event, "uid": uid, "type": kind });
            return out!("{}", json_line(&line));
        }
        let (uid, kind) = (or_dash(uid.as_ref()), or_dash(kind.as_ref()));
        out!("{}  {}  {event:<7}  {uid}  {kind}", clock(time), for_terminal(name))
    }
}

fn identify(pcsc: &Pcsc, reader: &Reader) -> Option<[String; 2]> {
    let mut connection = pcsc.connect(Some(&reader.name), Duration::ZERO).ok()?;
    let card = Card::open(&mut connection, Options::default()).ok()?;
    Some([hex::encode(card.uid()), card.kind().name().into()])
}

impl Doctor {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let readers = Pcsc::new().and_then(|pcsc| pcsc.readers());
        if !matches!(readers, Err(PcscError::NoLibrary(_))) {
            out!("ok  the PC/SC library is installed")?;
        }
        let readers = readers?;
        ensure!(
            !(cfg!(windows) && readers.is_empty()),
            "there is no reader; plug one in, and Windows starts its Smart Card service unless \
             that is disabled"
        );
        out!("ok  the PC/SC service is running, and admits this user")?;
        for reader in &readers {
            let card = if reader.atr.is_some() { "a card" } else { "no card" };
            out!("ok  {} has {card}", for_terminal(&reader.name))?;
        }
        if pcsc::pn533_holds_a_reader(Path::new("/sys")) {
            bail!(
                "the kernel's pn533_usb driver has taken a reader; run `modprobe -r pn533_usb`, and \
                 put `blacklist pn533_usb` in a file under /etc/modprobe.d"
            );
        }
        ensure!(
            !readers.is_empty(),
            "the service sees no reader; plug one in, and install its driver (Debian: libccid)"
        );
        Ok(())
    }
}

impl Emulate {
    pub(super) fn run(self, target: &Target) -> anyhow::Result<()> {
        let (mut saved, format) = Dump::load(&self.file)?;
        let dialect = target.dialect.unwrap_or(Dialect::Acr1252);
        let mut card = VirtualCard::on_reader(saved.clone(), dialect);
        if let Some((apdu, tear)) = target.pull_at {
            card.pull_at(apdu, tear);
        }
        let driver = TcpStream::connect(self.vpcd)
            .with_context(|| format!("cannot reach vpcd at {}", self.vpcd))?;
        note(format_args!("{} is on vpcd's reader", super::files::title(&saved)));
        Ok(tagvouch_emulator::vpcd::serve(driver, &mut card, |card| {
            if *card.dump() != saved {
                saved = card.dump().clone();
                saved.save(&self.file, format).map_err(std::io::Error::other)?;
            }
            Ok(())
        })?)
    }
}
