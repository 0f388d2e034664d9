//! A shipment's report as text, JSON, CSV and a page to print.

use std::fmt::Write;
use std::path::Path;
use std::time::SystemTime;

use itertools::Itertools;
use quick_xml::escape::escape;
use tagvouch_model::row::{Fields, Row, Value};
use tagvouch_model::{Lines, Outcome, Report, ReportLine, format_time};
use tagvouch_text::safe::{for_terminal, json_for_terminal};

const STYLE: &str = "\
    body { font: 11pt system-ui, sans-serif; margin: 2em auto; max-width: 60em; padding: 0 1em }\
    table { border-collapse: collapse; margin: 1em 0; width: 100% }\
    th, td { border-bottom: 1px solid #999; padding: .25em .6em; text-align: left; vertical-align: top }\
    td { overflow-wrap: anywhere } td:first-child, code { white-space: nowrap }\
    tr { break-inside: avoid } h2 { break-after: avoid }\
    #result { border: 3px solid; font-size: 16pt; font-weight: bold; padding: .5em }\
    @media screen and (max-width: 40em) { table { display: block; overflow-x: auto } td { min-width: 3em } }\
    .passed { color: #0a6b2d } .failed { color: #b3140f }";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ReportForm {
    /// The result, the counts, and each line that does not pass.
    Text,
    #[default]
    Json,
    /// A row for each item and each extra tag.
    Csv,
    Html,
}

impl ReportForm {
    /// The form that a file's name asks for. Any other name gets JSON.
    pub fn of_file(path: &Path) -> Self {
        match tagvouch_text::file::extension(path).as_str() {
            "txt" => Self::Text,
            "csv" => Self::Csv,
            "html" | "htm" => Self::Html,
            _ => Self::Json,
        }
    }

    /// No label or name in it can act as markup, a formula or a terminal's command.
    pub fn render(self, report: &Report) -> String {
        match self {
            Self::Text => text(report),
            Self::Json => {
                let json = serde_json::to_string(report).expect("a report has only text for keys");
                format!("{}\n", json_for_terminal(&json))
            }
            Self::Csv => csv(report),
            Self::Html => page(report),
        }
    }
}

fn result(report: &Report) -> String {
    let word = if report.passed() { "PASSED" } else { "FAILED" };
    let simulated = if report.simulated { " (simulated)" } else { "" };
    format!("{word}{simulated}: {}", report.summary())
}

fn text(report: &Report) -> String {
    let name = report.shipment.iter().map(|name| format!("Shipment {name} ")).join("");
    let count = |it: &Outcome| format!("{} {}", report.with(*it).count(), it.name());
    let mut lines = vec![name + &result(report), Outcome::ALL.iter().map(count).join(", ")];
    for line in report.problems() {
        let [outcome, epc, label, pallet, reason] = cells(line);
        lines.push(format!("{outcome:<12}  {epc}  {label:<14}  {pallet:<6}  {reason}"));
    }
    lines.iter().map(|line| format!("{}\n", for_terminal(line))).collect()
}

fn cells(line: &ReportLine) -> [String; 5] {
    let (item, epc) = (&line.item, line.item.epc.to_string());
    let [label, pallet] =
        [item.label.as_deref(), item.pallet.as_deref()].map(|it| it.unwrap_or("-"));
    [line.outcome.name(), &epc, label, pallet, line.reason()].map(String::from)
}

struct CsvRow<'a>(&'a Report, &'a ReportLine);

impl Row for CsvRow<'_> {
    fn fields(&self, fields: &mut impl Fields) {
        let Self(report, line) = self;
        let finding = line.finding.as_ref();
        fields.always("epc", Some(Value::Hex(line.item.epc.as_bytes())));
        fields.always("outcome", Some(Value::Text(line.outcome.name())));
        fields.always("label", line.item.label.as_deref().map(Value::Text));
        fields.always("shipment", report.shipment.as_deref().map(Value::Text));
        fields.always("pallet", line.item.pallet.as_deref().map(Value::Text));
        fields.always("time", finding.map(|it| it.time.into()));
        fields.always("reader", finding.map(|it| Value::Text(&it.reader)));
        fields.always("reason", Some(Value::Text(line.reason())));
        fields.if_any("simulated", report.simulated.then_some(Value::True));
    }
}

fn csv(report: &Report) -> String {
    let (mut lines, mut out) = (Lines::csv(), Vec::new());
    report.lines.iter().for_each(|line| lines.add(&CsvRow(report, line)));
    lines.flush_to(&mut out).expect("memory takes any write");
    String::from_utf8_lossy(&out).into()
}

fn page(report: &Report) -> String {
    let html = |text: &str| escape(for_terminal(text)).into_owned();
    let title =
        html(&report.shipment.as_ref().map_or("Shipment".into(), |it| format!("Shipment {it}")));
    let class = if report.passed() { "passed" } else { "failed" };
    let names = Outcome::ALL.iter().map(|it| format!("<th>{}", it.name())).join("");
    let counts = Outcome::ALL.iter().map(|it| format!("<td>{}", report.with(*it).count())).join("");
    let made = format_time(SystemTime::now())[..16].replace('T', " ");
    let mut page = format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title}</title><style>{STYLE}</style>\n<h1>{title}</h1>\n\
         <p id=\"result\" class=\"{class}\">{}</p>\n<p>Made by tagvouch on {made} UTC.</p>\n\
         <table><tr>{names}<tr>{counts}</table>\n",
        html(&result(report))
    );
    let passing = report.lines.iter().filter(|line| line.outcome.passes());
    let parts =
        [("Problems", Vec::from_iter(report.problems())), ("Items that passed", passing.collect())];
    for (heading, lines) in parts.into_iter().filter(|(_, lines)| !lines.is_empty()) {
        let _ = writeln!(page, "<h2>{heading}</h2>");
        page += "<table><thead><tr><th>Outcome<th>EPC<th>Label<th>Pallet<th>Reason<tbody>\n";
        for line in lines {
            let [outcome, epc, label, pallet, reason] = cells(line).map(|cell| html(&cell));
            let _ = writeln!(
                page,
                "<tr><td>{outcome}<td><code>{epc}</code><td>{label}<td>{pallet}<td>{reason}"
            );
        }
        page += "</table>\n";
    }
    page
}
