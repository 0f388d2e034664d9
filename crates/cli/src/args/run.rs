use std::num::NonZeroU16;
use std::time::Duration;

use tagvouch_emulator::{ReaderSpec, VirtualReader};
use tagvouch_gateway::Lines;
use tagvouch_gateway::{RunOptions, Source};
use tagvouch_link::{Address, Role};
use tagvouch_llrp::Version;
use tagvouch_llrp::client::{EpcFilter, GpiTrigger};
use tagvouch_registry::Registry;
use tagvouch_text::duration;

use super::{LinkArgs, RadioArgs, SiteArg, port_level};
use crate::terminal::note;

/// What `inventory` and `verify` have in common.
#[derive(clap::Args)]
pub(crate) struct RunArgs {
    /// Each is [NAME=] llrps://host[:5085], llrp://host[:5084] or virtual:[SCENARIO]
    #[arg(value_name = "READER", required_unless_present = "listen")]
    readers: Vec<ReaderSpec>,
    /// Also take readers that dial in, on an address such as llrps://0.0.0.0:5085
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<Address>,
    /// Stop after this long [default: at Ctrl-C]
    #[arg(long, short, value_name = "TIME", value_parser = duration::parse)]
    duration: Option<Duration>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// A tag's visit ends when it has not been seen for this long
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = duration::parse)]
    pub(crate) visit_gap: Duration,
    /// Only tags whose EPC starts with these hex digits; repeat it for alternatives
    #[arg(long, visible_alias = "epc-filter", value_name = "HEX")]
    filter: Vec<EpcFilter>,
    /// Read only while this input is high, or at the level given, as in 1=low
    #[arg(long, value_name = "PORT", value_parser = port_level)]
    gpi: Option<(u16, bool)>,
    /// Read for this long after --gpi fires, and not until it changes back
    #[arg(long, value_name = "TIME", requires = "gpi", value_parser = duration::parse)]
    gpi_length: Option<Duration>,
    /// Have the reader gather this many tags into each report
    #[arg(long, value_name = "N", default_value = "1")]
    report_every: NonZeroU16,
    /// The time between the reader's keepalives, or 0 for none
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = keepalive)]
    keepalive: Duration,
    /// Give up on a reader that was never reached after this long [default: the duration, or 10s]
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    wait: Option<Duration>,
    /// The highest version of LLRP to speak: 1.0.1, 1.1 or 2.0
    #[arg(long, value_name = "VERSION")]
    llrp_version: Option<Version>,
    #[command(flatten)]
    radio: RadioArgs,
    #[command(flatten)]
    link: LinkArgs,
}

fn keepalive(text: &str) -> Result<Duration, String> {
    let period = duration::parse(text).map_err(|error| error.to_string())?;
    RunOptions::default().set_keepalive(period)?;
    Ok(period)
}

impl RunArgs {
    pub(crate) fn options(&self) -> RunOptions {
        let mut options = RunOptions::default();
        options.radio = self.radio.radio();
        options.radio.filters = self.filter.clone();
        options.radio.report_every = self.report_every;
        options.radio.trigger =
            self.gpi.map(|(port, high)| GpiTrigger { port, high, length: self.gpi_length });
        options.set_times(self.duration, self.wait);
        options.keepalive = Some(self.keepalive).filter(|period| !period.is_zero());
        options.version = self.llrp_version;
        options
    }

    /// The format for programs, if one was asked for.
    pub(crate) fn lines(&self) -> Option<Lines> {
        self.json.then(Lines::json).or(self.csv.then(Lines::csv))
    }

    /// The run's readers, and the virtual ones behind them, which must live as long.
    pub(crate) async fn sources(
        &self,
        site: &SiteArg,
        registry: Option<&Registry>,
    ) -> anyhow::Result<(Vec<Source>, Vec<VirtualReader>)> {
        let addresses: Vec<&Address> =
            self.readers.iter().filter_map(ReaderSpec::address).chain(&self.listen).collect();
        let dialer = self.link.dialer(site, Role::Client, &addresses)?;
        let (mut sources, simulated) =
            ReaderSpec::open_all(&self.readers, &dialer, registry).await?;
        if let Some(address) = &self.listen {
            let listener = self.link.listener(site, Role::Client, address).await?;
            note(format_args!("listening on {}", listener.local_address()));
            sources.push(Source::Listen(listener));
        }
        Ok((sources, simulated))
    }
}
