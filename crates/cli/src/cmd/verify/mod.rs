mod details;
mod outcomes;
mod sinks;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use tagvouch_cost::{Pricer, Profile};
use tagvouch_gateway::Lines;
use tagvouch_gateway::{Event, Run, Source};
use tagvouch_text::safe::for_terminal;

use crate::args::{RunArgs, SiteArg, VerifyArgs};
use crate::running::{View, follow};
use crate::terminal::{Tally, clock, note, verdict_line, warn};
use details::Details;
use outcomes::Outcomes;
use sinks::Sinks;

const AFTER_HELP: &str = "\
Examples:
  tagvouch verify virtual: --duration 3s
  tagvouch verify virtual:schemes --carrier mailbox --trace --duration 5s
  tagvouch verify virtual: --sink events.csv --sink mqtts://broker.example.com/tags
  tagvouch verify dock-1=llrps://192.0.2.10 dock-2=llrps://192.0.2.11 --power 27 --json";

/// Challenge the tags that readers see, and give a verdict on each
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    #[command(flatten)]
    verify: VerifyArgs,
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
    /// Exit with status 3 if any tag's outcome was not genuine, or no tag was read
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    run: RunArgs,
}

impl Args {
    pub(crate) async fn run(self, site: &SiteArg) -> anyhow::Result<ExitCode> {
        let opened = site.open()?;
        let registry = opened.registry()?.for_verifying()?;
        if registry.count()? == 0 {
            warn("no tag is enrolled, so all will be unknown; see `tagvouch enroll --help`");
        }
        let mut verify = self.verify.options(self.run.visit_gap);
        verify.trace = self.trace || self.cost;
        let pricer = self.cost.then(|| Profile::load(&self.profile)).transpose()?.map(Pricer::new);
        let (sources, simulated) = self.run.sources(site, Some(&registry)).await?;
        let logs = simulated.iter().map(|reader| reader.work_log().clone()).collect();
        let details = Details::new(self.trace, pricer, logs);
        let sinks = Sinks::open(&opened, &self.sink).await?;
        let dialled = sources.iter().filter_map(|source| match source {
            Source::Dial(reader) => Some(for_terminal(&reader.name).chars().count()),
            _ => None,
        });
        let name_width = dialled.max().unwrap_or(0);
        let mut verdicts = Verdicts {
            lines: self.run.lines(),
            name_width,
            tally: Tally::default(),
            outcomes: self.strict.then(Outcomes::default),
            details,
            sinks,
        };
        let followed =
            follow(Run::verify(sources, self.run.options(), registry, verify), &mut verdicts).await;
        if let Some(sinks) = verdicts.sinks {
            sinks.finish().await?;
        }
        let failed_strict = verdicts.outcomes.is_some_and(|outcomes| !outcomes.are_all_genuine());
        match followed {
            // A script that cuts our output short must still learn of what was found.
            Err(error) if failed_strict && crate::is_closed_pipe(&error) => {
                return Ok(crate::DID_NOT_PASS.into());
            }
            followed => followed.map(|()| note(&verdicts.tally))?,
        }
        if failed_strict {
            note("did not pass: --strict needs at least one tag, and each to be genuine");
            return Ok(crate::DID_NOT_PASS.into());
        }
        Ok(ExitCode::SUCCESS)
    }
}

struct Verdicts {
    lines: Option<Lines>,
    /// Of the longest reader's name, so that the verdicts line up.
    name_width: usize,
    tally: Tally,
    /// Kept only for `--strict`, since it grows with every tag.
    outcomes: Option<Outcomes>,
    details: Details,
    sinks: Option<Sinks>,
}

impl View for Verdicts {
    async fn keep(&mut self, event: &Event) {
        if let (Some(outcomes), Event::Verifications(batch)) = (&mut self.outcomes, event) {
            batch.iter().for_each(|one| outcomes.add(one));
        }
        if let (Some(sinks), Event::Verifications(batch)) = (&self.sinks, event) {
            sinks.submit(batch).await;
        }
    }

    fn tick(&mut self, _idle: bool) -> io::Result<()> {
        self.sinks.iter_mut().for_each(Sinks::tell_news);
        Ok(())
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
