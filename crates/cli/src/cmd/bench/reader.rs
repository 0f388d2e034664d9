use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, ensure};
use tagvouch_report::Study;
use tagvouch_studies::reader_bench::{Experiment, Progress};
use tagvouch_text::draft::{self, Readers};
use tagvouch_text::file::folder_of;
use tagvouch_text::hex;

use crate::args::{OneReader, OneTag, RadioFlags, SiteArg, check_output};
use crate::interrupt;
use crate::progress::Spinner;
use crate::terminal::{note, warn};

const AFTER_HELP: &str = "\
It overwrites the first 16 words of the tag's user memory, and puts them back when it ends, also \
after Ctrl-C or a failure. Each run writes the first word 16 times, so use a spare, unlocked tag.

Example:
  tagvouch bench reader llrps://dock-1 --epc 3034257BF7194E4000001A85 --save-profile my-rig.toml
  tagvouch cost compare --profile my-rig.toml";

/// Time reads and writes of 1 to 16 words on one tag, and write a cost profile
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Args {
    #[command(flatten)]
    tag: OneTag,
    /// How often to time each operation
    #[arg(long, value_name = "N", default_value_t = 10)]
    #[arg(value_parser = clap::value_parser!(u32).range(2..=1000))]
    runs: u32,
    /// The profile to write
    #[arg(long, value_name = "FILE", default_value = "reader-profile.toml")]
    save_profile: PathBuf,
    /// Replace that file if it exists
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    reader: OneReader,
    #[command(flatten)]
    radio: RadioFlags,
}

impl Args {
    pub(super) async fn run(self, site: &SiteArg, spinner: &Spinner) -> anyhow::Result<Study> {
        let path = self.save_profile.display();
        // Better to learn of a bad path before the tag is worn than after.
        check_output(&self.save_profile, self.replace)?;
        ensure!(folder_of(&self.save_profile).is_dir(), "the folder of {path} does not exist");

        let opened = self.reader.open(site).await?;
        let selection = self.tag.selection(&self.radio);
        let stop = Arc::new(AtomicBool::new(false));
        let signalled = stop.clone();
        interrupt::on_signal(move || signalled.store(true, Ordering::Relaxed))?;
        let progress = |progress: Progress<'_>| match progress {
            // Shown at once, in case the process is killed outright.
            Progress::Saved(words) => {
                note(format_args!("user memory to restore: {}", hex::encode(words)))
            }
            Progress::Warning(warning) => warn(warning),
            Progress::Run(run) => spinner.show(format!("run {run} of {}", self.runs)),
        };
        let experiment = Experiment {
            reader: &opened.reader,
            version: self.reader.llrp_version,
            selection,
            runs: self.runs,
            stop: &stop,
            progress: &progress,
        };
        let measurements = experiment.run().await.with_context(|| opened.reader.name.clone())?;
        draft::replace(&self.save_profile, Readers::Everyone, measurements.to_profile())
            .with_context(|| format!("the tag is restored, but {path} cannot be written"))?;
        note(format_args!("restored the tag, and wrote {path}"));
        Ok(measurements.to_study())
    }
}
