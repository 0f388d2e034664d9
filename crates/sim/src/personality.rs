use std::str::FromStr;

use tagvouch_gen2::air::Encoding::{self, Fm0, Miller2, Miller4, Miller8};
use tagvouch_llrp::{IMPINJ, Version, ZEBRA};

/// The kind of reader to imitate, with its limits and quirks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Personality {
    /// No maker's: LLRP 1.0.1, 1.1 and 2.0's Authenticate, with generous limits.
    #[default]
    Standard,
    /// Like an Impinj Speedway R420.
    Speedway,
    /// Like a Zebra FX9600.
    Fx,
    /// Like a ThingMagic Sargas, set for Europe.
    Sargas,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a personality; the personalities are standard, speedway, fx and sargas")]
pub struct UnknownPersonality(String);

impl Personality {
    pub const ALL: &[Self] = &[Self::Standard, Self::Speedway, Self::Fx, Self::Sargas];

    pub(crate) fn model(self) -> &'static Model {
        match self {
            Self::Standard => &STANDARD,
            Self::Speedway => &SPEEDWAY,
            Self::Fx => &FX,
            Self::Sargas => &SARGAS,
        }
    }
}

impl FromStr for Personality {
    type Err = UnknownPersonality;

    fn from_str(text: &str) -> Result<Self, UnknownPersonality> {
        let named = |known: &Self| known.to_string().eq_ignore_ascii_case(text.trim());
        Self::ALL.iter().copied().find(named).ok_or_else(|| UnknownPersonality(text.into()))
    }
}

/// Everything in which the personalities differ.
pub(crate) struct Model {
    pub(crate) manufacturer: u32,
    pub(crate) model_number: u32,
    pub(crate) firmware: &'static str,
    pub(crate) newest_version: Version,
    /// In hundredths of a dBm: the lowest level and the step. The highest is always 30 dBm.
    pub(crate) power: (i16, i16),
    pub(crate) hops: bool,
    pub(crate) modes: &'static [Mode],
    pub(crate) default_mode: u16,
    pub(crate) priorities: u8,
    pub(crate) max_ro_specs: u32,
    pub(crate) max_specs_per_ro_spec: u32,
    pub(crate) max_inventory_specs: u32,
    pub(crate) max_access_specs: u32,
    pub(crate) max_operations: u32,
    pub(crate) max_filters: u16,
    pub(crate) state_aware: bool,
    pub(crate) block_erase: bool,
    pub(crate) sets_antenna_gain: bool,
    pub(crate) quirks: &'static [Quirk],
}

/// A row of the mode table.
pub(crate) struct Mode {
    pub(crate) id: u16,
    pub(crate) encoding: Encoding,
    pub(crate) blf_hz: u32,
    pub(crate) tari_ns: u32,
    /// The length of data-1 in thousandths of a Tari.
    pub(crate) data_one: u32,
}

/// A way in which a real reader has been seen to depart from the others.
#[derive(PartialEq)]
pub(crate) enum Quirk {
    /// The mode table gives the link frequency as the data rate, and dummy rows from 1000 up.
    ImpinjModeTable,
    RefusesToStopIdleSpec,
    ZeroAccessSpecId,
    TargetAOnly,
    EmptyReports,
    /// It claims RF surveys, and running one ends all inventory until a restart.
    BrokenSurvey,
    InputsAlwaysOn,
    /// The "N attempts" trigger never fires with more than one antenna.
    AttemptsNeedOneAntenna,
    NoObservationTrigger,
}

impl Model {
    pub(crate) fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }

    pub(crate) fn power_levels(&self) -> u16 {
        ((3000 - self.power.0) / self.power.1 + 1) as u16
    }

    /// The power at an index from 1, in hundredths of a dBm.
    pub(crate) fn power_at(&self, index: u16) -> i16 {
        self.power.0 + self.power.1 * (index as i16 - 1)
    }
}

const fn mode(id: u16, encoding: Encoding, blf_hz: u32, tari_ns: u32, data_one: u32) -> Mode {
    Mode { id, encoding, blf_hz, tari_ns, data_one }
}

const STANDARD: Model = Model {
    manufacturer: 0,
    model_number: 0,
    firmware: concat!("tagvouch ", env!("CARGO_PKG_VERSION")),
    newest_version: Version::V2_0,
    power: (1000, 25),
    hops: true,
    modes: &[
        mode(0, Fm0, 640_000, 6_250, 2000),
        mode(1, Miller2, 640_000, 6_250, 2000),
        mode(2, Miller4, 640_000, 7_500, 2000),
        mode(3, Miller4, 250_000, 20_000, 2000),
        mode(4, Miller8, 160_000, 20_000, 2000),
    ],
    default_mode: 1,
    priorities: 7,
    max_ro_specs: 32,
    max_specs_per_ro_spec: 32,
    max_inventory_specs: 4,
    max_access_specs: 2048,
    max_operations: 16,
    max_filters: 8,
    state_aware: true,
    block_erase: true,
    sets_antenna_gain: true,
    quirks: &[],
};

/// From the capabilities of an R420 with firmware 5.14. Its automatic modes run as mode 2 here.
const SPEEDWAY: Model = Model {
    manufacturer: IMPINJ,
    model_number: 2_001_002,
    firmware: "5.14.0.240",
    newest_version: Version::V1_0_1,
    modes: &[
        mode(0, Fm0, 640_000, 6_250, 1500),
        mode(1, Miller2, 640_000, 6_250, 1500),
        mode(2, Miller4, 274_000, 20_000, 2000),
        mode(3, Miller8, 170_600, 20_000, 2000),
        mode(4, Miller4, 640_000, 7_140, 1500),
        mode(1000, Miller4, 274_000, 20_000, 2000),
        mode(1002, Miller4, 274_000, 20_000, 2000),
        mode(1003, Miller4, 274_000, 20_000, 2000),
        mode(1004, Miller4, 274_000, 20_000, 2000),
        mode(1005, Miller4, 274_000, 20_000, 2000),
    ],
    default_mode: 1000,
    priorities: 1,
    max_ro_specs: 1,
    max_inventory_specs: 1,
    max_access_specs: 1508,
    max_operations: 8,
    max_filters: 2,
    state_aware: false,
    block_erase: false,
    sets_antenna_gain: false,
    quirks: &[Quirk::ImpinjModeTable, Quirk::RefusesToStopIdleSpec, Quirk::ZeroAccessSpecId],
    ..STANDARD
};

/// The quirks are from release notes and field reports; the modes and limits are plausible only.
const FX: Model = Model {
    manufacturer: ZEBRA,
    model_number: 96_004,
    firmware: "3.32.37.0",
    newest_version: Version::V1_0_1,
    power: (1080, 10),
    modes: &[
        mode(1, Fm0, 640_000, 6_250, 1500),
        mode(2, Miller2, 640_000, 6_250, 1500),
        mode(3, Miller4, 250_000, 20_000, 2000),
    ],
    default_mode: 2,
    priorities: 1,
    max_access_specs: 32,
    max_operations: 8,
    max_filters: 4,
    sets_antenna_gain: false,
    quirks: &[
        Quirk::TargetAOnly,
        Quirk::EmptyReports,
        Quirk::BrokenSurvey,
        Quirk::InputsAlwaysOn,
        Quirk::AttemptsNeedOneAntenna,
    ],
    ..STANDARD
};

/// The quirk is from a field report; the modes and limits are plausible only.
const SARGAS: Model = Model {
    manufacturer: 26_554,
    model_number: 48,
    firmware: "5.3.2.97",
    power: (0, 50),
    hops: false,
    modes: &[
        mode(0, Miller4, 250_000, 25_000, 2000),
        mode(1, Miller2, 250_000, 12_500, 2000),
        mode(2, Fm0, 640_000, 6_250, 2000),
    ],
    default_mode: 0,
    max_ro_specs: 8,
    max_access_specs: 8,
    max_operations: 4,
    max_filters: 3,
    quirks: &[Quirk::NoObservationTrigger],
    ..SPEEDWAY
};
