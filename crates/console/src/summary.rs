//! What every screen shows of the past: counts, alarms and each portal's last pass. All come from
//! the stored history, so they outlive a restart and no number of later verdicts hides them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant, SystemTime};

use itertools::Itertools;
use tagvouch_delivery::history::{Follower, News};
use tagvouch_gateway::{Verdict, Verification, outboxes};
use tagvouch_gen2::Epc;
use tagvouch_model::{Pass, micros};
use tagvouch_registry::{Author, Error, Registry};
use tagvouch_service::Handle;

pub(crate) const ALARMS: [Verdict; 2] = [Verdict::Counterfeit, Verdict::Revoked];
const PERIOD: Duration = Duration::from_secs(24 * 3600);
const MOST_SHOWN_ALARMS: usize = 20;
/// Further tags' alarms are only in the counts and the history, until the next start.
const MOST_ALARMS: usize = 100_000;
/// How many are looked up together among the acknowledgements.
const ALARMS_AT_ONCE: usize = 1024;
/// How often to look for what other consoles have acknowledged, at most.
const ACKNOWLEDGEMENTS_PERIOD: Duration = Duration::from_secs(1);

/// By whether they are simulated, and then by verdict.
pub(crate) type Counts = [[u64; Verdict::ALL.len()]; 2];

#[derive(Debug, Clone, Default)]
pub(crate) struct Summary {
    /// Where the counts begin. `None` until the history has been read through.
    pub(crate) since: Option<SystemTime>,
    pub(crate) counts: Counts,
    pub(crate) alarms: Alarms,
    pub(crate) last_passes: HashMap<String, Pass>,
    /// Why it may be out of date.
    pub(crate) error: Option<String>,
}

/// Those that nobody has acknowledged.
#[derive(Debug, Clone, Default)]
pub(crate) struct Alarms {
    /// How many tags have any.
    pub(crate) count: usize,
    pub(crate) newest: Option<SystemTime>,
    /// One for each of the first tags: real before simulated, and then newest first.
    pub(crate) shown: Vec<Verification>,
}

/// Keeps a [`Summary`] up to date. Its calls block.
pub(crate) struct Summariser {
    pub(crate) summary: Summary,
    registry: Registry,
    /// This service's own history comes first.
    followers: Vec<Follower>,
    by_second: BTreeMap<u64, Counts>,
    /// Each tag's latest alarm of each kind.
    alarms: HashMap<Epc, Vec<Verification>>,
    next_check: Instant,
}

impl Summariser {
    pub(crate) fn new(service: &Handle) -> Self {
        let mut folders = outboxes::with_history(service.site());
        folders.sort_by_key(|folder| folder != service.outbox());
        Self {
            summary: Summary::default(),
            registry: service.registry().clone(),
            followers: folders.iter().map(|folder| Follower::new(folder, &ALARMS)).collect(),
            by_second: BTreeMap::new(),
            alarms: HashMap::new(),
            next_check: Instant::now(),
        }
    }

    pub(crate) fn refresh(&mut self) {
        let (since, mut raised) = (SystemTime::now() - PERIOD, Vec::new());
        let mut has_new_alarm = false;
        let Self { summary, followers, by_second, registry, alarms, .. } = self;
        let mut tell = |news| match news {
            News::Counted { second, verdict, is_simulated } => {
                for counts in [by_second.entry(second).or_default(), &mut summary.counts] {
                    counts[usize::from(is_simulated)][verdict as usize] += 1;
                }
            }
            News::Wanted(alarm) => {
                has_new_alarm = true;
                raised.push(*alarm);
                if raised.len() == ALARMS_AT_ONCE {
                    raise(alarms, registry, &mut raised);
                }
            }
            News::Pass(pass) => {
                if summary.last_passes.get(&pass.portal).is_none_or(|last| last.time <= pass.time) {
                    summary.last_passes.insert(pass.portal.clone(), pass.cut_short());
                }
            }
        };
        let read = followers.iter_mut().try_for_each(|follower| follower.poll(since, &mut tell));
        raise(alarms, registry, &mut raised);
        self.summary.error = read.err().map(|error| error.to_string());
        self.forget_before(since);
        let start = Instant::now();
        let is_check_due = start >= self.next_check;
        if is_check_due {
            let acknowledged =
                self.registry.acknowledged(&Vec::from_iter(self.alarms.keys().copied()));
            remove(&mut self.alarms, &acknowledged.unwrap_or_default());
            // With very many alarms, this still takes only a twentieth of the time.
            self.next_check = start + ACKNOWLEDGEMENTS_PERIOD.max(20 * start.elapsed());
        }
        if is_check_due || has_new_alarm {
            self.rank_alarms();
        }
    }

    /// Acknowledges the alarms up to `until`, of one tag or of all, and returns how many tags'.
    pub(crate) fn acknowledge(
        &mut self,
        epc: Option<Epc>,
        until: SystemTime,
        author: Author,
    ) -> Result<usize, Error> {
        let own = self.alarms.iter().filter(|(tag, _)| epc.is_none_or(|epc| epc == **tag));
        let latest = |alarms: &[Verification]| {
            alarms.iter().map(|it| it.time).filter(|it| *it <= until).max()
        };
        let times: HashMap<_, _> =
            own.filter_map(|(tag, all)| Some((*tag, latest(all)?))).collect();
        self.registry.by(author).acknowledge(&times)?;
        remove(&mut self.alarms, &times);
        self.rank_alarms();
        Ok(times.len())
    }

    /// The period is shorter if the history no longer reaches back so far.
    fn forget_before(&mut self, since: SystemTime) {
        let first = (micros(since) / 1_000_000).max(self.followers[0].kept_from().unwrap_or(0));
        let kept = self.by_second.split_off(&first);
        for old in std::mem::replace(&mut self.by_second, kept).values() {
            let totals = self.summary.counts.as_flattened_mut().iter_mut();
            totals.zip(old.as_flattened()).for_each(|(total, old)| *total -= old);
        }
        if self.summary.error.is_none() {
            self.summary.since = Some(SystemTime::UNIX_EPOCH + Duration::from_secs(first));
        }
    }

    fn rank_alarms(&mut self) {
        let gravity = |it: &&Verification| (it.simulated, it.verdict);
        let gravest = self.alarms.values().filter_map(|all| all.iter().min_by_key(gravity));
        let shown = gravest
            .k_smallest_by_key(MOST_SHOWN_ALARMS, |it| (it.simulated, Reverse(it.time), it.id));
        self.summary.alarms = Alarms {
            count: self.alarms.len(),
            newest: self.alarms.values().flatten().map(|alarm| alarm.time).max(),
            shown: shown.cloned().collect(),
        };
    }
}

/// Takes up those of the new alarms that nobody has acknowledged.
fn raise(
    alarms: &mut HashMap<Epc, Vec<Verification>>,
    registry: &Registry,
    new: &mut Vec<Verification>,
) {
    let epcs = Vec::from_iter(new.iter().map(|alarm| *alarm.tag.epc()).unique());
    // If the registry cannot say, an alarm too many is the safe mistake.
    let acknowledged = registry.acknowledged(&epcs).unwrap_or_default();
    for alarm in new.drain(..) {
        let epc = *alarm.tag.epc();
        let has_room = alarms.len() < MOST_ALARMS || alarms.contains_key(&epc);
        if has_room && acknowledged.get(&epc).is_none_or(|until| alarm.time > *until) {
            let own = alarms.entry(epc).or_default();
            let is_alike =
                |it: &Verification| (it.verdict, it.simulated) == (alarm.verdict, alarm.simulated);
            own.retain(|old| !is_alike(old) || old.time > alarm.time);
            if !own.iter().any(is_alike) {
                own.push(alarm);
            }
        }
    }
}

fn remove(alarms: &mut HashMap<Epc, Vec<Verification>>, acknowledged: &HashMap<Epc, SystemTime>) {
    alarms.retain(|epc, own| {
        own.retain(|alarm| acknowledged.get(epc).is_none_or(|until| alarm.time > *until));
        !own.is_empty()
    });
}
