//! The library as a tag developer uses it: built by its Makefile, and linked into a program.

use std::sync::LazyLock;

use ascon_aead::AsconAead128;
use ascon_aead::aead::{Aead, KeyInit, Payload};
use tagvouch_avr::{Avr, Image, Machine, Stop};
use tagvouch_crypto::{Algorithm, Engine, Native, Task};
use tagvouch_text::hex;

use crate::tools::{Build, CLOCK_HZ, run_ours, run_simavr};

/// What the Makefile gave, and what `routines.c` printed with it.
struct Built {
    library: Image,
    tag_elf: Image,
    tag_hex: Image,
    ours: Vec<String>,
    interrupted: Vec<String>,
    simavr: Option<Vec<String>>,
}

static BUILT: LazyLock<Option<Built>> = LazyLock::new(|| {
    let build = Build::with_library()?;
    let [library, tag_elf, tag_hex] =
        ["library.elf", "tag.elf", "tag.hex"].map(|name| Image::load(&build.path(name)).unwrap());
    let elf = build.routines("-DPASSES=1");
    let (ours, simavr) = (run_ours(&elf).0, run_simavr(&elf));
    let interrupted = run_ours(&build.routines("-DINTERRUPTED")).0;
    Some(Built { library, tag_elf, tag_hex, ours, interrupted, simavr })
});

/// The cycles and bytes of each line with that name.
fn printed(lines: &[String], name: &str) -> Vec<(u64, Vec<u8>)> {
    let fields = lines.iter().filter_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    let fields = fields.map(|fields| fields.split_once(' ').unwrap());
    fields.map(|(cycles, bytes)| (cycles.parse().unwrap(), hex::decode(bytes).unwrap())).collect()
}

/// The key, nonce and data of `routines.c`.
fn inputs() -> [Vec<u8>; 3] {
    [0x10..0x30, 0x30..0x40, 0x50..0x50 + 150].map(Vec::from_iter)
}

#[test]
fn the_embedded_image_is_fresh() {
    let Some(built) = &*BUILT else { return };
    assert!(
        built.library == *Avr::image(),
        "firmware/avr/library.elf is stale or from another avr-gcc; run `make image` beside it"
    );
}

#[test]
fn simavr_agrees_on_the_output_and_cycles_of_every_routine() {
    let Some(Built { ours, simavr: Some(simavr), .. }) = &*BUILT else { return };
    assert_eq!(ours, simavr);

    // Its timers also confirm our own count. They include the loading of arguments.
    let [key, nonce, data] = inputs();
    let confirm = |name: &str, cycles: u64| {
        let (timed, bytes) = printed(simavr, name).remove(0);
        assert!((cycles..cycles + 24).contains(&timed), "{name}: {timed} against {cycles}");
        bytes
    };
    for measured in Avr.measure_all().unwrap() {
        let (algorithm, name) = (measured.algorithm, measured.algorithm.name().replace('-', "_"));
        let mut task = Task::new(algorithm, &data[..measured.message_bytes]);
        (task.key, task.nonce) = (&key[..algorithm.key_len()], &nonce[..algorithm.nonce_len()]);
        if let Some(cycles) = measured.setup_cycles {
            confirm(&format!("{name}:init"), cycles);
        }
        if measured.decrypt {
            assert!(confirm(&format!("{name}:decrypt"), measured.cycles).starts_with(task.input));
        } else {
            let part = if algorithm.is_hash() { "hash" } else { "encrypt" };
            let output = confirm(&format!("{name}:{part}"), measured.cycles);
            assert_eq!(output, Native.run(&task).unwrap().output, "{name}");
        }
    }
}

#[test]
fn interrupts_change_the_cycles_but_no_result() {
    let Some(Built { ours, interrupted, .. }) = &*BUILT else { return };
    assert_ne!(ours, interrupted);
    let result = |line: &String| line.rsplit(' ').next().unwrap().to_owned();
    let [quiet, busy] = [ours, interrupted].map(|lines| Vec::from_iter(lines.iter().map(result)));
    assert_eq!(quiet, busy);
}

#[test]
fn a_hash_may_be_fed_in_pieces() {
    let Some(built) = &*BUILT else { return };
    let [_, _, data] = inputs();
    for &algorithm in Algorithm::ALL.iter().filter(|algorithm| algorithm.is_hash()) {
        let name = format!("{}:pieces", algorithm.name().replace('-', "_"));
        let expected = Native.run(&Task::new(algorithm, &data)).unwrap().output;
        assert_eq!(printed(&built.ours, &name)[0].1, expected, "{name}");
    }
}

#[test]
fn ascon_authenticates_associated_data_and_wipes_a_forgery() {
    let Some(built) = &*BUILT else { return };
    let [key, nonce, data] = inputs();
    let cipher = AsconAead128::new_from_slice(&key[..16]).unwrap();
    let seal = |length| {
        let payload = Payload { msg: &data[..16], aad: &data[32..][..length] };
        cipher.encrypt(nonce[..].try_into().unwrap(), payload).unwrap()
    };
    let bytes = |name| Vec::from_iter(printed(&built.ours, name).into_iter().map(|line| line.1));
    assert_eq!(bytes("ascon_aead128:associated"), [1, 16, 37].map(seal));
    assert_eq!(bytes("ascon_aead128:opened"), vec![[&data[..16], &[1]].concat(); 3]);
    assert_eq!(bytes("ascon_aead128:forged"), [[0; 17]]);
}

#[test]
fn the_example_tag_answers_challenges_from_elf_and_from_hex() {
    let Some(built) = &*BUILT else { return };
    let challenge = hex::decode("00112233445566778899AABBCCDDEEFF").unwrap();
    for image in [&built.tag_elf, &built.tag_hex] {
        let mut tag = Machine::new(image, CLOCK_HZ);
        for answers in 1..=2 {
            assert_eq!(tag.run(1_000_000), Ok(Stop::Waiting));
            tag.send_input(&challenge);
            assert_eq!(tag.run(1_000_000), Ok(Stop::Waiting));
            assert_eq!(hex::encode(&tag.take_output()), "69C4E0D86A7B0430D8CDB78070B4C55A");
            assert_eq!(tag.eeprom()[16..18], [answers, 0]);
        }
    }
}
