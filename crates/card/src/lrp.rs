//! NXP's leakage resilient primitive (AN12304), which an NTAG 424 DNA can use in place of plain AES.

use tagvouch_crypto::aes128;
use zeroize::{ZeroizeOnDrop, Zeroizing};

use crate::mac::cmac_from;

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
        let mac = cmac_from(&[0; 16], message, |block| self.evaluate(block).into());
        std::array::from_fn(|at| mac[at])
    }

    /// Enciphers whole blocks, and counts them. `counter` is big-endian, and wraps at its own length.
    pub(crate) fn encrypt(&self, counter: &mut [u8], data: &[u8]) -> Vec<u8> {
        self.each_block(counter, data, aes128::encrypt)
    }

    pub(crate) fn decrypt(&self, counter: &mut [u8], data: &[u8]) -> Vec<u8> {
        self.each_block(counter, data, aes128::decrypt)
    }

    fn each_block(
        &self,
        counter: &mut [u8],
        data: &[u8],
        aes: fn(&Block, Block) -> Block,
    ) -> Vec<u8> {
        let blocks = data.as_chunks().0.iter().flat_map(|block| {
            let key = Zeroizing::new(self.evaluate(counter));
            for byte in counter.iter_mut().rev() {
                *byte = byte.wrapping_add(1);
                if *byte != 0 {
                    break;
                }
            }
            aes(&key, *block)
        });
        blocks.collect()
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
                ("encrypt", _) => {
                    let padded = lrp.decrypt(&mut nibbles.clone(), &output);
                    assert_eq!(padded[..input.len()], input);
                    assert_eq!(lrp.encrypt(&mut nibbles.clone(), &padded), output);
                }
                _ => continue,
            }
            checked += 1;
        }
        assert!(checked > 60, "{checked}");
    }
}
