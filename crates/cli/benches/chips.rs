//! Reading a field's TIDs for enrolment beside what the air allows, and an encoding line at speed.

#[path = "../../reader/tests/verifying/fields.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod fields;
#[path = "../../reader/tests/verifying/rig.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod rig;

use std::error::Error;
use std::time::{Duration, Instant};

use tagvouch_auth::{AES_TAM1, Scheme, TID};
use tagvouch_emulator::{Endpoint, VirtualReader};
use tagvouch_gateway::Site;
use tagvouch_gen2::gs1::Product;
use tagvouch_link::Dialer;
use tagvouch_llrp::Version;
use tagvouch_llrp::client::Radio;
use tagvouch_reader::tag::{Encoding, Line, Provisioning, Scan};
use tagvouch_reader::{Connection, Reader};
use tagvouch_sim::Scenario;
use tagvouch_testkit::bench::show;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const FIELD: usize = 2000;
const BLANKS: u64 = 500;

#[tokio::main]
async fn main() -> Result<()> {
    let field = |personality| fields::Crowd::standing(personality, "tid", FIELD, 1);
    enrol("fx", "ucode-9", field("fx").limit()).await?;
    // FastID needs no operation, so its limit is the round alone.
    enrol("speedway", "m730", field("speedway").round()).await?;
    // In a Speedway's usual mode, which is for rooms full of readers, a blank needs 300 ms of air.
    tokio::try_join!(
        encode("fx", None, "ucode-dna", AES_TAM1),
        encode("speedway", Some(1), "m730", TID)
    )?;
    Ok(())
}

async fn connect(personality: &str, tags: &str) -> Result<(VirtualReader, Connection)> {
    let text = format!("[reader]\npersonality = '{personality}'\nantennas = [1]\n[[tag]]\n{tags}");
    let reader =
        VirtualReader::start(&Scenario::parse(&text)?, None, Endpoint::loopback(None).await?)?;
    let client = Reader::new(reader.address().clone(), Dialer::plain());
    Ok((reader, client.connect(Version::V1_1).await?))
}

async fn enrol(personality: &str, chip: &str, limit: Duration) -> Result<()> {
    let tags = format!("chip = '{chip}'\ncount = {FIELD}");
    let (_reader, mut connection) = connect(personality, &tags).await?;
    let (start, mut last_new) = (Instant::now(), Duration::ZERO);
    let progress = |_| last_new = start.elapsed();
    let scan = Scan::run(
        &mut connection,
        &Radio::default(),
        Duration::from_secs(5)..=10 * limit,
        progress,
    )
    .await?;
    assert_eq!(scan.chips.values().flatten().filter(|chip| chip.has_serial()).count(), FIELD);
    let (name, limit) = (format!("{FIELD} {chip} at {personality}"), limit.as_secs_f64());
    show(&format!("{name}: seconds"), last_new.as_secs_f64(), None);
    show(&format!("{name}: the limit"), limit, None);
    show(&format!("{name}: ratio"), last_new.as_secs_f64() / limit, Some(("<=", 1.5)));
    Ok(())
}

/// Each blank is before the antenna for 200 ms, and the next follows at once.
async fn encode(
    personality: &str,
    mode: Option<u32>,
    chip: &str,
    scheme: &'static dyn Scheme,
) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let registry = Site::init(folder.path(), &[])?.registry()?;
    let belt = "arrive = '1s'\ndepart = '1200ms'\nstagger = '200ms'\nrssi_dbm = -35";
    let tags = format!("chip = '{chip}'\ncount = {BLANKS}\n{belt}");
    let (_reader, mut connection) = connect(personality, &tags).await?;
    let mut wanted = Provisioning::default();
    wanted.scheme = scheme;
    let mut encoding = Encoding {
        wait: Duration::from_secs(3),
        pass_output: Some(1),
        reject_output: Some(2),
        ..Encoding::new(Product::new("80614141123458", 7, 1)?, wanted)
    };
    encoding.radio.mode = mode;
    let mut line = Line::start(&mut connection, registry, encoding).await?;
    while line.done() < BLANKS && line.step(&mut connection).await.is_ok() {}
    let name = format!("{BLANKS} {chip} at {personality}, five a second: lost");
    show(&name, (BLANKS - line.done()) as f64, Some(("<=", 0.0)));
    Ok(())
}
