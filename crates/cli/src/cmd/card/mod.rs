//! NFC cards, on a PC/SC reader or in a file.

mod files;
mod ndef;
mod plain;
mod provision;
mod readers;
mod records;
mod rekey;
mod show;
mod signature;
mod sun;
mod target;
mod verdicts;

use std::process::ExitCode;

pub(crate) use target::Target;

use crate::args::SiteArg;

/// Issue NFC cards, verify them, keep data on them, and work with their dump files
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    tagvouch card new badge.json --type desfire-ev3\n  \
    tagvouch card provision --label 'Badge 12' --reader virtual:badge.json\n  \
    tagvouch card put locker --reader virtual:badge.json < code.txt\n  \
    tagvouch card verify --reader virtual:badge.json")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Command {
    Provision(provision::Provision),
    Verify(verdicts::Verify),
    Reset(provision::Reset),
    Put(records::Put),
    Get(records::Get),
    List(records::List),
    Rm(records::Remove),
    #[command(alias = "enrol")]
    Enroll(verdicts::Enroll),
    Tap(ndef::Tap),
    Ndef(ndef::Args),
    Rekey(rekey::Args),
    Info(show::Info),
    Readers(readers::Readers),
    Watch(readers::Watch),
    Doctor(readers::Doctor),
    Read(plain::Read),
    Write(plain::Write),
    Dump(files::DumpArgs),
    Restore(files::RestoreArgs),
    Show(show::Show),
    Diff(show::Diff),
    Convert(files::Convert),
    Sun(sun::Args),
    Signature(signature::Args),
    New(files::New),
    Emulate(readers::Emulate),
}

impl Args {
    pub(crate) fn run(self, site: &SiteArg) -> anyhow::Result<ExitCode> {
        let target = &self.target;
        let done = match self.command {
            Command::Provision(args) => args.run(target, site),
            Command::Reset(args) => args.run(target, site),
            Command::Tap(args) => args.run(target),
            Command::Ndef(args) => args.run(target, site),
            Command::Put(args) => args.run(target, site),
            Command::Get(args) => args.run(target, site),
            Command::List(args) => args.run(target, site),
            Command::Rm(args) => args.run(target, site),
            Command::Enroll(args) => args.run(target, site),
            Command::Verify(args) => return args.run(target, site),
            Command::Rekey(args) => args.run(target, site),
            Command::Info(args) => args.run(target, site),
            Command::Readers(args) => args.run(),
            Command::Watch(args) => args.run(target),
            Command::Doctor(args) => args.run(),
            Command::Read(args) => args.run(target, site),
            Command::Write(args) => args.run(target, site),
            Command::Dump(args) => args.run(target, site),
            Command::Restore(args) => args.run(target, site),
            Command::Show(args) => args.run(),
            Command::Diff(args) => args.run(),
            Command::Convert(args) => args.run(),
            Command::Sun(args) => return args.run(site),
            Command::Signature(args) => return args.run(target, site),
            Command::New(args) => args.run(),
            Command::Emulate(args) => args.run(target),
        };
        done.map(|()| ExitCode::SUCCESS)
    }
}
