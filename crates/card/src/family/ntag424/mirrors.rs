//! Secure Dynamic Messaging: what a virtual tag fills into its link at each tap.

use std::ops::Range;

use itertools::Itertools;
use tagvouch_crypto::aes128;
use tagvouch_text::hex;

use super::{HAS_MIRRORS, SLOTS};
use crate::family::native::chip::Run;
use crate::family::native::{FREE, NEVER, State, number, three_bytes};
use crate::lrp::Lrp;
use crate::sun::{Session, Tap, UID_ALONE, UID_AND_COUNTER};

const UID: u8 = 0x80;
const COUNTER: u8 = 0x40;
const LIMIT: u8 = 0x20;
const ENCIPHERED: u8 = 0x10;
const TAMPER: u8 = 0x08;
const ASCII: u8 = 0x01;
/// As a counter's offset it means that the counter is signed and not shown.
const NONE: usize = 0xFF_FFFF;

type Place = Option<Range<usize>>;

/// A file's settings for taps. Each place is in hex digits or letters.
pub(super) struct Mirrors {
    has_counter: bool,
    meta_slot: u8,
    file_slot: u8,
    uid: Place,
    counter: Place,
    picc: Place,
    tamper: Place,
    enciphered: Place,
    mac_input: usize,
    mac: Place,
    pub(super) limit: u32,
}

impl Mirrors {
    /// `None` if the settings have no mirrors, or any that overlap or leave the file.
    pub(super) fn of(settings: &[u8], file_size: usize, state: &State) -> Option<Self> {
        let (&[option, _, _, options, _, slots], fields) = settings.split_first_chunk()?;
        let (has, (meta_slot, file_slot)) = (|flag| options & flag != 0, (slots >> 4, slots & 0xF));
        let (fields, []) = fields.as_chunks() else { return None };
        let mut fields = fields.iter().copied().map(number);
        // The outer `None` is a field that should be there and is not.
        let mut take = |applies: bool| if applies { fields.next().map(Some) } else { Some(None) };
        let place = |start: Option<usize>, length| start.map(|start| start..start + length);
        let is_signed = file_slot != NEVER;
        let uid = place(take(has(UID) && meta_slot == FREE)?, 14);
        let counter = place(take(has(COUNTER) && meta_slot == FREE)?.filter(|at| *at != NONE), 6);
        let picc = place(take(meta_slot < SLOTS)?, if state.lrp { 48 } else { 32 });
        let tamper = place(take(has(TAMPER))?, 2);
        let mac_input = take(is_signed)?.unwrap_or(0);
        let is_enciphered = is_signed && has(ENCIPHERED);
        let enciphered = place(take(is_enciphered)?, take(is_enciphered)?.unwrap_or(0));
        let mac = place(take(is_signed)?, 16);
        let limit = take(has(LIMIT))?.unwrap_or(NONE) as u32;

        let is_hidden = |seal: &Range<usize>| {
            enciphered
                .as_ref()
                .is_some_and(|all| all.start <= seal.start && seal.end <= all.start + all.len() / 2)
        };
        let shown_tamper = tamper.clone().filter(|seal| !is_hidden(seal));
        let places =
            [&uid, &counter, &picc, &shown_tamper, &enciphered, &mac].into_iter().flatten();
        let places = places.sorted_by_key(|place| place.start).collect_vec();
        let is_sound = option & HAS_MIRRORS != 0
            && has(ASCII)
            && fields.next().is_none()
            && (file_slot < SLOTS || !is_signed)
            && (tamper.is_none() || state.seal.is_some())
            && enciphered
                .as_ref()
                .is_none_or(|it| it.len().is_multiple_of(32) && mac_input <= it.start)
            && mac.as_ref().is_none_or(|mac| mac_input <= mac.start)
            && places.is_sorted_by(|a, b| a.end <= b.start)
            && places.iter().all(|place| place.end <= file_size);
        let has_counter = has(COUNTER);
        is_sound.then_some(Self {
            has_counter,
            meta_slot,
            file_slot,
            uid,
            counter,
            picc,
            tamper,
            enciphered,
            mac_input,
            mac,
            limit,
        })
    }

    /// `None` if a key or the UID is missing, as only in a file that was edited.
    pub(super) fn fill_in(
        &self,
        run: &mut Run,
        mut file: Vec<u8>,
        taps: u32,
        seal: Option<[u8; 2]>,
    ) -> Option<Vec<u8>> {
        let uid = run.card.dump.uid()?.try_into().ok()?;
        let tap = Tap { uid, counter: self.has_counter.then_some(taps) };
        put(&mut file, &self.uid, &uid);
        put(&mut file, &self.counter, &taps.to_be_bytes()[1..]);
        if self.picc.is_some() {
            put(&mut file, &self.picc, &self.picc_data(run, &tap)?);
        }
        if let Some((place, letters)) = self.tamper.clone().zip(seal) {
            file[place].copy_from_slice(&letters);
        }
        let Some(mac) = &self.mac else { return Some(file) };
        let key = run.application().keys.get(usize::from(self.file_slot))?.key();
        let session = if run.state.lrp {
            Session::lrp(key.block(), &tap)
        } else {
            Session::aes(key.block(), &tap)
        };
        if let Some(place) = &self.enciphered {
            let sealed = session.encrypt(&file[place.start..][..place.len() / 2]);
            put(&mut file, &self.enciphered, &sealed);
        }
        let signature = session.mac(&file[self.mac_input..mac.start]);
        put(&mut file, &self.mac, &signature);
        Some(file)
    }

    fn picc_data(&self, run: &mut Run, tap: &Tap) -> Option<Vec<u8>> {
        let mut block = match tap.counter {
            Some(taps) => [&[UID_AND_COUNTER][..], &tap.uid, &three_bytes(taps as usize)].concat(),
            None => [&[UID_ALONE][..], &tap.uid].concat(),
        };
        block.extend(run.card.random(16 - block.len()));
        let key = run.application().keys.get(usize::from(self.meta_slot))?.key();
        if !run.state.lrp {
            return Some(aes128::encrypt(key.block(), block.try_into().ok()?).into());
        }
        let counter = run.card.random(8);
        Some(
            [counter.clone(), Lrp::new(key.block(), 0).encrypt(&mut counter.clone(), &block)]
                .concat(),
        )
    }
}

fn put(file: &mut [u8], place: &Place, bytes: &[u8]) {
    if let Some(place) = place.clone() {
        file[place].copy_from_slice(hex::encode(bytes).as_bytes());
    }
}
