//! Turns posts into replies for their callers, and events for the maker.

use std::collections::BTreeMap;
use std::sync::Arc;

use tagvouch_gateway::partners::{Judge, Judged, Post};
use tagvouch_gateway::places::Places;
use tagvouch_model::Lines;
use tagvouch_registry::Error;

use crate::web::Outcome;

/// `named` gives tokens their places. Any other token's name is its place, if a travel has it.
pub(super) fn judging(
    judge: Arc<Judge>,
    places: Arc<Places>,
    named: BTreeMap<String, Arc<str>>,
) -> impl Fn(Vec<Post>) -> Result<Outcome<Vec<u8>>, Error> {
    move |posts| {
        let mut all = judge.judge(&posts)?;
        let answers = all.iter_mut().map(|judged| reply(judged)).collect();
        let mut events = Vec::with_capacity(all.iter().map(Vec::len).sum());
        for judged in all {
            let Some(first) = judged.first().map(|one| &one.verification) else { continue };
            let place = named.get(&*first.reader).unwrap_or(&first.reader);
            if places.knows(place) {
                let sightings = judged.iter().filter(|one| !one.is_repeat);
                let post = places.post(place.clone(), first.reader.clone(), first.simulated);
                post.handle_verdicts(sightings.map(|one| &one.verification));
            }
            events
                .extend(judged.into_iter().filter(|one| one.is_event).map(|one| one.verification));
        }
        Ok(Outcome { answers, events })
    }
}

/// Each verification as the sinks have it, with its cause and without a TID.
fn reply(judged: &mut [Judged]) -> Vec<u8> {
    let (mut body, mut lines) = (Vec::from(r#"{"verifications":["#), Lines::json());
    for (index, Judged { verification, cause, .. }) in judged.iter_mut().enumerate() {
        let tid = verification.tid.take();
        lines.add_with(verification, cause.map(|cause| ("cause", <&str>::from(cause).into())));
        verification.tid = tid;
        body.extend((index > 0).then_some(b','));
        lines.flush_to(&mut body).expect("writing to memory does not fail");
    }
    body.extend(b"]}");
    body
}
