//! The paper's four tables, with our columns beside its own.

use tagvouch_report::Source::{Modelled, Published, Simulated};
use tagvouch_report::{Column, Plot, Series, Table, row};

use super::paper::{CLOCKS_KHZ, GAINS, MESSAGE_BITS};
use super::{Case, Ours, gain, milliseconds};

pub(super) fn cycles(cases: &[&Case]) -> Table {
    let columns = [
        Column::text("Cipher"),
        Column::figure("Paper, set-up", "", Published),
        Column::figure("Baseline, set-up", "", Simulated),
        Column::figure("Tuned, set-up", "", Simulated),
        Column::figure("Paper, block", "", Published),
        Column::figure("Baseline, block", "", Simulated),
        Column::figure("Tuned, block", "", Simulated),
        Column::figure("Paper / tuned", "", Simulated).decimals(1),
    ];
    let mut table = Table::new("table-1", "Table 1: machine cycles", columns).note(
        "A block is 64 bits of PRESENT or 16 of Hummingbird. The tuned set-up includes the work \
         on the key, which the paper's Hummingbird and the baseline have ready in ROM. Tuned \
         PRESENT needs none to encrypt.",
    );
    for Case { printed, tuned, baseline } in cases {
        table.push(row![
            printed.name,
            printed.init_cycles,
            baseline.as_ref().map(|ours| ours.init_cycles),
            tuned.init_cycles,
            printed.block_cycles,
            baseline.as_ref().map(Ours::cycles),
            tuned.cycles(),
            printed.block_cycles as f64 / tuned.cycles() as f64,
        ]);
    }
    table
}

pub(super) fn memory(cases: &[&Case]) -> Table {
    let columns = [
        Column::text("Cipher"),
        Column::figure("Paper, ROM", "lines", Published),
        Column::figure("Baseline, ROM", "bytes", Simulated),
        Column::figure("Tuned, ROM", "bytes", Simulated),
        Column::figure("Paper, stacks", "", Published),
        Column::figure("Baseline, stacks", "", Simulated),
        Column::figure("Tuned, stacks", "", Simulated),
        Column::figure("Tuned, RAM", "nibbles", Simulated),
    ];
    let mut table = Table::new("table-1-memory", "Table 1: memory for one block", columns).note(
        "Stacks are nibbles of the expression stack, then entries of the return stack. The chip \
         has 4,096 bytes of ROM and 256 nibbles of RAM.",
    );
    let stacks = |Ours { block, .. }: &Ours| {
        format!("{}/{}", block.usage.expression_depth, block.usage.return_depth)
    };
    for Case { printed, tuned, baseline } in cases {
        table.push(row![
            printed.name,
            printed.lines,
            baseline.as_ref().map(|ours| ours.block.rom_bytes),
            tuned.block.rom_bytes,
            printed.stacks,
            baseline.as_ref().map(stacks),
            stacks(tuned),
            tuned.block.usage.ram_nibbles(),
        ]);
    }
    table
}

pub(super) fn blocks(cases: &[&Case]) -> Table {
    let columns = [
        Column::text("Cipher"),
        Column::text("Clock kHz"),
        Column::figure("Paper", "ms", Published).decimals(2),
        Column::figure("Corrected", "ms", Modelled).decimals(2),
        Column::figure("Baseline", "ms", Simulated).decimals(2),
        Column::figure("Tuned", "ms", Simulated).decimals(2),
        Column::figure("Paper", "bit/s", Published).decimals(1),
        Column::figure("Corrected", "bit/s", Modelled).decimals(1),
        Column::figure("Tuned", "bit/s", Simulated).decimals(1),
    ];
    let mut table = Table::new("table-2", "Table 2: time and throughput", columns).note(
        "The paper counts one clock for a machine cycle. Corrected is its cycles at the two \
         clocks that they take, and is the column to compare with ours.",
    );
    for Case { printed, tuned, baseline } in cases {
        for (clock, khz) in CLOCKS_KHZ.into_iter().enumerate() {
            let corrected_ms = milliseconds(printed.block_cycles, khz);
            let tuned_ms = milliseconds(tuned.cycles(), khz);
            table.push(row![
                printed.name,
                khz,
                printed.block_ms[clock],
                corrected_ms,
                baseline.as_ref().map(|ours| milliseconds(ours.cycles(), khz)),
                tuned_ms,
                printed.bits_per_second[clock],
                1e3 * printed.block_bits() as f64 / corrected_ms,
                1e3 * printed.block_bits() as f64 / tuned_ms,
            ]);
        }
    }
    table
}

/// Table 3, or for decryption Table 4.
pub(super) fn messages(present: &Case, hummingbird: &Case) -> Table {
    let direction = usize::from(present.printed.decrypt);
    let (number, verb) = [(3, "encrypt"), (4, "decrypt")][direction];
    let time = |heading, source| Column::figure(heading, "ms", source).decimals(2);
    let columns = [
        Column::text("Bits"),
        Column::text("Clock kHz"),
        time("Paper, PRESENT", Published),
        time("Paper, Hummingbird", Published),
        Column::figure("Paper, gain", "%", Published).decimals(1),
        time("Baseline", Simulated),
        time("Tuned PRESENT", Simulated),
        time("Tuned Hummingbird", Simulated),
        Column::figure("Tuned, gain", "%", Simulated).decimals(1),
    ];
    let title = format!("Table {number}: time to {verb} a message, set-up included");
    let mut table = Table::new(&format!("table-{number}"), title, columns).note(
        "Gain is the share of PRESENT's time that Hummingbird saves. The paper's times are as \
         printed: double them to compare with ours. The baseline is Hummingbird.",
    );
    for (length, bits) in MESSAGE_BITS.into_iter().enumerate() {
        for (clock, khz) in CLOCKS_KHZ.into_iter().enumerate() {
            let ms = |ours: &Ours| milliseconds(ours.message_cycles[length], khz);
            table.push(row![
                bits,
                khz,
                present.printed.message_ms[length][clock],
                hummingbird.printed.message_ms[length][clock],
                GAINS[direction][length],
                hummingbird.baseline.as_ref().map(ms),
                ms(&present.tuned),
                ms(&hummingbird.tuned),
                gain(ms(&present.tuned), ms(&hummingbird.tuned)),
            ]);
        }
    }
    table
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
