//! The lattice design tool, synthesis, and the study.

use std::fs;

use serde_json::Value;
use tagvouch_testkit::program;

use crate::support::Home;

fn number(row: &Value, field: &str) -> f64 {
    row[field].as_f64().unwrap_or_else(|| panic!("no {field} in {row}"))
}

fn block<'a>(rows: &'a [Value], table: &str, name: &str) -> &'a Value {
    rows.iter().find(|row| row["table"] == table && row["block"] == name).unwrap()
}

#[test]
fn the_model_gives_the_papers_cells_and_names_its_factor_of_two() {
    let home = Home::new();
    let command = "lattice model --n 198 --m 1238 --l 12 --t 16 --r 2 --q 6803 --delta 1.011";
    let model = &home.run(&format!("{command} --json")).ok().json()[0];
    let fields = ["dimension", "blowup", "rom_ge", "core_svp_bits", "paper_time_ms"];
    assert_eq!(
        fields.map(|field| number(model, field).round()),
        [400.0, 57.0, 6904.0, 31.0, 780.0]
    );
    assert!((number(model, "letter_error") - 0.00742).abs() < 1e-5);
    let text = home.run(command).ok();
    assert!(text.stdout.contains("twice that, 779.94 ms") && text.stderr.contains("study only"));
}

#[test]
fn impossible_parameters_are_named() {
    let home = Home::new();
    home.run("lattice model --q 0").is_bad_usage("q is 0, but must be from 5");
    home.run("lattice model --n 4294967295").is_bad_usage("n is 4294967295");
    home.run("lattice model --r 0").is_bad_usage("r is 0");
    home.run("lattice model --delta 1").is_bad_usage("delta is 1,");
    home.run("lattice simulate --checked --q 1021").is_bad_usage("would name the wrong tag");
    home.run("lattice search --adders 0").is_bad_usage("adders is 0");
    home.run("lattice search --min-bits 128 --max-rom-ge 100").fails_with("meets these limits");
    home.run("lattice synth ml-kem-512").is_bad_usage("has no core");
    home.write("empty.lib", "");
    home.run("lattice synth --liberty empty.lib").fails_with("empty.lib is not a Liberty file");
}

#[test]
fn a_search_lists_designs_within_the_limits_and_plots_them() {
    let home = Home::new();
    let rows = home.run("lattice search --min-bits 128 --json --out sweep").ok().json();
    assert!(
        rows.len() > 10 && rows.iter().all(|row| number(row, "core_svp_bits_modelled") >= 128.0)
    );
    assert!(home.path("sweep/lattice-search-rom.svg").exists());
}

#[test]
fn a_simulation_brackets_its_formula() {
    let rows = Home::new().run("lattice simulate --protocol 2 --replies 400 --json").ok().json();
    let [low, high] =
        ["low", "high"].map(|end| number(&rows[1], &format!("rate_percent_simulated_{end}")));
    assert!((low..high).contains(&number(&rows[1], "formula_percent_modelled")) && low > 65.0);
}

#[test]
fn the_cores_meet_their_area_targets() {
    if program("yosys").is_none() {
        return;
    }
    let home = Home::new();
    let logic = |rows: &[Value]| number(block(rows, "area", "logic"), "cells_ge_simulated");
    let paper = home.run("lattice synth lwe-low-cost-plain --logic-only --json").ok().json();
    let ring = home.run("lattice synth ring-lwe --logic-only --json").ok().json();
    assert!((400.0..841.0).contains(&logic(&paper)) && (200.0..600.0).contains(&logic(&ring)));

    // 96 flip-flops of 5.33 GE each before their multiplexers, and 2,400 bits of ROM.
    let small = home.run("lattice synth lwe-n4-m40-l4-t4-r1-q4093-d1.1-plain --json").ok().json();
    let cells = |name| number(block(&small, "area", name), "cells_ge_simulated");
    assert!((512.0..1500.0).contains(&cells("RAM")) && (300.0..1500.0).contains(&cells("ROM")));
}

#[test]
fn a_library_with_power_data_gives_power() {
    if program("yosys").and(program("sta")).is_none() {
        return;
    }
    let rows = Home::new().run("lattice synth --liberty osu018 --logic-only --json").ok().json();
    let uw = number(block(&rows, "power", "logic"), "opensta_uw_simulated");
    assert!((1.0..1000.0).contains(&uw), "{uw}");
}

#[test]
fn the_study_has_the_papers_tables_and_ours() {
    let home = Home::new();
    home.run("reproduce lattice --quick").ok();
    let table =
        |name| fs::read_to_string(home.path(&format!("report/lattice-{name}.csv"))).unwrap();
    assert!(table("table-3").contains("m,1005,1005,1005,1005,1005,1005,1238,1238"));
    assert!(table("air-time").contains("ring-lwe,704,410.4,8.8,"));
}
