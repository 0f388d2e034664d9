//! Checks that every link between the project's pages leads somewhere.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::shell::{command, output};

pub(crate) fn check() -> Result<()> {
    let pages = output(&mut command("git ls-files --cached --others --exclude-standard *.md"))?;
    let mut broken = Vec::new();
    for page in pages.lines().map(Path::new).filter(|page| page.exists()) {
        let text = fs::read_to_string(page)?;
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        let dead = links.filter(|link| !link.contains("://") && !leads_somewhere(page, link));
        broken.extend(dead.map(|link| format!("{}: {link}", page.display())));
    }
    ensure!(broken.is_empty(), "these links lead nowhere:\n{}", broken.join("\n"));
    Ok(())
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let Some((file, wanted)) = link.split_once('#') else {
        return page.with_file_name(link).exists();
    };
    let target = if file.is_empty() { page.into() } else { page.with_file_name(file) };
    let text = fs::read_to_string(target).unwrap_or_default();
    text.lines().filter(|line| line.starts_with('#')).any(|heading| anchor(heading) == wanted)
}

/// As GitHub makes it.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
    words.chars().filter(|it| it.is_alphanumeric() || "-_".contains(*it)).collect()
}
