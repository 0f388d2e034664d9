use proptest::prelude::*;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use tagvouch_auth::{
    Backend, BackendError, Class, Context, Enrolled, Evidence, Population, Progress, Reply, Rig,
    Scheme, Tag, Verdict, scheme, schemes,
};
use tagvouch_crypto::{Algorithm, Computed, Engine, EngineError, Key, Native, Task};

use crate::{finish, hear, rig, run};

fn passes(verdict: Verdict) -> bool {
    matches!(verdict, Verdict::Genuine | Verdict::Identified)
}

/// Whether answers that the tag gave to another reader, which knew its key, pass with this one.
fn replay_passes(scheme: &'static dyn Scheme, seed: u64) -> bool {
    let (mut elsewhere, mut here) = (rig(scheme, seed), rig(scheme, seed));
    if matches!(scheme.evidence(), Evidence::Stored { .. }) {
        here.tag = elsewhere.tag;
        return passes(run(&mut here, scheme).verdict);
    }
    elsewhere.reseed(!seed);
    let (first, mut recording) = (elsewhere.begin(), Vec::new());
    let recorded = finish(&mut elsewhere, first, |tag, request| {
        recording.push(hear(tag, request));
        recording.last().cloned().flatten()
    });
    assert!(passes(recorded.verdict));
    let (first, mut recording) = (here.begin(), recording.into_iter());
    passes(finish(&mut here, first, |_, _| recording.next().flatten()).verdict)
}

proptest! {
    #![proptest_config(tagvouch_testkit::seeded(12))]

    #[test]
    fn the_honest_pass_and_wrong_keys_and_replays_fail(seed: u64, other: [u8; 32]) {
        for &scheme in schemes() {
            let (about, mut rig) = (scheme.about(), rig(scheme, seed));
            let wrong = Key::new(&other[..scheme.key_len()]).unwrap();
            let clone = Tag::new(scheme, &wrong, rig.identity(), Box::new(Native)).unwrap();
            let original = std::mem::replace(&mut rig.tag, clone);
            let failed = match about.class {
                // It has no key, so the clone is a full copy.
                _ if scheme.name() == "tid" => Verdict::Identified,
                _ if about.hides_identity => Verdict::Unknown,
                Class::Rao | Class::Rta if scheme.name() != "hash-lock" => Verdict::Inconclusive,
                _ => Verdict::Counterfeit,
            };
            prop_assert_eq!(run(&mut rig, scheme).verdict, failed, "{:?}", scheme);

            rig.tag = original;
            for _ in 0..3 {
                let outcome = run(&mut rig, scheme);
                prop_assert_eq!(outcome.verdict, scheme.proves(), "{:?}: {:?}", scheme, outcome);
                prop_assert_eq!(outcome.epc.as_deref(), Some(rig.identity().epc));
            }
            prop_assert_eq!(replay_passes(scheme, seed), about.replayable, "{:?}", scheme);
        }
    }

    #[test]
    fn no_message_panics_a_tag_and_no_made_up_answer_passes(seed: u64) {
        let rng = &mut StdRng::seed_from_u64(seed);
        for &scheme in schemes() {
            let mut rig = rig(scheme, seed);
            let mut noise = [0; 2048];
            rng.fill_bytes(&mut noise);
            for step in 0..5 {
                let first = rig.begin();
                finish(&mut rig, first, |tag, request| {
                    let len = [0, 1, request.message.len(), request.message.len() + 1, 600];
                    let message = &noise[..len[rng.next_u32() as usize % len.len()]];
                    match request.step == step {
                        true => tag.hear(step, message, rng).0.ok(),
                        false => hear(tag, request),
                    }
                });
            }
            let first = rig.begin();
            let outcome = finish(&mut rig, first, |_, asked| Some(noise[..asked.answer_len].into()));
            prop_assert!(!passes(outcome.verdict) || scheme.name().starts_with("rao"), "{:?}", scheme);
        }
    }
}

#[test]
fn a_tag_accepts_the_readers_proof_and_no_altered_one() {
    let mutual =
        |scheme: &&&dyn Scheme| !matches!(scheme.about().class, Class::Tao | Class::Stored);
    for &scheme in schemes().iter().filter(mutual) {
        let last_step = rig(scheme, 1).run().unwrap().1.exchanges.len() as u8 - 1;
        for altered in [false, true] {
            let (mut rig, mut accepted) = (rig(scheme, 1), false);
            let first = rig.begin();
            finish(&mut rig, first, |tag, request| {
                let mut request = request.clone();
                if altered && request.step == last_step {
                    request.message.iter_mut().for_each(|byte| *byte ^= 0x55);
                }
                let answer = hear(tag, &request);
                accepted = answer.is_some() && request.step == last_step;
                answer
            });
            assert_eq!(accepted, !altered, "{scheme:?}");
        }
    }
}

#[test]
fn only_sound_schemes_say_genuine() {
    let proves = |name| scheme(name).unwrap().proves();
    for name in
        ["aes-tam2", "feldhofer-mutual", "molnar-wagner-tree", "tao-aes128-4", "rta-present80"]
    {
        assert_eq!(proves(name), Verdict::Genuine, "{name}");
    }
    let short = ["tao-aes128-8x3", "tao-aes128-3x8", "rta-aes128-7"];
    let broken = ["tao-md5", "m2ap", "ucs-rfid", "yang", "vajda-buttyan-xor", "hummingbird-mutual"];
    for name in short.into_iter().chain(broken).chain(["rao-aes256-16", "hash-lock", "ya-trap"]) {
        assert_eq!(proves(name), Verdict::Identified, "{name}");
    }
}

#[test]
fn what_a_scheme_says_of_itself_is_what_its_trace_shows() {
    for &listed in schemes() {
        let (about, trace) = (listed.about(), rig(listed, 1).run().unwrap().1);
        let stores = trace.exchanges.iter().any(|exchange| exchange.work.stored_words > 0);
        assert_eq!(about.keeps_state, stores, "{listed:?}");
        assert_eq!(about.algorithm, trace.primitives().next().map(|first| first.algorithm));
        assert!([about.summary, about.source, about.weakness].iter().all(|text| !text.is_empty()));
        assert_eq!(scheme(listed.name()), Some(listed));
    }
}

#[test]
fn searches_grow_with_the_population_and_trees_and_tables_do_not() {
    let work = |name, tags| {
        let (outcome, trace) =
            tagvouch_auth::run(scheme(name).unwrap(), tags, Box::new(Native)).unwrap();
        assert!(passes(outcome.verdict), "{name}");
        trace.backend
    };
    // Enough tags for a second thread.
    assert_eq!(work("molnar-wagner", 140_001).trials, 140_001);
    assert_eq!(work("yang", 2000).trials, 2000);
    assert!(work("molnar-wagner-tree", 2000).trials < 2 * 128 + 8);
    assert_eq!(work("m2ap", 2000).trials, 1);
    let table = work("ya-trap", 2000);
    assert_eq!((table.trials, table.table_entries), (1, 2000));
}

#[test]
fn tags_that_share_a_key_are_told_apart_or_not_named_at_all() {
    let found_by_key = |it: &&&dyn Scheme| it.about().hides_identity && it.lattice().is_none();
    for &scheme in schemes().iter().filter(found_by_key) {
        let (mut rig, key) = (rig(scheme, 1), Key::new(&[7; 32][..scheme.key_len()]).unwrap());
        rig.backend = Population::new(scheme, 2);
        let epc = rig.identity().epc.to_vec();
        for epc in [&[0; 12], &epc[..]] {
            rig.backend.push(epc, &key);
        }
        rig.tag = Tag::new(scheme, &key, rig.identity(), Box::new(Native)).unwrap();
        let outcome = run(&mut rig, scheme);
        let named = passes(outcome.verdict) && outcome.epc == Some(epc);
        assert!(named || outcome.reason.contains("share its key"), "{scheme:?}: {outcome:?}");
    }
}

#[test]
fn a_tag_is_not_told_a_state_that_could_not_be_stored() {
    struct ReadOnly(Population);
    impl Backend for ReadOnly {
        fn get(&mut self, epc: &[u8]) -> Result<Option<Enrolled>, BackendError> {
            self.0.get(epc)
        }
        fn population(&mut self, _: &'static dyn Scheme) -> Result<&mut Population, BackendError> {
            Ok(&mut self.0)
        }
        fn store(&mut self, _: &Enrolled, _: &[u8]) -> Result<bool, BackendError> {
            Err("the disk is full".into())
        }
    }
    for name in ["yang", "henrici-mueller", "m2ap", "ucs-rfid", "avoine-dysli-oechslin"] {
        let mut rig = rig(scheme(name).unwrap(), 1);
        let Progress::Send(session, request) = rig.begin() else { panic!() };
        let answer = hear(&mut rig.tag, &request).unwrap();
        let (backend, rng) = (&mut ReadOnly(rig.backend), &mut StdRng::seed_from_u64(1));
        let context = Context { backend, rng, time: rig.time };
        let failed = session.handle_reply(Reply::Answer(&answer), context);
        assert_eq!(failed.unwrap_err().to_string(), "the disk is full");
    }
}

#[test]
fn an_engines_cycles_reach_the_trace_and_its_gaps_are_refused() {
    struct PresentOnly;
    impl Engine for PresentOnly {
        fn name(&self) -> &'static str {
            "small"
        }
        fn supports(&self, algorithm: Algorithm) -> bool {
            algorithm == Algorithm::Present80
        }
        fn run(&mut self, task: &Task<'_>) -> Result<Computed, EngineError> {
            Ok(Computed { cycles: Some(1000), ..Native.run(task)? })
        }
    }
    let on_small = |name| Rig::new(scheme(name).unwrap(), 1, Box::new(PresentOnly), 1);
    assert_eq!(on_small("tra-present80").unwrap().run().unwrap().1.cycles(), Some(2000));
    assert!(on_small("aes-tam1").unwrap_err().to_string().contains("cannot compute aes128"));
}
