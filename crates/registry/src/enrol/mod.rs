//! Enrolment in two steps: tags are checked and set aside, then merged in the order of their EPCs.
//!
//! Sorting shows duplicates without a table in memory, and makes the writes sequential. It also
//! means that a slow source never holds the registry's write lock.

mod bad_rows;
mod checks;
mod flaw;
mod repeats;
mod staging;

use tagvouch_auth::Carriers;
use tagvouch_crypto::Key;
use tagvouch_gen2::Epc;

use crate::store::Stored;
use crate::tag_writer::TagWriter;
use crate::{Action, Error, KeyOrigin, Listed, NewTag, Registry};
use checks::{check_holds_derived_key, check_is_portable, check_suits_scheme, checked};
use repeats::Repeats;
use staging::{StagedRow, Staging};

pub use bad_rows::{BadRow, BadRows, Source};
pub use flaw::{Column, Flaw};

/// What to do about a tag that is enrolled already with other values.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Existing {
    /// It is a bad row.
    #[default]
    Refuse,
    /// The new values replace the old. A revoked tag stays revoked.
    Replace,
}

/// What an enrolment did, or in a dry run would do.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Enrolled {
    pub added: u64,
    pub replaced: u64,
    /// Tags that were enrolled already with the same values.
    pub unchanged: u64,
    /// Revoked tags that the source lists as active. They stay revoked.
    pub left_revoked: u64,
    /// What the user should know, such as ignored columns. Safe for a terminal.
    pub notes: Vec<String>,
}

impl Registry {
    /// Enrols all of these tags or, if any is bad, none.
    pub fn enrol(
        &self,
        tags: impl IntoIterator<Item = NewTag>,
        existing: Existing,
    ) -> Result<Enrolled, Error> {
        let mut batch = Batch::new(self, Source::Caller)?;
        for (row, tag) in (1..).zip(tags) {
            batch.add(row, Ok((tag, KeyOrigin::Here)))?;
        }
        batch.finish(&MergeOptions { existing, ..MergeOptions::default() }, &mut |_| {})
    }
}

/// Tags on their way into the registry.
pub struct Batch<'a> {
    registry: &'a Registry,
    staging: Staging,
    bad_rows: BadRows,
}

/// How a [`Batch`] meets the tags that are enrolled.
#[derive(Debug, Clone, Default)]
pub struct MergeOptions {
    /// What to do about those with other values.
    pub existing: Existing,
    /// Check and count, but change nothing.
    pub dry_run: bool,
    /// The columns that the source lacks. An enrolled tag keeps its values in those.
    pub absent: Vec<Column>,
}

impl<'a> Batch<'a> {
    /// Starts a batch. Nothing is locked or changed until it is finished.
    pub fn new(registry: &'a Registry, source: Source) -> Result<Self, Error> {
        Ok(Self { registry, staging: Staging::new()?, bad_rows: BadRows::new(source, "enrolled") })
    }

    /// Sets a row's tag aside, or notes its flaw.
    pub fn add(&mut self, row: u64, tag: Result<(NewTag, KeyOrigin), Flaw>) -> Result<(), Error> {
        match tag.and_then(|(tag, key_origin)| Ok((checked(tag)?, key_origin))) {
            Ok(((tag, key), key_origin)) => {
                let sealed_key =
                    key.map(|key| self.registry.vault.seal_key(&tag.epc, tag.scheme, &key));
                let stored = Stored { tag, sealed_key };
                self.staging.push(&StagedRow { number: row, stored, key_origin })
            }
            Err(flaw) => {
                self.bad_rows.push(row, flaw);
                Ok(())
            }
        }
    }

    /// Merges the tags, telling `progress` after each how many are done. Once a row is bad nothing
    /// more is written, but the rest is still compared, so that one run names every bad row.
    pub fn finish(
        self,
        options: &MergeOptions,
        progress: &mut dyn FnMut(u64),
    ) -> Result<Enrolled, Error> {
        let Self { registry, staging, mut bad_rows } = self;
        let writes = !options.dry_run && bad_rows.total() == 0;
        let writer = TagWriter::begin(registry, writes)?;
        let (enrolled, unwritten, revoked) = Default::default();
        let mut merge =
            Merge { registry, options, writer, writes, unwritten, enrolled, revoked, last: None };
        let (mut repeats, mut done) = (Repeats::default(), 0);
        staging.in_epc_order(|page| {
            (done + 1..).take(page.len()).for_each(&mut *progress);
            done += page.len() as u64;
            let distinct = repeats.fold(page, registry, &mut bad_rows)?;
            merge.page(distinct, &mut bad_rows)
        })?;
        merge.page(Vec::from_iter(repeats.held), &mut bad_rows)?;
        if bad_rows.total() > 0 {
            return Err(Error::BadRows(bad_rows));
        }
        merge.commit(bad_rows.source())
    }
}

struct Merge<'a> {
    registry: &'a Registry,
    options: &'a MergeOptions,
    writer: TagWriter<'a>,
    writes: bool,
    unwritten: Vec<Stored>,
    enrolled: Enrolled,
    /// The unwritten tags that were active, and that the source revokes.
    revoked: Vec<Epc>,
    /// The last tag that was added or replaced.
    last: Option<Epc>,
}

/// A tag as it is enrolled now.
struct Current {
    tag: Listed,
    /// `None` if the stored key is damaged, which a replacement mends.
    key: Option<Key>,
    has_own_key: bool,
}

impl Merge<'_> {
    fn page(&mut self, page: Vec<StagedRow>, bad_rows: &mut BadRows) -> Result<(), Error> {
        let current = self.writer.get_all(page.iter().map(|new| &new.stored.tag.epc))?;
        for (StagedRow { number, stored, key_origin }, current) in page.into_iter().zip(current) {
            self.writes &= bad_rows.total() == 0;
            let own_key = stored.sealed_key.as_ref().map(|_| self.registry.key_of(&stored));
            if let Err(flaw) = self.one(stored.tag, own_key.transpose()?, key_origin, current) {
                bad_rows.push(number, flaw);
            }
        }
        let revoked = std::mem::take(&mut self.revoked);
        self.writer.audit(Action::Revoke, revoked.iter().map(Some), bad_rows.source())?;
        self.writer.put_all(std::mem::take(&mut self.unwritten))
    }

    fn one(
        &mut self,
        mut tag: Listed,
        mut own_key: Option<Key>,
        key_origin: KeyOrigin,
        current: Option<Stored>,
    ) -> Result<(), Flaw> {
        let current = current.map(|stored| Current {
            key: stored.key(&self.registry.vault),
            has_own_key: stored.sealed_key.is_some(),
            tag: stored.tag,
        });
        if let Some(current) = &current {
            self.keep_unstated(current, &mut tag, &mut own_key)?;
        }
        let derived = self.registry.vault.derive(&tag.epc, tag.scheme);
        let is_enrolled_so = current.as_ref().is_some_and(|old| {
            old.tag.scheme == tag.scheme
                && old.key.as_ref() == Some(own_key.as_ref().unwrap_or(&derived))
        });
        if !is_enrolled_so {
            check_is_portable(key_origin, tag.scheme)?;
        }
        let keeps_key = current.as_ref().is_some_and(|old| old.key.as_ref() == Some(&derived));
        if own_key.is_none() {
            check_holds_derived_key(key_origin, keeps_key)?;
        }
        let own_key = own_key.filter(|key| *key != derived);
        let key = own_key.as_ref().unwrap_or(&derived);
        tag.carriers = tag.carriers.filter(|&carriers| carriers != Carriers::usual(tag.scheme));
        check_suits_scheme(&tag, key)?;
        match current.as_ref().map(|current| current.difference(&tag, key)) {
            None => self.enrolled.added += 1,
            Some(None) => {
                self.enrolled.unchanged += 1;
                return Ok(());
            }
            Some(Some(_)) if self.options.existing == Existing::Replace => {
                self.enrolled.replaced += 1
            }
            Some(Some(column)) => return Err(Flaw::Conflict(column)),
        }
        if self.writes {
            let sealed_key =
                own_key.as_ref().map(|key| self.registry.vault.seal_key(&tag.epc, tag.scheme, key));
            let rekeyed =
                |old: &Current| old.tag.scheme != tag.scheme || old.key.as_ref() != Some(key);
            if current.as_ref().is_some_and(rekeyed) {
                self.writer.transaction.delete_state(&tag.epc);
            }
            current.iter().for_each(|current| self.writer.transaction.uncount(&current.tag));
            let is_withdrawn = tag.revoked && current.is_some_and(|old| !old.tag.revoked);
            self.revoked.extend(is_withdrawn.then_some(tag.epc));
            self.last = Some(tag.epc);
            self.unwritten.push(Stored { tag, sealed_key });
        }
        Ok(())
    }

    /// Without this, importing an edited export would destroy the keys that it leaves out.
    fn keep_unstated(
        &mut self,
        current: &Current,
        tag: &mut Listed,
        own_key: &mut Option<Key>,
    ) -> Result<(), Flaw> {
        let absent = |column| self.options.absent.contains(&column);
        if absent(Column::Scheme) {
            tag.scheme = current.tag.scheme;
        }
        if absent(Column::Carrier) {
            tag.carriers = current.tag.carriers;
        }
        if absent(Column::Tid) {
            tag.tid.clone_from(&current.tag.tid);
        }
        if absent(Column::Label) {
            tag.label.clone_from(&current.tag.label);
        }
        if absent(Column::Key) && current.has_own_key {
            let kept = current.key.clone().filter(|_| tag.scheme == current.tag.scheme);
            *own_key = Some(kept.ok_or(Flaw::OwnKeyLost)?);
        }
        if current.tag.revoked && !tag.revoked {
            tag.revoked = true;
            self.enrolled.left_revoked += 1;
        }
        Ok(())
    }

    fn commit(mut self, source: Option<&str>) -> Result<Enrolled, Error> {
        if self.enrolled.left_revoked > 0 {
            self.enrolled.notes.push(format!(
                "left {} revoked; enrolling never makes a tag active again",
                tagvouch_text::counted(self.enrolled.left_revoked, "tag")
            ));
        }
        let Enrolled { added, replaced, .. } = self.enrolled;
        if self.writes && added + replaced > 0 {
            // One entry for all, since a line for each of a million tags would bury the others.
            let from = source.map(|name| format!(", from {name}")).unwrap_or_default();
            let detail = format!("{added} added, {replaced} replaced{from}");
            let only = self.last.as_ref().filter(|_| added + replaced == 1);
            self.writer.audit(Action::Enroll, [only], Some(&detail))?;
            self.writer.commit()?;
        }
        Ok(self.enrolled)
    }
}

impl Current {
    /// The first column in which the new values differ.
    fn difference(&self, tag: &Listed, key: &Key) -> Option<Column> {
        let same = [
            (Column::Scheme, self.tag.scheme == tag.scheme),
            (Column::Key, self.key.as_ref() == Some(key)),
            (Column::Carrier, self.tag.carriers == tag.carriers),
            (Column::Tid, self.tag.tid == tag.tid),
            (Column::Label, self.tag.label == tag.label),
            (Column::Status, self.tag.revoked == tag.revoked),
        ];
        same.into_iter().find_map(|(column, same)| (!same).then_some(column))
    }
}
