use serde_json::Value;
use tagvouch_testkit::{program, workspace};

use crate::support::{Home, Outcome, Process};

const ADDER: &str = "\
VARIABLE Total
: Add   Total @ + Total ! ;
: INT2  1 IN Add  Total @ 2 OUT ;
";

/// FIPS 197, appendix C.1. The example tag has its key.
const PLAINTEXT: &str = "00112233445566778899AABBCCDDEEFF";
const CIPHERTEXT: &str = "69C4E0D86A7B0430D8CDB78070B4C55A";

fn home_with(name: &str, text: &str) -> Home {
    let home = Home::new();
    home.write(name, text);
    home
}

fn result(outcome: &Outcome) -> Value {
    outcome.json().pop().unwrap()
}

fn of_type(outcome: &Outcome, kind: &str) -> Vec<Value> {
    outcome.json().into_iter().filter(|line| line["type"] == kind).collect()
}

#[test]
fn qforth_runs_the_same_from_source_and_from_its_image() {
    let home = home_with("adder.scr", ADDER);
    assert_eq!(result(&home.run("mcu build adder.scr --json").ok())["file"], "adder.bin");
    for file in ["adder.scr", "adder.bin"] {
        let run = home.run(&format!("mcu run {file} --port 1=47 --interrupt 2,2")).ok();
        assert_eq!(run.stdout, "port 2 <- 4\nport 2 <- B\n", "{file}");
        assert!(home.run(&format!("mcu disasm {file}")).ok().stdout.contains("OUT"));
    }
    let listing = home.run("mcu disasm adder.scr --json").ok().json();
    assert!(listing.iter().any(|line| line["label"] == "Add"));
}

#[test]
fn trace_and_profile_account_for_every_cycle() {
    let home = home_with("adder.scr", ADDER);
    let run = home.run("mcu run adder.scr --interrupt 2,2 --trace --by-word --json").ok();
    let (words, cycles) = (of_type(&run, "word"), result(&run)["cycles"].as_u64().unwrap());
    assert_eq!(words.iter().map(|word| word["own_cycles"].as_u64().unwrap()).sum::<u64>(), cycles);
    assert_eq!(words.iter().find(|word| word["name"] == "Add").unwrap()["calls"], 2);
    assert_eq!(of_type(&run, "step").pop().unwrap()["cycles"], cycles);
}

#[test]
fn an_included_cipher_gives_its_published_answer() {
    let home = home_with("tag.scr", "$INCLUDE present80.scr\n");
    let run = home.run("mcu run tag.scr --set Key=0 --call Encrypt --show Text --json").ok();
    // Bogdanov et al., appendix I: the key and the block are zero.
    let lowest_first: String = "5579C1387B228445".chars().rev().collect();
    assert_eq!(result(&run)["variables"]["Text"], lowest_first);
}

#[test]
fn a_marc4_fault_is_named_and_fails_the_run() {
    for (body, stop) in [
        ("BEGIN AGAIN", "cycle-cap"),
        ("BEGIN 1 AGAIN", "stack-overflow"),
        ("DROP", "stack-underflow"),
    ] {
        let home = home_with("bad.scr", &format!(": Go {body} ;"));
        let run = home.run("mcu run bad.scr --call Go --max-cycles 999 --json").fails_with("(Go");
        assert_eq!(result(&run)["stop"], stop);
    }
    let home = home_with("adder.scr", ADDER);
    home.run("mcu run adder.scr --push 11 --call Add --call Add --max-cycles 15")
        .fails_with("cap of 15 cycles");
}

#[test]
fn mistakes_are_explained_and_overwrite_nothing() {
    let home = home_with("adder.scr", ADDER);
    home.write("typo.scr", "\n: Go Totl @ ;");
    home.write("notes.txt", ADDER);
    home.write("habit.scr", ": Go 0x1F ;");
    home.run("mcu build adder.scr").ok();
    for (arguments, message) in
        [("build typo.scr", "typo.scr:2:"), ("build habit.scr", "as in 1Fh")]
    {
        home.run(&format!("mcu {arguments}")).fails_with(message);
    }
    for (arguments, message) in [
        ("build adder.scr --out typo.scr", "end it in .bin"),
        ("build adder.bin", "would be overwritten"),
        ("build adder.scr typo.scr", "must be given alone"),
        ("run adder.scr --show Sum", "no variable \"Sum\""),
        ("run notes.txt", "--chip"),
        ("run adder.scr --input 00", "this is MARC4 firmware"),
        ("run adder.bin --call Add", "give the qForth source"),
    ] {
        home.run(&format!("mcu {arguments}")).is_bad_usage(message);
    }
    home.run("mcu run notes.txt --chip marc4").ok();
    assert_eq!(home.run("mcu run adder.scr --max-cycles 2e10").status, Some(2));
}

#[test]
fn the_example_tag_answers_from_source_and_from_hex() {
    if program("avr-gcc").is_none() {
        return;
    }
    let home = Home::new();
    std::fs::copy(workspace().join("firmware/avr/example/tag.c"), home.path("tag.c")).unwrap();
    home.run("mcu build tag.c").ok();
    assert!(home.run("mcu build tag.elf -o tag.hex").ok().stderr.contains("EEPROM"));
    home.run("mcu build tag.elf -o tag.eep").ok();
    for files in ["tag.elf", "tag.hex --eeprom tag.eep"] {
        let run = home.run(&format!("mcu run {files} --input {PLAINTEXT} --hex")).ok();
        assert_eq!(run.stdout.trim(), CIPHERTEXT);
    }
    assert!(home.run("mcu disasm tag.elf").ok().stdout.contains("tv_aes128_encrypt:"));
    home.run("mcu run tag.elf --trace").is_bad_usage("this is AVR firmware");
}

#[test]
fn the_compilers_warnings_are_shown_even_if_its_image_is_refused() {
    if program("avr-gcc").is_none() {
        return;
    }
    let home = home_with("empty.S", "#warning nothing here yet\n");
    let outcome = home.run("mcu build empty.S -- -nostartfiles").fails_with("nothing here yet");
    assert!(outcome.stderr.lines().last().unwrap().starts_with("error: "), "{outcome:#?}");
}

#[test]
fn intel_hex_past_64_kib_is_what_objcopy_writes() {
    if program("avr-objcopy").is_none() {
        return;
    }
    let home = home_with("far.S", "nop\n.fill 35000, 2, 0x9598\n");
    home.run("mcu build far.S -- -nostartfiles").ok();
    home.run("mcu build far.elf -o far.hex").ok();
    let binary = |format: &str, name: &str| {
        let out = home.path(&format!("{name}.raw"));
        let mut objcopy = program("avr-objcopy").unwrap();
        objcopy.args(["-I", format, "-O", "binary"]).arg(home.path(name)).arg(&out);
        Process::start(&mut objcopy).wait().ok();
        std::fs::read(out).unwrap()
    };
    let ours = binary("ihex", "far.hex");
    assert!(ours.len() == 70_002 && ours == binary("elf32-avr", "far.elf"));
}

#[test]
fn avr_output_stays_text_and_comes_before_a_fault() {
    if program("avr-gcc").is_none() {
        return;
    }
    let source = r#"
        #include <avr/io.h>
        int main(void) {
            UCSR0B = _BV(TXEN0);
            for (const char *at = "one\r\n\033[2J\xFF"; *at; at++) UDR0 = *at;
            return *(volatile char *)0x2000;
        }"#;
    let home = home_with("say.c", source);
    let run = home.run("mcu run say.c").fails_with("bad address");
    assert!(run.stdout.starts_with("one\n\\") && run.stdout.ends_with("[2J\\xFF\n"), "{run:?}");
    home.run("mcu run say.c --max-cycles 5").fails_with("cap of 5 cycles");
    home.write("typo.c", "int main(void) { return x; }");
    home.run("mcu build typo.c").fails_with("typo.c:1:");
}

#[test]
fn an_elf_for_another_avr_is_refused() {
    let Some(mut gcc) = program("avr-gcc") else { return };
    let home = home_with("uno.c", "int main(void) { return 0; }");
    gcc.args(["-mmcu=atmega328p", "-o"]).arg(home.path("uno.elf")).arg(home.path("uno.c"));
    Process::start(&mut gcc).wait().ok();
    home.run("mcu run uno.elf").fails_with("is for the atmega328p");
}

#[test]
fn without_a_compiler_it_says_how_to_get_one() {
    let home = home_with("tag.c", "int main(void) { return 0; }");
    let mut build = home.command("mcu build tag.c");
    Process::start(build.env("PATH", home.path("empty"))).wait().fails_with("gcc-avr");
}

#[test]
fn the_bench_prices_cycles_at_the_clock_and_supply() {
    let home = Home::new();
    for (flags, clocks_per_cycle, milliwatts) in
        [("--chip avr", 1.0, 5.0 * 17.0 / 8.0), ("--chip marc4 --volts 3 --milliamps 2", 2.0, 6.0)]
    {
        let rows = home.run(&format!("bench mcu {flags} --khz 1000 --json")).ok().json();
        assert!(rows.len() > 10);
        for row in rows {
            let [cycles, ms, energy] =
                ["cycles_simulated", "time_ms_simulated", "energy_uj_modelled"]
                    .map(|field| row[field].as_f64().unwrap());
            assert!((ms - cycles * clocks_per_cycle / 1000.0).abs() < 1e-9, "{row}");
            assert!((energy - milliwatts * ms).abs() < 1e-6, "{row}");
        }
    }
}

#[test]
fn the_hummingbird_report_has_the_four_tables_and_the_errata() {
    let home = Home::new();
    home.run("reproduce hummingbird").ok();
    let page = std::fs::read_to_string(home.path("report/report.html")).unwrap();
    for part in ["Table 1", "Table 2", "Table 3", "Table 4", "Errata", "12,308.38", "broken"] {
        assert!(page.contains(part), "{part}");
    }
}
