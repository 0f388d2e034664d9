//! Which alarms somebody has seen to. The alarms themselves are verdicts in the history.

use std::collections::HashMap;
use std::time::SystemTime;

use tagvouch_gen2::Epc;

use crate::store::{Access, PAGE};
use crate::{Action, Error, Registry};

impl Registry {
    /// Acknowledges each tag's alarms up to its time.
    pub fn acknowledge(&self, alarms: &HashMap<Epc, SystemTime>) -> Result<(), Error> {
        let transaction = self.store.begin(Access::Write)?;
        let sql = "INSERT INTO acknowledgements VALUES {} ON CONFLICT (epc)
            DO UPDATE SET time = excluded.time WHERE excluded.time > acknowledgements.time";
        for page in Vec::from_iter(alarms).chunks(PAGE) {
            let rows = page.iter().map(|(epc, time)| [epc.as_bytes().into(), (**time).into()]);
            transaction.execute_for(sql, &Vec::from_iter(rows))?;
            let epcs = page.iter().map(|(epc, _)| Some(*epc));
            transaction.audit_each(&self.author, Action::Acknowledge, epcs, None)?;
        }
        transaction.commit()
    }

    /// The time up to which each of these tags' alarms are acknowledged, if any are.
    pub fn acknowledged(&self, epcs: &[Epc]) -> Result<HashMap<Epc, SystemTime>, Error> {
        let rows = Vec::from_iter(epcs.iter().map(|epc| [epc.as_bytes().into()]));
        let (sql, mut found) = ("SELECT * FROM acknowledgements WHERE epc IN ({})", HashMap::new());
        self.store.begin_when_used(Access::LookUp).run(|connection| {
            connection.for_rows(sql, &rows, &mut |row| {
                found.insert(row.epc(0)?, row.time(1)?);
                Ok(())
            })
        })?;
        Ok(found)
    }
}
