//! Sorts what a scan has found into the tags to enrol for the scheme `tid`, and the rest.

use tagvouch_auth::TID;
use tagvouch_gen2::Epc;
use tagvouch_registry::{Error, NewTag, Registry};

use super::{Found, Scan};

#[derive(Debug, Default)]
pub struct Intake {
    /// New tags, and those that are to replace enrolled ones.
    pub tags: Vec<NewTag>,
    pub replaced: usize,
    /// Chips that are enrolled already under their EPC, for any scheme.
    pub unchanged: usize,
    /// The chips of each EPC that several show. Nobody can tell which is the original.
    pub shared: Vec<Vec<Found>>,
    pub without_serial: Vec<Epc>,
    /// Tags whose TID never came whole.
    pub unread: Vec<Epc>,
    /// EPCs that are enrolled with another TID, or with none.
    pub conflicts: Vec<Epc>,
}

impl Intake {
    /// With `replace`, a chip takes the place of whatever is enrolled under its EPC.
    pub fn of(scan: Scan, registry: &Registry, replace: bool) -> Result<Self, Error> {
        let (mut intake, view) = (Self::default(), registry.view()?);
        for (epc, chips) in scan.chips {
            let [chip] = &chips[..] else {
                intake.shared.push(chips);
                continue;
            };
            let record = view.get(&epc)?;
            let enrolled_tid = record.as_ref().and_then(|record| record.tid.as_deref());
            let agrees = |tid: &[u8]| tid.starts_with(&chip.tid) || chip.tid.starts_with(tid);
            if !chip.tid_is_whole || epc.as_bytes().is_empty() {
                intake.unread.push(epc);
            } else if !chip.has_serial() {
                intake.without_serial.push(epc);
            } else if enrolled_tid.is_some_and(agrees) {
                intake.unchanged += 1;
            } else if record.is_some() && !replace {
                intake.conflicts.push(epc);
            } else {
                let mut tag = NewTag::new(epc);
                tag.scheme = TID;
                tag.tid = Some(chip.tid.clone());
                intake.replaced += usize::from(record.is_some());
                tag.label = record.and_then(|record| record.label);
                intake.tags.push(tag);
            }
        }
        Ok(intake)
    }
}
