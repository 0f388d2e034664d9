//! What lattice tags are personalised with.

use std::io::{BufWriter, Write};
use std::path::Path;

use itertools::Itertools;
use tagvouch_auth::{KeyPair, Scheme};

use crate::site_key::write_secret;
use crate::store::Access;
use crate::{Error, Registry};

impl Registry {
    /// Writes a scheme's active tags as CSV to a new file of mode 0600, and returns how many there
    /// are. The columns are `epc`, `key_pair` and `memory`: the words of
    /// [`KeyPair::tag_memory`] in hex, with spaces between them.
    ///
    /// An existing file is an error, and a failed export leaves no file behind.
    pub fn export_tag_memories(
        &self,
        scheme: &'static dyn Scheme,
        pair: &KeyPair,
        path: &Path,
    ) -> Result<u64, Error> {
        let failed = Error::io("write", path);
        write_secret(path, |file| {
            let mut out = BufWriter::new(file);
            writeln!(out, "epc,key_pair,memory").map_err(&failed)?;
            let mut count = 0;
            self.try_scan(&self.store.begin(Access::Scan)?, |stored| {
                if stored.tag.scheme != scheme || stored.tag.revoked {
                    return Ok(());
                }
                let (epc, key) = (stored.tag.epc, self.key_of(&stored)?);
                let Some(memory) = pair.tag_memory(epc.as_bytes(), &key) else { return Ok(()) };
                count += 1;
                writeln!(out, "{epc},{},{:X}", pair.number(), memory.iter().format(" "))
                    .map_err(&failed)
            })?;
            out.flush().map_err(&failed)?;
            let detail =
                format!("the memory of {count} {} tags, to {}", scheme.name(), path.display());
            self.audit_export(&detail).map(|()| count)
        })
    }
}
