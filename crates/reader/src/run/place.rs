//! What ties a reader to the check that no tag is in two places.

use std::fmt::Debug;
use std::time::SystemTime;

use tagvouch_gen2::Epc;

/// Hears of the tags that stay at a reader. They get one verdict a visit, but are seen all along.
pub trait Witness: Debug + Send + Sync {
    /// Each tag that has passed and has been read since the last call, with its last read.
    fn handle_present(&self, tags: &mut dyn Iterator<Item = (Epc, SystemTime)>);
}
