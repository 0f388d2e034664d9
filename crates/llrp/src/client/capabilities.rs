use std::fmt;

use crate::types::{
    C1G2UhfRfModeTableEntry, GetReaderCapabilitiesResponse, MotoC1G2LlrpCapabilities,
};
use crate::{IMPINJ, ZEBRA};

/// The third of LLRP 2.0's Gen2v2 flags.
const CAN_AUTHENTICATE: u16 = 0x2000;

/// What a reader says it can do. A limit that it leaves out, or gives as 0, is `None`.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Capabilities {
    pub maker: Maker,
    pub model: u32,
    pub firmware: String,
    pub antennas: Option<u16>,
    pub inputs: u16,
    pub outputs: u16,
    /// The index and the power in hundredths of a dBm of each step, weakest first.
    pub power_steps: Vec<(u16, i16)>,
    /// The first hop table, in a region that hops.
    pub hop_table: Option<u8>,
    /// The frequencies in kHz of that table, or of the fixed channels.
    pub channels_khz: Vec<u32>,
    pub modes: Vec<C1G2UhfRfModeTableEntry>,
    /// The most filters in one inventory.
    pub most_filters: Option<usize>,
    pub most_access_specs: Option<usize>,
    /// The most operations in one AccessSpec.
    pub most_operations: Option<usize>,
    /// Whether it can hold reports back until told to send them.
    pub holds_reports: bool,
    /// What Zebra's capability parameter says about Gen2v2, if the reader sent one.
    pub zebra_gen2v2: Option<bool>,
    /// Whether it announces LLRP 2.0's Authenticate.
    pub llrp2_authenticate: bool,
}

/// A reader's maker, by IANA enterprise number.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Maker(pub u32);

impl From<&GetReaderCapabilitiesResponse> for Capabilities {
    fn from(reply: &GetReaderCapabilitiesResponse) -> Self {
        let limit = |most: u32| (most > 0).then_some(most as usize);
        let mut found = Self::default();
        if let Some(general) = &reply.general_device_capabilities {
            found.maker = Maker(general.device_manufacturer_name);
            found.model = general.model_name;
            found.firmware = general.reader_firmware_version.trim_end_matches('\0').into();
            found.antennas = Some(general.max_number_of_antenna_supported).filter(|most| *most > 0);
            found.inputs = general.gpio_capabilities.num_gpis;
            found.outputs = general.gpio_capabilities.num_gpos;
        }
        if let Some(llrp) = &reply.llrp_capabilities {
            found.most_access_specs = limit(llrp.max_num_access_specs);
            found.most_operations = limit(llrp.max_num_op_specs_per_access_spec);
            found.holds_reports = llrp.supports_event_and_report_holding;
        }
        let regulatory = reply.regulatory_capabilities.as_ref();
        if let Some(band) = regulatory.and_then(|region| region.uhf_band_capabilities.as_ref()) {
            let steps = band.transmit_power_level_table_entry.iter();
            found.power_steps = steps.map(|step| (step.index, step.transmit_power_value)).collect();
            found.power_steps.sort_by_key(|(_, power)| *power);
            let frequencies = &band.frequency_information;
            let hops = frequencies.frequency_hop_table.first().filter(|_| frequencies.hopping);
            let fixed = frequencies.fixed_frequency_table.as_ref().map(|table| &table.frequency);
            found.hop_table = hops.map(|table| table.hop_table_id);
            found.channels_khz =
                hops.map(|table| &table.frequency).or(fixed).cloned().unwrap_or_default();
            let tables = band.c1g2_uhf_rf_mode_table.iter();
            found.modes =
                tables.flat_map(|table| table.c1g2_uhf_rf_mode_table_entry.clone()).collect();
        }
        if let Some(gen2) = &reply.c1g2_llrp_capabilities {
            found.most_filters = limit(gen2.max_num_select_filters_per_query.into());
            found.llrp2_authenticate = gen2.gen2v2_commands.unwrap_or(0) & CAN_AUTHENTICATE != 0;
        }
        let zebra =
            reply.custom.iter().find_map(|c| MotoC1G2LlrpCapabilities::from_custom(c)?.ok());
        found.zebra_gen2v2 = zebra.map(|zebra| zebra.can_support_g2v2_commands);
        found
    }
}

impl Capabilities {
    /// Whether it has Zebra's Authenticate. Its readers do not always volunteer their capability parameter.
    pub fn has_zebra_authenticate(&self) -> bool {
        self.zebra_gen2v2.unwrap_or(self.maker.is_zebra())
    }

    /// Whether it has either form of Gen2v2's Authenticate.
    pub fn has_authenticate(&self) -> bool {
        self.has_zebra_authenticate() || self.llrp2_authenticate
    }
}

impl Maker {
    /// Sirit made the FX9500, which announces this number yet speaks Zebra's extensions.
    const SIRIT: u32 = 24831;
    const THINGMAGIC: u32 = 26554;

    pub fn is_impinj(self) -> bool {
        self.0 == IMPINJ
    }

    pub fn is_zebra(self) -> bool {
        matches!(self.0, ZEBRA | Self::SIRIT)
    }
}

impl fmt::Display for Maker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            IMPINJ => f.write_str("Impinj"),
            ZEBRA | Self::SIRIT => f.write_str("Zebra"),
            Self::THINGMAGIC => f.write_str("ThingMagic"),
            number => write!(f, "maker {number}"),
        }
    }
}
