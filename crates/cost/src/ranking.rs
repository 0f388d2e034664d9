use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::time::Duration;

use itertools::{Itertools, chain};
use serde_json::{Value, json};
use tagvouch_auth::{Scheme, Verdict};
use tagvouch_crypto::EngineError;
use tagvouch_report::{Column, Plot, Series, Source, Table, TableOf};
use tagvouch_text::counted;

use crate::breakdown::rounded;
use crate::{Breakdown, Error, Term};

/// The parts of a bar: as many as a plot has colours.
const PARTS: [(&str, RangeInclusive<Term>); 8] = [
    ("Exchange", Term::ReaderWrite..=Term::Authenticate),
    ("Computing", Term::TagCompute..=Term::TagCompute),
    ("Singulation", Term::Singulation..=Term::Singulation),
    ("Framing", Term::Framing..=Term::Framing),
    ("Stored state", Term::StoredState..=Term::StoredState),
    ("Back end", Term::Search..=Term::BackendStore),
    ("Link", Term::Link..=Term::Link),
    ("Retries", Term::Retries..=Term::Retries),
];

/// Schemes in order of their cost, for a number of tags and their time in the field.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Ranking {
    /// Such as `200 tags in 2 s on gen2-dense (mailbox, 200 enrolled)`.
    pub title: String,
    pub tags: usize,
    pub window: Duration,
    /// The schemes, fastest first.
    pub ranked: Vec<Ranked>,
    /// The schemes that have no price, and why.
    pub left_out: Vec<(&'static dyn Scheme, Error)>,
}

/// One scheme in a [`Ranking`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Ranked {
    pub scheme: &'static dyn Scheme,
    /// What one tag costs, with its share of the inventory rounds.
    pub cost: Breakdown,
    /// How many tags the window holds.
    pub most_tags: usize,
    /// Whether an answer takes longer than the scheme lets a challenge live.
    pub expires: bool,
    /// Whether every tag is served in time.
    pub fits: bool,
}

impl Ranked {
    /// The object that the command line, the console and Python all give.
    pub fn to_json(&self) -> Value {
        let Self { scheme, cost, most_tags, expires, fits } = self;
        json!({
            "scheme": scheme.name(), "proves": scheme.proves().name(),
            "hides_identity": scheme.about().hides_identity, "cost": cost.to_json(),
            "most_tags": most_tags, "expires": expires, "fits": fits,
        })
    }
}

impl Ranking {
    /// The fastest scheme that fits and can give the verdict `genuine`.
    pub fn best(&self) -> Option<&Ranked> {
        self.ranked.iter().find(|ranked| ranked.fits && ranked.scheme.proves() == Verdict::Genuine)
    }

    /// A sentence that names the scheme to choose.
    pub fn advice(&self) -> String {
        let Some(best) = self.best() else {
            return "None of the schemes that prove a tag genuine fits.".into();
        };
        format!("The fastest scheme that fits and proves a tag genuine is {}.", best.scheme.name())
    }

    /// A line for each cause of leaving schemes out, and one for all the primitives that an engine
    /// lacks. `explain` words a cause, with any advice of the caller's.
    pub fn explain_left_out(&self, explain: impl Fn(&Error) -> String) -> Vec<String> {
        let mut by_cause = BTreeMap::<_, (u64, BTreeSet<_>)>::new();
        for (scheme, cause) in &self.left_out {
            let (cause, subject) = match cause {
                Error::Engine(EngineError::Unsupported { engine, algorithm }) => (
                    format!("the {engine} engine has no firmware for these primitives"),
                    algorithm.name(),
                ),
                _ => (explain(cause), scheme.name()),
            };
            let (count, subjects) = by_cause.entry(cause).or_default();
            *count += 1;
            subjects.insert(subject);
        }
        let line = |(cause, (count, subjects)): (String, (u64, BTreeSet<&str>))| {
            format!(
                "left out {} ({}): {cause}",
                counted(count, "scheme"),
                subjects.iter().join(", ")
            )
        };
        by_cause.into_iter().map(line).collect()
    }

    /// A row for each scheme. With `parts`, it also has the parts of the cost and the energy.
    pub fn to_table(&self, parts: bool) -> Table {
        let figure = |heading, unit| Column::figure(heading, unit, Source::Modelled);
        let yes_no = |yes| if yes { "yes" } else { "no" };
        let all_tags_s = |it: &Ranked| rounded(self.tags as f64 * it.cost.full_ms() / 1e3);
        let mut table = TableOf::new("ranking", &self.title, &self.ranked)
            .column(Column::text("Scheme"), |it| it.scheme.name())
            .column(Column::text("Class"), |it| it.scheme.about().class.name())
            .column(Column::text("Proves"), |it| it.scheme.proves().to_string())
            .column(Column::text("Private"), |it| yes_no(it.scheme.about().hides_identity))
            .column(figure("One tag", "ms").decimals(1), |it| rounded(it.cost.full_ms()))
            .column(figure("All tags", "s").decimals(2), all_tags_s)
            .column(figure("Most tags", ""), |it| it.most_tags)
            .column(Column::text("Fits"), |it| yes_no(it.fits))
            .column(Column::text("Remark"), |it| {
                let extrapolated = (!it.cost.extrapolations.is_empty()).then_some("extrapolated");
                chain(it.expires.then_some("challenge expires"), extrapolated).join(", ")
            });
        if parts {
            for (name, terms) in PARTS {
                table = table.column(figure(name, "ms"), |it| part(&it.cost, &terms));
            }
            table = table.column(figure("Energy", "µJ"), |it| it.cost.energy_uj.map(rounded));
        }
        table.finish()
    }

    /// A stacked bar for each scheme.
    pub fn to_plot(&self, name: &str, title: &str) -> Plot {
        let label = |ranked: &Ranked| {
            format!("{}{}", if ranked.fits { "✓ " } else { "" }, ranked.scheme.name())
        };
        let each_ms = 1e3 * self.window.as_secs_f64() / self.tags as f64;
        let axis = format!("ms for one tag (✓ fits: {each_ms:.1} ms are available)");
        let mut plot = Plot::stacked_bars(name, title, &axis, self.ranked.iter().map(label));
        for (name, terms) in PARTS {
            let times = Vec::from_iter(self.ranked.iter().map(|ranked| part(&ranked.cost, &terms)));
            plot = plot.series(Series::new(name, Source::Modelled, times));
        }
        plot.limit(each_ms)
    }
}

fn part(cost: &Breakdown, terms: &RangeInclusive<Term>) -> f64 {
    rounded(cost.sum(|term| terms.contains(&term)))
}
