//! Enough of the NFC Forum's TLV blocks to see whether a card holds a message, such as a link.

const PADDING: u8 = 0;
const LOCK_CONTROL: u8 = 1;
const MEMORY_CONTROL: u8 = 2;
const MESSAGE: u8 = 3;
/// In place of a length, it says that two bytes of length follow.
const LONG: u8 = 0xFF;

/// How many bytes from unit 4 on a message takes up, its terminator included, if the card's first
/// bytes begin one.
pub(crate) fn message_end(start: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        let (header, length) = match *start.get(at..)? {
            [PADDING, ..] => {
                at += 1;
                continue;
            }
            [LOCK_CONTROL | MEMORY_CONTROL, length, ..] => {
                at += 2 + usize::from(length);
                continue;
            }
            [MESSAGE, LONG, high, low, ..] => (4, u16::from_be_bytes([high, low])),
            [MESSAGE, length, ..] if length > 0 => (2, length.into()),
            _ => return None,
        };
        return Some(at + header + usize::from(length) + 1);
    }
}
