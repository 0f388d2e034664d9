//! The `tagvouch` command: a thin front over the library crates.

mod advice;
mod args;
mod cmd;
mod help;
mod interrupt;
mod progress;
mod reloads;
mod running;
mod secret;
mod serving;
mod terminal;

use std::error::Error as _;
use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tagvouch_link::AddressError;
use tagvouch_text::safe;

use args::SiteArg;

/// Tells whether an RFID tag is genuine, over a link that you can trust.
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = AFTER_HELP)]
struct Cli {
    #[command(flatten)]
    site: SiteArg,
    #[command(subcommand)]
    command: Command,
}

/// The exit status of `--strict` when a tag, card, tap or certificate does not pass.
const DID_NOT_PASS: u8 = 3;

/// Arguments that are missing or cannot go together, where clap cannot see it. It gets clap's exit
/// status.
#[derive(Debug, derive_more::Display)]
struct BadUsage(String);

impl BadUsage {
    fn new(problem: impl std::fmt::Display) -> Self {
        Self(problem.to_string())
    }
}

const AFTER_HELP: &str = "\
A READER is llrps://host[:5085], llrp://host[:5084] or virtual:[SCENARIO]. A bare host means \
llrps://, and NAME=READER gives it a name.

Exit status: 0 done, 1 failed, 2 bad usage, 3 a tag, shipment, card or certificate did not pass (with --strict).

Example:
  tagvouch demo";

#[derive(Subcommand)]
enum Command {
    Demo(cmd::demo::Args),
    Init(cmd::init::Args),
    Enroll(cmd::enroll::Args),
    Tag(cmd::tag::Args),
    Card(cmd::card::Args),
    Verify(cmd::verify::Args),
    Serve(cmd::serve::Args),
    Console(cmd::console::Args),
    Shipment(cmd::shipment::Args),
    History(cmd::history::Args),
    Registry(cmd::registry::Args),
    Token(cmd::token::Args),
    Audit(cmd::audit::Args),
    Cert(cmd::cert::Args),
    Completions(cmd::completions::Args),
    Man(cmd::man::Args),
    Inventory(cmd::inventory::Args),
    Reader(cmd::reader::Args),
    Emulate(cmd::emulate::Args),
    Proxy(cmd::proxy::Args),
    Llrp(cmd::llrp::Args),
    Epc(cmd::epc::Args),
    Schemes(cmd::schemes::Args),
    Cost(cmd::cost::Args),
    Crypto(cmd::crypto::Args),
    Mcu(cmd::mcu::Args),
    Lattice(cmd::lattice::Args),
    Bench(cmd::bench::Args),
    Reproduce(cmd::reproduce::Args),
}

impl Command {
    async fn run(self, site: &SiteArg) -> anyhow::Result<ExitCode> {
        let done = match self {
            Self::Verify(args) => return args.run(site).await,
            Self::Card(args) => return args.run(site),
            Self::Demo(args) => args.run().await,
            Self::Console(args) => args.run(site).await,
            Self::Init(args) => args.run(site),
            Self::Enroll(args) => args.run(site).await,
            Self::Registry(args) => args.run(site),
            Self::Serve(args) => args.run(site).await,
            Self::Shipment(args) => return args.run(site).await,
            Self::Audit(args) => args.run(site),
            Self::Token(args) => args.run(site),
            Self::History(args) => args.run(site),
            Self::Inventory(args) => args.run(site).await,
            Self::Tag(args) => args.run(site).await,
            Self::Reader(args) => args.run(site).await,
            Self::Emulate(args) => args.run(site).await,
            Self::Cert(args) => return args.run(site).await,
            Self::Proxy(args) => args.run(site).await,
            Self::Llrp(args) => args.run(),
            Self::Epc(args) => args.run(),
            Self::Mcu(args) => args.run(),
            Self::Schemes(args) => args.run(),
            Self::Crypto(args) => args.run(),
            Self::Cost(args) => args.run(),
            Self::Lattice(args) => args.run(site),
            Self::Bench(args) => args.run(site).await,
            Self::Reproduce(args) => args.run(),
            Self::Completions(args) => args.run(Cli::command()),
            Self::Man(args) => args.run(Cli::command()),
        };
        done.map(|()| ExitCode::SUCCESS)
    }
}

/// Runs the command with these arguments, its own name first. It takes over the process's signals,
/// and may end the process.
///
/// Commands run on the calling thread, where they may block on a slow terminal or pipe. Links are
/// served by the runtime's own threads meanwhile.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let matches = help::with_headings(Cli::command()).try_get_matches_from(arguments);
    let parsed = matches.and_then(|mut matches| Cli::from_arg_matches_mut(&mut matches));
    let Cli { site, command } = parsed.unwrap_or_else(|error| without_secrets(error).exit());
    let outcome = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(async {
            interrupt::leave_no_drafts()?;
            command.run(&site).await
        });
        // A look-up of a host name cannot be cancelled, and is not worth waiting for.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| {
        if is_closed_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        // Every other file's errors come wrapped in its name.
        let bare = error.is::<io::Error>() && error.chain().len() == 1;
        let place = if bare { "cannot write the output: " } else { "" };
        terminal::error(format_args!("{place}{}", advice::explain(error.as_ref())));
        if advice::is_bad_usage(&error) { ExitCode::from(2) } else { ExitCode::FAILURE }
    })
}

/// clap repeats the argument that it refuses, and a reader's address may hold a password.
fn without_secrets(mut error: clap::Error) -> clap::Error {
    let cause = error.source();
    let (is_address, has_cause) =
        (cause.is_some_and(|it| it.is::<AddressError>()), cause.is_some());
    for kind in [ContextKind::InvalidValue, ContextKind::InvalidArg, ContextKind::InvalidSubcommand]
    {
        let Some(ContextValue::String(text)) = error.get(kind) else { continue };
        // With a cause, the invalid argument is the option's own name.
        let is_typed = !has_cause || kind == ContextKind::InvalidValue;
        if is_typed && (is_address || text.contains("://") || text.contains('@')) {
            error.insert(kind, ContextValue::String(safe::address(text)));
        }
    }
    error
}

/// Whoever reads our output has seen enough, as `head` has.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

#[cfg(test)]
mod tests;
