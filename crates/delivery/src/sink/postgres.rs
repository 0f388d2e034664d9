//! A table in PostgreSQL, in which an event that comes twice is stored once.

use tagvouch_postgres::{Connector, Server, explain};
use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::{Failure, array, events};
use crate::config::Keys;

const DEFAULT_TABLE: &str = "tagvouch_events";
/// PostgreSQL cuts a longer name short.
const MAX_NAME_LEN: usize = 63;

const COLUMNS: &str = "id uuid, time timestamptz, reader text, antenna integer, \
    rssi_dbm double precision, epc text, uri text, label text, scheme text, verdict text, \
    reason text, tid text";

/// Tables that release 0.1 made lack this column.
const SIMULATED: &str = "simulated boolean NOT NULL DEFAULT false";

/// Whether we may insert into that column, and whether we could add it.
const SIMULATED_RIGHTS: &str = "SELECT \
    attnum IS NOT NULL AND has_column_privilege(pg_class.oid, attnum, 'INSERT'), \
    attnum IS NULL AND relkind IN ('r', 'p') AND pg_has_role(relowner, 'USAGE') \
    FROM pg_class LEFT JOIN pg_attribute ON attrelid = pg_class.oid AND attname = 'simulated' \
    WHERE pg_class.oid = to_regclass($1)";

/// While a change of the table waits behind a long query, every other query waits behind it.
const SHORT_WAIT: &str = "SET LOCAL lock_timeout = '2s'";

/// With it off, a commit is acknowledged before it is on disk.
const DURABLE_COMMITS: &str = "SELECT set_config('synchronous_commit', 'on', false) \
    WHERE current_setting('synchronous_commit') = 'off'";

/// The classes of error that blame a row: bad data, a broken constraint, a size limit.
const REFUSALS: [&str; 3] = ["22", "23", "54"];

pub(crate) struct Settings {
    connector: Connector,
    /// Quoted for SQL.
    table: String,
}

pub(crate) struct Table {
    client: Client,
    /// Quoted for SQL.
    name: String,
    marks_simulated: bool,
}

impl Settings {
    pub(super) fn new(server: &Server, keys: &Keys) -> Result<Self, String> {
        let mut server = server.clone();
        server.password_file.clone_from(&keys.password_file);
        server.password_env.clone_from(&keys.password_env);
        server.ca = keys.ca.clone().or(server.ca);
        let names: Vec<_> = keys.table.as_deref().unwrap_or(DEFAULT_TABLE).split('.').collect();
        let fits = |name: &&str| (1..=MAX_NAME_LEN).contains(&name.len()) && !name.contains('\0');
        if names.len() > 2 || !names.iter().all(fits) {
            return Err(format!(
                "`table` is NAME or SCHEMA.NAME, each of 1 to {MAX_NAME_LEN} bytes"
            ));
        }
        let quoted = names.iter().map(|name| format!("\"{}\"", name.replace('"', "\"\"")));
        let connector = server.connector().map_err(|error| error.to_string())?;
        Ok(Self { connector, table: quoted.collect::<Vec<_>>().join(".") })
    }

    pub(super) async fn connect(self) -> Result<Table, Failure> {
        let client = self.connector.connect().await.map_err(|error| error.to_string())?;
        self.prepare(&client).await.map_err(|error| explain(&error))?;
        let mut table = Table { client, name: self.table, marks_simulated: false };
        // Real events need no new column, and the first simulated one tries again.
        let _ = table.migrate().await;
        // Shows a missing column or right now, and not only with the first event.
        table.insert("[]").await.map_err(|error| explain(&error))?;
        Ok(table)
    }

    /// Asks before it creates, so that a user who may only insert can use a table that is there.
    async fn prepare(&self, client: &Client) -> Result<(), tokio_postgres::Error> {
        client.batch_execute(DURABLE_COMMITS).await?;
        let table = &self.table;
        let missing = "SELECT WHERE to_regclass($1) IS NULL";
        if client.query_typed(missing, &[(table, Type::TEXT)]).await?.is_empty() {
            return Ok(());
        }
        let create = format!("CREATE TABLE {table} ({COLUMNS}, {SIMULATED}, PRIMARY KEY (id))");
        client.batch_execute(&format!("{create}; CREATE INDEX ON {table} (epc, time)")).await
    }
}

impl Table {
    pub(super) async fn send(&mut self, lines: &[u8]) -> Result<(), Failure> {
        if !self.marks_simulated && events(lines)?.iter().any(|(_, event)| event.simulated) {
            self.migrate().await.map_err(|error| explain(&error))?;
            if !self.marks_simulated {
                return Err(Failure::Refused(format!(
                    "it is simulated, and would pass for real in this table; its owner can run \
                     ALTER TABLE {} ADD COLUMN {SIMULATED} and let this user insert into that",
                    self.name
                )));
            }
        }
        self.insert(&array(lines)).await.map_err(|error| match error.code() {
            Some(state) if REFUSALS.iter().any(|class| state.code().starts_with(class)) => {
                Failure::Refused(explain(&error))
            }
            _ => Failure::Broken(explain(&error)),
        })
    }

    /// Adds the column `simulated` if it is missing and we may.
    async fn migrate(&mut self) -> Result<(), tokio_postgres::Error> {
        let rights = self.client.query_typed(SIMULATED_RIGHTS, &[(&self.name, Type::TEXT)]).await?;
        let Some(rights) = rights.first() else { return Ok(()) };
        let (may_insert, may_add): (bool, bool) = (rights.try_get(0)?, rights.try_get(1)?);
        if may_add {
            let add = format!("ALTER TABLE {} ADD COLUMN IF NOT EXISTS {SIMULATED}", self.name);
            self.client.batch_execute(&format!("{SHORT_WAIT}; {add}")).await?;
        }
        self.marks_simulated = may_insert || may_add;
        Ok(())
    }

    /// `query_typed` reads on to ReadyForQuery, which follows the commit.
    async fn insert(&self, events: &str) -> Result<(), tokio_postgres::Error> {
        let names = COLUMNS.split(", ").filter_map(|column| column.split(' ').next());
        let names = names.collect::<Vec<_>>().join(", ");
        let (more_names, more_values) =
            if self.marks_simulated { (", simulated", ", simulated IS TRUE") } else { ("", "") };
        let insert = format!(
            "INSERT INTO {} ({names}{more_names}) SELECT {names}{more_values} \
             FROM json_to_recordset($1::json) AS event({COLUMNS}, simulated boolean) \
             ON CONFLICT (id) DO NOTHING",
            self.name
        );
        self.client.query_typed(&insert, &[(&events, Type::TEXT)]).await.map(drop)
    }
}
