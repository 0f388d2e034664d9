use std::path::{Path, PathBuf};

use super::keys::{KeyList, KeyType, SectorKey};
use super::session::ClassicSession;
use super::trailers::Trailers;
use super::{ACCESS, sectors, trailer_of};
use crate::dump::write_file;
use crate::{Card, Dump, Error, Format, Kind, RekeyError};

const BEFORE: &str = "before.mct";
const AFTER: &str = "after.keys";
/// The file that holds one of the three lines below.
const STATE: &str = "state";
const TO_GIVEN: &str = "changing to given keys\n";
const TO_RANDOM: &str = "changing to random keys\n";
const FINISHED: &str = "finished\n";

/// A change of sector keys, with a folder from which it can be resumed. Access bits stay as they are.
///
/// The folder holds the card as it was, `before.mct`, the new keys, `after.keys`, and the
/// change's `state`.
#[derive(Debug)]
pub struct Rekey {
    folder: PathBuf,
    keys: KeyList,
    is_random: bool,
    /// The card as it was, if the folder exists.
    before: Option<Dump>,
}

impl Rekey {
    /// Resumes the change in `folder`, or else plans one to `keys`. A sector is changed if the list
    /// has both of its keys. A folder with a change to other keys is refused.
    pub fn new(folder: &Path, keys: KeyList) -> Result<Self, Error> {
        let rekey = Self::resume_or_plan(folder, keys.clone())?;
        let planned = |slot: Option<_>| slot.and_then(|(sector, key)| rekey.keys.get(sector, key));
        if rekey.is_resumed() && !keys.iter().all(|(slot, key)| planned(slot) == Some(key)) {
            return Err(taken(folder, "a change to other keys"));
        }
        Ok(rekey)
    }

    /// The new keys that a user's list stands for: its own for each sector, or else one key or a
    /// pair of keys A and B for them all.
    pub fn keys_from(list: KeyList, kind: Kind) -> Result<KeyList, RekeyError> {
        let general = list.iter().filter(|(slot, _)| slot.is_none()).map(|(_, key)| key);
        let has_both = |sector| KeyType::BOTH.iter().all(|&key| list.get(sector, key).is_some());
        let (a, b) = match Vec::from_iter(general)[..] {
            [] if sectors(kind).any(has_both) => return Ok(list),
            [] => return Err(RekeyError::NoPair),
            [both] => (both, both),
            [a, b] => (a, b),
            ref more => return Err(RekeyError::TooManyKeys(more.len())),
        };
        Ok(KeyList::for_each_sector(kind, |_, key| if key == KeyType::A { a } else { b }.clone()))
    }

    fn resume_or_plan(folder: &Path, keys: KeyList) -> Result<Self, Error> {
        let mut rekey = Self { folder: folder.into(), keys, is_random: false, before: None };
        if rekey.key_file().exists() {
            rekey.keys = KeyList::load(&rekey.key_file())?;
            rekey.before = Some(Dump::load(&folder.join(BEFORE))?.0);
        }
        Ok(rekey)
    }

    /// Resumes an unfinished change to random keys in `folder`, or else plans one. A folder with
    /// any other change is refused, since its keys are not the fresh ones that were asked for.
    pub fn random(folder: &Path, kind: Kind) -> Result<Self, Error> {
        let keys = KeyList::for_each_sector(kind, |_, _| SectorKey::random());
        let rekey = Self::resume_or_plan(folder, keys)?;
        if rekey.is_resumed() && Self::is_finished(folder) {
            return Err(taken(folder, "a finished change"));
        }
        if rekey.is_resumed() && !has_state(folder, TO_RANDOM) {
            return Err(taken(folder, "an unfinished change to other keys"));
        }
        Ok(Self { is_random: true, ..rekey })
    }

    /// Whether `folder` holds a change that went through to its end.
    pub fn is_finished(folder: &Path) -> bool {
        has_state(folder, FINISHED)
    }

    /// Whether the folder held a change already, whose keys then count.
    pub fn is_resumed(&self) -> bool {
        self.before.is_some()
    }

    /// The file that holds the new keys.
    pub fn key_file(&self) -> PathBuf {
        self.folder.join(AFTER)
    }

    /// Checks every sector, saves the folder, and then writes. Returns how many sectors changed.
    pub fn run(&self, card: &mut Card) -> Result<usize, Error> {
        if let Some(before) = &self.before {
            if before.known(0).is_some() && !card.is_card_of(before) {
                return Err(taken(&self.folder, "another card's change"));
            }
            card.add_keys_of(before);
        }
        ClassicSession::of(card)?.0.keyring.add(self.keys.clone());
        let now = card.dump()?;
        let (mut trailers, mut lost) = (Trailers::default(), None);
        for sector in sectors(now.kind()) {
            let [Some(a), Some(b)] = KeyType::BOTH.map(|key| self.keys.get(sector, key)) else {
                continue;
            };
            let access: Option<Vec<u8>> =
                now.unit(trailer_of(sector))[ACCESS].iter().copied().collect();
            let Some(access) = access else {
                lost = Some(sector);
                if self.is_resumed() { continue } else { return Err(Error::NoKey(sector)) }
            };
            trailers.add(&now, sector, [&a.0[..], &access, &b.0].concat().into())?;
        }
        if !self.is_resumed() {
            self.save(&now)?;
        }
        trailers.write(card)?;
        if let Some(sector) = lost {
            return Err(RekeyError::SectorLost { backup: self.folder.join(BEFORE), sector }.into());
        }
        self.set_state(FINISHED)?;
        Ok(trailers.count())
    }

    /// The keys go last, since their file marks the folder as complete.
    fn save(&self, now: &Dump) -> Result<(), Error> {
        std::fs::create_dir_all(&self.folder)
            .map_err(|cause| RekeyError::NoFolder { folder: self.folder.clone(), cause })?;
        now.check_replaces(&self.folder.join(BEFORE))
            .map_err(|_| taken(&self.folder, "a before.mct that would be lost"))?;
        now.save(&self.folder.join(BEFORE), Format::Mct)?;
        self.set_state(if self.is_random { TO_RANDOM } else { TO_GIVEN })?;
        write_file(&self.key_file(), self.keys.to_table().as_bytes())
    }

    fn set_state(&self, state: &str) -> Result<(), Error> {
        write_file(&self.folder.join(STATE), state.as_bytes())
    }
}

fn taken(folder: &Path, holds: &'static str) -> Error {
    RekeyError::FolderTaken { folder: folder.into(), holds }.into()
}

fn has_state(folder: &Path, state: &str) -> bool {
    std::fs::read_to_string(folder.join(STATE)).is_ok_and(|text| text.trim() == state.trim())
}
