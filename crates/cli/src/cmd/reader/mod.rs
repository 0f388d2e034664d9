mod info;
mod send;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::ensure;
use console::style;
use serde_json::json;
use tagvouch_reader::doctor::{self, Finding, Level};
use tagvouch_reader::{Connection, Gpio, PortLevel};
use tagvouch_text::duration;

use super::llrp::Format;
use crate::advice::with_remedies;
use crate::args::{OneReader, RadioFlags, SiteArg, read_messages};
use crate::interrupt;
use crate::terminal::{confirm, counted, out, outcome};

/// Look after one reader
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    tagvouch reader info virtual:\n  \
    tagvouch reader doctor llrp://192.0.2.10")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show what the reader is and what it can do
    #[command(after_help = "Example:\n  tagvouch reader info llrp://192.0.2.10")]
    Info {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        reader: OneReader,
    },
    /// Show the inputs and outputs, and set outputs
    #[command(
        after_help = "Example:\n  tagvouch reader gpio llrp://192.0.2.10 --set 1=high --enable 2"
    )]
    Gpio {
        /// Drive an output, as in 1=high or 2=low; repeat it for more
        #[arg(long, value_name = "PORT=LEVEL")]
        set: Vec<PortLevel>,
        /// Switch inputs on, so that they show a level
        #[arg(long, value_name = "PORTS", value_delimiter = ',')]
        enable: Vec<u16>,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        reader: OneReader,
    },
    /// Delete every ROSpec and AccessSpec
    #[command(after_help = "Example:\n  tagvouch reader reset llrp://192.0.2.10")]
    Reset {
        /// Also put the LLRP configuration back to the factory's
        #[arg(long)]
        factory: bool,
        /// Do not ask before --factory
        #[arg(long, short)]
        yes: bool,
        #[command(flatten)]
        reader: OneReader,
    },
    /// Send the messages in an XML or JSON file, and print what the reader says
    #[command(
        after_help = "Example:\n  tagvouch reader send llrp://192.0.2.10 SET_READER_CONFIG.xml"
    )]
    Send {
        #[command(flatten)]
        reader: OneReader,
        /// The file, or - for standard input
        #[arg(help_heading = None)]
        file: PathBuf,
        /// How to print the replies
        #[arg(long, value_enum, default_value_t, ignore_case = true, help_heading = None)]
        format: Format,
        /// Keep printing reports and events for this long after the last message
        #[arg(long, short, value_name = "TIME", default_value = "0s", value_parser = duration::parse, help_heading = None)]
        duration: Duration,
    },
    /// Find out why there is no connection, or no tags
    #[command(after_help = "Example:\n  tagvouch reader doctor llrp://192.0.2.10")]
    Doctor {
        /// Print one JSON object for each check
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        reader: OneReader,
        #[command(flatten)]
        radio: RadioFlags,
    },
}

impl Args {
    pub(crate) async fn run(self, site: &SiteArg) -> anyhow::Result<()> {
        match self.command {
            Command::Info { json, reader } => {
                reader.with(site, async |link| info::show(link, json).await).await
            }
            Command::Gpio { set, enable, json, reader } => {
                reader.with(site, async |link| gpio(link, &set, &enable, json).await).await
            }
            Command::Reset { factory, yes, reader } => {
                confirm("reset the reader's LLRP configuration", yes || !factory)?;
                reader.with(site, async |link| Ok(link.reset(factory).await?)).await?;
                let also = if factory { " and reset the configuration" } else { "" };
                Ok(out!("Deleted every spec{also}.")?)
            }
            Command::Send { reader, file, format, duration } => {
                let messages = read_messages(&file)?;
                reader
                    .with(site, async |link| send::run(link, messages, format, duration).await)
                    .await
            }
            Command::Doctor { json, reader, radio } => examine(site, &reader, &radio, json).await,
        }
    }
}

async fn gpio(
    link: &mut Connection,
    set: &[PortLevel],
    enable: &[u16],
    json: bool,
) -> anyhow::Result<()> {
    if !set.is_empty() {
        link.set_outputs(&Vec::from_iter(set.iter().map(|it| (it.port, it.high)))).await?;
    }
    if !enable.is_empty() {
        link.enable_inputs(enable).await?;
    }
    let Gpio { inputs, outputs, .. } = link.gpio().await?;
    let outputs: Vec<_> = outputs.into_iter().map(|(port, high)| (port, Some(high))).collect();
    let level =
        |high: &Option<bool>| high.map_or("disabled", |high| if high { "high" } else { "low" });
    if json {
        let listed = |ports: &[(u16, _)]| -> Vec<_> {
            ports.iter().map(|(port, high)| json!({"port": port, "level": level(high)})).collect()
        };
        return Ok(out!("{}", json!({"inputs": listed(&inputs), "outputs": listed(&outputs)}))?);
    }
    for (kind, ports) in [("input ", inputs), ("output", outputs)] {
        ports.iter().try_for_each(|(port, high)| out!("{kind} {port}  {}", level(high)))?;
    }
    Ok(())
}

async fn examine(
    site: &SiteArg,
    reader: &OneReader,
    radio: &RadioFlags,
    json: bool,
) -> anyhow::Result<()> {
    // It takes moments, and breaking off would leave its own spec behind.
    interrupt::on_signal(|| ())?;
    let opened = reader.open(site).await?;
    let (mut problems, mut written) = (0, Ok(()));
    let show = |Finding { check, level, text, remedies, .. }| {
        let text = with_remedies(text, &remedies);
        problems += u64::from(level == Level::Problem);
        let word = style(format!("{:<7}", level));
        let word = match level {
            Level::Ok => word.green(),
            Level::Warning => word.yellow(),
            _ => word.red().bold(),
        };
        let fields = json!({"check": check, "level": level.to_string(), "text": text});
        written = outcome(json, format_args!("{word}  {check:<10}  {text}"), &fields);
    };
    doctor::examine(&opened.reader, &radio.0.radio(), reader.llrp_version, show).await;
    written?;
    ensure!(problems == 0, "found {}", counted(problems, "problem"));
    Ok(())
}
