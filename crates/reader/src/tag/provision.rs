//! Makes an ordinary tag one of the site's own.

use smart_default::SmartDefault;
use tagvouch_auth::{Evidence, Identity, Scheme};
use tagvouch_gen2::{Bank, Epc, LockField, LockState};
use tagvouch_llrp::report::Failure;
use tagvouch_registry::{Existing, NewTag, Registry};

use super::{PASSWORD_WORDS, Refusal, Tag, TagError};
use crate::Error;

/// What to make of a tag.
#[derive(Debug, Clone, PartialEq, Eq, SmartDefault)]
#[non_exhaustive]
pub struct Provisioning {
    /// The EPC to give it. `None` keeps the one that it has.
    pub epc: Option<Epc>,
    pub label: Option<String>,
    /// How to leave its EPC and user memory. Unless `None`, it also gets the site's passwords.
    #[default(Some(LockState::Locked))]
    pub lock: Option<LockState>,
    /// Whether to take the place of another chip that is enrolled under that EPC.
    pub replace: bool,
}

/// A tag as it has been enrolled.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Provisioned {
    pub epc: Epc,
    pub tid: Vec<u8>,
    pub scheme: &'static dyn Scheme,
}

impl Tag<'_> {
    /// Writes the EPC and a `tid-mac`, sets passwords, locks, and enrols the tag.
    ///
    /// The registry changes last, and a run that was cut short can be repeated.
    pub async fn provision(
        &mut self,
        registry: &Registry,
        wanted: &Provisioning,
    ) -> Result<Provisioned, TagError> {
        let scheme = tagvouch_auth::scheme("tid-mac").expect("tid-mac is a built-in scheme");
        let (epc, tid) = (wanted.epc.unwrap_or(self.chip.epc), self.chip.tid.clone());
        if !self.chip.has_serial() {
            return Err(Refusal::NoSerial.into());
        }
        let enrolled = registry.get(&epc).map_err(Error::from)?;
        if let Some(record) = &enrolled {
            if record.revoked {
                return Err(Refusal::Revoked(epc).into());
            }
            let same =
                record.scheme == scheme && record.tid.as_ref().is_none_or(|known| *known == tid);
            if !same && !wanted.replace {
                return Err(Refusal::Enrolled(epc).into());
            }
        }
        let mut tag = NewTag::new(epc);
        tag.scheme = scheme;
        tag.tid = Some(tid.clone());
        tag.label = wanted.label.clone().or(enrolled.and_then(|record| record.label));
        tag.flaw().map_or(Ok(()), |flaw| Err(Refusal::Unenrollable(flaw)))?;
        let key = registry.derived_key(&epc, scheme);
        let half = scheme.tag_half(&key, Identity { epc: epc.as_bytes(), tid: &tid });
        let mac = half.expect("a derived key fits its scheme").stored().to_vec();
        self.selection.tid = Some(tid.clone());
        let passwords = registry.derived_passwords(&epc);
        self.find_password([registry.derived_passwords(&self.chip.epc).access, passwords.access])
            .await?;

        let stored = self.stored_value(scheme).await?;
        if epc != self.chip.epc {
            self.set_epc(epc).await?;
        }
        if stored != mac {
            self.write(Bank::User, 0, &mac).await?;
        }
        if let Some(state) = wanted.lock {
            self.write(
                Bank::Reserved,
                0,
                &[passwords.kill, passwords.access].map(u32::to_be_bytes).concat(),
            )
            .await?;
            let secrets = [LockField::KillPassword, LockField::AccessPassword]
                .map(|field| (field, LockState::Locked));
            self.lock(
                &[secrets, [LockField::Epc, LockField::User].map(|field| (field, state))].concat(),
            )
            .await?;
        }

        registry.enrol([tag], Existing::Replace).map_err(Error::from)?;
        Ok(Provisioned { epc, tid, scheme })
    }

    /// Settles on the password that opens the tag: the one given, or one of the site's from an
    /// earlier run, whole or half written.
    async fn find_password(&mut self, earlier: [u32; 2]) -> Result<(), TagError> {
        let given = self.selection.password;
        let half_written =
            [given, earlier[0]].map(|old| (earlier[1] & 0xFFFF_0000) | (old & 0xFFFF));
        for candidate in [given].into_iter().chain(earlier).chain(half_written) {
            self.selection.password = candidate;
            match self.read(Bank::Reserved, PASSWORD_WORDS.start, 2).await {
                Ok(read) => {
                    self.selection.password =
                        read.first_chunk().map_or(candidate, |word| u32::from_be_bytes(*word));
                    return Ok(());
                }
                Err(TagError::Failed { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Err(Refusal::OtherPassword.into())
    }

    async fn stored_value(&mut self, scheme: &dyn Scheme) -> Result<Vec<u8>, TagError> {
        let Evidence::Stored { words, .. } = scheme.evidence() else { return Ok(Vec::new()) };
        self.read(Bank::User, 0, words).await.map_err(|error| match error {
            TagError::Failed { failure: Failure::Overrun | Failure::Tag, .. } => {
                Refusal::TooLittleMemory(16 * usize::from(words)).into()
            }
            other => other,
        })
    }
}
