//! Rewriting a segment with only the events that some sink is still owed.

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;

use tagvouch_text::file::sync_name;

use super::Outbox;
use super::block::{BlockBuilder, Entry, encode_gap};
use super::counts::{VerdictCounts, VerdictFilter};
use super::folder::{is_out_of_space, open_or_create};
use super::log::{Log, Segment, Span};
use super::scan::Scan;
use crate::files::unless_missing;

/// A segment under this part of the full length is merged with what is left of the next, so that a long
/// outage does not leave a great many tiny files.
const SMALL_PART: u64 = 8;

/// The blocks of a compacted segment. Events that damage has taken stay missing, and so are counted
/// as lost when a sink comes to them.
#[derive(Default)]
struct Compacted {
    bytes: Vec<u8>,
    counts: VerdictCounts,
    /// The sequence numbers of the block being filled: the builder's, or a gap's if that is empty.
    run: Range<u64>,
    builder: BlockBuilder,
}

impl Outbox {
    /// Takes from a finished segment the events that no sink is owed.
    pub(super) fn compact(&self, span: Span) -> io::Result<()> {
        let log = self.log.lock();
        let (wanted, before) = (log.wanted_before(span.end), log.merge_target(span.first));
        drop(log);
        let replaced = self.replace(before, span, wanted);
        let _ = fs::remove_file(self.folder.compacting());
        match replaced {
            Err(error) if is_out_of_space(&error) => self.overwrite(span, wanted),
            other => other,
        }
    }

    /// A crash leaves the old events, the new, or both; what lies past a segment's end is ignored.
    fn replace(&self, before: Option<Span>, span: Span, wanted: VerdictFilter) -> io::Result<()> {
        let compacted = self.read_wanted(before.into_iter().chain([span]), wanted)?;
        let mut file = File::create(self.folder.compacting())?;
        file.write_all(&compacted.bytes)?;
        file.set_modified(span.segment.written)?;
        file.sync_all()?;
        let target = before.unwrap_or(span);
        let path = self.folder.segment(target.first);
        let mut log = self.log.lock();
        if before.is_some() && log.merge_target(span.first).is_none() {
            // A sink has come to it meanwhile, so the next try compacts it alone.
            return Ok(());
        }
        fs::rename(self.folder.compacting(), &path)?;
        log.segments.remove(&span.first);
        log.segments.insert(target.first, compacted.segment(target, span));
        drop(log);
        let _ = fs::remove_file(self.folder.index(target.first));
        sync_name(&path)?;
        if before.is_some() {
            self.delete_files(span.first);
        }
        Ok(())
    }

    /// For a disk with no space for a copy. A power cut may spoil the segment, but the only other
    /// way to go on is to delete it.
    fn overwrite(&self, span: Span, wanted: VerdictFilter) -> io::Result<()> {
        let compacted = self.read_wanted([span], wanted)?;
        let _ = fs::remove_file(self.folder.index(span.first));
        let mut file = open_or_create(&self.folder.segment(span.first))?;
        // Held throughout, so that a sink that reads meanwhile finds the revision changed.
        let mut log = self.log.lock();
        file.write_all(&compacted.bytes)?;
        log.segments.insert(span.first, compacted.segment(span, span));
        file.set_len(compacted.bytes.len() as u64)?;
        drop(log);
        file.set_modified(span.segment.written)?;
        file.sync_all()
    }

    fn read_wanted(
        &self,
        spans: impl IntoIterator<Item = Span>,
        wanted: VerdictFilter,
    ) -> io::Result<Compacted> {
        let mut compacted = Compacted::default();
        for Span { first, end, segment } in spans {
            let Some(mut scan) = unless_missing(Scan::open(&self.folder.segment(first)))? else {
                continue;
            };
            while let Some((_, block)) = scan.next(segment.len)? {
                if block.first < compacted.run.end || block.first >= end {
                    continue;
                }
                if block.is_gap() {
                    compacted.leave_out(block.first..block.end().min(end));
                }
                for (entry, sequence) in block.entries().zip(block.first..end) {
                    if wanted.includes(entry.verdict_code) {
                        compacted.keep(sequence, entry, block.newest_second);
                    } else {
                        compacted.leave_out(sequence..sequence + 1);
                    }
                }
            }
            if scan.skipped > 0 {
                self.folder.keep_damaged(first);
            }
        }
        compacted.start_block(0);
        Ok(compacted)
    }
}

impl Log {
    /// The segment before `first`, if the two may become one. They may not while a sink stands in
    /// the second, since its mark counts from that segment's start.
    fn merge_target(&self, first: u64) -> Option<Span> {
        let (&before, segment) = self.segments.range(..first).next_back()?;
        let is_in_use = self.cursors.iter().any(|cursor| self.holding(cursor.next()) == first);
        let is_small = segment.len < self.segment_len() / SMALL_PART;
        (is_small && !is_in_use).then(|| self.span_holding(before))
    }
}

impl Compacted {
    fn keep(&mut self, sequence: u64, entry: Entry<'_>, second: u64) {
        if self.run.end != sequence || self.builder.count() == 0 || self.builder.is_full() {
            self.start_block(sequence);
        }
        self.builder.push_entry(entry, second);
        self.run.end += 1;
    }

    fn leave_out(&mut self, sequences: Range<u64>) {
        if self.run.end != sequences.start || self.builder.count() > 0 {
            self.start_block(sequences.start);
        }
        self.run.end = sequences.end;
    }

    /// Writes out the block so far.
    fn start_block(&mut self, first: u64) {
        let run = std::mem::replace(&mut self.run, first..first);
        if self.builder.count() > 0 {
            self.builder.encode(run.start, &mut self.bytes);
            self.counts.add(&self.builder.counts);
            self.builder.clear();
        } else if !run.is_empty() {
            encode_gap(run, &mut self.bytes);
        }
    }

    /// What `target` becomes, when it ends with the events of `last`.
    fn segment(&self, target: Span, last: Span) -> Segment {
        Segment {
            len: self.bytes.len() as u64,
            written: last.segment.written,
            index_len: None,
            counts: Some(self.counts),
            revision: target.segment.revision + 1,
        }
    }
}
