use std::fmt;

/// A string of bits, most significant first.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Bits {
    /// The unused bits of the last byte are zero.
    bytes: Vec<u8>,
    len: usize,
}

impl Bits {
    /// The first `len` bits of `bytes`, or `None` if there are fewer.
    pub fn new(bytes: &[u8], len: usize) -> Option<Self> {
        let mut bytes = bytes.get(..len.div_ceil(8))?.to_vec();
        if let Some(last) = bytes.last_mut() {
            *last &= 0xFF << (len.wrapping_neg() % 8);
        }
        Some(Self { bytes, len })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The bits, padded with zeros to a whole byte.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn iter(&self) -> impl Iterator<Item = bool> {
        (0..self.len).map(|index| self.bytes[index / 8] & (0x80 >> (index % 8)) != 0)
    }

    pub(super) fn clear(&mut self) {
        self.bytes.clear();
        self.len = 0;
    }

    /// Appends the low `width` bits of `value`.
    pub(super) fn push(&mut self, value: impl Into<u32>, mut width: usize) -> &mut Self {
        let value = value.into();
        while width > 0 {
            let used = self.len % 8;
            if used == 0 {
                self.bytes.push(0);
            }
            let taken = width.min(8 - used);
            width -= taken;
            let part = (value >> width) & ((1 << taken) - 1);
            self.bytes[self.len / 8] |= (part << (8 - used - taken)) as u8;
            self.len += taken;
        }
        self
    }

    pub(super) fn push_bits(&mut self, bits: &Bits) -> &mut Self {
        for (index, &byte) in bits.bytes.iter().enumerate() {
            let width = (bits.len - 8 * index).min(8);
            self.push(byte >> (8 - width), width);
        }
        self
    }

    pub(super) fn push_words(&mut self, words: &[u16]) -> &mut Self {
        words.iter().fold(self, |bits, &word| bits.push(word, 16))
    }

    /// Appends an extensible bit vector: seven bits a byte, the top bit meaning "more follows".
    pub(super) fn push_ebv(&mut self, value: u32) -> &mut Self {
        let groups = value.checked_ilog2().unwrap_or(0) / 7 + 1;
        (0..groups)
            .rev()
            .fold(self, |bits, left| bits.push(left > 0, 1).push(value >> (7 * left), 7))
    }

    pub(super) fn push_crc16(&mut self) {
        self.push(super::crc::crc16_of_bits(&self.bytes, self.len), 16);
    }
}

impl From<Vec<u8>> for Bits {
    fn from(bytes: Vec<u8>) -> Self {
        Self { len: 8 * bytes.len(), bytes }
    }
}

impl fmt::Display for Bits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().try_for_each(|bit| f.write_str(if bit { "1" } else { "0" }))
    }
}
