mod views;

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use tagvouch_gateway::Builder;

use crate::args::{InventoryFlags, RunArgs, SiteArg, read_messages};
use crate::running::follow;
use views::{Changes, EveryRead, LiveTable};

const AFTER_HELP: &str = "\
On a terminal it shows a live table; otherwise it prints a line for each tag report.

Examples:
  tagvouch inventory virtual:conveyor
  tagvouch inventory llrp://192.0.2.10 --antennas 1,2 --power 25 --duration 5s --json";

/// Read tags, without verifying them
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// Print arrivals and departures in place of reads
    #[arg(long)]
    events: bool,
    /// Ask Impinj readers for TID, phase, fine RSSI and Doppler, and Zebra readers for phase
    #[arg(long)]
    measurements: bool,
    /// Use the ROSpec, and any configuration and AccessSpecs, in this XML or JSON file
    #[arg(long, value_name = "FILE", conflicts_with_all = Builder::ROSPEC_DECIDES)]
    rospec: Option<PathBuf>,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    options: InventoryFlags,
}

impl Args {
    pub(crate) async fn run(self, site: &SiteArg) -> anyhow::Result<()> {
        let script = self.rospec.as_deref().map(read_messages).transpose()?;
        let mut builder = self
            .run
            .builder()
            .options(*self.options.0)
            .measurements(self.measurements)
            .script(script);
        if builder.uses_site_certificates() {
            builder = builder.site(site.open_if_any()?);
        }
        let lines = self.run.lines();
        if self.events {
            follow(&mut builder.visits().await?, &mut Changes(lines)).await
        } else if lines.is_none() && !self.measurements && io::stdout().is_terminal() {
            let (mut gateway, mut table) = (builder.visits().await?, LiveTable::new());
            let followed = follow(&mut gateway, &mut table).await;
            table.leave(&gateway)?;
            followed
        } else {
            follow(&mut builder.inventory().await?, &mut EveryRead(lines)).await
        }
    }
}
