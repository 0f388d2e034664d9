//! Where tags were last seen, as a site's gateways tell each other.

use std::sync::Arc;
use std::time::SystemTime;

use itertools::Itertools;
use tagvouch_gen2::Epc;

use crate::store::{Access, PAGE};
use crate::{Error, Registry};

/// The last time that a tag was seen at one place.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LastSeen {
    pub place: Arc<str>,
    pub reader: Arc<str>,
    pub time: SystemTime,
}

impl Registry {
    /// Stores sightings, at most one for each tag and place, and gives all that are stored of those
    /// tags. Writers take turns, so of two gateways that see one tag at once, the later learns of it.
    pub fn exchange_sightings(
        &self,
        new: &[(Epc, LastSeen)],
    ) -> Result<Vec<(Epc, LastSeen)>, Error> {
        let transaction = self.store.begin(Access::Write)?;
        let store = "INSERT INTO sightings VALUES {} ON CONFLICT (epc, place) DO UPDATE
            SET time = excluded.time, reader = excluded.reader WHERE excluded.time > sightings.time";
        let mut stored = Vec::new();
        for page in new.chunks(PAGE) {
            let rows = page.iter().map(|(epc, LastSeen { place, reader, time })| {
                [epc.as_bytes().into(), place[..].into(), (*time).into(), reader[..].into()]
            });
            transaction.execute_for(store, &Vec::from_iter(rows))?;
            let epcs = page.iter().map(|(epc, _)| epc).unique().map(|epc| [epc.as_bytes().into()]);
            transaction.run(|connection| {
                let sql = "SELECT * FROM sightings WHERE epc IN ({})";
                connection.for_rows(sql, &Vec::from_iter(epcs), &mut |row| {
                    let [place, reader] = [row.get::<String>(1)?, row.get(3)?].map(Arc::from);
                    stored.push((row.epc(0)?, LastSeen { place, reader, time: row.time(2)? }));
                    Ok(())
                })
            })?;
        }
        transaction.commit().map(|()| stored)
    }
}
