//! Card commands on virtual cards.

use std::fs::{File, read};

use crate::support::{Home, Outcome, Process};

/// Tap 6 of one tag, from NXP's AN12196, where it has the factory's key.
pub(crate) const FACTORY_TAP: &str =
    "https://example.com/?uid=041E3C8A2D6B80&ctr=000006&cmac=4B00064004B0B3D3";
/// The same under [`TAP_KEY`]. OpenSSL computed its MAC.
pub(crate) const TAP: &str =
    "https://example.com/?uid=041E3C8A2D6B80&ctr=000006&cmac=25707EEAF95A8B84";
pub(crate) const TAP_KEY: &str = "5ACE7E50AB65D5D51FD5BF5A16B8205B";

/// `tagvouch card` on the card in `card.bin`, with this on standard input.
pub(crate) fn card(home: &Home, arguments: &str, input: &[u8]) -> Outcome {
    home.write("input", input);
    let mut command = home.command(&format!("card {arguments} --reader virtual:card.bin"));
    Process::start(command.stdin(File::open(home.path("input")).unwrap())).wait()
}

/// The same with no input, and this in `TAGVOUCH_PASSPHRASE`.
pub(crate) fn card_with_variable(home: &Home, arguments: &str, passphrase: &str) -> Outcome {
    let mut command = home.command(&format!("card {arguments} --reader virtual:card.bin"));
    Process::start(command.env("TAGVOUCH_PASSPHRASE", passphrase)).wait()
}

pub(crate) fn with_card(home: Home, kind: &str) -> Home {
    home.run(&format!("card new card.bin --type {kind} --uid 04010203040506")).ok();
    home.write("phrase", "open sesame\r\n");
    home
}

#[test]
fn values_are_kept_under_a_passphrase() {
    let home = with_card(Home::new(), "classic-1k");
    let sealed = |arguments: &str, input: &[u8]| {
        card(&home, &format!("{arguments} --passphrase-file phrase"), input)
    };
    sealed("put locker", b"4711 secret").ok();
    let stored = read(home.path("card.bin")).unwrap();
    assert!(!stored.windows(6).any(|part| part == b"secret" || part == b"locker"));
    sealed("put locker", &[1; 600])
        .fails_with("has 600 bytes and there is room for 561 beside the old");
    card(&home, "write --cipher none", b"text").fails_with("has sealed records");
    card(&home, "get locker", b"").fails_with("set TAGVOUCH_PASSPHRASE");
    home.run("card new card.bin").fails_with("exists already");
    assert_eq!(read(home.path("card.bin")).unwrap(), stored);

    sealed("put locker --pull-at 12:damaged", b"other").fails_with("taken away");
    let get = |passphrase| {
        let mut command = home.command("card get locker --reader virtual:card.bin");
        command.env("TAGVOUCH_PASSPHRASE", passphrase).output().unwrap().stdout
    };
    assert_eq!((get("open sesame"), get("wrong")), (b"4711 secret".into(), Vec::new()));
    assert_eq!(sealed("list --json", b"").ok().distinct("name"), ["locker"]);
    assert!(sealed("rm locker", b"").ok().stderr.contains("615 bytes are free"));
}

#[test]
fn the_papers_application_writes_and_reads() {
    let home = with_card(Home::new(), "classic-1k");
    home.write("key", "sixteen letters.");
    let written = card(&home, "write --key-file key --log --json", b"Maranatha Univ").ok();
    assert!(written.stderr.contains("< FF 86 00 00 05 01 00 04 60 00  (open sector 1 with key A)"));
    assert!(written.stderr.contains("< FF 82 00 00 06 ** ** ** ** ** **"));
    let read = card(&home, "read --key-file key --json", b"").ok();
    assert_eq!(read.distinct("text"), ["Maranatha Univ"]);
    assert_eq!(read.distinct("ciphertext"), written.distinct("ciphertext"));
    card(&home, "write --cipher none --block 7", b"x")
        .is_bad_usage("block 7 of the MIFARE Classic 1K is not for data; try 4");
    card(&home, "write --cipher none --length 721", b"x").is_bad_usage("holds 1 to 720 bytes");
    card(&home, "put a --passphrase-file phrase", b"1")
        .fails_with("other data in block 4; save it with `card dump`, then add --overwrite");
}

#[test]
fn a_bad_argument_exits_with_2_and_a_bad_file_with_1() {
    let home = with_card(Home::new(), "ntag213");
    for (arguments, cause) in [
        ("new a.bin --type ntag213 --uid 04010203", "has 14 hex digits"),
        ("new a.bin --uid xy", "--uid"),
        ("info --reader virtual:", "`card new` makes one"),
        ("info --pull-at 3", "--pull-at needs --reader virtual:FILE"),
        ("convert card.bin card.pdf", "end its name in .bin"),
        ("sun https://example.com/", "this is not a SUN URL: it needs picc_data"),
    ] {
        home.run(&format!("card {arguments}")).is_bad_usage(cause);
    }
    home.run("card show phrase").fails_with("phrase: line 1 starts neither");
}

/// Puts bytes into `card.bin` at an offset, and returns the whole image.
fn patch(home: &Home, offset: usize, bytes: &[u8]) -> Vec<u8> {
    let mut image = read(home.path("card.bin")).unwrap();
    image[offset..offset + bytes.len()].copy_from_slice(bytes);
    home.write("card.bin", &image);
    image
}

#[test]
fn text_replaces_only_blank_blocks_and_text_that_its_key_reads() {
    let home = with_card(Home::new(), "classic-1k");
    home.write("key", "one key");
    home.write("other", "another key");
    card(&home, "write --key-file key", "fifteen letters\u{20AC} and more".as_bytes()).ok();
    card(&home, "write --key-file key --block 5", b"mine again").ok();
    card(&home, "write --key-file key", b"mine too").ok();
    let before = patch(&home, 9 * 16, &[7, 0, 0, 0, 0xF8, 0xFF]);
    card(&home, "write --key-file other", b"x").fails_with("other data in block 4");
    card(&home, "write --key-file key --length 80", b"x").fails_with("other data in block 9");
    card(&home, "write --key-file key --length 16", b"").fails_with("gave no text");
    card(&home, "read --key-file other", b"").fails_with("what was read is not text");
    assert_eq!(read(home.path("card.bin")).unwrap(), before);
    card(&home, "write --key-file other --overwrite", b"x").ok();
    assert_eq!(card(&home, "read --key-file other --json", b"").ok().distinct("text"), ["x"]);
}

#[test]
fn text_spares_every_part_of_a_link() {
    let address = b"example.com/a/path/that/fills/several/blocks/with/plain/letters";
    let length = address.len() as u8;
    let link = [&[3, length + 5, 0xD1, 1, length + 1, b'U', 4][..], address, &[0xFE]].concat();
    // Each card's unit 4, one in the middle of the link, and the first after it.
    for (kind, offset, units) in [("ntag215", 16, [4, 9, 22]), ("classic-1k", 64, [4, 5, 10])] {
        let home = with_card(Home::new(), kind);
        card(&home, "write --cipher none", b"a new card is blank").ok();
        let before = patch(&home, offset, if kind == "ntag215" { &link } else { &link[..48] });
        let write = |unit: usize| card(&home, &format!("write --cipher none --block {unit}"), b"x");
        write(units[0]).fails_with("has an NDEF message");
        write(units[1]).fails_with("has an NDEF message");
        assert_eq!(read(home.path("card.bin")).unwrap(), before);
        write(units[2]).ok();
        card(&home, "write --cipher none --overwrite", b"x").ok();
    }
}

#[test]
fn a_change_that_would_reach_a_locked_place_changes_nothing() {
    // Sector 3 is read-only; pages 16 to 31 are locked.
    let locks: [(_, _, &[u8], _); 2] = [
        ("classic-1k", 15 * 16 + 6, &[0x07, 0x8F, 0x0F], "refuses to write block 12"),
        ("ntag215", 130 * 4, &[1], "refuses to write page 16"),
    ];
    for (kind, offset, lock, refusal) in locks {
        let home = with_card(Home::with_site(), kind);
        card(&home, "put long", &[b'x'; 100]).ok();
        let before = patch(&home, offset, lock);
        for change in [
            "write --cipher none --overwrite",
            "put a --overwrite",
            "rm long",
            "enroll --overwrite",
        ] {
            card(&home, change, &[b'y'; 112]).fails_with(refusal);
            assert_eq!(read(home.path("card.bin")).unwrap(), before, "{change}");
        }
    }
}

#[test]
fn a_rekeyed_card_needs_its_keys_and_spares_its_backup() {
    let home = with_card(Home::new(), "classic-1k");
    card(&home, "write --cipher none", b"before").ok();
    card(&home, "dump backup.nfc", b"").ok();
    card(&home, "rekey --to random --recovery saved --pull-at 100:new", b"")
        .fails_with("taken away");
    card(&home, "dump backup.nfc", b"").fails_with("that are unknown now");
    card(&home, "dump part.bin", b"").fails_with("--fill");
    assert!(
        card(&home, "rekey --to random --recovery saved", b"").ok().stderr.contains("resuming")
    );
    card(&home, "read --cipher none", b"").fails_with("none of the known keys opens sector 1");
    card(&home, "write --cipher none --sector-keys saved/after.keys", b"after").ok();
    assert_eq!(home.run("card diff backup.nfc card.bin --json").ok().json().len(), 17);
    assert!(home.run("card diff backup.nfc card.bin").ok().stdout.contains("block 7: only keys"));
    assert!(card(&home, "info", b"").ok().stderr.contains("with --sector-keys"));
    assert!(
        !card(&home, "info --sector-keys saved/after.keys", b"")
            .ok()
            .stderr
            .contains("with --sector-keys")
    );

    let restore = "restore backup.nfc --trailers --sector-keys saved/after.keys";
    card(&home, restore, b"").fails_with("replace the data in 1 block");
    card(&home, &format!("{restore} --yes"), b"").ok();
    home.run("card convert backup.nfc backup.mfd").ok();
    assert_eq!(read(home.path("backup.mfd")).unwrap(), read(home.path("card.bin")).unwrap());
    for out in ["taken.mfd", "taken.keys"] {
        home.write(out, "notes");
        home.run(&format!("card convert backup.nfc {out}")).fails_with("or add --replace");
        assert_eq!(read(home.path(out)).unwrap(), b"notes");
        home.run(&format!("card convert backup.nfc {out} --replace")).ok();
        assert_ne!(read(home.path(out)).unwrap(), b"notes");
    }
    let shown = home.run("card show card.bin").ok().stdout;
    assert!(
        shown.contains("************FF078069************  ................  key A: change keys")
    );
}

#[test]
fn each_rekey_gives_the_keys_that_it_was_asked_for() {
    let home = with_card(Home::new(), "classic-1k");
    let image = || read(home.path("card.bin")).unwrap();
    let (blank, first) = (image(), "rekey-04010203040506");
    card(&home, "rekey --to factory", b"").ok();
    card(&home, "rekey --to random", b"").ok();
    let once = image();
    card(&home, &format!("rekey --to random --sector-keys {first}-2/after.keys"), b"").ok();
    assert!(blank != once && once != image() && blank != image());
    card(&home, &format!("rekey --to random --recovery {first}-3"), b"")
        .fails_with("holds a finished change");
    card(&home, &format!("rekey --to factory --sector-keys {first}-3/after.keys"), b"").ok();
    assert_eq!(image(), blank);

    home.write("shared.keys", "0123456789AB\n");
    card(&home, "rekey --to shared.keys --pull-at 100:new", b"").fails_with("taken away");
    card(&home, "rekey --to random", b"").fails_with("an unfinished change to other keys");
    assert!(card(&home, "rekey --to shared.keys", b"").ok().stderr.contains("resuming"));
}

#[test]
fn the_doctor_names_what_is_missing() {
    let home = Home::new();
    let mut doctor = home.command("card doctor");
    Process::start(doctor.env("TAGVOUCH_PCSC_LIBRARY", home.path("none.so")))
        .wait()
        .fails_with("cannot be loaded");
}

#[test]
fn the_benchmark_beats_a_half_and_a_quarter_of_the_papers_times() {
    let rows = Home::new().run("bench card --only largest --json").ok().json();
    let figure = |row: usize, name: &str| rows[row][name].as_f64().unwrap();
    // Three APDUs for the UID and the key slot, and three or two for each of 14 sectors.
    assert_eq!([0, 1].map(|row| figure(row, "apdus_simulated")), [45.0, 31.0]);
    let modelled = |row| figure(row, "card_ms_modelled") + 2.0 * figure(row, "apdus_simulated");
    assert!(modelled(0) < 1111.0 / 2.0 && modelled(1) < 1941.0 / 4.0);
}

#[test]
fn a_site_supplies_the_record_key_and_the_sector_keys() {
    let home = with_card(Home::with_site(), "classic-mini");
    card(&home, "put locker", b"4711").ok();
    card(&home, "rekey --to site", b"").ok();
    assert_eq!(card(&home, "get locker", b"").ok().stdout, "4711\n");
    home.run("init other").ok();
    card(&home, "get locker --site other", b"").fails_with("none of the known keys");
    card(&home, "get locker --site other --sector-keys rekey-04010203040506/after.keys", b"")
        .fails_with("this site's key does not open");
}

#[test]
fn without_a_site_a_tap_passes_only_above_a_counter_that_is_given() {
    let home = Home::new();
    home.write("key", TAP_KEY);
    for (arguments, verdict) in [
        (format!("{TAP} --file-key-file key --after 5"), "identified"),
        (format!("{TAP} --file-key-file key --after 6"), "counterfeit"),
        (format!("{TAP} --file-key-file key"), "inconclusive"),
        (format!("{TAP} --after 5"), "counterfeit"),
        (format!("{FACTORY_TAP} --after 5"), "inconclusive"),
        (FACTORY_TAP.into(), "inconclusive"),
    ] {
        let outcome = home.run(&format!("card sun --json --strict {arguments}"));
        assert_eq!(outcome.status, Some(if verdict == "identified" { 0 } else { 3 }));
        let event = outcome.json().remove(0);
        assert_eq!([&event["verdict"], &event["uid"]], [verdict, "041E3C8A2D6B80"], "{arguments}");
        assert_eq!(event["counter"], 6);
    }
}

#[test]
fn an_empty_pipe_keeps_the_value_and_a_pull_that_never_came_is_told() {
    let home = Home::with_site();
    home.run("card new card.bin").ok();
    let stored = card(&home, "put pin --pull-at 999 --log", b"4711").ok().stderr;
    assert!(stored.contains("  2 < FF") && stored.contains("was not pulled"), "{stored}");
    card(&home, "put pin", b"").fails_with("standard input gave no value");
    assert_eq!(card(&home, "get pin", b"").ok().stdout.trim_end(), "4711");
}
