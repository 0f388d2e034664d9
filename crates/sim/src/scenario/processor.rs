//! The keys of a `[[tag]]` entry that say what computes, and how it is reached.

use tagvouch_auth::{AES_TAM1, Carriers, Evidence, Scheme, Via, mailbox};
use tagvouch_gen2::chips::Cipher;

use super::table::{Problem, Table};
use super::{Behaviour, Chip};
use crate::EngineKind;

/// The words of a private tag's random EPC.
const PRIVATE_EPC_WORDS: usize = 6;

/// Reads those keys into `chip`, and checks that the chip can run the scheme.
pub(super) fn read(
    table: &Table<'_>,
    scheme: Option<&'static dyn Scheme>,
    chip: &mut Chip,
) -> Result<(), Problem> {
    chip.carriers = table.parsed("carrier", str::parse::<Carriers>)?;
    chip.engine = table.parsed("engine", str::parse)?.unwrap_or_default();
    let clock_khz = table.number("clock_khz", 1.0..=1e6)?;
    chip.clock_khz = clock_khz.unwrap_or(chip.engine.usual_khz());
    if clock_khz.is_some() && chip.engine == EngineKind::Native {
        return Err(table.problem("clock_khz", "needs an `engine` that counts cycles"));
    }
    chip.key_pair = table.whole("key_pair", 1..=u32::MAX)?;
    if chip.key_pair.is_some() && scheme.and_then(Scheme::lattice).is_none() {
        return Err(table.problem("key_pair", "needs a lattice `scheme`"));
    }
    if chip.behaviour == Behaviour::Tamper
        && scheme.is_some_and(|it| it.evidence().suite().is_none())
    {
        return Err(table.problem("behaviour", "needs a `scheme` that computes"));
    }
    let needed = match scheme.map(|scheme| (scheme, scheme.evidence())) {
        Some((_, Evidence::Stored { words, .. })) => words.into(),
        Some((scheme, _)) if chip.carriers(scheme).has(Via::Mailbox) => mailbox::WORDS,
        _ => 0,
    };
    if let Some((model, scheme)) = chip.model.zip(scheme) {
        let suite =
            model.cipher.filter(|it| *it == Cipher::Aes128).and(AES_TAM1.evidence().suite());
        let has_cipher = scheme.evidence().suite().is_none_or(|needed| Some(needed) == suite);
        if !has_cipher || chip.user_words < needed || chip.carriers(scheme).has(Via::Mailbox) {
            return Err(table.problem("chip", format!("cannot run {}", scheme.name())));
        }
    }
    if let Some(scheme) = scheme.filter(|_| chip.user_words < needed) {
        let what = if needed == mailbox::WORDS { "a mailbox" } else { scheme.name() };
        return Err(table.problem("user_words", format!("must be at least {needed} for {what}")));
    }
    let Some(scheme) = scheme.filter(|scheme| scheme.evidence().suite().is_some()) else {
        let given =
            [("carrier", chip.carriers.is_some()), ("engine", chip.engine != EngineKind::Native)];
        let given = given.into_iter().find(|(_, given)| *given);
        return given
            .map_or(Ok(()), |(key, _)| Err(table.problem(key, "needs a `scheme` that computes")));
    };
    if scheme.about().hides_identity && chip.epc_words < PRIVATE_EPC_WORDS {
        let text = format!("must be at least {PRIVATE_EPC_WORDS} for a private tag's random EPC");
        return Err(table.problem("epc_words", text));
    }
    if chip.engine == EngineKind::Native { Ok(()) } else { check_engine(table, scheme, chip) }
}

/// Runs the scheme once on the engine, to see that it can, and in time.
fn check_engine(
    table: &Table<'_>,
    scheme: &'static dyn Scheme,
    chip: &Chip,
) -> Result<(), Problem> {
    let (name, engine) = (scheme.name(), chip.engine);
    let unfit =
        |why: &dyn std::fmt::Display| table.problem("engine", format!("cannot run {name}: {why}"));
    if scheme.about().algorithm.is_none() {
        return Err(unfit(&format_args!("there is no {engine} firmware for its arithmetic")));
    }
    let (_, trace) =
        tagvouch_auth::run(scheme, 1, engine.engine()).map_err(|error| unfit(&error))?;
    let times = trace.exchanges.iter().map(|exchange| engine.time(&exchange.work, chip.clock_khz));
    let (time, limit) =
        (times.max().unwrap_or_default(), scheme.evidence().lifetime().unwrap_or_default());
    if time < limit {
        return Ok(());
    }
    let text = format!(
        "is too low: an answer takes {time:.1?}, and a challenge of {name} lasts {limit:?}"
    );
    Err(table.problem("clock_khz", text))
}
