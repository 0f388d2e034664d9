//! Waiting for one card after another.

use std::path::PathBuf;
use std::time::Duration;

use crate::pcsc::{Pcsc, Reader};
use crate::{Dump, Error, Target};

const FILE_PERIOD: Duration = Duration::from_millis(100);

/// Tells when a card is laid on a reader. One that stays there arrives once. A virtual card arrives
/// when its file appears, or becomes that of another card.
pub struct Watch {
    target: Target,
    source: Source,
}

enum Source {
    File { path: PathBuf, present: Option<Option<Vec<u8>>> },
    Service { pcsc: Pcsc, readers: Vec<Reader>, announced: Vec<Reader> },
}

impl Watch {
    pub fn new(target: &Target) -> Result<Self, Error> {
        let source = match target.virtual_file() {
            Some(path) => Source::File { path: path.into(), present: None },
            None => {
                Source::Service { pcsc: Pcsc::new()?, readers: Vec::new(), announced: Vec::new() }
            }
        };
        Ok(Self { target: Target { wait: Duration::ZERO, ..target.clone() }, source })
    }

    /// The way to a card that has arrived. It waits for at most half a second, and fails if the
    /// reader is not there.
    pub fn next_card(&mut self) -> Result<Option<Target>, Error> {
        match &mut self.source {
            Source::File { path, present } => {
                std::thread::sleep(FILE_PERIOD);
                // A file that is still being copied does not load, and so has not arrived.
                let now = Dump::load(path).ok().map(|(dump, _)| dump.uid());
                let has_arrived = now.is_some() && now != *present;
                *present = now;
                Ok(has_arrived.then(|| self.target.clone()))
            }
            Source::Service { pcsc, readers, announced } => {
                let name = self.target.reader.as_deref();
                let is_new = |reader: &&Reader, announced: &[Reader]| {
                    reader.atr.is_some()
                        && !announced.iter().any(|known| reader.is_unchanged(known))
                };
                let fitting = crate::pcsc::with_name(readers, name).unwrap_or_default();
                let is_idle =
                    !readers.is_empty() && !fitting.iter().any(|it| is_new(it, announced));
                *readers = if is_idle { pcsc.next_change(readers)? } else { pcsc.readers()? };
                announced.retain(|known| readers.iter().any(|now| now.is_unchanged(known)));
                let fitting = crate::pcsc::with_name(readers, name)?;
                let Some(reader) = fitting.into_iter().find(|it| is_new(it, announced)) else {
                    return Ok(None);
                };
                announced.push(reader.clone());
                let target = Target { reader: Some(reader.name.clone()), ..self.target.clone() };
                // A device chooses its own name.
                Ok(target.virtual_file().is_none().then_some(target))
            }
        }
    }
}
