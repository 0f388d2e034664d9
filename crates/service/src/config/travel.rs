//! The `[[travel]]` tables.

use std::sync::Arc;

use serde::Deserialize;
use tagvouch_gateway::places::Travel;

use super::reader::check_name;
use super::values::Period;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TravelTable {
    between: Vec<Arc<str>>,
    least: Period,
}

impl TravelTable {
    /// Checks it against the tables before it. Its places may be other gateways'.
    pub(super) fn read(&self, others: &[Travel]) -> Result<Travel, String> {
        self.between.iter().try_for_each(|place| check_name(place))?;
        let between = <[_; 2]>::try_from(self.between.clone()).ok().filter(|[a, b]| a != b);
        let between = between.ok_or("between names two different places")?;
        if others.iter().any(|other| between.iter().all(|place| other.between.contains(place))) {
            return Err(format!(
                "the way between {:?} and {:?} is given twice",
                between[0], between[1]
            ));
        }
        if self.least.0.is_zero() {
            return Err("least is more than zero".into());
        }
        Ok(Travel { between, least: self.least.0 })
    }
}

pub(super) fn check_place(place: &Arc<str>, travels: &[Travel]) -> Result<(), String> {
    if travels.iter().any(|travel| travel.between.contains(place)) {
        return Ok(());
    }
    Err(format!("no [[travel]] names the place {place:?}, so nothing would be checked"))
}
