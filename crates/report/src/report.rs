use std::path::{Path, PathBuf};
use std::{fs, io};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tagvouch_text::draft::{self, Readers};

use crate::html::{escape, inline, tag};
use crate::study::{Block, Finding};
use crate::{Source, Study};

/// Even a mistake in escaping could then neither run a script nor fetch anything.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

/// Studies on one page.
#[derive(Debug, Clone)]
pub struct Report {
    title: String,
    studies: Vec<Study>,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
pub struct WriteError {
    path: PathBuf,
    cause: io::Error,
}

impl Report {
    pub fn new(title: impl Into<String>, studies: Vec<Study>) -> Self {
        Self { title: title.into(), studies }
    }

    /// Writes `report.html`, `STUDY-TABLE.csv` for each table and `STUDY-PLOT.svg` for each plot,
    /// in place of an earlier report's. Makes the folder if need be, and returns the page's path.
    pub fn write(&self, folder: &Path) -> Result<PathBuf, WriteError> {
        fs::create_dir_all(folder).map_err(|cause| WriteError { path: folder.into(), cause })?;
        let write = |name: &str, text: String| {
            let path = folder.join(name);
            match draft::replace(&path, Readers::Everyone, text) {
                Ok(()) => Ok(path),
                Err(cause) => Err(WriteError { path, cause }),
            }
        };
        for study in &self.studies {
            for table in study.tables() {
                write(&format!("{}-{}.csv", study.name, table.name), table.to_csv())?;
            }
            for plot in study.plots() {
                write(&format!("{}-{}.svg", study.name, plot.name), plot.to_svg())?;
            }
        }
        write("report.html", self.to_html())
    }

    /// The page, with its style, plots and CSV data inside it.
    pub fn to_html(&self) -> String {
        let title = escape(&self.title);
        let mut html = format!(
            "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"/>\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\"/>\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\"/>\n\
             <link rel=\"icon\" href=\"data:,\"/><title>{title}</title>\n\
             <style>\n{}</style></head><body>\n<h1>{title}</h1>\n",
            include_str!("style.css")
        );
        html.extend(self.studies.iter().filter(|it| !it.findings.is_empty()).map(findings));
        let key = Source::MEANINGS.map(|(source, text)| format!("<li>{} {text}</li>", tag(source)));
        html += &format!("<ul class=\"key\">{}</ul>\n<main>\n", key.concat());
        for study in &self.studies {
            html += &format!("<section id=\"{}\"><h2>{}</h2>\n", study.name, escape(&study.title));
            html.extend(study.blocks.iter().map(|block| render(&study.name, block) + "\n"));
            html += "</section>\n";
        }
        html + "</main></body></html>\n"
    }
}

/// A study's part of the opening page.
fn findings(study: &Study) -> String {
    let row = |Finding { outcome, claim, why }: &Finding| {
        let (claim, why) = (inline(claim), inline(why));
        format!("<dt class=\"{outcome:?}\">{outcome}</dt><dd><b>{claim}.</b> {why}.</dd>\n")
    };
    let omission = |what: &String| format!("<dt>Left out</dt><dd>{}.</dd>\n", inline(what));
    let rows = study.findings.iter().map(row).chain(study.omissions().iter().map(omission));
    let (name, title, rows) = (&study.name, escape(&study.title), String::from_iter(rows));
    format!(
        "<div class=\"findings\"><h3><a href=\"#{name}\">{title}</a></h3><dl>\n{rows}</dl></div>\n"
    )
}

fn render(study: &str, block: &Block) -> String {
    let figure = |name: &str, caption: String, body: String, note: &Option<String>| {
        let note = note.as_ref().map(|note| format!("<p class=\"note\">{}</p>", inline(note)));
        let note = note.unwrap_or_default();
        format!("<figure id=\"{study}-{name}\">{caption}\n{body}{note}</figure>")
    };
    match block {
        Block::Heading(heading) => format!("<h3>{}</h3>", escape(heading)),
        Block::Prose(prose) => format!("<p>{}</p>", inline(prose)),
        Block::List(items) => {
            let items = items.iter().map(|item| format!("<li>{}</li>", inline(item)));
            format!("<ul>{}</ul>", String::from_iter(items))
        }
        Block::Table(table) => {
            let caption = format!(
                "<figcaption>{} <a download=\"{study}-{}.csv\" \
                 href=\"data:text/csv;charset=utf-8;base64,{}\">CSV</a></figcaption>",
                inline(&table.title),
                table.name,
                STANDARD.encode(table.to_csv())
            );
            figure(&table.name, caption, table.to_html(), &table.note)
        }
        Block::Plot(plot) => {
            let body = format!("<div class=\"scroll\">{}</div>", plot.to_svg());
            figure(&plot.name, String::new(), body, &plot.note)
        }
    }
}
