//! The serials that encoding lines have given out. Each is stored before its tag is touched, and
//! never removed, so no serial is used twice and a tag that was cut short is known when it returns.

use tagvouch_auth::Scheme;
use tagvouch_gen2::Epc;
use tagvouch_gen2::gs1::Product;

use crate::store::sql::Row;
use crate::store::{Access, Transaction};
use crate::{Error, Registry};

/// A serial that a chip has been given, and is not enrolled with yet.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reservation {
    pub epc: Epc,
    pub gtin: String,
    pub scheme: String,
}

impl Registry {
    /// What the chip with this TID was being made into, unless that was finished.
    pub fn unfinished(&self, tid: &[u8]) -> Result<Option<Reservation>, Error> {
        self.store.begin(Access::LookUp)?.unfinished(tid)
    }

    /// The highest serial among a product's enrolled tags.
    pub fn last_enrolled(&self, product: &Product) -> Result<Option<u64>, Error> {
        self.store.begin(Access::LookUp)?.last_enrolled(product)
    }

    /// Gives a chip the serial after the highest that has been given out or enrolled, and at least
    /// `first`. A chip that has an [unfinished](Self::unfinished) one keeps it.
    pub fn reserve(
        &self,
        tid: &[u8],
        product: &Product,
        scheme: &dyn Scheme,
        first: u64,
    ) -> Result<Reservation, Error> {
        let transaction = self.store.begin(Access::Write)?;
        if let Some(reservation) = transaction.unfinished(tid)? {
            return Ok(reservation);
        }
        let (gtin, scheme) = (product.gtin(), scheme.name());
        let serial = transaction.last_serial(product)?.map_or(first, |last| first.max(last + 1));
        let epc = product.epc(serial).ok_or_else(|| Error::NoSerialLeft(gtin.into()))?;
        let values = [
            gtin.into(),
            serial.cast_signed().into(),
            tid.into(),
            epc.as_bytes().into(),
            scheme.into(),
        ];
        transaction.execute("INSERT INTO serials VALUES (?1, ?2, ?3, ?4, ?5)", &values)?;
        transaction.commit().map(|()| Reservation { epc, gtin: gtin.into(), scheme: scheme.into() })
    }
}

impl Transaction<'_> {
    fn unfinished(&self, tid: &[u8]) -> Result<Option<Reservation>, Error> {
        let sql = "SELECT epc, gtin, scheme FROM serials WHERE tid = ?1
            AND NOT EXISTS (SELECT 1 FROM tags WHERE tags.epc = serials.epc)";
        let read =
            |row: Row| Ok(Reservation { epc: row.epc(0)?, gtin: row.get(1)?, scheme: row.get(2)? });
        Ok(self.query(sql, &[tid.into()], read)?.pop())
    }

    fn last_serial(&self, product: &Product) -> Result<Option<u64>, Error> {
        let given = "SELECT serial FROM serials WHERE gtin = ?1 ORDER BY serial DESC LIMIT 1";
        let serial = |row: Row| row.get(0).map(i64::cast_unsigned);
        let last_given = self.query(given, &[product.gtin().into()], serial)?.pop();
        Ok(last_given.max(self.last_enrolled(product)?))
    }

    fn last_enrolled(&self, product: &Product) -> Result<Option<u64>, Error> {
        let mut serials = Vec::new();
        let enrolled = "SELECT epc FROM tags WHERE epc BETWEEN ?1 AND ?2 AND length(epc) = 12
            ORDER BY epc DESC LIMIT 1";
        for range in product.ranges() {
            let ends = [range.start(), range.end()].map(|epc| epc.as_bytes().into());
            let last = self.query(enrolled, &ends, |row| row.epc(0))?;
            serials.extend(last.iter().map(Product::serial_of));
        }
        Ok(serials.into_iter().max())
    }
}
