//! What `--strict` goes by.

use std::collections::HashMap;

use tagvouch_auth::Verdict;
use tagvouch_gateway::{TagId, Verification};

/// Each tag's outcome, over all readers and visits.
#[derive(Default)]
pub(super) struct Outcomes(HashMap<TagId, Verdict>);

impl Outcomes {
    /// The newest verdict counts, except that nothing undoes an alarm, and that a failure to
    /// answer undoes nothing but `unknown` and `revoked`, which the tag then no longer is.
    pub(super) fn add(&mut self, event: &Verification) {
        let outcome = self.0.entry(event.tag).or_insert(event.verdict);
        let has_passed = matches!(*outcome, Verdict::Genuine | Verdict::Identified);
        if *outcome != Verdict::Counterfeit
            && !(has_passed && event.verdict == Verdict::Inconclusive)
        {
            *outcome = event.verdict;
        }
    }

    /// A dead antenna must not pass for a field of genuine tags, so it takes at least one.
    pub(super) fn are_all_genuine(&self) -> bool {
        !self.0.is_empty() && self.0.values().all(|&outcome| outcome == Verdict::Genuine)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Verdict::*;

    #[test]
    fn a_tag_passes_by_its_outcome() {
        let cases: [(&[Verdict], bool); 9] = [
            (&[], false),
            (&[Inconclusive], false),
            (&[Inconclusive, Genuine], true),
            (&[Genuine, Inconclusive], true),
            (&[Counterfeit, Genuine], false),
            (&[Genuine, Counterfeit], false),
            (&[Genuine, Revoked], false),
            (&[Revoked, Genuine], true),
            (&[Genuine, Revoked, Inconclusive], false),
        ];
        for (verdicts, passes) in cases {
            let mut outcomes = Outcomes::default();
            for &verdict in verdicts {
                outcomes.add(&Verification::new(
                    "dock".into(),
                    "3000".parse().unwrap(),
                    verdict,
                    "",
                ));
            }
            assert_eq!(outcomes.are_all_genuine(), passes, "{verdicts:?}");
        }
    }
}
