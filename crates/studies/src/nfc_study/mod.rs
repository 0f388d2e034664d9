//! The time to write and read encrypted text on a card, beside the figures of Ratnadewi et al.

mod paper;
pub mod secure;

use std::hint::black_box;
use std::time::{Duration, Instant};

use itertools::izip;
use paper::{FINDINGS, Published, SIZES, TABLE_4};
use tagvouch_card::{Card, Dialect, Dump, Error, Kind, Options, Usage, VirtualCard, plain};
use tagvouch_report::{Column, Plot, Series, Source, Study, Table, row, stats};

use crate::{Context, Failure};

/// What USB and the reader's firmware are taken to add to each APDU of a virtual card.
pub const USB: Duration = Duration::from_millis(2);
const START_BLOCK: usize = 4;
const KEY: &str = "any key of twenty-four..";
const CIPHER_REPEATS: usize = 25;
const ACTS: [&str; 2] = ["write", "read"];

/// Something to do with a card.
pub type Job<'a> = &'a mut dyn FnMut(&mut Card) -> Result<(), Error>;

/// Does a job as one whole operation, from selecting the card to closing it.
pub type Operate<'a> = &'a mut dyn FnMut(Job) -> Result<Usage, Failure>;

struct Timing {
    cipher_us: f64,
    apdus: u32,
    card_ms: f64,
    total_ms: f64,
    source: Source,
}

/// Times every size and cipher on a card, whose first 672 bytes from block 4 on are overwritten.
/// `usb` is added for each APDU if the card is virtual.
pub fn bench(usb: Duration, operate: Operate) -> Result<Study, Failure> {
    let mut timings = Vec::new();
    for published in &TABLE_4 {
        let sizes = SIZES.iter().map(|size| measure(published, *size, usb, operate));
        timings.push(sizes.collect::<Result<Vec<_>, _>>()?);
    }
    let source = timings[0][0][0].source;
    let mut study = Study::new("nfc", "Encrypted text on an NFC card");
    study.prose(
        "Ratnadewi et al., \"Implementation and performance analysis of AES-128 cryptography method \
         in an NFC-based communication system\", timed 16 to 672 bytes on a MIFARE Classic 1K with \
         an ACR1252U. Our figures cover the whole operation: loading the key, authenticating, the \
         transfer, reading back what was written, and wiping the key.",
    );
    if source == Source::Modelled {
        study.prose(format!(
            "The card is virtual. It takes the data sheet's typical times (select 2.5 ms, \
             authenticate 2, read 2.5, write 5.5), and each APDU is assumed to cost {} ms more in \
             USB and the reader.",
            1e3 * usb.as_secs_f64()
        ));
    }
    let mut table = Table::new("largest", "672 bytes with AES", columns("Operation", source));
    for (index, act) in ACTS.into_iter().enumerate() {
        let last = SIZES.len() - 1;
        table.push(cells(act, SIZES[last], &timings[0][last][index], TABLE_4[0].ms[index][last]));
    }
    study.table(table);
    add_findings(&mut study, &timings[0]);
    for (index, act) in ACTS.into_iter().enumerate() {
        let title = format!("Time to {act}");
        let mut table = Table::new(act, &title, columns("Algorithm", source));
        let mut plot = Plot::lines(&format!("{act}-plot"), &title, "Bytes", "ms");
        let sizes = SIZES.map(|size| size as f64);
        for (published, timings) in TABLE_4.iter().zip(&timings) {
            for (size, both, paper_ms) in izip!(SIZES, timings, published.ms[index]) {
                table.push(cells(published.name, size, &both[index], paper_ms));
            }
            let points = sizes.into_iter().zip(published.ms[index]);
            plot = plot.series(Series::xy(published.name, Source::Published, points));
        }
        let ours = sizes.into_iter().zip(timings[0].iter().map(|both| both[index].total_ms));
        study.plot(plot.series(Series::xy("Ours, AES", source, ours))).table(table);
    }
    Ok(study)
}

/// `aes` has a write and a read for each size.
fn add_findings(study: &mut Study, aes: &[[Timing; 2]]) {
    let ([first, _], [write, read]) = (&aes[0], &aes[aes.len() - 1]);
    let (least, most, source) = (first.total_ms, write.total_ms, write.source);
    let why =
        format!("A write takes {least:.0} ms for 16 bytes, and {most:.0} ms for 672 ({source})");
    study.finding(
        aes.is_sorted_by_key(|[write, _]| write.card_ms),
        "The time grows with the text",
        why,
    );
    let why = format!(
        "The cipher takes {:.2} µs of that; the rest is the card and the reader",
        write.cipher_us
    );
    study.finding(write.cipher_us / 1e3 > most / 2.0, "AES itself makes it slow", why);
    let why = format!(
        "Reading those 672 bytes takes {:.0} ms. A card programs its memory more slowly than it reads it",
        read.total_ms
    );
    study.finding(most < read.total_ms, "Writing is quicker than reading", why);
}

/// As [`bench`], on a new virtual Classic 1K and a reader of this dialect.
pub fn bench_virtual(usb: Duration, dialect: Dialect) -> Result<Study, Failure> {
    bench(usb, &mut on_virtual(dialect)?)
}

pub(crate) fn study(context: &Context) -> Result<Study, Failure> {
    context.progress("timing the virtual card");
    let mut study = bench_virtual(USB, Dialect::Acr1252)?;
    let [write, read] = measure(&TABLE_4[0], 672, USB, &mut on_virtual(Dialect::Generic)?)?;
    study.heading("Other readers").prose(format!(
        "The ACR1252U moves a sector's data in one APDU. A reader that moves one block at a time \
         needs {} APDUs and {:.0} ms to write 672 bytes, and {} APDUs and {:.0} ms to read them \
         (modelled). `tagvouch bench card --reader NAME` measures a real one.",
        write.apdus, write.total_ms, read.apdus, read.total_ms
    ));
    secure::add_to(&mut study)?;
    study.heading("Reading the paper").list(FINDINGS);
    Ok(study)
}

fn on_virtual(dialect: Dialect) -> Result<impl FnMut(Job) -> Result<Usage, Failure>, Error> {
    let mut dump = Dump::blank(Kind::CLASSIC_1K, None)?;
    Ok(move |job: Job| {
        let mut reader = VirtualCard::on_reader(dump.clone(), dialect);
        let usage = Card::open(&mut reader, Options::default()).and_then(|mut card| {
            job(&mut card)?;
            card.close()
        });
        dump = reader.dump().clone();
        Ok(usage?)
    })
}

/// One write and one read.
fn measure(
    published: &Published,
    size: usize,
    usb: Duration,
    operate: Operate,
) -> Result<[Timing; 2], Failure> {
    let (cipher, key) = (published.cipher, &KEY[..published.cipher.key_len()]);
    let text: Vec<u8> = (b' '..=b'~').cycle().take(size).collect();
    let (ciphertext, mut read) = (cipher.encrypt(key, &text)?, Vec::new());
    let units = |card: &Card| plain::units(card.kind(), START_BLOCK, size);
    let writing = operate(&mut |card| card.write(&units(card)?, &ciphertext))?;
    let reading = operate(&mut |card| card.read(&units(card)?).map(|bytes| read = bytes))?;
    if cipher.decrypt(key, &read)? != text {
        return Err("the card gave back other text than it was given".into());
    }
    let timing = |usage: Usage, compute: &dyn Fn() -> Result<Vec<u8>, Error>| {
        let times = [(); CIPHER_REPEATS].map(|()| {
            let start = Instant::now();
            drop(black_box(compute()));
            1e6 * start.elapsed().as_secs_f64()
        });
        let (cipher_us, card_ms) = (stats::median(&times), usage.time.as_micros() as f64 / 1e3);
        let source = if usage.modelled { Source::Modelled } else { Source::Measured };
        let usb = if usage.modelled { usb } else { Duration::ZERO };
        let total_ms = cipher_us / 1e3 + card_ms + 1e3 * (usb * usage.apdus).as_secs_f64();
        Timing { cipher_us, apdus: usage.apdus, card_ms, total_ms, source }
    };
    Ok([
        timing(writing, &|| cipher.encrypt(key, &text)),
        timing(reading, &|| cipher.decrypt(key, &read)),
    ])
}

fn columns(first: &str, source: Source) -> [Column; 8] {
    let counted = if source == Source::Modelled { Source::Simulated } else { source };
    [
        Column::text(first),
        Column::text("Bytes"),
        Column::figure("Cipher", "µs", Source::Measured),
        Column::figure("APDUs", "", counted),
        Column::figure("Card", "ms", source).decimals(1),
        Column::figure("Total", "ms", source).decimals(1),
        Column::figure("Paper", "ms", Source::Published),
        Column::figure("Ours of paper's", "%", source).decimals(0),
    ]
}

fn cells(first: &str, size: usize, timing: &Timing, paper_ms: u32) -> [tagvouch_report::Cell; 8] {
    let Timing { cipher_us, apdus, card_ms, total_ms, .. } = *timing;
    let percent = 100.0 * total_ms / f64::from(paper_ms);
    row![first, size, cipher_us, apdus, card_ms, total_ms, paper_ms, percent]
}
