use std::time::Duration;

use anyhow::ensure;
use clap::builder::RangedU64ValueParser;
use tagvouch_auth::{Scheme, Verdict, schemes};
use tagvouch_cost::Plan;
use tagvouch_text::duration;
use tagvouch_text::safe::for_terminal;

use super::rig::{RigArgs, scheme, up_to};
use crate::args::Format;
use crate::progress::Spinner;
use crate::terminal::{json_line, note, out};
use crate::{BadUsage, advice};

const AFTER_HELP: &str = "\
Examples:
  tagvouch cost compare --tags 200 --window 2s --profile gen2-fast --genuine
  tagvouch cost compare --tags 100 --foreign 300 --window 3s --profile gen2-fast
  tagvouch cost compare --tags 20 --window 2s --engine marc4 --khz 2000
  tagvouch cost compare --tags 50 --window 2s --private --format svg > private.svg";

/// Rank the schemes for a number of tags and their time in the field
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Args {
    /// How many tags are in the field together
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = up_to(Plan::MOST_ENROLLED))]
    tags: usize,
    /// How long they stay there
    #[arg(long, value_name = "TIME", default_value = "2s", value_parser = duration::parse)]
    window: Duration,
    /// How many tags that are not ours stand in the field
    #[arg(long, value_name = "N", default_value_t = 0)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::from(0..=Plan::MOST_ENROLLED as u64))]
    foreign: usize,
    /// The tags are enrolled without their TIDs, so none is read
    #[arg(long)]
    no_tid: bool,
    /// The schemes to rank [default: all]
    #[arg(long, value_name = "NAME,...", value_parser = scheme, value_delimiter = ',')]
    scheme: Vec<&'static dyn Scheme>,
    /// Only schemes that can give the verdict genuine
    #[arg(long)]
    genuine: bool,
    /// Only schemes that hide the tag's identity
    #[arg(long)]
    private: bool,
    /// How to print the ranking; svg is a stacked bar for each scheme
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Print one JSON object for each scheme
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Print CSV
    #[arg(long, conflicts_with_all = ["format", "json"])]
    csv: bool,
    #[command(flatten)]
    rig: RigArgs,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let mut plan = self.rig.plan(self.tags)?;
        plan.foreign = self.foreign;
        plan.reads_tid = !self.no_tid;
        let named = if self.scheme.is_empty() { schemes() } else { &self.scheme };
        let wanted = Vec::from_iter(named.iter().copied().filter(|scheme| {
            (!self.genuine || scheme.proves() == Verdict::Genuine)
                && (!self.private || scheme.about().hides_identity)
        }));
        ensure!(
            !wanted.is_empty(),
            BadUsage::new("--genuine or --private rules out every scheme that you named")
        );
        let spinner = Spinner::start();
        let shown = wanted.into_iter().inspect(|scheme| spinner.show(scheme.name()));
        let ranking = plan.compare(shown, self.tags, self.window)?;
        drop(spinner);
        let text = match self.format.unless(self.json, self.csv) {
            Format::Text => ranking.to_table(false).note(ranking.advice()).to_text(),
            Format::Json => {
                ranking.ranked.iter().map(|one| json_line(&one.to_json()) + "\n").collect()
            }
            Format::Csv => ranking.to_table(true).to_csv(),
            Format::Svg => ranking.to_plot("ranking", &ranking.title).to_svg(),
        };
        out!("{}", text.trim_end())?;
        let left_out = ranking.explain_left_out(|cause| advice::explain(cause));
        left_out.iter().for_each(|line| note(for_terminal(line)));
        Ok(())
    }
}
