//! The experiment of Chiew et al. on any reader: the time to read and to write 1 to 16 words.

mod results;

use std::sync::atomic::{AtomicBool, Ordering};

use tagvouch_gateway::Reader;
use tagvouch_gen2::Bank;
use tagvouch_llrp::Version;
use tagvouch_llrp::report::Failure;
use tagvouch_reader::tag::{Refusal, Selection, Tag, TagError};
use tagvouch_text::hex;

pub use results::Measurements;

const MOST_WORDS: u16 = 16;

/// One run of the experiment. It overwrites the start of a tag's user memory, and restores it.
pub struct Experiment<'a> {
    pub reader: &'a Reader,
    /// The highest version of LLRP to speak.
    pub version: Version,
    pub selection: Selection,
    /// How often to time each operation.
    pub runs: u32,
    /// Once this is set, the experiment ends after the operation in hand.
    pub stop: &'a AtomicBool,
    pub progress: &'a (dyn Fn(Progress<'_>) + Sync),
}

/// How an [`Experiment`] is going.
#[derive(Debug, Clone, Copy)]
pub enum Progress<'a> {
    /// User memory starts with these bytes, which are about to be overwritten.
    Saved(&'a [u8]),
    /// This run begins, counted from 1.
    Run(u32),
    Warning(&'a str),
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The tag could not be found or read. Nothing was written.
    #[error(transparent)]
    Start(#[from] TagError),
    #[error("interrupted; the tag's memory is as it was")]
    Interrupted,
    #[error("{0}; the tag's memory is as it was")]
    Failed(TagError),
    /// The tag may still hold the test pattern.
    #[error("the tag's memory was NOT restored: {cause}")]
    NotRestored {
        cause: TagError,
        /// The tag's EPC, in hex.
        epc: String,
        /// What the start of its user memory held, in hex.
        data: String,
    },
}

impl Experiment<'_> {
    /// Measures, and then restores the tag however that ended, over a new link if need be.
    pub async fn run(self) -> Result<Measurements, Error> {
        let mut connection = self.reader.connect(self.version).await.map_err(TagError::from)?;
        let on_first_link = async {
            let air = connection.air_timing(self.selection.radio.mode).await?;
            let authenticates = connection.capabilities().await?.has_authenticate();
            let mut tag = Tag::find(&mut connection, self.selection.clone()).await?;
            let saved = save(&mut tag).await?;
            (self.progress)(Progress::Saved(&saved));
            let measured =
                self.measure(&mut tag, &saved).await.map(|it| it.of_reader(air, authenticates));
            let restored = restore(&mut tag, &saved).await;
            Ok::<_, TagError>((measured, restored, saved, tag.tid().to_vec()))
        };
        let outcome = on_first_link.await;
        self.tell(connection.close().await);
        let (measured, restored, saved, tid) = outcome?;
        if restored.is_err() {
            self.restore_anew(&saved, tid).await.map_err(|cause| Error::NotRestored {
                cause,
                epc: self.selection.epc.to_string(),
                data: hex::encode(&saved),
            })?;
        }
        measured
    }

    /// Each run goes through all lengths, so that drift does not look like an effect of length.
    async fn measure(&self, tag: &mut Tag<'_>, saved: &[u8]) -> Result<Measurements, Error> {
        let words = saved.len() / 2;
        let mut measurements = Measurements::new(&self.reader.name, words);
        let mut memory = saved.to_vec();
        for run in 1..=self.runs {
            (self.progress)(Progress::Run(run));
            for length in 1..=words {
                if self.stop.load(Ordering::Relaxed) {
                    return Err(Error::Interrupted);
                }
                // A tag may skip writing what it already holds, so every bit changes.
                let data = &mut memory[..2 * length];
                data.iter_mut().for_each(|byte| *byte = !*byte);
                let write = tag.time_write(data).await.map_err(Error::Failed)?;
                let read = tag.time_reads(length as u16, 1).await.map_err(Error::Failed)?;
                let two_reads = tag.time_reads(length as u16, 2).await.map_err(Error::Failed)?;
                measurements.add(length, [read, two_reads], write);
            }
        }
        Ok(measurements)
    }

    /// The TID makes sure that it is the same chip.
    async fn restore_anew(&self, saved: &[u8], tid: Vec<u8>) -> Result<(), TagError> {
        let mut selection = self.selection.clone();
        selection.tid = Some(tid).filter(|tid| !tid.is_empty());
        let mut connection = self.reader.connect(self.version).await?;
        let restored =
            async { restore(&mut Tag::find(&mut connection, selection).await?, saved).await }.await;
        self.tell(connection.close().await);
        restored
    }

    fn tell(&self, warnings: Vec<String>) {
        warnings.iter().for_each(|warning| (self.progress)(Progress::Warning(warning)));
    }
}

/// The first 16 words of user memory, or as many as there are.
async fn save(tag: &mut Tag<'_>) -> Result<Vec<u8>, TagError> {
    for words in (2..=MOST_WORDS).rev() {
        match tag.read(Bank::User, 0, words).await {
            Err(TagError::Failed { failure: Failure::Overrun | Failure::Tag, .. }) => {}
            read => return read,
        }
    }
    Err(Refusal::TooLittleMemory(32).into())
}

/// A locked tag refuses every write, and so needs none.
async fn restore(tag: &mut Tag<'_>, saved: &[u8]) -> Result<(), TagError> {
    if tag.read(Bank::User, 0, saved.len() as u16 / 2).await? == saved {
        return Ok(());
    }
    tag.write(Bank::User, 0, saved).await
}
