use std::io::{self, Write};
use std::net::SocketAddr;

use anyhow::ensure;
use tagvouch_auth::Verdict;
use tagvouch_console::{Console, Stickers};
use tagvouch_cost::Breakdown;
use tagvouch_emulator::Emulator;
use tagvouch_emulator::demo::{Demo, Outcome};
use tagvouch_gateway::dock::PortalConfig;
use tagvouch_gateway::{PortLevel, ReaderOptions, ReaderSpec, Verification};
use tagvouch_model::Lines;
use tagvouch_service::{Config, ConsoleConfig, Service};

use crate::interrupt;
use crate::terminal::{Tally, millis, named_values, or_dash, out, verdict_line};

const NEXT: &str = "\
To see this in a browser, run `tagvouch demo --web`. Try next, in a site of your own:
  tagvouch init site
  tagvouch --site site enroll virtual:            # or a CSV or xlsx file of your tags
  tagvouch --site site verify virtual: -d 3s      # or llrps://YOUR-READER
  tagvouch emulate --tags 100                     # a reader for any LLRP client";

/// Verify a field of good and bad tags on a virtual reader, over mutual TLS
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tagvouch demo\n  tagvouch demo --web")]
pub(crate) struct Args {
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    /// Show it in a browser, until Ctrl-C
    #[arg(long, conflicts_with = "json")]
    web: bool,
    /// Where --web listens, on loopback [default: a free port]
    #[arg(long, value_name = "IP:PORT", requires = "web", value_parser = loopback)]
    listen: Option<SocketAddr>,
}

impl Args {
    pub(crate) async fn run(self) -> anyhow::Result<()> {
        if self.web {
            return web(self.listen.unwrap_or(([127, 0, 0, 1], 0).into())).await;
        }
        // The demo is over in a moment, and then removes its temporary site.
        interrupt::on_signal(|| ())?;
        let mut prose: Box<dyn Write> =
            if self.json { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
        let demo = Demo::prepare().await?;
        let (address, tags) = (demo.address(), demo.tags());
        writeln!(
            prose,
            "Made a temporary site: a CA, certificates for both ends, and a registry."
        )?;
        writeln!(prose, "A virtual reader at {address} has {tags} tags in its field.\n")?;

        let outcome = self.act(demo, |verification, _| verdict_line(verification)).await?;
        writeln!(prose, "\n{}", summary(&outcome))?;
        writeln!(prose, "\nWhat a proof costs depends on the tag:\n")?;
        self.act(Demo::prepare_costs().await?, cost_line).await?;
        Ok(writeln!(prose, "\n{NEXT}")?)
    }

    /// Prints each verdict as JSON, or else as `line` words it.
    async fn act(
        &self,
        demo: Demo,
        line: fn(&Verification, Option<Breakdown>) -> String,
    ) -> anyhow::Result<Outcome> {
        let (mut lines, mut shown) = (Lines::json(), Ok(()));
        let outcome = demo.run(|verification, cost| {
            let written = if self.json {
                lines.add_with(verification, [("cost", cost.map(|cost| cost.to_json()).into())]);
                lines.flush_to(&mut io::stdout())
            } else {
                out!("{}", line(verification, cost))
            };
            shown = std::mem::replace(&mut shown, Ok(())).and(written);
        });
        let outcome = outcome.await?;
        shown?;
        let surprises = &outcome.surprises;
        ensure!(surprises.is_empty(), "these verdicts are missing or unexpected: {surprises:?}");
        Ok(outcome)
    }
}

fn cost_line(verification: &Verification, cost: Option<Breakdown>) -> String {
    let Verification { verdict, label, scheme, .. } = verification;
    let (label, scheme) = (or_dash(label.as_deref()), or_dash(scheme.map(|scheme| scheme.name())));
    let carrier = or_dash(cost.as_ref().map(|cost| cost.carrier.name()));
    format!("{verdict:<12}  {label:<15}  {carrier:<12}  {scheme:<13}  {}", or_dash(cost))
}

fn loopback(text: &str) -> Result<SocketAddr, &'static str> {
    let address = text.parse().ok().filter(|address: &SocketAddr| address.ip().is_loopback());
    address
        .ok_or("write a loopback address such as 127.0.0.1:8420; `tagvouch console` takes others")
}

async fn web(listen: SocketAddr) -> anyhow::Result<()> {
    let stop = interrupt::signalled()?;
    let demo = Demo::prepare().await?;
    let door = demo.start_door().await?;
    let door_spec: ReaderSpec = format!("door={}", door.address()).parse()?;
    let eye = PortLevel { port: 1, high: true };
    let portal = PortalConfig::new("Door 1".into(), vec![door_spec.name()], Some(eye));
    let (spec, (site, reader, _folder)) = (demo.reader_spec(), demo.into_parts());
    let (name, config) = (spec.name(), ConsoleConfig { listen, ..ConsoleConfig::default() });
    let readers =
        Config::for_readers(&[spec, door_spec], &ReaderOptions::default()).with_portal(portal);
    let readers = readers.with_simulated_taps(([127, 0, 0, 1], 0).into(), "Example Groves");
    let service = Service::start(site, readers, &Emulator).await?;
    let tap_page = service.taps_url().expect("it was given a tap page");
    let stickers = Stickers::start(service.handle().registry(), tap_page).await?;
    let reader = std::sync::Arc::new(reader);
    let console = async |handle| {
        let console = Console::start(handle, &config).await?;
        console.attach_virtual_reader(&name, reader.clone());
        out!("Made a temporary site, and a virtual reader with good and bad tags in its field.")?;
        out!("On the Dock page, a pallet passes a second reader every 10 s.")?;
        out!("To see what a customer's phone sees, tap a sticker at {}\n", stickers.url())?;
        out!("Open {}\n", console.sign_in_link())?;
        out!("The link works once. The token is in {}", console.token_file().display())?;
        out!("Ctrl-C ends the demo and removes the site.")?;
        Ok(Some(console))
    };
    crate::serving::run_until(stop, service, None, console).await
}

fn summary(outcome: &Outcome) -> String {
    let mut tally = Tally::default();
    outcome.verdicts.iter().for_each(|(verdict, _)| tally.add(*verdict));
    let mut rows = vec![("Verdicts", tally.to_string())];
    if let Some(tls) = &outcome.tls {
        let mutual = if tls.mutual { "mutual " } else { "" };
        let link = format!("{mutual}{}, {}, {}", tls.version, tls.key_exchange, tls.suite);
        rows.push(("Handshake", format!("{} (measured): {link}", millis(tls.handshake))));
    }
    let answered = outcome.verdicts.iter().filter(|(verdict, _)| *verdict != Verdict::Inconclusive);
    if let Some((_, last)) = answered.max_by_key(|(_, after)| *after) {
        let (last, reads) = (millis(*last), outcome.reads);
        let each = 1e6 * outcome.busy.as_secs_f64() / reads as f64;
        let field =
            format!("{last} (measured, with simulated air time) for every tag that answers");
        let gateway = format!("{each:.0} µs (measured) in the gateway for each of {reads} reports");
        rows.extend([("Verification", field), ("", gateway)]);
    }
    if cfg!(debug_assertions) {
        rows.push(("", "This build is not optimised; `cargo install` makes a faster one".into()));
    }
    named_values(rows)
}
