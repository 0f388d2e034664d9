//! A table in PostgreSQL, in which an event that comes twice is stored once.

use std::path::PathBuf;

use itertools::Itertools;
use serde::Deserialize;
use tagvouch_postgres::{Server, explain};
use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::common::kind::{
    Destination, Events, KeyGroup, Keys, Kind, MAX_BATCH, Parsed, Period, Settings, SinkBox,
};
use super::common::net::{self, CLOSED};
use super::common::url::Url;
use crate::files::Unflushed;
use crate::{Batch, ConfigError, Limits, Sink, SinkError};

pub(super) const KIND: Kind = Kind {
    name: "postgres",
    schemes: &["postgres", "postgresql"],
    form: "postgres://USER@HOST/DATABASE",
    keys: &[KeyGroup::of::<PostgresKeys>()],
    parse: PostgresSettings::parse,
};

/// PostgreSQL cuts a longer name short.
const MAX_NAME_LEN: usize = 63;

/// The table for one kind of event, whose JSON fields are its columns.
struct Shape {
    default_name: &'static str,
    columns: &'static str,
    index: &'static str,
}

const VERDICTS: Shape = Shape {
    default_name: "tagvouch_events",
    columns: "id uuid, time timestamptz, reader text, antenna integer, rssi_dbm double precision, \
        epc text, uri text, label text, scheme text, verdict text, reason text, tid text",
    index: "epc, time",
};

const PASSES: Shape = Shape {
    default_name: "tagvouch_passes",
    columns: "id uuid, time timestamptz, portal text, began timestamptz, result text, reason text, \
        shipment text, pallet text, listed integer, counts jsonb, epcs jsonb",
    index: "shipment, time",
};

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

#[derive(Clone, PartialEq)]
struct PostgresSettings {
    server: Server,
    table: Option<String>,
    timeout: Option<Period>,
    events: Events,
}

#[derive(Deserialize)]
struct PostgresKeys {
    timeout: Option<Period>,
    ca: Option<PathBuf>,
    password_file: Option<PathBuf>,
    password_env: Option<String>,
    table: Option<String>,
}

struct PostgresSink {
    settings: PostgresSettings,
    table: Option<Table>,
}

struct Table {
    client: Client,
    /// Quoted for SQL.
    name: String,
    shape: &'static Shape,
    marks_simulated: bool,
}

impl PostgresSettings {
    fn parse(url: &Url<'_>, keys: &Keys) -> Parsed {
        let mut server = Server::parse(url.text)?;
        let PostgresKeys { timeout, ca, password_file, password_env, table } = keys.get()?;
        server.password_file = password_file;
        server.password_env = password_env;
        server.ca = ca.or(server.ca);
        Ok(Box::new(Self { server, table, timeout, events: keys.events()? }))
    }

    fn shape(&self) -> &'static Shape {
        if self.events == Events::Passes { &PASSES } else { &VERDICTS }
    }

    fn quoted_table(&self) -> Result<String, ConfigError> {
        let names: Vec<_> =
            self.table.as_deref().unwrap_or(self.shape().default_name).split('.').collect();
        let fits = |name: &&str| (1..=MAX_NAME_LEN).contains(&name.len()) && !name.contains('\0');
        if names.len() > 2 || !names.iter().all(fits) {
            let rule = "is NAME or SCHEMA.NAME, each of 1 to 63 bytes";
            return Err(ConfigError::BadValue { key: "table", rule });
        }
        Ok(names.iter().map(|name| format!("\"{}\"", name.replace('"', "\"\""))).join("."))
    }
}

impl Settings for PostgresSettings {
    fn destination(&self) -> Destination<'_> {
        let table = self.table.as_deref().unwrap_or_default();
        Destination::Remote { address: self.server.to_string(), table }
    }

    fn paths(&mut self) -> Vec<&mut PathBuf> {
        self.server.ca.iter_mut().chain(&mut self.server.password_file).collect()
    }

    fn check(&self) -> Result<(), ConfigError> {
        self.quoted_table()?;
        Ok(self.server.connector().map(drop)?)
    }

    fn sink(&self, _: &Unflushed) -> SinkBox {
        Box::new(PostgresSink { settings: self.clone(), table: None })
    }
}

impl Sink for PostgresSink {
    async fn connect(&mut self) -> Result<(), SinkError> {
        let name = self.settings.quoted_table()?;
        let client = self.settings.server.connector()?.connect().await?;
        let mut table =
            Table { client, name, shape: self.settings.shape(), marks_simulated: false };
        table.prepare().await.map_err(|error| explain(&error))?;
        // Real events need no new column, and the first simulated one tries again.
        let _ = table.migrate().await;
        // Shows a missing column or right now, and not only with the first event.
        table.insert("[]").await.map_err(|error| explain(&error))?;
        self.table = Some(table);
        Ok(())
    }

    fn disconnect(&mut self) {
        self.table = None;
    }

    async fn send(&mut self, batch: &Batch<'_>) -> Result<(), SinkError> {
        let table = self.table.as_mut().ok_or(CLOSED)?;
        if !table.marks_simulated && batch.envelopes()?.iter().any(|event| event.simulated) {
            table.migrate().await.map_err(|error| explain(&error))?;
            if !table.marks_simulated {
                return Err(SinkError::refused(format!(
                    "it is simulated, and would pass for real in this table; its owner can run \
                     ALTER TABLE {} ADD COLUMN {SIMULATED} and let this user insert into that",
                    table.name
                )));
            }
        }
        table.insert(&batch.json_array()).await.map_err(|error| match error.code() {
            Some(state) if REFUSALS.iter().any(|class| state.code().starts_with(class)) => {
                SinkError::refused(explain(&error))
            }
            _ => explain(&error).into(),
        })
    }

    fn limits(&self) -> Limits {
        net::limits(MAX_BATCH, self.settings.timeout)
    }
}

impl Table {
    /// Asks before it creates, so that a user who may only insert can use a table that is there.
    async fn prepare(&self) -> Result<(), tokio_postgres::Error> {
        let Self { client, name: table, shape: Shape { columns, index, .. }, .. } = self;
        client.batch_execute(DURABLE_COMMITS).await?;
        let missing = "SELECT WHERE to_regclass($1) IS NULL";
        if client.query_typed(missing, &[(table, Type::TEXT)]).await?.is_empty() {
            return Ok(());
        }
        let create = format!("CREATE TABLE {table} ({columns}, {SIMULATED}, PRIMARY KEY (id))");
        client.batch_execute(&format!("{create}; CREATE INDEX ON {table} ({index})")).await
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
        let columns = self.shape.columns;
        let names = columns.split(", ").filter_map(|column| column.split(' ').next()).join(", ");
        let (more_names, more_values) =
            if self.marks_simulated { (", simulated", ", simulated IS TRUE") } else { ("", "") };
        let insert = format!(
            "INSERT INTO {} ({names}{more_names}) SELECT {names}{more_values} \
             FROM json_to_recordset($1::json) AS event({columns}, simulated boolean) \
             ON CONFLICT (id) DO NOTHING",
            self.name
        );
        self.client.query_typed(&insert, &[(&events, Type::TEXT)]).await.map(drop)
    }
}
