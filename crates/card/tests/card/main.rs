//! The library against its virtual card, other tools' dumps and published vectors.

mod dumps;
mod messages;
mod records;
mod secure;
mod sessions;
mod trailers;
mod vectors;

use tagvouch_card::{Card, Dump, Error, Kind, Options, Tear, VirtualCard};

fn blank(kind: Kind) -> Dump {
    Dump::blank(kind, Some(&[4, 1, 2, 3, 4, 5, 6])).unwrap()
}

/// Runs one operation, and keeps what it did to the card.
fn on<T>(dump: &mut Dump, job: impl FnOnce(&mut Card) -> Result<T, Error>) -> Result<T, Error> {
    pulled(dump, None, job)
}

fn pulled<T>(
    dump: &mut Dump,
    pull: Option<(u32, Tear)>,
    job: impl FnOnce(&mut Card) -> Result<T, Error>,
) -> Result<T, Error> {
    let mut reader = VirtualCard::new(dump.clone());
    pull.into_iter().for_each(|(apdu, tear)| reader.pull_at(apdu, tear));
    let outcome = Card::open(&mut reader, Options::default()).and_then(|mut card| job(&mut card));
    *dump = reader.dump().clone();
    outcome
}

/// Runs `job` once for each APDU and way of tearing, and shows `check` the card afterwards.
fn at_every_apdu(
    start: &Dump,
    mut job: impl FnMut(&mut Card) -> Result<(), Error>,
    mut check: impl FnMut(Dump, Tear),
) {
    for &tear in Tear::ALL {
        for apdu in 1.. {
            let mut dump = start.clone();
            match pulled(&mut dump, Some((apdu, tear)), &mut job) {
                Err(Error::Removed) => check(dump, tear),
                outcome => {
                    assert!(apdu > 5);
                    outcome.unwrap();
                    break;
                }
            }
        }
    }
}

fn hex(text: &str) -> Vec<u8> {
    tagvouch_text::hex::decode(text).unwrap()
}
