use console::{Alignment, measure_text_width, pad_str};
use serde_json::{Map, Value};
use tagvouch_text::safe::{for_spreadsheet, for_terminal, json_for_terminal};

use crate::html::{escape, inline, tag};
use crate::{Cell, Source};

/// Where prose is wrapped on a terminal.
const LINE: usize = 100;

/// Rows under named columns.
#[derive(Debug, Clone)]
pub struct Table {
    pub(crate) name: String,
    pub(crate) title: String,
    pub(crate) note: Option<String>,
    columns: Vec<Column>,
    rows: Vec<Vec<Cell>>,
}

/// A [`Table`] in the making, whose columns each take one cell from every item.
pub struct TableOf<T> {
    items: Vec<T>,
    table: Table,
}

/// A column's heading, and for figures their unit and source.
#[derive(Debug, Clone)]
pub struct Column {
    heading: String,
    unit: String,
    source: Option<Source>,
    decimals: Option<usize>,
}

impl Column {
    /// A column of words, or of inputs such as a row's number or a parameter.
    pub fn text(heading: impl Into<String>) -> Self {
        Self { heading: heading.into(), unit: String::new(), source: None, decimals: None }
    }

    /// A column of results. The unit may be empty.
    pub fn figure(heading: impl Into<String>, unit: impl Into<String>, source: Source) -> Self {
        Self { unit: unit.into(), source: Some(source), ..Self::text(heading) }
    }

    /// Shows this many decimals, in place of three significant digits. CSV and JSON keep them all.
    #[must_use]
    pub fn decimals(self, decimals: u8) -> Self {
        Self { decimals: Some(decimals.into()), ..self }
    }

    /// The name in CSV and JSON, such as `handshake_ms_measured`.
    fn key(&self) -> String {
        let source = self.source.map(|source| source.to_string()).unwrap_or_default();
        let unit = self.unit.replace('µ', "u").replace('%', " percent ").replace('/', " per ");
        slug(&format!("{} {unit} {source}", self.heading.replace('\'', "")), "_")
    }
}

impl<T: Copy> TableOf<T> {
    /// A row for each item, and no columns yet. `name` is as in [`Table::new`].
    pub fn new(name: &str, title: impl Into<String>, items: impl IntoIterator<Item = T>) -> Self {
        let items = Vec::from_iter(items);
        let table = Table { rows: vec![Vec::new(); items.len()], ..Table::new(name, title, []) };
        Self { items, table }
    }

    pub fn column<C: Into<Cell>>(mut self, column: Column, cell: impl Fn(T) -> C) -> Self {
        self.table.columns.push(column);
        for (row, &item) in self.table.rows.iter_mut().zip(&self.items) {
            row.push(cell(item).into());
        }
        self
    }

    pub fn finish(self) -> Table {
        self.table
    }

    /// Finishes it with a remark beneath.
    pub fn note(self, note: impl Into<String>) -> Table {
        self.table.note(note)
    }
}

impl Table {
    /// An empty table. `name`, such as `handshakes`, picks it out on the command line and names
    /// its file.
    pub fn new(
        name: &str,
        title: impl Into<String>,
        columns: impl IntoIterator<Item = Column>,
    ) -> Self {
        let (name, columns) = (slug(name, "-"), columns.into_iter().collect());
        Self { name, title: title.into(), note: None, columns, rows: Vec::new() }
    }

    /// Adds a remark beneath the table.
    #[must_use]
    pub fn note(self, note: impl Into<String>) -> Self {
        Self { note: Some(note.into()), ..self }
    }

    /// Adds a row; see [`row!`](crate::row). A short one is filled with empty cells.
    ///
    /// # Panics
    /// If it has more cells than the table has columns.
    pub fn push(&mut self, row: impl IntoIterator<Item = Cell>) {
        let mut row: Vec<Cell> = row.into_iter().collect();
        assert!(row.len() <= self.columns.len(), "a row is wider than table {}", self.name);
        row.resize(self.columns.len(), Cell::Empty);
        self.rows.push(row);
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[Cell]> {
        self.rows.iter().map(Vec::as_slice)
    }

    /// Aligned columns for a terminal, under the title.
    pub fn to_text(&self) -> String {
        let has_units = self.columns.iter().any(|column| !column.unit.is_empty());
        let has_sources = self.columns.iter().any(|column| column.source.is_some());
        let mut lines = vec![String::new(); 1 + usize::from(has_units) + usize::from(has_sources)];
        lines.resize(lines.len() + self.rows.len(), String::new());
        for (index, column) in self.columns.iter().enumerate() {
            let source = column.source.map(|source| source.to_string()).unwrap_or_default();
            let cells: Vec<String> = [column.heading.clone()]
                .into_iter()
                .chain(has_units.then(|| column.unit.clone()))
                .chain(has_sources.then_some(source))
                .chain(self.rows.iter().map(|row| row[index].show(column.decimals)))
                .map(|cell| for_terminal(&cell).into())
                .collect();
            let width = cells.iter().map(|cell| measure_text_width(cell)).max().unwrap_or(0);
            let side = if column.source.is_some() { Alignment::Right } else { Alignment::Left };
            for (line, cell) in lines.iter_mut().zip(&cells) {
                *line += &format!("{}  ", pad_str(cell, width, side, None));
            }
        }
        lines.insert(0, for_terminal(&self.title).into());
        lines.extend(self.note.as_deref().map(wrap));
        lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
    }

    /// CSV that a spreadsheet will not run. A column with intervals gains `_low` and `_high`.
    pub fn to_csv(&self) -> String {
        let fields = self.fields();
        let mut writer = csv::Writer::from_writer(Vec::new());
        let header = fields.iter().map(|(key, _)| key.clone()).collect();
        let text = |value: &Value| match value {
            Value::Null => String::new(),
            Value::String(text) => for_spreadsheet(text).into(),
            number => number.to_string(),
        };
        let rows = (0..self.rows.len())
            .map(|row| fields.iter().map(|(_, values)| text(&values[row])).collect::<Vec<_>>());
        for record in [header].into_iter().chain(rows) {
            writer.write_record(record).expect("the rows are equally long, and go to memory");
        }
        String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into()
    }

    /// One JSON object a line: the table's name as `table`, then the fields of the CSV.
    pub fn to_json_lines(&self) -> String {
        let fields = self.fields();
        let line = |row: usize| {
            let mut object = Map::from_iter([("table".into(), self.name.as_str().into())]);
            object.extend(fields.iter().map(|(key, values)| (key.clone(), values[row].clone())));
            format!("{}\n", json_for_terminal(&Value::Object(object).to_string()))
        };
        (0..self.rows.len()).map(line).collect()
    }

    /// The data by column, each under a key of its own.
    fn fields(&self) -> Vec<(String, Vec<Value>)> {
        let mut fields: Vec<(String, Vec<Value>)> = Vec::new();
        for (index, column) in self.columns.iter().enumerate() {
            let mut key = column.key();
            if key.is_empty() || key == "table" || fields.iter().any(|(taken, _)| *taken == key) {
                key += &format!("_{}", index + 1);
            }
            let cells = || self.rows.iter().map(|row| &row[index]);
            let value = |cell: &Cell| match (cell, cell.value()) {
                (Cell::Text(text), _) => text.as_str().into(),
                (_, Some(whole)) if whole == whole as i64 as f64 => (whole as i64).into(),
                (_, value) => value.into(),
            };
            fields.push((key.clone(), cells().map(value).collect()));
            if cells().any(|cell| cell.interval().is_some()) {
                for (end, suffix) in ["low", "high"].into_iter().enumerate() {
                    let ends = cells().map(|cell| cell.interval().map(|ends| ends[end]).into());
                    fields.push((format!("{key}_{suffix}"), ends.collect()));
                }
            }
        }
        fields
    }

    pub(crate) fn to_html(&self) -> String {
        let class = |column: &Column| if column.source.is_some() { " class=\"n\"" } else { "" };
        let mut html = String::from("<div class=\"scroll\"><table><thead><tr>");
        for column in &self.columns {
            html += &format!("<th scope=\"col\"{}>{}", class(column), escape(&column.heading));
            if !column.unit.is_empty() {
                html += &format!(" <small>({})</small>", escape(&column.unit));
            }
            html.extend(column.source.map(|source| format!("<br/>{}", tag(source))));
            html += "</th>";
        }
        html += "</tr></thead><tbody>\n";
        for row in &self.rows {
            html += "<tr>";
            for (cell, column) in row.iter().zip(&self.columns) {
                let text = cell.show(column.decimals);
                let class = match cell {
                    Cell::Text(_) if text.chars().count() > 40 => " class=\"long\"",
                    _ => class(column),
                };
                html += &format!("<td{class}>{}</td>", inline(&text));
            }
            html += "</tr>\n";
        }
        html + "</tbody></table></div>"
    }
}

/// Lower-case letters and digits, with `joint` between the words: safe in a file name or a URL.
pub(crate) fn slug(text: &str, joint: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(joint).to_ascii_lowercase()
}

/// A paragraph in lines that are safe for a terminal.
pub(crate) fn wrap(prose: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in prose.split_whitespace().map(for_terminal) {
        match lines.last_mut() {
            Some(line) if line.chars().count() + word.chars().count() < LINE - 2 => {
                *line += &format!(" {word}");
            }
            _ => lines.push(word.into()),
        }
    }
    lines.join("\n")
}
