use tagvouch_text::hex;

/// A string of up to 65,535 bits, most significant first: a mask, an EPC or a Gen2v2 message.
#[derive(Clone, Default, PartialEq, Eq, derive_more::Debug)]
#[debug("Bits({}/{len})", hex::encode(bytes))]
pub struct Bits {
    len: usize,
    bytes: Vec<u8>,
}

impl Bits {
    /// The first `len` bits of `bytes`, padded with zeros if there are fewer. The unused bits of
    /// the last byte are kept, since readers send them.
    pub fn new(bytes: &[u8], len: usize) -> Self {
        let mut bytes = bytes.to_vec();
        bytes.resize(len.div_ceil(8), 0);
        Self { len, bytes }
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self::new(bytes, 8 * bytes.len())
    }

    /// `len` bits, all set: the mask that compares every bit.
    pub fn ones(len: usize) -> Self {
        let mut bytes = vec![0xFF; len / 8];
        bytes.push(!(0xFF >> (len % 8)));
        Self::new(&bytes, len)
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The bits, padded to whole bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The bit at `index`, from 0.
    pub fn get(&self, index: usize) -> Option<bool> {
        (index < self.len).then(|| self.bytes[index / 8] & (0x80 >> (index % 8)) != 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mask_of_ones_stops_at_its_length() {
        assert_eq!(Bits::ones(12).as_bytes(), [0xFF, 0xF0]);
        assert_eq!(Bits::ones(8).as_bytes(), [0xFF]);
        assert_eq!([11, 12].map(|index| Bits::ones(12).get(index)), [Some(true), None]);
    }
}
