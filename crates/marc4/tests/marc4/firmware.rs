//! The built-in ciphers: right answers, constant time, and the figures that the manual gives.

use proptest::prelude::*;
use tagvouch_crypto::{Algorithm, Engine, EngineError, Native, Task};
use tagvouch_marc4::{Firmware, Machine, Marc4, Profile, Routine, Step, SymbolKind};

use crate::compiled;

const TUNED: [Firmware; 3] =
    [Firmware::HummingbirdCompact, Firmware::Hummingbird, Firmware::Present80];

/// A task of two blocks, cut from 56 bytes.
fn task(firmware: Firmware, bytes: &[u8], decrypt: bool) -> Task<'_> {
    let algorithm = firmware.algorithm();
    let mut task = Task::new(algorithm, &bytes[40..][..2 * algorithm.block_len()]);
    task.key = &bytes[..algorithm.key_len()];
    task.nonce = &bytes[32..][..algorithm.nonce_len()];
    task.decrypt = decrypt;
    task
}

fn steps(firmware: Firmware, bytes: &[u8], decrypt: bool) -> Vec<Step> {
    let mut steps = Vec::new();
    firmware.trace(&task(firmware, bytes, decrypt), |step| steps.push(*step)).unwrap();
    steps
}

/// What an observer of timing or of the RAM's address lines could see.
fn outline(firmware: Firmware, bytes: &[u8], decrypt: bool) -> Vec<(u64, u16, [u8; 4])> {
    let visible = |Step { cycles, registers: at, .. }| (cycles, at.pc, [at.x, at.y, at.sp, at.rp]);
    steps(firmware, bytes, decrypt).into_iter().map(visible).collect()
}

#[test]
fn each_firmware_gives_the_known_answers_both_ways() {
    let vectors = tagvouch_testkit::vectors();
    for &firmware in Firmware::ALL {
        let own: Vec<_> =
            vectors.iter().filter(|it| it.algorithm == firmware.algorithm().name()).collect();
        assert!(own.len() >= 2, "{firmware}");
        for vector in own {
            let mut task = Task::new(firmware.algorithm(), &vector.input);
            (task.key, task.nonce) = (&vector.key, &vector.nonce);
            assert_eq!(firmware.run(&task).unwrap().output, vector.output, "{firmware}");
            (task.input, task.decrypt) = (&vector.output, true);
            assert_eq!(firmware.run(&task).unwrap().output, vector.input, "{firmware}");
        }
    }
}

proptest! {
    #![proptest_config(tagvouch_testkit::seeded(32))]

    #[test]
    fn each_firmware_agrees_with_native_code(bytes: [[u8; 28]; 2], decrypt: bool) {
        for &firmware in Firmware::ALL {
            let task = task(firmware, bytes.as_flattened(), decrypt);
            prop_assert_eq!(firmware.run(&task)?.output, Native.run(&task)?.output);
        }
    }

    #[test]
    fn tuned_firmware_takes_one_path_for_all_keys_and_inputs(bytes: [[u8; 28]; 2], decrypt: bool) {
        for firmware in TUNED {
            let usual = outline(firmware, &[0; 56], decrypt);
            prop_assert!(outline(firmware, bytes.as_flattened(), decrypt) == usual, "{}", firmware);
        }
    }
}

#[test]
fn the_baseline_shows_its_data_in_its_time() {
    let cycles = |byte| steps(Firmware::HummingbirdPlain, &[byte; 56], false).pop().unwrap().cycles;
    assert_ne!(cycles(0), cycles(0xFF));
}

/// Follows which flags and which nibbles of the return stack hold something that the guide defines.
#[test]
fn tuned_firmware_relies_on_nothing_that_the_guide_leaves_open() {
    #[derive(PartialEq, Debug)]
    enum Carry {
        Open,
        Borrow,
        Defined,
    }
    for (firmware, decrypt) in TUNED.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let return_stack = 0..firmware.program().symbol("R0").unwrap().size as u8;
        let (mut carry, mut branch_defined, mut widths) = (Carry::Open, false, Vec::new());
        for step in steps(firmware, &[0x5A; 56], decrypt) {
            let text = step.instruction.to_string();
            let name = text.split(' ').next().unwrap();
            if step.injected {
                (carry, branch_defined) = (Carry::Open, false);
            }
            match name {
                "ADDC" | "ROL" | "ROR" => assert_eq!(carry, Carry::Defined, "{step}"),
                "SUBB" => assert_eq!(carry, Carry::Borrow, "{step}"),
                "BRA" | "SBRA" | "TOG_BF" => assert!(branch_defined, "{step}"),
                "CALL" | "SCALL" | "3>R" => widths.push(3),
                "2>R" => widths.push(2),
                ">R" => widths.push(1),
                "2R@" => assert!(widths.last() >= Some(&2), "{step}"),
                "DROPR" => _ = widths.pop(),
                "EXIT" => assert_eq!(widths.pop(), Some(3), "{step}"),
                "TABLE" => assert_eq!([widths.pop(), widths.pop()], [Some(3); 2], "{step}"),
                "IN" | "RTI" | "CCR@" | "DAA" | "3R@" | "SP!" | "SP@" => panic!("{step}"),
                _ if name.starts_with("CMP") => panic!("{step}"),
                _ if name.starts_with('[') && !name.contains('-') => {
                    let address =
                        if name.contains('X') { step.registers.x } else { step.registers.y };
                    assert!(!return_stack.contains(&address), "{step}");
                }
                _ => {}
            }
            match name {
                "ADD" | "ADDC" | "SHL" | "SHR" => (carry, branch_defined) = (Carry::Defined, true),
                "SUB" | "SUBB" => (carry, branch_defined) = (Carry::Borrow, false),
                "XOR" | "OR" | "AND" | "DECR" => branch_defined = true,
                _ => {}
            }
        }
    }
}

#[test]
fn what_ram_held_before_does_not_matter() {
    for firmware in TUNED {
        let program = firmware.program();
        let result = |dirt: u8| {
            let mut machine = Machine::new(program);
            for symbol in program.symbols().iter().filter(|it| it.kind == SymbolKind::Variable) {
                let size = usize::from(symbol.size);
                let input = match symbol.name.as_str() {
                    "Key1" | "Key2" | "Key3" | "Key4" => 16,
                    "Key" | "Text" | "RS1" | "RS2" | "RS3" | "RS4" => size,
                    _ => 0,
                };
                machine.write(&symbol.name, &vec![dirt; size]).unwrap();
                machine.write(&symbol.name, &vec![7; input]).unwrap();
            }
            for routine in firmware.routines() {
                machine.call(routine.word(), 100_000).unwrap();
            }
            assert_eq!(machine.stack(), []);
            machine.read("Text").unwrap().to_vec()
        };
        assert_eq!(result(0), result(0xB), "{firmware}");
    }
}

#[test]
fn the_targets_are_met_even_with_key_set_up() {
    let cycles = |firmware: Firmware, routines: &[Routine]| -> u64 {
        let measured = firmware.measure().into_iter().filter(|it| routines.contains(&it.routine));
        measured.map(|it| it.usage.cycles).sum()
    };
    use Routine::{Decrypt, Encrypt, ExpandKey, Initialise, PrepareDecrypt};
    for firmware in [Firmware::HummingbirdCompact, Firmware::Hummingbird] {
        assert!(cycles(firmware, &[ExpandKey, PrepareDecrypt, Initialise]) <= 22_949 / 2);
        assert!(cycles(firmware, &[Encrypt]) <= 5_773 / 2);
        assert!(cycles(firmware, &[Decrypt]) <= 5_212 / 2);
    }
    assert!(cycles(Firmware::Present80, &[Encrypt]) <= 55_734 / 2);
    assert!(cycles(Firmware::Present80, &[PrepareDecrypt, Decrypt]) <= 65_574 / 2);
}

#[test]
fn the_manual_gives_the_measured_figures() {
    let manual = tagvouch_testkit::workspace().join("firmware/marc4/README.md");
    let manual = std::fs::read_to_string(manual).unwrap().replace(',', "");
    let mut rows = Vec::new();
    for &firmware in Firmware::ALL {
        let program = firmware.program();
        let smaller = compiled(&format!("$DEFINE EncryptOnly $INCLUDE {firmware}.scr"));
        rows.push(format!(
            "| `{firmware}` | {} | {} | {} | {} |",
            program.rom_bytes(),
            program.ram_nibbles(),
            smaller.rom_bytes(),
            smaller.ram_nibbles()
        ));
        for measured in firmware.measure() {
            let (routine, rom, usage) = (measured.routine, measured.rom_bytes, measured.usage);
            rows.push(format!(
                "| `{firmware}` | `{routine}` | {} | {} | {rom} | {} | {}/{} |",
                usage.cycles,
                usage.cycles * tagvouch_marc4::CLOCKS_PER_CYCLE,
                usage.ram_nibbles(),
                usage.expression_depth,
                usage.return_depth,
            ));
        }
    }
    rows.retain(|row| !manual.contains(row));
    assert!(rows.is_empty(), "firmware/marc4/README.md lacks:\n{}", rows.join("\n"));
}

#[test]
fn the_engine_counts_set_up_and_every_block() {
    let [expand, _, initialise, encrypt, _] = Firmware::Hummingbird.measure()[..] else { panic!() };
    let task = task(Firmware::Hummingbird, &[9; 56], false);
    let cycles = expand.usage.cycles + initialise.usage.cycles + 2 * encrypt.usage.cycles;
    assert_eq!(Marc4.run(&task).unwrap().cycles, Some(cycles));

    let mut profile = Profile::new(Firmware::Hummingbird.program());
    Firmware::Hummingbird.trace(&task, |step| profile.record(step)).unwrap();
    let words = profile.words();
    assert_eq!(words.iter().map(|word| word.own_cycles).sum::<u64>(), cycles);
    let word = words.iter().find(|word| word.name == "Encrypt").unwrap();
    assert_eq!((word.calls, word.total_cycles), (2, 2 * encrypt.usage.cycles));
}

#[test]
fn the_engine_refuses_what_it_cannot_do() {
    assert!(!Marc4.supports(Algorithm::Aes128));
    let error = Marc4.run(&Task::new(Algorithm::Md5, b"")).unwrap_err();
    assert_eq!(error.to_string(), "the marc4 engine cannot compute md5; the native one can");
    let unkeyed = Marc4.run(&Task::new(Algorithm::Present80, &[0; 8]));
    assert!(matches!(unkeyed, Err(EngineError::KeyLength { .. })));
    let (mut long, input) = (task(Firmware::Present80, &[0; 56], false), vec![0; (1 << 20) + 8]);
    long.input = &input;
    assert!(Marc4.run(&long).unwrap_err().to_string().ends_with("past the limit of 1 MiB"));
}

#[test]
fn users_can_link_a_cipher_into_their_own_firmware() {
    let source = "
        $DEFINE EncryptOnly  $INCLUDE present80.scr
        VARIABLE R0 31 ALLOT  VARIABLE S0 28 ALLOT
        : INT2  Key 0 ERASE  Key [16] 4 ERASE  Text 0 ERASE  Encrypt
                >X Text [15]  0 #DO [X-]@ 1 OUT #LOOP ;";
    let program = compiled(source);
    let mut machine = Machine::new(&program);
    machine.run(100).unwrap();
    machine.interrupt(2).unwrap();
    let mut sent = 0;
    let receive =
        |step: &Step| sent = step.output.map_or(sent, |(_, it)| sent << 4 | u64::from(it));
    machine.trace(None, 100_000, receive).unwrap();
    assert_eq!(sent, 0x5579C1387B228445);
}
