//! A virtual NTAG 424 DNA.

use super::mirrors::Mirrors;
use super::{
    CAPABILITY_OPTION, CONTAINER_FILE, DATA_FILE, DATA_LEN, FACTORY_DATA_SETTINGS,
    FACTORY_MESSAGE_SETTINGS, HAS_MIRRORS, MESSAGE_FILE, MESSAGE_LEN, MESSAGE_ROOM, PICC_OPTION,
    SLOTS, TAMPER_OPTION,
};
use crate::Kind;
use crate::channel::{Algorithm, Mode};
use crate::family::native::chip::{Model, Outcome, Run, Status, sent};
use crate::family::native::codes::{self, status};
use crate::family::native::{Application, File, NEVER, Seal, State, three_bytes, type4};

const APPLICATION: [u8; 3] = [1, 0, 0];
const CONTAINER: [u8; 23] =
    [0, 0x17, 0x20, 1, 0, 0, 0xFF, 4, 6, 0xE1, 4, 1, 0, 0, 0, 5, 6, 0xE1, 5, 0, 0x80, 0x82, 0x83];

pub(super) struct Ntag424Model;

impl Model for Ntag424Model {
    fn factory_state(&self, kind: Kind, uid: &[u8]) -> State {
        let mut container = File::new(CONTAINER_FILE, Some(type4::CONTAINER_ID), [0, 0, 0xE0], 32);
        container.data[..CONTAINER.len()].copy_from_slice(&CONTAINER);
        let application = Application {
            iso_id: Some(type4::APPLICATION_ID),
            name: Some(type4::APPLICATION_NAME[..].into()),
            files: vec![
                container,
                File::new(
                    MESSAGE_FILE,
                    Some(type4::MESSAGE_ID),
                    FACTORY_MESSAGE_SETTINGS,
                    MESSAGE_LEN,
                ),
                File::new(DATA_FILE, Some(0xE105), FACTORY_DATA_SETTINGS, DATA_LEN),
            ],
            ..Application::new(APPLICATION, 1, Algorithm::Aes, SLOTS)
        };
        let has_loop = kind == Kind::NTAG424_TT;
        let version =
            [4, 4, if has_loop { 8 } else { 2 }, 0x30, 0, 0x11, 5, 4, 4, 2, 1, 2, 0x11, 5];
        let root = Application::new([0; 3], 0, Algorithm::Aes, 1);
        State {
            seal: has_loop.then(Seal::default),
            ..State::new(version, uid, vec![root, application])
        }
    }

    fn command(&self, run: &mut Run, code: u8, body: &[u8]) -> Outcome {
        match code {
            // The keys at the card's level are NXP's.
            codes::AUTHENTICATE_FIRST if run.live.application == 0 => Err(status::DENIED),
            codes::CHANGE_FILE_SETTINGS => {
                let number = body.first().copied();
                run.change_file_settings(body, |run, settings, size| {
                    let is_sound = match settings[0] & HAS_MIRRORS {
                        0 => settings.len() == 3,
                        _ => {
                            number == Some(MESSAGE_FILE)
                                && Mirrors::of(settings, size, run.state).is_some()
                        }
                    };
                    is_sound.then(|| settings.into()).ok_or(status::PARAMETER)
                })
            }
            codes::SET_CONFIGURATION => configure(run, body),
            codes::GET_TAMPER_STATUS => {
                let letters = letters(run.state.seal.ok_or(status::UNKNOWN_COMMAND)?);
                run.securely(&sent(code, body, 0, Mode::Full)?, 0, |_, _| Ok(letters.into()))
            }
            codes::GET_FILE_COUNTER => {
                let file = run.file(*body.first().ok_or(status::LENGTH)?)?;
                let (taps, slot) = (file.taps, file.settings.get(4).map_or(NEVER, |it| it & 0xF));
                let sent = sent(code, body, 1, run.mode_under([slot, NEVER], Mode::Full)?)?;
                run.securely(&sent, 0, |_, _| {
                    Ok([&three_bytes(taps as usize)[..], &[0, 0]].concat())
                })
            }
            _ => run.common_command(code, body),
        }
    }

    fn data_files(&self) -> ([u8; 3], &'static [(u8, usize)]) {
        (APPLICATION, &[(DATA_FILE, 0), (MESSAGE_FILE, MESSAGE_ROOM)])
    }

    fn frame_len(&self) -> usize {
        256
    }

    fn counts_failures(&self) -> bool {
        true
    }

    fn mirrored(&self, run: &mut Run, number: u8) -> Result<Option<Vec<u8>>, Status> {
        let file = run.file(number)?.clone();
        let Some(mirrors) = Mirrors::of(&file.settings, file.data.len(), run.state) else {
            return Ok(None);
        };
        let taps = Some(file.taps).filter(|taps| *taps < mirrors.limit).ok_or(status::DENIED)? + 1;
        run.file(number)?.taps = taps;
        let seal = run.state.seal.map(letters);
        mirrors.fill_in(run, file.data.to_vec(), taps, seal).map(Some).ok_or(status::NO_KEY)
    }
}

fn configure(run: &mut Run, body: &[u8]) -> Outcome {
    run.require(0)?;
    let sent = sent(codes::SET_CONFIGURATION, body, 1, Mode::Full)?;
    run.securely(&sent, 1, |run, data| {
        // None of these can be switched off again.
        match (sent.header[0], data, &mut run.state.seal) {
            (PICC_OPTION, [bits], _) => run.state.random_uid |= bits & 2 != 0,
            (CAPABILITY_OPTION, [_, _, _, _, bits, _, _, _, _, _], _) => {
                if bits & 2 != 0 && !run.state.lrp {
                    run.state.lrp = true;
                    run.live.session = None;
                }
            }
            (TAMPER_OPTION, [bits, _], Some(seal)) => seal.is_enabled |= bits & 1 != 0,
            _ => return Err(status::PARAMETER),
        }
        run.card.program(data.len());
        Ok(Vec::new())
    })
}

/// The latched state, and then the present one.
fn letters(seal: Seal) -> [u8; 2] {
    let letter = |is_open| if is_open { b'O' } else { b'C' };
    if seal.is_enabled { [letter(seal.was_opened), letter(seal.is_open)] } else { *b"II" }
}
