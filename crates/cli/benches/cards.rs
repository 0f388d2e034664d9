//! APDUs and modelled time on the cards that prove a key, beside sphragis, libfreefare and the
//! figures of Ratnadewi et al. The peers drive the same virtual cards.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;

use tagvouch_card::{Dump, Kind, Transport, VirtualCard};
use tagvouch_studies::nfc_study::{USB, secure};
use tagvouch_testkit::bench::show;
use tagvouch_testkit::card_peers;

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let peers = [
        (Kind::NTAG424, "sphragis", card_peers::python("sphragis_tag.py")),
        (Kind::DESFIRE_EV3, "libfreefare", card_peers::freefare(folder.path())),
        (Kind::ULTRALIGHT_C, "", None),
        (Kind::ULTRALIGHT_AES, "", None),
    ];
    for (kind, name, peer) in peers {
        println!("{kind}");
        let theirs = peer.map(|peer| jobs_of(peer, kind)).unwrap_or_default();
        for cost in secure::measure(kind).unwrap() {
            let job = if cost.bytes == 0 {
                cost.job.into()
            } else {
                format!("{} {} bytes", cost.job, cost.bytes)
            };
            let peer = theirs.get(cost.job);
            let most = peer.map(|(apdus, _)| ("<=", f64::from(*apdus)));
            show(&format!("{kind}, {job}: APDUs"), cost.apdus as f64, most);
            show("    modelled ms", 1e3 * cost.time.as_secs_f64(), None);
            if let Some((_, time)) = peer {
                show(&format!("    modelled ms for {name}"), 1e3 * time.as_secs_f64(), None);
            }
            if let Some(ms) = cost.published_ms {
                show("    published ms, on a Classic", ms.into(), None);
            }
        }
    }
}

/// The APDUs and the time of each of a peer's jobs. Like ours, each job starts with the selection of
/// the card and a request for its UID.
fn jobs_of(mut peer: Command, kind: Kind) -> BTreeMap<String, (u32, Duration)> {
    let mut card = VirtualCard::new(Dump::blank(kind, Some(&[4, 1, 2, 3, 4, 5, 6])).unwrap());
    let (start, mut jobs) = (card.modelled_time().unwrap() + USB, BTreeMap::new());
    card_peers::run(&mut peer, |job, apdu| {
        let (before, reply) = (card.modelled_time().unwrap(), card.transmit(apdu).unwrap());
        let (apdus, time) = jobs.entry(job.into()).or_insert((0, start));
        *apdus += 1;
        *time += card.modelled_time().unwrap() - before + USB;
        reply
    });
    jobs
}
