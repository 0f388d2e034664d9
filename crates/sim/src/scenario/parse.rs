//! The scenario format, but for `[[tag]]`.

use toml::de::DeTable;

use super::table::{Problem, Table};
use super::{Fault, FaultKind, InputChange, PORTS, ReaderPlan, Scenario, tag_entry};

const KEYS: &[&str] =
    &["version", "seed", "real_time", "persistence", "reader", "tag", "gpi", "fault"];
const READER_KEYS: &[&str] =
    &["personality", "antennas", "unset_clock", "leftover_specs", "hop_table_id", "report_buffer"];
const GPI_KEYS: &[&str] = &["port", "state", "at", "repeat"];
const FAULT_KEYS: &[&str] = &["kind", "at", "duration", "mid_message", "repeat"];

/// The reader looks through its input changes and faults at every event.
const MAX_ENTRIES: usize = 1000;

pub(super) fn scenario(text: &str) -> Result<Scenario, Problem> {
    // The library's own Display would quote the line, which may hold a key.
    let document = DeTable::parse(text).map_err(|error| Problem {
        offset: error.span().map_or(0, |span| span.start),
        text: format!("this is not valid TOML: {}", error.message().trim().replace('\n', "; ")),
    })?;
    let root = Table::new(document.get_ref(), 0, KEYS)?;
    if root.whole("version", 1..=1).is_err() {
        return Err(root.problem("version", "must be 1, the only format that this release reads"));
    }
    let default = Scenario::default();
    Ok(Scenario {
        seed: root.whole("seed", 0..=u64::MAX)?.unwrap_or(default.seed),
        real_time: root.flag("real_time")?.unwrap_or(default.real_time),
        persistence: root.duration("persistence")?.unwrap_or(default.persistence),
        reader: root.table("reader", READER_KEYS)?.map_or(Ok(default.reader), reader)?,
        tags: tag_entry::tags(&root.tables("tag", tag_entry::KEYS)?)?,
        inputs: entries(&root, "gpi", GPI_KEYS, input_change)?,
        faults: entries(&root, "fault", FAULT_KEYS, fault)?,
    })
}

fn entries<T>(
    root: &Table<'_>,
    key: &str,
    keys: &[&'static str],
    entry: fn(&Table<'_>) -> Result<T, Problem>,
) -> Result<Vec<T>, Problem> {
    let tables = root.tables(key, keys)?;
    if tables.len() > MAX_ENTRIES {
        return Err(root.problem(key, format_args!("has more than {MAX_ENTRIES} entries")));
    }
    tables.iter().map(entry).collect()
}

fn reader(table: Table<'_>) -> Result<ReaderPlan, Problem> {
    let default = ReaderPlan::default();
    Ok(ReaderPlan {
        personality: table.parsed("personality", str::parse)?.unwrap_or(default.personality),
        antennas: table.ports("antennas", PORTS)?.unwrap_or(default.antennas),
        unset_clock: table.flag("unset_clock")?.unwrap_or(default.unset_clock),
        leftover_specs: table.flag("leftover_specs")?.unwrap_or(default.leftover_specs),
        hop_table_id: table.whole("hop_table_id", 1..=255)?.unwrap_or(default.hop_table_id),
        report_buffer: table.whole("report_buffer", 1..=5_000_000)?,
    })
}

fn input_change(table: &Table<'_>) -> Result<InputChange, Problem> {
    let port = table.whole("port", 1..=PORTS)?;
    let high = table.choice("state", &[("high", true), ("low", false)])?;
    Ok(InputChange {
        port: port.ok_or_else(|| table.missing("port"))?,
        high: high.ok_or_else(|| table.missing("state"))?,
        at: table.duration("at")?.unwrap_or_default(),
        repeat: table.period("repeat")?,
    })
}

fn fault(table: &Table<'_>) -> Result<Fault, Problem> {
    let mid_message = table.flag("mid_message")?;
    let kinds = [
        ("stall", FaultKind::Stall),
        ("cut", FaultKind::Cut { mid_message: mid_message.unwrap_or(false) }),
        ("split", FaultKind::Split),
        ("garbage", FaultKind::Garbage),
        ("malformed", FaultKind::Malformed),
        ("unknown", FaultKind::Unknown),
        ("interleave", FaultKind::Interleave),
    ];
    let kind = table.choice("kind", &kinds)?.ok_or_else(|| table.missing("kind"))?;
    let is_cut = matches!(kind, FaultKind::Cut { .. });
    if mid_message.is_some() && !is_cut {
        return Err(table.problem("mid_message", "applies only to a cut; remove it"));
    }
    let duration = table.duration("duration")?;
    if duration.is_some() && (is_cut || matches!(kind, FaultKind::Garbage | FaultKind::Malformed)) {
        let text = "does not apply to a fault that strikes once; remove it";
        return Err(table.problem("duration", text));
    }
    Ok(Fault {
        kind,
        at: table.duration("at")?.unwrap_or_default(),
        duration,
        every_connection: table.flag("repeat")?.unwrap_or(false),
    })
}
