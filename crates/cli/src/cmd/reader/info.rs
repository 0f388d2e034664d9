use serde_json::json;
use tagvouch_gateway::ReaderInfo;
use tagvouch_llrp::types::C1G2UhfRfModeTableEntry;
use tagvouch_model::format_time;
use tagvouch_reader::Connection;
use tagvouch_text::hex;
use tagvouch_text::safe::for_terminal;

use crate::terminal::{named_values, or_dash, outcome};

pub(super) async fn show(connection: &mut Connection, json: bool) -> anyhow::Result<()> {
    let info = connection.info().await?;
    Ok(outcome(json, describe(connection, &info), &as_json(connection, &info))?)
}

fn power_range(info: &ReaderInfo) -> Option<[f64; 2]> {
    let steps = &info.capabilities.power_steps;
    Some([steps.first()?, steps.last()?].map(|(_, power)| f64::from(*power) / 100.0))
}

fn connected(info: &ReaderInfo) -> Vec<u16> {
    info.antennas.iter().filter(|(_, plugged)| *plugged).map(|(port, _)| *port).collect()
}

fn coding(mode: &C1G2UhfRfModeTableEntry) -> String {
    match mode.m_value.0 {
        0 => "FM0".into(),
        exponent => format!("Miller {}", 1 << exponent.min(3)),
    }
}

fn as_json(connection: &Connection, info: &ReaderInfo) -> serde_json::Value {
    let reader = &info.capabilities;
    let mode = |mode: &C1G2UhfRfModeTableEntry| json!({"id": mode.mode_identifier, "coding": coding(mode), "bits_per_s": mode.bdr_value, "tari_ns": mode.min_tari_value});
    let tls = connection.link().tls.as_ref().map(|tls| {
        json!({
            "version": tls.version, "suite": tls.suite, "key_exchange": tls.key_exchange,
            "mutual": tls.mutual, "peer_name": tls.peer_name, "peer_expires": format_time(tls.peer_expires),
        })
    });
    json!({
        "maker": reader.maker.to_string(),
        "maker_id": reader.maker.0,
        "model": reader.model,
        "firmware": reader.firmware,
        "id": info.id.as_deref().map(hex::encode),
        "llrp_version": connection.version().to_string(),
        "tls": tls,
        "clock": info.clock.map(format_time),
        "antennas": reader.antennas,
        "connected_antennas": connected(info),
        "power_dbm": power_range(info),
        "hopping": reader.hop_table.is_some(),
        "channels_khz": reader.channels_khz,
        "modes": reader.modes.iter().map(mode).collect::<Vec<_>>(),
        "inputs": reader.inputs,
        "outputs": reader.outputs,
        "ro_specs": info.ro_specs,
        "access_specs": info.access_specs,
    })
}

fn describe(connection: &Connection, info: &ReaderInfo) -> String {
    let reader = &info.capabilities;
    let mut link = format!("LLRP {} over {}", connection.version(), connection.link().security());
    if let Some(tls) = &connection.link().tls {
        let (name, expires) = (for_terminal(&tls.peer_name), format_time(tls.peer_expires));
        link +=
            &format!(" ({}); certificate for {name}, valid until {}", tls.suite, &expires[..10]);
    }
    let channels = &reader.channels_khz;
    let band = channels.iter().min().zip(channels.iter().max()).map(|(low, high)| {
        let [low, high] = [low, high].map(|khz| f64::from(*khz) / 1e3);
        let kind = if reader.hop_table.is_some() { "hopping" } else { "fixed" };
        format!("{} {kind}, {low} to {high} MHz", channels.len())
    });
    let steps = reader.power_steps.len();
    let power =
        power_range(info).map(|[low, high]| format!("{low} to {high} dBm in {steps} steps"));
    let firmware = for_terminal(&reader.firmware);
    let mut rows = vec![
        ("Reader", format!("{} model {}, firmware {firmware}", reader.maker, reader.model)),
        ("ID", or_dash(info.id.as_deref().map(hex::encode))),
        ("Link", link),
        ("Clock", or_dash(info.clock.map(format_time))),
        (
            "Antennas",
            format!("{} ports, connected {:?}", or_dash(reader.antennas), connected(info)),
        ),
        ("Power", or_dash(power)),
        ("Channels", or_dash(band)),
        ("GPIO", format!("{} inputs, {} outputs", reader.inputs, reader.outputs)),
        ("Specs", format!("ROSpecs {:?}, AccessSpecs {:?}", info.ro_specs, info.access_specs)),
    ];
    for (place, mode) in reader.modes.iter().enumerate() {
        let (rate, tari) = (f64::from(mode.bdr_value) / 1e3, f64::from(mode.min_tari_value) / 1e3);
        let text =
            format!("{:<5} {}, {rate} kbit/s, Tari {tari} µs", mode.mode_identifier, coding(mode));
        rows.push((if place == 0 { "Modes" } else { "" }, text));
    }
    named_values(rows)
}
