//! What a stranger is told of a tap, and what the owner's history gets.

use serde::{Serialize, Serializer};
use serde_json::json;
use tagvouch_card::sun::Tamper;
use tagvouch_gateway::cards::{Error, Tapped, Taps};
use tagvouch_gateway::{Verdict, Verification};
use tagvouch_registry::Registry;

use super::Trouble;
use super::words::Topic;
use crate::config::TapsConfig;
use crate::web::Outcome;

const USED: &str = "this link has been used before; tap the tag again";
const WRONG_MAC: &str = "its MAC does not fit the file key";

pub(super) struct Finding {
    verdict: Verdict,
    reason: String,
    pub(super) label: Option<String>,
    pub(super) tamper: Option<Tamper>,
    is_used: bool,
}

pub(super) fn judging(
    registry: Registry,
    TapsConfig { meta_key, derived, template, tamper_at, is_simulated, .. }: TapsConfig,
) -> impl Fn(Vec<String>) -> Result<Outcome<Result<Finding, Trouble>>, Error> {
    move |links| {
        let (meta_key, derived, template) = (meta_key.clone(), derived.clone(), template.clone());
        let taps = Taps {
            registry: Some(&registry),
            meta_key,
            derived,
            template,
            tamper_at,
            ..Taps::default()
        };
        let mut outcome = Outcome { answers: Vec::new(), events: Vec::new() };
        for tapped in taps.verify_all(&Vec::from_iter(links.iter().map(String::as_str)))? {
            outcome.answers.push(match tapped {
                Ok(tapped) => {
                    let (finding, event) = Finding::of(tapped);
                    outcome
                        .events
                        .extend(event.map(|it| Verification { simulated: is_simulated, ..it }));
                    Ok(finding)
                }
                Err(error @ Error::Url(_)) => Err(Trouble::NoTap(error.to_string())),
                Err(_) => Err(Trouble::Busy),
            });
        }
        Ok(outcome)
    }
}

impl Finding {
    fn of(
        Tapped { verification: mut event, tamper, is_signed, is_replay, .. }: Tapped,
    ) -> (Self, Option<Verification>) {
        if is_replay {
            // A reload cannot be told from a copied link, and is far more common.
            event.verdict = Verdict::Inconclusive;
            event.reason = USED.into();
        } else if event.verdict == Verdict::Revoked && !is_signed {
            event.verdict = Verdict::Counterfeit;
            event.reason = WRONG_MAC.into();
        }
        // Anybody can write any UID into a link, so only a right MAC earns the tag's label.
        let label = event.label.clone().filter(|_| is_signed);
        let finding = Self {
            verdict: event.verdict,
            reason: event.reason.to_string(),
            label,
            tamper,
            is_used: is_replay,
        };
        let concerns_a_tag = is_signed || event.scheme.is_some();
        (finding, concerns_a_tag.then_some(event))
    }

    pub(super) fn topic(&self) -> Topic {
        match self.verdict {
            Verdict::Genuine | Verdict::Identified if self.tamper == Some(Tamper::Opened) => {
                Topic::Opened
            }
            Verdict::Genuine | Verdict::Identified => Topic::Passed,
            Verdict::Counterfeit => Topic::Counterfeit,
            Verdict::Revoked => Topic::Revoked,
            Verdict::Unknown => Topic::Unknown,
            Verdict::Inconclusive if self.is_used => Topic::Used,
            _ => Topic::Inconclusive,
        }
    }
}

impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self { verdict, reason, label, tamper, is_used } = self;
        let (verdict, tamper) = (verdict.name(), tamper.map(<&str>::from));
        json!({"verdict": verdict, "reason": reason, "label": label, "tamper": tamper, "used": is_used}).serialize(out)
    }
}
