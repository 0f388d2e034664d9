//! The words into which a blank UCODE DNA takes its key.

use std::sync::Arc;

use tagvouch_auth::{AES_TAM1, Identity};
use tagvouch_crypto::Key;
use tagvouch_gen2::Epc;
use tagvouch_gen2::air::TagError;
use tagvouch_gen2::chips::KeySlot;

use super::memory::to_bytes;
use super::processor::{Processor, Program};
use crate::TagPlan;
use crate::scenario::Chip;

/// A key that is not active yet. Once it is, the tag drops this, and the words are past its memory.
pub(super) struct KeyMemory {
    slot: KeySlot,
    words: [u16; KeySlot::WORDS as usize],
    chip: Arc<Chip>,
}

impl KeyMemory {
    pub(super) fn of(plan: &TagPlan) -> Option<Box<Self>> {
        let slot = plan.chip.model?.key.filter(|_| !plan.computes())?;
        Some(Box::new(Self { slot, words: Default::default(), chip: plan.chip.clone() }))
    }

    /// Whether an access to the user bank from this word on is for the key.
    pub(super) fn holds(&self, word: u32) -> bool {
        word >= self.slot.word.into()
    }

    pub(super) fn read(&mut self, word: u32, count: u8) -> Result<Vec<u16>, TagError> {
        self.part(word, count.into()).map(|words| words.to_vec())
    }

    /// Gives the tag its cipher, if the write activates the key.
    pub(super) fn write(
        &mut self,
        word: u32,
        data: &[u16],
        epc: Epc,
    ) -> Result<Option<Processor>, TagError> {
        if word == u32::from(self.slot.activation_word) {
            return Ok((data == [self.slot.activation]).then(|| self.processor(epc)));
        }
        self.part(word, data.len())?.copy_from_slice(data);
        Ok(None)
    }

    fn part(&mut self, word: u32, count: usize) -> Result<&mut [u16], TagError> {
        let start = word as usize - usize::from(self.slot.word);
        let part = self.words.get_mut(start..start + count).filter(|part| !part.is_empty());
        part.ok_or(TagError::MEMORY_OVERRUN)
    }

    fn processor(&self, epc: Epc) -> Processor {
        let key = Key::new(&to_bytes(&self.words)).expect("128 bits are a key");
        let (identity, engine) = (Identity { epc: &[], tid: &[] }, self.chip.engine.engine());
        let tag = tagvouch_auth::Tag::new(AES_TAM1, &key, identity, engine);
        let program = Program::Scheme(tag.expect("a blank has the host's engine, which has AES"));
        Processor { scheme: AES_TAM1, epc, chip: self.chip.clone(), program, log: None }
    }
}
