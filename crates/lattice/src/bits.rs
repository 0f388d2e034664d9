//! Words of up to 32 bits in bytes, most significant bit first.

/// The last byte is filled with zeros.
pub(crate) fn pack(words: impl IntoIterator<Item = u32>, width: u32) -> Vec<u8> {
    let (mut bytes, mut held, mut count) = (Vec::new(), 0u64, 0);
    for word in words {
        held = held << width | u64::from(word);
        count += width;
        while count >= 8 {
            count -= 8;
            bytes.push((held >> count) as u8);
        }
    }
    bytes.extend((count > 0).then(|| (held << (8 - count)) as u8));
    bytes
}

/// Endless: zeros follow the last byte.
pub(crate) fn unpack(bytes: &[u8], width: u32) -> impl Iterator<Item = u32> {
    let (mut bytes, mut held, mut count) = (bytes.iter(), 0u64, 0);
    std::iter::repeat_with(move || {
        while count < width {
            held = held << 8 | u64::from(*bytes.next().unwrap_or(&0));
            count += 8;
        }
        count -= width;
        (held >> count & ((1 << width) - 1)) as u32
    })
}
