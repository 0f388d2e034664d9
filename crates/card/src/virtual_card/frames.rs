//! How a virtual reader passes a storage card's own commands on.

use super::{Reply, Simulation, UNSUPPORTED};
use crate::Dialect;
use crate::family::Chip;

const SUCCESS: [u8; 5] = [0xC0, 3, 0, 0x90, 0];
const NO_ANSWER: [u8; 5] = [0xC0, 3, 1, 0x64, 1];

pub(super) fn answer(chip: &mut dyn Chip, card: &mut Simulation, apdu: &[u8]) -> Reply {
    let has_pn532 = card.dialect == Dialect::Acr122;
    match *apdu {
        [0xFF, 0, 0, 0, _, 0xD4, 0x42, ref frame @ ..] if has_pn532 => {
            let answer = card.pass_frame(chip, frame);
            Ok([&[0xD5, 0x43, u8::from(answer.is_none())][..], &answer.unwrap_or_default()]
                .concat())
        }
        _ if has_pn532 => Err(UNSUPPORTED),
        [0xFF, 0xC2, 0, 0, 2, code @ (0x81 | 0x82), 0, ..] => {
            card.is_transparent = code == 0x81;
            Ok(SUCCESS.into())
        }
        [0xFF, 0xC2, 0, 1, _, 0x95, length, ref rest @ ..] if card.is_transparent => {
            let frame = rest.get(..length.into()).ok_or(UNSUPPORTED)?;
            Ok(match card.pass_frame(chip, frame) {
                Some(answer) => {
                    let objects = [0x92, 1, 0, 0x96, 2, 0, 0, 0x97, answer.len() as u8];
                    [&SUCCESS[..], &objects, &answer].concat()
                }
                None => NO_ANSWER.into(),
            })
        }
        _ => Err(UNSUPPORTED),
    }
}
