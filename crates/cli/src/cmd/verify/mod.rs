pub(super) mod details;
mod shipment;

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use tagvouch_cost::{Pricer, Profile};
use tagvouch_emulator::VirtualReader;
use tagvouch_gateway::{Builder, Event, ReaderSpec};
use tagvouch_gen2::Epc;
use tagvouch_model::{Findings, Lines, Report, Verdict};
use tagvouch_text::safe::for_terminal;

use crate::args::{AllFlags, MakerArgs, RunArgs, SiteArg};
use crate::running::{View, follow};
use crate::terminal::{Tally, clock, note, verdict_line};
use details::Details;
use shipment::ShipmentArgs;

const AFTER_HELP: &str = "\
Examples:
  tagvouch verify virtual: --duration 3s
  tagvouch verify llrps://192.0.2.10 --expect asn.csv --report asn.json --strict
  tagvouch verify llrps://192.0.2.10 --verifier https://verify.example.com
  tagvouch verify virtual:schemes --carrier mailbox --trace --duration 5s
  tagvouch verify virtual: --sink events.csv --sink mqtts://broker.example.com/tags
  tagvouch verify dock-1=llrps://192.0.2.10 dock-2=llrps://192.0.2.11 --power 27 --json";

/// Challenge the tags that readers see, and give a verdict on each
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// Show what each run did: its messages, the tag's work and the back end's
    #[arg(long, conflicts_with = "csv")]
    trace: bool,
    /// Show what each run cost, as `tagvouch cost` models it
    #[arg(long, conflicts_with = "csv")]
    cost: bool,
    /// The rig for --cost: a built-in profile or a TOML file
    #[arg(long, value_name = "NAME|FILE", default_value = Profile::DEFAULT, requires = "cost")]
    profile: PathBuf,
    /// Also deliver the verdicts here, as `serve` does; repeat it for more
    #[arg(long, value_name = "URL")]
    sink: Vec<String>,
    /// Exit with status 3 if any tag's outcome was not genuine, or no tag was read; with --expect,
    /// unless the shipment passed
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    shipment: ShipmentArgs,
    #[command(flatten)]
    makers: MakerArgs,
    #[command(flatten)]
    options: AllFlags,
}

impl Args {
    pub(crate) async fn run(self, site: &SiteArg) -> anyhow::Result<ExitCode> {
        let makers = self.makers.start().await?;
        let site = if makers.is_some() { site.open_if_any()? } else { Some(site.open()?) };
        let items = self.shipment.load(site.as_ref(), makers.as_ref())?;
        let listed = items.as_ref().map(|items| HashSet::from_iter(items.iter().map(|it| it.epc)));
        let builder = self.run.builder().options(*self.options.0).site(site).makers(makers);
        let builder = builder.expect(listed.iter().flatten().copied());
        let builder = self.sink.iter().map(String::as_str).fold(builder, Builder::sink);
        let pricer = self.cost.then(|| Profile::load(&self.profile)).transpose()?.map(Pricer::new);
        let mut gateway = builder.trace(self.trace || self.cost).verify().await?;
        let names = ReaderSpec::names(&self.run.readers);
        let mut verdicts = Verdicts {
            lines: self.run.lines(),
            name_width: names.iter().map(|it| for_terminal(it).chars().count()).max().unwrap_or(0),
            tally: Tally::default(),
            findings: (self.strict || items.is_some()).then(Findings::default),
            listed,
            is_simulated: false,
            details: Details::new(self.trace, pricer, VirtualReader::work_logs(&gateway)),
        };
        let started = Instant::now();
        let followed = follow(&mut gateway, &mut verdicts).await;
        let findings = verdicts.findings.unwrap_or_default();
        let has_passed = if let Some(items) = items {
            // A run that broke off may have missed a clone or an extra tag.
            let fault = followed.as_ref().err().filter(|it| !is_undelivered(it));
            let ran_for = crate::interrupt::stopped_at().map(|stop| stop - started);
            let is_short = ran_for.zip(self.run.duration).is_some_and(|(ran, asked)| ran < asked);
            let fault = fault
                .map(|error| format!("the run failed: {error}"))
                .or_else(|| is_short.then(|| "the run was stopped before its end".into()));
            let report =
                Report { simulated: verdicts.is_simulated, fault, ..Report::new(items, findings) };
            self.shipment.publish(&report)?;
            report.passed()
        } else {
            // A dead antenna must not pass for a field of genuine tags, so it takes at least one.
            !findings.is_empty() && findings.values().all(|it| it.verdict == Verdict::Genuine)
        };
        let failed_strict = self.strict && !has_passed;
        match followed {
            // A script that cuts our output short must still learn of what was found.
            Err(error) if failed_strict && crate::is_closed_pipe(&error) => {
                return Ok(crate::DID_NOT_PASS.into());
            }
            followed => followed?,
        }
        if verdicts.listed.is_none() {
            note(&verdicts.tally);
            if failed_strict {
                note(
                    "did not pass: --strict needs at least one tag, and each to be genuine; --expect or --filter leaves foreign tags out",
                );
            }
        }
        Ok(if failed_strict { crate::DID_NOT_PASS.into() } else { ExitCode::SUCCESS })
    }
}

fn is_undelivered(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(tagvouch_gateway::Error::Undelivered(_)))
}

struct Verdicts {
    lines: Option<Lines>,
    /// Of the longest reader's name, so that the verdicts line up.
    name_width: usize,
    tally: Tally,
    /// Kept only for `--strict` and `--expect`, since it grows with every tag.
    findings: Option<Findings>,
    listed: Option<HashSet<Epc>>,
    is_simulated: bool,
    details: Details,
}

impl View for Verdicts {
    fn count(&mut self, event: &Event) {
        let (Some(findings), Event::Verifications(batch)) = (&mut self.findings, event) else {
            return;
        };
        for one in batch {
            let epc = one.tag.epc();
            if self
                .listed
                .as_ref()
                .is_none_or(|all| all.contains(epc) || one.concerns_every_shipment())
            {
                findings.add(*epc, one.into());
                self.is_simulated |= one.simulated;
            }
        }
    }

    fn show(&mut self, event: &Event) -> io::Result<()> {
        let Event::Verifications(batch) = event else { return Ok(()) };
        let mut out = Vec::new();
        for one in batch {
            self.tally.add(one.verdict);
            let details = self.details.of(one);
            match &mut self.lines {
                Some(lines) => {
                    lines.add_with(one, details.into_iter().map(|it| (it.field, it.json)))
                }
                None => {
                    let (time, reader) = (clock(one.time), for_terminal(&one.reader));
                    writeln!(out, "{time}  {reader:<0$}  {1}", self.name_width, verdict_line(one))?;
                    for line in details.into_iter().filter_map(|detail| detail.line) {
                        writeln!(out, "    {line}")?;
                    }
                }
            }
        }
        io::stdout().write_all(&out)?;
        self.lines.as_mut().map_or(Ok(()), |lines| lines.flush_to(&mut io::stdout()))
    }
}
