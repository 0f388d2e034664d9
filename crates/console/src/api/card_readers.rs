//! The card readers on offer. A request can only pick one of these, since a reader's name could
//! also name a file.

use std::path::Path;

use tagvouch_card::pcsc::Pcsc;
use tagvouch_card::{Dump, Kind, Target};
use tempfile::TempDir;

use crate::Error;
use crate::problem::Problem;

const SCRATCH: [(&str, Kind); 2] = [
    ("Scratch card (virtual)", Kind::CLASSIC_1K),
    ("Scratch NTAG 424 DNA (virtual)", Kind::NTAG424),
];
/// Stands for every PC/SC reader that is attached at the time.
const EVERY_READER: &str = "all";

pub(super) struct CardReaders {
    /// By the names that the page shows.
    named: Vec<(String, Target)>,
    offers_every_reader: bool,
    _scratch_folder: TempDir,
}

impl CardReaders {
    pub(super) fn new(given: &[String]) -> Result<Self, Error> {
        let (every, some): (Vec<_>, Vec<_>) =
            given.iter().partition(|reader| reader.eq_ignore_ascii_case(EVERY_READER));
        let mut named = Vec::<(String, Target)>::new();
        for reader in some {
            let target = Target::new(reader);
            target.virtual_file().map(Dump::load).transpose()?;
            let name = match target.virtual_file().and_then(Path::file_name) {
                Some(file) => format!("{} (virtual)", file.display()),
                None => reader.clone(),
            };
            if named.iter().any(|(other, _)| *other == name) {
                return Err(Error::SameName(name));
            }
            named.push((name, target));
        }
        let folder = tempfile::Builder::new().prefix("tagvouch-card-").tempdir();
        let folder = folder.map_err(|cause| Error::Write(std::env::temp_dir(), cause))?;
        for (name, kind) in SCRATCH {
            let path = folder.path().join(kind.name()).with_extension("json");
            Dump::blank(kind, None)?.save_new(&path)?;
            named.push((name.into(), Target::new(&format!("virtual:{}", path.display()))));
        }
        Ok(Self { named, offers_every_reader: !every.is_empty(), _scratch_folder: folder })
    }

    /// The readers, and why PC/SC's are not among them, if they should be. Blocks.
    pub(super) fn list(&self) -> (Vec<(String, Target)>, Option<String>) {
        let attached = self.offers_every_reader.then(|| Pcsc::new()?.readers()).transpose();
        let problem = attached.as_ref().err().map(ToString::to_string);
        let attached = attached.unwrap_or_default().into_iter().flatten();
        let attached = attached.map(|reader| (reader.name.clone(), Target::new(&reader.name)));
        // A device chooses its own name.
        let attached = attached.filter(|(_, target)| target.virtual_file().is_none());
        (attached.chain(self.named.clone()).collect(), problem)
    }

    pub(super) fn find(&self, name: &str) -> Result<Target, Problem> {
        let found = self.list().0.into_iter().find(|(offered, _)| offered == name);
        let missing = || Problem::not_found("the console offers no card reader of that name");
        found.map(|(_, target)| target).ok_or_else(missing)
    }
}
