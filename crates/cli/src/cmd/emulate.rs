use tagvouch_emulator::{Emulation, Endpoint, VirtualReader};
use tagvouch_link::{Address, Role};
use tagvouch_sim::Personality;

use crate::advice::with_remedies;
use crate::args::{SiteArg, TlsFlags};
use crate::interrupt;
use crate::terminal::{counted, note};

const AFTER_HELP: &str = "\
With a site, the scenario's tags hold the keys that the site expects of them.

Examples:
  tagvouch emulate --tags 500 --personality speedway
  tagvouch emulate conveyor --listen llrps://127.0.0.1:5085";

/// Run a virtual reader for any LLRP client
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// A TOML file or a built-in name [default: demo, or an empty field with --tags]
    scenario: Option<String>,
    /// Where to wait for a client; port 0 takes any free port
    #[arg(long, value_name = "ADDRESS", default_value = "llrp://127.0.0.1:5084")]
    listen: Address,
    /// Call this client, in place of listening
    #[arg(long, value_name = "ADDRESS", conflicts_with = "listen")]
    dial: Option<Address>,
    /// Add this many ordinary tags
    #[arg(long, value_name = "N")]
    tags: Option<usize>,
    /// Behave as this kind of reader: standard, speedway, fx or sargas
    #[arg(long, value_name = "NAME")]
    personality: Option<Personality>,
    /// Seed the simulation's randomness
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Read tags as fast as the client takes them, without air time
    #[arg(long)]
    full_speed: bool,
    #[command(flatten)]
    link: TlsFlags,
}

impl Args {
    pub(crate) async fn run(self, site: &SiteArg) -> anyhow::Result<()> {
        let mut emulation = Emulation::default();
        emulation.tags = self.tags;
        emulation.personality = self.personality;
        emulation.seed = self.seed;
        emulation.full_speed = self.full_speed;
        let scenario = emulation.load(self.scenario.as_deref())?;

        let keyed = scenario.tags().any(|tag| tag.scheme.is_some() && tag.key.is_none());
        let registry =
            if keyed { site.open_if_any()?.map(|site| site.registry()).transpose()? } else { None };
        let (verb, endpoint) = match self.dial {
            Some(address) => {
                let dialer = self.link.dialer(site, Role::Reader, &[&address])?;
                ("dialling", Endpoint::Dial(address, dialer))
            }
            None => (
                "listening on",
                Endpoint::Listen(self.link.listener(site, Role::Reader, &self.listen).await?),
            ),
        };
        let mut reader = VirtualReader::start(&scenario, registry.as_ref(), endpoint)?;
        let mut signalled = interrupt::signalled()?;
        let tags = counted(scenario.tags().len() as u64, "tag");
        let (personality, address) = (scenario.personality(), reader.address());
        note(format_args!("virtual {personality} reader with {tags}, {verb} {address}"));
        loop {
            tokio::select! {
                Some((text, remedies)) = reader.next_notice() => note(with_remedies(text, &remedies)),
                _ = &mut signalled => break,
            }
        }
        reader.shut_down().await;
        Ok(())
    }
}
