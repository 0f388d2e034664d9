mod compare;
mod rig;

use anyhow::Context;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use itertools::Itertools;
use serde_json::json;
use tagvouch_auth::{Class, MOST_WORDS, PRIMITIVES, Scheme, generic};
use tagvouch_cost::Profile;
use tagvouch_crypto::Algorithm;

use crate::BadUsage;
use crate::terminal::{json_line, out, table, warn};
use rig::{RigArgs, scheme, up_to};

const AFTER_HELP: &str = "\
The total is the time that the formulae of Chiew et al. count. The full cost adds what they leave \
out, and is the one to plan with.

Examples:
  tagvouch cost --scheme molnar-wagner --enrolled 100000
  tagvouch cost --class tao --primitive aes128 --words 8 --profile demotag-2010
  tagvouch cost compare --tags 200 --window 2s --profile gen2-fast";

/// Tell what one proof costs in time and energy, or rank the schemes
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP, args_conflicts_with_subcommands = true)]
#[command(subcommand_negates_reqs = true, arg_required_else_help = true)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// The scheme to run and price
    #[arg(long, value_name = "NAME", value_parser = scheme, required_unless_present = "class")]
    #[arg(conflicts_with_all = ["class", "primitive", "words", "response_words"])]
    scheme: Option<&'static dyn Scheme>,
    /// Or a generic scheme of this class
    #[arg(long, value_parser = class(), ignore_case = true)]
    class: Option<Class>,
    /// Its primitive
    #[arg(long, value_name = "NAME", default_value = "aes128", value_parser = primitive)]
    primitive: Algorithm,
    /// The length of its challenge and response, in 16-bit words
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = up_to(MOST_WORDS))]
    words: usize,
    /// The length of its response, if that differs
    #[arg(long, value_name = "N", value_parser = up_to(MOST_WORDS))]
    response_words: Option<usize>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    rig: RigArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    Compare(compare::Args),
    /// List the built-in profiles, or print one to start your own from
    #[command(after_help = "Example:\n  tagvouch cost profiles gen2-dense > my-rig.toml")]
    Profiles {
        /// The profile to print
        #[arg(value_parser = Vec::from_iter(Profile::built_in().map(|(name, _)| name)))]
        #[arg(ignore_case = true)]
        name: Option<String>,
    },
}

fn class() -> impl TypedValueParser<Value = Class> {
    PossibleValuesParser::new(Class::GENERIC.map(Class::name)).try_map(|name| {
        let named = |class: &Class| class.name().eq_ignore_ascii_case(&name);
        Class::GENERIC.into_iter().find(named).ok_or("there is no such class")
    })
}

fn primitive(name: &str) -> Result<Algorithm, String> {
    let is_ascon = name.eq_ignore_ascii_case("ascon");
    let parsed = if is_ascon { Some(Algorithm::AsconAead128) } else { name.parse().ok() };
    let hint = || format!("choose from {}", PRIMITIVES.iter().map(|used| used.name()).join(", "));
    parsed.filter(|used| PRIMITIVES.contains(used)).ok_or_else(hint)
}

impl Args {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        match self.command {
            Some(Command::Compare(args)) => return args.run(),
            Some(Command::Profiles { name }) => return profiles(name.as_deref()),
            None => {}
        }
        let response_words = self.response_words.unwrap_or(self.words);
        let of_class = || generic(self.class?, self.primitive, self.words, response_words);
        let scheme =
            self.scheme.or_else(of_class).context(BadUsage::new("give --scheme or --class"))?;
        let plan = self.rig.plan(1)?;
        let cost = plan.estimate(scheme)?;
        if self.json {
            let mut object = json!({"scheme": scheme.name(), "enrolled": plan.enrolled});
            for (name, figure) in cost.to_json().as_object().into_iter().flatten() {
                object[name] = figure.clone();
            }
            out!("{}", json_line(&object))?;
        } else {
            let title = format!("{} {}", scheme.name(), plan.describe());
            out!("{}", cost.to_table(&title).to_text().trim_end())?;
        }
        cost.extrapolations.iter().for_each(warn);
        Ok(())
    }
}

fn profiles(wanted: Option<&str>) -> anyhow::Result<()> {
    let mut rows = Vec::new();
    for (name, text) in Profile::built_in() {
        if wanted.is_some_and(|wanted| wanted.eq_ignore_ascii_case(name)) {
            return Ok(out!("{}", text.trim_end())?);
        }
        rows.push([name.to_owned(), Profile::load(name)?.description().into()]);
    }
    Ok(out!("{}", table(&rows).join("\n"))?)
}
