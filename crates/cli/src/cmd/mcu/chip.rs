use tagvouch_studies::mcu_bench::Chip;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum ChipName {
    /// The 8-bit ATmega128
    #[value(alias = "atmega128")]
    Avr,
    /// The 4-bit MARC4
    Marc4,
}

impl ChipName {
    pub(crate) fn chip(self) -> Chip {
        match self {
            Self::Avr => Chip::Avr,
            Self::Marc4 => Chip::Marc4,
        }
    }
}
