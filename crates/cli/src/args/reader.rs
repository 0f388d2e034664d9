use anyhow::Context;
use tagvouch_emulator::Emulator;
use tagvouch_gateway::{Opened, ReaderSpec};
use tagvouch_link::Role;
use tagvouch_llrp::Version;
use tagvouch_reader::Connection;

use super::{SiteArg, TlsFlags};
use crate::terminal::warn;

/// The arguments of a command that talks to one reader.
#[derive(clap::Args)]
pub(crate) struct OneReader {
    /// llrps://host[:5085], llrp://host[:5084] or virtual:[SCENARIO]
    reader: ReaderSpec,
    /// The highest version of LLRP to speak: 1.0.1, 1.1 or 2.0
    #[arg(long, value_name = "VERSION", default_value = "1.1")]
    pub(crate) llrp_version: Version,
    #[command(flatten)]
    link: TlsFlags,
}

impl OneReader {
    pub(crate) fn new(reader: ReaderSpec, llrp_version: Version, link: TlsFlags) -> Self {
        Self { reader, llrp_version, link }
    }

    /// Whether nobody else can read its link.
    pub(crate) fn is_private(&self) -> bool {
        self.reader.address().is_none_or(|address| address.is_secure() || address.is_loopback())
    }

    /// As [`with`](Self::with), but Ctrl-C ends the job with this message.
    pub(crate) async fn until_interrupted<T>(
        &self,
        site: &SiteArg,
        interrupted: &'static str,
        job: impl AsyncFnOnce(&mut Connection) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        self.with(site, async |connection| {
            let signalled = crate::interrupt::signalled()?;
            tokio::select! {
                done = job(connection) => done,
                _ = signalled => anyhow::bail!(interrupted),
            }
        })
        .await
    }

    pub(crate) async fn open(&self, site: &SiteArg) -> anyhow::Result<Opened> {
        let dialer = self.link.dialer(site, Role::Client, self.reader.address().as_slice())?;
        Ok(self.reader.open(&dialer, Some(&Emulator), None).await?)
    }

    /// Connects, runs `job`, and takes leave of the reader however that ends.
    pub(crate) async fn with<T>(
        &self,
        site: &SiteArg,
        job: impl AsyncFnOnce(&mut Connection) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let Opened { reader, simulation: _simulation } = self.open(site).await?;
        let mut connection =
            reader.connect(self.llrp_version).await.with_context(|| reader.name.clone())?;
        let outcome = job(&mut connection).await;
        connection.close().await.into_iter().for_each(warn);
        outcome
    }
}
