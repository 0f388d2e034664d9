//! Development tasks, run as `cargo xtask TASK`.

mod dist;
mod generate;
mod layers;
mod licences;
mod links;
mod python;
mod shell;
mod tools;

use std::process::ExitCode;

use anyhow::{Result, bail};

use shell::{command, run, sh, succeeds, together};
use tools::PYTHON;

const USAGE: &str = "\
usage: cargo xtask TASK

  test             install what the tests need, lint, and run every test
  report           install what the papers' studies need, and write the whole report
  dist             make a release archive, a Debian package and a wheel in target/dist
  lint             only the linters
  python           only the Python package's tests
  tools            only the installing
  bench [NAME]     run the benchmarks, each beside its peer and against its target
  fuzz [SECONDS]   run each fuzz target, by default for a minute; needs nightly Rust
  generate         remake the LLRP types from their schema";

const FUZZ_TARGETS: [&str; 9] =
    ["binary", "text", "capture", "dump", "record", "tap", "ndef", "chip", "answers"];

fn main() -> ExitCode {
    let outcome = run_task().inspect_err(|error| eprintln!("error: {error:#}"));
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn run_task() -> Result<()> {
    std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))?;
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["test"] => lint().and_then(|()| test()),
        ["report"] => report(),
        ["dist"] => dist::make(),
        ["lint"] => lint(),
        ["tools"] => tools::install().and_then(|()| tools::cargo_deny().map(drop)),
        ["python"] => tools::install().and_then(|()| python::test(&python::Snapshot::build()?)),
        ["bench"] => bench("*"),
        ["bench", name] => bench(name),
        ["fuzz"] => fuzz(60),
        ["fuzz", seconds] => fuzz(seconds.parse()?),
        ["generate"] => generate::write(),
        _ => bail!(USAGE),
    }
}

fn lint() -> Result<()> {
    generate::check()?;
    layers::check()?;
    links::check()?;
    sh("cargo fmt --all --check")?;
    // Installing mostly waits for downloads. The compiler waits for apt, which may replace its libraries.
    together(tools::from_apt, || sh("cargo fetch --locked --quiet"))?;
    together(clippy, tools::into_target)?;
    sh(&format!("{PYTHON} -m ruff check --quiet ."))?;
    sh(&format!("{PYTHON} -m ruff format --check --quiet ."))?;
    sh(&format!(
        "{PYTHON} -m mypy --strict hardware crates/console/benches crates/service/examples crates/testkit"
    ))?;
    python::lint()?;
    let (modules, console) = (std::path::absolute(tools::NODE_MODULES)?, "crates/console");
    let bin = format!("{}/.bin", tools::NODE_MODULES);
    let eslint = format!("{bin}/eslint --config {console}/eslint.config.cjs {console}/web");
    run(command(&eslint).env("NODE_PATH", modules))?;
    sh(&format!("{bin}/tsc --project {console}"))?;
    // Advisories are left to `cargo deny check`: they need the network, and change without us.
    sh(&format!("{} check --hide-inclusion-graph bans licenses sources", tools::cargo_deny()?))
}

fn clippy() -> Result<()> {
    for features in ["", " --all-features"] {
        sh(&format!("cargo clippy --locked --workspace --all-targets{features} -- -D warnings"))?;
    }
    Ok(())
}

fn test() -> Result<()> {
    let test = "cargo test --locked --workspace --no-fail-fast";
    sh(&format!("{test} --all-features --no-run"))?;
    // The tests wait for servers and simulated air about half the time, which leaves room for more.
    let threads = std::thread::available_parallelism()?.get() + 1;
    let mut all = command(&format!("{test} --all-features -- --test-threads {threads}"));
    let ((), snapshot) = together(|| run(&mut all), python::Snapshot::build)?;
    dist::package(&python::target_folder()?.join("debug/tagvouch"), tempfile::tempdir()?.path())?;
    // The optional features all concern TLS, and a build without them must say what it lacks.
    let lesser = format!("{test} --test link --test cli -- legacy tls_study proxy");
    together(|| sh(&lesser), || python::test(&snapshot))?;
    python::install_checks(&snapshot)
}

fn report() -> Result<()> {
    tools::for_report()?;
    sh("cargo run --locked --release --features tls-study -- reproduce --out target/report")
}

fn bench(name: &str) -> Result<()> {
    tools::install()?;
    if matches!(name, "*" | "python") {
        python::build_for_bench()?;
    }
    let targets = std::path::absolute("target/bench-targets.txt")?;
    std::fs::write(&targets, "")?;
    let mut bench = command("cargo bench --locked --workspace --no-fail-fast --bench");
    let outcome = run(bench.arg(name).env("TAGVOUCH_BENCH_TARGETS", &targets));
    let targets = std::fs::read_to_string(targets)?;
    let (all, missed) = (targets.lines().count(), targets.matches("MISSED").count());
    println!("\n{targets}\n{} of {all} targets are met.", all - missed);
    outcome
}

fn fuzz(seconds: u32) -> Result<()> {
    if !succeeds("cargo fuzz --version") {
        sh("cargo install --locked cargo-fuzz")?;
    }
    for target in FUZZ_TARGETS {
        let corpus = format!("fuzz/corpus/{target}");
        std::fs::create_dir_all(&corpus)?;
        // The parsers have no unsafe code, so a sanitizer would only slow them down.
        let start = format!("cargo +nightly fuzz run --sanitizer none --debug-assertions {target}");
        sh(&format!(
            "{start} {corpus} fuzz/seeds -- -max_total_time={seconds} -timeout=5 -verbosity=0 -print_final_stats=1"
        ))?;
    }
    Ok(())
}
