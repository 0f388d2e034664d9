//! The channel of the DESFire EV1, which later DESFires speak too. One IV runs through the session.

use zeroize::Zeroizing;

use super::{Algorithm, Answering, CipherKey, Command, MAC_LEN, Mode, checked};

pub(crate) struct Ev1 {
    key: CipherKey,
    iv: Vec<u8>,
}

/// CRC-32 without its final inversion.
pub(crate) fn crc(parts: &[&[u8]]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    parts.iter().for_each(|part| hasher.update(part));
    (!hasher.finalize()).to_le_bytes()
}

impl Ev1 {
    /// The session key takes four bytes at a time from each side's random number.
    pub(crate) fn new(key: &CipherKey, a: &[u8], b: &[u8]) -> Self {
        let starts: &[usize] = match key.algorithm {
            Algorithm::TwoKeyDes if key.bytes[..8] == key.bytes[8..] => &[0, 0],
            Algorithm::TwoKeyDes => &[0, 4],
            Algorithm::ThreeKeyDes => &[0, 6, 12],
            Algorithm::Aes => &[0, 12],
        };
        let parts = Vec::from_iter(starts.iter().flat_map(|&at| [&a[at..at + 4], &b[at..at + 4]]));
        let key = CipherKey { algorithm: key.algorithm, bytes: parts.concat().into() };
        Self { iv: key.zero_iv(), key }
    }

    pub(super) fn block_len(&self) -> usize {
        self.iv.len()
    }

    pub(super) fn seal_command(&mut self, command: &Command) -> Vec<u8> {
        let Command { code, header, data, check, mode, .. } = *command;
        if mode == Mode::Full && !data.is_empty() {
            let clear = Zeroizing::new([data, &crc(&[&[code], header, data]), check].concat());
            return self.key.encrypt(&mut self.iv, &clear);
        }
        let mac = self.mac(&[&[code], header, data]);
        let shows_mac = mode == Mode::Mac && !data.is_empty();
        [data, if shows_mac { &mac } else { &[] }].concat()
    }

    pub(super) fn open_command(
        &mut self,
        sealed: &Command,
        length: usize,
    ) -> Option<Zeroizing<Vec<u8>>> {
        let Command { code, header, data, mode, .. } = *sealed;
        if length == 0 || mode == Mode::Plain {
            self.mac(&[&[code], header, data]);
            return (data.len() == length).then(|| data.to_vec().into());
        }
        if mode == Mode::Mac {
            return Some(checked(data, |data| self.mac(&[&[code], header, data]))?.to_vec().into());
        }
        let clear = self.key.decrypt(&mut self.iv, data)?;
        let (data, rest) = clear.split_at_checked(length)?;
        let check = rest.strip_prefix(&crc(&[&[code], header, data]))?;
        Some([data, check].concat().into())
    }

    pub(super) fn seal_answer(&mut self, status: u8, data: &[u8], how: Answering) -> Vec<u8> {
        if is_enciphered(how) {
            let clear = Zeroizing::new([data, &crc(&[data, &[status]])].concat());
            return self.key.encrypt(&mut self.iv, &clear);
        }
        [data, &self.mac(&[data, &[status]])].concat()
    }

    pub(super) fn open_answer(
        &mut self,
        status: u8,
        sealed: &[u8],
        how: Answering,
        length: usize,
    ) -> Option<Zeroizing<Vec<u8>>> {
        if !is_enciphered(how) {
            return Some(checked(sealed, |data| self.mac(&[data, &[status]]))?.to_vec().into());
        }
        let clear = self.key.decrypt(&mut self.iv, sealed)?;
        let (data, rest) = clear.split_at_checked(length)?;
        rest.starts_with(&crc(&[data, &[status]])).then(|| data.to_vec().into())
    }

    fn mac(&mut self, parts: &[&[u8]]) -> [u8; MAC_LEN] {
        self.iv = self.key.cmac(&self.iv, &parts.concat());
        std::array::from_fn(|at| self.iv[at])
    }
}

fn is_enciphered(how: Answering) -> bool {
    how.mode == Mode::Full && !how.had_data
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One answer in 256 that ends in a zero has a right CRC one byte earlier too.
    #[test]
    fn an_enciphered_answer_keeps_its_last_zero() {
        let [mut card, mut host] =
            [(); 2].map(|()| Ev1::new(&CipherKey::aes(&[1; 16]), &[2; 16], &[3; 16]));
        let how = Answering { mode: Mode::Full, had_data: false };
        for data in (0..=u8::MAX).map(|byte| [byte, 0]) {
            let sealed = card.seal_answer(0, &data, how);
            assert_eq!(host.open_answer(0, &sealed, how, 2).unwrap()[..], data);
        }
    }
}
