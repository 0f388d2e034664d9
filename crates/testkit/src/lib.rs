//! Helpers shared by the workspace's tests. No part of the product.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use proptest::test_runner::{Config, RngSeed};

pub mod bench;
pub mod brokers;
pub mod card_peers;
pub mod postgres;
mod promise;
mod vectors;
pub mod wiretap;

pub use promise::keep_promises;
pub use vectors::{Vector, vectors};

/// The root of the checkout.
pub fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// A path inside the corpus of outside test material, or `None`, with a notice, if there is no
/// corpus. `TAGVOUCH_CORPUS` says where it is.
///
/// # Panics
/// If the corpus is present but lacks that path.
pub fn corpus(relative: &str) -> Option<PathBuf> {
    let root = env::var_os("TAGVOUCH_CORPUS").unwrap_or_else(|| "../shared/corpus".into());
    let root = workspace().join(root);
    if !root.is_dir() {
        notice(&format!("skipped a test of {relative}: no corpus at {}", root.display()));
        return None;
    }
    let path = root.join(relative);
    assert!(path.exists(), "the corpus lacks {}", path.display());
    Some(path)
}

/// The rows of a corpus CSV file without quoting, header left out.
pub fn corpus_rows(relative: &str) -> Option<Vec<Vec<String>>> {
    let text = std::fs::read_to_string(corpus(relative)?).expect("corpus tables are UTF-8");
    Some(text.lines().skip(1).map(|line| line.split(',').map(String::from).collect()).collect())
}

/// A peer program on `PATH`, or `None`, with a notice, if it is not installed.
///
/// # Panics
/// If it is missing under `CI=true`.
pub fn program(name: &str) -> Option<Command> {
    let mut probe = Command::new(name);
    probe.arg("--version").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    present(name, probe.status().is_ok()).then(|| Command::new(name))
}

/// Something that `cargo xtask test` installs under `target/tools`, or `None`, with a notice.
///
/// # Panics
/// If it is missing under `CI=true`.
pub fn tool(relative: &str) -> Option<PathBuf> {
    let path = workspace().join("target/tools").join(relative);
    present(relative, path.exists()).then_some(path)
}

fn present(what: &str, found: bool) -> bool {
    if !found {
        let in_ci = env::var("CI").is_ok_and(|value| value == "true");
        assert!(!in_ci, "{what} is missing; `cargo xtask test` installs it");
        notice(&format!("skipped a test that needs {what}; `cargo xtask test` installs it"));
    }
    found
}

/// Goes round the test harness's capture, which hides the output of a test that passes.
fn notice(text: &str) {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "{text}");
}

/// Settings for a property test that tries the same `cases` on every run.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(29167),
        failure_persistence: None,
        ..Config::default()
    }
}

/// What a command prints. It must succeed.
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
