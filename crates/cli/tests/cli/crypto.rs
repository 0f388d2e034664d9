//! `crypto`, against published vectors.

use crate::support::Home;

/// FIPS 197 appendix C.1, the first vector of PRESENT's paper, and FIPS 180-4's example.
const VECTORS: [(&str, &str, &str, &[&str]); 3] = [
    (
        "aes128 --key 000102030405060708090a0b0c0d0e0f",
        "00112233445566778899AABBCCDDEEFF",
        "69C4E0D86A7B0430D8CDB78070B4C55A",
        &["native", "avr"],
    ),
    (
        "present80 --key 00000000000000000000",
        "0000000000000000",
        "5579C1387B228445",
        &["native", "avr", "marc4"],
    ),
    ("SHA-1", "616263", "A9993E364706816ABA3E25717850C26C9CD0D89D", &["native", "avr"]),
];

#[test]
fn every_engine_gives_the_published_answers_and_a_simulated_one_its_cycles() {
    let home = Home::new();
    for (algorithm, input, output, engines) in VECTORS {
        for engine in engines {
            let command = format!("crypto {algorithm} --engine {engine}");
            let line = home.run(&format!("{command} --input {input} --json")).ok().json().remove(0);
            assert_eq!(line["output"], output);
            assert_eq!(
                line["cycles"].as_u64().is_some_and(|cycles| cycles > 1000),
                *engine != "native"
            );
            if algorithm.contains("--key") {
                let back = home.run(&format!("{command} --input {output} --decrypt")).ok();
                assert_eq!(back.stdout.trim(), input);
            }
        }
    }
}

#[test]
fn what_does_not_fit_is_named_and_a_broken_algorithm_says_so() {
    let home = Home::new();
    let zeros = "0".repeat(32);
    home.run(&format!("crypto aes128 --input {zeros}")).is_bad_usage("needs a key of 16 bytes");
    home.run(&format!("crypto aes128 --key {zeros} --input 00")).is_bad_usage("whole blocks");
    home.run("crypto md5 --input 00 --decrypt").is_bad_usage("cannot decrypt");
    home.run("crypto md5 --input 00 --engine marc4").is_bad_usage("cannot compute md5");
    for usage in
        ["crypto rot13 --input 00", "crypto md5 --input 0G", "crypto md5 --input 00 --engine z80"]
    {
        assert_eq!(home.run(usage).status, Some(2), "{usage}");
    }
    let empty = home.run("crypto md5 --input=").ok();
    assert_eq!(empty.stdout.trim(), "D41D8CD98F00B204E9800998ECF8427E");
    assert!(empty.stderr.contains("md5 is broken"));
}
