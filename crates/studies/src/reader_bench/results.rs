use std::time::Duration;

use itertools::Itertools;
use tagvouch_cost::Profile;
use tagvouch_reader::AirTiming;
use tagvouch_reader::tag::Timing;
use tagvouch_report::stats::{Sample, median};
use tagvouch_report::{Column, Plot, Series, Source, Study, Table, row};
use tagvouch_text::safe::for_terminal;

/// The times of one reader and one tag, in milliseconds.
#[derive(Default)]
pub struct Measurements {
    reader: String,
    /// The runs of each length, from one word up.
    reads: Vec<Vec<f64>>,
    writes: Vec<Vec<f64>>,
    round_trips: Vec<f64>,
    /// What one Read took beyond what a second one added.
    starts: Vec<f64>,
    failures: u32,
    air: Option<AirTiming>,
    authenticates: bool,
}

impl Measurements {
    pub(super) fn new(reader: &str, words: usize) -> Self {
        let (reads, writes) = (vec![Vec::new(); words], vec![Vec::new(); words]);
        Self { reader: reader.into(), reads, writes, ..Self::default() }
    }

    pub(super) fn of_reader(self, air: Option<AirTiming>, authenticates: bool) -> Self {
        Self { air, authenticates, ..self }
    }

    pub(super) fn add(&mut self, words: usize, [read, two_reads]: [Timing; 2], write: Timing) {
        let ms = |time: Duration| 1e3 * time.as_secs_f64();
        self.starts.push(2.0 * ms(read.operation) - ms(two_reads.operation));
        for (times, timing) in [(&mut self.reads, read), (&mut self.writes, write)] {
            times[words - 1].push(ms(timing.operation));
            self.round_trips.push(ms(timing.round_trip));
            self.failures += timing.failures;
        }
    }

    fn failure_percent(&self) -> f64 {
        let failures = f64::from(self.failures);
        100.0 * failures / (failures + self.round_trips.len() as f64)
    }

    /// A cost profile, as TOML. What a reader cannot measure comes from the default profile.
    pub fn to_profile(&self) -> String {
        let means = |times: &[Vec<f64>]| {
            format!("{:.2}", times.iter().map(|runs| Sample::new(runs).mean()).format(", "))
        };
        let reader = for_terminal(&self.reader).replace('\\', "\\\\").replace('"', "\\\"");
        // The first is the default, and so must be what `verify` would choose.
        let carriers = if self.authenticates {
            ["authenticate", "mailbox"]
        } else {
            ["mailbox", "authenticate"]
        };
        format!(
            "version = 1\n\
             description = \"The reader {reader}, as `tagvouch bench reader` measured it\"\n\
             # What is not given below comes from here.\n\
             based_on = \"{}\"\n\
             carriers = {carriers:?}\n\n\
             # The means of {} runs, from 1 word up.\n\
             [reader]\n\
             source = \"measured\"\n\
             read_ms = [{}]\n\
             write_ms = [{}]\n\
             start_ms = {:.2}\n\
             failure_percent = {:.2}\n\n\
             {}\
             [link]\n\
             round_trip_ms = {:.3}\n",
            Profile::DEFAULT,
            self.reads[0].len(),
            means(&self.reads),
            means(&self.writes),
            Sample::new(&self.starts).mean().max(0.0),
            self.failure_percent(),
            self.air.map(air_table).unwrap_or_default(),
            median(&self.round_trips),
        )
    }

    /// The times as a table and a plot.
    pub fn to_study(&self) -> Study {
        let estimates = |times: &[Vec<f64>]| {
            Vec::from_iter(times.iter().map(|runs| Sample::new(runs).estimate()))
        };
        let (reads, writes) = (estimates(&self.reads), estimates(&self.writes));
        let title = "One operation, from the host's request to the reader's report";
        let figure = |heading| Column::figure(heading, "ms", Source::Measured).decimals(2);
        let columns = [Column::text("Words"), figure("Read"), figure("Write")];
        let mut table = Table::new("operations", title, columns).note(format!(
            "Means of {} runs, with 95% intervals. {:.1}% of attempts failed. A round trip on the \
             link takes {:.2} ms.",
            self.reads[0].len(),
            self.failure_percent(),
            median(&self.round_trips),
        ));
        for ((words, &read), &write) in (1..).zip(&reads).zip(&writes) {
            table.push(row![words, read, write]);
        }
        let series =
            |name, times| Series::xy(name, Source::Measured, (1..).map(f64::from).zip(times));
        let plot = Plot::lines("times", title, "words", "ms")
            .series(series("Read", reads))
            .series(series("Write", writes));
        let mut study = Study::new("reader", format!("Reads and writes at {}", self.reader));
        study.table(table).plot(plot);
        study
    }
}

fn air_table(air: AirTiming) -> String {
    let [tari, blf, data_one] =
        [air.tari_ns, air.blf_hz, air.data_one].map(|it| f64::from(it) / 1e3);
    let coding = if air.cycles == 1 { "fm0".into() } else { format!("miller{}", air.cycles) };
    format!(
        "# The reader's mode, from its own table.\n\
         [air]\ntari_us = {tari}\ndata_one_taris = {data_one}\nblf_khz = {blf}\ncoding = \"{coding}\"\n\n"
    )
}
