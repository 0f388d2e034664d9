//! Decides from a stream of reads which blank is meant.

use std::time::{Duration, Instant};

use crate::tag::Found;

/// A round reads each tag once, in any order. So three reads of one blank, with no other's between
/// them, span a whole round in which it was alone.
const READS_ALONE: u32 = 3;
/// After another blank was there, since that one may only have missed a few rounds.
const READS_AFTER_COMPANY: u32 = 8;
/// Blanks that have been together for this long are not going to part.
const LONGEST_COMPANY: Duration = Duration::from_secs(2);

/// The blanks that are in the field.
#[derive(Default)]
pub(super) struct Arrivals {
    waiting: Vec<Waiting>,
}

struct Waiting {
    chip: Found,
    /// The first to read it. Each antenna has rounds of its own, so only this one's reads count.
    antenna: Option<u16>,
    reads_in_a_row: u32,
    first_seen: Instant,
    last_seen: Instant,
}

impl Arrivals {
    /// Takes a read of a blank, and says whether that one is now sure to be alone.
    pub(super) fn handle_blank(
        &mut self,
        now: Instant,
        chip: &Found,
        antenna: Option<u16>,
    ) -> bool {
        let mut is_known = false;
        for waiting in &mut self.waiting {
            if waiting.chip == *chip {
                is_known = true;
                waiting.last_seen = now;
                waiting.reads_in_a_row += u32::from(waiting.antenna == antenna);
            } else {
                waiting.reads_in_a_row = 0;
            }
        }
        // A read without its TID may be of a blank that is known already.
        is_known |= !chip.tid_is_whole && self.waiting.iter().any(|it| it.chip.epc == chip.epc);
        if !is_known {
            let (chip, first_seen, last_seen) = (chip.clone(), now, now);
            self.waiting.push(Waiting { chip, antenna, reads_in_a_row: 1, first_seen, last_seen });
        }
        self.handle_any(chip);
        let needed = if self.waiting.len() > 1 { READS_AFTER_COMPANY } else { READS_ALONE };
        let is_meant = |it: &mut Waiting| it.reads_in_a_row >= needed && it.chip.tid_is_whole;
        self.waiting.extract_if(.., is_meant).count() > 0
    }

    /// Takes a read of any tag. Its TID explains an earlier read of that EPC which lacked one.
    pub(super) fn handle_any(&mut self, chip: &Found) {
        if chip.tid_is_whole {
            self.waiting.retain(|it| it.chip.tid_is_whole || it.chip.epc != chip.epc);
        }
    }

    /// Forgets the blanks that have not been read since then, and gives those that are known by TID.
    pub(super) fn take_gone(&mut self, since: Instant) -> Vec<Found> {
        let gone = self.waiting.extract_if(.., |it| it.last_seen < since).map(|it| it.chip);
        gone.filter(|chip| chip.tid_is_whole).collect()
    }

    /// The blanks that stay in the field together, if several do.
    pub(super) fn crowd(&self) -> Option<Vec<&Found>> {
        let stayed =
            self.waiting.iter().filter(|it| it.last_seen - it.first_seen > LONGEST_COMPANY);
        Some(Vec::from_iter(stayed.map(|it| &it.chip))).filter(|crowd| crowd.len() > 1)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn blank(serial: u8) -> Found {
        Found { epc: "E280".parse().unwrap(), tid: vec![serial; 12], tid_is_whole: true }
    }

    #[test]
    fn a_lone_blank_is_meant_at_its_third_read_by_one_antenna() {
        let mut arrivals = Arrivals::default();
        let meant =
            [1, 2, 1, 2, 1].map(|at| arrivals.handle_blank(Instant::now(), &blank(1), Some(at)));
        assert_eq!(meant, [false, false, false, false, true]);
    }

    proptest! {
        #![proptest_config(tagvouch_testkit::seeded(200))]

        #[test]
        fn of_two_blanks_neither_is_meant_in_any_order(rounds: Vec<bool>, skipped in 0..2_usize) {
            let mut arrivals = Arrivals::default();
            for serial in rounds.iter().flat_map(|&swap| if swap { [2, 1] } else { [1, 2] }).skip(skipped) {
                prop_assert!(!arrivals.handle_blank(Instant::now(), &blank(serial), Some(1)));
            }
        }
    }
}
