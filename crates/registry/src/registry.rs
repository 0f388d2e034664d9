use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

use tagvouch_auth::Scheme;
use tagvouch_crypto::Key;
use tagvouch_gen2::Epc;

use crate::backend::Populations;
use crate::mirror::Mirror;
use crate::sandbox::Sandbox;
use crate::store::{Access, PAGE, Store, Stored, Transaction};
use crate::tag_writer::TagWriter;
use crate::vault::Vault;
use crate::{Action, Author, Error, Kind, Listed, Location, Passwords, Record, SiteKey};

/// The enrolled tags of a site. Clones share one set of connections.
///
/// Calls block. Any number of threads and processes may read while one writes; a second writer
/// waits three seconds and then gets [`Error::Busy`]. On PostgreSQL every call has a
/// time limit, and a lost connection is made again.
#[derive(Clone)]
pub struct Registry {
    pub(crate) store: Arc<Store>,
    pub(crate) vault: Arc<Vault>,
    pub(crate) populations: Arc<Populations>,
    pub(crate) mirror: Option<Arc<Mirror>>,
    pub(crate) sandbox: Option<Arc<Sandbox>>,
    pub(crate) author: Author,
}

/// The registry as it stood at the first look-up. Keep it for one batch only: while it lives, the
/// space that later changes take in the write-ahead log cannot be reused.
///
/// A [mirrored](Registry::mirrored) registry's view gives each tag as it stands at its look-up.
pub struct View<'a> {
    pub(crate) registry: &'a Registry,
    pub(crate) transaction: Transaction<'a>,
}

impl Registry {
    /// Creates an empty registry with a new master key. An existing file or registry is an error.
    pub fn create(location: impl Into<Location>, site_key: &SiteKey) -> Result<Self, Error> {
        Self::unlock(Store::create(&location.into(), &Vault::generate(site_key), None)?, site_key)
    }

    pub fn open(location: impl Into<Location>, site_key: &SiteKey) -> Result<Self, Error> {
        Self::unlock(Store::open(&location.into())?, site_key)
    }

    fn unlock(store: Store, site_key: &SiteKey) -> Result<Self, Error> {
        let secrets = store.begin(Access::LookUp)?.secrets()?;
        let vault = Vault::unlock(site_key, &secrets);
        let vault = vault.ok_or_else(|| Error::WrongSiteKey(store.place()))?.into();
        store.share()?;
        let (populations, author) = Default::default();
        Ok(Self { store: store.into(), vault, populations, mirror: None, sandbox: None, author })
    }

    pub fn location(&self) -> &Location {
        self.store.location()
    }

    /// Starts a batch of look-ups.
    pub fn view(&self) -> Result<View<'_>, Error> {
        self.mirror.as_deref().map(Mirror::status).transpose()?;
        Ok(View { registry: self, transaction: self.store.begin_when_used(Access::LookUp) })
    }

    /// Looks up one tag. For several, a [`view`](Self::view) is quicker.
    pub fn get(&self, epc: &Epc) -> Result<Option<Record>, Error> {
        self.view()?.get(epc)
    }

    /// A number that grows whenever any process changes a tag, its scheme's state aside.
    pub fn generation(&self) -> Result<u64, Error> {
        Ok(self.real_generation()? + self.sandbox_generation())
    }

    pub(crate) fn sandbox_generation(&self) -> u64 {
        self.sandbox.as_deref().map_or(0, Sandbox::generation)
    }

    pub(crate) fn real_generation(&self) -> Result<u64, Error> {
        match &self.mirror {
            Some(mirror) => Ok(mirror.status()?.generation),
            None => self.store.begin(Access::LookUp)?.generation(),
        }
    }

    /// The kinds of tag that are enrolled, revoked ones included. Needs no scan.
    pub fn kinds(&self) -> Result<Vec<Kind>, Error> {
        let mut kinds = match &self.mirror {
            Some(mirror) => mirror.status()?.kinds.clone(),
            None => self.store.begin(Access::LookUp)?.kinds()?,
        };
        for kind in self.own_kinds()? {
            if !kinds.contains(&kind) {
                kinds.push(kind);
            }
        }
        Ok(kinds)
    }

    /// How many tags are enrolled, revoked ones included. Needs no scan.
    pub fn count(&self) -> Result<u64, Error> {
        let real = match &self.mirror {
            Some(mirror) => mirror.status()?.count,
            None => self.store.begin(Access::LookUp)?.count()?,
        };
        Ok(real + self.added_count()?)
    }

    /// The Gen2 passwords that provisioning gives the tag with this EPC.
    pub fn derived_passwords(&self, epc: &Epc) -> Passwords {
        self.vault.derive_passwords(epc)
    }

    /// The key that a tag has if it is enrolled without one.
    pub fn derived_key(&self, epc: &Epc, scheme: &'static dyn Scheme) -> Key {
        self.vault.derive(epc, scheme)
    }

    /// Visits the tags in the order of their EPCs, until `visit` breaks.
    pub fn for_each(&self, mut visit: impl FnMut(Listed) -> ControlFlow<()>) -> Result<(), Error> {
        self.scan(&self.store.begin(Access::Scan)?, |stored| visit(stored.tag))
    }

    /// Revokes these tags, or none if one is not enrolled. Returns how many were active.
    pub fn revoke(&self, epcs: &[Epc]) -> Result<u64, Error> {
        self.set_revoked(epcs, true)
    }

    /// Makes these tags active, or none if one is not enrolled. Returns how many were revoked.
    pub fn reinstate(&self, epcs: &[Epc]) -> Result<u64, Error> {
        self.set_revoked(epcs, false)
    }

    fn set_revoked(&self, epcs: &[Epc], revoked: bool) -> Result<u64, Error> {
        let mut writer = TagWriter::begin(self, true)?;
        let (mut changed, mut missing, mut seen) = (0, Vec::new(), foldhash::HashSet::default());
        let epcs: Vec<_> = epcs.iter().filter(|&epc| seen.insert(epc)).collect();
        for epcs in epcs.chunks(PAGE) {
            let mut tags = Vec::new();
            for (epc, stored) in epcs.iter().zip(writer.get_all(epcs.iter().copied())?) {
                match stored {
                    None => missing.push(**epc),
                    Some(stored) if stored.tag.revoked == revoked => {}
                    Some(mut stored) => {
                        writer.transaction.uncount(&stored.tag);
                        stored.tag.revoked = revoked;
                        tags.push(stored);
                    }
                }
            }
            changed += tags.len() as u64;
            let action = if revoked { Action::Revoke } else { Action::Reinstate };
            writer.audit(action, tags.iter().map(|stored| Some(&stored.tag.epc)), None)?;
            writer.put_all(tags)?;
        }
        if !missing.is_empty() {
            return Err(Error::NotEnrolled(missing));
        }
        writer.commit().map(|()| changed)
    }

    /// A stored tag's own key, or else its diversified one.
    pub(crate) fn key_of(&self, stored: &Stored) -> Result<Key, Error> {
        stored.key(&self.vault).ok_or_else(|| self.store.altered_key(&stored.tag.epc))
    }

    pub(crate) fn record_of(&self, stored: Stored) -> Result<Record, Error> {
        self.key_of(&stored).map(|key| stored.tag.with_key(key))
    }
}

impl View<'_> {
    /// The tag with this EPC, revoked or not.
    pub fn get(&self, epc: &Epc) -> Result<Option<Record>, Error> {
        match &self.registry.sandbox {
            None => self.get_real(epc),
            Some(sandbox) => Ok(sandbox.record(epc, self.get_real(epc)?)),
        }
    }

    /// The same, whatever a sandbox holds.
    pub(crate) fn get_real(&self, epc: &Epc) -> Result<Option<Record>, Error> {
        // Whoever is about to write must compare with the store itself.
        if let (Some(mirror), Access::LookUp) = (&self.registry.mirror, self.transaction.access) {
            return mirror.get(epc);
        }
        self.transaction.get(epc)?.map(|stored| self.registry.record_of(stored)).transpose()
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Registry").field(&self.store.place()).finish()
    }
}
