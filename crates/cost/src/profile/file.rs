//! The TOML format of a profile.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use serde::Deserialize;
use tagvouch_auth::Via;
use tagvouch_crypto::Algorithm;
use tagvouch_gen2::air::{Encoding, LinkTiming};
use tagvouch_report::Source;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::values::{Amount, Word, plain};
use super::{BackendRates, Power, Profile, Timed, find_built_in, names};
use crate::air::Air;
use crate::curve::Curve;

/// What is wrong, and at which byte of the text.
pub(super) struct Problem {
    pub(super) offset: Option<usize>,
    pub(super) text: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Option<Amount>,
    description: Option<String>,
    based_on: Option<Spanned<String>>,
    carriers: Option<Spanned<Vec<Word<Via>>>>,
    reader: ReaderTable,
    air: AirTable,
    tag: TagTable,
    primitives: PrimitivesTable,
    backend: BackendTable,
    link: LinkTable,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct ReaderTable {
    source: Option<Word<Source>>,
    read_ms: Option<Curve>,
    write_ms: Option<Curve>,
    start_ms: Option<Amount>,
    failure_percent: Option<Spanned<Amount>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct AirTable {
    tari_us: Option<Spanned<Amount>>,
    blf_khz: Option<Spanned<Amount>>,
    coding: Option<Word<Encoding>>,
    data_one_taris: Option<Spanned<Amount>>,
    reader_time_percent: Option<Spanned<Amount>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct TagTable {
    source: Option<Word<Source>>,
    write_word_ms: Option<Amount>,
    answer_word_ms: Option<Amount>,
    power_uw: Option<Amount>,
    write_power_uw: Option<Amount>,
    processor_power_uw: Option<Amount>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
struct PrimitivesTable {
    source: Option<Word<Source>>,
    other_ms: Option<Amount>,
    ml_kem_ms: Option<Amount>,
    ms: BTreeMap<Word<Algorithm>, Curve>,
    decrypt_ms: BTreeMap<Word<Algorithm>, Curve>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct BackendTable {
    trial_ns: Option<Amount>,
    look_up_us: Option<Amount>,
    store_ms: Option<Amount>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct LinkTable {
    round_trip_ms: Option<Amount>,
}

/// A file, and then each one that it is based on. The first that has a key gives its value.
struct Layers(Vec<File>);

pub(super) fn profile(name: &str, text: &str) -> Result<Profile, Problem> {
    let layers = Layers::parse(text)?;
    let amount = |pick: fn(&File) -> Option<Amount>| layers.get(pick).map(|amount| amount.0);
    let write_word = layers.get(|file| sourced(file.tag.write_word_ms, file.tag.source));
    let failure_percent =
        layers.within("failure_percent", 0.0..=90.0, |file| &file.reader.failure_percent)?;
    Ok(Profile {
        name: name.into(),
        description: layers.0[0].description.clone().unwrap_or_default(),
        carriers: layers.carriers()?,
        timed: layers.timed()?,
        failure_rate: failure_percent.unwrap_or(0.0) / 100.0,
        air: layers.air()?,
        write_word: write_word.ok_or_else(|| missing("write_word_ms", "tag"))?,
        answer_word: layers.get(|file| sourced(file.tag.answer_word_ms, file.tag.source)),
        power: Power {
            uw: amount(|file| file.tag.power_uw),
            write_uw: amount(|file| file.tag.write_power_uw),
            processor_uw: amount(|file| file.tag.processor_power_uw),
        },
        primitives: layers.primitives(),
        other_primitive: layers.get(|it| sourced(it.primitives.other_ms, it.primitives.source)),
        ml_kem: layers.get(|it| sourced(it.primitives.ml_kem_ms, it.primitives.source)),
        backend: BackendRates {
            trial_ms: amount(|file| file.backend.trial_ns).unwrap_or(0.0) / 1e6,
            look_up_ms: amount(|file| file.backend.look_up_us).unwrap_or(0.0) / 1e3,
            store_ms: amount(|file| file.backend.store_ms).unwrap_or(0.0),
        },
        round_trip_ms: amount(|file| file.link.round_trip_ms).unwrap_or(0.0),
    })
}

impl Layers {
    fn parse(text: &str) -> Result<Self, Problem> {
        let file = parse_file(text)?;
        let Some(base) = &file.based_on else { return Ok(Self(vec![file])) };
        let unknown = || at(base, format!("`based_on` must be one of {}", names()));
        let mut layers = Self::parse(find_built_in(base.get_ref()).ok_or_else(unknown)?.1)?;
        layers.0.insert(0, file);
        Ok(layers)
    }

    fn get<'a, T>(&'a self, pick: impl Fn(&'a File) -> Option<T>) -> Option<T> {
        self.0.iter().find_map(pick)
    }

    fn within(
        &self,
        key: &str,
        range: RangeInclusive<f64>,
        pick: fn(&File) -> &Option<Spanned<Amount>>,
    ) -> Result<Option<f64>, Problem> {
        match self.get(|file| pick(file).as_ref()) {
            Some(value) if !range.contains(&value.get_ref().0) => {
                Err(at(value, format!("`{key}` must be from {} to {}", range.start(), range.end())))
            }
            value => Ok(value.map(|value| value.get_ref().0)),
        }
    }

    fn carriers(&self) -> Result<Vec<Via>, Problem> {
        match self.get(|file| file.carriers.as_ref()) {
            None => Ok(vec![Via::Authenticate, Via::Mailbox]),
            Some(list) if list.get_ref().is_empty() => {
                Err(at(list, "`carriers` must list authenticate, mailbox or both"))
            }
            Some(list) => Ok(list.get_ref().iter().map(|word| word.0).collect()),
        }
    }

    fn timed(&self) -> Result<Option<Timed>, Problem> {
        let read =
            self.get(|file| Some((file.reader.read_ms.clone()?, source(file.reader.source))));
        let write =
            self.get(|file| Some((file.reader.write_ms.clone()?, source(file.reader.source))));
        match (read, write) {
            (None, None) => Ok(None),
            (None, _) => Err(missing("read_ms", "reader")),
            (_, None) => Err(missing("write_ms", "reader")),
            (Some((read, one)), Some((write, other))) => {
                let source = if one == other { one } else { Source::Modelled };
                let start_ms = self.get(|file| file.reader.start_ms).map(|amount| amount.0);
                Ok(Some(Timed { read, write, source, start_ms, are_whole: true }))
            }
        }
    }

    fn air(&self) -> Result<Air, Problem> {
        let tari_us = self.within("tari_us", 6.25..=25.0, |file| &file.air.tari_us)?;
        let blf_khz = self.within("blf_khz", 40.0..=640.0, |file| &file.air.blf_khz)?;
        let data_one = self.within("data_one_taris", 1.5..=2.0, |file| &file.air.data_one_taris)?;
        let percent =
            self.within("reader_time_percent", 100.0..=1e4, |file| &file.air.reader_time_percent)?;
        let thousandths = |value: f64| (1e3 * value).round() as u32;
        let link = LinkTiming::new(
            thousandths(tari_us.ok_or_else(|| missing("tari_us", "air"))?),
            thousandths(blf_khz.ok_or_else(|| missing("blf_khz", "air"))?),
            self.get(|file| file.air.coding).ok_or_else(|| missing("coding", "air"))?.0,
        );
        let link = link.and_then(|link| link.with_data_one(thousandths(data_one.unwrap_or(2.0))));
        Ok(Air {
            link: link.expect("these are Gen2's ranges"),
            reader_time_percent: percent.unwrap_or(LinkTiming::READER_TIME_PERCENT.into()),
        })
    }

    fn primitives(&self) -> BTreeMap<(Algorithm, bool), (Curve, Source)> {
        let mut primitives = BTreeMap::new();
        for File { primitives: table, .. } in self.0.iter().rev() {
            for (decrypt, times) in [(false, &table.ms), (true, &table.decrypt_ms)] {
                for (&Word(algorithm), curve) in times {
                    primitives.insert((algorithm, decrypt), (curve.clone(), source(table.source)));
                }
            }
        }
        primitives
    }
}

fn parse_file(text: &str) -> Result<File, Problem> {
    let problem = |lead: &str, error: toml::de::Error| Problem {
        offset: error.span().map(|span| span.start),
        text: format!("{lead}{}", error.message().trim().replace('\n', "; ")),
    };
    let mut document =
        DeTable::parse(text).map_err(|error| problem("this is not valid TOML: ", error))?;
    make_keys_plain(document.get_mut())?;
    // Before the rest, whose keys another version may have changed.
    if let Some(version) = document.get_ref().get("version")
        && text[version.span()].trim_matches(['"', '\'']).trim().parse() != Ok(1.0)
    {
        return Err(at(version, "`version` must be 1, the only one that this release reads"));
    }
    File::deserialize(Deserializer::from(document)).map_err(|error| problem("", error))
}

fn make_keys_plain(table: &mut DeTable<'_>) -> Result<(), Problem> {
    let mut seen = BTreeSet::new();
    for (key, mut value) in std::mem::take(table) {
        if let DeValue::Table(inner) = value.get_mut() {
            make_keys_plain(inner)?;
        }
        let name = plain(key.get_ref());
        if !seen.insert(name.replace('_', "")) {
            return Err(at(&key, format!("`{name}` is spelled in two ways; keep one")));
        }
        table.insert(Spanned::new(key.span(), name.into()), value);
    }
    Ok(())
}

/// A figure of unstated origin is only a model.
fn source(stated: Option<Word<Source>>) -> Source {
    stated.map_or(Source::Modelled, |word| word.0)
}

fn sourced(ms: Option<Amount>, stated: Option<Word<Source>>) -> Option<(f64, Source)> {
    Some((ms?.0, source(stated)))
}

fn at<T>(value: &Spanned<T>, text: impl Into<String>) -> Problem {
    Problem { offset: Some(value.span().start), text: text.into() }
}

fn missing(key: &str, table: &str) -> Problem {
    let text = format!("[{table}] needs `{key}`; add it, or be `based_on` a profile that has it");
    Problem { offset: None, text }
}
