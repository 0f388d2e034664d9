//! What phones read: `tap` and `ndef`.

use serde_json::json;
use tagvouch_card::Error;
use tagvouch_card::ndef::{self, Record};
use tagvouch_gateway::cards::Cards;
use tagvouch_text::hex;
use tagvouch_text::safe::for_terminal;

use super::Target;
use crate::args::SiteArg;
use crate::terminal::{counted, json_line, note, out};

/// Print the link that a phone would open
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tagvouch card tap --reader virtual:sticker.json")]
pub(super) struct Tap {}

/// Read or write the card's links and text, as phones have them
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    tagvouch card ndef write --url https://example.com/ --text 'Room 12'\n  \
    tagvouch card ndef read")]
pub(super) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print each record of the card's message
    #[command(after_help = "Example:\n  tagvouch card ndef read --json")]
    Read {
        /// Print one JSON object for each record
        #[arg(long)]
        json: bool,
    },
    /// Replace the card's message, and format a card that has never had one
    #[command(after_help = "Example:\n  tagvouch card ndef write --url https://example.com/")]
    #[command(group = clap::ArgGroup::new("records").required(true).multiple(true))]
    Write {
        /// A link; may be repeated, and a phone opens the first
        #[arg(long, group = "records", value_parser = Record::url)]
        url: Vec<Record>,
        /// A text, which follows the links; may be repeated
        #[arg(long, group = "records")]
        text: Vec<String>,
        /// The language of the texts
        #[arg(long, value_name = "TAG", default_value = "en")]
        language: String,
        /// Write over sealed records or other data that is in the way
        #[arg(long)]
        overwrite: bool,
    },
}

impl Tap {
    pub(super) fn run(self, target: &Target) -> anyhow::Result<()> {
        let (link, _) = target.run(Cards::new(None, None), |card| Ok(ndef::tap(card)?))?;
        Ok(out!("{}", for_terminal(&link))?)
    }
}

impl Args {
    pub(super) fn run(self, target: &Target, site: &SiteArg) -> anyhow::Result<()> {
        match self.command {
            Command::Read { json } => {
                let records = target.with(site, |card| Ok(ndef::read(card)?))?;
                Ok(records.iter().try_for_each(|record| out!("{}", line(record, json)))?)
            }
            Command::Write { url: mut records, text, language, overwrite } => {
                for text in text {
                    records.push(Record::text(&language, &text).map_err(Error::from)?);
                }
                target.with(site, |card| Ok(ndef::write(card, &records, overwrite)?))?;
                note(format_args!("wrote {}", counted(records.len() as u64, "record")));
                Ok(())
            }
        }
    }
}

fn line(record: &Record, as_json: bool) -> String {
    if as_json {
        return json_line(&json!(record));
    }
    let line = match record {
        Record::Link(url) => format!("link  {url}"),
        Record::Text { language, text } => format!("text  {text} ({language})"),
        Record::Other { kind, payload, .. } => {
            format!("other {} {}", String::from_utf8_lossy(kind), hex::encode(payload))
        }
    };
    for_terminal(&line).into()
}
