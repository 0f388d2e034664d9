//! The commands and flags as a whole.

use clap::{Arg, Command, CommandFactory, Parser};

use crate::Cli;

/// Every command, with the words that call it.
fn commands() -> Vec<(String, Command)> {
    let mut found = vec![("tagvouch".to_owned(), Cli::command())];
    let mut next = 0;
    while let Some((words, command)) = found.get(next).cloned() {
        let named = |sub: &Command| (format!("{words} {}", sub.get_name()), sub.clone());
        found.extend(command.get_subcommands().map(named));
        next += 1;
    }
    found
}

/// The words of each call of ours in a help text, up to any pipe, redirection or comment.
fn examples(help: &str) -> Vec<Vec<String>> {
    let joined = help.replace("\\\n", " ");
    let example = |line: &str| {
        let words = shlex::split(line).unwrap_or_else(|| panic!("a shell cannot split {line}"));
        let call = words.into_iter().skip_while(|word| word != "tagvouch");
        call.take_while(|word| !["|", ">", "<", "&", "&&"].contains(&word.as_str())).collect()
    };
    let lines = joined.lines().filter(|line| line.starts_with("  ") && line.contains("tagvouch "));
    lines.map(example).collect()
}

#[test]
fn every_command_is_well_formed_and_has_examples_that_parse() {
    Cli::command().debug_assert();
    for (words, command) in commands() {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let examples = examples(&help);
        assert!(examples.iter().any(|call| call.join(" ").contains(command.get_name())), "{words}");
        for call in examples {
            Cli::try_parse_from(&call).unwrap_or_else(|error| panic!("{call:?}: {error}"));
        }
    }
}

#[test]
fn every_argument_is_explained() {
    let unexplained = |(words, command): (String, Command)| {
        let bare = command.get_arguments().filter(|arg| arg.get_help().is_none());
        Vec::from_iter(bare.map(|arg| format!("{words} {}", arg.get_id())))
    };
    assert_eq!(Vec::from_iter(commands().into_iter().flat_map(unexplained)), [""; 0]);
}

#[test]
fn no_flag_is_a_switch_here_and_takes_a_value_there() {
    let mut first = std::collections::HashMap::new();
    for (words, command) in commands() {
        for arg in command.get_arguments() {
            let Some(long) = arg.get_long() else { continue };
            let takes_value = arg.get_action().takes_values();
            let (there, other) =
                first.entry(long.to_owned()).or_insert((takes_value, words.clone()));
            assert_eq!(takes_value, *there, "--{long} differs between {words} and {other}");
        }
    }
}

fn promises(words: &str, name: &str, arg: &Arg) -> Vec<String> {
    let takes_value = arg.get_action().takes_values();
    let mut facts = vec![if takes_value { "takes a value" } else { "is a switch" }.to_owned()];
    facts.extend((!arg.is_required_set()).then(|| "is optional".into()));
    facts.extend(matches!(arg.get_action(), clap::ArgAction::Append).then(|| "repeats".into()));
    facts.extend(arg.get_short().map(|short| format!("is -{short}")));
    facts.extend(arg.get_env().map(|variable| format!("reads {}", variable.display())));
    if takes_value {
        let (values, defaults) = (arg.get_possible_values(), arg.get_default_values());
        facts.extend(values.iter().map(|value| format!("may be {}", value.get_name())));
        facts.extend(defaults.iter().map(|value| format!("defaults to {}", value.display())));
    }
    facts.iter().map(|fact| format!("{words} {name} {fact}")).collect()
}

#[test]
fn released_commands_and_flags_stay() {
    let mut surface = Vec::new();
    for (words, command) in commands() {
        for (place, arg) in (1..).zip(command.get_positionals()) {
            surface.extend(promises(&words, &format!("<{place}>"), arg));
        }
        for arg in command.get_arguments() {
            let Some(long) = arg.get_long() else { continue };
            surface.extend(promises(&words, &format!("--{long}"), arg));
        }
        surface.push(words);
    }
    tagvouch_testkit::keep_promises("cli", surface);
}

#[test]
fn the_help_lists_every_command_and_the_research_ones_last() {
    let help = crate::help::with_headings(Cli::command()).render_help().to_string();
    let place = |name: &str| help.find(&format!("\n  {name} ")).unwrap_or_else(|| panic!("{name}"));
    let research = help.find("Design and research:").unwrap();
    let is_research = |name: &str| "schemes cost crypto mcu lattice bench reproduce".contains(name);
    for command in Cli::command().get_subcommands() {
        assert_eq!(place(command.get_name()) > research, is_research(command.get_name()));
    }
}
