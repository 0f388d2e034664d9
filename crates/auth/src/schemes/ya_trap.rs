//! YA-TRAP, after Tsudik.
//!
//! The reader sends the time in seconds. A tag for which that time is new stores it and answers
//! its HMAC-SHA-256, cut to 128 bits; any other answers random bits. The back end finds the answer
//! in a table that it builds for each second.

use std::time::Duration;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use tagvouch_crypto::{Algorithm, Key};
use zeroize::Zeroizing;

use crate::bytes::{Block, first, key_of_len, same, xor};
use crate::population::fingerprint;
use crate::tag::sized;
use crate::{About, Chip, Identity, Population, Refusal, Scheme, Step, Stop, TagHalf, Verifier};

const TICK: Duration = Duration::from_secs(1);

pub(super) struct YaTrap;

impl Scheme for YaTrap {
    fn about(&self) -> About {
        About {
            name: "ya-trap",
            summary: "After Tsudik: the tag answers each new time with its HMAC, which a table holds.",
            source: "Tsudik, \"YA-TRAP: yet another trivial RFID authentication protocol\", 2006",
            weakness: "A far-future time silences a tag, and answers can be collected in advance.",
            algorithm: Some(Algorithm::Sha256),
            hides_identity: true,
            keeps_state: true,
            replayable: true,
            ..About::SOUND
        }
    }

    fn pause(&self) -> Duration {
        TICK
    }

    fn begin(&self, verifier: &mut Verifier<'_>) -> Result<Step, Stop> {
        let time = u32::try_from(verifier.since_epoch().as_secs()).unwrap_or(u32::MAX);
        Step::ask(time.to_be_bytes(), 16, move |verifier, answer| {
            let mut entries = 0;
            let table = verifier.population()?.table(time.into(), |population| {
                entries = population.len() as u64;
                answers(population, time)
            });
            let print = fingerprint(answer);
            let from = &table[table.partition_point(|entry| entry.0 < print)..];
            let matching = from.iter().take_while(|entry| entry.0 == print);
            let candidates: Vec<_> = matching.map(|entry| entry.1 as usize).collect();
            verifier.work.table_entries = entries;
            verifier.work.table_lifetime = TICK;
            verifier.work.look_ups = 1;
            verifier.work.trials = candidates.len() as u64;
            verifier.choose(candidates, |tag| same(&mac(tag.key, time), answer).then_some(()))?;
            Step::pass("its answer is in the table for this second")
        })
    }

    fn tag_half(&self, key: &Key, _: Identity<'_>) -> Option<Box<dyn TagHalf>> {
        Some(Box::new(YaTrapTag { key: key_of_len(key, 16)?, last_time: 0 }))
    }
}

/// The fingerprint of every tag's answer and that tag's place, sorted.
fn answers(population: &Population, time: u32) -> Vec<(u32, u32)> {
    let entry = |at| (fingerprint(&mac(population.member(at).key, time)), at as u32);
    let mut table = population.in_parallel(|part| part.map(entry).collect());
    table.sort_unstable();
    table
}

fn mac(key: &[u8], time: u32) -> Block {
    let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    first(&mac.chain_update(time.to_be_bytes()).finalize().into_bytes())
}

struct YaTrapTag {
    key: Key,
    last_time: u32,
}

impl TagHalf for YaTrapTag {
    fn hear(&mut self, _: u8, message: &[u8], chip: &mut Chip<'_>) -> Result<Vec<u8>, Refusal> {
        let time = u32::from_be_bytes(sized(message)?);
        if time <= self.last_time {
            return Ok(chip.random::<16>().into());
        }
        self.last_time = time;
        chip.store(message.len());
        // HMAC (RFC 2104) by hand, since the engine knows only the hash.
        let pad = |byte| Zeroizing::new(xor([byte; 64], self.key.expose()));
        let inner = chip.hash::<32>(&[&*pad(0x36), message])?;
        Ok(chip.hash::<16>(&[&*pad(0x5C), &inner])?.into())
    }
}
