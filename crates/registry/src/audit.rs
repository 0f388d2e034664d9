//! The audit trail: who changed what, when and why. An entry is written in its change's transaction.

use std::ops::ControlFlow;
use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use tagvouch_gen2::Epc;
use tagvouch_model::Period;
use tagvouch_model::row::{self, Fields};
use tagvouch_text::safe;

use crate::store::sql::{Row, Value};
use crate::store::{Access, PAGE, Store, Transaction};
use crate::{Error, Location, Registry};

const MAX_REASON_CHARS: usize = 1000;

/// The account that runs this process, as the system names it. No variable can change that.
static SYSTEM_USER: LazyLock<String> =
    LazyLock::new(|| whoami::username().unwrap_or_else(|_| "unknown".into()));

/// Who makes a change, and why. By default it is the system's user, who gives no reason.
#[derive(Debug, Clone, Default)]
pub struct Author {
    token: Option<Arc<str>>,
    reason: Option<Arc<str>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Action {
    Enroll,
    Revoke,
    Reinstate,
    ExportKeys,
    Restore,
    Migrate,
    RotateKey,
    ChangeKeyPairs,
    CertIssue,
    CertRenew,
    CertRevoke,
    TokenAdd,
    TokenRevoke,
    ShipmentAdd,
    ShipmentClose,
    Acknowledge,
    CardReset,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AuditEntry {
    pub time: SystemTime,
    /// A system user's name, or a token's.
    pub actor: String,
    /// Which of the two: `system` or `token`.
    pub via: String,
    /// The name of an [`Action`], or of one that a later release has.
    pub action: String,
    pub epc: Option<Epc>,
    pub detail: Option<String>,
    pub reason: Option<String>,
}

/// A registry's audit trail. It holds no secret, and so opens without the site key.
pub struct AuditTrail(Arc<Store>);

impl Author {
    /// Whoever holds the token with this name.
    pub fn with_token(name: Arc<str>) -> Self {
        Self { token: Some(name), reason: None }
    }

    pub fn because(self, reason: Option<&str>) -> Result<Self, Error> {
        let reason = reason.map(str::trim).filter(|reason| !reason.is_empty());
        if reason.is_some_and(|it| it.chars().count() > MAX_REASON_CHARS || it.contains('\0')) {
            return Err(Error::BadText("a reason is text of at most 1,000 characters"));
        }
        Ok(Self { reason: reason.map(Arc::from), ..self })
    }
}

impl Registry {
    /// This registry, with `author` in the audit trail for what is changed through it.
    #[must_use]
    pub fn by(&self, author: Author) -> Self {
        Self { author, ..self.clone() }
    }

    pub fn audit_trail(&self) -> AuditTrail {
        AuditTrail(self.store.clone())
    }

    /// Notes that keys are about to leave the registry. Call it before they do.
    pub fn audit_export(&self, detail: &str) -> Result<(), Error> {
        self.audit_trail()
            .record(&self.author, Action::ExportKeys, || Ok(((), vec![detail.into()])))
    }

    /// Records that a card is being taken back to the factory's keys.
    pub fn audit_card_reset(&self, epc: &Epc) -> Result<(), Error> {
        let transaction = self.store.begin(Access::Write)?;
        transaction.audit_each(&self.author, Action::CardReset, [Some(epc)], None)?;
        transaction.commit()
    }
}

impl AuditTrail {
    pub fn open(location: impl Into<Location>) -> Result<Self, Error> {
        Ok(Self(Store::open(&location.into())?.into()))
    }

    /// For a change outside the registry, which gives its result and the detail of each entry. It
    /// runs inside the transaction, and so not at all if the trail cannot be written.
    pub fn record<T, E: From<Error>>(
        &self,
        author: &Author,
        action: Action,
        change: impl FnOnce() -> Result<(T, Vec<String>), E>,
    ) -> Result<T, E> {
        let transaction = self.0.begin(Access::Write)?;
        let (changed, details) = change()?;
        details.iter().try_for_each(|detail| transaction.audit(author, action, detail))?;
        transaction.commit()?;
        Ok(changed)
    }

    /// Visits the entries of a period, newest first, until `visit` breaks.
    pub fn for_each(
        &self,
        period: Period,
        mut visit: impl FnMut(AuditEntry) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let transaction = self.0.begin(Access::Scan)?;
        let sql = format!(
            "SELECT * FROM audit WHERE (time, id) < (?1, ?2) AND time >= ?3
             ORDER BY time DESC, id DESC LIMIT {PAGE}"
        );
        let since = period.since.unwrap_or(SystemTime::UNIX_EPOCH).into();
        let (mut time, mut id) = (period.until.map_or(i64::MAX.into(), Value::from), Vec::new());
        loop {
            let page = transaction.query(&sql, &[time, id[..].into(), since], |row: Row| {
                let entry = AuditEntry {
                    time: row.time(0)?,
                    actor: row.get(2)?,
                    via: row.get(3)?,
                    action: row.get(4)?,
                    epc: row.get::<Option<Vec<u8>>>(5)?.and_then(|epc| Epc::new(&epc).ok()),
                    detail: row.get(6)?,
                    reason: row.get(7)?,
                };
                Ok((entry, row.bytes(1)?.to_vec()))
            })?;
            let Some((last, last_id)) = page.last() else { return Ok(()) };
            time = last.time.into();
            id.clone_from(last_id);
            if page.into_iter().try_for_each(|(entry, _)| visit(entry)).is_break() {
                return Ok(());
            }
        }
    }
}

impl Transaction<'_> {
    pub(crate) fn audit(&self, author: &Author, action: Action, detail: &str) -> Result<(), Error> {
        self.audit_each(author, action, [None], Some(detail))
    }

    /// Writes an entry for each of `epcs`.
    pub(crate) fn audit_each<'e>(
        &self,
        author: &Author,
        action: Action,
        epcs: impl IntoIterator<Item = Option<&'e Epc>>,
        detail: Option<&str>,
    ) -> Result<(), Error> {
        let (actor, via) =
            author.token.as_deref().map_or((SYSTEM_USER.as_str(), "system"), |it| (it, "token"));
        let (time, detail) = (SystemTime::now(), detail.map(safe::for_terminal));
        // Consecutive ids keep the entries' order, and are unlike those in any copy of the trail.
        let ids = (rand::random::<u128>() / 2..).map(u128::to_be_bytes);
        let entries = Vec::from_iter(ids.zip(epcs));
        let rows = entries.iter().map(|(id, epc)| {
            [
                time.into(),
                id[..].into(),
                actor.into(),
                via.into(),
                <&str>::from(action).into(),
                Value::Bytes(epc.map(Epc::as_bytes)),
                Value::Text(detail.as_deref()),
                Value::Text(author.reason.as_deref()),
            ]
        });
        self.execute_for("INSERT INTO audit VALUES {}", &Vec::from_iter(rows))
    }
}

impl row::Row for AuditEntry {
    fn fields(&self, fields: &mut impl Fields) {
        use row::Value::{Hex, Text};
        fields.always("time", Some(self.time.into()));
        fields.always("actor", Some(Text(&self.actor)));
        fields.always("via", Some(Text(&self.via)));
        fields.always("action", Some(Text(&self.action)));
        fields.if_any("epc", self.epc.as_ref().map(|epc| Hex(epc.as_bytes())));
        fields.if_any("detail", self.detail.as_deref().map(Text));
        fields.if_any("reason", self.reason.as_deref().map(Text));
    }
}

impl serde::Serialize for AuditEntry {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        row::serialize(self, out)
    }
}
