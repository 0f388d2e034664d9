//! Reading and writing pages.

use super::{GET_VERSION, KINDS, PAGE, READ_PAGES, READ_SIGNATURE, lock_page, message, size_codes};
use crate::family::{Answers, Session};
use crate::wire::Wire;
use crate::{Dump, Error, Kind};

/// In the answer to GET_VERSION.
const ULTRALIGHT: u8 = 3;

pub(super) struct Type2Session;

/// The size that a tag declares can be raised by anybody, and believing it would put data in lock
/// pages. So its last page must also answer.
pub(super) fn measure(wire: &mut Wire, answers: &mut Answers) -> Result<Option<Kind>, Error> {
    let declared = wire.read_up_to(3, READ_PAGES * PAGE)?.map(|container| container[2]);
    let largest = KINDS.iter().position(|kind| Some(size_codes(*kind).container) == declared);
    for kind in KINDS[..=largest.unwrap_or(KINDS.len() - 1)].iter().rev() {
        let Some(end) = wire.read_up_to(kind.units() - 1, READ_PAGES * PAGE)? else { continue };
        // An Ultralight AES has an NTAG213's last page too, but does not go on from there to its UID.
        let may_go_on = *kind == Kind::NTAG213 && end.get(PAGE..PAGE + 3) != wire.uid.get(..3);
        let is_ultralight = may_go_on && version(wire, answers)?.get(2) == Some(&ULTRALIGHT);
        return Ok((!is_ultralight).then_some(*kind));
    }
    Ok(None)
}

/// Empty if the chip has none, or the reader cannot ask.
pub(crate) fn version<'a>(wire: &mut Wire, answers: &'a mut Answers) -> Result<&'a [u8], Error> {
    if answers.version.is_none() {
        let version = wire.frame_if_able(&[GET_VERSION], "get the version")?;
        answers.version = Some(version.unwrap_or_default().to_vec());
    }
    Ok(answers.version.as_deref().unwrap_or_default())
}

pub(crate) fn signature(wire: &mut Wire, length: usize) -> Result<Option<Vec<u8>>, Error> {
    let signature = wire.frame_if_able(&[READ_SIGNATURE, 0], "read the signature")?;
    Ok(signature.filter(|it| it.len() == length).map(|it| it.to_vec()))
}

pub(crate) fn read_pages(wire: &mut Wire, run: &[usize]) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    // An Identiv 3700F gives one page, however many are asked for.
    while let Some(&page) = run.get(bytes.len() / PAGE) {
        let pages = wire.read_up_to(page, READ_PAGES * PAGE)?;
        bytes.extend_from_slice(&pages.ok_or_else(|| wire.denied("read", page))?);
    }
    bytes.truncate(run.len() * PAGE);
    Ok(bytes)
}

impl Session for Type2Session {
    fn longest_run(&self) -> usize {
        READ_PAGES
    }

    fn read(&mut self, wire: &mut Wire, run: &[usize]) -> Result<Vec<u8>, Error> {
        read_pages(wire, run)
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

    fn read_message(&mut self, wire: &mut Wire) -> Result<Option<Vec<u8>>, Error> {
        message::read_message(self, wire)
    }

    fn write_message(
        &mut self,
        wire: &mut Wire,
        message: &[u8],
        overwrite: bool,
    ) -> Result<(), Error> {
        message::write_message(self, wire, message, overwrite)
    }

    fn signature(&mut self, wire: &mut Wire) -> Result<Option<Vec<u8>>, Error> {
        signature(wire, 32)
    }
}
