//! What is particular to PostgreSQL.
//!
//! Each connection's socket is served by a thread of its own, and callers merely sleep until it
//! answers. So they may be inside any runtime, or none.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use tagvouch_postgres::{ConnectError, Connector, explain};
use tokio::sync::oneshot;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Statement};

use super::Access;
use super::sql::{Fault, Row, Value, Visit};

/// Every query has an index that suits it, which the planner would pass over while its statistics
/// lag behind an import. A commit must be on disk before a tag is told of it.
const SESSION: &str = "
    SET search_path = tagvouch_registry; SET plan_cache_mode = force_generic_plan; SET jit = off;
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off;
    SELECT set_config('synchronous_commit', 'on', false)
        WHERE current_setting('synchronous_commit') = 'off'";

/// Batches of each size are statements of their own.
const MOST_STATEMENTS: usize = 64;

pub(crate) struct Connection {
    client: Client,
    statements: RefCell<HashMap<String, Statement>>,
    /// How long the present transaction waits for each answer.
    patience: Cell<Duration>,
    is_stalled: Cell<bool>,
    /// Its drop ends the thread, which closes the socket.
    _alive: oneshot::Sender<()>,
}

struct Unpark(Thread);

impl Connection {
    pub(super) fn open(connector: &Connector, access: Access) -> Result<Self, Fault> {
        let ((report, outcome), (alive, dropped)) = (mpsc::channel(), oneshot::channel());
        let (connector, patience) = (connector.clone(), access.answer_patience());
        let serve = move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let Ok(runtime) = runtime else { return };
            runtime.block_on(async {
                let _ = report.send(connector.connect().await);
                let _ = dropped.await;
                // Time for the goodbye, without which the server logs a complaint.
                tokio::time::sleep(Duration::from_millis(20)).await;
            });
        };
        thread::Builder::new().name("postgres".into()).spawn(serve).map_err(Fault::other)?;
        // Only a gateway in mid-dialogue cannot afford the connector's own limit.
        let limit = if access == Access::WriteState { patience } else { Duration::MAX };
        let client = outcome.recv_timeout(limit).map_err(|_| silence(patience))?;
        let connection = Self {
            client: client.map_err(|error| match error {
                ConnectError::Failed { cause, .. } => Fault::Unavailable(cause),
                other => Fault::other(other),
            })?,
            statements: RefCell::default(),
            patience: patience.into(),
            is_stalled: false.into(),
            _alive: alive,
        };
        connection.batch(SESSION).map(|()| connection)
    }

    /// Makes the tables of format 1, and leaves the transaction open.
    pub(super) fn create(&self) -> Result<(), Fault> {
        let schema = include_str!("postgres.sql");
        self.batch(&format!("BEGIN; {schema} INSERT INTO format VALUES (1)"))
    }

    /// A reader gets a snapshot. A writer first locks a row that all its kind must lock, and then
    /// sees whatever was committed before; so writers' numbers become visible in their order.
    pub(super) fn begin(&self, access: Access) -> Result<(), Fault> {
        self.patience.set(access.answer_patience());
        let lock = match access {
            Access::LookUp | Access::Scan | Access::Follow => {
                return self.batch("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
            }
            Access::Write | Access::Replace => "registry",
            Access::WriteState => "state_clock",
        };
        // The server must not let a writer that has frozen or vanished keep the lock.
        let (wait, hold) = (access.lock_patience().as_millis(), self.patience.get().as_millis());
        self.batch(&format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = {wait};
             SET LOCAL statement_timeout = {hold};
             SET LOCAL idle_in_transaction_session_timeout = {hold};
             SELECT FROM {lock} FOR UPDATE"
        ))
    }

    pub(super) fn batch(&self, sql: &str) -> Result<(), Fault> {
        self.wait(self.client.batch_execute(sql))
    }

    pub(super) fn each(&self, sql: &str, values: &[Value], visit: Visit) -> Result<(), Fault> {
        let (statement, values) = (self.prepared(sql)?, values.iter().map(parameter));
        let rows = self.wait(self.client.query(&statement, &values.collect::<Vec<_>>()))?;
        rows.iter().try_for_each(|row| visit(Row::Postgres(row)))
    }

    pub(super) fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    fn prepared(&self, sql: &str) -> Result<Statement, Fault> {
        let mut statements = self.statements.borrow_mut();
        if let Some(statement) = statements.get(sql) {
            return Ok(statement.clone());
        }
        if statements.len() >= MOST_STATEMENTS {
            statements.clear();
        }
        let statement = self.wait(self.client.prepare(&sql.replace('?', "$")))?;
        statements.insert(sql.into(), statement.clone());
        Ok(statement)
    }

    /// After one answer has failed to come, no other is waited for.
    fn wait<T>(
        &self,
        answer: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T, Fault> {
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        let (mut answer, deadline) = (pin!(answer), Instant::now() + self.patience.get());
        while !self.is_stalled.get() {
            if let Poll::Ready(answer) = answer.as_mut().poll(&mut Context::from_waker(&waker)) {
                return Ok(answer?);
            }
            match deadline.checked_duration_since(Instant::now()) {
                Some(left) => thread::park_timeout(left),
                None => self.is_stalled.set(true),
            }
        }
        Err(silence(self.patience.get()))
    }
}

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

fn silence(patience: Duration) -> Fault {
    Fault::Unavailable(format!("no answer in {patience:?}"))
}

fn parameter<'a>(value: &'a Value) -> &'a (dyn ToSql + Sync) {
    match value {
        Value::Int(number) => number,
        Value::Bool(flag) => flag,
        Value::Text(text) => text,
        Value::Bytes(bytes) => bytes,
    }
}

impl From<tokio_postgres::Error> for Fault {
    #[cold]
    fn from(error: tokio_postgres::Error) -> Self {
        use std::error::Error as _;
        let is_io = error.source().is_some_and(|cause| cause.is::<std::io::Error>());
        let is_passing = match error.code() {
            Some(&SqlState::LOCK_NOT_AVAILABLE | &SqlState::T_R_DEADLOCK_DETECTED) => {
                return Self::Busy;
            }
            Some(&SqlState::DUPLICATE_SCHEMA) => return Self::Exists,
            Some(&SqlState::UNDEFINED_TABLE) => return Self::NotARegistry,
            // The classes of a lost connection, a server turned standby or that gave up on us, a
            // lack of resources, and a shutdown.
            Some(state) => matches!(state.code().get(..2), Some("08" | "25" | "53" | "57")),
            None => error.is_closed() || is_io,
        };
        if is_passing { Self::Unavailable(explain(&error)) } else { Self::Other(explain(&error)) }
    }
}
