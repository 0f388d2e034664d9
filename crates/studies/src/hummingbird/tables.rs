//! The paper's four tables, with our columns beside its own.

use itertools::iproduct;
use tagvouch_report::Source::{self, Modelled, Published, Simulated};
use tagvouch_report::{Column, Plot, Series, Table, TableOf};

use super::paper::{CLOCKS_KHZ, GAINS, MESSAGE_BITS};
use super::{Case, Ours, gain, milliseconds};

/// Indices into [`MESSAGE_BITS`] and [`CLOCKS_KHZ`].
type Place = (usize, usize);

pub(super) fn cycles(cases: &[&Case]) -> Table {
    let count = |heading, source| Column::figure(heading, "", source);
    let note = "A block is 64 bits of PRESENT or 16 of Hummingbird. The tuned set-up includes the \
                work on the key, which the paper's Hummingbird and the baseline have ready in ROM. \
                Tuned PRESENT needs none to encrypt.";
    TableOf::new("table-1", "Table 1: machine cycles", cases)
        .column(Column::text("Cipher"), |it| it.printed.name)
        .column(count("Paper, set-up", Published), |it| it.printed.init_cycles)
        .column(count("Baseline, set-up", Simulated), |it| Some(it.baseline.as_ref()?.init_cycles))
        .column(count("Tuned, set-up", Simulated), |it| it.tuned.init_cycles)
        .column(count("Paper, block", Published), |it| it.printed.block_cycles)
        .column(count("Baseline, block", Simulated), |it| it.baseline.as_ref().map(Ours::cycles))
        .column(count("Tuned, block", Simulated), |it| it.tuned.cycles())
        .column(count("Paper / tuned", Simulated).decimals(1), |it| it.speed_up())
        .note(note)
}

pub(super) fn memory(cases: &[&Case]) -> Table {
    let ours = |heading, unit| Column::figure(heading, unit, Simulated);
    let stacks = |Ours { block, .. }: &Ours| {
        format!("{}/{}", block.usage.expression_depth, block.usage.return_depth)
    };
    let note = "Stacks are nibbles of the expression stack, then entries of the return stack. The \
                chip has 4,096 bytes of ROM and 256 nibbles of RAM.";
    TableOf::new("table-1-memory", "Table 1: memory for one block", cases)
        .column(Column::text("Cipher"), |it| it.printed.name)
        .column(Column::figure("Paper, ROM", "lines", Published), |it| it.printed.lines)
        .column(ours("Baseline, ROM", "bytes"), |it| Some(it.baseline.as_ref()?.block.rom_bytes))
        .column(ours("Tuned, ROM", "bytes"), |it| it.tuned.block.rom_bytes)
        .column(Column::figure("Paper, stacks", "", Published), |it| it.printed.stacks)
        .column(ours("Baseline, stacks", ""), |it| it.baseline.as_ref().map(stacks))
        .column(ours("Tuned, stacks", ""), |it| stacks(&it.tuned))
        .column(ours("Tuned, RAM", "nibbles"), |it| it.tuned.block.usage.ram_nibbles())
        .note(note)
}

pub(super) fn blocks(cases: &[&Case]) -> Table {
    let rate = |heading, source| Column::figure(heading, "bit/s", source).decimals(1);
    let ms = |ours: &Ours, clock: usize| milliseconds(ours.cycles(), CLOCKS_KHZ[clock]);
    let corrected_ms =
        |case: &Case, clock: usize| milliseconds(case.printed.block_cycles, CLOCKS_KHZ[clock]);
    let throughput = |case: &Case, ms: f64| 1e3 * case.printed.block_bits() as f64 / ms;
    let note = "The paper counts one clock for a machine cycle. Corrected is its cycles at the two \
                clocks that they take, and is the column to compare with ours.";
    TableOf::new("table-2", "Table 2: time and throughput", iproduct!(cases, 0..CLOCKS_KHZ.len()))
        .column(Column::text("Cipher"), |(it, _)| it.printed.name)
        .column(Column::text("Clock kHz"), |(_, clock)| CLOCKS_KHZ[clock])
        .column(time("Paper", Published), |(it, clock)| it.printed.block_ms[clock])
        .column(time("Corrected", Modelled), |(it, clock)| corrected_ms(it, clock))
        .column(time("Baseline", Simulated), |(it, clock)| Some(ms(it.baseline.as_ref()?, clock)))
        .column(time("Tuned", Simulated), |(it, clock)| ms(&it.tuned, clock))
        .column(rate("Paper", Published), |(it, clock)| it.printed.bits_per_second[clock])
        .column(rate("Corrected", Modelled), |(it, clock)| throughput(it, corrected_ms(it, clock)))
        .column(rate("Tuned", Simulated), |(it, clock)| throughput(it, ms(&it.tuned, clock)))
        .note(note)
}

/// Table 3, or for decryption Table 4.
pub(super) fn messages(present: &Case, hummingbird: &Case) -> Table {
    let direction = usize::from(present.printed.decrypt);
    let (number, verb) = [(3, "encrypt"), (4, "decrypt")][direction];
    let percent = |heading, source| Column::figure(heading, "%", source).decimals(1);
    let printed = |case: &Case, (length, clock): Place| case.printed.message_ms[length][clock];
    let ms = |ours: &Ours, (length, clock): Place| {
        milliseconds(ours.message_cycles[length], CLOCKS_KHZ[clock])
    };
    let tuned_gain = |at| gain(ms(&present.tuned, at), ms(&hummingbird.tuned, at));
    let title = format!("Table {number}: time to {verb} a message, set-up included");
    let note = "Gain is the share of PRESENT's time that Hummingbird saves. The paper's times are \
                as printed: double them to compare with ours. The baseline is Hummingbird.";
    let places = iproduct!(0..MESSAGE_BITS.len(), 0..CLOCKS_KHZ.len());
    TableOf::new(&format!("table-{number}"), title, places)
        .column(Column::text("Bits"), |(length, _)| MESSAGE_BITS[length])
        .column(Column::text("Clock kHz"), |(_, clock)| CLOCKS_KHZ[clock])
        .column(time("Paper, PRESENT", Published), |at| printed(present, at))
        .column(time("Paper, Hummingbird", Published), |at| printed(hummingbird, at))
        .column(percent("Paper, gain", Published), |(length, _)| GAINS[direction][length])
        .column(time("Baseline", Simulated), |at| Some(ms(hummingbird.baseline.as_ref()?, at)))
        .column(time("Tuned PRESENT", Simulated), |at| ms(&present.tuned, at))
        .column(time("Tuned Hummingbird", Simulated), |at| ms(&hummingbird.tuned, at))
        .column(percent("Tuned, gain", Simulated), tuned_gain)
        .note(note)
}

fn time(heading: &str, source: Source) -> Column {
    Column::figure(heading, "ms", source).decimals(2)
}

pub(super) fn per_bit(cases: &[&Case]) -> Plot {
    let printed = cases.iter().map(|case| case.printed);
    let names = printed.clone().map(|printed| printed.name);
    let paper = printed.map(|printed| printed.block_cycles as f64 / printed.block_bits() as f64);
    let baseline = cases.iter().map(|case| case.baseline.as_ref().map(Ours::cycles_per_bit));
    Plot::bars("per-bit", "Cycles for each bit, after set-up", "machine cycles per bit", names)
        .series(Series::new("Paper", Published, paper))
        .series(Series::new("Baseline", Simulated, baseline))
        .series(Series::new("Tuned", Simulated, cases.iter().map(|it| it.tuned.cycles_per_bit())))
}

pub(super) fn lengths(present: &Case, hummingbird: &Case) -> Plot {
    const KHZ: f64 = 500.0;
    let title = format!("Encrypting a message at {KHZ} kHz, set-up included");
    let mut plot =
        Plot::bars("lengths", title, "ms", MESSAGE_BITS.map(|bits| format!("{bits} bits")));
    for (name, Case { printed, tuned, .. }) in [("PRESENT", present), ("Hummingbird", hummingbird)]
    {
        let blocks = MESSAGE_BITS.map(|bits| (bits / printed.block_bits()) as u64);
        let paper = blocks.map(|blocks| printed.init_cycles + blocks * printed.block_cycles);
        let ms = |cycles: &u64| milliseconds(*cycles, KHZ);
        let (paper, tuned) = (paper.iter().map(ms), tuned.message_cycles.iter().map(ms));
        plot = plot
            .series(Series::new(format!("{name}, paper corrected"), Modelled, paper))
            .series(Series::new(format!("{name}, tuned"), Simulated, tuned));
    }
    plot
}
