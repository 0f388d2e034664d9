//! A chip's commands on keys.

use super::{Outcome, Run, Status, codes, sent, status};
use crate::channel::{Algorithm, CipherKey, Mode, crc};
use crate::family::native::{FREE, NEVER, StoredKey};

/// In an application's key settings.
const MASTER_KEY_MAY_CHANGE: u8 = 1;

impl Run<'_> {
    pub(super) fn key_version(&mut self, header: &[u8]) -> Result<Vec<u8>, Status> {
        let &[slot] = header else { return Err(status::LENGTH) };
        Ok(vec![self.application().keys.get(usize::from(slot)).ok_or(status::NO_KEY)?.version])
    }

    pub(super) fn change_key(&mut self, body: &[u8]) -> Outcome {
        let sent = sent(codes::CHANGE_KEY, body, 1, Mode::Full)?;
        let slot = sent.header[0] & 0x3F;
        let old = self.application().keys.get(usize::from(slot)).ok_or(status::NO_KEY)?.key();
        let changer = self.changer_of(slot)?;
        self.require(changer)?;
        // Only the card's master key can change its type.
        let algorithm = match self.live.application {
            0 => Algorithm::of_code(sent.header[0]).ok_or(status::PARAMETER)?,
            _ => old.algorithm,
        };
        let (key_len, has_version) = (algorithm.key_len(), algorithm == Algorithm::Aes);
        let length = key_len + usize::from(has_version);
        self.securely(&sent, length, |run, data| {
            let mut new = CipherKey { algorithm, bytes: data[..key_len].to_vec().into() };
            if slot == changer {
                run.live.session = None;
            } else {
                new.bytes.iter_mut().zip(old.bytes.iter()).for_each(|(new, old)| *new ^= old);
                if !data[length..].starts_with(&crc(&[&new.bytes])) {
                    return Err(status::INTEGRITY);
                }
            }
            let parities = new.bytes[..8].iter().fold(0, |bits, byte| bits << 1 | byte & 1);
            let version = if has_version { data[key_len] } else { parities };
            run.application().keys[usize::from(slot)] = StoredKey::new(&new, version);
            run.card.program(key_len);
            Ok(Vec::new())
        })
    }

    /// The slot whose key may change this one.
    fn changer_of(&mut self, slot: u8) -> Result<u8, Status> {
        let settings = self.application().key_settings;
        match (slot, settings >> 4) {
            (0, _) if settings & MASTER_KEY_MAY_CHANGE != 0 => Ok(0),
            (0, _) | (_, NEVER) => Err(status::DENIED),
            (_, FREE) => Ok(slot),
            (_, changer) => Ok(if changer == slot { 0 } else { changer }),
        }
    }
}
