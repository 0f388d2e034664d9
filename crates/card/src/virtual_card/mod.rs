//! A card and its reader in software.

mod frames;
mod simulation;

use std::path::Path;
use std::time::Duration;

pub(crate) use simulation::{
    Command, REFUSED, Reply, Simulation, UNSUPPORTED, WRONG_LENGTH, garbled,
};
use strum::{EnumString, VariantNames};

use crate::classic::SectorKey;
use crate::family::Chip;
use crate::wire::DONE;
use crate::{Dialect, Dump, Error, RequestError, Transport};

/// A card on a reader. It enforces keys, access bits and lock bits, halts after any refusal, and
/// keeps the data sheet's time.
#[derive(Debug)]
pub struct VirtualCard {
    chip: Box<dyn Chip>,
    simulation: Simulation,
    name: String,
    /// How many more APDUs succeed, and what becomes of a write in the next.
    pull: Option<(u32, Tear)>,
    is_gone: bool,
}

/// What becomes of a block whose write is cut short.
#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = RequestError, parse_err_fn = RequestError::unknown_name::<Self>)]
pub enum Tear {
    /// It keeps its old contents.
    Old,
    /// It has the new contents, though the reader never hears so.
    New,
    /// It holds neither. In a transfer of several blocks, the middle one is hit.
    Damaged,
}

impl VirtualCard {
    /// A card with this memory, on an ACR1252U. What the dump does not know cannot be read.
    pub fn new(dump: Dump) -> Self {
        Self::on_reader(dump, Dialect::Acr1252)
    }

    /// The same on a reader that understands only this dialect.
    pub fn on_reader(dump: Dump, dialect: Dialect) -> Self {
        let name = format!("virtual {}", dialect.name());
        let chip = dump.kind().family.chip();
        let mut simulation = Simulation::new(dump, dialect);
        simulation.select();
        Self { chip, simulation, name, pull: None, is_gone: false }
    }

    /// Runs `job` on the card in a dump file, and then saves what changed, even if the job failed.
    /// On Unix, jobs on files in one folder take turns, as PC/SC transactions do.
    pub(crate) fn with_file<T>(
        path: &Path,
        dialect: Dialect,
        job: impl FnOnce(&mut Self) -> T,
    ) -> Result<T, Error> {
        // The file itself is replaced when it is saved, and a lock on it would go with it.
        let folder = std::fs::File::open(tagvouch_text::file::folder_of(path));
        let _turn = folder.inspect(|folder| drop(folder.lock()));
        let (dump, format) = Dump::load(path)?;
        let mut card = Self::on_reader(dump.clone(), dialect);
        let outcome = job(&mut card);
        if *card.dump() != dump {
            card.dump().save(path, format)?;
        }
        Ok(outcome)
    }

    /// Takes the card away during the APDU with this number, counting from 1 and from now.
    pub fn pull_at(&mut self, apdu: u32, tear: Tear) {
        self.pull = Some((apdu.saturating_sub(1), tear));
    }

    pub fn dump(&self) -> &Dump {
        &self.simulation.dump
    }

    /// Whether the reader holds any key but the factory's.
    pub fn reader_holds_a_key(&self) -> bool {
        self.simulation.slots.values().any(|key| *key != SectorKey::FACTORY)
    }

    fn answer(&mut self, apdu: &[u8]) -> Reply {
        match *apdu {
            [0xFF, 0xCA, 0, 0, _] => self.chip.shown_uid(&self.simulation.dump).ok_or(REFUSED),
            [0xFF, 0 | 0xC2, ..] => frames::answer(&mut *self.chip, &mut self.simulation, apdu),
            [0xFF, 0x82, p1, p2, 6, ref key @ ..] => self.simulation.load_key(p1, p2, key),
            _ => self.chip.answer(&mut self.simulation, apdu),
        }
    }
}

impl Transport for VirtualCard {
    fn name(&self) -> &str {
        &self.name
    }

    fn atr(&self) -> Vec<u8> {
        let kind = self.dump().kind();
        kind.family.atr(kind)
    }

    fn transmit(&mut self, apdu: &[u8]) -> Result<Vec<u8>, Error> {
        if self.is_gone {
            return Err(Error::Removed);
        }
        self.simulation.tear = self.pull.take_if(|(left, _)| *left == 0).map(|(_, tear)| tear);
        self.pull = self.pull.map(|(left, tear)| (left - 1, tear));
        let done = |data: Vec<u8>| [&data[..], &DONE.to_be_bytes()].concat();
        let is_for_chip = apdu.first() != Some(&0xFF);
        let passed_on = is_for_chip.then(|| self.chip.answer_unwrapped(&mut self.simulation, apdu));
        let reply = passed_on.flatten();
        let reply = reply.unwrap_or_else(|| self.answer(apdu).map_or_else(Vec::from, done));
        self.is_gone = self.simulation.tear.is_some();
        // This is how pcsc-lite reports a card that leaves during a command.
        Ok(if self.is_gone { Vec::new() } else { reply })
    }

    fn reselect(&mut self) -> Result<(), Error> {
        if self.is_gone {
            return Err(Error::Removed);
        }
        self.simulation.select();
        self.chip.reset();
        Ok(())
    }

    fn modelled_time(&self) -> Option<Duration> {
        Some(self.simulation.time)
    }
}

impl Tear {
    pub const ALL: &[Self] = &[Self::Old, Self::New, Self::Damaged];
}
