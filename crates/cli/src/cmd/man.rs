use std::io;
use std::path::{Path, PathBuf};

use anyhow::Context;
use tagvouch_text::draft::{self, Readers};

use crate::terminal::note;

/// Write a manual page for each command
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tagvouch man ~/.local/share/man/man1")]
pub(crate) struct Args {
    /// The folder for the pages, which is made if need be; earlier pages there are replaced
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Args {
    pub(crate) fn run(self, command: clap::Command) -> anyhow::Result<()> {
        let (folder, mut command) = (self.folder.display(), command.disable_help_subcommand(true));
        command.build();
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| write_pages(&command, &self.folder))
            .with_context(|| format!("cannot write the pages to {folder}"))?;
        let first = self.folder.join("tagvouch.1");
        note(format_args!("Wrote the pages. Start with `man {}`.", first.display()));
        Ok(())
    }
}

fn write_pages(command: &clap::Command, folder: &Path) -> io::Result<()> {
    let (manual, mut page) = (clap_mangen::Man::new(command.clone()), Vec::new());
    manual.render(&mut page)?;
    // clap_mangen offers no other heading for the text that follows the options.
    let page =
        String::from_utf8_lossy(&page).replace("\n.SH EXTRA\n", "\n.SH NOTES AND EXAMPLES\n");
    draft::replace(&folder.join(manual.get_filename()), Readers::Everyone, page)?;
    let mut shown = command.get_subcommands().filter(|command| !command.is_hide_set());
    shown.try_for_each(|command| write_pages(command, folder))
}
