//! `[[tag]]` entries, and the defaults that tags with the same EPC take from each other.

use std::sync::Arc;

use tagvouch_auth::Scheme;
use tagvouch_crypto::Key;
use tagvouch_gen2::chips::{ChipModel, PasswordLayout};
use tagvouch_gen2::{Epc, LockField, LockPayload, LockState, Locks};
use tagvouch_text::hex;

use super::table::{Problem, Table};
use super::{Behaviour, Chip, Enrolment, PORTS, Placement, Scenario, TagPlan, processor};

pub(super) const KEYS: &[&str] = &[
    "epc",
    "chip",
    "afi",
    "count",
    "label",
    "scheme",
    "key",
    "key_pair",
    "carrier",
    "engine",
    "clock_khz",
    "behaviour",
    "enroll",
    "enroll_tid",
    "expect",
    "tid",
    "epc_words",
    "user",
    "user_words",
    "access_password",
    "kill_password",
    "locks",
    "antennas",
    "rssi_dbm",
    "speed_mps",
    "arrive",
    "depart",
    "repeat",
    "stagger",
    "lost_replies",
    "lost_answers",
    "cut_after",
];
const LOCK_KEYS: &[&str] = &["kill_password", "access_password", "epc", "tid", "user"];

const MAX_TID_WORDS: usize = 32;
/// Sixteen reads of a whole bank must fit one LLRP parameter.
const MAX_USER_WORDS: usize = 1024;
/// Across the whole field: 128 MiB.
const MAX_TOTAL_USER_WORDS: usize = 64 << 20;
const MAX_LABEL_LEN: usize = 200;

/// Where a tag came from, and whether that entry chose its enrolment.
#[derive(Clone, Copy)]
struct Source<'a> {
    table: &'a Table<'a>,
    enrolment: Option<Enrolment>,
}

pub(super) fn tags<'a>(tables: &'a [Table<'a>]) -> Result<Vec<TagPlan>, Problem> {
    let (mut tags, mut sources, mut user_words) = (Vec::new(), Vec::new(), 0);
    for table in tables {
        let first = first_tag(table)?;
        let count = table.whole("count", 1..=Scenario::MAX_TAGS)?.unwrap_or(1);
        if tags.len() + count > Scenario::MAX_TAGS {
            let limit = Scenario::MAX_TAGS;
            return Err(table.problem("count", format_args!("takes the field past {limit} tags")));
        }
        user_words += count * first.chip.user_words;
        if user_words > MAX_TOTAL_USER_WORDS {
            return Err(table.problem("user_words", "takes the field's user memory past 128 MiB"));
        }
        push_series(table, first, count, &mut tags)?;
        let choices =
            [("yes", Enrolment::Active), ("no", Enrolment::No), ("revoked", Enrolment::Revoked)];
        sources.resize(tags.len(), Source { table, enrolment: table.choice("enroll", &choices)? });
    }
    let mut order: Vec<usize> = (0..tags.len()).collect();
    order.sort_by(|&a, &b| tags[a].epc.cmp(&tags[b].epc));
    for family in Vec::from_iter(order.chunk_by(|&a, &b| tags[a].epc == tags[b].epc)) {
        settle(family, &mut tags, &sources)?;
    }
    Ok(tags)
}

/// Chooses the original among tags that share an EPC, and fills in what the others copy from it.
fn settle(family: &[usize], tags: &mut [TagPlan], sources: &[Source<'_>]) -> Result<(), Problem> {
    let declared = |index: usize| sources[index].enrolment.is_some_and(|e| e != Enrolment::No);
    if let Some(&second) = family.iter().filter(|&&index| declared(index)).nth(1) {
        let text = format!("is given twice for EPC {}; enrol only one entry", tags[second].epc);
        return Err(sources[second].table.problem("enroll", text));
    }
    let honest = |tag: &TagPlan| tag.chip.is_honest();
    let rank = |&index: &usize| {
        let tag = &tags[index];
        (!declared(index), tag.scheme.is_none(), !honest(tag), sources[index].enrolment.is_some())
    };
    let Some(original) = family.iter().copied().min_by_key(rank) else { return Ok(()) };
    let tag = &mut tags[original];
    let usual = if tag.scheme.is_some() { Enrolment::Active } else { Enrolment::No };
    tag.enrolment = sources[original].enrolment.unwrap_or(usual);
    if tag.tid.is_empty() {
        tag.tid = tag.default_tid(0);
    }
    for (copy, &index) in (1..).zip(family.iter().filter(|&&index| index != original)) {
        let (tid, key) = (tags[original].tid.clone(), tags[original].key.clone());
        let same_scheme = tags[index].scheme == tags[original].scheme;
        let tag = &mut tags[index];
        if tag.tid.is_empty() {
            tag.tid = if honest(tag) { tag.default_tid(copy) } else { tid };
        }
        if tag.key.is_none() && same_scheme {
            tag.key = key;
        }
    }
    Ok(())
}

/// Adds `first` and the tags that follow it with consecutive EPCs and TIDs.
fn push_series(
    table: &Table<'_>,
    mut tag: TagPlan,
    count: usize,
    tags: &mut Vec<TagPlan>,
) -> Result<(), Problem> {
    let stagger = table.duration("stagger")?;
    let overflow = || table.problem("count", "runs past the last EPC or TID of that length");
    let mut epc = tag.epc.as_bytes().to_vec();
    for _ in 1..count {
        tags.push(tag.clone());
        increment(&mut epc).ok_or_else(overflow)?;
        tag.epc = Epc::new(&epc).map_err(|_| overflow())?;
        if !tag.tid.is_empty() {
            increment(&mut tag.tid).ok_or_else(overflow)?;
        }
        if let Some(stagger) = stagger {
            Arc::make_mut(&mut tag.placement).arrive += stagger;
        }
    }
    tags.push(tag);
    Ok(())
}

fn increment(number: &mut [u8]) -> Option<()> {
    let last = number.iter().rposition(|&byte| byte != 0xFF)?;
    number[last] += 1;
    number[last + 1..].fill(0);
    Some(())
}

fn first_tag(table: &Table<'_>) -> Result<TagPlan, Problem> {
    let model = table.parsed("chip", model)?;
    let epc = table.parsed("epc", str::parse)?.or(model.map(factory_epc));
    let epc = epc.ok_or_else(|| table.missing("epc"))?;
    let mut chip = chip(table, &epc, model)?;
    let needs_scheme = !chip.is_honest() || table.text("key")?.is_some();
    let scheme =
        table.parsed("scheme", scheme)?.or(needs_scheme.then(tagvouch_auth::default_scheme));
    processor::read(table, scheme, &mut chip)?;
    let mut tag = TagPlan::ordinary(epc, Arc::new(chip), Arc::new(placement(table)?));
    tag.scheme = scheme;
    if let Some(scheme) = scheme {
        if let Some(len) = scheme.epc_len().filter(|&len| len != epc.as_bytes().len()) {
            let text = format!("must have {} hex digits for {}", 2 * len, scheme.name());
            return Err(table.problem("epc", text));
        }
        tag.key = table.secret("key", scheme.key_len())?.and_then(|key| Key::new(&key).ok());
    }
    tag.label = table.text("label")?.map(str::to_owned);
    if tag.label.as_ref().is_some_and(|label| label.chars().count() > MAX_LABEL_LEN) {
        return Err(table.problem("label", format!("is longer than {MAX_LABEL_LEN} characters")));
    }
    tag.tid = words(table, "tid", MAX_TID_WORDS)?;
    tag.enroll_tid = table.flag("enroll_tid")?.unwrap_or(true) && !tag.is_private();
    tag.expect = table.parsed("expect", str::parse)?;
    Ok(tag)
}

fn model(name: &str) -> Result<&'static ChipModel, String> {
    ChipModel::named(name).ok_or_else(|| {
        let names = Vec::from_iter(ChipModel::all().iter().map(|model| model.name.as_str()));
        format!("{name:?} is not a chip; the chips are {}", names.join(", "))
    })
}

/// As on many blanks, it starts like the TID.
fn factory_epc(model: &ChipModel) -> Epc {
    let bytes = [&model.tids[0].to_be_bytes()[..], &1_u64.to_be_bytes()].concat();
    Epc::new(&bytes).expect("six whole words")
}

fn scheme(name: &str) -> Result<&'static dyn Scheme, String> {
    match tagvouch_auth::scheme(name) {
        None => Err(format!("{name:?} is not a scheme; {}", tagvouch_auth::scheme_hint(name))),
        Some(scheme) if tagvouch_auth::cards::is_card(scheme) => {
            Err(format!("{name:?} is a scheme of NFC cards, which no LLRP reader meets"))
        }
        Some(scheme) => Ok(scheme),
    }
}

/// Hex of at most `limit` whole words; empty if the key is absent.
fn words(table: &Table<'_>, key: &str, limit: usize) -> Result<Vec<u8>, Problem> {
    let bytes = table.parsed(key, hex::decode)?.unwrap_or_default();
    if !bytes.len().is_multiple_of(2) || bytes.len() > 2 * limit {
        return Err(table.problem(key, format!("must be at most {limit} words of 4 hex digits")));
    }
    Ok(bytes)
}

fn chip(table: &Table<'_>, epc: &Epc, model: Option<&'static ChipModel>) -> Result<Chip, Problem> {
    let default = Chip::default();
    let behaviours = [
        ("honest", Behaviour::Honest),
        ("wrong-key", Behaviour::WrongKey),
        ("replay", Behaviour::Replay),
        ("tamper", Behaviour::Tamper),
    ];
    let size = |key, contents: &[u8], limit: usize, usual: usize, bits: Option<usize>| {
        let needed = contents.len() / 2;
        match bits.map(|bits| bits / 16) {
            None => Ok(table.whole(key, needed..=limit)?.unwrap_or(usual.max(needed))),
            Some(words) if needed <= words => Ok(table.whole(key, words..=words)?.unwrap_or(words)),
            Some(words) => Err(table.problem("chip", format!("has only {words} for `{key}`"))),
        }
    };
    let (epc_bits, user_bits) = model.map(|model| (model.epc_bits, model.user_bits)).unzip();
    let lacked: &[&str] = match model.map(|model| model.passwords).unwrap_or_default() {
        PasswordLayout::Separate => &[],
        PasswordLayout::Shared => &["kill_password"],
        PasswordLayout::KillOnly => &["access_password"],
        PasswordLayout::None => &["kill_password", "access_password"],
    };
    if let Some(key) = lacked.iter().find(|key| matches!(table.text(key), Ok(Some(_)))) {
        return Err(table.problem(key, "has no place of its own on this chip"));
    }
    let password =
        |key| Ok(table.secret(key, 4)?.and_then(|bytes| bytes.try_into().ok()).unwrap_or_default());
    let user = words(table, "user", MAX_USER_WORDS)?;
    Ok(Chip {
        behaviour: table.choice("behaviour", &behaviours)?.unwrap_or(default.behaviour),
        epc_words: size(
            "epc_words",
            epc.as_bytes(),
            Epc::MAX_LEN / 2,
            default.epc_words,
            epc_bits,
        )?,
        user_words: size("user_words", &user, MAX_USER_WORDS, default.user_words, user_bits)?,
        model,
        afi: table.whole("afi", 0..=u8::MAX)?,
        user,
        kill_password: password("kill_password")?,
        access_password: password("access_password")?,
        locks: table
            .table("locks", LOCK_KEYS)?
            .map_or(Ok(default.locks), |it| locks(&it, default.locks))?,
        ..default
    })
}

fn locks(table: &Table<'_>, factory: Locks) -> Result<Locks, Problem> {
    let states = [
        ("unlocked", LockState::Unlocked),
        ("locked", LockState::Locked),
        ("permanently-unlocked", LockState::PermanentlyUnlocked),
        ("permanently-locked", LockState::PermanentlyLocked),
    ];
    let mut payload = LockPayload::default();
    for (key, field) in LOCK_KEYS.iter().filter_map(|key| Some((key, LockField::named(key)?))) {
        payload = payload.with(field, table.choice(key, &states)?.unwrap_or(factory.state(field)));
    }
    Ok(Locks::default().after(payload).unwrap_or(factory))
}

fn placement(table: &Table<'_>) -> Result<Placement, Problem> {
    let default = Placement::default();
    let arrive = table.duration("arrive")?.unwrap_or_default();
    let stay = table.duration("depart")?.map(|depart| depart.saturating_sub(arrive));
    if stay.is_some_and(|stay| stay.is_zero()) {
        return Err(table.problem("depart", "must be later than `arrive`"));
    }
    let repeat = table.period("repeat")?;
    if repeat.is_some_and(|repeat| stay.is_none_or(|stay| stay >= repeat)) {
        return Err(table.problem("repeat", "needs a `depart`, and must be longer than the stay"));
    }
    let mask = |ports: Vec<u16>| ports.iter().fold(0, |mask, port| mask | 1 << port);
    Ok(Placement {
        antennas: table.ports("antennas", PORTS)?.map_or(default.antennas, mask),
        rssi_dbm: table
            .number("rssi_dbm", -100.0..=0.0)?
            .map_or(default.rssi_dbm, |dbm| dbm as f32),
        speed_mps: table.number("speed_mps", -100.0..=100.0)?.unwrap_or(0.0) as f32,
        arrive,
        stay,
        repeat,
        lost_replies: table.number("lost_replies", 0.0..=1.0)?.unwrap_or(0.0),
        lost_answers: table.number("lost_answers", 0.0..=1.0)?.unwrap_or(0.0),
        cut_after: table.whole("cut_after", 1..=u32::MAX)?,
    })
}
