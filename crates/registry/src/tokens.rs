//! Named tokens. Only their hashes are stored.

use std::time::SystemTime;

use sha2::{Digest, Sha256};
use tagvouch_text::hex;
use zeroize::Zeroizing;

use crate::store::Access;
use crate::store::sql::{Fault, Row};
use crate::{Action, Error, Registry};

/// Lets a scanner for leaked secrets know one, and a server tell it from other text.
const PREFIX: &str = "tagvouch_";
const MAX_NAME_CHARS: usize = 64;

/// What a token's holder may do.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Role {
    /// Watch, and change nothing.
    Viewer,
    /// Everything that the console offers.
    Operator,
    /// Have tags judged, and see nothing of the console.
    Verifier,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Token {
    pub name: String,
    pub role: Role,
    pub added: SystemTime,
    hash: Vec<u8>,
}

impl Token {
    /// The name under which the token in the console's file stands in the audit trail.
    pub const IN_FILE: &str = "console.token";

    /// Whether text could be a named token.
    pub fn resembles(text: &str) -> bool {
        text.starts_with(PREFIX)
    }

    /// Which of `tokens` this secret is. A secret has 192 random bits, so a quick hash is enough,
    /// and the time to compare hashes tells nothing of it.
    pub fn find<'a>(tokens: &'a [Self], secret: &str) -> Option<&'a Self> {
        let hash = Sha256::digest(secret);
        tokens.iter().find(|token| token.hash == hash[..])
    }
}

impl Registry {
    /// Makes a token and returns its secret, which nothing can tell again.
    pub fn add_token(&self, name: &str, role: Role) -> Result<Zeroizing<String>, Error> {
        let is_plain = |it: char| it.is_alphanumeric() || "-_.@".contains(it);
        if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) || !name.chars().all(is_plain) {
            return Err(Error::BadText(
                "a token's name has 1 to 64 letters, digits, -, _, . and @",
            ));
        }
        let transaction = self.store.begin(Access::Write)?;
        let names =
            transaction.query("SELECT name FROM tokens", &[], |row| row.get::<String>(0))?;
        let mut names = names.iter().map(String::as_str).chain([Token::IN_FILE]);
        if let Some(taken) = names.find(|other| other.to_lowercase() == name.to_lowercase()) {
            return Err(Error::NameTaken("token", taken.into()));
        }
        let random = Zeroizing::new(hex::encode(&*Zeroizing::new(rand::random::<[u8; 24]>())));
        let secret = Zeroizing::new([PREFIX, &random].concat());
        let (hash, role) = (Sha256::digest(&*secret), role.to_string());
        let values = [name.into(), SystemTime::now().into(), role[..].into(), hash[..].into()];
        transaction.execute("INSERT INTO tokens VALUES (?1, ?2, ?3, ?4)", &values)?;
        transaction.audit(&self.author, Action::TokenAdd, &format!("{name}, as {role}"))?;
        transaction.commit().map(|()| secret)
    }

    pub fn revoke_token(&self, name: &str) -> Result<(), Error> {
        let transaction = self.store.begin(Access::Write)?;
        let sql = "DELETE FROM tokens WHERE name = ?1 RETURNING name";
        if transaction.query(sql, &[name.into()], |_| Ok(()))?.is_empty() {
            // It may be the secret itself, given in place of its name.
            let shown = if Token::resembles(name) { "tagvouch_…" } else { name };
            return Err(Error::NoSuch("token", shown.into()));
        }
        transaction.audit(&self.author, Action::TokenRevoke, name)?;
        transaction.commit()
    }

    /// The tokens that are in force, by name.
    pub fn tokens(&self) -> Result<Vec<Token>, Error> {
        self.store.begin(Access::LookUp)?.query(
            "SELECT * FROM tokens ORDER BY name",
            &[],
            |row: Row| {
                let role = row
                    .get::<String>(2)?
                    .parse()
                    .map_err(|_| Fault::other("a token has an unknown role"))?;
                Ok(Token { name: row.get(0)?, added: row.time(1)?, role, hash: row.get(3)? })
            },
        )
    }
}
