use std::num::NonZeroU16;
use std::time::Duration;

use itertools::Itertools;
use smart_default::SmartDefault;

use super::Capabilities;
use crate::types::*;
use tagvouch_gen2::EpcPrefix;

/// The EPC starts after the CRC and the PC word.
pub(super) const EPC_START_BIT: u16 = 32;
pub(super) const EPC_BANK: u8 = 1;

/// How to take inventory. What is left unset stays as the reader has it configured.
#[derive(Debug, Clone, PartialEq, SmartDefault)]
#[non_exhaustive]
pub struct Radio {
    /// The antennas to use, from 1. Empty means all.
    pub antennas: Vec<u16>,
    /// The transmit power. The strongest step that does not exceed it is used.
    pub power_dbm: Option<f64>,
    /// The channel, from 1, in a region with fixed channels. It goes with the power.
    pub channel: Option<u16>,
    /// The identifier of one of the reader's Gen2 modes.
    pub mode: Option<u32>,
    /// The Gen2 session, 0 to 3. In session 0 a tag answers again at once, which retries need.
    pub session: u8,
    /// How many tags to expect in the field.
    #[default(32)]
    pub population: u16,
    /// A tag must match one of these. Empty means every tag.
    pub filters: Vec<EpcPrefix>,
    /// How many tags the reader gathers before it sends a report.
    #[default(NonZeroU16::MIN)]
    pub report_every: NonZeroU16,
    /// Whether to ask Impinj and Zebra readers for TID, phase, fine RSSI and Doppler.
    pub measurements: bool,
    /// Whether to ask Impinj readers for the TID alone, which their chips send with the EPC.
    pub fast_id: bool,
    /// Take inventory only while an input says so.
    pub trigger: Option<GpiTrigger>,
}

/// Starts inventory when an input reaches a level.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct GpiTrigger {
    /// The input, from 1.
    pub port: u16,
    pub high: bool,
    /// How long it then runs. `None` means until the input changes back.
    pub length: Option<Duration>,
}

/// A setting, and what the reader offers instead.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum RadioError {
    #[error("there is no antenna {0}: the reader has 1 to {1}")]
    Antenna(u16, u16),
    #[error("there is no input {0}: the reader has {1}")]
    Input(u16, u16),
    #[error("there is no mode {0}: the reader has {1:?}")]
    Mode(u32, Vec<u32>),
    #[error("the reader cannot send {0} dBm: its range is {1} to {2} dBm")]
    Power(f64, f64, f64),
    #[error("the reader lists no power levels, so none can be chosen")]
    NoPowerLevels,
    #[error("there is no channel {0}: the reader has 1 to {1}")]
    Channel(u16, usize),
    #[error("the reader hops between channels, so none can be chosen")]
    Hopping,
    #[error("LLRP sets the channel together with the power: give both")]
    ChannelWithoutPower,
}

impl Radio {
    /// The ROSpec for these settings on that reader. Without a trigger it waits for `START_ROSPEC`.
    ///
    /// A reader with too few filter slots gets no filters, so also ask [`wants`](Self::wants).
    pub fn ro_spec(&self, id: u32, reader: &Capabilities) -> Result<RoSpec, RadioError> {
        let singulation = C1G2SingulationControl::new(self.session, self.population, 0);
        let command = C1G2InventoryCommand {
            c1g2_filter: self.select_filters(reader),
            c1g2_rf_control: self.mode.map(|mode| rf_control(mode, reader)).transpose()?,
            c1g2_singulation_control: Some(singulation),
            ..Default::default()
        };
        let rf_transmitter = self.transmitter(reader)?;
        let antennas = self.antenna_ids(reader)?;
        let configure = |&antenna_id| AntennaConfiguration {
            antenna_id,
            rf_transmitter: rf_transmitter.clone(),
            c1g2_inventory_command: vec![command.clone()],
            ..Default::default()
        };
        let inventory = InventoryParameterSpec {
            antenna_configuration: antennas.iter().map(configure).collect(),
            ..InventoryParameterSpec::new(1, AirProtocols::EPC_GLOBAL_CLASS1_GEN2)
        };
        let ai_spec = AiSpec::new(antennas, AiSpecStopTrigger::default(), vec![inventory]);
        Ok(RoSpec {
            ro_spec_id: id,
            ro_boundary_spec: self.boundary(reader)?,
            spec_parameter: vec![ai_spec.into()],
            ro_report_spec: Some(self.report_spec(reader)),
            ..Default::default()
        })
    }

    /// Whether a tag passes the filters.
    #[inline]
    pub fn wants(&self, epc: &[u8]) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|filter| filter.matches(epc))
    }

    fn antenna_ids(&self, reader: &Capabilities) -> Result<Vec<u16>, RadioError> {
        let antennas = self.antennas.iter().copied().sorted_unstable().dedup().collect_vec();
        match (antennas.first(), antennas.last(), reader.antennas) {
            (_, Some(last), Some(most)) if *last > most => Err(RadioError::Antenna(*last, most)),
            (None | Some(0), ..) => Ok(vec![0]),
            _ => Ok(antennas),
        }
    }

    fn select_filters(&self, reader: &Capabilities) -> Vec<C1G2Filter> {
        if reader.most_filters.is_some_and(|most| self.filters.len() > most) {
            return Vec::new();
        }
        // The first filter decides for every tag, and each later one can only add: an OR.
        let filter = |(place, filter): (usize, &EpcPrefix)| {
            let action = match place {
                0 => C1G2StateUnawareAction::SELECT_UNSELECT,
                _ => C1G2StateUnawareAction::SELECT_DO_NOTHING,
            };
            let action = C1G2TagInventoryStateUnawareFilterAction::new(action);
            let mask = C1G2TagInventoryMask::new(EPC_BANK, EPC_START_BIT, select_mask(filter));
            C1G2Filter {
                c1g2_tag_inventory_state_unaware_filter_action: Some(action),
                ..C1G2Filter::new(C1G2TruncateAction::DO_NOT_TRUNCATE, mask)
            }
        };
        self.filters.iter().enumerate().map(filter).collect()
    }

    fn transmitter(&self, reader: &Capabilities) -> Result<Option<RfTransmitter>, RadioError> {
        let Some(dbm) = self.power_dbm else {
            return match self.channel {
                Some(_) => Err(RadioError::ChannelWithoutPower),
                None => Ok(None),
            };
        };
        let ends = reader.power_steps.first().zip(reader.power_steps.last());
        let (&(_, weakest), &(_, strongest)) = ends.ok_or(RadioError::NoPowerLevels)?;
        let wanted = (dbm * 100.0).round();
        let step = reader.power_steps.iter().rev().find(|(_, power)| f64::from(*power) <= wanted);
        let Some(&(index, _)) = step.filter(|_| wanted <= f64::from(strongest)) else {
            let [low, high] = [weakest, strongest].map(|power| f64::from(power) / 100.0);
            return Err(RadioError::Power(dbm, low, high));
        };
        let channels = reader.channels_khz.len();
        match (self.channel, reader.hop_table) {
            (Some(_), Some(_)) => Err(RadioError::Hopping),
            (Some(channel), None) if !(1..=channels).contains(&channel.into()) => {
                Err(RadioError::Channel(channel, channels))
            }
            (channel, hop_table) => {
                let hop_table = hop_table.unwrap_or(0).into();
                Ok(Some(RfTransmitter::new(hop_table, channel.unwrap_or(1), index)))
            }
        }
    }

    fn boundary(&self, reader: &Capabilities) -> Result<RoBoundarySpec, RadioError> {
        let Some(GpiTrigger { port, high, length }) = self.trigger else {
            return Ok(RoBoundarySpec::default());
        };
        if !(1..=reader.inputs).contains(&port) {
            return Err(RadioError::Input(port, reader.inputs));
        }
        let start = RoSpecStartTrigger {
            gpi_trigger_value: Some(GpiTriggerValue::new(port, high, 0)),
            ..RoSpecStartTrigger::new(RoSpecStartTriggerType::GPI)
        };
        let stop = match length {
            Some(length) => {
                let millis = length.as_millis().try_into().unwrap_or(u32::MAX);
                RoSpecStopTrigger::new(RoSpecStopTriggerType::DURATION, millis)
            }
            None => RoSpecStopTrigger {
                gpi_trigger_value: Some(GpiTriggerValue::new(port, !high, 0)),
                ..RoSpecStopTrigger::new(RoSpecStopTriggerType::GPI_WITH_TIMEOUT, 0)
            },
        };
        Ok(RoBoundarySpec::new(start, stop))
    }

    fn report_spec(&self, reader: &Capabilities) -> RoReportSpec {
        let content = TagReportContentSelector {
            enable_antenna_id: true,
            enable_channel_index: true,
            enable_peak_rssi: true,
            enable_last_seen_timestamp: true,
            enable_tag_seen_count: true,
            enable_access_spec_id: true,
            c1g2_epc_memory_selector: vec![C1G2EpcMemorySelector {
                enable_pc_bits: true,
                ..Default::default()
            }],
            ..Default::default()
        };
        let trigger = RoReportTriggerType::UPON_N_TAGS_OR_END_OF_RO_SPEC;
        let measurements = measurement_selector(reader).filter(|_| self.measurements);
        let fast_id = (self.fast_id && reader.maker.is_impinj()).then(fast_id_selector);
        RoReportSpec {
            custom: Vec::from_iter(measurements.or(fast_id.map(|it| it.to_custom()))),
            ..RoReportSpec::new(trigger, self.report_every.get(), content)
        }
    }
}

/// The standard calls this a table index, but readers take the row's identifier.
fn rf_control(mode: u32, reader: &Capabilities) -> Result<C1G2RfControl, RadioError> {
    let known: Vec<u32> = reader.modes.iter().map(|entry| entry.mode_identifier).collect();
    match u16::try_from(mode) {
        Ok(index) if known.contains(&mode) => Ok(C1G2RfControl::new(index, 0)),
        _ => Err(RadioError::Mode(mode, known)),
    }
}

fn fast_id_selector() -> ImpinjTagReportContentSelector {
    let impinj_enable_serialized_tid = Some(ImpinjEnableSerializedTid::new(ImpinjSwitch::ENABLED));
    ImpinjTagReportContentSelector { impinj_enable_serialized_tid, ..Default::default() }
}

fn measurement_selector(reader: &Capabilities) -> Option<Custom> {
    if reader.maker.is_zebra() {
        let selector = MotoTagReportContentSelector { enable_phase: true, ..Default::default() };
        return Some(selector.to_custom());
    }
    let on = ImpinjSwitch::ENABLED;
    let selector = ImpinjTagReportContentSelector {
        impinj_enable_rf_phase_angle: Some(ImpinjEnableRfPhaseAngle::new(on)),
        impinj_enable_peak_rssi: Some(ImpinjEnablePeakRssi::new(on)),
        impinj_enable_rf_doppler_frequency: Some(ImpinjEnableRfDopplerFrequency::new(on)),
        ..fast_id_selector()
    };
    reader.maker.is_impinj().then(|| selector.to_custom())
}

/// As much of it as fits Gen2's Select, whose mask has at most 255 bits.
fn select_mask(filter: &EpcPrefix) -> Bits {
    Bits::new(filter.as_bytes(), filter.bits().min(248))
}
