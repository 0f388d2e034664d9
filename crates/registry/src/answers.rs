//! What a site's verifier instances share: the key of their challenges, and a short log of the
//! answers that they have judged.

use std::time::SystemTime;

use tagvouch_crypto::Key;

use crate::store::Access;
use crate::store::sql::{Row, Value};
use crate::{Error, Registry};

/// The new answers of one post.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Answered {
    pub kept_until: SystemTime,
    /// When they were judged.
    pub time: SystemTime,
    pub digests: Vec<u8>,
}

impl Registry {
    /// Signs the challenges that partners are given. No tag's key says anything about it.
    pub fn challenge_key(&self) -> Key {
        self.vault.challenge_key()
    }

    /// Gives `decide` what was logged after the position `after`, logs what it returns, and gives
    /// the new position. Writers take turns, so of two that get one answer, the later learns of it.
    pub fn exchange_answers(
        &self,
        after: i64,
        decide: impl FnOnce(Vec<Answered>) -> Vec<Answered>,
    ) -> Result<i64, Error> {
        let transaction = self.store.begin(Access::WriteState)?;
        let read = |row: Row| {
            Ok(Answered { kept_until: row.time(1)?, time: row.time(2)?, digests: row.get(3)? })
        };
        let sql = "SELECT * FROM answers WHERE change > ?1";
        let new = decide(transaction.query(sql, &[after.into()], read)?);
        if new.is_empty() {
            return transaction.state_clock();
        }
        let changes = transaction.next_changes(new.len())?;
        let rows =
            changes.clone().zip(&new).map(|(change, Answered { kept_until, time, digests })| {
                [Value::Int(change), (*kept_until).into(), (*time).into(), digests[..].into()]
            });
        transaction.execute_for("INSERT INTO answers VALUES {}", &Vec::from_iter(rows))?;
        transaction
            .execute("DELETE FROM answers WHERE kept_until < ?1", &[SystemTime::now().into()])?;
        transaction.commit().map(|()| *changes.end())
    }
}
