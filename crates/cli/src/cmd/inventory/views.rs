//! The ways to show an inventory.

use std::io::{self, Write};

use console::{Term, style, truncate_str};
use tagvouch_gateway::{Event, Gateway, Present, TagRead};
use tagvouch_gen2::{Epc, gs1};
use tagvouch_model::Lines;
use tagvouch_text::hex;
use tagvouch_text::safe::for_terminal;

use crate::running::View;
use crate::terminal::{clock, counted, or_dash, out, table};

/// A line for each tag report.
pub(super) struct EveryRead(pub(super) Option<Lines>);

impl View for EveryRead {
    fn show(&mut self, event: &Event) -> io::Result<()> {
        let Event::Reads(reads) = event else { return Ok(()) };
        if let Some(lines) = &mut self.0 {
            reads.iter().for_each(|read| lines.add(&read));
            return lines.flush_to(&mut io::stdout());
        }
        let text: String = reads.iter().map(read_line).collect();
        io::stdout().write_all(text.as_bytes())
    }
}

fn read_line(read: TagRead<'_>) -> String {
    let measured = read.measured;
    let mut parts = vec![
        clock(read.time),
        sighting(read.reader, measured.antenna, measured.rssi_dbm, (read.epc, measured.afi)),
    ];
    parts.extend(read.tid.map(|tid| format!("TID {}", hex::encode(tid))));
    parts.extend(measured.phase_deg.map(|phase| format!("{phase:.1}°")));
    parts.extend(measured.doppler_hz.map(|doppler| format!("{doppler:.1} Hz")));
    parts.join("  ") + "\n"
}

fn sighting(
    reader: &str,
    antenna: Option<u16>,
    rssi_dbm: Option<f64>,
    (epc, afi): (&[u8], Option<u8>),
) -> String {
    let (reader, antenna, rssi) = (for_terminal(reader), or_dash(antenna), or_dash(rssi_dbm));
    format!("{reader}  antenna {antenna}  {rssi} dBm  {}  {}", hex::encode(epc), uri(epc, afi))
}

fn uri(epc: &[u8], afi: Option<u8>) -> String {
    match afi {
        Some(afi) => format!("ISO, AFI {afi:02X}"),
        None => or_dash(Epc::new(epc).ok().as_ref().and_then(gs1::uri)),
    }
}

/// A line for each arrival and departure.
pub(super) struct Changes(pub(super) Option<Lines>);

impl View for Changes {
    fn show(&mut self, event: &Event) -> io::Result<()> {
        let Event::Changes(changes) = event else { return Ok(()) };
        if let Some(lines) = &mut self.0 {
            changes.iter().for_each(|change| lines.add(change));
            return lines.flush_to(&mut io::stdout());
        }
        changes.iter().try_for_each(|change| {
            let (word, tag) = change.parts();
            let seen = sighting(&tag.reader, tag.antenna, tag.rssi_dbm, (&tag.epc, tag.afi));
            out!("{}  {word}  {seen}", clock(tag.last_seen))
        })
    }
}

/// The tags in the field, redrawn in place.
pub(super) struct LiveTable {
    terminal: Term,
    drawn: usize,
}

impl LiveTable {
    pub(super) fn new() -> Self {
        Self { terminal: Term::buffered_stdout(), drawn: 0 }
    }

    /// Leaves the last state on the screen, with every tag.
    pub(super) fn leave(&mut self, gateway: &Gateway) -> io::Result<()> {
        self.draw(gateway, usize::MAX)
    }

    fn draw(&mut self, gateway: &Gateway, most_rows: usize) -> io::Result<()> {
        let mut tags: Vec<&Present> = gateway.present().collect();
        tags.sort_unstable_by_key(|tag| (&tag.reader, &tag.epc));
        let row = |tag: &&Present| {
            let (reader, epc) = (for_terminal(&tag.reader).into(), hex::encode(&tag.epc));
            let rssi = or_dash(tag.rssi_dbm.map(|rssi| format!("{rssi:.1}")));
            [reader, epc, or_dash(tag.antenna), rssi, tag.reads.to_string(), uri(&tag.epc, tag.afi)]
        };
        let header = ["Reader", "EPC", "Antenna", "dBm", "Reads", "URI"]
            .map(|name| style(name).bold().to_string());
        let rows: Vec<_> =
            [header].into_iter().chain(tags.iter().take(most_rows).map(row)).collect();
        let mut lines = table(&rows);
        let hidden =
            if tags.len() > most_rows { format!(", {most_rows} shown") } else { String::new() };
        lines.push(format!("{} in the field{hidden}", counted(tags.len() as u64, "tag")));

        self.terminal.clear_last_lines(self.drawn)?;
        let width = usize::from(self.terminal.size().1);
        lines
            .iter()
            .try_for_each(|line| self.terminal.write_line(&truncate_str(line, width, "…")))?;
        self.drawn = lines.len();
        self.terminal.flush()
    }
}

impl View for LiveTable {
    fn show(&mut self, _changes: &Event) -> io::Result<()> {
        Ok(())
    }

    fn redraw(&mut self, gateway: &Gateway) -> io::Result<()> {
        self.draw(gateway, usize::from(self.terminal.size().0).saturating_sub(4))
    }

    fn make_way(&mut self) -> io::Result<()> {
        self.terminal.clear_last_lines(std::mem::take(&mut self.drawn))?;
        self.terminal.flush()
    }
}
