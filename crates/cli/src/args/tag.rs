use std::time::Duration;

use tagvouch_gen2::Epc;
use tagvouch_reader::tag::Selection;
use tagvouch_text::duration;

use super::RadioFlags;

/// Which of the tags in a reader's field.
#[derive(clap::Args)]
pub(crate) struct OneTag {
    /// The tag's whole EPC
    #[arg(long, value_name = "HEX")]
    pub(crate) epc: Epc,
    /// Its TID, to choose among tags that share the EPC
    #[arg(long, value_name = "HEX", value_parser = Selection::parse_tid)]
    tid: Option<Box<[u8]>>,
    /// How long to look for the tag
    #[arg(long, value_name = "TIME", default_value = "3s", value_parser = duration::parse)]
    timeout: Duration,
}

impl OneTag {
    pub(crate) fn selection(&self, radio: &RadioFlags) -> Selection {
        let mut selection = Selection::new(self.epc);
        selection.tid = self.tid.as_deref().map(Vec::from);
        selection.radio = radio.0.radio();
        selection.timeout = self.timeout;
        selection
    }
}
