use std::path::{Path, PathBuf};

use anyhow::ensure;
use tagvouch_console::Console;
use tagvouch_emulator::Emulator;
use tagvouch_service::{Config, Service};
use tagvouch_site::Site;

use crate::args::{LogArgs, SiteArg};
use crate::serving::{run_until, start_console};
use crate::terminal::{counted, out};
use crate::{interrupt, reloads};

pub(super) const FILE: &str = "serve.toml";

const AFTER_HELP: &str = "\
SIGHUP reloads the file. SIGTERM and Ctrl-C drain the outbox and stop.
The exit status is then 1 if any event will never reach a sink.

A small serve.toml:
  [[reader]]
  name = \"dock-1\"
  address = \"virtual:\"

  [[sink]]
  name = \"archive\"
  url = \"events.jsonl\"

Examples:
  tagvouch serve --check
  tagvouch serve /etc/tagvouch/serve.toml --log-format json";

/// Run a site: its readers, sinks, verifier API and tap page
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// The readers and sinks [default: serve.toml in the site]
    file: Option<PathBuf>,
    /// Only check the file, the certificates and secrets that it names, and the paths to be written
    #[arg(long)]
    check: bool,
    /// Also take requests from --reload, on this Unix socket
    #[arg(long, value_name = "SOCKET", conflicts_with = "check")]
    control: Option<PathBuf>,
    /// Have the service on this socket reload its file, and fail if it does not
    #[arg(long, value_name = "SOCKET", conflicts_with_all = ["file", "check", "control"])]
    reload: Option<PathBuf>,
    #[command(flatten)]
    log: LogArgs,
}

impl Args {
    pub(crate) async fn run(self, site: &SiteArg) -> anyhow::Result<()> {
        if let Some(socket) = &self.reload {
            return reloads::ask(socket).await;
        }
        if self.check {
            let (site, path, config) = self.load(site)?;
            Service::check(&site, &config)?;
            return report_valid(&path, &config);
        }
        let log = self.log.start()?;
        let outcome = self.serve(site).await;
        // The reason for an exit is the line that a collector of JSON can least afford to drop.
        if let (Err(error), true) = (&outcome, self.log.is_json()) {
            tracing::error!("{}", crate::advice::explain(error.as_ref()));
            drop(log);
            std::process::exit(1);
        }
        outcome
    }

    fn load(&self, site: &SiteArg) -> anyhow::Result<(Site, PathBuf, Config)> {
        let site = site.open()?;
        let path = self.file.clone().unwrap_or_else(|| site.folder().join(FILE));
        ensure!(
            self.file.is_some() || !matches!(path.try_exists(), Ok(false)),
            "there is no {}; `tagvouch serve --help` shows a small one",
            path.display()
        );
        let config = Config::load(&path, &Emulator)?;
        config.console().map(Console::check).transpose()?;
        Ok((site, path, config))
    }

    async fn serve(&self, site: &SiteArg) -> anyhow::Result<()> {
        // A hang-up ends a process that has not asked for it, so this comes before the slow parts.
        let requests = reloads::listen(self.control.as_deref())?;
        let (site, path, config) = self.load(site)?;
        let web = config.console().cloned();
        let stop = interrupt::signalled()?;
        let service = Service::start(site, config, &Emulator).await?;
        let console = async |handle| match &web {
            Some(web) => start_console(handle, web).await.map(Some),
            None => Ok(None),
        };
        run_until(stop, service, Some((requests, &path)), console).await
    }
}

fn report_valid(path: &Path, config: &Config) -> anyhow::Result<()> {
    let (readers, sinks) = config.counts();
    let (readers, sinks) = (counted(readers as u64, "reader"), counted(sinks as u64, "sink"));
    let parts = Vec::from_iter([readers, sinks].into_iter().chain(config.extras()));
    Ok(out!("{} is valid: {}", path.display(), parts.join(", "))?)
}
