//! The terms that the paper leaves out.

use std::time::Duration;

use proptest::prelude::*;
use tagvouch_auth::{Class, Via, generic, run, scheme, schemes};
use tagvouch_cost::{Conditions, Error, Plan, Pricer, Processor, Profile, Term, price};
use tagvouch_crypto::{Algorithm, Computed, Engine, EngineError, Native, Task};

use crate::{assert_near, cost, plan};

/// A rig on which sums can be done by hand: each operation takes 10 ms and 1 ms a word.
fn simple(more: &str) -> Plan {
    let text = format!(
        "{more}\ncarriers = ['mailbox']\n\
         reader.read_ms = [11, 12]\nreader.write_ms = [11, 12]\ntag.write_word_ms = 2\n\
         air = {{ tari_us = 25, blf_khz = 250, coding = 'miller4' }}\nprimitives.other_ms = 3"
    );
    Plan::new(Profile::parse("simple", &text).unwrap())
}

/// Counts 1,000 cycles for every task.
struct Steady;

impl Engine for Steady {
    fn name(&self) -> &'static str {
        "steady"
    }

    fn supports(&self, algorithm: Algorithm) -> bool {
        algorithm == Algorithm::Aes128
    }

    fn run(&mut self, task: &Task<'_>) -> Result<Computed, EngineError> {
        Ok(Computed { cycles: Some(1000), ..Native.run(task)? })
    }
}

#[test]
fn framing_is_two_words_a_piece_each_way() {
    let plan = simple("");
    // Two more words each for the reader's write, the tag's write and the read.
    assert_near(cost(&plan, "tao-aes128-28").ms(Term::Framing), 2.0 + 4.0 + 2.0);
    // A message without an answer still has a receipt.
    assert_near(cost(&plan, "rao-aes128-8").ms(Term::Framing), 2.0 + 4.0 + 12.0);
    // 29 words take two pieces: the second write, and the tag's request for it.
    assert_near(cost(&plan, "tao-aes128-29x8").ms(Term::Framing), 8.0 + 12.0 + 4.0 + 12.0);
}

#[test]
fn stored_state_search_and_table_follow_the_trace() {
    let mut paper = plan("demotag-2010");
    assert_near(cost(&paper, "m2ap").ms(Term::StoredState), 501.0);
    paper.enrolled = 4096;
    let trials = 4096.0 * 119.209e-6;
    assert_near(cost(&paper, "molnar-wagner").ms(Term::Search), trials);
    assert!(cost(&paper, "molnar-wagner-tree").ms(Term::Search) < trials / 5.0);
    assert_near(cost(&paper, "ya-trap").ms(Term::TableRebuild), trials);
    // In 4 s the table is built four times, for 20 tags.
    let ranking = paper.compare(scheme("ya-trap"), 20, Duration::from_secs(4)).unwrap();
    assert_near(ranking.ranked[0].cost.ms(Term::TableRebuild), trials / 5.0);
}

#[test]
fn retries_follow_the_failure_rate_and_energy_the_power() {
    let plan = simple("reader.failure_percent = 50\ntag.power_uw = 10\ntag.write_power_uw = 100");
    let cost = cost(&plan, "tao-aes128");
    // Two operations both succeed in one run of four.
    assert_near(cost.ms(Term::Retries), 0.75 * cost.full_ms());
    // The tag works for 20 + 3 + 20 + 20 ms, of which 40 go on writing 20 words.
    assert_near(cost.energy_uj.unwrap(), (23.0 * 10.0 + 40.0 * 100.0) / 1e3);
}

#[test]
fn a_dialogue_pays_the_link_for_each_message_and_a_shared_challenge_does_not() {
    let plan = plan("gen2-dense");
    let link = |scheme| cost(&plan, scheme).ms(Term::Link);
    assert_eq!(["tao-aes128", "rta-aes128", "tra-aes128"].map(link), [0.5, 1.5, 2.5]);
}

#[test]
fn cycles_are_priced_at_the_clock_and_a_slow_answer_does_not_fit() {
    let mut plan = plan("gen2-fast");
    plan.processor = Some(Processor::new("steady".into(), || Box::new(Steady), 500.0));
    let mutual = cost(&plan, "tra-aes128");
    assert_eq!((mutual.cycles, mutual.energy_uj), (Some(2000), None));
    assert_near(mutual.ms(Term::TagCompute), 4000.0);
    let three = ["aes-tam1", "tao-md5", "m2ap"].map(|name| scheme(name).unwrap());
    let ranking = plan.compare(three, 1, Duration::from_secs(60)).unwrap();
    assert!(ranking.ranked[0].expires && ranking.best().is_none());
    assert!(matches!(ranking.left_out[..], [(_, Error::Engine(_)), (_, Error::NoFirmware(_))]));
}

#[test]
fn a_ranking_is_in_order_and_fits_up_to_its_most_tags() {
    let (plan, window) = (plan("gen2-fast"), Duration::from_secs(2));
    let ranking = plan.compare(schemes().iter().copied(), 200, window).unwrap();
    assert_eq!(ranking.ranked.len(), schemes().len());
    assert!(ranking.ranked.is_sorted_by_key(|ranked| ranked.cost.full_ms()));
    let best = ranking.best().unwrap();
    let fits = |tags| plan.compare([best.scheme], tags, window).unwrap().ranked[0].fits;
    assert!(fits(best.most_tags) && !fits(best.most_tags + 1));
}

#[test]
fn a_verifiers_trace_is_priced_with_its_real_retries() {
    let (profile, scheme) = (Profile::load("gen2-dense").unwrap(), scheme("yang").unwrap());
    let mut trace = run(scheme, 1, Box::new(Native)).unwrap().1;
    trace.via = Some(Via::Mailbox);
    let whole = price(&trace, &profile, Conditions::of(scheme)).unwrap();
    trace.retries = 2;
    let seen = Pricer::new(profile).price(scheme, &trace, None).unwrap();
    assert_eq!(seen.carrier, Via::Mailbox);
    assert_near(seen.full_ms(), 3.0 * (whole.full_ms() - whole.ms(Term::Retries)));
}

#[test]
fn what_a_profile_lacks_is_refused_by_name() {
    let mut paper = plan("demotag-2010");
    let refusal = |plan: &Plan, name| plan.estimate(scheme(name).unwrap()).unwrap_err().to_string();
    assert!(refusal(&paper, "tao-ascon").contains("no time for ascon-aead128"));
    paper.carrier = Some(Via::Authenticate);
    assert!(refusal(&paper, "aes-tam1").contains("no authenticate carrier"));
    paper.enrolled = usize::MAX;
    assert!(refusal(&paper, "ya-trap").contains("limit of 4194304"));
}

proptest! {
    #![proptest_config(tagvouch_testkit::seeded(48))]

    #[test]
    fn longer_messages_never_cost_less(class in 0..4_usize, words in 1..255_usize, mailbox: bool) {
        let mut plan = plan("gen2-dense");
        plan.carrier = mailbox.then_some(Via::Mailbox);
        let [short, long] = [words, words + 1].map(|words| {
            let scheme = generic(Class::GENERIC[class], Algorithm::Aes128, words, words);
            plan.estimate(scheme.unwrap()).unwrap()
        });
        prop_assert!(short.exchange_ms() < long.exchange_ms() && short.full_ms() < long.full_ms());
    }
}

#[test]
fn a_lattice_core_is_charged_its_cycles_and_its_modelled_power() {
    let mut plan = plan("gen2-fast");
    let ring = cost(&plan, "ring-lwe");
    assert_eq!(ring.cycles, Some(328_320));
    assert_near(ring.ms(Term::TagCompute), 410.4);
    // 704 bytes at 640 kbit/s are 8.8 ms, before the frames and the reader's 23%.
    assert!((10.8..12.0).contains(&ring.exchange_ms()), "{ring:?}");

    // Yao et al. give 10.56 microwatts for this core, 8.1 of them in its ROM.
    let paper = cost(&plan, "lwe-low-cost");
    let core_uj = paper.energy_uj.unwrap() - 15.8 * paper.exchange_ms() / 1e3;
    assert!((1e3 * core_uj / paper.ms(Term::TagCompute) - 10.56).abs() < 0.05, "{paper:?}");

    let kem = cost(&plan, "ml-kem-512");
    assert_eq!((kem.ms(Term::TagCompute), kem.cycles, kem.energy_uj), (30.0, None, None));
    plan.profile = Profile::load("demotag-2010").unwrap();
    assert!(matches!(plan.estimate(scheme("ml-kem-512").unwrap()), Err(Error::NoKemTime(_))));
}
