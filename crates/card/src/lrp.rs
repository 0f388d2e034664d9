//! NXP's leakage resilient primitive (AN12304), which an NTAG 424 DNA can use in place of plain AES.

use tagvouch_crypto::aes128;
use zeroize::{ZeroizeOnDrop, Zeroizing};

type Block = [u8; 16];

/// A key's sixteen plaintexts, and one of its updated keys.
#[derive(ZeroizeOnDrop)]
pub(crate) struct Lrp {
    plaintexts: [Block; 16],
    updated_key: Block,
}

impl Lrp {
    pub(crate) fn new(key: &Block, updated_key: usize) -> Self {
        let step = |key: Block| aes128::encrypt(&key, [0x55; 16]);
        let output = |key: Block| aes128::encrypt(&key, [0xAA; 16]);
        let mut chained = Zeroizing::new(*key);
        let plaintexts = std::array::from_fn(|_| {
            *chained = step(*chained);
            output(*chained)
        });
        let updated_key = output((0..updated_key).fold(output(*key), |key, _| step(key)));
        Self { plaintexts, updated_key }
    }

    fn evaluate(&self, input: &[u8]) -> Block {
        let nibbles = input.iter().flat_map(|byte| [byte >> 4, byte & 0xF]);
        let key = nibbles.fold(self.updated_key, |key, nibble| {
            aes128::encrypt(&key, self.plaintexts[usize::from(nibble)])
        });
        aes128::encrypt(&key, [0; 16])
    }

    /// CMAC, with the primitive as its cipher.
    pub(crate) fn mac(&self, message: &[u8]) -> Block {
        let cipher = |block: u128| u128::from_be_bytes(self.evaluate(&block.to_be_bytes()));
        let double = |block: u128| (block << 1) ^ (0x87 * (block >> 127));
        let (whole, last) = message.split_at(message.len().saturating_sub(1) / 16 * 16);
        let blocks = whole.as_chunks().0.iter().copied().map(u128::from_be_bytes);
        let chained = blocks.fold(0, |chained, block| cipher(chained ^ block));
        let (mut padded, mut subkey) = ([0; 16], double(cipher(0)));
        padded[..last.len()].copy_from_slice(last);
        if last.len() < 16 {
            padded[last.len()] = 0x80;
            subkey = double(subkey);
        }
        cipher(chained ^ u128::from_be_bytes(padded) ^ subkey).to_be_bytes()
    }

    /// Deciphers whole blocks. `counter` is big-endian, and wraps at its own length.
    pub(crate) fn decrypt(&self, counter: &[u8], data: &[u8]) -> Vec<u8> {
        let mut counter = counter.to_vec();
        let plain = data.as_chunks().0.iter().flat_map(|block| {
            let key = Zeroizing::new(self.evaluate(&counter));
            for byte in counter.iter_mut().rev() {
                *byte = byte.wrapping_add(1);
                if *byte != 0 {
                    break;
                }
            }
            aes128::decrypt(&key, *block)
        });
        plain.collect()
    }
}

#[cfg(test)]
mod tests {
    use tagvouch_text::hex;

    use super::*;

    /// A tag always counts in whole bytes, and ends each evaluation with the final step.
    #[test]
    fn the_vectors_of_an12304_hold() {
        let Some(rows) = tagvouch_testkit::corpus_rows("cards/lrp-an12304.csv") else { return };
        let mut checked = 0;
        for row in rows.iter().filter(|row| row[3].len() % 2 == 0) {
            let [key, nibbles, input, output] =
                [1, 3, 5, 6].map(|column| hex::decode(&row[column]).unwrap_or_default());
            let lrp = Lrp::new(&key.try_into().unwrap(), row[2].parse().unwrap());
            match (&*row[0], &*row[4]) {
                ("eval", "1") => assert_eq!(lrp.evaluate(&nibbles), *output),
                ("cmac", _) => assert_eq!(lrp.mac(&input), *output),
                ("encrypt", _) => assert_eq!(lrp.decrypt(&nibbles, &output)[..input.len()], input),
                _ => continue,
            }
            checked += 1;
        }
        assert!(checked > 60, "{checked}");
    }
}
