//! Short ways to set a few tags before a reader.

use std::time::Duration;

use tagvouch_model::Verification;
use tagvouch_reader::VerifyOptions;
use tagvouch_registry::Registry;
use tagvouch_sim::Scenario;

use crate::rig::Rig;

pub(crate) const PUMP: &str = "3066C4409047E140075BCD15";
pub(crate) const FILTER: &str = "3066C4409047E30000000294";

impl Rig {
    /// Starts verifying these tags on an FX reader.
    pub(crate) fn started(tags: &str) -> Self {
        Self::new(&fx(tags), VerifyOptions::default(), 1).start()
    }

    /// The registry as another gateway has it.
    pub(crate) fn reopen(&self) -> Registry {
        Registry::open(&self.site.0.path().join("db"), &self.site.1).unwrap()
    }

    /// Runs, and gives the verdicts in the order of their names.
    pub(crate) fn verdicts(&mut self, seconds: f64) -> Vec<&'static str> {
        let mut names: Vec<_> = self.run(seconds).iter().map(|one| one.verdict.name()).collect();
        names.sort_unstable();
        names
    }

    /// Runs until there are this many verdicts, and gives them in the order of the EPCs.
    pub(crate) fn collect(&mut self, count: usize) -> Vec<Verification> {
        let (mut verdicts, end) = (Vec::new(), self.elapsed + Duration::from_secs(90));
        while verdicts.len() < count && self.elapsed < end {
            verdicts.extend(self.run(0.25));
        }
        verdicts.sort_by_key(|one| *one.tag.epc());
        verdicts
    }

    pub(crate) fn set_round_trip(&mut self, millis: u64) {
        self.delays = [Duration::from_millis(millis / 2); 2];
    }
}

/// The default options, with a change.
pub(crate) fn options(change: impl FnOnce(&mut VerifyOptions)) -> VerifyOptions {
    let mut options = VerifyOptions::default();
    change(&mut options);
    options
}

pub(crate) fn fx(tags: &str) -> Scenario {
    Scenario::parse(&format!("[reader]\npersonality = 'fx'\n{tags}")).unwrap()
}

/// An AES tag's entry, with more keys.
pub(crate) fn pump(more: &str) -> String {
    format!("[[tag]]\nepc = '{PUMP}'\nscheme = 'aes-tam1'\n{more}\n")
}

pub(crate) fn filter(more: &str) -> String {
    format!("[[tag]]\nepc = '{FILTER}'\nscheme = 'tid-mac'\n{more}\n")
}

/// The entry of tag number `serial`.
pub(crate) fn tag(serial: usize, scheme: &str, more: &str) -> String {
    format!("[[tag]]\nepc = '3034257BF7194E40{serial:08X}'\nscheme = '{scheme}'\n{more}\n")
}

/// Starts verifying these tags, with traces.
pub(crate) fn rig(personality: &str, carrier: &str, tags: &str) -> Rig {
    let mut scenario = fx(tags);
    scenario.set_personality(personality.parse().unwrap());
    let options = options(|options| {
        options.carrier = carrier.parse().unwrap();
        options.trace = true;
    });
    Rig::new(&scenario, options, 1).start()
}

pub(crate) fn serial(verification: &Verification) -> usize {
    u32::from_be_bytes(*verification.tag.epc().as_bytes().last_chunk().unwrap()) as usize
}
