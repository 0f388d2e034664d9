//! The notices that must go with a built program.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::shell::{command, output};

/// Each licence file of the crates in the command, once, under the names of those that have it.
pub(crate) fn notices() -> Result<String> {
    let tree = output(&mut command(
        "cargo tree --locked --features legacy-tls --edges normal --prefix none",
    ))?;
    let linked = BTreeSet::from_iter(tree.lines().map(|line| line.split(" (").next()));
    let metadata =
        "cargo metadata --locked --all-features --filter-platform host-tuple --format-version 1";
    let metadata: Value = output(&mut command(metadata))?.parse()?;
    let mut texts = BTreeMap::<String, Vec<String>>::new();
    for package in metadata["packages"].as_array().context("cargo lists no packages")? {
        let field = |name: &str| package[name].as_str().unwrap_or_default();
        let name = format!("{} v{}", field("name"), field("version"));
        if package["source"].is_null() || !linked.contains(&Some(&name)) {
            continue;
        }
        let mut own = Vec::new();
        for file in Path::new(field("manifest_path")).with_file_name("").read_dir()?.flatten() {
            let title = file.file_name().to_string_lossy().to_uppercase();
            if ["LICEN", "COPYING", "NOTICE"].iter().any(|start| title.starts_with(start)) {
                own.extend(fs::read_to_string(file.path()));
            }
        }
        own.extend(own.is_empty().then(|| format!("Under {}.\n", field("license"))));
        own.into_iter().for_each(|text| texts.entry(text).or_default().push(name.clone()));
    }
    let parts = texts.iter().map(|(text, names)| format!("\n==== {}\n\n{text}", names.join(", ")));
    Ok(format!(
        "tagvouch is under MIT OR Apache-2.0. It holds these libraries.\n{}",
        String::from_iter(parts)
    ))
}
