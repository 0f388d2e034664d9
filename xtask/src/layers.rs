//! Holds the crates to the rows that `crates/README.md` gives them.

use std::collections::HashMap;
use std::fs;

use anyhow::{Context, Result, ensure};

const PAGE: &str = "crates/README.md";

/// What a deployment or an embedding program links, and what they must build without.
const EMBEDDED: [&str; 2] = ["gateway", "service"];
const SIMULATORS: [&str; 4] = ["sim", "avr", "marc4", "studies"];

/// Fails if a crate is missing from the page, or depends on one in its own row or a later one, or
/// on the studies or a simulator that it must do without.
pub(crate) fn check() -> Result<()> {
    let page = fs::read_to_string(PAGE)?;
    let rows = rows(&page);
    let row = |name: &str| rows.get(name).with_context(|| format!("{PAGE} has no row for {name}"));
    for entry in fs::read_dir("crates")? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if matches!(&*name, "testkit" | "README.md") {
            continue;
        }
        let own_row = row(&name)?;
        for other in dependencies(&manifest(&name)?) {
            ensure!(row(other)? < own_row, "{name} may not depend on {other}; see {PAGE}");
            ensure!(other != "studies" || name == "cli", "only cli may depend on studies");
        }
    }
    EMBEDDED.into_iter().try_for_each(|name| check_no_simulator(name, name))
}

fn check_no_simulator(root: &str, name: &str) -> Result<()> {
    dependencies(&manifest(name)?).try_for_each(|other| {
        ensure!(
            !SIMULATORS.contains(&other),
            "{root} must build without {other}, but {name} has it"
        );
        check_no_simulator(root, other)
    })
}

fn manifest(name: &str) -> Result<String> {
    Ok(fs::read_to_string(format!("crates/{name}/Cargo.toml"))?)
}

fn rows(page: &str) -> HashMap<&str, u32> {
    let row = |line| {
        let mut cells = str::split(line, '|').skip(1);
        let number: u32 = cells.next()?.trim().parse().ok()?;
        Some(cells.next()?.split('`').skip(1).step_by(2).map(move |name| (name, number)))
    };
    page.lines().filter_map(row).flatten().collect()
}

/// The workspace's own crates under `[dependencies]`, by their folders' names.
fn dependencies(manifest: &str) -> impl Iterator<Item = &str> {
    let section = manifest.lines().skip_while(|line| *line != "[dependencies]").skip(1);
    let lines = section.take_while(|line| !line.starts_with('['));
    lines.filter_map(|line| match line.split(['.', ' ']).next()? {
        "tagvouch" => Some("cli"),
        package => package.strip_prefix("tagvouch-"),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn rows_and_dependencies_are_found() {
        let rows = super::rows("| Row | Crate |\n| 1 | `avr`, `marc4` | Knows no `sim` |");
        assert_eq!(rows, [("avr", 1), ("marc4", 1)].into());
        let manifest = "[dependencies]\ntagvouch = {}\ntagvouch-sim.workspace = true\ntoml = '1'\n\
                        [dev-dependencies]\ntagvouch-studies.workspace = true";
        assert_eq!(super::dependencies(manifest).collect::<Vec<_>>(), ["cli", "sim"]);
    }
}
