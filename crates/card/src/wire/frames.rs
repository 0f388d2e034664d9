//! A storage card's own commands, which a reader passes on only inside a wrapper.

use super::{Answer, DONE, Wire};
use crate::{Dialect, Error, Unsupported};

/// The data objects of a transparent exchange, from the supplement to PC/SC part 3.
const OUTCOME: u8 = 0xC0;
const TRANSCEIVE: u8 = 0x95;
const CARD_ANSWER: u8 = 0x97;

impl Wire<'_> {
    /// Sends a frame. `None` if the card refuses it or is silent, and so has halted.
    pub(crate) fn frame(&mut self, frame: &[u8], meaning: &str) -> Answer {
        self.wake()?;
        let answer = match self.dialect {
            Dialect::Acr122 => self.through_pn532(frame, meaning)?,
            _ => self.transparently(frame, meaning)?,
        };
        // A refusal has four bits, which arrive as one byte.
        let answer = answer.filter(|answer| answer.len() > 1);
        self.halted = answer.is_none();
        Ok(answer)
    }

    /// As [`frame`](Self::frame), for a question that a reader may be unable to put.
    pub(crate) fn frame_if_able(&mut self, frame: &[u8], meaning: &str) -> Answer {
        match self.frame(frame, meaning) {
            Err(Error::Unsupported(Unsupported::NoFrames)) => Ok(None),
            answer => answer,
        }
    }

    /// Until then the reader looks for no other card.
    pub(crate) fn end_transparent_session(&mut self) -> Result<(), Error> {
        if std::mem::take(&mut self.is_transparent) {
            self.send(&[0xFF, 0xC2, 0, 0, 2, 0x82, 0], "end the transparent session".into())?;
        }
        Ok(())
    }

    fn through_pn532(&mut self, frame: &[u8], meaning: &str) -> Answer {
        let apdu = [&[0xFF, 0, 0, 0, 2 + frame.len() as u8, 0xD4, 0x42], frame].concat();
        let (reply, status) = self.send(&apdu, meaning.into())?;
        match (&reply[..], status) {
            ([0xD5, 0x43, 0, answer @ ..], DONE) => Ok(Some(answer.to_vec().into())),
            ([0xD5, 0x43, ..], DONE) => Ok(None),
            _ => Err(Unsupported::NoFrames.into()),
        }
    }

    fn transparently(&mut self, frame: &[u8], meaning: &str) -> Answer {
        if !self.is_transparent {
            let start = [0xFF, 0xC2, 0, 0, 2, 0x81, 0];
            if self.send(&start, "start a transparent session".into())?.1 != DONE {
                return Err(Unsupported::NoFrames.into());
            }
            self.is_transparent = true;
        }
        let length = frame.len() as u8;
        let apdu = [&[0xFF, 0xC2, 0, 1, 2 + length, TRANSCEIVE, length], frame].concat();
        let (reply, status) = self.send(&apdu, meaning.into())?;
        match (object(&reply, OUTCOME), status) {
            (Some([_, 0x90, 0]), DONE) => {
                Ok(object(&reply, CARD_ANSWER).map(|it| it.to_vec().into()))
            }
            // The card was silent, or its answer was garbled.
            (Some([_, 0x64, 1] | [_, 0x63, 0] | [_, 0x6F, 0]), DONE) => Ok(None),
            _ => Err(Unsupported::NoFrames.into()),
        }
    }
}

/// The value with this tag. No answer here is long enough for a length of two bytes.
fn object(mut objects: &[u8], tag: u8) -> Option<&[u8]> {
    loop {
        let (&[found, length], rest) = objects.split_first_chunk()?;
        let (value, rest) = rest.split_at_checked(length.into())?;
        if found == tag {
            return Some(value);
        }
        objects = rest;
    }
}
