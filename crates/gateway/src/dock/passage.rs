//! Where each pass begins and ends, and which lamp is lit. It does no I/O and reads no clock.
//!
//! Red is certain at the first alarm or lost link. Green is certain only at the end, since until
//! then a clone or an extra tag may still show itself.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use tagvouch_gen2::Epc;
use tagvouch_model::{Finding, Outcome, Pass, PassResult, Verification, event_id};
use tagvouch_reader::Seen;
use tagvouch_registry::Progress;

use super::PortalConfig;
use super::judge::{Judged, Load, Member, progress_of};
use super::lists::Lists;

/// An antenna reaches further than the beam, so tags that were read this long before it count.
const LEAD: Duration = Duration::from_secs(1);
/// How long a pass that has ended waits for verdicts. A lone wrong answer stands after about 1.3 s.
const LAST_VERDICTS: Duration = Duration::from_millis(1500);
/// No visit outlasts this without a read, at the usual visit gap.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(120);
const MOST_IN_A_PASS: usize = 20_000;
const MOST_PRESENT: usize = 200_000;

/// One moment, on both clocks.
pub(super) type Now = (Instant, SystemTime);

/// A portal's lamps, of which at most one is lit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Lamp {
    /// The pallet has passed.
    Green,
    /// It has failed, or is sure to.
    Red,
}

#[derive(Debug)]
pub(super) struct Passage {
    config: PortalConfig,
    pub(super) lists: Arc<Lists>,
    /// For each of the configured readers.
    pub(super) links_up: Vec<bool>,
    is_beam_broken: bool,
    /// The tags that have been read lately, in a pass or not.
    present: HashMap<Epc, Presence>,
    next_purge: Option<Instant>,
    open: Option<OpenPass>,
    /// The last result's lamp, and when it goes out.
    shown: Option<(Lamp, Instant)>,
    /// The last result, cut short.
    pub(super) last: Option<Pass>,
    pub(super) results: VecDeque<Pass>,
    pub(super) progress: Vec<(i64, Progress)>,
}

/// A tag's stay at the portal. It gets its verdicts once in that, whatever the passes.
#[derive(Debug)]
struct Presence {
    last_seen: Instant,
    member: Member,
}

#[derive(Debug)]
struct OpenPass {
    load: Load,
    began: Instant,
    /// Since when the beam has been clear or, without an eye, no new tag has been read.
    quiet_since: Option<Instant>,
    /// Set once it takes no more tags, and only waits for verdicts.
    ended: Option<Instant>,
    is_red: bool,
}

impl Passage {
    pub(super) fn new(config: PortalConfig) -> Self {
        Self {
            links_up: vec![false; config.readers.len()],
            config,
            lists: Arc::default(),
            is_beam_broken: false,
            present: HashMap::new(),
            next_purge: None,
            open: None,
            shown: None,
            last: None,
            results: VecDeque::new(),
            progress: Vec::new(),
        }
    }

    pub(super) fn lamp(&self) -> Option<Lamp> {
        let certain = self.open.as_ref().filter(|open| open.is_red).map(|_| Lamp::Red);
        certain.or(self.shown.map(|(lamp, _)| lamp))
    }

    /// The pass in progress, as it would be judged now.
    pub(super) fn current(&self, time: SystemTime) -> Option<Pass> {
        Some(self.open.as_ref()?.load.judge(&self.config, &self.lists, time).pass)
    }

    pub(super) fn handle_link(&mut self, now: Now, reader: usize, is_up: bool) {
        self.links_up[reader] = is_up;
        if is_up {
            return;
        }
        self.shown.take_if(|(lamp, _)| *lamp == Lamp::Green);
        self.fail_if_blind();
        if self.config.eye.is_some() && self.config.readers[reader] == self.config.wired_to {
            self.handle_beam(now, false);
        }
    }

    pub(super) fn handle_beam(&mut self, now: Now, is_broken: bool) {
        if std::mem::replace(&mut self.is_beam_broken, is_broken) == is_broken {
            return;
        }
        match self.open.as_mut().filter(|open| open.ended.is_none()) {
            Some(open) => open.quiet_since = (!is_broken).then_some(now.0),
            None if is_broken => self.begin(now),
            None => {}
        }
    }

    pub(super) fn handle_seen(&mut self, now: Now, reader: usize, seen: &Seen) {
        let Seen { epc, is_arrival, is_suspected } = *seen;
        let is_back = |it: &Presence| is_arrival && now.0 - it.last_seen > self.config.absence();
        let has_come = self.present.get(&epc).is_none_or(is_back);
        if has_come && self.present.len() >= MOST_PRESENT {
            return self.fail(format!("more than {MOST_PRESENT} enrolled tags were near"));
        }
        if has_come {
            let member = Member { is_new: true, ..Member::default() };
            self.present.insert(epc, Presence { last_seen: now.0, member });
            self.next_purge.get_or_insert(now.0 + FORGOTTEN_AFTER);
        }
        let Some(Presence { last_seen, member }) = self.present.get_mut(&epc) else { return };
        *last_seen = now.0;
        member.suspected_at =
            member.suspected_at & !(1 << reader) | u32::from(is_suspected) << reader;
        let is_accounted = |open: &OpenPass| {
            open.ended.is_some() && !has_come && open.load.members.contains_key(&epc)
        };
        if member.is_new
            && self.config.eye.is_none()
            && !self.open.as_ref().is_some_and(is_accounted)
        {
            if self.open.as_ref().is_none_or(|open| open.ended.is_some()) {
                self.begin(now);
                // The pass before has just been concluded, perhaps with this tag in it.
                self.present.entry(epc).and_modify(|presence| presence.member.is_new = true);
            }
            self.open.iter_mut().for_each(|open| open.quiet_since = Some(now.0));
        }
        self.update_member(epc, true);
    }

    pub(super) fn handle_verdict(&mut self, event: &Verification) {
        let (epc, finding) = (*event.tag.epc(), Finding::from(event));
        let is_alarm = event.verdict.is_alarm();
        if is_alarm {
            // It may be confirmed only after its pass, and must still reach the shipment.
            self.progress.extend(progress_of(&self.lists, None, &epc, &finding));
        }
        let Some(Presence { member, .. }) = self.present.get_mut(&epc) else { return };
        if member.finding.as_ref().is_none_or(|old| finding.replaces(old)) {
            member.is_new |= is_alarm && !member.has_alarm();
            member.finding = Some(finding);
            self.update_member(epc, false);
        }
    }

    /// Call it before and after any news, and at [`poll_timeout`](Self::poll_timeout).
    pub(super) fn handle_timeout(&mut self, now: Now) {
        self.shown.take_if(|(_, until)| *until <= now.0);
        if self.next_purge.is_some_and(|due| due <= now.0) {
            self.present.retain(|_, presence| now.0 - presence.last_seen < FORGOTTEN_AFTER);
            self.next_purge = (!self.present.is_empty()).then_some(now.0 + FORGOTTEN_AFTER);
        }
        let Some(open) = &self.open else { return };
        let is_due = open.deadline(&self.config) <= now.0;
        match open.ended {
            None if is_due => self.end(now),
            Some(_) if is_due || !open.awaits_verdicts(&self.config) => self.conclude(now),
            _ => {}
        }
    }

    pub(super) fn poll_timeout(&self) -> Option<Instant> {
        let deadline = self.open.as_ref().map(|open| open.deadline(&self.config));
        [deadline, self.shown.map(|(_, until)| until), self.next_purge].into_iter().flatten().min()
    }

    /// Gives any open pass its result.
    pub(super) fn conclude(&mut self, (now, time): Now) {
        let Some(OpenPass { mut load, is_red, .. }) = self.open.take() else { return };
        let mut judged = load.judge(&self.config, &self.lists, time);
        if is_red && judged.pass.result == PassResult::Passed {
            load.fault = Some("a list or a tag's status changed after the red lamp was lit".into());
            judged = load.judge(&self.config, &self.lists, time);
        }
        let Judged { pass, progress } = judged;
        for epc in load.members.keys() {
            self.present.entry(*epc).and_modify(|presence| presence.member.is_new = false);
        }
        let lamp = if pass.result == PassResult::Passed { Lamp::Green } else { Lamp::Red };
        self.shown = Some((lamp, now + self.config.lamp_time));
        self.progress.extend(progress);
        self.last = Some(pass.clone().cut_short());
        self.results.push_back(pass);
    }

    fn begin(&mut self, now: Now) {
        self.conclude(now);
        self.shown = None;
        let id = event_id(now.1, &mut rand::rng());
        let load = Load { id, began: now.1, members: HashMap::new(), fault: None };
        self.open =
            Some(OpenPass { load, began: now.0, quiet_since: None, ended: None, is_red: false });
        self.fail_if_blind();
        if self.config.eye.is_some() {
            let early = self.present.iter().filter(|(_, it)| now.0 - it.last_seen <= LEAD);
            for epc in Vec::from_iter(early.map(|(epc, _)| *epc)) {
                self.update_member(epc, true);
            }
        }
    }

    fn end(&mut self, now: Now) {
        if self.is_beam_broken {
            let longest = self.config.longest.as_secs_f64();
            self.fail(format!("the photo eye stayed blocked for {longest} s"));
        }
        let Some(open) = &mut self.open else { return };
        open.ended = Some(now.0);
        if !open.awaits_verdicts(&self.config) {
            return self.conclude(now);
        }
        // Only an unproven item can still turn out well, and only while it is in the field.
        let pass = open.load.judge(&self.config, &self.lists, now.1).pass;
        let is_final = |it: &&Outcome| !it.passes() && **it != Outcome::Unproven;
        open.is_red |= self.config.eye.is_none()
            || Outcome::ALL.iter().filter(is_final).any(|outcome| pass.count(*outcome) > 0);
    }

    /// Brings the open pass up to date on a tag that is present.
    fn update_member(&mut self, epc: Epc, may_join: bool) {
        let Some((open, presence)) = self.open.as_mut().zip(self.present.get(&epc)) else { return };
        if !open.load.members.contains_key(&epc) {
            if !may_join || open.ended.is_some() {
                return;
            }
            if open.load.members.len() >= MOST_IN_A_PASS {
                return self.fail(format!("it had more than {MOST_IN_A_PASS} tags"));
            }
        }
        let (member, latest) = (open.load.members.entry(epc).or_default(), &presence.member);
        member.is_new |= latest.is_new;
        member.suspected_at = latest.suspected_at;
        let is_news = |new: &&Finding| {
            member.finding.as_ref().is_none_or(|old| old != *new && new.replaces(old))
        };
        if let Some(finding) = latest.finding.as_ref().filter(is_news) {
            member.finding = Some(finding.clone());
            // Now, and not only at the end, so that a crash loses nothing of the pass.
            if member.is_new {
                self.progress.extend(progress_of(&self.lists, None, &epc, finding));
            }
        }
        open.is_red |= member.is_new && member.has_alarm();
    }

    fn fail_if_blind(&mut self) {
        if let Some(down) = self.links_up.iter().position(|is_up| !is_up) {
            self.fail(format!("the reader {} was not reading", self.config.readers[down]));
        }
    }

    fn fail(&mut self, fault: String) {
        if let Some(open) = &mut self.open {
            open.load.fault.get_or_insert(fault);
            open.is_red = true;
        }
    }
}

impl OpenPass {
    fn deadline(&self, config: &PortalConfig) -> Instant {
        let quiet = self.quiet_since.map(|since| since + config.gap);
        let end = quiet.into_iter().fold(self.began + config.longest, Ord::min);
        self.ended.map_or(end, |ended| ended + LAST_VERDICTS)
    }

    /// Behind a photo eye the tags are still near at the end, and may yet answer.
    fn awaits_verdicts(&self, config: &PortalConfig) -> bool {
        let is_open =
            |it: &Member| it.is_suspected() || config.eye.is_some() && it.finding.is_none();
        self.load.members.values().any(|member| member.is_new && is_open(member))
    }
}
