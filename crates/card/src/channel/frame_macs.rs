//! The secure messaging of the Ultralight AES: a MAC on every frame, and no cipher.

use tagvouch_crypto::aes128;
use zeroize::Zeroizing;

use super::ev2::{TO_HOST, session_key};
use super::{CipherKey, MAC_LEN, checked, shortened};

pub(crate) struct FrameMacs {
    key: Zeroizing<[u8; 16]>,
    /// It counts the frames that go either way.
    counter: u16,
}

impl FrameMacs {
    pub(crate) fn new(key: &CipherKey, a: &[u8], b: &[u8]) -> Self {
        Self { key: session_key(key, TO_HOST, a, b), counter: 0 }
    }

    pub(crate) fn seal(&mut self, frame: &[u8]) -> Vec<u8> {
        [frame, &self.next(frame)].concat()
    }

    pub(crate) fn open<'a>(&mut self, sealed: &'a [u8]) -> Option<&'a [u8]> {
        checked(sealed, |frame| self.next(frame))
    }

    fn next(&mut self, frame: &[u8]) -> [u8; MAC_LEN] {
        let mac = aes128::cmac(&self.key, &[&self.counter.to_le_bytes(), frame]);
        self.counter = self.counter.wrapping_add(1);
        shortened(mac)
    }
}
