use std::time::Duration;

use anyhow::{anyhow, ensure};
use clap::builder::PossibleValuesParser;
use clap::value_parser;
use tagvouch_link::{Address, Role, TlsSettings};
use tagvouch_report::Study;
use tagvouch_studies::tls_study::{self, Options};
use tagvouch_text::duration;

use crate::args::{SiteArg, TlsFlags};
use crate::progress::Spinner;

const AFTER_HELP: &str = "\
Rows 1 to 27 need a build with the legacy-tls or tls-study feature. At your own readers it only \
connects and asks: it changes no setting and reads no tag.

Examples:
  tagvouch bench link
  tagvouch bench link --rows 1,27,modern --bandwidth 11Mbit --delay 1ms
  tagvouch bench link llrps://dock-1 llrp://dock-2 --runs 10";

/// What TLS costs on an LLRP link, by suite, or at your own readers
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// Time these readers, in place of the suites on a simulated one
    #[arg(value_name = "READER", conflicts_with_all = ["rows", "delay", "bandwidth"])]
    readers: Vec<Address>,
    /// How many times to measure each row
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = value_parser!(u16).range(2..=1000))]
    runs: u16,
    /// How many times a run sends each timed message
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = value_parser!(u16).range(1..=1000))]
    repeats: u16,
    /// Measure only these rows, besides no TLS; 1 to 26 are the paper's
    #[arg(long, value_name = "ROW,…", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(tls_study::row_names()))]
    rows: Vec<String>,
    /// Delay each direction by this much, up to 2s
    #[arg(long, value_name = "TIME", value_parser = delay)]
    delay: Option<Duration>,
    /// Cap each direction, as in 11Mbit or 64kbit
    #[arg(long, value_name = "RATE", value_parser = bandwidth)]
    bandwidth: Option<f64>,
    #[command(flatten)]
    link: TlsFlags,
}

impl Args {
    pub(crate) async fn run(self, site: &SiteArg, spinner: &Spinner) -> anyhow::Result<Study> {
        let options = Options {
            runs: self.runs.into(),
            repeats: self.repeats.into(),
            delay: self.delay.unwrap_or_default(),
            bandwidth: self.bandwidth,
            rows: self.rows,
        };
        let progress = |step: &str| spinner.show(step);
        if self.readers.is_empty() {
            return tls_study::measure(&options, &progress).map_err(|error| anyhow!(error));
        }
        // For its checks of the flags, and its warnings.
        self.link.dialer(site, Role::Client, &Vec::from_iter(&self.readers))?;
        let mut tls = TlsSettings::default();
        if self.readers.iter().any(Address::is_secure) {
            tls = self.link.settings(site, Role::Client)?;
        }
        let measured = tls_study::measure_readers(&self.readers, &tls, &options, &progress);
        measured.await.map_err(|error| anyhow!(error))
    }
}

fn delay(text: &str) -> anyhow::Result<Duration> {
    let delay = duration::parse(text)?;
    ensure!(delay <= Duration::from_secs(2), "the limit is 2s; write milliseconds like 20ms");
    Ok(delay)
}

/// Bits a second, from `11M`, `11Mbit`, `11 Mbit/s` or `11Mbps`.
fn bandwidth(text: &str) -> Result<f64, &'static str> {
    let lower = text.trim().to_ascii_lowercase();
    let units = ["bit/s", "bit", "bps"];
    let rest = units.iter().find_map(|unit| lower.strip_suffix(unit)).unwrap_or(&lower);
    let scaled = [('k', 1e3), ('m', 1e6), ('g', 1e9)]
        .into_iter()
        .find_map(|(prefix, factor)| rest.strip_suffix(prefix).map(|number| (number, factor)));
    let (number, factor) = scaled.unwrap_or((rest, 1.0));
    let rate = number.trim().parse::<f64>().ok().map(|number| number * factor);
    rate.filter(|rate| (9.6e3..=1e12).contains(rate))
        .ok_or("write a rate from 9.6kbit, like 11Mbit")
}
