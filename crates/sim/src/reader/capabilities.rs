//! What the reader says that it can do.

use tagvouch_llrp::types::{
    AirProtocols, C1G2DrValue, C1G2LlrpCapabilities, C1G2MValue, C1G2UhfRfModeTable,
    C1G2UhfRfModeTableEntry, CommunicationsStandard, FixedFrequencyTable, FrequencyHopTable,
    FrequencyInformation, GeneralDeviceCapabilities, GetReaderCapabilities,
    GetReaderCapabilitiesRequestedData as Part, GetReaderCapabilitiesResponse, GpioCapabilities,
    LlrpCapabilities, MaximumReceiveSensitivity, MotoC1G2LlrpCapabilities,
    MotoGeneralRequestCapabilities, PerAntennaAirProtocol, ReceiveSensitivityTableEntry,
    RegulatoryCapabilities, TransmitPowerLevelTableEntry, UhfBandCapabilities,
};
use tagvouch_llrp::{Version, ZEBRA};

use super::dialect::Dialect;
use super::refusal::{Refusal, require_field};
use crate::personality::{Mode, Model, Quirk};
use crate::scenario::PORTS;

pub(super) const BEST_SENSITIVITY_DBM: i16 = -80;
pub(super) const SENSITIVITY_LEVELS: u16 = 42;
/// The third of LLRP 2.0's Gen2v2 flags.
const AUTHENTICATE: u16 = 0x2000;

/// How many dB worse than the best an index from 1 is: 0, then 10 to 50, as on a Speedway.
pub(super) fn sensitivity_loss_db(index: u16) -> i16 {
    if index == 1 { 0 } else { index as i16 + 8 }
}

pub(super) fn channel_count(model: &Model) -> u16 {
    if model.hops { 50 } else { 4 }
}

/// The frequency at an index from 1: the FCC's 50 channels in a shuffled order, or ETSI's four.
pub(super) fn channel_khz(model: &Model, index: u16) -> u32 {
    let place = u32::from(index) - 1;
    if model.hops { 902_750 + 500 * (place * 17 % 50) } else { 865_700 + 600 * place }
}

pub(super) fn describe(
    request: &GetReaderCapabilities,
    dialect: Dialect,
) -> Result<GetReaderCapabilitiesResponse, Refusal> {
    let is_known = request.requested_data.0 <= Part::LLRP_AIR_PROTOCOL_CAPABILITIES.0;
    require_field(is_known, 0, "RequestedData must be 0 to 4")?;
    for custom in &request.custom {
        dialect.only(custom, MotoGeneralRequestCapabilities::from_custom)?;
    }
    let model = dialect.model;
    let wants = |part| request.requested_data == Part::ALL || request.requested_data == part;
    let air = wants(Part::LLRP_AIR_PROTOCOL_CAPABILITIES);
    let zebra = MotoC1G2LlrpCapabilities {
        version: 1,
        can_support_g2v2_commands: true,
        ..Default::default()
    };
    let tells_zebra = model.manufacturer == ZEBRA && (air || !request.custom.is_empty());
    Ok(GetReaderCapabilitiesResponse {
        general_device_capabilities: wants(Part::GENERAL_DEVICE_CAPABILITIES)
            .then(|| general(dialect)),
        llrp_capabilities: wants(Part::LLRP_CAPABILITIES).then(|| llrp(model)),
        regulatory_capabilities: wants(Part::REGULATORY_CAPABILITIES).then(|| regulatory(dialect)),
        c1g2_llrp_capabilities: air.then(|| C1G2LlrpCapabilities {
            gen2v2_commands: (dialect.version >= Version::V2_0).then_some(AUTHENTICATE),
            ..C1G2LlrpCapabilities::new(model.block_erase, true, model.max_filters)
        }),
        custom: tells_zebra.then(|| zebra.to_custom()).into_iter().collect(),
        ..Default::default()
    })
}

fn general(dialect: Dialect) -> GeneralDeviceCapabilities {
    let model = dialect.model;
    let sensitivity = |index| ReceiveSensitivityTableEntry::new(index, sensitivity_loss_db(index));
    let protocols =
        |port| PerAntennaAirProtocol::new(port, vec![AirProtocols::EPC_GLOBAL_CLASS1_GEN2]);
    let best = MaximumReceiveSensitivity::new(BEST_SENSITIVITY_DBM);
    GeneralDeviceCapabilities {
        max_number_of_antenna_supported: PORTS,
        can_set_antenna_properties: model.sets_antenna_gain,
        has_utc_clock_capability: true,
        device_manufacturer_name: model.manufacturer,
        model_name: model.model_number,
        reader_firmware_version: model.firmware.into(),
        receive_sensitivity_table_entry: (1..=SENSITIVITY_LEVELS).map(sensitivity).collect(),
        gpio_capabilities: GpioCapabilities::new(PORTS, PORTS),
        per_antenna_air_protocol: (1..=PORTS).map(protocols).collect(),
        maximum_receive_sensitivity: dialect.is_1_1().then_some(best),
        ..Default::default()
    }
}

fn llrp(model: &Model) -> LlrpCapabilities {
    LlrpCapabilities {
        can_do_rf_survey: model.has(Quirk::BrokenSurvey),
        can_report_buffer_fill_warning: true,
        can_do_tag_inventory_state_aware_singulation: model.state_aware,
        supports_event_and_report_holding: true,
        max_num_priority_levels_supported: model.priorities,
        max_num_ro_specs: model.max_ro_specs,
        max_num_specs_per_ro_spec: model.max_specs_per_ro_spec,
        max_num_inventory_parameter_specs_per_ai_spec: model.max_inventory_specs,
        max_num_access_specs: model.max_access_specs,
        max_num_op_specs_per_access_spec: model.max_operations,
        ..Default::default()
    }
}

fn regulatory(dialect: Dialect) -> RegulatoryCapabilities {
    let model = dialect.model;
    let channels = (1..=channel_count(model)).map(|index| channel_khz(model, index)).collect();
    let mut frequencies = FrequencyInformation::new(model.hops);
    let region = if model.hops {
        let table = FrequencyHopTable::new(dialect.hop_table_id, channels);
        frequencies.frequency_hop_table.push(table);
        RegulatoryCapabilities::new(840, CommunicationsStandard::US_FCC_PART_15)
    } else {
        frequencies.fixed_frequency_table = Some(FixedFrequencyTable::new(channels));
        RegulatoryCapabilities::new(276, CommunicationsStandard::ETSI_302_208)
    };
    let level = |index| TransmitPowerLevelTableEntry::new(index, model.power_at(index));
    let levels = (1..=model.power_levels()).map(level).collect();
    let modes =
        C1G2UhfRfModeTable::new(model.modes.iter().map(|mode| mode_row(model, mode)).collect());
    let band = UhfBandCapabilities::new(levels, frequencies, vec![modes]);
    RegulatoryCapabilities { uhf_band_capabilities: Some(band), ..region }
}

pub(super) fn mode_row(model: &Model, mode: &Mode) -> C1G2UhfRfModeTableEntry {
    let impinj = model.has(Quirk::ImpinjModeTable);
    let (dr_value, m, bdr_value, pie_value, tari) = if impinj && mode.id >= 1000 {
        (C1G2DrValue::DRV_8, 0, 40_000, 1500, 6250)
    } else {
        let rate = mode.blf_hz / if impinj { 1 } else { mode.encoding.cycles() };
        (C1G2DrValue::DRV_64_3, mode.encoding as u16, rate, mode.data_one, mode.tari_ns)
    };
    C1G2UhfRfModeTableEntry {
        mode_identifier: mode.id.into(),
        dr_value,
        m_value: C1G2MValue(m),
        bdr_value,
        pie_value,
        min_tari_value: tari,
        max_tari_value: tari,
        ..Default::default()
    }
}
