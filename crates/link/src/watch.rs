//! Keeps an end's credentials in step with its files, and closes links that a revocation ends.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, Weak};
use std::task::Waker;
use std::time::{Duration, SystemTime};
use std::{fs, thread};

use parking_lot::Mutex;
use rustls::ServerConfig;

use crate::credentials::{Identity, Trust};
use crate::policy::{self, Policy, Refusal};
use crate::route::Route;
use crate::{Address, CertificateInfo, InvalidSetting, KnownReaders, SettingsError, TlsSettings};

/// How often the revocation list is looked at between handshakes.
const INTERVAL: Duration = Duration::from_millis(250);
/// The coarsest modification time of a common file system (FAT).
const CLOCK_STEP: Duration = Duration::from_secs(2);

/// One end's files, and the links made with them.
#[derive(derive_more::Debug)]
#[debug("{settings:?}")]
pub(crate) struct Watch {
    pub(crate) settings: Arc<TlsSettings>,
    state: Mutex<State>,
}

struct State {
    snapshot: Arc<Snapshot>,
    /// In the order of [`PARTS`].
    seen: [Seen; 4],
    leases: Vec<Weak<Lease>>,
}

/// Each part loads alone, so that a botched renewal cannot hold up a revocation.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Identity,
    Authorities,
    Revocations,
    KnownReaders,
}

const PARTS: [Part; 4] = [Part::Identity, Part::Authorities, Part::Revocations, Part::KnownReaders];

#[derive(Default)]
struct Seen {
    stamps: Option<[Option<Stamp>; 2]>,
    /// Why the files could not be taken up.
    problem: Option<SettingsError>,
    /// What is amiss with files that were.
    warning: Option<String>,
}

/// The credentials at one time, and the TLS configurations built from them. Those hold the
/// sessions, so replacing the snapshot voids every resumption ticket.
#[derive(Default)]
pub(crate) struct Snapshot {
    pub(crate) settings: Arc<TlsSettings>,
    pub(crate) identity: Option<Arc<Identity>>,
    pub(crate) trust: Arc<Trust>,
    pub(crate) routes: Mutex<HashMap<Address, Arc<Route>>>,
    pub(crate) server: OnceLock<(Arc<Policy>, Arc<ServerConfig>)>,
    /// When the first certificate behind a resumable session expires.
    lapses: Mutex<Option<SystemTime>>,
}

impl Watch {
    pub(crate) fn start(settings: &TlsSettings) -> Result<Arc<Self>, SettingsError> {
        if settings.key.is_some() && settings.cert.is_none() {
            return Err(InvalidSetting::KeyAlone.into());
        }
        let watch = Self::idle(settings);
        watch.current();
        if let Some(problem) =
            watch.state.lock().seen.iter_mut().find_map(|seen| seen.problem.take())
        {
            return Err(problem);
        }
        if settings.crl.is_some() {
            // A thread, since there may be no runtime yet. It ends with the last link.
            let weak = Arc::downgrade(&watch);
            let look = move || {
                while weak.upgrade().map(|watch| watch.current()).is_some() {
                    thread::sleep(INTERVAL);
                }
            };
            let thread = thread::Builder::new().name("revocations".into());
            thread.spawn(look).map_err(SettingsError::Watch)?;
        }
        Ok(watch)
    }

    /// A watch that has read nothing yet.
    pub(crate) fn idle(settings: &TlsSettings) -> Arc<Self> {
        let settings = Arc::new(settings.clone());
        let snapshot = Arc::new(Snapshot { settings: settings.clone(), ..Snapshot::default() });
        let state = State { snapshot, seen: Default::default(), leases: Vec::new() };
        Arc::new(Self { settings, state: Mutex::new(state) })
    }

    /// The credentials as the files stand. It costs one `stat` a file unless one has changed.
    pub(crate) fn current(&self) -> Arc<Snapshot> {
        let state = &mut *self.state.lock();
        let old = state.snapshot.clone();
        let (mut identity, mut trust) = (old.identity.clone(), old.trust.clone());
        let mut new_authorities = false;
        for (part, seen) in PARTS.into_iter().zip(&mut state.seen) {
            let stamps = Some(self.paths(part).map(|path| path.and_then(Stamp::of)));
            let retry = part == Part::Revocations && new_authorities && seen.problem.is_some();
            let spent =
                || seen.stamps.is_some() && self.paths(part).into_iter().flatten().any(is_pipe);
            if (seen.stamps != stamps || retry) && !spent() {
                new_authorities = part == Part::Authorities;
                *seen = match self.load(part, &mut identity, &mut trust) {
                    Ok(warning) => Seen { stamps, problem: None, warning },
                    Err(problem) => Seen { stamps, problem: Some(problem), warning: None },
                };
            }
        }
        let same_trust = Arc::ptr_eq(&trust, &old.trust) || trust == old.trust;
        let lapsed = old.lapses.lock().is_some_and(|time| time <= SystemTime::now());
        if same_trust && identity == old.identity && !lapsed {
            return old;
        }
        state.leases.iter().filter_map(Weak::upgrade).for_each(|lease| lease.review(&trust));
        let settings = self.settings.clone();
        state.snapshot = Arc::new(Snapshot { settings, identity, trust, ..Snapshot::default() });
        state.snapshot.clone()
    }

    fn paths(&self, part: Part) -> [Option<&PathBuf>; 2] {
        match part {
            Part::Identity => [self.settings.cert.as_ref(), self.settings.key.as_ref()],
            Part::Authorities => [self.settings.ca.as_ref(), None],
            Part::Revocations => [self.settings.crl.as_ref(), None],
            Part::KnownReaders => [self.settings.known_readers.as_ref(), None],
        }
    }

    /// Gives any warning.
    fn load(
        &self,
        part: Part,
        identity: &mut Option<Arc<Identity>>,
        trust: &mut Arc<Trust>,
    ) -> Result<Option<String>, SettingsError> {
        let [Some(path), key] = self.paths(part) else { return Ok(None) };
        match part {
            Part::Identity => {
                *identity = Some(Arc::new(Identity::load(path, key.unwrap_or(path))?))
            }
            Part::Authorities => Arc::make_mut(trust).load_authorities(path)?,
            Part::Revocations => {
                let Trust { revocations, authorities, .. } = Arc::make_mut(trust);
                let known = self.settings.known_revocations.as_deref();
                return revocations.take_up(path, known, authorities);
            }
            Part::KnownReaders => Arc::make_mut(trust).known = KnownReaders::load(path)?,
        }
        Ok(None)
    }

    /// Changed files that could not be taken up, and certificates near their end.
    pub(crate) fn warnings(&self) -> Vec<String> {
        let snapshot = self.current();
        let own = snapshot.identity.iter().map(|identity| identity.info.clone());
        let trusted =
            snapshot.trust.authorities.iter().filter_map(|der| CertificateInfo::parse(der));
        let expiring = own.chain(trusted).filter_map(|info| info.expiry_warning(SystemTime::now()));
        let state = self.state.lock();
        let problems = state.seen.iter().filter_map(|seen| seen.problem.as_ref());
        let kept = problems.map(|problem| format!("{problem} (the earlier contents stay in use)"));
        let amiss = state.seen.iter().filter_map(|seen| seen.warning.clone());
        kept.chain(amiss).chain(expiring).collect()
    }

    /// Takes on a link whose handshake has ended, resumed or not. Its certificates may have
    /// expired or been revoked while it ran.
    pub(crate) fn admit(
        self: &Arc<Self>,
        snapshot: &Snapshot,
        policy: &Policy,
        chain: Vec<CertificateInfo>,
    ) -> Result<Arc<Lease>, Refusal> {
        if !policy.is_pinned() {
            let now = SystemTime::now();
            let mut first = snapshot.lapses.lock();
            let ends = chain.iter().map(policy::lapses).filter(|end| *end > now);
            *first = ends.chain(*first).min();
        }
        if let Some(Err(refusal)) = chain.first().map(|leaf| policy.check_standing(leaf)) {
            // Its session is stored already, and must not be resumed.
            *snapshot.lapses.lock() = Some(SystemTime::UNIX_EPOCH);
            return Err(refusal);
        }
        let (ended, wakers) = Default::default();
        let lease = Arc::new(Lease { chain, ended, wakers, _watch: self.clone() });
        let mut state = self.state.lock();
        lease.review(&state.snapshot.trust);
        if state.leases.len() == state.leases.capacity() {
            state.leases.retain(|lease| lease.strong_count() > 0);
        }
        state.leases.push(Arc::downgrade(&lease));
        lease.ended().cloned().map_or(Ok(lease), Err)
    }
}

/// A live link's right to stay open.
pub(crate) struct Lease {
    chain: Vec<CertificateInfo>,
    ended: OnceLock<Refusal>,
    /// One for each [`Direction`], since the halves of a link may be in different tasks.
    wakers: Mutex<[Option<Waker>; 2]>,
    /// A link may outlive its dialer or listener, and must still hear of revocations.
    _watch: Arc<Watch>,
}

#[derive(Clone, Copy)]
pub(crate) enum Direction {
    Read,
    Write,
}

impl Lease {
    pub(crate) fn ended(&self) -> Option<&Refusal> {
        self.ended.get()
    }

    pub(crate) fn wake_at_end(&self, direction: Direction, waker: &Waker) {
        self.wakers.lock()[direction as usize] = Some(waker.clone());
        if self.ended().is_some() {
            waker.wake_by_ref();
        }
    }

    fn review(&self, trust: &Trust) {
        let checked =
            self.chain.iter().try_for_each(|member| policy::check_revocation(trust, member));
        if let Err(refusal) = checked {
            self.ended.get_or_init(|| refusal);
            self.wake();
        }
    }

    pub(crate) fn wake(&self) {
        let wakers = std::mem::take(&mut *self.wakers.lock());
        wakers.into_iter().flatten().for_each(Waker::wake);
    }
}

/// Enough of a file's metadata to tell that it has changed.
#[derive(PartialEq)]
struct Stamp {
    modified: SystemTime,
    length: u64,
    /// The inode and its change time catch a copy that keeps the modification time.
    #[cfg(unix)]
    node: (u64, i64, i64),
    /// A second write within one step of the file system's clock leaves no other trace, so a
    /// file is read once more when that step has passed.
    settled: bool,
}

impl Stamp {
    /// `None` for a missing file or a pipe.
    fn of(path: &PathBuf) -> Option<Self> {
        let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        let modified = metadata.modified().ok()?;
        Some(Self {
            modified,
            length: metadata.len(),
            #[cfg(unix)]
            node: {
                use std::os::unix::fs::MetadataExt;
                (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
            },
            settled: modified.elapsed().is_ok_and(|age| age > CLOCK_STEP),
        })
    }
}

/// A pipe can be read only once, and opening it again may block.
fn is_pipe(path: &PathBuf) -> bool {
    fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}
