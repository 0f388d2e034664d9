//! From a call's keyword arguments to a gateway.

use std::path::PathBuf;

use tagvouch_cost::{Pricer, Profile};
use tagvouch_emulator::Emulator;
use tagvouch_gateway::{Builder, Gateway, Group};

use crate::codecs::messages;
use crate::error::{Error, Result};
use crate::options::{Options, require};
use crate::site;

pub(super) struct Start {
    job: String,
    builder: Builder,
    site: Option<PathBuf>,
    profile: Option<Profile>,
}

impl Start {
    /// The job is `inventory`, `visits` or `verify`.
    pub(super) fn new(job: &str, options: Options<'_>) -> Result<Self> {
        let mut builder = Gateway::builder()
            .simulator(&Emulator)
            .readers(options.many_parsed("readers")?)
            .duration(options.duration("duration")?)
            .wait(options.duration("wait")?);
        if let Some(address) = options.parsed("listen")? {
            builder = builder.listen(address);
        }
        let (mut groups, mut profile) = (vec![Group::Inventory, Group::Radio, Group::Tls], None);
        if job == "verify" {
            groups.push(Group::Verifying);
            let path = options.get::<PathBuf>("cost_profile")?;
            profile = path.map(Profile::load).transpose().map_err(Error::input)?;
            for url in options.many::<PathBuf>("sink")? {
                builder = builder.sink(&url.to_string_lossy());
            }
        } else {
            builder = with_script(builder, &options)?.measurements(options.flag("measurements")?);
        }
        builder = builder.trace(profile.is_some()).options(options.reader(&groups)?);
        let site = options.get("site")?;
        options.finish().map(|()| Self { job: job.into(), builder, site, profile })
    }

    pub(super) async fn gateway(self) -> Result<(Gateway, Option<Pricer>)> {
        let Self { job, mut builder, site, profile } = self;
        if job == "verify" {
            return Ok((builder.site(site::open(site)?).verify().await?, profile.map(Pricer::new)));
        }
        if builder.uses_site_certificates() {
            builder = builder.site(site::open_if_any(site)?);
        }
        let gateway =
            if job == "visits" { builder.visits().await } else { builder.inventory().await };
        Ok((gateway?, None))
    }
}

fn with_script(builder: Builder, options: &Options<'_>) -> Result<Builder> {
    let Some(path) = options.get::<PathBuf>("rospec")? else { return Ok(builder) };
    for name in Builder::ROSPEC_DECIDES {
        require(!options.has(name)?, name, "the ROSpec decides this; leave it out")?;
    }
    let text = tagvouch_text::file::read_text(&path).map_err(Error::input)?;
    Ok(builder.script(messages(&text, &format!("{}, ", path.display()))?))
}
