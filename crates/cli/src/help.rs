//! The list of commands in `--help`, under headings, which clap has only for options.

use std::fmt::Write;

use clap::Command;

/// The first command under each heading. The others follow in the order of their declaration.
const HEADINGS: [(&str, &str); 4] = [
    ("demo", "Everyday commands"),
    ("registry", "Looking after a site"),
    ("inventory", "Readers, links and formats"),
    ("schemes", "Design and research"),
];

pub(crate) fn with_headings(command: Command) -> Command {
    let (styles, mut list) = (command.get_styles(), String::new());
    let (header, literal) = (styles.get_header(), styles.get_literal());
    for entry in command.get_subcommands() {
        let (name, about) = (entry.get_name(), entry.get_about().unwrap_or_default());
        if let Some((_, heading)) = HEADINGS.iter().find(|(first, _)| *first == name) {
            let _ = writeln!(list, "\n{header}{heading}:{header:#}");
        }
        let _ = writeln!(list, "  {literal}{name:<11}{literal:#}  {about}");
    }
    let options = format!("{header}Options:{header:#}\n{{options}}{{after-help}}");
    command.help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n{list}\n{options}"))
}
