//! Enrols the tags that a reader sees, by their TIDs.

use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use anyhow::ensure;
use itertools::Itertools;
use serde_json::{Map, Value};
use tagvouch_auth::TID;
use tagvouch_gateway::{ReaderSpec, virtual_scenario};
use tagvouch_gen2::chips::ChipModel;
use tagvouch_gen2::{Epc, EpcPrefix};
use tagvouch_llrp::Version;
use tagvouch_reader::tag::{Intake, Scan};
use tagvouch_registry::{Enrolled, Existing, Registry};
use tagvouch_text::{duration, hex};

use super::Args;
use crate::BadUsage;
use crate::args::{OneReader, RadioFlags, SiteArg, TlsFlags};
use crate::progress::Spinner;
use crate::terminal::{ask, counted, note, warn};

const USUAL_TIMES: RangeInclusive<Duration> = Duration::from_secs(5)..=Duration::from_secs(600);
/// How many EPCs of each kind that is left out a terminal is shown. JSON has all.
const MOST_SHOWN: usize = 20;

#[derive(clap::Args)]
#[command(next_help_heading = "From a reader")]
pub(super) struct FromReader {
    /// How long to read [default: while new tags come, 5s to 10m]. With it, virtual: is a reader too
    #[arg(long, short, value_name = "TIME", value_parser = duration::parse)]
    duration: Option<Duration>,
    /// Only tags whose EPC starts with these hex digits; repeat it for alternatives
    #[arg(long, value_name = "HEX")]
    filter: Vec<EpcPrefix>,
    /// Do not ask after the summary
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    radio: RadioFlags,
    #[command(flatten)]
    link: TlsFlags,
}

impl FromReader {
    /// The reader that `source` names, unless it is a file or a scenario's own list.
    pub(super) fn reader(&self, source: &Path) -> anyhow::Result<Option<ReaderSpec>> {
        let source = source.to_string_lossy();
        let is_virtual = virtual_scenario(&source).is_some() && self.duration.is_some();
        if is_virtual || source.contains("://") {
            return Ok(Some(source.parse()?));
        }
        ensure!(
            self.duration.is_none() && self.filter.is_empty(),
            BadUsage::new("--duration and --filter are for a reader, such as llrps://host")
        );
        Ok(None)
    }
}

impl Args {
    /// Also gives the EPCs that were left out, by the reason.
    pub(super) async fn scan(
        &self,
        reader: ReaderSpec,
        site: &SiteArg,
        registry: &Registry,
    ) -> anyhow::Result<(Enrolled, Map<String, Value>)> {
        ensure!(
            self.scheme.is_none_or(|scheme| scheme == TID),
            BadUsage::new(
                "a reader can enrol tags only for the scheme tid; `tag encode` writes keys"
            )
        );
        let FromReader { duration, filter, yes, radio, link } = &self.from_reader;
        let (mut radio, times) = (radio.0.radio(), duration.map_or(USUAL_TIMES, |it| it..=it));
        radio.filters.clone_from(filter);
        let scan = async |connection: &mut _| {
            let spinner = Spinner::start();
            let progress = |count| spinner.show(format!("{} so far", counted(count as u64, "tag")));
            Ok(Scan::run(connection, &radio, times, progress).await?)
        };
        let reader = OneReader::new(reader, Version::V1_1, link.clone());
        let scan =
            reader.until_interrupted(site, "interrupted, so nothing was enrolled", scan).await?;
        ensure!(
            !scan.chips.is_empty(),
            "no tag answered; `tagvouch reader doctor` looks for the reason"
        );
        if !scan.is_settled {
            warn("new tags were still coming near the end, so there may be more; see --duration");
        }
        let seen = counted(scan.chips.len() as u64, "EPC");
        let intake = Intake::of(scan, registry, self.replace)?;
        let left_out = sum_up(&seen, &intake);

        let mut enrolled = Enrolled::default();
        if self.dry_run || intake.tags.is_empty() {
            enrolled.replaced = intake.replaced as u64;
            enrolled.added = intake.tags.len() as u64 - enrolled.replaced;
        } else {
            if !yes {
                let tags = counted(intake.tags.len() as u64, "tag");
                ask(&format!("This will enrol {tags} as yours."), "add --yes to enrol them")?;
            }
            let existing = if self.replace { Existing::Replace } else { Existing::Refuse };
            enrolled = registry.enrol(intake.tags, existing)?;
        }
        enrolled.unchanged += intake.unchanged as u64;
        Ok((enrolled, left_out))
    }
}

/// Tells what was seen. A stray tag shows as another chip, or another start of the EPC.
fn sum_up(seen: &str, intake: &Intake) -> Map<String, Value> {
    note(format_args!(
        "Saw {seen}: {} to enrol, {} enrolled already.",
        intake.tags.len(),
        intake.unchanged
    ));
    let groups = intake.tags.iter().into_group_map_by(|tag| {
        let model = tag.tid.as_deref().and_then(ChipModel::of);
        let start = &tag.epc.as_bytes()[..tag.epc.as_bytes().len().min(7)];
        (start, model.map_or("an unknown chip", |model| &model.title))
    });
    let largest = groups.iter().sorted_by_key(|(key, tags)| (std::cmp::Reverse(tags.len()), *key));
    for ((start, chip), tags) in largest.take(MOST_SHOWN) {
        note(format_args!("{:>8}  {}…  {chip}", tags.len(), hex::encode(start)));
    }
    if groups.len() > MOST_SHOWN {
        note(format_args!("and {} more", counted((groups.len() - MOST_SHOWN) as u64, "group")));
    }
    for chips in &intake.shared {
        let tids = chips.iter().map(|chip| hex::encode(&chip.tid)).join(", ");
        warn(format_args!("left out {}, which {} chips share: {tids}", chips[0].epc, chips.len()));
    }
    let shared = Vec::from_iter(intake.shared.iter().map(|chips| chips[0].epc));
    let kinds: [(_, &[Epc], _); 4] = [
        ("shared", &shared, None),
        (
            "without_serial",
            &intake.without_serial,
            Some("whose TID has no serial in its first 96 bits"),
        ),
        ("unread", &intake.unread, Some("whose EPC or TID could not be read")),
        ("conflicts", &intake.conflicts, Some("enrolled with another TID or none; see --replace")),
    ];
    let listed = kinds.map(|(name, epcs, why)| {
        if let Some(why) = why.filter(|_| !epcs.is_empty()) {
            let (count, first) =
                (counted(epcs.len() as u64, "tag"), epcs.iter().take(MOST_SHOWN).join(", "));
            warn(format_args!("left out {count} {why}: {first}"));
        }
        (name.into(), epcs.iter().map(Epc::to_string).collect())
    });
    Map::from_iter(listed)
}
