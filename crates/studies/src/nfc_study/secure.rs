//! What it costs to have the AES in the card, and not on the host as the paper has it.

use std::sync::Arc;
use std::time::Duration;

use tagvouch_card::secure::{self, CardKeys, Issuer, Setup};
use tagvouch_card::{Card, Credentials, Dump, Error, Kind, Options, VirtualCard, plain};
use tagvouch_crypto::Key;
use tagvouch_report::{Cell, Column, Source, Study, Table, row};

use super::USB;
use super::paper::{SIZES, TABLE_4};
use crate::Failure;

/// What one job took. Its APDUs are those that reach the card.
#[derive(Debug, Clone, Copy)]
pub struct Cost {
    /// `provision`, `verify`, `write` or `read`.
    pub job: &'static str,
    /// What was written or read: the paper's 672 bytes, or as many as the card holds.
    pub bytes: usize,
    pub apdus: usize,
    /// Modelled, from the selection of the card on, with USB's share for every APDU.
    pub time: Duration,
    /// The time of Ratnadewi et al. for as many bytes, on a Classic.
    pub published_ms: Option<u32>,
}

/// A site that knows the card's kind once it has provisioned it.
#[derive(Debug)]
struct Site(Option<Kind>);

impl Issuer for Site {
    fn kind_of(&self, _: &[u8]) -> Option<Kind> {
        self.0
    }

    fn shared_key(&self) -> Key {
        [1; 16].into()
    }
}

/// Each job on a new virtual card. An NTAG 424 DNA is set up for taps too.
pub fn measure(kind: Kind) -> Result<Vec<Cost>, Failure> {
    let (keys, mut dump) = (CardKeys::new(&Key::new(&[1; 32])?)?, Dump::blank(kind, None)?);
    let link = (kind == Kind::NTAG424).then(|| "https://example.com/t".parse()).transpose()?;
    let setup = Setup { link, ..Setup::default() };
    let bytes = (kind.data_units_from(0).len() * kind.unit_len()).min(SIZES[SIZES.len() - 1]);
    let (units, text) = (plain::units(kind, kind.first_unit(), bytes)?, vec![b'x'; bytes]);
    let mut run = |job, bytes, act: &dyn Fn(&mut Card) -> Result<bool, Error>| {
        let (mut reader, is_issued) = (VirtualCard::new(dump.clone()), job != "provision");
        let issuer: Arc<dyn Issuer> = Arc::new(Site(is_issued.then_some(kind)));
        let credentials = Credentials { issuer: Some(issuer), ..Credentials::default() };
        let mut card = Card::open(&mut reader, Options { credentials, ..Options::default() })?;
        if is_issued {
            card.use_keys(&keys);
        }
        if !act(&mut card)? {
            return Err::<_, Failure>("the card gave back other text than it was given".into());
        }
        let (apdus, usage) = (card.traffic().len(), card.close()?);
        dump = reader.dump().clone();
        let size = SIZES.iter().position(|size| *size == bytes);
        let published_ms = size.map(|size| TABLE_4[0].ms[usize::from(job == "read")][size]);
        Ok(Cost { job, bytes, apdus, time: usage.time + USB * usage.apdus, published_ms })
    };
    Ok(vec![
        run("provision", 0, &|card| secure::provision(card, &keys, &setup, false).map(|()| true))?,
        run("verify", 0, &|card| secure::prove(card, &keys).map(|_| true))?,
        run("write", bytes, &|card| card.write(&units, &text).map(|()| true))?,
        run("read", bytes, &|card| Ok(card.read(&units)? == text))?,
    ])
}

pub(super) fn add_to(study: &mut Study) -> Result<(), Failure> {
    study.heading("Cards that do the cryptography").prose(
        "The paper's card can be copied, since the host does all the AES. These cards prove a key of \
         their own. A byte takes 85 µs on the air. Each exchange is assumed to take 1.5 ms more in \
         the chip, and each 32 bytes that it programs 3 ms.",
    );
    let columns = [
        Column::text("Card"),
        Column::text("Job"),
        Column::figure("APDUs", "", Source::Simulated),
        Column::figure("Total", "ms", Source::Modelled).decimals(1),
        Column::figure("Paper", "ms", Source::Published),
    ];
    let mut table = Table::new("secure", "Cards that prove a key", columns);
    for kind in [Kind::NTAG424, Kind::DESFIRE_EV3, Kind::ULTRALIGHT_C, Kind::ULTRALIGHT_AES] {
        for Cost { job, bytes, apdus, time, published_ms } in measure(kind)? {
            let job = if bytes == 0 { job.into() } else { format!("{job} {bytes} bytes") };
            let published = published_ms.map_or(Cell::Empty, Cell::from);
            table.push(row![kind.to_string(), job, apdus, 1e3 * time.as_secs_f64(), published]);
        }
    }
    study.table(table);
    Ok(())
}
