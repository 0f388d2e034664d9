use anyhow::{Context, ensure};
use serde_json::json;
use tagvouch_gen2::Epc;
use tagvouch_gen2::gs1::{self, EncodeOptions};
use tagvouch_text::safe::for_terminal;

use crate::terminal::{self, json_line, named_values, out};
use crate::{BadUsage, advice};

/// Translate GS1 identifiers
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tagvouch epc decode 3066C4409047E140075BCD15")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// From a tag's hex to its URNs and Digital Link
    #[command(after_help = "Example:\n  tagvouch epc decode 3066C4409047E140075BCD15")]
    Decode {
        /// The EPCs
        #[arg(value_name = "HEX", required = true)]
        epcs: Vec<String>,
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// From a URN, a Digital Link or a bar code's text to a tag's hex
    #[command(
        after_help = "Example:\n  tagvouch epc encode urn:epc:tag:sgtin-96:3.0614141.812345.6789"
    )]
    Encode {
        /// The URNs, Digital Links or element strings, such as (01)80614141123458(21)6789
        #[arg(value_name = "URI", required = true)]
        uris: Vec<String>,
        /// The filter value, where the URI has none [default: 0]
        #[arg(long, value_name = "N")]
        filter: Option<u8>,
        /// The scheme, such as sgtin-198 [default: the shortest that fits]
        #[arg(long, value_name = "NAME")]
        scheme: Option<String>,
        /// The length of the company prefix, which a classic scheme needs and only a URN shows
        #[arg(long, visible_alias = "prefix-length", value_name = "N")]
        prefix_digits: Option<u8>,
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
}

impl Args {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        match self.command {
            Command::Decode { epcs, json } => {
                each(&epcs, |text| describe(&gs1::parse_hex(text)?, json))
            }
            Command::Encode { uris, filter, scheme, prefix_digits, json } => {
                let mut options = EncodeOptions::default();
                options.filter = filter;
                options.scheme = scheme;
                options.prefix_digits = prefix_digits;
                each(&uris, |uri| {
                    let epc = gs1::encode(uri, &options)?;
                    if json { describe(&epc, true) } else { Ok(epc.to_string()) }
                })
            }
        }
    }
}

/// A bad item does not keep the others from being translated.
fn each(
    items: &[String],
    translate: impl Fn(&str) -> anyhow::Result<String>,
) -> anyhow::Result<()> {
    let mut failures = 0;
    for item in items {
        match translate(item).with_context(|| for_terminal(item).into_owned()) {
            Ok(text) => out!("{text}")?,
            Err(error) if items.len() == 1 => return Err(error),
            Err(error) => {
                terminal::error(advice::explain(error.as_ref()));
                failures += 1;
            }
        }
    }
    ensure!(
        failures == 0,
        BadUsage(format!("{failures} of {} could not be translated", items.len()))
    );
    Ok(())
}

fn describe(epc: &Epc, json: bool) -> anyhow::Result<String> {
    let gs1::Identifier { scheme, filter, uri, tag_uri, digital_link: link } = gs1::decode(epc)?;
    let epc = epc.to_string();
    if json {
        return Ok(json_line(&json!({
            "epc": epc, "scheme": scheme, "filter": filter,
            "uri": uri, "tag_uri": tag_uri, "digital_link": link,
        })));
    }
    let rows = [
        ("EPC", Some(epc)),
        ("Scheme", Some(scheme.into())),
        ("URI", uri),
        ("Tag URI", tag_uri),
        ("Digital Link", link),
    ];
    Ok(named_values(rows.into_iter().filter_map(|(name, value)| Some((name, value?)))))
}
