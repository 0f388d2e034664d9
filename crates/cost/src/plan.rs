use std::ops::RangeInclusive;
use std::time::Duration;

use tagvouch_auth::cards::is_card;
use tagvouch_auth::{Scheme, Trace, Via, mailbox, run};
use tagvouch_crypto::{Engine, Native};
use tagvouch_report::Source;
use tagvouch_sim::EngineKind;
use tagvouch_text::counted;
use tagvouch_verify::MOST_MAILBOX_RUNS;

use crate::rounds::Field;
use crate::{Breakdown, Conditions, Error, Profile, Ranked, Ranking, Term, price};

/// A serialised TID has 96 bits.
const TID_WORDS: usize = 6;

/// A deployment on paper: a rig, a kind of tag and a registry.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Plan {
    pub profile: Profile,
    /// How the messages travel; by default the profile's first carrier.
    pub carrier: Option<Via>,
    /// What computes on the tag. Without one, the profile's times for primitives count.
    pub processor: Option<Processor>,
    /// How many tags the back end must tell apart.
    pub enrolled: usize,
    /// In a ranking: how many tags in the field are not ours.
    pub foreign: usize,
    /// In a ranking: whether TIDs are enrolled, and so are read.
    pub reads_tid: bool,
}

/// A simulated processor at a given speed.
#[derive(Debug, Clone)]
pub struct Processor {
    name: String,
    engine: fn() -> Box<dyn Engine>,
    cycle_hz: f64,
}

impl Processor {
    /// The clock rates that an engine may have.
    pub const KHZ: RangeInclusive<f64> = 1.0..=1e6;

    /// `name` is for titles. `cycle_hz` is how many of the engine's cycles pass in a second.
    pub fn new(name: String, engine: fn() -> Box<dyn Engine>, cycle_hz: f64) -> Self {
        Self { name, engine, cycle_hz }
    }

    /// A built-in one, by default at its [usual](EngineKind::usual_khz) clock. The native engine
    /// is none.
    pub fn of(kind: EngineKind, khz: Option<f64>) -> Result<Option<Self>, Error> {
        let (name, engine): (_, fn() -> _) = match kind {
            EngineKind::Avr => ("an AVR", || EngineKind::Avr.engine()),
            EngineKind::Marc4 => ("a MARC4", || EngineKind::Marc4.engine()),
            _ if khz.is_some() => return Err(Error::ClockWithoutEngine),
            _ => return Ok(None),
        };
        let khz = khz.unwrap_or(kind.usual_khz());
        if !Self::KHZ.contains(&khz) {
            return Err(Error::Clock(khz));
        }
        Ok(Some(Self::new(format!("{name} at {khz} kHz"), engine, kind.cycle_hz(khz))))
    }
}

impl Plan {
    /// The largest registry. A private scheme's is really built and searched.
    pub const MOST_ENROLLED: usize = 1 << 22;

    /// A plan for one enrolled tag.
    pub fn new(profile: Profile) -> Self {
        Self { profile, carrier: None, processor: None, enrolled: 1, foreign: 0, reads_tid: true }
    }

    /// The end of a title, such as `on gen2-dense (mailbox, 200 enrolled)`.
    pub fn describe(&self) -> String {
        let mut parts = vec![self.carrier().name()];
        parts.extend(self.processor.as_ref().map(|processor| processor.name.as_str()));
        format!("on {} ({}, {} enrolled)", self.profile.name, parts.join(", "), self.enrolled)
    }

    /// Runs the scheme in memory, and prices its trace.
    pub fn estimate(&self, scheme: &'static dyn Scheme) -> Result<Breakdown, Error> {
        price(&self.trace(scheme)?, &self.profile, self.conditions(scheme))
    }

    /// Ranks schemes for `tags` tags that are all in the field for `window`, by what each costs
    /// with its share of the inventory rounds. A scheme that the tag cannot run is listed as
    /// left out, and it is an error if all are.
    pub fn compare(
        &self,
        schemes: impl IntoIterator<Item = &'static dyn Scheme>,
        tags: usize,
        window: Duration,
    ) -> Result<Ranking, Error> {
        let (mut ranked, mut left_out) = (Vec::new(), Vec::new());
        for scheme in schemes {
            match self.rank(scheme, tags, window) {
                Ok(one) => ranked.push(one),
                Err(error @ (Error::NoCarrier(..) | Error::TooManyEnrolled(_))) => {
                    return Err(error);
                }
                Err(error) => left_out.push((scheme, error)),
            }
        }
        if let ([], [(scheme, cause), ..]) = (&ranked[..], &left_out[..]) {
            return Err(Error::NonePriced(scheme.name(), cause.clone().into()));
        }
        ranked.sort_by(|a, b| a.cost.full_ms().total_cmp(&b.cost.full_ms()));
        let mut field = counted(tags as u64, "tag");
        if self.foreign > 0 {
            field += &format!(" among {}", counted(self.foreign as u64, "other"));
        }
        let title = format!("{field} in {} s {}", window.as_secs_f64(), self.describe());
        Ok(Ranking { title, tags, window, ranked, left_out })
    }

    fn carrier(&self) -> Via {
        self.carrier.unwrap_or(self.profile.carriers[0])
    }

    fn rank(
        &self,
        scheme: &'static dyn Scheme,
        tags: usize,
        window: Duration,
    ) -> Result<Ranked, Error> {
        let mut trace = self.trace(scheme)?;
        // A stored value's own trace reads the TID already, and a private tag hides it.
        if self.reads_tid && trace.reads.is_empty() && !scheme.about().hides_identity {
            trace.reads.push(TID_WORDS);
        }
        let tables = window.div_duration_f64(trace.backend.table_lifetime).max(1.0);
        let runs_per_table = tags as f64 / tables;
        let runs_at_once = MOST_MAILBOX_RUNS.min(tags) as f64;
        let conditions = Conditions { runs_per_table, runs_at_once, ..self.conditions(scheme) };
        // An engine is not done when the Read comes that follows the Write.
        let takes_time = self.processor.is_some() || trace.cores().count() > 0;
        if takes_time && self.carrier() == Via::Mailbox {
            trace.polls = trace.exchanges.len() as u32;
        }
        let mut cost = price(&trace, &self.profile.in_running_inventory(), conditions)?;
        if cost.messages > 0 {
            cost.messages += trace.polls as usize;
            let reads_ms = f64::from(trace.polls) * self.profile.air.singulation();
            cost.add(Term::Singulation, reads_ms, Source::Modelled);
        }
        let expires = self.expires(scheme, &trace)?;
        let time_ms = |ours| Field::new(ours, self.foreign, &self.profile).time_ms(&cost);
        let most_tags = largest(|ours| time_ms(ours) <= 1e3 * window.as_secs_f64());
        let waiting_ms = time_ms(tags.max(1)) / tags.max(1) as f64 - cost.full_ms();
        cost.add(Term::Singulation, waiting_ms, Source::Modelled);
        Ok(Ranked { scheme, cost, most_tags, expires, fits: most_tags >= tags && !expires })
    }

    /// Whether some answer would come after its challenge has expired.
    fn expires(&self, scheme: &'static dyn Scheme, trace: &Trace) -> Result<bool, Error> {
        let Some(lifetime) = scheme.evidence().lifetime() else { return Ok(false) };
        for exchange in &trace.exchanges {
            let (mut step, mut exchange) = (Trace::default(), exchange.clone());
            // Each further piece of a mailbox's answer has a lifetime of its own.
            if self.carrier() == Via::Mailbox {
                exchange.received_bytes = exchange.received_bytes.min(mailbox::PIECE_LEN);
            }
            step.exchanges.push(exchange);
            let cost = price(&step, &self.profile, self.conditions(scheme))?;
            if cost.sum(|term| term != Term::Retries) > 1e3 * lifetime.as_secs_f64() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn trace(&self, scheme: &'static dyn Scheme) -> Result<Trace, Error> {
        if self.enrolled > Self::MOST_ENROLLED {
            return Err(Error::TooManyEnrolled(self.enrolled));
        }
        if is_card(scheme) {
            return Err(Error::CardScheme(scheme.name()));
        }
        let engine: Box<dyn Engine> =
            self.processor.as_ref().map_or(Box::new(Native), |processor| (processor.engine)());
        if scheme.lattice().is_some() && self.processor.is_some() {
            return Err(Error::NoLatticeFirmware(engine.name()));
        }
        let is_arithmetic =
            scheme.about().algorithm.is_none() && scheme.evidence().lifetime().is_some();
        if is_arithmetic && self.processor.is_some() {
            return Err(Error::NoFirmware(engine.name()));
        }
        Ok(run(scheme, self.enrolled, engine)?.1)
    }

    fn conditions(&self, scheme: &dyn Scheme) -> Conditions {
        let cycle_hz = self.processor.as_ref().map(|processor| processor.cycle_hz);
        Conditions { carrier: self.carrier, cycle_hz, ..Conditions::of(scheme) }
    }
}

/// The largest count that `fits`, or 0, given that all smaller ones do too.
fn largest(fits: impl Fn(usize) -> bool) -> usize {
    let bits = (0..usize::BITS - 1).rev().map(|bit| 1 << bit);
    bits.fold(0, |count, bit| if fits(count + bit) { count + bit } else { count })
}
