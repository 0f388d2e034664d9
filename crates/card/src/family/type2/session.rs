//! Reading and writing pages.

use super::{KINDS, PAGE, READ_PAGES, lock_page, size_codes};
use crate::family::Session;
use crate::wire::Wire;
use crate::{Dump, Error, Kind, Unsupported};

pub(super) struct Type2Session;

/// The size that a tag declares can be raised by anybody, and believing it would put data in lock
/// pages. So its last page must also answer.
pub(super) fn measure(wire: &mut Wire) -> Result<Kind, Error> {
    let declared = wire.read_up_to(3, READ_PAGES * PAGE)?.map(|container| container[2]);
    let largest = KINDS.iter().position(|kind| Some(size_codes(*kind).container) == declared);
    for kind in KINDS[..=largest.unwrap_or(KINDS.len() - 1)].iter().rev() {
        if wire.read_up_to(kind.units() - 1, READ_PAGES * PAGE)?.is_some() {
            return Ok(*kind);
        }
    }
    Err(Unsupported::Ultralight.into())
}

impl Session for Type2Session {
    fn longest_run(&self) -> usize {
        READ_PAGES
    }

    fn read(&mut self, wire: &mut Wire, run: &[usize]) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        // An Identiv 3700F gives one page, however many are asked for.
        while let Some(&page) = run.get(bytes.len() / PAGE) {
            let pages = wire.read_up_to(page, READ_PAGES * PAGE)?;
            bytes.extend_from_slice(&pages.ok_or_else(|| wire.denied("read", page))?);
        }
        bytes.truncate(run.len() * PAGE);
        Ok(bytes)
    }

    fn write(&mut self, wire: &mut Wire, run: &[usize], data: &[u8]) -> Result<(), Error> {
        for (&page, part) in run.iter().zip(data.chunks(PAGE)) {
            wire.write(page, part)?.ok_or_else(|| wire.denied("write", page))?;
        }
        let seen = self.read(wire, run)?;
        wire.check_read_back(run, &seen, data)
    }

    fn read_access(&mut self, wire: &mut Wire, _: &[usize]) -> Result<Dump, Error> {
        let mut dump = Dump::unknown(wire.kind);
        // The static lock bytes, and the dynamic ones with the page that begins the configuration.
        for first in [2, lock_page(wire.kind)] {
            dump.set(first, &self.read(wire, &[first, first + 1])?);
        }
        Ok(dump)
    }
}
