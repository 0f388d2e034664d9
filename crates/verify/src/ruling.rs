//! The judge for an answer that somebody else has collected, who must learn nothing but the verdict.

use std::borrow::Cow;

use tagvouch_auth::cards::is_card;
use tagvouch_auth::{Evidence, Scheme};
use tagvouch_model::{REVOKED, Record, Verdict};

use crate::judge::{Finding, NOT_ENROLLED, check, compare_tid};
use crate::plan::Plan;
use crate::{Cause, Ruling};

/// Whether one answer from a tag that shows its EPC settles the matter.
pub fn is_one_step(scheme: &'static dyn Scheme) -> bool {
    !is_card(scheme) && !matches!(scheme.evidence(), Evidence::Dialogue { .. })
}

/// Judges what a tag showed, after a live challenge of this scheme and with this message.
pub fn rule(
    record: Option<&Record>,
    (scheme, message): (&'static dyn Scheme, &[u8]),
    tid: Option<&[u8]>,
    response: Option<&[u8]>,
) -> Ruling {
    let Some(record) = record else { return Ruling::new(Verdict::Unknown, NOT_ENROLLED, None) };
    if record.revoked {
        return Ruling::new(Verdict::Revoked, REVOKED, None);
    }
    let enrolled = record.tid.as_deref().unwrap_or_default();
    let needs = Plan::for_tag(record.scheme, enrolled.len(), true);
    // A part of a TID is never compared, or the enrolled one could be guessed a byte at a time.
    let tid = tid.and_then(|tid| tid.get(..2 * usize::from(needs.tid_words)));
    if tid.is_some_and(|tid| compare_tid(tid, enrolled).is_some()) {
        let reason = "its TID is not the enrolled one";
        return Ruling::new(Verdict::Counterfeit, reason, Some(Cause::WrongTid));
    }
    let name = record.scheme.name();
    let answer = match record.scheme.evidence() {
        Evidence::Dialogue { .. } => {
            let reason =
                format!("its scheme, {name}, has several steps, and needs a gateway with its key");
            return Ruling::new(Verdict::Inconclusive, reason, None);
        }
        Evidence::Computed { .. } if record.scheme != scheme => {
            return unusable(format!("it needs a challenge for the scheme {name}"));
        }
        Evidence::Computed { .. } => response,
        Evidence::Stored { .. } if tid.is_none() => {
            return unusable(format!(
                "the scheme {name} needs {} bytes of its TID",
                2 * needs.tid_words
            ));
        }
        Evidence::Stored { words: 0, .. } => tid,
        Evidence::Stored { words, .. } => {
            response.map(|user| user.get(..2 * usize::from(words)).unwrap_or(user))
        }
    };
    let Some(answer) = answer else { return unusable("it gave no response") };
    match check(record, tid, message, answer).under_key_of(record) {
        Finding::Verdict(verdict, reason) => Ruling::new(verdict, reason, None),
        Finding::NoAnswer(problem) => unusable(problem.to_string()),
        Finding::WrongTid(_) | Finding::NotAsked => unreachable!("a scheme gives neither"),
    }
}

fn unusable(reason: impl Into<Cow<'static, str>>) -> Ruling {
    Ruling::new(Verdict::Inconclusive, reason, Some(Cause::Unusable))
}
