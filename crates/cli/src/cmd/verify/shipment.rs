//! `--expect` and `--report`.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use tagvouch_gateway::makers::Makers;
use tagvouch_model::{Item, Report};
use tagvouch_site::{KnownTags, ReportForm, ShippingList, Site};
use tagvouch_text::draft::{self, Draft, Readers};

use crate::BadUsage;
use crate::args::TableArgs;
use crate::terminal::note;

#[derive(clap::Args)]
#[command(next_help_heading = "Shipment")]
pub(super) struct ShipmentArgs {
    /// The shipping notice to hold the tags against: CSV, TSV, xlsx or EPCIS. Its tags are served first
    #[arg(long, value_name = "FILE")]
    expect: Option<PathBuf>,
    /// Write the report here, as JSON unless the name ends in .csv, .html or .txt; may be repeated
    #[arg(long, value_name = "OUT", requires = "expect")]
    report: Vec<PathBuf>,
    #[command(flatten)]
    table: TableArgs,
}

impl ShipmentArgs {
    /// The listed items. It also tries the reports' places, since the pallets will not come twice.
    pub(super) fn load(
        &self,
        site: Option<&Site>,
        makers: Option<&Makers>,
    ) -> anyhow::Result<Option<Vec<Item>>> {
        let Some(path) = &self.expect else { return Ok(None) };
        let registry = site.filter(|_| makers.is_none()).map(Site::registry).transpose()?;
        let products = makers.map(Makers::products).unwrap_or_default();
        let known = KnownTags { registry: registry.as_ref(), products: &products };
        let list = ShippingList::load(known, path, None, &self.table.options())?;
        list.notes.iter().for_each(|text| note(format_args!("note: {text}")));
        for out in &self.report {
            let is_notice =
                out.canonicalize().is_ok_and(|out| path.canonicalize().is_ok_and(|it| it == out));
            ensure!(!is_notice, BadUsage::new("--report would replace the shipping notice"));
            ensure!(!out.is_dir(), "cannot write {}: it is a folder", out.display());
            Draft::new(out, Readers::Everyone)
                .with_context(|| format!("cannot write {}", out.display()))?;
        }
        Ok(Some(list.items))
    }

    /// Shows the report, and writes it wherever that was asked for.
    pub(super) fn publish(&self, report: &Report) -> anyhow::Result<()> {
        note(ReportForm::Text.render(report).trim_end());
        self.report.iter().try_for_each(|out| {
            let text = ReportForm::of_file(out).render(report);
            draft::replace(out, Readers::Everyone, text)
                .with_context(|| format!("cannot write {}", out.display()))
        })
    }
}
