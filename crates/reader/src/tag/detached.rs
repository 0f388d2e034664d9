//! A found tag, kept between jobs while its connection does other work.

use tagvouch_gen2::Epc;
use tagvouch_llrp::client::Capabilities;

use super::access::Chip;
use super::{Selection, Tag, Timing};
use crate::Connection;

/// What a [`Tag`] knows, without its hold on the connection.
#[derive(Clone)]
pub struct Detached {
    reader: Capabilities,
    selection: Selection,
    chip: Chip,
}

impl Tag<'_> {
    /// The tag as it is now, with any EPC and password that it has been given.
    pub fn detached(&self) -> Detached {
        Detached {
            reader: self.reader.clone(),
            selection: self.selection.clone(),
            chip: self.chip.clone(),
        }
    }
}

impl Detached {
    /// Takes the tag up again, on the connection that found it, without another search.
    pub fn attach(self, connection: &mut Connection) -> Tag<'_> {
        let Self { reader, selection, chip } = self;
        let last_spec_id = super::first_spec_id();
        Tag { connection, reader, selection, chip, last_spec_id, timing: Timing::default() }
    }

    pub fn epc(&self) -> Epc {
        self.chip.epc
    }

    pub fn tid(&self) -> &[u8] {
        &self.chip.tid
    }
}
