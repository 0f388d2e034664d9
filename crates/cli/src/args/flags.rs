//! The gateway's reader options as flags.

use std::ffi::OsString;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Command};
use tagvouch_gateway::{Group, Kind, OPTIONS, OptionError, Problem, ReaderOption, ReaderOptions};

// A `const fn` for these bits would send the compiler round a cycle, in optimised builds only.

/// For one link.
pub(crate) type TlsFlags = Flags<{ 1 << Group::Tls as u8 }>;
/// For a job on one tag.
pub(crate) type RadioFlags = Flags<{ 1 << Group::Radio as u8 }>;
pub(crate) type InventoryFlags = Flags<{ !(1 << Group::Verifying as u8) }>;
pub(crate) type AllFlags = Flags<{ u8::MAX }>;

/// The options of some groups, checked. The others have their defaults.
#[derive(Clone)]
pub(crate) struct Flags<const GROUPS: u8>(pub(crate) Box<ReaderOptions>);

impl<const GROUPS: u8> Flags<GROUPS> {
    fn offered() -> impl Iterator<Item = &'static ReaderOption> {
        OPTIONS.iter().filter(|option| GROUPS & (1 << option.group as u8) != 0)
    }
}

impl<const GROUPS: u8> clap::Args for Flags<GROUPS> {
    fn augment_args(command: Command) -> Command {
        command.args(Self::offered().map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const GROUPS: u8> clap::FromArgMatches for Flags<GROUPS> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self(Box::default());
        flags.update_from_arg_matches(matches).map(|()| flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for option in Self::offered() {
            if let Some(values) = matches.get_many::<OsString>(option.name) {
                self.0.set(option.name, values).map_err(refusal)?;
            }
        }
        self.0.check().map_err(refusal)
    }
}

fn flag(option: &'static ReaderOption) -> Arg {
    // Checked here as well, so that clap shows the flag and the value that is at fault.
    let check = |text: OsString| {
        let set = ReaderOptions::default().set(option.name, [&text]);
        set.map(|()| text).map_err(|error| error.problem)
    };
    let flag = Arg::new(option.name)
        .long(option.name.replace('_', "-"))
        .value_name(option.value_name)
        .help(option.help)
        .help_heading(match option.group {
            Group::Verifying => "Verifying",
            Group::Inventory => "Reading",
            Group::Radio => "Radio",
            Group::Tls => "TLS (by default, the site's certificates)",
        })
        .default_values(option.default)
        .action(if option.is_list { ArgAction::Append } else { ArgAction::Set })
        .allow_negative_numbers(option.kind == Kind::Number)
        .value_parser(OsStringValueParser::new().try_map(check));
    match option.name {
        "antennas" => flag.short('a').visible_alias("antenna").value_delimiter(','),
        "filter" => flag.visible_alias("epc-filter"),
        _ => flag,
    }
}

fn refusal(OptionError { name, problem }: OptionError) -> clap::Error {
    let name = name.replace('_', "-");
    let message = match problem {
        Problem::Needs(other) => format!("--{name} needs --{other}"),
        problem => format!("--{name}: {problem}"),
    };
    clap::Error::raw(ErrorKind::ValueValidation, message)
}
