//! Both ends against the C's data sheet, and against a real Ultralight AES.

use super::chip::UltralightChip;
use super::session::UltralightSession;
use super::{AES_VERSION, Model};
use crate::family::{Chip, type2};
use crate::recording::{Pair, bytes, load, pairs, play};
use crate::virtual_card::Simulation;
use crate::{Dialect, Dump, Kind};

#[test]
fn both_ends_replay_the_recorded_sessions() {
    let Some(sessions) = load("ultralight") else { return };
    for (index, kind) in [Kind::ULTRALIGHT_C, Kind::ULTRALIGHT_AES].into_iter().enumerate() {
        let (session, model) = (&sessions[index], Model::of(kind));
        let (frames, key) = (pairs(&session["frames"]), bytes(&session["key"]).try_into().unwrap());
        let wrap = |[command, answer]: &Pair| {
            let apdu =
                [&[0xFF, 0, 0, 0, 2 + command.len() as u8, 0xD4, 0x42], &command[..]].concat();
            [apdu, [&[0xD5, 0x43, 0], &answer[..], &[0x90, 0]].concat()]
        };
        let version = play(kind, frames.iter().map(wrap).collect(), |wire| {
            let mut host = UltralightSession::new(model);
            host.authenticate(wire, &key, &bytes(&session["rnd_a"]))?;
            host.sealed_frame(wire, &[type2::GET_VERSION], "")
        });
        assert_eq!(version, (model == Model::Aes).then(|| AES_VERSION.into()));

        let mut dump = Dump::blank(kind, None).unwrap();
        if model == Model::Aes {
            dump.set(0x29, &[2, 0, 0, 0x3C]);
        }
        let (mut chip, mut card) =
            (UltralightChip::default(), Simulation::new(dump, Dialect::Acr122));
        card.scripted.push_back(bytes(&session["rnd_b"]));
        for [command, answer] in frames {
            assert_eq!(chip.answer_frame(&mut card, &command), Some(answer));
        }
    }
}

#[test]
fn a_key_is_stored_in_the_chips_order() {
    assert_eq!(&Model::C.reordered(&Model::C.factory_key()), b"BREAKMEIFYOUCAN!");
    assert_eq!(&Model::Aes.reordered(b"0123456789ABCDEF"), b"FEDCBA9876543210");
}
