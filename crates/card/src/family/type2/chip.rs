//! A virtual NTAG, which enforces lock bits and keeps pages behind its password shut.

use super::{
    GET_VERSION, PAGE, READ_PAGES, READ_SIGNATURE, files, is_locked, lock_page, needs_password,
    password_page,
};
use crate::Dump;
use crate::family::Chip;
use crate::virtual_card::{Command, REFUSED, Reply, Simulation, WRONG_LENGTH};

#[derive(Debug)]
pub(super) struct Type2Chip;

impl Chip for Type2Chip {
    fn answer(&mut self, card: &mut Simulation, apdu: &[u8]) -> Reply {
        match card.decode(apdu)? {
            Command::Authenticate { .. } => card.authenticate(|_| None),
            Command::Read { unit, length } => {
                card.read(|dump| read(dump, unit))?.get(..length).map(Vec::from).ok_or(WRONG_LENGTH)
            }
            Command::Write { unit, data } if data.len() == PAGE => {
                card.write(unit..unit + 1, data, write)
            }
            Command::Write { .. } => Err(REFUSED),
        }
    }

    fn answer_frame(&mut self, card: &mut Simulation, frame: &[u8]) -> Option<Vec<u8>> {
        match *frame {
            [GET_VERSION] => Some(files::header(&card.dump)[files::VERSION].into()),
            [READ_SIGNATURE, 0] => Some(files::header(&card.dump)[files::SIGNATURE].into()),
            _ => None,
        }
    }
}

/// A read that runs past the last readable page goes on from page 0.
fn read(dump: &Dump, first: usize) -> Option<Vec<u8>> {
    let kind = dump.kind();
    let guards_reads = dump.unit(lock_page(kind) + 2)[0].is_some_and(|byte| byte >= 0x80);
    let is_open = |page: &usize| !(guards_reads && needs_password(dump, *page));
    let end = Some((0..kind.units()).take_while(is_open).count()).filter(|end| first < *end)?;
    let pages = (first..first + READ_PAGES).map(|page| match page % end {
        page if page >= password_page(kind) => Some(vec![0; PAGE]),
        page => dump.known(page),
    });
    Some(pages.collect::<Option<Vec<_>>>()?.concat())
}

fn write(dump: &mut Dump, page: usize, data: &[u8]) -> Option<()> {
    let is_allowed = page < dump.kind().units() && !is_locked(dump, page);
    is_allowed.then(|| store(dump, page, data, page == lock_page(dump.kind())))?
}

/// Writes a page that is not locked. The UID cannot change, and no bit of the pages before the data
/// can be cleared.
pub(crate) fn store(dump: &mut Dump, page: usize, data: &[u8], only_sets_bits: bool) -> Option<()> {
    if !(2..dump.kind().units()).contains(&page) {
        return None;
    }
    let only_sets_bits = only_sets_bits || page < 4;
    let cells = dump.unit_mut(page).iter_mut().zip(data);
    for (cell, byte) in cells.skip(if page == 2 { 2 } else { 0 }) {
        *cell = Some(byte | cell.filter(|_| only_sets_bits).unwrap_or(0));
    }
    Some(())
}
