//! The Rust snippets of the docs are promised, so each must compile as it is shown.

use std::path::Path;

use tagvouch_marc4::{Machine, Profile, Program};

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[rustfmt::skip]
fn _avr(challenge: [u8; 16]) -> Outcome {
    use tagvouch_avr::{Image, Machine};

    let image = Image::load("firmware/avr/build/tag.elf".as_ref())?;
    let mut tag = Machine::new(&image, 16_000_000);
    tag.send_input(&challenge);
    let stop = tag.run(1_000_000)?;
    println!("{stop} after {} cycles: {:02X?}", tag.cycles(), tag.take_output());
    tag.set_stack_floor(0x100);
    Ok(())
}

#[rustfmt::skip]
fn _marc4() -> Outcome {
    let program = Program::load(Path::new("tag.scr"))?;   // or a ROM image: .bin, .rom
    print!("{}", program.disassemble());
    let (mut machine, mut profile) = (Machine::new(&program), Profile::new(&program));
    machine.run(10_000)?;                                 // from reset until it sleeps
    machine.interrupt(2)?;
    machine.trace(None, 1_000_000, |step| { println!("{step}"); profile.record(step) })?;
    let _ = (Machine::call, profile.words());
    Ok(())
}

#[rustfmt::skip]
fn lattice(seed: [u8; 32], epc: [u8; 12], tag_key: [u8; 16], nonce: [u8; 16]) -> Outcome {
    use tagvouch_lattice::{SecretKey, Suite};

    let key = SecretKey::from_seed(Suite::MlKem512, &seed);  // keep the seed secret
    let tag = key.personalise(epc, &tag_key);                // all that the tag holds
    let reply = tag.reply(&nonce, &mut rand::rng());
    let claim = key.identify(&reply.bytes).map_err(|_| "not one of ours")?;
    let is_genuine = claim.is_proved(&tag_key, &nonce);      // look tag_key up by claim.id
    assert!(is_genuine && claim.id == epc);
    Ok(())
}

#[test]
fn the_lattice_snippet_proves_a_tag() {
    lattice([1; 32], [2; 12], [3; 16], [4; 16]).unwrap();
}

#[test]
fn the_docs_show_these_snippets() {
    for page in ["avr", "marc4", "lattice"] {
        let path = tagvouch_testkit::workspace().join(format!("docs/reference/{page}.md"));
        let text = std::fs::read_to_string(path).unwrap();
        let snippet = text.split("```rust\n").nth(1).unwrap().split("```").next().unwrap();
        for line in snippet.lines() {
            assert!(include_str!("rust_names.rs").contains(line), "{page}: {line}");
        }
    }
}
