//! Copying a whole registry: to a backup, back from one, and to another store.

use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use tagvouch_gen2::Epc;
use tagvouch_text::counted;

use crate::site_key::write_secret;
use crate::store::{Access, Changes, PAGE, Store, Stored, Transaction, UNFINISHED};
use crate::vault::Vault;
use crate::{Action, Author, Error, Location, Registry, SiteKey};

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct RestoreOptions {
    /// Whether to replace a registry that is there. Without it, that is [`Error::Occupied`].
    pub overwrite: bool,
    /// Undo later revocations, counters and key changes too. Without it, they are kept.
    pub exact: bool,
    /// The site key at the time of the backup, if it has been rotated since.
    pub backup_key: Option<SiteKey>,
    pub author: Author,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Restored {
    /// The tags in the backup.
    pub tags: u64,
    /// Whether what happened after the backup was looked for in the registry that it replaced.
    pub is_merged: bool,
    /// Whether that registry was under another site key, which its other gateways may still have.
    pub changed_site_key: bool,
    /// Active tags that were enrolled after the backup, and are gone.
    pub dropped_tags: u64,
    /// Tags that are active in the backup or not in it, and stay revoked.
    pub kept_revocations: u64,
    /// Tags that keep a later counter or key than the backup has.
    pub kept_states: u64,
}

/// What happened after a backup, and would do harm if undone.
#[derive(Default)]
struct Later {
    /// As the backup has them.
    revoked: Vec<Stored>,
    /// Revoked tags that the backup lacks. Without them, enrolling their EPCs would revive them.
    revoked_newcomers: Vec<Stored>,
    dropped: u64,
    states: Vec<(Vec<u8>, Vec<u8>)>,
    site_states: Vec<(i64, String, Vec<u8>)>,
}

impl Registry {
    /// Writes the registry as it stands at one moment to a new file of mode 0600, while others go
    /// on using it. Keys stay sealed. Returns how many tags there are.
    pub fn backup(&self, path: &Path) -> Result<u64, Error> {
        write_secret(path, |draft| {
            let source = self.store.begin(Access::Scan)?;
            let target = Store::in_draft(draft.path(), &source.secrets()?)?;
            let mut copy = target.begin(Access::Replace)?;
            let tags = copy_all(&source, &mut copy)?;
            copy.copy_records(&source)?;
            copy.commit().map(|()| tags)
        })
    }

    /// Puts a backup in the place of the registry at `location`, all at once, or makes the
    /// registry if there is none. Afterwards it opens with `site_key`.
    pub fn restore(
        backup: &Path,
        location: impl Into<Location>,
        site_key: &SiteKey,
        options: &RestoreOptions,
    ) -> Result<Restored, Error> {
        let backup = Store::open_unchanged(&backup.into())?;
        let source = backup.begin_last_scan()?;
        let backup_key = options.backup_key.as_ref().unwrap_or(site_key);
        let wrong_key = || Error::WrongSiteKey(backup.place());
        let secrets =
            Vault::rewrap(backup_key, site_key, &source.secrets()?).ok_or_else(wrong_key)?;
        let vault = Vault::unlock(site_key, &secrets).ok_or_else(wrong_key)?;

        let target = open_or_create(&location.into(), &secrets)?;
        let mut copy = target.begin(Access::Replace)?;
        let present = copy.header()?.clone();
        let is_new = present.moved_to.as_deref() == Some(UNFINISHED);
        if !is_new {
            // To revive a store that has moved would give the site two registries.
            target.check(&present)?;
            options.overwrite.then_some(()).ok_or_else(|| Error::Occupied(target.place()))?;
        }
        let changed_site_key = !is_new && Vault::unlock(site_key, &copy.secrets()?).is_none();
        let is_merged = !options.exact && present.id == source.header()?.id;
        let later = if is_merged { Later::find(&copy, &source, &vault)? } else { Later::default() };
        let kept_revocations = (later.revoked.len() + later.revoked_newcomers.len()) as u64;
        let (kept_states, dropped_tags) = (later.states.len() as u64, later.dropped);
        let tags = copy_all(&source, &mut copy)?;
        copy.set_secrets(&secrets)?;
        later.apply(&mut copy)?;
        // The present tokens and shipments are the later ones: a revoked token must stay so.
        if !is_merged {
            copy.copy_records(&source)?;
        }
        let detail = format!("{}, from {}", counted(tags, "tag"), backup.place());
        copy.audit(&options.author, Action::Restore, &detail)?;
        copy.commit()?;
        Ok(Restored {
            tags,
            is_merged,
            changed_site_key,
            dropped_tags,
            kept_revocations,
            kept_states,
        })
    }

    /// Moves the registry, with all its states, and returns how many tags there are. Whoever uses
    /// the old store from then on gets [`Error::Moved`].
    ///
    /// A registry at `to` is [`Error::Occupied`] without `overwrite`, unless this one left it there
    /// when it moved away.
    pub fn migrate(&self, to: impl Into<Location>, overwrite: bool) -> Result<u64, Error> {
        if self.sandbox.is_some() {
            return Err(self.store.unusable("a sandbox cannot move it"));
        }
        let target = open_or_create(&to.into(), &self.store.begin(Access::Scan)?.secrets()?)?;
        let mut copy = target.begin(Access::Replace)?;
        let is_free = match copy.header()?.moved_to.as_deref() {
            Some(UNFINISHED) => true,
            Some(_) => copy.header()?.id == self.store.begin(Access::Scan)?.header()?.id,
            None => false,
        };
        if !is_free && !overwrite {
            return Err(Error::Occupied(target.place()));
        }
        let source = self.store.begin(Access::Replace)?;
        self.store.check(source.header()?)?;
        source.lock_states()?;
        let tags = copy_all(&source, &mut copy)?;
        copy.copy_records(&source)?;
        copy.set_secrets(&source.secrets()?)?;
        let detail = format!("from {} to {}", self.store.place(), target.place());
        copy.audit(&self.author, Action::Migrate, &detail)?;
        source.set_moved_to(&target.place())?;
        // In this order, a crash between the two leaves a spare copy rather than no registry.
        copy.commit()?;
        source.commit().map(|()| tags)
    }

    /// Whether the registry at `old` is this one as it was when it moved away.
    pub fn came_from(&self, old: impl Into<Location>) -> Result<bool, Error> {
        let old = Store::open_unchanged(&old.into())?;
        let left = old.begin_last_scan()?.header()?.clone();
        let here = self.store.begin(Access::Scan)?.header()?.clone();
        Ok(left.moved_to.is_some() && left.id == here.id && left.generation <= here.generation)
    }
}

fn open_or_create(location: &Location, secrets: &[u8]) -> Result<Store, Error> {
    let create = || Store::create(location, secrets, Some(UNFINISHED));
    match Store::open(location) {
        Err(Error::Io { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => create(),
        Err(Error::NotARegistry(_)) => create(),
        opened => opened,
    }
}

fn copy_all(source: &Transaction, copy: &mut Transaction) -> Result<u64, Error> {
    copy.make_way_for(source)?;
    let (mut page, mut outcome) = (Vec::with_capacity(PAGE), Ok(()));
    source.scan(|stored| {
        page.push(stored);
        if page.len() == PAGE {
            outcome = copy.put_all(&page);
            page.clear();
        }
        if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    outcome.and_then(|()| copy.put_all(&page))?;
    copy.copy_states(source)?;
    copy.merge_audit(source)?;
    copy.merge_serials(source)?;
    source.count()
}

impl Later {
    fn find(present: &Transaction, backup: &Transaction, vault: &Vault) -> Result<Self, Error> {
        present.lock_states()?;
        let (mut later, clock) = (Self::default(), backup.state_clock()?);
        // Making a copy is a commit, so that of a new registry is a generation ahead of it.
        let known = if backup.count()? == 0 { 0 } else { backup.header()?.generation };
        let mut left = Some(Changes::between(known, present.header()?.generation));
        while let Some(changes) = left {
            let mut page = Vec::new();
            left = present.latest_page_of(&changes, |stored| page.push(stored))?;
            let earlier = backup.get_all(page.iter().map(|stored| &stored.tag.epc))?;
            page.into_iter().zip(earlier).for_each(|(now, then)| later.note_change(now, then));
        }

        // A state is of use only with the key that it grew from.
        let keyed = |stored: Option<Stored>| stored.map(|one| (one.tag.scheme, one.key(vault)));
        present.all_states_after(clock, |batch| {
            let epc_of = |(_, epc, state): (_, Vec<u8>, _)| Some((Epc::new(&epc).ok()?, state));
            let batch: Vec<_> = batch.into_iter().filter_map(epc_of).collect();
            let epcs = batch.iter().map(|(epc, _)| epc);
            let tags = present.get_all(epcs.clone())?.into_iter().zip(backup.get_all(epcs)?);
            for ((epc, state), (now, then)) in batch.into_iter().zip(tags) {
                if then.is_some() && keyed(now) == keyed(then) {
                    later.states.push((epc.as_bytes().into(), state));
                }
            }
            Ok(())
        })?;
        Ok(Self { site_states: present.site_states_after(clock)?, ..later })
    }

    fn note_change(&mut self, now: Stored, then: Option<Stored>) {
        match then {
            Some(then) if now.tag.revoked && !then.tag.revoked => self.revoked.push(then),
            Some(_) => {}
            None if now.tag.revoked => self.revoked_newcomers.push(now),
            None => self.dropped += 1,
        }
    }

    fn apply(mut self, copy: &mut Transaction) -> Result<(), Error> {
        for stored in &mut self.revoked {
            copy.uncount(&stored.tag);
            stored.tag.revoked = true;
        }
        copy.put_all(&self.revoked)?;
        copy.put_all(&self.revoked_newcomers)?;
        copy.put_states(&self.states)?;
        self.site_states.iter().try_for_each(|(_, name, state)| copy.put_site_state(name, state))
    }
}
