//! The ATR that a reader makes up for an ISO 14443 A storage card (PC/SC part 3).

/// All that comes before the card's name.
const ATR_START: [u8; 13] = [0x3B, 0x8F, 0x80, 1, 0x80, 0x4F, 0x0C, 0xA0, 0, 0, 3, 6, 3];

pub(super) fn atr(card_name: u16) -> Vec<u8> {
    let mut atr = [&ATR_START[..], &card_name.to_be_bytes(), &[0; 4]].concat();
    atr.push(check_byte(&atr[1..]));
    atr
}

pub(super) fn card_name(atr: &[u8]) -> Option<u16> {
    atr.strip_prefix(&ATR_START)?.first_chunk().copied().map(u16::from_be_bytes)
}

/// The byte that follows an ATR or a part of a UID.
pub(super) fn check_byte(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |sum, byte| sum ^ byte)
}
