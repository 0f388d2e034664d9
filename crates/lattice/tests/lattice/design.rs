use tagvouch_lattice::model::{Core, Metrics, PAPER_VOLTS, ring_failure};
use tagvouch_lattice::search::{Candidate, Limits, search};
use tagvouch_lattice::security::Security;
use tagvouch_lattice::{Design, Params, Suite};

use crate::suite;

#[test]
fn every_cell_of_table_3_is_reproduced() {
    let printed = [
        "1005 326 6036 48 0.69 494.46",
        "1005 326 6036 48 0.69 123.6",
        "1005 326 6036 48 0.69 494.46",
        "1238 400 6904 57 0.742 779.94",
    ];
    for ((_, design), printed) in Design::PAPER.iter().zip(printed) {
        let Metrics { dimension, rom_ge, blowup, letter_error, paper_time_ms, .. } =
            Metrics::of(design);
        let m = design.params.with_hiding_m().m.into();
        let ours = [m, dimension, rom_ge, blowup, 100.0 * letter_error, paper_time_ms];
        for (ours, cell) in ours.into_iter().zip(printed.split(' ')) {
            let decimals = cell.split_once('.').map_or(0, |(_, digits)| digits.len());
            assert_eq!(format!("{ours:.decimals$}"), cell);
        }
    }
}

/// The model is fitted to the low-cost column, so the strong one is a prediction.
#[test]
fn the_power_model_predicts_the_strong_design_of_table_4() {
    let power = Core::of(&suite("lwe-strong-plain")).unwrap().power(PAPER_VOLTS);
    assert!((power.rom_uw / 9.10 - 1.0).abs() < 0.01, "{power:?}");
    assert!((power.random_uw - 0.35).abs() < 0.01, "{power:?}");
    assert!((power.total_uw() / 11.59 - 1.0).abs() < 0.03, "{power:?}");
}

#[test]
fn the_adders_leak_at_the_low_power_designs_clock() {
    let power = Core::of(&suite("lwe-low-power-plain")).unwrap().power(PAPER_VOLTS);
    assert!(
        (power.logic_uw - 0.70).abs() < 0.01 && (power.total_uw() - 9.19).abs() < 0.01,
        "{power:?}"
    );
}

/// The Kyber specification (round 3) claims 118 and 183 bits, and 107 quantum bits for the first.
/// The other block sizes are those of its authors' estimator.
#[test]
fn security_agrees_with_kybers_estimator() {
    let kyber512 = Security::of(&Suite::MlKem512);
    assert_eq!((kyber512.bits().round(), kyber512.quantum_bits().floor()), (118.0, 107.0));
    assert!((Security::estimate(768, 1024, 3329, 1.0).bits() - 183.0).abs() < 2.5);
    let blocks = ["lwe-low-cost", "lwe-strong", "ring-lwe"].map(|n| Security::of(&suite(n)).block);
    assert!(blocks.iter().zip([73, 107, 457]).all(|(ours, theirs)| ours.abs_diff(theirs) <= 1));
}

#[test]
fn too_few_rows_give_the_replies_away_however_strong_the_key() {
    let mut params = Params::STRONG;
    (params.n, params.m) = (700, 720);
    assert!(Security::of_params(&params).bits() < 20.0);
    assert!(Security::of_params(&params.with_hiding_m()).bits() > 128.0);
}

#[test]
fn misidentification_stays_below_the_promise() {
    assert!((ring_failure().log2() + 34.9).abs() < 0.2, "{}", ring_failure().log2());
    for name in ["lwe-low-cost", "lwe-low-cost-p2", "lwe-strong", "lwe-strong-p2"] {
        let Suite::Lwe(lwe) = suite(name) else { unreachable!() };
        assert!(lwe.failure().log2() < -70.0 && lwe.failure() > 0.0);
    }
}

#[test]
fn the_front_meets_the_limits_and_no_member_beats_another() {
    let mut limits = Limits::default();
    (limits.min_bits, limits.max_rom_ge, limits.max_id_time_ms) = (21.0, 9000.0, 900.0);
    let front = search(&limits, 1, 800.0).unwrap().front;
    let costs =
        |c: &Candidate| [-c.security.bits().floor(), c.metrics.rom_ge, c.metrics.id_time_ms];
    let beats = |left: [f64; 3], right: [f64; 3]| (0..3).all(|at| left[at] <= right[at]);
    for candidate in &front {
        assert!(beats(costs(candidate), [-21.0, 9000.0, 900.0]));
        assert!(candidate.metrics.letter_error <= 0.009 && candidate.design.checked().is_ok());
        assert_eq!(front.iter().filter(|other| beats(costs(other), costs(candidate))).count(), 1);
    }
    assert!(front.len() > 5);
}
