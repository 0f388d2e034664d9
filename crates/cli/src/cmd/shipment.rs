use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;
use tagvouch_gateway::makers::Makers;
use tagvouch_gen2::EpcPrefix;
use tagvouch_registry::Registry;
use tagvouch_service::Config;
use tagvouch_site::{KnownTags, ReportForm, ShippingList};
use tagvouch_text::safe::for_terminal;

use crate::args::{ReasonArg, SiteArg, TableArgs};
use crate::terminal::{counted, json_line, note, out, outcome, seconds, table, warn};

const ADD_HELP: &str = "\
FILE is CSV, TSV or xlsx with the column epc and, optionally, label, pallet and shipment. Or it is \
an EPCIS 2.0 document with aggregation events, in JSON or XML.

Example:
  tagvouch shipment add ASN-1 asn.csv";

/// Tell `serve` what should arrive, and see whether it is whole and genuine
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tagvouch shipment add ASN-1 asn.csv\n  tagvouch shipment report ASN-1"
)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Open a shipment from its shipping notice; running gateways take it up at once
    #[command(after_help = ADD_HELP)]
    Add {
        /// What to call it
        name: String,
        /// The shipping notice
        file: PathBuf,
        /// Give an open shipment this list in place of its own, and keep what has been seen
        #[arg(long)]
        replace: bool,
        #[command(flatten)]
        table: TableArgs,
        #[command(flatten)]
        reason: ReasonArg,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// List the shipments and their results, newest first
    #[command(after_help = "Example:\n  tagvouch shipment list --json")]
    List {
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Say what is genuine, counterfeit, missing and extra
    #[command(after_help = "Example:\n  tagvouch shipment report ASN-1 --html > ASN-1.html")]
    Report(Report),
    /// Freeze a shipment's report, and stop expecting its items
    #[command(after_help = "Example:\n  tagvouch shipment close ASN-1 --reason 'claim filed'")]
    Close {
        /// The shipment's name
        name: String,
        #[command(flatten)]
        reason: ReasonArg,
    },
}

#[derive(clap::Args)]
struct Report {
    /// The shipment's name
    name: String,
    /// Print one JSON object
    #[arg(long, group = "form")]
    json: bool,
    /// Print CSV, with a row for each tag
    #[arg(long, group = "form")]
    csv: bool,
    /// Print a web page, for printing
    #[arg(long, group = "form")]
    html: bool,
    /// Exit with status 3 unless it has passed
    #[arg(long)]
    strict: bool,
}

impl Args {
    pub(crate) async fn run(self, site: &SiteArg) -> anyhow::Result<ExitCode> {
        let registry = site.registry()?;
        match self.command {
            Command::Add { name, file, replace, table, reason, json } => {
                let registry = registry.by(reason.author()?);
                let products = makers_products(site).await?;
                let known = KnownTags { registry: Some(&registry), products: &products };
                let list = ShippingList::load(known, &file, Some(&name), &table.options())?;
                registry.add_shipment(&name, &list.items, replace)?;
                list.notes.iter().for_each(|text| note(format_args!("note: {text}")));
                let (items, pallets) = (list.items.len() as u64, list.pallets() as u64);
                let on = if pallets > 0 {
                    format!(" on {}", counted(pallets, "pallet"))
                } else {
                    String::new()
                };
                let sentence =
                    format!("{} expects {}{on}.", for_terminal(&name), counted(items, "item"));
                outcome(
                    json,
                    sentence,
                    &json!({"name": name, "items": items, "pallets": pallets}),
                )?;
            }
            Command::List { json } => list(&registry, json)?,
            Command::Report(report) => return report.run(&registry),
            Command::Close { name, reason } => {
                let report = registry.by(reason.author()?).close_shipment(&name)?;
                out!("Closed {}: {}.", for_terminal(&name), report.summary())?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Report {
    fn run(self, registry: &Registry) -> anyhow::Result<ExitCode> {
        let forms = [
            (self.json, ReportForm::Json),
            (self.csv, ReportForm::Csv),
            (self.html, ReportForm::Html),
        ];
        let form = forms.into_iter().find_map(|(is_asked, form)| is_asked.then_some(form));
        let report = registry.shipment_report(&self.name)?;
        let written =
            io::stdout().write_all(form.unwrap_or(ReportForm::Text).render(&report).as_bytes());
        // A script that cuts our output short must still learn of the result.
        if self.strict && !report.passed() {
            return Ok(crate::DID_NOT_PASS.into());
        }
        Ok(written.map(|()| ExitCode::SUCCESS)?)
    }
}

/// What the makers in the site's `serve.toml` judge. Their items need not be enrolled here.
async fn makers_products(site: &SiteArg) -> anyhow::Result<Vec<EpcPrefix>> {
    let path = site.folder()?.join(super::serve::FILE);
    let makers = path.exists().then(|| Config::makers_in(&path)).transpose();
    let makers = makers.inspect_err(|error| warn(format_args!("no maker was asked: {error}")));
    let makers = Makers::start(&makers.ok().flatten().unwrap_or_default()).await?;
    makers.news().iter().for_each(warn);
    Ok(makers.products())
}

fn list(registry: &Registry, json: bool) -> anyhow::Result<()> {
    let mut rows = vec![["Name", "Added", "State", "Result"].map(String::from)];
    for shipment in registry.shipments()? {
        let report = registry.shipment_report(&shipment.name)?;
        if json {
            out!("{}", json_line(&shipment.overview(&report)))?;
        }
        let state = if shipment.closed.is_some() { "closed" } else { "open" };
        let name = for_terminal(&shipment.name).into();
        rows.push([name, seconds(shipment.added), state.into(), report.summary()]);
    }
    if rows.len() == 1 {
        note("there is no shipment; `tagvouch shipment add` opens one");
    } else if !json {
        table(&rows).iter().try_for_each(|line| out!("{line}"))?;
    }
    Ok(())
}
