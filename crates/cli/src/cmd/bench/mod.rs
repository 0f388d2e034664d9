//! Benchmarks. Each measures and returns a [`Study`], and all are shown in the same way.

mod card;
mod link;
mod mcu;
mod reader;

use std::path::PathBuf;

use anyhow::{Context, bail};
use tagvouch_report::{Plot, Study, Table};

use crate::BadUsage;
use crate::args::{Format, SiteArg};
use crate::progress::Spinner;
use crate::terminal::publish;

#[derive(clap::Subcommand)]
enum Benchmark {
    Card(card::Args),
    Link(link::Args),
    Mcu(mcu::Args),
    Reader(Box<reader::Args>),
}

/// Measure something on this machine
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    tagvouch bench link\n  \
    tagvouch bench card --json")]
pub(crate) struct Args {
    #[command(subcommand)]
    benchmark: Benchmark,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
struct Output {
    /// How to print the results; csv is one table and svg one plot, by default the first
    #[arg(long, global = true, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Print one JSON object for each row of each table
    #[arg(long, global = true, conflicts_with = "format")]
    json: bool,
    /// Print one table as CSV
    #[arg(long, global = true, conflicts_with_all = ["format", "json"])]
    csv: bool,
    /// Print only the table or plot with this name
    #[arg(long, global = true, value_name = "NAME")]
    only: Option<String>,
    /// Also write an HTML report, with CSV and SVG files, to this folder, in place of an earlier one
    #[arg(long, global = true, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Args {
    pub(crate) async fn run(self, site: &SiteArg) -> anyhow::Result<()> {
        let spinner = Spinner::start();
        let study = match self.benchmark {
            Benchmark::Card(args) => args.run(site, &spinner),
            Benchmark::Link(args) => args.run(site, &spinner).await,
            Benchmark::Mcu(args) => args.run(&spinner),
            Benchmark::Reader(args) => args.run(site, &spinner).await,
        }?;
        drop(spinner);
        let text = self.output.render(&study);
        publish(study, text, self.output.out.as_deref())
    }
}

impl Output {
    fn render(&self, study: &Study) -> anyhow::Result<String> {
        let is_wanted = |name: &str| self.only.as_ref().is_none_or(|only| only == name);
        let plot = study.plots().find(|plot| is_wanted(plot.name()));
        let table = study.tables().find(|table| is_wanted(table.name()));
        let Some(data) = table.cloned().or_else(|| plot.map(Plot::to_table)) else {
            let names = study.tables().map(Table::name).chain(study.plots().map(Plot::name));
            bail!(BadUsage(format!("--only takes one of {}", Vec::from_iter(names).join(", "))));
        };
        Ok(match (self.format.unless(self.json, self.csv), &self.only) {
            (Format::Text, None) => study.to_text(),
            (Format::Text, Some(_)) => plot.map_or_else(|| data.to_text(), Plot::to_text),
            (Format::Json, None) => study.tables().map(Table::to_json_lines).collect(),
            (Format::Json, Some(_)) => data.to_json_lines(),
            (Format::Csv, _) => data.to_csv(),
            (Format::Svg, _) => plot.map(Plot::to_svg).with_context(|| {
                let names: Vec<&str> = study.plots().map(Plot::name).collect();
                BadUsage(format!("svg needs a plot, and these results have [{}]", names.join(", ")))
            })?,
        })
    }
}
