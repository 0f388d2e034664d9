//! Finds every chip in a field, with its TID.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, RangeInclusive};
use std::time::{Duration, Instant};

use tagvouch_auth::{AES_TAM1, TID, TID_MAC};
use tagvouch_gen2::chips::Cipher;
use tagvouch_gen2::{Bank, Epc};
use tagvouch_llrp::client::{Access, Capabilities, Radio, Target};
use tagvouch_llrp::types::ImpinjEnableExtensions;
use tagvouch_text::hex;

use super::inventory::Inventory;
use super::{Found, Selection, Tag, TagError};
use crate::{Carrier, Connection, Error};

const MAC_WORDS: u16 = 4;
/// A field that shows no new EPC for this long has been read.
const QUIET_TIME: Duration = Duration::from_secs(2);
/// How long to look again for a chip that is not in the table, to try its user memory.
const PROBE_TIME: Duration = Duration::from_millis(300);

/// The chips that a reader has seen.
#[derive(Debug)]
pub struct Scan {
    /// Several chips may show one EPC.
    pub chips: BTreeMap<Epc, Vec<Found>>,
    /// Whether new EPCs had stopped coming before the end.
    pub is_settled: bool,
    reader: Capabilities,
    radio: Radio,
}

/// A chip, and what it can prove through one reader.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Identified {
    pub epc: String,
    pub tid: Option<String>,
    /// Its name in the table of chips.
    pub chip: Option<&'static str>,
    pub chip_title: Option<&'static str>,
    /// The strongest first.
    pub schemes: Vec<&'static str>,
    /// What keeps it from a stronger one.
    pub note: Option<&'static str>,
}

/// Ways to a TID, the quickest first. The first tag for which one fails moves a scan on to the next.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    FastId,
    OneRead,
    Pieces,
}

impl Scan {
    /// Takes inventory for the shortest of `times`, and on up to the longest while new EPCs keep
    /// coming. It tells `progress` of each how many there are.
    pub async fn run(
        connection: &mut Connection,
        radio: &Radio,
        times: RangeInclusive<Duration>,
        mut progress: impl FnMut(usize),
    ) -> Result<Self, Error> {
        let reader = connection.set_specs_aside().await?;
        let has_fast_id = reader.maker.is_impinj()
            && connection.attempt(ImpinjEnableExtensions::default().to_custom()).await?;
        let mut way = if has_fast_id { Way::FastId } else { Way::OneRead };
        let [mut end, latest_end] = [times.start(), times.end()].map(|time| Instant::now() + *time);
        let (mut chips, mut last_new) = (BTreeMap::<_, Vec<_>>::new(), Instant::now());
        while let Some(timeout) = end.checked_duration_since(Instant::now()) {
            let (mut radio, present_way) = (radio.clone(), way);
            radio.fast_id = way == Way::FastId;
            let reads = match way {
                Way::FastId => None,
                Way::OneRead => Some(Found::read_at_once()),
                Way::Pieces => Some(Found::read_in_pieces()),
            };
            let access = reads.map(|reads| Access::new(Target::All, reads));
            let inventory = Inventory { reader: &reader, radio: &radio, access, timeout };
            let ran = inventory.run(connection, |epc, tag| {
                if !radio.wants(tag.epc) {
                    return ControlFlow::Continue(None);
                }
                let mut found = Found::of(epc, tag);
                match (way, tag.measurements().tid) {
                    (Way::FastId, Some(tid @ [_, ..])) => {
                        found = Found { epc, tid: tid.into(), tid_is_whole: true };
                    }
                    (Way::FastId, _) => way = Way::OneRead,
                    (Way::OneRead, _) if found.tid_is_whole && found.tid.is_empty() => {
                        found.tid_is_whole = false;
                        way = Way::Pieces;
                    }
                    _ => {}
                }
                let count = chips.len();
                found.join(chips.entry(epc).or_default());
                if chips.len() > count {
                    last_new = Instant::now();
                    end = end.max(latest_end.min(last_new + QUIET_TIME));
                    progress(chips.len());
                }
                if way == present_way {
                    ControlFlow::Continue(Some(end.saturating_duration_since(Instant::now())))
                } else {
                    ControlFlow::Break(())
                }
            });
            match ran.await {
                Err(Error::Refused { .. }) if present_way == Way::FastId => way = Way::OneRead,
                ran => drop(ran?),
            }
        }
        let is_settled = end >= last_new + QUIET_TIME;
        Ok(Self { chips, is_settled, reader, radio: radio.clone() })
    }

    /// Names each chip, and the schemes that it supports through this reader.
    pub async fn identify(&self, connection: &mut Connection) -> Result<Vec<Identified>, TagError> {
        let can_authenticate = Carrier::Auto.form(&self.reader, connection.version())?.is_some();
        let mut identified = Vec::new();
        for chip in self.chips.values().flatten() {
            let model = chip.model();
            let has_aes = model.is_some_and(|model| model.cipher == Some(Cipher::Aes128));
            let has_room = match model {
                Some(model) => model.user_bits >= 16 * usize::from(MAC_WORDS),
                None => chip.has_serial() && self.has_room_for_mac(connection, chip).await?,
            };
            let schemes = [
                (AES_TAM1, has_aes && can_authenticate),
                (TID_MAC, chip.has_serial() && has_room),
                (TID, chip.has_serial()),
            ];
            let notes = [
                (!chip.tid_is_whole, "its TID could not be read; move it closer"),
                (!chip.has_serial(), "its TID has no serial"),
                (has_aes && !can_authenticate, "aes-tam1 needs a reader with Authenticate"),
                (
                    model.is_some_and(|it| has_aes && it.key.is_none()),
                    "its maker must load its key",
                ),
                (
                    model.is_some_and(|it| !has_aes && it.cipher.is_some()),
                    "its cipher is not supported",
                ),
            ];
            identified.push(Identified {
                epc: chip.epc.to_string(),
                tid: (!chip.tid.is_empty()).then(|| hex::encode(&chip.tid)),
                chip: model.map(|model| model.name.as_str()),
                chip_title: model.map(|model| model.title.as_str()),
                schemes: schemes.iter().filter(|it| it.1).map(|it| it.0.name()).collect(),
                note: notes.into_iter().find_map(|(applies, note)| applies.then_some(note)),
            });
        }
        Ok(identified)
    }

    async fn has_room_for_mac(
        &self,
        connection: &mut Connection,
        chip: &Found,
    ) -> Result<bool, TagError> {
        let selection = Selection::of(chip, &self.radio, PROBE_TIME);
        let mut tag = Tag::new(connection, self.reader.clone(), selection, chip.clone());
        match tag.read(Bank::User, 0, MAC_WORDS).await {
            Err(error @ TagError::Reader(_)) => Err(error),
            read => Ok(read.is_ok()),
        }
    }
}
