//! The cryptography between a host and a card that has authenticated it. Each module has both ends.

mod cipher;
mod ev1;
mod ev2;
mod frame_macs;
mod handshake;

pub(crate) use cipher::{Algorithm, CipherKey};
pub(crate) use ev1::{Ev1, crc};
pub(crate) use ev2::{Ev2, Suite};
pub(crate) use frame_macs::FrameMacs;
pub(crate) use handshake::{Handshake, is_rotation, rotated};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

pub(crate) const MAC_LEN: usize = 8;

/// How a command's data travels.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Plain,
    Mac,
    /// Enciphered as well.
    Full,
}

/// A command in clear. Its header is never enciphered.
#[derive(Clone, Copy)]
pub(crate) struct Command<'a> {
    pub(crate) code: u8,
    pub(crate) header: &'a [u8],
    pub(crate) data: &'a [u8],
    /// The CRC of a new key, which the EV1 channel puts after its own.
    pub(crate) check: &'a [u8],
    pub(crate) mode: Mode,
    /// The length of an enciphered answer. The EV1 channel does not mark it, and its CRC can fit
    /// more than one.
    pub(crate) answer_len: usize,
}

/// A session of a DESFire or an NTAG 424 DNA.
pub(crate) enum Channel {
    Ev1(Ev1),
    Ev2(Ev2),
}

impl Mode {
    /// From the two low bits of a file's settings.
    pub(crate) fn of_file(option: u8) -> Self {
        match option & 3 {
            1 => Self::Mac,
            3 => Self::Full,
            _ => Self::Plain,
        }
    }
}

impl<'a> Command<'a> {
    /// A command that has only a header, and a MAC in a session.
    pub(crate) fn new(code: u8, header: &'a [u8]) -> Self {
        Self { code, header, data: &[], check: &[], mode: Mode::Mac, answer_len: 0 }
    }

    /// One whose answer is enciphered.
    pub(crate) fn query(code: u8, header: &'a [u8], answer_len: usize) -> Self {
        Self { answer_len, ..Self::full(code, header, &[]) }
    }

    /// One whose data is enciphered.
    pub(crate) fn full(code: u8, header: &'a [u8], data: &'a [u8]) -> Self {
        Self { data, mode: Mode::Full, ..Self::new(code, header) }
    }
}

impl Channel {
    /// What follows the header.
    pub(crate) fn seal_command(&mut self, command: &Command) -> Vec<u8> {
        match self {
            Self::Ev1(channel) => channel.seal_command(command),
            Self::Ev2(channel) => channel.seal_command(command),
        }
    }

    /// The data and any check in `sealed`, whose `data` is as it was sent. The EV1 channel does not
    /// mark where data ends, so it needs the `length`, and leaves its padding on.
    pub(crate) fn open_command(
        &mut self,
        sealed: &Command,
        length: usize,
    ) -> Option<Zeroizing<Vec<u8>>> {
        let opened = match self {
            Self::Ev1(channel) => channel.open_command(sealed, length),
            Self::Ev2(channel) => channel.open_command(sealed),
        };
        opened.filter(|data| data.len() >= length)
    }

    pub(crate) fn seal_answer(&mut self, status: u8, data: &[u8], how: Answering) -> Vec<u8> {
        match self {
            Self::Ev1(channel) => channel.seal_answer(status, data, how),
            Self::Ev2(channel) => channel.seal_answer(status, data, how.mode),
        }
    }

    pub(crate) fn open_answer(
        &mut self,
        status: u8,
        sealed: &[u8],
        command: &Command,
    ) -> Option<Zeroizing<Vec<u8>>> {
        let how = Answering { mode: command.mode, had_data: !command.data.is_empty() };
        match self {
            Self::Ev1(channel) => channel.open_answer(status, sealed, how, command.answer_len),
            Self::Ev2(channel) => channel.open_answer(status, sealed, how.mode),
        }
    }

    /// How many bytes follow the header of a command with this much data.
    pub(crate) fn sealed_len(&self, length: usize, mode: Mode) -> usize {
        match (self, mode) {
            (_, Mode::Plain) => length,
            (_, Mode::Mac) => length + MAC_LEN,
            (Self::Ev1(channel), Mode::Full) => (length + 4).next_multiple_of(channel.block_len()),
            (Self::Ev2(_), Mode::Full) => (length + 1).next_multiple_of(16) + MAC_LEN,
        }
    }
}

/// What decides the form of an answer.
#[derive(Clone, Copy)]
pub(crate) struct Answering {
    pub(crate) mode: Mode,
    /// Whether the command had data.
    pub(crate) had_data: bool,
}

/// Bytes 1, 3, .. 15, which is how NXP shortens a MAC in all but the EV1 channel.
pub(crate) fn shortened(mac: [u8; 16]) -> [u8; MAC_LEN] {
    std::array::from_fn(|at| mac[2 * at + 1])
}

/// What comes before the MAC, if that is the one which `mac_of` gives for it.
fn checked(sealed: &[u8], mac_of: impl FnOnce(&[u8]) -> [u8; MAC_LEN]) -> Option<&[u8]> {
    let (data, mac) = sealed.split_last_chunk::<MAC_LEN>()?;
    bool::from(mac_of(data).ct_eq(mac)).then_some(data)
}
