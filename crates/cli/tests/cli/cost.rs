use crate::promises::keep_fields_of;
use crate::support::{Emulator, Home, Process};

const EPC: &str = "3034257BF7194E4000001A85";
const MEMORY: &str = "CAFEF00D0123456789ABCDEF";

fn number(line: &serde_json::Value, field: &str) -> f64 {
    line[field].as_f64().unwrap_or_else(|| panic!("no {field} in {line}"))
}

/// A reader with one tag of six words.
struct Bench {
    home: Home,
    reader: Emulator,
}

impl Bench {
    fn new(more: &str) -> Self {
        let home = Home::new();
        let scenario = format!("[[tag]]\nepc = '{EPC}'\nuser = '{MEMORY}'\nuser_words = 6\n{more}");
        Self { reader: home.emulate_text(&scenario), home }
    }

    fn start(&self, flags: &str) -> Process {
        self.home.spawn(&format!("bench reader {} --epc {EPC} {flags}", self.reader.address))
    }

    /// Starts a long experiment, and gives it time to overwrite something.
    fn start_writing(&self, flags: &str) -> Process {
        let mut bench = self.start(&format!("--runs 1000 {flags}"));
        bench.stderr.until(MEMORY);
        std::thread::sleep(std::time::Duration::from_millis(300));
        bench
    }

    #[track_caller]
    fn assert_restored(&self) {
        let read = self.home.run(&format!("tag read {} --epc {EPC}", self.reader.address));
        assert_eq!(read.ok().stdout.trim(), MEMORY);
    }
}

#[test]
fn a_class_gives_the_papers_figures_and_warns_past_them() {
    let home = Home::new();
    let cost = |words| {
        let paper = "--profile demotag-2010 --json";
        home.run(&format!("cost --class tra --primitive SHA-256 --words {words} {paper}")).ok()
    };
    let (measured, beyond) = (cost(8), cost(17));
    let line = &measured.json()[0];
    assert_eq!((number(line, "exchange_ms"), number(line, "total_ms")), (588.7, 612.1));
    assert_eq!(line["terms"]["tag_compute"]["source"], "published");
    assert!(measured.stderr.is_empty() && beyond.stderr.contains("17 words is extrapolated"));
    assert_eq!(home.run("cost --class tao --words 0").status, Some(2));
    home.run("cost --scheme yang --profile nowhere").is_bad_usage("choose from gen2-dense");
}

#[test]
fn a_four_bit_tag_is_ranked_by_its_firmwares_cycles() {
    let home = Home::new();
    let compare = |flags| home.run(&format!("cost compare --tags 20 --engine marc4 {flags}")).ok();
    let fast = compare("--khz 2000");
    assert!(fast.stdout.contains("genuine is tao-present80"), "{}", fast.stdout);
    assert!(fast.stderr.contains("the marc4 engine has no firmware for these primitives"));
    let ranked = compare("--khz 500 --genuine --json").json();
    assert_eq!(Vec::from_iter(ranked.iter().map(|one| &one["fits"])), [true, false, false]);
    assert!(compare("--khz 32").stdout.contains("None of the schemes"));

    let line =
        &home.run("cost --scheme tao-present80 --engine marc4 --khz 2 --json").ok().json()[0];
    // Two clocks a cycle make each cycle a millisecond.
    assert_eq!(number(&line["terms"]["tag_compute"], "ms"), number(line, "cycles"));
    home.run("cost --scheme aes-tam1 --engine avr").ok();
    home.run("cost --scheme aes-tam1 --khz 500").is_bad_usage("add --engine");
}

#[test]
fn a_ranking_prints_as_csv_and_svg_from_a_profile_saved_by_windows() {
    let home = Home::new();
    let text = home.run("cost profiles gen2-fast").ok().stdout.replace('\n', "\r\n");
    let utf16 = [0xFEFF].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes);
    home.write("rig.toml", Vec::from_iter(utf16));
    let compare = |flags| home.run(&format!("cost compare --private {flags}")).ok().stdout;
    let csv = compare("--format csv --profile rig.toml");
    assert_eq!(csv, compare("--format csv --profile gen2-fast"));
    assert!(csv.starts_with("scheme,class,proves,private,one_tag_ms_modelled"), "{csv}");
    let svg = compare("--format svg");
    assert!(svg.starts_with("<svg") && svg.contains("molnar-wagner") && !svg.contains("aes-tam1"));
}

#[test]
fn the_schemes_that_fit_are_no_slivers_beside_the_slowest() {
    let svg = Home::new().run("cost compare --tags 20 --window 2s --format svg").ok().stdout;
    let x_of = |line: &str| line.split('"').nth(1).unwrap().parse::<f64>().unwrap();
    let fitting =
        svg.lines().find(|line| line.starts_with("<text x") && line.contains(">✓ ")).unwrap();
    let limit = svg.lines().find(|line| line.ends_with(">limit</text>")).unwrap();
    assert!(x_of(limit) - x_of(fitting) > 150.0, "{fitting}{limit}");
    assert!(svg.lines().filter(|line| line.starts_with("<text x")).all(|line| x_of(line) < 900.0));
}

#[test]
fn a_measured_reader_becomes_a_profile_and_its_tag_is_restored() {
    let bench = Bench::new("");
    let rows = bench.start("--runs 3 --json").wait().ok().json();
    assert_eq!(rows.len(), 6);
    bench.assert_restored();

    let cost = "cost --class rao --words 4 --profile reader-profile.toml --json";
    let line = &bench.home.run(cost).ok().json()[0];
    assert!((number(line, "exchange_ms") - number(&rows[3], "write_ms_measured")).abs() < 0.01);
    assert_eq!(line["terms"]["reader_write"]["source"], "measured");
    let profile = std::fs::read_to_string(bench.home.path("reader-profile.toml")).unwrap();
    assert!(
        profile.contains("tari_us = 6.25\ndata_one_taris = 2\nblf_khz = 640\ncoding = \"miller2\"")
    );
    bench.start("").wait().fails_with("add --replace");
    bench.start("--runs 3 --replace").wait().ok();
    keep_fields_of("json-bench-reader", [("bench reader", rows)]);
}

#[test]
fn ctrl_c_restores_the_tag_and_writes_no_profile() {
    let bench = Bench::new("");
    bench.start_writing("").interrupt().fails_with("interrupted; the tag's memory is as it was");
    bench.assert_restored();
    assert!(!bench.home.path("reader-profile.toml").exists());
}

#[test]
fn after_a_cut_the_tag_is_restored_over_a_new_link() {
    let bench = Bench::new("[[fault]]\nkind = 'cut'\nat = '3s'");
    bench.start("--runs 1000").wait().fails_with("the tag's memory is as it was");
    bench.assert_restored();
}

#[test]
fn a_locked_tag_is_left_as_it_was() {
    let bench = Bench::new("access_password = '12345678'\nlocks = { user = 'locked' }");
    let outcome = bench.start("").wait().fails_with("cannot write the user bank");
    assert!(outcome.stderr.contains("memory is as it was"));
}

#[test]
fn a_tag_that_cannot_be_restored_is_reported_with_its_words() {
    let bench = Bench::new("");
    let process = bench.start_writing("");
    let Bench { home: _home, reader } = bench;
    drop(reader);
    process.wait().fails_with("NOT restored").fails_with(&format!("--data {MEMORY}"));
}

#[test]
fn a_ranking_counts_tids_and_foreign_tags() {
    let home = Home::new();
    let most = |flags: &str| {
        let compare = format!("cost compare --scheme aes-tam1 --window 3s --json {flags}");
        number(&home.run(compare.trim_end()).ok().json()[0], "most_tags")
    };
    // On the virtual reader in this mode, 116 tags pass with their TIDs.
    assert!((99.0..=116.0).contains(&most("")));
    assert!(most("--no-tid") > 1.1 * most("") && most("--foreign 100") < 0.85 * most(""));
    assert_eq!(most("--foreign 1000"), 0.0);
}
