use std::io::{self, IsTerminal};
use std::net::SocketAddr;
use std::path::PathBuf;

use tagvouch_console::Console;
use tagvouch_emulator::Emulator;
use tagvouch_gateway::ReaderSpec;
use tagvouch_service::{Config, ConsoleConfig, Service};

use crate::args::{AllFlags, LogArgs, SiteArg};
use crate::serving::{run_until, start_console};
use crate::terminal::out;
use crate::{interrupt, secret};

const AFTER_HELP: &str = "\
The browser asks for a token, which is in console.token in the site. On a terminal you also get a \
link that signs you in.

Examples:
  tagvouch console virtual:
  tagvouch console dock-1=llrps://192.0.2.10 --card-reader all
  tagvouch console --listen 0.0.0.0:8420 --web-cert dock.pem --web-key dock.key";

/// Watch verdicts, look after tags and cards, and compare costs in a browser
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// Each is [NAME=] llrps://host[:5085], llrp://host[:5084] or virtual:[SCENARIO]
    #[arg(value_name = "READER")]
    readers: Vec<ReaderSpec>,
    /// Where the console listens. Off loopback it needs --web-cert
    #[arg(long, value_name = "IP:PORT", default_value_t = ConsoleConfig::default().listen)]
    listen: SocketAddr,
    /// The file that holds the token [default: console.token in the site, made if need be]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Serve HTTPS with this certificate
    #[arg(long, value_name = "FILE")]
    web_cert: Option<PathBuf>,
    /// The private key of --web-cert, if it is in another file
    #[arg(long, value_name = "FILE", requires = "web_cert")]
    web_key: Option<PathBuf>,
    /// Answer to this host name too, beside those in --web-cert; may be repeated
    #[arg(long, value_name = "NAME")]
    host: Vec<String>,
    /// Offer this card reader: part of a PC/SC reader's name, all, or virtual:FILE; may be repeated
    #[arg(long, value_name = "NAME")]
    card_reader: Vec<String>,
    /// Offer this cost profile; the first prices the verdicts. May be repeated
    #[arg(long, value_name = "NAME|FILE")]
    profile: Vec<PathBuf>,
    #[command(flatten)]
    options: AllFlags,
    #[command(flatten)]
    log: LogArgs,
}

impl Args {
    pub(crate) async fn run(self, site: &SiteArg) -> anyhow::Result<()> {
        secret::check_file("--token-file", self.token_file.as_deref())?;
        secret::check_file("--web-key", self.web_key.as_deref())?;
        let readers = Config::for_readers(&self.readers, &self.options.0);
        let config = ConsoleConfig {
            listen: self.listen,
            token_file: self.token_file,
            cert: self.web_cert,
            key: self.web_key,
            hosts: self.host,
            card_readers: self.card_reader,
            profiles: self.profile,
        };

        let (site, stop) = (site.open()?, interrupt::signalled()?);
        Console::check(&config)?;
        let _log = self.log.start()?;
        let service = Service::start(site, readers, &Emulator).await?;
        let console = async |handle| {
            let console = start_console(handle, &config).await?;
            // Anything else may be a log, where a way in has no place.
            if io::stdout().is_terminal() {
                out!("Open {}", console.sign_in_link())?;
            }
            Ok(Some(console))
        };
        run_until(stop, service, None, console).await
    }
}
