//! The guides, followed word for word.
//!
//! A block that starts with `# NAME` is that file. In a `console` block, each `$` line runs, and the
//! lines under it must be in its output, where `…` stands for anything. It must succeed, unless it
//! ends in `# exit status N`. One that ends in `&` goes on until the guide is over.

use std::path::Path;
use std::process::Command;

use crate::support::{Home, Outcome, Process, eventually, free_port};

/// Returns what is still running.
fn follow(page: &str) -> Vec<Process> {
    let path = tagvouch_testkit::workspace().join("docs/guides").join(page);
    let mut text = std::fs::read_to_string(path).unwrap();
    for port in [":5085", ":5086"] {
        text = text.replace(port, &format!(":{}", free_port()));
    }
    let (home, mut exports, mut running, mut ran) = (Home::new(), String::new(), Vec::new(), 0);
    for block in text.split("```").skip(1).step_by(2) {
        let (language, body) = block.split_once('\n').unwrap();
        if language != "console" {
            let name = body.strip_prefix("# ").and_then(|body| body.lines().next());
            home.write(name.expect("a file's block starts with its name"), body);
            continue;
        }
        for step in format!("\n{body}").split("\n$ ").skip(1) {
            let (line, shown) = step.split_once('\n').unwrap_or((step, ""));
            if line.starts_with("export ") {
                exports += &format!("{line}\n");
            } else if let Some(line) = line.strip_suffix('&') {
                let mut process =
                    Process::start(&mut shell(&home, &format!("{exports}exec {line}")));
                shown.lines().for_each(|it| drop(process.stderr.until_line(|line| fits(it, line))));
                running.push(process);
            } else {
                check(&home, &format!("{exports}{line}"), shown);
                ran += 1;
            }
        }
    }
    assert!(ran >= 4, "{page} has only {ran} commands");
    running
}

fn check(home: &Home, script: &str, shown: &str) {
    let run = || Process::start(&mut shell(home, script)).wait();
    let shows_all = |outcome: &Outcome| {
        let output = || outcome.stdout.lines().chain(outcome.stderr.lines());
        shown.lines().all(|wanted| output().any(|line| fits(wanted, line)))
    };
    // A person types more slowly than a service starts.
    if script.contains("tagvouch history") || script.contains("tagvouch shipment report") {
        eventually(|| shows_all(&run()));
    }
    let status = script.rsplit_once("# exit status ").map_or(0, |(_, n)| n.parse().unwrap());
    let outcome = run();
    assert!(
        outcome.status == Some(status) && shows_all(&outcome),
        "{script}\n{shown}\n{outcome:#?}"
    );
}

/// A shell at home, whose `tagvouch` is the built one.
pub(crate) fn shell(home: &Home, script: &str) -> Command {
    let folder = Path::new(env!("CARGO_BIN_EXE_tagvouch")).parent().unwrap();
    let mut shell = home.program("bash");
    shell.env("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()));
    shell.args(["-o", "pipefail", "-c", script]);
    shell
}

fn fits(wanted: &str, line: &str) -> bool {
    let Some((start, more)) = wanted.split_once('…') else { return wanted == line };
    let Some(rest) = line.strip_prefix(start) else { return false };
    (0..=rest.len()).filter_map(|at| rest.get(at..)).any(|end| fits(more, end))
}

#[test]
fn secure_a_dock_door() {
    let reader = &mut follow("dock-door.md")[0];
    reader.stderr.until("output 2 is high");
}

#[test]
fn choose_a_scheme() {
    follow("choose-a-scheme.md");
}

#[test]
fn a_badge_that_cannot_be_copied() {
    follow("badge.md");
}

#[test]
fn run_an_encoding_line() {
    let reader = &mut follow("encoding-line.md")[0];
    reader.stderr.until("output 1 is high");
}

#[test]
fn a_sticker_that_customers_can_tap() {
    follow("sticker.md");
}

#[test]
fn check_a_suppliers_tags() {
    follow("supplier.md");
}
