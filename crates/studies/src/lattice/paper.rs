//! The paper's Tables 3 to 5 beside our figures, and its errata.

use itertools::Itertools;
use tagvouch_lattice::model::{Core, Metrics, PAPER_VOLTS, RANDOM_SOURCE_GE};
use tagvouch_lattice::{Design, Suite};
use tagvouch_report::Source::{Modelled, Published, Simulated};
use tagvouch_report::{Cell, Column, Study, Table, row};

use super::synthesis::{SynthesisError, logic_ge};
use crate::{Context, Failure};

/// Table 3: m, dimension, ROM in GE, blowup, letter error in %, time in ms.
const TABLE_3: [[f64; 6]; 4] = [
    [1005.0, 326.0, 6036.0, 48.0, 0.69, 494.46],
    [1005.0, 326.0, 6036.0, 48.0, 0.69, 123.6],
    [1005.0, 326.0, 6036.0, 48.0, 0.69, 494.46],
    [1238.0, 400.0, 6904.0, 57.0, 0.742, 779.94],
];

/// Table 4: the GE of logic, ROM, RAM and all; the microwatts of logic, ROM, RAM, the random source
/// and all; ms; microjoules.
const TABLE_4: [[f64; 11]; 4] = [
    [841.0, 6036.0, 620.0, 8297.0, 0.61, 8.1, 1.5, 0.35, 10.56, 528.0, 5.57568],
    [1897.0, 6036.0, 620.0, 9353.0, 1.63, 8.1, 1.5, 0.35, 11.58, 132.0, 1.52856],
    [1897.0, 6036.0, 620.0, 9353.0, 0.7, 7.4, 1.0, 0.09, 9.19, 528.0, 4.8532],
    [824.0, 6904.0, 784.0, 9312.0, 0.64, 9.1, 1.5, 0.35, 11.59, 840.0, 9.7356],
];

/// Table 5: GE, kHz, microwatts, thousands of cycles, ms, microjoules.
const TABLE_5: [(&str, [f64; 6]); 6] = [
    ("ECC-163 (180 nm)", [15_000.0, 106.0, 8.57, 296.0, 2790.0, 23.91]),
    ("ECC-192 (180 nm)", [23_600.0, 106.0, 19.95, 500.0, 4700.0, 93.76]),
    ("WIPR-RNS", [6900.0, 1000.0, 2.84, 149.0, 148.74, 0.42]),
    ("LWE-Cost", [9000.0, 800.0, 10.56, 422.0, 528.0, 5.57]),
    ("LWE-Power", [11_000.0, 200.0, 9.19, 105.0, 528.0, 4.85]),
    ("LWE-Time", [11_000.0, 800.0, 11.58, 105.0, 132.0, 1.53]),
];

pub(super) fn parameters(study: &mut Study) {
    let names = ["m", "Dimension", "ROM (GE)", "Blowup", "Letter error (%)", "Time (ms)"];
    let ours = Design::PAPER.map(|(_, design)| {
        let Metrics { dimension, rom_ge, blowup, letter_error, paper_time_ms, .. } =
            Metrics::of(&design);
        let m = design.params.with_hiding_m().m.into();
        [m, dimension, rom_ge, blowup, 100.0 * letter_error, paper_time_ms]
    });
    let cells = TABLE_3.iter().flatten().zip(ours.iter().flatten());
    let error =
        cells.map(|(printed, ours)| 100.0 * (ours / printed - 1.0).abs()).fold(0.0, f64::max);
    let why = format!(
        "Every cell comes within {error:.1}%, once the misprints in its formulae are mended"
    );
    study.finding(error < 2.0, "Table 3's parameters follow from its formulae", why);
    let table = side_by_side("table-3", "Table 3: parameter selection", names, TABLE_3, ours);
    study.heading("Parameters").table(table.note(
        "The times are twice the paper's own formula, as it prints them. They are for one \
         ciphertext of 48 bits, so an EPC takes twice as long again.",
    ));
}

pub(super) fn circuits(study: &mut Study, context: &Context) -> Result<(), Failure> {
    let names = Design::PAPER.map(|(name, _)| format!("lwe-{name}-plain"));
    let columns = [
        Column::text("Core"),
        Column::figure("Paper", "GE", Published),
        Column::figure("Ours", "GE", Simulated).decimals(0),
    ];
    let mut logic = Table::new("logic", "Table 4: logic, as gate equivalents", columns).note(
        "Ours is the Verilog of `hardware/`, mapped by Yosys to sky130 cells and counted in NAND2 \
         gates. The paper's GE is 10 µm². `tagvouch lattice synth` gives each block, and the \
         memories as real cells.",
    );
    let printed = TABLE_4.map(|cells| Some(cells[0])).into_iter().chain([None]);
    let (mut ratios, mut obstacle) = (Vec::new(), context.quick.then_some("not in a quick run"));
    for (name, printed) in names.iter().map(String::as_str).chain(["ring-lwe"]).zip(printed) {
        context.progress(&format!("synthesising {name}"));
        let suite = name.parse()?;
        let ours = match obstacle.is_none().then(|| logic_ge(&suite)).transpose() {
            Err(SynthesisError::Missing(_)) => {
                obstacle = Some("needs Yosys");
                None
            }
            outcome => outcome?,
        };
        ratios.extend(ours.zip(printed).map(|(ours, printed)| ours / printed));
        logic.push(row![name, printed, ours.map_or(Cell::from(obstacle), Cell::from)]);
    }
    if let Some(obstacle) = obstacle {
        study.omit(format!("The gates of the logic ({obstacle})"));
    }
    if let Some((least, most)) = ratios.into_iter().minmax().into_option() {
        let why = format!(
            "Our Verilog of its four designs takes {least:.2} to {most:.2} times its figures"
        );
        study.finding(most < 1.1, "The logic takes 824 to 1,897 gates", why);
    }
    let mut ours = [[0.0; 10]; 4];
    for ((ours, name), printed) in ours.iter_mut().zip(&names).zip(TABLE_4) {
        let core = core(&name.parse()?)?;
        let (rom, ram) = (core.memories.rom_ge(), core.memories.ram_ge());
        // The paper's figures are for one of the two ciphertexts.
        let (power, ms) = (core.power(PAPER_VOLTS), core.time_ms() / 2.0);
        let (area, total) = (printed[0] + rom + ram + RANDOM_SOURCE_GE, power.total_uw());
        ours[..3].copy_from_slice(&[rom, ram, area]);
        ours[3..7].copy_from_slice(&[power.logic_uw, power.rom_uw, power.ram_uw, power.random_uw]);
        ours[7..].copy_from_slice(&[total, ms, total * ms / 1e3]);
    }
    let names = [
        "ROM (GE)",
        "RAM (GE)",
        "All, with the paper's logic (GE)",
        "Logic (µW)",
        "ROM (µW)",
        "RAM (µW)",
        "Random source (µW)",
        "All (µW)",
        "Time (ms)",
        "Energy (µJ)",
    ];
    let printed = TABLE_4.map(|[_, rest @ ..]| rest);
    let table = side_by_side("table-4", "Table 4: area, power and time", names, printed, ours);
    study.heading("Circuits").table(logic).table(table.note(
        "The paper's sub-threshold power cannot be measured here. Our model applies its scaling \
         rules to its low-cost column, and to its memories' and adders' cells at 200 kHz, so only the \
         other cells are predictions.",
    ));
    study.list([
        "Low-power logic: at a quarter of the clock, the paper's control logic draws a quarter, but \
         its four adders fall only from 1.36 to 0.63 µW. That fits 0.39 µW of leakage, which no \
         slower clock saves. The paper says that leakage starts to dominate at this supply.",
        "The strong design's RAM: it has 210 words of 13 bits, where the others have 164 of 14. The \
         paper's 784 GE fits 14-bit words (794 GE), so it seems to have scaled the RAM by words \
         alone. It also repeats the smaller RAM's 1.50 µW, while our model scales that by its rule \
         for the ROM.",
        "Time and energy: ours are the Verilog core's mean, at one addition a cycle. The paper's are \
         a little over twice its own formula, for which it gives no reason.",
    ]);
    Ok(())
}

pub(super) fn comparison(study: &mut Study) -> Result<(), Failure> {
    let columns = |source| {
        let units =
            [("Clock", "kHz"), ("Power", "µW"), ("Cycles", "k"), ("Time", "ms"), ("Energy", "µJ")];
        units.map(|(heading, unit)| Column::figure(heading, unit, source))
    };
    let first = [Column::text("Algorithm"), Column::figure("Area", "GE", Published)];
    let title = "Table 5: other public-key circuits";
    let mut printed = Table::new("table-5", title, first.into_iter().chain(columns(Published)));
    for (name, cells) in TABLE_5 {
        printed.push(row![name].into_iter().chain(cells.map(Cell::from)));
    }
    let first = [Column::text("Scheme"), Column::figure("Memories", "GE", Modelled).decimals(0)];
    let title = "Ours, for a whole EPC";
    let mut ours = Table::new("whole-epc", title, first.into_iter().chain(columns(Modelled)));
    for name in ["lwe-low-cost-plain", "lwe-low-cost", "lwe-low-power", "lwe-fast", "ring-lwe"] {
        let core = core(&name.parse()?)?;
        let (power, ms) = (core.power(PAPER_VOLTS).total_uw(), core.time_ms());
        let memories = core.memories.rom_ge() + core.memories.ram_ge();
        ours.push(row![name, memories, core.khz, power, core.cycles / 1e3, ms, power * ms / 1e3]);
    }
    study.table(printed).table(ours.note(
        "Names without `-plain` use five ciphertexts with check bits, in place of two without.",
    ));
    Ok(())
}

pub(super) fn errata(study: &mut Study) {
    let unrounded = |at: usize| 100.0 * Metrics::of(&Design::PAPER[at].1).letter_error_unrounded;
    let rounding = format!(
        "Table 3's error rates need log q rounded up in the noise rate, and its dimensions need it \
         unrounded. Unrounded, the rates are {:.2}% and {:.2}%, above the paper's limit of 0.9%.",
        unrounded(0),
        unrounded(3)
    );
    study.heading("Errata").list([
        "The message's shift is printed as t/q. It must be q/t.",
        "The blowup's formula lacks l in its denominator.",
        &rounding,
        "Table 3's times are exactly twice its formula. Table 4's are 7 to 8% longer still, and \
         840 ms misses the paper's target of 0.8 s.",
        "The text divides ROM bits by 30, while the tables multiply them by 0.033.",
        "An adder's width is log q rounded up, not down.",
        "The introduction's 1,545 GE of logic matches no design. Table 5 has 9K and 11K for Table \
         4's 8,297 and 9,353 GE.",
        "The random source's 0.35 µW follows from 20 kbit/s, not from the stated 40.",
        "Four adders need four times the memory bandwidth, yet the fast design's memories draw \
         what the low-cost design's do.",
        "Protocol 2 adds two ciphertexts, which doubles the variance of the noise. Neither the \
         error rates nor the proof allow for that.",
    ]);
}

fn core(suite: &Suite) -> Result<Core, Failure> {
    Core::of(suite).ok_or_else(|| format!("{suite} has no hardware core").into())
}

/// A row for each metric, and two columns for each of the paper's designs.
fn side_by_side<const ROWS: usize>(
    name: &str,
    title: &str,
    metrics: [&str; ROWS],
    printed: [[f64; ROWS]; 4],
    ours: [[f64; ROWS]; 4],
) -> Table {
    let pairs = Design::PAPER.iter().flat_map(|(design, _)| {
        [Published, Modelled].map(|from| Column::figure(*design, "", from))
    });
    let mut table = Table::new(name, title, [Column::text("Metric")].into_iter().chain(pairs));
    for (at, metric) in metrics.into_iter().enumerate() {
        let cells =
            printed.iter().zip(&ours).flat_map(|(printed, ours)| row![printed[at], ours[at]]);
        table.push(row![metric].into_iter().chain(cells));
    }
    table
}
