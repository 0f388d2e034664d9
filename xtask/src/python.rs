//! The Python package, and the ways to install tagvouch.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf, absolute};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::shell::{command, output, run, sh};
use crate::tools::PYTHON;

pub(crate) const MATURIN: &str = "target/tools/maturin/bin/maturin";
const FOLDER: &str = "target/python";
/// Unlike other artifacts, this has no hash in its name to keep two builds apart.
const LIBRARY: &str = "tagvouch_python";

/// Checks the types. ruff runs over the whole checkout.
pub(crate) fn lint() -> Result<()> {
    let sources = "python/tagvouch python/examples crates/cli/benches/python";
    sh(&format!("{PYTHON} -m mypy --strict {sources}"))
}

/// The working tree as a repository, so that what is installed is what was tested, and the wheel
/// that pip makes of it.
pub(crate) struct Snapshot {
    url: String,
    wheel: PathBuf,
}

impl Snapshot {
    /// It yields the processor to any test that runs meanwhile.
    pub(crate) fn build() -> Result<Self> {
        let (url, scratch) = (format!("file://{}", commit_all()?.display()), tempfile::tempdir()?);
        let wheel = wheel_from("dev", |wheels| {
            let mut pip = command("nice -n 19 env -u PYTHONPATH");
            pip.arg(absolute(PYTHON)?).args(["-m", "pip", "wheel", "--quiet", "--no-cache-dir"]);
            pip.arg("--wheel-dir").arg(wheels).arg(format!("git+{url}"));
            let mut pip = sharing_dependencies(pip, scratch.path())?;
            run(pip.env("MATURIN_PEP517_ARGS", "--profile dev --strip"))
        });
        forget_library()?;
        Ok(Self { url, wheel: wheel? })
    }
}

/// Tests what the wheel installs: its stubs, its behaviour, the examples and the docs.
pub(crate) fn test(snapshot: &Snapshot) -> Result<()> {
    let package = unpack(&snapshot.wheel, "dev")?;
    let paths = env::var_os("PATH").unwrap_or_default();
    let paths = env::join_paths([package.join("bin")].into_iter().chain(env::split_paths(&paths)))?;
    for module in ["mypy.stubtest tagvouch._native", "pytest --quiet"] {
        let mut python = command(&format!("{PYTHON} -m {module}"));
        run(python.env("PYTHONPATH", &package).env("PATH", &paths))?;
    }
    Ok(())
}

/// Puts the optimised package where the benchmark looks for it.
pub(crate) fn build_for_bench() -> Result<()> {
    let build = format!("{MATURIN} build --quiet --strip --interpreter {PYTHON} --release --out");
    let wheel = wheel_from("release", |wheels| run(command(&build).arg(wheels)))?;
    unpack(&wheel, "release").map(drop)
}

/// Installs with pip and with cargo, outside the checkout, and runs the demo.
pub(crate) fn install_checks(Snapshot { url, wheel }: &Snapshot) -> Result<()> {
    ensure_same_features()?;
    let scratch = tempfile::tempdir()?;
    let venv = scratch.path().join("venv");
    run(command("python3 -m venv").arg(&venv))?;
    let mut pip = command("env -u PYTHONPATH");
    run(pip.arg(venv.join("bin/pip")).args(["install", "--quiet", "--no-index"]).arg(wheel))?;
    run_demo(&venv)?;
    let reads = "import tagvouch; assert next(tagvouch.inventory('virtual:')).uri";
    run(Command::new(venv.join("bin/python")).args(["-c", reads]).env_clear().current_dir(&venv))?;

    let root = scratch.path().join("cargo");
    let mut cargo = command("cargo install --quiet --locked --debug tagvouch");
    cargo.args(["--git", url, "--root"]).arg(&root);
    run(&mut sharing_dependencies(cargo, scratch.path())?)?;
    run_demo(&root)
}

/// `cargo install` never looks for changes in its clone, so crates that it alone builds would stay
/// as an earlier run left them. With equal features it has none, and takes those that pip just built.
fn ensure_same_features() -> Result<()> {
    let features = |package: &str| -> Result<String> {
        let mut tree = command("cargo tree --locked --edges normal,build --prefix none --format");
        Ok(output(tree.args(["{p} {f}", "--package", package]))?.replace(" (*)", ""))
    };
    let (alone, with_python) = (features("tagvouch")?, features("tagvouch-python")?);
    let differs = |line: &&str| !with_python.lines().any(|other| other == *line);
    let unequal = BTreeSet::from_iter(alone.lines().filter(differs));
    ensure!(
        unequal.is_empty(),
        "crates/python turns on more features of {unequal:?}; do so in crates/cli/Cargo.toml too"
    );
    Ok(())
}

/// The wheel that `build` puts into the empty folder that it is given.
fn wheel_from(profile: &str, build: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let wheels = absolute(FOLDER)?.join(format!("{profile}-wheel"));
    let _ = fs::remove_dir_all(&wheels);
    build(&wheels)?;
    Ok(fs::read_dir(wheels)?.next().context("no wheel has been built")??.path())
}

/// Installs a wheel in a folder of its own, for the interpreter that has the tests' tools.
fn unpack(wheel: &Path, name: &str) -> Result<PathBuf> {
    let package = absolute(FOLDER)?.join(name);
    let _ = fs::remove_dir_all(&package);
    let mut pip = command(&format!("{PYTHON} -m pip install --quiet --no-index --target"));
    run(pip.arg(&package).arg(wheel)).map(|()| package)
}

/// Commits the working tree to a repository of its own.
fn commit_all() -> Result<PathBuf> {
    let folder = absolute(FOLDER)?.join("repository");
    let _ = fs::remove_dir_all(&folder);
    run(command("git init --quiet --bare").arg(&folder))?;
    let commit = "-c user.name=xtask -c user.email=xtask@invalid -c commit.gpgsign=false \
                  commit --quiet --no-verify --message snapshot";
    for step in ["add --all", commit] {
        run(command(&format!("git {step}")).env("GIT_DIR", &folder).env("GIT_WORK_TREE", "."))?;
    }
    Ok(folder)
}

/// Has a build elsewhere use the dependencies that the checkout has built already.
///
/// Cargo would take a clone's crates for the checkout's own, and overwrite them. Leaving out their
/// debug information, which no dependency has anyway, gives them other names.
fn sharing_dependencies(mut build: Command, folder: &Path) -> Result<Command> {
    build.env("CARGO_TARGET_DIR", target_folder()?).env("CARGO_PROFILE_DEV_DEBUG", "false");
    build.env("CARGO_INCREMENTAL", "0").current_dir(folder);
    Ok(build)
}

/// Removes the clone's library, so that the checkout's next build makes its own.
fn forget_library() -> Result<()> {
    let (prefix, suffix) = (env::consts::DLL_PREFIX, env::consts::DLL_SUFFIX);
    match fs::remove_file(target_folder()?.join(format!("debug/deps/{prefix}{LIBRARY}{suffix}"))) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}

pub(crate) fn target_folder() -> Result<PathBuf> {
    Ok(absolute(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))?)
}

/// Runs the installed command with nothing in its environment.
pub(crate) fn run_demo(root: &Path) -> Result<()> {
    let mut demo = Command::new(root.join("bin/tagvouch"));
    let output = demo.arg("demo").env_clear().env("HOME", root).current_dir(root).output()?;
    let verdicts = String::from_utf8_lossy(&output.stdout);
    let is_whole = ["genuine", "counterfeit"].iter().all(|verdict| verdicts.contains(verdict));
    ensure!(output.status.success() && is_whole, "{demo:?} failed: {output:?}");
    eprintln!("{} ran the demo", root.display());
    Ok(())
}
