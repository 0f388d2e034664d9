//! A registry with the sample table, also for the site crate's tests.

pub(crate) use std::ops::ControlFlow;
pub(crate) use std::path::PathBuf;
pub(crate) use std::time::{Duration, Instant};

pub(crate) use tagvouch_auth::{Backend as _, Scheme};
pub(crate) use tagvouch_crypto::Key;
pub(crate) use tagvouch_gen2::Epc;
pub(crate) use tagvouch_postgres::Server;
pub(crate) use tagvouch_registry::{
    Enrolled, Error, Existing, KeyFile, Location, NewTag, Record, Registry, SiteKey,
};
pub(crate) use tagvouch_site::{ImportError, ImportOptions, import};
pub(crate) use tagvouch_testkit::postgres::Postgres;
pub(crate) use tagvouch_text::hex;
pub(crate) use tempfile::TempDir;

pub(crate) const A: &str = "3074257BF7194E4000001A85";
pub(crate) const B: &str = "3074257BF7194E4000001A86";
pub(crate) const C: &str = "000000000000000000000123";
pub(crate) const KEY: &str = "00112233445566778899AABBCCDDEEFF";
pub(crate) const TID: &str = "E2C068920000003A1E2086E6";

/// A table that uses every column, and what [`Site::assert_sample`] expects of it.
pub(crate) const SAMPLE: [[&str; 6]; 4] = [
    ["epc", "scheme", "key", "tid", "label", "status"],
    [A, "aes-tam1", KEY, "", "Pümpe 7", "active"],
    [B, "tid-mac", "", TID, "0042", ""],
    [C, "", "", "", "", "revoked"],
];

/// The `postgres` module has its own meaning for this.
pub(crate) type Site = SiteOn<false>;

pub(crate) struct SiteOn<const POSTGRES: bool> {
    pub(crate) registry: Registry,
    pub(crate) location: Location,
    /// Its name on the shared server.
    pub(crate) database: Option<String>,
    pub(crate) key: SiteKey,
    pub(crate) folder: TempDir,
}

impl<const POSTGRES: bool> SiteOn<POSTGRES> {
    /// Without PostgreSQL, of which the testkit gives notice, the registry is a file.
    pub(crate) fn new() -> Self {
        let (folder, key) = (tempfile::tempdir().unwrap(), SiteKey::generate());
        let postgres = POSTGRES.then(Postgres::shared).flatten();
        let database = postgres.map(Postgres::new_database);
        let location = match postgres.zip(database.as_ref()) {
            Some((postgres, name)) => Server::parse(&postgres.url(name)).unwrap().into(),
            None => Location::File(folder.path().join("registry.db")),
        };
        Self {
            registry: Registry::create(&location, &key).unwrap(),
            location,
            database,
            key,
            folder,
        }
    }

    pub(crate) fn with_sample() -> Self {
        let site = Self::new();
        site.import(sample(",", "\n")).unwrap();
        site
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn reopen(&self) -> Result<Registry, Error> {
        Registry::open(&self.location, &self.key)
    }

    /// Changes the store as another program would.
    pub(crate) fn sql(&self, sql: &str) {
        match &self.database {
            Some(name) => drop(
                Postgres::shared()
                    .unwrap()
                    .sql(name, &format!("SET search_path = tagvouch_registry; {sql}")),
            ),
            None => rusqlite::Connection::open(self.path("registry.db"))
                .unwrap()
                .execute_batch(sql)
                .unwrap(),
        }
    }

    /// Whether whoever reads the store would find these bytes.
    pub(crate) fn shows(&self, part: &[u8]) -> bool {
        if let Some(name) = &self.database {
            let dump = Postgres::shared().unwrap().client("pg_dump", name).output().unwrap();
            return String::from_utf8(dump.stdout)
                .unwrap()
                .contains(&hex::encode(part).to_lowercase());
        }
        let files =
            ["registry.db", "registry.db-wal"].map(|name| std::fs::read(self.path(name)).unwrap());
        files.concat().windows(part.len()).any(|window| window == part)
    }

    pub(crate) fn state(&self, of: &str) -> Vec<u8> {
        self.registry.backend().get(epc(of).as_bytes()).unwrap().unwrap().state().into()
    }

    pub(crate) fn set_state(&self, of: &str, state: &[u8]) {
        let tag = self.registry.backend().get(epc(of).as_bytes()).unwrap().unwrap();
        assert!(self.registry.backend().store(&tag, state).unwrap());
    }

    pub(crate) fn import(&self, bytes: impl AsRef<[u8]>) -> Result<Enrolled, ImportError> {
        self.import_with(bytes, |_| {})
    }

    pub(crate) fn replace(&self, bytes: impl AsRef<[u8]>) -> Result<Enrolled, ImportError> {
        self.import_with(bytes, |options| options.existing = Existing::Replace)
    }

    pub(crate) fn import_with(
        &self,
        bytes: impl AsRef<[u8]>,
        set: impl FnOnce(&mut ImportOptions),
    ) -> Result<Enrolled, ImportError> {
        let mut options = ImportOptions::default();
        set(&mut options);
        std::fs::write(self.path("tags"), bytes).unwrap();
        import(&self.registry, &self.path("tags"), &options, &mut |_| {})
    }

    /// Checks that the file is refused with these words, and that nothing changed.
    #[track_caller]
    pub(crate) fn refuses(&self, bytes: impl AsRef<[u8]>, words: &str) -> String {
        let before = self.records();
        let message = self.import(bytes).expect_err(words).to_string();
        assert!(message.contains(words), "{words:?} is not in: {message}");
        assert_eq!(self.records(), before);
        message
    }

    pub(crate) fn get(&self, text: &str) -> Record {
        self.registry.get(&epc(text)).unwrap().unwrap()
    }

    pub(crate) fn records(&self) -> Vec<Record> {
        let mut records = Vec::new();
        let listing = self.registry.for_each(|tag| {
            records.extend(self.registry.get(&tag.epc).unwrap());
            ControlFlow::Continue(())
        });
        listing.map(|()| records).unwrap()
    }

    #[track_caller]
    pub(crate) fn assert_sample(&self) {
        let summary = |tag: Record| {
            let own = tag.key != self.registry.derived_key(&tag.epc, tag.scheme);
            let key = hex::encode(if own { tag.key.expose() } else { &[] });
            let (tid, label) = (hex::encode(&tag.tid.unwrap_or_default()), tag.label);
            format!("{} {:?} {key} {tid} {label:?} {}", tag.epc, tag.scheme, tag.revoked)
        };
        let expected = [
            format!("{C} aes-tam1   None true"),
            format!("{A} aes-tam1 {KEY}  Some(\"Pümpe 7\") false"),
            format!("{B} tid-mac  {TID} Some(\"0042\") false"),
        ];
        assert_eq!(self.records().into_iter().map(summary).collect::<Vec<_>>(), expected);
    }
}

pub(crate) fn format_1() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../site/tests/format-1")
}

pub(crate) fn assert_format_1(location: Location, folder: TempDir) {
    let site_key = SiteKey::load(&format_1().join("throw-away.key")).unwrap();
    let registry = Registry::open(&location, &site_key).unwrap();
    let site = Site { registry, location, database: None, key: site_key, folder };
    site.assert_sample();
    // Worked out from the formats in the docs with Python's `cryptography`.
    assert_eq!(site.get(B).key, key("87342DA63E987EA33650C9B39800908A"));
    assert_eq!(site.state(A), b"a state");
    let mirror = site.registry.mirrored().unwrap();
    assert_eq!(mirror.revoke(&[epc(A)]).unwrap(), 1);
    assert!(mirror.get(&epc(A)).unwrap().unwrap().revoked);
    // It has been given the tables of format 2, and opens again.
    mirror.add_token("wall", tagvouch_registry::Role::Viewer, &Default::default()).unwrap();
    assert_eq!(site.reopen().unwrap().tokens().unwrap().len(), 1);
}

#[track_caller]
pub(crate) fn until(mut is_so: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_so() {
        assert!(Instant::now() < deadline, "it never came about");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub(crate) fn sample(separator: &str, line_end: &str) -> String {
    SAMPLE.map(|row| row.join(separator) + line_end).concat()
}

pub(crate) fn epc(text: &str) -> Epc {
    text.parse().unwrap()
}

pub(crate) fn numbered(number: u32) -> NewTag {
    NewTag::new(Epc::new(&number.to_be_bytes()).unwrap())
}

pub(crate) fn key(text: &str) -> Key {
    Key::new(&hex::decode(text).unwrap()).unwrap()
}

pub(crate) fn scheme(name: &str) -> &'static dyn Scheme {
    tagvouch_auth::scheme(name).unwrap()
}

pub(crate) fn counts(enrolled: Result<Enrolled, impl std::fmt::Debug>) -> [u64; 3] {
    enrolled.map(|done| [done.added, done.replaced, done.unchanged]).unwrap()
}
