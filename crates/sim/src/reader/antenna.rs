//! Turns LLRP's settings for one antenna into what the radio does there.

use tagvouch_gen2::Bank;
use tagvouch_gen2::air::{
    Bits, Flag, LinkTiming, Sel, Select, SelectAction, SelectTarget, Session,
};
use tagvouch_llrp::types::{
    AntennaConfiguration, C1G2Filter, C1G2InventoryCommand, C1G2RfControl, C1G2SingulationControl,
    C1G2TagInventoryStateAwareI, C1G2TagInventoryStateAwareS, C1G2TruncateAction,
    ImpinjFixedFrequencyList, ImpinjInventorySearchMode, ImpinjLowDutyCycle,
    ImpinjReducedPowerFrequencyList, ImpinjSearchMode, RfReceiver, RfTransmitter,
};

use super::capabilities::{
    BEST_SENSITIVITY_DBM, SENSITIVITY_LEVELS, channel_count, mode_row, sensitivity_loss_db,
};
use super::dialect::Dialect;
use super::refusal::{CUSTOM, Refusal, at_most, require, supported};
use crate::air::{Carrier, Search};
use crate::personality::Quirk;
use crate::scenario::PORTS;

/// Gen2's Select action for each of LLRP's state-unaware ones.
const UNAWARE_ACTIONS: [usize; 6] = [0, 1, 2, 5, 4, 6];

/// A complete set of settings for one antenna.
#[derive(Clone)]
pub(super) struct Settings {
    pub(super) antenna: u16,
    pub(super) transmitter: RfTransmitter,
    receiver: RfReceiver,
    rf_control: C1G2RfControl,
    singulation: C1G2SingulationControl,
    /// For its filters, its flag and its extensions.
    command: C1G2InventoryCommand,
}

impl Settings {
    pub(super) fn factory(antenna: u16, dialect: Dialect) -> Self {
        let model = dialect.model;
        Self {
            antenna,
            transmitter: RfTransmitter::new(dialect.hop_table_id.into(), 1, model.power_levels()),
            receiver: RfReceiver::new(1),
            rf_control: C1G2RfControl::new(model.default_mode, 0),
            singulation: C1G2SingulationControl::new(1, 32, 0),
            command: C1G2InventoryCommand::default(),
        }
    }

    /// Refuses `changes` unless the radio could work with them.
    pub(super) fn check(changes: &[AntennaConfiguration], dialect: Dialect) -> Result<(), Refusal> {
        changes.iter().try_for_each(|change| {
            require(change.antenna_id <= PORTS, (222, 0), no_antenna(change.antenna_id))?;
            let commands = change.c1g2_inventory_command.len();
            at_most(1, commands, 330, "inventory commands for an antenna")?;
            let settings = Self::factory(change.antenna_id.max(1), dialect);
            settings.with(std::slice::from_ref(change)).search(dialect).map(drop)
        })
    }

    /// These settings, but for what `changes` say about this antenna or about all.
    pub(super) fn with(&self, changes: &[AntennaConfiguration]) -> Self {
        let mut new = self.clone();
        let addressed = |id| changes.iter().filter(move |change| change.antenna_id == id);
        for change in addressed(0).chain(addressed(self.antenna)) {
            new.receiver = change.rf_receiver.clone().unwrap_or(new.receiver);
            new.transmitter = change.rf_transmitter.clone().unwrap_or(new.transmitter);
            if let Some(command) = change.c1g2_inventory_command.first() {
                new.command = command.clone();
                new.rf_control = new.command.c1g2_rf_control.take().unwrap_or(new.rf_control);
                new.singulation =
                    new.command.c1g2_singulation_control.take().unwrap_or(new.singulation);
            }
        }
        new
    }

    pub(super) fn describe(&self) -> AntennaConfiguration {
        let command = C1G2InventoryCommand {
            c1g2_rf_control: Some(self.rf_control.clone()),
            c1g2_singulation_control: Some(self.singulation.clone()),
            ..self.command.clone()
        };
        AntennaConfiguration {
            rf_receiver: Some(self.receiver.clone()),
            rf_transmitter: Some(self.transmitter.clone()),
            c1g2_inventory_command: vec![command],
            ..AntennaConfiguration::new(self.antenna)
        }
    }

    pub(super) fn search(&self, dialect: Dialect) -> Result<Search, Refusal> {
        let (model, command) = (dialect.model, &self.command);
        let aware = command.tag_inventory_state_aware;
        require(!aware || model.state_aware, (330, 0), "this reader has no state-aware inventory")?;
        supported(command.c1g2_challenge.is_empty(), 366, "C1G2Challenge")?;
        let filters = &command.c1g2_filter;
        at_most(model.max_filters.into(), filters.len(), 331, "filters")?;
        let selects = (0..filters.len()).map(|index| select(filters, index, aware));
        let session = Session::ALL[usize::from(self.singulation.session % 4)];
        let mut search = Search {
            carrier: self.carrier(dialect)?,
            link: self.link(dialect)?,
            selects: selects.collect::<Result<_, _>>()?,
            sel: if filters.is_empty() { Sel::All } else { Sel::Selected },
            session,
            targets: &[Flag::A],
            population: self.singulation.tag_population,
        };
        // S0 is back at A whenever the carrier returns, so one target finds every tag.
        if self.alternates(dialect)? && session != Session::S0 {
            search.targets = &[Flag::A, Flag::B];
        }
        let action = &self.singulation.c1g2_tag_inventory_state_aware_singulation_action;
        if aware && let Some(action) = action {
            let a = action.i == C1G2TagInventoryStateAwareI::STATE_A;
            search.targets = if a { &[Flag::A] } else { &[Flag::B] };
            search.sel = match action.s {
                _ if action.s_all => Sel::All,
                C1G2TagInventoryStateAwareS::SL => Sel::Selected,
                _ => Sel::NotSelected,
            };
        }
        Ok(search)
    }

    /// Whether a state-unaware inventory searches target B as well as A.
    fn alternates(&self, dialect: Dialect) -> Result<bool, Refusal> {
        let mut alternates = !dialect.model.has(Quirk::TargetAOnly);
        for custom in &self.command.custom {
            // These save power or choose channels. They are accepted, and not simulated.
            if dialect.extension(custom, ImpinjLowDutyCycle::from_custom)?.is_some()
                || dialect.extension(custom, ImpinjFixedFrequencyList::from_custom)?.is_some()
                || dialect
                    .extension(custom, ImpinjReducedPowerFrequencyList::from_custom)?
                    .is_some()
            {
                continue;
            }
            let given = dialect.only(custom, ImpinjInventorySearchMode::from_custom)?;
            let mode = given.inventory_search_mode;
            require(mode.0 <= 3, (CUSTOM, 2), "the search mode must be 0 to 3")?;
            alternates =
                matches!(mode, ImpinjSearchMode::READER_SELECTED | ImpinjSearchMode::DUAL_TARGET);
        }
        Ok(alternates)
    }

    fn carrier(&self, dialect: Dialect) -> Result<Carrier, Refusal> {
        let (model, transmitter) = (dialect.model, &self.transmitter);
        let index = |value: u16, last: u16, place, name| {
            let text = format_args!("{name} is an index from 1 to {last}");
            require((1..=last).contains(&value), place, text)
        };
        if model.hops {
            let id = dialect.hop_table_id;
            let text = format_args!("this reader's only hop table is {id}");
            require(transmitter.hop_table_id == u16::from(id), (224, 0), text)?;
        } else {
            index(transmitter.channel_index, channel_count(model), (224, 1), "ChannelIndex")?;
        }
        index(transmitter.transmit_power, model.power_levels(), (224, 2), "TransmitPower")?;
        let sensitivity = self.receiver.receiver_sensitivity;
        index(sensitivity, SENSITIVITY_LEVELS, (223, 0), "ReceiverSensitivity")?;
        Ok(Carrier {
            antenna: self.antenna,
            power_dbm: f32::from(model.power_at(transmitter.transmit_power)) / 100.0,
            sensitivity_dbm: (BEST_SENSITIVITY_DBM + sensitivity_loss_db(sensitivity)).into(),
        })
    }

    fn link(&self, dialect: Dialect) -> Result<LinkTiming, Refusal> {
        let C1G2RfControl { mode_index, tari, .. } = self.rf_control;
        let no_mode =
            || Refusal::field((335, 0), format_args!("this reader has no mode {mode_index}"));
        let mode =
            dialect.model.modes.iter().find(|mode| mode.id == mode_index).ok_or_else(no_mode)?;
        let listed = mode_row(dialect.model, mode).min_tari_value;
        let text = format_args!("Tari must be 0 or {listed} in mode {mode_index}");
        require(tari == 0 || u32::from(tari) == listed, (335, 1), text)?;
        let link = LinkTiming::new(mode.tari_ns, mode.blf_hz, mode.encoding);
        link.and_then(|link| link.with_data_one(mode.data_one)).ok_or_else(no_mode)
    }
}

pub(super) fn no_antenna(id: u16) -> String {
    format!("there is no antenna {id}; the ports are 1 to {PORTS}")
}

pub(super) fn bank(mb: u8) -> Bank {
    Bank::ALL[usize::from(mb % 4)]
}

fn select(filters: &[C1G2Filter], index: usize, aware: bool) -> Result<Select, Refusal> {
    let filter = &filters[index];
    let pattern = &filter.c1g2_tag_inventory_mask;
    require(pattern.mb != 0, (332, 0), "a filter cannot look at the reserved bank")?;
    let mask = Bits::new(pattern.tag_mask.as_bytes(), pattern.tag_mask.len());
    let mask = mask.filter(|mask| mask.len() <= 255);
    let truncates = filter.t == C1G2TruncateAction::TRUNCATE;
    let is_last = index + 1 == filters.len();
    require(!truncates || is_last, (331, 0), "only the last filter may truncate")?;
    supported(filter.extend_on_time.is_none(), 381, "ExtendOnTime")?;
    let unaware = &filter.c1g2_tag_inventory_state_unaware_filter_action;
    let (target, action) = match &filter.c1g2_tag_inventory_state_aware_filter_action {
        Some(given) if aware => {
            require(given.target.0 <= 4, (333, 0), "the filter's Target must be 0 to 4")?;
            require(given.action.0 <= 7, (333, 1), "the filter's Action must be 0 to 7")?;
            // LLRP counts SL first, Gen2 last.
            (SelectTarget::ALL[usize::from(given.target.0 + 4) % 5], given.action.0.into())
        }
        _ => {
            // Without actions, filters mean "any of these", as the clients that omit them intend.
            let code = unaware.as_ref().map_or(index.min(1), |given| given.action.0.into());
            require(code < UNAWARE_ACTIONS.len(), (334, 0), "the filter's Action must be 0 to 5")?;
            (SelectTarget::Selected, UNAWARE_ACTIONS[code])
        }
    };
    Ok(Select {
        target,
        action: SelectAction::ALL[action],
        bank: bank(pattern.mb),
        pointer: pattern.pointer.into(),
        mask: mask
            .ok_or_else(|| Refusal::field((332, 2), "a filter's mask has at most 255 bits"))?,
        truncate: false,
    })
}
