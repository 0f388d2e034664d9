//! A virtual Ultralight C or AES, which enforces its key, its locks and its limit on wrong keys.

use super::{
    AES_VERSION, AUTHENTICATE, HEADER_LEN, LOCK_PAGE, MORE, Model, PAGE, Protection, READ, WRITE,
};
use crate::channel::{FrameMacs, Handshake, rotated};
use crate::family::{Chip, type2};
use crate::virtual_card::{Command, REFUSED, Reply, Simulation, WRONG_LENGTH};
use crate::{Dump, Tear};

const ACKNOWLEDGED: u8 = 0x0A;

#[derive(Default, derive_more::Debug)]
#[debug("UltralightChip")]
pub(super) struct UltralightChip {
    /// The card's memory when it was selected, from which it has its key and configuration.
    at_selection: Option<Dump>,
    /// A handshake that has begun, and the card's random number.
    challenge: Option<(Handshake, Vec<u8>)>,
    is_authenticated: bool,
    macs: Option<FrameMacs>,
}

impl Chip for UltralightChip {
    /// The reader puts no MAC on the frames that it makes.
    fn answer(&mut self, card: &mut Simulation, apdu: &[u8]) -> Reply {
        self.at_selection.get_or_insert_with(|| card.dump.clone());
        let is_expected = self.challenge.take().is_none() && self.macs.is_none();
        match card.decode(apdu)? {
            Command::Read { unit, length } => {
                let pages = card.read(|dump| self.read(dump, unit).filter(|_| is_expected))?;
                pages.get(..length).map(Vec::from).ok_or(WRONG_LENGTH)
            }
            Command::Write { unit, data } if is_expected && data.len() == PAGE => {
                self.write(card, unit, data)
            }
            _ => card.authenticate(|_| None).or(Err(REFUSED)),
        }
    }

    fn answer_frame(&mut self, card: &mut Simulation, frame: &[u8]) -> Option<Vec<u8>> {
        self.at_selection.get_or_insert_with(|| card.dump.clone());
        if let Some((handshake, b)) = self.challenge.take() {
            return self.finish_handshake(card, handshake, &b, frame.strip_prefix(&[MORE])?);
        }
        if frame == [AUTHENTICATE, 0] {
            return self.greet(card);
        }
        let frame = self.macs.as_mut().map_or(Some(frame), |macs| macs.open(frame))?;
        let is_aes = Model::of(card.dump.kind()) == Model::Aes;
        let answer = match *frame {
            [type2::GET_VERSION] if is_aes => AES_VERSION.into(),
            [type2::READ_SIGNATURE, 0] if is_aes => header(&card.dump)[2..].into(),
            [READ, page] => self.read(&card.dump, page.into())?,
            [WRITE, page, ref data @ ..] if data.len() == PAGE => {
                self.write(card, page.into(), data).ok()?
            }
            _ => return None,
        };
        Some(match &mut self.macs {
            Some(macs) => macs.seal(&answer),
            None if answer.is_empty() => vec![ACKNOWLEDGED],
            None => answer,
        })
    }

    fn reset(&mut self) {
        *self = Self::default();
    }
}

impl UltralightChip {
    /// A copy has only the pages that could be read, and is unprotected if those are not among them.
    fn protection(&self, model: Model) -> Protection {
        self.at_selection
            .as_ref()
            .and_then(|dump| model.protection_of(dump))
            .unwrap_or(model.unprotected())
    }

    fn is_shut(&self, model: Model, page: usize) -> bool {
        !self.is_authenticated && page >= self.protection(model).first_page.into()
    }

    /// A read that runs past the last readable page goes on from page 0.
    fn read(&self, dump: &Dump, first: usize) -> Option<Vec<u8>> {
        let model = Model::of(dump.kind());
        let last = if model == Model::C { model.key_pages().start } else { dump.kind().units() };
        let is_open =
            |page: &usize| !(self.protection(model).covers_reads && self.is_shut(model, *page));
        let end = Some((0..last).take_while(is_open).count()).filter(|end| first < *end)?;
        let pages = (first..first + type2::READ_PAGES).map(|page| match page % end {
            page if model.key_pages().contains(&page) => Some(vec![0; PAGE]),
            page => dump.known(page),
        });
        Some(pages.collect::<Option<Vec<_>>>()?.concat())
    }

    fn write(&self, card: &mut Simulation, page: usize, data: &[u8]) -> Reply {
        let model = Model::of(card.dump.kind());
        // Taken to be so: the AES chip writes its configuration all at once or not at all.
        if model == Model::Aes && (0x29..0x30).contains(&page) && card.tear == Some(Tear::Damaged) {
            card.tear = Some(Tear::Old);
        }
        card.write(page..page + 1, data, |dump, page, data| {
            let is_allowed = !self.is_shut(model, page) && !model.is_locked(dump, page);
            let only_sets_bits = page == LOCK_PAGE || model == Model::Aes && page == 0x2D;
            is_allowed.then(|| type2::store(dump, page, data, only_sets_bits))?
        })
    }

    fn greet(&mut self, card: &mut Simulation) -> Option<Vec<u8>> {
        let (model, dump) = (Model::of(card.dump.kind()), self.at_selection.as_ref()?);
        let pages =
            model.key_pages().take(4).map(|page| dump.known(page)).collect::<Option<Vec<_>>>();
        let key = pages.and_then(|pages| pages.concat().try_into().ok());
        let mut handshake =
            model.handshake(&key.map_or(model.factory_key(), |key| model.reordered(&key)));
        let b = card.random(handshake.nonce_len());
        let message = [&[MORE], &handshake.seal(&b)[..]].concat();
        self.challenge = Some((handshake, b));
        self.is_authenticated = false;
        self.macs = None;
        Some(message)
    }

    fn finish_handshake(
        &mut self,
        card: &mut Simulation,
        mut handshake: Handshake,
        b: &[u8],
        answer: &[u8],
    ) -> Option<Vec<u8>> {
        let model = Model::of(card.dump.kind());
        let a = count(&mut card.dump, handshake.check_answer(answer, b))?;
        self.is_authenticated = true;
        self.macs = self.protection(model).has_macs.then(|| FrameMacs::new(&handshake.key, &a, b));
        Some([&[0], &handshake.seal(&rotated(&a))[..]].concat())
    }
}

fn header(dump: &Dump) -> Vec<u8> {
    dump.header.clone().unwrap_or_else(|| vec![0; HEADER_LEN])
}

/// An AES chip that has a limit on wrong keys refuses every key once it is reached.
fn count<T>(dump: &mut Dump, outcome: Option<T>) -> Option<T> {
    let limit = match dump.known(0x2A).as_deref() {
        Some(&[_, _, low, high]) if Model::of(dump.kind()) == Model::Aes => {
            u16::from_le_bytes([low, high & 3])
        }
        _ => 0,
    };
    if limit == 0 {
        return outcome;
    }
    let mut header = header(dump);
    let failures = u16::from_le_bytes([header[0], header[1]]);
    let outcome = outcome.filter(|_| failures < limit);
    let failures =
        if outcome.is_some() { failures.saturating_sub(0x10) } else { failures.saturating_add(1) };
    header[..2].copy_from_slice(&failures.to_le_bytes());
    dump.header = Some(header);
    outcome
}
