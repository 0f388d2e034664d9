use std::fmt;

use serde_json::{Map, Value, json};
use tagvouch_auth::{CardTime, Via};
use tagvouch_report::{Column, Source, Table, row};
use tagvouch_text::safe::for_terminal;

/// What one run costs, term by term. Its [`Display`](fmt::Display) is one line for a terminal.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Breakdown {
    pub profile: String,
    /// How the messages travelled.
    pub carrier: Via,
    /// The terms that cost anything, in the order of [`Term`].
    pub lines: Vec<Line>,
    /// The tag's cycles, if they set its computing time.
    pub cycles: Option<u64>,
    /// What the tag uses in one run, in microjoules, if the profile gives its power. Modelled.
    pub energy_uj: Option<f64>,
    /// Each place where the profile's figures were continued past their end.
    pub extrapolations: Vec<String>,
    /// How many messages are for this tag alone, and so each wait for an inventory round.
    pub(crate) messages: usize,
}

/// One term's cost.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Line {
    pub term: Term,
    pub ms: f64,
    /// Where the figures behind it came from.
    pub source: Source,
}

/// Something that takes time. Those up to [`TagCompute`](Self::TagCompute) are the terms of the
/// formulae of Chiew et al.; the rest they leave out.
///
/// It displays as its name for people, and converts to its key in JSON.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, derive_more::Display, strum::IntoStaticStr,
)]
#[non_exhaustive]
#[strum(serialize_all = "snake_case")]
pub enum Term {
    /// The reader writes messages to the tag's memory.
    #[display("reader writes")]
    ReaderWrite,
    /// The tag writes answers to its memory.
    #[display("tag writes its answer")]
    TagWrite,
    /// The reader reads the tag's memory.
    #[display("reader reads")]
    ReaderRead,
    /// Authenticate commands and their replies.
    Authenticate,
    /// The tag computes primitives.
    #[display("tag computes")]
    TagCompute,
    /// The reader picks the tag out of the field.
    #[display("singulation")]
    Singulation,
    /// The mailbox's control and sequence words, its pieces, and reads that come too soon.
    #[display("mailbox framing")]
    Framing,
    /// The tag writes new keys and counters.
    #[display("tag stores state")]
    StoredState,
    /// The back end looks the tag up and tries keys.
    #[display("back-end search")]
    Search,
    /// This run's share of rebuilding the back end's table.
    #[display("back-end table")]
    TableRebuild,
    /// The back end writes the tag's new state.
    #[display("back end stores state")]
    BackendStore,
    /// Messages between host and reader.
    #[display("link")]
    Link,
    /// Runs that fail.
    #[display("retries")]
    Retries,
}

impl Breakdown {
    /// A card's run, of which only the whole time is known.
    pub fn of_card(CardTime { time, is_modelled }: CardTime) -> Self {
        let (profile, source) = if is_modelled {
            ("a virtual card", Source::Modelled)
        } else {
            ("the card", Source::Measured)
        };
        Self {
            profile: profile.into(),
            carrier: Via::Apdu,
            lines: vec![Line { term: Term::Authenticate, ms: 1e3 * time.as_secs_f64(), source }],
            cycles: None,
            energy_uj: None,
            extrapolations: Vec::new(),
            messages: 0,
        }
    }

    /// Only a real card's sums are measured.
    fn source(&self) -> Source {
        self.lines
            .first()
            .filter(|_| self.carrier == Via::Apdu)
            .map_or(Source::Modelled, |line| line.source)
    }

    pub fn ms(&self, term: Term) -> f64 {
        self.sum(|other| other == term)
    }

    /// The time to move the bare messages: T_c in Chiew et al.
    pub fn exchange_ms(&self) -> f64 {
        self.sum(|term| term < Term::TagCompute)
    }

    /// The exchange and the tag's computing: T in Chiew et al.
    pub fn total_ms(&self) -> f64 {
        self.sum(|term| term <= Term::TagCompute)
    }

    /// The time of every term. Plan with this one.
    pub fn full_ms(&self) -> f64 {
        self.sum(|_| true)
    }

    pub(crate) fn sum(&self, counts: impl Fn(Term) -> bool) -> f64 {
        self.lines.iter().filter(|line| counts(line.term)).fold(0.0, |sum, line| sum + line.ms)
    }

    /// Adds to a term. One that mixes sources is modelled.
    pub(crate) fn add(&mut self, term: Term, ms: f64, source: Source) {
        match self.lines.binary_search_by_key(&term, |line| line.term) {
            _ if ms <= 0.0 => {}
            Err(at) => self.lines.insert(at, Line { term, ms, source }),
            Ok(at) => {
                let line = &mut self.lines[at];
                line.ms += ms;
                line.source = if line.source == source { source } else { Source::Modelled };
            }
        }
    }

    /// A compact JSON object. Times are rounded to the nanosecond.
    pub fn to_json(&self) -> Value {
        let term = |line: &Line| {
            let figure = json!({"ms": rounded(line.ms), "source": line.source.to_string()});
            (<&str>::from(line.term).to_owned(), figure)
        };
        let mut object = json!({
            "profile": self.profile,
            "carrier": self.carrier.name(),
            "exchange_ms": rounded(self.exchange_ms()),
            "total_ms": rounded(self.total_ms()),
            "full_ms": rounded(self.full_ms()),
            "source": self.source().to_string(),
            "extrapolated": !self.extrapolations.is_empty(),
            "terms": Map::from_iter(self.lines.iter().map(term)),
        });
        if let Some(cycles) = self.cycles {
            object["cycles"] = cycles.into();
        }
        if let Some(energy) = self.energy_uj {
            object["energy_uj"] = rounded(energy).into();
        }
        object
    }

    /// A row for each term, and the three sums.
    pub fn to_table(&self, title: &str) -> Table {
        let figure = |heading, unit| Column::figure(heading, unit, Source::Modelled);
        let columns = [
            Column::text("Term"),
            figure("Time", "ms").decimals(2),
            figure("Share", "%").decimals(1),
            Column::text("From figures"),
        ];
        let mut table = Table::new("cost", title, columns);
        let share = |ms: f64| 100.0 * ms / self.full_ms();
        let mut lines = self.lines.iter().peekable();
        for (last, name, sum) in [
            (Term::Authenticate, "= exchange", self.exchange_ms()),
            (Term::TagCompute, "= total, as Chiew et al. count", self.total_ms()),
            (Term::Retries, "= full cost", self.full_ms()),
        ] {
            while let Some(&Line { term, ms, source }) = lines.next_if(|line| line.term <= last) {
                table.push(row![format!("  {term}"), ms, share(ms), source.to_string()]);
            }
            table.push(row![name, sum, share(sum)]);
        }
        let cycles = self.cycles.map(|cycles| format!("The tag runs {cycles} cycles (simulated)."));
        let energy = self.energy_uj.map(|uj| format!("The tag uses {uj:.3} µJ (modelled)."));
        let notes = Vec::from_iter(cycles.into_iter().chain(energy));
        if notes.is_empty() { table } else { table.note(notes.join(" ")) }
    }
}

/// Hides the noise of binary fractions, so that 384.7 prints as such.
pub(crate) fn rounded(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}

impl fmt::Display for Breakdown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (full, exchange) = (self.full_ms(), self.exchange_ms());
        let (tag, rest) = (self.ms(Term::TagCompute), full - self.total_ms());
        write!(f, "{full:.1} ms (exchange {exchange:.1}, tag {tag:.1}, other {rest:.1})")?;
        if let Some(energy) = self.energy_uj {
            write!(f, ", {energy:.2} µJ")?;
        }
        let how = match self.source() {
            Source::Measured => "measured on",
            _ if self.extrapolations.is_empty() => "modelled on",
            _ => "extrapolated from",
        };
        write!(f, ", {how} {}", for_terminal(&self.profile))
    }
}
