//! A virtual NTAG, which enforces lock bits and keeps pages behind its password shut.

use super::{PAGE, READ_PAGES, is_locked, lock_page, needs_password, password_page};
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
    if !(2..dump.kind().units()).contains(&page) || is_locked(dump, page) {
        return None;
    }
    let only_sets_bits = page < 4 || page == lock_page(dump.kind());
    let cells = dump.unit_mut(page).iter_mut().zip(data);
    for (cell, byte) in cells.skip(if page == 2 { 2 } else { 0 }) {
        *cell = Some(byte | cell.filter(|_| only_sets_bits).unwrap_or(0));
    }
    Some(())
}
