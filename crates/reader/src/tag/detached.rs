//! A found tag, kept between jobs while its connection does other work.

use tagvouch_gen2::Epc;
use tagvouch_llrp::client::Capabilities;

use super::{Found, Selection, Tag};
use crate::Connection;

/// What a [`Tag`] knows, without its hold on the connection.
#[derive(Clone)]
pub struct Detached {
    reader: Capabilities,
    selection: Selection,
    chip: Found,
    is_epc_changing: bool,
}

impl Tag<'_> {
    /// The tag as it is now, with any EPC and password that it has been given.
    pub fn detached(&self) -> Detached {
        Detached {
            reader: self.reader.clone(),
            selection: self.selection.clone(),
            chip: self.chip.clone(),
            is_epc_changing: self.is_epc_changing,
        }
    }
}

impl Detached {
    /// Takes the tag up again, on the connection that found it, without another search.
    pub fn attach(self, connection: &mut Connection) -> Tag<'_> {
        let Self { reader, selection, chip, is_epc_changing } = self;
        Tag { is_epc_changing, ..Tag::new(connection, reader, selection, chip) }
    }

    pub fn epc(&self) -> Epc {
        self.chip.epc
    }

    pub fn tid(&self) -> &[u8] {
        &self.chip.tid
    }
}
