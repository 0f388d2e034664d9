mod csv;
mod json;

use std::io;

use crate::row::Row;

/// Formats events of one kind as JSON lines or CSV, with the same fields in both.
#[derive(Debug)]
pub struct Lines {
    format: Format,
    out: Vec<u8>,
}

#[derive(Debug)]
enum Format {
    Json(json::Json),
    Csv(Box<csv::Csv>),
}

impl Lines {
    /// One JSON object a line.
    pub fn json() -> Self {
        Self { format: Format::Json(json::Json::default()), out: Vec::new() }
    }

    /// CSV with a header, in which no text can act as a spreadsheet formula.
    pub fn csv() -> Self {
        Self { format: Format::Csv(Box::default()), out: Vec::new() }
    }

    /// Adds an event.
    #[inline]
    pub fn add(&mut self, event: &impl Row) {
        match &mut self.format {
            Format::Json(json) => json.write(event, &mut self.out),
            Format::Csv(csv) => csv.write(event, &mut self.out),
        }
    }

    /// Adds an event, with more fields after its own. CSV, whose columns are fixed, leaves them out.
    pub fn add_with(
        &mut self,
        event: &impl Row,
        more: impl IntoIterator<Item = (impl AsRef<str>, serde_json::Value)>,
    ) {
        self.add(event);
        if let Format::Json(_) = self.format {
            for (name, value) in more {
                json::extend_last(name.as_ref(), &value, &mut self.out);
            }
        }
    }

    /// Writes out the lines so far, and forgets them.
    pub fn flush_to(&mut self, out: &mut impl io::Write) -> io::Result<()> {
        let written = out.write_all(&self.out).and_then(|()| out.flush());
        self.out.clear();
        written
    }
}
