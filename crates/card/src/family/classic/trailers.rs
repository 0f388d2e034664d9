use std::ops::Range;

use zeroize::Zeroizing;

use super::access::AccessBits;
use super::keys::{KeyType, SectorKey};
use super::session::ClassicSession;
use super::{ACCESS, sectors, trailer_of};
use crate::{Card, Dump, Error};

/// New trailers that the card's access bits allow, each with its sector and the key that writes it.
#[derive(Default)]
pub(crate) struct Trailers(Vec<(usize, KeyType, Zeroizing<Vec<u8>>)>);

impl Trailers {
    /// Those that make a card like `wanted`.
    pub(crate) fn between(now: &Dump, wanted: &Dump) -> Result<Self, Error> {
        let mut trailers = Self::default();
        for sector in sectors(now.kind()) {
            if let Some(trailer) = wanted.known(trailer_of(sector)) {
                trailers.add(now, sector, trailer.into())?;
            }
        }
        Ok(trailers)
    }

    /// Adds a trailer, unless the card has it now.
    pub(super) fn add(
        &mut self,
        now: &Dump,
        sector: usize,
        trailer: Zeroizing<Vec<u8>>,
    ) -> Result<(), Error> {
        let old = now.unit(trailer_of(sector));
        let keeps = |range: Range<usize>| range.into_iter().all(|at| old[at] == Some(trailer[at]));
        let keeps_keys = KeyType::BOTH.into_iter().all(|key| keeps(key.range()));
        if keeps_keys && keeps(ACCESS) {
            return Ok(());
        }
        AccessBits::of_trailer(&trailer).ok_or(Error::InconsistentAccess(sector))?;
        let bits = AccessBits::of(now, sector).ok_or(Error::NoKey(sector))?;
        let may = |key: &KeyType| {
            (keeps_keys || bits.write_keys().includes(*key))
                && (keeps(ACCESS) || bits.write_access().includes(*key))
        };
        let denied = || Error::Denied(format!("change the trailer of sector {sector}"));
        let key = KeyType::BOTH.into_iter().find(may).ok_or_else(denied)?;
        SectorKey::of(now, sector, key).ok_or(Error::NoKey(sector))?;
        self.0.push((sector, key, trailer));
        Ok(())
    }

    pub(crate) fn count(&self) -> usize {
        self.0.len()
    }

    /// The sectors whose access bits could never be changed again.
    pub(crate) fn permanent(&self) -> Vec<usize> {
        let is_permanent = |it| AccessBits::of_trailer(it).is_some_and(AccessBits::is_permanent);
        let permanent = self.0.iter().filter(|(.., trailer)| is_permanent(trailer));
        permanent.map(|(sector, ..)| *sector).collect()
    }

    pub(crate) fn write(&self, card: &mut Card) -> Result<(), Error> {
        for (sector, key, trailer) in &self.0 {
            let (session, wire) = ClassicSession::of(card)?;
            session.write_trailer(wire, *sector, *key, trailer)?;
        }
        Ok(())
    }
}
