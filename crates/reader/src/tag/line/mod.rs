//! An encoding line: each blank that arrives alone gets the next serial of a GTIN, and is provisioned.

mod arrivals;
mod outputs;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tagvouch_gen2::gs1::{self, Product};
use tagvouch_gen2::{Epc, EpcPrefix, Pc};
use tagvouch_llrp::client::{Access, AuthenticateForm, Capabilities, Radio, Target};
use tagvouch_registry::Registry;
use tagvouch_text::hex;

use super::found::may_pass;
use super::inventory::Inventory;
use super::{Found, Provisioned, Provisioning, Refusal, Selection, Tag, TagError};
use crate::Connection;
use arrivals::Arrivals;
use outputs::Outputs;

/// The longest that a step looks for a blank.
const LOOK_TIME: Duration = Duration::from_millis(300);
/// How often a tag that keeps falling silent is taken up again.
const MOST_TRIES: u8 = 5;
/// Tags to pass over are forgotten past this many, and then looked up again.
const MOST_PASSED_OVER: usize = 100_000;
const SGTIN_96_LEN: usize = 12;
/// A line's antenna sees few tags, and a small round is a quick one.
const POPULATION: u16 = 2;
/// Impinj's Monza chips leave the factory with an SGTIN that starts so.
const IMPINJ_FACTORY_EPC: [u8; 6] = [0x30, 0x08, 0x33, 0xB2, 0xDD, 0xD9];

/// What a line makes, and how it is wired.
#[derive(Debug, Clone)]
pub struct Encoding {
    pub product: Product,
    /// The lowest serial to give.
    pub first_serial: u64,
    /// The scheme, the label and the locks. The line chooses each EPC.
    pub provisioning: Provisioning,
    /// How blanks' EPCs start. If empty, any tag is a blank that has no GS1 or ISO identifier.
    pub blanks: Vec<EpcPrefix>,
    pub radio: Radio,
    /// A tag that does not answer within this time has left.
    pub timeout: Duration,
    /// How long to wait for the next blank; zero for ever.
    pub wait: Duration,
    pub pass_output: Option<u16>,
    pub reject_output: Option<u16>,
    pub pulse: Duration,
}

/// The last word on one tag.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Encoded {
    /// The EPC that it was given or, if it was not touched, the one that it showed.
    pub epc: String,
    pub tid: String,
    /// `done` or `rejected`.
    pub result: &'static str,
    pub chip: Option<&'static str>,
    pub locked: bool,
    /// Why it was rejected.
    pub reason: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LineNews {
    Tag(Encoded),
    /// A blank has left unfinished. It is finished if it returns, and otherwise rejected at the end.
    Left(Encoded),
    /// A tag that is not enrolled is somebody's product, and no blank.
    NoBlank(Epc),
}

/// Call [`step`](Self::step) until enough are [`done`](Self::done), and then
/// [`finish`](Self::finish), however the steps ended.
pub struct Line {
    encoding: Encoding,
    registry: Registry,
    reader: Capabilities,
    form: Option<AuthenticateForm>,
    arrivals: Arrivals,
    outputs: Outputs,
    /// Enrolled tags, rejected ones and other people's.
    passed_over: HashSet<Found>,
    /// By TID: the rejection that stands unless the tag returns, and its tries so far.
    unfinished: BTreeMap<Vec<u8>, (Encoded, u8)>,
    done: u64,
    last_blank: Instant,
    news: Vec<LineNews>,
}

impl Encoding {
    pub fn new(product: Product, provisioning: Provisioning) -> Self {
        Self {
            product,
            first_serial: 1,
            provisioning,
            blanks: Vec::new(),
            radio: Radio::default(),
            timeout: Duration::from_millis(250),
            wait: Duration::from_secs(30),
            pass_output: None,
            reject_output: None,
            pulse: Duration::from_millis(50),
        }
    }

    /// Another length is a slip, unless the site has both. Then their serials must not meet.
    fn check_prefix_length(&mut self, registry: &Registry) -> Result<(), TagError> {
        let is_in_use = registry.last_enrolled(&self.product)?.is_some();
        for other in self.product.split_otherwise() {
            match registry.last_enrolled(&other)? {
                Some(last) if is_in_use => self.first_serial = self.first_serial.max(last + 1),
                Some(_) => return Err(Refusal::OtherPrefixLength(other.prefix_digits()).into()),
                None => {}
            }
        }
        Ok(())
    }

    fn looks_blank(&self, epc: &Epc, pc: Option<Pc>) -> bool {
        if !self.blanks.is_empty() {
            return self.blanks.iter().any(|start| start.matches(epc.as_bytes()));
        }
        let is_named = pc.and_then(Pc::afi).is_some() || gs1::uri(epc).is_some();
        !is_named || epc.as_bytes().starts_with(&IMPINJ_FACTORY_EPC)
    }
}

impl Line {
    /// Checks the reader and the link, and touches no tag.
    pub async fn start(
        connection: &mut Connection,
        registry: Registry,
        mut encoding: Encoding,
    ) -> Result<Self, TagError> {
        encoding.check_prefix_length(&registry)?;
        let reader = connection.set_specs_aside().await?;
        let form = encoding.provisioning.check(connection, &reader)?;
        for port in [encoding.pass_output, encoding.reject_output].into_iter().flatten() {
            if !(1..=reader.outputs).contains(&port) {
                return Err(Refusal::NoOutput(port).into());
            }
            connection.set_outputs(&[(port, false)]).await?;
        }
        // In any other session a tag would answer only the first step.
        encoding.radio.session = 0;
        encoding.radio.population = POPULATION;
        Ok(Self {
            outputs: Outputs::new(encoding.pulse),
            encoding,
            registry,
            reader,
            form,
            arrivals: Arrivals::default(),
            passed_over: HashSet::new(),
            unfinished: BTreeMap::new(),
            done: 0,
            last_blank: Instant::now(),
            news: Vec::new(),
        })
    }

    /// How many tags it has finished.
    pub fn done(&self) -> u64 {
        self.done
    }

    /// What has happened since the last call.
    pub fn take_news(&mut self) -> Vec<LineNews> {
        std::mem::take(&mut self.news)
    }

    /// Looks for a moment, and encodes a blank if one is alone in the field.
    pub async fn step(&mut self, connection: &mut Connection) -> Result<(), TagError> {
        if self.outputs.time_left() == Some(Duration::ZERO) {
            self.outputs.lower(connection).await?;
        }
        let blank = self.look(connection).await?;
        let now = Instant::now();
        let since =
            if blank.is_some() { Some(now) } else { now.checked_sub(self.encoding.timeout) };
        for chip in since.map(|since| self.arrivals.take_gone(since)).unwrap_or_default() {
            let reason = "it left too soon: a blank must be alone in the field for a moment first, \
                          which takes longer among other tags; lower the power";
            self.keep_unfinished(connection, &chip, chip.epc, reason.into()).await?;
        }
        if let Some((chip, antenna)) = blank {
            self.encode(connection, chip, antenna).await?;
            self.last_blank = Instant::now();
        }
        if let Some(crowd) = self.arrivals.crowd() {
            let name = |chip: &&Found| format!("{} (TID {})", chip.epc, hex::encode(&chip.tid));
            return Err(TagError::SeveralBlanks(crowd.iter().take(5).map(name).collect()));
        }
        let wait = self.encoding.wait;
        if !wait.is_zero() && self.last_blank.elapsed() > wait {
            return Err(TagError::NoBlank(wait));
        }
        Ok(())
    }

    /// Rejects the tags that never returned, and lets the last pulse end.
    pub async fn finish(&mut self, connection: &mut Connection) {
        let unfinished = std::mem::take(&mut self.unfinished).into_values();
        self.news.extend(unfinished.map(|(rejected, _)| LineNews::Tag(rejected)));
        tokio::time::sleep(self.outputs.time_left().unwrap_or_default()).await;
        // If the link is lost, the step that met that has said so.
        let _ = self.outputs.lower(connection).await;
    }

    async fn look(
        &mut self,
        connection: &mut Connection,
    ) -> Result<Option<(Found, Option<u16>)>, TagError> {
        let (reader, radio) = (self.reader.clone(), self.encoding.radio.clone());
        let access = Some(Access::new(Target::All, Found::read_at_once()));
        let timeout = self.outputs.time_left().unwrap_or(LOOK_TIME).min(LOOK_TIME);
        let (mut blanks, mut outcome) = (HashMap::new(), Ok(None));
        let inventory = Inventory { reader: &reader, radio: &radio, access, timeout };
        let looked = inventory.run(connection, |epc, tag| {
            let chip = Found::of(epc, tag);
            let known = blanks.get(&chip).copied().map(Ok);
            match known.unwrap_or_else(|| self.is_to_encode(&chip, tag.pc.map(Pc))) {
                Ok(false) => self.arrivals.handle_any(&chip),
                Ok(true) if self.arrivals.handle_blank(Instant::now(), &chip, tag.antenna) => {
                    outcome = Ok(Some((chip, tag.antenna)));
                }
                Ok(true) => drop(blanks.insert(chip, true)),
                Err(error) => outcome = Err(error),
            }
            if matches!(outcome, Ok(None)) {
                ControlFlow::Continue(None)
            } else {
                ControlFlow::Break(())
            }
        });
        looked.await?;
        outcome
    }

    /// A write that broke off can leave any EPC, even an enrolled one. So the TID decides.
    fn is_to_encode(&mut self, chip: &Found, pc: Option<Pc>) -> Result<bool, TagError> {
        if self.passed_over.contains(chip) {
            return Ok(false);
        }
        let record = self.registry.get(&chip.epc)?;
        let is_other_chip = |tid: &Vec<u8>| tid.iter().zip(&chip.tid).any(|(a, b)| a != b);
        let may_be_enrolled = record.as_ref().is_some_and(|it| !it.tid.iter().any(is_other_chip));
        if !may_be_enrolled && chip.has_serial() && self.registry.unfinished(&chip.tid)?.is_some() {
            return Ok(true);
        }
        if record.is_none() && self.encoding.looks_blank(&chip.epc, pc) {
            return Ok(true);
        }
        if record.is_none() && chip.tid_is_whole {
            self.news.push(LineNews::NoBlank(chip.epc));
        }
        self.pass_over(chip.clone());
        Ok(false)
    }

    fn pass_over(&mut self, chip: Found) {
        if self.passed_over.len() == MOST_PASSED_OVER {
            self.passed_over.clear();
        }
        self.passed_over.insert(chip);
    }

    async fn encode(
        &mut self,
        connection: &mut Connection,
        chip: Found,
        antenna: Option<u16>,
    ) -> Result<(), TagError> {
        self.outputs.lower(connection).await?;
        let mut selection = Selection::of(&chip, &self.encoding.radio, self.encoding.timeout);
        selection.radio.antennas = antenna.map_or(selection.radio.antennas, |one| vec![one]);
        let mut tag = Tag::new(connection, self.reader.clone(), selection, chip.clone());
        let mut epc = chip.epc;
        let outcome = self.provision(&mut tag, &mut epc).await;
        let is_passing = matches!(outcome, Err(TagError::NotFound(_)))
            || matches!(outcome, Err(TagError::Failed { failure, .. }) if may_pass(failure));
        let tries = self.unfinished.get(&chip.tid).map_or(0, |(_, tries)| *tries) + 1;
        let (encoded, output) = match outcome {
            Ok(Provisioned { is_locked: locked, .. }) => {
                self.done += 1;
                (Encoded { locked, ..Encoded::of(&chip, epc, None) }, self.encoding.pass_output)
            }
            Err(error @ TagError::Reader(_)) => {
                let rejected =
                    Encoded::of(&chip, epc, Some("the line stopped before it was finished".into()));
                self.unfinished.insert(chip.tid, (rejected, tries));
                return Err(error);
            }
            Err(error) => {
                let reason = match error {
                    TagError::NotFound(_) => "it left before it was finished".into(),
                    other => other.to_string(),
                };
                if is_passing && tries < MOST_TRIES {
                    return self.keep_unfinished(connection, &chip, epc, reason).await;
                }
                self.pass_over(chip.clone());
                self.pass_over(Found { epc, ..chip.clone() });
                (Encoded::of(&chip, epc, Some(reason)), self.encoding.reject_output)
            }
        };
        self.unfinished.remove(&chip.tid);
        self.news.push(LineNews::Tag(encoded));
        Ok(self.outputs.raise(connection, output).await?)
    }

    /// `epc` becomes the tag's new one as soon as it has a serial.
    async fn provision(&self, tag: &mut Tag<'_>, epc: &mut Epc) -> Result<Provisioned, TagError> {
        let Encoding { product, first_serial, provisioning: wanted, .. } = &self.encoding;
        let (registry, tid) = (&self.registry, tag.chip.tid.clone());
        let examined = tag.examine(wanted.scheme, SGTIN_96_LEN).await?;
        if !examined.is_blank() && registry.unfinished(&tid)?.is_none() {
            return Err(Refusal::NotBlank.into());
        }
        let reserved = registry.reserve(&tid, product, wanted.scheme, *first_serial)?;
        if reserved.gtin != product.gtin() || reserved.scheme != wanted.scheme.name() {
            return Err(Refusal::BegunOtherwise(reserved.into()).into());
        }
        *epc = reserved.epc;
        let entry = tag.entry(registry, wanted, reserved.epc)?;
        tag.finish(registry, wanted, entry, (examined, self.form)).await
    }

    async fn keep_unfinished(
        &mut self,
        connection: &mut Connection,
        chip: &Found,
        epc: Epc,
        reason: String,
    ) -> Result<(), TagError> {
        let rejected = Encoded::of(chip, epc, Some(reason));
        let tries = self.unfinished.get(&chip.tid).map_or(0, |(_, tries)| *tries);
        self.unfinished.insert(chip.tid.clone(), (rejected.clone(), MOST_TRIES.min(tries + 1)));
        self.news.push(LineNews::Left(rejected));
        Ok(self.outputs.raise(connection, self.encoding.reject_output).await?)
    }
}

impl Encoded {
    fn of(chip: &Found, epc: Epc, reason: Option<String>) -> Self {
        Self {
            epc: epc.to_string(),
            tid: hex::encode(&chip.tid),
            result: if reason.is_some() { "rejected" } else { "done" },
            chip: chip.model().map(|model| model.name.as_str()),
            locked: false,
            reason,
        }
    }
}
