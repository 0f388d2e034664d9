use tagvouch_auth::{Carriers, Scheme};
use tagvouch_crypto::Key;
use tagvouch_gen2::Epc;
use tagvouch_gen2::chips::PasswordLayout;
use tagvouch_model::{Kind, Record};

/// An enrolled tag, without its key.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listed {
    pub epc: Epc,
    pub scheme: &'static dyn Scheme,
    /// Its carriers, unless they are the [usual](Carriers::usual) ones.
    pub carriers: Option<Carriers>,
    pub tid: Option<Vec<u8>>,
    pub label: Option<String>,
    pub revoked: bool,
}

/// A tag to enrol.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct NewTag {
    /// The EPC, which must not be empty.
    pub epc: Epc,
    /// Any that [`tagvouch_auth::scheme`] gives.
    pub scheme: &'static dyn Scheme,
    /// Its carriers, or `None` for the [usual](Carriers::usual) ones.
    pub carriers: Option<Carriers>,
    /// A key of the scheme's length, or `None` for the diversified key.
    pub key: Option<Key>,
    /// The first 2 to 32 words of the TID.
    pub tid: Option<Vec<u8>>,
    /// At most 256 characters. White space at either end is dropped.
    pub label: Option<String>,
    /// Whether to enrol it as revoked. `false` does not reinstate a revoked tag.
    pub revoked: bool,
}

impl NewTag {
    /// An active tag with the default scheme and a diversified key.
    pub fn new(epc: Epc) -> Self {
        let scheme = tagvouch_auth::default_scheme();
        Self { epc, scheme, carriers: None, key: None, tid: None, label: None, revoked: false }
    }
}

impl Listed {
    pub(crate) fn kind(&self) -> Kind {
        let carriers = self.carriers.unwrap_or_else(|| Carriers::usual(self.scheme));
        Kind { scheme: self.scheme, carriers, tid_len: self.tid.as_ref().map_or(0, Vec::len) }
    }

    pub(crate) fn with_key(self, key: Key) -> Record {
        let carriers = self.kind().carriers;
        let Self { epc, scheme, tid, label, revoked, .. } = self;
        Record { epc, scheme, carriers, key, tid, label, revoked }
    }
}

/// A tag's two Gen2 passwords.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Passwords {
    pub kill: u32,
    pub access: u32,
}

impl Passwords {
    /// What the chip with this TID holds of them: 0 for one that it is not given.
    pub fn on_chip(self, tid: &[u8]) -> Self {
        match PasswordLayout::of(tid) {
            PasswordLayout::Separate => self,
            PasswordLayout::Shared => Self { kill: self.access, ..self },
            // Nothing could hide a kill password there, so anybody could kill the tag with it.
            PasswordLayout::KillOnly | PasswordLayout::None => Self { kill: 0, access: 0 },
        }
    }
}
