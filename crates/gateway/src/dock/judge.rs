//! Sets the tags of one pass against the pallet that they match.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::SystemTime;

use tagvouch_gen2::Epc;
use tagvouch_model::{Finding, Outcome, Pass, PassResult, Uuid, Verdict};
use tagvouch_registry::Progress;

use super::PortalConfig;
use super::lists::{Lists, Pallet};

/// With the limit on a pass's tags, this keeps its event within the outbox's limit for one.
const MOST_NAMED_MISSING: usize = 10_000;

const UNSETTLED: &str = "it was seen, but gave no usable answer during the pass";
const SUSPECTED: &str = "it gave a wrong answer, which could not be confirmed during the pass";

/// What one pass has seen so far.
#[derive(Debug)]
pub(super) struct Load {
    pub(super) id: Uuid,
    pub(super) began: SystemTime,
    pub(super) members: HashMap<Epc, Member>,
    /// Why it cannot pass, whatever its tags.
    pub(super) fault: Option<String>,
}

#[derive(Debug, Default)]
pub(super) struct Member {
    /// False for a tag that an earlier pass has dealt with, and that has stood here since.
    pub(super) is_new: bool,
    pub(super) finding: Option<Finding>,
    /// A bit for each reader at which a wrong answer of its waits.
    pub(super) suspected_at: u32,
}

pub(super) struct Judged {
    pub(super) pass: Pass,
    /// For the shipment with this id.
    pub(super) progress: Vec<(i64, Progress)>,
}

impl Member {
    pub(super) fn has_alarm(&self) -> bool {
        self.finding.as_ref().is_some_and(|finding| finding.verdict.is_alarm())
    }

    pub(super) fn is_suspected(&self) -> bool {
        self.suspected_at != 0 && !self.has_alarm()
    }

    fn finding(&self, portal: &Arc<str>, time: SystemTime) -> Finding {
        self.finding.clone().filter(|_| !self.is_suspected()).unwrap_or_else(|| Finding {
            verdict: Verdict::Inconclusive,
            time,
            reader: portal.clone(),
            reason: if self.is_suspected() { SUSPECTED } else { UNSETTLED }.into(),
            label: self.finding.as_ref().and_then(|finding| finding.label.clone()),
        })
    }
}

impl Load {
    /// The result, if the pass ended now.
    pub(super) fn judge(&self, config: &PortalConfig, lists: &Lists, time: SystemTime) -> Judged {
        // With nothing new, it is a pallet that was backed up and driven through again.
        let has_new = self.members.values().any(|member| member.is_new);
        let is_moving = |member: &Member| member.is_new || !has_new;
        let moving = self.members.iter().filter(|(_, member)| is_moving(member));
        let pallet = lists.best_for(moving.map(|(epc, _)| epc));

        let (mut tags, mut progress) = (BTreeMap::<Outcome, Vec<_>>::new(), Vec::new());
        let mut listed_and_seen = 0;
        for (epc, member) in &self.members {
            let own = lists.find(epc).find(|(on, _)| pallet.is_some_and(|it| Arc::ptr_eq(it, on)));
            if own.is_none() && !is_moving(member) {
                continue;
            }
            listed_and_seen += usize::from(own.is_some());
            let finding = member.finding(&config.name, time);
            let label = own.and_then(|(_, item)| item.label.clone()).or(finding.label.clone());
            tags.entry(Outcome::of(finding.verdict, own.is_some()))
                .or_default()
                .push((*epc, label));
            progress.extend(progress_of(lists, pallet, epc, &finding));
        }
        tags.values_mut().for_each(|all| all.sort());
        let items = pallet.map_or(&[][..], |pallet| &pallet.items);
        let missing = items.iter().filter(|item| !self.members.contains_key(&item.epc));
        let missing = missing.take(MOST_NAMED_MISSING).map(|item| (item.epc, item.label.clone()));
        tags.insert(Outcome::Missing, missing.collect());
        let count = |outcome| match outcome {
            Outcome::Missing => items.len() - listed_and_seen,
            _ => tags.get(&outcome).map_or(0, Vec::len),
        };

        let failures = match pallet {
            _ if self.members.is_empty() => "no enrolled tag was seen".into(),
            None => format!("no open shipment lists these tags: {}", Outcome::list_failures(count)),
            Some(_) => Outcome::list_failures(count),
        };
        let failures = self.fault.iter().chain([&failures]).filter(|text| !text.is_empty());
        let failures = itertools::join(failures, "; ");
        let (result, reason) = match pallet {
            Some(pallet) if failures.is_empty() => {
                progress.insert(0, (pallet.shipment.id, Progress::Passed(pallet.name.clone())));
                (PassResult::Passed, "every item passed, and nothing else came with them".into())
            }
            _ => (PassResult::Failed, failures),
        };
        let of = |outcome: &Outcome| tags.get(outcome).into_iter().flatten();
        let failing = Outcome::ALL.iter().filter(|outcome| !outcome.passes());
        let labels = failing.flat_map(|outcome| of(outcome).take(Pass::MOST_SHOWN));
        let names = |outcome| of(outcome).map(|(epc, _)| epc.to_string()).collect();
        let pass = Pass {
            id: self.id,
            time,
            portal: config.name.to_string(),
            began: self.began,
            result,
            reason,
            shipment: pallet.map(|pallet| pallet.shipment.name.clone()),
            pallet: pallet.and_then(|pallet| pallet.name.as_deref().map(String::from)),
            listed: items.len(),
            counts: Outcome::ALL.iter().map(|it| (it.name().into(), count(*it))).collect(),
            epcs: Outcome::ALL.iter().map(|it| (it.name().into(), names(it))).collect(),
            labels: labels
                .filter_map(|(epc, label)| Some((epc.to_string(), label.clone()?)))
                .collect(),
            simulated: config.simulated,
        };
        Judged { pass, progress }
    }
}

/// A finding counts for each shipment that lists its tag. To the pallet's own, if that does not,
/// the tag is extra.
pub(super) fn progress_of(
    lists: &Lists,
    pallet: Option<&Arc<Pallet>>,
    epc: &Epc,
    finding: &Finding,
) -> Vec<(i64, Progress)> {
    let listed =
        |(on, _): (&Arc<Pallet>, _)| (on.shipment.id, Progress::Listed(*epc, finding.clone()));
    let mut all = Vec::from_iter(lists.find(epc).map(listed));
    if let Some(pallet) = pallet.filter(|it| all.iter().all(|(id, _)| *id != it.shipment.id)) {
        all.push((
            pallet.shipment.id,
            Progress::Unlisted(*epc, finding.clone(), pallet.name.clone()),
        ));
    }
    all
}
