//! Fan, Hu, Gong, Smith and Engels, "Lightweight Implementation of Hummingbird Cryptographic
//! Algorithm on 4-Bit Microcontrollers".

mod paper;
mod tables;

use itertools::Itertools;
use tagvouch_crypto::Task;
use tagvouch_marc4::{Firmware, Measurement, Routine};
use tagvouch_report::Study;

use crate::mcu_bench::Chip;
use crate::{Context, Failure};
use paper::{HUMMINGBIRD, PRESENT, Printed};

/// One row of the paper, with our firmware's figures for it.
struct Case {
    printed: &'static Printed,
    tuned: Ours,
    /// We rebuilt the paper's Hummingbird, but not the PRESENT that it cites.
    baseline: Option<Ours>,
}

/// One firmware in one direction.
struct Ours {
    block: Measurement,
    /// All that runs before the first block, key set-up included.
    init_cycles: u64,
    /// A whole run for each of the paper's message lengths.
    message_cycles: Vec<u64>,
}

pub(crate) fn study(context: &Context) -> Result<Study, Failure> {
    context.progress("running the firmware");
    let present = [Case::run(&PRESENT[0])?, Case::run(&PRESENT[1])?];
    let hummingbird = [Case::run(&HUMMINGBIRD[0])?, Case::run(&HUMMINGBIRD[1])?];
    let all: Vec<&Case> = present.iter().chain(&hummingbird).collect();

    let mut study = Study::new("hummingbird", "Hummingbird and PRESENT on a 4-bit processor");
    study.prose(
        "Fan, Hu, Gong, Smith and Engels (\"Lightweight Implementation of Hummingbird \
         Cryptographic Algorithm on 4-Bit Microcontrollers\", 2009) wrote compact Hummingbird for \
         Atmel's MARC4, and compared it with the PRESENT of Vogt, Poschmann and Paar. Our figures \
         come from executing qForth firmware on a simulated MARC4. The baseline is Hummingbird \
         rebuilt from the paper's excerpts; the tuned firmware is our own, and takes the same \
         time for every key and input.",
    );
    study.prose(
        "Hummingbird has since been broken (Saarinen, 2011), and is here for study. No official \
         test vector for it was found, and three lines of its state update are unconfirmed.",
    );
    add_findings(&mut study, &all, &present[0], &hummingbird[0]);
    study.heading("Cycles and memory").table(tables::cycles(&all)).plot(tables::per_bit(&all));
    study.table(tables::memory(&all));
    study.heading("One block").table(tables::blocks(&all));
    study.heading("Whole messages");
    for (present, hummingbird) in present.iter().zip(&hummingbird) {
        study.table(tables::messages(present, hummingbird));
    }
    study.plot(tables::lengths(&present[0], &hummingbird[0]));
    study.heading("Errata in the paper").list(errata());
    Ok(study)
}

impl Case {
    fn run(printed: &'static Printed) -> Result<Self, Failure> {
        let has_baseline = printed.firmware == Firmware::HummingbirdCompact;
        let baseline = has_baseline.then(|| Ours::run(Firmware::HummingbirdPlain, printed.decrypt));
        let tuned = Ours::run(printed.firmware, printed.decrypt)?;
        Ok(Self { printed, tuned, baseline: baseline.transpose()? })
    }

    fn speed_up(&self) -> f64 {
        self.printed.block_cycles as f64 / self.tuned.cycles() as f64
    }
}

impl Ours {
    fn run(firmware: Firmware, decrypt: bool) -> Result<Self, Failure> {
        let measured = firmware.measure();
        let routine = if decrypt { Routine::Decrypt } else { Routine::Encrypt };
        let block = *measured.iter().find(|it| it.routine == routine).ok_or("no such routine")?;
        let prepares =
            |it: &&Measurement| it.bits == 0 && (decrypt || it.routine != Routine::PrepareDecrypt);
        let init_cycles = measured.iter().filter(prepares).map(|it| it.usage.cycles).sum();

        let counting: Vec<u8> = (0..32).collect();
        let algorithm = firmware.algorithm();
        let message = |bits: &usize| -> Result<u64, Failure> {
            let mut task = Task::new(algorithm, &counting[..bits / 8]);
            task.decrypt = decrypt;
            task.key = &counting[..algorithm.key_len()];
            task.nonce = &counting[..algorithm.nonce_len()];
            Ok(firmware.run(&task)?.cycles.ok_or("the firmware counted no cycles")?)
        };
        let message_cycles = paper::MESSAGE_BITS.iter().map(message).collect::<Result<_, _>>()?;
        Ok(Self { block, init_cycles, message_cycles })
    }

    fn cycles(&self) -> u64 {
        self.block.usage.cycles
    }

    fn cycles_per_bit(&self) -> f64 {
        self.cycles() as f64 / self.block.bits as f64
    }
}

fn milliseconds(cycles: u64, khz: f64) -> f64 {
    Chip::Marc4.milliseconds(cycles, khz)
}

/// The percentage of `before` that `after` saves.
fn gain(before: f64, after: f64) -> f64 {
    100.0 * (1.0 - after / before)
}

fn add_findings(study: &mut Study, all: &[&Case], present: &Case, hummingbird: &Case) {
    let errors = all.iter().filter_map(|case| Some((case.printed, case.baseline.as_ref()?)));
    let errors = errors.flat_map(|(printed, ours)| {
        [(printed.init_cycles, ours.init_cycles), (printed.block_cycles, ours.cycles())]
    });
    let error = errors.map(|(theirs, ours)| gain(theirs as f64, ours as f64).abs());
    let speed_ups = all.iter().map(|case| case.speed_up());
    let (ours, rival) = (&hummingbird.tuned, &present.tuned);
    let lengths = paper::MESSAGE_BITS.iter().zip(&ours.message_cycles).zip(&rival.message_cycles);
    let winners = lengths.map(|((bits, &ours), &rival)| {
        let change = gain(rival as f64, ours as f64);
        let word = if change < 0.0 { "more" } else { "less" };
        format!("{:.0}% {word} for {bits} bits", change.abs())
    });
    let error = error.fold(0.0, f64::max);
    let (least, most) = speed_ups.minmax().into_option().unwrap_or_default();
    let why = format!(
        "Its listings, rebuilt, come within {error:.1}% of each. Our tuned ciphers need {least:.1} to \
         {most:.1} times fewer, and pay in ROM and RAM"
    );
    study.finding(error < 10.0, "Its three cycle counts for Hummingbird", why);
    let theirs = milliseconds(hummingbird.printed.block_cycles, 500.0);
    let why = format!(
        "A machine cycle is two clocks, so its own count takes {theirs:.1} ms. The tuned firmware takes {:.1} ms",
        milliseconds(ours.cycles(), 500.0)
    );
    study.finding(theirs < 12.0, "A word takes under 12 ms at 500 kHz", why);
    let is_ahead =
        ours.message_cycles.iter().zip(&rival.message_cycles).all(|(ours, rival)| ours < rival);
    let why = format!("With both tuned, and set-up counted, its time is {}", winners.format(", "));
    study.finding(is_ahead, "Hummingbird is quicker than PRESENT at every length", why);
}

fn errata() -> Vec<String> {
    let throughput_ratio = |direction: usize| {
        HUMMINGBIRD[direction].bits_per_second[0] / PRESENT[direction].bits_per_second[0]
    };
    let computed = [
        "Tables 2 to 4 divide machine cycles by the clock rate, but a machine cycle is two clocks. \
         Either every time is half of the truth, or the real clocks were 4 MHz, 1 MHz and 32 kHz."
            .into(),
        format!(
            "\"58.6% and 68.2% faster throughput\" are savings in time per bit. The throughput is \
             {:.2} and {:.2} times PRESENT's.",
            throughput_ratio(0),
            throughput_ratio(1)
        ),
        format!(
            "The headline's 12 ms leaves out initialisation, which is {:.1} ms by the paper's own \
             arithmetic.",
            HUMMINGBIRD[0].init_cycles as f64 / 500.0
        ),
    ];
    let read = [
        "\"89.6% and 92% faster execution time\" compares a 16-bit block with a 64-bit block.",
        "The stacks are 10 and 4 deep in section 4.1, but 9 and 7 in Table 1. ROM is given in \
         lines of source, not in bytes.",
        "Section 3 gives every instruction two clocks; many take four to eight.",
        "The introduction credits PRESENT with four S-boxes; it has one.",
        "The conclusion's 1 to 70 µA is about what section 3 gives for sleep and power-down. For a \
         running core it says only that the current is under 1 mA.",
        "`ROTL2` is said to resist timing attacks, but with the standard expansion of `IF` its \
         two arms differ by three cycles, and a secret bit chooses between them.",
        "The linear transform is written with shifts, but section 4.3.2 shows them to be rotations.",
        "The listings do not compile as printed: parts are left out, two fetches lack `@`, and \
         `S0` is the compiler's name for the stack.",
    ];
    computed.into_iter().chain(read.map(String::from)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_message_costs_its_set_up_and_its_blocks() {
        for printed in PRESENT.iter().chain(&HUMMINGBIRD) {
            let ours = Ours::run(printed.firmware, printed.decrypt).unwrap();
            let sum = |bits| ours.init_cycles + (bits / ours.block.bits) as u64 * ours.cycles();
            assert_eq!(ours.message_cycles, paper::MESSAGE_BITS.map(sum), "{}", printed.name);
        }
    }
}
