//! Named tokens. Only their hashes are stored.

use std::borrow::Borrow;
use std::fmt;
use std::time::SystemTime;

use itertools::Itertools;
use sha2::{Digest, Sha256};
use tagvouch_gen2::EpcPrefix;
use tagvouch_text::hex;
use zeroize::Zeroizing;

use crate::store::Access;
use crate::store::sql::{Fault, Row, Value};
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
    pub scope: Scope,
    hash: Vec<u8>,
}

/// The tags that a verifier's token can have judged: those with one of the prefixes, and those of
/// the shipments while these are open. With neither, it is all tags.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Scope {
    pub prefixes: Vec<EpcPrefix>,
    pub shipments: Vec<String>,
}

impl Scope {
    pub fn is_everything(&self) -> bool {
        self.prefixes.is_empty() && self.shipments.is_empty()
    }

    /// Two JSON arrays of text, in one.
    fn to_stored(&self) -> Option<String> {
        let prefixes = Vec::from_iter(self.prefixes.iter().map(ToString::to_string));
        (!self.is_everything()).then(|| serde_json::json!([prefixes, self.shipments]).to_string())
    }

    fn from_stored(text: &str) -> Result<Self, Fault> {
        let [prefixes, shipments]: [Vec<String>; 2] =
            serde_json::from_str(text).map_err(Fault::other)?;
        let prefixes = prefixes.iter().map(|prefix| prefix.parse().map_err(Fault::other));
        Ok(Self { prefixes: prefixes.collect::<Result<_, _>>()?, shipments })
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefixes = self.prefixes.iter().map(|prefix| format!("prefix {prefix}"));
        let shipments = self.shipments.iter().map(|name| format!("shipment {name}"));
        write!(f, "{}", prefixes.chain(shipments).format(", "))
    }
}

impl Token {
    /// The name under which the token in the console's file stands in the audit trail.
    pub const IN_FILE: &str = "console.token";

    /// Tells it from every other token, even a later one of the same name.
    pub fn identity(&self) -> &[u8] {
        &self.hash
    }

    /// Whether text could be a named token.
    pub fn resembles(text: &str) -> bool {
        text.starts_with(PREFIX)
    }

    /// Which of `tokens` this secret is. A secret has 192 random bits, so a quick hash is enough,
    /// and the time to compare hashes tells nothing of it.
    pub fn find<'a, T: Borrow<Self>>(tokens: &'a [T], secret: &str) -> Option<&'a T> {
        let hash = Sha256::digest(secret);
        tokens.iter().find(|token| T::borrow(token).hash == hash[..])
    }
}

impl Registry {
    /// Makes a token and returns its secret, which nothing can tell again.
    pub fn add_token(
        &self,
        name: &str,
        role: Role,
        scope: &Scope,
    ) -> Result<Zeroizing<String>, Error> {
        if role != Role::Verifier && !scope.is_everything() {
            return Err(Error::BadText("only a verifier's token can be limited to some tags"));
        }
        let is_plain = |it: char| it.is_alphanumeric() || "-_.@".contains(it);
        if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) || !name.chars().all(is_plain) {
            return Err(Error::BadText(
                "a token's name has 1 to 64 letters, digits, -, _, . and @",
            ));
        }
        let transaction = self.store.begin(Access::Write)?;
        for name in &scope.shipments {
            if transaction.shipment(name)?.closed.is_some() {
                return Err(Error::Closed(name.into()));
            }
        }
        let names =
            transaction.query("SELECT name FROM tokens", &[], |row| row.get::<String>(0))?;
        let mut names = names.iter().map(String::as_str).chain([Token::IN_FILE]);
        if let Some(taken) = names.find(|other| other.to_lowercase() == name.to_lowercase()) {
            return Err(Error::NameTaken("token", taken.into()));
        }
        let random = Zeroizing::new(hex::encode(&*Zeroizing::new(rand::random::<[u8; 24]>())));
        let secret = Zeroizing::new([PREFIX, &random].concat());
        let (hash, role) = (Sha256::digest(&*secret), role.to_string());
        let (added, stored) = (SystemTime::now().into(), scope.to_stored());
        let values =
            [name.into(), added, role[..].into(), hash[..].into(), Value::Text(stored.as_deref())];
        transaction.execute("INSERT INTO tokens VALUES (?1, ?2, ?3, ?4, ?5)", &values)?;
        let limit = if scope.is_everything() { String::new() } else { format!(" for {scope}") };
        transaction.audit(&self.author, Action::TokenAdd, &format!("{name}, as {role}{limit}"))?;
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
                let scope = row.text(4)?.map(Scope::from_stored).transpose()?.unwrap_or_default();
                Ok(Token { name: row.get(0)?, added: row.time(1)?, role, scope, hash: row.get(3)? })
            },
        )
    }
}
