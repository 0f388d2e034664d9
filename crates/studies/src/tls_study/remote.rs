//! The part of the study that can be done from outside, on a user's own readers.

use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use tagvouch_link::{Address, Dialer, TlsSettings};
use tagvouch_llrp::Version;
use tagvouch_llrp::types::{Body, GetReaderCapabilities, SetReaderConfig};
use tagvouch_reader::Connection;
use tagvouch_report::stats::{Sample, median};
use tagvouch_report::{Column, Plot, Series, Source::Measured, Study, TableOf};

use super::Options;
use super::rig::millis;
use crate::Failure;

/// A reader takes one client, and needs a moment to notice that the last has gone.
const PAUSE: Duration = Duration::from_millis(50);

/// One way of connecting to one reader.
struct Case<'a> {
    address: &'a Address,
    /// A dialer that is kept offers to resume; a new one cannot.
    kept: Option<Dialer>,
    negotiated: String,
    resumed: usize,
    /// The handshake, the time until connected, its CPU time, and the two round trips.
    times: [Vec<f64>; 5],
}

/// Times connections and round trips to real readers, in turn, with the `runs` and `repeats` of
/// the options. Its `SET_READER_CONFIG` is empty, so it changes nothing at a reader.
pub async fn measure_readers(
    readers: &[Address],
    tls: &TlsSettings,
    options: &Options,
    progress: &dyn Fn(&str),
) -> Result<Study, Failure> {
    let mut cases = Vec::new();
    for address in readers {
        let resuming = address.is_secure().then(|| Dialer::new(tls)).transpose()?;
        for kept in [None].into_iter().chain(resuming.map(Some)) {
            cases.push(Case {
                address,
                kept,
                negotiated: String::new(),
                resumed: 0,
                times: Default::default(),
            });
        }
    }
    for round in 0..=options.runs {
        progress(&format!("round {round} of {}", options.runs));
        for case in &mut cases {
            case.run(tls, options.repeats)
                .await
                .map_err(|cause| format!("{}: {cause}", case.address))?;
            if round == 0 {
                case.resumed = 0;
                case.times = Default::default();
            }
            tokio::time::sleep(PAUSE).await;
        }
    }
    Ok(report(&cases, options))
}

impl Case<'_> {
    async fn run(&mut self, tls: &TlsSettings, repeats: usize) -> Result<(), Failure> {
        let dialer = match &self.kept {
            Some(dialer) => dialer.clone(),
            None if self.address.is_secure() => Dialer::new(tls)?,
            None => Dialer::plain(),
        };
        let (cpu, start) = (ProcessTime::try_now()?, Instant::now());
        let mut connection =
            Connection::open(dialer.dial(self.address).await?, Version::V1_0_1).await?;
        let (connected, cpu) = (millis(start.elapsed()), millis(cpu.elapsed()));
        let secured = connection.link().tls.clone();
        let requests: [Body; 2] =
            [SetReaderConfig::new(false).into(), GetReaderCapabilities::default().into()];
        let mut trips = [Vec::new(), Vec::new()];
        for _ in 0..repeats {
            for (request, trips) in requests.iter().zip(&mut trips) {
                let start = Instant::now();
                connection.exchange(request.clone()).await?;
                trips.push(millis(start.elapsed()));
            }
        }
        connection.close().await;
        let handshake = secured.as_ref().map_or(0.0, |tls| millis(tls.handshake));
        let times = [handshake, connected, cpu, median(&trips[0]), median(&trips[1])];
        self.times.iter_mut().zip(times).for_each(|(all, time)| all.push(time));
        self.resumed += usize::from(secured.as_ref().is_some_and(|tls| tls.resumed));
        self.negotiated = secured.map_or("plain TCP".into(), |tls| {
            format!("{} {} {}", tls.version, tls.suite, tls.key_exchange)
        });
        Ok(())
    }

    fn session(&self) -> &'static str {
        if self.kept.is_some() { "kept" } else { "new" }
    }
}

fn report(cases: &[Case], options: &Options) -> Study {
    let times =
        ["Handshake", "Connected", "Client CPU", "SetReaderConfig", "GetReaderCapabilities"];
    let mut table = TableOf::new("readers", "Connections and round trips", cases)
        .column(Column::text("Reader"), |case| case.address.to_string())
        .column(Column::text("Session"), Case::session)
        .column(Column::figure("Resumed", "runs", Measured), |case| case.resumed);
    for (at, time) in times.into_iter().enumerate() {
        let column = Column::figure(time, "ms", Measured);
        table = table.column(column, |case| Sample::new(&case.times[at]).estimate());
    }
    let note = format!(
        "Means of {} runs, with 95% confidence intervals. Connected runs from dialling to LLRP's \
         greeting, and the CPU time is this program's meanwhile. The two messages are round trips, \
         with the reader's own work. A kept session is offered for resumption.",
        options.runs
    );
    let table = table.column(Column::text("Negotiated"), |case| &case.negotiated).note(note);
    let names = cases.iter().map(|case| format!("{}, {} session", case.address, case.session()));
    let connected = cases.iter().map(|case| Sample::new(&case.times[1]).estimate());
    let plot = Plot::bars("connected", "From dialling to LLRP's greeting", "ms", names);
    let mut study = Study::new("link", "What the link to your readers costs");
    study.table(table).plot(plot.series(Series::new("Connected", Measured, connected)));
    study
}
