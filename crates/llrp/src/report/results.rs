//! The results of access operations, with each operation's own codes brought under one set.

use tagvouch_gen2::Failure::{self, *};

use super::{TagReport, counted_bits, counted_words, custom};
use crate::extension::ZEBRA;
use crate::layout::CUSTOM;

/// How one operation of an AccessSpec went on one tag.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct OperationResult<'a> {
    /// The operation's OpSpecID.
    pub id: u16,
    /// What a read or an Authenticate brought back; nothing for the other operations.
    pub outcome: Result<&'a [u8], Failure>,
}

// Each operation numbers its failures differently, from 1.
const READ: &[Failure] = &[Tag, NoReply, Reader, Overrun, Locked, WrongPassword];
const WRITE: &[Failure] = &[Overrun, Locked, LowPower, Tag, NoReply, Reader, WrongPassword];
const KILL: &[Failure] = &[ZeroKillPassword, LowPower, Tag, NoReply, Reader, WrongPassword];
const LOCK: &[Failure] = &[LowPower, Tag, NoReply, Reader, WrongPassword, Overrun, Locked];

impl<'a> TagReport<'a> {
    /// The results of the operations that ran, in order. A reader stops at the first failure.
    #[inline]
    pub fn results(&self) -> impl Iterator<Item = OperationResult<'a>> + use<'a> {
        self.tail().filter_map(|(type_number, value)| match type_number {
            349 => result(value, READ, counted_words),
            350 | 353 | 354 => result(value, WRITE, |_| Some(&[])),
            351 => result(value, KILL, |_| Some(&[])),
            352 => result(value, LOCK, |_| Some(&[])),
            374 => result(value, &[], |data| whole_bytes(data.get(2..)?)),
            CUSTOM => match custom(value)? {
                (ZEBRA, 491, data) => result(data, &[], whole_bytes),
                _ => None,
            },
            _ => None,
        })
    }
}

#[inline]
fn result<'a>(
    value: &'a [u8],
    failures: &[Failure],
    data: impl Fn(&'a [u8]) -> Option<&'a [u8]>,
) -> Option<OperationResult<'a>> {
    let (&[code, id @ ..], rest) = value.split_first_chunk::<3>()?;
    let outcome = match code {
        0 => data(rest).ok_or(Incomplete),
        _ => Err(failures.get(usize::from(code) - 1).copied().unwrap_or(Code(code))),
    };
    Some(OperationResult { id: u16::from_be_bytes(id), outcome })
}

fn whole_bytes(field: &[u8]) -> Option<&[u8]> {
    counted_bits(field).filter(|(count, _)| count.is_multiple_of(8)).map(|(_, bytes)| bytes)
}
