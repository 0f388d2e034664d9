//! Asking a reader about itself, and changing its state.

use std::time::{Duration, SystemTime};

use tagvouch_gen2::air::{Encoding, LinkTiming};
use tagvouch_llrp::client::Capabilities;
use tagvouch_llrp::types::*;

use crate::{Connection, Error};

/// What a reader is, and the state that it is in.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ReaderInfo {
    pub capabilities: Capabilities,
    /// Its MAC address or EPC.
    pub id: Option<Vec<u8>>,
    /// Its clock when it greeted us.
    pub clock: Option<SystemTime>,
    /// Each antenna port that it describes, and whether something is plugged in.
    pub antennas: Vec<(u16, bool)>,
    pub ro_specs: Vec<u32>,
    pub access_specs: Vec<u32>,
}

/// One Gen2 mode, within Gen2's ranges.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct AirTiming {
    /// The length of the reader's data-0.
    pub tari_ns: u32,
    /// The length of its data-1, in thousandths of that.
    pub data_one: u32,
    /// The tags' link frequency.
    pub blf_hz: u32,
    /// Their cycles in a bit: 1 for FM0, or Miller's 2, 4 or 8.
    pub cycles: u32,
}

/// The levels of a reader's inputs and outputs, by port.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gpio {
    /// Whether each input is high; `None` while it is disabled.
    pub inputs: Vec<(u16, Option<bool>)>,
    /// Whether each output is high.
    pub outputs: Vec<(u16, bool)>,
}

impl Connection {
    pub async fn capabilities(&mut self) -> Result<Capabilities, Error> {
        Ok((&self.request(GetReaderCapabilities::default()).await?).into())
    }

    /// What the reader is, and the state that it is in. It changes nothing.
    pub async fn info(&mut self) -> Result<ReaderInfo, Error> {
        let capabilities = self.capabilities().await?;
        let config = self.request(GetReaderConfig::default()).await?;
        let ro_specs = unless_refused(self.request(GetRoSpecs::default()).await)?.ro_spec;
        let access_specs =
            unless_refused(self.request(GetAccessSpecs::default()).await)?.access_spec;
        let since = |micros| SystemTime::UNIX_EPOCH.checked_add(Duration::from_micros(micros));
        let antennas = config.antenna_properties.iter();
        Ok(ReaderInfo {
            capabilities,
            id: config.identification.map(|identification| identification.reader_id),
            clock: self.client.greeted_at().and_then(since),
            antennas: antennas.map(|port| (port.antenna_id, port.antenna_connected)).collect(),
            ro_specs: ro_specs.iter().map(|spec| spec.ro_spec_id).collect(),
            access_specs: access_specs.iter().map(|spec| spec.access_spec_id).collect(),
        })
    }

    /// The timing of the Gen2 mode with this identifier, or else of the one that the reader is
    /// configured for, if its table tells.
    pub async fn air_timing(&mut self, mode: Option<u32>) -> Result<Option<AirTiming>, Error> {
        let reader = self.capabilities().await?;
        let config = unless_refused(self.request(GetReaderConfig::default()).await)?;
        let commands =
            config.antenna_configuration.iter().flat_map(|it| &it.c1g2_inventory_command);
        let mut configured = commands.filter_map(|command| command.c1g2_rf_control.as_ref());
        let mode = mode.or(configured.next().map(|control| control.mode_index.into()));
        let row = reader.modes.iter().find(|row| Some(row.mode_identifier) == mode);
        // Impinj's table gives the link frequency as the data rate, and its automatic modes, from
        // 1000 up, have rows that mean nothing.
        let is_impinj = reader.maker.is_impinj();
        Ok(row.filter(|row| !is_impinj || row.mode_identifier < 1000).and_then(|row| {
            let cycles = 1_u32.checked_shl(row.m_value.0.into()).filter(|cycles| *cycles <= 8)?;
            let blf_hz = row.bdr_value.checked_mul(if is_impinj { 1 } else { cycles })?;
            let timing =
                AirTiming { tari_ns: row.min_tari_value, blf_hz, cycles, data_one: row.pie_value };
            let link = LinkTiming::new(timing.tari_ns, blf_hz, Encoding::Fm0);
            link?.with_data_one(timing.data_one).map(|_| timing)
        }))
    }

    pub async fn gpio(&mut self) -> Result<Gpio, Error> {
        let config = self.request(GetReaderConfig::default()).await?;
        let input = |input: &GpiPortCurrentState| {
            let known = input.config && input.state != GpiPortState::UNKNOWN;
            (input.gpi_port_num, known.then_some(input.state == GpiPortState::HIGH))
        };
        let output = |output: &GpoWriteData| (output.gpo_port_number, output.gpo_data);
        Ok(Gpio {
            inputs: config.gpi_port_current_state.iter().map(input).collect(),
            outputs: config.gpo_write_data.iter().map(output).collect(),
        })
    }

    pub async fn set_outputs(&mut self, levels: &[(u16, bool)]) -> Result<(), Error> {
        self.request(output_levels(levels)).await.map(drop)
    }

    /// Switches inputs on, without which they neither show a level nor trigger anything.
    pub async fn enable_inputs(&mut self, ports: &[u16]) -> Result<(), Error> {
        let enable = |&port| GpiPortCurrentState::new(port, true, GpiPortState::LOW);
        let gpi_port_current_state = ports.iter().map(enable).collect();
        self.request(SetReaderConfig { gpi_port_current_state, ..Default::default() })
            .await
            .map(drop)
    }

    /// Deletes every ROSpec and AccessSpec and, if `to_factory`, resets the LLRP configuration.
    pub async fn reset(&mut self, to_factory: bool) -> Result<(), Error> {
        self.delete_specs().await?;
        self.forget_specs()?;
        if to_factory {
            self.request(SetReaderConfig::new(true)).await?;
        }
        Ok(())
    }

    pub(crate) async fn delete_specs(&mut self) -> Result<(), Error> {
        // A reader that does not take 0 for "all" gets each ID in turn.
        if !self.attempt(DeleteRoSpec::new(0)).await? {
            for spec in unless_refused(self.request(GetRoSpecs::default()).await)?.ro_spec {
                self.request(DeleteRoSpec::new(spec.ro_spec_id)).await?;
            }
        }
        if !self.attempt(DeleteAccessSpec::new(0)).await? {
            for spec in unless_refused(self.request(GetAccessSpecs::default()).await)?.access_spec {
                self.request(DeleteAccessSpec::new(spec.access_spec_id)).await?;
            }
        }
        Ok(())
    }

    /// Adds and enables a ROSpec, and starts it unless it has a trigger of its own.
    pub(crate) async fn start(&mut self, spec: RoSpec) -> Result<(), Error> {
        let (id, trigger) = (spec.ro_spec_id, &spec.ro_boundary_spec.ro_spec_start_trigger);
        let waits = trigger.ro_spec_start_trigger_type == RoSpecStartTriggerType::NULL;
        self.request(AddRoSpec::new(spec)).await?;
        self.request(EnableRoSpec::new(id)).await?;
        if waits {
            self.request(StartRoSpec::new(id)).await?;
        }
        Ok(())
    }

    /// Stops a ROSpec, which makes the reader report what it still holds, and deletes it.
    pub(crate) async fn stop(&mut self, id: u32) -> Result<(), Error> {
        self.attempt(StopRoSpec::new(id)).await?;
        self.attempt(DeleteRoSpec::new(id)).await.map(drop)
    }

    /// Lets reports flow on a reader that was told to hold them back on each new link.
    pub(crate) async fn release_reports(&mut self, reader: &Capabilities) -> Result<(), Error> {
        if reader.holds_reports {
            self.command(EnableEventsAndReports::default().into()).await?;
        }
        Ok(())
    }

    /// Asks for keepalives, or for none, and says whether the reader agreed.
    pub(crate) async fn set_keepalive(&mut self, period: Option<Duration>) -> Result<bool, Error> {
        let periodic = |period: Duration| {
            let millis = period.as_millis().try_into().unwrap_or(u32::MAX);
            KeepaliveSpec::new(KeepaliveTriggerType::PERIODIC, millis)
        };
        let keepalive_spec = Some(period.map(periodic).unwrap_or_default());
        let agreed = self.attempt(SetReaderConfig { keepalive_spec, ..Default::default() }).await?;
        self.client.expect_keepalives(period.filter(|_| agreed));
        Ok(agreed)
    }
}

/// An input or output and a level, written `PORT=high` or `PORT=low`. A bare port means high.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PortLevel {
    /// The port, from 1.
    pub port: u16,
    pub high: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("write a port from 1 and a level, as in 1=high or 2=low")]
pub struct BadPortLevel;

impl std::str::FromStr for PortLevel {
    type Err = BadPortLevel;

    fn from_str(text: &str) -> Result<Self, BadPortLevel> {
        let (port, level) = text.split_once('=').unwrap_or((text, "high"));
        let high = match level.to_ascii_lowercase().as_str() {
            "high" | "on" | "1" => true,
            "low" | "off" | "0" => false,
            _ => return Err(BadPortLevel),
        };
        let port = port.parse().ok().filter(|port| *port > 0).ok_or(BadPortLevel)?;
        Ok(Self { port, high })
    }
}

pub(crate) fn output_levels(levels: &[(u16, bool)]) -> SetReaderConfig {
    let gpo_write_data = levels.iter().map(|&(port, high)| GpoWriteData::new(port, high)).collect();
    SetReaderConfig { gpo_write_data, ..Default::default() }
}

/// An empty reply in place of a refusal, for a question that shallow readers do not answer.
pub(crate) fn unless_refused<T: Default>(reply: Result<T, Error>) -> Result<T, Error> {
    match reply {
        Err(Error::Refused { .. }) => Ok(T::default()),
        other => other,
    }
}
