//! Both stores with a million tags, or as many as `TAGVOUCH_BENCH_TAGS` says.
//!
//! Each tag has its own key, a TID and a label. The PostgreSQL server is the tests' own, on
//! loopback and without fsync.

use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use tagvouch_gen2::Epc;
use tagvouch_postgres::Server;
use tagvouch_registry::{Error, Existing, Location, NewTag, Registry, SiteKey};
use tagvouch_testkit::bench::show;
use tagvouch_testkit::postgres::Postgres;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let tags = std::env::var("TAGVOUCH_BENCH_TAGS").map_or(Ok(1_000_000), |count| count.parse())?;
    let folder = tempfile::tempdir()?;
    println!("SQLite, {tags} tags");
    measure(Location::File(folder.path().join("registry.db")), tags, &folder.path().join("one"))?;
    if let Some(postgres) = Postgres::start() {
        println!("PostgreSQL, {tags} tags");
        measure(
            Server::parse(&postgres.url("postgres"))?.into(),
            tags,
            &folder.path().join("two"),
        )?;
    }
    Ok(())
}

fn measure(location: Location, tags: u64, backup: &Path) -> Result<(), Error> {
    let registry = Registry::create(location, &SiteKey::generate())?;
    timed("enrol", || registry.enrol((0..tags).map(tag), Existing::Refuse))?;
    timed("back up", || registry.backup(backup))?;
    timed("search all labels", || registry.search("no such label", None, 50))?;
    let mirror = timed("load the mirror", || registry.mirrored())?;
    let bytes = mirror.health().map_or(0, |health| health.bytes);
    println!("  {:<36}{:>10}", "bytes a tag in the mirror", bytes / tags);

    let (stored, mirrored) = (look_up(&registry, tags, 20_000)?, look_up(&mirror, tags, tags)?);
    println!("  {:<36}{stored:>10.2?}", "a look-up in the store");
    let ratio = stored.div_duration_f64(mirrored);
    println!("  {:<36}{mirrored:>10.2?}  {ratio:.1} times as fast", "a look-up in the mirror");

    let mut slowest = Duration::ZERO;
    for epc in (1..tags.min(21)).map(epc) {
        slowest = slowest.max(revocation(&registry, &mirror, epc)?);
    }
    show("slowest revocation to the mirror, s", slowest.as_secs_f64(), Some(("<", 2.0)));

    registry.enrol((tags..2 * tags).map(tag), Existing::Refuse)?;
    let behind = revocation(&registry, &mirror, epc(0))?;
    show("revocation after a large import, s", behind.as_secs_f64(), Some(("<", 2.0)));
    timed("the rest of that import", || until(|| Ok(mirror.count()? == 2 * tags)))
}

/// The time from its commit until the mirror has it.
fn revocation(registry: &Registry, mirror: &Registry, epc: Epc) -> Result<Duration, Error> {
    registry.revoke(&[epc])?;
    let start = Instant::now();
    until(|| Ok(mirror.get(&epc)?.is_some_and(|tag| tag.revoked)))?;
    Ok(start.elapsed())
}

fn until(is_so: impl Fn() -> Result<bool, Error>) -> Result<(), Error> {
    while !is_so()? {
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}

/// The mean time for a tag that is drawn at random.
fn look_up(registry: &Registry, tags: u64, times: u64) -> Result<Duration, Error> {
    let (view, start) = (registry.view()?, Instant::now());
    for _ in 0..times {
        assert!(black_box(view.get(&epc(rand::random_range(0..tags)))?).is_some());
    }
    Ok(start.elapsed().div_f64(times as f64))
}

fn timed<T>(what: &str, work: impl FnOnce() -> T) -> T {
    let (start, outcome) = (Instant::now(), work());
    println!("  {what:<36}{:>10.2?}", start.elapsed());
    outcome
}

fn epc(number: u64) -> Epc {
    let bits = 0x3074_257B_F719_4E40_0000_0000 + u128::from(number);
    Epc::new(&bits.to_be_bytes()[4..]).expect("96 bits are an EPC")
}

fn tag(number: u64) -> NewTag {
    let mut tag = NewTag::new(epc(number));
    tag.key = Some(rand::random::<[u8; 16]>().into());
    tag.tid = Some(rand::random::<[u8; 12]>().into());
    tag.label = Some(format!("Pallet {number}"));
    tag
}
