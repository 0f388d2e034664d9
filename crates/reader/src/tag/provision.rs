//! Makes a tag one of the site's own.

use smart_default::SmartDefault;
use tagvouch_auth::{AES_TAM1, Scheme, TID, TID_MAC};
use tagvouch_gen2::{Epc, LockState};
use tagvouch_llrp::client::{AuthenticateForm, Capabilities};
use tagvouch_registry::{Existing, NewTag, Registry};

use super::personalise::{Examined, Secrets};
use super::{Refusal, Tag, TagError};
use crate::{Carrier, Connection};

/// What to make of a tag.
#[derive(Debug, Clone, PartialEq, Eq, SmartDefault)]
#[non_exhaustive]
pub struct Provisioning {
    /// The EPC to give it. `None` keeps the one that it has.
    pub epc: Option<Epc>,
    /// One of [`SCHEMES`](Self::SCHEMES).
    #[default(TID_MAC)]
    pub scheme: &'static dyn Scheme,
    pub label: Option<String>,
    /// How to leave its EPC and user memory. Unless `None`, it also gets the site's passwords.
    #[default(Some(LockState::Locked))]
    pub lock: Option<LockState>,
    /// Whether to take the place of another chip that is enrolled under that EPC.
    pub replace: bool,
    /// Whether a key may cross a network without TLS.
    pub plain_keys: bool,
}

/// A tag as it has been enrolled.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Provisioned {
    pub epc: Epc,
    pub tid: Vec<u8>,
    pub scheme: &'static dyn Scheme,
    /// A chip without an access password can be locked only for ever.
    pub is_locked: bool,
}

impl Provisioning {
    /// The schemes that a reader can put on a tag.
    pub const SCHEMES: [&'static dyn Scheme; 3] = [AES_TAM1, TID_MAC, TID];

    /// What it would do that cannot be undone, for a front to have confirmed.
    pub fn irreversible_act(&self) -> Option<&'static str> {
        let is_permanent = self.lock == Some(LockState::PermanentlyLocked);
        if self.scheme != AES_TAM1 {
            return is_permanent.then_some("lock for ever the EPC and user memory");
        }
        Some(if is_permanent {
            "activate the key, and lock for ever the memory,"
        } else {
            "activate the key"
        })
    }

    /// Refuses to send a key over a link that others can read.
    pub fn check_link(&self, is_private: bool) -> Result<(), Refusal> {
        let is_allowed = is_private || self.plain_keys || self.scheme != AES_TAM1;
        is_allowed.then_some(()).ok_or(Refusal::PlainLink)
    }

    /// Checks what does not depend on the tag. Gives the way to prove a key, if there is one to prove.
    pub(super) fn check(
        &self,
        connection: &Connection,
        reader: &Capabilities,
    ) -> Result<Option<AuthenticateForm>, TagError> {
        if !Self::SCHEMES.contains(&self.scheme) {
            return Err(Refusal::Scheme(self.scheme.name()).into());
        }
        let mut tag = NewTag::new(Epc::new(&[0; 2]).expect("one whole word"));
        tag.label.clone_from(&self.label);
        tag.flaw().map_or(Ok(()), |flaw| Err(Refusal::Unenrollable(flaw)))?;
        let (link, version) = (connection.link(), connection.version());
        self.check_link(link.tls.is_some() || link.peer.ip().to_canonical().is_loopback())?;
        if self.scheme != AES_TAM1 {
            return Ok(None);
        }
        Ok(Some(Carrier::Auto.form(reader, version)?.ok_or(Refusal::NoAuthenticate(version))?))
    }
}

impl Tag<'_> {
    /// Writes the EPC and any key or MAC, verifies the tag, sets passwords and locks as far as its
    /// chip allows, and enrols it.
    ///
    /// The key and the passwords follow from the EPC, which is written first. The registry changes
    /// last, and a run that was cut short can be repeated.
    pub async fn provision(
        &mut self,
        registry: &Registry,
        wanted: &Provisioning,
    ) -> Result<Provisioned, TagError> {
        let form = wanted.check(self.connection, &self.reader)?;
        let epc = wanted.epc.unwrap_or(self.chip.epc);
        let tag = self.entry(registry, wanted, epc)?;
        let examined = self.examine(wanted.scheme, epc.as_bytes().len()).await?;
        self.finish(registry, wanted, tag, (examined, form)).await
    }

    /// The tag as it will be enrolled. One that is enrolled already keeps its label and its key.
    pub(super) fn entry(
        &self,
        registry: &Registry,
        wanted: &Provisioning,
        epc: Epc,
    ) -> Result<NewTag, TagError> {
        let mut tag = NewTag::new(epc);
        tag.scheme = wanted.scheme;
        tag.tid = Some(self.chip.tid.clone());
        tag.label.clone_from(&wanted.label);
        if let Some(record) = registry.get(&epc)? {
            if record.revoked {
                return Err(Refusal::Revoked(epc).into());
            }
            let is_same_scheme = record.scheme == wanted.scheme;
            let is_same_chip = record.tid.is_none() || record.tid == tag.tid;
            if !(is_same_scheme && is_same_chip || wanted.replace) {
                return Err(Refusal::Enrolled(epc).into());
            }
            tag.key = is_same_scheme.then_some(record.key);
            tag.label = tag.label.or(record.label);
        }
        Ok(tag)
    }

    pub(super) async fn finish(
        &mut self,
        registry: &Registry,
        wanted: &Provisioning,
        tag: NewTag,
        (examined, form): (Examined, Option<AuthenticateForm>),
    ) -> Result<Provisioned, TagError> {
        let NewTag { epc, scheme, .. } = tag;
        tag.flaw().map_or(Ok(()), |flaw| Err(Refusal::Unenrollable(flaw)))?;
        let passwords = |epc| registry.derived_passwords(epc).on_chip(&self.chip.tid);
        let secrets = Secrets {
            epc,
            scheme,
            form,
            key: tag.key.clone().unwrap_or_else(|| registry.derived_key(&epc, scheme)),
            passwords: passwords(&epc),
            earlier_password: passwords(&self.chip.epc).access,
        };
        let is_locked = self.personalise(examined, &secrets, wanted.lock).await?;
        registry.enrol([tag], Existing::Replace)?;
        Ok(Provisioned { epc, tid: self.chip.tid.clone(), scheme, is_locked })
    }
}
