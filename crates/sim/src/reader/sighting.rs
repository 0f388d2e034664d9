//! What is reported about a tag, and when.

use std::time::Duration;

use tagvouch_gen2::Epc;
use tagvouch_llrp::types::{
    self, Custom, ImpinjSwitch, ImpinjTagReportContentSelector, MotoTagReportContentSelector,
    RoReportSpec, TagReportData,
};

use super::access::Access;
use super::dialect::Dialect;
use super::millis;
use super::operation::OpResult;
use super::refusal::{Refusal, no_extensions, no_trigger};
use crate::air::{Signal, Singulated};
use crate::personality::Quirk;

const LIGHT_MPS: f64 = 299_792_458.0;

/// A valid ROReportSpec.
#[derive(Clone, Copy)]
pub(super) struct Reporting {
    /// Report when this many entries have gathered; 0 is never.
    pub(super) tags: u16,
    pub(super) period: Option<Duration>,
    pub(super) at_step_end: bool,
    pub(super) at_run_end: bool,
    pub(super) content: Content,
}

/// The optional fields of a report.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Content {
    ro_spec: bool,
    spec_index: bool,
    inventory_spec: bool,
    antenna: bool,
    channel: bool,
    rssi: bool,
    first_seen: bool,
    last_seen: bool,
    count: bool,
    access_spec: bool,
    pc: bool,
    crc: bool,
    pub(super) tid: bool,
    impinj_phase: bool,
    fine_rssi: bool,
    doppler: bool,
    zebra_phase: bool,
}

/// Which part of which ROSpec found a tag.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Source {
    pub(super) ro_spec: u32,
    pub(super) spec_index: u16,
    pub(super) inventory_spec: u16,
    pub(super) antenna: u16,
}

/// The circumstances of one read.
pub(super) struct Reading {
    pub(super) source: Source,
    pub(super) utc_micros: u64,
    pub(super) channel: u16,
    pub(super) khz: u32,
    pub(super) tid: Vec<u16>,
}

/// One entry of a report: one read, or several merged.
pub(super) struct Sighting {
    pub(super) subject: Subject,
    first_seen: u64,
    last_seen: u64,
    count: u16,
    channel: u16,
    khz: u32,
    /// The latest, but with the highest RSSI.
    signal: Signal,
}

/// What must agree for sightings to merge. A field that is not reported is 0.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Subject {
    epc: Epc,
    content: Content,
    source: Source,
    pc: u16,
    crc: u16,
    tid: Vec<u16>,
    access_spec: u32,
    results: Vec<OpResult>,
}

impl Reporting {
    pub(super) fn new(spec: &RoReportSpec, dialect: Dialect) -> Result<Self, Refusal> {
        let trigger = spec.ro_report_trigger.0;
        let (tags, period_ms) = match trigger {
            0 => (0, 0),
            1 | 2 => (spec.n, 0),
            3 | 4 if dialect.is_1_1() => (0, 1000 * u32::from(spec.n)),
            5 | 6 if dialect.is_1_1() => (0, spec.n.into()),
            _ => return Err(no_trigger(237, trigger)),
        };
        let (at_step_end, at_run_end) = (trigger % 2 == 1, trigger != 0);
        let content = Content::new(spec, dialect)?;
        Ok(Self { tags, period: millis(period_ms), at_step_end, at_run_end, content })
    }
}

impl Content {
    fn new(spec: &RoReportSpec, dialect: Dialect) -> Result<Self, Refusal> {
        let selector = &spec.tag_report_content_selector;
        let memory = &selector.c1g2_epc_memory_selector;
        let mut content = Self {
            ro_spec: selector.enable_ro_spec_id,
            spec_index: selector.enable_spec_index,
            inventory_spec: selector.enable_inventory_parameter_spec_id,
            antenna: selector.enable_antenna_id,
            channel: selector.enable_channel_index,
            rssi: selector.enable_peak_rssi,
            first_seen: selector.enable_first_seen_timestamp,
            last_seen: selector.enable_last_seen_timestamp,
            count: selector.enable_tag_seen_count,
            access_spec: selector.enable_access_spec_id,
            pc: memory.iter().any(|memory| memory.enable_pc_bits),
            crc: memory.iter().any(|memory| memory.enable_crc),
            ..Self::default()
        };
        for custom in &spec.custom {
            if let Some(zebra) =
                dialect.extension(custom, MotoTagReportContentSelector::from_custom)?
            {
                content.zebra_phase = zebra.enable_phase;
                continue;
            }
            let impinj = dialect.only(custom, ImpinjTagReportContentSelector::from_custom)?;
            no_extensions(&impinj.custom)?;
            let on = Some(ImpinjSwitch::ENABLED);
            content.tid = impinj.impinj_enable_serialized_tid.map(|p| p.serialized_tid_mode) == on;
            content.impinj_phase =
                impinj.impinj_enable_rf_phase_angle.map(|p| p.rf_phase_angle_mode) == on;
            content.fine_rssi = impinj.impinj_enable_peak_rssi.map(|p| p.peak_rssi_mode) == on;
            content.doppler =
                impinj.impinj_enable_rf_doppler_frequency.map(|p| p.rf_doppler_frequency_mode)
                    == on;
        }
        Ok(content)
    }
}

fn kept<T: Default>(reported: bool, value: T) -> T {
    if reported { value } else { T::default() }
}

impl Sighting {
    pub(super) fn new(
        tag: &Singulated,
        reading: Reading,
        access: Option<Access>,
        content: Content,
    ) -> Self {
        let Reading { source, utc_micros: seen, channel, khz, tid } = reading;
        let (access_spec, results) =
            access.map(|access| (access.id, access.results)).unwrap_or_default();
        let subject = Subject {
            epc: tag.epc,
            content,
            source: Source {
                ro_spec: kept(content.ro_spec, source.ro_spec),
                spec_index: kept(content.spec_index, source.spec_index),
                inventory_spec: kept(content.inventory_spec, source.inventory_spec),
                antenna: kept(content.antenna, source.antenna),
            },
            pc: kept(content.pc, tag.pc.0),
            crc: if content.crc { tag.crc() } else { 0 },
            tid,
            access_spec: kept(content.access_spec, access_spec),
            results,
        };
        let signal = tag.signal;
        Self { subject, first_seen: seen, last_seen: seen, count: 1, channel, khz, signal }
    }

    /// Takes in a later sighting of the same subject.
    pub(super) fn merge(&mut self, later: &Self) {
        self.last_seen = later.last_seen;
        self.channel = later.channel;
        self.khz = later.khz;
        self.count = self.count.saturating_add(later.count);
        self.signal =
            Signal { rssi_dbm: self.signal.rssi_dbm.max(later.signal.rssi_dbm), ..later.signal };
    }

    /// Its share of the report buffer: 1, and more if it holds much of a tag's memory.
    pub(super) fn weight(&self) -> usize {
        let words = self.subject.results.iter().map(|result| result.outcome.words_read.len());
        1 + words.sum::<usize>() / 64
    }

    pub(super) fn into_wire(self, dialect: Dialect) -> TagReportData {
        let custom = self.extensions();
        let Subject { epc, content, source, pc, crc, access_spec, results, .. } = self.subject;
        let pc = content.pc.then(|| types::C1G2Pc::new(pc).into());
        let crc = content.crc.then(|| types::C1G2Crc::new(crc).into());
        let names_spec =
            access_spec != 0 || content.access_spec && dialect.model.has(Quirk::ZeroAccessSpecId);
        let rssi_dbm = self.signal.rssi_dbm.round() as i8;
        let results = results.into_iter().map(|result| result.into_wire(dialect));
        TagReportData {
            epc_parameter: match epc.as_bytes().try_into() {
                Ok(bytes) => types::Epc96::new(bytes).into(),
                Err(_) => types::EpcData::new(types::Bits::from_bytes(epc.as_bytes())).into(),
            },
            ro_spec_id: content.ro_spec.then(|| types::RoSpecId::new(source.ro_spec)),
            spec_index: content.spec_index.then(|| types::SpecIndex::new(source.spec_index)),
            inventory_parameter_spec_id: content
                .inventory_spec
                .then(|| types::InventoryParameterSpecId::new(source.inventory_spec)),
            antenna_id: content.antenna.then(|| types::AntennaId::new(source.antenna)),
            peak_rssi: content.rssi.then(|| types::PeakRssi::new(rssi_dbm)),
            channel_index: content.channel.then(|| types::ChannelIndex::new(self.channel)),
            first_seen_timestamp_utc: content
                .first_seen
                .then(|| types::FirstSeenTimestampUtc::new(self.first_seen)),
            last_seen_timestamp_utc: content
                .last_seen
                .then(|| types::LastSeenTimestampUtc::new(self.last_seen)),
            tag_seen_count: content.count.then(|| types::TagSeenCount::new(self.count)),
            air_protocol_tag_data: pc.into_iter().chain(crc).collect(),
            access_spec_id: names_spec.then(|| types::AccessSpecId::new(access_spec)),
            access_command_op_spec_result: results.collect(),
            custom,
            ..Default::default()
        }
    }

    fn extensions(&self) -> Vec<Custom> {
        let (content, tid, signal) = (self.subject.content, &self.subject.tid, self.signal);
        // There and back, so twice the distance and twice the speed.
        let waves_per_metre = 2.0 * 1000.0 * f64::from(self.khz) / LIGHT_MPS;
        let turns = || (signal.distance_m * waves_per_metre).rem_euclid(1.0);
        let doppler_hz = f64::from(signal.speed_mps) * waves_per_metre;
        let mut custom = Vec::new();
        if !tid.is_empty() {
            custom.push(types::ImpinjSerializedTid::new(tid.clone()).to_custom());
        }
        if content.impinj_phase {
            let angle = (turns() * 4096.0) as u16 % 4096;
            custom.push(types::ImpinjRfPhaseAngle::new(angle).to_custom());
        }
        if content.fine_rssi {
            let hundredths = (signal.rssi_dbm * 100.0).round() as i16;
            custom.push(types::ImpinjPeakRssi::new(hundredths).to_custom());
        }
        if content.doppler {
            let sixteenths = (doppler_hz * 16.0).round() as i16;
            custom.push(types::ImpinjRfDopplerFrequency::new(sixteenths).to_custom());
        }
        if content.zebra_phase {
            let angle = ((turns() * 65_536.0) as u16).cast_signed();
            custom.push(types::MotoTagPhase::new(angle).to_custom());
        }
        custom
    }
}
