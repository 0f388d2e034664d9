//! A `[[portal]]` table.

use std::num::NonZeroU16;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use serde::Deserialize;
use tagvouch_gateway::PortLevel;
use tagvouch_gateway::dock::PortalConfig;

use super::ReaderConfig;
use super::reader::check_name;
use super::values::Period;

/// LLRP has no timed pulse, so a lamp that is lit for long is likelier to outlast its link.
const LONGEST_LAMP: Duration = Duration::from_secs(600);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PortalTable {
    name: Arc<str>,
    readers: Vec<Arc<str>>,
    wired_to: Option<Arc<str>>,
    eye: Option<toml::Value>,
    green: Option<NonZeroU16>,
    red: Option<NonZeroU16>,
    gap: Option<Period>,
    longest: Option<Period>,
    lamp_time: Option<Period>,
}

impl PortalTable {
    /// Checks it against the readers, with their rules, and the portals before it.
    pub(super) fn read(
        &self,
        readers: &[ReaderConfig],
        others: &[PortalConfig],
    ) -> Result<PortalConfig, String> {
        check_name(&self.name)?;
        if !(1..=PortalConfig::MOST_READERS).contains(&self.readers.len()) {
            return Err(format!("a portal has 1 to {} readers", PortalConfig::MOST_READERS));
        }
        if others.iter().any(|other| other.name == self.name) {
            return Err(format!("two portals are called {:?}", self.name));
        }
        let mut all =
            others.iter().flat_map(|other| &other.readers).chain(&self.readers).duplicates();
        if let Some(name) = all.next() {
            return Err(format!(
                "the reader {name:?} is named twice, and can be in one portal only"
            ));
        }
        let own = self.readers.iter().map(|name| {
            let found = readers.iter().find(|reader| reader.name == *name);
            found.ok_or_else(|| format!("there is no reader called {name:?}"))
        });
        let own: Vec<_> = own.try_collect()?;
        if let Some(reader) = own.iter().find(|reader| reader.direction.is_card()) {
            return Err(format!("{:?} is a card reader, which no pallet passes", reader.name));
        }

        let eye = self.eye.as_ref().map(|eye| {
            let text = eye.as_str().map_or_else(|| eye.to_string(), String::from);
            text.parse::<PortLevel>().map_err(|cause| format!("eye: {cause}"))
        });
        let usual = PortalConfig::new(self.name.clone(), self.readers.clone(), eye.transpose()?);
        let or = |given: Option<Period>, usual| given.map_or(usual, |period| period.0);
        let portal = PortalConfig {
            wired_to: self.wired_to.clone().unwrap_or_else(|| usual.wired_to.clone()),
            green: self.green.map(NonZeroU16::get),
            red: self.red.map(NonZeroU16::get),
            gap: or(self.gap, usual.gap),
            longest: or(self.longest, usual.longest),
            lamp_time: or(self.lamp_time, usual.lamp_time),
            simulated: own.iter().any(|reader| reader.direction.address().is_none()),
            ..usual
        };
        let wired = own.iter().find(|reader| reader.name == portal.wired_to);
        let wired = wired.ok_or("wired_to must name one of the portal's readers")?;
        check_lamps(&portal, wired)?;
        if portal.gap >= portal.longest || portal.gap.is_zero() && portal.eye.is_none() {
            return Err(
                "gap must be shorter than longest and, without an eye, more than zero".into()
            );
        }
        Ok(portal)
    }
}

fn check_lamps(portal: &PortalConfig, wired: &ReaderConfig) -> Result<(), String> {
    let lamps = [portal.green, portal.red];
    if portal.green.is_some() && portal.green == portal.red {
        return Err("green and red must be two outputs".into());
    }
    if let Some(rule) = wired.alarms.iter().find(|rule| lamps.contains(&Some(rule.port))) {
        return Err(format!("a [[rule]] raises output {} of {:?} too", rule.port, wired.name));
    }
    if portal.lamp_time.is_zero() || portal.lamp_time > LONGEST_LAMP {
        return Err("lamp_time is more than zero, and at most 10m".into());
    }
    Ok(())
}
