//! A `[[reader]]` table: who the reader is, and the gateway's [`ReaderOptions`].

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use tagvouch_gateway::{
    Alarm, Group, Kind, OPTIONS, ReaderOption, ReaderOptions, ReaderSpec, Simulator,
    virtual_scenario,
};
use tagvouch_link::Address;
use toml::{Spanned, Value};

use super::fault::Fault;
use super::values::Parsed;

/// Several times what a Gen2 reader can singulate.
const DEFAULT_MAX_RATE: NonZeroU32 = NonZeroU32::new(10_000).unwrap();
const NAME_LIMIT: usize = 255;
const IDENTITY_KEYS: [&str; 4] = ["name", "address", "listen", "peer"];
const MAX_RATE: &str = "max_rate";
const PLACE: &str = "place";

/// A table's keys, each with its place in the file.
pub(super) type Table = Spanned<BTreeMap<String, Spanned<Value>>>;

/// Everything about one reader. A reload leaves it alone if this is unchanged.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ReaderConfig {
    pub(crate) name: Arc<str>,
    pub(crate) direction: Direction,
    pub(crate) options: ReaderOptions,
    pub(crate) alarms: Vec<Alarm>,
    pub(crate) place: Option<Arc<str>>,
    pub(crate) relays: Vec<Relay>,
    /// Verdicts a second.
    pub(crate) max_rate: NonZeroU32,
}

/// A rule's part that the service carries out, since the reader's own run cannot: its output is
/// another reader's, or its cause is a tag in two places.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Relay {
    pub(crate) alarm: Alarm,
    pub(crate) two_places: bool,
    /// The reader that has the output.
    pub(crate) output: Arc<str>,
}

/// Which end opens the link.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Direction {
    /// We dial it.
    Outbound(ReaderSpec),
    /// It dials `listen`. `peer` is the name in its certificate in lower case or, over plain TCP,
    /// its IP address.
    Inbound { listen: Address, peer: String },
    /// A PC/SC reader, by a part of its name or as `virtual:FILE`.
    Card(String),
}

impl Direction {
    /// The address that we dial or that it dials, unless it is virtual or for cards.
    pub(crate) fn address(&self) -> Option<&Address> {
        match self {
            Self::Outbound(spec) => spec.address(),
            Self::Inbound { listen, .. } => Some(listen),
            Self::Card(_) => None,
        }
    }

    pub(crate) fn is_card(&self) -> bool {
        matches!(self, Self::Card(_))
    }

    pub(crate) fn is_virtual(&self) -> bool {
        match self {
            Self::Card(name) => virtual_scenario(name).is_some(),
            other => other.address().is_none(),
        }
    }
}

impl ReaderConfig {
    pub(super) fn new(name: Arc<str>, direction: Direction, options: ReaderOptions) -> Self {
        Self {
            name,
            direction,
            options,
            alarms: Vec::new(),
            place: None,
            relays: Vec::new(),
            max_rate: DEFAULT_MAX_RATE,
        }
    }

    /// Reads a table, fills its gaps from `defaults`, and checks the whole.
    pub(super) fn read(
        table: &Table,
        defaults: &Table,
        folder: &Path,
        simulator: &dyn Simulator,
    ) -> Result<Self, Fault> {
        let (name, direction) = identity(table, folder, simulator)?;
        check_name(&name).map_err(|problem| Fault::at(table, problem))?;
        let is_for_llrp = |key: &&String| OPTIONS.iter().any(|option| option.name == *key);
        if let Some(key) = table.get_ref().keys().find(is_for_llrp).filter(|_| direction.is_card())
        {
            return Err(Fault::at(
                table,
                format!("{key} is for an LLRP reader, not a card reader"),
            ));
        }
        let is_secure = direction.address().is_some_and(Address::is_secure);
        let has_cert = table.get_ref().contains_key("cert");
        let is_inherited = |option: &ReaderOption| match option.group {
            Group::Tls => is_secure && !(has_cert && option.name == "key"),
            _ => true,
        };
        let mut options = ReaderOptions::default();
        set_options(&mut options, defaults, folder, is_inherited)?;
        set_options(&mut options, table, folder, |_| true)?;
        if !is_secure && options.tls() != Default::default() {
            let problem = "certificates play no part in this reader's link; use llrps://";
            return Err(Fault::at(table, problem));
        }
        options.check().map_err(|error| Fault::at(table, error))?;
        let max_rate = get(table, MAX_RATE)?.or(get(defaults, MAX_RATE)?);
        let max_rate = max_rate.unwrap_or(DEFAULT_MAX_RATE);
        let place = get(table, PLACE)?.or(get(defaults, PLACE)?);
        Ok(Self { max_rate, place, ..Self::new(name, direction, options) })
    }

    /// Checks all of `[defaults]`, even what no reader inherits.
    pub(super) fn check_defaults(defaults: &Table) -> Result<(), Fault> {
        if IDENTITY_KEYS.iter().any(|key| defaults.get_ref().contains_key(*key)) {
            let problem =
                "name, address, listen and peer belong in a [[reader]], not in [defaults]";
            return Err(Fault::at(defaults, problem));
        }
        get::<NonZeroU32>(defaults, MAX_RATE)?;
        set_options(&mut ReaderOptions::default(), defaults, Path::new(""), |_| true)
    }

    /// Why the two cannot both run.
    pub(super) fn clash_with(&self, other: &Self) -> Option<String> {
        use Direction::{Card, Inbound, Outbound};
        let name = &other.name;
        match (&self.direction, &other.direction) {
            (Outbound(ours), Outbound(theirs)) => {
                let address = ours.address().filter(|ours| Some(*ours) == theirs.address())?;
                Some(format!("{name:?} is at {address} too, and a reader takes one client"))
            }
            (Inbound { listen, peer }, Inbound { listen: theirs, peer: their_peer })
                if listen == theirs =>
            {
                if peer == their_peer {
                    return Some(format!("{name:?} also calls {listen} as {peer:?}"));
                }
                (self.options.tls() != other.options.tls())
                    .then(|| format!("{name:?} also calls {listen}, so it needs the same TLS keys"))
            }
            (Card(ours), Card(theirs)) if ours.eq_ignore_ascii_case(theirs) => {
                Some(format!("{name:?} is the same card reader"))
            }
            _ => None,
        }
    }
}

pub(super) fn check_name(name: &str) -> Result<(), String> {
    if name.trim().is_empty() || name.len() > NAME_LIMIT || name.contains(char::is_control) {
        return Err(format!("a name has 1 to {NAME_LIMIT} bytes, and no control characters"));
    }
    Ok(())
}

fn identity(
    table: &Table,
    folder: &Path,
    simulator: &dyn Simulator,
) -> Result<(Arc<str>, Direction), Fault> {
    let fault = |problem: &str| Fault::at(table, problem);
    let (name, peer) = (get::<String>(table, "name")?, get::<String>(table, "peer")?);
    let address = get::<String>(table, "address")?.unwrap_or_default();
    if let Some((_, reader)) =
        address.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("pcsc"))
    {
        if peer.is_some() || table.get_ref().contains_key("listen") {
            return Err(fault("a card reader has neither listen nor peer"));
        }
        let name = name.map_or("cards".into(), Arc::from);
        return Ok((name, Direction::Card(super::card_reader_in(folder, reader))));
    }
    match (get::<Parsed<ReaderSpec>>(table, "address")?, get::<Parsed<Address>>(table, "listen")?) {
        (Some(_), None) if peer.is_some() => {
            Err(fault("peer goes with listen; allow or pin says whom a dialled address must be"))
        }
        (Some(Parsed(mut spec)), None) => {
            spec.locate(simulator, folder).map_err(|error| Fault::at(table, error))?;
            Ok((name.map_or_else(|| spec.name(), Arc::from), Direction::Outbound(spec)))
        }
        (None, Some(Parsed(listen))) => {
            let name = name.or(peer.clone());
            let name = name.ok_or_else(|| fault("a reader that dials in needs a name"))?;
            let peer = peer.as_ref().unwrap_or(&name);
            let peer = if listen.is_secure() {
                peer.to_lowercase()
            } else {
                let no_ip = |_| fault("over plain TCP, peer must be the reader's IP address");
                peer.parse::<IpAddr>().map_err(no_ip)?.to_canonical().to_string()
            };
            Ok((name.into(), Direction::Inbound { listen, peer }))
        }
        _ => Err(fault("give a reader either address, which we dial, or listen, which it dials")),
    }
}

fn get<T: DeserializeOwned>(table: &Table, key: &str) -> Result<Option<T>, Fault> {
    let read = |value: &Spanned<Value>| {
        T::deserialize(value.get_ref().clone()).map_err(|error| Fault::of_toml(value, &error))
    };
    table.get_ref().get(key).map(read).transpose()
}

fn set_options(
    options: &mut ReaderOptions,
    table: &Table,
    folder: &Path,
    is_wanted: impl Fn(&ReaderOption) -> bool,
) -> Result<(), Fault> {
    let own_keys = IDENTITY_KEYS.iter().chain([&MAX_RATE, &PLACE]).copied();
    for (key, value) in table.get_ref() {
        match OPTIONS.iter().find(|option| option.name == key) {
            Some(option) if is_wanted(option) => {
                let values = match value.get_ref() {
                    Value::Array(values) if option.is_list => values,
                    one => std::slice::from_ref(one),
                };
                let texts: Option<Vec<_>> =
                    values.iter().map(|one| as_text(one, option.kind, folder)).collect();
                let wrong =
                    || Fault::at(value, format!("{key}: expected {}", expected(option.kind)));
                options
                    .set(key, texts.ok_or_else(wrong)?)
                    .map_err(|error| Fault::at(value, error))?;
            }
            None if !own_keys.clone().any(|own| own == key) => {
                let keys = Vec::from_iter(own_keys.chain(OPTIONS.iter().map(|option| option.name)));
                let problem = format!("unknown field `{key}`, expected one of {}", keys.join(", "));
                return Err(Fault::at(value, problem));
            }
            _ => {}
        }
    }
    Ok(())
}

/// The value as the command line would have it, if it is of the right kind.
fn as_text(value: &Value, kind: Kind, folder: &Path) -> Option<OsString> {
    use Kind::*;
    match (value, kind) {
        (Value::String(path), Path) => Some(folder.join(path).into()),
        (Value::String(text), Time | Port | Text) => Some(text.into()),
        (Value::Integer(number), Whole | Number | Time | Port) => Some(number.to_string().into()),
        (Value::Float(number), Number | Time) => Some(number.to_string().into()),
        _ => None,
    }
}

fn expected(kind: Kind) -> &'static str {
    match kind {
        Kind::Whole => "a whole number, without quotes",
        Kind::Number => "a number, without quotes",
        Kind::Time => "seconds, or a time such as \"500ms\"",
        Kind::Port => "a port's number, or text such as \"1=low\"",
        Kind::Path => "a path in quotes",
        Kind::Text => "text in quotes",
    }
}
