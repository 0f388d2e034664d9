//! The three passes of NXP's mutual authentication. The card sends its random number B enciphered,
//! the host its own A with B rotated, and the card A rotated.

use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use super::CipherKey;

/// Either end's cipher for the three messages.
pub(crate) struct Handshake {
    pub(crate) key: CipherKey,
    iv: Vec<u8>,
    is_chained: bool,
}

impl Handshake {
    /// Each IV is the last block that was sent either way: DESFire EV1 and Ultralight C.
    pub(crate) fn chained(key: CipherKey) -> Self {
        Self { iv: key.zero_iv(), key, is_chained: true }
    }

    /// Each IV is zero: the EV2 channel and Ultralight AES.
    pub(crate) fn unchained(key: CipherKey) -> Self {
        Self { is_chained: false, ..Self::chained(key) }
    }

    pub(crate) fn nonce_len(&self) -> usize {
        self.key.algorithm.nonce_len()
    }

    pub(crate) fn seal(&mut self, message: &[u8]) -> Vec<u8> {
        self.restart();
        self.key.encrypt(&mut self.iv, message)
    }

    /// `None` unless the message has this length.
    pub(crate) fn open(&mut self, sealed: &[u8], length: usize) -> Option<Zeroizing<Vec<u8>>> {
        self.restart();
        self.key.decrypt(&mut self.iv, sealed).filter(|message| message.len() == length)
    }

    /// The host's pass: B, and the message that answers it.
    pub(crate) fn answer(
        &mut self,
        first: &[u8],
        a: &[u8],
    ) -> Option<(Zeroizing<Vec<u8>>, Vec<u8>)> {
        let b = self.open(first, self.nonce_len())?;
        let answer = self.seal(&Zeroizing::new([a, &rotated(&b)].concat()));
        Some((b, answer))
    }

    /// The card's check of that message. It gives A if the host has the key.
    pub(crate) fn check_answer(&mut self, answer: &[u8], b: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
        let message = self.open(answer, 2 * b.len())?;
        let (a, proof) = message.split_at(b.len());
        is_rotation(proof, b).then(|| a.to_vec().into())
    }

    fn restart(&mut self) {
        if !self.is_chained {
            self.iv.fill(0);
        }
    }
}

/// With the first byte moved to the end.
pub(crate) fn rotated(nonce: &[u8]) -> Zeroizing<Vec<u8>> {
    let mut bytes = Zeroizing::new(nonce.to_vec());
    bytes.rotate_left(1);
    bytes
}

pub(crate) fn is_rotation(proof: &[u8], nonce: &[u8]) -> bool {
    rotated(nonce).ct_eq(proof).into()
}
