//! Arguments that several commands share.

mod audit;
mod flags;
mod link;
mod log;
mod makers;
mod reader;
mod run;
mod site;
mod table;
mod tag;

use std::io::Read;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use itertools::Itertools;
use tagvouch_llrp::{Message, text};
use tagvouch_text::file::{self, TEXT_LIMIT};
use tagvouch_text::hex::{self, HexError};

pub(crate) use audit::{PeriodArgs, ReasonArg};
pub(crate) use flags::{AllFlags, InventoryFlags, RadioFlags, TlsFlags};
pub(crate) use log::LogArgs;
pub(crate) use makers::MakerArgs;
pub(crate) use reader::OneReader;
pub(crate) use run::RunArgs;
pub(crate) use site::SiteArg;
pub(crate) use table::TableArgs;
pub(crate) use tag::OneTag;

/// How results that have both tables and plots are printed.
#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
    Csv,
    Svg,
}

impl Format {
    /// This format, unless `--json` or `--csv` was given.
    pub(crate) fn unless(self, json: bool, csv: bool) -> Self {
        [(json, Self::Json), (csv, Self::Csv)].into_iter().find(|it| it.0).map_or(self, |it| it.1)
    }
}

/// Refuses an output file that is there already, unless `--replace` was given.
pub(crate) fn check_output(path: &Path, replace: bool) -> anyhow::Result<()> {
    let name = path.display();
    ensure!(replace || !path.exists(), "{name} exists; choose another name, or add --replace");
    Ok(())
}

/// Refuses a folder whose `report.html` is not an earlier report of ours, which alone is replaced.
pub(crate) fn check_report_folder(folder: &Path) -> anyhow::Result<()> {
    let page = folder.join("report.html");
    let is_ours = || std::fs::read_to_string(&page).is_ok_and(|it| it.contains("<title>tagvouch "));
    ensure!(
        !page.exists() || is_ours(),
        "{} exists, and is not a report of tagvouch's; choose another folder",
        page.display()
    );
    Ok(())
}

/// A text file, or standard input for `-`.
pub(crate) fn read_text(path: &Path) -> anyhow::Result<String> {
    read_text_within(path, TEXT_LIMIT)
}

fn read_text_within(path: &Path, limit: u64) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    if path == "-" {
        let mut input = std::io::stdin().take(limit + 1);
        input.read_to_end(&mut bytes).context("cannot read standard input")?;
        let mebibytes = limit >> 20;
        ensure!(
            bytes.len() as u64 <= limit,
            "the input is larger than the limit of {mebibytes} MiB"
        );
    } else {
        bytes = file::read(path, limit)?;
    }
    let text = tagvouch_text::encoding::decode_strictly(&bytes);
    Ok(text.with_context(|| format!("cannot read {}", path.display()))?.into())
}

/// The messages in an XML or JSON file, or an error that lists its faults.
pub(crate) fn read_messages(path: &Path) -> anyhow::Result<Vec<Message>> {
    text::parse(&read_text_within(path, text::LIMIT)?).map_err(|faults| {
        let lines = faults.iter().map(|fault| format!("{}, {fault}", path.display())).join("\n");
        match faults.len() {
            1 => anyhow!(lines),
            count => anyhow!("stopping, since these {count} messages are not valid:\n{lines}"),
        }
    })
}

/// Boxed, since clap takes a `Vec` for a flag that repeats.
pub(crate) fn hex_bytes(text: &str) -> Result<Box<[u8]>, HexError> {
    hex::decode(text).map(Box::from)
}

pub(crate) fn khz(text: &str) -> Result<f64, &'static str> {
    let khz = text.parse().ok().filter(|khz| tagvouch_cost::Processor::KHZ.contains(khz));
    khz.ok_or("write the clock in kHz, from 1 to 1000000; 16 MHz is 16000")
}
