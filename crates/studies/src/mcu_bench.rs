//! What each routine of the built-in firmware costs on the two simulated processors.

use tagvouch_avr::Avr;
use tagvouch_crypto::EngineError;
use tagvouch_marc4::{CLOCKS_PER_CYCLE, Firmware};
use tagvouch_report::{Cell, Column, Plot, Series, Source, Study, Table, row};

/// A simulated processor.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Chip {
    /// The 8-bit ATmega128.
    #[value(alias = "atmega128")]
    Avr,
    /// The 4-bit MARC4.
    Marc4,
}

/// Where a chip is run. What is `None` comes from the chip's published figures.
#[derive(Debug, Clone, Copy)]
pub struct Conditions {
    /// The system clock.
    pub khz: Option<f64>,
    /// The supply voltage, and the active current in milliamperes at that clock.
    pub supply: Option<(f64, f64)>,
}

/// A chip's published figures.
struct Sheet {
    title: &'static str,
    clocks_per_cycle: u64,
    usual_khz: f64,
    top_khz: f64,
    volts: f64,
    milliamps_per_khz: f64,
    source: &'static str,
}

impl Chip {
    /// The fastest clock in the paper that used it.
    pub fn usual_khz(self) -> f64 {
        self.sheet().usual_khz
    }

    /// How long it takes over that many machine cycles.
    pub fn milliseconds(self, cycles: u64, khz: f64) -> f64 {
        (cycles * self.sheet().clocks_per_cycle) as f64 / khz
    }

    fn sheet(self) -> Sheet {
        match self {
            Self::Avr => Sheet {
                title: "ATmega128",
                clocks_per_cycle: 1,
                usual_khz: 16_000.0,
                top_khz: 16_000.0,
                volts: 5.0,
                milliamps_per_khz: 17.0 / 8000.0,
                source: "Atmel's ATmega128 datasheet (2467X, page 319) gives a typical active \
                         current of 17 mA at 5 V and 8 MHz, which is scaled with the clock",
            },
            Self::Marc4 => Sheet {
                title: "MARC4",
                clocks_per_cycle: CLOCKS_PER_CYCLE,
                usual_khz: 2000.0,
                top_khz: 4000.0,
                volts: 1.8,
                milliamps_per_khz: 1.0 / 4000.0,
                source: "Atmel's MARC4 Programmer's Guide, as Fan et al. quote it, says only that \
                         the active current is under 1 mA. That is taken for 4 MHz and their \
                         1.8 V, and scaled with the clock, so it is a rough figure",
            },
        }
    }
}

/// Runs every routine on each chip. There is a table for each, named `avr` or `marc4`.
pub fn study(chips: &[Chip], conditions: Conditions) -> Result<Study, EngineError> {
    let mut study = Study::new("mcu", "Ciphers and hashes on a tag's processor");
    study.prose(
        "Cycles, ROM, RAM and stacks come from executing machine code in a simulator. Energy is \
         modelled as voltage × active current × time, for the processor alone. MD5, SHA-1 and \
         the Hummingbirds are broken, and are here for study.",
    );
    for &chip in chips {
        let rig = Rig::new(chip, conditions);
        study.heading(format!("{} at {} kHz", rig.sheet.title, rig.khz));
        if rig.khz > rig.sheet.top_khz {
            study.prose(format!("A real chip goes no faster than {} kHz.", rig.sheet.top_khz));
        }
        match chip {
            Chip::Avr => add_avr(&mut study, &rig)?,
            Chip::Marc4 => add_marc4(&mut study, &rig),
        }
    }
    Ok(study)
}

/// A chip under its conditions.
struct Rig {
    chip: Chip,
    sheet: Sheet,
    khz: f64,
    volts: f64,
    milliamps: f64,
}

impl Rig {
    fn new(chip: Chip, conditions: Conditions) -> Self {
        let mut sheet = chip.sheet();
        let khz = conditions.khz.unwrap_or(sheet.usual_khz);
        if conditions.supply.is_some() {
            sheet.source = "both as you gave them";
        }
        let published = (sheet.volts, sheet.milliamps_per_khz * khz);
        let (volts, milliamps) = conditions.supply.unwrap_or(published);
        Self { chip, sheet, khz, volts, milliamps }
    }

    /// An empty table: what ran, its [`speed`](Self::speed), and `more` counts with their units.
    fn table(&self, name: &str, more: &[(&str, &str)], note: &str) -> Table {
        let counted =
            |(heading, unit): &(&str, &str)| Column::figure(*heading, *unit, Source::Simulated);
        let columns = [Column::text("Algorithm"), Column::text("Routine")]
            .into_iter()
            .chain([("Cycles", ""), ("Time", "ms"), ("Throughput", "kbit/s")].iter().map(counted))
            .chain([Column::figure("Energy", "µJ", Source::Modelled)])
            .chain(more.iter().map(counted));
        let Self { sheet, khz, volts, milliamps, .. } = self;
        let milliamps = (milliamps * 1e6).round() / 1e6;
        Table::new(name, format!("Each routine on the {} at {khz} kHz", sheet.title), columns)
            .note(format!("{note} Energy is for {volts} V and {milliamps} mA: {}.", sheet.source))
    }

    /// Cycles, time, throughput and energy.
    fn speed(&self, cycles: u64, bits: usize) -> [Cell; 4] {
        let ms = self.chip.milliseconds(cycles, self.khz);
        row![cycles, ms, (bits > 0).then(|| bits as f64 / ms), self.volts * self.milliamps * ms]
    }

    fn plot(&self, name: &str, bars: Vec<(String, f64)>) -> Plot {
        let (names, cycles): (Vec<_>, Vec<_>) = bars.into_iter().unzip();
        let title = format!("One block on the {}, without set-up", self.sheet.title);
        let series = Series::new("Cycles per byte", Source::Simulated, cycles);
        Plot::bars(name, title, "cycles per byte", names).series(series)
    }
}

fn add_avr(study: &mut Study, rig: &Rig) -> Result<(), EngineError> {
    let mut table = rig.table(
        "avr",
        &[("Set-up cycles", ""), ("ROM", "bytes"), ("RAM", "bytes"), ("Stack", "bytes")],
        "A cipher takes one block and a hash 16 bytes. Set-up is key expansion or initialisation, \
         and is not in the time or the energy. RAM is the context.",
    );
    let mut bars = Vec::new();
    for it in Avr.measure_all()? {
        let routine = match (it.algorithm.is_hash(), it.decrypt) {
            (true, _) => "Hash",
            (false, false) => "Encrypt",
            (false, true) => "Decrypt",
        };
        let (name, speed) = (it.algorithm.name(), rig.speed(it.cycles, 8 * it.message_bytes));
        let memory = row![it.setup_cycles, it.rom_bytes, it.ram_bytes, it.stack_bytes];
        table.push(row![name, routine].into_iter().chain(speed).chain(memory));
        if !it.decrypt {
            bars.push((name.into(), it.cycles as f64 / it.message_bytes as f64));
        }
    }
    study.table(table).plot(rig.plot("avr-per-byte", bars));
    Ok(())
}

fn add_marc4(study: &mut Study, rig: &Rig) {
    let mut table = rig.table(
        "marc4",
        &[("ROM", "bytes"), ("RAM", "nibbles"), ("Stack", "nibbles"), ("Returns", "entries")],
        "A cycle is two clocks. RAM is the variables that a routine touches, and both stacks. \
         `hummingbird-plain` is the untuned baseline.",
    );
    let mut bars = Vec::new();
    for it in Firmware::ALL.iter().flat_map(|firmware| firmware.measure()) {
        let (usage, name, routine) = (it.usage, it.firmware.name(), it.routine.word());
        let memory =
            row![it.rom_bytes, usage.ram_nibbles(), usage.expression_depth, usage.return_depth];
        let speed = rig.speed(usage.cycles, it.bits);
        table.push(row![name, routine].into_iter().chain(speed).chain(memory));
        if it.routine == tagvouch_marc4::Routine::Encrypt {
            bars.push((name.into(), 8.0 * usage.cycles as f64 / it.bits as f64));
        }
    }
    study.table(table).plot(rig.plot("marc4-per-byte", bars));
}
