//! Reading ELF and Intel HEX.

use std::fs;

use proptest::prelude::*;
use tagvouch_avr::{Image, Machine, disassemble};
use tagvouch_testkit::{program, seeded};
use tagvouch_text::hex;

use crate::tools::{Build, CLOCK_HZ, succeed};

const END: &str = ":00000001FF\n";
const LIBRARY: &[u8] = include_bytes!("../../../../firmware/avr/library.elf");

fn record(kind: u8, address: u16, data: &[u8]) -> String {
    let mut bytes = [&[data.len() as u8][..], &address.to_be_bytes(), &[kind], data].concat();
    bytes.push(bytes.iter().fold(0_u8, |sum, &byte| sum.wrapping_sub(byte)));
    format!(":{}\n", hex::encode(&bytes))
}

pub(crate) fn intel_hex(flash: &[u8]) -> String {
    let mut text = String::new();
    for (page, bytes) in (0..).zip(flash.chunks(1 << 16)) {
        text += &record(4, 0, &[0, page]);
        text.extend((0..).zip(bytes.chunks(16)).map(|(row, data)| record(0, 16 * row, data)));
    }
    text + END
}

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    Image::parse(bytes.as_ref()).unwrap_err().to_string()
}

#[test]
fn intel_hex_reads_the_same_however_it_was_saved() {
    let flash = Vec::from_iter(0xA0..0xD0);
    let clean = intel_hex(&flash);
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let variants = [
        clean.to_lowercase().into_bytes(),
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        clean.replace('\n', " \n\n\t").into(),
        clean.trim_end().into(),
        clean.replace(":10", ":10 ").into(),
        format!("\u{FEFF}{clean}\x1A").into(),
        format!("; tag, version 2\n{}{clean}# the end", record(3, 0, &[0; 4])).into(),
        utf16(&format!("\u{FEFF}{clean}")),
    ];
    for variant in variants {
        assert_eq!(Image::parse(&variant).unwrap().flash(), flash, "{variant:?}");
    }
}

#[test]
fn a_wrong_line_is_named() {
    let good = record(0, 0, &[1, 2]);
    for (second_line, expected) in [
        (":020002000304F6\n", "line 2: the checksum is F6 but should be F5"),
        (":0400020003F7\n", "line 2: not a record: payload length does not match"),
        (":0200020003G4F5\n", "line 2: 'G' at position 12"),
        (":\n", "line 2: not a record: too short"),
        ("020002000304F5\n", "line 2: not a record: missing start code ':'"),
        (&record(6, 0, &[]), "line 2: not a record: unsupported IHEX record type '06'"),
        (&record(0, 1, &[9]), "line 2: flash address 0x1 is given twice"),
        (
            &(record(4, 0, &[0, 2]) + &good),
            "line 3: address 0x20000 is past the ATmega128's 128 KiB",
        ),
        (&(END.to_owned() + &good), "line 3: it comes after the end record on line 2"),
    ] {
        let found = refusal(format!("{good}{second_line}{END}"));
        assert!(found.starts_with(expected), "{found}");
    }
    assert!(refusal(good).contains("cut short"));
    assert!(refusal(END).contains("nothing for the flash"));
    assert!(refusal("int main(void) {}").contains("neither ELF nor Intel HEX"));
    assert!(refusal(vec![b':'; (16 << 20) + 1]).contains("16 MiB"));
}

#[test]
fn elf_gives_what_avr_objcopy_makes_of_it_past_64_kib_too() {
    let Some(build) = Build::new() else { return };
    let source = r#"
        #include <avr/eeprom.h>
        #include <avr/pgmspace.h>
        FUSES = {.low = 1};
        uint8_t stored[] EEMEM = {7, 8, 9};
        volatile uint8_t variable = 5;
        __asm__(".pushsection .text.far\n.fill 70000, 1, 0x33\nfar: .byte 42, 0\n.popsection");
        extern const uint8_t far[];
        int main(void) { return pgm_read_byte_far(pgm_get_far_address(far)) + variable; }"#;
    let elf = build.compile("far.c", source, &[]);
    let convert = |options: &[&str], name| {
        let mut objcopy = program("avr-objcopy")?;
        succeed(objcopy.args(["-O", "ihex"]).args(options).arg(&elf).arg(build.path(name)));
        Some(build.path(name))
    };
    let Some(flash) = convert(&["-j", ".text", "-j", ".data"], "far.hex") else { return };
    let eeprom = convert(&["-j", ".eeprom", "--change-section-lma", ".eeprom=0"], "far.eep");
    let mut from_hex = Image::load(&flash).unwrap();
    from_hex.load_eeprom(&eeprom.unwrap()).unwrap();
    let from_elf = Image::load(&elf).unwrap();
    assert!(from_elf.flash() == from_hex.flash());
    for image in [from_elf, from_hex] {
        assert_eq!(image.eeprom(), [7, 8, 9]);
        let mut machine = Machine::new(&image, CLOCK_HZ);
        machine.run(1000).unwrap();
        assert_eq!(machine.registers()[24], 47);
    }
}

#[test]
fn an_elf_for_something_else_is_refused_by_name() {
    assert!(refusal(&LIBRARY[..2000]).contains("cut short"));
    let mut arm = LIBRARY.to_vec();
    arm[18] = 40;
    assert!(refusal(arm).contains("another processor"));

    let Some(build) = Build::new() else { return };
    for (option, expected) in [("-c", "not a linked program"), ("-mmcu=atmega2560", "another AVR")]
    {
        let elf = build.compile("other.c", "int main(void) { return 0; }", &[option]);
        let found = Image::load(&elf).unwrap_err().to_string();
        assert!(found.contains("other.elf: ") && found.contains(expected), "{found}");
    }
    fs::File::create(build.path("huge.elf")).unwrap().set_len((16 << 20) + 1).unwrap();
    assert!(Image::load(&build.path("huge.elf")).unwrap_err().to_string().contains("16 MiB"));
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_damaged_elf_never_panics(changes: [(bool, u16, u8); 6]) {
        let mut bytes = LIBRARY.to_vec();
        // The headers are at the start, and the symbols and sections at the end.
        for (at_start, at, byte) in changes {
            let at = usize::from(at);
            bytes[if at_start { at % 160 } else { LIBRARY.len() - 1 - at % 2000 }] = byte;
        }
        if let Ok(image) = Image::parse(&bytes) {
            prop_assert!(disassemble(&image).take(50).count() > 0);
            _ = Machine::new(&image, CLOCK_HZ).run(1000);
        }
    }

    #[test]
    fn random_flash_runs_to_a_stop_or_fault_within_its_cap(flash: [u8; 256], pokes: [[u8; 2]; 40]) {
        // It sets a stack, and writes all over the I/O registers, before it runs wild.
        let mut program = vec![0x00, 0xE1, 0x0E, 0xBF];
        for [address, value] in pokes {
            program.extend([value & 0x0F, 0xE0 | value >> 4, 0x00, 0x93, 0x20 + address % 0x80, 0]);
        }
        program.extend(flash);
        let image = Image::parse(intel_hex(&program).as_bytes()).unwrap();
        let mut machine = Machine::new(&image, CLOCK_HZ);
        _ = machine.run(20_000);
        prop_assert!(machine.cycles() < 20_010);
        let listed: usize = disassemble(&image).map(|line| line.bytes.len()).sum();
        prop_assert_eq!(listed, program.len());
    }
}
