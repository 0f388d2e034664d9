use tagvouch_auth::mailbox::MARKER;
use tagvouch_auth::{BackendWork, Evidence, Exchange, Primitive, Scheme, TagWork, Trace, Via};
use tagvouch_report::Source;

use crate::curve::Curve;
use crate::profile::blocks;
use crate::traffic::Traffic;
use crate::{Breakdown, Error, Profile, Term};

/// What a price depends on besides the trace and the profile.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Conditions {
    /// How the messages travel; by default as in the trace, or else by the profile's first carrier.
    pub carrier: Option<Via>,
    /// The tag's cycles in a second. With it, the trace's cycles set the computing time.
    pub cycle_hz: Option<f64>,
    /// Whether one challenge serves the whole field, so that the host need not address each tag.
    pub shared_challenge: bool,
    /// How many runs share the cost of one rebuilt table.
    pub runs_per_table: f64,
    /// How many runs wait for the link at the same time.
    pub runs_at_once: f64,
    /// Whether to add the retries that the profile's failure rate predicts to the trace's own.
    pub expect_failures: bool,
}

impl Conditions {
    /// The conditions under which the gateway runs this scheme.
    pub fn of(scheme: &dyn Scheme) -> Self {
        Self {
            carrier: None,
            cycle_hz: None,
            shared_challenge: !matches!(scheme.evidence(), Evidence::Dialogue { .. }),
            runs_per_table: 1.0,
            runs_at_once: 1.0,
            expect_failures: true,
        }
    }
}

/// What the run in `trace` costs on the rig of `profile`.
pub fn price(trace: &Trace, profile: &Profile, conditions: Conditions) -> Result<Breakdown, Error> {
    let carrier = conditions.carrier.or(trace.via).unwrap_or(profile.carriers[0]);
    if !trace.exchanges.is_empty() && !profile.carriers.contains(&carrier) {
        return Err(Error::NoCarrier(profile.name.clone(), carrier));
    }
    let counts_cycles = conditions.cycle_hz.is_some() || trace.cores().count() > 0;
    let cost = Breakdown {
        profile: profile.name.clone(),
        carrier,
        lines: Vec::new(),
        cycles: trace.cycles().filter(|_| counts_cycles),
        energy_uj: None,
        extrapolations: Vec::new(),
        messages: 0,
    };
    let mut bill = Bill { profile, conditions, cost, operations: 0, rounds: 0, writing_ms: 0.0 };
    trace.reads.iter().for_each(|&words| bill.read(words));
    for exchange in &trace.exchanges {
        match carrier {
            Via::Mailbox => bill.mailbox(exchange),
            _ => bill.authenticate(exchange),
        }
        bill.store(exchange.work.stored_words);
    }
    bill.poll(trace);
    trace.primitives().try_for_each(|primitive| bill.compute(primitive))?;
    trace.exchanges.iter().try_for_each(|exchange| bill.encrypt(&exchange.work))?;
    bill.energy(trace);
    bill.reach();
    bill.backend(trace.backend);
    bill.retries(trace.retries);
    Ok(bill.cost)
}

/// A breakdown in the making.
struct Bill<'a> {
    profile: &'a Profile,
    conditions: Conditions,
    cost: Breakdown,
    /// The reader's operations, any of which may fail.
    operations: usize,
    /// How often the host must send a message and wait for its answer.
    rounds: usize,
    /// How long the tag spends writing its memory.
    writing_ms: f64,
}

impl Bill<'_> {
    fn read(&mut self, words: usize) {
        self.bare_traffic(&Traffic { reads: vec![words], ..Traffic::default() });
        self.operations += 1;
    }

    fn authenticate(&mut self, exchange: &Exchange) {
        // In a dialogue, a byte with the step comes first.
        let sent_bytes = exchange.sent_bytes + usize::from(!self.conditions.shared_challenge);
        let ms = self.profile.air.authenticate(sent_bytes, exchange.received_bytes);
        self.cost.add(Term::Authenticate, ms, Source::Modelled);
        self.operations += 1;
        self.rounds += 1;
    }

    fn mailbox(&mut self, exchange: &Exchange) {
        let (bare, framed) = (Traffic::bare(exchange), Traffic::framed(exchange));
        self.bare_traffic(&bare);
        let profile = self.profile;
        let ms = |traffic: &Traffic| {
            let writes = traffic.writes.iter().map(|&words| profile.write_ms(words));
            let reads = traffic.reads.iter().map(|&words| profile.read_ms(words));
            writes.chain(reads).sum::<f64>() + traffic.tag_words as f64 * profile.answer_word().0
        };
        self.cost.add(Term::Framing, ms(&framed) - ms(&bare), Source::Modelled);
        self.operations += framed.writes.len() + framed.reads.len();
        self.rounds += framed.writes.len();
        self.writing_ms += framed.writes.iter().sum::<usize>() as f64 * profile.write_word_ms()
            + framed.tag_words as f64 * profile.answer_word().0;
    }

    /// Reads that came before the answer was ready, each as long as the first answer's.
    fn poll(&mut self, trace: &Trace) {
        let reads = trace.exchanges.first().map(|exchange| Traffic::framed(exchange).reads);
        let ms = reads.map_or(0.0, |reads| self.profile.read_ms(reads[0]));
        self.cost.add(Term::Framing, f64::from(trace.polls) * ms, Source::Modelled);
    }

    fn bare_traffic(&mut self, traffic: &Traffic) {
        let (profile, timed) = (self.profile, self.profile.timed.as_ref());
        for &words in &traffic.writes {
            let curve = timed.map(|timed| (&timed.write, timed.source));
            let source = self.source(curve, words, "a write", "words");
            self.cost.add(Term::ReaderWrite, profile.write_ms(words), source);
        }
        let (word_ms, source) = profile.answer_word();
        self.cost.add(Term::TagWrite, traffic.tag_words as f64 * word_ms, source);
        for &words in &traffic.reads {
            let curve = timed.map(|timed| (&timed.read, timed.source));
            let source = self.source(curve, words, "a read", "words");
            self.cost.add(Term::ReaderRead, profile.read_ms(words), source);
        }
    }

    /// Where a time came from. Notes it if the curve does not reach that far.
    fn source(
        &mut self,
        curve: Option<(&Curve, Source)>,
        count: usize,
        what: &str,
        units: &str,
    ) -> Source {
        let Some((curve, source)) = curve else { return Source::Modelled };
        if !curve.extrapolates(count) {
            return source;
        }
        let end = curve.len();
        let note = format!("{what} of {count} {units} is extrapolated: the profile ends at {end}");
        if !self.cost.extrapolations.contains(&note) {
            self.cost.extrapolations.push(note);
        }
        Source::Modelled
    }

    fn store(&mut self, words: usize) {
        let (word_ms, source) = self.profile.write_word;
        self.cost.add(Term::StoredState, words as f64 * word_ms, source);
        self.writing_ms += words as f64 * word_ms;
    }

    fn compute(&mut self, primitive: &Primitive) -> Result<(), Error> {
        if let Some((cycles, hz)) = primitive.cycles.zip(self.conditions.cycle_hz) {
            self.cost.add(Term::TagCompute, 1e3 * cycles as f64 / hz, Source::Simulated);
            return Ok(());
        }
        let (profile, algorithm) = (self.profile, primitive.algorithm);
        let (ms, source) = match profile.primitive(algorithm, primitive.decrypt) {
            Some((curve, source)) => {
                let blocks = blocks(algorithm, primitive.input_bytes);
                let what = format!("{algorithm}'s input");
                (curve.at(blocks), self.source(Some((curve, *source)), blocks, &what, "blocks"))
            }
            None => {
                profile.other_primitive.ok_or(Error::NoTime(profile.name.clone(), algorithm))?
            }
        };
        self.cost.add(Term::TagCompute, ms, source);
        Ok(())
    }

    /// The work of a lattice scheme.
    fn encrypt(&mut self, work: &TagWork) -> Result<(), Error> {
        if let Some(core) = work.core {
            self.cost.add(Term::TagCompute, 1e3 * core.time().as_secs_f64(), Source::Simulated);
        }
        if work.encapsulations > 0 {
            let missing = || Error::NoKemTime(self.profile.name.clone());
            let (ms, source) = self.profile.ml_kem.ok_or_else(missing)?;
            self.cost.add(Term::TagCompute, work.encapsulations as f64 * ms, source);
        }
        Ok(())
    }

    /// Over the terms so far, which are those in which the tag is at work.
    fn energy(&mut self, trace: &Trace) {
        let (power, cost) = (self.profile.power, &mut self.cost);
        let computing = cost.ms(Term::TagCompute);
        let writing = self.writing_ms;
        let talking = (cost.full_ms() - computing - writing).max(0.0);
        let encapsulates = trace.exchanges.iter().any(|exchange| exchange.work.encapsulations > 0);
        let computing_uw = match trace.cores().next() {
            Some(core) => Some(core.nanowatts as f64 / 1e3),
            None if cost.cycles.is_some() || encapsulates => power.processor_uw,
            None => power.uw,
        };
        cost.energy_uj = power.uw.zip(computing_uw).map(|(uw, computing_uw)| {
            (talking * uw + writing * power.write_uw.unwrap_or(uw) + computing * computing_uw) / 1e3
        });
    }

    /// Singulation and the link. A tag is first seen in an inventory. Unless a shared challenge
    /// meets it there, each message is a round trip, after which the reader must find it again.
    fn reach(&mut self) {
        let Profile { air, round_trip_ms, timed, .. } = self.profile;
        let by_memory = self.rounds == 0 || self.cost.carrier == Via::Mailbox;
        let (singulation, handle) = (air.singulation(), air.random_number());
        let are_whole = by_memory && timed.as_ref().is_some_and(|timed| timed.are_whole);
        let (air_ms, round_trips) = if are_whole {
            // Times taken at the host include both.
            (singulation, 0.0)
        } else if self.rounds == 0 || (self.conditions.shared_challenge && !by_memory) {
            (singulation + handle, 0.5)
        } else {
            let rounds = self.rounds as f64;
            (singulation + rounds * (singulation + handle), 0.5 + rounds)
        };
        if !are_whole && (by_memory || !self.conditions.shared_challenge) {
            self.cost.messages = self.rounds;
        }
        // Before a message to one tag, the reader checks its mailbox's marker or its EPC's length.
        let check = match (by_memory, self.conditions.shared_challenge) {
            (true, _) => air.read(MARKER.len() / 2),
            (false, false) => air.read(1),
            (false, true) => 0.0,
        };
        self.cost.add(Term::Singulation, air_ms + self.rounds as f64 * check, Source::Modelled);
        let link_ms = round_trips * round_trip_ms / self.conditions.runs_at_once.max(1.0);
        self.cost.add(Term::Link, link_ms, Source::Modelled);
    }

    fn backend(&mut self, work: BackendWork) {
        let rates = self.profile.backend;
        let search = work.look_ups as f64 * rates.look_up_ms + work.trials as f64 * rates.trial_ms;
        let table = work.table_entries as f64 * rates.trial_ms;
        for (term, ms) in [
            (Term::Search, search),
            (Term::TableRebuild, table / self.conditions.runs_per_table.max(1.0)),
            (Term::BackendStore, work.stores as f64 * rates.store_ms),
        ] {
            self.cost.add(term, ms, Source::Modelled);
        }
    }

    /// A failed run is charged in full, but for the table, which outlives it.
    fn retries(&mut self, seen: u32) {
        let success = (1.0 - self.profile.failure_rate).powf(self.operations as f64);
        let expected = if self.conditions.expect_failures { 1.0 / success - 1.0 } else { 0.0 };
        let run_ms = self.cost.sum(|term| term != Term::TableRebuild);
        self.cost.add(Term::Retries, (f64::from(seen) + expected) * run_ms, Source::Modelled);
    }
}
