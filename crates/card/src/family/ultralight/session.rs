//! Authenticating, and the pages behind that.

use zeroize::Zeroizing;

use super::{AUTHENTICATE, DATA, LOCK_PAGE, MORE, Model, PAGE, Protection, READ, WRITE};
use crate::channel::{FrameMacs, is_rotation};
use crate::family::{Session, type2};
use crate::secure::SecureSession;
use crate::wire::Wire;
use crate::{Dump, Error, SecureError};

pub(super) struct UltralightSession {
    pub(super) model: Model,
    /// `None` while the pages are taken to be unprotected.
    pub(super) key: Option<Zeroizing<[u8; 16]>>,
    /// It holds unless the card has halted.
    is_authenticated: bool,
    pub(super) macs: Option<FrameMacs>,
    refusal: Option<SecureError>,
}

impl UltralightSession {
    pub(super) fn new(model: Model) -> Self {
        Self { model, key: None, is_authenticated: false, macs: None, refusal: None }
    }

    /// Makes the next command select the card again, which is when it takes up a new key or
    /// configuration.
    pub(super) fn start_over(&mut self, wire: &mut Wire, key: Option<&[u8; 16]>) {
        wire.halted = true;
        self.key = key.map(|key| Zeroizing::new(*key));
        self.macs = None;
        self.is_authenticated = false;
    }

    pub(super) fn enter(&mut self, wire: &mut Wire) -> Result<(), Error> {
        let Some(key) = self.key.clone().filter(|_| !self.is_authenticated || wire.halted) else {
            return Ok(());
        };
        if let Some(refusal) = self.refusal.clone() {
            return Err(refusal.into());
        }
        let outcome =
            self.authenticate(wire, &key, &Zeroizing::new(rand::random::<[u8; 16]>())[..]);
        if let Err(Error::Secure(refusal)) = &outcome {
            self.refusal = Some(refusal.clone());
        }
        outcome
    }

    /// A reader reports a refusal just as it does a card at the edge of its field, so a refusal of the
    /// enrolled key is asked about once more.
    pub(super) fn enter_or_confirm(&mut self, wire: &mut Wire) -> Result<(), Error> {
        match self.enter(wire) {
            Err(Error::Secure(_)) => {
                self.refusal = None;
                self.enter(wire)
            }
            entered => entered,
        }
    }

    /// `random` starts with our random number.
    pub(super) fn authenticate(
        &mut self,
        wire: &mut Wire,
        key: &[u8; 16],
        random: &[u8],
    ) -> Result<(), Error> {
        self.is_authenticated = false;
        let mut handshake = self.model.handshake(key);
        let a = &random[..handshake.nonce_len()];
        let first = wire.frame(&[AUTHENTICATE, 0], "authenticate")?;
        let answered = first.and_then(|first| handshake.answer(first.strip_prefix(&[MORE])?, a));
        let Some((b, answer)) = answered else {
            return Err(refusal(wire, SecureError::NoAuthentication));
        };
        let second = wire.frame(&[&[MORE], &answer[..]].concat(), "the next frame")?;
        let proof = second.and_then(|second| handshake.open(second.strip_prefix(&[0])?, a.len()));
        if !proof.is_some_and(|proof| is_rotation(&proof, a)) {
            return Err(refusal(wire, SecureError::WrongKey));
        }
        // Provisioning switches the MACs on in the same write as the protection.
        self.macs = (self.model == Model::Aes).then(|| FrameMacs::new(&handshake.key, a, &b));
        self.is_authenticated = true;
        wire.has_authenticated = true;
        Ok(())
    }

    /// A frame of a session with MACs. `None` if the card refuses it.
    pub(super) fn sealed_frame(
        &mut self,
        wire: &mut Wire,
        frame: &[u8],
        meaning: &'static str,
    ) -> Result<Option<Vec<u8>>, Error> {
        let Some(macs) = &mut self.macs else { return Ok(None) };
        let Some(answer) = wire.frame(&macs.seal(frame), meaning)? else { return Ok(None) };
        Ok(Some(macs.open(&answer).ok_or(SecureError::Altered(meaning))?.into()))
    }

    /// Writes a page without reading it back, which the pages of keys do not allow.
    pub(super) fn write_page(
        &mut self,
        wire: &mut Wire,
        page: usize,
        data: &[u8],
    ) -> Result<(), Error> {
        self.enter(wire)?;
        let written = match self.macs {
            Some(_) => self
                .sealed_frame(wire, &[&[WRITE, page as u8], data].concat(), "write a page")?
                .map(drop),
            None => wire.write(page, data)?.map(drop),
        };
        written.ok_or_else(|| wire.denied("write", page))
    }

    pub(super) fn configuration(&mut self, wire: &mut Wire) -> Result<[u8; 8], Error> {
        let page = self.model.configuration_page();
        let pages = self.read(wire, &[page, page + 1])?;
        Ok(std::array::from_fn(|at| pages[at]))
    }

    /// The page that switches the protection on or off is written last.
    pub(super) fn protect(&mut self, wire: &mut Wire, protection: Protection) -> Result<(), Error> {
        let (page, old) = (self.model.configuration_page(), self.configuration(wire)?);
        let new = self.model.configured(old, protection);
        for (index, (old, new)) in old.chunks(PAGE).zip(new.chunks(PAGE)).enumerate().rev() {
            if old != new {
                self.write_page(wire, page + index, new)?;
            }
        }
        Ok(())
    }
}

/// The error of a card that is still there.
fn refusal(wire: &mut Wire, cause: SecureError) -> Error {
    wire.halted = true;
    wire.wake().err().unwrap_or(cause.into())
}

impl Session for UltralightSession {
    fn longest_run(&self) -> usize {
        type2::READ_PAGES
    }

    fn read(&mut self, wire: &mut Wire, run: &[usize]) -> Result<Vec<u8>, Error> {
        self.enter(wire)?;
        if self.macs.is_none() {
            return type2::read_pages(wire, run);
        }
        let pages = self.sealed_frame(wire, &[READ, run[0] as u8], "read four pages")?;
        let pages = pages.and_then(|pages| pages.get(..PAGE * run.len()).map(Vec::from));
        pages.ok_or_else(|| wire.denied("read", run[0]))
    }

    fn write(&mut self, wire: &mut Wire, run: &[usize], data: &[u8]) -> Result<(), Error> {
        for (&page, part) in run.iter().zip(data.chunks(PAGE)) {
            self.write_page(wire, page, part)?;
        }
        let seen = self.read(wire, run)?;
        wire.check_read_back(run, &seen, data)
    }

    fn read_access(&mut self, wire: &mut Wire, _: &[usize]) -> Result<Dump, Error> {
        let mut dump = Dump::unknown(wire.kind);
        for page in [2, LOCK_PAGE] {
            dump.set(page, &self.read(wire, &[page])?);
        }
        Ok(dump)
    }

    /// A phone has no key, so it must do without ours too.
    fn read_message(&mut self, wire: &mut Wire) -> Result<Option<Vec<u8>>, Error> {
        wire.halted |= std::mem::take(&mut self.is_authenticated);
        crate::card::allowed(type2::read_message(&mut Self::new(self.model), wire))
            .map(Option::flatten)
    }

    fn write_message(
        &mut self,
        wire: &mut Wire,
        message: &[u8],
        overwrite: bool,
    ) -> Result<(), Error> {
        type2::write_message(self, wire, message, overwrite)?;
        if self.key.is_some() {
            self.protect(wire, self.provisioned(false))?;
        }
        Ok(())
    }

    fn signature(&mut self, wire: &mut Wire) -> Result<Option<Vec<u8>>, Error> {
        if self.model == Model::C {
            return Ok(None);
        }
        wire.halted |= std::mem::take(&mut self.is_authenticated);
        type2::signature(wire, 48)
    }

    fn secure(&mut self) -> Option<&mut dyn SecureSession> {
        Some(self)
    }
}

impl UltralightSession {
    pub(super) fn provisioned(&self, covers_reads: bool) -> Protection {
        Protection {
            first_page: DATA.start as u8,
            covers_reads,
            has_macs: self.model == Model::Aes,
        }
    }
}
