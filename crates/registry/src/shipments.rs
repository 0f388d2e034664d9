//! Shipments: their lists, and what the site's gateways have found of them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use tagvouch_gen2::Epc;
use tagvouch_model::{Finding, Findings, Item, Report, Verdict, format_time};
use tagvouch_text::counted;

use crate::store::sql::{Fault, Row, Value};
use crate::store::{Access, PAGE, Transaction};
use crate::{Action, Error, Registry};

const MAX_NAME_CHARS: usize = 128;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Shipment {
    pub id: i64,
    pub name: String,
    /// When it got its present list.
    pub added: SystemTime,
    pub items: u64,
    pub closed: Option<SystemTime>,
}

/// News of one shipment, from one gateway.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Progress {
    Listed(Epc, Finding),
    /// A tag that is not on the list came with this pallet, or with the items that have none.
    Unlisted(Epc, Finding, Option<Arc<str>>),
    /// This pallet has passed, so the extra tags that came with it earlier have been taken off.
    Passed(Option<Arc<str>>),
}

impl Shipment {
    /// Its line in a list of shipments.
    pub fn overview(&self, report: &Report) -> serde_json::Value {
        serde_json::json!({
            "name": self.name,
            "added": format_time(self.added),
            "closed": self.closed.map(format_time),
            "items": self.items,
            "passed": report.passed(),
            "summary": report.summary(),
        })
    }
}

impl Registry {
    /// Opens a shipment. With `replace`, an open one of this name gets the new list, and keeps
    /// what has been seen.
    pub fn add_shipment(&self, name: &str, items: &[Item], replace: bool) -> Result<(), Error> {
        let is_plain = name == name.trim() && !name.contains(char::is_control);
        if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) || !is_plain {
            let rule = "a shipment's name has 1 to 128 characters, and no space at either end";
            return Err(Error::BadText(rule));
        }
        let transaction = self.store.begin(Access::Write)?;
        let id = match transaction.shipment(name) {
            Ok(Shipment { closed: Some(_), .. }) => return Err(Error::Closed(name.into())),
            Ok(_) if !replace => return Err(Error::NameTaken("shipment", name.into())),
            Ok(old) => transaction.regroup_findings(&old, items).map(|()| old.id)?,
            Err(Error::NoSuch(..)) => rand::random(),
            Err(error) => return Err(error),
        };
        let sql = "INSERT INTO shipments VALUES (?1, ?2, ?3, ?4, 0)
            ON CONFLICT (id) DO UPDATE SET added = excluded.added, items = excluded.items";
        let count = items.len() as i64;
        transaction
            .execute(sql, &[id.into(), name.into(), SystemTime::now().into(), count.into()])?;
        transaction.execute("DELETE FROM items WHERE shipment = ?1", &[id.into()])?;
        for (start, page) in (0..).step_by(PAGE).zip(items.chunks(PAGE)) {
            let rows = (start..).zip(page).map(|(line, Item { epc, label, pallet })| {
                let (label, pallet) =
                    (Value::Text(label.as_deref()), Value::Text(pallet.as_deref()));
                [id.into(), Value::Int(line), epc.as_bytes().into(), label, pallet]
            });
            transaction.execute_for("INSERT INTO items VALUES {}", &Vec::from_iter(rows))?;
        }
        let detail = format!("{name}, with {}", counted(items.len() as u64, "item"));
        transaction.audit(&self.author, Action::ShipmentAdd, &detail)?;
        transaction.commit()
    }

    /// Freezes a shipment's report. Gateways no longer expect its items.
    pub fn close_shipment(&self, name: &str) -> Result<Report, Error> {
        let transaction = self.store.begin(Access::Write)?;
        transaction.lock_states()?;
        let shipment = transaction.shipment(name)?;
        let report = transaction.report(&shipment)?;
        if shipment.closed.is_none() {
            let revoked = transaction.revoked_since_passing(&shipment)?.into_iter();
            let news = Vec::from_iter(revoked.map(|(epc, it)| Progress::Listed(epc, it)));
            news.chunks(PAGE).try_for_each(|page| transaction.merge_findings(shipment.id, page))?;
            let sql = "UPDATE shipments SET closed = ?1 WHERE id = ?2";
            transaction.execute(sql, &[SystemTime::now().into(), shipment.id.into()])?;
            let detail = format!("{name}: {}", report.summary());
            transaction.audit(&self.author, Action::ShipmentClose, &detail)?;
        }
        transaction.commit().map(|()| report)
    }

    /// Every shipment, newest first.
    pub fn shipments(&self) -> Result<Vec<Shipment>, Error> {
        self.store.begin(Access::Scan)?.shipments("ORDER BY added DESC", &[])
    }

    /// The open ones, newest first.
    pub fn open_shipments(&self) -> Result<Vec<Shipment>, Error> {
        self.store.begin(Access::LookUp)?.shipments("WHERE closed = 0 ORDER BY added DESC", &[])
    }

    pub fn shipment_items(&self, shipment: &Shipment) -> Result<Vec<Item>, Error> {
        self.store.begin(Access::Scan)?.items(shipment)
    }

    pub fn shipment_report(&self, name: &str) -> Result<Report, Error> {
        let transaction = self.store.begin(Access::Scan)?;
        transaction.report(&transaction.shipment(name)?)
    }

    /// Adds a gateway's news, in its order, to what all have found of the shipment with this id. A
    /// shipment that has been closed takes none.
    pub fn record_progress(&self, shipment: i64, news: &[Progress]) -> Result<(), Error> {
        let transaction = self.store.begin(Access::WriteState)?;
        if transaction.shipments("WHERE id = ?1 AND closed = 0", &[shipment.into()])?.is_empty() {
            return Ok(());
        }
        let is_finding = |one: &Progress| !matches!(one, Progress::Passed(_));
        for run in news.chunk_by(|one, next| is_finding(one) && is_finding(next)) {
            if let [Progress::Passed(pallet)] = run {
                let sql = "DELETE FROM findings WHERE shipment = ?1 AND beside = ?2
                    AND verdict NOT IN ('counterfeit', 'revoked')";
                transaction.execute(sql, &[shipment.into(), beside(pallet).into()])?;
            } else {
                transaction.merge_findings(shipment, run)?;
            }
        }
        transaction.commit()
    }
}

impl Transaction<'_> {
    fn shipments(&self, clause: &str, values: &[Value]) -> Result<Vec<Shipment>, Error> {
        self.query(&format!("SELECT * FROM shipments {clause}"), values, |row| {
            Ok(Shipment {
                id: row.get(0)?,
                name: row.get(1)?,
                added: row.time(2)?,
                items: row.get::<i64>(3)?.cast_unsigned(),
                closed: Some(row.time(4)?).filter(|time| *time != SystemTime::UNIX_EPOCH),
            })
        })
    }

    pub(crate) fn shipment(&self, name: &str) -> Result<Shipment, Error> {
        // PostgreSQL refuses text with a zero byte, which no name has.
        let found =
            self.shipments("WHERE name = ?1", &[name.replace('\0', "\n")[..].into()])?.pop();
        found.ok_or_else(|| Error::NoSuch("shipment", name.into()))
    }

    fn items(&self, shipment: &Shipment) -> Result<Vec<Item>, Error> {
        let sql = "SELECT epc, label, pallet FROM items WHERE shipment = ?1 ORDER BY line";
        self.query(sql, &[shipment.id.into()], |row| {
            Ok(Item { epc: row.epc(0)?, label: row.get(1)?, pallet: row.text(2)?.map(Arc::from) })
        })
    }

    fn report(&self, shipment: &Shipment) -> Result<Report, Error> {
        let (sql, mut findings) =
            ("SELECT * FROM findings WHERE shipment = ?1", Findings::default());
        findings.extend(self.query(sql, &[shipment.id.into()], read_finding)?);
        if shipment.closed.is_none() {
            findings.extend(self.revoked_since_passing(shipment)?);
        }
        let report = Report::new(self.items(shipment)?, findings);
        Ok(Report { shipment: Some(shipment.name.clone()), ..report })
    }

    /// Fits what has been seen to a new list. A tag that leaves the list is extra to the pallet
    /// that it came with, under that pallet's new name. If the whole pallet leaves, it is forgotten.
    fn regroup_findings(&self, shipment: &Shipment, new: &[Item]) -> Result<(), Error> {
        self.lock_states()?;
        let old = self.items(shipment)?;
        let (was_on, is_on) = (pallets_by_epc(&old), pallets_by_epc(new));
        let successor = |item: &Item| Some((was_on[&item.epc], *is_on.get(&item.epc)?));
        let successors: HashMap<_, _> = old.iter().rev().filter_map(successor).collect();

        let read = |row: Row| Ok((row.text(7)?.map(String::from), read_finding(row)?));
        let sql = "SELECT * FROM findings WHERE shipment = ?1";
        let (mut stale, mut news) = (Vec::new(), Vec::new());
        for (came_with, (epc, finding)) in self.query(sql, &[shipment.id.into()], read)? {
            let pallet = came_with.as_deref().or(was_on.get(&epc).copied());
            match (is_on.contains_key(&epc), pallet.and_then(|it| successors.get(it))) {
                (true, _) if came_with.is_none() => continue,
                (true, _) => news.push(Progress::Listed(epc, finding)),
                (false, Some(&it)) => news.push(Progress::Unlisted(epc, finding, Some(it.into()))),
                (false, None) if finding.verdict.is_alarm() => continue,
                (false, None) => {}
            }
            stale.push(epc);
        }
        let stale = Vec::from_iter(stale.iter().map(|epc| [epc.as_bytes().into()]));
        let sql =
            format!("DELETE FROM findings WHERE shipment = {} AND epc IN ({{}})", shipment.id);
        self.execute_for(&sql, &stale)?;
        news.chunks(PAGE).try_for_each(|page| self.merge_findings(shipment.id, page))
    }

    /// No reader need see such an item again, and yet the shipment must not pass.
    fn revoked_since_passing(&self, shipment: &Shipment) -> Result<Vec<(Epc, Finding)>, Error> {
        let sql = "SELECT findings.* FROM findings JOIN tags USING (epc) WHERE shipment = ?1
            AND beside IS NULL AND verdict IN ('genuine', 'identified') AND revoked";
        self.query(sql, &[shipment.id.into()], |row| {
            let (epc, passed) = read_finding(row)?;
            let reason = "it passed, and has been revoked since".into();
            Ok((epc, Finding { verdict: Verdict::Revoked, reason, ..passed }))
        })
    }

    fn merge_findings(&self, shipment: i64, news: &[Progress]) -> Result<(), Error> {
        let news = Vec::from_iter(news.iter().filter_map(|one| match one {
            Progress::Listed(epc, finding) => Some((epc, finding, None)),
            Progress::Unlisted(epc, finding, pallet) => Some((epc, finding, Some(beside(pallet)))),
            Progress::Passed(_) => None,
        }));
        let keys = Vec::from_iter(news.iter().map(|(epc, ..)| [epc.as_bytes().into()]));
        let sql = format!("SELECT * FROM findings WHERE shipment = {shipment} AND epc IN ({{}})");
        let mut stored = HashMap::new();
        self.run(|connection| {
            connection
                .for_rows(&sql, &keys, &mut |row| read_finding(row).map(|it| stored.extend([it])))
        })?;
        let mut changed = HashMap::<&Epc, (&Finding, Option<&str>)>::new();
        for (epc, finding, beside) in news {
            let old = changed.get(epc).map(|(old, _)| *old).or(stored.get(epc));
            if old.is_none_or(|old| finding.replaces(old)) {
                changed.insert(epc, (finding, beside));
            }
        }
        let rows = changed.iter().map(|(epc, (finding, beside))| {
            [
                shipment.into(),
                epc.as_bytes().into(),
                finding.verdict.name().into(),
                finding.time.into(),
                finding.reader[..].into(),
                finding.reason[..].into(),
                Value::Text(finding.label.as_deref()),
                Value::Text(*beside),
            ]
        });
        let sql = "INSERT INTO findings VALUES {} ON CONFLICT (shipment, epc) DO UPDATE SET
            verdict = excluded.verdict, time = excluded.time, reader = excluded.reader,
            reason = excluded.reason, label = excluded.label, beside = excluded.beside";
        self.execute_for(sql, &Vec::from_iter(rows))
    }
}

/// The column `beside` is null for a listed tag, so the items without a pallet are named by "".
fn beside(pallet: &Option<Arc<str>>) -> &str {
    pallet.as_deref().unwrap_or_default()
}

fn pallets_by_epc(items: &[Item]) -> HashMap<Epc, &str> {
    items.iter().map(|item| (item.epc, beside(&item.pallet))).collect()
}

fn read_finding(row: Row) -> Result<(Epc, Finding), Fault> {
    let finding = Finding {
        verdict: row.get::<String>(2)?.parse().map_err(Fault::other)?,
        time: row.time(3)?,
        reader: row.get::<String>(4)?.into(),
        reason: row.get(5)?,
        label: row.get(6)?,
    };
    Ok((row.epc(1)?, finding))
}
