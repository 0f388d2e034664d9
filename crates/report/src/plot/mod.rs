//! Drawn here, because plotters 0.3 has no tooltip for a mark and no `aria-label`, and its legend
//! covers data. The `svg` crate saves nothing: with it, `svg.rs` measured 228 lines against 221.

mod scale;
mod svg;

use itertools::chain;
use tagvouch_text::safe::for_terminal;

use crate::table::slug;
use crate::{Cell, Column, Source, Table, row};

/// How many characters the longest bar takes on a terminal.
const TEXT_BAR: f64 = 40.0;
/// How many times its limit a stacked bar may be before it is cut.
const LONGEST_BAR: f64 = 3.0;

/// A chart of one or more [`Series`].
///
/// Bars, stacked bars and points have a row for each category, so that long names stay readable.
/// Lines and scatter plots have two numeric axes.
#[derive(Debug, Clone)]
pub struct Plot {
    pub(crate) name: String,
    pub(crate) note: Option<String>,
    title: String,
    kind: Kind,
    categories: Vec<String>,
    /// The axis of positions, which only lines and scatter plots have.
    position: Axis,
    value: Axis,
    limit: Option<f64>,
    series: Vec<Series>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    Bars,
    Stacked,
    Points,
    Lines,
    Scatter,
}

#[derive(Debug, Clone, Default)]
struct Axis {
    label: String,
    log: bool,
}

/// Figures from one source, drawn in one colour. An estimate is drawn with its interval, and a
/// cell without a figure leaves a gap.
#[derive(Debug, Clone)]
pub struct Series {
    name: String,
    source: Source,
    /// A position, or the index of a category, and the figure there.
    points: Vec<(f64, Cell)>,
}

impl Series {
    /// One figure for each of the plot's categories, in their order.
    pub fn new(
        name: impl Into<String>,
        source: Source,
        values: impl IntoIterator<Item = impl Into<Cell>>,
    ) -> Self {
        Self::xy(name, source, (0..).map(f64::from).zip(values))
    }

    /// Pairs of x and y, for lines and scatter plots.
    pub fn xy(
        name: impl Into<String>,
        source: Source,
        points: impl IntoIterator<Item = (f64, impl Into<Cell>)>,
    ) -> Self {
        let points = points.into_iter().map(|(x, y)| (x, y.into())).collect();
        Self { name: name.into(), source, points }
    }

    fn label(&self) -> String {
        format!("{} ({})", self.name, self.source)
    }

    fn at(&self, category: usize) -> &Cell {
        self.points.get(category).map_or(&Cell::Empty, |(_, cell)| cell)
    }
}

impl Plot {
    /// Bars side by side. `name` is as a [`Table`]'s, and `axis` gives the quantity and its unit.
    pub fn bars(
        name: &str,
        title: impl Into<String>,
        axis: &str,
        categories: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let categories = categories.into_iter().map(Into::into).collect();
        Self { kind: Kind::Bars, categories, ..Self::lines(name, title, "", axis) }
    }

    /// Bars end to end: each series is one part of a category's total.
    pub fn stacked_bars(
        name: &str,
        title: impl Into<String>,
        axis: &str,
        categories: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self { kind: Kind::Stacked, ..Self::bars(name, title, axis, categories) }
    }

    /// A point for each category and series. Unlike bars, points suit a logarithmic axis.
    pub fn points(
        name: &str,
        title: impl Into<String>,
        axis: &str,
        categories: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self { kind: Kind::Points, ..Self::bars(name, title, axis, categories) }
    }

    /// A line through the points of each [`Series::xy`].
    pub fn lines(name: &str, title: impl Into<String>, x_axis: &str, y_axis: &str) -> Self {
        Self {
            name: slug(name, "-"),
            note: None,
            title: title.into(),
            kind: Kind::Lines,
            categories: Vec::new(),
            position: Axis { label: x_axis.into(), log: false },
            value: Axis { label: y_axis.into(), log: false },
            limit: None,
            series: Vec::new(),
        }
    }

    /// As [`Plot::lines`], with the points alone.
    pub fn scatter(name: &str, title: impl Into<String>, x_axis: &str, y_axis: &str) -> Self {
        Self { kind: Kind::Scatter, ..Self::lines(name, title, x_axis, y_axis) }
    }

    #[must_use]
    pub fn series(mut self, series: Series) -> Self {
        self.series.push(series);
        self
    }

    /// Makes the axis of the figures logarithmic. Those of zero or less are then not drawn.
    #[must_use]
    pub fn log(mut self) -> Self {
        self.value.log = true;
        self
    }

    /// Makes the x axis of lines or a scatter plot logarithmic.
    #[must_use]
    pub fn log_x(mut self) -> Self {
        self.position.log = true;
        self
    }

    /// Draws a line across stacked bars, and cuts those that go far past it.
    #[must_use]
    pub fn limit(self, limit: f64) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// Adds a remark beneath the plot.
    #[must_use]
    pub fn note(self, note: impl Into<String>) -> Self {
        Self { note: Some(note.into()), ..self }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// A complete SVG image, with its title and legend.
    pub fn to_svg(&self) -> String {
        svg::draw(self)
    }

    /// The figures behind the plot, for CSV or JSON.
    pub fn to_table(&self) -> Table {
        let first = Column::text(if self.is_xy() { &self.position.label } else { "Category" });
        let figure = |it: &Series| Column::figure(&it.name, &self.value.label, it.source);
        let figures = self.series.iter().map(figure);
        let mut table = Table::new(&self.name, &self.title, chain!([first], figures));
        for (index, category) in self.categories.iter().enumerate() {
            let cells = self.series.iter().map(|series| series.at(index).clone());
            table.push(row![category].into_iter().chain(cells));
        }
        for (index, series) in self.series.iter().enumerate().filter(|_| self.is_xy()) {
            for (x, y) in &series.points {
                let gap = vec![Cell::Empty; index];
                table.push(chain!(row![*x], gap, [y.clone()]));
            }
        }
        table
    }

    /// Bars of characters for a terminal; for lines and scatter plots, the table of their points.
    pub fn to_text(&self) -> String {
        if self.is_xy() {
            return self.to_table().to_text();
        }
        let scale = self.value_scale([0.0, TEXT_BAR]);
        let mut table = Table::new("", &self.title, ["", "", &self.value.label].map(Column::text));
        for (index, category) in self.categories.iter().enumerate() {
            for (place, series) in self.series.iter().enumerate() {
                let name = if place == 0 { category.as_str() } else { "" };
                let cell = series.at(index);
                let length = cell.value().and_then(|value| scale.place(value)).unwrap_or(0.0);
                let bar = "█".repeat(length.clamp(0.0, TEXT_BAR).round() as usize);
                table.push(row![name, series.label(), format!("{bar} {}", cell.show(None))]);
            }
        }
        let scale = if self.value.log { "The scale is logarithmic.\n" } else { "" };
        let note = self.note.iter().map(|note| format!("{}\n", for_terminal(note)));
        table.to_text() + scale + &String::from_iter(note)
    }

    fn is_xy(&self) -> bool {
        matches!(self.kind, Kind::Lines | Kind::Scatter)
    }

    fn cells(&self) -> impl Iterator<Item = &(f64, Cell)> {
        self.series.iter().flat_map(|series| &series.points)
    }

    fn total(&self, category: usize) -> f64 {
        self.series.iter().filter_map(|series| series.at(category).value()).sum()
    }

    fn value_scale(&self, ends: [f64; 2]) -> scale::Scale {
        let mut values: Vec<f64> = self.cells().filter_map(|(_, cell)| cell.value()).collect();
        values.extend(self.cells().filter_map(|(_, cell)| cell.interval()).flatten());
        if self.kind == Kind::Stacked {
            values.extend((0..self.categories.len()).map(|category| self.total(category)));
        }
        if let Some(limit) = self.limit {
            // If nothing is within the limit, the shortest bars must still be told apart.
            let totals = (0..self.categories.len()).map(|category| self.total(category));
            let cut = LONGEST_BAR * limit.max(totals.reduce(f64::min).unwrap_or(0.0));
            let is_near = values.iter().any(|value| LONGEST_BAR * value > limit);
            values.iter_mut().for_each(|value| *value = value.min(cut));
            values.extend(is_near.then_some(limit));
        }
        values.push(0.0);
        scale::Scale::new(values, self.value.log, ends)
    }
}
