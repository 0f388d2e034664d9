//! Users' own firmware on the two simulated processors.

mod build;
mod disasm;
mod ending;
mod firmware;
mod run;
mod run_avr;
mod run_marc4;

/// Build, run and list firmware for the simulated ATmega128 and MARC4
#[derive(clap::Args)]
#[command(after_help = "Example:\n  \
    tagvouch mcu run tag.c --input 00112233445566778899AABBCCDDEEFF --hex")]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    Build(build::Args),
    Run(Box<run::Args>),
    Disasm(disasm::Args),
}

impl Args {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        match self.action {
            Action::Build(args) => args.run(),
            Action::Run(args) => args.run(),
            Action::Disasm(args) => args.run(),
        }
    }
}
