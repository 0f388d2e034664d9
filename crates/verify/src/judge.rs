//! What one report proves about one tag.

use std::borrow::Cow;
use std::fmt;
use std::time::{Duration, Instant};

use tagvouch_auth::{Carriers, Check, Evidence, Identity, Scheme};
use tagvouch_gen2::Failure;
use tagvouch_gen2::chips::ChipModel;
use tagvouch_model::{Record, Verdict};
use tagvouch_text::hex;

use crate::challenges::Challenge;
use crate::plan::{Part, Plan};
use crate::routes::Route;
use crate::{Limits, Results};

pub(crate) const NOT_ENROLLED: &str = "its EPC is not enrolled";

pub(crate) struct Judgement<'a> {
    pub(crate) finding: Finding,
    /// The TID that the tag showed.
    pub(crate) tid: Option<&'a [u8]>,
    /// Whether it failed at an operation that it does not need.
    pub(crate) needs_own_plan: bool,
}

pub(crate) enum Finding {
    Verdict(Verdict, Cow<'static, str>),
    /// Another chip has this EPC. That says nothing about the enrolled one, which may be beside it.
    WrongTid(Cow<'static, str>),
    /// The tag had its chance and gave nothing usable.
    NoAnswer(Problem),
    /// The plan gave this tag no chance.
    NotAsked,
}

/// Why there is no usable answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Problem {
    NotRun,
    Refused,
    NotReadAgain,
    Late {
        link_delay: Duration,
        lifetime: Duration,
    },
    Failed(Part, Failure),
    /// The chip has no cipher for the challenge, or too little user memory.
    Lacks(Part, &'static ChipModel),
    Unusable(&'static str),
}

/// What came back, part by part.
#[derive(Default)]
struct Answers<'a> {
    tid: Option<&'a [u8]>,
    user: Option<&'a [u8]>,
    response: Option<&'a [u8]>,
    /// The part that failed. The reader runs none after it.
    failure: Option<(Part, Failure)>,
}

/// What came of a shared order, as far as that can be told without the tag's secrets.
pub(crate) struct Reading<'a> {
    /// The TID that the tag showed, and the part of that which its scheme covers.
    pub(crate) shown_tid: Option<&'a [u8]>,
    tid: Option<&'a [u8]>,
    /// What there is for the scheme to check, or else why there is nothing.
    pub(crate) answer: Result<&'a [u8], Finding>,
    pub(crate) needs_own_plan: bool,
}

/// Judges what came of a shared order on an enrolled tag that `needs` this plan.
#[inline]
pub(crate) fn judge<'a>(
    now: Instant,
    (record, route, needs): (&Record, Route, Plan),
    (challenge, results): (&Challenge, &Results<'a>),
    link_delay: Duration,
    limits: Limits,
) -> Judgement<'a> {
    let Reading { shown_tid, tid, answer, needs_own_plan } =
        read(now, (record.scheme, route, needs), (challenge, results), link_delay, || {
            cannot_challenge(Some(record), limits)
        });
    let enrolled = record.tid.as_deref().unwrap_or_default();
    if let Some(finding) = shown_tid.and_then(|shown| compare_tid(shown, enrolled)) {
        return Judgement { finding, tid: shown_tid, needs_own_plan: false };
    }
    let checked = answer.map(|it| check(record, tid, &challenge.message, it).under_key_of(record));
    Judgement { finding: checked.unwrap_or_else(|finding| finding), tid: shown_tid, needs_own_plan }
}

/// `unreachable` gives the finding on a tag that this reader cannot challenge.
#[inline]
pub(crate) fn read<'a>(
    now: Instant,
    (scheme, route, needs): (&'static dyn Scheme, Route, Plan),
    (challenge, results): (&Challenge, &Results<'a>),
    link_delay: Duration,
    unreachable: impl FnOnce() -> Finding,
) -> Reading<'a> {
    let answers = Answers::of(results, challenge.plan);
    let tid = answers.tid.and_then(|tid| tid.get(..2 * usize::from(needs.tid_words)));
    let answer = match scheme.evidence() {
        _ if route != Route::Shared => tid,
        Evidence::Stored { words: 0, .. } => tid,
        Evidence::Stored { words, .. } => {
            answers.user.and_then(|user| user.get(..2 * usize::from(words)))
        }
        _ => answers.response,
    };
    let mut needs_own_plan = false;
    let answer = match (answer, answers.failure) {
        _ if !challenge.plan.covers(needs) || needs == Plan::default() => Err(Finding::NotAsked),
        (None, Some((part, _))) if !challenge.plan.agrees_on(part, needs) => {
            needs_own_plan = true;
            Err(Finding::NotAsked)
        }
        (None, Some((part, failure))) => {
            Err(Finding::NoAnswer(Problem::of(part, failure, answers.tid)))
        }
        (None, None) => Err(Finding::NoAnswer(Problem::NotRun)),
        _ if route == Route::Unreachable => Err(unreachable()),
        _ if route != Route::Shared => Err(Finding::NotAsked),
        _ if needs.challenge.is_some() && now > challenge.issued + challenge.lifetime => {
            Err(Finding::NoAnswer(Problem::Late { link_delay, lifetime: challenge.lifetime }))
        }
        (Some(answer), _) => Ok(answer),
    };
    Reading { shown_tid: answers.tid, tid, answer, needs_own_plan }
}

/// Judges a `tid` tag by the TID that came with its EPC, unless its enrolled one is longer.
pub(crate) fn judge_fast_id<'a>(record: &Record, shown: &'a [u8; 12]) -> Option<Judgement<'a>> {
    let enrolled = record.tid.as_deref().filter(|enrolled| enrolled.len() <= shown.len())?;
    let finding =
        compare_tid(shown, enrolled).unwrap_or_else(|| check(record, Some(shown), &[], &[]));
    Some(Judgement { finding, tid: Some(shown), needs_own_plan: false })
}

/// What the scheme makes of an answer.
pub(crate) fn check(
    record: &Record,
    tid: Option<&[u8]>,
    challenge: &[u8],
    answer: &[u8],
) -> Finding {
    let identity = Identity { epc: record.epc.as_bytes(), tid: tid.unwrap_or_default() };
    match record.scheme.check(&record.key, identity, challenge, answer) {
        Check::Valid(reason) => match record.scheme.proves() {
            Verdict::Identified if record.scheme.evidence().lifetime().is_some() => {
                let but = record.scheme.about().shortfall().map(|but| format!(", but {but}"));
                let reason = reason.to_owned() + &but.unwrap_or_default();
                Finding::Verdict(Verdict::Identified, reason.into())
            }
            verdict => Finding::Verdict(verdict, reason.into()),
        },
        Check::Wrong(reason) => Finding::Verdict(Verdict::Counterfeit, reason.into()),
        Check::Unusable(reason) => Finding::NoAnswer(Problem::Unusable(reason)),
    }
}

/// The finding on a chip whose TID is not the enrolled one.
pub(crate) fn compare_tid(shown: &[u8], enrolled: &[u8]) -> Option<Finding> {
    shown.iter().zip(enrolled).any(|(a, b)| a != b).then(|| {
        let [shown, enrolled] = [shown, enrolled].map(hex::encode);
        Finding::WrongTid(format!("its TID is {shown}, not the enrolled {enrolled}").into())
    })
}

#[inline]
pub(crate) fn is_pass(verdict: Verdict) -> bool {
    matches!(verdict, Verdict::Genuine | Verdict::Identified)
}

pub(crate) fn cannot_challenge(record: Option<&Record>, limits: Limits) -> Finding {
    let reason = match record.map(|record| record.carriers) {
        Some(Carriers::Authenticate) if !limits.authenticate => {
            "this reader cannot send it a challenge: use one with Gen2v2's Authenticate, such as a \
             Zebra FX, or enrol the tag for the scheme tid, which any reader can check"
        }
        _ if !limits.hold_dialogues() => {
            "this reader cannot send it a challenge: use one that holds three AccessSpecs of three \
             operations each"
        }
        _ => "this reader cannot send it a challenge by the chosen carrier: use the carrier auto",
    };
    Finding::Verdict(Verdict::Inconclusive, reason.into())
}

impl<'a> Answers<'a> {
    /// Stops at the first part without a whole answer, so that none is trusted without those before.
    fn of(results: &Results<'a>, plan: Plan) -> Self {
        let mut answers = Self::default();
        for (outcome, part) in results.outcomes.iter().zip(plan.parts()) {
            let Some(outcome) = outcome else { break };
            let (slot, words) = match part {
                Part::Tid => (&mut answers.tid, plan.tid_words),
                Part::User => (&mut answers.user, plan.user_words),
                Part::Challenge => (&mut answers.response, 0),
            };
            let whole = |data: &'a [u8]| {
                (data.len() >= 2 * usize::from(words)).then_some(data).ok_or(Failure::Incomplete)
            };
            match outcome.and_then(whole) {
                Ok(data) => *slot = Some(data),
                Err(failure) => {
                    answers.failure = Some((part, failure));
                    break;
                }
            }
        }
        answers
    }
}

impl Finding {
    /// Nothing is claimed on a key that anybody has.
    #[inline]
    pub(crate) fn under_key_of(self, record: &Record) -> Self {
        let is_right = matches!(self, Self::Verdict(verdict, _) if is_pass(verdict));
        if is_right && record.key.expose().iter().fold(0, |all, byte| all | byte) == 0 {
            let reason = "its key is all zeros, which anybody can use";
            return Self::Verdict(Verdict::Inconclusive, reason.into());
        }
        self
    }
}

impl Problem {
    /// Blames the chip, if its TID shows that it could never have done this part.
    fn of(part: Part, failure: Failure, tid: Option<&[u8]>) -> Self {
        let lacking = tid.and_then(ChipModel::of).filter(|model| match part {
            Part::Tid => false,
            Part::User => model.user_bits < 64,
            Part::Challenge => model.cipher.is_none(),
        });
        lacking.map_or(Self::Failed(part, failure), |model| Self::Lacks(part, model))
    }

    /// Whether the air lost an answer, as it may any tag's.
    pub(crate) fn is_loss(self) -> bool {
        matches!(self, Self::Failed(..))
    }

    /// What to say first of a tag that has had nothing but this.
    pub(crate) fn headline(self) -> &'static str {
        match self {
            Self::NotRun | Self::Refused | Self::NotReadAgain => "it could not be challenged",
            Self::Late { .. } => "it could not be challenged in time",
            Self::Failed(..) | Self::Lacks(..) | Self::Unusable(_) => {
                "readable but never authenticates"
            }
        }
    }

    /// Whether the link's delay leaves a challenge next to none of its lifetime.
    pub(crate) fn is_slow_link(self) -> bool {
        matches!(self, Self::Late { link_delay, lifetime } if link_delay > lifetime * 4 / 5)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotRun => f.write_str("the reader reported no operation on it"),
            Self::NotReadAgain => {
                f.write_str("it needs a second read, which only Gen2 session 0 is sure to give")
            }
            Self::Refused => f.write_str("the reader refused the request"),
            Self::Late { link_delay, lifetime } if self.is_slow_link() => write!(
                f,
                "the link's round trip takes {:.2} s, and a challenge lives for only {} s",
                link_delay.as_secs_f64(),
                lifetime.as_secs_f64()
            ),
            Self::Late { .. } => f.write_str("its answer came after the challenge had expired"),
            Self::Failed(Part::Tid, failure) => write!(f, "reading the TID, {failure}"),
            Self::Failed(Part::User, failure @ (Failure::Tag | Failure::Overrun)) => {
                write!(f, "reading user memory, {failure}; a chip without any needs the scheme tid")
            }
            Self::Failed(Part::User, failure) => write!(f, "reading user memory, {failure}"),
            Self::Failed(Part::Challenge, failure) => {
                let failure = match failure {
                    Failure::Code(code) => {
                        format!("the tag gave no answer (the reader's code {code})")
                    }
                    known => known.to_string(),
                };
                write!(
                    f,
                    "at the challenge, {failure}; move it closer or load its key, or if its chip \
                     has no cipher, enrol it for the scheme tid"
                )
            }
            Self::Lacks(part, ChipModel { title, .. }) => {
                let what = if *part == Part::User { "room for a MAC" } else { "cipher" };
                write!(
                    f,
                    "its chip, {title}, has no {what}; if it is yours, enrol it for the scheme tid"
                )
            }
            Self::Unusable(reason) => f.write_str(reason),
        }
    }
}
