//! What was listed, what was seen, and the report that sets one against the other.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;
use std::time::SystemTime;

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::json;
use strum::{IntoStaticStr, VariantArray};
use tagvouch_auth::private_prefix;
use tagvouch_gen2::Epc;

use crate::{Verdict, Verification, format_time};

/// One line of a shipping notice.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Item {
    pub epc: Epc,
    pub label: Option<String>,
    pub pallet: Option<Arc<str>>,
}

/// The verdict that counts for one tag, of all that it has had at any reader.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    pub verdict: Verdict,
    pub time: SystemTime,
    pub reader: Arc<str>,
    pub reason: String,
    /// The enrolled tag's label.
    pub label: Option<String>,
}

/// A finding for each tag that was seen.
#[derive(Debug, Clone, Default, PartialEq, Eq, derive_more::Deref)]
pub struct Findings(BTreeMap<Epc, Finding>);

/// The one place that a tag has in a report.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    Genuine,
    Identified,
    Counterfeit,
    Revoked,
    /// Listed and seen, but never settled.
    Unproven,
    /// Listed, and never seen.
    Missing,
    /// Enrolled and seen, but not listed.
    Extra,
}

/// Whether a shipment is whole and genuine. It serialises as `verify --report` writes it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Report {
    pub shipment: Option<String>,
    /// The listed items in their order, and then the others.
    pub lines: Vec<ReportLine>,
    /// Whether a `virtual:` reader had a part in it.
    pub simulated: bool,
    /// Why it cannot pass whatever was seen, such as a reader that failed.
    pub fault: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReportLine {
    pub item: Item,
    pub is_listed: bool,
    pub outcome: Outcome,
    pub finding: Option<Finding>,
}

impl Verification {
    /// Whether it bears on a shipment that does not list its tag. A foreign tag does not, nor does
    /// a private one that has not said which it is.
    pub fn concerns_every_shipment(&self) -> bool {
        let Some(scheme) = self.scheme else { return false };
        let is_anonymous = || {
            scheme.about().hides_identity
                && self.tag.epc().as_bytes().starts_with(&private_prefix(scheme))
        };
        match self.verdict {
            Verdict::Unknown => false,
            Verdict::Inconclusive => !is_anonymous(),
            _ => true,
        }
    }
}

impl From<&Verification> for Finding {
    fn from(event: &Verification) -> Self {
        Self {
            verdict: event.verdict,
            time: event.time,
            reader: event.reader.clone(),
            reason: event.reason.clone().into(),
            label: event.label.clone(),
        }
    }
}

impl Finding {
    /// The newest verdict counts, except that nothing undoes a counterfeit, and that a failure to
    /// answer undoes no proof.
    pub fn replaces(&self, other: &Self) -> bool {
        use Verdict::{Counterfeit, Genuine, Identified, Inconclusive};
        match (self.verdict, other.verdict) {
            (_, Counterfeit) | (Inconclusive, Genuine | Identified) => false,
            (Counterfeit, _) | (Genuine | Identified, Inconclusive) => true,
            _ => self.time >= other.time,
        }
    }
}

impl Findings {
    pub fn add(&mut self, epc: Epc, finding: Finding) {
        match self.0.entry(epc) {
            Entry::Occupied(old) if !finding.replaces(old.get()) => {}
            entry => drop(entry.insert_entry(finding)),
        }
    }
}

impl Extend<(Epc, Finding)> for Findings {
    fn extend<T: IntoIterator<Item = (Epc, Finding)>>(&mut self, all: T) {
        all.into_iter().for_each(|(epc, finding)| self.add(epc, finding));
    }
}

impl Outcome {
    pub const ALL: &[Self] = Self::VARIANTS;

    /// Of a tag that was seen. An alarm keeps its name, listed or not.
    pub fn of(verdict: Verdict, is_listed: bool) -> Self {
        match verdict {
            Verdict::Counterfeit => Self::Counterfeit,
            Verdict::Revoked => Self::Revoked,
            _ if !is_listed => Self::Extra,
            Verdict::Genuine => Self::Genuine,
            Verdict::Identified => Self::Identified,
            _ => Self::Unproven,
        }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// A tag is `identified` only if its scheme can prove no more.
    pub fn passes(self) -> bool {
        matches!(self, Self::Genuine | Self::Identified)
    }

    /// Such as `1 counterfeit, 2 missing`, for the outcomes that do not pass.
    pub fn list_failures(count: impl Fn(Self) -> usize) -> String {
        let failures = Self::ALL.iter().filter(|it| !it.passes() && count(**it) > 0);
        Vec::from_iter(failures.map(|it| format!("{} {}", count(*it), it.name()))).join(", ")
    }
}

impl Report {
    /// No two `items` have one EPC.
    pub fn new(items: impl IntoIterator<Item = Item>, Findings(mut findings): Findings) -> Self {
        let line = |mut item: Item, is_listed, finding: Option<Finding>| {
            item.label = item.label.or_else(|| finding.as_ref()?.label.clone());
            let seen = finding.as_ref().map(|finding| Outcome::of(finding.verdict, is_listed));
            ReportLine { item, is_listed, outcome: seen.unwrap_or(Outcome::Missing), finding }
        };
        let mut lines = Vec::new();
        for item in items {
            let finding = findings.remove(&item.epc);
            lines.push(line(item, true, finding));
        }
        for (epc, finding) in findings.into_iter().filter(|it| it.1.verdict != Verdict::Unknown) {
            lines.push(line(Item { epc, label: None, pallet: None }, false, Some(finding)));
        }
        Self { lines, ..Self::default() }
    }

    /// An empty list proves nothing, and so does not pass.
    pub fn passed(&self) -> bool {
        let all_pass = self.lines.iter().all(|line| line.outcome.passes());
        all_pass && !self.lines.is_empty() && self.fault.is_none()
    }

    pub fn listed(&self) -> usize {
        self.lines.iter().filter(|line| line.is_listed).count()
    }

    pub fn with(&self, outcome: Outcome) -> impl Iterator<Item = &ReportLine> {
        self.lines.iter().filter(move |line| line.outcome == outcome)
    }

    /// The lines that keep it from passing, the gravest first.
    pub fn problems(&self) -> impl Iterator<Item = &ReportLine> {
        Outcome::ALL.iter().filter(|it| !it.passes()).flat_map(|outcome| self.with(*outcome))
    }

    /// The result in one line, such as `398 of 400 items passed; 1 counterfeit, 1 missing`.
    pub fn summary(&self) -> String {
        let passing = self.lines.iter().filter(|line| line.outcome.passes()).count();
        let items = tagvouch_text::counted(self.listed() as u64, "item");
        let mut parts = vec![format!("{passing} of {items} passed")];
        parts.push(Outcome::list_failures(|outcome| self.with(outcome).count()));
        parts.extend(self.fault.clone());
        parts.retain(|part| !part.is_empty());
        parts.join("; ")
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut map = out.serialize_map(None)?;
        map.serialize_entry("passed", &self.passed())?;
        map.serialize_entry("shipment", &self.shipment)?;
        map.serialize_entry("summary", &self.summary())?;
        map.serialize_entry("listed", &self.listed())?;
        for &outcome in Outcome::ALL {
            let epcs = self.with(outcome).map(|line| line.item.epc.to_string());
            map.serialize_entry(outcome.name(), &Vec::from_iter(epcs))?;
        }
        map.serialize_entry("problems", &Vec::from_iter(self.problems()))?;
        if self.simulated {
            map.serialize_entry("simulated", &true)?;
        }
        map.end()
    }
}

impl Serialize for ReportLine {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let finding = self.finding.as_ref();
        let object = json!({
            "epc": self.item.epc.to_string(),
            "outcome": self.outcome.name(),
            "label": self.item.label,
            "pallet": self.item.pallet,
            "time": finding.map(|it| format_time(it.time)),
            "reader": finding.map(|it| &it.reader),
            "reason": self.reason(),
        });
        object.serialize(out)
    }
}

impl ReportLine {
    pub fn reason(&self) -> &str {
        match &self.finding {
            None => "no reader saw it",
            Some(_) if self.outcome == Outcome::Extra => "it is enrolled, but not on the list",
            Some(finding) => &finding.reason,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use proptest::prelude::*;

    use super::*;
    use Verdict::*;

    fn epc(serial: u8) -> Epc {
        Epc::new(&[0x30, serial]).unwrap()
    }

    fn report(listed: u8, verdicts: impl IntoIterator<Item = (u8, Verdict)>) -> Report {
        let mut findings = Findings::default();
        for (second, (serial, verdict)) in (0..).zip(verdicts) {
            let mut event = Verification::new("dock".into(), epc(serial).into(), verdict, "");
            event.time = SystemTime::UNIX_EPOCH + Duration::from_secs(second);
            findings.add(epc(serial), (&event).into());
        }
        Report::new(
            (0..listed).map(|it| Item { epc: epc(it), label: None, pallet: None }),
            findings,
        )
    }

    #[test]
    fn an_item_has_the_outcome_of_all_its_verdicts() {
        let cases: [(&[Verdict], &str); 10] = [
            (&[], "missing"),
            (&[Unknown], "unproven"),
            (&[Inconclusive], "unproven"),
            (&[Inconclusive, Genuine], "genuine"),
            (&[Identified, Inconclusive], "identified"),
            (&[Counterfeit, Genuine], "counterfeit"),
            (&[Genuine, Counterfeit], "counterfeit"),
            (&[Genuine, Revoked], "revoked"),
            (&[Revoked, Genuine], "genuine"),
            (&[Genuine, Revoked, Inconclusive], "unproven"),
        ];
        for (verdicts, outcome) in cases {
            let report = report(1, verdicts.iter().map(|verdict| (0, *verdict)));
            assert_eq!(json!(report)[outcome], json!(["3000"]), "{verdicts:?}");
            assert_eq!(report.passed(), matches!(outcome, "genuine" | "identified"));
        }
    }

    #[test]
    fn only_a_foreign_tag_may_stand_beside_a_shipment() {
        for &verdict in Verdict::ALL {
            assert_eq!(report(1, [(0, Genuine), (9, verdict)]).passed(), verdict == Unknown);
        }
        let summary = report(2, [(0, Genuine), (9, Genuine)]).summary();
        assert_eq!(summary, "1 of 2 items passed; 1 missing, 1 extra");
        assert!(!report(0, []).passed());
    }

    proptest! {
        #![proptest_config(tagvouch_testkit::seeded(128))]
        #[test]
        fn each_tag_is_counted_once(
            verdicts in prop::collection::vec((0..8_u8, prop::sample::select(Verdict::ALL)), 0..30),
        ) {
            let json = json!(report(5, verdicts.clone()));
            let named = Outcome::ALL.iter().flat_map(|it| json[it.name()].as_array().unwrap());
            let named = Vec::from_iter(named.map(|epc| epc.as_str().unwrap()));
            for serial in 0..8 {
                let times = named.iter().filter(|it| **it == epc(serial).to_string()).count();
                prop_assert!(times == 1 || times == 0 && serial >= 5);
                let is_clone = json["counterfeit"].as_array().unwrap().contains(&json!(epc(serial).to_string()));
                prop_assert_eq!(is_clone, verdicts.contains(&(serial, Counterfeit)));
            }
        }
    }
}
