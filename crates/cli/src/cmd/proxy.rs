use std::path::PathBuf;
use std::time::Duration;

use tagvouch_link::{Address, LinkInfo, Role};
use tagvouch_proxy::{Notice, Options, Proxy};
use tagvouch_text::duration;

use crate::advice::with_remedies;
use crate::args::{SiteArg, TlsFlags};
use crate::interrupt;
use crate::terminal::{note, warn};

const AFTER_HELP: &str = "\
The TLS options apply to the side that is llrps://. If both are, --pin, --server-name and \
--tls-profile apply to the target, and --cert, --key and --allow to the callers.

Examples:
  tagvouch proxy llrps://dock-1                   # plain software dials 127.0.0.1:5084
  tagvouch proxy llrp://127.0.0.1 --listen llrps://0.0.0.0 --allow gateway
  tagvouch proxy llrps://dock-1 --record dock-1.pcapng";

/// Give TLS to a reader or to client software that has none, and record their traffic
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// The reader: llrps://host[:5085] or llrp://host[:5084]
    target: Address,
    /// Where to wait for callers [default: 127.0.0.1, with TLS if the target has none]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<Address>,
    /// Let other machines reach an llrp:// port, with no check of who they are
    #[arg(long)]
    expose_plain: bool,
    /// The callers are readers that dial out, and the target is their client
    #[arg(long)]
    readers_call: bool,
    /// Write the traffic to this new pcapng file, with passwords and keys masked
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// How many callers to serve at once
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..=400))]
    max_connections: u16,
    /// Hang up if the reader does not greet, or a side does not read, for this long
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = deadline)]
    timeout: Duration,
    /// Hang up if both sides are silent for this long [default: never]
    #[arg(long, value_name = "TIME", value_parser = deadline)]
    idle_timeout: Option<Duration>,
    #[command(flatten)]
    link: TlsFlags,
}

fn deadline(text: &str) -> anyhow::Result<Duration> {
    let time = duration::parse(text)?;
    anyhow::ensure!(time >= Duration::from_millis(10), "give at least 10ms");
    Ok(time)
}

impl Args {
    pub(crate) async fn run(self, site: &SiteArg) -> anyhow::Result<()> {
        let usual = if self.target.is_secure() { "llrp://127.0.0.1" } else { "llrps://127.0.0.1" };
        let listen = self.listen.map_or_else(|| usual.parse(), Ok)?;
        let mut options = Options::default();
        options.max_connections = self.max_connections.into();
        options.timeout = self.timeout;
        options.idle_timeout = self.idle_timeout;
        options.expose_plain = self.expose_plain;
        options.readers_call = self.readers_call;
        options.record = self.record;
        options.check(&listen, &self.target)?;

        let role = if self.readers_call { Role::Client } else { Role::Reader };
        let (listener, dialer) = self.link.both_ends(site, role, &listen, &self.target).await?;
        let listen = listener.local_address();
        let mut signalled = interrupt::signalled()?;
        let mut proxy = Proxy::start(listener, self.target.clone(), dialer, options)?;
        if !listen.is_secure() && !listen.is_loopback() {
            warn(format_args!("anybody who reaches {listen} can talk to {}", self.target));
        }
        note(format_args!("proxy for {}, listening on {listen}", self.target));
        loop {
            tokio::select! {
                Some(notice) = proxy.next_notice() => tell(notice, self.max_connections),
                _ = &mut signalled => break,
            }
        }
        Ok(proxy.shut_down().await?)
    }
}

fn tell(notice: Notice, most: u16) {
    match notice {
        Notice::Joined { caller, target } => {
            note(format_args!("{} is joined to {}", describe(&caller), describe(&target)));
        }
        Notice::TurnedAway(caller) => warn(format_args!(
            "turned {caller} away: the limit of {most} at once is reached; see --max-connections"
        )),
        Notice::Closed(ending) => note(ending),
        Notice::Failed(text, remedies) => warn(with_remedies(text, &remedies)),
        Notice::Warning(warning) => warn(warning),
        _ => {}
    }
}

fn describe(link: &LinkInfo) -> String {
    let Some(tls) = &link.tls else { return format!("{} ({})", link.peer, link.security()) };
    let resumed = if tls.resumed { ", resumed" } else { "" };
    format!("{} ({}, {}{resumed})", link.peer, tls.peer_name, link.security())
}
