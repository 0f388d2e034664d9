//! The crowded fields that the tests and the benchmark share, and what is measured in them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tagvouch_gen2::Epc;
use tagvouch_llrp::report::TagReport;
use tagvouch_model::{Verdict, Verification};
use tagvouch_reader::VerifyOptions;
use tagvouch_sim::Scenario;

use super::rig::{Rig, since_start};

/// An SGTIN-96 without its 38-bit serial number.
const OUR_PRODUCT: u128 = 0x3034_257B_F719_4E40_0000_0000;
const OTHER_PRODUCT: u128 = 0x3034_F4E4_E40A_D9C0_0000_0000;

/// How the foreign tags' EPCs lie beside ours.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Foreign {
    OtherPrefix,
    SamePrefix,
    /// Our serial numbers and theirs are random, in one range.
    Interleaved,
}

/// The EPCs of so many of our tags, and of so many foreign ones.
fn epcs(ours: u128, others: u128, foreign: Foreign, seed: u64) -> [Vec<u128>; 2] {
    let rng = &mut StdRng::seed_from_u64(seed);
    let first_other =
        if foreign == Foreign::OtherPrefix { OTHER_PRODUCT } else { OUR_PRODUCT + 0x10_0000 };
    [(OUR_PRODUCT, ours), (first_other, others)].map(|(first, count)| {
        let epc = |serial| match foreign {
            Foreign::Interleaved => OUR_PRODUCT + rng.random_range(0..1 << 38),
            _ => first + serial,
        };
        (1..=count).map(epc).collect()
    })
}

fn entry(epc: u128, more: &str) -> String {
    format!("[[tag]]\nepc = '{epc:024X}'\n{more}\n")
}

fn scenario(personality: &str, antennas: &str, tags: &str, seed: u64) -> Scenario {
    let reader = format!("[reader]\npersonality = '{personality}'\nantennas = {antennas}");
    Scenario::parse(&format!("seed = {seed}\n{reader}\n{tags}")).unwrap()
}

/// Four pallets of 100 AES tags that pass for 3 s each, while 300 foreign tags stand nearby. One
/// part is a clone, one is missing, and one can hardly be read.
pub(crate) struct Dock {
    pub(crate) honest: BTreeSet<Epc>,
    pub(crate) clone: Epc,
    tags: String,
    seed: u64,
}

/// What two readers made of a [`Dock`].
#[derive(Debug, Default)]
pub(crate) struct DockResult {
    /// The share of the readable honest tags that were `genuine`.
    pub(crate) genuine: f64,
    pub(crate) is_clone_caught: bool,
    pub(crate) false_counterfeits: usize,
    pub(crate) unknown: usize,
}

impl Dock {
    /// `more` goes into the entry of each of our readable tags.
    pub(crate) fn new(foreign: Foreign, more: &str, seed: u64) -> Self {
        let [ours, others] = epcs(400, 300, foreign, seed);
        let epc = |at: usize| format!("{:024X}", ours[at]).parse().unwrap();
        let mut dock = Self { honest: BTreeSet::new(), clone: epc(149), tags: String::new(), seed };
        for (at, &number) in ours.iter().enumerate() {
            let arrive = 2 + at / 100 * 5;
            let special = match at {
                249 => continue,
                149 => "behaviour = 'wrong-key'",
                349 => "rssi_dbm = -78\nlost_replies = 0.8\nlost_answers = 0.8",
                _ => {
                    dock.honest.insert(epc(at));
                    more
                }
            };
            let passes = format!("antennas = [1, 2]\narrive = {arrive}\ndepart = {}", arrive + 3);
            dock.tags += &entry(number, &format!("scheme = 'aes-tam1'\n{passes}\n{special}"));
        }
        dock.tags.extend(others.iter().map(|&epc| entry(epc, "user_words = 0\nantennas = [1, 2]")));
        dock
    }

    /// One of its readers, from 0, before it starts.
    pub(crate) fn reader(&self, number: u64) -> Rig {
        let seed = 2 * self.seed + number;
        Rig::new(&scenario("fx", "[1, 2]", &self.tags, seed), VerifyOptions::default(), seed)
    }

    /// Runs a reader until the last pallet has gone.
    pub(crate) fn watch(rig: &mut Rig) -> Vec<Verification> {
        [rig.run(21.0), rig.finish()].concat()
    }

    pub(crate) fn judge(&self, verdicts: &[Verification]) -> DockResult {
        let with = |verdict| {
            BTreeSet::from_iter(
                verdicts.iter().filter(|it| it.verdict == verdict).map(|it| *it.tag.epc()),
            )
        };
        let mut counterfeit = with(Verdict::Counterfeit);
        DockResult {
            genuine: (&with(Verdict::Genuine) & &self.honest).len() as f64
                / self.honest.len() as f64,
            is_clone_caught: counterfeit.remove(&self.clone),
            false_counterfeits: counterfeit.len(),
            unknown: with(Verdict::Unknown).len(),
        }
    }
}

/// Our tags, which arrive together and stay, among foreign ones that have always been there.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Crowd {
    pub(crate) personality: &'static str,
    pub(crate) scheme: &'static str,
    pub(crate) ours: usize,
    pub(crate) others: usize,
    pub(crate) foreign: Foreign,
    pub(crate) arrival: Duration,
    pub(crate) seed: u64,
}

impl Crowd {
    /// Motionless tags, alone in the field.
    pub(crate) fn standing(
        personality: &'static str,
        scheme: &'static str,
        ours: usize,
        seed: u64,
    ) -> Self {
        let (others, foreign, arrival) = (0, Foreign::SamePrefix, Duration::ZERO);
        Self { personality, scheme, ours, others, foreign, arrival, seed }
    }

    /// 100 AES tags that arrive at any point of a round.
    pub(crate) fn arriving(others: usize, seed: u64) -> Self {
        let arrival = Duration::from_millis(StdRng::seed_from_u64(seed).random_range(4000..6000));
        Self { others, arrival, ..Self::standing("fx", "aes-tam1", 100, seed) }
    }

    /// Its reader, before it starts.
    pub(crate) fn rig(&self) -> Rig {
        let [ours, others] = epcs(self.ours as u128, self.others as u128, self.foreign, self.seed);
        let more = format!("scheme = '{}'\narrive = '{}ms'", self.scheme, self.arrival.as_millis());
        let ours = ours.iter().map(|&epc| entry(epc, &more));
        let tags: String =
            ours.chain(others.iter().map(|&epc| entry(epc, "user_words = 0"))).collect();
        Rig::new(
            &scenario(self.personality, "[1]", &tags, self.seed),
            VerifyOptions::default(),
            self.seed,
        )
    }

    /// The verdicts on our tags, once there is one for each or after ten minutes.
    pub(crate) fn settle(&self, rig: &mut Rig) -> Vec<Verification> {
        let mut verdicts = Vec::new();
        while verdicts.len() < self.ours && rig.elapsed.as_secs() < 600 {
            verdicts.extend(rig.run(0.25).into_iter().filter(|it| it.verdict != Verdict::Unknown));
        }
        verdicts
    }

    /// From their arrival until all of ours are `genuine`, or `None` if one gets another verdict.
    pub(crate) fn time_to_settle(&self) -> Option<Duration> {
        let verdicts = self.settle(&mut self.rig().start());
        let genuine = verdicts.iter().filter(|it| it.verdict == Verdict::Genuine).count();
        (genuine == self.ours).then(|| since_start(&verdicts[genuine - 1]) - self.arrival)
    }

    /// One inventory round of the field, plus one authentication for each of ours.
    pub(crate) fn limit(&self) -> Duration {
        let (present, round) = (Self { arrival: Duration::ZERO, ..*self }, self.round());
        let read = round / (self.ours + self.others) as u32;
        round + present.authentication(read) * self.ours as u32
    }

    /// One plain inventory round of the field.
    pub(crate) fn round(&self) -> Duration {
        let present = Self { arrival: Duration::ZERO, ..*self };
        let (mut rig, count) = (present.rig(), self.ours + self.others);
        rig.start_inventory();
        while rig.reports.iter().map(|report| report.tags().count()).sum::<usize>() < count {
            rig.run(0.002);
        }
        rig.elapsed
    }

    /// The median air time of the operations that settle one tag, by the reader's own clock.
    fn authentication(&self, read: Duration) -> Duration {
        let few = Self { ours: 30, others: 0, ..*self };
        let mut rig = few.rig().start();
        let (mut times, mut settled, mut counted) = (BTreeMap::new(), BTreeSet::new(), 0);
        while settled.len() < few.ours {
            let verdicts = rig.run(0.002);
            let reads: Vec<TagReport<'_>> =
                rig.reports.iter().flat_map(|it| it.tags().flatten()).collect();
            for (at, read) in reads.iter().enumerate().skip(counted) {
                let epc = Epc::new(read.epc).unwrap();
                if read.results().count() > 0 && !settled.contains(&epc) {
                    times.entry(epc).or_insert_with(Vec::new).push(at);
                }
            }
            counted = reads.len();
            settled.extend(verdicts.iter().map(|it| *it.tag.epc()));
        }
        rig.run(1.0);
        let reads = rig.reports.iter().flat_map(|it| it.tags().flatten());
        let clock =
            Vec::from_iter(reads.map(|tag| Duration::from_micros(tag.last_seen_utc.unwrap())));
        let access = |&at: &usize| (clock[at + 1] - clock[at]).saturating_sub(read);
        let mut times =
            Vec::from_iter(times.values().map(|reads| reads.iter().map(access).sum::<Duration>()));
        times.sort_unstable();
        times[times.len() / 2]
    }
}
