//! The embedded library, through the engine.

use proptest::prelude::*;
use tagvouch_avr::Avr;
use tagvouch_crypto::{Algorithm, Engine, EngineError, Native, Task};
use tagvouch_testkit::{seeded, vectors, workspace};

/// A task that takes as much of `secrets` for its key and nonce as it needs.
fn task<'a>(algorithm: Algorithm, secrets: &'a [u8; 48], input: &'a [u8]) -> Task<'a> {
    let mut task = Task::new(algorithm, input);
    task.key = &secrets[..algorithm.key_len()];
    task.nonce = &secrets[32..][..algorithm.nonce_len()];
    task
}

/// Checks a task's output, and that a cipher gets its input back from that.
fn assert_computes(task: Task<'_>, expected: &[u8]) {
    assert_eq!(Avr.run(&task).unwrap().output, expected, "{task:?}");
    if !task.algorithm.is_hash() {
        let mut back = task;
        (back.input, back.decrypt) = (expected, true);
        assert_eq!(Avr.run(&back).unwrap().output, task.input, "{back:?}");
    }
}

fn assert_agrees_with_native(task: Task<'_>) {
    assert_computes(task, &Native.run(&task).unwrap().output);
}

#[test]
fn gives_every_known_answer() {
    let vectors = vectors();
    for &algorithm in Algorithm::ALL {
        assert!(Avr.supports(algorithm));
        let mut own =
            vectors.iter().filter(|vector| vector.algorithm == algorithm.name()).peekable();
        assert!(own.peek().is_some(), "no vector for {algorithm}");
        for vector in own {
            let mut task = Task::new(algorithm, &vector.input);
            (task.key, task.nonce) = (&vector.key, &vector.nonce);
            assert_computes(task, &vector.output);
        }
    }
}

#[test]
fn pads_at_every_boundary_and_hashes_more_than_fits_in_ram() {
    let input: Vec<u8> = (0..4200_u32).map(|at| (at * at / 7) as u8).collect();
    for &algorithm in Algorithm::ALL.iter().filter(|algorithm| algorithm.is_hash()) {
        for length in [0, 1, 7, 8, 55, 56, 63, 64, 65, 111, 112, 119, 120, 127, 128, 129, 4200] {
            assert_agrees_with_native(Task::new(algorithm, &input[..length]));
        }
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn agrees_with_native_code(secrets: [u8; 48], input: [u8; 160], length in 16..160_usize) {
        for &algorithm in Algorithm::ALL {
            let any_length = algorithm.is_hash() || algorithm.tag_len() > 0;
            let spare = if any_length { 0 } else { length % algorithm.block_len() };
            assert_agrees_with_native(task(algorithm, &secrets, &input[..length - spare]));
        }
    }

    #[test]
    fn cycles_depend_on_neither_key_nor_data(secrets: [u8; 48], input: [u8; 16]) {
        for &algorithm in Algorithm::ALL {
            let cycles = |secrets, input| {
                let mut task = task(algorithm, secrets, input);
                let forwards = Avr.run(&task).unwrap();
                (task.input, task.decrypt) = (&forwards.output, !algorithm.is_hash());
                (forwards.cycles, Avr.run(&task).unwrap().cycles)
            };
            prop_assert_eq!(cycles(&secrets, &input), cycles(&[0; 48], &[0; 16]), "{}", algorithm);
        }
    }

    #[test]
    fn refuses_an_altered_ciphertext(secrets: [u8; 48], input: [u8; 5], bit in 0..8 * 21_usize) {
        let mut task = task(Algorithm::AsconAead128, &secrets, &input);
        let mut sealed = Avr.run(&task).unwrap().output;
        sealed[bit / 8] ^= 1 << (bit % 8);
        (task.input, task.decrypt) = (&sealed, true);
        prop_assert_eq!(Avr.run(&task), Err(EngineError::TagMismatch));
    }
}

#[test]
fn refuses_tasks_past_its_limits() {
    let refusal = |task: Task<'_>| Avr.run(&task).unwrap_err().to_string();
    let input = vec![0; Avr::MAX_INPUT + 1];
    assert!(refusal(Task::new(Algorithm::Md5, &input)).contains("the limit is 1048576"));
    assert!(refusal(Task::new(Algorithm::Aes128, &input[..16])).contains("needs a key"));
    let aead = |length| task(Algorithm::AsconAead128, &[7; 48], &input[..length]);
    assert_agrees_with_native(aead(Avr::MAX_AEAD_MESSAGE));
    assert!(refusal(aead(Avr::MAX_AEAD_MESSAGE + 1)).contains("the limit is 2048"));
}

#[test]
fn beats_the_best_known_cycle_counts() {
    let measured = Avr.measure_all().unwrap();
    for (algorithm, best_known) in [
        (Algorithm::Aes128, &[2093, 2671][..]),
        (Algorithm::Aes192, &[2493, 3201]),
        (Algorithm::Aes256, &[2893, 3729]),
        (Algorithm::Present80, &[4034, 7422]),
        (Algorithm::Md5, &[18_000]),
        (Algorithm::Sha1, &[22_000]),
        (Algorithm::Sha256, &[23_643]),
        (Algorithm::Sha512, &[60_000]),
        (Algorithm::AsconAead128, &[24_868]),
        (Algorithm::AsconHash256, &[52_020]),
    ] {
        for (&limit, decrypt) in best_known.iter().zip([false, true]) {
            let ours = measured.iter().find(|m| (m.algorithm, m.decrypt) == (algorithm, decrypt));
            assert!(ours.unwrap().cycles < limit, "{ours:?}");
        }
    }
}

#[test]
fn measuring_counts_the_cycles_that_the_engine_does() {
    let task = task(Algorithm::Aes128, &[1; 48], &[2; 32]);
    let measured = Avr.measure(&task).unwrap();
    let total = measured.setup_cycles.unwrap() + measured.cycles;
    assert_eq!(Avr.run(&task).unwrap().cycles, Some(total));
    assert_eq!((measured.message_bytes, measured.ram_bytes), (32, 11 * 16));
}

#[test]
fn the_manual_has_todays_figures() {
    let manual =
        std::fs::read_to_string(workspace().join("firmware/avr/README.md")).unwrap_or_default();
    let manual = manual.replace(',', "");
    let rows = Avr.measure_all().unwrap().into_iter().map(|m| {
        let direction = match (m.algorithm.is_hash(), m.decrypt) {
            (true, _) => "",
            (_, true) => " decrypt",
            _ => " encrypt",
        };
        let setup = m.setup_cycles.map_or("-".into(), |cycles| cycles.to_string());
        format!(
            "| `{}`{direction} | {} | {setup} | {} | {} | {} | {} |\n",
            m.algorithm, m.message_bytes, m.cycles, m.rom_bytes, m.ram_bytes, m.stack_bytes
        )
    });
    let table: String = rows.collect();
    assert!(
        manual.replace('\r', "").contains(&table),
        "firmware/avr/README.md should have:\n{table}"
    );
}
