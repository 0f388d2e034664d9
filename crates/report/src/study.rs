use itertools::{Itertools, chain};
use tagvouch_text::safe::for_terminal;

use crate::table::{slug, wrap};
use crate::{Plot, Table};

/// One paper's or one benchmark's results, in reading order.
///
/// Prose is plain text, in which `backticks` mark code.
#[derive(Debug, Clone)]
pub struct Study {
    pub(crate) name: String,
    pub(crate) title: String,
    pub(crate) blocks: Vec<Block>,
    pub(crate) findings: Vec<Finding>,
    omissions: Vec<String>,
}

/// One of a paper's claims, for the page that opens a report.
#[derive(Debug, Clone)]
pub(crate) struct Finding {
    pub(crate) outcome: Outcome,
    pub(crate) claim: String,
    pub(crate) why: String,
}

/// What became of a claim.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Outcome {
    Held,
    #[strum(to_string = "Did not hold")]
    Failed,
    #[strum(to_string = "Not settled")]
    Unsettled,
}

impl From<bool> for Outcome {
    fn from(holds: bool) -> Self {
        if holds { Self::Held } else { Self::Failed }
    }
}

#[derive(Debug, Clone, strum::EnumTryAs)]
pub(crate) enum Block {
    Heading(String),
    Prose(String),
    List(Vec<String>),
    Table(Table),
    Plot(Plot),
}

impl Study {
    /// An empty study. `name`, such as `tls`, starts the names of its files.
    pub fn new(name: &str, title: impl Into<String>) -> Self {
        let (blocks, findings, omissions) = Default::default();
        Self { name: slug(name, "-"), title: title.into(), blocks, findings, omissions }
    }

    pub fn finding(
        &mut self,
        outcome: impl Into<Outcome>,
        claim: impl Into<String>,
        why: impl Into<String>,
    ) -> &mut Self {
        self.findings.push(Finding {
            outcome: outcome.into(),
            claim: claim.into(),
            why: why.into(),
        });
        self
    }

    /// Notes a part that this build or this machine could not measure.
    pub fn omit(&mut self, what_and_why: impl Into<String>) -> &mut Self {
        self.omissions.push(what_and_why.into());
        self
    }

    pub fn omissions(&self) -> &[String] {
        &self.omissions
    }

    pub fn heading(&mut self, heading: impl Into<String>) -> &mut Self {
        self.add(Block::Heading(heading.into()))
    }

    pub fn prose(&mut self, paragraph: impl Into<String>) -> &mut Self {
        self.add(Block::Prose(paragraph.into()))
    }

    pub fn list(&mut self, items: impl IntoIterator<Item = impl Into<String>>) -> &mut Self {
        self.add(Block::List(items.into_iter().map(Into::into).collect()))
    }

    /// # Panics
    /// If a table or plot here has its name, since one's file would replace the other's.
    pub fn table(&mut self, table: Table) -> &mut Self {
        self.assert_unused(table.name());
        self.add(Block::Table(table))
    }

    /// # Panics
    /// As [`Study::table`].
    pub fn plot(&mut self, plot: Plot) -> &mut Self {
        self.assert_unused(plot.name());
        self.add(Block::Plot(plot))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.blocks.iter().filter_map(Block::try_as_table_ref)
    }

    pub fn plots(&self) -> impl Iterator<Item = &Plot> {
        self.blocks.iter().filter_map(Block::try_as_plot_ref)
    }

    /// The prose and the tables, for a terminal. Plots are left out, since they repeat tables.
    pub fn to_text(&self) -> String {
        let underlined = |text: &str, rule: &str| {
            format!("{}\n{}\n", for_terminal(text), rule.repeat(text.chars().count()))
        };
        let bullet = |item: &String| format!("- {}\n", wrap(item).replace('\n', "\n  "));
        let blocks = self.blocks.iter().filter_map(|block| match block {
            Block::Heading(heading) => Some(underlined(heading, "-")),
            Block::Prose(prose) => Some(wrap(prose) + "\n"),
            Block::List(items) => Some(items.iter().map(bullet).collect()),
            Block::Table(table) => Some(table.to_text()),
            Block::Plot(_) => None,
        });
        chain!([underlined(&self.title, "=")], blocks).join("\n")
    }

    fn add(&mut self, block: Block) -> &mut Self {
        self.blocks.push(block);
        self
    }

    fn assert_unused(&self, name: &str) {
        let mut names = self.tables().map(Table::name).chain(self.plots().map(Plot::name));
        assert!(names.all(|taken| taken != name), "two figures are named {name}");
    }
}
