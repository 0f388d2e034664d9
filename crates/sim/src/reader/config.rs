use std::time::Duration;

use tagvouch_llrp::ZEBRA;
use tagvouch_llrp::types::{
    AccessReportSpec, AccessReportTriggerType, AntennaProperties, Custom, EventNotificationState,
    EventsAndReports, GetReaderConfig, GetReaderConfigRequestedData as Part,
    GetReaderConfigResponse, GpiPortCurrentState, GpiPortState, GpoWriteData, Identification,
    IdentificationType, ImpinjRequestedData, KeepaliveSpec, KeepaliveTriggerType,
    LlrpConfigurationStateValue, NotificationEventType, ReaderEventNotificationSpec, RoReportSpec,
    RoReportTriggerType, SetReaderConfig, TagReportContentSelector,
};

use super::access::reports_at_once;
use super::antenna::{Settings, no_antenna};
use super::dialect::Dialect;
use super::millis;
use super::refusal::{Place, Refusal, no_extensions, require, require_field, supported};
use super::sighting::Reporting;
use crate::personality::Quirk;
use crate::scenario::PORTS;

/// A locally administered EUI-64.
const READER_ID: [u8; 8] = [0x02, 0x74, 0x76, 0xFF, 0xFE, 0x00, 0x00, 0x01];

/// What SET_READER_CONFIG sets, and the state of the reader's ports.
#[derive(Clone)]
pub(super) struct Config {
    pub(super) reporting: Reporting,
    pub(super) access_reports_at_once: bool,
    pub(super) keepalive: Option<Duration>,
    pub(super) holds_reports: bool,
    report_spec: RoReportSpec,
    /// By [`NotificationEventType`].
    events: [bool; 10],
    ports: Vec<Port>,
    state_value: u32,
}

/// The antenna, input and output that share a number.
#[derive(Clone)]
struct Port {
    settings: Settings,
    connected: bool,
    gain: i16,
    input_enabled: bool,
    input_high: bool,
    output_high: bool,
}

impl Config {
    /// The factory settings, which follow a Speedway's.
    pub(super) fn new(dialect: Dialect, antennas: &[u16]) -> Self {
        let content = TagReportContentSelector {
            enable_antenna_id: true,
            enable_peak_rssi: true,
            enable_first_seen_timestamp: true,
            ..Default::default()
        };
        let report_spec =
            RoReportSpec::new(RoReportTriggerType::UPON_N_TAGS_OR_END_OF_RO_SPEC, 1, content);
        let port = |number| Port {
            settings: Settings::factory(number, dialect),
            connected: antennas.contains(&number),
            gain: 0,
            input_enabled: dialect.model.has(Quirk::InputsAlwaysOn),
            input_high: false,
            output_high: false,
        };
        let usual =
            [NotificationEventType::READER_EXCEPTION_EVENT, NotificationEventType::ANTENNA_EVENT];
        Self {
            reporting: Reporting::new(&report_spec, dialect).expect("valid in every dialect"),
            access_reports_at_once: true,
            keepalive: None,
            holds_reports: false,
            report_spec,
            events: std::array::from_fn(|kind| usual.contains(&NotificationEventType(kind as u16))),
            ports: (1..=PORTS).map(port).collect(),
            state_value: 1,
        }
    }

    pub(super) fn notifies(&self, kind: NotificationEventType) -> bool {
        self.events[usize::from(kind.0)]
    }

    /// The settings of the antenna on a port, if there is one.
    pub(super) fn antenna(&self, number: u16) -> Option<&Settings> {
        let port = self.ports.get(usize::from(number).checked_sub(1)?)?;
        port.connected.then_some(&port.settings)
    }

    /// Sets an input's level, and says whether that is a change that the reader watches for.
    pub(super) fn drive_input(&mut self, number: u16, high: bool) -> bool {
        let Ok(port) = self.port(number, (0, 0)) else { return false };
        std::mem::replace(&mut port.input_high, high) != high && port.input_enabled
    }

    /// Changes the value by which a client can tell that somebody has configured the reader.
    pub(super) fn note_change(&mut self) {
        self.state_value = self.state_value.wrapping_add(1);
    }

    pub(super) fn outputs(&self) -> impl Iterator<Item = bool> {
        self.ports.iter().map(|port| port.output_high)
    }

    fn port(&mut self, number: u16, place: Place) -> Result<&mut Port, Refusal> {
        let port = self.ports.get_mut(usize::from(number).wrapping_sub(1));
        port.ok_or_else(|| Refusal::field(place, format_args!("the ports are 1 to {PORTS}")))
    }

    /// The configuration after `request`, which applies whole or not at all.
    pub(super) fn changed_by(
        &self,
        request: &SetReaderConfig,
        dialect: Dialect,
    ) -> Result<Self, Refusal> {
        no_extensions(&request.custom)?;
        let mut new = self.clone();
        if request.reset_to_factory_default {
            new = Self { state_value: self.state_value, ..Self::new(dialect, &[]) };
            for (port, old) in new.ports.iter_mut().zip(&self.ports) {
                port.connected = old.connected;
                port.input_high = old.input_high;
            }
        }
        new.note_change();
        new.change_ports(request, dialect)?;
        if let Some(spec) = &request.reader_event_notification_spec {
            for state in &spec.event_notification_state {
                let kind = state.event_type.0;
                let known = kind < event_kinds(dialect);
                require(known, (245, 0), format_args!("there is no event type {kind}"))?;
                new.events[usize::from(kind)] = state.notification_state;
            }
        }
        if let Some(spec) = &request.ro_report_spec {
            new.reporting = Reporting::new(spec, dialect)?;
            new.report_spec = spec.clone();
        }
        if let Some(spec) = &request.access_report_spec {
            new.access_reports_at_once = reports_at_once(spec)?;
        }
        if let Some(spec) = &request.keepalive_spec {
            let periodic = spec.keepalive_trigger_type == KeepaliveTriggerType::PERIODIC;
            new.keepalive = millis(spec.periodic_trigger_value).filter(|_| periodic);
            let off = spec.keepalive_trigger_type == KeepaliveTriggerType::NULL;
            let text = "keepalives are off, or have a period above 0";
            require(off || new.keepalive.is_some(), (220, 1), text)?;
        }
        if let Some(spec) = &request.events_and_reports {
            new.holds_reports = spec.hold_events_and_reports_upon_reconnect;
        }
        Ok(new)
    }

    fn change_ports(&mut self, request: &SetReaderConfig, dialect: Dialect) -> Result<(), Refusal> {
        Settings::check(&request.antenna_configuration, dialect)?;
        for port in &mut self.ports {
            port.settings = port.settings.with(&request.antenna_configuration);
        }
        for properties in &request.antenna_properties {
            supported(dialect.model.sets_antenna_gain, 221, "setting AntennaProperties")?;
            self.port(properties.antenna_id, (221, 1))?.gain = properties.antenna_gain;
        }
        for output in &request.gpo_write_data {
            self.port(output.gpo_port_number, (219, 0))?.output_high = output.gpo_data;
        }
        for input in &request.gpi_port_current_state {
            let enabled = input.config || dialect.model.has(Quirk::InputsAlwaysOn);
            self.port(input.gpi_port_num, (225, 0))?.input_enabled = enabled;
        }
        Ok(())
    }

    pub(super) fn describe(
        &self,
        request: &GetReaderConfig,
        dialect: Dialect,
    ) -> Result<GetReaderConfigResponse, Refusal> {
        check(request, dialect)?;
        let wants = |part| request.requested_data == Part::ALL || request.requested_data == part;
        let ports = |part, chosen: u16| {
            let wanted = wants(part);
            (1..)
                .zip(&self.ports)
                .filter(move |(number, _)| wanted && (chosen == 0 || chosen == *number))
        };
        let event = |kind| EventNotificationState::new(kind, self.notifies(kind));
        let events = (0..event_kinds(dialect)).map(NotificationEventType).map(event).collect();
        let period = self.keepalive.map_or(0, |period| period.as_millis() as u32);
        // A Zebra reader adds its own parameters unasked. Its command options, all off, stand for them.
        let zebra = dialect.model.manufacturer == ZEBRA && wants(Part::ALL);
        Ok(GetReaderConfigResponse {
            identification: wants(Part::IDENTIFICATION)
                .then(|| Identification::new(IdentificationType::MAC_ADDRESS, READER_ID.into())),
            antenna_properties: ports(Part::ANTENNA_PROPERTIES, request.antenna_id)
                .map(|(number, port)| AntennaProperties::new(port.connected, number, port.gain))
                .collect(),
            antenna_configuration: ports(Part::ANTENNA_CONFIGURATION, request.antenna_id)
                .map(|(_, port)| port.settings.describe())
                .collect(),
            reader_event_notification_spec: wants(Part::READER_EVENT_NOTIFICATION_SPEC)
                .then(|| ReaderEventNotificationSpec::new(events)),
            ro_report_spec: wants(Part::RO_REPORT_SPEC).then(|| self.report_spec.clone()),
            access_report_spec: wants(Part::ACCESS_REPORT_SPEC).then(|| {
                AccessReportSpec::new(AccessReportTriggerType(self.access_reports_at_once.into()))
            }),
            llrp_configuration_state_value: wants(Part::LLRP_CONFIGURATION_STATE_VALUE)
                .then(|| LlrpConfigurationStateValue::new(self.state_value)),
            keepalive_spec: wants(Part::KEEPALIVE_SPEC)
                .then(|| KeepaliveSpec::new(KeepaliveTriggerType((period > 0).into()), period)),
            gpi_port_current_state: ports(Part::GPI_PORT_CURRENT_STATE, request.gpi_port_num)
                .map(|(number, port)| {
                    let state = GpiPortState(port.input_high.into());
                    GpiPortCurrentState::new(number, port.input_enabled, state)
                })
                .collect(),
            gpo_write_data: ports(Part::GPO_WRITE_DATA, request.gpo_port_num)
                .map(|(number, port)| GpoWriteData::new(number, port.output_high))
                .collect(),
            events_and_reports: wants(Part::EVENTS_AND_REPORTS)
                .then(|| EventsAndReports::new(self.holds_reports)),
            custom: zebra.then(|| Custom::new(ZEBRA, 466, vec![0; 4])).into_iter().collect(),
            ..Default::default()
        })
    }
}

fn event_kinds(dialect: Dialect) -> u16 {
    NotificationEventType::SPEC_LOOP_EVENT.0 + u16::from(dialect.is_1_1())
}

fn check(request: &GetReaderConfig, dialect: Dialect) -> Result<(), Refusal> {
    for custom in &request.custom {
        dialect.only(custom, ImpinjRequestedData::from_custom)?;
    }
    require_field(request.antenna_id <= PORTS, 0, no_antenna(request.antenna_id))?;
    let is_known = request.requested_data.0 <= Part::EVENTS_AND_REPORTS.0;
    require_field(is_known, 1, "RequestedData must be 0 to 11")?;
    require_field(request.gpi_port_num <= PORTS, 2, format_args!("the ports are 1 to {PORTS}"))?;
    require_field(request.gpo_port_num <= PORTS, 3, format_args!("the ports are 1 to {PORTS}"))
}
