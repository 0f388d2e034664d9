//! The EV2 channel, with AES as in NXP's AN12196 or with LRP as in AN12321.

use tagvouch_crypto::aes128;
use zeroize::Zeroizing;

use super::{CipherKey, Command, MAC_LEN, Mode, checked, shortened};
use crate::lrp::Lrp;

/// The labels of the IVs, and of the derivation of the cipher's key and the MAC's.
const TO_CARD: [u8; 2] = [0xA5, 0x5A];
pub(super) const TO_HOST: [u8; 2] = [0x5A, 0xA5];
/// The key's number and length in bits, as NIST's counter-mode derivation has them.
const DERIVATION: [u8; 4] = [0, 1, 0, 0x80];

pub(crate) struct Ev2 {
    pub(crate) suite: Suite,
    /// The card's name for the session. It and the counter outlast a change of key.
    pub(crate) transaction: [u8; 4],
    pub(crate) counter: u16,
}

/// A session's keys.
pub(crate) enum Suite {
    Aes {
        cipher: CipherKey,
        mac: Zeroizing<[u8; 16]>,
    },
    /// `blocks` counts those enciphered either way.
    Lrp {
        cipher: Box<Lrp>,
        mac: Box<Lrp>,
        blocks: [u8; 4],
    },
}

/// The two random numbers, mixed for a derivation.
fn context(a: &[u8], b: &[u8]) -> Zeroizing<Vec<u8>> {
    let mixed: [u8; 6] = std::array::from_fn(|at| a[2 + at] ^ b[at]);
    [&DERIVATION, &a[..2], &mixed, &b[6..], &a[8..]].concat().into()
}

pub(super) fn session_key(
    key: &CipherKey,
    label: [u8; 2],
    a: &[u8],
    b: &[u8],
) -> Zeroizing<[u8; 16]> {
    aes128::cmac(key.block(), &[&label, &context(a, b)]).into()
}

impl Suite {
    pub(crate) fn aes(key: &CipherKey, a: &[u8], b: &[u8]) -> Self {
        let [cipher, mac] = [TO_CARD, TO_HOST].map(|label| session_key(key, label, a, b));
        Self::Aes { cipher: CipherKey::aes(&cipher), mac }
    }

    pub(crate) fn lrp(key: &CipherKey, a: &[u8], b: &[u8]) -> Self {
        let input = Zeroizing::new([&context(a, b)[..], &[0x96, 0x69]].concat());
        let master = Zeroizing::new(Lrp::new(key.block(), 0).mac(&input));
        let [mac, cipher] = [0, 1].map(|updated_key| Lrp::new(&master, updated_key).into());
        Self::Lrp { cipher, mac, blocks: [0; 4] }
    }

    pub(crate) fn mac(&self, parts: &[&[u8]]) -> [u8; 16] {
        match self {
            Self::Aes { mac, .. } => aes128::cmac(mac, parts),
            Self::Lrp { mac, .. } => mac.mac(&parts.concat()),
        }
    }

    /// Enciphers whole blocks. AES makes its IV from `iv_input`, and LRP has its own counter.
    pub(crate) fn encrypt(&mut self, iv_input: [u8; 16], data: &[u8]) -> Vec<u8> {
        match self {
            Self::Aes { cipher, .. } => {
                cipher.encrypt(&mut aes128::encrypt(cipher.block(), iv_input), data)
            }
            Self::Lrp { cipher, blocks, .. } => cipher.encrypt(blocks, data),
        }
    }

    pub(crate) fn decrypt(
        &mut self,
        iv_input: [u8; 16],
        data: &[u8],
    ) -> Option<Zeroizing<Vec<u8>>> {
        match self {
            Self::Aes { cipher, .. } => {
                cipher.decrypt(&mut aes128::encrypt(cipher.block(), iv_input), data)
            }
            Self::Lrp { cipher, blocks, .. } => {
                data.len().is_multiple_of(16).then(|| cipher.decrypt(blocks, data).into())
            }
        }
    }
}

impl Ev2 {
    pub(super) fn seal_command(&mut self, command: &Command) -> Vec<u8> {
        let data = Zeroizing::new([command.data, command.check].concat());
        self.seal(TO_CARD, command.code, command.header, &data, command.mode)
    }

    pub(super) fn open_command(&mut self, sealed: &Command) -> Option<Zeroizing<Vec<u8>>> {
        self.open(TO_CARD, sealed.code, sealed.header, sealed.data, sealed.mode)
    }

    pub(super) fn seal_answer(&mut self, status: u8, data: &[u8], mode: Mode) -> Vec<u8> {
        self.counter = self.counter.wrapping_add(1);
        self.seal(TO_HOST, status, &[], data, mode)
    }

    pub(super) fn open_answer(
        &mut self,
        status: u8,
        sealed: &[u8],
        mode: Mode,
    ) -> Option<Zeroizing<Vec<u8>>> {
        self.counter = self.counter.wrapping_add(1);
        self.open(TO_HOST, status, &[], sealed, mode)
    }

    fn seal(&mut self, way: [u8; 2], code: u8, header: &[u8], data: &[u8], mode: Mode) -> Vec<u8> {
        let mut sent = match mode {
            Mode::Plain => return data.into(),
            Mode::Full if !data.is_empty() => {
                let padding =
                    &[0x80, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0][..16 - data.len() % 16];
                self.suite.encrypt(self.iv_input(way), &Zeroizing::new([data, padding].concat()))
            }
            _ => data.into(),
        };
        sent.extend(self.mac(code, header, &sent));
        sent
    }

    fn open(
        &mut self,
        way: [u8; 2],
        code: u8,
        header: &[u8],
        sealed: &[u8],
        mode: Mode,
    ) -> Option<Zeroizing<Vec<u8>>> {
        if mode == Mode::Plain {
            return Some(sealed.to_vec().into());
        }
        let sent = checked(sealed, |sent| self.mac(code, header, sent))?;
        if mode == Mode::Mac || sent.is_empty() {
            return Some(sent.to_vec().into());
        }
        let mut data = self.suite.decrypt(self.iv_input(way), sent)?;
        let end = data.iter().rposition(|byte| *byte != 0).filter(|&end| data[end] == 0x80)?;
        data.truncate(end);
        Some(data)
    }

    fn mac(&self, code: u8, header: &[u8], sent: &[u8]) -> [u8; MAC_LEN] {
        let counter = self.counter.to_le_bytes();
        shortened(self.suite.mac(&[&[code], &counter, &self.transaction, header, sent]))
    }

    fn iv_input(&self, way: [u8; 2]) -> [u8; 16] {
        let start = [&way[..], &self.transaction, &self.counter.to_le_bytes()].concat();
        std::array::from_fn(|at| start.get(at).copied().unwrap_or(0))
    }
}
