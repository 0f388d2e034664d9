//! Copying the tables that hold no keys, row for row.

use super::sql::{Fault, Row, Value};
use super::{PAGE, Transaction};
use crate::Error;
use Cell::{Bytes, Int, Text};

/// A value that outlives its row. An empty one says what type a column has.
#[derive(Clone)]
enum Cell {
    Int(i64),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
}

const INT: Cell = Int(0);
const TEXT: Cell = Text(None);
const BYTES: Cell = Bytes(None);

impl Transaction<'_> {
    /// Adds the entries of the other's audit trail that this one lacks.
    pub(crate) fn merge_audit(&self, source: &Transaction) -> Result<(), Error> {
        self.copy(source, "audit", "time, id", [INT, BYTES, TEXT, TEXT, TEXT, BYTES, TEXT, TEXT])
    }

    /// Adds the serials that the other has given out, so that neither's are given out again.
    pub(crate) fn merge_serials(&self, source: &Transaction) -> Result<(), Error> {
        self.copy(source, "serials", "gtin, serial", [TEXT, INT, BYTES, BYTES, TEXT])
    }

    /// Replaces the tokens, the acknowledgements, the shipments and the sightings with the other's.
    pub(crate) fn copy_records(&self, source: &Transaction) -> Result<(), Error> {
        for table in ["tokens", "acknowledgements", "shipments", "items", "findings", "sightings"] {
            self.execute(&format!("DELETE FROM {table}"), &[])?;
        }
        self.copy(source, "tokens", "name, added", [TEXT, INT, TEXT, BYTES, TEXT])?;
        self.copy(source, "acknowledgements", "epc, time", [BYTES, INT])?;
        self.copy(source, "sightings", "epc, place", [BYTES, TEXT, INT, TEXT])?;
        self.copy(source, "shipments", "id, name", [INT, TEXT, INT, INT, INT])?;
        self.copy(source, "items", "shipment, line", [INT, INT, BYTES, TEXT, TEXT])?;
        let columns = [INT, BYTES, TEXT, INT, TEXT, TEXT, TEXT, TEXT];
        self.copy(source, "findings", "shipment, epc", columns)
    }

    /// `key` names the first two columns, by which the table is read in pages.
    fn copy<const WIDTH: usize>(
        &self,
        source: &Transaction,
        table: &str,
        key: &str,
        columns: [Cell; WIDTH],
    ) -> Result<(), Error> {
        if source.store.version == 1 {
            return Ok(());
        }
        let read = |row: Row| {
            let mut cells = columns.clone();
            cells.iter_mut().enumerate().try_for_each(|(at, cell)| cell.fill(&row, at))?;
            Ok(cells)
        };
        let insert = format!("INSERT INTO {table} VALUES {{}} ON CONFLICT DO NOTHING");
        let mut after: Vec<Cell> = Vec::new();
        loop {
            let rest =
                if after.is_empty() { String::new() } else { format!("WHERE ({key}) > (?1, ?2)") };
            let select = format!("SELECT * FROM {table} {rest} ORDER BY {key} LIMIT {PAGE}");
            let values = Vec::from_iter(after.iter().map(Cell::value));
            let page = source.run(|connection| connection.all(&select, &values, read))?;
            let Some(last) = page.last() else { return Ok(()) };
            after = last[..2].to_vec();
            let rows = Vec::from_iter(page.iter().map(|row| row.each_ref().map(Cell::value)));
            self.execute_for(&insert, &rows)?;
        }
    }
}

impl Cell {
    fn fill(&mut self, row: &Row, column: usize) -> Result<(), Fault> {
        *self = match self {
            Int(_) => Int(row.get(column)?),
            Text(_) => Text(row.get(column)?),
            Bytes(_) => Bytes(row.get(column)?),
        };
        Ok(())
    }

    fn value(&self) -> Value<'_> {
        match self {
            Int(number) => Value::Int(*number),
            Text(text) => Value::Text(text.as_deref()),
            Bytes(bytes) => Value::Bytes(bytes.as_deref()),
        }
    }
}
