use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context as _, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser};
use tagvouch_report::Report;
use tagvouch_studies::Context;
use tagvouch_studies::reproduce::STUDIES;
use tagvouch_text::safe::for_terminal;

use crate::args::check_report_folder;
use crate::progress::Spinner;
use crate::terminal::{error, note, out};

const AFTER_HELP: &str = "\
The report is one page, report.html, with a CSV file for each table and an SVG file for each plot. \
In a checkout, `cargo xtask report` first installs and builds all that the studies can use.

Examples:
  tagvouch reproduce
  tagvouch reproduce tls --out tls-report";

/// Repeat the papers' studies, and report their figures beside ours
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// The studies to run [default: all]
    #[arg(value_name = "STUDY", value_parser = names(), ignore_case = true)]
    studies: Vec<String>,
    /// The folder for the report; an earlier report there is replaced
    #[arg(long, value_name = "DIR", default_value = "report")]
    out: PathBuf,
    /// Repeat measurements only a few times
    #[arg(long)]
    quick: bool,
}

fn names() -> PossibleValuesParser {
    STUDIES.iter().map(|study| PossibleValue::new(study.name).help(study.summary)).into()
}

impl Args {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        // Better to learn of a bad folder before the work than after it.
        check_report_folder(&self.out)?;
        std::fs::create_dir_all(&self.out)
            .with_context(|| format!("cannot make the folder {}", self.out.display()))?;
        let is_wanted = |name: &str| {
            self.studies.is_empty() || self.studies.iter().any(|s| s.eq_ignore_ascii_case(name))
        };
        let (mut studies, mut failed) = (Vec::new(), Vec::new());
        for entry in STUDIES.iter().filter(|entry| is_wanted(entry.name)) {
            let (name, start, spinner) = (entry.name, Instant::now(), Spinner::start());
            let progress = |step: &str| spinner.show(format!("{name}: {step}"));
            let outcome = entry.run(&Context { quick: self.quick, progress: &progress });
            drop(spinner);
            match outcome {
                Ok(study) => {
                    let how = if study.omissions().is_empty() { "done" } else { "partly done" };
                    note(format_args!("{name}: {how} in {:.1} s", start.elapsed().as_secs_f64()));
                    study
                        .omissions()
                        .iter()
                        .for_each(|what| note(format_args!("  left out: {what}")));
                    studies.push(study);
                }
                Err(cause) => {
                    error(format_args!("{name}: {}", for_terminal(&cause.to_string())));
                    failed.push(name);
                }
            }
        }
        if !studies.is_empty() {
            let title = format!("tagvouch {}: the papers' studies", env!("CARGO_PKG_VERSION"));
            out!("{}", Report::new(title, studies).write(&self.out)?.display())?;
        }
        ensure!(failed.is_empty(), "these studies could not be completed: {}", failed.join(", "));
        Ok(())
    }
}
