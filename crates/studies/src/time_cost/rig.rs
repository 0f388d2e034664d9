//! Tables I to VII and Figure 1: what single steps take.

use tagvouch_avr::Avr;
use tagvouch_cost::Profile;
use tagvouch_crypto::Algorithm::{self, *};
use tagvouch_crypto::{Engine, Native, Task};
use tagvouch_report::{Column, Plot, Series, Source, Study, Table, TableOf, row};

use crate::Failure;

/// The DemoTag's clock.
const CYCLES_PER_MS: f64 = 16_000.0;
const SHORT_INPUTS: [usize; 6] = [6, 30, 54, 56, 90, 118];

/// A hash in Tables I and II.
struct Hash {
    algorithm: Algorithm,
    one_block: usize,
    output: usize,
    inputs: [usize; 6],
    ms: [f64; 6],
}

const HASHES: [Hash; 4] = [
    short(Md5, 16, [1.8, 1.8, 1.8, 3.1, 3.2, 3.1]),
    short(Sha1, 20, [5.0, 5.1, 5.0, 10.1, 10.2, 10.1]),
    short(Sha256, 32, [11.7, 11.7, 11.6, 23.1, 23.2, 23.1]),
    Hash {
        algorithm: Sha512,
        one_block: 111,
        output: 64,
        inputs: [6, 56, 111, 112, 176, 239],
        ms: [41.0, 41.1, 41.1, 81.7, 81.8, 81.7],
    },
];

const fn short(algorithm: Algorithm, output: usize, ms: [f64; 6]) -> Hash {
    Hash { algorithm, one_block: 55, output, inputs: SHORT_INPUTS, ms }
}

pub(super) fn add(study: &mut Study, paper: &Profile) -> Result<(), Failure> {
    study.heading("The tag's computing").prose(
        "Our column runs the firmware in `firmware/avr` on a simulated ATmega128 at the DemoTag's \
         16 MHz. The paper's code was C; ours is assembly where that pays.",
    );
    study.table(sizes()?).table(hashes()?).table(ciphers(paper)?);
    study.heading("Reading and writing").table(own_memory(paper));
    operations(study, paper)
}

fn avr_ms(task: &Task<'_>) -> Result<f64, Failure> {
    Ok(Avr.run(task)?.cycles.unwrap_or(0) as f64 / CYCLES_PER_MS)
}

fn sizes() -> Result<Table, Failure> {
    let columns = [
        Column::text("Hash"),
        Column::figure("Input in one block", "bytes", Source::Published),
        Column::figure("Input in one block", "bytes", Source::Simulated),
        Column::figure("Output", "bytes", Source::Published),
        Column::figure("Output", "bytes", Source::Simulated),
    ];
    let mut table = Table::new("table-1", "Table I: sizes of the hashes", columns)
        .note("Our block ends where the firmware's time first grows by half.");
    for Hash { algorithm, one_block, output, .. } in HASHES {
        let ms = |bytes| avr_ms(&Task::new(algorithm, &vec![0; bytes]));
        let (empty, mut fits) = (ms(0)?, 0);
        while ms(fits + 1)? < 1.5 * empty {
            fits += 1;
        }
        let digest = Avr.run(&Task::new(algorithm, &[]))?.output;
        table.push(row![algorithm.name(), one_block, fits, output, digest.len()]);
    }
    Ok(table)
}

fn comparison(name: &str, title: &str, [what, which]: [&str; 2]) -> Table {
    let columns = [
        Column::text(what),
        Column::text(which),
        Column::figure("DemoTag", "ms", Source::Published).decimals(1),
        Column::figure("Our AVR", "ms", Source::Simulated).decimals(2),
        Column::figure("Speed-up", "", Source::Simulated).decimals(1),
    ];
    Table::new(name, title, columns)
}

fn hashes() -> Result<Table, Failure> {
    let mut table = comparison("table-2", "Table II: hashing", ["Hash", "Input bytes"]);
    for Hash { algorithm, inputs, ms, .. } in HASHES {
        for (bytes, theirs) in inputs.into_iter().zip(ms) {
            let ours = avr_ms(&Task::new(algorithm, &vec![0; bytes]))?;
            table.push(row![algorithm.name(), bytes, theirs, ours, theirs / ours]);
        }
    }
    Ok(table)
}

fn ciphers(paper: &Profile) -> Result<Table, Failure> {
    let title = "Tables III to V: one block of each cipher";
    let mut table = comparison("tables-3-to-5", title, ["Cipher", "Block"])
        .note("Our times include expanding the key. The paper does not say whether its own do.");
    for algorithm in [Aes128, Aes192, Aes256, Present80] {
        for (decrypt, verb) in [(false, "encrypt"), (true, "decrypt")] {
            let mut task = Task::new(algorithm, &[0; 16][..algorithm.block_len()]);
            task.key = &[0; 32][..algorithm.key_len()];
            task.decrypt = decrypt;
            let (bytes, ours) = (Native.run(&task)?.output.len(), avr_ms(&task)?);
            let theirs = paper.primitive_ms(algorithm, decrypt, bytes);
            let block = format!("{verb} {bytes} bytes");
            table.push(row![algorithm.name(), block, theirs, ours, theirs.map(|ms| ms / ours)]);
        }
    }
    Ok(table)
}

fn own_memory(paper: &Profile) -> Table {
    let columns = [Column::text("Operation"), Column::figure("DemoTag", "ms", Source::Published)];
    let mut table =
        Table::new("table-6", "Table VI: the tag and one word of its own memory", columns)
            .note("As in the paper's formulae, the tag's own reads are too short to be priced.");
    table.push(row!["read", 0.007]);
    table.push(row!["write", paper.write_word_ms()]);
    table
}

fn operations(study: &mut Study, paper: &Profile) -> Result<(), Failure> {
    let (philips, gen2) = (Profile::load("philips-2010")?, Profile::load(Profile::DEFAULT)?);
    let rigs = [
        ("DemoTag", paper, Source::Published, 16),
        ("Philips", &philips, Source::Modelled, 14),
        ("Gen2 today", &gen2, Source::Modelled, 16),
    ];
    let mut table = TableOf::new("table-7", "Table VII: the reader and a tag's memory", 1..=16)
        .column(Column::text("Words"), |words: usize| words);
    let mut plots = Vec::new();
    let (read, write) = (Profile::read_ms as fn(&Profile, usize) -> f64, Profile::write_ms as _);
    for (part, verb, ms) in [("a", "read", read), ("b", "write", write)] {
        let title = format!("Figure 1({part}): the reader {verb}s");
        let mut plot = Plot::lines(&format!("figure-1{part}"), title, "words", "ms");
        for (name, profile, source, most) in rigs {
            let times = (1..=most).map(|words| ms(profile, words));
            let column = Column::figure(format!("{name} {verb}"), "ms", source).decimals(1);
            table = table.column(column, |words| (words <= most).then(|| ms(profile, words)));
            plot = plot.series(Series::xy(name, source, (1..).map(f64::from).zip(times)));
        }
        plots.push(match verb {
            "read" => plot.note("The Philips tag's line covers the DemoTag's up to 14 words."),
            _ => plot,
        });
    }
    study.table(table.note(
        "The Philips tag is rebuilt from the paper's text, since its figure was not available; \
         its reads equal the DemoTag's. Gen2 today is the profile `gen2-dense`: air time and the \
         reader's overhead, without the host.",
    ));
    plots.into_iter().for_each(|plot| _ = study.plot(plot));
    Ok(())
}
