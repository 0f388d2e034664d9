//! Moving a site's registry.

use std::io::Write;

use tagvouch_registry::{Error, Location};
use tagvouch_text::draft::{Draft, Readers};
use tagvouch_text::file::read_text;

use super::{CONFIGURATION, Site, SiteError, configuration};

impl Site {
    /// [Migrates](tagvouch_registry::Registry::migrate) the registry, and names its new place in
    /// `site.toml`. Returns how many tags were copied.
    ///
    /// If it has moved there already, as another gateway or an interrupted run may have left it,
    /// only `site.toml` changes and the result is `None`.
    pub fn migrate(&mut self, to: &Location, overwrite: bool) -> Result<Option<u64>, SiteError> {
        let (path, from) = (self.folder.join(CONFIGURATION), self.registry_location());
        let text = configuration::with_registry(&read_text(&path)?, &self.folder, to)?;
        let moved = Self::from_text(&self.folder, &text)?.configuration;
        let (key_file, to) = (self.key_file()?, &moved.registry);
        if to.to_string() == from.to_string() {
            return Err(SiteError::SamePlace(to.to_string()));
        }
        // Written first, so that a read-only folder is found before anything has moved.
        let unwritable = |cause| SiteError::Write(path.clone(), cause);
        let mut draft = Draft::new(&path, Readers::Everyone).map_err(unwritable)?;
        let written = draft.write_all(text.as_bytes()).and_then(|()| draft.file().sync_all());
        written.map_err(unwritable)?;
        let copied = match key_file.open(from) {
            Ok(registry) => registry.migrate(to, overwrite).map(Some),
            Err(moved @ Error::Moved { .. }) => {
                match key_file.open(to).and_then(|new| new.came_from(from)) {
                    Ok(true) => Ok(None),
                    Ok(false) | Err(Error::Io { .. } | Error::NotARegistry(_)) => Err(moved),
                    Err(other) => Err(other),
                }
            }
            Err(other) => Err(other),
        }?;
        draft.replace().map_err(unwritable)?;
        self.configuration = moved;
        Ok(copied)
    }
}
