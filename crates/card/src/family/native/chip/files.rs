//! A chip's commands on files, each under its access rights.

use std::ops::Range;

use super::{Outcome, Run, Status, Step, codes, sent, status};
use crate::Tear;
use crate::channel::Mode;
use crate::family::native::{FREE, File, NEVER, number, three_bytes};
use crate::virtual_card::garbled;

const HEADER_LEN: usize = 7;

impl Run<'_> {
    pub(crate) fn file(&mut self, number: u8) -> Result<&mut File, Status> {
        self.application().file(number).ok_or(status::NO_FILE)
    }

    pub(super) fn file_settings(&mut self, header: &[u8]) -> Result<Vec<u8>, Status> {
        let &[number] = header else { return Err(status::LENGTH) };
        let file = self.file(number)?;
        let (rights, mirrors) = file.settings.split_at(3);
        Ok([&[file.is_backup.into()], rights, &three_bytes(file.data.len()), mirrors].concat())
    }

    /// `check` gets the new settings, perhaps with padding, and the file's size. It gives those to keep.
    pub(crate) fn change_file_settings(
        &mut self,
        body: &[u8],
        check: impl FnOnce(&Self, &[u8], usize) -> Result<Vec<u8>, Status>,
    ) -> Outcome {
        let number = *body.first().ok_or(status::LENGTH)?;
        let rights = [self.file(number)?.right_to_change(), NEVER];
        let mode = self.mode_under(rights, Mode::Full)?;
        self.securely(&sent(codes::CHANGE_FILE_SETTINGS, body, 1, mode)?, 3, |run, data| {
            let size = run.file(number)?.data.len();
            let settings = check(run, data, size)?;
            let file = run.file(number)?;
            file.settings = settings[..].into();
            file.taps = 0;
            run.card.program(settings.len());
            Ok(Vec::new())
        })
    }

    pub(crate) fn read_file(&mut self, code: u8, body: &[u8]) -> Outcome {
        let (number, range, mode) = self.stretch(body, false)?;
        self.securely(&sent(code, body, HEADER_LEN, mode)?, 0, |run, _| {
            Ok(run.contents(number)?[range].into())
        })
    }

    pub(crate) fn write_file(&mut self, code: u8, body: &[u8]) -> Outcome {
        let (number, range, mode) = self.stretch(body, true)?;
        let (sent, length) = (sent(code, body, HEADER_LEN, mode)?, range.len());
        let channel = self.live.session.as_ref().map(|(_, channel)| channel);
        let expected = channel.map_or(length, |channel| channel.sealed_len(length, mode));
        if sent.data.len() < expected && code == codes::WRITE {
            return Ok(Step::Incomplete);
        }
        if sent.data.len() != expected {
            return Err(status::LENGTH);
        }
        self.securely(&sent, length, |run, data| {
            run.store(number, range.start, &data[..length]).map(|()| Vec::new())
        })
    }

    /// The file as this reader sees it.
    pub(super) fn contents(&mut self, number: u8) -> Result<Vec<u8>, Status> {
        if self.slot().is_none()
            && self.live.shown.as_ref().is_none_or(|(shown, _)| *shown != number)
        {
            self.live.shown = self.model.mirrored(self, number)?.map(|bytes| (number, bytes));
        }
        let stored = self.file(number)?.data.to_vec();
        Ok(self.live.shown.clone().map_or(stored, |(_, bytes)| bytes))
    }

    /// The bytes must lie within the file.
    pub(super) fn store(&mut self, number: u8, offset: usize, bytes: &[u8]) -> Result<(), Status> {
        self.card.program(bytes.len());
        let file =
            self.state.applications[self.live.application].file(number).ok_or(status::NO_FILE)?;
        if file.is_backup {
            let draft = self.live.drafts.entry(number).or_insert_with(|| file.data.to_vec());
            draft[offset..][..bytes.len()].copy_from_slice(bytes);
            return Ok(());
        }
        self.live.is_torn = self.card.tear == Some(Tear::Damaged);
        let written = if self.live.is_torn { garbled(bytes) } else { bytes.into() };
        file.data[offset..][..bytes.len()].copy_from_slice(&written);
        Ok(())
    }

    /// The file, the bytes and the mode of a read or a write that is allowed.
    fn stretch(&mut self, body: &[u8], writes: bool) -> Result<(u8, Range<usize>, Mode), Status> {
        let &[file_number, a, b, c, d, e, f] = body.first_chunk().ok_or(status::LENGTH)?;
        let file = self.file(file_number)?;
        let (rights, mode, size) =
            (file.rights(writes), Mode::of_file(file.settings[0]), file.data.len());
        let mode = self.mode_under(rights, mode)?;
        let (start, length) = (number([a, b, c]), number([d, e, f]));
        let end = if length == 0 && !writes { size } else { start + length };
        if start >= end || end > size {
            return Err(status::OUT_OF_BOUNDS);
        }
        Ok((file_number, start..end, mode))
    }

    /// The `mode` if a key gives access, and plain if only free access does.
    pub(crate) fn mode_under(&self, rights: [u8; 2], mode: Mode) -> Result<Mode, Status> {
        match self.slot() {
            Some(slot) if rights.contains(&slot) => Ok(mode),
            _ if rights.contains(&FREE) => Ok(Mode::Plain),
            _ if rights == [NEVER; 2] => Err(status::DENIED),
            _ => Err(status::NOT_AUTHENTICATED),
        }
    }
}
